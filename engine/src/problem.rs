//! What is wrong with a campaign, shown at the place where it is wrong.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::text;

/// A text that a person wrote: the campaign file, a script, or a `--set` argument.
#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }

    pub fn at(self: &Arc<Self>, span: Range<usize>) -> Place {
        let within = |offset| self.text.floor_char_boundary(offset);
        Place { document: self.clone(), span: within(span.start)..within(span.end.max(span.start)) }
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    document: Arc<Document>,
    span: Range<usize>,
}

impl Place {
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { message: message.into(), place: self.clone(), help: Vec::new() }
    }

    /// As it was written.
    pub(crate) fn text(&self) -> &str {
        &self.document.text[self.span.clone()]
    }

    /// The place of `part` of a string's `content`, or of the whole string if escapes moved it.
    pub(crate) fn within(&self, content: &str, part: Range<usize>) -> Self {
        let written = &self.document.text[self.span.clone()];
        match written.rfind(content) {
            Some(offset) => {
                let absolute = |at: usize| self.span.start + offset + at.min(content.len());
                self.document.at(absolute(part.start)..absolute(part.end))
            }
            None => self.clone(),
        }
    }
}

/// Something that a person wrote, with the place where they wrote it.
#[derive(Clone, Debug)]
pub struct Placed<T> {
    pub value: T,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Problem {
    message: String,
    place: Place,
    help: Vec<String>,
}

impl Problem {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: vec![help.into()], ..self }
    }

    pub fn further_help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Suggests the known word nearest to `word`, or else says `otherwise`.
    pub fn suggest<'a>(
        self,
        word: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: impl Into<String>,
    ) -> Self {
        match text::nearest(word, known) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self.help(otherwise),
        }
    }
}

/// How many characters of a long line are shown on each side of the caret's start.
const CONTEXT: usize = 100;

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { document, span } = &self.place;
        let (before, after) = document.text.split_at(span.start);
        let number = before.matches('\n').count() + 1;
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.split('\n').next().unwrap_or_default();
        let column = left.chars().count() + 1;

        let shown = |part: &str| text::printable(part).replace('\t', "    ");
        let left = shown(&left[left.floor_char_boundary(left.len().saturating_sub(CONTEXT))..]);
        let marked = shown(&right[..right.floor_char_boundary(span.len().min(CONTEXT))]);
        let margin = " ".repeat(number.to_string().len());
        writeln!(out, "{}", text::printable(&self.message))?;
        writeln!(out, "{margin}--> {}:{number}:{column}", text::printable(&document.name))?;
        writeln!(out, "{margin} |")?;
        writeln!(out, "{number} | {left}{}", shown(&text::clipped(right, CONTEXT)))?;
        write!(out, "{margin} | {}{}", " ".repeat(left.chars().count()), "^".repeat(marked.chars().count().max(1)))?;
        self.help.iter().try_for_each(|help| write!(out, "\n{margin} = help: {}", text::printable(help)))
    }
}

impl std::error::Error for Problem {}
