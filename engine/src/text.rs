//! Text as editors and spreadsheets save it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes by the byte-order mark, else as UTF-8, else as Windows-1252, and makes every line end `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let text = decode_keeping_line_ends(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

pub(crate) fn decode_keeping_line_ends(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => encoding,
        // Text holds no NUL, so one in the first two bytes is half of a UTF-16 letter.
        (None, [1..=255, 0, ..]) => UTF_16LE,
        (None, [0, 1..=255, ..]) => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    encoding.decode(bytes).0
}

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes the product of the lengths.
    const LONGEST_WORD: usize = 500;
    let word = Some(word).filter(|word| word.len() <= LONGEST_WORD)?.to_lowercase();
    let slips_allowed = (word.chars().count() / 3).max(1);
    known
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(slips, candidate)| {
            slips <= slips_allowed
                || (word.len().min(candidate.len()) > 3
                    && (word.starts_with(candidate) || candidate.starts_with(&word)))
        })
        .min_by_key(|&(slips, _)| slips)
        .map(|(_, candidate)| candidate)
}

/// Spells out control characters other than line ends and tabs, and those that reorder text, so that they stay text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_debug());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `limit` bytes from the start of `text`, with a mark where it was cut.
pub fn clipped(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// The first line and the length of each side, in the head of a diff's hunk: `@@ -1,2 +1,3 @@`.
pub fn hunk_sides(line: &str) -> Option<[(u32, u32); 2]> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let side = |text: &str| {
        let (first, length) = text.split_once(',').unwrap_or((text, "1"));
        first.parse().ok().zip(length.parse().ok())
    };
    Some([side(old)?, side(new)?])
}

/// Keeps "index 3 is out of range" and "index 7 is out of range" in one finding.
pub fn without_numbers(text: &str) -> String {
    let is_number = |word: &str| {
        word.trim_matches(|character: char| character.is_ascii_punctuation())
            .starts_with(|first: char| first.is_ascii_digit())
    };
    text.split(' ').map(|word| if is_number(word) { "N" } else { word }).collect::<Vec<_>>().join(" ")
}

/// Excel names a table's delimiter in a first line of its own, which may come back padded or in quotes. The
/// rest keeps that line's end, so that lines keep their numbers.
pub fn declared_delimiter(text: &str) -> Option<(u8, &str)> {
    let (first, rest) = text.split_at(text.find('\n')?);
    let (&delimiter, padding) = first.trim_start_matches('"').strip_prefix("sep=")?.as_bytes().split_first()?;
    padding.iter().all(|byte| [delimiter, b' ', b'"'].contains(byte)).then_some((delimiter, rest))
}
