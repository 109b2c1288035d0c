//! Evaluates terms as they are written. None stands for a value that is not known.

use std::collections::HashMap;

use super::value::{Value, all};
use super::{bits, numbers, regex, strings};
use crate::language::spelling::{Escapes, standard_name};
use crate::language::{Kind, Sexp, deeper};

/// A count and not a clock, so that every machine gives up at the same point.
const FUEL: u64 = 2_000_000;
const MAX_CALL_DEPTH: u32 = 1_000;

#[derive(Clone)]
enum Meaning<'t> {
    /// With its parameters, if it may have any, and the escapes of the text that it is from.
    Function(Option<Sexp<'t>>, Sexp<'t>, Escapes),
    /// A constant that has been evaluated, or a function that the model leaves out.
    Settled(Option<Value>),
    Constructor,
    Selector(&'t str, usize),
}

type Scope<'t> = HashMap<&'t str, Vec<Option<Value>>>;

pub(super) struct Evaluator<'t> {
    meanings: HashMap<&'t str, Meaning<'t>>,
    scope: Scope<'t>,
    fuel: u64,
    call_depth: u32,
}

impl Default for Evaluator<'_> {
    fn default() -> Self {
        Self { meanings: HashMap::new(), scope: Scope::new(), fuel: FUEL, call_depth: 0 }
    }
}

impl<'t> Evaluator<'t> {
    /// A later definition prevails.
    pub(super) fn learn(&mut self, command: Sexp<'t>, escapes: Escapes) {
        let mut define = |name: Option<Sexp<'t>>, parameters, body: Option<Sexp<'t>>| {
            let function = body.map(|body| Meaning::Function(parameters, body, escapes));
            self.meanings.extend(name.and_then(Sexp::symbol).zip(function));
        };
        let lists = |position| command.item(position).into_iter().flat_map(Sexp::items);
        match command.head() {
            Some("define-fun" | "define-fun-rec") => define(command.item(1), command.item(2), command.item(4)),
            Some("define-const") => define(command.item(1), None, command.item(3)),
            Some("define-funs-rec") => {
                lists(1).zip(lists(2)).for_each(|(head, body)| define(head.item(0), head.item(1), Some(body)));
            }
            Some("declare-datatype") => command.item(2).into_iter().for_each(|body| self.learn_constructors(body)),
            Some("declare-datatypes") => lists(2).for_each(|body| self.learn_constructors(body)),
            Some("declare-fun" | "declare-const") => {
                let name = command.item(1).and_then(Sexp::symbol).unwrap_or_default();
                self.meanings.entry(name).or_insert(Meaning::Settled(None));
            }
            _ => {}
        }
    }

    fn learn_constructors(&mut self, body: Sexp<'t>) {
        for constructor in body.item(2).filter(|_| body.head() == Some("par")).unwrap_or(body).items() {
            let Some(name) = constructor.item(0).unwrap_or(constructor).symbol() else { continue };
            self.meanings.insert(name, Meaning::Constructor);
            let selectors = constructor.items().skip(1).enumerate();
            self.meanings
                .extend(selectors.filter_map(|(at, it)| Some((it.item(0)?.symbol()?, Meaning::Selector(name, at)))));
        }
    }

    pub(super) fn evaluate(&mut self, term: Sexp<'t>, escapes: Escapes) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(1 + cost_of_reading(term))?;
        let value = deeper(|| match (term.kind(), term.head()) {
            (Kind::Numeral | Kind::Decimal, _) => numbers::literal(term.text()),
            (Kind::Bits, _) => bits::literal(term.text()),
            (Kind::Text, _) => Some(Value::Text(escapes.decode(term.text()).into())),
            (Kind::Keyword, _) | (_, Some("forall" | "exists" | "lambda" | "match")) => None,
            (Kind::Symbol, _) | (_, Some("_" | "as")) => self.apply(term, Vec::new()),
            (_, Some("!")) => self.evaluate(term.item(1)?, escapes),
            (_, Some("let")) => {
                let bindings = term.item(1)?.items();
                let bindings = bindings.map(|it| Some((it.item(0)?.symbol()?, self.evaluate(it.item(1)?, escapes))));
                let bindings = bindings.collect::<Option<_>>()?;
                self.under(bindings, term.item(2)?, escapes)
            }
            (_, Some("ite")) => {
                let condition = self.evaluate(term.item(1)?, escapes)?.as_bool()?;
                self.evaluate(term.item(if condition { 2 } else { 3 })?, escapes)
            }
            (_, Some(connective @ ("and" | "or" | "=>"))) => {
                // The last two are false just where a conjunction of their arguments, some of them negated, is true.
                let last = term.items().len() - 1;
                let is_negated = |position| connective == "or" || (connective == "=>" && position == last);
                let arguments = term.items().enumerate().skip(1);
                let conjunction =
                    all(arguments.map(|(at, it)| Some(self.evaluate(it, escapes)?.as_bool()? != is_negated(at))));
                Some(Value::Bool(conjunction? == (connective == "and")))
            }
            _ => {
                let arguments = term.items().skip(1).map(|it| self.evaluate(it, escapes)).collect();
                self.apply(term.item(0)?, arguments)
            }
        })?;
        // Each use of a name copies its number.
        self.fuel = self.fuel.saturating_sub(value.words());
        Some(value)
    }

