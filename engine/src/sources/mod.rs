//! Where source cases come from.

mod cases;
mod formats;
mod labels;
pub mod npy;
mod picked;
mod table;

use std::any::Any;
use std::sync::Arc;

use crate::campaign::{Campaign, Encoding, Media, SourcesKind, TargetKind};
use crate::expr::{Compiled, Program};
use crate::files::Files;
use crate::group::{self, Group};
use crate::host::{Halt, Host};
use crate::problem::Placed;
use crate::tool::{self, Tool};
use crate::value::Value;

use cases::Cases;
pub use formats::{CaseFile, read_case, read_cases};
pub(crate) use picked::Picked;

/// A tool's relations can find its own sources again, as they are [`Any`].
pub trait Sources: Any + Send + Sync {
    /// The number of cases, where there is such a thing.
    fn case_count(&self) -> Option<u64> {
        None
    }

    /// Gives each blank group one source, made from its index and its draws, or else a verdict.
    fn make(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt>;

    /// What the campaign has declared, with what the files add to that.
    fn media(&self, declared: Media) -> Media {
        declared
    }

    /// Looks for what would otherwise stop the campaign on its way, such as a file that cannot be read.
    fn verify(&self) -> Result<(), Halt> {
        Ok(())
    }
}

struct Generated(Compiled);

impl Sources for Generated {
    fn make(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.0.evaluate(
            cases,
            host,
            #[inline(always)]
            |case, value| {
                group::set_to(&mut case.sources, value.into_sendable()?);
                Ok(())
            },
        )
    }
}

/// Files that are one case each, as a tool is asked to read them.
pub struct CaseFiles<'a> {
    /// The target's kind, if a tool drives it.
    pub driven: Option<&'a str>,
    pub glob: &'a Placed<String>,
    /// In the upload, sorted. A tool that reads them removes those that are no cases.
    pub paths: &'a mut Vec<String>,
    pub files: &'a Arc<dyn Files>,
    pub media: Media,
    /// The shape of one input, as far as the target declares it.
    pub wanted_shape: Option<&'a [Option<usize>]>,
}

/// Sources, with where they are from.
pub struct Opened {
    pub sources: Box<dyn Sources>,
    /// The file of each case, or the one file of them all, as the campaign would write it.
    names: Vec<String>,
    labels: Vec<Value>,
    pub warnings: Vec<String>,
}

impl Opened {
    fn new(sources: Box<dyn Sources>, names: Vec<String>) -> Self {
        Self { sources, names, labels: Vec::new(), warnings: Vec::new() }
    }

    /// The case that an index takes. Generated sources are each their own.
    pub fn case_of(&self, index: u64) -> u64 {
        self.sources.case_count().map_or(index, |count| index % count)
    }

    pub fn file_of(&self, index: u64) -> Option<&str> {
        self.names.get(self.case_of(index) as usize).or(self.names.first()).map(String::as_str)
    }

    /// Its file, with its position there if that has several.
    pub(crate) fn origin_of(&self, index: u64) -> Option<String> {
        let (file, has_several) = (self.file_of(index)?, self.sources.case_count()? > self.names.len() as u64);
        Some(if has_several { format!("case {} of {file}", self.case_of(index)) } else { file.into() })
    }

    pub fn label_of(&self, index: u64) -> Option<&Value> {
        self.labels.first().and_then(|_| self.labels.get(self.case_of(index) as usize))
    }
}

/// Opens sources in the ways that one campaign asks for.
pub(crate) struct Opener<'a> {
    pub campaign: &'a Campaign,
    pub files: &'a Arc<dyn Files>,
    pub tools: &'a [Box<dyn Tool>],
    pub wanted_shape: Option<&'a [Option<usize>]>,
}

impl Opener<'_> {
    pub(crate) fn sources(&self, program: &Program) -> Result<Opened, Halt> {
        let (spec, files) = (&self.campaign.sources, &**self.files);
        let nameless = |sources| (Opened::new(sources, Vec::new()), Vec::new());
        let (mut opened, paths) = match &spec.kind {
            SourcesKind::Generate(expression) => nameless(Box::new(Generated(program.get(expression)))),
            SourcesKind::File(path) => (self.file(path)?, Vec::new()),
            SourcesKind::Files(glob) => self.each_file(glob)?,
            SourcesKind::Corpus => nameless(Box::new(Cases::new(picked::corpus(files)?, spec.shrink))),
            SourcesKind::Tool(usage) => {
                let offered = self.tools.iter().find_map(|tool| tool.sources(usage, self.campaign, files));
                nameless(offered.ok_or_else(|| tool::not_offered(usage, "`generate`"))??)
            }
        };
        if let (Some(labels), Some(count)) = (&spec.labels, opened.sources.case_count()) {
            opened.labels = labels::read(labels, count, &paths, files, &mut opened.warnings)?;
        }
        Ok(opened)
    }

    /// One file of cases, or else a glob or folder of files that are one each.
    pub(crate) fn cases(&self, named: &Placed<String>) -> Result<Opened, Halt> {
        let upload = self.files.upload();
        if upload.contains(&upload.resolve(&named.value)) { self.file(named) } else { Ok(self.each_file(named)?.0) }
    }

    fn file(&self, path: &Placed<String>) -> Result<Opened, Halt> {
        let bytes = self.files.read_named(path)?;
        let CaseFile { cases, warnings } = read_cases(&path.value, &bytes).map_err(|why| path.place.problem(why))?;
        let sources = Box::new(Cases::new(cases, self.campaign.sources.shrink));
        Ok(Opened { warnings, ..Opened::new(sources, vec![path.value.clone()]) })
    }

    fn each_file(&self, glob: &Placed<String>) -> Result<(Opened, Vec<String>), Halt> {
        let (&Self { campaign, files, wanted_shape, .. }, upload) = (self, self.files.upload());
        let (mut paths, target, media) = (upload.find_cases(glob)?, &campaign.target, campaign.sources.media);
        let mut asked = CaseFiles { driven: target.driven_kind(), glob, paths: &mut paths, files, media, wanted_shape };
        let sources = match self.tools.iter().find_map(|tool| tool.cases(&mut asked)) {
            Some(read) => read?,
            None => {
                let wanted = match &campaign.target.kind {
                    TargetKind::Command(command) => command.input,
                    _ => Encoding::Json,
                };
                let cases = paths.iter().map(|path| {
                    let case = formats::read_case(&upload.as_written(path), &files.read(path)?, wanted);
                    Ok(case.map_err(|why| glob.place.problem(why))?)
                });
                Box::new(Cases::new(cases.collect::<Result<_, Halt>>()?, campaign.sources.shrink))
            }
        };
        let names = paths.iter().map(|path| upload.as_written(path)).collect();
        Ok((Opened::new(sources, names), paths))
    }
}
