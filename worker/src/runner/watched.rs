//! The source files that a campaign mutates or covers, sorted by how each is to be watched. Paths are the upload's.

use std::collections::{BTreeMap, BTreeSet};

use morphgrid_engine::campaign::{Campaign, TargetKind};
use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Placed;
use morphgrid_mutation::Language;

#[derive(Default)]
pub(super) struct Watched {
    /// The Python files of `[coverage] of`.
    pub covered: Vec<String>,
    /// The mutated Python files in which reach can be traced.
    pub traced: Vec<String>,
    /// Those that cannot, as they do not compile, with the line to blame.
    pub broken: BTreeMap<String, u32>,
    pub compiled_and_covered: Vec<String>,
    pub compiled_and_mutated: Vec<String>,
    /// Those of them whose mutants may share a build.
    pub switched: Vec<String>,
}

impl Watched {
    /// `first_error` asks Python about a file.
    pub(super) fn new(
        campaign: &Campaign,
        upload: &Upload,
        first_error: impl FnOnce(&[String]) -> Result<Vec<Option<u32>>, Halt>,
    ) -> Result<Self, Halt> {
        let (target, mutated) = (&campaign.target, campaign.mutants.as_ref().map_or(&[][..], |it| &it.of));
        let is_a_function = matches!(target.kind, TargetKind::Python(_));
        let sorted = |globs: &[Placed<String>], purpose| -> Result<(Vec<_>, Vec<_>), Halt> {
            let (compiled, python): (Vec<_>, _) =
                Language::find(globs, upload, purpose)?.into_iter().partition(|it| Language::is_compiled(it));
            match compiled.first().filter(|_| target.build.is_none()) {
                Some(path) => {
                    let problem =
                        format!("{} has to be compiled, and [target] has no `build`", upload.as_written(path));
                    Err(globs[0].place.problem(problem).help(r#"add one, such as build = ["make"]"#).into())
                }
                None => Ok((compiled, python)),
            }
        };
        let (compiled_and_covered, covered) = sorted(&campaign.coverage, "coverage can be measured")?;
        let can_cover_python = is_a_function && compiled_and_covered.is_empty();
        if !(covered.is_empty() || can_cover_python) {
            let problem = "the coverage of Python files takes a `python` target, and no compiled files beside them";
            return Err(campaign.coverage[0].place.problem(problem).help("name only one sort").into());
        }
        let (compiled_and_mutated, mut traced) = sorted(mutated, "mutants can be generated")?;
        // A build may copy or compile the file, and then no probe in it would be hit.
        traced.retain(|_| is_a_function && target.build.is_none());
        let errors = if traced.is_empty() { Vec::new() } else { first_error(&traced)? };
        let broken: BTreeMap<_, _> =
            traced.iter().zip(errors).filter_map(|(path, line)| Some((path.clone(), line?))).collect();
        let shares = campaign.mutants.as_ref().is_some_and(|mutants| mutants.schemata);
        traced.retain(|path| shares && !broken.contains_key(path));
        let switched = if shares { compiled_and_mutated.clone() } else { Vec::new() };
        Ok(Self { covered, traced, broken, compiled_and_covered, compiled_and_mutated, switched })
    }

    pub(super) fn compiled_and_watched(&self) -> Vec<String> {
        union(&self.compiled_and_mutated, &self.compiled_and_covered)
    }

    pub(super) fn python(&self) -> Vec<String> {
        union(&self.traced, &self.covered)
    }
}

fn union(a: &[String], b: &[String]) -> Vec<String> {
    BTreeSet::from_iter(a.iter().chain(b).cloned()).into_iter().collect()
}
