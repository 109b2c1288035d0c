//! Which relations are worth running: how often each kills, how alike they are, and what they cost.

mod choice;

use std::collections::BTreeMap;

use morphgrid_engine::campaign::MutationMode;
use morphgrid_engine::contrast::Profile;

use crate::mutation::tally_of;
use crate::{Analysis, Cheapest, Facts, MutantStatus, Mutation, Pair, Turn};

/// Relations are alike if each two of them share at least half of their kills.
const ALIKE_WITHIN: f64 = 0.5;

impl Analysis {
    pub(crate) fn new(facts: &Facts<'_>, mutation: Option<&Mutation>) -> Self {
        let names: Vec<_> = facts.plan.relations.iter().map(|relation| relation.name.clone()).collect();
        let contrast = facts.tally.contrast.as_deref().cloned().unwrap_or_default();
        let contrast = contrast.settled(|position| facts.plan.mutants()[position as usize].twins);
        let measured = |figure: fn(&Profile) -> Option<f64>| -> Vec<_> {
            (0..).zip(&names).map(|(at, name)| (name.clone(), contrast.profiles.get(&at).and_then(figure))).collect()
        };
        let (cost, path_difference) = (measured(Profile::seconds_a_group), measured(Profile::path_difference));
        let mut analysis = Self { cost, path_difference, ..Self::default() };
        let Some(mutation) = mutation.filter(|mutation| mutation.mode == MutationMode::Matrix) else { return analysis };

        let valid = (0..)
            .zip(&mutation.mutants)
            .filter(|(_, it)| matches!(it.status, MutantStatus::Killed | MutantStatus::Survived));
        let rates: Vec<Vec<_>> = (0..names.len() as u64)
            .map(|relation| valid.clone().map(|(at, _)| rate(facts, relation, at)).collect())
            .collect();
        let by_id = |rates: &Vec<Option<f64>>| {
            valid.clone().map(|(_, it)| it.id.clone()).zip(rates.iter().copied()).collect::<BTreeMap<_, _>>()
        };
        analysis.fdr = names.iter().cloned().zip(rates.iter().map(by_id)).collect();
        for (a, b) in (0..names.len()).flat_map(|a| (a + 1..names.len()).map(move |b| (a, b))) {
            let (jdmr, dsmr) =
                (contrast.distance(a as u64, b as u64), root_mean_square_difference(&rates[a], &rates[b]));
            analysis.pairs.push(Pair { a: names[a].clone(), b: names[b].clone(), jdmr, dsmr });
        }

        let named = |chosen: Vec<usize>| Vec::from_iter(chosen.into_iter().map(|at| names[at].clone()));
        let distance = |a: usize, b: usize| contrast.distance(a.min(b) as u64, a.max(b) as u64);
        analysis.clusters = choice::clusters(names.len(), distance, ALIKE_WITHIN).into_iter().map(named).collect();
        let kills: Vec<Vec<_>> =
            rates.iter().map(|rates| rates.iter().map(|rate| rate.is_some_and(|it| it > 0.0)).collect()).collect();
        let costs: Vec<_> = analysis.cost.iter().map(|(_, cost)| cost.unwrap_or(0.0).max(1e-9)).collect();
        let (chosen, is_exact) = choice::cheapest_cover(&kills, &costs);
        let cost = chosen.iter().map(|&at| costs[at]).sum::<f64>() + 0.0;
        analysis.cheapest =
            Some(Cheapest { relations: named(chosen), cost, share: cost / costs.iter().sum::<f64>(), is_exact });
        let order = choice::soonest_order(&kills, &costs).into_iter();
        analysis.order = order.map(|(at, killed)| Turn { relation: names[at].clone(), killed }).collect();
        analysis
    }

    /// Over the valid mutants.
    pub(crate) fn mean_rate(&self, relation: usize) -> Option<f64> {
        let rates = &self.fdr.get(relation).filter(|(_, rates)| !rates.is_empty())?.1;
        Some(rates.values().flatten().sum::<f64>() / rates.len() as f64 + 0.0)
    }
}

/// Killing groups ÷ groups that held on the original and were not skipped on the mutant.
fn rate(facts: &Facts<'_>, relation: u64, mutant: u64) -> Option<f64> {
    let (held, tally) = (facts.tally.relations.get(&relation)?.groups.held, tally_of(mutant, facts));
    let judged = held.saturating_sub(tally.skipped.get(&relation).copied().unwrap_or(0));
    let killing = tally.kills.get(&relation).map_or(0, |kill| kill.groups);
    (judged > 0).then(|| killing as f64 / judged.max(killing) as f64)
}

/// A relation that judged no group on a mutant killed none.
fn root_mean_square_difference(a: &[Option<f64>], b: &[Option<f64>]) -> Option<f64> {
    let squares = a.iter().zip(b).map(|(a, b)| (a.unwrap_or(0.0) - b.unwrap_or(0.0)).powi(2));
    (!a.is_empty()).then(|| (squares.sum::<f64>() / a.len() as f64).sqrt())
}
