//! When to give a campaign up: once the fault is likelier its own than that of some workers.

use morphgrid_engine::host::Halt;
use morphgrid_report::State;

use super::backlog::Setback;
use super::{Ending, Lease, Scheduler};

/// A campaign fails after this many rounds of failure with no success between them.
const MAX_FAILED_ROUNDS: u32 = 6;
/// Each culprit costs several workers, so a campaign that is full of them is stopped.
const MAX_SET_ASIDE: usize = 20;
/// The workers on which it must have failed, unless it can use fewer. Each try at preparing may cost a build.
const WITNESSES_OF_PREPARING: usize = 3;
const WITNESSES_OF_RUNNING: usize = 8;

impl Scheduler {
    pub(super) fn judge_failure(&mut self, campaign: &str, halt: &Halt) {
        let (job, Some(active)) = (&self.jobs[campaign], self.active.get(campaign)) else { return };
        // Some targets show that they cannot start only at their first call.
        let state = if matches!(halt, Halt::Unusable(_)) && job.progress.ledger.groups().total() == 0 {
            State::Invalid
        } else if active.setbacks.rounds >= MAX_FAILED_ROUNDS && job.running() == 0 {
            State::Failed
        } else {
            return;
        };
        let able = self.workers.values().filter(|it| !it.is_leaving && it.offers.suffice_for(&job.head.resources));
        let (witnesses, others): (Vec<_>, Vec<_>) =
            able.partition(|worker| worker.holds.get(campaign).is_some_and(|own| own.rounds > 0));
        let enough = if job.plan.is_none() { WITNESSES_OF_PREPARING } else { WITNESSES_OF_RUNNING };
        if others.is_empty() || witnesses.len() >= enough {
            self.set_state(campaign, state, Some(halt.to_string()));
        }
    }

    /// Ends a lease whose work is not done.
    pub(super) fn release(&mut self, lease: Lease, setback: Setback) {
        match setback {
            Setback::Blameless => self.tell(self.task_end(lease), Ending::HandedBack),
            Setback::Death => self.tell(self.task_end(lease), Ending::WorkerLost),
            // Whoever knows why has told of it.
            Setback::Failure => {}
        }
        let Some(campaign) = self.vacate(lease) else { return };
        let (Some(job), Some(active)) = (self.jobs.get_mut(&campaign), self.active.get(&campaign)) else { return };
        let error = if !job.release(lease, setback) {
            "preparing it, or its next round, keeps ending the workers that try; does that use up their memory?"
                .to_owned()
        } else if setback == Setback::Death && job.progress.set_aside.len() >= active.set_aside_at_start + MAX_SET_ASIDE
        {
            format!("it was stopped after {MAX_SET_ASIDE} of its groups or mutants each kept ending workers")
        } else {
            return;
        };
        self.set_state(&campaign, State::Failed, Some(error));
    }
}
