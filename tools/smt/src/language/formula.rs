//! A script in its printed form, with what the relations need to know of it.
//!
//! Every term is a span of that text, so a follow-up is made by copying slices, without building or printing a tree.

use std::collections::HashSet;

use super::theory::PARTIAL;
use super::{Fault, Form, Kind, Polarity, Script, Term, Theories};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Sat,
    Unsat,
}

impl Status {
    pub(crate) fn named(word: &str) -> Option<Self> {
        [Self::Sat, Self::Unsat].into_iter().find(|status| word.eq_ignore_ascii_case(status.name()))
    }

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Sat { "sat" } else { "unsat" }
    }

    /// A [`framed`] text with another status.
    pub(crate) fn restated(text: &str, status: Option<Self>) -> String {
        let [old, new] =
            [Self::of_framed(text), status].map(|it| format!(":status {})", it.map_or("unknown", Self::name)));
        text.replacen(&old, &new, 1)
    }

    /// As [`framed`] has written it, without reading the rest.
    pub(crate) fn of_framed(text: &str) -> Option<Self> {
        Self::named(text.lines().take(3).find_map(|line| line.strip_prefix("(set-info :status "))?.strip_suffix(')')?)
    }
}

/// A whole script around the commands of `body`.
pub(crate) fn framed(logic: &str, status: Option<Status>, body: &str) -> String {
    let status = status.map_or("unknown", Status::name);
    ["(set-logic ", logic, ")\n(set-info :status ", status, ")\n", body, "(check-sat)\n"].concat()
}

#[derive(Debug)]
pub(crate) struct Formula {
    script: Script,
    pub polarities: Vec<Polarity>,
    pub logic: String,
    pub theories: Theories,
    /// What its header says.
    pub status: Option<Status>,
}

impl std::ops::Deref for Formula {
    type Target = Script;

    fn deref(&self) -> &Script {
        &self.script
    }
}

impl Formula {
    pub(crate) fn read(text: &str) -> Result<Self, Fault> {
        let written = Script::read(text)?;
        let moved = |fault: Fault| Fault::at(text, 0, format!("with its declarations moved to the top, {}", fault.why));
        let script = Script::read(written.print()).map_err(moved)?;
        let logic = written.logic.clone().unwrap_or_else(|| "ALL".into());
        let (polarities, theories) = (script.polarities(), Theories::of_logic(&logic));
        Ok(Self { script, polarities, logic, theories, status: written.status })
    }

    pub(crate) fn body(&self) -> &str {
        self.tree.text()
    }

    /// Those that some assertion depends on.
    pub(crate) fn used_terms(&self) -> impl DoubleEndedIterator<Item = (&Term, Polarity)> {
        self.terms.iter().zip(self.polarities.iter().copied()).filter(|(_, polarity)| *polarity != Polarity::Unused)
    }

    /// Whether a model of it may have to choose a value that the theories leave open, such as that of `(div 1 0)`.
    pub(crate) fn may_choose_open_values(&self) -> bool {
        let is_not_zero = |term: &Term| {
            let node = self.node(term);
            let number = node.item(1).filter(|_| node.head() == Some("-") && node.items().len() == 2).unwrap_or(node);
            matches!(number.kind(), Kind::Numeral | Kind::Decimal) && !number.text().trim_matches(['0', '.']).is_empty()
        };
        self.used_terms().any(|(term, _)| match term.form {
            Form::Operator("/" | "div" | "mod" | "rem") => !self.arguments(term).skip(1).all(is_not_zero),
            Form::Operator(name) => PARTIAL.contains(&name),
            _ => false,
        })
    }

    /// The names that some `let`, quantifier, pattern or definition binds.
    pub(crate) fn bound_names(&self) -> HashSet<&str> {
        self.binders.iter().filter_map(|&binder| self.tree.at(binder).symbol()).collect()
    }
}
