//! The execution cache: what is reused, what never is, and that no result depends on it.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{DIGITS, Sandbox, findings};

/// Makes a call dear enough to be cached, and logs its input.
const SLOW: &str = "import os, time
def slow(x):
    time.sleep(0.02)
    with open(os.environ['LOG'], 'a') as log:
        print(x, file=log)
";

const SQUARE: &str = "def f(x):\n    slow(x)\n    return x * x\n";
const SHIFT: &str = "[relations.shift]\nfollowup = 'x + 100'\nexpect = 'fy > fx'\n";
const MIRROR: &str = "[relations.mirror]\nfollowup = '-x - 1'\nexpect = 'fy > fx'\n";

fn python(source: &str, target_keys: &str, rest: &str) -> Sandbox {
    Sandbox::with(&[
        ("slow.py", SLOW),
        ("m.py", &format!("from slow import slow\n{source}")),
        ("campaign.toml", &format!("[target]\npython = 'm:f'\n{target_keys}\n{DIGITS}{rest}")),
    ])
}

fn run_and_reused(result: &Value) -> [u64; 2] {
    ["run", "reused"].map(|count| result["executions"][count].as_u64().unwrap())
}

/// The inputs that the target has been given since this was last asked, sorted.
fn calls(sandbox: &Sandbox) -> Vec<i64> {
    let mut inputs: Vec<_> = sandbox.read("../log").lines().map(|line| line.parse().unwrap()).collect();
    sandbox.write("../log", "");
    inputs.sort_unstable();
    inputs
}

fn essence(mut result: Value) -> Value {
    for varying in ["id", "seconds", "executions"] {
        result.as_object_mut().unwrap().remove(varying);
    }
    result
}

#[test]
fn a_second_campaign_that_adds_a_relation_runs_only_the_new_follow_ups() {
    let sandbox = python(SQUARE, "", &format!("[coverage]\nof = ['m.py']\n{SHIFT}"));
    let first = sandbox.read("campaign.toml");
    sandbox.write("second.toml", &format!("name = 'second'\nscript = 's.star'\n{first}{MIRROR}"));
    sandbox.write("s.star", "UNUSED = 1\n");
    assert_eq!((run_and_reused(&sandbox.run(0, &["--jobs=1"])), calls(&sandbox).len()), ([20, 0], 20));

    sandbox.write("s.star", "UNUSED = 2\n");
    let second = sandbox.morphgrid(&["run", "second.toml", "--json", "--jobs=3"]).json(0);
    assert_eq!((run_and_reused(&second), calls(&sandbox)), ([10, 20], Vec::from_iter(-10..0)));

    let afresh = sandbox.morphgrid(&["run", "second.toml", "--json", "--no-cache"]).json(0);
    assert_eq!(run_and_reused(&afresh), [30, 0]);
    assert_eq!(essence(afresh), essence(second));
}

