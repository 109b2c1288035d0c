//! What the result says of the branches that a search did not reach.

use std::collections::BTreeMap;

use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::{Field, Summary, Unreached};

use crate::course::State;
use crate::outline::{Role, Way, way};
use crate::tape;
use crate::tracer::Instrumented;

const MOST_LISTED: usize = 10_000;
const LARGEST_INPUT: usize = 4 << 10;

pub(crate) fn summarise(
    instrumented: &Instrumented,
    state: &mut State,
    summary: &mut Summary,
    field: &mut Field<'_>,
) -> Result<(), Halt> {
    let (outline, archive) = (&instrumented.outline, &state.archive);
    let missed = Vec::from_iter((0..outline.way_count() as Way).filter(|&way| archive.nearest(way).is_some()));
    let scripts = missed.iter().filter_map(|&way| Some(archive.nearest(way)?.0.script()));
    let inputs = BTreeMap::from_iter(missed.iter().zip(tape::generate(scripts, &mut Draws::default(), field)?));
    let nearest = outline.nearest_of(missed.iter().copied());
    let describe = |way: Way| {
        let (site, from) = (outline.site(way), nearest[way as usize]);
        let input = from.and_then(|(from, _)| inputs[&from].as_ref()).map(|case| case.value.clone());
        Unreached {
            file: outline.files[site.file].name.clone(),
            line: site.line,
            condition: site.text.clone(),
            outcome: way % 2 == 1,
            infeasible: archive.infeasible.contains(&way),
            nearest: input.filter(|input| input.size() <= LARGEST_INPUT),
            level: from.map(|(_, level)| level),
            distance: from
                .and_then(|(from, _)| archive.nearest(from)?.1)
                .map(|it| if it > f64::MIN_POSITIVE { it } else { 0.0 }),
        }
    };
    let unreached = outline.sought().filter(|&way| outline.site(way).role == Role::Branch && !archive.is_taken(way));
    summary.unreached = unreached.map(describe).collect();
    summary.unreached.sort_by_key(|branch| branch.level != Some(0));
    summary.unreached.truncate(MOST_LISTED);

    if archive.taken_count() == 0 {
        state.warnings.push("no run of the search called a function of the instrumented files".into());
    }
    if archive.has_cut_a_run_off() {
        state
            .warnings
            .push("the search cut off some runs for their length, and did not see what they would have reached".into());
    }
    if let Some(&mark) = instrumented.goal.last() {
        let (reached, goal) = (archive.nearest_to_the_goal().is_some_and(|it| it.1), describe(way(mark, true)));
        let runs: u64 = summary.strategies.iter().map(|effort| effort.runs).sum();
        let what = format!(
            "the goal, {}{}:{},",
            if instrumented.goal.len() > 1 { "the path to " } else { "" },
            goal.file,
            goal.line
        );
        summary.goal_reached = Some(reached);
        state.warnings.extend((!reached).then(|| match goal.infeasible {
            true => format!("{what} is infeasible: no source can reach it"),
            false => format!("{what} was not reached when the budget ended, after {runs} runs"),
        }));
    }
    Ok(())
}
