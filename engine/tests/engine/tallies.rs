use std::collections::BTreeMap;

use morphgrid_engine::area::Area;
use morphgrid_engine::campaign::MutationMode;
use morphgrid_engine::corpus::Corpus;
use morphgrid_engine::external::{Fate, Hits, Reported, TestName, TestStatus, TriedMutant};
use morphgrid_engine::finding::{Example, Failure};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::measures::{FailingGroup, Marks, Offer, Sketch};
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Code, Kill, MutantTally, Unnoticed};
use morphgrid_engine::tally::{Counts, Executions, MAX_FINDINGS, Tally};
use morphgrid_engine::value::Value;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::seeded;

/// One group on the original and on a mutant, described by a few small numbers.
fn single(index: u64, [relation, verdict, input, mutant, fate, probe]: [u8; 6]) -> Tally {
    let verdict = match verdict {
        0 | 1 => Verdict::Held,
        2 => Verdict::Skipped(format!("reason {}", input % 2).into()),
        3 => Verdict::Failed(Box::new(Failure::crash("cause", format!("at {index}")))),
        cause => Verdict::Violated { cause: Some(Value::Int(cause.into())) },
    };
    let relation = u64::from(relation % 2);
    let group = Group {
        index,
        sources: vec![Value::Int(input.into())],
        followups: vec![Value::Int(0)],
        verdict: Some(verdict),
        ..Group::default()
    };
    let mut tally = Tally { probes: [u32::from(probe) * 40].into_iter().collect(), ..Tally::default() };
    tally.record(relation, Some(&relation.to_string()), &[group]);
    tally.executions.run = input.into();
    let of_mutant = MutantTally {
        invalid: (fate == 0 && mutant == 0).then(|| format!("error {index}")),
        reached: fate > 2,
        unnoticed: (fate == 3).then(|| Unnoticed {
            index,
            relation,
            input: input.to_string(),
            original: "a".into(),
            mutant: "b".into(),
        }),
        kills: (fate > 3).then(|| (relation, Kill { index, kind: fate.to_string(), groups: 1 })).into_iter().collect(),
        skipped: (fate == 2).then_some((relation, 1)).into_iter().collect(),
        code: [None, Some(Code::Original), Some(Code::Other(index))][usize::from(input % 3)],
    };
    if fate > 3 {
        let contrast = tally.contrast.get_or_insert_default();
        contrast.count(&[(index, 0), (index, 1 + relation)], mutant.into());
        contrast.loose.insert((mutant.into(), index, relation));
        contrast.profiles.entry(relation).or_default().nanoseconds = input.into();
    }
    tally.mutants.insert((mutant % 3).into(), of_mutant);
    if fate > 0 {
        let measures = tally.measures.get_or_insert_default();
        measures.cells.insert(format!("cells {relation}"), Marks::from_words(&[input.into(), 1 << probe]));
        measures.patterns.entry("patterns".into()).or_default().insert(input.into());
        measures.offer(mutant.into(), Offer { rank: fate.into(), content: vec![input].into() });
        measures.robustness.failing.insert(u64::from(input) << 35);
        measures.robustness.keep_failure(input.into(), FailingGroup { index, relation, draws: None });
    }
    if probe > 2 {
        tally.external = Some(Box::new(reported(input, mutant, fate)));
    }
    tally
}

fn reported(name: u8, line: u8, fate: u8) -> Reported {
    let status = [TestStatus::Skipped, TestStatus::Passed, TestStatus::Failed][usize::from(fate % 3)];
    let hits = Hits {
        lines: [(line.into(), fate > 3)].into(),
        branches: [(line.into(), [(name.to_string(), fate == 0)].into())].into(),
    };
    let fate = [Fate::Invalid, Fate::Survived, Fate::Killed][usize::from(fate % 3)];
    let mutant = TriedMutant { fate, operator: String::new(), spot: Default::default(), diff: line.to_string() };
    Reported {
        tests: [(TestName { name: name.to_string(), ..TestName::default() }, status)].into(),
        coverage: [((name % 2).to_string(), hits)].into(),
        mutants: [(name.to_string(), mutant)].into(),
        inputs: [Value::Bytes(vec![name; line.into()].into())].into_iter().collect(),
        test_runs: 1,
        ..Reported::default()
    }
}

fn in_order(tallies: impl IntoIterator<Item = Tally>) -> Tally {
    tallies.into_iter().fold(Tally::default(), |mut whole, part| {
        whole.merge(part);
        whole
    })
}

/// Merges whichever two `picks` name, until one is left: every order and grouping is reachable.
fn as_picked(mut tallies: Vec<Tally>, picks: &[(Index, Index)]) -> Tally {
    for (from, into) in picks.iter().cycle().take(tallies.len() - 1) {
        let part = tallies.swap_remove(from.index(tallies.len()));
        // Through JSON, as between processes.
        into.get_mut(&mut tallies).merge(message::decode(&message::encode(&part)).unwrap());
    }
    tallies.remove(0)
}

