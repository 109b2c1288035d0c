//! Python functions in place of expressions.

use serde_json::json;

use crate::support::{Sandbox, findings};

const HOOKS: &str = "
def values(rng): return [rng.randint(0, 99) for _ in range(rng.randint(1, 9))]
def is_short(x): return len(x) < 9
def amount(rng): return rng.randrange(50)
def shifted(x, k): return tuple(v + k for v in x)
def stays_small(**names): return max(names['fy']) < 120
def fragile(x): return 1 // (len(x) - 3) > -9
def confused(x, fz): return True
";

const CAMPAIGN: &str = "
[target]
command = ['cat']
[sources]
generate = { python = 'hooks:values' }
count = 60
[relations.r]
when = { python = 'hooks:is_short' }
let.k = { python = 'hooks:amount' }
followup = { python = 'hooks:shifted' }
expect = { python = 'hooks:stays_small' }
";

#[test]
fn hooks_draw_from_the_groups_stream_so_their_findings_shrink_and_repeat() {
    let sandbox = Sandbox::with(&[("hooks.py", HOOKS), ("campaign.toml", CAMPAIGN)]);
    let result = sandbox.run(1, &["--jobs=1"]);
    let found = &result["findings"][0];
    assert_eq!(found["followups"], json!([[120]]));
    assert_eq!(sandbox.run(1, &["--jobs=3"])["digest"], result["digest"]);
    assert_eq!(
        sandbox.morphgrid(&["replay", ".", found["id"].as_str().unwrap(), "--json"]).json(1)["group"]["let"],
        found["let"]
    );

    // The same draws in Starlark give the same groups, so the two sides agree on the generator.
    let in_starlark = [
        "--set",
        "sources.generate='[randint(0, 99) for _ in range(randint(1, 9))]'",
        "--set",
        "relations.r.let.k='randint(0, 49)'",
    ];
    assert_eq!(sandbox.run(1, &in_starlark)["relations"], result["relations"]);
}

#[test]
fn a_hook_that_raises_is_an_error_of_its_group_and_one_that_cannot_be_called_stops_the_campaign() {
    let sandbox = Sandbox::with(&[("hooks.py", HOOKS), ("campaign.toml", CAMPAIGN)]);
    let result = sandbox.run(1, &["--set", "relations.r.expect.python='hooks:fragile'"]);
    assert!(
        findings(&result)[0].starts_with(r#"error: { python = "hooks:fragile" }"#)
            && result["groups"]["held"].as_u64() > Some(30)
    );
    sandbox
        .morphgrid(&["run", ".", "--set", "relations.r.expect.python='hooks:confused'"])
        .exited(2)
        .said(&["it takes `fz`"]);
}
