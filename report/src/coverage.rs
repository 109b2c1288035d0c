//! Probes that were hit, as lines and branches.

use std::collections::BTreeMap;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::coverage::FileMap;
use morphgrid_engine::external::{Hits, Reported};

use crate::{Coverage, Covered, FileCoverage};

impl Coverage {
    pub fn new(maps: &[FileMap], hit: &Bitmap) -> Self {
        Self::of(maps.iter().map(|map| of_file(map, hit)).collect())
    }

    /// By another tool.
    pub fn as_reported<'a>(parts: impl IntoIterator<Item = &'a Reported>) -> Self {
        let mut files = BTreeMap::<_, Hits>::new();
        for (path, hits) in parts.into_iter().flat_map(|part| &part.coverage) {
            files.entry(path).or_default().merge(hits.clone());
        }
        Self::of(files.iter().map(|(path, hits)| of_hits(path, hits)).collect())
    }

    fn of(files: Vec<FileCoverage>) -> Self {
        let total = |part: fn(&FileCoverage) -> Covered| Covered {
            covered: files.iter().map(|file| part(file).covered).sum(),
            total: files.iter().map(|file| part(file).total).sum(),
        };
        Self { lines: total(|file| file.lines), branches: total(|file| file.branches), files, criteria: Vec::new() }
    }
}

fn of_file(map: &FileMap, hit: &Bitmap) -> FileCoverage {
    let lines = |are_hit: bool| -> Vec<_> {
        let chosen = map.statements.iter().filter(|it| it.counted && hit.contains(it.probe) == are_hit);
        chosen.map(|statement| statement.first).collect()
    };
    let branches = |are_taken: bool| -> Vec<_> {
        let is_taken = |probes: &[u32]| probes.is_empty() || probes.iter().any(|&probe| hit.contains(probe));
        map.branches.iter().filter(|it| is_taken(&it.probes) == are_taken).map(|it| (it.from, it.to)).collect()
    };
    counted(&map.path, [true, false].map(lines), [true, false].map(branches), map.numbers_branches)
}

fn of_hits(path: &str, hits: &Hits) -> FileCoverage {
    let lines = |ran: bool| hits.lines.iter().filter(|(_, it)| **it == ran).map(|(&line, _)| line).collect();
    let branches = |are_taken: bool| {
        let all =
            hits.branches.iter().flat_map(|(&line, branches)| (0..).map(move |it| (line, it)).zip(branches.values()));
        all.filter(|(_, is_taken)| **is_taken == are_taken).map(|(branch, _)| branch).collect()
    };
    counted(path, [true, false].map(lines), [true, false].map(branches), true)
}

fn counted(
    path: &str,
    [covered_lines, missing_lines]: [Vec<u32>; 2],
    [covered_branches, missing_branches]: [Vec<(u32, i32)>; 2],
    numbered_branches: bool,
) -> FileCoverage {
    let count = |covered: usize, missing: usize| Covered { covered: covered as u64, total: (covered + missing) as u64 };
    FileCoverage {
        path: path.into(),
        lines: count(covered_lines.len(), missing_lines.len()),
        branches: count(covered_branches.len(), missing_branches.len()),
        missing_lines,
        missing_branches,
        covered_lines,
        covered_branches,
        numbered_branches,
    }
}
