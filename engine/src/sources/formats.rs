//! Reads a file of cases, or a file that is one case, by its extension.

use super::{npy, table};
use crate::campaign::Encoding;
use crate::files::extension;
use crate::text;
use crate::value::Value;

#[derive(Debug, Default, PartialEq)]
pub struct CaseFile {
    pub cases: Vec<Value>,
    /// What may not be meant as it was read.
    pub warnings: Vec<String>,
}

/// At least one case.
pub fn read_cases(name: &str, bytes: &[u8]) -> Result<CaseFile, String> {
    let beyond_doubt = |cases| CaseFile { cases, warnings: Vec::new() };
    let read = match extension(name).as_str() {
        "npy" => npy::read(bytes).map(|tensor| beyond_doubt(tensor.rows().collect())),
        extension => as_text(bytes).and_then(|text| match extension {
            "jsonl" | "ndjson" => json_lines(&text).map(beyond_doubt).map_err(|why| match Value::from_json(&text) {
                Ok(Value::List(_)) => "it holds one list over several lines, so name it .json".into(),
                _ => why,
            }),
            "json" => json_list(&text).map(beyond_doubt),
            "csv" | "tsv" | "tab" => table::read(&text, delimiters(extension, &text)),
            _ => Ok(beyond_doubt(text.lines().filter(|line| !line.trim().is_empty()).map(Value::from).collect())),
        }),
    };
    let CaseFile { cases, warnings } = read.map_err(|why| format!("cannot read {name}: {why}"))?;
    if cases.is_empty() {
        return Err(format!("{name} holds no cases"));
    }
    cases.iter().try_for_each(|case| check_size(name, case))?;
    Ok(CaseFile { cases, warnings: warnings.iter().map(|doubt| format!("in {name}, {doubt}")).collect() })
}

/// Those that may part a table's cells, the likeliest first.
fn delimiters(extension: &str, text: &str) -> &'static [u8] {
    match extension {
        "csv" => b",;\t",
        _ if !text.contains('\t') && text.lines().next().is_some_and(|header| header.contains([',', ';'])) => b",;",
        _ => b"\t",
    }
}

/// A command that takes text or bytes gets the file as it is, whatever its extension.
pub fn read_case(name: &str, bytes: &[u8], wanted: Encoding) -> Result<Value, String> {
    let raw = || Value::Bytes(bytes.into());
    let case = match (wanted, extension(name).as_str()) {
        (Encoding::Bytes, _) => Ok(raw()),
        (Encoding::Lines, _) => as_text(bytes).map(|text| text.lines().map(Value::from).collect()),
        (Encoding::Text, _) => as_text(bytes).map(|text| text.as_str().into()),
        (Encoding::Json, "json") => as_text(bytes).and_then(|text| Value::from_json(&text)),
        (Encoding::Json, "npy") => npy::read(bytes).map(Value::from),
        (Encoding::Json, _) => Ok(as_text(bytes).map_or_else(|_| raw(), |text| text.as_str().into())),
    };
    let case = case.map_err(|why| format!("cannot read {name}: {why}"))?;
    check_size(name, &case)?;
    Ok(case)
}

fn check_size(name: &str, case: &Value) -> Result<(), String> {
    case.check_limits().map_err(|why| format!("cannot use a case in {name}: {why}"))
}

fn as_text(bytes: &[u8]) -> Result<String, String> {
    let text = text::decode(bytes);
    if text.contains('\0') {
        return Err("it is not text; save it as JSON Lines, JSON, CSV, TSV, plain text or .npy".into());
    }
    Ok(text)
}

fn json_lines(text: &str) -> Result<Vec<Value>, String> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines
        .map(|(line, number)| {
            Value::from_json(line)
                .map_err(|why| format!("line {number}: {}", why.replace(" at line 1 column", " at column")))
        })
        .collect()
}

fn json_list(text: &str) -> Result<Vec<Value>, String> {
    match Value::from_json(text) {
        Ok(Value::List(cases)) => Ok(cases.to_vec()),
        Ok(other) => Err(format!("it must hold a list of cases, and holds one {}", other.type_name())),
        Err(_) if json_lines(text).is_ok_and(|cases| cases.len() > 1) => {
            Err("it holds one value a line, so name it .jsonl".into())
        }
        Err(why) => Err(why),
    }
}
