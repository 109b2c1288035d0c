//! Relations, as the stages of a batch call them.

mod composite;
mod local;
mod sampled;
mod written;

pub(crate) use composite::CompositeRelation;
pub(crate) use local::LocalRelation;
pub(crate) use sampled::SampledRelation;
pub(crate) use written::{WrittenRelation, boolean};

use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::target::Target;
use crate::value::Value;

/// Each method works on the open groups of a batch, and closes a group by giving it a verdict.
pub trait Relation: Send + Sync {
    /// How many consecutive source indices a group takes.
    fn source_count(&self) -> usize {
        1
    }

    /// Skips what can be skipped before the target runs.
    fn screen(&self, _groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    /// Makes follow-ups by asking the target, and counts its calls in [`crate::group::Notes::queries`].
    fn search(&self, _groups: &mut [Group], _target: &mut dyn Target, _host: &mut dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    /// Makes the follow-ups, with the sources' outputs at hand.
    fn derive(&self, _groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    /// Closes every group that is still open.
    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt>;

    /// May change a verdict by asking the target again, and counts its calls as [`Relation::search`] does.
    fn review(&self, _groups: &mut [Group], _target: &mut dyn Target, _host: &mut dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    fn examiner(&self) -> Option<&dyn Examiner> {
        None
    }
}

/// For a relation whose inputs have a language of their own, which it understands better than a tape of draws does.
///
/// To be replayed, a group comes with its sources and follow-ups in place, and the relation must keep those. Rivals
/// are asked about its follow-ups only.
pub trait Examiner {
    /// Gives a group that went wrong its last verdict, with a class and files if that is still a finding. It takes the
    /// place of repeating the calls, and counts its own in [`crate::group::Notes::queries`].
    fn confirm(&self, group: &mut Group, target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt>;

    /// Smaller inputs with the same finding, in about so many `steps`. The witness has its draws from their start.
    fn reduce(&self, witness: &Group, steps: u64, target: &mut dyn Target, host: &mut dyn Host)
    -> Result<Inputs, Halt>;
}

pub struct Inputs {
    pub sources: Vec<Value>,
    /// If there are none, they are derived anew.
    pub followups: Vec<Value>,
}

/// Stands in for the relations of a campaign that measures its sources alone.
pub(crate) struct SourcesAlone;

impl Relation for SourcesAlone {
    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().filter(|group| group.is_open()).for_each(|group| group.verdict = Some(Verdict::Held));
        Ok(())
    }
}
