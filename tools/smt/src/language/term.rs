//! Terms, with their sorts and what their names stand for.

use std::ops::Range;

use super::script::{Checker, Function};
use super::sort::{ARRAY, SEQ};
use super::spelling::{self, Escapes};
use super::{Fault, Kind, Sexp, Sort, deeper, theory};

#[derive(Debug)]
pub(crate) struct Term {
    pub node: u32,
    pub sort: Sort,
    pub form: Form,
    pub(super) arguments: Range<u32>,
}

/// Numbers are positions among the script's terms, or its constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Literal,
    /// A declared one.
    Constant(u32),
    /// With its term, if `let` binds it.
    Variable(Option<u32>),
    /// Of one of the script's functions, with the body if it has one and is not recursive.
    Call(Option<u32>),
    Constructor,
    Operator(&'static str),
    /// A `let`, a quantifier or an annotation. Its one argument is its body.
    Wrapper,
    /// The subject, and then each case's body.
    Match,
}

impl<'t> Checker<'t> {
    pub(super) fn term_of(&mut self, node: Sexp<'t>, wanted: &Sort) -> Result<u32, Fault> {
        self.term_under(Vec::new(), node, wanted)
    }

    pub(super) fn term_under(
        &mut self,
        variables: Vec<(Sexp<'t>, Sort)>,
        node: Sexp<'t>,
        wanted: &Sort,
    ) -> Result<u32, Fault> {
        let term = self.under(variables.into_iter().map(|(name, sort)| (name, sort, None)).collect(), node)?;
        match &self.terms[term as usize].sort {
            given if wanted.takes(given, &mut Vec::new()) => Ok(term),
            given => Err(node.fault(format!("expected a term of sort {wanted}, and this is {given}"))),
        }
    }

    pub(super) fn under(
        &mut self,
        variables: Vec<(Sexp<'t>, Sort, Option<u32>)>,
        body: Sexp<'t>,
    ) -> Result<u32, Fault> {
        for (name, sort, term) in &variables {
            self.symbols.push(name.id);
            self.binders.push(name.id);
            self.variables.entry(name.name()?).or_default().push((sort.clone(), *term));
        }
        let body = self.term(body)?;
        for (name, ..) in variables {
            self.variables.get_mut(name.name()?).and_then(Vec::pop);
        }
        Ok(body)
    }

    pub(super) fn sorted_variables(&mut self, list: Sexp<'t>) -> Result<Vec<(Sexp<'t>, Sort)>, Fault> {
        let variables = list.list()?.into_iter().map(|variable| {
            let [name, sort] = variable.shaped("(NAME SORT)")?;
            Ok((name, self.sort(sort, &[])?))
        });
        variables.collect()
    }

    pub(super) fn add(&mut self, node: Sexp<'t>, sort: Sort, form: Form, arguments: &[u32]) -> u32 {
        let first = self.arguments.len() as u32;
        self.arguments.extend(arguments);
        self.terms.push(Term { node: node.id, sort, form, arguments: first..first + arguments.len() as u32 });
        self.terms.len() as u32 - 1
    }

    pub(super) fn term(&mut self, node: Sexp<'t>) -> Result<u32, Fault> {
        deeper(|| {
            let body = match (node.kind(), node.head()) {
                (Kind::Symbol, _) | (_, Some("_" | "as")) => return self.application(node, node, &[]),
                (_, Some("match")) => return self.matching(node),
                (_, Some("let")) => self.binding(node)?,
                (_, Some("!")) => self.annotated(node)?,
                (_, Some("forall" | "exists")) => {
                    let [_, variables, body] = node.shaped("(QUANTIFIER ((NAME SORT)…) TERM)")?;
                    let variables = self.sorted_variables(variables)?;
                    self.term_under(variables, body, &Sort::Bool)?
                }
                (_, Some("lambda")) => return Err(node.fault("`lambda` is not part of SMT-LIB 2.6")),
                (Kind::List, _) => {
                    let head = node.item(0).ok_or_else(|| node.fault("expected a term"))?;
                    let arguments = node.items().skip(1).map(|it| self.term(it)).collect::<Result<Vec<_>, _>>()?;
                    return self.application(node, head, &arguments);
                }
                _ => return self.literal(node),
            };
            let sort = self.terms[body as usize].sort.clone();
            Ok(self.add(node, sort, Form::Wrapper, &[body]))
        })
    }

    fn literal(&mut self, node: Sexp<'t>) -> Result<u32, Fault> {
        let text = node.text();
        let sort = match node.kind() {
            Kind::Numeral => self.numerals.clone(),
            Kind::Decimal => Sort::Real,
            Kind::Bits => Sort::BitVec((text.len() as u32 - 2) * if text.starts_with("#x") { 4 } else { 1 }),
            Kind::Text => Sort::String,
            _ => return Err(node.fault("expected a term")),
        };
        // In another logic the numeral would be an integer.
        if node.kind() == Kind::Numeral && sort == Sort::Real {
            self.respelled.insert(node.id, format!("{text}.0"));
        }
        if sort == Sort::String && !spelling::is_plain(text) {
            let literal = Escapes::Standard.encode(&self.escapes.decode(text));
            self.respelled.insert(node.id, literal.ok_or_else(|| node.fault("it holds a character past U+2FFFF"))?);
        }
        Ok(self.add(node, sort, Form::Literal, &[]))
    }

    /// Gives the body. The terms are read before any of the names is bound.
    fn binding(&mut self, node: Sexp<'t>) -> Result<u32, Fault> {
        let [_, bindings, body] = node.shaped("(let ((NAME TERM)…) TERM)")?;
        let variables = bindings.list()?.into_iter().map(|binding| {
            let [name, value] = binding.shaped("(NAME TERM)")?;
            let term = self.term(value)?;
            Ok((name, self.terms[term as usize].sort.clone(), Some(term)))
        });
        let variables = variables.collect::<Result<_, Fault>>()?;
        self.under(variables, body)
    }

    fn annotated(&mut self, node: Sexp<'t>) -> Result<u32, Fault> {
        let first = self.terms.len();
        let body = self.term(node.item(1).ok_or_else(|| node.fault("expected (! TERM ATTRIBUTE…)"))?)?;
        for (key, value) in node.items().skip(2).zip(node.items().skip(3)) {
            match key.text() {
                ":named" if self.are_closed(node, first) => self.label(value, body)?,
                ":pattern" => value.list()?.into_iter().try_for_each(|trigger| self.term(trigger).map(drop))?,
                ":no-pattern" => self.term(value).map(drop)?,
                _ => {}
            }
        }
        Ok(body)
    }

    /// Whether the terms from `first` on use no variable that is bound around them. The standard names only such terms.
    fn are_closed(&self, around: Sexp<'t>, first: usize) -> bool {
        let variables = self.terms[first..].iter().filter(|term| matches!(term.form, Form::Variable(_)));
        let mut names = variables.filter_map(|term| around.tree().at(term.node).symbol());
        names.all(|name| self.variables.get(name).is_none_or(Vec::is_empty))
    }

    fn application(&mut self, node: Sexp<'t>, mut head: Sexp<'t>, arguments: &[u32]) -> Result<u32, Fault> {
        let (mut declared, given) =
            (None, Vec::from_iter(arguments.iter().map(|&it| self.terms[it as usize].sort.clone())));
        if head.head() == Some("as") {
            let [_, name, sort] = head.shaped("(as NAME SORT)")?;
            (head, declared) = (name, Some(self.sort(sort, &[])?));
        }
        let Function { parameters, result, form } = self.meaning(head, &given, declared.as_ref())?;
        let mut known = Vec::new();
        let fits = parameters.len() == given.len()
            && parameters.iter().zip(&given).all(|(wanted, given)| wanted.takes(given, &mut known))
            && declared.is_none_or(|declared| result.takes(&declared, &mut known));
        let result = result.with(&known).filter(|_| fits).ok_or_else(|| match fits {
            true => head.fault(format!("the sort of `{0}` is not known here: write (as {0} SORT)", head.brief())),
            false => unfit(head, &given),
        })?;
        Ok(self.add(node, result, form, arguments))
    }

    /// An operator's parameters are the `given` ones, once it is seen to take them.
    fn meaning(&mut self, head: Sexp<'t>, given: &[Sort], declared: Option<&Sort>) -> Result<Function, Fault> {
        let taking = |result: Option<Sort>, form| {
            Ok(Function { parameters: given.into(), result: result.ok_or_else(|| unfit(head, given))?, form })
        };
        if head.head() == Some("_") {
            let (result, form) = self.indexed(head, given)?;
            return taking(result, form);
        }
        let name = head.name()?;
        if let Some((sort, term)) = self.variables.get(name).and_then(|bound| bound.last()).cloned() {
            self.symbols.push(head.id);
            return Ok(Function { parameters: Vec::new(), result: sort, form: Form::Variable(term) });
        }
        if let Some(function) = self.functions.get(name).cloned() {
            self.symbols.push(head.id);
            return Ok(function);
        }
        if let Some(operator) = theory::operator(spelling::standard_name(name), 0) {
            (operator.name != name).then(|| self.respelled.insert(head.id, operator.name.into()));
            return taking(operator.result(&[], given), Form::Operator(operator.name));
        }
        if let Some((constructor, tester)) = name.strip_prefix("is-").and_then(|it| Some((it, self.tester(it)?))) {
            self.respelled.insert(head.id, format!("(_ is |{constructor}|)"));
            return Ok(tester);
        }
        match (name, declared.and_then(|it| it.arguments_of(ARRAY).or(it.arguments_of(SEQ))), declared) {
            ("const", Some([_, value]), Some(array)) => {
                Ok(Function { parameters: vec![value.clone()], result: array.clone(), form: Form::Literal })
            }
            ("seq.empty", Some([_]), _) if given.is_empty() => taking(declared.cloned(), Form::Literal),
            _ => taking(Some(self.negative_number(head)?), Form::Literal),
        }
    }

    /// `-1` is a symbol by the standard, and a number to z3.
    fn negative_number(&mut self, atom: Sexp<'t>) -> Result<Sort, Fault> {
        let are_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
        let number = atom.text().strip_prefix('-').filter(|it| it.splitn(2, '.').all(are_digits));
        let number = number.ok_or_else(|| atom.fault(format!("unknown symbol `{}`", atom.brief())))?;
        self.respelled.insert(atom.id, format!("(- {number})"));
        Ok(if number.contains('.') { Sort::Real } else { self.numerals.clone() })
    }

    fn indexed(&mut self, head: Sexp<'t>, given: &[Sort]) -> Result<(Option<Sort>, Form), Fault> {
        let unknown = || head.fault(format!("unknown symbol `{}`", head.brief()));
        let name = head.item(1).and_then(Sexp::symbol).ok_or_else(unknown)?;
        match (name, head.exactly()) {
            ("is", Some([_, _, constructor])) => {
                let tester = self.tester(constructor.name()?).ok_or_else(unknown)?;
                self.symbols.push(constructor.id);
                let fits = matches!(given, [subject] if tester.parameters[0].takes(subject, &mut Vec::new()));
                return Ok((fits.then_some(Sort::Bool), tester.form));
            }
            ("char", Some(_)) => return Ok((given.is_empty().then_some(Sort::String), Form::Literal)),
            _ => {}
        }
        let indices = head.items().skip(2).map(Sexp::index).collect::<Result<Vec<_>, _>>()?;
        let is_bits =
            name.strip_prefix("bv").is_some_and(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
        if let (true, &[width @ (1..)]) = (is_bits, &indices[..]) {
            return Ok((given.is_empty().then_some(Sort::BitVec(width)), Form::Literal));
        }
        let operator = theory::operator(name, indices.len()).ok_or_else(unknown)?;
        Ok((operator.result(&indices, given), Form::Operator(operator.name)))
    }
}

fn unfit(head: Sexp<'_>, given: &[Sort]) -> Fault {
    let sorts = given.iter().take(8).map(Sort::to_string).collect::<Vec<_>>().join(" ");
    head.fault(match given {
        [] => format!("`{}` needs arguments, or is of another sort", head.brief()),
        _ => format!("`{}` does not take arguments of the sorts ({sorts})", head.brief()),
    })
}
