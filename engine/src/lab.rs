//! A campaign made ready to run: its sources loaded and its expressions compiled.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::against::Comparison;
use crate::area::length;
use crate::batch;
pub use crate::batch::{Overlap, Part};
use crate::campaign::{Campaign, Expression, RelationKind};
use crate::contrast;
use crate::draws::{Draws, Streams};
use crate::expr::{Compiled, Local, Program, Setting};
use crate::files::Files;
use crate::finding;
use crate::group::{Group, Spares};
use crate::hash;
use crate::host::{Halt, Host};
use crate::measures::Measures;
use crate::noise::Noise;
use crate::relation::{
    CompositeRelation, Examiner, LocalRelation, Relation, SampledRelation, SourcesAlone, WrittenRelation,
};
use crate::schedule::Repeater;
use crate::sources::{Opened, Opener, Picked};
use crate::strategy::{Pick, Strategy};
use crate::study::{Guide, Round, Study};
use crate::tally::{Executions, Tally};
use crate::target::{Pace, Target};
use crate::task::RelationPlan;
use crate::tool::{self, Scene, Tool};

pub struct Lab {
    campaign: Campaign,
    setting: Arc<Setting>,
    program: Program,
    opened: Opened,
    picked: Picked,
    strategy: Option<Box<dyn Strategy>>,
    profile: Option<Opened>,
    source_indices: u64,
    /// Never empty: without relations, the sources run alone.
    relations: Vec<(Arc<dyn Relation>, Streams)>,
    comparison: Option<Comparison>,
    cores: Option<Compiled>,
    study: Option<Arc<dyn Study>>,
    guide: Option<Box<dyn Guide>>,
}

/// Some groups on the original. In a guided campaign, they are all those of their indices.
#[derive(Clone)]
pub struct Slice<'a> {
    pub relations: Range<u64>,
    pub indices: Range<u64>,
    pub round: Option<&'a Round>,
}

impl Lab {
    pub fn new(
        campaign: Campaign,
        files: Arc<dyn Files>,
        tools: &[Box<dyn Tool>],
        host: &mut dyn Host,
    ) -> Result<Self, Halt> {
        let setting = Arc::new(Setting::new(files.clone()));
        let program = Program::compile(&campaign, &setting, host)?;
        let study = tools.iter().find_map(|tool| tool.study(&campaign, &files)).transpose()?;
        let wanted_shape = study.as_ref().and_then(|study| study.wanted_shape());
        let opener = Opener { campaign: &campaign, files: &files, tools, wanted_shape: wanted_shape.as_deref() };
        let opened = opener.sources(&program)?;
        let profile = campaign.profile.as_ref().map(|profile| opener.cases(profile)).transpose()?;
        setting.set_media(opened.sources.media(campaign.sources.media));
        let picked = Picked::new(&campaign.sources, &*files)?;
        let strategy = tools.iter().find_map(|tool| tool.strategy(&campaign, &files)).transpose()?;
        let all_cases = opened.sources.case_count().map(|count| count + picked.corpus_cases());
        let source_indices = campaign.sources.count.or(all_cases);
        let source_indices = source_indices.ok_or_else(|| Halt::Unusable("[sources] needs a `count`".into()))?;

        let (mut relations, scene) = (Vec::new(), Scene { campaign: &campaign, sources: &*opened.sources });
        for spec in &campaign.relations {
            let relation: Arc<dyn Relation> = match &spec.kind {
                RelationKind::Written(written) => {
                    let (plain, allow_nan) = (WrittenRelation::new(written, &program), campaign.target.allow_nan);
                    match written.samples.as_ref().zip(campaign.noise(source_indices)) {
                        Some((samples, noise)) => {
                            Arc::new(SampledRelation { written: plain, samples: samples.value, noise, allow_nan })
                        }
                        None if written.local.is_some() => Arc::new(LocalRelation(plain)),
                        None => Arc::new(plain),
                    }
                }
                RelationKind::Composite(composite) => Arc::new(CompositeRelation::new(composite, &program)),
                RelationKind::Tool(usage) => {
                    let offered = tools.iter().find_map(|tool| tool.relation(usage, &scene));
                    offered.ok_or_else(|| tool::not_offered(usage, "`followup` and `expect`"))??.into()
                }
            };
            relations.push((relation, Streams::of_relation(campaign.seed, &spec.name)));
        }
        let plain: Vec<_> = relations.iter().map(|(relation, _)| relation.clone()).collect();
        let indices = campaign.sources.count.unwrap_or(source_indices * plain.len() as u64);
        let guide = tools.iter().find_map(|tool| tool.guide(&campaign, &plain, indices)).transpose()?;
        let guide = guide.or_else(|| study.clone()?.guide(&campaign, &plain));
        if relations.is_empty() {
            let alone = tools.iter().find_map(|tool| tool.sources_alone(&scene));
            relations.push((
                alone.unwrap_or_else(|| Box::new(SourcesAlone)).into(),
                Streams::of_relation(campaign.seed, ""),
            ));
        }
        let comparison = campaign.against.as_ref().map(|against| Comparison::new(against, &program));
        Ok(Self {
            cores: campaign.cores.as_ref().map(|cores| program.get(cores)),
            campaign,
            setting,
            program,
            opened,
            picked,
            strategy,
            profile,
            source_indices,
            relations,
            comparison,
            study,
            guide,
        })
    }

