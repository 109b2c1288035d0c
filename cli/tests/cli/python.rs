//! The `python` target.

use serde_json::{Value, json};

use crate::support::{DIGITS, Sandbox, findings};

fn sandbox(source: &str, target_keys: &str, rest: &str) -> Sandbox {
    Sandbox::with(&[("m.py", source), ("campaign.toml", &format!("[target]\npython = 'm:f'\n{target_keys}\n{rest}"))])
}

/// What the target returns for one input, as the result shows it.
fn output(source: &str, target_keys: &str, input: &str) -> Value {
    let rest = format!("[sources]\ngenerate = '''{input} '''\ncount = 1\n[relations.r]\nexpect = 'False'");
    sandbox(source, target_keys, &rest).run(1, &[])["findings"][0]["source_outputs"][0].clone()
}

#[test]
fn values_reach_python_and_come_back_exactly() {
    let input = r#"[None, True, -pow(7, 60), 1 << 31, -0.0, math.inf, "é\n\0", b"\x00\xff", {1: {"$float": 2}}]"#;
    let seen = output("def f(x): return [ascii(x), x]", "", input);
    assert_eq!(
        seen[0],
        r"[None, True, -508021860739623365322188197652216501772434524836001, 2147483648, -0.0, inf, '\xe9\n\x00', b'\x00\xff', {1: {'$float': 2}}]"
    );
    let back = r#"[null,true,-508021860739623365322188197652216501772434524836001,2147483648,-0.0,{"$float":"inf"},"é\n\u0000",{"$bytes":"AP8="},{"$dict":[[1,{"$dict":[["$float",2]]}]]}]"#;
    assert_eq!(seen[1].to_string(), back);
}

#[test]
fn tuples_and_sets_come_back_as_lists_and_arrays_as_tensors() {
    let source = "import numpy as np\ndef f(x): return ((1, {3, 1, 2}), {'a': np.float32(0.5)}, x.T * 2, str(x.dtype))";
    let tensor = json!({"$tensor": {"dtype": "uint8", "shape": [2, 1], "data": "AgQ="}});
    assert_eq!(
        output(source, "requirements = ['numpy']", "tensor([[1, 2]], 'uint8')"),
        json!([[1, [1, 2, 3]], {"a": 0.5}, tensor, "uint8"])
    );
}

#[test]
fn spread_passes_a_list_by_position_and_a_dict_by_name() {
    assert_eq!(output("def f(a, b): return a - b", "spread = true", "[5, 3]"), 2);
    assert_eq!(output("def f(a, b): return a - b", "spread = true", "{'b': 5, 'a': 3}"), -2);
}

#[test]
fn a_batch_function_gets_lists_and_one_bad_input_costs_only_itself() {
    let source = "import os\ndef f(xs):\n    if 3 in xs: os.abort()\n    print(len(xs), file=open(os.environ['LOG'], 'a'))\n    return [1 // (x - 7) for x in xs]";
    let sandbox =
        sandbox(source, "batch = true", &format!("{DIGITS}count = 200\n[relations.r]\nexpect = 'fx == 1 // (x - 7)'"));
    assert_eq!(findings(&sandbox.run(1, &[])), ["crash: SIGABRT × 20", "crash: ZeroDivisionError in f × 20"]);
    sandbox.run(0, &["--set", "relations.r.when='x < 3'", "--count=2000", "--no-cache"]);
    assert!(sandbox.read("../log").lines().any(|length| length.parse::<u32>().unwrap() > 3));
}

#[test]
fn a_target_that_changes_its_input_or_an_earlier_output_harms_nothing() {
    let source = "kept = []\ndef f(x):\n    kept[:] = x\n    x.clear()\n    return kept";
    sandbox(source, "", "[sources]\ngenerate = '[randint(0, 99)]'\ncount = 300\n[relations.r]\nfollowup = 'x + x'\nexpect = 'fx == x and fy == y'").run(0, &[]);
}

#[test]
fn crashes_are_told_apart_by_type_and_innermost_function_and_rejects_are_skips() {
    let source = "import sys\ndef g(x): return [][x]\ndef f(x):\n    if x < 2: return g(x)\n    if x < 5: return [][x]\n    if x == 5: sys.exit(3)\n    if x == 6: return object()\n    return {}[x] if x == 7 else int('no')";
    let result =
        sandbox(source, "rejects = ['ValueError']", &format!("{DIGITS}[relations.r]\nexpect = 'True'")).run(1, &[]);
    let expected = [
        "IndexError in f × 3",
        "IndexError in g × 2",
        "KeyError in f × 1",
        "SystemExit in f × 1",
        "unreadable output × 1",
    ];
    assert_eq!(findings(&result), expected.map(|cause| format!("crash: {cause}")));
    assert_eq!(result["relations"][0]["skip_reasons"], json!({"rejected: ValueError": 2}));
    assert_eq!(
        result["findings"][0]["message"],
        "IndexError: list index out of range\n  at m.py:2 in g\n  at m.py:4 in f"
    );
}

