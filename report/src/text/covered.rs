//! Coverage in words, and the lines that it misses.

use super::{Page, Tone, counted, percent, thousands};
use crate::{Coverage, Covered, Criterion};

pub(crate) fn coverage(coverage: &Coverage) -> String {
    let part = |Covered { covered, total }, noun| match total {
        0 => format!("no {noun}"),
        _ => format!(
            "{} of {} {noun} ({})",
            thousands(covered),
            thousands(total),
            percent(covered as f64 / total as f64)
        ),
    };
    if coverage.criteria.is_empty() {
        return format!("{} · {}", part(coverage.lines, "lines"), part(coverage.branches, "branches"));
    }
    coverage.criteria.iter().map(|(name, it)| format!("{name} {}", criterion(*it))).collect::<Vec<_>>().join(" · ")
}

fn criterion(Criterion { covered, total }: Criterion) -> String {
    match total {
        Some(total) => {
            format!(
                "{} of {} ({})",
                thousands(covered),
                thousands(total),
                percent(covered as f64 / total.max(1) as f64)
            )
        }
        None => counted(covered, "pattern"),
    }
}

pub(super) fn write(page: &mut Page, coverage: &Coverage) {
    const MOST_FILES: usize = 10;
    const MOST_LINES: usize = 15;
    let width = coverage.criteria.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (position, (name, it)) in coverage.criteria.iter().enumerate() {
        let title = if position == 0 { "coverage  " } else { "          " };
        page.line([(Tone::Strong, title), (Tone::Plain, &format!("{name:width$}  {}", criterion(*it)))]);
    }
    if coverage.criteria.is_empty() {
        page.line([(Tone::Strong, "coverage  "), (Tone::Plain, &self::coverage(coverage))]);
    }
    for file in coverage
        .files
        .iter()
        .filter(|file| !file.missing_lines.is_empty() || !file.missing_branches.is_empty())
        .take(MOST_FILES)
    {
        // A branch from or to a line that never ran says nothing new.
        let ran = |line: i64| !file.missing_lines.iter().any(|&missing| i64::from(missing) == line);
        let branches = file
            .missing_branches
            .iter()
            .filter(|&&(from, to)| ran(from.into()) && (file.numbered_branches || ran(to.into())));
        let gap = |&(from, to): &(u32, i32)| match to {
            _ if file.numbered_branches => (from, format!("part of {from}")),
            ..0 => (from, format!("{from}→exit")),
            _ => (from, format!("{from}→{to}")),
        };
        let mut gaps: Vec<_> = branches.map(gap).collect();
        gaps.dedup();
        gaps.extend(file.missing_lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => (*first, format!("{first}–{last}")),
            _ => (run[0], run[0].to_string()),
        }));
        gaps.sort();
        let more = if gaps.len() > MOST_LINES { ", …" } else { "" };
        let listed: Vec<_> = gaps.into_iter().take(MOST_LINES).map(|(_, gap)| gap).collect();
        page.line([(Tone::Faint, format!("          {} misses {}{more}", file.path, listed.join(", ")).as_str())]);
    }
}