fn singles() -> impl Strategy<Value = Vec<Tally>> {
    prop::collection::vec(prop::array::uniform6(0..6u8), 1..80)
        .prop_map(|all| (0..).zip(all).map(|(index, numbers)| single(index, numbers)).collect())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn tallies_merge_in_any_order_and_grouping(tallies in singles(), picks in any::<[(Index, Index); 32]>()) {
        prop_assert_eq!(as_picked(tallies.clone(), &picks), in_order(tallies));
    }

    #[test]
    fn the_empty_tally_changes_nothing(tallies in singles()) {
        let whole = in_order(tallies);
        prop_assert_eq!(in_order([Tally::default(), whole.clone(), Tally::default()]), whole);
    }

    #[test]
    fn an_area_without_a_part_is_exactly_the_rest(cuts in prop::array::uniform3(prop::array::uniform4(0..5u64))) {
        let [outer, inner] = [(0, 3), (1, 2)].map(|(start, end)| {
            let [relations, sources, variants] = cuts.map(|mut cut| {
                cut.sort_unstable();
                cut[start]..cut[end] + 1
            });
            Area { relations, sources, variants }
        });
        let cells = |area: &Area| {
            let Area { relations, sources, variants } = area.clone();
            let pairs: Vec<_> = relations.flat_map(|relation| sources.clone().map(move |source| (relation, source))).collect();
            variants.flat_map(|variant| pairs.clone().into_iter().map(move |pair| (pair, variant))).collect::<Vec<_>>()
        };
        let (mut covered, mut wanted): (Vec<_>, _) = (outer.without(&inner).iter().chain([&inner]).flat_map(cells).collect(), cells(&outer));
        covered.sort_unstable();
        wanted.sort_unstable();
        prop_assert_eq!(covered, wanted);
    }
}

#[test]
fn past_the_limit_on_findings_the_same_ones_stay_with_exact_counts() {
    let causes = MAX_FINDINGS as u64 + 200;
    let of_indices = |indices: std::ops::Range<u64>| {
        let violated = |index| Group {
            index,
            verdict: Some(Verdict::Violated { cause: Some(Value::Int((index % causes) as i64)) }),
            ..Group::default()
        };
        let mut tally = Tally::default();
        tally.record(0, Some("r"), &indices.map(violated).collect::<Vec<_>>());
        tally
    };
    let whole = of_indices(0..3 * causes);
    assert_eq!(in_order([of_indices(2_500..3 * causes), of_indices(0..700), of_indices(700..2_500)]), whole);
    let counts: BTreeMap<_, _> = whole.findings().map(|found| (found.id, found.finding.count)).collect();
    assert!(counts.len() == MAX_FINDINGS && counts.values().all(|&count| count == 3));
}

#[test]
fn the_sum_tells_which_index_had_which_verdict() {
    let sum = |verdicts: [u8; 2]| {
        in_order((0..).zip(verdicts).map(|(index, verdict)| single(index, [0, verdict, 0, 0, 0, 0]))).verdict_sum
    };
    assert_ne!(sum([0, 4]), sum([4, 0]));
}

#[test]
fn patterns_are_counted_exactly_while_few_and_closely_beyond() {
    let count = |patterns: u64| {
        let mut sketch = Sketch::default();
        (0..patterns).chain(0..100).for_each(|pattern| sketch.insert(morphgrid_engine::hash::fold(0, pattern)));
        sketch.count()
    };
    assert_eq!(count(65_535), 65_535);
    assert!(count(200_000).abs_diff(200_000) < 2_400, "three standard errors");
}

#[test]
fn the_shortest_cases_that_fit_stay_in_whichever_order_they_come() {
    for order in [["a", "ccc", "bb", "dd"], ["ccc", "dd", "bb", "a"], ["dd", "a", "ccc", "bb"]] {
        let (mut kept, mut is_cut) = (Corpus::default(), false);
        for case in order {
            kept.extend([Value::from(case)]);
            is_cut |= kept.keep_shortest(3, 11);
        }
        assert_eq!((kept.write().as_slice(), is_cut), (&b"\"a\"\n\"bb\"\n"[..], true));
    }
}

