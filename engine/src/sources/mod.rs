//! Where source cases come from.

mod cases;
mod formats;
mod npy;
mod table;

use crate::campaign::{Campaign, Encoding, SourcesKind, TargetKind};
use crate::expr::{Compiled, Program};
use crate::files::Files;
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::tool::{self, Tool};

use cases::Cases;

pub trait Sources: Send + Sync {
    /// The number of cases, where there is such a thing.
    fn case_count(&self) -> Option<u64> {
        None
    }

    /// Gives each blank group one source, made from its index and its draws, or else a verdict.
    fn make(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt>;
}

struct Generated(Compiled);

impl Sources for Generated {
    fn make(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.0.evaluate(cases, host, |case, value| {
            case.sources = vec![value.into_sendable()?];
            Ok(())
        })
    }
}

/// The campaign's sources, and its number of source indices.
pub(crate) fn open(
    campaign: &Campaign,
    program: &Program,
    files: &dyn Files,
    tools: &[Box<dyn Tool>],
) -> Result<(Box<dyn Sources>, u64), Halt> {
    let spec = &campaign.sources;
    let sources: Box<dyn Sources> = match &spec.kind {
        SourcesKind::Generate(expression) => Box::new(Generated(program.get(expression))),
        SourcesKind::File(path) => {
            let cases = formats::read_cases(&path.value, &files.read_named(path)?);
            Box::new(Cases::new(cases.map_err(|why| path.place.problem(why))?, spec.shrink))
        }
        SourcesKind::Files(glob) => {
            let wanted = match &campaign.target.kind {
                TargetKind::Command(command) => command.input,
                _ => Encoding::Json,
            };
            let cases = files.upload().find(glob)?.into_iter().map(|path| {
                let case = formats::read_case(&files.upload().as_written(&path), &files.read(&path)?, wanted);
                Ok(case.map_err(|why| glob.place.problem(why))?)
            });
            Box::new(Cases::new(cases.collect::<Result<_, Halt>>()?, spec.shrink))
        }
        SourcesKind::Tool(usage) => {
            let offered = tools.iter().find_map(|tool| tool.sources(usage, files));
            offered.ok_or_else(|| tool::not_offered(usage, "`generate`"))??
        }
    };
    let count =
        spec.count.or(sources.case_count()).ok_or_else(|| Halt::Unusable("[sources] needs a `count`".into()))?;
    Ok((sources, count))
}
