//! Makes a failing script smaller. The follow-ups are made anew from each smaller query, so they stay related.

mod edits;

use morphgrid_engine::host::Halt;

use crate::case::Setup;
use crate::dialect::Dialect;

/// Steps, unlike a clock, give the same script on every machine. Most tries are refused for their syntax at once, so a step
/// buys several.
const TRIES_PER_STEP: u64 = 4;
const TRIES_OF_A_HANG: u64 = 2_000;

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub statements: Vec<String>,
    pub ignores_errors: bool,
    /// Empty unless it adds or drops an index.
    pub change: String,
    pub query: String,
}

impl Draft {
    pub(crate) fn setup(&self) -> Setup {
        let script = String::from_iter(self.statements.iter().flat_map(|statement| [statement, ";\n"]));
        Setup { script: script.into(), ignores_errors: self.ignores_errors }
    }

    /// The query, the change, and then each statement.
    fn text(&mut self, position: usize) -> &mut String {
        match position {
            0 => &mut self.query,
            1 => &mut self.change,
            _ => &mut self.statements[position - 2],
        }
    }

    fn size(&self) -> usize {
        self.statements.iter().chain([&self.change, &self.query]).map(|text| text.len() + 1).sum()
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum Tried {
    Fails,
    Passes,
    Hangs,
}

type Test<'a> = dyn FnMut(&Draft) -> Result<Tried, Halt> + 'a;

struct Reducer<'a, 'b> {
    best: Draft,
    dialect: Dialect,
    tries: u64,
    test: &'a mut Test<'b>,
}

pub(crate) fn reduced(draft: Draft, dialect: Dialect, steps: u64, test: &mut Test<'_>) -> Result<Draft, Halt> {
    let mut reducer = Reducer { best: draft, dialect, tries: steps.saturating_mul(TRIES_PER_STEP), test };
    let mut size = usize::MAX;
    while reducer.best.size() < size {
        size = reducer.best.size();
        reducer.drop_statements()?;
        for position in [0, 1].into_iter().chain((2..2 + reducer.best.statements.len()).rev()) {
            reducer.shorten(position)?;
        }
    }
    Ok(reducer.best)
}

impl Reducer<'_, '_> {
    fn attempt(&mut self, smaller: Draft) -> Result<bool, Halt> {
        let tried = (self.test)(&smaller)?;
        // A user's data takes a while to load.
        let cost = if tried == Tried::Hangs { TRIES_OF_A_HANG } else { 1 + (smaller.size() as u64 >> 13) };
        self.tries = self.tries.saturating_sub(cost);
        (tried == Tried::Fails).then(|| self.best = smaller);
        Ok(tried == Tried::Fails)
    }

    /// In runs that halve, from the end, as later statements depend on earlier ones.
    fn drop_statements(&mut self) -> Result<(), Halt> {
        let mut length = self.best.statements.len().next_power_of_two();
        while length > 1 {
            length /= 2;
            let mut end = self.best.statements.len();
            while end > 0 && self.tries > 0 {
                let (mut smaller, start) = (self.best.clone(), end.saturating_sub(length));
                smaller.statements.drain(start..end);
                self.attempt(smaller)?;
                end = start;
            }
        }
        Ok(())
    }

    /// Goes through one text once, from its start.
    fn shorten(&mut self, position: usize) -> Result<(), Halt> {
        let mut reached = 0;
        'texts: while self.tries > 0 {
            let text = self.best.text(position).clone();
            for edit in edits::of(&text, self.dialect).into_iter().filter(|edit| edit.start() >= reached) {
                let (mut smaller, shorter) = (self.best.clone(), edit.applied_to(&text));
                if self.tries > 0 && edits::keeps_it_determinate(&text, &shorter, self.dialect) {
                    *smaller.text(position) = shorter;
                    if self.attempt(smaller)? {
                        reached = edit.start();
                        continue 'texts;
                    }
                }
            }
            break;
        }
        Ok(())
    }
}
