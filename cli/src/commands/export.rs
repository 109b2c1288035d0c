//! `export`: the failing input of each failing source, as a data set to train on.

use std::{fs, io};

use morphgrid_engine::task::{self, Done, Task};
use morphgrid_report::text::counted;
use morphgrid_report::{Exit, Report};
use serde_json::json;

use super::data_set::{DataSet, INDEX};
use super::saved::{gather_as_for, kept_results, position_of, read_result};
use crate::arguments::{Common, Export};
use crate::failure::Failure;
use crate::{data, embedded, output};

pub async fn export(arguments: &Export, common: &Common) -> Result<Exit, Failure> {
    let (Export { selection, dir, from, access }, data) = (arguments, data::folder(common)?);
    let report = match from {
        Some(path) => read_result(path)?,
        None => kept_results(selection, &data)?.next().ok_or_else(|| {
            Failure::wrong(
                "no run of this campaign made here has a finding; for one made elsewhere, give --from result.json",
            )
        })?,
    };
    let Report { neural: Some(neural), .. } = &report else {
        return Err(Failure::wrong("only a campaign on a network, or with [fuzz], keeps the failure of each source"));
    };
    if fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Failure::wrong(format!(
            "{} is not empty, so nothing was written; give a new folder",
            dir.display()
        )));
    }
    let gathered = gather_as_for(&report, selection, common, &data)?;
    let replays = neural.failures.iter().map(|failure| {
        let (relation, source) =
            (position_of(failure.relation.as_ref(), &gathered.campaign)?, neural.guided.then_some(failure.source));
        Ok(Task::Replay(task::Replay {
            relation,
            index: failure.index,
            source,
            draws: failure.draws.clone(),
            ..task::Replay::default()
        }))
    });
    let tasks = [Ok(Task::Prepare)].into_iter().chain(replays).collect::<Result<Vec<_>, Failure>>()?;

    let cannot_write = |error: io::Error| Failure::broken(format!("cannot write in {}: {error}", dir.display()));
    let (mut set, mut failures) = (DataSet::new(dir).map_err(cannot_write)?, neural.failures.iter());
    embedded::run_each(&gathered, &data, access, &common.security.secrets(), tasks, |done| match done {
        Done::Planned(plan) => {
            set.media = plan.study.map(|study| study.media).unwrap_or_default();
            Ok(())
        }
        Done::Shown(shown) => (shown.iter().zip(failures.by_ref()))
            .filter(|(group, _)| group.finding.is_some())
            .try_for_each(|(group, failure)| set.add(failure.source, failure.relation.as_deref(), group))
            .map_err(cannot_write),
        _ => Ok(()),
    })
    .await?;
    let written = set.finish().map_err(cannot_write)?;

    let (gone, unkept) =
        (neural.failures.len() as u64 - written, neural.failing_sources - neural.failures.len() as u64);
    if common.json {
        output::print_json(
            &json!({"folder": dir.to_string_lossy(), "written": written, "no_longer_failing": gone, "not_kept": unkept}),
        );
    } else {
        output::print(&format!(
            "Wrote {} of run {} to {}; {INDEX} lists them.\n",
            counted(written, "failing input"),
            report.id,
            output::quoted(dir)
        ));
    }
    for (count, why) in [(gone, "that no longer failed"), (unkept, "past those that a result keeps")] {
        (count > 0).then(|| output::warn(&format!("left out {} {why}", counted(count, "source"))));
    }
    Ok(Exit::Passed)
}
