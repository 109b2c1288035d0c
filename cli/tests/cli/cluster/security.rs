//! Tokens, TLS, and what may listen where.

use morphgrid_testbed::Certificates;

use super::*;

const TINY: &str = "[target]\npython = 'os:listdir'\n[sources]\ngenerate = '\".\"'\ncount = 1\n[relations.r]\nexpect = '\"token\" not in fx and \"digits.json\" in fx'";

#[test]
fn listening_beyond_loopback_needs_protection_or_insecure() {
    let sandbox = Sandbox::with(&[("token", "secret")]);
    for flags in [["--listen", "0.0.0.0:0", "--http", "127.0.0.1:0"], ["--listen", "127.0.0.1:0", "--http", "[::]:0"]] {
        sandbox.morphgrid(&[&["coordinator"], &flags[..]].concat()).exited(2).said(&["beyond loopback", "--insecure"]);
    }
    // No machine has this address, so the guard is passed and yet nothing is opened.
    for (flag, warning) in [("--insecure", "open to all who reach it"), ("--token-file=token", "unencrypted")] {
        sandbox.morphgrid(&["coordinator", "--listen=203.0.113.1:1", flag]).exited(3).said(&[warning, "cannot listen"]);
    }
}

#[test]
fn mistakes_in_protection_are_refused_and_never_leave_it_off() {
    let sandbox = Sandbox::with(&[("token", "secret"), ("empty", "\n"), ("words", "two words")]);
    let [ours, other] = [(); 2].map(|()| Certificates::for_host(own_host()));
    let (certificate, key) =
        (format!("--tls-cert={}", ours.path("server.pem")), format!("--tls-key={}", other.path("server.key")));
    for (flags, why) in [
        (&["--token-file=absent"][..], "cannot read the token file absent"),
        (&["--token-file=empty"], "must hold a token"),
        (&["--token-file=words"], "without spaces"),
        (&["--worker-token-file=token"], "needs --token-file"),
        (&["--token-file=token", "--worker-token-file=token"], "the same token"),
        (&["--viewer-token-file=token"], "needs --token-file"),
        (&["--token-file=token", "--viewer-token-file=token"], "the same token"),
        (&[&certificate], "need each other"),
        (&[&certificate, "--tls-key=token"], "no unencrypted key"),
        (&[&certificate, &key], "cannot use --tls-cert with --tls-key"),
        (&[&format!("--tls-client-ca={}", ours.path("ca.pem"))], "needs --tls-cert"),
    ] {
        sandbox.morphgrid(&[&["coordinator", "--listen=127.0.0.1:0"], flags].concat()).exited(2).said(&[why]);
    }
}

#[test]
fn a_token_is_needed_everywhere_but_for_health_and_a_workers_is_good_only_for_working() {
    // The client's token lies in the campaign's folder, as Notepad saves it.
    let files =
        [("../tokens", "old\nsecret\n"), ("token", "\u{feff}secret\r\n"), ("../worker", "work"), ("../wrong", "guess")];
    let cluster = Cluster::with(&[&files[..], &[("campaign.toml", TINY), ("../viewer", "look")]].concat());
    let _coordinator = cluster.coordinator(&[
        "--token-file=../tokens",
        "--worker-token-file=../worker",
        "--viewer-token-file=../viewer",
    ]);
    Ran::of(&mut cluster.worker_command("w", &["--token-file=../viewer"])).exited(2).said(&["good only for HTTP"]);
    cluster.ask(&["submit", ".", "--token-file=../viewer"]).exited(2).said(&["good only for HTTP"]);
    for (flags, why) in [(&[][..], "needs a token"), (&["--token-file=../wrong"], "does not know that token")] {
        cluster.ask(&[&["list"], flags].concat()).exited(2).said(&[why]);
        Ran::of(&mut cluster.worker_command("w", flags)).exited(2).said(&[why]);
    }
    let id = cluster.submit(&["--token-file=token"]);
    for command in [&["submit", "."][..], &["cancel", &id], &["delete", &id], &["report", &id], &["list"]] {
        cluster.ask(&[command, &["--token-file=../worker"]].concat()).exited(2).said(&["good only for working"]);
    }
    let _worker = Running::of(&mut cluster.worker_command("w", &["--worker-token-file=../worker"]));
    cluster.ask(&["watch", &id, "--token-file=token"]).exited(0);

    let bearer = |token| format!("Authorization: Bearer {token}\r\n");
    for (path, headers, code) in [
        ("/healthz", String::new(), 200),
        ("/readyz", String::new(), 200),
        ("/api/v1/campaigns", String::new(), 401),
        ("/api/v1/workers", bearer("guess"), 401),
        ("/api/v1/campaigns", bearer("work"), 403),
        ("/api/v1/campaigns", bearer("old"), 200),
        (&format!("/api/v1/campaigns/{id}/result"), bearer("look"), 200),
    ] {
        let response = cluster.get(0, path, &headers);
        assert!(response.contains(&format!(" {code} ")), "{path} with {headers:?}: {response}");
    }
}