/// A merge that dropped or multiplied a part would still not depend on the order.
#[test]
fn merging_adds_up_every_count() {
    let part = |index| {
        let mut tally = in_order([0, 2, 3, 4].map(|verdict| single(index, [0, verdict, 0, 1, verdict.max(2), 0])));
        tally.executions = Executions { run: 3, reused: 4, at_limit: 5, recovered: 6 };
        tally
    };
    let whole = in_order((0..3).map(part));
    let Counts { held, violated, failed, skipped } = whole.groups();
    let (relation, mutant) = (&whole.relations[&0], &whole.mutants[&1]);
    assert_eq!([held, violated, failed, skipped, whole.groups().total()], [3, 3, 3, 3, 12]);
    assert_eq!((relation.unchanged, relation.skip_reasons["reason 0"]), (9, 3));
    assert_eq!(whole.executions, Executions { run: 9, reused: 12, at_limit: 15, recovered: 18 });
    assert_eq!(whole.executions.by_source(), [("target", 9), ("cache", 12)]);
    assert_eq!(whole.groups().by_verdict(), ["held", "violated", "failed", "skipped"].map(|name| (name, 3)));
    assert_eq!((mutant.reached, mutant.skipped[&0], mutant.kills[&0].groups, mutant.kills[&0].index), (true, 6, 3, 0));
    assert_eq!(mutant.unnoticed.as_ref().map(|it| it.index), Some(0));
}

#[test]
fn a_finding_keeps_its_four_first_distinct_examples_and_leaves_out_large_values() {
    let group = |(index, bytes): (u64, usize)| Group {
        index,
        sources: vec![Value::Bytes(vec![0; bytes].into())],
        verdict: Some(Verdict::Violated { cause: None }),
        ..Group::default()
    };
    // A value takes eight bytes more than its content.
    let groups = [(9, 1), (8, 2), (7, 3), (6, 65_529), (5, 65_528), (4, 3)].map(group);
    let mut tally = Tally::default();
    tally.record(0, Some("r"), &groups);
    let examples = &tally.findings().next().unwrap().finding.examples;
    let kept = Vec::from_iter(examples.iter().map(|it| (it.index, it.omitted, it.sources.len())));
    assert_eq!(kept, [(4, false, 1), (5, false, 1), (6, true, 0), (8, false, 1)]);
}

#[test]
fn a_shard_of_another_tool_is_one_group_with_a_finding_for_each_trouble() {
    let trouble = |verdict| Group { verdict: Some(verdict), ..Group::default() };
    let violated = |cause: i64| trouble(Verdict::Violated { cause: Some(Value::Int(cause)) });
    let failed = trouble(Verdict::Failed(Box::new(Failure::crash("signal", ""))));
    for (troubles, groups) in [
        (vec![], Counts { held: 1, ..Counts::default() }),
        (vec![violated(1), violated(2)], Counts { violated: 1, ..Counts::default() }),
        (vec![violated(1), failed], Counts { failed: 1, ..Counts::default() }),
    ] {
        let tally = Tally::of_a_shard(7, &troubles, Reported::default());
        let findings: u64 = tally.findings().map(|found| found.finding.count).sum();
        assert_eq!((tally.groups(), tally.executions.run, findings), (groups, 1, troubles.len() as u64));
        assert_ne!(tally.verdict_sum, Tally::of_a_shard(8, &troubles, Reported::default()).verdict_sum);
        assert_eq!(tally.external.unwrap().troubles, findings);
    }
}

#[test]
fn only_a_kill_by_an_earlier_group_spares_a_later_one() {
    let killed =
        MutantTally { kills: [(1, Kill { index: 5, kind: String::new(), groups: 1 })].into(), ..Default::default() };
    let needs = |mode| [(0, 5), (1, 4), (1, 5), (2, 5), (0, 6)].map(|(relation, at)| killed.needs(mode, relation, at));
    assert_eq!(needs(MutationMode::Matrix), [true; 5]);
    assert_eq!(needs(MutationMode::Pairs), [true, true, false, true, true]);
    assert_eq!(needs(MutationMode::Quick), [true, true, false, false, false]);
    let invalid = MutantTally { invalid: Some(String::new()), ..Default::default() };
    assert!(!invalid.needs(MutationMode::Matrix, 0, 0));
    let unnoticed = single(0, [0, 0, 0, 0, 3, 0]).mutants.remove(&0).unwrap();
    assert_eq!(
        [MutantTally::default(), killed, invalid, unnoticed].map(|it| it.is_quiet()),
        [true, false, false, false]
    );
}

#[test]
fn an_example_has_what_a_tool_has_noted_of_its_group() {
    let mut group = Group { index: 4, ..Group::default() };
    assert_eq!(group.source_index(), 4);
    group = group.of_source(Some(7));
    let notes = group.notes_mut();
    (notes.label, notes.class, notes.schedule) = (Some(Value::Int(1)), Some("soundness"), Some(5));
    notes.files.push((".smt2".into(), "(check-sat)".into()));
    group.remark("noted");
    let Example { source, label, class, schedule, files, message, .. } = Example::of(&group, 0);
    assert_eq!(
        (source, group.source_index(), label, class.as_deref()),
        (Some(7), 7, Some(Value::Int(1)), Some("soundness"))
    );
    assert_eq!((schedule.map(|it| it.seed), files.len(), message.as_deref()), (Some(5), 1, Some("noted")));
    group.skip("unknown");
    assert_eq!(Example::of(&group, 0).message.as_deref(), Some("unknown"));
}
