//! `partition`: a few cases that between them have every allowed combination of some categories' choices.
//!
//! A *frame* is one choice from each category. Cases are generated and sorted into frames, so a choice can be any
//! test of the input, and a combination that the generator cannot make is simply not found.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use morphgrid_engine::campaign::{Expression, StrategySpec};
use morphgrid_engine::draws::{Choice, Draws};
use morphgrid_engine::expr::Local;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;
use morphgrid_engine::value::Value;

use crate::course::{Phase, Spent, State};
use crate::tape::{self, Case, Script, Tape, bounds, extent, placed, value_of};
use crate::vary::{havoc, in_a_style, one_of};

const FORAYS: u64 = 4;
const BATCHES: usize = 20;
const BATCH: usize = 128;
/// Without `categories`, the first so many draws are the categories.
const DRAWS_AS_CATEGORIES: usize = 12;
const MOST_FRAMES_LISTED: usize = 100_000;
const MOST_NAMED: usize = 5;

pub(crate) struct Partition {
    pub spec: StrategySpec,
    pub strength: usize,
}

/// None, for a category of which it has no choice.
type Frame = Vec<Option<u8>>;
/// Categories, each with a choice.
type Combination = Vec<(usize, u8)>;

impl Phase for Partition {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        _: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        if state.round == 0 {
            // So that a mistake in an expression shows at once.
            let random = &mut state.stream(0, field);
            self.sort(&tape::cases(vec![Script::new(); 8], random, field)?, field)?;
            return Ok((0..FORAYS).map(|foray| Opaque::pack(&foray)).collect());
        }
        let mut found = BTreeMap::new();
        hauls.iter().rev().try_for_each(|haul| haul.unpack().map(|more: BTreeMap<Frame, Tape>| found.extend(more)))?;
        let (chosen, covered) = self.cover(&found);
        state.remark = Some(format!("they have {} combinations of choices", covered.len()));
        let missing = Vec::from_iter(self.wanted(field)?.into_iter().filter(|it| !covered.contains(it)));
        if !missing.is_empty() {
            let named = Vec::from_iter(missing.iter().take(MOST_NAMED).map(|it| self.name(it))).join("; ");
            state.warnings.push(format!(
                "`partition` found no case for {} of its combinations, such as {named}; widen `generate`, or rule them out in `constraints`",
                missing.len()
            ));
        }
        state.keep(chosen);
        Ok(Vec::new())
    }

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let random = &mut state.stream(orders.unpack()?, field);
        let (mut found, mut pool) = (BTreeMap::<Frame, Tape>::new(), Vec::<Tape>::new());
        for _ in 0..BATCHES {
            let script = |_| match (one_of(&pool, random), one_of(&pool, random), random.index(5)) {
                (Some(tape), ..) if self.spec.categories.is_empty() => across_classes(tape, random),
                (Some(tape), _, 1) => in_a_style(tape, random),
                (Some(tape), Some(other), 2..) => havoc(tape, other, random),
                _ => Script::new(),
            };
            let cases = tape::cases(Vec::from_iter((0..BATCH).map(script)), random, field)?;
            for (frame, case) in self.sort(&cases, field)?.into_iter().zip(cases) {
                if let Some(frame) = frame.filter(|frame| !found.contains_key(frame)) {
                    found.insert(frame, case.tape.clone());
                    pool.push(case.tape);
                }
            }
        }
        Ok((Opaque::pack(&found), Spent::default()))
    }
}

impl Partition {
    /// None, for a case that the constraints rule out.
    fn sort(&self, cases: &[Case], field: &mut Field<'_>) -> Result<Vec<Option<Frame>>, Halt> {
        if self.spec.categories.is_empty() {
            let frame =
                |case: &Case| case.tape.iter().take(DRAWS_AS_CATEGORIES).map(|&it| Some(class_of(it))).collect();
            return Ok(cases.iter().map(|case| Some(frame(case))).collect());
        }
        let mut frames = vec![Frame::new(); cases.len()];
        for category in &self.spec.categories {
            let blank = |(index, case): (u64, &Case)| Group {
                sources: vec![case.value.clone()],
                ..Group::new(index, case.tape.id(), Draws::default())
            };
            let mut open: Vec<_> = (0..).zip(cases).map(blank).collect();
            frames.iter_mut().for_each(|frame| frame.push(None));
            for (choice, (_, expression)) in (0..).zip(&category.choices) {
                for index in set_apart(expression, true, &mut open, field)? {
                    *frames[index].last_mut().expect("it was just pushed") = Some(choice);
                }
            }
        }
        Ok(self.allow(&frames, field)?.into_iter().zip(frames).map(|(is, frame)| is.then_some(frame)).collect())
    }

