//! Tries one change on ever more cases, and keeps the claims about it that stand.

use morphgrid_engine::draws::Streams;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::Part;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::Pace;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use crate::cases::{Case, Cases};
use crate::draft::{Change, Claim, Strength, TOLERANCE};

/// A claim that holds within the first tolerance is printed with the second. The margin is for the rounding that rare
/// inputs bring, such as those next to a pole.
const TOLERANCES: [(f64, f64); 3] = [(1e-12, 1e-9), (1e-9, 1e-6), (1e-7, 1e-4)];
/// A claim that holds of so many unrelated outputs says little.
const TRIVIAL: f64 = 0.9;
const NEAR_MISS: f64 = 0.05;
/// With fewer of its groups checked, a change says little too.
const LEAST_CHECKED: f64 = 0.1;
const FIRST_LOOK: usize = 24;
const BATCH: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Candidate {
    pub change: Change,
    /// With its tolerances filled in.
    pub claim: Claim,
    pub held: u64,
    pub violated: u64,
    pub counterexample: Option<String>,
}

struct Tried {
    claim: Claim,
    /// One for each tolerance, or only one.
    judges: Vec<Box<dyn Relation>>,
    /// The tightest that it has needed.
    tolerance: usize,
    held: u64,
    violated: u64,
    /// The shortest.
    counterexample: Option<String>,
}

fn filled(claim: &Claim, relative: f64) -> String {
    let absolute = (relative * claim.scale).max(1e-300);
    let relative = if relative == 1e-9 { String::new() } else { format!(", rel_tol={relative:.0e}") };
    claim.expect.replace(TOLERANCE, &format!("{relative}, abs_tol={absolute:.0e}"))
}

fn shown(group: &Group) -> String {
    let all = |values: &[Value]| Vec::from_iter(values.iter().map(|value| value.preview(160))).join(" and ");
    let outcome = match &group.verdict {
        Some(Verdict::Failed(failure)) => format!("fails: {}", failure.message.lines().next().unwrap_or_default()),
        _ => format!("gives {}", all(&group.followup_outputs)),
    };
    format!(
        "  {} gives {}, but\n  {} {outcome}",
        all(&group.sources),
        all(&group.source_outputs),
        all(&group.followups)
    )
}

impl Tried {
    /// Those of `groups` in which it does not hold, however loosely it is taken.
    fn misses(&self, mut groups: Vec<Group>, field: &mut Field<'_>) -> Result<(Vec<Group>, usize), Halt> {
        let mut needed = self.tolerance;
        for (position, judge) in self.judges.iter().enumerate().skip(self.tolerance) {
            let before = groups.len();
            groups.iter_mut().for_each(|group| group.verdict = None);
            judge.judge(&mut groups, field.host)?;
            groups.retain(|group| !group.held());
            needed = if groups.len() < before { position } else { needed };
        }
        Ok((groups, needed))
    }

    fn count(&mut self, judged: &[Group], failed: &[Group], field: &mut Field<'_>) -> Result<(), Halt> {
        let (mut misses, needed) = self.misses(judged.to_vec(), field)?;
        misses.iter_mut().for_each(|group| group.verdict = None);
        self.tolerance = needed;
        self.held += (judged.len() - misses.len()) as u64;
        self.violated += (misses.len() + failed.len()) as u64;
        let examples = misses.iter().chain(failed).take(16).map(shown).chain(self.counterexample.take());
        self.counterexample = examples.min_by_key(String::len);
        Ok(())
    }

    fn miss_rate(&self) -> f64 {
        self.violated as f64 / (self.held + self.violated).max(1) as f64
    }

    /// Whether it leaves nothing for `other` to say.
    fn implies(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.claim, &other.claim);
        let covers = ours.part == theirs.part || ours.part.is_empty() && ours.strength == Strength::Exact;
        covers && (ours.strength < theirs.strength || ours.strength <= Strength::Items)
    }
}

pub(crate) struct Screen<'a, 'f> {
    pub cases: &'a mut Cases,
    pub count: u64,
    pub field: &'a mut Field<'f>,
}

impl Screen<'_, '_> {
    /// The groups with a changed input that came to outputs, and those whose follow-ups failed.
    fn run(
        &mut self,
        change: &Change,
        relation: &dyn Relation,
        cases: &[Case],
        first: u64,
    ) -> Result<(Vec<Group>, Vec<Group>), Halt> {
        let streams = Streams::of_relation(self.field.lab.campaign().seed, &change.name);
        let groups = (first..).zip(cases.windows(change.source_count())).map(|(index, cases)| Group {
            sources: cases.iter().map(|case| case.input.clone()).collect(),
            source_outputs: cases.iter().map(|case| case.output.clone()).collect(),
            ..Group::new(index, 0, streams.at(index))
        });
        let mut parts = [Part { position: 0, relation, groups: groups.collect() }];
        let calls = self.field.lab.run(&mut parts, &mut *self.cases.target, Pace::StopAtTimeout, self.field.host)?;
        self.field.executions.merge(calls);
        let [Part { mut groups, .. }] = parts;
        groups.retain(|group| (group.held() || group.went_wrong()) && !group.is_unchanged());
        Ok(groups.into_iter().partition(Group::held))
    }

