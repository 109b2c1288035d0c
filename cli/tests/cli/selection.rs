//! `[select]`, on a target whose faults lie in one range of one relation, and in another range for another sort of source.

use crate::support::Sandbox;

const SUBJECT: &str = "def f(x):\n    return x[0] > 0 and x[1] > 8 or x[0] < 0 and x[1] < -8\n";
const CAMPAIGN: &str = "[target]
python = 'm:f'
[sources]
generate = '[choice([-1, 1]), 0, 0]'
count = 3000
[select]
strategy = 'bandit'
[relations.harmless]
followup = '[x[0], 0, uniform(0, 1)]'
expect = 'fy == fx'
[relations.push]
let.by = 'uniform(-10, 10)'
followup = '[x[0], by, 0]'
expect = 'fy == fx'
";

#[test]
fn the_bandit_learns_what_fails_for_each_source_starves_nothing_and_says_that_it_is_biased() {
    let sandbox = Sandbox::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let (bandit, uniform) = (sandbox.run(1, &[]), sandbox.run(1, &["--set=select.strategy='uniform'"]));
    let violated = |result: &serde_json::Value| result["groups"]["violated"].as_u64().unwrap();
    // Without regard to the source, no choice of range could violate more than 40%.
    assert!(violated(&uniform) < 250 && violated(&bandit) > 1500, "{} {}", violated(&uniform), violated(&bandit));
    assert!(bandit["relations"][0]["held"].as_u64() > Some(100));

    let push = &bandit["selection"]["relations"][1]["parameters"][0];
    assert!(
        push["name"] == "by" && push["bins"].as_array().unwrap().iter().all(|bin| bin["groups"].as_u64() > Some(5)),
        "{push}"
    );
    assert_eq!((&bandit["selection"]["biased"], &uniform["selection"]["biased"]), (&true.into(), &false.into()));
    sandbox.morphgrid(&["run", "."]).said(&[
        "violated (biased)",
        "-10 to 10",
        "▁▁▁▁▁▁",
        "the rates of violation are biased",
    ]);
    sandbox.morphgrid(&["replay", ".", bandit["findings"][0]["id"].as_str().unwrap()]).exited(1);
}
