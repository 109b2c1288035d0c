//! Runs groups in stages: screen, call the sources, derive, call the follow-ups, judge, confirm.
//!
//! Each stage covers the whole batch, so the target is asked twice a batch and not twice a group.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::campaign::{MAX_SOURCES, TargetSpec};
use crate::cores;
use crate::expr::Compiled;
use crate::finding::{FLAKY, Failure, NAN};
use crate::group::{Group, Spares, Verdict};
use crate::host::{Halt, Host};
use crate::relation::Relation;
use crate::tally::Executions;
use crate::target::{Answer, Pace, Reply, Target, Trouble};
use crate::value::Value;

/// The reason for skipping a group whose calls were cut short by [`Pace::StopAtTimeout`].
pub(crate) const PUT_OFF: &str = "put off";

/// The groups of one relation, each with its sources in place.
pub struct Part<'a> {
    pub position: u64,
    pub relation: &'a dyn Relation,
    pub groups: Vec<Group>,
}

/// What one batch leaves to the next on the same target.
#[derive(Default)]
pub struct Overlap {
    /// The sources that it ran beyond its own indices, for a relation that takes several.
    known: Known,
    pub(crate) spares: Spares,
}

type Known = BTreeMap<u64, (Value, Reply)>;

/// Gives every group of `parts` its verdict.
pub(crate) fn run(
    parts: &mut [Part<'_>],
    (spec, cores): (&TargetSpec, Option<&Compiled>),
    target: &mut dyn Target,
    pace: Pace,
    overlap: &mut Overlap,
    host: &mut dyn Host,
) -> Result<Executions, Halt> {
    let mut calls = Calls::new(parts, spec, target, pace);
    calls.take_over(std::mem::take(&mut overlap.known));
    for part in parts.iter_mut() {
        part.relation.screen(&mut part.groups, host)?;
    }
    cores.map(|cores| cores::reserve(cores, parts, |group| &group.sources, host)).transpose()?;
    calls.run_sources(parts)?;
    for part in parts.iter_mut() {
        part.relation.search(&mut part.groups, calls.target, host)?;
        part.relation.derive(&mut part.groups, host)?;
    }
    cores.map(|cores| cores::reserve(cores, parts, |group| &group.followups, host)).transpose()?;
    calls.run_followups(parts)?;
    for part in parts.iter_mut() {
        part.relation.judge(&mut part.groups, host)?;
        part.relation.review(&mut part.groups, calls.target, host)?;
    }
    let mut last_index = 0;
    for group in groups(parts) {
        calls.executions.run += group.notes().queries;
        last_index = last_index.max(group.index);
    }
    if spec.deterministic {
        calls.expose_flakes(parts)?;
    }
    overlap.known = calls.beyond(last_index);
    Ok(calls.executions)
}

/// Has each relation that examines its own findings do so.
pub(crate) fn confirm(
    parts: &mut [Part<'_>],
    target: &mut dyn Target,
    host: &mut dyn Host,
) -> Result<Executions, Halt> {
    let mut executions = Executions::default();
    for Part { relation, groups, .. } in parts {
        let Some(examiner) = relation.examiner() else { continue };
        for group in groups.iter_mut().filter(|group| group.went_wrong()) {
            let before = group.notes().queries;
            examiner.confirm(group, target, host)?;
            executions.run += group.notes().queries - before;
        }
    }
    Ok(executions)
}

fn groups<'p>(parts: &'p mut [Part<'_>]) -> impl Iterator<Item = &'p mut Group> {
    parts.iter_mut().flat_map(|part| &mut part.groups)
}

/// The calls of one batch, numbered in the order in which they were made.
struct Calls<'a> {
    spec: &'a TargetSpec,
    target: &'a mut dyn Target,
    pace: Pace,
    inputs: Vec<Value>,
    /// None for a call that was put off.
    replies: Vec<Option<Reply>>,
    first_index: u64,
    /// The call for each source index from `first_index` on, shared by all relations.
    source_calls: Vec<Option<usize>>,
    /// For each group: whether its sources were called, and the calls of its follow-ups.
    group_calls: Vec<(bool, Range<usize>)>,
    executions: Executions,
}

impl<'a> Calls<'a> {
    fn new(parts: &mut [Part<'_>], spec: &'a TargetSpec, target: &'a mut dyn Target, pace: Pace) -> Self {
        let count = parts.iter().map(|part| part.groups.len()).sum::<usize>();
        Self {
            spec,
            target,
            pace,
            inputs: Vec::with_capacity(2 * count),
            replies: Vec::with_capacity(2 * count),
            first_index: groups(parts).map(|group| group.index).min().unwrap_or(0),
            source_calls: Vec::with_capacity(count),
            group_calls: Vec::with_capacity(count),
            executions: Executions::default(),
        }
    }

    fn take_over(&mut self, known: Known) {
        // After a jump to other indices, what was known is of no use.
        for (index, (input, reply)) in known.range(self.first_index..self.first_index + MAX_SOURCES) {
            self.source_calls.resize((index - self.first_index) as usize, None);
            self.source_calls.push(Some(self.inputs.len()));
            self.inputs.push(input.clone());
            self.replies.push(Some(reply.clone()));
        }
    }

    fn beyond(&self, last_index: u64) -> Known {
        let later = (self.first_index..).zip(&self.source_calls).skip((last_index + 1 - self.first_index) as usize);
        later
            .filter_map(|(index, &call)| Some((index, (self.inputs[call?].clone(), self.replies[call?].clone()?))))
            .collect()
    }

    fn slots(&self, group: &Group) -> Range<usize> {
        let first = (group.index - self.first_index) as usize;
        first..first + group.sources.len()
    }

    fn calls_of_sources(&self, group: &Group) -> impl Iterator<Item = usize> + use<'_> {
        self.source_calls[self.slots(group)].iter().flatten().copied()
    }

    fn run_sources(&mut self, parts: &mut [Part<'_>]) -> Result<(), Halt> {
        for group in groups(parts) {
            self.group_calls.push((group.is_open(), 0..0));
            if group.is_open() {
                let slots = self.slots(group);
                self.source_calls.resize(self.source_calls.len().max(slots.end), None);
                if !group.source_outputs.is_empty() {
                    continue;
                }
                for (call, source) in self.source_calls[slots].iter_mut().zip(&group.sources) {
                    call.get_or_insert_with(|| {
                        source.push_onto(&mut self.inputs);
                        self.inputs.len() - 1
                    });
                }
            }
        }
        self.answer_new_inputs(&[])?;
        for group in groups(parts).filter(|group| group.is_open() && group.source_outputs.is_empty()) {
            self.deliver(self.calls_of_sources(group), group, |group| &mut group.source_outputs);
        }
        Ok(())
    }

    fn run_followups(&mut self, parts: &mut [Part<'_>]) -> Result<(), Halt> {
        let mut repeats = Vec::new();
        for (group, (_, calls)) in groups(parts).zip(&mut self.group_calls).filter(|(group, _)| group.is_open()) {
            let first = self.inputs.len() - self.replies.len();
            repeats.extend((0..group.followups.len()).filter(|&at| is_repeat(group, at)).map(|at| first + at));
            *calls = self.inputs.len()..self.inputs.len() + group.followups.len();
            group.followups.iter().for_each(|followup| followup.push_onto(&mut self.inputs));
        }
        self.answer_new_inputs(&repeats)?;
        for (group, (_, calls)) in groups(parts).zip(&self.group_calls).filter(|(group, _)| group.is_open()) {
            self.deliver(calls.clone(), group, |group| &mut group.followup_outputs);
        }
        Ok(())
    }

    fn answer_new_inputs(&mut self, repeats: &[usize]) -> Result<(), Halt> {
        let replies = call(self.target, &self.inputs[self.replies.len()..], repeats, self.pace, &mut self.executions)?;
        self.replies.extend(replies.into_iter().map(Some));
        self.replies.resize(self.inputs.len(), None);
        Ok(())
    }

    /// Puts the outputs of `calls` in a list of the group. If one has none, closes the group: a failure outranks a skip.
    fn deliver(
        &self,
        calls: impl Iterator<Item = usize>,
        group: &mut Group,
        list: impl Fn(&mut Group) -> &mut Vec<Value>,
    ) {
        list(group).clear();
        list(group).reserve_exact(calls.size_hint().1.unwrap_or(0));
        for call in calls {
            let Some(reply) = &self.replies[call] else { return group.skip(PUT_OFF) };
            if let Some(reach) = &reply.reach {
                group.reach.push(reach.clone());
            }
            if let Some(inner) = &reply.inner {
                group.notes_mut().inner.push(inner.clone());
            }
            match usable(&reply.answer, self.spec.allow_nan) {
                Some(output) => output.push_onto(list(group)),
                None => close(&reply.answer, group).into_iter().for_each(|shown| list(group).push(shown)),
            }
            if matches!(group.verdict, Some(Verdict::Failed(_))) {
                break;
            }
        }
    }

    /// Repeats the calls of every group that went wrong. One that answers otherwise makes it flaky.
    fn expose_flakes(&mut self, parts: &mut [Part<'_>]) -> Result<(), Halt> {
        let (mut suspects, is_proven) = (Vec::new(), self.target.fixed_batch().is_some());
        let groups = parts.iter_mut().flat_map(|part| {
            let is_examined = part.relation.examiner().is_some();
            part.groups.iter_mut().map(move |group| (group, is_examined))
        });
        for ((group, _), (called, followup_calls)) in groups.zip(&self.group_calls).filter(|((_, it), _)| !it) {
            if let Some(failure) = repeated_input_disagrees(group) {
                group.fail(failure);
            } else if *called && !is_proven && group.went_wrong() {
                let calls = self.calls_of_sources(group).chain(followup_calls.clone());
                suspects.push((calls.filter(|&call| self.is_worth_repeating(call)).collect::<Vec<_>>(), group));
            }
        }
        let repeated: BTreeMap<_, _> =
            suspects.iter().flat_map(|(calls, _)| calls).map(|&call| (call, self.inputs[call].clone())).collect();
        let inputs: Vec<_> = repeated.values().cloned().collect();
        let all: Vec<_> = (0..inputs.len()).collect();
        let again = call(self.target, &inputs, &all, Pace::Everything, &mut self.executions)?;
        let again: BTreeMap<_, _> = repeated.into_keys().zip(again).collect();
        for (calls, group) in suspects {
            let mut answers = calls
                .iter()
                .filter_map(|call| Some((*call, &self.replies[*call].as_ref()?.answer, &again.get(call)?.answer)));
            // A mutant that spoils its memory may die in one way and then in another, and is no less dead for that.
            let both_kill = |a: &Answer, b: &Answer| {
                group.is_on_a_mutant && matches!((a, b), (Answer::Failed(_), Answer::Failed(_)))
            };
            if let Some((call, first, second)) = answers.find(|(_, a, b)| !(a.agrees_with(b) || both_kill(a, b))) {
                group.fail(flaky(&self.inputs[call], &first.summary(), &second.summary()));
            }
        }
        Ok(())
    }

    fn is_worth_repeating(&self, call: usize) -> bool {
        self.replies[call]
            .as_ref()
            .is_some_and(|reply| !matches!(reply.trouble, Some(Trouble::FailedAlone | Trouble::AtLimit)))
    }
}

/// The output to show for an answer. Closes the group unless that is one to judge.
pub(crate) fn receive(answer: &Answer, allow_nan: bool, group: &mut Group) -> Option<Value> {
    usable(answer, allow_nan).cloned().or_else(|| close(answer, group))
}

#[inline(always)]
fn usable(answer: &Answer, allow_nan: bool) -> Option<&Value> {
    match answer {
        Answer::Output(output) if allow_nan || !output.holds_nan() => Some(output),
        _ => None,
    }
}

fn close(answer: &Answer, group: &mut Group) -> Option<Value> {
    match answer {
        Answer::Output(output) => {
            group.fail(Failure::new(NAN, None, "an output holds NaN, and `allow_nan` is not set"));
            Some(output.clone())
        }
        Answer::Rejected(reason) => {
            group.verdict.get_or_insert_with(|| Verdict::Skipped(reason.clone().into()));
            Some(Value::Null)
        }
        Answer::Failed(failure) => {
            group.verdict = Some(Verdict::Failed(failure.clone()));
            None
        }
    }
}

pub(crate) fn call(
    target: &mut dyn Target,
    inputs: &[Value],
    repeats: &[usize],
    pace: Pace,
    executions: &mut Executions,
) -> Result<Vec<Reply>, Halt> {
    if inputs.is_empty() {
        return Ok(Vec::new());
    }
    let replies = target.call_with_repeats(inputs, repeats, pace)?;
    let reused = replies.iter().filter(|reply| reply.reused).count();
    executions.run += (replies.len() - reused) as u64;
    executions.reused += reused as u64;
    for trouble in replies.iter().filter_map(|reply| reply.trouble) {
        executions.at_limit += u64::from(trouble == Trouble::AtLimit);
        executions.recovered += u64::from(trouble == Trouble::Recovered);
    }
    Ok(replies)
}

/// Whether a follow-up asks again what a source of its group, or the follow-up before it, has asked.
fn is_repeat(group: &Group, position: usize) -> bool {
    let mut earlier = group.sources.iter().chain(group.followups[..position].last());
    earlier.any(|input| input.is_identical(&group.followups[position]))
}

/// A follow-up that equals a source is a repeated call that cost nothing extra.
fn repeated_input_disagrees(group: &Group) -> Option<Failure> {
    if !matches!(group.verdict, Some(Verdict::Held | Verdict::Violated { .. })) {
        return None;
    }
    group.followups.iter().zip(&group.followup_outputs).find_map(|(followup, second)| {
        let position = group.sources.iter().position(|source| source.is_identical(followup))?;
        let first = &group.source_outputs[position];
        (first != second).then(|| flaky(followup, &first.preview(200), &second.preview(200)))
    })
}

fn flaky(input: &Value, first: &str, second: &str) -> Failure {
    let input = input.preview(200);
    Failure::new(
        FLAKY,
        None,
        format!(
            "for {input} the target gave {first}, and then {second}\nIf that is meant, set `deterministic = false`."
        ),
    )
}
