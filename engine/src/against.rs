//! Asks the programs of `[target] against` what the target was asked, in the groups that held.

use std::collections::HashMap;

use crate::batch::{self, Part};
use crate::campaign::Against;
use crate::expr::{Compiled, Program};
use crate::finding::Failure;
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::relation::boolean;
use crate::tally::Executions;
use crate::target::{Answer, Pace};
use crate::value::Value;

pub(crate) struct Comparison {
    names: Vec<String>,
    agree: Compiled,
}

impl Comparison {
    pub(crate) fn new(against: &Against, program: &Program) -> Self {
        Self {
            names: against.rivals.iter().map(|(name, _)| name.clone()).collect(),
            agree: program.get(&against.agree),
        }
    }

    pub(crate) fn run(&self, parts: &mut [Part<'_>], pace: Pace, host: &mut dyn Host) -> Result<Executions, Halt> {
        let mut executions = Executions::default();
        // A rival that hangs says nothing about a mutant, so nothing is put off for it.
        let pace = if pace == Pace::StopAtTimeout { Pace::Everything } else { pace };
        for (position, name) in self.names.iter().enumerate() {
            let held = parts.iter_mut().flat_map(|part| {
                let with_sources = part.relation.examiner().is_none();
                part.groups.iter_mut().filter(|group| group.held()).map(move |group| Held { group, with_sources })
            });
            let held: Vec<_> = held.collect();
            let (mut pairs, pairs_of_groups) = pair_up(&held);
            let inputs: Vec<_> = pairs.iter().map(|pair| pair.sources[0].clone()).collect();
            let replies = batch::call(host.rival(position)?, &inputs, &[], pace, &mut executions)?;
            for (pair, reply) in pairs.iter_mut().zip(replies) {
                match reply.answer {
                    Answer::Output(theirs) => pair.followup_outputs.push(theirs),
                    Answer::Rejected(_) => pair.verdict = Some(Verdict::Held),
                    Answer::Failed(failure) => pair.fail(blamed_on(name, &failure)),
                }
            }
            self.agree.evaluate(&mut pairs, host, |pair, agrees| {
                pair.verdict = boolean(agrees)?.then_some(Verdict::Held);
                Ok(())
            })?;
            held.into_iter()
                .zip(pairs_of_groups)
                .for_each(|(held, own)| conclude(held, &own, &pairs, (position, name)));
        }
        Ok(executions)
    }
}

struct Held<'a> {
    group: &'a mut Group,
    /// Whether its sources are compared too.
    with_sources: bool,
}

/// An open group for each distinct call, with its input and the target's output; and each group's share of them.
fn pair_up(held: &[Held<'_>]) -> (Vec<Group>, Vec<Vec<usize>>) {
    let (mut pairs, mut of_sources) = (Vec::new(), HashMap::new());
    let of_groups = held.iter().map(|Held { group, with_sources }| {
        let mut add = |input: &Value, ours: &Value| {
            let blank = Group::new(group.index, group.occasion, Default::default());
            pairs.push(Group { sources: vec![input.clone()], source_outputs: vec![ours.clone()], ..blank });
            pairs.len() - 1
        };
        let sources = (group.source_index()..).zip(group.sources.iter().zip(&group.source_outputs));
        let mut own: Vec<_> = sources
            .filter(|_| *with_sources)
            .map(|(index, (input, ours))| *of_sources.entry(index).or_insert_with(|| add(input, ours)))
            .collect();
        own.extend(group.followups.iter().zip(&group.followup_outputs).map(|(input, ours)| add(input, ours)));
        own
    });
    let of_groups = of_groups.collect();
    (pairs, of_groups)
}

fn conclude(Held { group, with_sources }: Held<'_>, own: &[usize], pairs: &[Group], (position, rival): (usize, &str)) {
    let calls = own.iter().map(|&at| &pairs[at]).enumerate();
    let Some((call, pair)) = calls.into_iter().find(|(_, pair)| !matches!(pair.verdict, Some(Verdict::Held))) else {
        return;
    };
    let cause = Some(format!("disagrees with {rival}").as_str().into());
    group.verdict = pair.verdict.clone().or(Some(Verdict::Violated { cause }));
    group.notes_mut().source_is_disputed = with_sources && call < group.sources.len();
    group.notes_mut().rival = Some(position);
    if let Some(theirs) = pair.followup_outputs.first() {
        let input = if group.notes().source_is_disputed { "source" } else { "follow-up" };
        group.remark(&format!("for the {input}, {rival} gives {}", theirs.preview(300)));
    }
}

fn blamed_on(rival: &str, failure: &Failure) -> Failure {
    let own = failure.cause.as_ref().and_then(Value::as_str).map(|cause| format!(": {cause}")).unwrap_or_default();
    Failure::new(failure.kind, Some(&format!("in {rival}{own}")), &failure.message)
}