#[test]
fn many_groups_share_one_interpreter_with_a_fixed_hash_seed_and_the_campaigns_env() {
    let source = "import os\ndef f(x): return [os.getpid(), os.environ['PYTHONHASHSEED'], os.environ['WORD']]";
    let rest = format!("{DIGITS}count = 500\n[relations.r]\nexpect = 'False'\ncause = 'fx'");
    let result = sandbox(source, "env = { WORD = '{a}' }", &rest).run(1, &["--jobs=1"]);
    let found = &result["findings"][0];
    assert_eq!([&found["count"], &found["cause"][1], &found["cause"][2]], [&json!(500), &json!("0"), &json!("{a}")]);
}

/// Any more would slow each start, and could pick up the campaign's files in place of the standard library's.
#[test]
fn the_harness_imports_no_python_file_but_its_own() {
    // It imports no library, since a second process would find that preloaded.
    let source = "import os, sys
loaded = [name for name, it in sys.modules.items() if getattr(it, '__file__', '').endswith('.py')]
command, (reader, writer) = [sys.executable, '-c', 'import sys; print(*sys.modules)'], os.pipe()
os.posix_spawn(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
os.close(writer)
bare = open(reader, 'rb').read().decode().split()
def f(x): return {name.partition('.')[0] for name in loaded if name not in bare}";
    assert_eq!(output(source, "", "0"), json!(["__future__", "m", "morphgrid_harness"]));
}

#[test]
fn a_campaigns_module_may_shadow_the_standard_library() {
    let sandbox = sandbox(
        "import token\ndef f(x): return token.MINE",
        "",
        &format!("{DIGITS}[relations.r]\nexpect = 'fx == 7'\n[coverage]\nof = ['token.py']"),
    );
    sandbox.write("token.py", "MINE = 7\n");
    assert_eq!(sandbox.run(0, &[])["coverage"]["lines"], json!({"covered": 1, "total": 1}));
}

#[test]
fn a_target_that_cannot_load_stops_the_campaign_with_the_cause() {
    for (source, said) in [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("import no_such_module", r#"requirements = ["NAME"]"#),
        ("def f(x) return", "SyntaxError"),
        ("def ff(x): pass", "did you mean `ff`?"),
        ("import os\nos.abort()", "died of SIGABRT while it was being imported"),
    ] {
        let sandbox = sandbox(source, "", &format!("{DIGITS}[relations.r]\nexpect = 'True'"));
        sandbox.morphgrid(&["run", "."]).exited(2).said(&["campaign.toml:2:10", said]);
    }
    let sandbox =
        sandbox("", "requirements = ['not a requirement']", &format!("{DIGITS}[relations.r]\nexpect = 'True'"));
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["the requirements cannot be installed", "not a requirement"]);
}

#[test]
fn coverage_counts_sources_and_follow_ups_and_needs_no_relation() {
    let source =
        "def f(x):\n    if x < 0:\n        return -1\n    if x == 9:\n        raise ValueError\n    return 1\n";
    let sandbox = sandbox(source, "", &format!("{DIGITS}[coverage]\nof = ['*.py']"));
    let alone = sandbox.run(1, &[]);
    assert_eq!((&alone["findings"][0]["relation"], &alone["sources_alone"]["held"]), (&Value::Null, &json!(9)));
    let file = json!({"path": "m.py", "lines": {"covered": 5, "total": 6}, "branches": {"covered": 3, "total": 4}, "missing_lines": [3], "missing_branches": [[2, 3]],
        "covered_lines": [1, 2, 4, 5, 6], "covered_branches": [[2, 4], [4, 5], [4, 6]], "numbered_branches": false});
    assert_eq!(alone["coverage"]["files"], json!([file]));
    sandbox.run(0, &["--count=9"]);
    let negated = sandbox.run(1, &["--set", "relations.r={followup='-x', expect='True'}"]);
    assert_eq!(negated["coverage"]["branches"], json!({"covered": 4, "total": 4}));
}

#[test]
fn a_target_may_use_every_core_that_the_worker_may() {
    let cores = rustix::thread::sched_getaffinity(None).unwrap().count();
    assert_eq!(output("import os\ndef f(x): return len(os.sched_getaffinity(0))", "", "0"), cores);
}

#[test]
fn modules_named_as_those_that_the_harness_needs_stop_no_tool() {
    let rest = "[sources]\ngenerate = 'randint(0, 999)'\ncount = 20\nstrategy = 'search'\nruns = 500
        [relations.r]\nexpect = 'fx == (x != 617)'\n[coverage]\nof = ['m.py']\n[mutants]\nof = ['m.py']";
    let sandbox = sandbox("def f(x):\n    if x == 617:\n        return False\n    return True\n", "", rest);
    let plain = sandbox.run(0, &[]);
    for name in ["types", "warnings", "dis", "opcode", "numbers", "operator", "struct", "random"] {
        sandbox.write(&format!("{name}.py"), "MINE = 1\n");
    }
    assert_eq!(sandbox.run(0, &[])["digest"], plain["digest"]);
    assert_eq!(plain["coverage"]["branches"], json!({"covered": 2, "total": 2}));
}
