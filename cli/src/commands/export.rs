//! `export`: the failing input of each failing source, as a data set to train on.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use morphgrid_engine::campaign::Media;
use morphgrid_engine::sources::npy;
use morphgrid_engine::task::{self, Done, Shown, Task};
use morphgrid_engine::value::{Dtype, Tensor, Value};
use morphgrid_neural::{as_numbers, class_of};
use morphgrid_report::text::counted;
use morphgrid_report::{Exit, Report};
use serde_json::json;

use super::replay::{gather_as_for, kept_results, position_of, read_result};
use crate::arguments::{Common, Export};
use crate::failure::Failure;
use crate::{data, embedded, output};

const INDEX: &str = "failures.jsonl";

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

struct DataSet<'a> {
    folder: &'a Path,
    media: Media,
    index: File,
    count: u64,
    /// `x.npy` and `y.npy`, for as long as all of their rows have one type and shape.
    arrays: BTreeMap<&'static str, Option<(Tensor, File)>>,
}

impl<'a> DataSet<'a> {
    fn new(folder: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            folder,
            media: Media::default(),
            index: File::create_new(folder.join(INDEX))?,
            count: 0,
            arrays: BTreeMap::new(),
        })
    }

    /// Without a label, the right answer is taken to be the target's own for the source.
    fn add(&mut self, source: u64, relation: Option<&str>, group: &Shown) -> io::Result<()> {
        let Shown { example, kind, .. } = group;
        let inputs = if group.fails_on_a_source { &example.sources } else { &example.followups };
        let Some(input) = inputs.first() else { return Ok(()) };
        let label = example.label.clone().or_else(|| Some(class_or_itself(example.source_outputs.first()?)));
        let mut line = json!({"source": source, "relation": relation, "kind": kind, "label": label, "labelled": example.label.is_some()});
        match morphgrid_media::as_file(input, self.media) {
            Some((extension, bytes)) => {
                let class = label.as_ref().and_then(Value::as_i64).map_or("inputs".into(), |class| class.to_string());
                let name = format!("{class}/{source}.{extension}");
                fs::create_dir_all(self.folder.join(class))?;
                fs::write(self.folder.join(&name), bytes)?;
                line["file"] = name.into();
            }
            None => line["input"] = json!(input),
        }
        writeln!(self.index, "{line}")?;
        self.count += 1;
        let numbers = example.sources.first().and_then(|source| as_numbers(input, source, example.label.is_some()));
        self.append("x.npy", &numbers.map_or(Value::Null, |it| it.into_owned().into()))?;
        self.append("y.npy", &label.unwrap_or(Value::Null))
    }

    fn append(&mut self, name: &'static str, value: &Value) -> io::Result<()> {
        let row = match value {
            Value::Tensor(tensor) => Some((**tensor).clone()),
            Value::Int(_) => Tensor::from_nested(Dtype::Int64, value).ok(),
            _ => Tensor::from_nested(Dtype::Float32, value).ok(),
        };
        if !self.arrays.contains_key(name) {
            self.arrays.insert(name, row.clone().zip(Some(tempfile::tempfile_in(self.folder)?)));
        }
        let array = self.arrays.entry(name).or_default();
        match (array.as_mut(), row) {
            (Some((first, rows)), Some(row)) if (first.dtype(), first.shape()) == (row.dtype(), row.shape()) => {
                rows.write_all(row.data())
            }
            _ => {
                *array = None;
                Ok(())
            }
        }
    }

    fn finish(self) -> io::Result<u64> {
        for (name, (first, mut rows)) in self.arrays.into_iter().filter_map(|(name, array)| Some((name, array?))) {
            let mut file = File::create_new(self.folder.join(name))?;
            file.write_all(&npy::header(first.dtype(), &[&[self.count as usize], first.shape()].concat()))?;
            io::Seek::rewind(&mut rows)?;
            io::copy(&mut rows, &mut file)?;
        }
        Ok(self.count)
    }
}

fn class_or_itself(output: &Value) -> Value {
    class_of(output).map_or_else(|| output.clone(), Value::Int)
}