    fn allow(&self, frames: &[Frame], field: &mut Field<'_>) -> Result<Vec<bool>, Halt> {
        let blank = |(index, frame): (u64, &Frame)| {
            let names = self.spec.categories.iter().zip(frame).map(|(category, choice)| {
                Local::Plain(choice.map_or(Value::Null, |it| category.choices[usize::from(it)].0.as_str().into()))
            });
            Group { lets: names.collect(), ..Group::new(index, 0, Draws::default()) }
        };
        let (mut open, mut allowed) = (Vec::from_iter((0..).zip(frames).map(blank)), vec![true; frames.len()]);
        for constraint in &self.spec.constraints {
            set_apart(constraint, false, &mut open, field)?.into_iter().for_each(|index| allowed[index] = false);
        }
        Ok(allowed)
    }

    fn combinations(&self, frame: &Frame) -> Vec<Combination> {
        let choices: Combination = frame.iter().enumerate().filter_map(|(at, choice)| Some((at, (*choice)?))).collect();
        let pairs = (0..choices.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        match self.strength {
            strength if strength >= choices.len() => vec![choices],
            1 => choices.iter().map(|&choice| vec![choice]).collect(),
            _ => pairs.map(|(first, second)| vec![choices[first], choices[second]]).collect(),
        }
    }

    /// Takes whichever frame adds the most, until none adds any.
    fn cover(&self, found: &BTreeMap<Frame, Tape>) -> (Vec<Tape>, BTreeSet<Combination>) {
        let mut queue = BinaryHeap::from_iter(found.keys().map(|frame| (usize::MAX, frame)));
        let (mut chosen, mut covered) = (Vec::new(), BTreeSet::new());
        while let Some((_, frame)) = queue.pop() {
            let added = Vec::from_iter(self.combinations(frame).into_iter().filter(|it| !covered.contains(it)));
            if queue.peek().is_some_and(|&(at_most, _)| at_most > added.len()) {
                queue.extend((!added.is_empty()).then_some((added.len(), frame)));
            } else if !added.is_empty() {
                chosen.push(found[frame].clone());
                covered.extend(added);
            }
        }
        (chosen, covered)
    }

    /// Those of all frames that the constraints allow, unless there are too many to list.
    fn wanted(&self, field: &mut Field<'_>) -> Result<BTreeSet<Combination>, Halt> {
        let mut frames = vec![Frame::new()];
        for category in &self.spec.categories {
            let choices = 0..category.choices.len() as u8;
            frames = frames.iter().flat_map(|it| choices.clone().map(|own| [it, &[Some(own)][..]].concat())).collect();
            if frames.len() > MOST_FRAMES_LISTED {
                return Ok(BTreeSet::new());
            }
        }
        let allowed = frames.iter().zip(self.allow(&frames, field)?).filter(|(frame, is)| *is && !frame.is_empty());
        Ok(allowed.flat_map(|(frame, _)| self.combinations(frame)).collect())
    }

    fn name(&self, combination: &Combination) -> String {
        let name = |&(at, choice): &(usize, u8)| {
            let category = &self.spec.categories[at];
            format!("{} = {}", category.name, category.choices[usize::from(choice)].0)
        };
        Vec::from_iter(combination.iter().map(name)).join(" with ")
    }
}

/// Takes out the groups for which `expression` gives `answer`, and gives their indices.
fn set_apart(
    expression: &Expression,
    answer: bool,
    open: &mut Vec<Group>,
    field: &mut Field<'_>,
) -> Result<Vec<usize>, Halt> {
    field.lab.evaluate(expression, open, field.host, |group, given| match given.into_sendable()? {
        Value::Bool(given) => {
            group.verdict = (given == answer).then_some(Verdict::Held);
            Ok(())
        }
        other => Err(format!("it must give True or False, and gave {}", other.preview(80))),
    })?;
    for group in open.iter() {
        if let Some(Verdict::Failed(failure)) = &group.verdict {
            let source = group.sources.first().map(|it| format!(", where x is {}", it.preview(200)));
            return Err(Halt::Unusable(format!("{}{}", failure.message, source.unwrap_or_default())));
        }
    }
    Ok(open.extract_if(.., |group| group.held()).map(|group| group.index as usize).collect())
}

/// Each value of a few; or else the two bounds, zero or the middle, and what lies on either side of that.
fn class_of(choice: Choice) -> u8 {
    let ((low, high), value) = (bounds(choice), value_of(choice));
    match value.total_cmp(&middle(choice)) {
        _ if tape::is_whole(choice) && extent(choice) < 12.0 => (value - low) as u8,
        _ if value == low => 0,
        _ if value == high => 4,
        order => (2 + order as i8) as u8,
    }
}

fn middle(choice: Choice) -> f64 {
    match bounds(choice) {
        (low, high) if low < 0.0 && high > 0.0 => 0.0,
        (low, high) if tape::is_whole(choice) => low.midpoint(high).round(),
        (low, high) => low.midpoint(high),
    }
}

fn across_classes(tape: &Tape, random: &mut Draws) -> Script {
    let number = |&choice: &Choice| match (bounds(choice), random.index(5)) {
        _ if tape::is_whole(choice) && extent(choice) < 12.0 => tape::FRESH,
        ((low, high), class @ 0..3) => placed(choice, [low, middle(choice), high][class]),
        _ => tape::FRESH,
    };
    tape.iter().take(DRAWS_AS_CATEGORIES).map(number).collect()
}
