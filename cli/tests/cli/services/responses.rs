//! What each sort of response comes to, and the lack of one.

use morphgrid_testbed::eventually;
use serde_json::json;

use super::{ONE_CALL, Service};
use crate::support::{DIGITS, findings};

#[test]
fn a_status_is_an_output_a_skip_or_a_crash() {
    let (service, target) = (Service::start(), "rejects = [422]\nhttp.url = 'ORIGIN/status/{x}'");
    let result = service.run(1, target, json!([200, 204, 404, 422, 500, 503]));
    assert_eq!(result["groups"], json!({"held": 2, "violated": 0, "failed": 3, "skipped": 1}));
    assert_eq!(findings(&result), ["crash: status 404 × 1", "crash: status 500 × 1", "crash: status 503 × 1"]);
    let result = service.run(1, &format!("{target}\nhttp.ok_status = [404]"), json!([200, 404]));
    assert_eq!(findings(&result), ["crash: status 200 × 1"]);
}

#[test]
fn a_service_that_misbehaves_costs_only_those_groups() {
    let service = Service::start();
    let cases = json!(["closes", "fine", "moved", "away", "circle", "text", "dropped", "slow", "slow-once"]);
    let result = service.run(1, "timeout = '1s'\nhttp.url = 'ORIGIN/odd/{x}'", cases);
    let crashes = ["another origin", "broken response", "too many redirects", "unreadable output"];
    let expected = crashes.map(|cause| format!("crash: {cause} × 1")).into_iter().chain(["timeout: - × 1".into()]);
    assert_eq!(findings(&result), Vec::from_iter(expected));
    assert!(result["groups"]["held"] == 4 && result["executions"]["recovered"].as_u64() >= Some(1), "{result}");
    let was_asked = |segments| service.arrivals().iter().any(|it| it.request["segments"] == json!(["ok", segments]));
    assert!(was_asked("here") && !was_asked("away"));
}

#[test]
fn each_way_of_paging_gathers_all_items() {
    let service = Service::start();
    let run = |code, paging: &str, more: &str| {
        service.campaign(&format!(
            "[target.http]\nurl = 'ORIGIN/pages?n={{x}}{more}'\npaging = {{ items = 'found.items', {paging} }}
            {DIGITS}[relations.all]\nexpect = 'fx == list(range(x))'"
        ));
        service.sandbox.run(code, &[])
    };
    for paging in [
        "by = 'link'",
        "by = 'url', next = ['next.url']",
        "by = 'cursor', next = 'cursor', parameter = 'after'",
        "by = 'page'",
        "by = 'offset'",
    ] {
        assert_eq!(run(0, paging, "")["groups"]["held"], 10, "{paging}");
    }
    assert_eq!(run(0, "by = 'page'", "&strict=1")["groups"]["held"], 10);
    let result = run(0, "by = 'link', max_pages = 2", "");
    assert!(result["groups"]["skipped"] == 3 && result.to_string().contains("more than 2 pages"));
    assert_eq!(findings(&run(1, "by = 'link'", "&stuck")), ["crash: endless paging × 6"]);
}

#[test]
fn a_service_can_be_held_against_a_function() {
    let service = Service::start();
    service.sandbox.write("m.py", "def f(x):\n    return [str(min(x, 8))]\n");
    service.campaign(&format!(
        "[target]\npython = 'm:f'\nagainst = [{{ http.url = 'ORIGIN/ok/{{x}}' }}]\n{DIGITS}{ONE_CALL}"
    ));
    let groups = &service.sandbox.run(1, &[])["groups"];
    assert!(groups["held"] == 9 && groups["violated"] == 1, "{groups}");
}

#[test]
fn a_refused_connection_is_never_a_finding() {
    let mut service = Service::start();
    service.campaign(&format!(
        "[target]\nhttp = {{ url = 'ORIGIN/ok/{{x}}', rate = '100/s' }}\n{DIGITS}count = 10_000\n{ONE_CALL}"
    ));
    let running = service.sandbox.start(&["run", ".", "--json", "--jobs=1"]);
    eventually("a shard is done", || service.arrivals().len() > 20);
    service.process = None;
    let refusal = format!("cannot connect to {}: Connection refused", service.origin);
    let result = running.finish().said(&[&refusal]).json(3);
    assert!(result["findings"] == json!([]) && result["groups"]["held"].as_u64() > Some(0), "{result}");
    for command in [&["run", ".", "--no-cache"][..], &["check", "."]] {
        service.sandbox.morphgrid(command).exited(2).said(&["the target cannot start", &refusal]);
    }
}
