//! For tests: plans, and workers that answer from a formula in place of a target.

use std::time::Duration;

use morphgrid_engine::area::{Area, length};
use morphgrid_engine::campaign::{MutationMode, Resources};
use morphgrid_engine::files::Upload;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::hash;
use morphgrid_engine::measures::{Measures, Offer};
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Change, Kill, Mutant, MutantTally};
use morphgrid_engine::strategy::{Chosen, Effort, Stage, Summary};
use morphgrid_engine::study::{Opaque, Round, Rounds, StudyPlan};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{self, Done, MutationPlan, Plan, RelationPlan, Shard, Task};
use morphgrid_engine::value::Value;
use morphgrid_report::Report;

use crate::scheduler::Head;

/// With three relations.
pub(crate) fn plan(count: u64, mutants: usize, mode: MutationMode) -> Plan {
    let change = || Change::Overlay { folder: String::new() };
    let mutant = |number| Mutant::new(format!("m{number}"), "", change(), String::new(), Default::default());
    let mutation = MutationPlan { mode, mutants: (0..mutants).map(mutant).collect(), ..MutationPlan::default() };
    Plan {
        count,
        relations: ["a", "b", "c"].map(|name| RelationPlan { name: name.into(), ..RelationPlan::default() }).into(),
        mutation: (mutants > 0).then_some(mutation),
        ..Plan::default()
    }
}

pub(crate) fn head() -> Head {
    Head {
        name: "test".into(),
        submitted_at: 0,
        submitter: String::new(),
        priority: 0,
        weight: 1,
        resources: Resources::default(),
        uses_cache: false,
        upload: Upload { campaign: String::new(), overrides: Vec::new(), files: Vec::new() },
    }
}

/// The same in rounds. A state is one number, on which the next rounds' verdicts depend.
pub(crate) fn guided(plan: Plan) -> Plan {
    let rounds = Rounds { first_state: state(0), shortest: 10 };
    Plan { study: Some(StudyPlan { rounds: Some(rounds), ..StudyPlan::default() }), ..plan }
}

/// The same after a search of three rounds. Its summary has a number that depends on every haul, and on their order.
pub(crate) fn searched(plan: Plan) -> Plan {
    Plan { search: Some(stage(0)), ..plan }
}

/// The lowest two bits of a state count the rounds.
fn stage(at: u64) -> Stage {
    if at % 4 < 3 {
        return Stage::Round { state: state(at), forays: (0..3).map(state).collect(), runs_made: at % 4, runs: 3 };
    }
    let summary = Summary { strategies: vec![Effort { runs: at, ..Effort::default() }], ..Summary::default() };
    Stage::Over(Chosen { summary, ..Chosen::default() }.into())
}

fn haul(from: &Opaque, orders: &Opaque) -> Opaque {
    state(hash::fold(number(from), number(orders)))
}

fn regroup(from: &Opaque, hauls: &[Opaque]) -> Stage {
    stage((hauls.iter().map(number).fold(0, hash::fold) << 2) + number(from) % 4 + 1)
}

fn state(number: u64) -> Opaque {
    number.to_le_bytes().to_vec().into()
}

fn number(state: &Opaque) -> u64 {
    u64::from_le_bytes(*state.first_chunk().unwrap())
}

fn advance(latest: &Opaque, harvest: &Measures, start: u64) -> Opaque {
    state(harvest.offers.values().fold(hash::fold(number(latest), start), |all, offer| hash::fold(all, offer.rank)))
}

/// What a worker would answer. Of a shard, it does only the first `share`.
pub(crate) fn answer(task: &Task, plan: &Plan, share: f64, seconds_per_group: f64) -> Done {
    match task {
        Task::Shard(shard) => run(shard, share, seconds_per_group),
        Task::Prepare => Done::Planned(Box::new(plan.clone())),
        Task::Advance(task) => Done::Advanced(advance(&task.latest, &task.harvest, task.indices.start)),
        Task::Foray(task) => Done::Hauled(haul(&task.state, &task.orders), Default::default()),
        Task::Regroup(task) => Done::Regrouped(regroup(task.state.as_ref().unwrap(), &task.hauls), Default::default()),
        _ => Done::Shrunk(None),
    }
}

