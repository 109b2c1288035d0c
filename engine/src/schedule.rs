//! Runs a group under several schedules, and tells from that what sort of fault a finding is.

use serde::{Deserialize, Serialize};

use crate::batch::{PUT_OFF, Part};
use crate::campaign::ScheduleSpec;
use crate::finding::{ERROR, Example, TIMEOUT};
use crate::group::{Group, Verdict};
use crate::hash;
use crate::host::Halt;
use crate::tally::Executions;
use crate::target::{Pace, Reply, Target};
use crate::value::{MAX_BYTES, Tolerance, Value};

/// The classes of findings. The last is also the cause of its timeout.
pub const COMPUTATION: &str = "computation";
pub const INTERACTION: &str = "interaction";
pub const DEADLOCK: &str = "deadlock";

/// A seed's remainder by this chooses the manner of perturbing, so that successive schedules take each in turn.
pub const MANNERS: u64 = 8;

/// How often a witness is run under its own schedule, and under how many others. Each hang costs the whole time limit.
const REPLAYS: (u64, u64) = (10, 2);
const OTHERS: (u64, u64) = (3 * MANNERS, MANNERS);
const MOST_SEEDS_COMPARED: usize = 4;
const OFTEN: f64 = 0.7;

/// The schedule under which a group went wrong. The counts are zero until its finding has been shrunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub seed: u64,
    /// How often the finding came back under that seed, of so many runs.
    pub reproduced: u64,
    pub replays: u64,
    /// Likewise under other seeds.
    pub failed: u64,
    pub others: u64,
}

impl Schedule {
    /// For a finding that no seed of [`to_replay`] brought back.
    pub fn never_again(self) -> Self {
        Self { replays: REPLAYS.0, others: OTHERS.0, ..self }
    }
}

/// Those that follow from `origin`. Each fits a double, as readers of JSON need.
fn seeds(origin: u64, count: u64) -> impl Iterator<Item = u64> {
    (0..count).map(move |turn| (hash::fold(origin, turn) >> 16) * MANNERS + (origin % MANNERS + turn) % MANNERS)
}

/// What to try in order to see a finding again.
pub(crate) fn to_replay(seed: u64) -> Vec<u64> {
    std::iter::repeat_n(seed, REPLAYS.0 as usize).chain(seeds(seed, OTHERS.0)).collect()
}

/// What to try on a smaller input, where a single miss would say little.
pub(crate) fn to_shrink(seed: u64) -> Vec<u64> {
    [seed].into_iter().chain(seeds(seed, 2)).collect()
}

/// Gives each call of one group's run a seed of its own, in the manner of the run's.
struct Scheduled<'a> {
    target: &'a mut dyn Target,
    seed: u64,
    calls: u64,
}

impl Target for Scheduled<'_> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| {
            self.calls += 1;
            let seed = hash::fold(self.seed, self.calls) / MANNERS * MANNERS + self.seed % MANNERS;
            Ok(self.target.call(std::slice::from_ref(input), Pace::Perturbed(seed))?.swap_remove(0))
        })
    }
}

pub(crate) struct Repeater<'a> {
    pub spec: ScheduleSpec,
    pub target: &'a mut dyn Target,
    pub pace: Pace,
}

