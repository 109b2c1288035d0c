//! The scheduler's parts on their own, where a scenario would hide a wrong figure.

use super::*;
use crate::scheduler::backlog::{Backlog, Strikes};
use crate::scheduler::ledger::Ledger;
use crate::scheduler::sizing::Sizing;

fn area(sources: std::ops::Range<u64>, variants: std::ops::Range<u64>) -> Area {
    Area { relations: 0..2, sources, variants }
}

#[test]
fn a_backlog_counts_the_free_cells_of_each_sort_until_they_are_many() {
    let mut backlog = Backlog::default();
    backlog.add(area(0..10, 0..1), Strikes::default());
    backlog.add(area(0..7, 1..4), Strikes::default());
    assert_eq!([backlog.cells(true), backlog.cells(false)], [10, 21]);
    (10..80).for_each(|at| backlog.add(area(2 * at..2 * at + 1, 0..1), Strikes::default()));
    assert!(backlog.cells(true) > 1 << 60);
}

#[test]
fn what_fails_is_halved_and_of_what_is_lost_the_original_goes_first() {
    let after = |setback| Strikes::default().after(setback, false);
    let mut backlog = Backlog::default();
    backlog.add_in_parts(area(0..8, 0..1), after(Setback::Failure), Setback::Failure);
    assert_eq!(backlog.first().unwrap().0, area(0..4, 0..1));
    backlog.add(area(0..8, 1..2), after(Setback::Death));
    backlog.add(area(8..9, 0..1), after(Setback::Death));
    assert_eq!((backlog.first().unwrap().0, backlog.has_suspects()), (area(8..9, 0..1), false));
    backlog.add(area(9..10, 0..1), after(Setback::Death).after(Setback::Death, false));
    assert!(backlog.has_suspects());
}

#[test]
fn done_stripes_are_joined_in_whichever_order_they_end() {
    for order in [[1, 2, 3, 4], [4, 3, 2, 1], [1, 4, 2, 3]] {
        let mut ledger = Ledger::new(6, Default::default());
        (0..6).for_each(|at| ledger.open_stripe(at + 1, vec![area(at..at + 1, 0..1)].into()));
        order.into_iter().for_each(|at| ledger.complete(&area(at..at + 1, 0..1), Default::default()));
        assert_eq!([0, 1, 5].map(|index| ledger.stripe_end(index)), [1, 5, 6], "{order:?}");
    }
}

#[test]
fn a_done_stripe_is_not_joined_to_one_that_is_undone() {
    let mut ledger = Ledger::new(3, Default::default());
    (0..3).for_each(|at| ledger.open_stripe(at + 1, vec![area(at..at + 1, 0..1)].into()));
    ledger.complete(&area(2..3, 0..1), Default::default());
    assert_eq!([0, 1, 2].map(|index| ledger.stripe_end(index)), [1, 2, 3]);
}

#[test]
fn a_shard_on_mutants_costs_the_original_once_and_then_each_mutant() {
    let mut sizing = Sizing::default();
    sizing.observe(&area(0..4, 0..1), 0, Duration::from_secs(2));
    sizing.observe(&area(0..4, 1..3), 2, Duration::from_secs(24));
    assert_eq!(sizing.expected_seconds(&area(0..10, 1..6), 5), Some(20.0 * 0.25 + 50.0 * 3.0));
    assert_eq!(sizing.seconds_for(20.0, 50.0), 155.0);
    sizing.observe(&area(0..4, 0..1), 0, Duration::from_secs(1_000));
    assert_eq!([3, 4].map(|cells_left| sizing.relations(2, cells_left, 4)), [1, 2]);
}

#[test]
fn an_account_starts_level_with_the_lowest_fades_with_turnover_and_ends_with_its_campaign() {
    let (mut shares, level) = (Shares::default(), |shares: &Shares, id| shares.standing("s", id).of_campaign);
    shares.open("s", "a", 4);
    shares.shift("s", "a", 4.0);
    assert_eq!(level(&shares, "a"), 0.5, "each core counts for half a second at once");
    shares.spend(16.0);
    shares.shift("s", "a", -4.0);
    shares.open("s", "b", 3);
    assert_eq!([level(&shares, "a"), level(&shares, "b")], [16.0; 2]);
    shares.fade(1.0);
    assert_eq!(level(&shares, "a"), 15.0);
    ["a", "b"].iter().for_each(|id| shares.close("s", id));
    shares.open("s", "c", 1);
    assert_eq!(level(&shares, "c"), 0.0);
}
