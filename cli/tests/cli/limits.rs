//! Targets and expressions that run away, and runs that are stopped.

use morphgrid_testbed::eventually;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{DIGITS, Sandbox, findings};

fn python(source: &str, target_keys: &str, relation: &str) -> Sandbox {
    Sandbox::with(&[
        ("m.py", source),
        ("campaign.toml", &format!("[target]\npython = 'm:f'\n{target_keys}\n{DIGITS}[relations.r]\n{relation}")),
    ])
}

#[test]
fn a_runaway_expression_costs_only_its_own_group() {
    for runaway in [
        "'x' * 2000000000",
        "[x] * 2000000000",
        "[max(range(2000000000)) for _ in range(2000000000)]",
        "[0 for a in range(2000000000) for b in range(2000000000) if b < 0]",
        "json.encode(nested(3000000))",
    ] {
        let sandbox = python(
            "def f(x): return x",
            "",
            &format!("followup = '''{runaway} if x == 4 else x'''\nexpect = 'fy == fx'"),
        );
        sandbox.write("s.star", "def nested(levels):\n    inner = []\n    for _ in range(levels):\n        inner = [inner]\n    return inner\n");
        let result = sandbox.run(1, &["--set", "script='s.star'"]);
        assert_eq!(result["groups"], json!({"held": 9, "violated": 0, "failed": 1, "skipped": 0}), "{runaway}");
        assert!(
            result["findings"][0]["message"].as_str().unwrap().contains("past the limits of an expression"),
            "{runaway}"
        );
    }
}

#[test]
fn a_slow_leak_is_not_blamed_on_the_input_that_meets_its_end() {
    let sandbox = python(
        "kept = []\ndef f(x):\n    kept.append(bytearray(20 << 20))\n    return x",
        "memory = '100MiB'",
        "expect = 'fx == x'",
    );
    let result = sandbox.run(0, &["--jobs=1"]);
    assert!(
        result["executions"]["recovered"].as_u64() > Some(0)
            && result["warnings"][0].as_str().unwrap().contains("tried alone")
    );
}

#[test]
fn memory_that_children_eat_between_them_counts_too() {
    let source = "import os, time\ndef f(x):\n    for _ in range(4 * (x == 3)):\n        if not os.fork():\n            kept = b'x' * (60 << 20)\n            time.sleep(99)\n    time.sleep(99 * (x == 3))\n    return x";
    let result = python(source, "memory = '128MiB'\ntimeout = '60s'", "expect = 'fx == x'").run(1, &[]);
    assert_eq!(
        (findings(&result), &result["executions"]["at_limit"]),
        (vec!["crash: out of memory × 1".to_owned()], &json!(1))
    );
}

