//! Runs each relation alone on the first indices, to see what it costs and how far its follow-ups stray.

use std::time::{Duration, Instant};

use morphgrid_engine::area::Area;
use morphgrid_engine::contrast::PROFILED_INDICES;
use morphgrid_engine::group::Verdict;
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::Target;

use super::host::ThreadHost;
use super::reuse::{Cached, Subject};

/// Of `area`, those indices that are to be profiled.
pub(super) fn part_of(area: &Area, lab: &Lab) -> Option<Area> {
    let sources = area.sources.start..area.sources.end.min(PROFILED_INDICES);
    (lab.compares_relations() && !sources.is_empty()).then(|| Area { sources, ..area.clone() })
}

pub(super) fn run(
    area: &Area,
    lab: &Lab,
    (original, mut watcher): (&mut dyn Target, Option<&mut Box<dyn Target>>),
    host: &mut ThreadHost<'_>,
    cache_from: Option<Duration>,
    tally: &mut Tally,
) -> Result<(), Halt> {
    let (bench, all, mut calls) = (host.bench, &lab.campaign().relations, Tally::default());
    for relation in if lab.guide().is_some() { 0..all.len() as u64 } else { area.relations.clone() } {
        let profile = tally.contrast.get_or_insert_default().profiles.entry(relation).or_default();
        let mut judge = |target: &mut dyn Target| {
            let slice = Slice { relations: relation..relation + 1, indices: area.sources.clone(), round: None };
            let parts = lab.judged(slice, target, host, &mut Overlap::default(), &mut calls)?;
            Ok::<_, Halt>(parts.into_iter().flat_map(|part| part.groups))
        };
        let timed = &mut Cached::new(&mut *original, Subject::Timed(&all[relation as usize].name), bench, cache_from);
        let began = Instant::now();
        profile.groups += judge(timed)?.count() as u64;
        profile.nanoseconds += (began.elapsed() + timed.time_saved()).as_nanos() as u64;
        if let Some(watcher) = watcher.as_mut() {
            let groups = judge(&mut Cached::new(&mut ***watcher, Subject::Watcher, bench, cache_from))?;
            let compared = groups.filter(|it| matches!(it.verdict, Some(Verdict::Held | Verdict::Violated { .. })));
            compared.for_each(|group| profile.note_paths(&group));
        }
    }
    // What the original covers here, it covers in any case.
    original.take_probes();
    tally.executions.merge(calls.executions);
    Ok(())
}
