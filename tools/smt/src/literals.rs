//! Random constants, as SMT-LIB writes them.

use std::fmt::Write;

use morphgrid_engine::draws::Draws;

use crate::language::Sort;

/// Mostly small, as those meet the constants of a seed; and now and then at the edge of a machine word.
fn magnitude(draws: &mut Draws) -> u64 {
    match draws.index(16) {
        0 => [1 << 31, (1 << 32) + 1, 1 << 63, u64::MAX][draws.index(4)],
        1..=3 => 1 + draws.index(1_000) as u64,
        _ => 1 + draws.index(9) as u64,
    }
}

/// A number above zero, a string that is not empty, or any bits.
pub(crate) fn positive(sort: &Sort, draws: &mut Draws, out: &mut String) {
    const LETTERS: &[u8] = b"abAB01-/= ";
    let _ = match *sort {
        Sort::Int => write!(out, "{}", magnitude(draws)),
        Sort::Real => write!(out, "{}.{}", magnitude(draws), ["0", "0", "5", "125"][draws.index(4)]),
        Sort::BitVec(width) => {
            let all = u64::MAX >> 64u32.saturating_sub(width);
            let value = [magnitude(draws) & all, magnitude(draws) & all, all, all / 2 + 1][draws.index(4)];
            write!(out, "(_ bv{value} {width})")
        }
        Sort::String => {
            let letters = (0..1 + draws.index(3)).map(|_| char::from(LETTERS[draws.index(LETTERS.len())]));
            write!(out, "\"{}\"", String::from_iter(letters))
        }
        Sort::Float(exponent, significand) => {
            write!(out, "(_ {} {exponent} {significand})", ["+zero", "-zero", "+oo", "-oo", "NaN"][draws.index(5)])
        }
        _ => write!(out, "{}", draws.index(2) == 0),
    };
}

/// Likewise, but a number may be negative.
pub(crate) fn not_zero(sort: &Sort, draws: &mut Draws, out: &mut String) {
    let is_negative = sort.is_number() && draws.index(3) == 0;
    out.push_str(if is_negative { "(- " } else { "" });
    positive(sort, draws, out);
    out.push_str(if is_negative { ")" } else { "" });
}

pub(crate) fn any(sort: &Sort, draws: &mut Draws, out: &mut String) {
    match (sort, draws.index(4)) {
        (Sort::Int, 0) => out.push('0'),
        (Sort::Real, 0) => out.push_str("0.0"),
        (Sort::String, 0) => out.push_str("\"\""),
        (Sort::BitVec(width), 0) => out.push_str(&format!("(_ bv0 {width})")),
        _ => not_zero(sort, draws, out),
    }
}

pub(crate) fn exist_for(sort: &Sort) -> bool {
    matches!(sort, Sort::Bool | Sort::Int | Sort::Real | Sort::String | Sort::BitVec(_) | Sort::Float(..))
}
