//! A campaign made ready to run: its sources loaded and its expressions compiled.

use std::ops::Range;

pub use crate::batch::Overlap;
use crate::batch::{self, Part};
use crate::campaign::{Campaign, RelationKind};
use crate::draws::{Draws, Number, Streams};
use crate::expr::Program;
use crate::files::Files;
use crate::finding::{self, Example};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::relation::{Relation, SourcesAlone, WrittenRelation};
use crate::sources::{self, Sources};
use crate::tally::{Executions, Tally};
use crate::target::{Pace, Target};
use crate::task::{RelationPlan, Replay, Shown};
use crate::tool::{self, Tool};
use crate::value::{MAX_BYTES, Value};

pub struct Lab {
    campaign: Campaign,
    sources: Box<dyn Sources>,
    count: u64,
    /// Never empty: without relations, the sources run alone.
    relations: Vec<(Box<dyn Relation>, Streams)>,
}

impl Lab {
    pub fn new(
        campaign: Campaign,
        files: &dyn Files,
        tools: &[Box<dyn Tool>],
        host: &mut dyn Host,
    ) -> Result<Self, Halt> {
        let program = Program::compile(&campaign, files, host)?;
        let (sources, count) = sources::open(&campaign, &program, files, tools)?;
        let mut relations = Vec::new();
        for spec in &campaign.relations {
            let relation: Box<dyn Relation> = match &spec.kind {
                RelationKind::Written(written) => Box::new(WrittenRelation::new(written, &program)),
                RelationKind::Tool(usage) => {
                    let offered = tools.iter().find_map(|tool| tool.relation(usage, files));
                    offered.ok_or_else(|| tool::not_offered(usage, "`followup` and `expect`"))??
                }
            };
            relations.push((relation, Streams::of_relation(campaign.seed, &spec.name)));
        }
        if relations.is_empty() {
            relations.push((Box::new(SourcesAlone), Streams::of_relation(campaign.seed, "")));
        }
        Ok(Self { campaign, sources, count, relations })
    }

    pub fn campaign(&self) -> &Campaign {
        &self.campaign
    }