    pub fn campaign(&self) -> &Campaign {
        &self.campaign
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    pub fn opened(&self) -> &Opened {
        &self.opened
    }

    /// The cases of `[coverage] profile`.
    pub fn profile(&self) -> Option<&Opened> {
        self.profile.as_ref()
    }

    pub fn study(&self) -> Option<&dyn Study> {
        self.study.as_deref()
    }

    pub fn strategy(&self) -> Option<&dyn Strategy> {
        self.strategy.as_deref()
    }

    /// How many indices a corpus takes before the other sources.
    pub fn corpus_cases(&self) -> u64 {
        self.picked.corpus_cases()
    }

    /// Takes over some of what a strategy has chosen, perhaps on another worker.
    pub fn learn(&self, picks: &BTreeMap<u64, Pick>) {
        self.picked.learn(picks);
    }

    /// Hands `accept` the value of one of the campaign's expressions for each open group.
    pub fn evaluate(
        &self,
        expression: &Expression,
        groups: &mut [Group],
        host: &mut dyn Host,
        accept: impl FnMut(&mut Group, Local) -> Result<(), String>,
    ) -> Result<(), Halt> {
        self.program.get(expression).evaluate(groups, host, accept)
    }

    /// Makes relations from `[relations.NAME]` tables that the campaign does not have. None of them may be a tool's.
    pub fn compile(&self, text: &str, host: &mut dyn Host) -> Result<Vec<Box<dyn Relation>>, Halt> {
        let campaign = self.campaign.with_relations(text)?;
        let program = Program::compile(&campaign, &self.setting, host)?;
        let relations = campaign.relations.iter().filter_map(|spec| match &spec.kind {
            RelationKind::Written(written) => Some(Box::new(WrittenRelation::new(written, &program)) as _),
            RelationKind::Composite(composite) => Some(Box::new(CompositeRelation::new(composite, &program)) as _),
            RelationKind::Tool(_) => None,
        });
        Ok(relations.collect())
    }

    pub fn guide(&self) -> Option<&dyn Guide> {
        self.guide.as_deref()
    }

    pub fn compares_relations(&self) -> bool {
        self.campaign.compares_relations && (1..=contrast::MAX_RELATIONS).contains(&self.campaign.relations.len())
    }

    /// The number of indices.
    pub fn count(&self) -> u64 {
        self.guide().map_or(self.source_indices, Guide::count)
    }

    pub fn noise(&self) -> Option<Noise> {
        self.campaign.noise(self.source_indices)
    }

    pub(crate) fn source_indices(&self) -> u64 {
        self.source_indices
    }

    /// The number of indices that take distinct cases.
    pub fn distinct_sources(&self) -> u64 {
        self.source_indices.min(self.opened.sources.case_count().unwrap_or(u64::MAX))
    }

    pub fn relation_plans(&self) -> Vec<RelationPlan> {
        let plans = (0..).zip(&self.campaign.relations).map(|(position, spec)| {
            let written = spec.written();
            RelationPlan {
                name: spec.name.clone(),
                about: spec.about.clone(),
                allow: spec.allow,
                sources: self.source_count(position) as u64,
                expect: written.and_then(|written| Some(written.expect.as_ref()?.text())),
                lets: spec.let_names(),
                draws: if self.campaign.select.is_some() { spec.draw_names() } else { Vec::new() },
            }
        });
        plans.collect()
    }

    /// Runs one batch on the original, and counts it into `tally`.
    pub fn tally(
        &self,
        slice: Slice<'_>,
        target: &mut dyn Target,
        host: &mut dyn Host,
        overlap: &mut Overlap,
        tally: &mut Tally,
    ) -> Result<(), Halt> {
        let is_guided = self.guide.is_some() && slice.round.is_some();
        let parts = self.judged(slice, target, host, overlap, tally)?;
        tally.probes.merge(&target.take_probes());
        self.study().inspect(|study| study.measure(self, &parts, tally.measures.get_or_insert_default()));
        for part in parts {
            if let Some(study) = self.study().filter(|_| self.campaign.sources.save.is_some()) {
                for group in &part.groups {
                    let mut alone = Measures::default();
                    study.measure(self, &[Part { groups: vec![group.clone()], ..part }], &mut alone);
                    tally.keepsakes.get_or_insert_default().note_cells(&alone, part.position, group);
                }
                tally.keepsakes.iter_mut().for_each(|kept| kept.tidy());
            }
            tally.record(part.position, self.name(part.position), &part.groups);
            // A guide makes its own groups, and would never take these back.
            if !is_guided {
                overlap.spares.give(part.groups);
            }
        }
        Ok(())
    }

    /// The groups of `slice`, with their verdicts. `tally` takes the calls.
    pub fn judged(
        &self,
        Slice { relations, indices, round }: Slice<'_>,
        target: &mut dyn Target,
        host: &mut dyn Host,
        overlap: &mut Overlap,
        tally: &mut Tally,
    ) -> Result<Vec<Part<'_>>, Halt> {
        if let Some((guide, round)) = self.guide().zip(round) {
            return guide.run(self, round, indices, target, host, tally);
        }
        let mut parts = self.parts(relations, indices, &mut overlap.spares, host)?;
        tally.executions.merge(self.run_after(overlap, &mut parts, target, Pace::Everything, host)?);
        Ok(parts)
    }

