//! Words, literals and brackets, without the comments.

use std::ops::Range;

use crate::dialect::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, or a name with its qualifiers and any quotes.
    Word,
    Literal,
    Open,
    Close,
    /// From [`nodes`]: brackets, with all that is in them.
    Group,
    /// A quote or a comment that never ends.
    Unclosed,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub start: usize,
}

impl<'t> Token<'t> {
    pub(crate) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub(crate) fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// What a group holds.
    pub(crate) fn inside(&self) -> Option<&'t str> {
        (self.kind == Kind::Group).then(|| &self.text[1..self.text.len() - 1])
    }
}

pub(crate) fn tokens(text: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> + Clone {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &bytes[at..]);
            let (kind, length) = match *rest {
                [] => return None,
                [b' ' | b'\n' | b'\r' | b'\t' | 0x0c, ..] => (None, Some(1)),
                [b'(', ..] => (Some(Kind::Open), Some(1)),
                [b')', ..] => (Some(Kind::Close), Some(1)),
                [b'-', b'-', ..] => (None, Some(rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()))),
                [b'/', b'*', ..] => (None, comment(rest, dialect)),
                [b'\'', ..] => (Some(Kind::Literal), quoted(rest, b'\'', false)),
                [prefix @ (b'x' | b'X' | b'e' | b'E'), b'\'', ..] => {
                    let has_escapes = prefix.eq_ignore_ascii_case(&b'e') && dialect != Dialect::Sqlite;
                    (Some(Kind::Literal), quoted(&rest[1..], b'\'', has_escapes).map(|length| length + 1))
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(Kind::Literal), Some(number(rest))),
                [b'$', ..] if dialect != Dialect::Sqlite => dollar_quoted(&text[at..]),
                [first, ..] if is_of_a_word(first) || closing_quote(first, dialect).is_some() => {
                    (Some(Kind::Word), name(rest, dialect))
                }
                _ => (Some(Kind::Sign), Some(1)),
            };
            at = length.map_or(text.len(), |length| at + length);
            if let Some(kind) = if length.is_some() { kind } else { Some(Kind::Unclosed) } {
                return Some(Token { kind, text: &text[start..at], start });
            }
        }
    })
}

/// The tokens outside of all brackets, with each pair of those as one.
pub(crate) fn nodes(text: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut tokens = tokens(text, dialect);
    std::iter::from_fn(move || {
        let (first, mut depth) = (tokens.next()?, 1);
        if first.kind != Kind::Open {
            return Some(first);
        }
        let last = tokens.find(|token| {
            depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
            depth == 0
        });
        let (kind, end) = last.map_or((Kind::Unclosed, text.len()), |last| (Kind::Group, last.span().end));
        Some(Token { kind, text: &text[first.start..end], start: first.start })
    })
}

/// The spans of a list's items.
pub(crate) fn items(text: &str, dialect: Dialect) -> Vec<Range<usize>> {
    let (mut items, mut current) = (Vec::new(), None::<Range<usize>>);
    for node in nodes(text, dialect) {
        match node.text {
            "," => items.extend(current.take()),
            _ => current = Some(current.map_or(node.start, |it| it.start)..node.span().end),
        }
    }
    items.extend(current);
    items
}

fn is_of_a_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn closing_quote(opening: u8, dialect: Dialect) -> Option<u8> {
    match (opening, dialect) {
        (b'"', _) | (b'`', Dialect::Sqlite) => Some(opening),
        (b'[', Dialect::Sqlite) => Some(b']'),
        _ => None,
    }
}

fn name(rest: &[u8], dialect: Dialect) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match rest.get(at).and_then(|&first| closing_quote(first, dialect)) {
            Some(quote) => quoted(&rest[at..], quote, false)?,
            None => rest[at..].iter().take_while(|&&byte| is_of_a_word(byte) || byte == b'$').count(),
        };
        if rest.get(at) != Some(&b'.') {
            return Some(at);
        }
        at += 1;
    }
}

fn quoted(rest: &[u8], quote: u8, has_escapes: bool) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match *rest.get(at)? {
            b'\\' if has_escapes => 2,
            byte if byte != quote => 1,
            _ if rest.get(at + 1) == Some(&quote) => 2,
            _ => return Some(at + 1),
        };
    }
}

fn number(rest: &[u8]) -> usize {
    let is_of_it = |at: usize| match rest[at] {
        b'+' | b'-' => rest[at - 1].eq_ignore_ascii_case(&b'e') && !rest.starts_with(b"0x"),
        byte => byte.is_ascii_alphanumeric() || byte == b'.',
    };
    (1..rest.len()).find(|&at| !is_of_it(at)).unwrap_or(rest.len())
}

/// They nest, but not in SQLite.
fn comment(rest: &[u8], dialect: Dialect) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match rest.get(at..at + 2)? {
            b"*/" => (at + 2, depth - 1),
            b"/*" if dialect != Dialect::Sqlite => (at + 2, depth + 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

fn dollar_quoted(rest: &str) -> (Option<Kind>, Option<usize>) {
    let tag = 1 + rest.bytes().skip(1).take_while(|&byte| is_of_a_word(byte)).count();
    match rest.as_bytes().get(tag) {
        Some(b'$') => (Some(Kind::Literal), rest[tag + 1..].find(&rest[..=tag]).map(|at| at + 2 * (tag + 1))),
        _ => (Some(Kind::Sign), Some(1)),
    }
}
