//! The search for a campaign's first sources: which of its steps are due, and what it has chosen.

use std::collections::BTreeMap;

use morphgrid_engine::campaign::MAX_SOURCES;
use morphgrid_engine::strategy::{Chosen, Foray, Pick, Regroup, Stage};
use morphgrid_engine::study::Opaque;
use morphgrid_engine::task::{Plan, Task};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Search {
    round: u64,
    /// Absent in a campaign without a strategy.
    stage: Option<Stage>,
    /// By the foray's position in the round.
    hauls: BTreeMap<usize, Opaque>,
}

/// A foray, or else the regrouping after them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Step {
    round: u64,
    foray: Option<usize>,
}

impl Search {
    pub(super) fn new(plan: &Plan) -> Self {
        Self { stage: plan.search.clone(), ..Self::default() }
    }

    /// How much of its budget it has used, while it goes on.
    pub(super) fn progress(&self) -> Option<f64> {
        let Some(Stage::Round { runs_made, runs, .. }) = self.stage else { return None };
        Some((runs_made as f64 / runs as f64).min(1.0))
    }

    pub(super) fn chosen(&self) -> Option<&Chosen> {
        if let Some(Stage::Over(chosen)) = &self.stage { Some(chosen) } else { None }
    }

    pub(super) fn due(&self) -> Vec<Step> {
        let Some(Stage::Round { forays, .. }) = &self.stage else { return Vec::new() };
        let open = (0..forays.len()).filter(|foray| !self.hauls.contains_key(foray)).map(Some);
        let regroup = (self.hauls.len() == forays.len()).then_some(None);
        open.chain(regroup).map(|foray| Step { round: self.round, foray }).collect()
    }

    /// For a step that is due.
    pub(super) fn task(&self, step: Step, plan: &Plan) -> Option<Task> {
        let Some(Stage::Round { state, forays, .. }) = &self.stage else { return None };
        Some(match step.foray {
            Some(foray) => Task::Foray(Foray { state: state.clone(), orders: forays[foray].clone() }),
            None => Task::Regroup(Regroup {
                state: Some(state.clone()),
                hauls: self.hauls.values().cloned().collect(),
                mutants: plan.mutants().to_vec(),
            }),
        })
    }

    pub(super) fn take_haul(&mut self, foray: usize, haul: Opaque) {
        self.hauls.insert(foray, haul);
    }

    pub(super) fn advance(&mut self, stage: Stage) {
        *self = Self { round: self.round + 1, stage: Some(stage), hauls: BTreeMap::new() };
    }

    /// Those that a task may need, by index.
    pub(super) fn picks_for(&self, task: &Task, plan: &Plan) -> BTreeMap<u64, Pick> {
        let Some(Chosen { first, picks, .. }) = self.chosen() else { return BTreeMap::new() };
        let indices = match task {
            Task::Shard(shard) => shard.area.sources.clone(),
            Task::Shrink(finding) => finding.index..finding.index + 1,
            _ => return BTreeMap::new(),
        };
        let widest = plan.relations.iter().map(|relation| relation.sources).max().unwrap_or(1).clamp(1, MAX_SOURCES);
        let wanted = indices.start.max(*first)..indices.end + widest - 1;
        wanted.map_while(|index| Some((index, picks.get((index - first) as usize)?.clone()))).collect()
    }
}

impl Step {
    pub(super) fn foray(self) -> Option<usize> {
        self.foray
    }
}
