//! Chains of relations' transforms, kept valid by DeepHunter's rule and judged against the original source.
//!
//! A chain is all on its group's tape: for each earlier step a 1, its relation and its draws, then a 0 and the draws
//! of the group's own relation. So a finding replays and shrinks without the queue that led to it.

use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, Followups, RelationKind, RelationSpec};
use morphgrid_engine::draws::{Draws, Number};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::Relation;
use morphgrid_engine::target::Target;
use morphgrid_engine::value::Value;

use super::Options;
use crate::scores::{as_numbers, distance, range};
use crate::search;

pub(super) const INVALID: &str = "invalid mutation";
const SAME_LABEL: [&str; 4] =
    ["argmax(fy)==argmax(fx)", "argmax(fx)==argmax(fy)", "same_label(fy,fx)", "same_label(fx,fy)"];

/// Where a chain has got to.
#[derive(Clone)]
pub(super) struct Link {
    pub value: Value,
    /// The source after the chain's affine step alone, which is what the bounds are measured from.
    pub reference: Value,
}

impl Link {
    pub(super) fn at_source(source: &Value) -> Self {
        Self { value: source.clone(), reference: source.clone() }
    }
}

pub(super) struct Step {
    pub name: String,
    relation: Arc<dyn Relation>,
    pub is_affine: bool,
    /// Steps can follow one another only if they expect the same, which this stands for.
    family: Option<String>,
    /// A search is too dear to repeat or to retry, so it can only end a chain.
    pub is_a_search: bool,
}

pub(super) struct Steps {
    pub all: Vec<Step>,
    most: usize,
    l0: f64,
    linf: f64,
    has_labels: bool,
}

fn family(relation: &RelationSpec) -> Option<String> {
    let written = match &relation.kind {
        RelationKind::Written(written) => written,
        RelationKind::Composite(_) => return None,
        RelationKind::Tool(usage) => return search::offers(usage).then(|| SAME_LABEL[0].into()),
    };
    let expect = written.expect.as_ref().map(|expect| expect.text()).unwrap_or_default();
    // One that reads a `let` speaks of one step, and not of a chain.
    let words: Vec<_> = expect.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let reads_a_let = written.lets.iter().any(|(name, _)| words.contains(&name.as_str()));
    let expect = expect.replace(char::is_whitespace, "");
    (matches!(written.followups, Some((Followups::One, _))) && !reads_a_let)
        .then(|| if SAME_LABEL.contains(&&*expect) { SAME_LABEL[0].into() } else { expect })
}

impl Steps {
    pub(super) fn new(options: &Options, campaign: &Campaign, relations: &[Arc<dyn Relation>]) -> Self {
        let all =
            campaign.relations.iter().zip(relations).zip(&options.affine).map(|((spec, relation), &is_affine)| Step {
                name: spec.name.clone(),
                relation: relation.clone(),
                is_affine,
                family: family(spec),
                is_a_search: spec.written().is_none(),
            });
        Self {
            all: all.collect(),
            most: options.steps,
            l0: options.l0,
            linf: options.linf,
            has_labels: campaign.sources.labels.is_some(),
        }
    }

    pub(super) fn has_affine(&self, chain: &[u16]) -> bool {
        chain.iter().any(|&step| self.all[usize::from(step)].is_affine)
    }

    pub(super) fn can_follow(&self, chain: &[u16], next: usize) -> bool {
        let (Some(&last), next) = (chain.last(), &self.all[next]) else { return true };
        let last = &self.all[usize::from(last)];
        let is_akin = last.family.is_some() && last.family == next.family && !last.is_a_search;
        is_akin && chain.len() < self.most && !(next.is_affine && self.has_affine(chain))
    }

    pub(super) fn describe(&self, earlier: &[u16], last: usize) -> Option<String> {
        let names =
            earlier.iter().map(|&step| usize::from(step)).chain([last]).map(|step| self.all[step].name.as_str());
        (!earlier.is_empty()).then(|| format!("the follow-up is made by {}", names.collect::<Vec<_>>().join(", then ")))
    }

