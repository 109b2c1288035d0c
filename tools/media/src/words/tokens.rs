//! A text as words and what lies between them.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

pub(super) struct Token {
    pub place: Range<usize>,
    /// The same for any case, apostrophe, white space and encoding of accents.
    pub key: String,
}

/// By Unicode's rules, but a run of white space is one token, and so is the `'s` after a name.
pub(super) fn tokens(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (start, piece) in text.split_word_bound_indices() {
        let end = start + piece.len();
        if piece.trim().is_empty() {
            match tokens.last_mut().filter(|last| last.key == " ") {
                Some(last) => last.place.end = end,
                None => tokens.push(Token { place: start..end, key: " ".into() }),
            }
            continue;
        }
        let stem = piece.strip_suffix(['s', 'S']).and_then(|rest| rest.strip_suffix(['\'', '’'])).unwrap_or(piece);
        for place in [start..start + stem.len(), start + stem.len()..end].into_iter().filter(|it| !it.is_empty()) {
            tokens.push(Token { key: text[place.clone()].to_lowercase().replace('’', "'").nfc().collect(), place });
        }
    }
    tokens
}
