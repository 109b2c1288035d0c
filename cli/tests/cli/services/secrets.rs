//! Secrets reach the service, and nothing else.

use std::process::Command;

use super::Service;
use crate::support::{Ran, findings};

/// Each spelling of it keeps the first word.
const KEY: &str = "swordfish/with \"odd\"&more";

const CAMPAIGN: &str = "[target.http]
url = 'ORIGIN/tell/{x}?key={secret.API_KEY}'
headers.Authorization = 'Bearer {secret.api_key}'
[sources]
file = 'cases.json'
[relations.shown]
expect = { python = 'hook:is_in_the_environment' }
";

const HOOK: &str = "import os
def is_in_the_environment(**names):
    return any('SECRET' in name for name in os.environ)
";

fn service() -> Service {
    let service = Service::start();
    service.campaign(CAMPAIGN);
    service.sandbox.write("cases.json", r#"[200, 500, "cut"]"#);
    service.sandbox.write("hook.py", HOOK);
    service
}

#[test]
fn a_secret_that_the_service_echoes_is_in_no_result_log_file_or_environment() {
    let service = service();
    let with_the_secret = |arguments: &[&str]| {
        let mut command = service.sandbox.command(arguments);
        Ran::of(command.env("MORPHGRID_SECRET_API_KEY", KEY).env("MORPHGRID_ALLOW_ENV", "MORPHGRID_*"))
    };
    let ran = with_the_secret(&["run", ".", "--json", "--out", "../out"]);
    let result = ran.json(1);
    assert_eq!(findings(&result), ["crash: status 500 × 1", "crash: status 502 × 1", "violation: - × 1"]);
    let request = &service.arrivals()[0].request;
    assert!(request["query"][0][1] == KEY && request["headers"]["authorization"] == format!("Bearer {KEY}"));

    let replayed = with_the_secret(&["replay", ".", result["findings"][0]["id"].as_str().unwrap()]);
    let checked = with_the_secret(&["check", "."]);
    for Ran { stdout, stderr, .. } in [ran, replayed, checked].iter().map(|ran| ran.said(&["{secret.API_KEY}"])) {
        assert!(!stdout.contains("swordf") && !stderr.contains("swordf"), "{stdout}\n{stderr}");
    }
    let mut search = Command::new("grep");
    search.args(["-rl", "-e", "swordf", "-e", "c3dvcmRm", "out", "data"]).current_dir(service.sandbox.path(".."));
    assert_eq!(search.status().unwrap().code(), Some(1));
}

#[test]
fn a_secret_that_is_missing_or_cannot_be_sent_is_named() {
    let service = service();
    service.sandbox.morphgrid(&["run", "."]).exited(2).said(&["API_KEY is not set", "set MORPHGRID_SECRET_API_KEY"]);
    let ran = Ran::of(service.sandbox.command(&["run", "."]).env("MORPHGRID_SECRET_API_KEY", "swordfish\n"));
    ran.exited(2).said(&["the secret API_KEY has a line end"]);
    assert!(!ran.stderr.contains("swordfish") && service.arrivals().is_empty());
}
