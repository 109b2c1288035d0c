//! `--baseline`.

use serde_json::{Value, json};

use crate::support::Sandbox;

/// It raises for the inputs below `RAISES`, and breaks its relation for those from `WRONG` on.
const SUBJECT: &str = "import os
def f(x):
    if x < int(os.environ['RAISES']):
        raise KeyError(x)
    return x < int(os.environ['WRONG'])
";
const CAMPAIGN: &str =
    "[target]\npython = 'm:f'\n[sources]\ngenerate = 'randint(0, 99)'\ncount = 2000\n[relations.r]\nexpect = 'fx'";

fn faults(raises: u32, wrong: u32) -> String {
    format!("--set=target.env={{RAISES='{raises}', WRONG='{wrong}'}}")
}

fn standings(result: &Value) -> Value {
    let findings = result["findings"].as_array().unwrap().iter();
    Value::Object(findings.map(|found| (found["kind"].as_str().unwrap().into(), found["baseline"].clone())).collect())
}

#[test]
fn only_findings_that_are_new_or_clearly_more_frequent_fail_a_run() {
    let sandbox = Sandbox::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let old = sandbox.run(1, &[&faults(0, 90), "--out=old"]);
    let against_it =
        |code, more: &[&str]| sandbox.run(code, &[&["--baseline=old/result.json", "--out=new"], more].concat());

    for luck in ["--seed=1", "--count=6000"] {
        assert_eq!(standings(&against_it(0, &[&faults(0, 90), luck])), json!({"violation": "known"}));
    }
    assert!(sandbox.read("new/junit.xml").contains("failures=\"0\""));
    assert_eq!(standings(&against_it(1, &[&faults(0, 80)])), json!({"violation": "more_frequent"}));
    assert!(sandbox.read("new/summary.md").contains("0 new, 1 more frequent, 0 known, 0 gone"));
    let with_a_crash = against_it(1, &[&faults(1, 90)]);
    assert_eq!(standings(&with_a_crash), json!({"violation": "known", "crash": "new"}));
    assert_eq!(against_it(0, &[&faults(0, 100)])["baseline"]["gone"], json!([old["findings"][0]["id"]]));

    let id = with_a_crash["id"].as_str().unwrap();
    sandbox.morphgrid(&["report", id, "--baseline=old"]).exited(1).said(&["groups, new", "known from the baseline"]);
    assert_eq!(against_it(0, &[&faults(0, 80), "--set=relations.r.allow=0.5"])["baseline"]["more_frequent"], 1);
}

#[test]
fn a_baseline_is_read_however_it_was_saved_and_before_it_is_overwritten() {
    let sandbox = Sandbox::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let old = sandbox.run(1, &[&faults(0, 90), "--count=100"]).to_string();
    // As PowerShell's `>` writes it.
    let utf16: Vec<_> = format!("\u{feff}{old}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(sandbox.path("result.json"), utf16).unwrap();
    let new = sandbox.run(1, &[&faults(5, 90), "--count=100", "--baseline=.", "--out=."]);
    assert_eq!(standings(&new), json!({"violation": "known", "crash": "new"}));

    sandbox.morphgrid(&["run", ".", "--set=mistake=1", "--baseline=.", "--out=."]).exited(2);
    assert!(sandbox.read("summary.md").contains("invalid") && sandbox.read("result.json").contains("KeyError"));

    for (given, why) in
        [("absent.json", "No such file"), ("digits.json", "no result of morphgrid"), ("m.py", "no result")]
    {
        sandbox.morphgrid(&["run", ".", "--baseline", given]).exited(2).said(&["as the baseline", why]);
    }
}

#[test]
fn no_fault_hides_behind_an_allowance_a_budget_or_the_limit_on_findings() {
    let sandbox = Sandbox::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let before_and_after = |old_code, before: &[&str], after: &[&str]| {
        sandbox.run(old_code, &[before, &["--out=old"]].concat());
        sandbox.run(0, &[before, &["--baseline=old"]].concat());
        sandbox.run(1, &[before, after, &["--baseline=old", "--out=new"]].concat());
        assert!(sandbox.read("new/junit.xml").contains("failures=\"1\""));
        serde_json::from_str::<Value>(&sandbox.read("new/result.json")).unwrap()
    };
    let allowed = before_and_after(0, &[&faults(0, 96), "--set=relations.r.allow=0.05"], &[&faults(0, 94)]);
    assert_eq!(standings(&allowed), json!({"violation": "more_frequent"}));
    let budgeted = before_and_after(1, &[&faults(0, 10), "--set=budget.findings=1"], &[&faults(1, 10)]);
    assert_eq!(standings(&budgeted)["crash"], "new");

    // The same 1,000 findings stay listed, while those past the limit get more groups.
    let cases = |repeats: &[u64]| serde_json::to_string(&(0..1_050).chain(repeats.iter().copied()).collect::<Vec<_>>());
    sandbox.write("cases.json", &cases(&[]).unwrap());
    sandbox
        .write("campaign.toml", &CAMPAIGN.replace("generate = 'randint(0, 99)'\ncount = 2000", "file = 'cases.json'"));
    let many = [&faults(0, 0), "--set=relations.r.cause='x'"];
    let listed = sandbox.run(1, &[&many[..], &["--out=old"]].concat());
    let is_listed = |x: &u64| listed["findings"].as_array().unwrap().iter().any(|found| found["cause"] == *x);
    sandbox.write("cases.json", &cases(&(0..1_050).filter(|x| !is_listed(x)).collect::<Vec<_>>().repeat(5)).unwrap());
    let capped = &sandbox.run(1, &[&many[..], &["--baseline=old"]].concat())["baseline"];
    assert_eq!((&capped["known"], &capped["more_unlisted"]), (&json!(1_000), &json!(["r"])));
}