#[test]
fn commands_and_servers_are_cached_too() {
    for (kind, script) in [
        ("command", "read x; sleep 0.02; echo $x >> $LOG; echo $x"),
        ("serve", r#"while read x; do sleep 0.02; echo $x >> $LOG; echo "{\"ok\": $x}"; done"#),
    ] {
        let campaign = format!("[target]\n{kind} = ['sh', 'script.sh']\n{DIGITS}{SHIFT}");
        let sandbox = Sandbox::with(&[("script.sh", script), ("campaign.toml", &campaign)]);
        let counts = [(); 2].map(|()| run_and_reused(&sandbox.run(0, &[])));
        assert_eq!((counts, calls(&sandbox).len()), ([[20, 0], [0, 20]], 20), "{kind}");
    }
}

#[test]
fn findings_coverage_and_mutants_are_the_same_with_a_cold_a_warm_and_no_cache() {
    let source = "import functools, os
@functools.cache
def unit():
    return 3 - 2
def f(x):
    slow(x)
    if x == 2:
        raise KeyError
    if x == 4:
        raise ValueError('four')
    if x == 105:
        os.abort()
    return 0 if x == 107 else x * unit()
";
    let rest = format!("{SHIFT}[coverage]\nof = ['m.py']\n[mutants]\nof = ['m.py']\nmatrix = true");
    let sandbox = python(source, "rejects = ['KeyError']", &rest);
    let [absent, cold, warm] = [&["--no-cache"][..], &["--jobs=1"], &["--jobs=1"]].map(|flags| sandbox.run(1, flags));
    assert_eq!(findings(&warm), ["crash: SIGABRT × 1", "crash: ValueError in f × 1", "violation: - × 1"]);
    assert!(warm["mutation"]["killed"].as_u64() > Some(5) && warm["mutation"]["survived"].as_u64() > Some(0));
    let ([run_cold, _], [run_warm, reused]) = (run_and_reused(&cold), run_and_reused(&warm));
    assert!(run_warm * 10 < run_cold && reused > run_cold / 2, "{run_cold} {run_warm} {reused}");
    for result in [cold, warm] {
        let kills = |result: &Value| {
            let mutants = result["mutation"]["mutants"].as_array().unwrap().iter();
            Vec::from_iter(mutants.map(|mutant| json!([mutant["status"], mutant["kills"]])))
        };
        assert_eq!(kills(&result), kills(&absent));
        for part in ["digest", "findings", "coverage", "relations"] {
            assert_eq!(result[part], absent[part]);
        }
    }
}

#[test]
fn a_reused_call_brings_its_own_coverage_and_no_other_calls() {
    let source = "def f(x):\n    slow(x)\n    if x % 2:\n        return 1\n    return 0\n";
    let sandbox = python(source, "", "[relations.r]\nexpect = 'True'\n[coverage]\nof = ['m.py']");
    assert_eq!(sandbox.run(0, &[])["coverage"]["files"][0]["missing_lines"], json!([]));
    let even = sandbox.run(0, &["--set", "relations.r.when='x % 2 == 0'"]);
    assert_eq!((run_and_reused(&even), &even["coverage"]["files"][0]["missing_lines"]), ([0, 5], &json!([5])));
}

#[test]
fn set_up_that_an_earlier_call_did_is_covered_without_that_call() {
    for lazy in [
        "model = None\ndef load():\n    global model\n    if model is None:\n        model = 2\n    return model\n",
        "import functools\n@functools.cache\ndef load():\n    return 2\n",
        "def load():\n    import later\n    return later.MODEL\n",
        "class Box:\n    def __init__(self):\n        self.held = {}\nbox = Box()\ndef load():\n    if not box.held:\n        box.held[0] = 2\n    return box.held[0]\n",
    ] {
        let source = format!("{lazy}def f(x):\n    slow(x)\n    return x * load()\n");
        let sandbox = python(&source, "", "[relations.r]\nexpect = 'True'\n[coverage]\nof = ['m.py', 'later.py']");
        sandbox.write("later.py", "MODEL = 2\n");
        sandbox.run(0, &["--jobs=1"]);
        let without_the_first = ["--jobs=1", "--set", "relations.r.when='x > 0'"];
        let warm = sandbox.run(0, &without_the_first);
        assert!(!run_and_reused(&warm).contains(&0), "{lazy}");
        assert_eq!(essence(warm), essence(sandbox.run(0, &[&without_the_first[..], &["--no-cache"]].concat())));
    }
}

#[test]
fn a_change_to_anything_that_the_target_is_known_to_depend_on_is_a_miss() {
    let sandbox = python(&format!("import outer\n{SQUARE}"), "", "[relations.r]\nexpect = 'True'\n");
    let site = sandbox.path("../data").canonicalize().unwrap().with_file_name("site");
    let project = site.with_file_name("a project");
    sandbox.write("../site/outer.py", "");
    sandbox.write("../a project/src/edited.py", "");
    let origin =
        json!({"url": format!("file://{}", project.display()).replace(' ', "%20"), "dir_info": {"editable": true}});
    sandbox.write("../site/edited-1.dist-info/direct_url.json", &origin.to_string());
    let reused = |flags: &[&str], variable: &str| {
        let mut command =
            sandbox.command(&[&["run", ".", "--json", "--count=2", "--allow-env=LOG,MODE"], flags].concat());
        let output = command.env("PYTHONPATH", &site).env("MODE", variable).env("UNSEEN", flags.join(" ")).output();
        run_and_reused(&serde_json::from_slice(&output.unwrap().stdout).unwrap())[1]
    };
    assert_eq!([reused(&[], "a"), reused(&[], "a"), reused(&[], "b")], [0, 2, 0]);
    for setting in ["seed=7", "name='other'", "target.allow_nan=true"] {
        assert_eq!(reused(&["--set", setting], "a"), 2, "{setting}");
    }
    for setting in
        ["target.env.A='1'", "target.timeout='9s'", "target.memory='1GiB'", "target.rejects=['E']", "resources.cpus=2"]
    {
        assert_eq!(reused(&["--set", setting], "a"), 0, "{setting}");
    }
    for (file, text) in [
        ("weights.txt", "new"),
        ("../site/outer.py", "A = 1"),
        ("../a project/src/edited.py", "A = 1"),
        ("../site/lib-1.dist-info/RECORD", "lib/a.py,sha256=old,1\n"),
        ("../site/lib-1.dist-info/RECORD", "lib/a.py,sha256=new,1\n"),
    ] {
        sandbox.write(file, text);
        assert_eq!(reused(&[], "a"), 0, "{file}");
    }
    sandbox.write("../a project/notes.md", "no code");
    assert_eq!(reused(&[], "a"), 2);
}

#[test]
fn a_new_version_of_a_program_or_of_a_file_that_it_is_given_is_a_miss() {
    let sandbox = Sandbox::with(&[("../bin/answer", "1")]);
    let [program, answer] = ["../bin/tool", "../bin/answer"].map(|path| sandbox.path(path));
    sandbox.write(
        "campaign.toml",
        &format!("[target]\ncommand = [{program:?}, {answer:?}]\n{DIGITS}[relations.r]\nexpect = 'fx == 1'"),
    );
    let install = |script| {
        sandbox.write("../bin/tool", script);
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    };
    install("#!/bin/sh\nsleep 0.02; cat $1");
    assert_eq!([(); 2].map(|()| run_and_reused(&sandbox.run(0, &[]))[1]), [0, 10]);
    sandbox.write("../bin/answer", "2");
    assert_eq!(findings(&sandbox.run(1, &[])), ["violation: - × 10"]);
    install("#!/bin/sh\nsleep 0.02; echo 1");
    sandbox.run(0, &[]);

    install("#!/bin/sh\nsleep 0.02; cat ${1#*=} $ANSWER");
    let answer = answer.display();
    for (argument, variable) in [(format!("--from={answer}"), String::new()), ("/dev/null".into(), answer.to_string())]
    {
        let settings = [
            format!("--set=target.command=[{program:?}, {argument:?}]"),
            format!("--set=target.env.ANSWER={variable:?}"),
        ];
        let settings = settings.each_ref().map(String::as_str);
        sandbox.write("../bin/answer", "1");
        sandbox.run(0, &settings);
        sandbox.morphgrid(&[&["run", "."], &settings[..]].concat()).said(&["10 of 10 calls came from the cache"]);
        sandbox.write("../bin/answer", "2");
        sandbox.run(1, &settings);
    }
}

#[test]
fn a_command_that_is_python_depends_on_its_packages() {
    let sandbox = Sandbox::with(&[("s.py", "import outer\nprint(outer.A)"), ("../site/outer.py", "A = 1")]);
    let target =
        format!("[target]\ncommand = ['python3', '-B', 's.py']\nenv.PYTHONPATH = {:?}\n", sandbox.path("../site"));
    sandbox.write("campaign.toml", &format!("{target}{DIGITS}count = 2\n[relations.r]\nexpect = 'fx == 1'"));
    assert_eq!([(); 2].map(|()| run_and_reused(&sandbox.run(0, &[]))[1]), [0, 2]);
    sandbox.write("../site/outer.py", "A = 2");
    assert_eq!(findings(&sandbox.run(1, &[])), ["violation: - × 2"]);
}

#[test]
fn workers_with_environments_of_their_own_share_their_calls() {
    let sandbox = python(&format!("import six\n{SQUARE}"), "requirements = ['six==1.16.0']", SHIFT);
    let (_coordinator, address) = sandbox.coordinator(&[]);
    let counts = ["../a", "../b"].map(|data| {
        let _worker = sandbox.start(&["worker", "--coordinator", &address, "--data", data]);
        let result = sandbox.morphgrid(&["submit", ".", "--wait", "--json", "--coordinator", &address]).json(0);
        sandbox.write("campaign.toml", &(sandbox.read("campaign.toml") + MIRROR));
        run_and_reused(&result)
    });
    assert_eq!(counts, [[20, 0], [10, 20]]);
}

#[test]
fn a_flaky_target_is_found_out_though_its_first_answers_are_cached() {
    let source = "import random\ndef f(x):\n    slow(x)\n    return random.random()\n";
    for relation in ["{expect='fx < 0'}", "{followup='x', expect='True'}"] {
        let sandbox = python(source, "", "[relations.r]\nexpect = 'True'\n");
        assert_eq!([(); 2].map(|()| run_and_reused(&sandbox.run(0, &[]))[1]), [0, 10]);
        for _ in 0..2 {
            assert_eq!(findings(&sandbox.run(1, &["--set", &format!("relations.r={relation}")])), ["flaky: - × 10"]);
        }
    }
}

#[test]
fn a_repeat_that_has_once_agreed_is_not_made_again() {
    let sandbox = python(SQUARE, "", "[relations.r]\nexpect = 'x != 3'\n");
    assert_eq!(run_and_reused(&sandbox.run(1, &[])), [11, 0]);
    calls(&sandbox);
    assert_eq!((run_and_reused(&sandbox.run(1, &[])), calls(&sandbox)), ([0, 11], vec![]));
}

#[test]
fn a_timeout_or_a_failure_of_the_machine_is_not_remembered() {
    let source = "import os, time
def f(x):
    slow(x)
    if not os.path.exists(os.environ['LOG'] + '.mended'):
        if x == 3: time.sleep(99)
        if x == 5: os.kill(os.getpid(), 9)
        if x == 7: os.read(987, 1)
    return x
";
    let sandbox = python(source, "timeout = '1s'", "[relations.r]\nexpect = 'True'\n[budget]\nshrink_steps = 0");
    assert_eq!(findings(&sandbox.run(1, &[])), ["crash: OSError in f × 1", "crash: SIGKILL × 1", "timeout: - × 1"]);
    calls(&sandbox);
    sandbox.write("../log.mended", "");
    sandbox.run(0, &[]);
    assert_eq!(calls(&sandbox), [3, 5, 7]);
}

#[test]
fn nothing_is_reused_by_check_or_replay_or_for_a_target_that_is_not_deterministic() {
    let sandbox = python(SQUARE, "", "[relations.r]\nexpect = 'x != 3'\n");
    let found = sandbox.run(1, &[])["findings"][0]["id"].clone();
    calls(&sandbox);
    sandbox.morphgrid(&["replay", ".", found.as_str().unwrap()]).exited(1);
    assert_eq!(calls(&sandbox), [3, 3]);
    sandbox.morphgrid(&["check", "."]);
    assert_eq!(calls(&sandbox), [0, 1, 2, 3, 3, 4]);
    for _ in 0..2 {
        assert_eq!(run_and_reused(&sandbox.run(1, &["--set", "target.deterministic=false"])), [10, 0]);
    }
}

#[test]
fn a_fast_target_goes_without_the_cache() {
    let campaign = "[target]\npython = 'math:sin'\n[sources]\ngenerate = 'uniform(0, 9)'\ncount = 20000\n[relations.r]\nexpect = 'True'";
    let sandbox = Sandbox::with(&[("campaign.toml", campaign)]);
    sandbox.run(0, &[]);
    // On a busy machine the first few calls can pass for slow.
    assert!(run_and_reused(&sandbox.run(0, &[]))[1] < 1000);
}
