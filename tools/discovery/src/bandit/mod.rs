//! `[select]`: a contextual bandit, as in Tetraband. For each source it chooses a relation, and a part of the range of
//! each of that relation's first draws.

mod context;
mod policy;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::draws::{Choice, Streams};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Part, take_sources};
use morphgrid_engine::measures::{Measures, Offer};
use morphgrid_engine::problem::Problem;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::selection::{BINS, Chosen, Draw, Rate};
use morphgrid_engine::study::{Guide, Opaque, Round, Rounds};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};

use policy::{Lesson, PARAMETERS, Policy};

const SHORTEST_ROUND: u64 = 64;

pub(crate) struct Bandit {
    name: String,
    relations: Vec<Arc<dyn Relation>>,
    count: u64,
    /// The share of the groups that is chosen at random, so that nothing starves.
    explore: f64,
    /// That of the last round seen, by its first index.
    policy: Mutex<Option<(u64, Arc<Policy>)>>,
}

impl Bandit {
    pub(crate) fn new(table: &Table, relations: &[Arc<dyn Relation>], count: u64) -> Result<Self, Problem> {
        table.allow_only("[select]", &["strategy", "explore"])?;
        let name = table.read("strategy", |entry| entry.choice(&[("bandit", "bandit"), ("uniform", "uniform")]))?;
        let name =
            name.ok_or_else(|| table.place().problem("[select] has no `strategy`").help(r#"add strategy = "bandit""#))?;
        let explore = table.read("explore", |entry: &Entry| entry.number(0.01, 1.0))?.unwrap_or(0.1);
        let explore = if name == "uniform" { 1.0 } else { explore };
        Ok(Self { name: name.into(), relations: relations.into(), count, explore, policy: Mutex::default() })
    }

    fn policy(&self, round: &Round) -> Result<Arc<Policy>, Halt> {
        let mut last = self.policy.lock().expect("a panic aborts");
        match &*last {
            Some((start, policy)) if *start == round.start => Ok(policy.clone()),
            _ => Ok(last.insert((round.start, Arc::new(round.state.unpack()?))).1.clone()),
        }
    }
}

/// Saves the engine a second call of the source, where the first has given a plain output.
fn hand_over(reply: &Reply, group: &mut Group) {
    if let (Answer::Output(output), 1) = (&reply.answer, group.sources.len())
        && !output.holds_nan()
    {
        group.source_outputs = vec![output.clone()];
        group.reach.extend(reply.reach.clone());
        reply.inner.iter().for_each(|inner| group.notes_mut().inner.push(inner.clone()));
    }
}

/// Its bounds, and the part of them that it lies in.
fn bin_of(choice: Choice) -> (f64, f64, usize) {
    let (low, high, share) = match choice {
        Choice::Int { value, low, high } => {
            (low as f64, high as f64, (value.abs_diff(low) as f64 + 0.5) / (high.abs_diff(low) as f64 + 1.0))
        }
        Choice::Float { value, low, high } => (low, high, (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)),
    };
    (low, high, ((share * BINS as f64) as usize).min(BINS - 1))
}

impl Guide for Bandit {
    fn count(&self) -> u64 {
        self.count
    }

    fn opening(&self) -> Option<(String, Rounds)> {
        Some((self.name.clone(), Rounds { first_state: Opaque::pack(&Policy::default()), shortest: SHORTEST_ROUND }))
    }

    fn relation(&self, position: u64) -> &dyn Relation {
        &*self.relations[position as usize]
    }

    fn run<'l>(
        &self,
        lab: &'l Lab,
        round: &Round,
        indices: Range<u64>,
        target: &mut dyn Target,
        host: &mut dyn Host,
        tally: &mut Tally,
    ) -> Result<Vec<Part<'l>>, Halt> {
        let (policy, widest) =
            (self.policy(round)?, self.relations.iter().map(|it| it.source_count()).max().unwrap_or(1));
        let cases = lab.make_sources(indices.start..indices.end + widest as u64 - 1, host)?;
        let sources =
            Vec::from_iter(cases.iter().take(indices.clone().count()).filter_map(|case| case.sources.first().cloned()));
        let mut replies = target.call(&sources, Pace::Everything)?.into_iter();
        let (mut groups, mut choices) = (vec![Vec::new(); self.relations.len()], Vec::new());
        for (at, index) in indices.clone().enumerate() {
            let reply = cases[at].sources.first().and_then(|_| replies.next());
            reply
                .iter()
                .for_each(|it| *if it.reused { &mut tally.executions.reused } else { &mut tally.executions.run } += 1);
            let context = context::of(lab, index, cases[at].sources.first(), reply.as_ref());
            let random = &mut Streams::of_relation(lab.campaign().seed, "[select]").at(index);
            let is_blind = random.unit() < self.explore;
            let (relation, bins) = match is_blind {
                true => (random.index(self.relations.len()), Vec::new()),
                false => policy.choose(&context, self.relations.len(), random),
            };
            let mut group = Group::new(index, 0, lab.group_draws(relation as u64, index).confined(&bins, BINS));
            take_sources(&mut group, &cases[at..at + self.relations[relation].source_count()]);
            reply.iter().for_each(|reply| hand_over(reply, &mut group));
            groups[relation].push(group);
            choices.push((context, is_blind));
        }
        let mut parts =
            Vec::from_iter((0..).zip(groups).filter(|it| !it.1.is_empty()).map(|(at, own)| lab.part(at, own)));
        tally.executions.merge(lab.run(&mut parts, target, Pace::Everything, host)?);

        let measures = tally.measures.get_or_insert_default();
        for (relation, group) in parts.iter().flat_map(|part| part.groups.iter().map(|group| (part.position, group))) {
            let (context, is_blind) = std::mem::take(&mut choices[(group.index - indices.start) as usize]);
            let drawn =
                Vec::from_iter(group.draws.choices().unwrap_or_default().iter().take(PARAMETERS).map(|&it| bin_of(it)));
            let is_violated = matches!(group.verdict, Some(Verdict::Violated { .. }));
            let rate = Rate { groups: u64::from(is_violated || group.held()), violated: is_violated.into() };
            let draws = drawn.iter().map(|&(low, high, bin)| Draw {
                low,
                high,
                bins: std::array::from_fn(|own| if own == bin { rate } else { Rate::default() }),
            });
            let blindly = if is_blind { rate } else { Rate::default() };
            measures.selection.add(relation, Chosen { blindly, draws: draws.collect() });
            if self.explore < 1.0 {
                let bins = drawn.iter().map(|it| it.2).collect();
                let lesson = Lesson {
                    context,
                    relation: relation as usize,
                    bins,
                    went_wrong: group.went_wrong() && !group.fails_on_a_source(),
                };
                measures.offer(group.index, Offer { rank: 0, content: Opaque::pack(&lesson) });
            }
        }
        Ok(parts)
    }

    fn advance(&self, latest: &Opaque, harvest: &Measures, _: Range<u64>) -> Result<Opaque, Halt> {
        let mut policy: Policy = latest.unpack()?;
        for offer in harvest.offers.values() {
            policy.learn(&offer.content.unpack()?);
        }
        Ok(Opaque::pack(&policy))
    }
}
