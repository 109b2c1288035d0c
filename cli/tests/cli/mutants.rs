//! Generated mutants, and the shortcuts that must not change their fate.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{DIGITS, Sandbox};

/// Code that is run at load time, memoised in two ways, reached by few inputs, and never reached.
const SUBJECT: &str = "import functools

OFFSET = 2 * 5
table = {}


def double(n):
    return n + n


@functools.lru_cache(maxsize=None)
def unit():
    return double(2) - 3


def by_hand(key):
    if key not in table:
        table[key] = 4 - 4
    return table[key]


def f(x):
    if x > 1000:
        return x - 1
    if False:
        x += 1
    rare = 3 if x == 7 else 0
    factor, extra = unit(), by_hand('a')
    return OFFSET + (x * factor + extra * x if x == 9 else x) + rare - rare + double(0)
";

const RELATIONS: &str = "[relations.step]\nfollowup = 'x + 1'\nexpect = 'fy == fx + 1'\n[relations.last]\nwhen = 'x == 9'\nexpect = 'fx == 19'\n";

fn sandbox(subject: &str, relations: &str) -> Sandbox {
    let campaign = format!("[target]\npython = 'm:f'\ntimeout = '1s'\n{DIGITS}{relations}[mutants]\nof = ['m.py']");
    Sandbox::with(&[("m.py", subject), ("campaign.toml", &campaign)])
}

fn mutants(result: &Value) -> &Vec<Value> {
    result["mutation"]["mutants"].as_array().unwrap()
}

fn changed_line(mutant: &Value) -> &str {
    &mutant["diff"].as_str().unwrap().lines().last().unwrap()[1..]
}

#[test]
fn skipping_by_reach_gives_the_kills_of_running_every_group_on_a_plain_copy() {
    let sandbox = sandbox(SUBJECT, RELATIONS);
    let traced = sandbox.run(0, &["--set", "mutants.matrix=true"]);
    for (number, mutant) in mutants(&traced).iter().enumerate() {
        let mut lines: Vec<_> = SUBJECT.lines().collect();
        lines[mutant["line"].as_u64().unwrap() as usize - 1] = changed_line(mutant);
        sandbox.write(&format!("plain/{number:03}/m.py"), &lines.join("\n"));
    }
    let plain = sandbox.run(0, &["--set", "mutants={of=[], overlays='plain/*', matrix=true}"]);
    assert!(mutants(&traced).len() > 50 && traced["executions"]["run"].as_u64() < plain["executions"]["run"].as_u64());
    for (traced, plain) in mutants(&traced).iter().zip(mutants(&plain)) {
        assert_eq!(traced["kills"], plain["kills"], "{}", traced["diff"]);
    }
}

#[test]
fn each_mutant_says_what_became_of_it() {
    let result = sandbox(SUBJECT, RELATIONS).run(0, &[]);
    let fates: BTreeMap<_, _> = mutants(&result)
        .iter()
        .map(|mutant| (changed_line(mutant).trim(), json!([mutant["status"], mutant["why"], mutant["killed_by"]])))
        .collect();
    assert_eq!(fates["return x + 1"], json!(["survived", "never reached", []]));
    assert_eq!(fates["if x >= 1000:"], json!(["survived", "reached with the same outputs", []]));
    assert_eq!(fates["OFFSET = 2 * 6"], json!(["killed", null, ["last"]]));
    assert_eq!(fates["table[key] = 5 - 4"], json!(["killed", null, ["step", "last"]]));
    assert_eq!(fates["x -= 1"], json!(["equivalent", null, []]));

    let blind = sandbox(SUBJECT, "[relations.step]\nfollowup = 'x + 1'\nexpect = 'fy == fx + 1'\n");
    blind.morphgrid(&["run", "."]).exited(0).said(&[
        "outputs changed and no relation noticed",
        "+ OFFSET = 2 * 6",
        "for 0 it gives 12, and the original 10",
    ]);
}

