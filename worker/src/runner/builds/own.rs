//! A mutant in a copy and a build of its own.

use std::sync::Arc;

use morphgrid_engine::campaign::Equivalence;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Code};
use morphgrid_engine::task::Trial;
use morphgrid_mutation::Language;

use super::Workshop;
use super::products::{self, Extent};
use crate::runner::bench::{Bench, once};
use crate::runner::tree::Variant;
use crate::target::Purpose;

pub(super) struct Reference {
    /// False if the original does not build with our flags, so that mutants must go without them.
    takes_flags: bool,
    pub fingerprint: Option<u64>,
}

impl Bench {
    /// The copy stays on disk for as long as the returned handle is held.
    pub(in crate::runner) fn own_build(&self, trial: &Trial) -> Result<(Variant, Code, impl Sized + use<>), Halt> {
        self.built.variants.of_mutant(trial.position, |name| self.build_mutant(name, &trial.mutant.change))
    }

    fn build_mutant(&self, name: &str, change: &Change) -> Result<(Variant, Code), Halt> {
        let (tree, campaign) = (&*self.supplies.tree, &self.supplies.campaign);
        let paths = tree.changed_by(change);
        let is_compiled = campaign.target.build.is_some() && paths.iter().any(|path| Language::is_compiled(path));
        let is_incremental =
            matches!(change, Change::Edit(_)) && is_compiled && self.builds_incrementally(paths.iter());
        let reference = is_compiled.then(|| self.reference(is_incremental)).transpose()?.filter(|it| it.takes_flags);
        let purpose = if matches!(change, Change::Edit(_)) { Purpose::Generated } else { Purpose::Written };

        let variant = self.built.variants.make(name, tree, |variant| match (change, &reference) {
            (Change::Edit(edit), Some(_)) if is_incremental => self.in_a_workshop(|workshop| {
                let texts = vec![(edit.path.clone(), edit.apply(&tree.read(&edit.path)?))];
                workshop.build(self, texts, purpose, Vec::new())?.map_err(|it| Halt::Unusable(it.report))?;
                Ok(products::copy(&workshop.variant.root, &variant.root, Extent::WhatRuns)?)
            }),
            _ => {
                tree.unpack(&variant.root)?;
                tree.apply(change, &variant.root)?;
                match reference {
                    Some(_) => {
                        self.launcher.build_for(purpose, variant, Vec::new())?.map_err(|it| Halt::Unusable(it.report))
                    }
                    None => self.launcher.build(variant),
                }
            }
        })?;
        // Any other file may be read as the program runs.
        let is_comparable = paths.iter().all(|path| Language::is_compiled(path))
            && campaign.mutants.as_ref().is_some_and(|mutants| mutants.equivalence != Equivalence::None);
        let original = reference.and_then(|reference| reference.fingerprint).filter(|_| is_comparable);
        let code = match original.and_then(|original| Some((original, products::fingerprint(&variant.root)?))) {
            Some((original, own)) if own == original => Code::Original,
            Some((_, own)) => Code::Other(own),
            None => Code::Unknown,
        };
        Ok((variant, code))
    }

    pub(super) fn reference(&self, is_incremental: bool) -> Result<Arc<Reference>, Halt> {
        let build = |workshop: &mut Workshop| {
            let takes_flags = workshop.build(self, Vec::new(), Purpose::Generated, Vec::new())?.is_ok();
            Ok(Reference { takes_flags, fingerprint: products::fingerprint(&workshop.variant.root) })
        };
        once(&self.built.builds.references[usize::from(is_incremental)], || match is_incremental {
            true => self.in_a_workshop(build),
            false => build(&mut Workshop::new(self, false)?),
        })
    }

    fn in_a_workshop<T>(&self, work: impl FnOnce(&mut Workshop) -> Result<T, Halt>) -> Result<T, Halt> {
        let workshops = || self.built.builds.workshops.lock().expect("a panic aborts");
        let idle = workshops().pop();
        let mut workshop = idle.map_or_else(|| Workshop::new(self, true), Ok)?;
        let outcome = work(&mut workshop);
        if !matches!(outcome, Err(Halt::Machine(_))) {
            workshops().push(workshop);
        }
        outcome
    }
}