    fn compile(&mut self, change: &Change, claims: Vec<Claim>) -> Result<(Box<dyn Relation>, Vec<Tried>), Halt> {
        let rungs = |claim: &Claim| if claim.expect.contains(TOLERANCE) { &TOLERANCES[..] } else { &TOLERANCES[..1] };
        let expects = claims.iter().flat_map(|claim| rungs(claim).iter().map(|(tried, _)| filled(claim, *tried)));
        let tables = ["True".into()]
            .into_iter()
            .chain(expects)
            .enumerate()
            .map(|(at, it)| change.table(&format!("candidate {at}"), None, &it));
        let mut relations = self.field.lab.compile(&String::from_iter(tables), self.field.host)?.into_iter();
        let runner = relations.next().ok_or_else(|| Halt::Machine("a candidate was lost".into()))?;
        let blank = |claim| {
            let judges = relations.by_ref().take(rungs(&claim).len()).collect();
            Tried { claim, judges, tolerance: 0, held: 0, violated: 0, counterexample: None }
        };
        Ok((runner, claims.into_iter().map(blank).collect()))
    }

    /// Those that always held and those that nearly did, less the trivial and the implied.
    pub(crate) fn sift(&mut self, change: &Change, claims: Vec<Claim>) -> Result<Vec<Candidate>, Halt> {
        let (runner, mut alive) = self.compile(change, claims)?;
        let samples = self.cases.random[..self.cases.random.len().min(200)].to_vec();
        let (first, second) = samples.split_at(FIRST_LOOK.min(samples.len()));
        let mut seen = Vec::new();
        for (cases, at, most_missed) in [(first, 0, 0.3), (second, FIRST_LOOK as u64, 2.0 * NEAR_MISS)] {
            let (judged, failed) = self.run(change, &*runner, cases, at)?;
            alive.iter_mut().try_for_each(|claim| claim.count(&judged, &failed, self.field))?;
            alive.retain(|claim| claim.miss_rate() <= most_missed);
            seen.extend(judged);
            if alive.is_empty() {
                return Ok(Vec::new());
            }
        }
        if (seen.len() as f64) < LEAST_CHECKED * samples.len() as f64 {
            return Ok(Vec::new());
        }
        let unrelated = |at: usize| Group {
            followup_outputs: seen[(at + 7) % seen.len()].followup_outputs.clone(),
            ..seen[at].clone()
        };
        let (mut telling, mut chances) = (Vec::new(), Vec::new());
        for claim in alive {
            let by_chance =
                claim.misses((0..seen.len()).map(unrelated).collect(), self.field)?.0.len() as f64 / seen.len() as f64;
            if by_chance > 1.0 - TRIVIAL {
                telling.push(claim);
                chances.push(by_chance);
            }
        }
        if !telling.is_empty() {
            self.confirm(change, &*runner, &mut telling, samples.len())?;
        }
        // A bound is easily met by most inputs, and so has to come much nearer.
        let is_near = |(claim, by_chance): &(Tried, f64)| {
            claim.miss_rate() <= by_chance * NEAR_MISS * if claim.claim.strength >= Strength::Bound { 0.1 } else { 1.0 }
        };
        let mut standing = Vec::from_iter(telling.into_iter().zip(chances).filter(is_near).map(|it| it.0));
        standing.sort_by_key(|claim| claim.violated > 0);
        let mut kept = Vec::<Tried>::new();
        for claim in standing {
            let adds_nothing = |earlier: &Tried| {
                earlier.implies(&claim)
                    || claim.violated > 0
                        && earlier.claim.part == claim.claim.part
                        && earlier.claim.strength <= claim.claim.strength
            };
            if !kept.iter().any(adds_nothing) {
                kept.push(claim);
            }
        }
        let candidate = |Tried { claim, tolerance, held, violated, counterexample, .. }| {
            let claim = Claim { expect: filled(&claim, TOLERANCES[tolerance].1), ..claim };
            Candidate { change: change.clone(), claim, held, violated, counterexample }
        };
        Ok(kept.into_iter().map(candidate).collect())
    }

    /// On fresh cases, and on boundary cases.
    fn confirm(
        &mut self,
        change: &Change,
        runner: &dyn Relation,
        claims: &mut [Tried],
        seen: usize,
    ) -> Result<(), Halt> {
        self.cases.extend_to(self.count, self.field)?;
        self.cases.add_boundaries(self.count / 3, self.field)?;
        let fresh = [&self.cases.boundary[..], &self.cases.random[seen..]].concat();
        for (at, cases) in fresh.chunks(BATCH).enumerate() {
            let (judged, failed) = self.run(change, runner, cases, (seen + at * BATCH) as u64)?;
            claims.iter_mut().try_for_each(|claim| claim.count(&judged, &failed, self.field))?;
        }
        Ok(())
    }
}
