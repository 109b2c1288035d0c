//! What the relations share: each makes, from seeds, one formula whose answer is known, and writes that in its header.

use std::any::Any;
use std::sync::Arc;

use morphgrid_engine::draws::Draws;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::{Examiner, Relation};
use morphgrid_engine::target::Target;
use morphgrid_engine::tool::Scene;
use morphgrid_engine::value::Value;

use crate::language::{Formula, Status};
use crate::seeds::{Collection, Oracle, Seed, SeedFiles, Standing};
use crate::solver::{Solver, UNKNOWN};

/// A seed that the solver answers rightly, with where its partners are.
pub(crate) struct Origin<'a> {
    pub seed: &'a Arc<Seed>,
    pub status: Status,
    pub index: u64,
    pub collection: Option<&'a Collection>,
}

pub(crate) struct Made {
    pub text: String,
    pub partner: Option<Arc<Seed>>,
    pub undo: Undo,
}

/// Takes the relation's changes out of what is left of a follow-up of unsat seeds, and gives commands that it implies.
pub(crate) type Undo = Box<dyn Fn(&Formula) -> Option<String>>;

pub(crate) trait Method: Send + Sync {
    /// The inner error is a reason to skip.
    fn make(
        &self,
        origin: &Origin<'_>,
        draws: &mut Draws,
        oracle: &mut Oracle<'_>,
    ) -> Result<Result<Made, &'static str>, Halt>;
}

/// `smt.status`: the seed itself, as we print it.
pub(crate) struct AsItStands;

impl Method for AsItStands {
    fn make(&self, origin: &Origin<'_>, _: &mut Draws, _: &mut Oracle<'_>) -> Result<Result<Made, &'static str>, Halt> {
        Ok(Ok(Made { text: origin.seed.printed(Some(origin.status)), partner: None, undo: Box::new(|_| None) }))
    }
}

pub(crate) struct KnownAnswer {
    method: Box<dyn Method>,
    /// None if the sources are not files.
    collection: Option<Arc<Collection>>,
}

pub(crate) fn solver_of(target: &mut dyn Target) -> Result<&mut Solver, Halt> {
    Solver::of(target)
        .ok_or_else(|| Halt::Unusable("the `smt.` relations cannot run on a solver that is traced".into()))
}

pub(crate) fn formula_of(group: &Group) -> &str {
    group.followups.first().and_then(Value::as_str).unwrap_or_default()
}

impl KnownAnswer {
    pub(crate) fn new(method: Box<dyn Method>, scene: &Scene<'_>) -> Self {
        let files = (scene.sources as &dyn Any).downcast_ref::<SeedFiles>();
        Self { method, collection: files.map(|files| files.0.clone()) }
    }

    pub(crate) fn seed_of(&self, group: &Group) -> Result<Result<Arc<Seed>, String>, Halt> {
        let (source, filed) =
            (&group.sources[0], self.collection.as_ref().map(|it| it.seed(group.source_index())).transpose()?);
        Ok(match (filed, source.as_str()) {
            (Some(Ok(seed)), _) if seed.text == *source => Ok(seed.clone()),
            (_, Some(text)) => Seed::read(None, text).map(Arc::new),
            (_, None) => Err(format!("the source is of type {}, and not SMT-LIB text", source.type_name())),
        })
    }

    pub(crate) fn make(
        &self,
        group: &mut Group,
        seed: &Arc<Seed>,
        status: Status,
        oracle: &mut Oracle<'_>,
    ) -> Result<Result<Made, &'static str>, Halt> {
        let origin = Origin { seed, status, index: group.source_index(), collection: self.collection.as_deref() };
        self.method.make(&origin, &mut group.draws, oracle)
    }

    fn follow_up(&self, group: &mut Group, oracle: &mut Oracle<'_>) -> Result<Result<(), String>, Halt> {
        let seed = match self.seed_of(group)? {
            Ok(seed) => seed,
            Err(why) => return Ok(Err(why)),
        };
        let status = match oracle.standing(&seed)? {
            Standing::Answered(status) => status,
            Standing::Unusable(why) => return Ok(Err(why)),
            Standing::Flawed => {
                group.followups.is_empty().then(|| group.followups.push(seed.printed(seed.declared).as_str().into()));
                group.notes_mut().source_is_disputed = true;
                group.verdict = Some(Verdict::Violated { cause: None });
                return Ok(Ok(()));
            }
        };
        if group.followups.is_empty() {
            let Made { text, partner, .. } = match self.make(group, &seed, status, oracle)? {
                Ok(made) => made,
                Err(why) => return Ok(Err(why.into())),
            };
            group.followups.push(text.as_str().into());
            group.sources.extend(partner.map(|partner| partner.text.clone()));
        }
        group.source_outputs = vec![status.name().into(); group.sources.len()];
        Ok(Ok(()))
    }
}

impl Relation for KnownAnswer {
    /// Keeps the engine from solving a seed again for every group.
    fn screen(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().for_each(Group::leave_source_unrun);
        Ok(())
    }

    fn search(&self, groups: &mut [Group], target: &mut dyn Target, _host: &mut dyn Host) -> Result<(), Halt> {
        let solver = solver_of(target)?;
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let mut oracle = Oracle { solver, calls: 0, is_a_mutant: group.is_on_a_mutant };
            group.source_outputs.clear();
            if let Err(why) = self.follow_up(group, &mut oracle)? {
                group.skip(why);
            }
            (oracle.calls > 0).then(|| group.notes_mut().queries += oracle.calls);
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let (answer, expected) = (group.followup_outputs[0].as_str(), Status::of_framed(formula_of(group)));
            let holds = expected.map_or(answer != Some(UNKNOWN), |expected| answer == Some(expected.name()));
            group.verdict = Some(if holds { Verdict::Held } else { Verdict::Violated { cause: None } });
        }
        Ok(())
    }

    fn examiner(&self) -> Option<&dyn Examiner> {
        Some(self)
    }
}
