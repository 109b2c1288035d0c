//! Which mutants each of some relations kills, on the campaign's first sources.

use std::collections::BTreeMap;

use morphgrid_engine::draws::Streams;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::{Part, take_sources};
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Mutant, Proof};
use morphgrid_engine::relation::Relation;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::target::{Pace, Target};
use serde::{Deserialize, Serialize};

const MOST_SOURCES: u64 = 128;
const MUTANTS_OF_A_FORAY: usize = 32;
const MOST_FORAYS: usize = 64;

/// A relation's name, which its draws depend on, and its table. Without that, it is the campaign's own.
pub(crate) type Entrant = (String, Option<String>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    /// In JSON, with their positions.
    mutants: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kills {
    /// For each valid mutant, by position: how many it stands for, and the entrants that kill it.
    pub mutants: BTreeMap<u64, (u64, Vec<usize>)>,
    /// For each entrant, the groups that held on the original, the calls that all of its groups took there, and whether
    /// any went wrong.
    pub groups: Vec<(u64, u64, bool)>,
}

pub(crate) fn sources(field: &Field<'_>) -> u64 {
    field.lab.count().min(MOST_SOURCES)
}

pub(crate) fn share_out(mutants: &[Mutant], is_wanted: impl Fn(u64) -> bool) -> Vec<Orders> {
    let runs = |(position, mutant): &(u64, &Mutant)| {
        !matches!(mutant.proof, Some(Proof::Equivalent | Proof::Invalid(_) | Proof::Duplicate(_)))
            && is_wanted(*position)
    };
    let all = Vec::from_iter((0..).zip(mutants).filter(runs));
    let shares = all.chunks(MUTANTS_OF_A_FORAY.max(all.len().div_ceil(MOST_FORAYS)));
    shares.map(|share| Orders { mutants: message::encode(&share) }).collect()
}

impl Kills {
    pub(crate) fn gather(hauls: &[Opaque]) -> Result<Self, Halt> {
        let mut all = Self::default();
        for haul in hauls {
            let Self { mutants, groups } = haul.unpack()?;
            all.mutants.extend(mutants);
            all.groups = groups;
        }
        Ok(all)
    }

    pub(crate) fn count(&self, is_counted: impl Fn(&[usize]) -> bool) -> u64 {
        self.mutants.values().filter(|(_, killers)| is_counted(killers)).map(|(stands_for, _)| stands_for).sum()
    }

    pub(crate) fn find(entrants: &[Entrant], orders: &Orders, field: &mut Field<'_>) -> Result<Self, Halt> {
        let (lab, rig) = (field.lab, field.rig);
        let mutants: Vec<(u64, Mutant)> =
            message::decode(&orders.mutants).map_err(|error| Halt::Machine(error.to_string()))?;
        let compiled = lab.compile(&String::from_iter(entrants.iter().filter_map(|it| it.1.clone())), field.host)?;
        let mut compiled = compiled.iter();
        let own = |name: &str| {
            Some(lab.part(lab.campaign().relations.iter().position(|it| it.name == name)? as u64, Vec::new()).relation)
        };
        let relations = entrants
            .iter()
            .map(|(name, table)| if table.is_some() { compiled.next().map(|it| &**it) } else { own(name) });
        let relations: Vec<_> =
            relations.collect::<Option<_>>().ok_or_else(|| Halt::Machine("a relation was lost".into()))?;
        let (count, widest) = (sources(field), relations.iter().map(|it| it.source_count()).max().unwrap_or(1));
        let (sources, original) = (lab.make_sources(0..count + widest as u64 - 1, field.host)?, &mut *rig.original()?);

        let (mut kills, mut holding) = (Self::default(), Vec::new());
        for (&relation, (name, _)) in relations.iter().zip(entrants) {
            let streams = Streams::of_relation(lab.campaign().seed, name);
            let mut blanks = Vec::from_iter((0..count).map(|index| Group::new(index, 0, streams.at(index))));
            blanks
                .iter_mut()
                .zip(sources.windows(relation.source_count()))
                .for_each(|(group, own)| take_sources(group, own));
            let before = field.executions.run;
            let judged = judge(relation, blanks.clone(), original, field)?;
            blanks.retain(|group| judged[group.index as usize].held());
            kills.groups.push((
                blanks.len() as u64,
                field.executions.run - before,
                judged.iter().any(Group::went_wrong),
            ));
            holding.push(blanks);
        }
        for (position, mutant) in &mutants {
            let mut killers = Vec::new();
            let outcome = rig.with_mutant(*position, mutant, &mut |target| {
                for (entrant, (&relation, groups)) in relations.iter().zip(&holding).enumerate() {
                    killers.extend(is_killed(relation, groups, *position, target, field)?.then_some(entrant));
                }
                Ok(())
            });
            match outcome {
                Ok(()) => drop(kills.mutants.insert(*position, (1 + mutant.twins, killers))),
                Err(Halt::Unusable(_)) => {}
                Err(machine) => return Err(machine),
            }
        }
        Ok(kills)
    }
}

fn judge(
    relation: &dyn Relation,
    groups: Vec<Group>,
    target: &mut dyn Target,
    field: &mut Field<'_>,
) -> Result<Vec<Group>, Halt> {
    let mut parts = [Part { position: 0, relation, groups }];
    field.executions.merge(field.lab.run(&mut parts, target, Pace::StopAtTimeout, field.host)?);
    let [part] = parts;
    Ok(part.groups)
}

/// Most that die at all die at once.
fn is_killed(
    relation: &dyn Relation,
    groups: &[Group],
    position: u64,
    mutant: &mut dyn Target,
    field: &mut Field<'_>,
) -> Result<bool, Halt> {
    let (first, rest) = groups.split_at(groups.len().min(2));
    for batch in [first].into_iter().chain(rest.chunks(32)) {
        let batch = batch.iter().map(|group| Group { occasion: position + 1, is_on_a_mutant: true, ..group.clone() });
        let judged = judge(relation, batch.collect(), mutant, field)?;
        if judged.iter().any(|group| group.kill().is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}
