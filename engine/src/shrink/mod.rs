//! Shrinks a witness by editing the tapes of its draws.
//!
//! Every candidate is made by the campaign's own generator and passes its guard, so a shrunk witness
//! is one that the campaign could have drawn.

mod reduce;
mod search;

use search::{Attempt, Search};

use crate::draws::Draws;
use crate::finding::{Example, FLAKY, TIMEOUT, VIOLATION};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::lab::{Lab, take_sources};
use crate::schedule;
use crate::target::{Pace, Target};
use crate::task::Shrink;

/// A hung call takes twice the time limit, and a runaway expression up to seconds, so each uses up
/// this many steps. Steps, unlike a clock, give the same witness on every machine.
const STEPS_OF_A_STALL: u64 = 500;
/// Most deadlocks are seen long before the time limit.
const STEPS_OF_A_DEADLOCK: u64 = 20;

/// A group, and the draws that made it: its sources', and last its relation's.
type Made = (Group, Vec<Draws>);

impl Lab {
    /// The smallest group found that has the given finding; none if the witness does not show it again.
    pub fn shrink(&self, task: &Shrink, target: &mut dyn Target, host: &mut dyn Host) -> Result<Option<Example>, Halt> {
        let &Shrink { relation, index, source, .. } = task;
        if let Some(examiner) = self.examiner(relation) {
            return self.reduce(examiner, task, target, host);
        }
        let (first_source, is_batched) = (source.unwrap_or(index), target.fixed_batch().is_some_and(|size| size > 1));
        let mut occasion = u64::MAX;
        let mut run = |mut draws: Vec<Draws>, pace: Pace, schedules: Option<Vec<u64>>| {
            occasion -= 1;
            let mut group = Group::new(index, occasion, draws.pop().unwrap_or_default()).of_source(source);
            schedules.into_iter().for_each(|seeds| group.notes_mut().schedules = seeds);
            let mut cases: Vec<_> =
                (first_source..).zip(draws).map(|(index, draws)| Group::new(index, occasion, draws)).collect();
            self.fill(&mut cases, host)?;
            take_sources(&mut group, &cases);
            let group = self.run_alone(relation, group, target, pace, host)?;
            let shows_it = self.finding_id(relation, &group).as_ref() == Some(&task.finding);
            Ok::<_, Halt>((cases, group, shows_it))
        };
        let mut seed = task.schedule;
        let mut attempt = |given: Vec<Draws>, pace: Pace, seeds: fn(u64) -> Vec<u64>| -> Result<Attempt<Made>, Halt> {
            let (cases, group, shows_it) = run(given.clone(), pace, seed.map(seeds))?;
            seed = group.notes().schedule.filter(|_| shows_it).or(seed);
            let stalled = matches!(&group.verdict, Some(Verdict::Failed(failure)) if failure.kind == TIMEOUT || failure.message.contains(crate::expr::RUNAWAY));
            Ok(Attempt {
                tapes: cases
                    .iter()
                    .chain([&group])
                    .map(|made| made.draws.choices().unwrap_or_default().to_vec())
                    .collect(),
                steps: match stalled {
                    true if schedule::is_deadlocked(&group) => STEPS_OF_A_DEADLOCK,
                    true => STEPS_OF_A_STALL,
                    false => 1 + group.notes().queries,
                },
                witness: shows_it.then_some((group, given)),
            })
        };

        let sources =
            (first_source..).take(self.source_count(relation)).map(|index| self.source_draws(index).recorded());
        let own = task.draws.as_deref().map_or_else(|| self.group_draws(relation, index).recorded(), Draws::replaying);
        let first = attempt(sources.chain([own]).collect(), Pace::Everything, schedule::to_replay)?;
        let Some(witness) = first.witness else { return Ok(None) };
        let is_sampled = self.campaign().relations.get(relation as usize).is_some_and(|it| it.is_sampled());
        // Among many smaller inputs, some would fail by chance.
        let is_by_chance = |(kind, _)| kind == FLAKY || (kind == VIOLATION && is_sampled);
        let steps = if witness.0.verdict.as_ref().and_then(Verdict::finding).is_some_and(is_by_chance) {
            0
        } else {
            self.campaign().shrink_steps
        };
        let (mut smallest, draws) = Search::run(first.tapes, witness.clone(), steps, |scripts| {
            attempt(scripts.into_iter().map(Draws::scripted).collect(), Pace::Singly, schedule::to_shrink)
        })?;
        // A replay will run it in a whole batch, where its last bits may differ.
        if is_batched {
            smallest = attempt(draws.clone(), Pace::Everything, schedule::to_shrink)?.witness.unwrap_or(witness).0;
        }
        let example = schedule::examine(smallest, |seed| {
            run(draws.clone(), Pace::Everything, Some(vec![seed])).map(|(_, group, shows_it)| (group, shows_it))
        });
        example.map(Some)
    }
}
