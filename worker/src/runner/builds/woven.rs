//! The one build that holds every mutant that can be switched on, and the probes that trace a call.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_mutation::{Placement, Schemata};

use super::Workshop;
use super::products::{self, Extent};
use crate::runner::bench::Bench;
use crate::runner::tree::Variant;
use crate::runner::variants::Spares;
use crate::target::{Panel, Purpose};

/// A compiler shows one sort of error at a time: of syntax, of types, of borrows. A build of several parts stops at the first.
const MOST_BUILDS: usize = 40;

pub(in crate::runner) struct Woven {
    pub schemata: Schemata,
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
        for builds in 1.. {
            match workshop.build(bench, schemata.weave(), Purpose::Woven, vec![panel.variable()])? {
                Ok(()) => break,
                Err(unbuilt) if builds < MOST_BUILDS && schemata.mend(&unbuilt.said) => {}
                Err(unbuilt) => {
                    let error = unbuilt.said.lines().find(|line| line.contains("error")).unwrap_or("it names no error");
                    return Ok(Err(format!("the build fails with probes woven in: {}", error.trim())));
                }
            }
        }
        let run_by_the_build = panel.take_hits().into_iter().map(|(probe, _)| probe).collect();
        Ok(Ok(Self { schemata, workshop, run_by_the_build, spares: Spares::default() }))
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
