//! TOML tables that remember where each key and value was written.
//!
//! Serde's derived readers cannot merge `--set` over a file and still point at the right text.

use std::sync::Arc;
use std::time::Duration;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::problem::{Document, Place, Placed, Problem};

/// The TOML library limits brackets and dotted keys each, and not the two together.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug)]
pub struct Table {
    place: Place,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Placed<String>,
    place: Place,
    item: Item,
}

#[derive(Clone, Debug)]
enum Item {
    Str(String),
    Int(i128),
    Float(f64),
    Bool(bool),
    Date,
    List(Vec<Entry>),
    Table(Table),
}

/// Text that is pasted from a page or a word processor has spaces and quotes that only look like TOML's.
fn advice_on_look_alikes(text: &str, offset: usize) -> Option<&'static str> {
    let line = text.lines().nth(text.get(..offset)?.matches('\n').count())?;
    line.chars().find_map(|letter| match letter {
        '\u{2018}'..='\u{201e}' => Some("this line has a curly quote; write a straight one"),
        _ => (letter.is_whitespace() && !letter.is_ascii())
            .then_some("this line has a no-break space or the like; write a plain one"),
    })
}

impl Table {
    pub(super) fn parse(document: &Arc<Document>) -> Result<Self, Problem> {
        let parsed = DeTable::parse(&document.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let (advice, problem) =
                (advice_on_look_alikes(&document.text, span.start), document.at(span).problem(error.message()));
            advice.into_iter().fold(problem, Problem::help)
        })?;
        Self::convert(document, document.at(0..0), parsed.into_inner(), 0)
    }

    fn convert(document: &Arc<Document>, place: Place, table: DeTable<'_>, depth: usize) -> Result<Self, Problem> {
        let mut written: Vec<_> = table.into_iter().collect();
        written.sort_by_key(|(key, _)| key.span().start);
        let entries = written.into_iter().map(|(key, value)| {
            let key = Placed { place: document.at(key.span()), value: key.into_inner().into_owned() };
            Entry::convert(document, key, value, depth + 1)
        });
        Ok(Self { place, entries: entries.collect::<Result<_, _>>()? })
    }

    /// Lays `other` over this table, merging tables and replacing anything else.
    pub(super) fn overlay(&mut self, other: Self) {
        for new in other.entries {
            match (self.entries.iter_mut().find(|old| old.key.value == new.key.value), new) {
                (Some(Entry { item: Item::Table(old), .. }), Entry { item: Item::Table(new), .. }) => old.overlay(new),
                (Some(old), new) => *old = new,
                (None, new) => self.entries.push(new),
            }
        }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key.value == key)
    }

    /// Reads the value under `key`, if there is one.
    pub fn read<'a, T>(
        &'a self,
        key: &str,
        reader: impl FnOnce(&'a Entry) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.get(key).map(reader).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<bool, Problem> {
        Ok(self.read(key, Entry::boolean)?.unwrap_or(false))
    }

    pub fn paths(&self, key: &str) -> Result<Vec<Placed<String>>, Problem> {
        Ok(self.read(key, Entry::strings)?.unwrap_or_default())
    }

    /// Refuses any key that is not `known`. `title` names this table in the message.
    pub fn allow_only(&self, title: &str, known: &[&str]) -> Result<(), Problem> {
        let Some(Entry { key, .. }) = self.entries.iter().find(|entry| !known.contains(&entry.key.value.as_str()))
        else {
            return Ok(());
        };
        let problem = key.place.problem(format!("unknown key `{}` in {title}", key.value));
        Err(problem.suggest(&key.value, known.iter().copied(), format!("{title} takes {}", known.join(", "))))
    }

    /// The entry for whichever of `keys` is present. Two are an error.
    pub fn one_of(&self, keys: &[&str]) -> Result<Option<&Entry>, Problem> {
        let mut present = self.entries.iter().filter(|entry| keys.contains(&entry.key.value.as_str()));
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => {
                let message = format!("`{}` and `{}` exclude each other", first.key.value, second.key.value);
                Err(second.key.place.problem(message).help("keep one of them"))
            }
            (first, _) => Ok(first),
        }
    }

    pub(super) fn without(&self, keys: &[&str]) -> Self {
        let entries = self.entries.iter().filter(|entry| !keys.contains(&entry.key.value.as_str()));
        Self { place: self.place.clone(), entries: entries.cloned().collect() }
    }
}

