//! Sorts, and the names that a script gives them.

use std::fmt;
use std::sync::Arc;

use super::script::Checker;
use super::{Fault, Kind, Sexp};

/// `define-sort` can double a sort with each line, and the code that handles sorts recurses.
const MAX_PARTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Bool,
    Int,
    Real,
    String,
    RegLan,
    RoundingMode,
    BitVec(u32),
    /// The bits of the exponent and of the significand.
    Float(u32, u32),
    /// An array, a sequence, a datatype or a declared sort.
    Named(Arc<str>, Arc<[Sort]>),
    /// Of a datatype or a `define-sort`, by position.
    Parameter(usize),
}

pub(super) const ARRAY: &str = "Array";
pub(super) const SEQ: &str = "Seq";

impl Sort {
    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Real)
    }

    pub(crate) fn arguments_of(&self, wanted: &str) -> Option<&[Sort]> {
        if let Self::Named(name, arguments) = self { (&**name == wanted).then_some(arguments) } else { None }
    }

    /// The one sort that both can be taken as. Solvers take an integer where a real is wanted, and files rely on that.
    pub(super) fn join(&self, other: &Self) -> Option<Self> {
        (self == other).then(|| self.clone()).or((self.is_number() && other.is_number()).then_some(Self::Real))
    }

    /// Whether a term of the sort `given` may stand where this is wanted. It fills in `parameters` on the way.
    pub(super) fn takes(&self, given: &Self, parameters: &mut Vec<Option<Self>>) -> bool {
        match (self, given) {
            (&Self::Parameter(position), _) => {
                parameters.resize(parameters.len().max(position + 1), None);
                parameters[position].get_or_insert_with(|| given.clone()).join(given).is_some()
            }
            (Self::Named(a, wanted), Self::Named(b, given)) => {
                a == b && wanted.iter().zip(given.iter()).all(|(wanted, given)| wanted.takes(given, parameters))
            }
            _ => self.join(given).as_ref() == Some(self),
        }
    }

    /// None if a parameter is not known, or the sort grows too large.
    pub(super) fn with(&self, parameters: &[Option<Self>]) -> Option<Self> {
        match self {
            Self::Parameter(position) => parameters.get(*position)?.clone(),
            Self::Named(name, arguments) if !arguments.is_empty() => {
                Self::named(name, arguments.iter().map(|it| it.with(parameters)).collect::<Option<_>>()?)
            }
            _ => Some(self.clone()),
        }
    }

    pub(super) fn named(name: &str, arguments: Vec<Self>) -> Option<Self> {
        Some(Self::Named(name.into(), arguments.into())).filter(|sort| sort.parts() <= MAX_PARTS)
    }

    fn parts(&self) -> usize {
        1 + if let Self::Named(_, arguments) = self { arguments.iter().map(Self::parts).sum() } else { 0 }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BitVec(width) => write!(out, "(_ BitVec {width})"),
            Self::Float(exponent, significand) => write!(out, "(_ FloatingPoint {exponent} {significand})"),
            Self::Named(name, arguments) if arguments.is_empty() => out.write_str(name),
            Self::Named(name, arguments) => {
                write!(out, "({name}")?;
                arguments.iter().try_for_each(|argument| write!(out, " {argument}"))?;
                out.write_str(")")
            }
            Self::Parameter(position) => write!(out, "T{position}"),
            plain => write!(out, "{plain:?}"),
        }
    }
}

/// What a sort's name stands for, with its number of parameters.
pub(super) type SortName = (usize, Sort);

impl<'t> Checker<'t> {
    pub(super) fn sort(&mut self, node: Sexp<'t>, parameters: &[&str]) -> Result<Sort, Fault> {
        self.sort_within(node, parameters, MAX_PARTS)
    }

    fn sort_within(&mut self, node: Sexp<'t>, parameters: &[&str], depth: usize) -> Result<Sort, Fault> {
        let too_large = || node.fault(format!("a sort has at most {MAX_PARTS} parts"));
        let unknown = || node.fault(format!("unknown sort `{}`", node.brief()));
        if node.head() == Some("_") {
            let indices = node.items().skip(2).map(Sexp::index).collect::<Result<Vec<_>, _>>()?;
            return match (node.item(1).and_then(Sexp::symbol), &indices[..]) {
                (Some("BitVec"), &[width @ (1..)]) => Ok(Sort::BitVec(width)),
                (Some("FloatingPoint"), &[exponent @ (2..), significand @ (2..)]) => {
                    Ok(Sort::Float(exponent, significand))
                }
                _ => Err(unknown()),
            };
        }
        let head = if node.kind() == Kind::List { node.item(0).ok_or_else(unknown)? } else { node };
        let (name, depth) = (head.name()?, depth.checked_sub(1).ok_or_else(too_large)?);
        let arguments = node.items().skip(1).map(|it| self.sort_within(it, parameters, depth));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let own = parameters.iter().position(|it| *it == name).map(|position| (0, Sort::Parameter(position)));
        if let Some((arity, sort)) = own.or_else(|| self.sorts.get(name).cloned()) {
            self.symbols.push(head.id);
            return match arguments.len() {
                0 if arity == 0 => Ok(sort),
                given if given == arity => {
                    sort.with(&Vec::from_iter(arguments.into_iter().map(Some))).ok_or_else(too_large)
                }
                given => Err(node.fault(format!("`{name}` takes {arity} sorts, and has {given}"))),
            };
        }
        Ok(match (name, &arguments[..]) {
            ("Bool", []) => Sort::Bool,
            ("Int", []) => Sort::Int,
            ("Real", []) => Sort::Real,
            ("String", []) => Sort::String,
            ("RegLan", []) | ("RegEx", [Sort::String]) => Sort::RegLan,
            ("RoundingMode", []) => Sort::RoundingMode,
            ("Float16", []) => Sort::Float(5, 11),
            ("Float32", []) => Sort::Float(8, 24),
            ("Float64", []) => Sort::Float(11, 53),
            ("Float128", []) => Sort::Float(15, 113),
            (ARRAY, [_, _]) | (SEQ, [_]) => Sort::named(name, arguments).ok_or_else(too_large)?,
            _ => return Err(unknown()),
        })
    }

    /// A new sort, which is named as it was written, so that it prints as a symbol.
    pub(super) fn declare_sort(&mut self, name: Sexp<'t>, arity: usize) -> Result<Sort, Fault> {
        let sort = (arity < MAX_PARTS).then(|| Sort::named(name.text(), (0..arity).map(Sort::Parameter).collect()));
        let sort = sort.flatten().ok_or_else(|| name.fault("it has too many parameters"))?;
        self.name_sort(name, (arity, sort.clone()))?;
        Ok(sort)
    }

    pub(super) fn name_sort(&mut self, name: Sexp<'t>, meaning: SortName) -> Result<(), Fault> {
        self.symbols.push(name.id);
        match self.sorts.insert(name.name()?, meaning) {
            Some(_) => Err(name.fault(format!("the sort `{}` is declared twice", name.brief()))),
            None => Ok(()),
        }
    }

    pub(super) fn sort_parameters(&mut self, list: Sexp<'t>) -> Result<Vec<&'t str>, Fault> {
        self.symbols.extend(list.items().map(|name| name.id));
        list.list()?.into_iter().map(Sexp::name).collect()
    }
}