    fn under(&mut self, bindings: Vec<(&'t str, Option<Value>)>, body: Sexp<'t>, escapes: Escapes) -> Option<Value> {
        let names: Vec<_> = bindings.iter().map(|(name, _)| *name).collect();
        bindings.into_iter().for_each(|(name, value)| self.scope.entry(name).or_default().push(value));
        let value = self.evaluate(body, escapes);
        names.into_iter().for_each(|name| drop(self.scope.get_mut(name).and_then(Vec::pop)));
        value
    }

    fn apply(&mut self, head: Sexp<'t>, arguments: Vec<Option<Value>>) -> Option<Value> {
        let head = if head.head() == Some("as") { head.item(1)? } else { head };
        if let Some(bound) = head.symbol().and_then(|name| self.scope.get(name)?.last()) {
            return bound.clone();
        }
        let meaning = head.symbol().and_then(|name| self.meanings.get(name)).cloned();
        if let Some(Meaning::Function(parameters, body, escapes)) = meaning {
            return self.call(head.symbol()?, parameters, body, arguments, escapes);
        }
        let arguments: Vec<_> = arguments.into_iter().collect::<Option<_>>()?;
        self.fuel = self.fuel.checked_sub(arguments.iter().map(Value::weight).sum())?;
        match (meaning, &arguments[..]) {
            (Some(Meaning::Settled(value)), _) => value,
            (Some(Meaning::Constructor), _) => Value::data(head.symbol()?, arguments),
            (Some(Meaning::Selector(of, at)), [Value::Data(data)]) if data.constructor == of => {
                data.fields.get(at).cloned()
            }
            (Some(_), _) => None,
            (None, _) if head.head() == Some("_") => indexed(head, &arguments),
            (None, _) => self.operator(standard_name(head.symbol()?), &arguments),
        }
    }

    fn call(
        &mut self,
        name: &'t str,
        parameters: Option<Sexp<'t>>,
        body: Sexp<'t>,
        arguments: Vec<Option<Value>>,
        escapes: Escapes,
    ) -> Option<Value> {
        let names = parameters.into_iter().flat_map(Sexp::items).map(|parameter| parameter.item(0)?.symbol());
        let names: Vec<_> = names.collect::<Option<_>>()?;
        if names.len() != arguments.len() || self.call_depth == MAX_CALL_DEPTH {
            return None;
        }
        let (is_constant, outer) = (names.is_empty(), std::mem::take(&mut self.scope));
        self.call_depth += 1;
        let value = self.under(names.into_iter().zip(arguments).collect(), body, escapes);
        (self.scope, self.call_depth) = (outer, self.call_depth - 1);
        is_constant.then(|| self.meanings.insert(name, Meaning::Settled(value.clone())));
        value
    }

    fn operator(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let fuel = &mut self.fuel;
        Some(Value::Bool(match (name, arguments) {
            ("true" | "false", []) => name == "true",
            ("not", [Value::Bool(truth)]) => !truth,
            ("xor", _) => arguments.iter().try_fold(false, |odd, it| Some(odd != it.as_bool()?))?,
            ("=", _) => all(arguments.windows(2).map(|pair| pair[0].equals(&pair[1], fuel)))?,
            ("distinct", _) => {
                *fuel = fuel.checked_sub((arguments.len() as u64).pow(2))?;
                let pairs = (0..arguments.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
                all(pairs.map(|(a, b)| Some(!arguments[a].equals(&arguments[b], fuel)?)))?
            }
            ("const", [default]) => return Value::constant_array(default.clone()),
            ("select", [Value::Array(array), index]) => return array.select(index, fuel).cloned(),
            ("store", [Value::Array(array), index, value]) => return array.store(index, value, fuel),
            ("str.in_re", [Value::Text(text), Value::Language(language)]) => language.matches(text, fuel)?,
            // How z3 and cvc5 name the elements of a declared sort.
            (_, []) if name.contains("!val!") || name.starts_with('@') => return Value::data(name, Vec::new()),
            _ if name.starts_with("re.") || name == "str.to_re" => return regex::apply(name, &[], arguments),
            _ if name.starts_with("str.") => return strings::apply(name, arguments),
            (_, [Value::Bits(..), ..]) => return bits::apply(name, &[], arguments),
            _ => return numbers::apply(name, arguments, fuel),
        }))
    }
}

/// A literal is read anew each time that it is reached, and a number in a time that grows with the square of its length.
fn cost_of_reading(term: Sexp<'_>) -> u64 {
    let length = term.text().len() as u64;
    match term.kind() {
        Kind::Numeral | Kind::Decimal => (length / 20).pow(2),
        Kind::List if term.head() == Some("_") => (length / 20).pow(2),
        Kind::List => 0,
        _ => length / 32,
    }
}

fn indexed(head: Sexp<'_>, arguments: &[Value]) -> Option<Value> {
    let name = head.item(1)?.symbol()?;
    if let ("is", [Value::Data(data)]) = (name, arguments) {
        return Some(Value::Bool(head.item(2)?.symbol()? == data.constructor));
    }
    let indices: Vec<_> = head.items().skip(2).map(|index| index.index().ok()).collect::<Option<_>>()?;
    if name.starts_with("re.") {
        regex::apply(name, &indices, arguments)
    } else {
        bits::apply(name, &indices, arguments)
    }
}
