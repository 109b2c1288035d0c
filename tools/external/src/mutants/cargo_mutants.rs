//! The `outcomes.json` of cargo-mutants.

use std::collections::BTreeMap;

use morphgrid_engine::external::Fate;
use serde::Deserialize;

use super::{Change, Collected, Mutants, Position, Span};
use crate::Paths;

pub(crate) const OUTCOMES: &str = "outcomes.json";
/// Lies beside that. A shard that gets no mutants writes this as an empty list, and no outcomes.
pub(crate) const LISTING: &str = "mutants.json";

#[derive(Deserialize)]
#[serde(expecting = "the object of outcomes.json")]
struct Document {
    outcomes: Vec<Outcome>,
}

#[derive(Deserialize)]
struct Outcome {
    scenario: Scenario,
    summary: Summary,
}

#[derive(Deserialize)]
enum Scenario {
    Baseline,
    Mutant(Entry),
}

#[derive(Deserialize)]
struct Entry {
    file: String,
    span: Span,
    replacement: String,
    genre: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
enum Summary {
    Success,
    CaughtMutant,
    MissedMutant,
    Unviable,
    Failure,
    Timeout,
}

pub(crate) struct Outcomes {
    pub mutants: Mutants,
    /// Whether the tests pass without a mutant, if that was tried.
    pub baseline_passes: Option<bool>,
}

pub(crate) fn read(json: &str, paths: &Paths<'_>) -> Result<Outcomes, String> {
    let Document { outcomes } = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let (mut by_file, mut baseline_passes) = (BTreeMap::<_, Vec<_>>::new(), None);
    for Outcome { scenario, summary } in outcomes {
        match scenario {
            Scenario::Baseline => baseline_passes = Some(summary == Summary::Success),
            Scenario::Mutant(entry) => by_file.entry(paths.as_written(&entry.file)).or_default().push((entry, summary)),
        }
    }
    let mut all = Collected::default();
    for (file, entries) in &by_file {
        let source = paths.source(file).unwrap_or_default();
        let lines = &Vec::from_iter(source.lines());
        for (Entry { span, replacement, genre, .. }, summary) in entries {
            let fate = match summary {
                Summary::CaughtMutant => Fate::Killed,
                Summary::Timeout => Fate::TimedOut,
                Summary::MissedMutant => Fate::Survived,
                Summary::Unviable => Fate::Invalid,
                // It was only built, or its tests ended in no known way.
                Summary::Success | Summary::Failure => Fate::Untested,
            };
            let span = Span { start: in_utf16(span.start, lines), end: in_utf16(span.end, lines) };
            Change { file, lines, span, operator: genre, replacement }.add_to(&mut all, fate);
        }
    }
    Ok(Outcomes { mutants: all.mutants, baseline_passes })
}

/// Its own columns count characters.
fn in_utf16(Position { line, column }: Position, lines: &[&str]) -> Position {
    let text = lines.get((line as usize).wrapping_sub(1)).unwrap_or(&"");
    let pairs = text.chars().take(column.saturating_sub(1) as usize).filter(|it| it.len_utf16() == 2).count();
    Position { line, column: column.saturating_add(pairs as u32) }
}
