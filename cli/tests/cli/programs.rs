//! The `command` and `serve` targets, and `build`.

use serde_json::json;

use crate::support::{DIGITS, Sandbox, findings};

fn script(kind: &str, script: &str, target_keys: &str, expect: &str) -> Sandbox {
    let campaign = format!(
        "[target]\n{kind} = ['sh', 'script.sh']\n{target_keys}\n{DIGITS}[relations.r]\nexpect = '''{expect} '''"
    );
    Sandbox::with(&[("script.sh", script), ("campaign.toml", &campaign)])
}

#[test]
fn each_encoding_carries_its_values() {
    for (encoding, input) in [
        ("json", "{'a': [1.0, math.inf]}"),
        ("text", r"'é\n\n'"),
        ("lines", "['a', '', 'b']"),
        ("bytes", r"b'\xff\x00' * 100000"),
    ] {
        let campaign = format!(
            "[target]\ncommand = ['cat']\ninput = '{encoding}'\noutput = '{encoding}'\n[sources]\ngenerate = '''{input} '''\ncount = 1\n[relations.r]\nexpect = 'same(fx, x)'"
        );
        let sandbox = Sandbox::with(&[("campaign.toml", &campaign)]);
        sandbox.run(0, &[]);
        sandbox.run(0, &["--set", "target.command=['cat', '{input}']"]);
    }
}

#[test]
fn fields_of_the_input_stay_text_in_arguments_and_env() {
    let campaign = r#"
        [target]
        command = ["sh", "-c", 'printf "%s|%s|%s" "$1" "$2" "$N"', "sh", "{x.word}", "{{{x.n}}}"]
        env = { N = "n={x.n}" }
        output = "text"
        [sources]
        generate = '{"word": "$(exit 1); `a` {x.n}", "n": 3}'
        count = 1
        [relations.r]
        expect = 'fx == x["word"] + "|{3}|n=3"'
    "#;
    let sandbox = Sandbox::with(&[("campaign.toml", campaign)]);
    sandbox.run(0, &[]);
    sandbox
        .morphgrid(&["run", ".", "--set", "sources.generate='1'"])
        .exited(1)
        .said(&["the input has no field for {x.word}"]);
}

#[test]
fn a_commands_failures_are_told_apart_and_cost_only_their_groups() {
    let unruly = r#"read x; case $x in
        1) echo "why it failed" >&2; exit 9 ;;
        2) exit 4 ;;
        3) echo 3; exit 5 ;;
        4) kill -SEGV $$ ;;
        5) sleep 987 ;;
        6) yes ;;
        7) sleep 987 & setsid sleep 987 & head -c 5000000 /dev/zero >&2; echo 7 ;;
        8) echo eight ;;
        *) echo $x ;;
    esac"#;
    let sandbox = script("command", unruly, "timeout = '2s'\nrejects = [4]\nok_exit = [0, 5]", "fx == x");
    let result = sandbox.run(1, &["--set", "budget.shrink_steps=0"]);
    assert_eq!(
        findings(&result),
        [
            "crash: SIGSEGV × 1",
            "crash: exit code 9 × 1",
            "crash: too much output × 1",
            "crash: unreadable output × 1",
            "timeout: - × 1"
        ]
    );
    assert_eq!(result["groups"], json!({"held": 4, "violated": 0, "failed": 5, "skipped": 1}));
    assert_eq!(result["findings"][0]["message"], "the target exited with code 9\nwhy it failed");
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn a_server_answers_many_inputs_and_its_failures_cost_only_their_groups() {
    let unruly = r#"while read x; do case $x in
        1|2) echo "{\"error\": \"slot $x is taken\"}" ;;
        3) echo '{"error": "Invalid: three"}' ;;
        4) exit 7 ;;
        5) sleep 987 ;;
        6) echo "a log line"; echo '{"ok": 6}' ;;
        *) echo "{\"ok\": $x}" ;;
    esac; done"#;
    let sandbox = script("serve", unruly, "timeout = '1s'\nrejects = ['Invalid']", "fx == x");
    let result = sandbox.run(1, &[]);
    assert_eq!(
        findings(&result),
        ["crash: exit code 7 × 1", "crash: malformed reply × 1", "crash: slot N is taken × 2", "timeout: - × 1"]
    );
    assert_eq!(result["groups"], json!({"held": 4, "violated": 0, "failed": 5, "skipped": 1}));
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn a_servers_start_does_not_count_against_its_first_call() {
    let result = script("serve", r#"sleep 2; while read x; do echo "{\"ok\": $x}"; done"#, "timeout = '1s'", "fx == x")
        .run(0, &[]);
    assert_eq!(result["executions"]["recovered"], 0);
}

#[test]
fn a_program_that_cannot_start_stops_the_campaign_with_the_cause() {
    let sandbox = script("serve", "echo 'no licence' >&2; exit 1", "", "True");
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["the target cannot start", "no licence"]);
    sandbox
        .morphgrid(&["run", ".", "--set", "target.serve=['no-such-program']"])
        .exited(2)
        .said(&["cannot find the program `no-such-program`"]);
    sandbox.morphgrid(&["run", ".", "--set", "target.serve=['./script.sh']"]).exited(2).said(&["chmod +x"]);
    let sandbox = script("command", "", "", "True");
    sandbox.write("crlf.sh", "#!/bin/sh\r\necho 1\r\n");
    let settings = ["--set", "target.command=['./crlf.sh']", "--set", "target.build=['chmod', '+x', 'crlf.sh']"];
    sandbox.morphgrid(&[&["run", "."], &settings[..]].concat()).exited(2).said(&["cannot start crlf.sh", "line ends"]);
}

