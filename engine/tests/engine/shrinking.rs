use morphgrid_engine::finding::Example;
use morphgrid_engine::lab::Lab;
use morphgrid_engine::target::Answer;
use morphgrid_engine::task::{Replay, Shrink};
use morphgrid_engine::value::Value;

use crate::support::{Closure, bare, identity, lab, tally, try_lab};

/// The witnesses, in the order of their causes.
fn shrink_all(lab: &Lab) -> Vec<Example> {
    let tally = tally(lab, &mut identity());
    let mut found: Vec<_> = tally.findings().collect();
    found.sort_by_key(|found| found.finding.cause.as_ref().map(Value::to_string));
    found.iter().map(|found| lab.shrink(&Shrink::of(*found), &mut identity(), &mut bare()).unwrap().unwrap()).collect()
}

fn smallest(generate: &str, relation: &str) -> String {
    let witnesses =
        shrink_all(&lab(&format!("[sources]\ngenerate = '''{generate}'''\ncount = 200\n[relations.r]\n{relation}")));
    witnesses
        .iter()
        .flat_map(|witness| witness.sources.iter().chain(&witness.followups))
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn witnesses_shrink_to_the_least_that_still_fails() {
    for (generate, expect, least) in [
        ("randint(2, 1000000000)", "x < 1000", "1000"),
        ("randint(-900, 900)", "abs(x) < 17", "17"),
        ("randint(-900, -3)", "x > -40", "-40"),
        ("uniform(-100, 100)", "x < 12.25", "13.0"),
        ("uniform(-100, 100)", "x > 30 and x < 60 or x > -3 and x < 20", "-3.0"),
        ("uniform(0, 1)", "x < 0.35 or x > 0.449", "0.4"),
        ("[randint(0, 99) for _ in range(randint(1, 60))]", "77 not in x", "[77]"),
        ("[randint(0, 99) for _ in range(randint(1, 60))]", "sum(x) < 120", "[21, 99]"),
        ("[randint(0, 9) for _ in range(randint(0, 30))]", "sorted(x) == x", "[1, 0]"),
        ("[[randint(0, 9), randint(0, 9)] for _ in range(randint(1, 9))]", "all([a != b for a, b in x])", "[[0, 0]]"),
        (
            "[[randint(0, 9) for _ in range(randint(0, 4))] for _ in range(randint(1, 9))]",
            "not any([8 in row for row in x])",
            "[[8]]",
        ),
        ("text(0, 30, 'abc')", "'cb' not in x", "\"cb\""),
    ] {
        assert_eq!(smallest(generate, &format!("expect = \"{expect}\"")), least, "{generate}");
    }
}

#[test]
fn shrinking_stays_inside_the_generator_and_the_guard() {
    assert_eq!(smallest("2 * randint(50, 900) + 1", "expect = 'False'"), "101");
    assert_eq!(smallest("randint(0, 900)", "when = 'x > 30'\nexpect = 'False'"), "31");
}

#[test]
fn shrinking_keeps_the_cause() {
    assert_eq!(smallest("randint(0, 900)", "expect = 'x < 10'\ncause = 'x > 500'"), "10 501");
}

#[test]
fn a_relations_own_draws_and_several_sources_shrink_too() {
    assert_eq!(
        smallest(
            "randint(1, 99)",
            "sources = 2\nlet.k = 'randint(2, 99)'\nfollowup = 'k'\nexpect = 'xs[1] < 5 or k < 8'"
        ),
        "1 5 8"
    );
    assert_eq!(
        smallest("[randint(0, 99) for _ in range(randint(1, 40))]", "followup = 'shuffled(x)'\nexpect = '42 not in y'"),
        "[42] [42]"
    );
}

#[test]
fn cases_from_files_shrink_only_when_asked() {
    let witness = |keys: &str| {
        let campaign = format!(
            "[sources]\nfile = 'c.jsonl'\n{keys}\n[relations.r]\nexpect = 'max(x[\"n\"] + [0]) < 10 or \"b\" not in x[\"s\"]'"
        );
        shrink_all(&try_lab(&campaign, &[("c.jsonl", br#"{"n": [3, 50, -7], "s": "abc\nd"}"#)], &[]).unwrap())[0]
            .sources[0]
            .to_json()
    };
    assert_eq!(witness(""), r#"{"n":[3,50,-7],"s":"abc\nd"}"#);
    assert_eq!(witness("shrink = true"), r#"{"n":[10],"s":"b"}"#);
}

#[test]
fn a_shrunk_witness_replays_from_its_sources_and_draws() {
    let lab = lab(
        "[sources]\ngenerate = 'randint(0, 99)'\ncount = 50\n[relations.r]\nfollowup = 'x + uniform(0, 9)'\nexpect = 'y - x < 4.5'",
    );
    let witness = shrink_all(&lab).remove(0);
    let replay = Replay {
        schedule: None,
        followups: Vec::new(),
        source: None,
        relation: 0,
        index: witness.index,
        sources: Some(witness.sources.clone()),
        draws: witness.draws.clone(),
    };
    assert_eq!(lab.replay(&replay, &mut identity(), &mut bare()).unwrap().example, witness);
}

#[test]
fn the_step_budget_bounds_the_calls() {
    let lab = lab(
        "deterministic = false\n[budget]\nshrink_steps = 10\n[sources]\ngenerate = '[uniform(1, 9) for _ in range(99)]'\ncount = 1\n[relations.r]\nexpect = 'len(set(x)) < 99'",
    );
    let (found, mut calls) = (tally(&lab, &mut identity()), 0);
    let mut counting = Closure(|input: &Value| {
        calls += 1;
        Answer::Output(input.clone())
    });
    lab.shrink(&Shrink::of(found.findings().next().unwrap()), &mut counting, &mut bare()).unwrap();
    assert_eq!(calls, 1 + 10);
}
