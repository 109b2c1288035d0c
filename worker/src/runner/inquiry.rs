//! Explains a finding: traces its groups, ranks the lines, and tries the mutants of the most suspicious.

use morphgrid_engine::campaign::MutantsSpec;
use morphgrid_engine::explain::{Explain, Explanation, Inquiry};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::Lab;
use morphgrid_engine::task::{Compare, Trial};

use super::host::ThreadHost;
use super::prepare;

const MOST_MUTANTS: usize = 2_000;

pub(super) fn explain(task: &Explain, lab: &Lab, host: &mut ThreadHost<'_>) -> Result<Explanation, Halt> {
    let (bench, upload, mut warnings) = (host.bench, host.bench.supplies.tree.upload(), Vec::new());
    let (compiled, python) = (bench.built.files.compiled_and_watched(), bench.built.files.python());
    let spec = lab.campaign().mutants.clone().map(|it| MutantsSpec {
        overlays: Vec::new(),
        patches: Vec::new(),
        since: None,
        ..it
    });
    let mutants =
        spec.map(|spec| prepare::list(&spec, lab, host, &mut warnings)).transpose()?.unwrap_or_default().mutants;
    let (paths, maps) = match compiled.is_empty() {
        true => (&python, bench.inspector().maps(&python, upload)?),
        false => {
            let woven = bench.woven()?;
            let woven = woven
                .as_ref()
                .as_ref()
                .map_err(|why| Halt::Unusable(format!("the target cannot be traced, as {why}")))?;
            (&compiled, compiled.iter().map(|path| woven.schemata.map(path, upload.as_written(path))).collect())
        }
    };
    let untraceable = || Halt::Unusable("only a `python` target, or one with a `build`, can be traced".into());
    let inquiry = Inquiry::new(lab, task, &mut *bench.start_watching(lab.study())?.ok_or_else(untraceable)?, host)?;
    // A line within a long expression has no probe but those of its mutants.
    let further = mutants.iter().filter(|_| !compiled.is_empty()).filter_map(|mutant| {
        Some((paths.iter().position(|path| *path == mutant.spot.path)?, mutant.spot.start.0, mutant.probe?))
    });
    let mut explanation = Explanation { warnings, ..inquiry.rank(&maps, further) };

    // Not even a repair could lift a line below this to the top.
    let least = explanation.lines.first().map_or(0.0, |line| line.suspicion / 2.0);
    let mut placed: Vec<_> = (0..)
        .zip(mutants)
        .filter(|(_, mutant)| mutant.proof.is_none())
        .filter_map(|(position, mutant)| {
            let file = paths.iter().position(|path| *path == mutant.spot.path)?;
            let statement = maps[file].statements.iter().find(|it| (it.first..=it.last).contains(&mutant.spot.start.0));
            let line = statement.map_or(mutant.spot.start.0, |statement| statement.first);
            let rank = explanation.lines.iter().position(|it| it.file == maps[file].path && it.line == line);
            // A constant is on no line that runs, and may be at fault all the same.
            let is_wanted = rank.map_or(mutant.probe.is_none(), |rank| explanation.lines[rank].suspicion >= least);
            is_wanted.then_some((rank, Trial { position, mutant, relations: Vec::new(), compare: Compare::No }))
        })
        .collect();
    placed.sort_by_key(|(rank, _)| rank.unwrap_or(usize::MAX));
    for (rank, trial) in placed.into_iter().take(MOST_MUTANTS).filter(|_| explanation.failing > 0) {
        let tried = bench.with_mutant(&trial, lab.study(), |mutant, _| {
            inquiry.try_repair(lab, (trial.position, &trial.mutant), mutant, host)
        });
        bench.built.variants.retire(trial.position);
        let (nearness, repair) = match tried {
            Err(Halt::Unusable(_)) => continue,
            tried => tried?,
        };
        explanation.mutants_tried += 1;
        explanation.repairs.extend(repair);
        rank.inspect(|&rank| explanation.lines[rank].repair = explanation.lines[rank].repair.max(nearness));
    }
    explanation.sort();
    Ok(explanation)
}