#[test]
fn a_build_runs_once_for_each_variant_and_never_in_the_campaigns_folder() {
    let program = |body: &str| {
        format!("#include <stdio.h>\nint main(void) {{ int x; scanf(\"%d\", &x); printf(\"%d\", {body}); }}")
    };
    let campaign = format!(
        "[target]\ncommand = ['./square']\nbuild = ['sh', '-c', 'echo >> $LOG; cc -o square square.c']\n{DIGITS}count = 40\n\
         [relations.even]\nfollowup = '-x'\nexpect = 'fy == fx'\n[mutants]\noverlays = 'mutants/*'"
    );
    let sandbox = Sandbox::with(&[
        ("campaign.toml", &campaign),
        ("square.c", &program("x * x")),
        ("mutants/broken/square.c", &program("x *")),
        ("mutants/copy/square.c", &program("x * x")),
        ("mutants/cube/square.c", &program("x * x * x")),
        ("mutants/double/square.c", &program("2 * x * x")),
    ]);
    let result = sandbox.run(0, &["--jobs=3"]);
    let statuses: Vec<_> = result["mutation"]["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|mutant| mutant["status"].as_str().unwrap())
        .collect();
    assert_eq!(statuses, ["invalid", "equivalent", "killed", "survived"]);
    // The original is also built as the mutants are, to compare their code with.
    assert!(
        !sandbox.path("square").exists() && sandbox.read("../log").lines().count() == 5,
        "{:?}",
        sandbox.read("../log")
    );

    sandbox.write("square.c", &program("x *"));
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["the build failed", "square.c:2"]);
}

#[test]
fn a_program_from_the_requirements_still_starts_after_the_data_folder_has_moved() {
    let target = "[target]\ncommand = ['pyflakes', '--version']\noutput = 'text'\nrequirements = ['pyflakes==3.2.0']\n";
    let campaign = format!("{target}{DIGITS}count = 1\n[relations.r]\nexpect = 'fx.startswith(\"3.2.0\")'");
    let sandbox = Sandbox::with(&[("campaign.toml", &campaign)]);
    assert_eq!(sandbox.run(0, &["--data=../here"])["groups"]["held"], 1);
    std::fs::rename(sandbox.path("../here"), sandbox.path("../there")).unwrap();
    assert_eq!(sandbox.run(0, &["--data=../there", "--no-cache"])["groups"]["held"], 1);
}
