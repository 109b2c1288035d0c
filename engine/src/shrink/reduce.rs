//! Shrinks a witness whose relation edits the inputs itself.

use crate::finding::Example;
use crate::host::{Halt, Host};
use crate::lab::Lab;
use crate::relation::{Examiner, Inputs};
use crate::target::Target;
use crate::task::{Replay, Shrink};
use crate::value::MAX_BYTES;

impl Lab {
    pub(super) fn reduce(
        &self,
        examiner: &dyn Examiner,
        task: &Shrink,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Option<Example>, Halt> {
        if self.campaign().shrink_steps == 0 {
            return Ok(None);
        }
        let &Shrink { relation, index, .. } = task;
        let shows_it = |group: &_| self.finding_id(relation, group).as_ref() == Some(&task.finding);
        let replay = Replay { relation, index, ..Replay::default() };
        let Some(mut witness) = Some(self.run_again(&replay, target, host)?).filter(shows_it) else { return Ok(None) };
        witness.draws = self.group_draws(relation, index);
        let Inputs { sources, followups } = examiner.reduce(&witness, self.campaign().shrink_steps, target, host)?;
        // What is reported has come through the same stages as a replay will.
        let reduced = self.run_again(&Replay { sources: Some(sources), followups, ..replay }, target, host)?;
        Ok(Some(Example::of(if shows_it(&reduced) { &reduced } else { &witness }, MAX_BYTES)))
    }
}
