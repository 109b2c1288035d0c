//! Shrinks a witness by editing the tapes of its draws.
//!
//! Every candidate is made by the campaign's own generator and passes its guard, so a shrunk witness
//! is one that the campaign could have drawn.

mod search;

use search::{Attempt, Search};

use crate::draws::Draws;
use crate::finding::{Example, FLAKY, TIMEOUT};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::lab::{Lab, take_sources};
use crate::target::Target;
use crate::value::MAX_BYTES;

/// A hung call takes twice the time limit, and a runaway expression up to seconds, so each uses up
/// this many steps. Steps, unlike a clock, give the same witness on every machine.
const STEPS_OF_A_STALL: u64 = 500;

impl Lab {
    /// The smallest group found that has the given finding; none if the witness does not show it again.
    pub fn shrink(
        &self,
        relation: u64,
        index: u64,
        finding: &str,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Option<Example>, Halt> {
        let mut occasion = u64::MAX;
        // The last of `draws` is the relation's, and the others are the sources'.
        let mut attempt = |mut draws: Vec<Draws>| -> Result<Attempt<Group>, Halt> {
            occasion -= 1;
            let mut group = Group::new(index, occasion, draws.pop().unwrap_or_default());
            let mut cases: Vec<_> =
                (index..).zip(draws).map(|(index, draws)| Group::new(index, occasion, draws)).collect();
            self.sources().make(&mut cases, host)?;
            take_sources(&mut group, &cases);
            let group = self.run_alone(relation, group, target, host)?;
            let stalled = matches!(&group.verdict, Some(Verdict::Failed(failure)) if failure.kind == TIMEOUT || failure.message.contains(crate::expr::RUNAWAY));
            Ok(Attempt {
                tapes: cases
                    .iter()
                    .chain([&group])
                    .map(|made| made.draws.choices().unwrap_or_default().to_vec())
                    .collect(),
                steps: if stalled { STEPS_OF_A_STALL } else { 1 },
                witness: (self.finding_id(relation, &group).as_deref() == Some(finding)).then_some(group),
            })
        };

        let sources = (index..).take(self.source_count(relation)).map(|index| self.source_draws(index));
        let first = attempt(sources.chain([self.group_draws(relation, index)]).map(Draws::recorded).collect())?;
        let Some(witness) = first.witness else { return Ok(None) };
        let is_flaky = witness.verdict.as_ref().and_then(Verdict::finding).is_some_and(|(kind, _)| kind == FLAKY);
        let steps = if is_flaky { 0 } else { self.campaign().shrink_steps };
        let smallest = Search::run(first.tapes, witness, steps, |scripts| {
            attempt(scripts.into_iter().map(Draws::scripted).collect())
        })?;
        Ok(Some(Example::of(&smallest, MAX_BYTES)))
    }
}
