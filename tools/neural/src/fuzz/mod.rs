//! Fuzzing in rounds. Relations take turns along the indices, and each group takes one entry of the queue a step further.

mod cases;
mod chain;
mod options;
mod queue;
mod seeds;
mod select;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::draws::Draws;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::hash;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Part};
use morphgrid_engine::measures::{Measures, Offer};
use morphgrid_engine::relation::Relation;
use morphgrid_engine::study::{Guide, Opaque, Round};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::{Pace, Target};
use morphgrid_engine::value::Value;

pub(crate) use cases::{Case, Cases};
pub(crate) use options::Options;
pub(crate) use seeds::open;

use crate::scores::{highest, margin, scores};
use crate::study::NeuralStudy;
use cases::Memo;
use chain::{Chain, INVALID, LAST, Link, Steps};
use options::{Guidance, Selection};
use queue::{Candidate, Entry};
use select::Choices;

/// A group whose step is invalid tries again, so that few calls of the budget are lost. Its last try is on a seed.
const TRIES: u64 = 8;
/// Every worker gets every tape of the queue, so a chain with more draws than this is not taken further.
const LONGEST_TAPE: usize = 256;
/// Enough of a candidate's new cells to tell it from the others of its round.
const CELLS_OFFERED: usize = 16;

pub(crate) struct Fuzzer {
    options: Options,
    study: Arc<NeuralStudy>,
    seed: u64,
    steps: Arc<Steps>,
    chains: Vec<Chain>,
    /// The last few rounds, by their first indices.
    rounds: Mutex<Vec<(u64, Arc<Choices>)>>,
    /// Where the entries' chains lead, by their births.
    links: Memo<Link>,
}

/// What one thread works with, for one batch.
struct Batch<'a> {
    lab: &'a Lab,
    choices: &'a Choices,
    target: &'a mut dyn Target,
    host: &'a mut dyn Host,
    tally: &'a mut Tally,
}

/// The entry that a group takes further, and where that has led.
type Origin = (usize, Link);

fn cluster(scores: &[f32]) -> u32 {
    let first = highest(scores, None);
    // A single number goes by its sign, exponent and leading bit.
    if let [only] = scores {
        only.to_bits() >> 22
    } else {
        (first * scores.len() + highest(scores, Some(first))) as u32
    }
}

impl Fuzzer {
    pub(crate) fn new(
        options: Options,
        study: Arc<NeuralStudy>,
        campaign: &Campaign,
        relations: &[Arc<dyn Relation>],
    ) -> Self {
        let steps = Arc::new(Steps::new(&options, campaign, relations));
        let chains = (0..relations.len()).map(|last| Chain { steps: steps.clone(), last }).collect();
        Self { options, study, seed: campaign.seed, steps, chains, rounds: Mutex::default(), links: Memo::default() }
    }

    fn choices(&self, round: &Round) -> Result<Arc<Choices>, Halt> {
        let mut rounds = self.rounds.lock().expect("a panic aborts");
        if let Some((_, known)) = rounds.iter().find(|(start, _)| *start == round.start) {
            return Ok(known.clone());
        }
        let choices = Arc::new(Choices::new(Opaque::unpack(&round.state)?, self.options.selection, &self.steps));
        rounds.truncate(2);
        rounds.insert(0, (round.start, choices.clone()));
        Ok(choices)
    }

