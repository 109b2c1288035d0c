//! The strategies that need no instrumentation.

mod adaptive;
mod boundary;
mod iterative;
mod partition;

pub(crate) use adaptive::Adaptive;
pub(crate) use boundary::Boundary;
pub(crate) use iterative::Iterative;
pub(crate) use partition::Partition;

use morphgrid_engine::draws::Draws;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Pace, Target};
use morphgrid_engine::value::Value;

/// The judged groups of some relations on `source`, each with its relation's position. One that takes several
/// sources gets random ones after it.
pub(crate) fn groups_of(
    source: &Value,
    relations: impl Iterator<Item = u64>,
    (seed, target): (u64, &mut dyn Target),
    field: &mut Field<'_>,
) -> Result<Vec<(u64, Group)>, Halt> {
    let (lab, mut parts) = (field.lab, Vec::new());
    for relation in relations {
        let other = |position| Group::new(seed >> 24, seed, Draws::steered(Vec::new(), seed ^ position as u64));
        let mut others: Vec<_> = (1..lab.source_count(relation)).map(other).collect();
        lab.opened().sources.make(&mut others, field.host)?;
        let mut group = Group::new(0, seed, lab.group_draws(relation, seed));
        group.sources = [source.clone()].into_iter().chain(others.into_iter().flat_map(|it| it.sources)).collect();
        parts.extend((group.sources.len() == lab.source_count(relation)).then(|| lab.part(relation, vec![group])));
    }
    field.executions.merge(lab.run(&mut parts, target, Pace::StopAtTimeout, field.host)?);
    Ok(parts.into_iter().flat_map(|part| part.groups.into_iter().map(move |group| (part.position, group))).collect())
}
