//! `compose`, and `discover --compose`.

use serde_json::json;

use crate::support::Sandbox;

const CAMPAIGN: &str = "[target]
python = 'm:f'
[sources]
generate = '[randint(1, 50) for _ in range(randint(2, 6))]'
count = 200
[relations.scale]
let.k = 'randint(2, 9)'
followup = '[k * v for v in x]'
expect = 'fy == k * fx'
[relations.permute]
followup = 'shuffled(x)'
expect = 'close(fx, fy, rel_tol=1e-6)'
[relations.grow]
followup = 'x + [3]'
expect = 'fy >= fx'
[relations.join]
sources = 2
followup = 'xs[0] + xs[1]'
expect = 'fy == fxs[0] + fxs[1]'
";

fn with(subject: &str, parts: &str) -> Sandbox {
    Sandbox::with(&[
        ("m.py", subject),
        ("campaign.toml", &format!("{CAMPAIGN}[relations.all]\ncompose = {parts}\nreplace = true")),
    ])
}

#[test]
fn a_composite_runs_only_its_ends_and_can_replace_its_parts() {
    let result = with("f = sum", "['scale', 'grow', 'permute', 'grow']").run(0, &["--no-cache"]);
    let names = Vec::from_iter(result["relations"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!((names, &result["groups"]["held"]), (vec!["join", "all"], &json!(400)));
    assert!(result["executions"]["run"].as_u64() < Some(3 * 200 + 40), "{}", result["executions"]);
}

#[test]
fn a_violation_names_the_link_that_breaks_and_shrinks_and_replays() {
    let sandbox = with("def f(x): return sum(x) + (max(x) > 300)", "['permute', 'scale', 'permute']");
    let finding = &sandbox.run(1, &[])["findings"][0];
    assert!(finding["message"].as_str().unwrap().contains("its link scale breaks"), "{finding}");
    assert_eq!((&finding["shrunk"], finding["let"]["scale.k"].is_number()), (&json!(true), true));
    sandbox.morphgrid(&["replay", ".", finding["id"].as_str().unwrap()]).exited(1);
}

#[test]
fn errors_that_add_up_along_a_chain_are_no_violation() {
    let campaign = "[target]\npython = 'm:f'\n[sources]\ngenerate = 'randint(0, 99)'\ncount = 20\n[relations.step]\nfollowup = 'x + 1'\n\
                    expect = 'close(fy, fx, abs_tol=0.0015)'\n[relations.far]\ncompose = ['step', 'step', 'step']";
    assert_eq!(
        Sandbox::with(&[("m.py", "def f(x): return x / 1000"), ("campaign.toml", campaign)]).run(0, &[])["groups"]["held"],
        40
    );
}

#[test]
fn a_loose_link_does_not_hide_the_violation_of_a_strict_one() {
    let campaign = "[target]\npython = 'm:f'\n[sources]\ngenerate = 'randint(1000, 2000)'\ncount = 20\n\
                    [relations.strict]\nfollowup = 'x + 1'\nexpect = '(fy == fx + 4)  # and so on'\n\
                    [relations.loose]\nfollowup = 'x + 1'\nexpect = 'close(fy, fx + 3, rel_tol=1e-3)'\n\
                    [relations.both]\ncompose = ['strict', 'loose']\nreplace = true";
    let result = Sandbox::with(&[("m.py", "def f(x): return 3 * x"), ("campaign.toml", campaign)]).run(1, &[]);
    assert_eq!(result["groups"]["violated"], 20);
}

#[test]
fn relations_that_do_not_compose_are_refused_with_the_reason() {
    for (parts, reason) in [
        ("['grow', 'scale']", "`grow` before it does not say what the output becomes"),
        ("['scale', 'join']", "it takes several sources"),
        ("['scale', 'all']", "it is a composite itself"),
        ("['scale', 'permut']", "did you mean `permute`"),
    ] {
        with("f = sum", parts).morphgrid(&["check", "."]).exited(2).said(&[reason]);
    }
}

#[test]
fn the_composites_that_are_found_keep_the_examples_score_in_fewer_runs() {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in("examples/stddev/.");
    let measure = || {
        let result = sandbox.run(0, &["--seed=3"]);
        (result["mutation"]["killed"].as_u64().unwrap(), result["groups"]["held"].as_u64().unwrap())
    };
    let (killed, groups) = measure();
    let printed = sandbox.morphgrid(&["discover", ".", "--compose"]).exited(0).stdout.clone();
    sandbox.write("campaign.toml", &(sandbox.read("campaign.toml") + &printed));
    assert_eq!(measure(), (killed, groups / 3), "{printed}");
}