    /// The groups of one relation at some indices, with their follow-ups made.
    fn make(
        &self,
        relation: usize,
        mut indices: Vec<u64>,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<(Group, Origin)>, Halt> {
        let (entries, mut made) = (&batch.choices.queue.entries, Vec::with_capacity(indices.len()));
        let tries = if self.steps.all[relation].is_a_search { 1 } else { TRIES };
        for attempt in 0..tries {
            let offset = hash::fold(hash::fold(self.seed, relation as u64), attempt);
            let picked =
                indices.iter().map(|index| batch.choices.pick(relation, index / self.chains.len() as u64, offset));
            let is_last = attempt + 1 == TRIES;
            let picked: Vec<_> =
                picked.map(|at| if is_last { batch.choices.seed_of(entries[at].source) } else { at }).collect();
            if picked.is_empty() {
                break;
            }
            let (mut groups, mut links) = self.set_out(relation, &indices, attempt, &picked, batch)?;
            // Those whose source has no output are left for the engine, which finds out why.
            let waiting: Vec<_> =
                groups.iter().map(|group| group.is_open() && group.source_outputs.is_empty()).collect();
            groups
                .iter_mut()
                .zip(&waiting)
                .filter(|(_, waits)| **waits)
                .for_each(|(it, _)| it.verdict = Some(Verdict::Held));
            self.steps.take(relation, &mut groups, &mut links, batch.target, batch.host)?;

            let measured = &mut batch.tally.measures.get_or_insert_default().robustness;
            indices.clear();
            for (((mut group, link), at), waits) in groups.into_iter().zip(links).zip(picked).zip(waiting) {
                let is_invalid = matches!(&group.verdict, Some(Verdict::Skipped(reason)) if reason == INVALID);
                measured.mutations += u64::from(!group.followups.is_empty());
                measured.invalid_mutations += u64::from(is_invalid);
                if is_invalid && attempt + 1 < tries {
                    indices.push(group.index);
                    continue;
                }
                if waits {
                    group.verdict = None;
                } else {
                    let own = group.draws.numbers().into_iter().flatten();
                    group.draws = Draws::having_drawn(entries[at].numbers().chain([LAST]).chain(own));
                }
                made.push((group, (at, link)));
            }
        }
        made.sort_by_cached_key(|(group, _)| group.index);
        Ok(made)
    }

    /// A group for each index, and where the chain of its entry has got to.
    fn set_out(
        &self,
        relation: usize,
        indices: &[u64],
        attempt: u64,
        picked: &[usize],
        Batch { lab, choices, target, host, tally }: &mut Batch<'_>,
    ) -> Result<(Vec<Group>, Vec<Link>), Halt> {
        let entries = || picked.iter().map(|&at| &choices.queue.entries[at]);
        let cases =
            self.study.cases.get(entries().map(|entry| entry.source), lab, *target, *host, &mut tally.executions)?;
        let known = self.links.get(entries().map(|entry| entry.birth));
        let (mut groups, mut links) = (Vec::with_capacity(picked.len()), Vec::with_capacity(picked.len()));
        for (((&index, entry), case), known) in indices.iter().zip(entries()).zip(cases).zip(known) {
            // No index reaches 2⁴⁰, so each try has a stream of its own.
            let draws = lab.group_draws(relation as u64, index + (attempt << 40)).recorded();
            let mut group =
                Group { verdict: case.verdict, ..Group::new(index, 0, draws).of_source(Some(entry.source)) };
            (group.sources, group.source_outputs) =
                (case.value.into_iter().collect(), case.output.into_iter().collect());
            group.notes_mut().label = case.label;
            links.push(match known {
                Some(link) => link,
                None if entry.birth == 0 || group.source_outputs.is_empty() => {
                    Link::at_source(group.sources.first().unwrap_or(&Value::Null))
                }
                None => {
                    let mut again = Group { draws: Draws::scripted(entry.numbers().collect()), ..group.clone() };
                    let (link, _) = self.steps.follow_tape(&mut again, *target, *host)?;
                    self.keep(entry.birth, &link);
                    link
                }
            });
            groups.push(group);
        }
        Ok((groups, links))
    }

    fn keep(&self, birth: u64, link: &Link) {
        self.links.keep(birth, link.clone(), link.value.size() + link.reference.size());
    }

    /// Offers a group that held to the later rounds, if its guide takes an interest in it.
    fn offer(
        &self,
        relation: usize,
        group: &Group,
        (at, link): &Origin,
        choices: &Choices,
        measures: &mut Measures,
    ) -> Option<()> {
        let parent = &choices.queue.entries[*at];
        let (before, now) = (scores(group.source_outputs.first()?), scores(group.followup_outputs.first()?));
        let (before, now) = before.zip(now).unwrap_or((vec![0.0], vec![0.0]));
        // A chain that has used its affine step can go less far, and so is kept beside one that has not.
        let has_affine = self.steps.all[relation].is_affine || self.steps.has_affine(&parent.chain);
        let (margin, slot) = (margin(&before, &now), u8::from(has_affine));
        let is_by_margin =
            matches!(self.options.guidance, Guidance::Margin) || self.options.selection == Selection::Frontier;
        if is_by_margin && !choices.is_nearer_to_failing(parent.source, slot, margin) {
            return None;
        }
        group.draws.choices().filter(|tape| tape.len() <= LONGEST_TAPE)?;
        let chain = [&parent.chain[..], &[relation as u16]].concat();
        (0..self.chains.len()).find(|&next| self.steps.can_follow(&chain, next))?;
        let (of_slot, mut cells) = (hash::fold(parent.source, slot.into()), Vec::new());
        let (key, rank) = match &self.options.guidance {
            Guidance::None => (of_slot, hash::fold(self.seed, group.index)),
            Guidance::Margin => (of_slot, in_order(margin).into()),
            Guidance::Coverage(criterion) => {
                let (gauge, inner) = (self.study.gauge.get()?, group.notes().inner.last()?.as_floats());
                gauge.cover(criterion.value.kind, gauge.layers.sample(&inner)?, |word, bits| {
                    let new = bits & !choices.queue.covered_word(word);
                    cells.extend(
                        (new != 0 && cells.len() < CELLS_OFFERED).then(|| 64 * word as u32 + new.trailing_zeros()),
                    );
                });
                cells.first()?;
                // Where only a slot's nearest to failing will stay, the others need not travel.
                if is_by_margin { (of_slot, in_order(margin).into()) } else { (group.index, 0) }
            }
        };
        let own = group.draws.numbers()?.skip(parent.tape.len() + 1);
        let tape = parent.numbers().chain(chain::earlier(relation)).chain(own).map(Into::into).collect();
        let birth = group.index + 1;
        let entry =
            Entry { source: parent.source, birth, chain, tape, slot, margin, cluster: cluster(&now), picks: 0.0 };
        measures.offer(key, Offer { rank, content: Opaque::pack::<Candidate>(&(entry, cells)) });
        // Most offers are turned down where they need not better a margin, and then this would only fill memory.
        is_by_margin.then(|| self.keep(birth, link))
    }
}

/// Bits that sort as the floats do.
fn in_order(float: f32) -> u32 {
    if float.is_sign_negative() { !float.to_bits() } else { float.to_bits() | 1 << 31 }
}

impl Guide for Fuzzer {
    fn count(&self) -> u64 {
        self.options.groups
    }