    /// Applies one relation to where each open group's chain has got to, and skips those that it makes invalid.
    /// The groups' draws must be recorded.
    pub(super) fn take(
        &self,
        step: usize,
        groups: &mut [Group],
        links: &mut [Link],
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<(), Halt> {
        let Step { relation, is_affine, .. } = &self.all[step];
        let drawn_before: Vec<_> = groups.iter().map(|group| group.draws.choices().map_or(0, <[_]>::len)).collect();
        let exchange = |groups: &mut [Group], links: &mut [Link]| {
            let pairs =
                groups.iter_mut().zip(links).filter_map(|(group, link)| Some((group.sources.first_mut()?, link)));
            pairs.for_each(|(source, link)| std::mem::swap(source, &mut link.value));
        };
        exchange(groups, links);
        relation.screen(groups, host)?;
        relation.search(groups, target, host)?;
        relation.derive(groups, host)?;
        exchange(groups, links);

        let (mut twins, mut moved) = (Vec::new(), Vec::new());
        for (at, (group, link)) in groups.iter().zip(links.iter_mut()).enumerate() {
            let Some(followup) = group.followups.first().filter(|_| group.is_open()) else { continue };
            if *is_affine && link.value.is_identical(&link.reference) {
                link.reference = followup.clone();
            } else if *is_affine {
                let draws =
                    Draws::scripted(group.draws.numbers().into_iter().flatten().skip(drawn_before[at]).collect());
                let (sources, source_outputs) = (vec![link.reference.clone()], group.source_outputs.clone());
                twins.push(Group {
                    sources,
                    source_outputs,
                    notes: group.notes.clone(),
                    ..Group::new(group.index, group.occasion, draws)
                });
                moved.push(at);
            }
            link.value = followup.clone();
        }
        relation.derive(&mut twins, host)?;
        for (at, twin) in moved.into_iter().zip(twins) {
            links[at].reference = twin.followups.into_iter().next().unwrap_or_else(|| groups[at].sources[0].clone());
        }
        for (group, link) in groups.iter_mut().zip(links).filter(|(group, _)| group.is_open()) {
            // Each of several follow-ups has its own affine step, and so no reference to be held against.
            let checked = if *is_affine { &group.followups[..group.followups.len().min(1)] } else { &group.followups };
            if !checked.iter().all(|followup| self.is_within_bounds(followup, &link.reference)) {
                group.verdict = Some(Verdict::Skipped(INVALID.into()));
            }
        }
        Ok(())
    }

    /// Few elements may change by any amount, and many only by a little. What is not numbers has no such bounds.
    fn is_within_bounds(&self, followup: &Value, reference: &Value) -> bool {
        let numbers = |value| as_numbers(value, reference, self.has_labels);
        let reference_numbers = (self.linf < 1.0).then(|| numbers(reference)).flatten();
        let Some((reference, followup)) = reference_numbers.and_then(|it| Some((it, numbers(followup)?))) else {
            return true;
        };
        distance(&followup, &reference).is_some_and(|(changed, widest)| {
            let (least, most) = range(&reference);
            changed == 0
                || (changed as f64) < self.l0 * reference.size() as f64
                || f64::from(widest) < self.linf * f64::from(most - least)
        })
    }

    /// Takes the earlier steps that an open group's tape has, and gives where they lead and which they were.
    pub(super) fn follow_tape(
        &self,
        group: &mut Group,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<(Link, Vec<u16>), Halt> {
        let (mut link, mut chain) = ([Link::at_source(&group.sources[0])], Vec::new());
        while group.is_open() && group.draws.int_or(0, 1, |_| 0) == 1 {
            let step = group.draws.int_or(0, self.all.len() as i128 - 1, |_| 0) as usize;
            if self.can_follow(&chain, step) {
                self.take(step, std::slice::from_mut(group), &mut link, target, host)?;
            } else {
                group.verdict = Some(Verdict::Skipped(INVALID.into()));
            }
            (group.lets, group.followups) = Default::default();
            chain.push(step as u16);
        }
        let [link] = link;
        Ok((link, chain))
    }
}

/// The start of a tape on which `step` is an earlier one.
pub(super) fn earlier(step: usize) -> [Number; 2] {
    [Number::Int(1), Number::Int(step as i128)]
}

/// Between the earlier steps and the last.
pub(super) const LAST: Number = Number::Int(0);

/// Stands in for the relation that is a chain's last step.
pub(super) struct Chain {
    pub steps: Arc<Steps>,
    pub last: usize,
}

impl Relation for Chain {
    /// A group that comes with its follow-up has been made from the queue, more quickly and to the same end.
    fn search(&self, groups: &mut [Group], target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        let is_to_be_made = |group: &Group| group.is_open() && group.followups.is_empty() && group.lets.is_empty();
        for groups in
            groups.chunk_by_mut(|a, b| is_to_be_made(a) == is_to_be_made(b)).filter(|it| is_to_be_made(&it[0]))
        {
            let mut links = Vec::new();
            for group in groups.iter_mut() {
                if group.draws.choices().is_none() {
                    group.draws = std::mem::take(&mut group.draws).recorded();
                }
                let (link, chain) = self.steps.follow_tape(group, target, host)?;
                if group.is_open() && !self.steps.can_follow(&chain, self.last) {
                    group.verdict = Some(Verdict::Skipped(INVALID.into()));
                }
                self.steps.describe(&chain, self.last).inspect(|chain| group.remark(chain));
                links.push(link);
            }
            self.steps.take(self.last, groups, &mut links, target, host)?;
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.steps.all[self.last].relation.judge(groups, host)
    }
}