    fn name(&self, relation: u64) -> Option<&str> {
        self.campaign.relations.get(relation as usize).map(|spec| spec.name.as_str())
    }

    pub fn source_count(&self, relation: u64) -> usize {
        self.relations[relation as usize].0.source_count()
    }

    pub(crate) fn examiner(&self, relation: u64) -> Option<&dyn Examiner> {
        self.relations[relation as usize].0.examiner()
    }

    pub(crate) fn source_draws(&self, index: u64) -> Draws {
        self.picked.draws(index).unwrap_or_else(|| Streams::of_sources(self.campaign.seed).at(index))
    }

    pub(crate) fn fill(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.picked.make(cases, &*self.opened.sources, host)
    }

    pub fn group_draws(&self, relation: u64, index: u64) -> Draws {
        self.relations[relation as usize].1.at(index)
    }

    pub(crate) fn finding_id(&self, relation: u64, group: &Group) -> Option<String> {
        let (kind, cause) = group.verdict.as_ref()?.finding()?;
        Some(finding::id(self.name(relation), kind, cause))
    }

    /// For each index, a group that holds its source, or else has a verdict.
    pub fn make_sources(&self, indices: impl Iterator<Item = u64>, host: &mut dyn Host) -> Result<Vec<Group>, Halt> {
        let mut cases: Vec<_> = indices.map(|index| Group::new(index, 0, self.source_draws(index))).collect();
        self.fill(&mut cases, host)?;
        Ok(cases)
    }