    fn relation(&self, position: u64) -> &dyn Relation {
        &self.chains[position as usize]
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
        let (choices, relations) = (&*self.choices(round)?, self.chains.len());
        let (mut batch, mut parts, mut origins) = (Batch { lab, choices, target, host, tally }, Vec::new(), Vec::new());
        for first in indices.clone().take(relations) {
            let relation = (first % relations as u64) as usize;
            let made = self.make(relation, (first..indices.end).step_by(relations).collect(), &mut batch)?;
            let (groups, of_groups): (Vec<_>, Vec<_>) = made.into_iter().unzip();
            parts.push(lab.part(relation as u64, groups));
            origins.push(of_groups);
        }
        tally.executions.merge(lab.run(&mut parts, target, Pace::Everything, host)?);
        let measures = tally.measures.get_or_insert_default();
        for (Part { position, groups, .. }, origins) in parts.iter_mut().zip(&origins) {
            for (group, origin) in groups.iter_mut().zip(origins) {
                if matches!(group.verdict, Some(Verdict::Held)) {
                    self.offer(*position as usize, group, origin, choices, measures);
                } else if let Some(chain) =
                    self.steps.describe(&choices.queue.entries[origin.0].chain, *position as usize)
                {
                    group.notes_mut().remarks.insert(0, chain);
                }
            }
        }
        Ok(parts)
    }

    fn advance(&self, latest: &Opaque, harvest: &Measures, indices: Range<u64>) -> Result<Opaque, Halt> {
        let latest = Choices::new(Opaque::unpack(latest)?, self.options.selection, &self.steps);
        // Its round is nearly as long as the one to come.
        let mut queue = latest.after(indices.end - indices.start);
        queue.learn(&self.options, harvest)?;
        Ok(Opaque::pack(&queue))
    }
}
