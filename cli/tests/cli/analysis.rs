//! Comparing relations, and explaining findings.

use serde_json::{Value, json};

use crate::support::{DIGITS, Sandbox};

const SIGN: &str = "def f(x):\n    if x < 0:\n        return -x\n    return x\n";

#[test]
fn paths_differ_where_a_follow_up_takes_another_branch_and_need_no_mutants() {
    let relations = "[relations.negate]\nfollowup = '-x - 1'\nexpect = 'fy == fx + 1'\n[relations.add]\nfollowup = 'x + 1'\nexpect = 'fy > fx'\n";
    let campaign = format!("[target]\npython = 'm:f'\n{DIGITS}{relations}[coverage]\nof = 'm.py'\n");
    let sandbox = Sandbox::with(&[("m.py", SIGN), ("campaign.toml", &campaign)]);
    let plain = sandbox.run(0, &[]);
    for setting in ["coverage.paths=true", "mutants.matrix=true"] {
        let result = sandbox.run(0, &["--set", setting]);
        // Each call hits the entry, the condition, one branch and one `return`.
        let difference = result["analysis"]["path_difference"]["negate"].as_f64().unwrap();
        assert!((difference - 4.0 / 6.0).abs() < 1e-6 && result["analysis"]["path_difference"]["add"] == 0.0);
        assert_eq!(
            (&result["digest"], &result["mutation"], &plain["analysis"]),
            (&plain["digest"], &Value::Null, &Value::Null)
        );
    }
}

#[test]
fn a_dear_relation_that_adds_nothing_is_alike_last_and_left_out() {
    let subject = "import time\ndef f(x):\n    time.sleep(0.02 if x > 50 else 0)\n    return x\n";
    let relations = "[relations.dear]\nfollowup = 'x + 100'\nexpect = 'fy == fx + 100'\n[relations.cheap]\nfollowup = 'x + 1'\nexpect = 'fy == fx + 1'\n\
                     [relations.guarded]\nwhen = 'fx < 4'\nexpect = 'fx != 3 or x == 3'\n";
    let campaign =
        format!("[target]\npython = 'm:f'\n{DIGITS}{relations}[mutants]\noverlays = 'mutants/*'\nmatrix = true\n");
    let sandbox = Sandbox::with(&[("m.py", subject), ("campaign.toml", &campaign)]);
    for (name, body) in [("doubled", "2 * x"), ("shifted", "x + 2"), ("raised", "x + 9"), ("broken", "(")] {
        sandbox.write(&format!("mutants/{name}/m.py"), &format!("def f(x): return {body}"));
    }
    let analysis = &sandbox.run(0, &[])["analysis"];
    // Of the four groups that held, the guard keeps two on one mutant and none on another.
    assert_eq!(analysis["fdr"]["guarded"], json!({"doubled": 0.0, "raised": null, "shifted": 0.5}));
    assert_eq!(analysis["clusters"], json!([["dear", "cheap"], ["guarded"]]));
    assert_eq!(analysis["cheapest"]["relations"], json!(["cheap", "guarded"]));
    assert_eq!(analysis["order"][2], json!({"relation": "dear", "killed": 2}));
    sandbox
        .morphgrid(&["run", "."])
        .exited(0)
        .said(&["with only cheap, guarded, the same mutants die", "dear ≈ cheap"]);
}

fn explained(target: &str, file: &str, source: &str) -> (Sandbox, String) {
    let relations = "[relations.odd]\nfollowup = '-x'\nexpect = 'fy == -fx'\n[relations.rising]\nfollowup = 'x + 1'\nexpect = 'fy >= fx or x < -20'\n";
    let campaign = format!("[target]\n{target}\n[sources]\ngenerate = 'randint(-30, 30)'\ncount = 60\n{relations}");
    let sandbox = Sandbox::with(&[(file, source), ("campaign.toml", &campaign)]);
    let finding = sandbox.run(1, &[])["findings"][0]["id"].as_str().unwrap().to_owned();
    (sandbox, finding)
}

#[test]
fn explain_ranks_the_faulty_line_first_and_finds_its_repair() {
    let python = "def f(x):\n    if x > 20:\n        return 20\n    if x < -20:\n        return -21\n    return x\n";
    let c = "int f(int x) {\n    if (x > 20)\n        return 20;\n    if (x < -20)\n        return -21;\n    return x;\n}\n\
             #include <stdio.h>\nint main(void) { int x; if (scanf(\"%d\", &x)) printf(\"%d\", f(x)); }\n";
    let subjects =
        [("python = 'm:f'", "m.py", python), ("build = ['cc', '-o', 'm', 'm.c']\ncommand = ['./m']", "m.c", c)];
    for (target, file, source) in subjects {
        let (sandbox, finding) = explained(target, file, source);
        let explanation = sandbox.morphgrid(&["explain", ".", &finding, "--json"]).json(0);
        // Every failing group runs both clamps, and a change to either makes them agree.
        let top = &explanation["lines"].as_array().unwrap()[..2];
        assert!([3, 5].iter().all(|&number| top.iter().any(|line| line["line"] == number)), "{explanation}");
        for line in top {
            let [failing, held] = ["failing", "held"].map(|count| line[count].as_f64().unwrap());
            assert_eq!(
                [&line["failing"], &line["repair"], &line["file"]],
                [&explanation["failing"], &json!(1.0), &json!(file)]
            );
            assert!((line["suspicion"].as_f64().unwrap() - (failing / (failing + held)).sqrt()).abs() < 1e-12);
        }
        sandbox.morphgrid(&["explain", ".", &finding]).exited(0).said(&["+         return -20", "2 repairs and"]);

        sandbox.write(file, &source.replace("-21", "-20"));
        sandbox.morphgrid(&["explain", ".", &finding]).exited(2).said(&["does not come back"]);
    }
}

#[test]
fn where_every_call_crashes_the_last_lines_to_run_come_first() {
    let source = "def f(x):\n    a = x\n    b = a\n    c = b\n    return missing(c)\n";
    let (sandbox, finding) = explained("python = 'm:f'", "m.py", source);
    let explanation = sandbox.morphgrid(&["explain", ".", &finding, "--json"]).json(0);
    let lines: Vec<_> = explanation["lines"].as_array().unwrap().iter().map(|line| &line["line"]).collect();
    assert_eq!(lines, [5, 4, 3, 2, 1]);
}

#[test]
fn a_mutant_that_flattens_every_output_is_no_repair() {
    let source = "def f(x):\n    scale = 1\n    return scale * (x + (x > 25))\n";
    let (sandbox, finding) = explained("python = 'm:f'", "m.py", source);
    let explanation = sandbox.morphgrid(&["explain", ".", &finding, "--json"]).json(0);
    assert!(explanation["mutants_tried"].as_u64() > Some(5));
    assert_eq!([&explanation["repairs"], &explanation["near_repairs"]], [&json!([]); 2]);
}

#[test]
fn explain_says_when_it_has_no_source_to_look_in() {
    let (sandbox, finding) = explained("command = ['echo', '1']", "notes.txt", "");
    sandbox.morphgrid(&["explain", ".", &finding]).exited(2).said(&["Name them with --of"]);
}
