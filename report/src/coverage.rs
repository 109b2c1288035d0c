//! Probes that were hit, as lines and branches.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::coverage::FileMap;

use crate::{Coverage, Covered, FileCoverage};

pub(crate) fn summarise(maps: &[FileMap], hit: &Bitmap) -> Coverage {
    let files: Vec<_> = maps.iter().map(|map| of_file(map, hit)).collect();
    let total = |part: fn(&FileCoverage) -> Covered| Covered {
        covered: files.iter().map(|file| part(file).covered).sum(),
        total: files.iter().map(|file| part(file).total).sum(),
    };
    Coverage { lines: total(|file| file.lines), branches: total(|file| file.branches), files }
}

fn of_file(map: &FileMap, hit: &Bitmap) -> FileCoverage {
    let counted = || map.statements.iter().filter(|statement| statement.counted);
    let missing_lines: Vec<_> =
        counted().filter(|statement| !hit.contains(statement.probe)).map(|statement| statement.first).collect();
    let untaken = map
        .branches
        .iter()
        .filter(|branch| !branch.probes.is_empty() && !branch.probes.iter().any(|&probe| hit.contains(probe)));
    let missing_branches: Vec<_> = untaken.map(|branch| (branch.from, branch.to)).collect();
    let covered = |total: usize, missing: usize| Covered { covered: (total - missing) as u64, total: total as u64 };
    FileCoverage {
        path: map.path.clone(),
        lines: covered(counted().count(), missing_lines.len()),
        branches: covered(map.branches.len(), missing_branches.len()),
        missing_lines,
        missing_branches,
    }
}
