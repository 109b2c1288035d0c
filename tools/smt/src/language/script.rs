//! A script's commands up to its first `check-sat`, with their sorts checked.

use std::collections::HashMap;
use std::ops::Range;

use super::sort::SortName;
use super::spelling::Escapes;
use super::{Fault, Form, Sexp, Sort, Status, Term, Theories, Tree};

/// In the order in which they can always be put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Declaration,
    Definition,
    Assertion,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub role: Role,
    pub node: u32,
    /// What an assertion asserts. A definition has one only if it is a `:named` term, and `node` is then its label.
    pub term: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Constant {
    /// Its name where it is declared.
    pub node: u32,
    pub sort: Sort,
}

/// What checking finds out.
#[derive(Debug, Default)]
pub(crate) struct Parts {
    pub logic: Option<String>,
    pub status: Option<Status>,
    pub commands: Vec<Command>,
    /// Each comes after its arguments, and after the terms that its names stand for.
    pub terms: Vec<Term>,
    pub(super) arguments: Vec<u32>,
    pub constants: Vec<Constant>,
    /// The atoms that are the script's own names, where they are bound and where they are used.
    pub symbols: Vec<u32>,
    /// Those of them that bind a variable.
    pub binders: Vec<u32>,
    pub(super) recursive_bodies: Vec<u32>,
    /// Nodes that the standard spells otherwise.
    pub(super) respelled: HashMap<u32, String>,
}

#[derive(Debug)]
pub(crate) struct Script {
    pub tree: Tree,
    parts: Parts,
}

impl std::ops::Deref for Script {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Script {
    pub(crate) fn read(text: impl Into<String>) -> Result<Self, Fault> {
        let tree = Tree::read(text)?;
        let mut checker = Checker::new(Escapes::of(&tree));
        for command in tree.roots() {
            if checker.command(command)?.is_break() {
                break;
            }
        }
        let mut parts = checker.parts;
        parts.symbols.sort_unstable();
        parts.symbols.dedup();
        Ok(Self { tree, parts })
    }

    pub(crate) fn node(&self, term: &Term) -> Sexp<'_> {
        self.tree.at(term.node)
    }

    pub(crate) fn arguments(&self, term: &Term) -> impl DoubleEndedIterator<Item = &Term> + ExactSizeIterator + Clone {
        self.positions_of_arguments(term).iter().map(|&position| &self.terms[position as usize])
    }

    pub(super) fn positions_of_arguments(&self, term: &Term) -> &[u32] {
        let Range { start, end } = term.arguments;
        &self.parts.arguments[start as usize..end as usize]
    }

    /// Each command with its term.
    pub(crate) fn assertions(&self) -> impl Iterator<Item = (Sexp<'_>, &Term)> {
        let assertions = self.commands.iter().filter(|command| command.role == Role::Assertion);
        assertions.filter_map(|command| Some((self.tree.at(command.node), &self.terms[command.term? as usize])))
    }
}

#[derive(Clone)]
pub(super) struct Function {
    pub parameters: Vec<Sort>,
    pub result: Sort,
    pub form: Form,
}

pub(super) struct Checker<'t> {
    parts: Parts,
    pub escapes: Escapes,
    /// Real in a logic that has no integers.
    pub numerals: Sort,
    pub sorts: HashMap<&'t str, SortName>,
    pub functions: HashMap<&'t str, Function>,
    /// The innermost comes last. One that `let` binds has its term.
    pub variables: HashMap<&'t str, Vec<(Sort, Option<u32>)>>,
}

impl std::ops::Deref for Checker<'_> {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl std::ops::DerefMut for Checker<'_> {
    fn deref_mut(&mut self) -> &mut Parts {
        &mut self.parts
    }
}

type Flow = std::ops::ControlFlow<()>;

impl<'t> Checker<'t> {
    fn new(escapes: Escapes) -> Self {
        let (sorts, functions, variables) = Default::default();
        Self { parts: Parts::default(), escapes, numerals: Sort::Int, sorts, functions, variables }
    }

    fn command(&mut self, node: Sexp<'t>) -> Result<Flow, Fault> {
        let name =
            node.head().ok_or_else(|| node.fault(format!("expected a command, and found `{}`", node.brief())))?;
        match name {
            "check-sat" | "exit" => return Ok(Flow::Break(())),
            "check-sat-assuming" => {
                let [_, assumptions] = node.shaped("(check-sat-assuming (LITERAL…))")?;
                assumptions.list()?.into_iter().try_for_each(|literal| self.assert(node, literal))?;
                return Ok(Flow::Break(()));
            }
            "assert" => self.assert(node, node.shaped::<2>("(assert TERM)")?[1])?,
            "set-logic" => {
                let logic = node.shaped::<2>("(set-logic NAME)")?[1];
                let has_only_reals = Theories::of_logic(logic.name()?).has_only_reals();
                let numerals = if has_only_reals { Sort::Real } else { Sort::Int };
                // It is printed first, and would then change the sorts of the earlier numerals.
                if numerals != self.numerals && !self.terms.is_empty() {
                    return Err(node.fault("`set-logic` must come before any term"));
                }
                self.numerals = numerals;
                self.logic = Some(logic.text().into());
            }
            "set-info" if node.item(1).is_some_and(|key| key.text() == ":status") => {
                self.status = node.item(2).and_then(Sexp::symbol).and_then(Status::named);
            }
            "set-info" | "set-option" | "echo" | "push" => {}
            _ if name.starts_with("get-") => {}
            "pop" | "reset" | "reset-assertions" => {
                return Err(node.fault(format!("`{name}` before the first `check-sat` is not supported")));
            }
            _ => {
                let role = self.introduce(name, node)?;
                self.commands.push(Command { role, node: node.id, term: None });
            }
        }
        Ok(Flow::Continue(()))
    }

