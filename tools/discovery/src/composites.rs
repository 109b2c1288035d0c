//! `discover --compose`: a genetic search for the chains of relations that kill the most mutants for one call.
//!
//! Each generation is one round. A chain is the fitter the more it kills of what the best before it leave alive.

use std::collections::BTreeSet;

use morphgrid_engine::draws::{Draws, Streams};
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::{Discovered, Field, Foray, Proposal, Regroup, Stage, Strategy};
use morphgrid_engine::study::Opaque;
use serde::{Deserialize, Serialize};

use crate::draft::{fresh_name, list_of, table, text_key};
use crate::kills::{self, Entrant, Kills};
use crate::relations::over;

const GENERATIONS: u64 = 4;
const POPULATION: usize = 10;
const LONGEST_CHAIN: usize = 8;
const TRIES: usize = 400;

pub(crate) struct Composites;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Chain {
    name: String,
    /// Positions of the campaign's relations.
    links: Vec<usize>,
    /// False for a relation as the campaign has it.
    is_new: bool,
    killed: BTreeSet<u64>,
    held: u64,
    /// On the original. It is then left as it is, so that no finding is lost in a chain.
    goes_wrong: bool,
    /// On the original, beside those of the sources.
    calls: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    generation: u64,
    /// The campaign's own come first.
    tried: Vec<Chain>,
    newborn: Vec<Chain>,
    /// Of the first round.
    kills: Kills,
    names: Vec<String>,
}

impl Chain {
    fn table(&self, replaces: bool, field: &Field<'_>) -> String {
        let names = Vec::from_iter(self.links.iter().map(|&at| field.lab.campaign().relations[at].name.clone()));
        let about = text_key("about", &format!("In one follow-up: {}.", names.join(", then ")));
        let keys = [about, ("compose".into(), list_of(&names))]
            .into_iter()
            .chain(replaces.then(|| ("replace".into(), "true".into())));
        table(&self.name, &Vec::from_iter(keys))
    }

    fn composes(&self, field: &Field<'_>) -> bool {
        let allows_none = self.links.iter().all(|&at| field.lab.campaign().relations[at].allow == 0.0);
        !self.goes_wrong
            && allows_none
            && field
                .lab
                .campaign()
                .with_relations(&Self { name: "a chain".into(), ..self.clone() }.table(false, field))
                .is_ok()
    }
}

impl State {
    /// Greedily, until they kill all that the campaign's own relations do. Those that are part of none go on running.
    fn best(&self, field: &Field<'_>) -> Vec<&Chain> {
        let (own, new): (Vec<&Chain>, Vec<_>) = self.tried.iter().partition(|chain| !chain.is_new);
        let staying = own.iter().filter(|chain| !chain.composes(field));
        let mut alive = BTreeSet::from_iter(own.iter().flat_map(|chain| &chain.killed));
        staying.flat_map(|chain| &chain.killed).for_each(|mutant| _ = alive.remove(mutant));
        let (mut chosen, mut absorbed) = (Vec::new(), BTreeSet::<usize>::new());
        loop {
            let gain = |chain: &&Chain| {
                let (kills, links) = (
                    chain.killed.iter().filter(|it| alive.contains(it)),
                    chain.links.iter().filter(|it| !absorbed.contains(it)),
                );
                (
                    kills.count() as u64 * 1_000_000 / chain.calls.max(kills::sources(field)),
                    BTreeSet::from_iter(links).len(),
                )
            };
            let fit = new.iter().filter(|it| !it.goes_wrong).chain(own.iter().filter(|it| it.composes(field))).copied();
            let Some(best) = fit.filter(|it| gain(it).0 > 0 || gain(it).1 > 1).max_by_key(gain) else { return chosen };
            best.killed.iter().for_each(|mutant| _ = alive.remove(mutant));
            absorbed.extend(&best.links);
            chosen.push(best);
        }
    }

    fn breed(&mut self, random: &mut Draws, field: &Field<'_>) {
        let (best, relations) =
            (Vec::from_iter(self.best(field).into_iter().cloned()), &field.lab.campaign().relations);
        let genes =
            Vec::from_iter(self.tried.iter().filter(|it| !it.is_new && it.composes(field)).map(|it| it.links[0]));
        for _ in (0..TRIES).take_while(|_| !genes.is_empty()) {
            let parent = |random: &mut Draws| {
                let pair = [(); 2].map(|()| &self.tried[random.index(self.tried.len())]);
                let winner = pair[usize::from(pair[1].killed.len() > pair[0].killed.len())];
                if best.is_empty() || random.index(3) == 0 { winner } else { &best[random.index(best.len())] }
                    .links
                    .clone()
            };
            let (mut links, other) = (parent(random), parent(random));
            match random.index(if self.generation == 1 { 1 } else { 5 }) {
                0 => {
                    links = genes.clone();
                    random.shuffle(&mut links);
                    links.truncate(2 + random.index(genes.len()).max(random.index(genes.len())));
                }
                1 => links.extend(other.into_iter().filter(|it| !links.contains(it)).collect::<Vec<_>>()),
                2 => drop(links.splice(random.index(links.len() + 1).., other[random.index(other.len())..].to_vec())),
                3 => links.insert(random.index(links.len() + 1), genes[random.index(genes.len())]),
                _ => drop(links.remove(random.index(links.len()))),
            }
            links.truncate(LONGEST_CHAIN);
            let mut chain = Chain { links, is_new: true, ..Chain::default() };
            // What does not say what the output becomes may still stand last.
            let turns = (0..chain.links.len())
                .take_while(|_| {
                    !chain.composes(field) && {
                        chain.links.rotate_left(1);
                        true
                    }
                })
                .count();
            let is_known = self.tried.iter().chain(&self.newborn).any(|other| other.links == chain.links);
            if chain.links.len() > 1 && turns < chain.links.len() && !is_known && self.newborn.len() < POPULATION {
                chain.name = fresh_name(
                    &Vec::from_iter(chain.links.iter().map(|&at| &*relations[at].name)).join("-"),
                    &mut self.names,
                );
                self.newborn.push(chain);
            }
        }
    }

