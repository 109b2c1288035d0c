//! Blind changes to a tape.

use morphgrid_engine::draws::{Choice, Draws, Number};

use crate::tape::{FRESH, Script, Tape, bounds, extent, is_whole, moved, placed, value_of};

pub(crate) fn one_of<'a, T>(items: &'a [T], random: &mut Draws) -> Option<&'a T> {
    (!items.is_empty()).then(|| &items[random.index(items.len())])
}

/// Of any order of magnitude from the least that matters to `most`, and of either sign.
pub(crate) fn step(choice: Choice, most: f64, random: &mut Draws) -> f64 {
    let least = if is_whole(choice) { 1.0 } else { (most * 1e-9).min(1e-3) };
    let size = least * libm::pow(most.max(least) / least, random.unit());
    if random.index(2) == 0 { size } else { -size }
}

/// Some other number for a draw. Uniform ones are nearly all large, and unrelated to one another.
pub(crate) fn other_number(tape: &Tape, at: usize, random: &mut Draws) -> Number {
    let (choice, (low, high)) = (tape[at], bounds(tape[at]));
    match random.index(10) {
        0..2 => FRESH,
        _ if is_whole(choice) && extent(choice) < 3.0 => FRESH,
        2 => *one_of(&choice.special_values(), random).unwrap_or(&FRESH),
        3 => placed(choice, 0f64.clamp(low, high) + step(choice, extent(choice), random)),
        4 => placed(choice, (0f64.clamp(low, high) + step(choice, extent(choice).min(64.0), random)).round()),
        5 => placed(choice, value_of(tape[random.index(tape.len())])),
        6 => placed(choice, value_of(tape[at.saturating_sub(1 + random.index(2))]) * [1.0, 1.0, -1.0][random.index(3)]),
        7 => moved(choice, step(choice, extent(choice).min(8.0), random)),
        _ => moved(choice, step(choice, extent(choice), random)),
    }
}

/// A script in which all draws are of one sort: small, special, or taken from a few values.
pub(crate) fn in_a_style(tape: &Tape, random: &mut Draws) -> Script {
    let (style, reach) = (random.index(4), libm::exp2(1.0 + 7.0 * random.unit()));
    let mut script = Script::new();
    for (at, &choice) in tape.iter().enumerate() {
        let (low, high) = bounds(choice);
        let earlier = script.get(random.index(at.max(1))).copied();
        script.push(match style {
            _ if tape.span_at(at).is_some() && at + 1 < tape.len() => choice.number(),
            0 if extent(choice) > 2.0 * reach => {
                let origin = 0f64.clamp(low, high);
                placed(choice, random.float((origin - reach / 4.0).max(low), (origin + reach).min(high)).round())
            }
            1 => *one_of(&choice.special_values(), random).unwrap_or(&FRESH),
            2 if at > 1 && random.index(3) > 0 => earlier.unwrap_or(FRESH),
            _ => other_number(tape, at, random),
        });
    }
    script
}

/// A few changes, which may take parts of `other`.
pub(crate) fn havoc(tape: &Tape, other: &Tape, random: &mut Draws) -> Script {
    let variables = tape.variables();
    let mut script = tape.script();
    let Some(&first) = one_of(&variables, random) else { return Script::new() };
    let reshapes = random.index(5) < 2;
    for _ in 0..[1, 1, 1, 2, 2, 3, 6][random.index(7)] - usize::from(reshapes) {
        let at = variables[random.index(variables.len())];
        let number = other_number(tape, at, random);
        if tape.span_at(at).is_some() && random.index(2) == 0 {
            return tape.with(at, number);
        }
        script[at] = number;
    }
    if reshapes && !resize(tape, other, &mut script, random) {
        match random.index(3) {
            0 => script.swap(first, variables[random.index(variables.len())]),
            1 => script = script[..first].iter().copied().chain(other.script().into_iter().skip(first)).collect(),
            _ => script[first] = other_number(tape, first, random),
        }
    }
    script
}

/// Takes items out of a list or puts some in: fresh, copied, or from `other`.
fn resize(tape: &Tape, other: &Tape, script: &mut Script, random: &mut Draws) -> bool {
    let Some(&span) = one_of(&tape.spans(), random).filter(|_| random.index(4) > 0) else { return false };
    let donor = if random.index(2) == 0 { other } else { tape };
    let mut run_of = |most: usize| if most == 0 { 0 } else { 1 + random.index(most).min(random.index(most)) };
    let (cut, added) = (run_of(span.items), run_of(span.longest));
    let (cut, added) = [(cut, 0), (0, added), (0, 1), (cut, added)][random.index(4)];
    let mut items = vec![FRESH; added * span.width];
    if let Some(from) = one_of(&donor.spans(), random).filter(|it| it.width == span.width && it.items > 0 && added > 1)
    {
        let first = random.index(from.items);
        items = donor.script()[from.item(first).start..from.item(from.items.min(first + added)).start].to_vec();
    }
    items.truncate((span.longest + cut - span.items) * span.width);
    let (start, length) = (random.index(span.items - cut + 1), span.items - cut + items.len() / span.width);
    items.extend(std::iter::repeat_n(FRESH, span.shortest.saturating_sub(length) * span.width));
    script[span.at] = Number::Int(length.max(span.shortest) as i128);
    script.splice(span.item(start).start..span.item(start + cut).start, items);
    true
}
