//! Campaigns whose answers are known: computed independently, or real bugs with their fixes.

use serde_json::{Value, json};

use crate::support::{Sandbox, repository};

#[track_caller]
fn run(campaign: &str, code: i32, more: &[&str]) -> Value {
    Sandbox::with(&[]).morphgrid(&[&["run", &repository(campaign), "--json"], more].concat()).json(code)
}

#[track_caller]
fn assert_includes(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| assert_includes(&actual[key], field, &format!("{path}.{key}")))
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| assert_includes(&actual[at], item, &format!("{path}[{at}]")));
        }
        Value::Number(number) if number.is_f64() => {
            assert!(actual.as_f64().is_some_and(|it| (it - number.as_f64().unwrap()).abs() < 1e-12), "{path}: {actual}")
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

fn matches_its_expected_result(name: &str, code: i32) {
    let campaign = format!("cli/tests/campaigns/{name}");
    let mut result = run(&campaign, code, &[]);
    let mut by_kind = json!({});
    for found in result["findings"].as_array().unwrap() {
        let total = &mut by_kind[found["kind"].as_str().unwrap()];
        *total = (total.as_u64().unwrap_or(0) + found["count"].as_u64().unwrap()).into();
    }
    result["groups_by_finding_kind"] = by_kind;
    let expected = std::fs::read_to_string(repository(&format!("{campaign}/expected.json"))).unwrap();
    assert_includes(&result, &serde_json::from_str(&expected).unwrap(), name);
}

#[test]
fn stddev_gives_its_known_counts_and_scores() {
    matches_its_expected_result("stddev", 0);
}

#[test]
fn an_unruly_target_costs_only_its_own_groups() {
    matches_its_expected_result("unruly", 1);
}

#[test]
fn real_bugs_are_found_and_shrunk_and_their_fixes_pass() {
    for (bug, witness, fixed) in [
        ("humanize", json!([1000]), r#"["humanize==2.1.0", "setuptools<80"]"#),
        ("networkx", json!([[[0, 0]]]), r#"["networkx==3.2.1"]"#),
        ("packaging", json!([{"version": "1!0", "specifier": "==1!0.0.*"}]), r#"["packaging==24.0"]"#),
    ] {
        let campaign = format!("cli/tests/campaigns/bugs/{bug}");
        assert_eq!(run(&campaign, 1, &[])["findings"][0]["sources"], witness);
        let result = run(&campaign, 0, &["--set", &format!("target.requirements={fixed}")]);
        assert!(fixed.contains(&format!("{bug}=={}\"", result["packages"][bug].as_str().unwrap())));
    }
}

#[test]
fn the_examples_end_as_their_readme_says() {
    assert_eq!(run("examples/sine", 1, &[])["findings"][0]["sources"], json!([-4.0]));
    run("examples/sine", 0, &["--set", "target.python='sine:sine_fixed'"]);
    for example in ["stddev", "shortest-path", "sort", "edit-distance"] {
        run(&format!("examples/{example}"), 0, &[]);
    }
}

#[test]
fn the_libraries_of_others_keep_their_relations_and_have_mutants_killed() {
    for (example, file) in
        [("zlib", "zlib/inffast.c"), ("roxmltree", "roxmltree/src/parse.rs"), ("statistics", "statistics.py")]
    {
        let sandbox = Sandbox::with(&[]);
        let fetch = format!("cp -r '{}/.' . && ./fetch", repository(&format!("examples/{example}")));
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &fetch])
                .current_dir(sandbox.path(""))
                .status()
                .unwrap()
                .success()
        );
        let few = format!("mutants={{of='{file}', matrix=false, quick=true, equivalence='none'}}");
        let result = sandbox.run(0, &["--count=2", "--set", &few]);
        assert!(
            result["mutation"]["killed"].as_u64() > Some(30)
                && result["coverage"]["lines"]["covered"].as_u64() > Some(200)
        );
        assert!(!result["warnings"].to_string().contains("a build of its own"), "{}", result["warnings"]);
    }
}

#[test]
fn the_classifiers_keep_their_necessary_properties() {
    for example in ["knn", "naive-bayes"] {
        run(&format!("examples/classifiers/{example}.toml"), 0, &["--set", "budget.shrink_steps=0"]);
    }
}
