//! Coverage of C and C++ as gcov counts it, from an unoptimised build of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::coverage::{Branch, FileMap, Statement};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_mutation::Language;

use super::Workshop;
use super::gcov_json::{self, Point};
use super::products::{self, Extent};
use crate::runner::bench::Bench;
use crate::runner::tree::Variant;
use crate::target::{Program, Purpose, run_keeping};

const READ_LIMIT: Duration = Duration::from_secs(600);
const MOST_BYTES: usize = 1 << 30;

pub(in crate::runner) struct Gcov {
    workshop: Workshop,
    program: Program,
    /// What the compiler wrote of each object, by paths relative to the copy.
    notes: Vec<PathBuf>,
    covered: Vec<String>,
    /// Each one's probe is its position.
    points: Vec<Point>,
}

impl Gcov {
    pub(super) fn build(bench: &Bench) -> Result<Option<Self>, Halt> {
        let covered = bench.built.files.compiled_and_covered.clone();
        // The Python harness never exits in the way that writes the counts.
        if covered.iter().any(|path| Language::of(path) != Some(Language::C))
            || bench.supplies.campaign.target.function().is_some()
        {
            return Ok(None);
        }
        // Each version of gcc has its own.
        let compilers = bench.launcher.compilers().into_iter().rev();
        let names =
            compilers.map(|name| name.replace("gcc", "gcov").replace("g++", "gcov")).filter(|it| it.contains("gcov"));
        let Some(program) = names.into_iter().find_map(|name| bench.launcher.find(&name, &bench.built.original)) else {
            return Ok(None);
        };
        let mut workshop = Workshop::new(bench, false)?;
        if workshop.build(bench, Vec::new(), Purpose::Gcov, Vec::new())?.is_err() {
            return Ok(None);
        }
        let paths = products::walk(&workshop.variant.root, Extent::Everything).into_iter().map(|(path, _)| path);
        let notes = paths.filter(|path| path.extension().is_some_and(|it| it == "gcno")).collect();
        let mut gcov = Self { workshop, program, notes, covered, points: Vec::new() };
        gcov.points = gcov.read(&gcov.workshop.variant.root, &gcov.notes)?.unwrap_or_default().into_keys().collect();
        Ok((!gcov.points.is_empty()).then_some(gcov))
    }

    pub(in crate::runner) fn variant(&self) -> &Variant {
        &self.workshop.variant
    }

    pub(in crate::runner) fn maps(&self, files: &dyn Files) -> Vec<FileMap> {
        let blank = |path: &String| {
            let path = files.upload().as_written(path);
            FileMap { path, statements: Vec::new(), branches: Vec::new(), numbers_branches: true }
        };
        let mut maps: Vec<_> = self.covered.iter().map(blank).collect();
        for (probe, &(file, line, branch)) in (0..).zip(&self.points) {
            match branch {
                Some(number) => maps[file].branches.push(Branch { from: line, to: number as i32, probes: vec![probe] }),
                None => maps[file].statements.push(Statement { first: line, last: line, probe, counted: true }),
            }
        }
        maps
    }

    /// What has run in the programs that had `prefix` as their `GCOV_PREFIX`.
    pub(in crate::runner) fn hits(&self, prefix: &Path) -> Result<Bitmap, Halt> {
        // A program writes its counts under the prefix and the whole path of its object, and gcov wants the notes beside them.
        let root = self.variant().root.canonicalize()?;
        let mirror = prefix.join(root.strip_prefix("/").unwrap_or(&root));
        let counted: Vec<_> =
            self.notes.iter().filter(|it| mirror.join(it).with_extension("gcda").exists()).cloned().collect();
        for notes in counted.iter().filter(|notes| !mirror.join(notes).exists()) {
            fs::copy(root.join(notes), mirror.join(notes))?;
        }
        let counts = self
            .read(&mirror, &counted)?
            .map_err(|why| Halt::Machine(format!("gcov cannot read its counts: {why}")))?;
        let hit: BTreeSet<_> = counts.into_iter().filter_map(|(point, is_hit)| is_hit.then_some(point)).collect();
        Ok((0..).zip(&self.points).filter_map(|(probe, point)| hit.contains(point).then_some(probe)).collect())
    }

    /// Whether each point has been hit, in any object or instance of a template.
    fn read(&self, folder: &Path, notes: &[PathBuf]) -> Result<Result<BTreeMap<Point, bool>, String>, Halt> {
        let root = self.variant().root.canonicalize()?;
        if notes.is_empty() {
            return Ok(Ok(BTreeMap::new()));
        }
        let mut command = self.program.command();
        command
            .args(["--json-format", "--stdout", "--branch-probabilities"])
            .args(notes.iter().map(|it| folder.join(it)));
        let said = match run_keeping(&mut command, READ_LIMIT, Some(MOST_BYTES))?.0 {
            Ok(said) => said,
            Err(why) => return Ok(Err(why)),
        };
        Ok(Ok(gcov_json::read(&said, [&root, &self.variant().root], &self.covered)))
    }
}
