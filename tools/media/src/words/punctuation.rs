//! Changes of punctuation that leave the meaning: a question stays one, and numbers stay whole.

use std::ops::Range;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;

use crate::arguments::Arguments;

type Edit = (Range<usize>, &'static str);

pub(crate) fn punctuation(call: &mut Call<'_>) -> Result<Value, String> {
    let text = call.text("x")?;
    let edits: Vec<_> = at_the_end(text.trim_end()).chain(inside(text.trim_end())).collect();
    let mut made = text.to_string();
    if let Some((place, marks)) = edits.get(call.draws.index(edits.len().max(1))) {
        made.replace_range(place.clone(), marks);
    }
    Ok(made.as_str().into())
}

/// The mildest first.
fn at_the_end(text: &str) -> impl Iterator<Item = Edit> {
    let start = text.trim_end_matches(['.', '!', '?', '…', '。', '！', '？', '؟']).len();
    let (sentence, ending) = text.split_at(start);
    let endings: &[&str] = match ending {
        _ if sentence.trim().is_empty() => &[],
        _ if ending.contains('?') => &["?", "??", "?!"],
        _ if ending.contains('？') => &["？", "？？", "？！"],
        _ if ending.contains('؟') => &["؟", "؟؟", "؟!"],
        _ if ending.contains(['。', '！']) => &["。", "", "！"],
        _ => &[".", "", "!", "..."],
    };
    endings.iter().filter(move |other| **other != ending).map(move |other| (start..text.len(), *other))
}

fn inside(text: &str) -> impl Iterator<Item = Edit> {
    text.match_indices([',', ';', '!', '.', '\'', '’', '，']).flat_map(move |(start, mark)| {
        let (before, after) = (&text[..start], &text[start + mark.len()..]);
        let follows_word = before.ends_with(char::is_alphabetic);
        let ends_clause = follows_word && after.starts_with(char::is_whitespace);
        let is_in_word = follows_word && after.starts_with(char::is_alphabetic);
        let others: &[&str] = match mark {
            "," if ends_clause => &["", " ,"],
            ";" if ends_clause => &[","],
            "!" if ends_clause => &[".", "!!"],
            "." if ends_clause => &[".."],
            "'" if is_in_word => &["’"],
            "’" if is_in_word => &["'"],
            "，" if is_in_word => &[","],
            _ => &[],
        };
        others.iter().map(move |other| (start..start + mark.len(), *other))
    })
}
