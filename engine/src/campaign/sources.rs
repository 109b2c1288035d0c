//! The `[sources]` table.

use super::{Entry, Expression, MAX_COUNT, Table, ToolUse};
use crate::problem::{Placed, Problem};

#[derive(Clone, Debug)]
pub struct SourcesSpec {
    pub kind: SourcesKind,
    /// Absent where it defaults to the number of cases in the files.
    pub count: Option<u64>,
    /// Whether cases read from files may be shrunk.
    pub shrink: bool,
}

#[derive(Clone, Debug)]
pub enum SourcesKind {
    Generate(Expression),
    File(Placed<String>),
    Files(Placed<String>),
    Tool(ToolUse),
}

impl SourcesSpec {
    pub(super) fn read(table: &Table) -> Result<Self, Problem> {
        if table.get("use").is_none() {
            table.allow_only("[sources]", &["generate", "file", "files", "use", "count", "shrink"])?;
        }
        let entry = table.one_of(&["generate", "file", "files", "use"])?.ok_or_else(|| {
            table
                .place()
                .problem("[sources] does not say where the cases come from")
                .help("add `generate` with `count`, or `file`, or `files`")
        })?;
        let count = table.read("count", |entry| entry.integer(1, MAX_COUNT))?;
        let kind = match entry.key.value.as_str() {
            "generate" if count.is_none() => {
                return Err(entry.key.place.problem("`generate` needs a `count`").help("add count = 1000"));
            }
            "generate" => SourcesKind::Generate(Expression::read(entry, "sources.generate".into(), Vec::new())?),
            "file" => SourcesKind::File(entry.string()?),
            "files" => SourcesKind::Files(entry.string()?),
            _ => SourcesKind::Tool(ToolUse {
                name: entry.string()?,
                options: table.without(&["use", "count", "shrink"]),
            }),
        };
        Ok(Self { kind, count, shrink: table.read("shrink", Entry::boolean)?.unwrap_or(false) })
    }
}
