//! Where a finding's fault may lie, and which single mutants would mend it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bitmap::Bitmap;
use crate::coverage::FileMap;
use crate::group::Verdict;
use crate::host::{Halt, Host};
use crate::lab::{Lab, Slice};
use crate::mutant::Mutant;
use crate::tally::Executions;
use crate::target::{Pace, Target};
use crate::task::Replay;
use crate::trial::{Placed, judge, run_again};

/// Of the finding's groups, those on which each mutant is tried first.
const FIRST_FAILING: usize = 5;
/// What is left of a line's recency with each probe that is first hit after it.
const FADING: f64 = 0.9;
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
    /// The traced groups of the finding, and those of any relation that held.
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
    /// Where its statement begins and ends.
    pub line: u32,
    pub last_line: u32,
    /// Ochiai's: failing ÷ √(all failing × (failing + held)).
    pub suspicion: f64,
    /// The groups that ran the line, or took its most suspicious branch.
    pub failing: u64,
    pub held: u64,
    /// From 0 to 1, how near its best mutant comes to a repair.
    pub repair: f64,
    /// From 0 to 1, how soon after first running it the failing calls failed.
    pub recency: f64,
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
        Ok(Self { witness, failing, also_wrong, held, pervasive: tracer.take_probes() })
    }

    /// What each failing run reached, and each that went well. A run is a group, but where one call failed it is known
    /// to be at fault, and those before it are not.
    fn runs(&self) -> [Vec<&[Arc<[u32]>]>; 2] {
        let (mut failing, mut held) = (Vec::new(), Vec::from_iter(self.held.iter().map(|(_, group)| &group.reach[..])));
        for (_, group) in self.witness.iter().chain(&self.failing) {
            let answered = group.outputs().count();
            let has_a_failed_call = answered < group.sources.len() + group.followups.len();
            let (before, rest) =
                group.reach.split_at(if has_a_failed_call { answered.min(group.reach.len()) } else { 0 });
            held.extend(Some(before).filter(|before| !before.is_empty()));
            failing.push(rest);
        }
        [failing, held]
    }

    /// By probe, summed over the failing groups.
    fn recencies(&self) -> BTreeMap<u32, f64> {
        let mut sums = BTreeMap::new();
        for (_, group) in self.witness.iter().chain(&self.failing) {
            let Some(Verdict::Failed(failure)) = &group.verdict else { continue };
            (0..).zip(&failure.trail).for_each(|(later, &probe)| *sums.entry(probe).or_default() += FADING.powi(later));
        }
        sums
    }

    /// Ranks the lines that any failing group ran. `further` has more probes of a line, by its file's position in `maps`.
    pub fn rank(&self, maps: &[FileMap], further: impl Iterator<Item = (usize, u32, u32)>) -> Explanation {
        let runs = self.runs();
        let ([all_failing, all_held], [failing, held]) =
            (runs.each_ref().map(|it| it.len() as u64), runs.map(count_hits));
        let own = maps.iter().enumerate().flat_map(|(file, map)| {
            let branches = map.branches.iter().flat_map(|it| it.probes.iter().map(|&probe| (it.from, probe)));
            map.statements.iter().map(|it| (it.first, it.probe)).chain(branches).map(move |it| (file, it.0, it.1))
        });
        let (mut lines, recencies) = (BTreeMap::<_, Suspect>::new(), self.recencies());
        for (file, line, probe) in own.chain(further) {
            let count = |hits: &BTreeMap<u32, u64>, all| match self.pervasive.contains(probe) {
                true => all,
                false => hits.get(&probe).copied().unwrap_or(0),
            };
            let (failing, held) = (count(&failing, all_failing), count(&held, all_held));
            let suspicion = failing as f64 / ((all_failing * (failing + held)) as f64).sqrt();
            let last_line = || maps[file].statements.iter().find(|it| it.first == line).map_or(line, |it| it.last);
            let recency = recencies.get(&probe).map_or(0.0, |sum| sum / all_failing as f64);
            if failing > 0 {
                let own = Suspect {
                    file: maps[file].path.clone(),
                    line,
                    last_line: last_line(),
                    suspicion,
                    failing,
                    held,
                    repair: 0.0,
                    recency,
                };
                let known = lines.entry((file, line)).or_insert_with(|| own.clone());
                let recency = recency.max(known.recency);
                *known = Suspect { recency, ..if known.suspicion < suspicion { own } else { known.clone() } };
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

impl Suspect {
    /// Lines that run together are equally suspicious. Their mutants tell them apart, and less surely their recency.
    pub fn score(&self) -> f64 {
        self.suspicion * (1.0 + self.repair + (1.0 - self.repair) * self.recency / 2.0) / 2.0
    }
}

impl Explanation {
    pub fn sort(&mut self) {
        self.lines.sort_by(|a, b| b.score().total_cmp(&a.score()));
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

fn count_hits(runs: Vec<&[Arc<[u32]>]>) -> BTreeMap<u32, u64> {
    let mut counts = BTreeMap::new();
    for calls in runs {
        let hits = BTreeSet::from_iter(calls.iter().flat_map(|hits| hits.iter().copied()));
        hits.into_iter().for_each(|probe| *counts.entry(probe).or_default() += 1);
    }
    counts
}