    /// The number of source indices.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn relation_plans(&self) -> Vec<RelationPlan> {
        let plans = self.campaign.relations.iter().map(|spec| {
            let written = match &spec.kind {
                RelationKind::Written(written) => Some(written),
                RelationKind::Tool(_) => None,
            };
            RelationPlan {
                name: spec.name.clone(),
                about: spec.about.clone(),
                allow: spec.allow,
                expect: written.map(|written| written.expect.text()),
                lets: written.iter().flat_map(|written| &written.lets).map(|(name, _)| name.clone()).collect(),
            }
        });
        plans.collect()
    }

    /// Runs one batch on the original, and counts it into `tally`.
    pub fn tally(
        &self,
        relations: Range<u64>,
        indices: Range<u64>,
        target: &mut dyn Target,
        host: &mut dyn Host,
        overlap: &mut Overlap,
        tally: &mut Tally,
    ) -> Result<(), Halt> {
        let mut parts = self.parts(relations, indices, host)?;
        tally.executions.merge(batch::run(&mut parts, &self.campaign.target, target, Pace::Everything, overlap, host)?);
        tally.probes.merge(&target.take_probes());
        for part in parts {
            tally.record(part.position, self.name(part.position), &part.groups);
        }
        Ok(())
    }

    /// The first groups of each relation, going on past skips until a few have been checked.
    pub fn sample(&self, target: &mut dyn Target, host: &mut dyn Host) -> Result<Vec<Shown>, Halt> {
        const WANTED: usize = 5;
        const MOST_TRIED: u64 = 1_000;
        let mut shown = Vec::new();
        for relation in 0..self.relations.len() as u64 {
            let mut checked = 0;
            for index in 0..self.count.min(MOST_TRIED) {
                let group = self.replay(&Replay { relation, index, sources: None, draws: None }, target, host)?;
                checked += usize::from(group.verdict != "skipped");
                let hung = group.kind.as_deref() == Some(finding::TIMEOUT);
                shown.push(group);
                if checked == WANTED || hung {
                    break;
                }
            }
        }
        Ok(shown)
    }

    pub fn replay(&self, replay: &Replay, target: &mut dyn Target, host: &mut dyn Host) -> Result<Shown, Halt> {
        let &Replay { relation, index, .. } = replay;
        let draws = match &replay.draws {
            Some(numbers) => Draws::scripted(numbers.iter().filter_map(Number::from_value).collect()),
            None => self.group_draws(relation, index),
        };
        let mut group = Group::new(index, 0, draws);
        match replay.sources.as_ref().filter(|sources| sources.len() == self.source_count(relation)) {
            Some(sources) => group.sources.clone_from(sources),
            None => {
                take_sources(&mut group, &self.make_sources(index..index + self.source_count(relation) as u64, host)?)
            }
        }
        let group = self.run_alone(relation, group, target, host)?;
        let verdict = group.verdict.as_ref();
        Ok(Shown {
            relation,
            verdict: verdict.map_or("skipped", Verdict::name).to_owned(),
            kind: verdict.and_then(Verdict::finding).map(|(kind, _)| kind.to_owned()),
            finding: self.finding_id(relation, &group),
            example: Example::of(&group, MAX_BYTES),
        })
    }

    fn name(&self, relation: u64) -> Option<&str> {
        self.campaign.relations.get(relation as usize).map(|spec| spec.name.as_str())
    }

    pub(crate) fn source_count(&self, relation: u64) -> usize {
        self.relations[relation as usize].0.source_count()
    }

    pub(crate) fn source_draws(&self, index: u64) -> Draws {
        Streams::of_sources(self.campaign.seed).at(index)
    }

    pub(crate) fn group_draws(&self, relation: u64, index: u64) -> Draws {
        self.relations[relation as usize].1.at(index)
    }

    pub(crate) fn finding_id(&self, relation: u64, group: &Group) -> Option<String> {
        let (kind, cause) = group.verdict.as_ref()?.finding()?;
        Some(finding::id(self.name(relation), kind, cause))
    }

    pub(crate) fn sources(&self) -> &dyn Sources {
        &*self.sources
    }

    fn make_sources(&self, indices: Range<u64>, host: &mut dyn Host) -> Result<Vec<Group>, Halt> {
        let mut cases: Vec<_> = indices.map(|index| Group::new(index, 0, self.source_draws(index))).collect();
        self.sources.make(&mut cases, host)?;
        Ok(cases)
    }

    /// The groups of a box, with each source made once for all of its relations.
    pub(crate) fn parts(
        &self,
        relations: Range<u64>,
        indices: Range<u64>,
        host: &mut dyn Host,
    ) -> Result<Vec<Part<'_>>, Halt> {
        let widest = relations.clone().map(|relation| self.source_count(relation)).max().unwrap_or(1);
        let cases = self.make_sources(indices.start..indices.end + widest as u64 - 1, host)?;
        let parts = relations.map(|relation| {
            let groups = indices.clone().zip(cases.windows(self.source_count(relation))).map(|(index, cases)| {
                let mut group = Group::new(index, 0, self.group_draws(relation, index));
                take_sources(&mut group, cases);
                group
            });
            self.part(relation, groups.collect())
        });
        Ok(parts.collect())
    }

    pub(crate) fn part(&self, position: u64, groups: Vec<Group>) -> Part<'_> {
        Part { position, relation: &*self.relations[position as usize].0, groups }
    }

    pub(crate) fn run(
        &self,
        parts: &mut [Part<'_>],
        target: &mut dyn Target,
        pace: Pace,
        host: &mut dyn Host,
    ) -> Result<Executions, Halt> {
        batch::run(parts, &self.campaign.target, target, pace, &mut Overlap::default(), host)
    }

    pub(crate) fn run_alone(
        &self,
        relation: u64,
        group: Group,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Group, Halt> {
        let mut parts = [self.part(relation, vec![group])];
        self.run(&mut parts, target, Pace::Everything, host)?;
        let [mut part] = parts;
        Ok(part.groups.swap_remove(0))
    }
}

/// Gives `group` the values of `cases`, or the verdict of the first that could not be made.
pub(crate) fn take_sources(group: &mut Group, cases: &[Group]) {
    group.verdict = cases.iter().find_map(|case| case.verdict.clone());
    group.sources = cases.iter().map_while(|case| case.sources.first().cloned()).collect::<Vec<Value>>();
}
