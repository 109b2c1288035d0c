//! The `[coverage]` table.

use super::{Entry, Table, TargetKind, TargetSpec};
use crate::problem::Problem;

pub(super) fn read<'e>(entry: &'e Entry, target: &TargetSpec) -> Result<&'e Table, Problem> {
    let table = entry.table()?;
    table.allow_only("[coverage]", &["of", "paths", "criteria", "profile", "layers"])?;
    let of_neurons = ["criteria", "profile", "layers"].iter().find_map(|key| table.get(key));
    let (place, problem, help) = match (&target.kind, table.get("of").or(table.get("paths")), of_neurons) {
        (TargetKind::Network(_), Some(of), _) => {
            (&of.key.place, "a network's coverage is of neurons, and not of files", r#"write criteria = ["nc:0.5"]"#)
        }
        (TargetKind::Network(_), ..) if table.paths("criteria")?.is_empty() => {
            (table.place(), "[coverage] names no criteria", r#"add criteria = ["nc:0.5", "tknc:3"]"#)
        }
        (TargetKind::Network(_), ..) => return Ok(table),
        (_, _, Some(stray)) => (&stray.key.place, "only an `onnx` or `torch` target has neurons", "remove this key"),
        _ if table.paths("of")?.is_empty() => (table.place(), "[coverage] names no files", r#"add of = ["file.py"]"#),
        (TargetKind::Python(_), ..) => return Ok(table),
        _ if target.build.is_some() => return Ok(table),
        _ => (
            table.place(),
            "coverage can be measured only for a `python` target, or one with a `build`",
            "add the `build` that compiles these files, or remove [coverage]",
        ),
    };
    Err(place.problem(problem).help(help))
}
