//! Starts a mutant: from memory, by a switch in the woven build, or from a build of its own.

use std::collections::{BTreeMap, HashMap};
use std::slice;
use std::sync::Mutex;

use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Code, Edit};
use morphgrid_engine::study::Study;
use morphgrid_engine::target::{Pace, Target};
use morphgrid_engine::task::Trial;
use morphgrid_engine::value::Value;
use morphgrid_mutation::{Language, Paced};

use super::bench::Bench;
use super::builds::Woven;
use super::steps::{LEAST_COMPILED, LEAST_IN_PYTHON, Stepped};
use super::tree::{Tree, Variant};
use super::variants::Spares;
use crate::python::marshal;
use crate::target::{Panel, Probing, Start, Switched};

const MOST_COUNTS_KEPT: usize = 100_000;

/// What all lanes keep for starting mutants.
pub(super) struct Mutating {
    /// The traced Python files.
    paced: BTreeMap<String, Paced>,
    spares: Spares,
    /// The original's steps, by the hash of an input.
    steps: Mutex<HashMap<blake3::Hash, u64>>,
}

impl Mutating {
    pub(super) fn new(traced: &[String], tree: &Tree) -> Result<Self, Halt> {
        let paced = traced.iter().map(|path| Ok((path.clone(), Paced::new(tree.read(path)?))));
        Ok(Self { paced: paced.collect::<Result<_, Halt>>()?, spares: Spares::default(), steps: Mutex::default() })
    }
}

/// Whether the plan has it reached through the woven build's probes.
pub(super) fn is_woven(trial: &Trial) -> bool {
    trial.mutant.probe.is_some()
        && matches!(&trial.mutant.change, Change::Edit(edit) if Language::is_compiled(&edit.path))
}

impl Bench {
    /// For a plan that counts on it.
    pub(super) fn with_woven<T>(&self, work: impl FnOnce(&Woven) -> Result<T, Halt>) -> Result<T, Halt> {
        work(self.woven()?.as_ref().as_ref().map_err(|why| Halt::Machine(format!("on this worker, {why}")))?)
    }

    /// Hands the mutant to `work`, with its code if it has been built for that.
    pub(super) fn with_mutant<T>(
        &self,
        trial: &Trial,
        study: Option<&dyn Study>,
        work: impl FnOnce(&mut dyn Target, Option<Code>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let switch =
            is_woven(trial).then(|| self.with_woven(|woven| Ok(woven.place(&mut trial.mutant.clone())))).transpose()?;
        match (&trial.mutant.change, switch.flatten()) {
            (_, Some(switch)) => self.with_woven(|woven| self.switched(woven, switch, |mutant| work(mutant, None))),
            (Change::Recipe(recipe), _) => {
                let start = Start { recipe: Some(recipe), ..self.start(study, Probing::Mutant(Vec::new())) };
                work(&mut *self.launcher.start(start)?, None)
            }
            (Change::Edit(edit), _) if self.built.mutating.paced.contains_key(&edit.path) => {
                self.in_memory(edit, |mutant| work(mutant, None))
            }
            _ => {
                let (variant, code, _in_use) = self.own_build(trial)?;
                work(&mut *self.launcher.start(self.start_steadied(study, &variant, None))?, Some(code))
            }
        }
    }

    fn switched<T>(
        &self,
        woven: &Woven,
        switch: (u32, u32),
        work: impl FnOnce(&mut dyn Target) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let start = |variant: &Variant, switch| {
            let panel = Panel::new(&self.supplies.scratch, woven.schemata.probes(), switch)?;
            let target = self.launcher.start(self.start_steadied(None, variant, Some(&panel)))?;
            Ok((target, panel))
        };
        let original = &|input: &Value| self.steps_of(input, || start(woven.variant(), (0, 0)));
        woven.with_a_copy(self, |variant| {
            let (target, panel) = &mut start(variant, switch)?;
            let mutant = &mut Switched::new(&mut **target, panel);
            work(&mut Stepped { mutant, panel, least: LEAST_COMPILED, original })
        })
    }

    fn in_memory<T>(&self, edit: &Edit, work: impl FnOnce(&mut dyn Target) -> Result<T, Halt>) -> Result<T, Halt> {
        let (Mutating { paced, spares, .. }, tree) = (&self.built.mutating, &*self.supplies.tree);
        let start = |variant: &Variant, texts| {
            let panel = Panel::new(&self.supplies.scratch, 0, (0, 0))?;
            let start = Start { probing: Probing::Mutant(texts), ..self.start_steadied(None, variant, Some(&panel)) };
            Ok((self.launcher.start(start)?, panel))
        };
        let unchanged = || paced.iter().map(|(path, file)| (path.as_str(), file.text(None))).collect();
        let original = &|input: &Value| self.steps_of(input, || start(&self.built.original, unchanged()));
        self.built.variants.with_spare(
            (spares, tree),
            |root| tree.unpack(root),
            |variant| {
                let (mutant, panel) = &mut start(variant, vec![(&edit.path, paced[&edit.path].text(Some(edit)))])?;
                work(&mut Stepped { mutant: &mut **mutant, panel, least: LEAST_IN_PYTHON, original })
            },
        )
    }

    /// In a fresh process, which has nothing remembered to make the count smaller.
    fn steps_of(
        &self,
        input: &Value,
        start: impl FnOnce() -> Result<(Box<dyn Target>, Panel), Halt>,
    ) -> Result<u64, Halt> {
        let (known, key) =
            (|| self.built.mutating.steps.lock().expect("a panic aborts"), blake3::hash(&marshal::write(input)));
        if let Some(&steps) = known().get(&key) {
            return Ok(steps);
        }
        let ask = || {
            let (mut original, panel) = start()?;
            let replies = original.call(slice::from_ref(input), Pace::Everything)?;
            // Where the original gives no answer either, only the clock can judge.
            Ok(if replies.iter().any(|reply| reply.trouble.is_some()) { u64::MAX } else { panel.steps() })
        };
        let steps = ask().map_err(|halt: Halt| Halt::Machine(format!("cannot count the original's steps: {halt}")))?;
        if known().len() < MOST_COUNTS_KEPT {
            known().insert(key, steps);
        }
        Ok(steps)
    }
}
