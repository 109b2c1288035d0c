//! The `solver` target and the `smt.` relations, on real solvers and on wrappers that make them go wrong.

use serde_json::{Value, json};

use crate::support::{Sandbox, file_of, findings};

const BOTH: &str = "[relations.fusion]\nuse = 'smt.fusion'\n[relations.approximation]\nuse = 'smt.approximation'\n";
const FUSION: &str = "[relations.fusion]\nuse = 'smt.fusion'\n";
const POSITIVE: &str = "(set-logic QF_LIA)(declare-const a Int)(assert (> a 0))(assert (< a 9))(check-sat)";

fn campaign(target: &str, count: u32, relations: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    let sources = format!("[sources]\nfiles = '**/*.smt2'\ncount = {count}\n");
    sandbox.write("campaign.toml", &format!("[target]\n{target}\n{sources}{relations}"));
    sandbox
}

fn on_the_example(target: &str, count: u32, relations: &str) -> Sandbox {
    let sandbox = campaign(target, count, relations, &[]);
    sandbox.copy_in("examples/solver/formulas");
    sandbox
}

/// z3, but for formulas that match `pattern`, for which it runs `instead`.
fn spoiled(pattern: &str, instead: &str) -> String {
    let script = format!(r#"if grep -qE "{pattern}" "$0"; then {instead}; else exec z3 "$0"; fi"#);
    format!("solver = ['bash', '-c', '''{script}''', '{{input}}']")
}

fn answer_of(solver: &str, sandbox: &Sandbox, formula: &str) -> String {
    sandbox.write("../asked.smt2", formula);
    let output = std::process::Command::new(solver).arg(sandbox.path("../asked.smt2")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().next().unwrap().into()
}

#[track_caller]
fn assert_mostly_held(result: &Value, groups: u64) {
    assert!(result["groups"]["held"].as_u64().unwrap() * 10 >= groups * 8, "{}", result["relations"]);
    for reason in result["relations"].as_array().unwrap().iter().flat_map(|it| it["skip_reasons"].as_object().unwrap())
    {
        assert!(["timeout", "unknown"].contains(&reason.0.split(',').next().unwrap()), "{reason:?}");
    }
}

#[test]
fn a_sat_formula_defines_a_sum_but_no_product() {
    let target = spoiled(r"assert \(= z[0-9] ", "kill -SEGV $$");
    let sandbox = campaign(&target, 12, FUSION, &[("sat/a.smt2", POSITIVE)]);
    sandbox.run(1, &["--set=relations.fusion.functions='sum'", "--set=budget.shrink_steps=0"]);
    assert_mostly_held(&sandbox.run(0, &["--set=relations.fusion.functions='product'"]), 12);
}

#[test]
fn follow_ups_have_the_answers_that_they_claim_on_every_solver() {
    for solver in ["z3", "cvc5", "cvc4"] {
        let result = on_the_example(&format!("solver = ['{solver}']\ntimeout = '500ms'"), 70, BOTH).run(0, &[]);
        assert_mostly_held(&result, 140);
    }
}

#[test]
fn a_zero_factor_and_divisions_by_zero_raise_no_alarm() {
    let reals = |a, b| format!("(declare-const a Real)(declare-const b Real)(assert (= a {a}))(assert (= b {b}))");
    let quotient = |value| format!("(declare-const n Int)(assert (= n 3))(assert (= (mod n 0) {value}))");
    for (seeds, functions) in
        [([reals("0.0", "0.0"), reals("2.0", "3.0")], "['product']"), ([4, 5].map(quotient), "['sum']")]
    {
        let files = [("sat/a.smt2", seeds[0].as_str()), ("sat/b.smt2", &seeds[1])];
        let relation = format!("{FUSION}functions = {functions}");
        assert_eq!(
            campaign("solver = ['z3']\nagainst = [['cvc5']]", 30, &relation, &files).run(0, &[])["groups"]["held"],
            30
        );
    }
}

#[test]
fn a_users_function_is_sound_even_if_its_inversions_are_not_exact() {
    let functions = "functions = [{ sort = 'Int', z = '(+ x y)', x = '(- z y 1)', y = '(- z x c)' }]";
    let sandbox = campaign("solver = ['z3']", 20, &format!("{FUSION}{functions}"), &[("a.smt2", POSITIVE)]);
    assert_eq!(sandbox.run(0, &[])["groups"]["held"], 20);
    let ill_sorted = "relations.fusion.functions=[{ sort = 'Int', z = '(< x y)', x = 'z', y = 'z' }]";
    sandbox.morphgrid(&["run", ".", "--set", ill_sorted]).exited(2).said(&["does not take arguments of the sorts"]);
}

#[test]
fn a_wrong_answer_is_reduced_saved_and_replayed() {
    let target = spoiled("\\(div ", "echo unsat");
    let sandbox = on_the_example(&target, 13, &format!("{FUSION}functions = ['affine']"));
    let result = sandbox.run(1, &["--out", "../out", "--set", "sources.files='formulas/sat/change.smt2'"]);
    assert_eq!(findings(&result), ["violation: unsat for sat, in QF_LIA × 13"]);
    let (finding, id) = (&result["findings"][0], result["findings"][0]["id"].as_str().unwrap());
    let file = sandbox.read(&format!("../out/findings/{id}.smt2"));
    assert_eq!((&finding["class"], &finding["followups"]), (&json!("soundness"), &json!([file])));
    assert!(file.contains("(div ") && file.matches("(assert").count() == 1 && file.contains(":status sat"), "{file}");
    assert_eq!(answer_of("cvc5", &sandbox, &file), "sat");
    sandbox.morphgrid(&["replay", ".", id]).exited(1).said(&["(div "]);
    sandbox.morphgrid(&["replay", ".", id, "--set", "target.solver=['z3']"]).exited(0);
}

#[test]
fn a_reduced_formula_is_still_unsat() {
    let sandbox = on_the_example(&spoiled("z0", "echo sat"), 4, FUSION);
    let result =
        sandbox.run(1, &["--set", "sources.files='formulas/unsat/meetings.smt2'", "--set=target.models=false"]);
    for finding in result["findings"].as_array().unwrap() {
        assert!(finding["cause"].as_str().unwrap().starts_with("sat for unsat"), "{finding}");
        assert_eq!(answer_of("cvc5", &sandbox, file_of(finding, "smt2")), "unsat");
    }
}

#[test]
fn a_seed_that_is_answered_wrongly_is_reported_apart_and_not_fused() {
    let cursed = POSITIVE.replace(" a", " cursed");
    let files = [("sat/a.smt2", POSITIVE), ("sat/b.smt2", &cursed)];
    let result = campaign(&spoiled("cursed", "echo unsat"), 20, FUSION, &files).run(1, &[]);
    assert_eq!(findings(&result), ["violation: unsat for sat, on sat/b.smt2 as it stands × 10"]);
    assert_eq!(result["groups"]["held"], 10);
}

#[test]
fn each_way_of_going_wrong_has_its_class() {
    for (instead, report, class, kind) in [
        ("echo 'failed at src/simplex.cpp:41' >&2; kill -SEGV $$", "[]", "crash", "crash: SIGSEGV at simplex.cpp:41"),
        (
            "echo sat; echo \\( '(define-fun '{a_1,a_2,z0}' () Int 0)' \\)",
            "[]",
            "invalid-model",
            "violation: invalid model",
        ),
        ("echo 'unknown (INCOMPLETE)'", "['unknown']", "unknown", "violation: unknown"),
        ("sleep 9", "['performance']", "performance", "timeout: timeout"),
    ] {
        let target = format!("{}\nreport = {report}\ntimeout = '400ms'", spoiled("z0", instead));
        let sandbox = campaign(&target, 2, &format!("{FUSION}functions = ['sum']"), &[("a.smt2", POSITIVE)]);
        let result = sandbox.run(1, &["--set", "budget.shrink_steps=10"]);
        assert!(findings(&result).len() == 1 && findings(&result)[0].starts_with(kind), "{:?}", findings(&result));
        assert_eq!(result["findings"][0]["class"], class);
        if report != "[]" {
            let skipped = sandbox.run(2, &["--set", "target.report=[]"])["groups"]["skipped"].clone();
            assert_eq!(skipped, result["findings"][0]["count"]);
        }
    }
}

#[test]
fn solvers_are_compared_without_any_relation() {
    let rival = spoiled("< a 9", "echo unsat");
    let target = format!("solver = ['z3']\nagainst = [['cvc5'], {{ {rival} }}]");
    let result = campaign(&target, 2, "", &[("a.smt2", POSITIVE), ("b.smt2", "(assert true)")]).run(1, &[]);
    assert_eq!((&result["sources_alone"]["held"], &result["findings"][0]["class"]), (&json!(1), &json!("soundness")));
    assert!(findings(&result)[0].contains(", by bash -c"), "{:?}", findings(&result));
}

#[test]
fn a_rival_is_not_blamed_for_the_targets_wrong_answer() {
    let contradiction = POSITIVE.replace("(> a 0)", "(> a 10)");
    for (seed, answer, cause) in
        [(POSITIVE, "unsat", "unsat for sat, in QF_LIA"), (&contradiction, "sat", "another answer, in QF_LIA, by cvc5")]
    {
        let target = format!("{}\nagainst = [['cvc5']]", spoiled("< a 9", &format!("echo {answer}")));
        let result = campaign(&target, 1, "", &[("a.smt2", seed)]).run(1, &[]);
        assert_eq!(findings(&result), [format!("violation: {cause} × 1")]);
        assert!(file_of(&result["findings"][0], "smt2").contains(if answer == "sat" {
            ":status unknown"
        } else {
            ":status sat"
        }));
    }
}

#[test]
fn a_seed_that_is_mislabelled_or_misread_is_no_finding() {
    let bytes = "(declare-const s String)(assert (= s \"é\"))(assert (= (str.len s) 2))";
    for (against, seed, reason) in
        [("against = [['cvc5']]", "(assert false)", "two solvers contradict"), ("", bytes, "only as it is written")]
    {
        let relation = if against.is_empty() { FUSION } else { "" };
        let sandbox = campaign(&format!("solver = ['z3']\n{against}"), 1, relation, &[("sat/a.smt2", seed)]);
        sandbox.morphgrid(&["run", "."]).exited(2).said(&["sat/a.smt2 has", reason]);
    }
}

#[test]
fn an_exit_code_may_be_an_answer_or_a_refusal() {
    let files = [("a.smt2", POSITIVE)];
    assert_eq!(campaign(&spoiled("assert", "echo sat; exit 10"), 2, FUSION, &files).run(0, &[])["groups"]["held"], 2);
    let result = campaign(&format!("{}\nrejects = [7]", spoiled("z0", "exit 7")), 2, FUSION, &files).run(2, &[]);
    assert_eq!(result["relations"][0]["skip_reasons"], json!({"exit code 7": 2}));
}

#[test]
fn a_file_that_cannot_be_used_is_skipped_with_its_position() {
    let files = [
        ("a.smt2", &*format!("\u{feff}(set-info :source |two\r\nlines|)\r\n{POSITIVE}")),
        ("b.smt2", "(declare-const a Int)\n(assert (> b 0))"),
        ("unsat/c.smt2", POSITIVE),
    ];
    let result = campaign("solver = ['cvc5']", 3, FUSION, &files).run(0, &[]);
    let reasons = json!({"b.smt2:2:12: unknown symbol `b`": 1, "unsat/c.smt2 is marked unsat, and has a model": 1});
    assert_eq!((&result["groups"]["held"], &result["relations"][0]["skip_reasons"]), (&json!(1), &reasons));
}

#[test]
fn an_old_z3_gets_old_spellings_and_is_caught_out() {
    // Its first wrong answer takes up to a second on a busy machine.
    let old = "solver = ['z3']\nrequirements = ['z3-solver==4.8.0.0.post1']\ntimeout = '5s'";
    let digits =
        r#"(set-logic QF_SLIA)(declare-const s String)(assert (= (str.to_int s) 7))(assert (= (str.len "\u{a}") 1))"#;
    assert_eq!(
        campaign(old, 1, "[relations.status]\nuse = 'smt.status'", &[("sat/a.smt2", digits)]).run(0, &[])["groups"]["held"],
        1
    );

    let sandbox = on_the_example(old, 8, FUSION);
    let result =
        sandbox.run(1, &["--set", "sources.files='formulas/unsat/palindrome.smt2'", "--set=budget.shrink_steps=100"]);
    let wrong = result["findings"].as_array().unwrap().iter().find(|it| it["class"] == "soundness").unwrap();
    assert_eq!(answer_of("z3", &sandbox, file_of(wrong, "smt2")), "unsat");
}

#[test]
fn the_digest_does_not_depend_on_what_a_process_has_seen() {
    let sandbox =
        campaign("solver = ['z3']", 40, BOTH, &[("a.smt2", POSITIVE), ("b.smt2", "(declare-const p Bool)(assert p)")]);
    let digest = |more: &[&str]| sandbox.run(0, more)["digest"].clone();
    assert_eq!(digest(&["--jobs=1"]), digest(&["--jobs=3", "--set=target.persistent=false"]));
}

#[test]
fn what_is_no_solver_is_refused() {
    let sandbox = campaign("solver = ['true']", 1, FUSION, &[("a.smt2", POSITIVE)]);
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["gives no answer", "must print `sat`"]);
    sandbox.morphgrid(&["run", ".", "--set=target.solver=['z4']"]).exited(2).said(&["cannot find the program `z4`"]);
    let misspelt = ["run", ".", "--set=target.solver=['z3']", "--set=relations.fusion.use='smt.fuson'"];
    sandbox.morphgrid(&misspelt).exited(2).said(&["smt.fusion"]);
}
