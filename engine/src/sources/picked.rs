//! The cases that come before the others: a corpus's, and then those that a strategy has chosen.

use std::collections::BTreeMap;
use std::sync::RwLock;

use super::{Sources, cases};
use crate::campaign::{SourcesKind, SourcesSpec};
use crate::corpus::Corpus;
use crate::draws::Draws;
use crate::files::{CORPUS, Files};
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::strategy::Pick;
use crate::value::Value;

pub(crate) struct Picked {
    corpus: Vec<Value>,
    /// By index, as far as tasks have brought them. Absent without a strategy.
    picks: Option<RwLock<BTreeMap<u64, Pick>>>,
    may_shrink: bool,
}

pub(super) fn corpus(files: &dyn Files) -> Result<Vec<Value>, Halt> {
    if !files.upload().contains(CORPUS) {
        return Ok(Vec::new());
    }
    let corpus = Corpus::read(&files.read(CORPUS)?);
    Ok(corpus.map_err(|why| Halt::Unusable(format!("cannot read the corpus: {why}")))?.cases().collect())
}

impl Picked {
    pub(crate) fn new(spec: &SourcesSpec, files: &dyn Files) -> Result<Self, Halt> {
        let comes_first = spec.corpus.is_some() && !matches!(spec.kind, SourcesKind::Corpus);
        Ok(Self {
            corpus: if comes_first { corpus(files)? } else { Vec::new() },
            picks: spec.strategy.as_ref().map(|_| RwLock::default()),
            may_shrink: spec.shrink,
        })
    }

    pub(crate) fn corpus_cases(&self) -> u64 {
        self.corpus.len() as u64
    }

    pub(crate) fn learn(&self, picks: &BTreeMap<u64, Pick>) {
        self.picks.iter().for_each(|known| known.write().expect("a panic aborts").extend(picks.clone()));
    }

    fn at(&self, index: u64) -> Option<Pick> {
        match self.corpus.get(index as usize) {
            Some(case) => Some(Pick::Case(case.clone())),
            None => self.picks.as_ref()?.read().expect("a panic aborts").get(&index).cloned(),
        }
    }

    pub(crate) fn draws(&self, index: u64) -> Option<Draws> {
        self.picks.as_ref()?;
        if let Pick::Tape(numbers) = self.at(index)? { Some(Draws::replaying(&numbers)) } else { None }
    }

    /// As [`Sources::make`], with `others` for whatever is not given whole.
    pub(crate) fn make(&self, all: &mut [Group], others: &dyn Sources, host: &mut dyn Host) -> Result<(), Halt> {
        if self.corpus.is_empty() && self.picks.is_none() {
            return others.make(all, host);
        }
        for case in all.iter_mut() {
            if let Some(Pick::Case(value)) = self.at(case.index) {
                cases::give(&value, self.may_shrink, case);
            }
        }
        all.split_mut(|case| !case.sources.is_empty())
            .filter(|it| !it.is_empty())
            .try_for_each(|it| others.make(it, host))
    }
}
