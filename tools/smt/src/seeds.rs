//! The formulas that follow-ups are made from, and what the solver makes of each as it stands.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use morphgrid_engine::draws::Draws;
use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::text;
use morphgrid_engine::value::Value;

use crate::approximation::Skeleton;
use crate::flaw::Flaw;
use crate::fusion::Half;
use crate::language::{Formula, Status, framed};
use crate::model::Validity;
use crate::solver::{Outcome, Process, Solver};

const MAX_BYTES: usize = 4 << 20;

pub(crate) struct Seed {
    /// Its file, as the campaign would write it.
    pub name: Option<String>,
    pub text: Value,
    pub formula: Formula,
    /// By its header, or else its folder.
    pub declared: Option<Status>,
    half: OnceLock<Half>,
    skeleton: OnceLock<Skeleton>,
    standing: OnceLock<Standing>,
}

#[derive(Clone)]
pub(crate) enum Standing {
    Answered(Status),
    /// The solver goes wrong on it, so that its follow-ups would show only that again.
    Flawed,
    Unusable(String),
}

impl Seed {
    /// An error is the reason for skipping it.
    pub(crate) fn read(name: Option<String>, text: &str) -> Result<Self, String> {
        let title = name.as_deref().unwrap_or("the source");
        if text.len() > MAX_BYTES {
            return Err(format!("{title} is larger than the limit of {} MiB", MAX_BYTES >> 20));
        }
        let formula = Formula::read(text).map_err(|fault| format!("{title}:{fault}"))?;
        if formula.assertions().next().is_none() {
            return Err(format!("{title} asserts nothing"));
        }
        let of_folder = name.as_ref().and_then(|name| name.rsplit('/').skip(1).find_map(Status::named));
        if let Some((header, folder)) = formula.status.zip(of_folder).filter(|(header, folder)| header != folder) {
            return Err(format!("{title} says {}, and lies in a folder named {}", header.name(), folder.name()));
        }
        let (declared, text) = (formula.status.or(of_folder), text.into());
        let (half, skeleton, standing) = Default::default();
        Ok(Self { name, text, formula, declared, half, skeleton, standing })
    }

    pub(crate) fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("the source")
    }

    pub(crate) fn printed(&self, status: Option<Status>) -> String {
        framed(&self.formula.logic, status, self.formula.body())
    }

    pub(crate) fn half(&self) -> &Half {
        self.half.get_or_init(|| Half::of(&self.formula))
    }

    pub(crate) fn skeleton(&self) -> &Skeleton {
        self.skeleton.get_or_init(|| Skeleton::of(&self.formula))
    }
}

/// The solver, as one group asks it about seeds.
pub(crate) struct Oracle<'a> {
    pub solver: &'a mut Solver,
    pub calls: u64,
    /// A mutant's answers are not remembered, and those of the original hold for it.
    pub is_a_mutant: bool,
}

impl Oracle<'_> {
    /// In a fresh process, so that the answer is the same on every worker.
    pub(crate) fn solve(&mut self, text: &str) -> Result<Outcome, Halt> {
        self.calls += 1;
        self.solver.solve(text, Process::Fresh)
    }

    pub(crate) fn standing(&mut self, seed: &Seed) -> Result<Standing, Halt> {
        if let Some(known) = seed.standing.get() {
            return Ok(known.clone());
        }
        let (outcome, title) = (self.solve(&seed.printed(None))?, seed.title());
        let standing = match &outcome {
            Outcome::Sat(Validity::Valid) if seed.declared == Some(Status::Unsat) => {
                Standing::Unusable(format!("{title} is marked unsat, and has a model"))
            }
            Outcome::Unknown => Standing::Unusable("unknown, for the seed".into()),
            Outcome::AtLimit(which) => Standing::Unusable(format!("{which}, for the seed")),
            Outcome::Refused(why) => Standing::Unusable(format!("{title}: {why}")),
            _ if Flaw::of(&outcome, seed.declared, self.solver).is_some() => Standing::Flawed,
            Outcome::Unsat => Standing::Answered(Status::Unsat),
            _ => Standing::Answered(Status::Sat),
        };
        Ok(if self.is_a_mutant { standing } else { seed.standing.get_or_init(|| standing).clone() })
    }
}

/// Each file is read when it is first needed, as a collection may be far larger than what one worker uses of it.
pub(crate) struct Collection {
    files: Arc<dyn Files>,
    /// Sorted, and never empty.
    paths: Vec<String>,
    seeds: Vec<OnceLock<Result<Arc<Seed>, String>>>,
}

impl Collection {
    pub(crate) fn seed(&self, index: u64) -> Result<&Result<Arc<Seed>, String>, Halt> {
        let position = self.position(index);
        if let Some(known) = self.seeds[position].get() {
            return Ok(known);
        }
        let (path, upload) = (&self.paths[position], self.files.upload());
        let seed = Seed::read(Some(upload.as_written(path)), &text::decode(&self.files.read(path)?));
        Ok(self.seeds[position].get_or_init(|| seed.map(Arc::new)))
    }

    fn position(&self, index: u64) -> usize {
        (index % self.paths.len() as u64) as usize
    }

    /// Mostly one from the same folder, which is likely to have the same logic and answer.
    pub(crate) fn draw_partner(&self, index: u64, draws: &mut Draws) -> Result<Option<&Arc<Seed>>, Halt> {
        let among = if draws.index(4) == 0 { 0..self.paths.len() } else { self.folder_of(self.position(index)) };
        Ok(self.seed((among.start + draws.index(among.len())) as u64)?.as_ref().ok())
    }

    fn folder_of(&self, position: usize) -> Range<usize> {
        let path = &self.paths[position];
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let start = self.paths.partition_point(|other| other.as_str() < folder);
        start..start + self.paths[start..].partition_point(|other| other.starts_with(folder))
    }
}

pub(crate) struct SeedFiles(pub Arc<Collection>);

impl SeedFiles {
    pub(crate) fn open(asked: &mut CaseFiles<'_>) -> Self {
        // A collection comes with its licence and notes.
        let is_a_formula = |path: &String| extension(path) == "smt2";
        if asked.paths.iter().any(is_a_formula) {
            asked.paths.retain(is_a_formula);
        }
        let seeds = asked.paths.iter().map(|_| OnceLock::new()).collect();
        Self(Arc::new(Collection { files: asked.files.clone(), paths: asked.paths.clone(), seeds }))
    }
}

impl Sources for SeedFiles {
    fn case_count(&self) -> Option<u64> {
        Some(self.0.paths.len() as u64)
    }

    fn make(&self, cases: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for case in cases {
            match self.0.seed(case.index)? {
                Ok(seed) => case.sources = vec![seed.text.clone()],
                Err(why) => case.skip(why.clone()),
            }
        }
        Ok(())
    }
}
