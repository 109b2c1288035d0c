//! A shortcut for groups in which all that it reads are floats, which then never leave the processor's registers.
//!
//! NaN stands for giving up. Every operation hands it on, and no shortcut gives a NaN of its own.

use starlark_syntax::syntax::ast::BinOp;

use super::{Node, Operand};
use crate::expr::{Local, math};
use crate::group::{Binding, Group, Name};
use crate::value::{Tolerance, Value};

/// A whole expression.
pub(in crate::expr) enum Formula {
    Number(Term),
    /// Between finite bounds that are in order.
    Uniform(f64, f64),
    Close(Tolerance, [Term; 2]),
    Comparison(fn(&f64, &f64) -> bool, [Term; 2]),
}

pub(in crate::expr) enum Term {
    Constant(f64),
    Read(Name),
    Negative(Box<Term>),
    Absolute(Box<Term>),
    Sum(Box<[Term; 2]>),
    Difference(Box<[Term; 2]>),
    Product(Box<[Term; 2]>),
    Quotient(Box<[Term; 2]>),
    Math(math::FloatFunction, Box<[Term]>),
}

impl Formula {
    pub(super) fn of(root: &Node) -> Option<Self> {
        let comparison = |holds, parts| Some(Self::Comparison(holds, Term::pair(parts)?));
        match root {
            Node::Uniform(bounds) => {
                let [Term::Constant(a), Term::Constant(b)] = [Term::operand(&bounds[0])?, Term::operand(&bounds[1])?]
                else {
                    return None;
                };
                (a.is_finite() && b.is_finite()).then(|| Self::Uniform(a.min(b), a.max(b)))
            }
            Node::Close(tolerance, parts) => Some(Self::Close(*tolerance, Term::pair(parts)?)),
            Node::Binary(BinOp::Equal, parts) => comparison(f64::eq, parts),
            Node::Binary(BinOp::NotEqual, parts) => comparison(f64::ne, parts),
            Node::Binary(BinOp::Less, parts) => comparison(f64::lt, parts),
            Node::Binary(BinOp::LessOrEqual, parts) => comparison(f64::le, parts),
            Node::Binary(BinOp::Greater, parts) => comparison(f64::gt, parts),
            Node::Binary(BinOp::GreaterOrEqual, parts) => comparison(f64::ge, parts),
            _ => Term::of(root).map(Self::Number),
        }
    }

    /// Hands its value to `accept`, or else gives up, having drawn nothing.
    #[inline(always)]
    pub(in crate::expr) fn evaluate<T>(
        &self,
        group: &mut Group,
        accept: &mut impl FnMut(&mut Group, Local) -> T,
    ) -> Option<T> {
        let known = |float: f64| Some(float).filter(|it| !it.is_nan());
        let both = |[a, b]: &[Term; 2]| known(a.value(group)).zip(known(b.value(group)));
        // A call for each type lets the compiler leave out all that `accept` does for the others.
        let float = match self {
            Self::Number(term) => known(term.value(group))?,
            Self::Uniform(low, high) => group.draws.float(*low, *high),
            Self::Close(tolerance, parts) => {
                let holds = both(parts).map(|(a, b)| tolerance.admits_floats(a, b))?;
                return Some(accept(group, Local::Plain(Value::Bool(holds))));
            }
            Self::Comparison(compare, parts) => {
                let holds = both(parts).map(|(a, b)| compare(&a, &b))?;
                return Some(accept(group, Local::Plain(Value::Bool(holds))));
            }
        };
        Some(accept(group, Local::Plain(Value::Float(float))))
    }
}

impl Term {
    /// Only for a node that comes to a float whenever all that it reads are floats.
    fn of(node: &Node) -> Option<Self> {
        let two = |parts| Self::pair(parts).map(Box::new);
        Some(match node {
            Node::Constant(Value::Float(float)) => Self::Constant(*float),
            Node::Read(name) => Self::Read(*name),
            Node::Negative(inner) => Self::Negative(Box::new(Self::of(inner)?)),
            Node::Absolute(inner) => Self::Absolute(Box::new(Self::of(inner)?)),
            Node::Binary(BinOp::Add, parts) => Self::Sum(two(parts)?),
            Node::Binary(BinOp::Subtract, parts) => Self::Difference(two(parts)?),
            Node::Binary(BinOp::Multiply, parts) => Self::Product(two(parts)?),
            Node::Binary(BinOp::Divide, parts) => Self::Quotient(two(parts)?),
            Node::Math(function, arguments) => {
                Self::Math(*function, arguments.iter().map(Self::operand).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// For a place where an integer counts as a float.
    fn operand(node: &Node) -> Option<Self> {
        match node {
            Node::Constant(value) => Operand::of(value).float().map(Self::Constant),
            _ => Self::of(node),
        }
    }

    /// At least one must be a float, which makes one of the other.
    fn pair([a, b]: &[Node; 2]) -> Option<[Self; 2]> {
        let is_integer = |node: &Node| matches!(node, Node::Constant(Value::Int(_)));
        Some([Self::operand(a)?, Self::operand(b)?]).filter(|_| !(is_integer(a) && is_integer(b)))
    }

    #[inline(always)]
    fn value(&self, group: &Group) -> f64 {
        match self {
            Self::Constant(float) => *float,
            Self::Read(name) => match group.find(*name) {
                Some(Binding::One(Value::Float(float)) | Binding::Let(Local::Plain(Value::Float(float)))) => *float,
                _ => f64::NAN,
            },
            _ => self.value_of_parts(group),
        }
    }

    fn value_of_parts(&self, group: &Group) -> f64 {
        match self {
            Self::Constant(_) | Self::Read(_) => f64::NAN,
            Self::Negative(inner) => -inner.value(group),
            Self::Absolute(inner) => inner.value(group).abs(),
            Self::Sum(parts) => parts[0].value(group) + parts[1].value(group),
            Self::Difference(parts) => parts[0].value(group) - parts[1].value(group),
            Self::Product(parts) => parts[0].value(group) * parts[1].value(group),
            Self::Quotient(parts) => match parts[1].value(group) {
                0.0 => f64::NAN,
                divisor => parts[0].value(group) / divisor,
            },
            Self::Math(function, arguments) => {
                let mut floats = [0.0; math::MOST_ARGUMENTS];
                floats.iter_mut().zip(arguments).for_each(|(float, argument)| *float = argument.value(group));
                // Some, such as `pow`, would make a number of a NaN.
                let result = if floats.iter().any(|it| it.is_nan()) { f64::NAN } else { function(floats) };
                if result.is_finite() { result } else { f64::NAN }
            }
        }
    }
}
