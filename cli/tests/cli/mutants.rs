//! Generated mutants, and the shortcuts that must not change their fate.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{DIGITS, Sandbox, changed_line, mutants};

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
        sandbox(subject, "[relations.cap]\nexpect = 'fx == min(x, 5)'\n").run(0, &["--set", "target.timeout='1h'"]);
    let status = |line| &mutants(&result).iter().find(|mutant| changed_line(mutant).trim() == line).unwrap()["status"];
    assert_eq!([status("x = x + ONE"), status("ONE = 1 // 0")], ["killed", "invalid"]);
}

#[test]
fn steps_spare_a_long_loop_and_stop_one_that_catches_everything() {
    let subject = "def f(x):\n    turns = sum(1 for _ in range(200_000))\n    while turns > 199_999:\n        try:\n            \
                   turns -= 1\n            [0 for _ in 'a']\n        except BaseException:\n            pass\n    return x\n";
    let result = sandbox(subject, "[relations.r]\nwhen = 'x == 0'\nexpect = 'fx == x'\n")
        .run(0, &["--set", "target.timeout='1h'"]);
    let status = |line| &mutants(&result).iter().find(|mutant| changed_line(mutant).trim() == line).unwrap()["status"];
    assert_eq!([status("turns += 1"), status("turns = sum(2 for _ in range(200_000))")], ["killed", "survived"]);
}

#[test]
fn mutants_that_compile_alike_share_their_fate() {
    let result = sandbox("def f(x): return x + 1 * 1\n", "[relations.r]\nexpect = 'fx == x + 1'\n")
        .run(0, &["--set", "mutants.matrix=true"]);
    let twos = mutants(&result)
        .iter()
        .filter(|it| ["2 * 1", "1 + 1", "1 * 2"].iter().any(|two| changed_line(it).ends_with(&format!("x + {two}"))));
    let (first, last) = (twos.clone().next().unwrap(), twos.clone().next_back().unwrap());
    assert_eq!((&last["duplicate_of"], &last["kills"]), (&first["id"], &json!({"r": 10})));
}

#[test]
fn a_file_that_does_not_parse_costs_only_its_own_mutants() {
    let sandbox = sandbox("def f(x): return x + 1\n", "[relations.r]\nexpect = 'fx == x + 1'\n");
    sandbox.write("broken.py", "a = 1\nb = = 2\n");
    sandbox.write("old.py", "\n\nprint 1 + 1\n");
    let result = sandbox.run(0, &["--set", "mutants.of='*.py'"]);
    let left_out = |file, line| json!({"file": file, "reason": "it does not parse", "count": 1, "lines": [line]});
    assert_eq!(
        (&result["mutation"]["left_out"], &result["mutation"]["score"]),
        (&json!([left_out("broken.py", 2), left_out("old.py", 3)]), &json!(1.0))
    );
}

#[test]
fn patches_of_other_tools_are_mutants_and_one_that_does_not_apply_is_invalid() {
    let sandbox = sandbox("from parts.step import f\n", "[relations.r]\nexpect = 'fx == x + 1'\n");
    sandbox.write("parts/step.py", "# Moved down.\r\ndef f(x):\r\n    return x + 1\r\n");
    let hunk = |old: &str| format!("@@ -1,2 +1,2 @@\n def f(x):\n-    return {old}\n+    return x\n");
    sandbox.write(
        "git.diff",
        &format!(
            "diff --git a/lib/parts/step.py b/lib/parts/step.py\n--- a/lib/parts/step.py\n+++ b/lib/parts/step.py\n{}",
            hunk("x + 1")
        ),
    );
    sandbox.write(
        "named.diff",
        &format!("\u{feff}--- parts/step.py\n+++ replace + with nothing\n{}", hunk("x + 1")).replace('\n', "\r\n"),
    );
    sandbox.write("new.diff", "--- /dev/null\n+++ b/g.py\n@@ -0,0 +1 @@\n+def f(x): return 1 + x\n--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-from parts.step import f\n+from g import f\n");
    sandbox.write("stale.diff", &format!("--- parts/step.py\n+++ parts/step.py\n{}", hunk("x + 2")));
    sandbox.write("words.diff", "Make it wrong.\n");
    let result = sandbox.run(0, &["--set", "mutants={of=[], patches='*.diff'}"]);
    let fates: Vec<_> =
        mutants(&result).iter().map(|it| format!("{} {}", it["id"], it["status"]).replace('"', "")).collect();
    assert_eq!(fates, ["git killed", "named killed", "new survived", "stale invalid", "words invalid"]);
    assert_eq!(mutants(&result)[3]["why"], "it does not apply: parts/step.py lacks the lines of the hunk for line 1");
}