impl Repeater<'_> {
    /// Has `run` judge each group alone, under one schedule after another until it goes wrong. The seeds are the
    /// group's own, or else follow from its `origin`.
    pub(crate) fn run(
        mut self,
        parts: &mut [Part<'_>],
        origin: impl Fn(u64, &Group) -> u64,
        mut run: impl FnMut(&mut [Part<'_>], &mut dyn Target) -> Result<Executions, Halt>,
    ) -> Result<Executions, Halt> {
        let (mut executions, mut has_hung) = (Executions::default(), false);
        for &mut Part { position, relation, ref mut groups } in parts {
            for group in groups.iter_mut().filter(|group| group.is_open()) {
                if has_hung && self.pace == Pace::StopAtTimeout {
                    group.skip(PUT_OFF);
                    continue;
                }
                let origin = origin(position, group);
                *group = self.until_wrong(group, origin, |fresh, target| {
                    let mut alone = [Part { position, relation, groups: vec![fresh] }];
                    executions.merge(run(&mut alone, target)?);
                    Ok(alone[0].groups.swap_remove(0))
                })?;
                has_hung |= hung(group);
            }
        }
        Ok(executions)
    }

    fn until_wrong(
        &mut self,
        blank: &Group,
        origin: u64,
        mut run: impl FnMut(Group, &mut dyn Target) -> Result<Group, Halt>,
    ) -> Result<Group, Halt> {
        let given = &blank.notes().schedules;
        let drawn = seeds(origin, if given.is_empty() { self.spec.repeat } else { 0 });
        let mut held = None::<Group>;
        for (earlier, seed) in (0..).zip(given.iter().copied().chain(drawn)) {
            let mut group = match self.spec.perturb {
                true => run(blank.clone(), &mut Scheduled { target: self.target, seed, calls: 0 })?,
                false => run(blank.clone(), self.target)?,
            };
            if fails_with(&group, ERROR) && group.source_outputs.is_empty() {
                // The campaign's own mistake has nothing to do with a schedule.
                return Ok(group);
            }
            if group.went_wrong() {
                let class = if is_deadlocked(&group) { Some(DEADLOCK) } else { held.map(|_| INTERACTION) };
                let notes = group.notes_mut();
                (notes.schedule, notes.class) = (Some(seed), notes.class.or(class));
                notes.queries += earlier;
                return Ok(group);
            }
            match &mut held {
                None if !group.held() => return Ok(group),
                None => held = Some(group),
                Some(first) => {
                    first
                        .reach
                        .extend(group.reach.into_iter().filter(|it| !first.reach.contains(it)).collect::<Vec<_>>());
                    first.notes_mut().queries += 1;
                }
            }
        }
        Ok(held.expect("there is always a seed"))
    }
}

fn fails_with(group: &Group, kind: &str) -> bool {
    matches!(&group.verdict, Some(Verdict::Failed(failure)) if failure.kind == kind)
}

fn hung(group: &Group) -> bool {
    fails_with(group, TIMEOUT)
}

pub(crate) fn is_deadlocked(group: &Group) -> bool {
    hung(group) && group.verdict.as_ref().and_then(Verdict::finding).and_then(|it| it.1?.as_str()) == Some(DEADLOCK)
}

/// The witness with its class, under a seed that brings it back often. `run` judges its inputs under one seed, and says
/// whether that gave the same finding.
pub(crate) fn examine(
    witness: Group,
    mut run: impl FnMut(u64) -> Result<(Group, bool), Halt>,
) -> Result<Example, Halt> {
    let Some(seed) = witness.notes().schedule else { return Ok(Example::of(&witness, MAX_BYTES)) };
    let (replays, others) = if hung(&witness) { (REPLAYS.1, OTHERS.1) } else { (REPLAYS.0, OTHERS.0) };
    let mut has_held = witness.notes().class == Some(INTERACTION);
    let mut outcomes = Vec::new();
    let mut failing = |seeds: Vec<u64>| {
        let mut groups = Vec::new();
        for seed in seeds {
            let (group, is_the_same) = run(seed)?;
            has_held |= group.held();
            outcomes.push(group.outputs().map(in_order).collect());
            groups.extend(is_the_same.then_some((seed, group)));
        }
        Ok::<_, Halt>(groups)
    };
    let candidates = failing(seeds(seed, others).collect())?;
    let failed = candidates.len() as u64;
    let mut best = (Schedule { seed, reproduced: 0, replays, failed, others }, witness.clone());
    // The first seed may owe its failure to the kernel's luck, and not to its own delays.
    for (seed, group) in [(seed, witness)].into_iter().chain(candidates).take(MOST_SEEDS_COMPARED) {
        let reproduced = failing(vec![seed; replays as usize])?.len() as u64;
        if reproduced > best.0.reproduced {
            best = (Schedule { seed, reproduced, ..best.0 }, group);
        }
        if reproduced as f64 >= OFTEN * replays as f64 {
            break;
        }
    }
    let (schedule, mut witness) = best;
    let is_a_race = !has_held && !is_deadlocked(&witness) && depend_on_timing(&outcomes);
    if is_a_race {
        witness.remark("it failed under every schedule, but with outputs that depend on the schedule");
    }
    let mut example = Example { schedule: Some(schedule), ..Example::of(&witness, MAX_BYTES) };
    example.class.get_or_insert_with(|| if has_held || is_a_race { INTERACTION } else { COMPUTATION }.into());
    Ok(example)
}

/// With every list sorted, since a correct program may gather its results in any order.
fn in_order(value: &Value) -> Value {
    match value {
        Value::List(items) => {
            let mut items = Vec::from_iter(items.iter().map(in_order));
            items.sort_by(Value::order);
            items.into_iter().collect()
        }
        Value::Dict(entries) => Value::Dict(entries.iter().map(|(key, it)| (key.clone(), in_order(it))).collect()),
        other => other.clone(),
    }
}

/// Whether runs of one input differ by more than rounding. Those that never repeat are taken to hold a time or the like.
fn depend_on_timing(outcomes: &[Value]) -> bool {
    const ROUNDING: Tolerance = Tolerance { relative: 1e-4, absolute: 1e-9 };
    let repeats = (1..outcomes.len()).any(|at| outcomes[..at].contains(&outcomes[at]));
    repeats && outcomes.iter().any(|outcome| !ROUNDING.admits(outcome, &outcomes[0]))
}
