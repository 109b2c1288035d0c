//! A chain of relations of which only the ends are run.
//!
//! Where the last output is not as expected, the inputs in between are run after all, and each link is judged by its
//! own `expect`. So a composite is violated only where one of its parts is, however errors add up along the way.

use std::mem::take;

use super::{Relation, WrittenRelation};
use crate::campaign::Composite;
use crate::expr::{Compiled, Local, Program};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::target::{Answer, Pace, Target};
use crate::value::{Tolerance, Value};

pub(crate) struct CompositeRelation {
    links: Vec<Link>,
    judge: Option<usize>,
    tolerance: Option<Tolerance>,
}

struct Link {
    name: String,
    relation: WrittenRelation,
    prediction: Option<Compiled>,
    /// Where its own lie among a group's `lets`. Its follow-up and the expected output come next.
    lets: std::ops::Range<usize>,
}

fn plain(local: &Local) -> Value {
    local.clone().into_sendable().unwrap_or(Value::Null)
}

impl CompositeRelation {
    pub(crate) fn new(composite: &Composite, program: &Program) -> Self {
        let mut start = 0;
        let links = composite.links.iter().map(|link| {
            let lets = start..start + link.written.lets.len();
            start = lets.end + 2;
            let prediction = link.prediction.as_ref().map(|prediction| program.get(prediction));
            Link { name: link.name.clone(), relation: WrittenRelation::new(&link.written, program), prediction, lets }
        });
        Self { links: links.collect(), judge: composite.judge, tolerance: composite.tolerance }
    }

    /// The group as the link at `position` sees it, as far as the links before have been derived.
    fn before(&self, position: usize, group: &Group) -> Group {
        let mut own =
            Group { is_on_a_mutant: group.is_on_a_mutant, ..Group::new(group.index, group.occasion, <_>::default()) };
        (own.sources, own.source_outputs) = match self.links[position].lets.start {
            0 => (group.sources.clone(), group.source_outputs.clone()),
            start => (vec![plain(&group.lets[start - 2])], vec![plain(&group.lets[start - 1])]),
        };
        group.notes().label.iter().for_each(|label| own.notes_mut().label = Some(label.clone()));
        own
    }

    /// Likewise once it has been derived, with the ends of the whole chain as its follow-ups.
    fn after(&self, position: usize, group: &Group) -> Group {
        let (followups, followup_outputs) = (group.followups.clone(), group.followup_outputs.clone());
        Group {
            lets: group.lets[self.links[position].lets.clone()].to_vec(),
            followups,
            followup_outputs,
            ..self.before(position, group)
        }
    }

    fn judge_each_link(
        &self,
        group: &mut Group,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Verdict, Halt> {
        let between =
            Vec::from_iter(self.links[..self.links.len() - 1].iter().map(|link| plain(&group.lets[link.lets.end])));
        let (replies, mut outputs) = (target.call(&between, Pace::Everything)?, group.source_outputs.clone());
        group.notes_mut().queries += between.len() as u64;
        for reply in replies {
            group.reach.extend(reply.reach);
            match reply.answer {
                Answer::Output(output) => outputs.push(output),
                Answer::Rejected(reason) => return Ok(Verdict::Skipped(reason.into())),
                Answer::Failed(failure) => return Ok(Verdict::Failed(failure)),
            }
        }
        for (position, link) in self.links.iter().enumerate() {
            let mut own = [Group { source_outputs: vec![outputs[position].clone()], ..self.after(position, group) }];
            if let Some(followup) = between.get(position) {
                (own[0].followups, own[0].followup_outputs) =
                    (vec![followup.clone()], vec![outputs[position + 1].clone()]);
            }
            link.relation.judge(&mut own, host)?;
            if own[0].went_wrong() {
                let [from, to] =
                    [&own[0].source_outputs, &own[0].followup_outputs].map(|it| it.first().map(|it| it.preview(120)));
                group.remark(&format!(
                    "its link {} breaks, where the output goes from {} to {}",
                    link.name,
                    from.unwrap_or_default(),
                    to.unwrap_or_default()
                ));
                return Ok(own[0].verdict.take().unwrap_or(Verdict::Held));
            }
        }
        Ok(Verdict::Held)
    }
}

impl Relation for CompositeRelation {
    fn derive(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        for (position, link) in self.links.iter().enumerate() {
            let mut open = Vec::from_iter(groups.iter_mut().filter(|group| group.is_open()));
            let mut own = Vec::from_iter(
                open.iter_mut().map(|it| Group { draws: take(&mut it.draws), ..self.before(position, it) }),
            );
            link.relation.screen(&mut own, host)?;
            link.relation.derive(&mut own, host)?;
            if let Some(prediction) = &link.prediction {
                prediction.evaluate(&mut own, host, |own, expected| {
                    expected.into_sendable().map(|it| own.source_outputs = vec![it])
                })?;
            }
            for (group, mut own) in open.into_iter().zip(own) {
                (group.draws, group.verdict) = (own.draws, own.verdict);
                group.lets.append(&mut own.lets);
                if group.is_open() {
                    let followup = own.followups.first().cloned().unwrap_or(Value::Null);
                    group.lets.extend([followup, own.source_outputs.swap_remove(0)].map(Local::Plain));
                    group.followups = own.followups;
                }
            }
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        let open = Vec::from_iter(groups.iter_mut().filter(|group| group.is_open()));
        let holds = match self.judge {
            Some(position) => {
                let mut own = Vec::from_iter(open.iter().map(|group| self.after(position, group)));
                self.links[position].relation.judge(&mut own, host)?;
                Vec::from_iter(own.iter().map(Group::held))
            }
            None => Vec::from_iter(open.iter().map(|group| {
                let (expected, output) = (plain(&group.lets[group.lets.len() - 1]), &group.followup_outputs[0]);
                match self.tolerance {
                    None => expected == *output,
                    // As floats, two large integers may be one.
                    Some(Tolerance { relative: 0.0, absolute: 0.0 }) => expected.order(output).is_eq(),
                    Some(tolerance) => tolerance.admits(&expected, output),
                }
            })),
        };
        for (group, holds) in open.into_iter().zip(holds) {
            group.verdict = Some(if holds { Verdict::Held } else { Verdict::Violated { cause: None } });
        }
        Ok(())
    }

    fn review(&self, groups: &mut [Group], target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| matches!(group.verdict, Some(Verdict::Violated { .. }))) {
            group.verdict = Some(self.judge_each_link(group, target, host)?);
        }
        Ok(())
    }
}
