//! Which mutants are tried on which indices, and when their code is compared.

use morphgrid_engine::mutant::{Code, Proof};
use morphgrid_engine::task::Compare;

use super::*;

fn sources_of(cluster: &Cluster, position: u64) -> Vec<std::ops::Range<u64>> {
    let tries = |shard: &&Shard| shard.trials.iter().any(|trial| trial.position == position);
    cluster.on_mutants().into_iter().filter(tries).map(|shard| shard.area.sources.clone()).collect()
}

/// What each shard asks of the first mutant, which nothing kills. `change` is made to each of its tallies.
fn comparisons(plan: Plan, cpus: u32, change: impl Fn(&mut morphgrid_engine::mutant::MutantTally)) -> Vec<Compare> {
    let mut cluster = Cluster::new(plan.clone(), cpus);
    cluster.finish(ID, |cluster| {
        cluster.answer_first(|task| {
            let mut done = answer(task, &plan, 1.0, 1e-6);
            if let Done::Tallied { tally, .. } = &mut done {
                tally.mutants.values_mut().for_each(&change);
            }
            Ok(done)
        });
    });
    cluster.on_mutants().iter().map(|shard| shard.trials[0].compare).collect()
}

#[test]
fn bands_start_narrow_and_grow_to_what_a_worker_can_hold() {
    let mut cluster = Cluster::new(plan(20_000, 1, MutationMode::Pairs), 1);
    cluster.seconds_per_group = 1e-6;
    cluster.finish(ID, Cluster::step);
    assert_eq!(
        sources_of(&cluster, 0),
        [0..8, 8..32, 32..128, 128..512, 512..2_048, 2_048..7_509, 7_509..12_970, 12_970..20_000]
    );
}

#[test]
fn a_band_takes_half_a_shards_time_on_the_original_and_as_many_mutants_as_fit() {
    let mut cluster = Cluster::new(plan(400, 40, MutationMode::Matrix), 1);
    cluster.seconds_per_group = 0.002;
    cluster.finish(ID, Cluster::step);
    assert_eq!(sources_of(&cluster, 0)[..4], [0..8, 8..32, 32..73, 73..114]);
    let mutants = Vec::from_iter(cluster.on_mutants().iter().take(6).map(|shard| shard.trials.len()));
    assert_eq!(mutants, [4, 10, 10, 10, 6, 3]);
}

#[test]
fn what_is_proven_of_a_mutant_is_not_tried_and_a_twin_shares_its_kill() {
    let mut plan = plan(300, 3, MutationMode::Pairs);
    let mutants = &mut plan.mutation.as_mut().unwrap().mutants;
    (mutants[0].proof, mutants[1].twins, mutants[2].proof) = (Some(Proof::Equivalent), 2, Some(Proof::Duplicate(1)));
    let mut cluster = Cluster::new(plan, 1);
    cluster.finish(ID, Cluster::step);
    cluster.store();
    assert!(sources_of(&cluster, 0).is_empty() && sources_of(&cluster, 2).is_empty());
    assert_eq!((cluster.status().mutants_killed, cluster.status().mutants_total), (3, 3));
}

#[test]
fn code_is_compared_with_the_last_band_of_a_mutant_that_is_still_quiet() {
    use Compare::{IfReached, No, Yes};
    let mut plan = plan(100, 1, MutationMode::Pairs);
    assert_eq!(comparisons(plan.clone(), 1, |_| ()), [No, No, No]);
    plan.mutation.as_mut().unwrap().compares_code = true;
    assert_eq!(comparisons(plan.clone(), 1, |_| ()), [No, No, Yes]);
    assert_eq!(comparisons(plan.clone(), 1, |tally| tally.reached = false), [No, No, IfReached]);
    assert_eq!(comparisons(plan.clone(), 1, |tally| tally.code = Some(Code::Unknown)), [No, No, No]);
    let beside_earlier_bands = comparisons(plan.clone(), 4, |tally| tally.reached = false);
    assert_eq!(beside_earlier_bands.last(), Some(&Yes), "one that is still running may reach it");
    plan.mutation.as_mut().unwrap().mutants[0].may_be_compiled_out = true;
    assert_eq!(comparisons(plan, 1, |tally| tally.reached = false), [No, No, Yes]);
}
