//! Asks Python's own compiler about Python files. The other end is the harness's `analysis.py`.

use std::collections::HashMap;
use std::sync::Mutex;

use morphgrid_engine::coverage::FileMap;
use morphgrid_engine::files::Upload;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;

use super::host::started;
use super::tree::Variant;
use crate::python::Service;
use crate::target::Launcher;

pub(super) struct Inspector<'a> {
    pub launcher: &'a Launcher,
    pub original: &'a Variant,
    /// Kept, as its imports take longer than most questions.
    pub process: &'a Mutex<Option<Box<dyn Target>>>,
}

impl Inspector<'_> {
    /// For each file, the line at which it does not compile.
    pub(super) fn first_errors(&self, paths: &[String]) -> Result<Vec<Option<u32>>, Halt> {
        let requests: Vec<_> = paths.iter().map(|path| Value::record([("parse", self.absolute(path))])).collect();
        Ok(self.ask(&requests)?.iter().map(|line| Some(line.as_i64()? as u32)).collect())
    }

    pub(super) fn maps(&self, paths: &[String], upload: &Upload) -> Result<Vec<FileMap>, Halt> {
        let request = Value::record([("map", paths.iter().map(|path| self.absolute(path)).collect())]);
        let answer = message::encode(&self.ask(&[request])?.pop());
        let mut maps: Vec<FileMap> =
            message::decode(&answer).map_err(|error| Halt::Machine(format!("cannot read a coverage map: {error}")))?;
        maps.iter_mut().zip(paths).for_each(|(map, path)| map.path = upload.as_written(path));
        Ok(maps)
    }

    /// Finds the probe of each edit of the `traced` files, and whether it compiles to the original's code or another's.
    pub(super) fn judge(&self, mutants: &mut [Mutant], traced: &[String], upload: &Upload) -> Result<(), Halt> {
        if traced.is_empty() {
            return Ok(());
        }
        let maps = self.maps(traced, upload)?;
        let (mut edited, mut requests) = (Vec::new(), Vec::new());
        for (position, mutant) in mutants.iter_mut().enumerate() {
            let Change::Edit(edit) = &mutant.change else { continue };
            let Some(file) = traced.iter().position(|path| *path == edit.path) else { continue };
            mutant.probe = maps[file].probe_at(edit.line);
            let fields = [
                ("path", self.absolute(&edit.path)),
                ("line", Value::Int(edit.line.into())),
                ("start", Value::Int(edit.start as i64)),
                ("end", Value::Int(edit.end as i64)),
                ("replacement", edit.replacement.as_str().into()),
            ];
            requests.push(Value::record([("edit", Value::record(fields))]));
            edited.push(position);
        }
        let mut first_with = HashMap::new();
        for (position, verdict) in edited.into_iter().zip(self.ask(&requests)?) {
            mutants[position].proof = match verdict {
                Value::Bool(true) => Some(Proof::Equivalent),
                Value::Str(error) => Some(Proof::Invalid(error.to_string())),
                Value::Bytes(code) => {
                    // Two that lie on different lines may be reached differently, and say so when they survive.
                    let first = *first_with.entry((code, mutants[position].probe)).or_insert(position);
                    mutants[first].twins += u64::from(first != position);
                    (first != position).then_some(Proof::Duplicate(first as u64))
                }
                _ => None,
            };
        }
        Ok(())
    }

    fn absolute(&self, path: &str) -> Value {
        (*self.original.root.join(path).to_string_lossy()).into()
    }

    fn ask(&self, requests: &[Value]) -> Result<Vec<Value>, Halt> {
        let mut process = self.process.lock().expect("a panic aborts");
        let start = || self.launcher.start_service(self.original, Service::Analysis);
        let replies = started(&mut process, start)?.call(requests, Pace::Everything)?;
        let answers = replies.into_iter().map(|reply| match reply.answer {
            Answer::Output(answer) => Ok(answer),
            Answer::Failed(failure) => Err(Halt::Unusable(format!(
                "cannot read a Python file: {}",
                failure.message.lines().next().unwrap_or_default()
            ))),
            Answer::Rejected(why) => Err(Halt::Machine(why)),
        });
        answers.collect()
    }
}
