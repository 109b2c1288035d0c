//! Named corpora of the runs made here. Those of a cluster are in `cluster/searching.rs`.

use serde_json::json;

use crate::support::Sandbox;

const SUBJECT: &str = "def f(x):
    if x == 4242:
        raise ValueError
    if x > 500:
        return 2 * x
    return x
";
const CAMPAIGN: &str = "[target]\npython = 'm:f'\n[sources]\ncorpus = 'cases'\n[coverage]\nof = ['m.py']";

fn exported(sandbox: &Sandbox, name: &str) -> serde_json::Value {
    sandbox.morphgrid(&["corpus", "export", name, "--json"]).json(0)
}

#[test]
fn a_table_gets_its_warnings_when_it_is_imported_or_checked() {
    let campaign = "[target]\npython = 'builtins:len'\n[sources]\nfile = 'a.csv'\n[relations.r]\nexpect = 'True'";
    let sandbox = Sandbox::with(&[("campaign.toml", campaign), ("a.csv", "who,w\nAnn,1\nTotal,1")]);
    let warning = "in a.csv, line 3 is taken for a case; remove it if it is a total";
    sandbox.morphgrid(&["corpus", "import", "cases", "a.csv"]).exited(0).said(&[warning]);
    assert_eq!(sandbox.morphgrid(&["check", ".", "--json"]).json(0)["warnings"], json!([warning]));
}

#[test]
fn cases_are_imported_listed_used_minimised_exported_and_deleted() {
    let files = [("m.py", SUBJECT), ("campaign.toml", CAMPAIGN), ("more/a.json", "4242"), ("more/b.json", "77777")];
    let sandbox = Sandbox::with(&files);
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["there is no corpus `cases`"]);
    sandbox.morphgrid(&["corpus", "import", "cases", "digits.json", "more"]).exited(0).said(&["now has 12"]);
    sandbox.morphgrid(&["corpus", "import", "cases", "digits.json", "absent.csv"]).exited(2).said(&["absent.csv"]);
    assert_eq!(sandbox.morphgrid(&["corpus", "--json"]).json(0)[0]["cases"], 12);
    sandbox.morphgrid(&["corpus", "export", "case"]).exited(2).said(&["did you mean `cases`"]);

    let result = sandbox.run(1, &[]);
    assert_eq!((&result["count"], &result["coverage"]["lines"]), (&json!(12), &json!({"covered": 6, "total": 6})));
    sandbox.morphgrid(&["replay", ".", result["findings"][0]["id"].as_str().unwrap()]).exited(1);

    sandbox.morphgrid(&["corpus", "minimise", "cases", "."]).exited(0).said(&["Kept 3 of 12"]);
    assert_eq!(exported(&sandbox, "cases"), json!([0, 4242, 77777]));
    sandbox.morphgrid(&["corpus", "export", "cases", "m.py"]).exited(2);
    assert_eq!(sandbox.read("m.py"), SUBJECT);
    sandbox.morphgrid(&["corpus", "delete", "cases"]).exited(0);
    assert_eq!(sandbox.morphgrid(&["corpus", "list", "--json"]).json(0), json!([]));
}

#[test]
fn the_cases_that_cover_kill_or_fail_are_saved_and_no_others() {
    let campaign = "[target]\npython = 'm:f'\n[sources]\nfile = 'cases.json'\nsave = 'kept'\ncorpus = 'kept'\n[coverage]\nof = ['m.py']\n\
                    [mutants]\noverlays = 'mutants/*'\n[relations.r]\nexpect = 'fx >= x'";
    let mutant = SUBJECT.replace("return x", "return x - (x == 7)");
    let files = [
        ("m.py", SUBJECT),
        ("mutants/a/m.py", &mutant),
        ("campaign.toml", campaign),
        ("cases.json", "[1, 2, 600, 7, 700, 4242]"),
    ];
    let sandbox = Sandbox::with(&files);
    assert_eq!(sandbox.run(1, &[])["saved"], json!({"corpus": "kept", "cases": 4}));
    assert_eq!(exported(&sandbox, "kept"), json!([1, 7, 600, 4242]));
    assert_eq!(sandbox.run(1, &[])["count"], 10);
    assert_eq!(exported(&sandbox, "kept"), json!([1, 7, 600, 4242]));
}