#[test]
fn since_keeps_to_the_lines_that_this_branch_has_changed() {
    let source = "def f(x):\n    y = x + 1\n    z = y * 1\n    return z - 0\n";
    let sandbox = sandbox(source, "[relations.r]\nexpect = 'fx == x + 1'\n");
    let git = |line: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.org"])
            .args(line.split(' '))
            .current_dir(sandbox.path(""));
        assert!(git.output().unwrap().status.success(), "{line}");
    };
    let since = ["--set", "mutants={of='*.py', since='trunk', min_score=0.1}"];
    sandbox.morphgrid(&[&["run", "."], &since[..]].concat()).exited(2).said(&["git cannot compare m.py with `trunk`"]);
    ["init --initial-branch=trunk", "add .", "commit -m first", "branch work"].into_iter().for_each(git);
    sandbox.write("m.py", &source.replace("x + 1", "1 + x"));
    ["commit -am later", "checkout work"].into_iter().for_each(git);
    assert_eq!(sandbox.run(0, &since)["mutation"]["total"], 0);

    sandbox.write("m.py", &source.replace("y * 1", "1 * y"));
    sandbox.write("new.py", "A = True\n");
    let (narrow, whole) = (sandbox.run(0, &since), sandbox.run(0, &["--set", "mutants.of='*.py'"]));
    let changed = mutants(&whole).iter().filter(|mutant| mutant["line"] == 3 || mutant["file"] == "new.py");
    assert_eq!(*mutants(&narrow), changed.cloned().collect::<Vec<_>>());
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
fn a_mutant_that_fails_differently_each_time_is_killed() {
    let sandbox = sandbox("def f(x): return 1", "[relations.r]\nexpect = 'fx == 1'\n");
    sandbox.write("mutants/restless/m.py", "import time\ndef f(x): raise type(f'E{time.time_ns()}', (Exception,), {})");
    assert_eq!(sandbox.run(0, &["--set", "mutants={of=[], overlays='mutants/*'}"])["mutation"]["killed"], 1);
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

#[test]
fn files_that_the_target_never_imports_get_a_warning_and_a_folder_a_hint() {
    let campaign = format!("[target]\npython = 'builtins:abs'\n{DIGITS}[relations.r]\nexpect = 'fx == x'");
    let sandbox = Sandbox::with(&[("campaign.toml", &campaign), ("own/m.py", "def f(x): return x + 0")]);
    for table in ["mutants", "coverage"] {
        let named = format!("--set={table}.of='own/m.py'");
        sandbox.morphgrid(&["run", ".", &named]).exited(0).said(&["nothing in own/m.py ever ran"]);
        assert_eq!(sandbox.run(0, &[&named, "--set=target.python='own.m:f'"])["warnings"], json!([]));
    }
    sandbox.morphgrid(&["run", ".", "--set=mutants.of='own'", "--out=../out"]).exited(2).said(&["`own/**/*.py`"]);
    assert!(sandbox.read("../out/report.txt").contains("this is a folder"));
    let absent = sandbox.morphgrid(&["run", ".", "--set=mutants.of='own/n.py'"]);
    absent.exited(2).said(&["did you mean `own/m.py`?", "pip install --no-deps --target . NAME"]);
}
