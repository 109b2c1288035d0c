//! Runs each relation alone on the first indices, to see what it costs and how far its follow-ups stray.

use std::time::Instant;

use morphgrid_engine::area::Area;
use morphgrid_engine::contrast::PROFILED_INDICES;
use morphgrid_engine::group::Verdict;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;

/// Of `area`, those indices that are to be profiled.
pub(super) fn part_of(area: &Area, lab: &Lab) -> Option<Area> {
    let sources = area.sources.start..area.sources.end.min(PROFILED_INDICES);
    (lab.compares_relations() && !sources.is_empty()).then(|| Area { sources, ..area.clone() })
}

/// Neither target may be behind the cache.
pub(super) fn run(
    area: &Area,
    lab: &Lab,
    original: &mut dyn Target,
    mut tracer: Option<&mut Box<dyn Target>>,
    host: &mut dyn Host,
    tally: &mut Tally,
) -> Result<(), Halt> {
    let relations =
        if lab.guide().is_some() { 0..lab.campaign().relations.len() as u64 } else { area.relations.clone() };
    let mut calls = Tally::default();
    for relation in relations {
        let profile = tally.contrast.get_or_insert_default().profiles.entry(relation).or_default();
        let mut judge = |target: &mut dyn Target| {
            let slice = Slice { relations: relation..relation + 1, indices: area.sources.clone(), round: None };
            let parts = lab.judged(slice, target, host, &mut Overlap::default(), &mut calls)?;
            Ok::<_, Halt>(parts.into_iter().flat_map(|part| part.groups))
        };
        let began = Instant::now();
        profile.groups += judge(original)?.count() as u64;
        profile.nanoseconds += began.elapsed().as_nanos() as u64;
        if let Some(tracer) = tracer.as_mut() {
            let compared = judge(&mut ***tracer)?
                .filter(|it| matches!(it.verdict, Some(Verdict::Held | Verdict::Violated { .. })));
            compared.for_each(|group| profile.note_paths(&group));
        }
    }
    // What the original covers here, it covers in any case.
    original.take_probes();
    tally.executions.merge(calls.executions);
    Ok(())
}