    fn conclude(&self, field: &Field<'_>) -> Discovered {
        let (mut best, mut names) = (Vec::from_iter(self.best(field).into_iter().cloned()), self.names.clone());
        let absorbed = BTreeSet::from_iter(best.iter().filter(|it| it.is_new).flat_map(|it| it.links.clone()));
        // One of the campaign's own that is still needed has to come back under another name.
        best.retain(|chain| chain.is_new || absorbed.contains(&chain.links[0]));
        best.iter_mut()
            .filter(|it| !it.is_new)
            .for_each(|it| it.name = fresh_name(&format!("{}-alone", it.name), &mut names));
        let own = || self.tried.iter().filter(|chain| !chain.is_new);
        let after = || best.iter().chain(own().filter(|chain| !absorbed.contains(&chain.links[0])));
        let sources = kills::sources(field);
        let [calls_before, calls_after] = [own().map(|it| it.calls).sum::<u64>(), after().map(|it| it.calls).sum()]
            .map(|it| (it + sources) as f64 / sources as f64);
        if calls_after >= calls_before {
            return Discovered {
                remarks: vec!["No composites kill as much in fewer calls.".into()],
                ..Discovered::default()
            };
        }
        let weight = |mutants: BTreeSet<&u64>| mutants.into_iter().map(|it| self.kills.mutants[it].0).sum::<u64>();
        let (killed_before, killed) =
            (weight(own().flat_map(|it| &it.killed).collect()), weight(after().flat_map(|it| &it.killed).collect()));
        let proposal = |chain: &Chain| Proposal {
            name: chain.name.clone(),
            toml: chain.table(true, field),
            held: chain.held,
            kills: Some(weight(chain.killed.iter().collect())),
            ..Proposal::default()
        };
        Discovered {
            relations: best.iter().map(proposal).collect(),
            near_misses: Vec::new(),
            mutants: Some((killed, self.kills.count(|_| true))),
            remarks: vec![format!(
                "With these, a source takes {calls_after:.1} calls. Without, it takes {calls_before:.1}, and {killed_before} mutants are killed.\n\
                 Any of the campaign's relations that they do not replace are counted in both."
            )],
        }
    }
}

impl Strategy for Composites {
    fn regroup(&self, task: &Regroup, field: &mut Field<'_>) -> Result<Stage, Halt> {
        let campaign = field.lab.campaign();
        let mut state: State = task.state.as_ref().map(Opaque::unpack).transpose()?.unwrap_or_default();
        if task.state.is_none() {
            if campaign.relations.len() < 2 {
                return Err(Halt::Unusable(
                    "--compose takes two relations or more, beside any that a composite replaces".into(),
                ));
            }
            if kills::share_out(&task.mutants, |_| true).is_empty() {
                return Err(Halt::Unusable(
                    "--compose judges chains by their kills, and the campaign has no mutants; add [mutants]".into(),
                ));
            }
            state.names = campaign.relation_names().map(str::to_owned).collect();
            let own = campaign.relations.iter().enumerate();
            state.newborn =
                own.map(|(at, it)| Chain { name: it.name.clone(), links: vec![at], ..Chain::default() }).collect();
        } else {
            let kills = Kills::gather(&task.hauls)?;
            for (at, (mut chain, &(held, calls, goes_wrong))) in
                std::mem::take(&mut state.newborn).into_iter().zip(&kills.groups).enumerate()
            {
                chain.killed = kills.mutants.iter().filter(|it| it.1.1.contains(&at)).map(|it| *it.0).collect();
                chain.goes_wrong = goes_wrong;
                (chain.held, chain.calls) = (held, calls.saturating_sub(kills::sources(field)));
                state.tried.push(chain);
            }
            if state.generation == 1 {
                state.kills = kills;
            }
            if state.generation <= GENERATIONS && (state.generation == 1 || state.best(field).len() > 1) {
                state.breed(&mut Streams::of_relation(campaign.seed, "[compose]").at(state.generation), field);
            }
        }
        // A chain is violated only where one of its links is, so the other mutants need not run again.
        let can_be_killed =
            |at| state.generation == 0 || state.kills.mutants.get(&at).is_some_and(|it| !it.1.is_empty());
        let forays = Vec::from_iter(kills::share_out(&task.mutants, can_be_killed).iter().map(Opaque::pack));
        if state.newborn.is_empty() || forays.is_empty() {
            return Ok(over(state.conclude(field)));
        }
        state.generation += 1;
        Ok(Stage::Round { state: Opaque::pack(&state), forays, runs_made: state.generation - 1, runs: GENERATIONS + 1 })
    }

    fn run(&self, task: &Foray, field: &mut Field<'_>) -> Result<Opaque, Halt> {
        let entrant =
            |chain: Chain| -> Entrant { (chain.name.clone(), chain.is_new.then(|| chain.table(false, field))) };
        let entrants = Vec::from_iter(task.state.unpack::<State>()?.newborn.into_iter().map(entrant));
        Kills::find(&entrants, &task.orders.unpack()?, field).map(|kills| Opaque::pack(&kills))
    }
}
