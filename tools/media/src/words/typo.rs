//! Slips of the finger.

use morphgrid_engine::draws::Draws;
use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;
use unicode_segmentation::UnicodeSegmentation;

use super::case::has_upper;
use super::sample;
use crate::arguments::Arguments;

/// Each row lies half a key to the right of the one above.
const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

pub(crate) fn typo(call: &mut Call<'_>) -> Result<Value, String> {
    let (text, count) = (call.text("x")?, call.whole("count")?.unwrap_or(1));
    let is_letter = |grapheme: &str| grapheme.starts_with(char::is_alphabetic);
    let graphemes: Vec<_> = text.graphemes(true).collect();
    let runs: Vec<_> = graphemes.chunk_by(|one, next| is_letter(one) && is_letter(next)).collect();
    let words = (0..runs.len()).filter(|&position| runs[position].len() > 1).collect();
    let mut made: Vec<_> = runs.iter().map(|run| run.concat()).collect();
    for position in sample(words, count, call.draws) {
        made[position] = mistyped(runs[position], call.draws);
    }
    Ok(made.concat().as_str().into())
}

/// Always differs from the word.
fn mistyped(letters: &[&str], draws: &mut Draws) -> String {
    let position = draws.index(letters.len());
    let (before, letter, after) = (letters[..position].concat(), letters[position], &letters[position + 1..]);
    let rest = after.concat();
    // The mildest first.
    let mut slips = vec![format!("{before}{letter}{letter}{rest}")];
    if let Some((next, later)) = after.split_first().filter(|(next, _)| **next != letter) {
        slips.push(format!("{before}{next}{letter}{}", later.concat()));
    }
    slips.push(format!("{before}{rest}"));
    let keys = neighbours(letter);
    let slip = draws.index(slips.len() + usize::from(!keys.is_empty()));
    let key = keys.get(draws.index(keys.len().max(1)));
    match key.filter(|_| slip == slips.len()) {
        Some(key) => format!("{before}{}{rest}", if has_upper(letter) { key.to_ascii_uppercase() } else { *key }),
        None => slips.swap_remove(slip),
    }
}

fn neighbours(letter: &str) -> Vec<char> {
    let &[byte] = letter.as_bytes() else { return Vec::new() };
    let found = (0..KEYBOARD.len()).find_map(|row| Some((row, KEYBOARD[row].find(byte.to_ascii_lowercase() as char)?)));
    let Some((row, column)) = found else { return Vec::new() };
    let key =
        |(down, right)| KEYBOARD.get(row.checked_add_signed(down)?)?.chars().nth(column.checked_add_signed(right)?);
    [(0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0)].into_iter().filter_map(key).collect()
}
