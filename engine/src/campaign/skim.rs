//! Tells the form of an expression from its text. No parser is used, as a coordinator does this on a small stack.

use super::{Code, Expression};

const DRAWS: [&str; 4] = ["uniform", "randint", "gauss", "choice"];
/// After any of these, it cannot be told which draw is which.
const DRAWS_UNTOLD: [&str; 8] = ["for", "if", "sample", "shuffled", "text", "image", "audio", "words"];

/// The text with all that is inside strings blanked, and with `inner` also all that is inside brackets.
pub(super) fn masked(text: &str, inner: bool) -> String {
    let (mut depth, mut quote, mut is_escaped) = (0usize, None, false);
    let mask = |byte: u8| {
        let is_plain = quote.is_none();
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' if !is_plain => is_escaped = true,
            b'"' | b'\'' if is_plain || quote == Some(byte) => quote = is_plain.then_some(byte),
            b'(' | b'[' | b'{' if is_plain => depth += 1,
            b')' | b']' | b'}' if is_plain => depth = depth.saturating_sub(1),
            _ if is_plain && byte.is_ascii() && !(inner && depth > 0) => return char::from(byte),
            _ => {}
        }
        '~'
    };
    text.bytes().map(mask).collect()
}

pub(super) fn has_word(masked: &str, words: &[&str]) -> bool {
    masked.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').any(|word| words.contains(&word))
}

pub(super) fn reads(expression: &Expression, names: &[&str]) -> bool {
    matches!(expression.code, Code::Hook(_)) || has_word(&masked(&expression.text(), false), names)
}

fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in masked(text, true).match_indices(separator) {
        parts.push(text[start..at].trim());
        start = at + separator.len();
    }
    parts.into_iter().chain([text[start..].trim()]).collect()
}

/// The operator or function that is the whole of a test, and its operands.
pub(super) fn outermost(text: &str) -> Option<(&str, Vec<&str>)> {
    let outer = masked(text, true);
    if has_word(&outer, &["and", "or", "not", "if", "in", "lambda"]) {
        return None;
    }
    if let Some(operator) = ["==", "<=", ">=", "<", ">"].into_iter().find(|it| outer.contains(it)) {
        return Some((operator, split(text, operator)));
    }
    let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
    let is_one_call = outer[name.len()..].bytes().all(|byte| byte == b'~') && !masked(arguments, false).is_empty();
    is_one_call.then(|| (name.trim(), split(arguments, ",")))
}

/// Without comments, and without brackets around the whole.
pub(super) fn bare(expression: &Expression) -> String {
    let text = expression.text();
    let lines = text.lines().map(|line| &line[..masked(line, false).find('#').unwrap_or(line.len())]);
    let joined = Vec::from_iter(lines).join(" ");
    // Each pair takes a pass over the text, and no expression may have more than these.
    const MOST_BRACKETS: usize = 100;
    let layers = std::iter::successors(Some(joined.trim()), |text| {
        text.strip_prefix('(')?.strip_suffix(')').filter(|inner| is_balanced(inner)).map(str::trim)
    });
    layers.take(MOST_BRACKETS + 1).last().unwrap_or_default().into()
}

fn is_balanced(text: &str) -> bool {
    !masked(&format!("({text})"), true).contains(|it| it != '~')
}

/// What to call the first draws of some expressions, each with the name of its `let` if it is one.
pub(super) fn draw_names<'e>(expressions: impl Iterator<Item = (Option<&'e str>, &'e Expression)>) -> Vec<String> {
    let mut names = Vec::new();
    for (name, expression) in expressions.take_while(|(_, it)| matches!(it.code, Code::Starlark(_))) {
        let text = bare(expression);
        let outside = masked(&text, false);
        if has_word(&outside, &DRAWS_UNTOLD[..5]) {
            break;
        }
        let mut calls = Vec::from_iter(
            DRAWS.iter().flat_map(|draw| text.match_indices(&format!("{draw}(")).map(|it| it.0).collect::<Vec<_>>()),
        );
        calls.sort_unstable();
        for start in calls {
            let end =
                text[start..].match_indices(')').map(|it| start + it.0 + 1).find(|&end| is_balanced(&text[start..end]));
            let call = &text[start..end.unwrap_or(text.len())];
            let called = name.filter(|_| call == text).unwrap_or(call);
            names.push(if call.starts_with("choice") { format!("index of {called}") } else { called.into() });
        }
        if has_word(&outside, &DRAWS_UNTOLD) {
            break;
        }
    }
    names
}