impl Entry {
    fn convert(
        document: &Arc<Document>,
        key: Placed<String>,
        value: Spanned<DeValue<'_>>,
        depth: usize,
    ) -> Result<Self, Problem> {
        if depth > MAX_DEPTH {
            return Err(key.place.problem(format!("tables and lists nest deeper than the limit of {MAX_DEPTH}")));
        }
        let place = document.at(value.span());
        let out_of_range = || place.problem("this number is out of range");
        let item = match value.into_inner() {
            DeValue::String(text) => Item::Str(text.into_owned()),
            DeValue::Integer(int) => {
                Item::Int(i128::from_str_radix(int.as_str(), int.radix()).map_err(|_| out_of_range())?)
            }
            DeValue::Float(float) => Item::Float(float.as_str().parse().map_err(|_| out_of_range())?),
            DeValue::Boolean(flag) => Item::Bool(flag),
            DeValue::Datetime(_) => Item::Date,
            DeValue::Array(items) => Item::List(
                items
                    .into_iter()
                    .map(|item| Self::convert(document, key.clone(), item, depth + 1))
                    .collect::<Result<_, _>>()?,
            ),
            DeValue::Table(table) => Item::Table(Table::convert(document, place.clone(), table, depth)?),
        };
        Ok(Self { key, place, item })
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// A table that has only this value, under `key`.
    pub(super) fn alone_under(&self, key: &str) -> Table {
        let key = Placed { value: key.into(), place: self.place.clone() };
        Table { place: self.place.clone(), entries: vec![Self { key, ..self.clone() }] }
    }

    /// Says that this value must be `wanted`.
    pub fn must_be(&self, wanted: &str) -> Problem {
        self.place.problem(format!("`{}` must be {wanted}", self.key.value))
    }

    pub fn string(&self) -> Result<Placed<String>, Problem> {
        match &self.item {
            Item::Str(text) => Ok(Placed { value: text.clone(), place: self.place.clone() }),
            _ => Err(self.must_be("a string").help("put it in quotes")),
        }
    }

    pub fn text(&self) -> Result<String, Problem> {
        Ok(self.string()?.value)
    }

    /// A string, or a number as its digits.
    pub fn word(&self) -> Result<String, Problem> {
        match self.item {
            Item::Int(int) => Ok(int.to_string()),
            _ => self.text(),
        }
    }

    pub fn boolean(&self) -> Result<bool, Problem> {
        match self.item {
            Item::Bool(flag) => Ok(flag),
            _ => Err(self.must_be("true or false").help("write it without quotes")),
        }
    }

    pub fn integer(&self, least: u64, most: u64) -> Result<u64, Problem> {
        let whole = match self.item {
            Item::Int(int) => u64::try_from(int).ok(),
            // People write a million as 1e6.
            Item::Float(float) if float.fract() == 0.0 && (0.0..9e15).contains(&float) => Some(float as u64),
            _ => None,
        };
        whole
            .filter(|whole| (least..=most).contains(whole))
            .ok_or_else(|| self.must_be(&format!("a whole number from {least} to {most}")))
    }

    /// A finite number from `least` to `most`.
    pub fn number(&self, least: f64, most: f64) -> Result<f64, Problem> {
        let number = match self.item {
            Item::Int(int) => int as f64,
            Item::Float(float) if float.is_finite() => float,
            _ => return Err(self.must_be("a number")),
        };
        Some(number)
            .filter(|number| (least..=most).contains(number))
            .ok_or_else(|| self.must_be(&format!("a number from {least} to {most}")))
    }

    /// What the word stands for among `choices`.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Problem> {
        let (word, words) = (self.text()?, choices.iter().map(|(word, _)| *word));
        choices.iter().find(|(known, _)| *known == word).map(|(_, chosen)| *chosen).ok_or_else(|| {
            let all = words.clone().collect::<Vec<_>>().join(", ");
            self.must_be(&format!("one of {all}")).suggest(&word, words, "choose one of these")
        })
    }

    pub fn share(&self) -> Result<f64, Problem> {
        match self.item {
            Item::Int(int @ 0..=1) => Ok(int as f64),
            Item::Float(float) if (0.0..=1.0).contains(&float) => Ok(float),
            _ => Err(self.must_be("a number from 0 to 1").help("write 5% as 0.05")),
        }
    }

    pub fn duration(&self) -> Result<Duration, Problem> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let parsed = self.text().ok().and_then(|text| humantime::parse_duration(&text).ok());
        parsed.filter(|duration| (Duration::from_millis(1)..=YEAR).contains(duration)).ok_or_else(|| {
            self.must_be("a time from 1 ms to a year").help(r#"give its unit, as in "500ms", "10s", "5m" or "2h""#)
        })
    }

    pub fn bytes(&self) -> Result<u64, Problem> {
        let parsed = self.text().ok().and_then(|text| text.parse::<bytesize::ByteSize>().ok());
        parsed
            .map(|size| size.as_u64())
            .filter(|&bytes| bytes >= 1_000_000)
            .ok_or_else(|| self.must_be("a size of 1 MB or more").help(r#"give its unit, as in "512MiB" or "2GB""#))
    }

    pub fn list(&self) -> Result<&[Entry], Problem> {
        match &self.item {
            Item::List(items) => Ok(items),
            _ => Err(self.must_be("a list").help("put it in square brackets")),
        }
    }

    /// A list's items, or one value standing for a list of one.
    pub fn each(&self) -> &[Entry] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// A list of strings, or one string standing for a list of one.
    pub fn strings(&self) -> Result<Vec<Placed<String>>, Problem> {
        match &self.item {
            Item::List(items) => items.iter().map(Self::string).collect(),
            _ => Ok(vec![self.string()?]),
        }
    }

    pub fn table(&self) -> Result<&Table, Problem> {
        match &self.item {
            Item::Table(table) => Ok(table),
            _ => Err(self.must_be("a table")),
        }
    }
}
