//! S-expressions, kept flat, so that neither reading nor dropping them recurses.

use std::fmt;
use std::ops::Range;

use morphgrid_engine::text::clipped;

/// A follow-up holds two seeds, and must fit in one value.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    List,
    Symbol,
    Keyword,
    Numeral,
    Decimal,
    /// `#b01` or `#xff`.
    Bits,
    Text,
}

#[derive(Clone, Debug)]
struct Node {
    kind: Kind,
    span: Range<u32>,
    items: Range<u32>,
}

#[derive(Debug)]
pub(crate) struct Tree {
    text: String,
    nodes: Vec<Node>,
    items: Vec<u32>,
    roots: Vec<u32>,
}

/// Why a text cannot be used, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub line: usize,
    pub column: usize,
    pub why: String,
}

impl Fault {
    pub(crate) fn at(text: &str, offset: usize, why: impl Into<String>) -> Self {
        let before = &text[..offset];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self { line: before.matches('\n').count() + 1, column, why: why.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.line, self.column, self.why)
    }
}

impl Tree {
    pub(crate) fn read(text: impl Into<String>) -> Result<Self, Fault> {
        let text: String = text.into();
        if text.len() > MAX_BYTES {
            return Err(Fault::at(&text, 0, format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let (mut nodes, mut items) = (Vec::with_capacity(text.len() / 4), Vec::with_capacity(text.len() / 4));
        // For each open list: where it starts, and how many of `pending` came before it.
        let (mut open, mut pending, mut at) = (Vec::<(usize, usize)>::new(), Vec::new(), 0);
        while let Some(&byte) = text.as_bytes().get(at) {
            let (mut start, mut own) = (at, 0..0);
            at += 1;
            let kind = match byte {
                b';' => {
                    at = text[at..].find(['\n', '\r']).map_or(text.len(), |length| at + length);
                    continue;
                }
                b'(' => {
                    open.push((start, pending.len()));
                    continue;
                }
                b')' => {
                    let (opened, before) =
                        open.pop().ok_or_else(|| Fault::at(&text, start, "this `)` closes nothing"))?;
                    (start, own) = (opened, items.len() as u32..(items.len() + pending.len() - before) as u32);
                    items.extend(pending.drain(before..));
                    Kind::List
                }
                _ if byte.is_ascii_whitespace() => continue,
                _ => {
                    let (kind, length) = atom(&text[start..]).map_err(|why| Fault::at(&text, start, why))?;
                    at = start + length;
                    kind
                }
            };
            pending.push(nodes.len() as u32);
            nodes.push(Node { kind, span: start as u32..at as u32, items: own });
        }
        match open.first() {
            Some(&(start, _)) => Err(Fault::at(&text, start, "this `(` is never closed")),
            None => Ok(Self { text, nodes, items, roots: pending }),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn at(&self, id: u32) -> Sexp<'_> {
        Sexp { tree: self, id }
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = Sexp<'_>> {
        self.roots.iter().map(|&id| self.at(id))
    }

    /// All but the lists, in the order of the text.
    pub(crate) fn atoms(&self) -> impl Iterator<Item = Sexp<'_>> {
        (0..self.nodes.len() as u32).map(|id| self.at(id)).filter(|node| node.kind() != Kind::List)
    }
}

/// The kind and length of the atom that `rest` starts with.
fn atom(rest: &str) -> Result<(Kind, usize), String> {
    if let Some(inside) = rest.strip_prefix('|') {
        return Ok((Kind::Symbol, inside.find('|').ok_or("this `|` is never closed")? + 2));
    }
    if rest.starts_with('"') {
        let mut end = 0;
        // Two quotes stand for one, which reads as two strings that touch.
        while rest[end..].starts_with('"') {
            end += rest[end + 1..].find('"').ok_or("this string is never closed")? + 2;
        }
        return Ok((Kind::Text, end));
    }
    let ends_it = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'(' | b')' | b';' | b'"' | b'|');
    let word = &rest[..rest.bytes().position(ends_it).unwrap_or(rest.len())];
    let are_digits = |digits: &str, radix| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    let kind = match word.as_bytes() {
        [b':', ..] => Kind::Keyword,
        [b'#', b'b', ..] if are_digits(&word[2..], 2) => Kind::Bits,
        [b'#', b'x', ..] if are_digits(&word[2..], 16) => Kind::Bits,
        [b'0'..=b'9', ..] if are_digits(word, 10) => Kind::Numeral,
        [b'0'..=b'9', ..] if word.split_once('.').is_some_and(|(a, b)| are_digits(a, 10) && are_digits(b, 10)) => {
            Kind::Decimal
        }
        [b'#' | b'0'..=b'9', ..] => return Err(format!("`{}` is no number", clipped(word, 40).escape_debug())),
        _ => Kind::Symbol,
    };
    Ok((kind, word.len()))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sexp<'t> {
    tree: &'t Tree,
    pub id: u32,
}

impl<'t> Sexp<'t> {
    fn node(self) -> &'t Node {
        &self.tree.nodes[self.id as usize]
    }

    pub(crate) fn tree(self) -> &'t Tree {
        self.tree
    }

    pub(crate) fn kind(self) -> Kind {
        self.node().kind
    }

    pub(crate) fn span(self) -> Range<usize> {
        self.node().span.start as usize..self.node().span.end as usize
    }

    pub(crate) fn text(self) -> &'t str {
        &self.tree.text[self.span()]
    }

    /// Without the bars, if it has them.
    pub(crate) fn symbol(self) -> Option<&'t str> {
        (self.kind() == Kind::Symbol).then(|| self.text().trim_matches('|'))
    }

    /// None for an atom.
    pub(crate) fn items(self) -> impl DoubleEndedIterator<Item = Sexp<'t>> + ExactSizeIterator + Clone + use<'t> {
        let Range { start, end } = self.node().items;
        self.tree.items[start as usize..end as usize].iter().map(move |&id| self.tree.at(id))
    }

    pub(crate) fn item(self, position: usize) -> Option<Sexp<'t>> {
        self.items().nth(position)
    }

    /// The atom that a list starts with, as written: bars keep a symbol from being a reserved word.
    pub(crate) fn head(self) -> Option<&'t str> {
        self.item(0).filter(|first| first.kind() == Kind::Symbol).map(Self::text)
    }

    /// The items of a list that has exactly so many.
    pub(crate) fn exactly<const N: usize>(self) -> Option<[Sexp<'t>; N]> {
        let mut items = self.items();
        (items.len() == N).then(|| std::array::from_fn(|_| items.next().unwrap_or(self)))
    }

    /// Likewise, where `shape` shows what was wanted.
    pub(crate) fn shaped<const N: usize>(self, shape: &str) -> Result<[Sexp<'t>; N], Fault> {
        self.exactly().ok_or_else(|| self.fault(format!("expected {shape}")))
    }

    pub(crate) fn list(self) -> Result<Vec<Sexp<'t>>, Fault> {
        if self.kind() == Kind::List { Ok(self.items().collect()) } else { Err(self.fault("expected a list")) }
    }

    pub(crate) fn name(self) -> Result<&'t str, Fault> {
        self.symbol().ok_or_else(|| self.fault("expected a symbol"))
    }

    pub(crate) fn index(self) -> Result<u32, Fault> {
        self.text().parse().map_err(|_| self.fault("expected a numeral below 2^32"))
    }

    /// For a message.
    pub(crate) fn brief(self) -> String {
        clipped(self.text(), 60).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn fault(self, why: impl Into<String>) -> Fault {
        Fault::at(&self.tree.text, self.span().start, why)
    }
}