#[test]
fn a_target_that_forks_closes_descriptors_or_kills_its_parent_costs_at_most_its_group() {
    let source = "import os\ndef f(x):\n    if x == 2: os.fork()\n    if x == 4: os.closerange(0, 999)\n    if x == 6: os.kill(os.getppid(), 9)\n    if x == 8: os.killpg(0, 15)\n    return x";
    let sandbox = python(source, "", "expect = 'fx == x'");
    assert_eq!(findings(&sandbox.run(1, &["--jobs=1"])), ["crash: SIGTERM × 1", "crash: exit code 1 × 1"]);
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn a_call_that_is_late_only_for_want_of_a_core_is_no_timeout() {
    // Each call needs 0.15 s of the one core that all eight share, and so takes 1.2 s by the clock.
    let source = "import os, time\nos.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\ndef f(x):\n    end = time.process_time() + 0.15\n    while time.process_time() < end: pass\n    return x";
    let result = python(source, "timeout = '400ms'", "expect = 'fx == x'").run(0, &["--jobs=8", "--count=16"]);
    assert!(result["executions"]["recovered"].as_u64() > Some(0));
}

const STALLS_AT_SEVEN: &str = "
import os, subprocess, time
def f(x):
    print(x, file=open(os.environ['LOG'], 'a'))
    time.sleep(0.3)
    if x == 7 and not os.path.exists(os.environ['LOG'] + '.go'):
        subprocess.Popen(['sleep', '987'], start_new_session=True).wait()
    return x
";

fn is_stalled(sandbox: &Sandbox) -> bool {
    sandbox.processes().iter().any(|process| process.starts_with("sleep 987"))
}

#[test]
fn a_runner_that_is_killed_changes_no_verdict_and_leaves_no_process() {
    let sandbox = python(STALLS_AT_SEVEN, "timeout = '100s'", "expect = 'fx != 1'");
    let running = sandbox.start(&["run", ".", "--jobs=1", "--json"]);
    eventually("the target stalls", || is_stalled(&sandbox));
    sandbox.write("../log.go", "");
    let runners = sandbox.runners();
    assert!(!runners.is_empty());
    runners.into_iter().for_each(|runner| rustix::process::kill_process(runner, Signal::KILL).unwrap());
    assert_eq!(running.finish().json(1)["groups"], json!({"held": 9, "violated": 1, "failed": 0, "skipped": 0}));
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn an_interrupted_run_leaves_no_process_shows_what_it_has_and_goes_on_from_there() {
    let sandbox = python(STALLS_AT_SEVEN, "timeout = '100s'", "expect = 'fx != 1'");
    let running = sandbox.start(&["run", ".", "--jobs=1", "--json"]);
    eventually("the target stalls", || is_stalled(&sandbox));
    running.signal(Signal::INT);
    let partial = running.finish().said(&["To go on from here"]).json(130);
    assert_eq!(sandbox.processes(), [""; 0]);
    assert_eq!((&partial["state"], &partial["findings"][0]["sources"]), (&json!("interrupted"), &json!([1])));
    assert!((3..=8).contains(&partial["unfinished"].as_u64().unwrap()));

    sandbox.write("../log.go", "");
    sandbox.write("../log", "");
    let whole = sandbox.run(1, &[]);
    assert!(whole["id"] == partial["id"] && !sandbox.read("../log").contains('0'), "the first index ran again");
    assert_eq!(whole["digest"], sandbox.run(1, &["--no-cache"])["digest"]);
}

#[test]
fn a_run_that_is_killed_outright_leaves_no_process_and_goes_on_too() {
    let sandbox = python(STALLS_AT_SEVEN, "timeout = '100s'", "expect = 'True'");
    let running = sandbox.start(&["run", ".", "--jobs=1"]);
    let saved = || sandbox.morphgrid(&["list", "--json"]).json(0)[0].clone();
    eventually("some work is saved", || is_stalled(&sandbox) && saved()["groups"]["held"].as_u64() > Some(0));
    drop(running);
    eventually("every process is gone", || sandbox.processes().is_empty());
    assert_eq!(saved()["state"], "interrupted");

    sandbox.write("../log.go", "");
    sandbox.write("../log", "");
    assert!(sandbox.run(0, &[])["groups"]["held"] == 10 && !sandbox.read("../log").contains('0'));
    assert_eq!(std::fs::read_dir(sandbox.path("../data/scratch")).unwrap().count(), 0);
}

#[test]
fn a_budget_ends_a_campaign_at_a_count_that_repeats_it() {
    let sandbox = python(
        "def f(x):\n    return abs(x)\n",
        "",
        "followup = 'x - randint(0, 9)'\nexpect = 'fy <= fx + 7 and x > 0'\n[mutants]\nof = ['m.py']",
    );
    for budget in ["time='3s'", "findings=1"] {
        let cut = sandbox.run(1, &["--count=1000000000", "--set", &format!("budget.{budget}")]);
        assert!(budget.starts_with(cut["ended_by"].as_str().unwrap()) && cut["state"] == "finished");
        assert_eq!(sandbox.run(1, &[&format!("--count={}", cut["count"])])["digest"], cut["digest"]);
    }
}

#[test]
fn an_exception_that_leaves_a_lock_held_costs_only_its_own_group() {
    let source = "held = []\ndef f(x):\n    if held: raise RuntimeError\n    held.append(x)\n    if x == 3: raise ValueError\n    return held.pop()";
    assert_eq!(
        findings(&python(source, "", "expect = 'fx == x'").run(1, &["--count=100"])),
        ["crash: ValueError in f × 10"]
    );
}

#[test]
fn a_value_past_a_limit_costs_its_group_and_the_message_names_the_limit() {
    let source =
        "def f(x):\n    if x == 1: return bytes(65 << 20)\n    for _ in range(101 * (x == 2)): x = [x]\n    return x";
    let relation = "followup = 'nested(101) if x == 3 else \"y\" * (65 << 20) if x == 4 else x'\nexpect = 'True'";
    let sandbox = python(source, "", relation);
    sandbox.write(
        "s.star",
        "def nested(levels):\n    inner = 0\n    for _ in range(levels):\n        inner = [inner]\n    return inner\n",
    );
    for (index, kind, limit) in
        [(1, "crash", "64 MiB"), (2, "crash", "100 levels"), (3, "error", "100 levels"), (4, "error", "64 MiB")]
    {
        let result =
            sandbox.run(1, &["--set", "script='s.star'", "--set", &format!("relations.r.when='x in (0, {index})'")]);
        let found = &result["findings"][0];
        assert_eq!((&result["groups"]["held"], &found["kind"]), (&json!(1), &json!(kind)));
        assert!(found["message"].as_str().unwrap().contains(&format!("limit of {limit}")), "{}", found["message"]);
    }
    sandbox.morphgrid(&["run", ".", "--set", "budget.findings=1001"]).exited(2).said(&["findings", "1000"]);
}

#[test]
fn a_full_disk_is_no_verdict_and_the_work_goes_on_once_there_is_room() {
    let source = "import os\ndef f(x):\n    if x == 7 and not os.path.exists(os.environ['LOG'] + '.room'):\n        open('/dev/full', 'wb', 0).write(b'x')\n    return x";
    let sandbox = python(source, "", "expect = 'fx == x'");
    let stopped = sandbox.run(3, &[]);
    assert!(stopped["error"].as_str().unwrap().contains("disk is full") && stopped["unfinished"].as_u64() > Some(0));
    assert_eq!((&stopped["groups"]["failed"], findings(&stopped).len()), (&json!(0), 0));
    sandbox.write("../log.room", "");
    assert_eq!(sandbox.run(0, &[])["groups"]["held"], 10);
}
