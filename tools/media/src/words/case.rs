//! Upper and lower case.

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::Value;
use unicode_segmentation::UnicodeSegmentation;

use crate::arguments::Arguments;

#[derive(Clone, Copy)]
enum Style {
    Lower,
    Title,
    Upper,
    Swap,
    Random,
}

/// The mildest first.
const STYLES: [(&str, Style); 5] = [
    ("lower", Style::Lower),
    ("title", Style::Title),
    ("upper", Style::Upper),
    ("swap", Style::Swap),
    ("random", Style::Random),
];

pub(crate) fn case(call: &mut Call<'_>) -> Result<Value, String> {
    let (text, style, mut stream) = (call.text("x")?, call.one_of("style", &STYLES)?, call.draws.fork());
    let mut styled = |style| match style {
        Style::Lower => text.to_lowercase(),
        Style::Title => each_capitalised(&text.to_lowercase()),
        Style::Upper => text.to_uppercase(),
        Style::Swap => by_letter(&text, |letter| !has_upper(letter)),
        Style::Random => by_letter(&text, |_| stream.word() & 1 == 1),
    };
    if let Some(style) = style {
        return Ok(styled(style).as_str().into());
    }
    let changed: Vec<_> = STYLES.iter().map(|&(_, style)| styled(style)).filter(|made| **made != *text).collect();
    Ok(changed.get(call.draws.index(changed.len().max(1))).map_or(&*text, String::as_str).into())
}

/// `replacement` in the case of `original`. Where that has none, it stays as it is.
pub(super) fn cased_like(original: &str, replacement: &str) -> String {
    let words: Vec<_> = original.unicode_words().collect();
    let starts_upper = |word: &&str| word.starts_with(char::is_uppercase);
    match (original.matches(char::is_uppercase).count(), original.contains(char::is_lowercase)) {
        (0, true) => replacement.to_lowercase(),
        (2.., false) => replacement.to_uppercase(),
        _ if words.len() > 1 && words.iter().all(starts_upper) => each_capitalised(replacement),
        _ if words.first().is_some_and(starts_upper) => capitalised(replacement),
        _ => replacement.into(),
    }
}

pub(super) fn has_upper(text: &str) -> bool {
    text.contains(char::is_uppercase)
}

fn capitalised(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

fn each_capitalised(text: &str) -> String {
    text.split_word_bounds().map(capitalised).collect()
}

fn by_letter(text: &str, mut is_raised: impl FnMut(&str) -> bool) -> String {
    text.graphemes(true).map(|it| if is_raised(it) { it.to_uppercase() } else { it.to_lowercase() }).collect()
}
