//! What becomes of a task that comes back, done or undone.

use std::sync::Arc;

use morphgrid_engine::finding::Example;
use morphgrid_engine::study::Round;
use morphgrid_engine::task::Done;
use morphgrid_report::Culprit;

use super::{Job, Running, Work, hash_of};
use crate::scheduler::backlog::{Setback, Strikes};
use crate::scheduler::progress::Change;
use crate::scheduler::{Counted, Lease};

impl Job {
    /// Takes in what came of a lease, unless it is known already. An error says that it is not what the
    /// lease was for.
    pub(in crate::scheduler) fn accept(&mut self, lease: Lease, done: Done) -> Result<Counted, ()> {
        let (running, mut counted) = (self.running.get(&lease).ok_or(())?, Counted::default());
        match (&running.work, done) {
            (Work::Prepare, Done::Planned(plan)) if self.plan.is_none() => {
                (self.plan_hash, self.plan) = (hash_of(Some(&plan)), Some(Arc::from(plan)));
                self.chores.clear();
                self.record(Change::Planned);
            }
            (Work::Shard(leased), Done::Tallied { area, tally, took })
                if area.volume() > 0 && leased.contains(&area) =>
            {
                if let Some(trials) = &running.trials {
                    let tried = trials.iter().filter(|&position| area.mutants().contains(position)).count();
                    self.sizing.observe(&area, tried, took);
                }
                if self.progress.ledger.awaits(&area) {
                    self.backlog.remove(&area);
                    counted = Counted { groups: tally.groups(), executions: tally.executions };
                    self.record(Change::Tallied { area, tally });
                }
            }
            (&Work::Search(step), done) => {
                let (change, executions) = match (step.foray(), done) {
                    (Some(foray), Done::Hauled(haul, calls)) => (Change::Hauled(foray, haul, calls), calls),
                    (None, Done::Regrouped(stage, calls)) => (Change::Regrouped(stage, calls), calls),
                    _ => return Err(()),
                };
                if self.is_due(step) {
                    (self.step_strikes, counted.executions) = (Strikes::default(), executions);
                    self.record(change);
                }
            }
            (&Work::Advance(start), Done::Advanced(state)) => {
                if self.round_due() == Some(start) {
                    self.step_strikes = Strikes::default();
                    self.record(Change::Advanced(Round { start, state }));
                }
            }
            (Work::Shrink { finding, index }, Done::Shrunk(example)) => {
                self.finish_shrinking(finding.clone(), *index, example.map(Box::new));
            }
            (Work::Prepare, Done::Planned(_)) | (Work::Stale, _) => {}
            _ => return Err(()),
        }
        self.release(lease, Setback::Blameless);
        Ok(counted)
    }

    fn awaits_shrinking(&self, finding: &str, index: u64) -> bool {
        self.unshrunk.as_ref().and_then(|unshrunk| unshrunk.get(finding)).is_some_and(|found| found.index == index)
    }

    fn finish_shrinking(&mut self, finding: String, index: u64, example: Option<Box<Example>>) {
        if self.awaits_shrinking(&finding, index) {
            self.unshrunk.as_mut().map(|unshrunk| unshrunk.remove(&finding));
            self.chores.remove(&finding);
            self.record(Change::Shrunk { finding, example });
        }
    }

    /// Frees whatever of a lease's work is still undone. Returns false if the campaign cannot go on
    /// without work that keeps ending workers.
    pub(in crate::scheduler) fn release(&mut self, lease: Lease, setback: Setback) -> bool {
        let Some(Running { work, strikes, alone, .. }) = self.end(lease) else { return true };
        let strikes = strikes.after(setback, alone);
        match work {
            Work::Prepare if self.plan.is_none() => {
                // With a clean slate, for if it is resumed.
                self.chores.insert(String::new(), if strikes.is_convicted() { Strikes::default() } else { strikes });
                return !strikes.is_convicted();
            }
            Work::Advance(start) if self.round_due() == Some(start) => return self.strike_step(strikes),
            Work::Search(step) if self.is_due(step) => return self.strike_step(strikes),
            Work::Shrink { finding, index } if strikes.is_convicted() => self.finish_shrinking(finding, index, None),
            Work::Shrink { finding, index } if self.awaits_shrinking(&finding, index) => {
                self.chores.insert(finding, strikes);
            }
            // Taken over before this leader had found the same finding, and so perhaps not its witness.
            Work::Shrink { finding, .. } if self.unshrunk.as_ref().is_some_and(|all| all.contains_key(&finding)) => {
                self.chores.entry(finding).or_default();
            }
            Work::Shard(area) if strikes.is_convicted() && self.progress.ledger.awaits(&area) => {
                self.record(Change::SetAside(match area.mutants().next() {
                    Some(position) => Culprit::Mutant(position),
                    None => Culprit::Group { relation: area.relations.start, index: area.sources.start },
                }));
            }
            Work::Shard(area) => {
                for part in self.progress.ledger.undone_within(&area) {
                    self.backlog.add_in_parts(part, strikes, setback);
                }
            }
            Work::Prepare | Work::Search(_) | Work::Advance(_) | Work::Shrink { .. } | Work::Stale => {}
        }
        true
    }

    fn strike_step(&mut self, strikes: Strikes) -> bool {
        self.step_strikes = if strikes.is_convicted() { Strikes::default() } else { strikes };
        !strikes.is_convicted()
    }
}
