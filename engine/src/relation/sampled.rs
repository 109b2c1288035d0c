//! A relation with `samples`: each input runs many times, and its output is the list of what those runs gave.
//!
//! A group is violated only if two independent sets of samples both fail, each at the square root of the group's rate
//! of false alarms. That gives the same rate as one test would, without relying on the far tail of an approximation.

use super::{Relation, WrittenRelation};
use crate::batch;
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::noise::{Noise, Testing};
use crate::target::{Pace, Target};
use crate::value::Value;

pub(crate) struct SampledRelation {
    pub written: WrittenRelation,
    pub samples: usize,
    pub noise: Noise,
    pub allow_nan: bool,
}

impl SampledRelation {
    /// For each input, a list of outputs that begins with the one in `first`, if any. None if the group has ended.
    fn sample(
        &self,
        group: &mut Group,
        inputs: &[Value],
        first: &[Value],
        target: &mut dyn Target,
    ) -> Result<Option<Vec<Value>>, Halt> {
        let mut lists = Vec::new();
        for (position, input) in inputs.iter().enumerate() {
            let mut outputs = Vec::from_iter(first.get(position).cloned());
            let again = vec![input.clone(); self.samples - outputs.len()];
            let replies = batch::call(target, &again, &[], Pace::StopAtTimeout, &mut Default::default())?;
            group.notes_mut().queries += replies.len() as u64;
            for reply in replies {
                group.reach.extend(reply.reach.clone().filter(|reach| !group.reach.contains(reach)));
                outputs.extend(batch::receive(&reply.answer, self.allow_nan, group));
                if !group.is_open() {
                    return Ok(None);
                }
            }
            lists.push(outputs.into_iter().collect());
        }
        Ok(Some(lists))
    }

    /// Judges a group, with its rate shared among the tests that `expect` makes.
    fn test(&self, group: &mut Group, host: &mut dyn Host) -> Result<(), Halt> {
        let mut counting = [group.clone()];
        counting[0].notes_mut().testing = Some(Testing::counting());
        self.written.judge(&mut counting, host)?;
        let tests = counting[0].notes().testing.as_ref().map_or(0, Testing::made).max(1);
        group.notes_mut().testing = Some(Testing::at(self.noise.per_group().sqrt() / tests as f64));
        self.written.judge(std::slice::from_mut(group), host)
    }
}

impl Relation for SampledRelation {
    fn source_count(&self) -> usize {
        self.written.source_count()
    }

    fn screen(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.written.screen(groups, host)
    }

    fn search(&self, groups: &mut [Group], target: &mut dyn Target, _: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let (inputs, first) = (group.sources.clone(), std::mem::take(&mut group.source_outputs));
            group.source_outputs = self.sample(group, &inputs, &first, target)?.unwrap_or_default();
        }
        Ok(())
    }

    fn derive(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.written.derive(groups, host)
    }

    /// The follow-ups have one sample each so far.
    fn judge(&self, _: &mut [Group], _: &mut dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    fn review(&self, groups: &mut [Group], target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let (inputs, first) = (group.followups.clone(), std::mem::take(&mut group.followup_outputs));
            let Some(outputs) = self.sample(group, &inputs, &first, target)? else { continue };
            group.followup_outputs = outputs;
            self.test(group, host)?;
            // What fails without any test having rejected is no matter of chance.
            if !matches!(group.verdict, Some(Verdict::Violated { .. })) || rejections(group).is_empty() {
                continue;
            }
            group.verdict = None;
            let all = [&group.sources[..], &inputs].concat();
            let Some(mut outputs) = self.sample(group, &all, &[], target)? else { continue };
            group.followup_outputs = outputs.split_off(group.sources.len());
            group.source_outputs = outputs;
            self.test(group, host)?;
            if group.went_wrong() {
                rejections(group).iter().for_each(|rejection| group.remark(rejection));
                group.remark("an earlier set of samples failed too");
            }
        }
        Ok(())
    }
}

fn rejections(group: &mut Group) -> Vec<String> {
    group.notes_mut().testing.take().map(Testing::into_rejections).unwrap_or_default()
}