/// The status of a request over TLS, by a client that is not ours.
fn https_status(cluster: &Cluster, files: &Certificates, path: &str, with_certificate: bool) -> String {
    let script = "import http.client, ssl, sys
address, path, authority, *own = sys.argv[1:]
context = ssl.create_default_context(cafile=authority)
context.verify_flags &= ~ssl.VERIFY_X509_STRICT
if own: context.load_cert_chain(*own)
connection = http.client.HTTPSConnection(address, context=context)
connection.request('GET', path)
print(connection.getresponse().status, end='')";
    let mut command = Command::new("python3");
    command.args(["-c", script, &cluster.http_address(0), path, &files.path("ca.pem")]);
    command.args(["client.pem", "client.key"].iter().filter(|_| with_certificate).map(|name| files.path(name)));
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn mutual_tls_lets_in_only_those_whom_the_authority_has_signed() {
    let cluster = Cluster::with(&[("campaign.toml", TINY)]);
    let (ours, other) = (Certificates::for_host(cluster.host), Certificates::for_host(cluster.host));
    let flag = |name: &str, files: &Certificates, file: &str| format!("--tls-{name}={}", files.path(file));
    let server =
        [flag("cert", &ours, "server.pem"), flag("key", &ours, "server.key"), flag("client-ca", &ours, "ca.pem")];
    let _coordinator = cluster.coordinator(&server.each_ref().map(String::as_str));
    let [trust, mistrust] = [&ours, &other].map(|files| flag("ca", files, "ca.pem"));
    let [[certificate, key], [forged, forged_key]] =
        [&ours, &other].map(|files| [flag("cert", files, "client.pem"), flag("key", files, "client.key")]);

    for (flags, code, why) in [
        (&[][..], 3, "give --tls-ca"),
        (&[mistrust.as_str(), &certificate, &key], 2, "invalid peer certificate"),
        (&[&trust, &certificate, &key, "--tls-name=another.test"], 2, "not valid for name"),
        (&[&trust], 2, "needs a client certificate"),
    ] {
        cluster.ask(&[&["list"], flags].concat()).exited(code).said(&[why]);
    }
    assert_ne!(cluster.ask(&["list", &trust, &forged, &forged_key]).code, 0);
    let _worker =
        Running::of(&mut cluster.worker_command("w", &[&trust, &certificate, &key, "--tls-name=coordinator.test"]));
    cluster.ask(&["submit", ".", "--wait", &trust, &certificate, &key]).exited(0);
    for (path, with_certificate, status) in
        [("/healthz", false, "200"), ("/api/v1/workers", false, "401"), ("/api/v1/workers", true, "200")]
    {
        assert_eq!(https_status(&cluster, &ours, path, with_certificate), status, "{path}");
    }
}

#[test]
fn tls_toward_a_coordinator_without_it_says_so() {
    let cluster = Cluster::with(&[]);
    let (_coordinator, files) = (cluster.coordinator(&[]), Certificates::for_host(cluster.host));
    cluster.ask(&["list", "--tls-ca", &files.path("ca.pem")]).exited(2).said(&["does not speak TLS"]);
}

#[test]
fn a_worker_outlasts_a_failover_in_which_only_a_coordinator_that_refuses_it_answers() {
    let mut cluster = Cluster::with(&[("../new", "new"), ("../old", "old")]);
    let mut coordinator = cluster.coordinator(&["--token-file=../old"]);
    let _refusing = cluster.serve(1, cluster.coordinator_command(1, &["--token-file=../new"]));
    cluster.flags =
        vec![format!("--coordinator={},{}", cluster.address(0), cluster.address(1)), "--token-file=../old".into()];
    eventually("it leads", || cluster.ask(&["list"]).code == 0);
    let worker = cluster.worker("a");
    eventually("it has joined", || worker.log().contains("joined"));
    coordinator.kill();
    eventually("it has noticed", || worker.log().contains("lost the coordinator"));
    cluster.ask(&["list"]).exited(2).said(&["does not know that token"]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    coordinator.restart();
    eventually("it has joined again", || worker.log().matches("joined").count() == 2);
}
