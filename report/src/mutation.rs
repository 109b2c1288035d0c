//! The fate of each mutant, and the scores.

use std::collections::HashMap;
use std::sync::LazyLock;

use morphgrid_engine::campaign::MutationMode;
use morphgrid_engine::mutant::{self, Code, MutantTally, Proof, Spot};
use morphgrid_engine::task::MutationPlan;

use crate::{ChangedOutput, Culprit, Facts, Mutant, MutantStatus, Mutation};

pub(crate) const NEVER_REACHED: &str = "never reached";
const SAME_OUTPUTS: &str = "reached with the same outputs";
pub(crate) const UNNOTICED: &str = "outputs changed and no relation noticed";
/// All that another tool says of its survivors.
pub(crate) const TESTS_PASS: &str = "no test failed";

pub(crate) fn summarise(plan: &MutationPlan, facts: &Facts<'_>) -> Mutation {
    let mut first_with = HashMap::new();
    let fate_of = |(position, mutant): (u64, &mutant::Mutant)| {
        let all_tallied = facts.all_tallied && !facts.set_aside.contains(&Culprit::Mutant(stand_in(position, facts)));
        let tally = tally_of(position, facts);
        // Whether any other was ever built depends on the order in which shards ended.
        let is_always_built =
            mutant.probe.is_none() || mutant.own_build.is_some() || (tally.reached && tally.is_quiet());
        let first = match tally.code {
            Some(Code::Other(hash)) if is_always_built => *first_with.entry(hash).or_insert(position),
            _ => stand_in(position, facts),
        };
        let duplicate_of = (first != position).then(|| plan.mutants[first as usize].id.clone());
        Mutant { duplicate_of, ..fate(mutant, tally, plan.mode, &Facts { all_tallied, ..*facts }) }
    };
    let mutants: Vec<_> = (0..).zip(&plan.mutants).map(fate_of).collect();
    let mut mutation = Mutation {
        left_out: plan.left_out.clone(),
        since: plan.since.clone(),
        ..Mutation::unscored(mutants, plan.mode, plan.min_score)
    };
    mutation.score = mutation.share(mutation.killed).filter(|_| facts.all_tallied);
    mutation
}

/// The mutant that runs for the one at `position`.
fn stand_in(position: u64, facts: &Facts<'_>) -> u64 {
    if let Some(Proof::Duplicate(first)) = facts.plan.mutants()[position as usize].proof { first } else { position }
}

pub(crate) fn tally_of<'f>(position: u64, facts: &Facts<'f>) -> &'f MutantTally {
    static UNTRIED: LazyLock<MutantTally> = LazyLock::new(MutantTally::default);
    facts.tally.mutants.get(&stand_in(position, facts)).unwrap_or(&UNTRIED)
}

impl Mutation {
    pub(crate) fn unscored(mutants: Vec<Mutant>, mode: MutationMode, min_score: Option<f64>) -> Self {
        let count = |status| mutants.iter().filter(|mutant| mutant.status == status).count() as u64;
        Self {
            total: mutants.len() as u64,
            killed: count(MutantStatus::Killed),
            survived: count(MutantStatus::Survived),
            equivalent: count(MutantStatus::Equivalent),
            invalid: count(MutantStatus::Invalid),
            score: None,
            min_score,
            mode,
            mutants,
            left_out: Vec::new(),
            since: None,
        }
    }

    pub(crate) fn valid(&self) -> u64 {
        self.total - self.equivalent - self.invalid
    }

    /// Those that call for a better relation come first.
    pub(crate) fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        [UNNOTICED, TESTS_PASS, SAME_OUTPUTS, NEVER_REACHED].into_iter().flat_map(|why| {
            self.mutants.iter().filter(move |it| it.status == MutantStatus::Survived && it.why.as_deref() == Some(why))
        })
    }

    pub(crate) fn share(&self, killed: u64) -> Option<f64> {
        (self.valid() > 0).then(|| killed as f64 / self.valid() as f64)
    }

    /// A relation's kills and score.
    pub(crate) fn of_relation(&self, name: &String) -> (Option<u64>, Option<f64>) {
        if self.mode == MutationMode::Quick {
            return (None, None);
        }
        let killed = self.mutants.iter().filter(|mutant| mutant.killed_by.contains(name)).count() as u64;
        (Some(killed), self.score.and(self.share(killed)))
    }
}

fn fate(mutant: &mutant::Mutant, tally: &MutantTally, mode: MutationMode, facts: &Facts<'_>) -> Mutant {
    let is_always_compared = tally.reached || mutant.may_be_compiled_out || mutant.probe.is_none();
    let (status, why) = match (&mutant.proof, &tally.invalid) {
        (Some(Proof::Equivalent), _) => (MutantStatus::Equivalent, None),
        (Some(Proof::Invalid(why)), _) | (_, Some(why)) => (MutantStatus::Invalid, Some(why.as_str())),
        _ if !tally.kills.is_empty() => (MutantStatus::Killed, None),
        _ if !facts.all_tallied => (MutantStatus::Unfinished, None),
        _ if tally.unnoticed.is_some() => (MutantStatus::Survived, Some(UNNOTICED)),
        _ if tally.code == Some(Code::Original) && is_always_compared => (MutantStatus::Equivalent, None),
        _ => (MutantStatus::Survived, Some(if tally.reached { SAME_OUTPUTS } else { NEVER_REACHED })),
    };
    let mut kills: Vec<_> = tally.kills.iter().filter(|_| status == MutantStatus::Killed).collect();
    if mode == MutationMode::Quick {
        // Other kills are the luck of which shards were under way.
        kills = kills.into_iter().min_by_key(|&(relation, kill)| (kill.index, relation)).into_iter().collect();
    }
    let name = |relation: &u64| facts.plan.relations[*relation as usize].name.clone();
    let Spot { path, start, end, replacement } = &mutant.spot;
    let in_text = |position: u32| (position > 0).then_some(position);
    Mutant {
        id: mutant.id.clone(),
        status,
        killed_by: kills.iter().map(|(relation, _)| name(relation)).collect(),
        why: why.map(str::to_owned),
        change: tally.unnoticed.clone().filter(|_| status == MutantStatus::Survived).map(|seen| ChangedOutput {
            input: seen.input,
            original: seen.original,
            mutant: seen.mutant,
        }),
        kills: (mode == MutationMode::Matrix)
            .then(|| kills.iter().map(|(relation, kill)| (name(relation), kill.groups)).collect()),
        duplicate_of: None,
        own_build: mutant.own_build.clone(),
        operator: mutant.operator.clone(),
        file: (!path.is_empty()).then(|| facts.upload.as_written(path)),
        line: in_text(start.0),
        column: in_text(start.1),
        end_line: in_text(end.0),
        end_column: in_text(end.1),
        replacement: Some(replacement.clone()),
        diff: mutant.diff.clone(),
    }
}
