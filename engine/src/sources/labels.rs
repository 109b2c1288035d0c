//! `[sources] labels`: the right answer for each case.

use std::collections::{BTreeSet, HashMap};

use super::formats;
use crate::campaign::BY_FOLDER;
use crate::files::{Files, extension};
use crate::host::Halt;
use crate::problem::Placed;
use crate::value::Value;

/// One for each of `count` cases. `paths` are the cases' files, if each has its own.
pub(super) fn read(
    labels: &Placed<String>,
    count: u64,
    paths: &[String],
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<Value>, Halt> {
    let (name, problem) = (&labels.value, |why: String| labels.place.problem(why));
    if name == BY_FOLDER {
        return Ok(by_folder(paths));
    }
    let read = formats::read_cases(name, &files.read_named(labels)?).map_err(problem)?;
    warnings.extend(read.warnings);
    let rows = read.cases;
    let labels = match by_file_name(&rows, paths) {
        Some(found) => {
            found.map_err(|path| problem(format!("{name} has no label for {}", files.upload().as_written(path))))?
        }
        None => rows.iter().map(|row| label_in(row, name)).collect::<Result<_, _>>().map_err(problem)?,
    };
    if labels.len() as u64 != count {
        let is_table = matches!(extension(name).as_str(), "csv" | "tsv");
        let help = if is_table {
            "give one for each case, in order, below a header"
        } else {
            "give one for each case, in order"
        };
        return Err(problem(format!("{name} has {} labels, for {count} cases", labels.len())).help(help).into());
    }
    Ok(labels)
}

/// Folders that are all named by numbers give those. Any others are numbered in the order of their names.
fn by_folder(paths: &[String]) -> Vec<Value> {
    let folders: Vec<_> = paths.iter().map(|path| path.rsplit('/').nth(1).unwrap_or_default()).collect();
    let numbers: Option<_> = folders.iter().map(|folder| folder.parse().ok().map(Value::Int)).collect();
    numbers.unwrap_or_else(|| {
        let sorted = Vec::from_iter(BTreeSet::from_iter(folders.iter().copied()));
        folders.iter().map(|folder| Value::Int(sorted.partition_point(|other| other < folder) as i64)).collect()
    })
}

/// For a table with a column of file names. An error is a path that it lacks.
fn by_file_name<'p>(rows: &[Value], paths: &'p [String]) -> Option<Result<Vec<Value>, &'p str>> {
    // `a.png` and `cats/a.png` both name `data/cats/a.png`.
    let endings = |path: &'p str| [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
    let known: BTreeSet<_> = paths.iter().flat_map(|path| endings(path)).collect();
    let Value::Dict(first) = rows.first()? else { return None };
    let columns = || first.iter().filter_map(|(column, _)| column.as_str());
    let name_in =
        |row: &Value, column: &str| Some(row.field(column)?.as_str()?.trim_start_matches("./").replace('\\', "/"));
    let names =
        columns().find(|column| rows.iter().any(|row| name_in(row, column).is_some_and(|it| known.contains(&*it))))?;
    let labels =
        columns().filter(|column| *column != names).min_by_key(|column| !column.eq_ignore_ascii_case("label"))?;
    let listed: HashMap<_, _> =
        rows.iter().filter_map(|row| Some((name_in(row, names)?, row.field(labels)?))).collect();
    let label_of = |path: &'p String| endings(path).find_map(|ending| listed.get(ending)).map(|&label| label.clone());
    Some(paths.iter().map(|path| label_of(path).ok_or(path.as_str())).collect())
}

fn label_in(row: &Value, file: &str) -> Result<Value, String> {
    match row {
        Value::Dict(cells) => {
            let named =
                cells.iter().find(|(column, _)| column.as_str().is_some_and(|it| it.eq_ignore_ascii_case("label")));
            let cell = named.or(cells.first().filter(|_| cells.len() == 1));
            cell.map(|(_, label)| label.clone())
                .ok_or_else(|| format!("{file} has several columns, and none named `label`"))
        }
        Value::Str(line) => {
            Ok(Value::from_json(line).ok().filter(|it| it.as_f64().is_some()).unwrap_or_else(|| row.clone()))
        }
        Value::Tensor(tensor) if tensor.shape().iter().product::<usize>() == 1 => Ok(tensor.element(0)),
        other => Ok(other.clone()),
    }
}
