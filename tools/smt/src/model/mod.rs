//! Checks a solver's model by evaluating the formula in it.
//!
//! A value may be unknown: that of a quantifier, a float, a division by zero, or a constant that the model leaves out.
//! A model is invalid only if an assertion is false whatever those are.

mod bits;
mod evaluate;
mod numbers;
mod regex;
mod strings;
#[cfg(test)]
mod tests;
mod value;

use morphgrid_engine::text::clipped;

use crate::language::spelling::Escapes;
use crate::language::{Sexp, Tree};
use evaluate::Evaluator;
use value::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Validity {
    Valid,
    /// With what shows that.
    Invalid(String),
    Unknown,
}

pub(crate) struct Model {
    tree: Tree,
    escapes: Escapes,
}

impl Model {
    /// From the answer to `get-model`.
    pub(crate) fn read(text: &str, escapes: Escapes) -> Option<Self> {
        Some(Self { tree: Tree::read(text).ok()?, escapes })
    }

    fn definitions(&self) -> impl Iterator<Item = Sexp<'_>> {
        self.tree.roots().flat_map(Sexp::items).filter(|item| item.head() == Some("define-fun"))
    }

    pub(crate) fn check(&self, commands: &[Sexp<'_>], escapes: Escapes) -> Validity {
        let mut evaluator = Evaluator::default();
        self.definitions().for_each(|definition| evaluator.learn(definition, self.escapes));
        commands.iter().for_each(|&command| evaluator.learn(command, escapes));
        // A recursive definition is an axiom too, and one that may have no model.
        let mut is_certain = !commands.iter().filter_map(|it| it.head()).any(|head| head.ends_with("-rec"));
        for assertion in commands.iter().filter(|it| it.head() == Some("assert")).filter_map(|it| it.item(1)) {
            match evaluator.evaluate(assertion, escapes) {
                Some(Value::Bool(false)) => {
                    return self.refuted(&format!("it makes this assertion false: {}", clipped(assertion.text(), 400)));
                }
                value => is_certain &= value.is_some(),
            }
        }
        if is_certain { Validity::Valid } else { Validity::Unknown }
    }

    pub(crate) fn refuted(&self, why: &str) -> Validity {
        let words = |definition: Sexp<'_>| definition.text().split('\n').map(str::trim).collect::<Vec<_>>().join(" ");
        let mut definitions: Vec<_> = self.definitions().map(words).collect();
        definitions.sort();
        Validity::Invalid(format!("{why}\nThe model is\n{}", clipped(&definitions.join("\n"), 2_000)))
    }

    /// Assertions that give the declared constants their values, where those are plain numbers, bits or floats.
    pub(crate) fn as_assertions(&self, commands: &[Sexp<'_>]) -> String {
        let declarations = commands.iter().filter(|it| matches!(it.head(), Some("declare-fun" | "declare-const")));
        let declared: std::collections::HashSet<_> = declarations.filter_map(|it| it.item(1)?.symbol()).collect();
        let assertions = self.definitions().filter_map(|definition| {
            let [_, name, parameters, sort, value] = definition.exactly()?;
            let is_plain = (matches!(sort.text(), "Bool" | "Int" | "Real" | "RoundingMode")
                || sort.head() == Some("_"))
                && (value.items().len() == 0 || matches!(value.head(), Some("-" | "/" | "fp" | "_")));
            (is_plain && parameters.items().len() == 0 && declared.contains(name.symbol()?))
                .then(|| format!("(assert (= {} {}))\n", name.text(), value.text()))
        });
        assertions.collect()
    }
}