    /// The groups of a box, with each source made once for all of its relations.
    fn parts(
        &self,
        relations: Range<u64>,
        indices: Range<u64>,
        spares: &mut Spares,
        host: &mut dyn Host,
    ) -> Result<Vec<Part<'_>>, Halt> {
        let widest = relations.clone().map(|relation| self.source_count(relation)).max().unwrap_or(1);
        let count = length(&indices) as usize;
        let mut cases = spares.take(count + widest - 1);
        for (case, index) in cases.iter_mut().zip(indices.start..) {
            (case.index, case.draws) = (index, self.source_draws(index));
        }
        self.fill(&mut cases, host)?;
        let parts = relations.map(|relation| {
            let mut groups = spares.take(count);
            for ((group, cases), index) in
                groups.iter_mut().zip(cases.windows(self.source_count(relation))).zip(indices.start..)
            {
                (group.index, group.draws) = (index, self.group_draws(relation, index));
                take_sources(group, cases);
            }
            self.part(relation, groups)
        });
        let parts = parts.collect();
        spares.give(cases);
        Ok(parts)
    }

    pub fn part(&self, position: u64, mut groups: Vec<Group>) -> Part<'_> {
        for group in groups.iter_mut().take_while(|_| self.campaign.sources.labels.is_some()) {
            group.notes_mut().label = self.opened.label_of(group.source_index()).cloned();
        }
        let plain = &*self.relations[position as usize].0;
        Part { position, relation: self.guide().map_or(plain, |guide| guide.relation(position)), groups }
    }

    /// Gives every group of `parts` its verdict. One that has its sources' outputs already keeps them.
    pub fn run(
        &self,
        parts: &mut [Part<'_>],
        target: &mut dyn Target,
        pace: Pace,
        host: &mut dyn Host,
    ) -> Result<Executions, Halt> {
        self.run_after(&mut Overlap::default(), parts, target, pace, host)
    }

    fn run_after(
        &self,
        overlap: &mut Overlap,
        parts: &mut [Part<'_>],
        target: &mut dyn Target,
        pace: Pace,
        host: &mut dyn Host,
    ) -> Result<Executions, Halt> {
        let Some(spec) = self.campaign.schedule else { return self.run_once(overlap, parts, target, pace, host) };
        let origin = |relation, group: &Group| hash::mix(self.group_draws(relation, group.index).state());
        Repeater { spec, target, pace }
            .run(parts, origin, |alone, target| self.run_once(&mut Overlap::default(), alone, target, pace, host))
    }

    fn run_once(
        &self,
        overlap: &mut Overlap,
        parts: &mut [Part<'_>],
        target: &mut dyn Target,
        pace: Pace,
        host: &mut dyn Host,
    ) -> Result<Executions, Halt> {
        let needs = (&self.campaign.target, self.cores.as_ref());
        let mut executions = batch::run(parts, needs, target, pace, overlap, host)?;
        if let Some(comparison) = &self.comparison {
            executions.merge(comparison.run(parts, pace, host)?);
        }
        executions.merge(batch::confirm(parts, target, host)?);
        if let Some(study) = self.study() {
            let groups = parts.iter_mut().flat_map(|part| &mut part.groups);
            for group in groups.filter(|group| group.went_wrong()) {
                study.explain(group);
                let index = Some(group.source_index()).filter(|&index| index >= self.corpus_cases());
                index
                    .and_then(|it| self.opened.origin_of(it))
                    .inspect(|it| group.remark(&format!("the source is {it}")));
            }
        }
        Ok(executions)
    }

    pub(crate) fn run_alone(
        &self,
        relation: u64,
        group: Group,
        target: &mut dyn Target,
        pace: Pace,
        host: &mut dyn Host,
    ) -> Result<Group, Halt> {
        let mut parts = [self.part(relation, vec![group])];
        self.run(&mut parts, target, pace, host)?;
        let [mut part] = parts;
        Ok(part.groups.swap_remove(0))
    }
}

/// Gives `group` the values of `cases`, or the verdict of the first that could not be made.
#[inline]
pub fn take_sources(group: &mut Group, cases: &[Group]) {
    group.verdict = cases.iter().find_map(|case| case.verdict.clone());
    group.sources.clear();
    group.sources.reserve_exact(cases.len());
    for source in cases.iter().map_while(|case| case.sources.first()) {
        source.push_onto(&mut group.sources);
    }
}
