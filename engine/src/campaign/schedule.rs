//! What a campaign says of a parallel program: `[schedule]`, and `cores` and `ranks` in `[target]`.

use super::{Campaign, Code, Entry, Expression, MAX_CPUS, TargetKind, TargetSpec};
use crate::group::Name;
use crate::problem::{Placed, Problem};

const MAX_REPEAT: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct ScheduleSpec {
    pub perturb: bool,
    /// The schedules under which each group has to hold.
    pub repeat: u64,
}

impl ScheduleSpec {
    /// Tells `target` that its answers may vary. `claim` is its own `deterministic`.
    pub(super) fn read(entry: &Entry, target: &mut TargetSpec, claim: Option<&Entry>) -> Result<Self, Problem> {
        let table = entry.table()?;
        table.allow_only("[schedule]", &["perturb", "repeat"])?;
        let spec = Self {
            perturb: table.flag("perturb")?,
            repeat: table.read("repeat", |entry| entry.integer(1, MAX_REPEAT))?.unwrap_or(1),
        };
        if let Some(claim) = claim.filter(|_| target.deterministic) {
            let problem = claim.place().problem("under [schedule], one input may give different answers");
            return Err(problem.help("remove `deterministic`"));
        }
        target.deterministic = false;
        match (&mut target.kind, table.get("perturb")) {
            (TargetKind::Command(command), _) => command.is_scheduled = true,
            (_, Some(perturb)) if spec.perturb => {
                let problem = perturb.key.place.problem("only a `command` target can be perturbed");
                return Err(problem.help("start the program with `command`, or keep only `repeat`"));
            }
            _ => {}
        }
        Ok(spec)
    }
}

pub(super) fn read_cores(entry: &Entry) -> Result<Expression, Problem> {
    let (key, scope) = ("target.cores".into(), vec![("x".into(), Name::X)]);
    if entry.number(f64::MIN, f64::MAX).is_err() {
        return Expression::read(entry, key, scope);
    }
    let number = Placed { value: entry.integer(1, MAX_CPUS.into())?.to_string(), place: entry.place().clone() };
    Ok(Expression { key, code: Code::Starlark(number), scope: scope.into() })
}

/// Refuses a `local` relation on a target that has no ranks.
pub(super) fn check_locals(campaign: &Campaign) -> Result<(), Problem> {
    let has_ranks = matches!(&campaign.target.kind, TargetKind::Command(command) if command.ranks);
    match campaign.relations.iter().find_map(|relation| relation.written()?.local.as_ref()) {
        Some(place) if !has_ranks => Err(place
            .problem("a `local` relation judges each rank's output, and the target gives only one output")
            .help("add `ranks = true` to a `command` target that starts MPI")),
        _ => Ok(()),
    }
}
