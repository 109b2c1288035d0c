//! Where a finding's fault may lie, and which single mutants would mend it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::bitmap::Bitmap;
use crate::coverage::FileMap;
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::lab::{Lab, Slice};
use crate::mutant::Mutant;
use crate::tally::Executions;
use crate::target::{Pace, Target};
use crate::task::Replay;
use crate::trial::{Placed, judge, run_again};

/// Of the finding's groups, those on which each mutant is tried first.
const FIRST_FAILING: usize = 16;
const FRESH_INDICES: u64 = 200;
const INDICES_AT_A_TIME: u64 = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explain {
    pub finding: String,
    pub witness: Replay,
    /// How many of the campaign's first indices to trace.
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The traced groups of the finding, and those of its relation that held.
    pub failing: u64,
    pub held: u64,
    /// The most suspicious first.
    pub lines: Vec<Suspect>,
    pub mutants_tried: u64,
    /// Those that change the fewest outputs first.
    pub repairs: Vec<Repair>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub file: String,
    pub line: u32,
    /// Ochiai's: failing ÷ √(all failing × (failing + held)).
    pub suspicion: f64,
    /// The groups that ran the line, or took its most suspicious branch.
    pub failing: u64,
    pub held: u64,
    /// From 0 to 1, how near its best mutant comes to a repair.
    pub repair: f64,
}

/// A mutant under which every relation holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub mutant: Mutant,
    pub fresh_groups: u64,
    /// Of the groups that held on the original, at indices where none went wrong.
    pub held_groups: u64,
    pub changed_groups: u64,
}

/// The original's groups, with what they reached.
pub struct Inquiry {
    relation: u64,
    /// It is shrunk, so it cannot share a batch with the other groups of its index.
    witness: Option<Placed>,
    failing: Vec<Placed>,
    /// Those of other findings.
    also_wrong: Vec<Placed>,
    held: Vec<Placed>,
    pervasive: Bitmap,
}

impl Inquiry {
    pub fn new(lab: &Lab, task: &Explain, tracer: &mut dyn Target, host: &mut dyn Host) -> Result<Self, Halt> {
        let (relation, mut groups) = (task.witness.relation, Vec::new());
        let is_of_the_finding = |(at, group): &Placed| lab.finding_id(*at, group).as_ref() == Some(&task.finding);
        let witness = Some((relation, lab.run_again(&task.witness, tracer, host)?)).filter(is_of_the_finding);
        for slice in slices(lab, 0, task.count.min(lab.count())) {
            groups.extend(judge(lab, slice, tracer, host, &mut Executions::default())?);
        }
        let (failing, rest): (_, Vec<_>) = groups.into_iter().partition(is_of_the_finding);
        let (also_wrong, mut held): (_, Vec<Placed>) = rest.into_iter().partition(|it: &Placed| it.1.went_wrong());
        held.retain(|(_, group)| group.held());
        Ok(Self { relation, witness, failing, also_wrong, held, pervasive: tracer.take_probes() })
    }

    fn all_failing(&self) -> impl Iterator<Item = &Group> {
        self.witness.iter().chain(&self.failing).map(|(_, group)| group)
    }

    fn held_alike(&self) -> impl Iterator<Item = &Group> {
        self.held.iter().filter(|(relation, _)| *relation == self.relation).map(|(_, group)| group)
    }

    /// Ranks the lines that any failing group ran. `further` has more probes of a line, by its file's position in `maps`.
    pub fn rank(&self, maps: &[FileMap], further: impl Iterator<Item = (usize, u32, u32)>) -> Explanation {
        let ([all_failing, all_held], [failing, held]) = (
            [self.all_failing().count() as u64, self.held_alike().count() as u64],
            [count_hits(self.all_failing()), count_hits(self.held_alike())],
        );
        let own = maps.iter().enumerate().flat_map(|(file, map)| {
            let branches = map.branches.iter().flat_map(|it| it.probes.iter().map(|&probe| (it.from, probe)));
            map.statements.iter().map(|it| (it.first, it.probe)).chain(branches).map(move |it| (file, it.0, it.1))
        });
        let mut lines = BTreeMap::<_, Suspect>::new();
        for (file, line, probe) in own.chain(further) {
            let count = |hits: &BTreeMap<u32, u64>, all| match self.pervasive.contains(probe) {
                true => all,
                false => hits.get(&probe).copied().unwrap_or(0),
            };
            let (failing, held) = (count(&failing, all_failing), count(&held, all_held));
            let suspicion = failing as f64 / ((all_failing * (failing + held)) as f64).sqrt();
            if failing > 0 && lines.get(&(file, line)).is_none_or(|known| known.suspicion < suspicion) {
                let suspect = Suspect { file: maps[file].path.clone(), line, suspicion, failing, held, repair: 0.0 };
                lines.insert((file, line), suspect);
            }
        }
        let lines = lines.into_values().collect();
        let mut explanation = Explanation { failing: all_failing, held: all_held, lines, ..Explanation::default() };
        explanation.sort();
        explanation
    }

