//! The mutation-testing report schema of Stryker, version 2. Its tests are our relations.

use std::collections::BTreeMap;

use morphgrid_engine::files::extension;
use morphgrid_engine::message;
use serde::Serialize;
use serde_json::json;

use crate::mutation::NEVER_REACHED;
use crate::{Annex, Mutant, MutantStatus, Report};

/// The scores, in per cent, from which viewers show amber and green where there is no `min_score`.
const THRESHOLDS: (u8, u8) = (60, 80);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    schema_version: &'static str,
    thresholds: serde_json::Value,
    framework: serde_json::Value,
    test_files: serde_json::Value,
    files: BTreeMap<&'a str, File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    language: String,
    source: &'a str,
    mutants: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: &'a str,
    mutator_name: &'a str,
    replacement: &'a str,
    location: Location,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_reason: Option<&'a str>,
    killed_by: &'a [String],
}

#[derive(Serialize)]
struct Location {
    start: Position,
    end: Position,
}

#[derive(Serialize)]
struct Position {
    line: u32,
    column: u32,
}

pub fn stryker(report: &Report, annex: &Annex) -> Vec<u8> {
    let mut files = BTreeMap::new();
    for mutant in report.mutants() {
        let path = mutant.file.as_deref().unwrap_or(&mutant.id);
        let source = annex.sources.get(path).map_or("", String::as_str);
        let file = files.entry(path).or_insert_with(|| File { language: language(path), source, mutants: Vec::new() });
        file.mutants.push(entry(mutant));
    }
    let least = report.mutation.as_ref().and_then(|mutation| mutation.min_score);
    let low = least.map_or(THRESHOLDS.0, |score| (score * 100.0).round() as u8);
    let tests: Vec<_> = report.relations.iter().map(|it| json!({"id": it.name, "name": it.name})).collect();
    message::encode(&Document {
        schema_version: "2",
        thresholds: json!({"low": low, "high": low.max(THRESHOLDS.1)}),
        framework: json!({"name": "morphgrid", "version": env!("CARGO_PKG_VERSION")}),
        test_files: json!({&report.name: {"tests": tests}}),
        files,
    })
}

fn entry(mutant: &Mutant) -> Entry<'_> {
    let at = |line: Option<u32>, column: Option<u32>| Position { line: line.unwrap_or(1), column: column.unwrap_or(1) };
    let why = mutant.why.as_deref();
    // Viewers leave `Ignored` and `CompileError` out of the score, as we do.
    let (status, status_reason) = match mutant.status {
        MutantStatus::Killed => ("Killed", why),
        MutantStatus::Survived if why == Some(NEVER_REACHED) => ("NoCoverage", why),
        MutantStatus::Survived => ("Survived", why),
        MutantStatus::Equivalent => ("Ignored", Some("proven equivalent to the original")),
        MutantStatus::Invalid => ("CompileError", why),
        MutantStatus::Unfinished => ("Pending", why),
    };
    Entry {
        id: &mutant.id,
        mutator_name: &mutant.operator,
        replacement: mutant.replacement.as_deref().unwrap_or_default(),
        location: Location { start: at(mutant.line, mutant.column), end: at(mutant.end_line, mutant.end_column) },
        status,
        status_reason,
        killed_by: &mutant.killed_by,
    }
}

/// By Prism's names, most of which are the extension.
fn language(path: &str) -> String {
    match extension(path).as_str() {
        "py" => "python",
        "rs" => "rust",
        "h" => "c",
        "cc" | "cxx" | "hpp" => "cpp",
        "js" => "javascript",
        "ts" => "typescript",
        "" => "text",
        other => other,
    }
    .into()
}
