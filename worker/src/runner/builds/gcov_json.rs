//! Reads the output of `gcov --json-format`, which is one document a line.

use std::collections::BTreeMap;
use std::path::Path;

use morphgrid_engine::files;
use serde::Deserialize;

/// A file's position in `[coverage] of`, a line, and the number of a branch there.
pub(super) type Point = (usize, u32, Option<usize>);

#[derive(Deserialize)]
struct Document {
    current_working_directory: Option<String>,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    file: String,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    line_number: u32,
    count: i64,
    branches: Vec<Arc>,
}

#[derive(Deserialize)]
struct Arc {
    count: i64,
}

/// Whether each point of the `covered` files has been hit. They lie below a folder with the two spellings `roots`.
pub(super) fn read(said: &str, roots: [&Path; 2], covered: &[String]) -> BTreeMap<Point, bool> {
    let mut points = BTreeMap::new();
    for document in said.lines().filter_map(|line| serde_json::from_str::<Document>(line).ok()) {
        let start = Path::new(document.current_working_directory.as_deref().unwrap_or_default());
        for File { file, lines } in document.files {
            let path = start.join(file);
            let below = roots.iter().find_map(|root| path.strip_prefix(root).ok());
            let below = below.map(|below| files::resolve("", &below.to_string_lossy()));
            let Some(file) = covered.iter().position(|path| Some(path) == below.as_ref()) else { continue };
            for Line { line_number, count, branches } in lines {
                let arcs = branches.iter().enumerate().map(|(number, arc)| (Some(number), arc.count));
                for (branch, count) in arcs.chain([(None, count)]) {
                    *points.entry((file, line_number, branch)).or_default() |= count > 0;
                }
            }
        }
    }
    points
}