    /// How near a mutant comes to a repair, and the repair if it is one.
    pub fn try_repair(
        &self,
        lab: &Lab,
        (position, mutant): (u64, &Mutant),
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<(f64, Option<Repair>), Halt> {
        let calls = &mut Executions::default();
        let mut again = |groups| run_again(lab, groups, position + 1, target, Pace::StopAtTimeout, host, calls);
        let (first, later) = self.failing.split_at(self.failing.len().min(FIRST_FAILING));
        let mut tried = again(self.witness.iter().collect())?;
        tried.extend(again(first.iter().collect())?);
        let mended = tried.iter().filter(|(_, now)| now.held()).count() as f64 / tried.len() as f64;
        if mended == 0.0 {
            return Ok((0.0, None));
        }

        // Where one relation fails, another may hold on the very outputs that are wrong.
        let tainted: BTreeSet<_> = self.failing.iter().chain(&self.also_wrong).map(|(_, group)| group.index).collect();
        let held = again(self.held.iter().collect())?;
        let kept = held.iter().filter(|(_, now)| now.held()).count();
        let sound: Vec<_> = held.iter().filter(|(_, now)| !tainted.contains(&now.index)).collect();
        let changed = sound.iter().filter(|((_, before), now)| !before.outputs().eq(now.outputs())).count();
        let share = |part: usize, all: usize| if all == 0 { 0.0 } else { part as f64 / all as f64 };
        let nearness =
            mended * (1.0 - share(held.len() - kept, held.len())) * (1.0 - share(changed, sound.len()) / 2.0);
        let (held_groups, changed_groups, mut fresh_groups) = (sound.len() as u64, changed as u64, 0);
        if mended < 1.0 || kept < held.len() {
            return Ok((nearness / 2.0, None));
        }
        if again(later.iter().chain(&self.also_wrong).collect())?.iter().any(|(_, now)| !now.held()) {
            return Ok((nearness / 2.0, None));
        }
        for slice in slices(lab, lab.count(), FRESH_INDICES) {
            let fresh = judge(lab, slice, target, host, calls)?;
            if fresh.iter().any(|(_, group)| group.went_wrong()) {
                return Ok((nearness / 2.0, None));
            }
            fresh_groups += fresh.iter().filter(|(_, group)| group.held()).count() as u64;
        }
        Ok((nearness, Some(Repair { mutant: mutant.clone(), fresh_groups, held_groups, changed_groups })))
    }
}

impl Explanation {
    /// Lines that run together are equally suspicious, and only their mutants can tell them apart.
    pub fn sort(&mut self) {
        self.lines.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion).then(b.repair.total_cmp(&a.repair)));
        self.repairs.sort_by_key(|repair| repair.changed_groups);
    }
}

/// Every relation on `count` indices from `first` on.
fn slices(lab: &Lab, first: u64, count: u64) -> impl Iterator<Item = Slice<'static>> + use<> {
    let (relations, end) = (0..lab.campaign().relations.len().max(1) as u64, first + count);
    (first..end).step_by(INDICES_AT_A_TIME as usize).map(move |start| Slice {
        relations: relations.clone(),
        indices: start..end.min(start + INDICES_AT_A_TIME),
        round: None,
    })
}

fn count_hits<'g>(groups: impl Iterator<Item = &'g Group>) -> BTreeMap<u32, u64> {
    let mut counts = BTreeMap::new();
    for group in groups {
        let hits = BTreeSet::from_iter(group.reach.iter().flat_map(|hits| hits.iter().copied()));
        hits.into_iter().for_each(|probe| *counts.entry(probe).or_default() += 1);
    }
    counts
}
