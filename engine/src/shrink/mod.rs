//! Shrinks a witness by editing the tapes of its draws.
//!
//! Every candidate is made by the campaign's own generator and passes its guard, so a shrunk witness
//! is one that the campaign could have drawn.

mod reduce;
mod search;

use search::{Attempt, Search};

use crate::draws::Draws;
use crate::finding::{Example, FLAKY, TIMEOUT};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::lab::{Lab, take_sources};
use crate::target::{Pace, Target};
use crate::task::Shrink;
use crate::value::MAX_BYTES;

/// A hung call takes twice the time limit, and a runaway expression up to seconds, so each uses up
/// this many steps. Steps, unlike a clock, give the same witness on every machine.
const STEPS_OF_A_STALL: u64 = 500;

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
        let mut attempt = |given: Vec<Draws>, pace: Pace| -> Result<Attempt<Made>, Halt> {
            occasion -= 1;
            let mut draws = given.clone();
            let mut group = Group::new(index, occasion, draws.pop().unwrap_or_default()).of_source(source);
            let mut cases: Vec<_> =
                (first_source..).zip(draws).map(|(index, draws)| Group::new(index, occasion, draws)).collect();
            self.fill(&mut cases, host)?;
            take_sources(&mut group, &cases);
            let group = self.run_alone(relation, group, target, pace, host)?;
            let stalled = matches!(&group.verdict, Some(Verdict::Failed(failure)) if failure.kind == TIMEOUT || failure.message.contains(crate::expr::RUNAWAY));
            Ok(Attempt {
                tapes: cases
                    .iter()
                    .chain([&group])
                    .map(|made| made.draws.choices().unwrap_or_default().to_vec())
                    .collect(),
                steps: if stalled { STEPS_OF_A_STALL } else { 1 + group.notes().queries },
                witness: (self.finding_id(relation, &group).as_ref() == Some(&task.finding)).then_some((group, given)),
            })
        };

        let sources =
            (first_source..).take(self.source_count(relation)).map(|index| self.source_draws(index).recorded());
        let own = task.draws.as_deref().map_or_else(|| self.group_draws(relation, index).recorded(), Draws::replaying);
        let first = attempt(sources.chain([own]).collect(), Pace::Everything)?;
        let Some(witness) = first.witness else { return Ok(None) };
        let is_flaky = witness.0.verdict.as_ref().and_then(Verdict::finding).is_some_and(|(kind, _)| kind == FLAKY);
        let steps = if is_flaky { 0 } else { self.campaign().shrink_steps };
        let (mut smallest, draws) = Search::run(first.tapes, witness.clone(), steps, |scripts| {
            attempt(scripts.into_iter().map(Draws::scripted).collect(), Pace::Singly)
        })?;
        // A replay will run it in a whole batch, where its last bits may differ.
        if is_batched {
            smallest = attempt(draws, Pace::Everything)?.witness.unwrap_or(witness).0;
        }
        Ok(Some(Example::of(&smallest, MAX_BYTES)))
    }
}
