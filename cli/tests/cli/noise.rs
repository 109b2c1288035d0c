//! Targets whose outputs are random.

use serde_json::json;

use crate::support::{Sandbox, findings};

/// Its draws are seeded, so with one job these tests always end alike.
const DICE: &str = "import random
rng = random.Random(0)
def normal(x): return rng.gauss(x[0], x[1])
def coin(x): return 'heads' if rng.random() < x[0] else 'tails'
";

fn campaign(function: &str, source: &str, followup: &str, expect: &str) -> Sandbox {
    let campaign = format!(
        "[target]\npython = 'dice:{function}'\ndeterministic = false\n[sources]\ngenerate = '{source}'\ncount = 5\n\
         [relations.r]\nsamples = 300\nfollowup = '{followup}'\nexpect = '{expect}'\n"
    );
    Sandbox::with(&[("dice.py", DICE), ("campaign.toml", &campaign)])
}

#[test]
fn each_test_notices_what_it_is_about_and_nothing_else() {
    for (function, followup, expect, code) in [
        ("normal", "[0.5, 3]", "same_mean(fx, fy)", 0),
        ("normal", "[1.5, 1]", "same_mean(fx, fy)", 1),
        ("normal", "x", "same_mean(fx, 0.5)", 0),
        ("normal", "[0.5, 3]", "same_distribution(fx, fy)", 1),
        ("normal", "[1.5, 1]", "not_greater(fx, fy)", 0),
        ("normal", "[1.5, 1]", "not_greater(fy, fx)", 1),
        ("coin", "x", "same_distribution(fx, fy)", 0),
        ("coin", "[0.8]", "same_distribution(fx, fy)", 1),
        ("coin", "[0.8]", "same_mean([v == \"heads\" for v in fy], 0.8)", 0),
    ] {
        let result = campaign(function, "[0.5, 1]", followup, expect).run(code, &["--jobs=1"]);
        assert_eq!(result["groups"][if code == 0 { "held" } else { "violated" }], 5, "{expect} on {followup}");
        assert_eq!(result["noise"], json!({"false_alarms": 0.01, "groups": 5}));
    }
}

#[test]
fn the_rate_of_false_alarms_is_shared_among_groups_and_tests() {
    let many_tests = "all([same_mean(fx[at::4], fy[at::4]) for at in range(4)])";
    let sandbox = campaign("normal", "[0, 1]", "x", many_tests);
    let settings = ["--jobs=1", "--count=300", "--set", "relations.r.samples=40"];
    // Tested once at 1% each, one group in 25 would fail.
    assert_eq!(sandbox.run(0, &settings)["groups"]["held"], 300);
}

#[test]
fn the_example_passes_and_its_bias_is_caught_and_explained() {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in("examples/monte-carlo");
    let strict = ["run", "monte-carlo", "--set", "noise.false_alarms=1e-6"];
    sandbox.morphgrid(&strict).exited(0).said(&["at most a 0.0001% chance of any false alarm in 30 sampled groups"]);
    let biased = sandbox.morphgrid(&["run", "monte-carlo", "--set", "target.python='ball:volume_biased'"]);
    biased.exited(1).said(&["violation in scale", "same_mean: the means are", "standard errors apart"]);
}

#[test]
fn a_test_that_cannot_work_says_why() {
    let sandbox = campaign("coin", "[0.5]", "x", "same_distribution(fx, fy)");
    for (setting, code, said) in [
        ("relations.r.samples=3", 1, "could never fail"),
        ("relations.r.expect='same_mean(fx, fy)'", 1, "same_mean() compares numbers"),
        ("relations.r.when='same_mean(fx, fx)'", 1, "belongs in the `expect` of a relation that has `samples`"),
        ("target.deterministic=true", 2, "set `deterministic = false`"),
        ("schedule.repeat=2", 2, "the rate of false alarms could not be kept"),
        ("noise.false_alarms=5", 2, "write 1% as 0.01"),
        ("relations.c.compose=['r', 'r']", 2, "it judges lists of samples"),
    ] {
        sandbox.morphgrid(&["run", ".", "--set", setting]).exited(code).said(&[said]);
    }
}

#[test]
fn a_crash_among_the_samples_fails_its_group() {
    let sandbox = campaign("normal", "[0, 1]", "x", "same_mean(fx, fy)");
    sandbox.write("dice.py", "import random\ndef normal(x): return 1 / random.randrange(20)");
    assert_eq!(findings(&sandbox.run(1, &[])), ["crash: ZeroDivisionError in normal × 5"]);
}
