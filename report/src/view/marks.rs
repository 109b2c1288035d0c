//! Values written out, cut to a size that can be read, with their differences marked.

use morphgrid_engine::text::printable;
use morphgrid_engine::value::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// These count characters.
const SHOWN: usize = 2_000;
/// How far in the first difference is looked for.
const SEARCHED: usize = 1 << 20;
/// What is shown before a first difference that lies far in.
const LEAD: usize = 200;
/// Numbers that begin with this many like characters are marked only from where they part.
const LIKE_DIGITS: usize = 4;

#[derive(Default)]
pub(super) struct Marked {
    /// Plain and marked text in turn, beginning with plain.
    pub pieces: Vec<String>,
    pub is_cut: bool,
}

impl Marked {
    fn push(&mut self, text: &str, is_marked: bool) {
        while !text.is_empty() && (self.pieces.is_empty() || self.pieces.len().is_multiple_of(2) != is_marked) {
            self.pieces.push(String::new());
        }
        self.pieces.last_mut().into_iter().for_each(|last| last.push_str(text));
    }
}

fn has_lines(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim_end().contains('\n'))
}

/// With `in_lines`, a string keeps its lines, as a program or a query should. Its quotes show where it ends.
fn written(value: &Value, in_lines: bool, most: usize) -> String {
    match value.as_str().filter(|_| in_lines) {
        Some(text) => format!("\"\"\"{}\"\"\"", printable(&text.chars().take(most).collect::<String>())),
        None => value.preview(most),
    }
}

/// From the byte `start` on, and whether anything is left out.
fn window(text: &str, start: usize) -> (String, bool) {
    let rest = &text[start..];
    let end = rest.char_indices().nth(SHOWN).map(|(end, _)| end);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let shown = format!("{}{}{}", ellipsis(start > 0), &rest[..end.unwrap_or(rest.len())], ellipsis(end.is_some()));
    (shown, start > 0 || end.is_some())
}

pub(super) fn alone(value: &Value) -> Marked {
    let (shown, is_cut) = window(&written(value, has_lines(value), SHOWN), 0);
    Marked { pieces: vec![shown], is_cut }
}

fn like_start(left: &str, right: &str) -> usize {
    left.chars().zip(right.chars()).take_while(|(left, right)| left == right).map(|(it, _)| it.len_utf8()).sum()
}

pub(super) fn between(left: &Value, right: &Value) -> (Marked, Marked) {
    let [left, right] = [left, right].map(|value| written(value, has_lines(left) || has_lines(right), SEARCHED));
    let parting = like_start(&left, &right);
    let start = if left != right && parting > SHOWN - LEAD { left.floor_char_boundary(parting - LEAD) } else { 0 };
    let ((left, left_is_cut), (right, right_is_cut)) = (window(&left, start), window(&right, start));
    let (old, new) = (tokens(&left), tokens(&right));

    let mut marked = [left_is_cut, right_is_cut].map(|is_cut| Marked { is_cut, ..Marked::default() });
    // Values of one shape are compared item by item: [1, 2] to [2, 3] is two changes, and no shift.
    let have_one_shape =
        old.len() == new.len() && old.iter().zip(&new).all(|(old, new)| old == new || is_word(old) && is_word(new));
    let operations = match have_one_shape {
        true => vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }],
        false => capture_diff_slices(Algorithm::Myers, &old, &new),
    };
    for operation in operations {
        let (old, new) = (&old[operation.old_range()], &new[operation.new_range()]);
        // Lined up at their ends, so that a number still meets its like behind a sign.
        let paired = old.len().min(new.len());
        let [(old_surplus, old), (new_surplus, new)] = [old, new].map(|side| side.split_at(side.len() - paired));
        marked[0].push(&old_surplus.concat(), true);
        marked[1].push(&new_surplus.concat(), true);
        for (old, new) in old.iter().zip(new) {
            let like = like_start(old, new);
            let is_near = like >= LIKE_DIGITS && old.starts_with(|first: char| first.is_ascii_digit());
            let plain = if old == new || is_near { like } else { 0 };
            for (side, token) in marked.iter_mut().zip([old, new]) {
                side.push(&token[..plain], false);
                side.push(&token[plain..], true);
            }
        }
    }
    marked.into()
}

fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.')
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_in_a_word)
}

/// Words and numbers whole, and any other character by itself.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|character| !is_in_a_word(character)).unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bracketed(left: &str, right: &str) -> [String; 2] {
        let (left, right) = between(&Value::from_json(left).unwrap(), &Value::from_json(right).unwrap());
        let piece = |(at, text): (usize, &String)| if at % 2 == 1 { format!("«{text}»") } else { text.clone() };
        [left, right].map(|marked| marked.pieces.iter().enumerate().map(piece).collect())
    }

    #[test]
    fn only_what_differs_is_marked() {
        assert_eq!(bracketed("[1, 2, 3]", "[2, 3, 3]"), ["[«1», «2», 3]", "[«2», «3», 3]"]);
        assert_eq!(bracketed("[1, 3]", "[1, 3, 4]"), ["[1, 3]", "[1, 3«, 4»]"]);
        assert_eq!(bracketed("-0.7568024953", "0.7568024926"), ["«-»0.75680249«53»", "0.75680249«26»"]);
        assert_eq!(bracketed("1", "1.0"), ["«1»", "«1.0»"]);
        assert_eq!(bracketed(r#""a é\nb""#, r#""a è\nb""#), ["\"\"\"a «é»\nb\"\"\"", "\"\"\"a «è»\nb\"\"\""]);
        assert_eq!(bracketed(r#""a \n""#, r#""b \n""#), [r#""«a» \n""#, r#""«b» \n""#]);
    }

    #[test]
    fn a_difference_far_into_a_long_value_is_the_part_that_is_shown() {
        let list = |middle| format!("[{}{middle}{}]", "0, ".repeat(50_000), ", 0".repeat(50_000));
        let [left, right] = bracketed(&list(7), &list(8));
        assert!(left.contains("0, «7», 0") && right.contains("0, «8», 0"));
        assert!(left.starts_with('…') && left.ends_with('…') && left.len() < 2 * SHOWN);
    }
}
