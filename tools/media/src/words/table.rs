//! Which words may stand for which: from a dict, from lists, or from a file.

use std::collections::HashMap;
use std::sync::Arc;

use morphgrid_engine::expr::Setting;
use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::text;
use morphgrid_engine::value::Value;

use super::tokens::tokens;
use crate::arguments::must_be;

pub(super) struct Phrase {
    pub text: String,
    /// The keys of its tokens, joined.
    pub key: String,
    token_count: usize,
}

impl Phrase {
    fn new(text: &str) -> Self {
        let tokens = tokens(text.trim());
        Self { text: text.trim().into(), key: tokens.iter().map(|it| &*it.key).collect(), token_count: tokens.len() }
    }
}

#[derive(Default)]
pub(super) struct Table {
    lists: Vec<Vec<Phrase>>,
    /// By a phrase's key, the lists that its replacements are in.
    lists_of: HashMap<String, Vec<usize>>,
    /// Whether a phrase is in its own lists only to be found.
    is_mutual: bool,
    pub most_tokens: usize,
}

impl Table {
    pub fn of(table: &Value, setting: &Setting) -> Result<Arc<Self>, String> {
        match table {
            Value::Dict(entries) => Self::one_way(entries).map(Arc::new),
            Value::List(rows) => {
                let wanted = "a list of lists of words, as in [[\"film\", \"movie\"]]";
                let row = |row: &Value| phrases(row.as_list()?);
                let rows = rows.iter().map(row).collect::<Option<_>>();
                Ok(Arc::new(Self::mutual(rows.ok_or_else(|| must_be("table", wanted, table))?)))
            }
            Value::Str(path) => {
                let key = format!("words.substitute {path}");
                match setting.recall(&key) {
                    Some(table) => Ok(table),
                    None => Ok(setting.remember(&key, Self::mutual(read(path, &*setting.files)?))),
                }
            }
            _ => Err(must_be("table", "a dict, a list of lists, or the path of a CSV or TSV file", table)),
        }
    }

    pub fn replacements<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a Phrase> {
        let lists = self.lists_of.get(key).into_iter().flatten();
        lists.flat_map(|&list| &self.lists[list]).filter(move |phrase| !self.is_mutual || phrase.key != key)
    }

    fn one_way(entries: &[(Value, Value)]) -> Result<Self, String> {
        let mut table = Self::default();
        for (from, to) in entries {
            let list = phrases(to.as_list().unwrap_or(std::slice::from_ref(to)));
            let (from, list) = from.as_str().zip(list).ok_or_else(|| {
                let (from, to) = (from.preview(40), to.preview(40));
                format!("`table` must map strings to strings or to lists of them, and maps {from} to {to}")
            })?;
            table.lead_to_next_list(&Phrase::new(from));
            table.lists.push(list);
        }
        Ok(table)
    }

    fn mutual(rows: Vec<Vec<Phrase>>) -> Self {
        let mut table = Self { is_mutual: true, ..Self::default() };
        for row in rows {
            row.iter().for_each(|phrase| table.lead_to_next_list(phrase));
            table.lists.push(row);
        }
        table
    }

    fn lead_to_next_list(&mut self, phrase: &Phrase) {
        let lists = self.lists_of.entry(phrase.key.clone()).or_default();
        if lists.last() != Some(&self.lists.len()) {
            lists.push(self.lists.len());
        }
        self.most_tokens = self.most_tokens.max(phrase.token_count);
    }
}

fn phrases(items: &[Value]) -> Option<Vec<Phrase>> {
    items.iter().map(|item| item.as_str().map(Phrase::new)).collect()
}

fn read(written: &str, files: &dyn Files) -> Result<Vec<Vec<Phrase>>, String> {
    let (upload, path) = (files.upload(), files.upload().resolve(written));
    if !upload.contains(&path) {
        return Err(format!(
            "there is no file `{written}`; put it in the campaign's folder, and give its path from the campaign file"
        ));
    }
    let text = text::decode(&files.read(&path).map_err(|halt| format!("{written} cannot be read: {halt}"))?);
    let delimiters = if extension(&path) == "tsv" { &b"\t"[..] } else { b"\t;," };
    let (delimiter, first_line) = match text::declared_delimiter(&text) {
        Some((delimiter, _)) => (delimiter, 2),
        None => {
            let lines_with = |delimiter: &u8| text.lines().filter(|line| line.as_bytes().contains(delimiter)).count();
            (delimiters.iter().copied().rev().max_by_key(lines_with).unwrap_or(b','), 1)
        }
    };

    let mut rows = Vec::new();
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    for record in reader.into_records().skip(first_line - 1) {
        let record = record.map_err(|error| format!("{written} cannot be read: {error}"))?;
        if record.iter().any(|cell| cell.contains('\n')) {
            let line = record.position().map_or(1, csv::Position::line);
            return Err(format!("a quote on line {line} of {written} is not closed on that line"));
        }
        rows.push(record.iter().map(Phrase::new).filter(|phrase| !phrase.key.is_empty()).collect::<Vec<_>>());
    }
    if rows.iter().all(|row| row.len() < 2) {
        return Err(format!("no row of {written} has two words; put those that may stand for each other in one row"));
    }
    Ok(rows)
}
