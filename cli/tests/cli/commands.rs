//! `init`, `check`, `replay`, `report`, and what `run` prints.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{DIGITS, Running, Sandbox};

fn planted() -> Sandbox {
    let campaign = "name = 'planted'\n[target]\npython = 'm:f'\n[sources]\ngenerate = 'randint(0, 999)'\ncount = 200\n\
                    [relations.scale]\nabout = 'Scaling.'\nlet.k = 'choice([9])'\nfollowup = 'k * x'\nexpect = 'fy == k * fx'";
    Sandbox::with(&[("m.py", "def f(x): return min(x, 600)"), ("campaign.toml", campaign)])
}

#[test]
fn every_template_runs_and_none_overwrites_a_file() {
    let sandbox = Sandbox::with(&[]);
    for template in ["python", "command", "serve", "onnx", "solver", "sql", "compiler", "external"] {
        sandbox.morphgrid(&["init", template, template]).exited(0);
        sandbox.morphgrid(&["run", template]).exited(0).said(&["passed"]);
    }
    sandbox.morphgrid(&["check", "python"]).exited(0).said(&["is valid", "follow-up"]);
    sandbox.write("median.py", "mine");
    sandbox.morphgrid(&["init"]).exited(2).said(&["median.py exists already"]);
    assert!(sandbox.read("median.py") == "mine" && !sandbox.path("campaign.toml").exists());
    sandbox.morphgrid(&["init", "mongo"]).exited(0).said(&["morphgrid run mongo", "other kinds of target", "solver"]);
    sandbox.morphgrid(&["init", "pyton"]).exited(2).said(&["did you mean `python`?"]);
}

#[test]
fn the_http_template_runs_against_the_service_that_comes_with_it() {
    let sandbox = Sandbox::with(&[]);
    sandbox.morphgrid(&["init", "http", "web"]).exited(0).said(&["python3 web/service.py &"]);
    let mut python = Command::new("python3");
    let mut service = Running::of(python.arg(sandbox.path("web/service.py")).arg("0").stdout(Stdio::piped()));
    let url = format!("--set=target.http.url='{}'", service.first_line().strip_prefix("Serving ").unwrap());
    sandbox.morphgrid(&["run", "web", &url]).exited(0).said(&["passed"]);
}

#[test]
fn a_finding_is_shown_whole_with_a_command_that_replays_it_until_it_is_fixed() {
    let sandbox = planted();
    let ran = sandbox.morphgrid(&["run", ".", "--seed=3"]);
    let shown = "  about      Scaling.\n  source     x  = 67\n  let        k  = 9\n  follow-up  y  = 603\n  output     fx = 67\n             fy = 600\n  is false   fy == k * fx\n";
    ran.exited(1).said(&[shown]);
    let command: Vec<_> =
        ran.stdout.lines().find_map(|line| line.strip_prefix("  replay     morphgrid ")).unwrap().split(' ').collect();
    sandbox.morphgrid(&command).exited(1).said(&["fy = 600", "still fails"]);
    sandbox.write("m.py", "def f(x): return x");
    sandbox.morphgrid(&command).exited(0).said(&["fy = 603", "now holds"]);
    sandbox.morphgrid(&["replay", ".", "ffffff"]).exited(2).said(&["--from result.json"]);
}

#[test]
fn a_result_is_written_kept_and_replayable_elsewhere() {
    let sandbox = planted();
    let result = sandbox.run(1, &["--out", "../out"]);
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("../out/result.json")).unwrap(), result);
    assert!(sandbox.read("../out/report.txt").contains("violation in scale"));
    assert_eq!(sandbox.morphgrid(&["report", result["id"].as_str().unwrap(), "--json"]).json(1), result);

    let found = &result["findings"][0];
    assert!(
        found["examples"].as_array().unwrap().iter().all(|example| example["sources"] != found["sources"])
            && found["examples"][2].is_object()
    );
    let from = sandbox.path("../out/result.json");
    let elsewhere = planted()
        .morphgrid(&["replay", ".", found["id"].as_str().unwrap(), "--from", from.to_str().unwrap(), "--json"])
        .json(1);
    assert_eq!((&elsewhere["finding"], &elsewhere["group"]["followups"]), (&found["id"], &found["followups"]));
}

#[test]
fn the_digest_follows_the_seed_and_the_verdicts() {
    let sandbox = planted();
    let digest = |more: &[&str]| sandbox.run(1, more)["digest"].to_string();
    assert_eq!(digest(&[]), digest(&["--seed=0", "--no-cache", "--jobs=3"]));
    assert!(digest(&[]) != digest(&["--seed=1"]) && digest(&[]) != digest(&["--count=199"]));
}

#[test]
fn the_exit_status_follows_allow_and_is_2_where_nothing_was_checked() {
    let sandbox = Sandbox::with(&[(
        "campaign.toml",
        &format!("[target]\ncommand = ['cat']\n{DIGITS}[relations.r]\nfollowup = 'x'\nexpect = 'x > 2'"),
    )]);
    sandbox.run(1, &["--set", "relations.r.allow=0.29"]);
    sandbox
        .morphgrid(&["run", ".", "--set", "relations.r.allow=0.3"])
        .exited(0)
        .said(&["within its allowance", "r left the source unchanged in 100%"]);
    sandbox.morphgrid(&["run", ".", "--set", "relations.r.when='x == 9'"]).exited(0).said(&["warning: r skipped 90%"]);
    sandbox.morphgrid(&["run", ".", "--set", "relations.r.when='False'"]).exited(2).said(&["nothing was checked"]);
    sandbox.morphgrid(&["check", "."]).exited(1).said(&["is false   x > 2"]);
}

#[test]
fn a_wrong_campaign_stops_before_any_work_and_json_stays_json() {
    let sandbox = planted();
    let refusal = sandbox.morphgrid(&[
        "run",
        ".",
        "--json",
        "--set",
        "target.build=['sh', '-c', 'echo built > $LOG']",
        "--set",
        "relations.scale.when='x ** 2'",
    ]);
    assert!(refusal.json(2)["error"].as_str().unwrap().contains("pow(a, b)") && sandbox.read("../log").is_empty());
    assert_eq!(sandbox.morphgrid(&["list", "--json"]).json(0), json!([]));
}

#[test]
fn escape_sequences_from_a_target_or_a_name_never_reach_the_terminal() {
    let sandbox = planted();
    sandbox.write("m.py", "def f(x):\n    if x: raise ValueError('\\x1b[2J\\r')\n    return '\\x1b]0;title\\x07'");
    let ran = sandbox.morphgrid(&[
        "run",
        ".",
        "--set",
        r#"name="\u001b[31m""#,
        "--set",
        r#"relations."\u009b1m".expect='False'"#,
    ]);
    assert!(
        !(ran.exited(1).said(&[r"\u{1b}[2J"]).stdout.clone() + &ran.stderr).contains(['\x1b', '\r', '\x07', '\u{9b}'])
    );
}
