//! Turns a plan and its merged tally into the result.

use std::collections::BTreeMap;

use morphgrid_engine::files::Upload;
use morphgrid_engine::finding;
use morphgrid_engine::message;
use morphgrid_engine::schedule::INTERACTION;
use morphgrid_engine::strategy::Chosen;
use morphgrid_engine::tally::{Counts, Found, RelationTally, Tally};
use morphgrid_engine::task::Plan;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use crate::{
    Analysis, Coverage, Example, External, FORMAT, Finding, Neural, Relation, Report, Saved, Selection, SetAside,
    State, external, mutation, neural, sources, worth_saving,
};

const FURTHER_EXAMPLES: usize = 3;

/// What kept ending workers, by position in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Culprit {
    Group { relation: u64, index: u64 },
    Mutant(u64),
}

/// Everything that is known of a campaign at one moment.
pub struct Facts<'a> {
    pub id: &'a str,
    pub upload: &'a Upload,
    pub plan: &'a Plan,
    pub state: State,
    pub error: Option<&'a str>,
    pub count: u64,
    pub ended_by: Option<&'a str>,
    pub tally: &'a Tally,
    /// Whether every group has run, on the original and on every mutant.
    pub all_tallied: bool,
    pub set_aside: &'a [Culprit],
    /// By finding. `None` for one that did not come back when it was run again.
    pub shrunk: &'a BTreeMap<String, Option<finding::Example>>,
    /// Once its strategy has run.
    pub chosen: Option<&'a Chosen>,
    pub seconds: f64,
}

impl Report {
    pub fn new(facts: &Facts<'_>) -> Self {
        let &Facts { plan, tally, .. } = facts;
        let discovered = facts.chosen.and_then(|chosen| chosen.discovered.clone());
        let mutation =
            plan.mutation.as_ref().filter(|_| discovered.is_none()).map(|planned| mutation::summarise(planned, facts));
        let (outside, unreported) = (plan.external.as_ref(), Default::default());
        let reported = tally.external.as_deref().unwrap_or(&unreported);
        let mutation =
            mutation.or_else(|| outside.filter(|it| it.has_mutants).map(|it| external::mutation(it, reported, facts)));
        let blank = RelationTally::default();
        let relations: Vec<_> = (0..)
            .zip(&plan.relations)
            .map(|(position, planned)| {
                let counted = tally.relations.get(&position).unwrap_or(&blank);
                let (killed, mutation_score) =
                    mutation.as_ref().map_or((None, None), |mutation| mutation.of_relation(&planned.name));
                let Counts { held, violated, failed, skipped } = counted.groups;
                Relation {
                    name: planned.name.clone(),
                    about: planned.about.clone(),
                    expect: planned.expect.clone(),
                    allow: planned.allow,
                    held,
                    violated,
                    failed,
                    skipped,
                    unchanged: counted.unchanged,
                    // A guide has not yet chosen the relations of what is unfinished.
                    unfinished: if plan.rounds().is_some() { 0 } else { facts.count - counted.groups.total() },
                    skip_reasons: counted.skip_reasons.clone(),
                    killed,
                    mutation_score,
                }
            })
            .collect();
        let mut found: Vec<_> = tally.findings().collect();
        found.sort_by_key(|found| (found.relation, found.finding.witness().index));
        let mut culprits = facts.set_aside.to_vec();
        culprits.sort();
        let is_alone = plan.relations.is_empty() && plan.count > 0;
        let unmeasured = Default::default();
        let measures = tally.measures.as_deref().unwrap_or(&unmeasured);
        let criteria = plan.study.as_ref().map(|study| neural::criteria(study, measures)).filter(|it| !it.is_empty());
        let of_neurons = criteria.map(|criteria| Coverage { criteria, ..Coverage::new(&[], &tally.probes) });
        let of_shards = outside.filter(|it| it.has_coverage).map(|_| Coverage::as_reported([reported]));

        let mut report = Self {
            format: FORMAT,
            id: facts.id.into(),
            name: plan.name.clone(),
            seed: plan.seed,
            state: facts.state,
            error: facts.error.map(str::to_owned),
            digest: String::new(),
            count: facts.count,
            ended_by: facts.ended_by.map(str::to_owned),
            groups: if is_alone { Counts::default() } else { tally.groups() },
            unchanged: relations.iter().map(|relation| relation.unchanged).sum(),
            unfinished: facts.count * plan.relation_slots() - tally.groups().total(),
            set_aside: culprits.into_iter().map(|culprit| SetAside::new(culprit, plan)).collect(),
            sources_alone: is_alone.then(|| tally.groups()),
            source_skip_reasons: tally
                .relations
                .values()
                .filter(|_| is_alone)
                .flat_map(|it| it.skip_reasons.clone())
                .collect(),
            relations,
            findings: found.into_iter().map(|found| Finding::new(found, facts)).collect(),
            coverage: plan
                .coverage
                .as_ref()
                .map(|files| Coverage::new(files, &tally.probes))
                .or(of_neurons)
                .or(of_shards),
            analysis: (plan.compares_relations && facts.all_tallied).then(|| Analysis::new(facts, mutation.as_ref())),
            mutation,
            neural: plan.study.as_ref().map(|study| Neural::new(plan, study.network.as_ref(), &measures.robustness)),
            search: facts.chosen.filter(|_| discovered.is_none()).map(|chosen| chosen.summary.clone()),
            discovered,
            selection: plan.select.as_ref().map(|(strategy, _)| Selection::new(strategy, plan, &measures.selection)),
            noise: plan.noise,
            external: outside.map(|it| External::new(it, reported)),
            saved: plan
                .save
                .clone()
                .filter(|_| facts.state == State::Finished)
                .map(|corpus| Saved { corpus, cases: worth_saving(tally, facts.shrunk).len() as u64 }),
            executions: tally.executions,
            warnings: Vec::new(),
            overrides: facts.upload.overrides.clone(),
            packages: plan.packages.clone(),
            python: plan.python.clone(),
            seconds: (facts.seconds * 1000.0).round() / 1000.0,
            baseline: None,
        };
        report.digest = report.compute_digest(tally.verdict_sum);
        report.warnings = report.find_warnings(facts.shrunk.values().filter(|shrunk| shrunk.is_none()).count());
        report.warnings.extend(plan.study.iter().flat_map(|study| study.warnings.clone()).chain(plan.warnings.clone()));
        report.warnings.extend(sources::warnings(facts).into_iter().chain(report.warnings_of_shards(reported)));
        if report.saved.as_ref().is_some_and(|saved| saved.cases == 0) {
            let why = if outside.is_some() {
                "no shard left a new input"
            } else {
                "no case added coverage, killed a mutant or failed"
            };
            report.warnings.push(format!("nothing was saved, as {why}"));
        }
        report.warnings.extend(report.warning_of_unused_files());
        report.warnings.extend(report.selection.as_ref().and_then(Selection::warning));
        report
    }

