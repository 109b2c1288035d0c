//! A relation given as `when`, `let`, `followup`, `expect` and `cause`.

use super::{Relation, SourcesAlone};
use crate::campaign::{Followups, Written};
use crate::expr::{Compiled, Local, Program};
use crate::group::{self, Group, Verdict};
use crate::host::{Halt, Host};
use crate::value::Value;

/// A cause stands in a finding's title, and in every tally that has the finding.
const MAX_CAUSE_BYTES: usize = 4 << 10;

pub(crate) struct WrittenRelation {
    sources: usize,
    when: Option<Compiled>,
    lets: Vec<Compiled>,
    followups: Option<(Followups, Compiled)>,
    expect: Option<Compiled>,
    cause: Option<Compiled>,
}

impl WrittenRelation {
    pub(crate) fn new(written: &Written, program: &Program) -> Self {
        Self {
            sources: written.sources,
            when: written.when.as_ref().map(|when| program.get(when)),
            lets: written.lets.iter().map(|(_, expression)| program.get(expression)).collect(),
            followups: written.followups.as_ref().map(|(shape, expression)| (*shape, program.get(expression))),
            expect: written.expect.as_ref().map(|expect| program.get(expect)),
            cause: written.cause.as_ref().map(|cause| program.get(cause)),
        }
    }

    fn guard(&self, outputs_known: bool, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        let Some(when) = self.when.as_ref().filter(|when| when.reads_source_outputs() == outputs_known) else {
            return Ok(());
        };
        when.evaluate(groups, host, |group, passes| {
            if !boolean(passes)? {
                group.verdict = Some(Verdict::Skipped("when".into()));
            }
            Ok(())
        })
    }
}

impl Relation for WrittenRelation {
    fn source_count(&self) -> usize {
        self.sources
    }

    fn screen(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.guard(false, groups, host)
    }

    fn derive(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.guard(true, groups, host)?;
        for named in &self.lets {
            named.evaluate(groups, host, |group, value| {
                group.lets.push(value);
                Ok(())
            })?;
        }
        let Some((shape, followups)) = &self.followups else { return Ok(()) };
        followups.evaluate(
            groups,
            host,
            #[inline(always)]
            |group, made| {
                match (shape, made.into_sendable()?) {
                    (Followups::One, followup) => group::set_to(&mut group.followups, followup),
                    (Followups::Many, Value::List(followups)) => followups[..].clone_into(&mut group.followups),
                    (Followups::Many, other) => {
                        return Err(format!("it must give a list, and gave {}", other.preview(80)));
                    }
                }
                Ok(())
            },
        )
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        let Some(expect) = &self.expect else { return SourcesAlone.judge(groups, host) };
        // A violated group stays open until its cause is known.
        expect.evaluate(
            groups,
            host,
            #[inline(always)]
            |group, holds| {
                group.verdict = boolean(holds)?.then_some(Verdict::Held);
                Ok(())
            },
        )?;
        if let Some(cause) = &self.cause {
            cause.evaluate(groups, host, |group, cause| {
                let cause = cause.into_sendable()?;
                if cause.size() > MAX_CAUSE_BYTES {
                    return Err(format!("a cause takes at most {MAX_CAUSE_BYTES} bytes"));
                }
                group.verdict = Some(Verdict::Violated { cause: Some(cause) });
                Ok(())
            })?;
        }
        groups
            .iter_mut()
            .filter(|group| group.is_open())
            .for_each(|group| group.verdict = Some(Verdict::Violated { cause: None }));
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn boolean(value: Local) -> Result<bool, String> {
    match value {
        Local::Plain(Value::Bool(flag)) => Ok(flag),
        other => Err(format!("it must give True or False, and gave {}", other.into_value()?.preview(80))),
    }
}
