//! The `[mutants]` table.

use serde::{Deserialize, Serialize};

use super::{Entry, Table, TargetKind, TargetSpec};
use crate::problem::{Placed, Problem};

const KEYS: [&str; 9] =
    ["of", "overlays", "patches", "since", "matrix", "quick", "min_score", "schemata", "equivalence"];
const KEYS_OF_MODEL_MUTANTS: [&str; 4] = ["operators", "count", "ratio", "min_accuracy"];

#[derive(Clone, Debug)]
pub struct MutantsSpec {
    pub of: Vec<Placed<String>>,
    pub overlays: Vec<Placed<String>>,
    pub patches: Vec<Placed<String>>,
    /// A revision in git. Only the lines that have changed since are mutated.
    pub since: Option<Placed<String>>,
    /// All of `[mutants]`, if it asks for mutants of a network.
    pub of_the_model: Option<Table>,
    pub mode: MutationMode,
    pub min_score: Option<f64>,
    /// Whether mutants may share one build, and be switched on as it runs.
    pub schemata: bool,
    pub equivalence: Equivalence,
}

/// When work on a mutant stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutationMode {
    /// At its first kill.
    Quick,
    /// For each relation, at that relation's first kill.
    #[default]
    Pairs,
    /// Never.
    Matrix,
}

/// Which survivors are built on their own, to see whether they compile to the original's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    None,
    Reached,
    All,
}

impl MutantsSpec {
    pub(super) fn read(entry: &Entry, target: &TargetSpec, has_coverage: bool) -> Result<Self, Problem> {
        let table = entry.table()?;
        table.allow_only("[mutants]", &[&KEYS[..], &KEYS_OF_MODEL_MUTANTS].concat())?;
        let equivalences = [("reached", Equivalence::Reached), ("all", Equivalence::All), ("none", Equivalence::None)];
        let mut spec = Self {
            of: table.paths("of")?,
            overlays: table.paths("overlays")?,
            patches: table.paths("patches")?,
            since: table.read("since", Entry::string)?.filter(|revision| !revision.value.is_empty()),
            of_the_model: None,
            mode: read_mode(table)?,
            min_score: table.read("min_score", Entry::share)?,
            schemata: table.read("schemata", Entry::boolean)?.unwrap_or(true),
            equivalence: table.read("equivalence", |it| it.choice(&equivalences))?.unwrap_or(Equivalence::Reached),
        };
        spec.of_the_model = spec.is_of_the_model(table, target)?.then(|| table.clone());
        if let Some(since) = spec.since.as_ref().filter(|_| spec.of.is_empty()) {
            return Err(since.place.problem("`since` narrows the files of `of`, and there are none").help("remove it"));
        }
        // Relations can be compared by their paths alone.
        if spec.names_any() || (has_coverage && spec.mode == MutationMode::Matrix && spec.min_score.is_none()) {
            return Ok(spec);
        }
        let problem = table.place().problem("[mutants] names no mutants");
        Err(problem.help(r#"add of = ["file.py"], overlays = "mutants/*" or patches = "*.diff""#))
    }

    pub(super) fn names_any(&self) -> bool {
        !(self.of.is_empty() && self.overlays.is_empty() && self.patches.is_empty()) || self.of_the_model.is_some()
    }

    /// For a network, `of` can name only the model, and is emptied.
    fn is_of_the_model(&mut self, table: &Table, target: &TargetSpec) -> Result<bool, Problem> {
        let model_key = KEYS_OF_MODEL_MUTANTS.iter().find_map(|key| table.get(key));
        if !matches!(target.kind, TargetKind::Network(_)) {
            let Some(stray) = model_key else { return Ok(false) };
            let problem = format!("`{}` applies only to an `onnx` or `torch` target", stray.key.value);
            return Err(stray.key.place.problem(problem).help("remove it"));
        }
        if let Some(other) = self.of.iter().find(|it| target.model_file().is_none_or(|model| model.value != it.value)) {
            let problem = other.place.problem("a network's mutants are changes to its model, and not to other files");
            return Err(problem.help(r#"write operators = "all""#));
        }
        Ok(!std::mem::take(&mut self.of).is_empty() || model_key.is_some() || !self.names_any())
    }
}

fn read_mode(table: &Table) -> Result<MutationMode, Problem> {
    match (table.flag("matrix")?, table.flag("quick")?) {
        (true, true) => {
            let problem = table.place().problem("`matrix` runs every group, and `quick` stops at the first kill");
            Err(problem.help("keep one of them"))
        }
        (true, false) => Ok(MutationMode::Matrix),
        (false, true) => Ok(MutationMode::Quick),
        (false, false) => Ok(MutationMode::Pairs),
    }
}
