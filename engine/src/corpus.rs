//! Cases that are kept under a name, and how a campaign finds those that are worth keeping.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::group::Group;
use crate::hash;
use crate::measures::Measures;
use crate::value::Value;

pub const MAX_CASES: usize = 100_000;
pub const MAX_CASE_BYTES: usize = 1 << 20;
pub const MAX_BYTES: usize = 256 << 20;
const MAX_NAME_BYTES: usize = 100;
const MOST_REASONS: usize = 65_536;
/// Nearly every input covers some cell of a network's, so a fixed sample of the cells stands for all.
const MOST_CELLS: usize = 256;

pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(format!(
        "a corpus's name has up to {MAX_NAME_BYTES} letters, digits, `-`, `_` and `.`, and begins with a letter or digit"
    ))
}

/// Distinct cases in JSON, the shortest first, so that the same cases always make the same corpus.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Corpus(BTreeSet<(usize, String)>);

impl Corpus {
    /// Reads JSON Lines.
    pub fn read(lines: &[u8]) -> Result<Self, String> {
        let text = std::str::from_utf8(lines).map_err(|_| "it is not UTF-8")?;
        let case = |(number, line)| Value::from_json(line).map_err(|why| format!("line {number}: {why}"));
        (1..).zip(text.lines()).map(case).collect()
    }

    pub fn write(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(_, json)| [json.as_str(), "\n"]).collect::<String>().into_bytes()
    }

    pub fn cases(&self) -> impl Iterator<Item = Value> {
        self.0.iter().map(|(_, json)| Value::from_json(json).expect("it was written from a value"))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(length, _)| length + 1).sum()
    }

    pub fn add(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.retain(|case| !other.0.contains(case));
    }

    pub fn keep_those_in(&mut self, other: &Self) {
        self.0.retain(|case| other.0.contains(case));
    }

    /// Says whether any had to go. Done after each `add`, it keeps the same cases in any order of those.
    pub fn keep_shortest(&mut self, most_cases: usize, most_bytes: usize) -> bool {
        let (before, mut bytes) = (self.len(), self.bytes());
        while self.len() > most_cases || bytes > most_bytes {
            bytes -= self.0.pop_last().map_or(0, |(length, _)| length + 1);
        }
        self.len() < before
    }

    pub fn check_size(&self) -> Result<(), String> {
        match self.len() > MAX_CASES || self.bytes() > MAX_BYTES {
            true => Err(format!("a corpus has at most {MAX_CASES} cases and {} MiB", MAX_BYTES >> 20)),
            false => Ok(()),
        }
    }
}

impl FromIterator<Value> for Corpus {
    fn from_iter<I: IntoIterator<Item = Value>>(cases: I) -> Self {
        Self(cases.into_iter().map(|case| case.to_json()).map(|json| (json.len(), json)).collect())
    }
}

impl Extend<Value> for Corpus {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, cases: I) {
        self.0.extend(Self::from_iter(cases).0);
    }
}

impl Serialize for Corpus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.cases())
    }
}

impl<'de> Deserialize<'de> for Corpus {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Value>::deserialize(deserializer)?.into_iter().collect())
    }
}

/// Whether a follow-up could stand as a source. A tool's follow-ups need not have the form of its sources.
pub fn is_like(followup: &Value, source: &Value) -> bool {
    match (followup, source) {
        (Value::Dict(ours), Value::Dict(theirs)) => {
            ours.len() == theirs.len() && ours.iter().all(|(key, _)| theirs.iter().any(|(other, _)| key == other))
        }
        _ => followup.type_name() == source.type_name() || followup.as_f64().and(source.as_f64()).is_some(),
    }
}

/// For each thing covered or killed, the earliest group that did it. It merges exactly and in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keepsakes {
    /// These two give a rank, by the hash of the thing.
    reasons: BTreeMap<u64, u64>,
    cells: BTreeMap<u64, u64>,
    /// By rank. One that is too large has no values.
    cases: BTreeMap<u64, Vec<Value>>,
}

impl Keepsakes {
    /// For a group whose calls were traced.
    pub fn note_reach(&mut self, relation: u64, group: &Group) {
        for (call, reach) in group.reach.iter().enumerate() {
            let keys = reach.iter().map(|&probe| hash::fold(1, probe.into()));
            self.note(false, keys, (relation, call.checked_sub(group.sources.len())), group);
        }
    }

    pub(crate) fn note_kill(&mut self, mutant: u64, relation: u64, group: &Group) {
        self.note(false, [hash::fold(2, mutant)].into_iter(), (relation, None), group);
    }

    /// `measures` are of this group alone.
    pub(crate) fn note_cells(&mut self, measures: &Measures, relation: u64, group: &Group) {
        let cells = measures.cells.iter().flat_map(|(name, marks)| {
            let criterion = hash::of_bytes(name.as_bytes());
            marks.iter().map(move |cell| hash::fold(criterion, cell))
        });
        let keys = cells.chain(measures.patterns.values().flat_map(|sketch| sketch.iter()));
        self.note(true, keys, (relation, group.followups.len().checked_sub(1)), group);
    }

    fn note(&mut self, are_cells: bool, keys: impl Iterator<Item = u64>, at: (u64, Option<usize>), group: &Group) {
        let (relation, followup) = at;
        // The limits on indices and relations leave ten bits for the call.
        let rank = group.index << 24 | relation << 10 | followup.map_or(0, |it| (it as u64 + 1).min(1023));
        let (firsts, most) = if are_cells { (&mut self.cells, MOST_CELLS) } else { (&mut self.reasons, MOST_REASONS) };
        if keys.filter(|&key| offer(firsts, most, key, rank)).count() > 0 {
            let is_fit = |it: &&Value| group.sources.first().is_some_and(|source| is_like(it, source));
            let cases = group.sources.iter().chain(followup.and_then(|it| group.followups.get(it)).filter(is_fit));
            let fits = cases.clone().all(|case| case.size() <= MAX_CASE_BYTES);
            self.cases.entry(rank).or_insert_with(|| cases.filter(|_| fits).cloned().collect());
        }
    }

    pub(crate) fn merge(&mut self, mut other: Self) {
        other.reasons.into_iter().for_each(|(key, rank)| _ = offer(&mut self.reasons, MOST_REASONS, key, rank));
        other.cells.into_iter().for_each(|(key, rank)| _ = offer(&mut self.cells, MOST_CELLS, key, rank));
        self.cases.append(&mut other.cases);
        self.tidy();
    }

    /// Drops the cases that earlier ones have displaced.
    pub fn tidy(&mut self) {
        let ranks = BTreeSet::from_iter(self.reasons.values().chain(self.cells.values()));
        self.cases.retain(|rank, _| ranks.contains(rank));
    }

    pub fn cases(&self) -> impl Iterator<Item = &Value> {
        self.cases.values().flatten()
    }

    pub fn too_large(&self) -> usize {
        self.cases.values().filter(|cases| cases.is_empty()).count()
    }
}

/// Keeps the lowest keys, each with its lowest rank, and says whether this offer stands.
fn offer(firsts: &mut BTreeMap<u64, u64>, most: usize, key: u64, rank: u64) -> bool {
    let has_room = firsts.len() < most || firsts.last_key_value().is_some_and(|(&last, _)| key <= last);
    let stands = has_room && firsts.get(&key).is_none_or(|&known| rank < known);
    if stands && firsts.insert(key, rank).is_none() && firsts.len() > most {
        firsts.pop_last();
    }
    stands
}
