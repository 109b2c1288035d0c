//! Probes that were hit, as lines and branches.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::coverage::FileMap;

use crate::{Coverage, Covered, FileCoverage};

impl Coverage {
    pub fn new(maps: &[FileMap], hit: &Bitmap) -> Self {
        let files: Vec<_> = maps.iter().map(|map| of_file(map, hit)).collect();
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
    let ([covered_lines, missing_lines], [covered_branches, missing_branches]) =
        ([true, false].map(lines), [true, false].map(branches));
    let count = |covered: usize, missing: usize| Covered { covered: covered as u64, total: (covered + missing) as u64 };
    FileCoverage {
        path: map.path.clone(),
        lines: count(covered_lines.len(), missing_lines.len()),
        branches: count(covered_branches.len(), missing_branches.len()),
        missing_lines,
        missing_branches,
        covered_lines,
        covered_branches,
        numbered_branches: map.numbers_branches,
    }
}
