//! A folder of failing inputs, in the forms that training code reads.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use morphgrid_engine::campaign::Media;
use morphgrid_engine::sources::npy;
use morphgrid_engine::task::Shown;
use morphgrid_engine::value::{Dtype, Tensor, Value};
use morphgrid_neural::{as_numbers, class_of};
use serde_json::json;

pub(super) const INDEX: &str = "failures.jsonl";

pub(super) struct DataSet<'a> {
    folder: &'a Path,
    pub media: Media,
    index: File,
    count: u64,
    /// `x.npy` and `y.npy`, for as long as all of their rows have one type and shape.
    arrays: BTreeMap<&'static str, Option<(Tensor, File)>>,
}

impl<'a> DataSet<'a> {
    pub(super) fn new(folder: &'a Path) -> io::Result<Self> {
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
    pub(super) fn add(&mut self, source: u64, relation: Option<&str>, group: &Shown) -> io::Result<()> {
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

    pub(super) fn finish(self) -> io::Result<u64> {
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
