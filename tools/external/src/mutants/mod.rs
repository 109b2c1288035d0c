//! Reads the reports of mutation testing tools.

pub(crate) mod cargo_mutants;
pub(crate) mod stryker;

use std::collections::BTreeMap;

use morphgrid_engine::external::{Fate, TriedMutant};
use morphgrid_engine::hash;
use morphgrid_engine::mutant::Spot;
use morphgrid_engine::text::clipped;
use serde::Deserialize;

/// Of a diff and of a replacement, which are kept for every mutant.
const MAX_TEXT_BYTES: usize = 2 << 10;

/// Both formats count from 1, and end just past what is replaced.
#[derive(Clone, Copy, Deserialize)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Clone, Copy, Deserialize)]
struct Position {
    line: u32,
    column: u32,
}

struct Change<'a> {
    file: &'a str,
    /// The file's, if they are known.
    lines: &'a [&'a str],
    /// Its columns are in UTF-16 units.
    span: Span,
    operator: &'a str,
    replacement: &'a str,
}

/// By id.
pub(crate) type Mutants = BTreeMap<String, TriedMutant>;

impl Change<'_> {
    /// A tool's own ids are often numbers that start again in each shard, so the id is made from the change.
    fn add_to(&self, mutants: &mut Mutants, fate: Fate) {
        let Self { file, span: Span { start, end }, operator, replacement, .. } = *self;
        let rest = hash::of_bytes(format!("{}:{}:{replacement}", end.line, end.column).as_bytes());
        let operator = clipped(operator, 100);
        let stem = format!("{file}:{}:{}:{operator}:{:06x}", start.line, start.column, rest >> 40);
        // A report need not give replacements, and then nothing else tells the mutants of one place apart.
        let (first, past) = (format!("{stem}#"), format!("{stem}$"));
        let id = if mutants.contains_key(&stem) {
            format!("{first}{}", 2 + mutants.range(first.clone()..past).count())
        } else {
            stem
        };
        let spot = Spot {
            path: file.into(),
            start: (start.line, start.column),
            end: (end.line, end.column),
            replacement: clipped(replacement, MAX_TEXT_BYTES),
        };
        mutants.insert(id, TriedMutant { fate, operator, spot, diff: self.diff().unwrap_or_default() });
    }

    fn diff(&self) -> Option<String> {
        let Self { file, span: Span { start, end }, .. } = *self;
        let before = self.lines.get(start.line.checked_sub(1)? as usize..end.line as usize)?;
        let (first, last) = (before.first()?, before.last()?);
        // Minified code is one line, of which a diff would show only the start.
        if first.len().max(last.len()) > MAX_TEXT_BYTES {
            return None;
        }
        let after =
            [&first[..offset(first, start.column)], self.replacement, &last[offset(last, end.column)..]].concat();
        let (line, removed, added) = (start.line, before.len(), after.split('\n').count());
        let mut diff = format!("--- {file}\n+++ {file}\n@@ -{line},{removed} +{line},{added} @@\n");
        let signed = before.iter().map(|line| ("-", *line)).chain(after.split('\n').map(|line| ("+", line)));
        diff.extend(signed.flat_map(|(sign, line)| [sign, line, "\n"]));
        Some(clipped(&diff, MAX_TEXT_BYTES))
    }
}

/// The byte at which a column begins.
fn offset(line: &str, column: u32) -> usize {
    let mut units = 0;
    let is_at_it = |&(_, character): &(usize, char)| {
        let is_at_it = units + 1 >= column as usize;
        units += character.len_utf16();
        is_at_it
    };
    line.char_indices().find(is_at_it).map_or(line.len(), |(at, _)| at)
}
