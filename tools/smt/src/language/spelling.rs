//! Strings as SMT-LIB 2.6 spells them, and as solvers did before it.

use std::fmt::Write;

use super::{Kind, Tree};

/// The standard name of an operator, its old one, and a true formula that uses it, with `@` in its place.
pub(crate) const RENAMED: [(&str, &str, &str); 6] = [
    ("str.to_int", "str.to.int", r#"(= (@ "1") 1)"#),
    ("str.from_int", "int.to.str", r#"(= (@ 1) "1")"#),
    ("str.in_re", "str.in.re", r#"(@ "b" (re.range "a" "c"))"#),
    ("str.to_re", "str.to.re", r#"(let ((unused (@ "a"))) true)"#),
    ("re.none", "re.nostr", "(let ((unused @)) true)"),
    ("re.comp", "re.complement", r#"(let ((unused (@ (re.range "a" "c")))) true)"#),
];

const LAST_CODE: u32 = 0x2ffff;

pub(crate) fn standard_name(name: &str) -> &str {
    RENAMED.iter().find(|(_, old, _)| *old == name).map_or(name, |(standard, ..)| standard)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escapes {
    /// `\u{41}` and `\u0041`. Any other backslash is itself.
    Standard,
    /// As in C: `\x41`, `\101` and `\n`.
    Old,
}

impl Escapes {
    /// A file that uses old names, and none of the standard's escapes, was written for a solver with the old ones.
    pub(crate) fn of(tree: &Tree) -> Self {
        let is_old = tree.text().contains('\\')
            && tree.atoms().filter_map(|atom| atom.symbol()).any(|name| standard_name(name) != name)
            && !tree.atoms().any(|atom| atom.kind() == Kind::Text && atom.text().contains("\\u{"));
        if is_old { Self::Old } else { Self::Standard }
    }

    /// The code points of a literal, which has its quotes.
    pub(crate) fn decode(self, literal: &str) -> Vec<u32> {
        let content = literal[1..literal.len() - 1].replace("\"\"", "\"");
        let (mut codes, mut rest) = (Vec::with_capacity(content.len()), content.as_str());
        while let Some(first) = rest.chars().next() {
            let escape = rest.strip_prefix('\\').and_then(|after| match self {
                Self::Standard => standard_escape(after),
                Self::Old => old_escape(after),
            });
            let (code, length) = escape.map_or((first.into(), first.len_utf8()), |(code, length)| (code, length + 1));
            codes.push(code);
            rest = &rest[length..];
        }
        codes
    }

    /// None if it has no way to write one of them.
    pub(crate) fn encode(self, codes: &[u32]) -> Option<String> {
        let mut literal = String::from('"');
        for &code in codes {
            match (code, self) {
                (0x22, _) => literal.push_str("\"\""),
                (0x20..=0x7e, _) if code != u32::from(b'\\') => literal.push(code as u8 as char),
                (..=LAST_CODE, Self::Standard) => write!(literal, "\\u{{{code:x}}}").ok()?,
                (..=0xff, Self::Old) => write!(literal, "\\x{code:02x}").ok()?,
                _ => return None,
            }
        }
        Some(literal + "\"")
    }
}

/// Whether a literal means the same under both kinds of escapes, to every solver.
pub(crate) fn is_plain(literal: &str) -> bool {
    literal.bytes().all(|byte| (0x20..0x7f).contains(&byte) && byte != b'\\')
}

fn number(digits: &str, radix: u32) -> Option<u32> {
    u32::from_str_radix(digits, radix).ok().filter(|&code| code <= LAST_CODE && !digits.starts_with('+'))
}

/// With the length of what follows the backslash.
fn standard_escape(after: &str) -> Option<(u32, usize)> {
    match after.strip_prefix("u{") {
        Some(inside) => {
            let length = inside.bytes().take(6).position(|byte| byte == b'}')?;
            Some((number(&inside[..length], 16)?, length + 3))
        }
        None => Some((number(after.strip_prefix('u')?.get(..4)?, 16)?, 5)),
    }
}

fn old_escape(after: &str) -> Option<(u32, usize)> {
    let hex = || Some((number(after.strip_prefix('x')?.get(..2)?, 16)?, 3));
    let octal =
        || (1..=3).rev().find_map(|length| Some((number(after.get(..length)?, 8).filter(|&it| it < 256)?, length)));
    hex().or_else(octal).or_else(|| {
        let letter = after.chars().next()?;
        let named = "abtnvfr".find(letter).map(|position| 7 + position as u32);
        Some((named.unwrap_or(letter.into()), letter.len_utf8()))
    })
}