#[test]
fn early_exit_changes_no_status_and_no_digest() {
    let sandbox = sandbox(SUBJECT, RELATIONS);
    let [matrix, pairs, quick] = ["matrix=true", "matrix=false", "quick=true"]
        .map(|mode| sandbox.run(0, &["--count=200", "--set", &format!("mutants.{mode}")]));
    assert_eq!(
        (&pairs["digest"], &pairs["relations"], &quick["digest"]),
        (&matrix["digest"], &matrix["relations"], &matrix["digest"])
    );
    assert!(quick["executions"]["run"].as_u64() < matrix["executions"]["run"].as_u64());
    assert_eq!(
        (&quick["relations"][0]["mutation_score"], &quick["mutation"]["score"]),
        (&Value::Null, &matrix["mutation"]["score"])
    );
}

#[test]
fn a_mutant_that_hangs_is_killed_and_one_that_cannot_load_is_invalid() {
    let subject = "ONE = 1 // 1\ndef f(x):\n    while x > 5:\n        x = x - ONE\n    return x\n";
    let result =
        sandbox(subject, "[relations.cap]\nexpect = 'fx == min(x, 5)'\n").run(0, &["--set", "target.timeout='300ms'"]);
    let status = |line| &mutants(&result).iter().find(|mutant| changed_line(mutant).trim() == line).unwrap()["status"];
    assert_eq!([status("x = x + ONE"), status("ONE = 1 // 0")], ["killed", "invalid"]);
}

#[test]
fn neither_a_skip_nor_a_flaky_answer_kills() {
    let sandbox =
        sandbox("def f(x): return 1", "[relations.r]\nwhen = 'fx > 0'\nfollowup = 'x + 1'\nexpect = 'fy == fx'\n");
    sandbox.write("mutants/flaky/m.py", "import random\ndef f(x): return 1 + random.random()");
    sandbox.write("mutants/guarded/m.py", "def f(x): return -x");
    sandbox.write("mutants/rejecting/m.py", "def f(x): raise KeyError");
    let result =
        sandbox.run(0, &["--set", "mutants={of=[], overlays='mutants/*'}", "--set", "target.rejects=['LookupError']"]);
    assert_eq!((&result["mutation"]["survived"], &result["mutation"]["score"]), (&json!(3), &json!(0.0)));
}

#[test]
fn a_failing_baseline_scores_nothing_and_min_score_is_a_gate() {
    let broken = sandbox("def f(x): return x + 1", "[relations.r]\nexpect = 'fx == x'\n").run(1, &[]);
    assert_eq!(broken["mutation"]["killed"], 0);
    let sandbox = sandbox(SUBJECT, RELATIONS);
    sandbox.run(0, &["--set", "mutants.min_score=0.3"]);
    sandbox.morphgrid(&["run", ".", "--set", "mutants.min_score=0.99"]).exited(1).said(&["reaches the 99% required"]);
}

#[test]
fn mutants_do_not_import_their_libraries_again() {
    let sandbox = sandbox("import heavy\ndef f(x): return x + 1 + 2 + 3\n", "[relations.r]\nexpect = 'fx == x + 6'\n");
    sandbox.write("../site/heavy.py", "import os\nprint(file=open(os.environ['LOG'], 'a'), flush=True)");
    let path = json!(sandbox.path("../site").canonicalize().unwrap().to_str().unwrap());
    assert!(
        sandbox.run(0, &["--set", &format!("target.env.PYTHONPATH={path}")])["mutation"]["killed"].as_u64() > Some(10)
    );
    assert_eq!(sandbox.read("../log").lines().count(), 2);
}

#[test]
fn a_mutant_that_deletes_a_file_harms_neither_the_original_nor_other_mutants() {
    let subject = "import os\ndef f(x):\n    if x > 1000:\n        os.remove('digits.json')\n    return x + len(open('digits.json').read())\n";
    let result = sandbox(subject, "[relations.r]\nfollowup = 'x + 1'\nexpect = 'fy == fx + 1'\n")
        .run(0, &["--jobs=1", "--set", "budget.time='1h'"]);
    let status = |line| &mutants(&result).iter().find(|mutant| changed_line(mutant).trim() == line).unwrap()["status"];
    assert_eq!([status("if x <= 1000:"), status("if x > 1001:")], ["killed", "survived"]);
}
