//! What is sent, and what is refused before anything is.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use morphgrid_testbed::Certificates;
use serde_json::{Value, json};

use super::{ONE_CALL, Service};
use crate::support::{DIGITS, Ran, Sandbox, findings};

const AWKWARD: &str = "a/b?c=d&e#f %2F+\"g\\ <é😀> {secret.KEY}";

#[test]
fn values_arrive_as_they_are_wherever_they_stand_and_on_one_connection() {
    let (service, case) = (Service::start(), json!({"text": AWKWARD, "tags": ["p", 2], "none": null, "n": 1.5}));
    let target = "[target.http]\nurl = 'ORIGIN/ok/{x.text}/{x.tags.1}?first={x.text}'\nmethod = 'PUT'
        query = { q = 'is {x.text}', tag = '{x.tags}', left-out = '{x.none}', size = 5, 'a b' = ['c&d', true] }
        headers = { X-Text = '({x.text})', X-Count = 3 }
        body = { text = '{x.text}', within = '\"{x.text}\" {x.tags}', list = ['{x.n}', '{x.none}', 2, '{{}}'], all = '{x}' }";
    service.run(0, target, json!([case, case, case]));

    let arrivals = service.arrivals();
    let request = &arrivals[0].request;
    assert_eq!((&request["method"], &request["segments"]), (&json!("PUT"), &json!(["ok", AWKWARD, "2"])));
    let query = [("first", AWKWARD), ("q", &format!("is {AWKWARD}")), ("tag", "p"), ("tag", "2"), ("size", "5")];
    assert_eq!(request["query"], json!([&query[..], &[("a b", "c&d"), ("a b", "true")]].concat()));
    let headers = ["x-text", "x-count", "content-type"].map(|name| request["headers"][name].as_str().unwrap());
    assert_eq!(headers, [&format!("({AWKWARD})"), "3", "application/json"]);
    assert_eq!(
        serde_json::from_str::<Value>(request["body"].as_str().unwrap()).unwrap(),
        json!({"text": AWKWARD, "within": format!("\"{AWKWARD}\" [\"p\",2]"), "list": [1.5, null, 2, "{}"], "all": case})
    );
    let ports = BTreeSet::from_iter(arrivals.iter().map(|it| it.request["port"].as_u64()));
    assert_eq!((arrivals.len(), ports.len()), (3, 1));
}

#[test]
fn a_body_is_encoded_for_its_content_type() {
    let service = Service::start();
    for (content_type, body, sent) in [
        ("application/json", r#"'{{"a\\": "\"{x.q}", "b": {x.q}}}'"#, r#"{"a\\": "\"<\"&", "b": "<\"&"}"#),
        ("application/x-www-form-urlencoded", "'{x}'", "q=%3C%22%26"),
        ("application/x-www-form-urlencoded", "'a=b&c={x.q}'", "a=b&c=%3C%22%26"),
        ("application/soap+xml; charset=utf-8", "'<q>{x.q}</q>'", "<q>&#60;&#34;&#38;</q>"),
        ("text/plain", "'{x.q}!'", "<\"&!"),
    ] {
        let target = format!("http = {{ url = 'ORIGIN/ok', headers.Content-Type = '{content_type}', body = {body} }}");
        service.run(0, &target, json!([{"q": "<\"&"}]));
        let request = service.arrivals().pop().unwrap().request;
        assert_eq!((&request["method"], &request["body"]), (&json!("POST"), &json!(sent)));
    }
}

#[test]
fn an_input_that_would_change_the_request_is_an_error_and_is_not_sent() {
    let (service, case) = (Service::start(), |path: &str, header: &str| json!({"path": path, "header": header}));
    let cases = json!([case("..", ""), case("a", "b\r\nHost: c"), case(&"a".repeat(70_000), ""), {"path": "a"}]);
    let result = service.run(1, "http = { url = 'ORIGIN/ok/{x.path}', headers.H = '{x.header}' }", cases);
    assert_eq!((findings(&result), service.arrivals().len()), (vec!["error: target.http × 4".to_owned()], 0));
}

#[test]
fn a_certificate_must_be_by_an_authority_that_the_worker_trusts() {
    let certificates = Certificates::for_host(Ipv4Addr::LOCALHOST);
    let service = Service::start_with(&[&certificates.path("server.pem"), &certificates.path("server.key")]);
    service.campaign(&format!("[target]\nhttp.url = 'ORIGIN/ok/{{x}}'\n{DIGITS}{ONE_CALL}"));
    let trusting = |authority: &Certificates| {
        Ran::of(service.sandbox.command(&["run", "."]).env("SSL_CERT_FILE", authority.path("ca.pem")))
    };
    trusting(&Certificates::for_host(Ipv4Addr::LOCALHOST)).exited(2).said(&["cannot start", "certificate"]);
    assert!(service.arrivals().is_empty());
    trusting(&certificates).exited(0);
}

#[test]
fn a_wrong_target_is_refused_with_its_cause() {
    let (sandbox, url) = (Sandbox::with(&[("m.py", "")]), "http.url = 'http://127.0.0.1:1/'\n");
    for (target, cause) in [
        ("http.url = 'http://{x}/'".into(), "host and port of `url` cannot hold a placeholder"),
        ("http.url = 'http://127.0.0.1:1{x}'".into(), "host and port of `url` cannot hold a placeholder"),
        ("http.url = '{x}'".into(), "host and port of `url` cannot hold a placeholder"),
        ("http.url = 'ftp://127.0.0.1/'".into(), "must begin with http:// or https://"),
        ("http.url = 'http://me:pw@127.0.0.1:1/'".into(), "cannot hold a login"),
        ("http.url = 'http://127.0.0.1:99999/'".into(), "invalid port number"),
        ("http.url = 'http://127.0.0.1:1/{input}'".into(), "`{input}` is no placeholder"),
        (format!("{url}http.header = {{}}"), "did you mean `headers`?"),
        (format!("{url}http.headers.'a b' = 'c'"), "cannot be the name of a header"),
        (format!("{url}http.headers.Host = '{{x}}'"), "`Host` cannot hold a placeholder"),
        (format!("{url}http.body = 'q={{x}}'"), "is sent as JSON, and this is none"),
        (format!("{url}http.rate = 10"), "\"20/s\""),
        (format!("{url}http.rate = '0/s'"), "from 1 to 100000 requests"),
        (format!("{url}http.rate = '5000/h'"), "from 1 ms to a minute"),
        (format!("{url}http.paging.by = 'cursor'"), "paging by cursor needs `next`"),
        (format!("{url}[mutants]\nof = 'm.py'"), "takes no [mutants]: the service runs outside the workers"),
        (format!("{url}[coverage]\nof = 'm.py'"), "takes no [coverage]"),
    ] {
        sandbox.write("campaign.toml", &format!("[target]\n{target}\n{DIGITS}{ONE_CALL}"));
        sandbox.morphgrid(&["check", "."]).exited(2).said(&[cause]);
    }
}