    /// For a campaign that never got as far as a result.
    pub fn of_a_failure(name: &str, state: State, error: &str) -> Self {
        Self::new(&Facts {
            id: "",
            upload: &Upload { campaign: String::new(), overrides: Vec::new(), files: Vec::new() },
            plan: &Plan { name: name.into(), ..Plan::default() },
            state,
            error: Some(error),
            count: 0,
            ended_by: None,
            tally: &Tally::default(),
            all_tallied: false,
            set_aside: &[],
            shrunk: &BTreeMap::new(),
            chosen: None,
            seconds: 0.0,
        })
    }

    /// Covers nothing that timing, caching or early exit can change.
    fn compute_digest(&self, verdict_sum: u64) -> String {
        let findings: Vec<_> = self
            .findings
            .iter()
            .map(|found| (&found.id, found.count, found.index, &found.sources, &found.followups))
            .collect();
        let files = self.coverage.iter().flat_map(|coverage| &coverage.files);
        let coverage: Vec<_> = files
            .map(|file| {
                (&file.path, file.lines.total, file.branches.total, &file.missing_lines, &file.missing_branches)
            })
            .collect();
        let mutants: Vec<_> = self
            .mutation
            .iter()
            .flat_map(|mutation| &mutation.mutants)
            .map(|mutant| (&mutant.id, mutant.status))
            .collect();
        let mut covered = message::encode(&(self.seed, verdict_sum, findings, coverage, mutants));
        if let Some(neural) = &self.neural {
            covered.extend(message::encode(&(neural.failing_sources, self.coverage.as_ref().map(|it| &it.criteria))));
        }
        covered.extend(self.tests().into_iter().flat_map(|tests| message::encode(&tests.cases)));
        blake3::hash(&covered).to_hex()[..32].to_owned()
    }
}

impl SetAside {
    fn new(culprit: Culprit, plan: &Plan) -> Self {
        match culprit {
            Culprit::Group { relation, index } => {
                let relation = plan.relations.get(relation as usize).map(|relation| relation.name.clone());
                Self { relation, index: Some(index), mutant: None }
            }
            Culprit::Mutant(position) => {
                Self { relation: None, index: None, mutant: Some(plan.mutants()[position as usize].id.clone()) }
            }
        }
    }
}

impl Finding {
    fn new(found: Found<'_>, facts: &Facts<'_>) -> Self {
        let relation = facts.plan.relations.get(found.relation as usize);
        let let_names = relation.map_or(&[][..], |relation| &relation.lets);
        let shrunk = facts.shrunk.get(found.id).and_then(Option::as_ref);
        let witness = shrunk.unwrap_or(found.finding.witness());
        let is_elusive = witness.schedule.is_some() && facts.shrunk.get(found.id) == Some(&None);
        let others = found.finding.examples.iter().filter(|other| other.inputs_hash != witness.inputs_hash);
        let Example { index, source, label, sources, followups, source_outputs, followup_outputs, lets, message } =
            Example::new(witness, let_names);
        Self {
            id: found.id.into(),
            relation: relation.map(|relation| relation.name.clone()),
            kind: found.kind.into(),
            class: witness.class.clone().or_else(|| is_elusive.then(|| INTERACTION.into())),
            schedule: witness.schedule.map(|it| if is_elusive { it.never_again() } else { it }),
            cause: found.finding.cause.clone(),
            count: found.finding.count,
            shrunk: shrunk.is_some(),
            index,
            source,
            label,
            sources,
            followups,
            source_outputs,
            followup_outputs,
            lets,
            message,
            draws: witness.draws.clone(),
            examples: others.take(FURTHER_EXAMPLES).map(|other| Example::new(other, let_names)).collect(),
            files: witness.files.iter().map(|(ending, text)| (format!("{}{ending}", found.id), text.clone())).collect(),
            baseline: None,
        }
    }

    pub fn witness(&self) -> Example {
        let Self { index, source, label, sources, followups, source_outputs, followup_outputs, lets, message, .. } =
            self.clone();
        Example { index, source, label, sources, followups, source_outputs, followup_outputs, lets, message }
    }
}

impl Example {
    pub fn new(group: &finding::Example, let_names: &[String]) -> Self {
        let finding::Example {
            index,
            source,
            label,
            sources,
            followups,
            source_outputs,
            followup_outputs,
            lets,
            message,
            ..
        } = group.clone();
        let lets = Value::record(let_names.iter().map(String::as_str).zip(lets));
        Self { index, source, label, sources, followups, source_outputs, followup_outputs, lets, message }
    }
}
