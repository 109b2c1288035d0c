//! `boundary`: special values for all draws at once, for each alone, and then for some at random.

use std::collections::BTreeSet;

use morphgrid_engine::draws::{Draws, Number};
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;

use crate::course::{Phase, Spent, State};
use crate::tape::{self, Script, Tape};
use crate::vary::one_of;

const MOST_CASES: usize = 1_000;
/// Of a long tape, so many draws get every special value alone.
const MOST_VARIED: usize = 16;
/// A change to a draw can change the bounds and the number of the later ones.
const PASSES: usize = 3;

pub(crate) struct Boundary;

impl Phase for Boundary {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        _: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        let Some(haul) = hauls.first() else { return Ok(vec![Opaque::default()]) };
        state.keep(haul.unpack::<Vec<Tape>>()?.into_iter().take(state.room(field) as usize));
        Ok(Vec::new())
    }

    fn run(&self, state: &State, _: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let random = &mut state.stream(0, field);
        let samples = tape::cases(vec![Script::new(); MOST_CASES], random, field)?;
        let Some(usual) = samples.iter().take(8).map(|case| &case.tape).max_by_key(|tape| tape.len()) else {
            return Ok((Opaque::pack(&Vec::<Tape>::new()), Spent::default()));
        };
        let mut tapes = Vec::new();
        for (rank, keeps_lengths) in (0..5).flat_map(|rank| [(rank, false), (rank, true)]) {
            tapes.extend(all_at_rank(usual, rank, keeps_lengths, random, field)?);
        }
        let variables = usual.variables();
        let varied = variables.iter().take(MOST_VARIED - 1).chain(variables.last());
        let alone = varied.flat_map(|&at| (0..).zip(usual[at].special_values()).map(move |(rank, it)| (rank, at, it)));
        let mut alone: Vec<(usize, _, _)> = alone.collect();
        alone.sort_by_key(|&(rank, ..)| rank);
        let mut scripts: Vec<_> = alone.into_iter().map(|(_, at, number)| usual.with(at, number)).collect();
        scripts.extend(samples.iter().map(|case| mixed(&case.tape, random)));
        tapes.extend(tape::cases(scripts, random, field)?.into_iter().map(|case| case.tape));
        let mut seen = BTreeSet::new();
        tapes.retain(|tape| seen.len() < MOST_CASES && seen.insert(tape.id()));
        Ok((Opaque::pack(&tapes), Spent::default()))
    }
}

/// Every draw at its lowest, its highest, zero, and so on.
fn all_at_rank(
    usual: &Tape,
    rank: usize,
    keeps_lengths: bool,
    random: &mut Draws,
    field: &mut Field<'_>,
) -> Result<Option<Tape>, Halt> {
    let mut tape = usual.clone();
    for _ in 0..PASSES {
        let number = |at: usize| match tape.span_at(at) {
            Some(span) if keeps_lengths && span.items > 0 => tape[at].number(),
            _ => tape[at].special_values().get(rank).copied().unwrap_or(tape[at].simplest()),
        };
        let Some(case) = tape::cases([(0..tape.len()).map(number).collect()], random, field)?.pop() else {
            return Ok(None);
        };
        tape = case.tape;
    }
    Ok(Some(tape))
}

/// Equal neighbours are a boundary too, of the comparisons between them.
fn mixed(tape: &Tape, random: &mut Draws) -> Script {
    let (share, mut script) = (random.unit(), tape.script());
    for at in 0..tape.len() {
        let is_a_length = tape.span_at(at).is_some_and(|span| span.items > 0);
        if random.unit() < share && !(is_a_length && at > 0) {
            let special = one_of(&tape[at].special_values(), random).copied();
            let earlier: Option<Number> = one_of(&script[..at], random).copied().filter(|_| random.index(3) == 0);
            script[at] = earlier.or(special).unwrap_or(script[at]);
        }
    }
    script
}
