//! Constants: mostly a few that meet each other, and often one at the edge of a type.

use morphgrid_engine::draws::Draws;

use crate::catalog::Type;
use crate::dialect::Dialect;

const SMALL: [&str; 8] = ["0", "0", "1", "1", "2", "3", "-1", "10"];
const BOUNDARIES: [&str; 10] = [
    "127",
    "-128",
    "255",
    "32767",
    "65536",
    "2147483647",
    "-2147483648",
    "4294967296",
    "9007199254740993",
    "-9007199254740993",
];
const EXTREMES: [&str; 4] =
    ["9223372036854775807", "-9223372036854775808", "9223372036854775806", "-9223372036854775807"];
const REALS: [&str; 8] = ["0.0", "1.0", "0.5", "-1.5", "0.1", "2.0", "1e0", "-0.0"];
const FAR_REALS: [&str; 5] = ["1e100", "-1e100", "1e-100", "9007199254740992.0", "9223372036854775808.0"];
const WORDS: [&str; 12] = ["", "a", "A", "a ", "b", "B", "ab", "aB", "Ab ", " ", "é", "it''s"];
/// What is almost a number shows how an engine converts.
const NUMERALS: [&str; 12] = ["0", "1", "-1", "1.0", "01", " 1", "1 ", "1e1", "1a", "-", ".5", "+1"];
const SIGNS: &[u8] = b"aAbBz019%_-+./ *?\\";
const BLOBS: [&str; 5] = ["x''", "x'61'", "x'41'", "x'31'", "x'6162'"];

pub(super) fn write(of: Type, dialect: Dialect, draws: &mut Draws, out: &mut String) {
    let is_lax = dialect == Dialect::Sqlite;
    // Elsewhere an overflow is an error, which wastes the query.
    let rarity = draws.index(if is_lax { 12 } else { 40 });
    match (of, rarity) {
        (Type::Bool, _) => out.push_str(draws.one_of(&["TRUE", "FALSE"])),
        (Type::Int, 0) => out.push_str(draws.one_of(&EXTREMES)),
        (Type::Int, 1) => out.push_str(draws.one_of(&BOUNDARIES)),
        (Type::Int, 2 | 12..=20) => out.push_str(&draws.int(-20, 100).to_string()),
        (Type::Int, _) => out.push_str(draws.one_of(&SMALL)),
        (Type::Real, 0) => out.push_str(if is_lax { "9e999" } else { "CAST('Infinity' AS DOUBLE PRECISION)" }),
        (Type::Real, 1 | 2) => out.push_str(draws.one_of(&FAR_REALS)),
        (Type::Real, 12) => out.push_str("CAST('NaN' AS DOUBLE PRECISION)"),
        (Type::Real, _) => out.push_str(draws.one_of(&REALS)),
        (Type::Text, _) => {
            out.push('\'');
            match draws.index(4) {
                0 => out.push_str(draws.one_of(&NUMERALS)),
                1 => out.extend((0..1 + draws.index(3)).map(|_| char::from(SIGNS[draws.index(SIGNS.len())]))),
                _ => out.push_str(draws.one_of(&WORDS)),
            }
            out.push('\'');
        }
        (Type::Other, _) => out.push_str(if is_lax { draws.one_of(&BLOBS) } else { "NULL" }),
    }
}

/// Mostly the start of one of the database's values, as an optimiser turns a pattern with a fixed start into a range.
pub(super) fn pattern(value: &str, [many, one]: [char; 2], draws: &mut Draws, out: &mut String) {
    let letters = value.trim_matches('\'').chars().filter(|letter| !"'\\".contains(*letter));
    let ending = draws.index(6);
    out.push('\'');
    out.extend((ending == 0).then_some(many));
    out.extend(letters.take(1 + draws.index(3)));
    out.extend([None, None, Some(one), Some(many), Some(many), Some(many)][ending]);
    out.push('\'');
}
