//! Text with `{x.NAME}` and `{secret.NAME}` in it. Whoever fills it in knows how a value must be encoded there.

use crate::campaign::Entry;
use crate::problem::{Placed, Problem};

/// No text in it is empty, or follows another.
#[derive(Clone, Debug, Default)]
pub struct Pattern(Vec<Piece>);

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Slot(Slot),
}

#[derive(Clone, Debug)]
pub enum Slot {
    /// The input itself, or a field some levels down in it.
    Field(Vec<String>),
    Secret(Placed<String>),
}

impl Extend<Piece> for Pattern {
    fn extend<I: IntoIterator<Item = Piece>>(&mut self, pieces: I) {
        for piece in pieces {
            match (self.0.last_mut(), piece) {
                (_, Piece::Text(text)) if text.is_empty() => {}
                (Some(Piece::Text(last)), Piece::Text(text)) => last.push_str(&text),
                (_, piece) => self.0.push(piece),
            }
        }
    }
}

impl Pattern {
    pub(super) fn literal(text: &str) -> Self {
        let mut pattern = Self::default();
        pattern.push_text(text);
        pattern
    }

    pub(super) fn push_text(&mut self, text: &str) {
        self.extend([Piece::Text(text.into())]);
    }

    pub(super) fn parse(Placed { value: whole, place }: &Placed<String>) -> Result<Self, Problem> {
        let (mut pattern, mut rest) = (Self::default(), whole.as_str());
        while let Some(brace) = rest.find(['{', '}']) {
            let (text, braced) = rest.split_at(brace);
            pattern.push_text(text);
            if braced.starts_with("{{") || braced.starts_with("}}") {
                pattern.push_text(&braced[..1]);
                rest = &braced[2..];
                continue;
            }
            let (start, written) = (whole.len() - braced.len(), &braced[..=braced.find('}').unwrap_or(0)]);
            let place = place.within(whole, start..start + written.len());
            let words =
                Vec::from_iter(written.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or("").split('.'));
            let is_a_name =
                |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            pattern.0.push(Piece::Slot(match words[..] {
                ["x", ref path @ ..] => Slot::Field(path.iter().map(|&name| name.into()).collect()),
                ["secret", name] if is_a_name(name) => Slot::Secret(Placed { value: name.to_ascii_uppercase(), place }),
                _ => {
                    let problem = place.problem(format!("`{written}` is no placeholder"));
                    return Err(
                        problem.help("use {x}, {x.NAME} or {secret.NAME}, and write {{ and }} for plain braces")
                    );
                }
            }));
            rest = &braced[written.len()..];
        }
        pattern.push_text(rest);
        Ok(pattern)
    }

    /// A string is parsed, and a number or a boolean stands as in JSON.
    pub(super) fn of_scalar(entry: &Entry) -> Result<Self, Problem> {
        if let Ok(written) = entry.string() {
            return Self::parse(&written);
        }
        let text = (entry.word())
            .or_else(|_| entry.boolean().map(|flag| flag.to_string()))
            .or_else(|_| entry.number(f64::MIN, f64::MAX).map(|float| format!("{float:?}")));
        Ok(Self::literal(&text.map_err(|_| entry.must_be("a string, a finite number, or true or false"))?))
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn as_literal(&self) -> Option<&str> {
        let (text, more) = self.split_first_text();
        more.is_empty().then_some(text)
    }

    /// The placeholder, if it is nothing else.
    pub fn as_slot(&self) -> Option<&Slot> {
        if let [Piece::Slot(slot)] = self.pieces() { Some(slot) } else { None }
    }

    pub(super) fn split_first_text(&self) -> (&str, &[Piece]) {
        match self.pieces() {
            [Piece::Text(text), more @ ..] => (text, more),
            all => ("", all),
        }
    }

    /// What stands before and after the first `mark` outside placeholders.
    pub(super) fn split_at(self, mark: char) -> (Self, Self) {
        let (mut before, mut after, mut pieces) = (Self::default(), Self::default(), self.0.into_iter());
        for piece in pieces.by_ref() {
            if let Piece::Text(text) = &piece
                && let Some((left, right)) = text.split_once(mark)
            {
                before.push_text(left);
                after.push_text(right);
                break;
            }
            before.0.push(piece);
        }
        after.extend(pieces);
        (before, after)
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &Placed<String>> {
        self.0.iter().filter_map(|piece| if let Piece::Slot(Slot::Secret(name)) = piece { Some(name) } else { None })
    }
}
