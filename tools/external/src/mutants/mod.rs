//! Reads the reports of mutation testing tools.

pub(crate) mod cargo_mutants;
pub(crate) mod stryker;

use std::collections::{BTreeMap, HashMap};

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

#[derive(Default)]
struct Collected {
    mutants: Mutants,
    /// How many have had each stem of an id.
    namesakes: HashMap<String, usize>,
}

impl Change<'_> {
    /// A tool's own ids are often numbers that start again in each shard, so the id is made from the change.
    fn add_to(&self, Collected { mutants, namesakes }: &mut Collected, fate: Fate) {
        let Self { file, span: Span { start, end }, operator, replacement, .. } = *self;
        let rest = hash::of_bytes(format!("{}:{}:{replacement}", end.line, end.column).as_bytes());
        let operator = clipped(operator, 100);
        let stem = format!("{file}:{}:{}:{operator}:{:06x}", start.line, start.column, rest >> 40);
        // A report need not give replacements, and then nothing else tells the mutants of one place apart.
        let number = namesakes.entry(stem.clone()).and_modify(|seen| *seen += 1).or_insert(1);
        let id = if *number == 1 { stem } else { format!("{stem}#{number}") };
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
        // No more lines than bytes can be shown.
        diff.extend(signed.take(MAX_TEXT_BYTES).flat_map(|(sign, line)| [sign, line, "\n"]));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mutants_that_read_alike_are_numbered_and_a_long_diff_is_cut() {
        let span = Span { start: Position { line: 1, column: 1 }, end: Position { line: 9_000, column: 1 } };
        let change = Change { file: "f", lines: &vec![""; 9_000], span, operator: "o", replacement: "x" };
        let mut all = Collected::default();
        (0..3).for_each(|_| change.add_to(&mut all, Fate::Killed));
        let numbers = Vec::from_iter(all.mutants.keys().map(|id| id.split_once('#').map(|(_, number)| number)));
        assert_eq!(numbers, [None, Some("2"), Some("3")]);
        assert!(all.mutants.values().all(|it| it.diff.starts_with("--- f") && it.diff.ends_with('…')));
    }
}
