//! The one build that holds every mutant that can be switched on, and the probes that trace a call.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_mutation::{Language, Placement, Schemata};
use tempfile::NamedTempFile;

use super::Workshop;
use super::products::{self, Extent};
use crate::runner::bench::Bench;
use crate::runner::tree::{Tree, Variant};
use crate::runner::variants::Spares;
use crate::target::{OPTIMISED, Panel, Purpose};

/// A compiler shows one sort of error at a time: of syntax, of types, of borrows. A build of several parts stops at the first.
const MOST_BUILDS: usize = 40;

pub(in crate::runner) struct Woven {
    pub schemata: Schemata,
    /// Whether it is unoptimised Rust, in which a change to code that runs all but never leaves the program the same.
    pub is_literal: bool,
    workshop: Workshop,
    /// Such code may have a part in what is built, as in a generator of tables.
    run_by_the_build: Bitmap,
    spares: Spares,
}

impl Woven {
    pub(super) fn build(bench: &Bench) -> Result<Result<Self, String>, Halt> {
        let (files, tree) = (&bench.built.files, &*bench.supplies.tree);
        let mut schemata = Schemata::new(&files.switched, &files.compiled_and_watched(), tree)?;
        let mut workshop = Workshop::new(bench, bench.builds_incrementally(files.compiled_and_watched().iter()))?;
        let panel = Panel::new(&bench.supplies.scratch, schemata.probes(), (0, 0))?;
        let mark = NamedTempFile::new_in(&bench.supplies.scratch)?;
        let variables = vec![panel.variable(), (OPTIMISED.into(), mark.path().into())];
        let (needs_its_lines, mut keeps_lines) = (reads_line_numbers(tree)?, false);
        for builds in 1.. {
            match workshop.build(bench, schemata.weave(keeps_lines), Purpose::Woven, variables.clone())? {
                Ok(()) if needs_its_lines && !keeps_lines => keeps_lines = true,
                Ok(()) => break,
                Err(unbuilt) if builds < MOST_BUILDS && !keeps_lines && schemata.mend(&unbuilt.said) => {}
                Err(unbuilt) => {
                    let error = unbuilt.said.lines().find(|line| line.contains("error")).unwrap_or("it names no error");
                    return Ok(Err(format!("the build fails with probes woven in: {}", error.trim())));
                }
            }
        }
        let run_by_the_build = panel.take_hits().into_iter().map(|(probe, _)| probe).collect();
        let is_literal = files.switched.iter().all(|path| path.ends_with(".rs")) && mark.path().metadata()?.len() == 0;
        Ok(Ok(Self { schemata, is_literal, workshop, run_by_the_build, spares: Spares::default() }))
    }

    pub(in crate::runner) fn variant(&self) -> &Variant {
        &self.workshop.variant
    }

    /// False only if it is sure that the build makes the same code with and without the probes.
    pub(in crate::runner) fn is_in_the_program(&self, bench: &Bench) -> Result<bool, Halt> {
        let plain = bench.reference(self.workshop.is_incremental)?.fingerprint;
        Ok(plain.is_none() || plain != products::fingerprint(&self.variant().root))
    }

    /// Notes how a generated mutant is to run, and gives its probe and alternative if it is switched on.
    pub(in crate::runner) fn place(&self, mutant: &mut Mutant) -> Option<(u32, u32)> {
        let Change::Edit(edit) = &mutant.change else { return None };
        let (why, probe) = match self.schemata.placement(edit) {
            Placement::Switch { probe, .. } | Placement::Apart { probe: Some(probe), .. }
                if self.run_by_the_build.contains(probe) =>
            {
                ("the build itself runs it", None)
            }
            Placement::Switch { probe, alternative } => {
                mutant.probe = Some(probe);
                return Some((probe, alternative));
            }
            Placement::Apart { why, probe } => (why, probe),
            Placement::Invalid(error) => {
                (mutant.probe, mutant.proof) = (None, Some(Proof::Invalid(error)));
                return None;
            }
        };
        (mutant.probe, mutant.own_build) = (probe, Some(why.into()));
        None
    }

    pub(in crate::runner) fn with_a_copy<T>(
        &self,
        bench: &Bench,
        work: impl FnOnce(&Variant) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let fill = |root: &_| products::copy(&self.variant().root, root, Extent::WhatRuns);
        bench.built.variants.with_spare((&self.spares, &bench.supplies.tree), fill, work)
    }
}

/// The system's own headers use them only in messages.
fn reads_line_numbers(tree: &Tree) -> Result<bool, Halt> {
    for file in tree.working_files().filter(|file| Language::of(&file.path) == Some(Language::C)) {
        let text = String::from_utf8_lossy(&tree.read(&file.path)?).into_owned();
        if ["__LINE__", "source_location"].iter().any(|word| text.contains(word)) {
            return Ok(true);
        }
    }
    Ok(false)
}
