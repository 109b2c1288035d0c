//! Runs the target with its conditions instrumented, and reads what each call has done.

mod compiled;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use morphgrid_engine::campaign::{Campaign, TargetKind};
use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::{Place, Problem};
use morphgrid_engine::strategy::Field;
use morphgrid_engine::value::Value;

use crate::options::{Kind, Options};
use crate::outline::{File, Language, Outline, Way};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub way: Way,
    /// The left side less the right. NaN, where nothing says how far apart they are.
    pub difference: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    /// With the output, if that was asked for.
    Returned(Value),
    Rejected,
    /// With the cause.
    Failed(String),
    /// It ran out of steps or time.
    Stalled,
}

pub(crate) struct Trace {
    pub events: Vec<Event>,
    pub ending: Ending,
}

/// What is dear to tell in Python, and so told only where it is needed.
#[derive(Default)]
pub(crate) struct Detail {
    pub outputs: bool,
    /// The sites at which only numbers are to be measured.
    pub settled: Vec<u32>,
}

pub(crate) trait Tracer {
    fn trace(&mut self, inputs: &[Value]) -> Result<Vec<Trace>, Halt>;
}

pub(crate) struct Instrumented {
    pub language: Language,
    pub outline: Outline,
    /// The marks of `goal`, in order.
    pub goal: Vec<u32>,
    /// Of the strategy that needs this.
    pub place: Place,
    /// The lines whose instrumented text this worker's compiler refuses.
    refused: Mutex<BTreeSet<(usize, u32)>>,
}

impl Instrumented {
    pub(crate) fn new(campaign: &Campaign, options: &Options, place: &Place, files: &dyn Files) -> Result<Self, Halt> {
        let (upload, mut paths) = (files.upload(), BTreeMap::new());
        let mutates = options.kinds.iter().any(|kind| kind.value == Kind::WeakMutation);
        let mutated = campaign.mutants.iter().filter(|_| mutates).flat_map(|it| &it.of).map(|glob| (glob, false));
        for (glob, is_sought) in mutated.chain(campaign.coverage.iter().map(|glob| (glob, true))) {
            paths.extend(upload.find(glob)?.into_iter().map(|path| (path, is_sought)));
        }
        let (mut goal, only) = (Vec::new(), paths.keys().next().filter(|_| paths.len() == 1).cloned());
        for line in &options.goal {
            let named = line.value.0.as_ref().map(|file| upload.resolve(file)).or(only.clone());
            let path =
                named.ok_or_else(|| line.place.problem("there are several files").help(r#"write "file.py:17""#))?;
            if !upload.contains(&path) {
                let name = line.value.0.clone().unwrap_or_default();
                return Err(upload
                    .missing(&morphgrid_engine::problem::Placed { value: name, place: line.place.clone() })
                    .into());
            }
            paths.insert(path.clone(), true);
            goal.push((path, line.value.1, &line.place));
        }
        let language = language_of(campaign, paths.keys().map(|path| upload.as_written(path)), place)?;
        let read = |(path, is_sought): (String, bool)| {
            let marked_lines = goal.iter().filter(|it| it.0 == path).map(|it| (it.1, None)).collect();
            Ok(File { name: upload.as_written(&path), source: files.read(&path)?, path, is_sought, marked_lines })
        };
        let outline = Outline::new(language, paths.into_iter().map(read).collect::<Result<_, Halt>>()?);
        if outline.sites.is_empty() {
            let problem =
                place.problem("the target cannot be instrumented, as its files have no function that can be read");
            return Err(problem.help("only what is inside a function is searched").into());
        }
        let marks = goal.iter().map(|(path, line, place)| {
            let mark = outline.files.iter().find(|file| file.path == *path).and_then(|file| file.marked_lines[line]);
            mark.ok_or_else(|| {
                let problem = place.problem(format!("no statement of a function begins on line {line}"));
                problem.help("name the first line of a statement, such as a `return`")
            })
        });
        let goal = marks.collect::<Result<_, _>>()?;
        Ok(Self { language, outline, goal, place: place.clone(), refused: Mutex::default() })
    }

    pub(crate) fn start(&self, detail: &Detail, field: &mut Field<'_>) -> Result<Box<dyn Tracer>, Halt> {
        Ok(match self.language {
            Language::Python => Box::new(python::Traced::start(self, detail, field)?),
            Language::C => Box::new(compiled::Traced::start(self, field)?),
        })
    }
}

fn language_of(campaign: &Campaign, names: impl Iterator<Item = String>, place: &Place) -> Result<Language, Problem> {
    let cannot =
        |why: &str, help: &str| place.problem(format!("the target cannot be instrumented, as {why}")).help(help);
    let plain = "`boundary`, `adaptive` and `partition` serve any target";
    let mut language = None;
    for name in names {
        let own = match extension(&name).as_str() {
            "py" => Language::Python,
            "c" | "h" => Language::C,
            _ => return Err(cannot(&format!("{name} is neither Python nor C"), plain)),
        };
        if language.replace(own).is_some_and(|other| other != own) {
            return Err(cannot("its files are partly Python and partly C", "name only one sort"));
        }
    }
    match (language, &campaign.target.kind, &campaign.target.build) {
        (None, ..) => Err(cannot("the campaign names none of its files", r#"add [coverage], with of = ["file.py"]"#)),
        (Some(Language::Python), TargetKind::Python(_), _) => Ok(Language::Python),
        (Some(Language::Python), ..) => Err(cannot("only a `python` target's Python files can be", plain)),
        (Some(Language::C), _, Some(_)) => Ok(Language::C),
        (Some(Language::C), ..) => Err(cannot("[target] has no `build`", r#"add one, such as build = ["make"]"#)),
    }
}