fn run(shard: &Shard, share: f64, seconds_per_group: f64) -> Done {
    let (mut area, mut tally) = (shard.area.clone(), Tally::default());
    let part = |whole: u64| ((whole as f64 * share) as u64).max(1);
    let salt = shard.round.as_ref().map_or(0, |round| number(&round.state) % 1_000);
    let has_group = |relation: u64, index: u64| shard.round.is_none() || index % 3 == relation;
    if area.is_original() {
        area.sources.end = area.sources.start + part(length(&area.sources));
        for relation in if shard.round.is_some() { 0..3 } else { area.relations.clone() } {
            let verdict = |index| match (index + relation + salt) % 37 {
                36 => Verdict::Violated { cause: Some(Value::Int(index as i64 / 100)) },
                _ => Verdict::Held,
            };
            let group = |index| Group { index, verdict: Some(verdict(index)), ..Group::default() };
            let groups: Vec<_> = area.sources.clone().filter(|&index| has_group(relation, index)).map(group).collect();
            tally.record(relation, Some(&relation.to_string()), &groups);
        }
        for index in area.sources.clone().filter(|_| shard.round.is_some()) {
            let offer = Offer { rank: hash::fold(salt, index), content: Opaque::default() };
            tally.measures.get_or_insert_default().offer(index % 4, offer);
        }
    } else {
        area.variants.end = area.variants.start + part(length(&area.variants));
        for trial in shard.trials.iter().filter(|trial| area.mutants().contains(&trial.position)) {
            let of_mutant = tally.mutants.entry(trial.position).or_default();
            let groups = trial.relations.iter().flat_map(|&it| area.sources.clone().map(move |at| (it, at)));
            for (relation, index) in groups.filter(|&(relation, index)| has_group(relation, index)) {
                let kills = (trial.position % 4 != 0 && (index * 7 + relation + salt) % (40 * trial.position) == 11)
                    .then(|| (relation, Kill { index, kind: String::new(), groups: 1 }));
                of_mutant.merge(MutantTally {
                    reached: true,
                    kills: kills.into_iter().collect(),
                    ..Default::default()
                });
            }
        }
    }
    Done::Tallied { took: Duration::from_secs_f64(area.volume() as f64 * seconds_per_group), area, tally }
}

/// The whole of a plan, worked out with no scheduler, in two shards for each round.
pub(crate) fn expected(plan: &Plan) -> Report {
    let trial = |(position, mutant): (u64, &Mutant)| task::Trial {
        position,
        mutant: mutant.clone(),
        relations: vec![0, 1, 2],
        compare: task::Compare::No,
    };
    let end_of = |start| plan.rounds().map_or(plan.count, |rounds| rounds.end_of(start));
    let (mut tally, mut start, mut states) = (Tally::default(), 0, [state(0), state(0)]);
    while start < plan.count {
        let (end, round) = (end_of(start), plan.rounds().map(|_| Round { start, state: states[0].clone() }));
        for variants in [0..1, 1..1 + plan.mutants().len() as u64].into_iter().filter(|variants| !variants.is_empty()) {
            let area = Area { relations: 0..plan.relation_slots(), sources: start..end.min(plan.count), variants };
            let trials = (0..).zip(plan.mutants()).map(trial).collect();
            let shard = Shard { area, trials, patience: Duration::ZERO, round: round.clone() };
            let Done::Tallied { tally: part, .. } = run(&shard, 1.0, 0.0) else { unreachable!() };
            if let Some(harvest) = &part.measures {
                states = [states[1].clone(), advance(&states[1], harvest, end_of(end))];
            }
            tally.merge(part);
        }
        start = end;
    }
    let mut search = plan.search.clone();
    while let Some(Stage::Round { state, forays, .. }) = &search {
        search = Some(regroup(state, &Vec::from_iter(forays.iter().map(|orders| haul(state, orders)))));
    }
    Report::new(&morphgrid_report::Facts {
        id: "",
        upload: &head().upload,
        plan,
        state: morphgrid_report::State::Finished,
        error: None,
        count: plan.count,
        ended_by: None,
        tally: &tally,
        all_tallied: true,
        set_aside: &[],
        chosen: if let Some(Stage::Over(chosen)) = &search { Some(chosen) } else { None },
        shrunk: &Default::default(),
        seconds: 0.0,
    })
}

/// All of a result that must not depend on how it came about.
pub(crate) fn essence(report: &Report) -> String {
    String::from_utf8(message::encode(&(
        &report.state,
        &report.digest,
        report.groups,
        &report.mutation,
        &report.search,
    )))
    .unwrap()
}
