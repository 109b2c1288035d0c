//! Relations, as the stages of a batch call them.

mod written;

pub(crate) use written::{WrittenRelation, boolean};

use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::target::Target;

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
}

/// Stands in for the relations of a campaign that measures its sources alone.
pub(crate) struct SourcesAlone;

impl Relation for SourcesAlone {
    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().filter(|group| group.is_open()).for_each(|group| group.verdict = Some(Verdict::Held));
        Ok(())
    }
}