    fn assert(&mut self, command: Sexp<'t>, term: Sexp<'t>) -> Result<(), Fault> {
        let term = Some(self.term_of(term, &Sort::Bool)?);
        self.commands.push(Command { role: Role::Assertion, node: command.id, term });
        Ok(())
    }

    fn introduce(&mut self, command: &str, node: Sexp<'t>) -> Result<Role, Fault> {
        match command {
            "declare-sort" => {
                let name = node.item(1).ok_or_else(|| node.fault("expected (declare-sort NAME ARITY)"))?;
                self.declare_sort(name, node.item(2).map_or(Ok(0), Sexp::index)? as usize)?;
            }
            "define-sort" => {
                let [_, name, parameters, sort] = node.shaped("(define-sort NAME (PARAMETER…) SORT)")?;
                let parameters = self.sort_parameters(parameters)?;
                let sort = self.sort(sort, &parameters)?;
                self.name_sort(name, (parameters.len(), sort))?;
            }
            "declare-const" => {
                let [_, name, sort] = node.shaped("(declare-const NAME SORT)")?;
                self.declare(name, &[], sort)?;
            }
            "declare-fun" => {
                let [_, name, parameters, sort] = node.shaped("(declare-fun NAME (SORT…) SORT)")?;
                self.declare(name, &parameters.list()?, sort)?;
            }
            "declare-datatype" => self.datatype(node)?,
            "declare-datatypes" => self.datatypes(node)?,
            _ => return self.define(command, node).map(|()| Role::Definition),
        }
        Ok(Role::Declaration)
    }

    fn declare(&mut self, name: Sexp<'t>, parameters: &[Sexp<'t>], result: Sexp<'t>) -> Result<(), Fault> {
        let parameters = parameters.iter().map(|&sort| self.sort(sort, &[])).collect::<Result<Vec<_>, _>>()?;
        let (result, mut form) = (self.sort(result, &[])?, Form::Call(None));
        if parameters.is_empty() {
            form = Form::Constant(self.constants.len() as u32);
            self.constants.push(Constant { node: name.id, sort: result.clone() });
        }
        self.name_function(name, Function { parameters, result, form })
    }

    fn define(&mut self, command: &str, node: Sexp<'t>) -> Result<(), Fault> {
        match command {
            "define-const" => {
                let [_, name, sort, body] = node.shaped("(define-const NAME SORT TERM)")?;
                self.define_plainly(name, Vec::new(), sort, body)
            }
            "define-fun" => {
                let [_, name, parameters, sort, body] = node.shaped("(define-fun NAME ((NAME SORT)…) SORT TERM)")?;
                let parameters = self.sorted_variables(parameters)?;
                self.define_plainly(name, parameters, sort, body)
            }
            "define-fun-rec" => {
                let [_, name, parameters, sort, body] =
                    node.shaped("(define-fun-rec NAME ((NAME SORT)…) SORT TERM)")?;
                self.define_recursively(vec![([name, parameters, sort], body)])
            }
            "define-funs-rec" => {
                let [_, heads, bodies] = node.shaped("(define-funs-rec (HEAD…) (TERM…))")?;
                if heads.list()?.len() != bodies.list()?.len() {
                    return Err(bodies.fault("expected a body for each function"));
                }
                let heads = heads.items().map(|head| head.shaped("(NAME ((NAME SORT)…) SORT)"));
                let functions = heads.zip(bodies.items()).map(|(head, body)| Ok((head?, body)));
                self.define_recursively(functions.collect::<Result<_, Fault>>()?)
            }
            _ => Err(node.fault(format!("unknown command `{command}`"))),
        }
    }

    fn define_plainly(
        &mut self,
        name: Sexp<'t>,
        variables: Vec<(Sexp<'t>, Sort)>,
        sort: Sexp<'t>,
        body: Sexp<'t>,
    ) -> Result<(), Fault> {
        let (parameters, result) = (variables.iter().map(|(_, sort)| sort.clone()).collect(), self.sort(sort, &[])?);
        let body = self.term_under(variables, body, &result)?;
        self.name_function(name, Function { parameters, result, form: Form::Call(Some(body)) })
    }

    fn define_recursively(&mut self, functions: Vec<([Sexp<'t>; 3], Sexp<'t>)>) -> Result<(), Fault> {
        let mut bodies = Vec::new();
        for ([name, variables, sort], body) in functions {
            let (variables, result) = (self.sorted_variables(variables)?, self.sort(sort, &[])?);
            let parameters = variables.iter().map(|(_, sort)| sort.clone()).collect();
            self.name_function(name, Function { parameters, result: result.clone(), form: Form::Call(None) })?;
            bodies.push((variables, body, result));
        }
        for (variables, body, result) in bodies {
            let body = self.term_under(variables, body, &result)?;
            self.recursive_bodies.push(body);
        }
        Ok(())
    }

    pub(super) fn name_function(&mut self, name: Sexp<'t>, function: Function) -> Result<(), Fault> {
        self.symbols.push(name.id);
        match self.functions.insert(name.name()?, function) {
            Some(_) => Err(name.fault(format!("`{}` is declared twice", name.brief()))),
            None => Ok(()),
        }
    }

    /// `:named` defines a constant on the side.
    pub(super) fn label(&mut self, name: Sexp<'t>, term: u32) -> Result<(), Fault> {
        self.commands.push(Command { role: Role::Definition, node: name.id, term: Some(term) });
        let result = self.terms[term as usize].sort.clone();
        self.name_function(name, Function { parameters: Vec::new(), result, form: Form::Call(Some(term)) })
    }
}
