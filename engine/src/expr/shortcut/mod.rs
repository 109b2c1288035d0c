//! Evaluates plain arithmetic, draws and comparisons without Starlark, whose set-up costs far more than they do.
//!
//! A shortcut gives the very value that Starlark would, or else nothing: on any other type, an overflow or an error it
//! gives up, and Starlark evaluates that group. So Starlark alone defines the language, and words its errors.

mod floats;

use std::cmp::Ordering;

use starlark::syntax::AstModule;
use starlark_syntax::lexer::TokenInt;
use starlark_syntax::syntax::ast::{Argument, AstArgument, AstExpr, AstLiteral, BinOp, Expr};

use super::builtins::USUAL_TOLERANCE;
use super::syntax::{DIALECT, EXPRESSION_FILE, Script};
use super::{Local, math};
use crate::draws::Draws;
use crate::group::{Binding, Group, Name};
use crate::value::{Tolerance, Value};

/// Bounds the depth of its tree.
const LONGEST_TEXT: usize = 1 << 10;

pub(super) struct Shortcut {
    root: Node,
    reads: Vec<Name>,
    pub on_floats: Option<floats::Formula>,
}

enum Node {
    Constant(Value),
    Read(Name),
    Item(Box<[Node; 2]>),
    Negative(Box<Node>),
    Not(Box<Node>),
    Binary(BinOp, Box<[Node; 2]>),
    /// The condition comes first.
    If(Box<[Node; 3]>),
    Absolute(Box<Node>),
    Length(Box<Node>),
    Math(math::FloatFunction, Box<[Node]>),
    Close(Tolerance, Box<[Node; 2]>),
    Same(Box<[Node; 2]>),
    Uniform(Box<[Node; 2]>),
    Randint(Box<[Node; 2]>),
}

/// What a node comes to. Containers stay where they are.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Bool(bool),
    Int(i64),
    Float(f64),
    Other(&'a Value),
}

impl Shortcut {
    /// `text` must be one expression, which reads `reads`. There is none if it has any other name that is not built in.
    pub(super) fn of(text: &str, reads: &[(String, Name)], script: Option<&Script>) -> Option<Self> {
        let code = (text.len() <= LONGEST_TEXT).then(|| format!("({text}\n)"))?;
        let (module, mut nodes) = (AstModule::parse(EXPRESSION_FILE, code, &DIALECT).ok()?, Vec::new());
        module.statement().visit_expr(|whole| nodes.push(Names { reads, script }.node(whole)));
        let [root] = <[_; 1]>::try_from(nodes).ok()?;
        let root: Node = root?;
        Some(Self { on_floats: floats::Formula::of(&root), root, reads: reads.iter().map(|(_, name)| *name).collect() })
    }

    /// If it gives nothing, it has drawn nothing.
    #[inline]
    pub(super) fn evaluate(&self, group: &mut Group) -> Option<Local> {
        // A name without a value is an error even in a branch that is not taken.
        self.reads.iter().try_for_each(|name| group.find(*name).map(drop))?;
        // A tape is dear to copy, and is kept only off the hot path.
        let mut draws = group.draws.choices().is_none().then(|| group.draws.clone());
        let value = self.root.evaluate(group, &mut draws)?.to_value();
        draws.into_iter().for_each(|advanced| group.draws = advanced);
        Some(Local::Plain(value))
    }
}

#[derive(Clone, Copy)]
struct Names<'a> {
    reads: &'a [(String, Name)],
    script: Option<&'a Script>,
}

impl Names<'_> {
    fn node(self, expression: &AstExpr) -> Option<Node> {
        let one = |inner: &AstExpr| self.node(inner).map(Box::new);
        Some(match &expression.node {
            Expr::Literal(AstLiteral::Int(int)) => match int.node {
                TokenInt::I32(small) => Node::Constant(Value::Int(small.into())),
                TokenInt::BigInt(ref large) => Node::Constant(large.clone().into()),
            },
            Expr::Literal(AstLiteral::Float(float)) => Node::Constant(Value::Float(float.node)),
            Expr::Literal(AstLiteral::String(text)) => Node::Constant(text.node.as_str().into()),
            Expr::Identifier(name) => Node::Read(self.reads.iter().find(|(read, _)| *read == name.ident)?.1),
            Expr::Dot(object, name) if self.builtin(object) == Some("math") => {
                Node::Constant(Value::Float(math::CONSTANTS.iter().find(|(known, _)| *known == name.node)?.1))
            }
            Expr::Index(parts) => Node::Item(self.nodes([&parts.0, &parts.1])?),
            Expr::Minus(inner) => Node::Negative(one(inner)?).folded(),
            Expr::Not(inner) => Node::Not(one(inner)?),
            Expr::Op(left, operator, right) => Node::Binary(*operator, self.nodes([&**left, &**right])?).folded(),
            Expr::If(parts) => Node::If(self.nodes([&parts.0, &parts.1, &parts.2])?),
            Expr::Call(callee, call) => self.call(callee, &call.args)?,
            _ => return None,
        })
    }

    fn nodes<const N: usize>(self, expressions: [&AstExpr; N]) -> Option<Box<[Node; N]>> {
        expressions.into_iter().map(|it| self.node(it)).collect::<Option<Box<[_]>>>()?.try_into().ok()
    }

    /// Its name, if it is one that neither the relation nor the script has taken for itself.
    fn builtin(self, expression: &AstExpr) -> Option<&str> {
        let Expr::Identifier(name) = &expression.node else { return None };
        let is_taken = self.reads.iter().any(|(read, _)| *read == name.ident)
            || self.script.is_some_and(|script| script.defines(&name.ident));
        (!is_taken).then_some(name.ident.as_str())
    }

    fn call(self, callee: &AstExpr, arguments: &[AstArgument]) -> Option<Node> {
        let plain =
            arguments.iter().map_while(|it| if let Argument::Positional(it) = &it.node { Some(it) } else { None });
        let plain: Vec<_> = plain.collect();
        let named = &arguments[plain.len()..];
        if let (Expr::Dot(object, name), []) = (&callee.node, named) {
            let function =
                math::float_function(&name.node, plain.len()).filter(|_| self.builtin(object) == Some("math"))?;
            return Some(Node::Math(function, plain.iter().map(|it| self.node(it)).collect::<Option<_>>()?));
        }
        Some(match (self.builtin(callee)?, &plain[..], named) {
            ("abs", &[only], []) => Node::Absolute(Box::new(self.node(only)?)),
            ("len", &[only], []) => Node::Length(Box::new(self.node(only)?)),
            ("uniform", &[low, high], []) => Node::Uniform(self.nodes([low, high])?),
            ("randint", &[low, high], []) => Node::Randint(self.nodes([low, high])?),
            ("same", &[a, b], []) => Node::Same(self.nodes([a, b])?),
            ("close", &[a, b], _) => Node::Close(self.tolerance(named)?, self.nodes([a, b])?),
            _ => return None,
        })
    }

    /// Only from literals, which are never negative.
    fn tolerance(self, named: &[AstArgument]) -> Option<Tolerance> {
        named.iter().try_fold(USUAL_TOLERANCE, |tolerance, argument| {
            let Argument::Named(name, given @ AstExpr { node: Expr::Literal(_), .. }) = &argument.node else {
                return None;
            };
            let Node::Constant(bound) = self.node(given)? else { return None };
            match (name.node.as_str(), Operand::of(&bound).float()?) {
                ("rel_tol", relative) => Some(Tolerance { relative, ..tolerance }),
                ("abs_tol", absolute) => Some(Tolerance { absolute, ..tolerance }),
                _ => None,
            }
        })
    }
}

impl Node {
    /// Works out an operator on constants now, and not for each group.
    fn folded(self) -> Self {
        let parts = match &self {
            Self::Negative(inner) => std::slice::from_ref(&**inner),
            Self::Binary(_, parts) => &parts[..],
            _ => return self,
        };
        let is_constant = parts.iter().all(|part| matches!(part, Self::Constant(_)));
        let value = is_constant.then(|| self.evaluate(&Group::default(), &mut None).map(Operand::to_value));
        value.flatten().map_or(self, Self::Constant)
    }

    /// Spares the call for a leaf, as half of all nodes are.
    #[inline(always)]
    fn evaluate<'a>(&'a self, group: &'a Group, draws: &mut Option<Draws>) -> Option<Operand<'a>> {
        match self {
            Self::Constant(value) => Some(Operand::of(value)),
            Self::Read(name) => match group.find(*name)? {
                Binding::One(value) | Binding::Let(Local::Plain(value)) => Some(Operand::of(value)),
                Binding::Many(_) | Binding::Let(_) => None,
            },
            _ => self.evaluate_parts(group, draws),
        }
    }

    fn evaluate_parts<'a>(&'a self, group: &'a Group, draws: &mut Option<Draws>) -> Option<Operand<'a>> {
        let mut both = |[a, b]: &'a [Node; 2]| Some((a.evaluate(group, draws)?, b.evaluate(group, draws)?));
        Some(match self {
            Self::Constant(_) | Self::Read(_) => return None,
            Self::Binary(operator @ (BinOp::And | BinOp::Or), parts) => match parts[0].evaluate(group, draws)? {
                Operand::Bool(first) if first == (*operator == BinOp::Or) => Operand::Bool(first),
                Operand::Bool(_) => parts[1].evaluate(group, draws)?,
                _ => return None,
            },
            Self::Binary(operator, parts) => both(parts).and_then(|(a, b)| binary(*operator, a, b))?,
            Self::Close(tolerance, parts) => Operand::Bool(match both(parts)? {
                (Operand::Float(a), Operand::Float(b)) => tolerance.admits_floats(a, b),
                (a, b) => tolerance.admits(&a.to_value(), &b.to_value()),
            }),
            Self::Same(parts) => Operand::Bool(both(parts).map(|(a, b)| a.to_value() == b.to_value())?),
            Self::Uniform(bounds) => {
                let (a, b) = both(bounds).and_then(|(a, b)| a.float().zip(b.float()))?;
                let draws = draws.as_mut().filter(|_| a.is_finite() && b.is_finite())?;
                Operand::Float(draws.float(a.min(b), a.max(b)))
            }
            Self::Randint(bounds) => match both(bounds)? {
                (Operand::Int(low), Operand::Int(high)) if low <= high => {
                    Operand::Int(draws.as_mut()?.int(low.into(), high.into()) as i64)
                }
                _ => return None,
            },
            Self::Item(parts) => Operand::of(match (&parts[0], parts[1].evaluate(group, &mut None)?) {
                (Self::Read(name), key) if let Some(Binding::Many(all)) = group.find(*name) => item(all, key)?,
                (whole, key) => match (whole.evaluate(group, draws)?, key) {
                    (Operand::Other(Value::List(items)), _) => item(items, key)?,
                    (Operand::Other(dict), Operand::Other(Value::Str(name))) => dict.field(name)?,
                    _ => return None,
                },
            }),
            Self::If(parts) => match parts[0].evaluate(group, draws)? {
                Operand::Bool(holds) => parts[if holds { 1 } else { 2 }].evaluate(group, draws)?,
                _ => return None,
            },
            Self::Math(function, arguments) => {
                let mut floats = [0.0; math::MOST_ARGUMENTS];
                for (float, argument) in floats.iter_mut().zip(arguments) {
                    *float = argument.evaluate(group, draws)?.float()?;
                }
                Operand::Float(Some(function(floats)).filter(|result| result.is_finite())?)
            }
            Self::Negative(inner) | Self::Not(inner) | Self::Absolute(inner) | Self::Length(inner) => {
                match (self, inner.evaluate(group, draws)?) {
                    (Self::Negative(_), Operand::Int(int)) => Operand::Int(int.checked_neg()?),
                    (Self::Negative(_), Operand::Float(float)) => Operand::Float(-float),
                    (Self::Not(_), Operand::Bool(flag)) => Operand::Bool(!flag),
                    (Self::Absolute(_), Operand::Int(int)) => Operand::Int(int.checked_abs()?),
                    (Self::Absolute(_), Operand::Float(float)) => Operand::Float(float.abs()),
                    (Self::Length(_), Operand::Other(Value::List(items))) => Operand::Int(items.len() as i64),
                    _ => return None,
                }
            }
        })
    }
}

fn item<'a>(items: &'a [Value], position: Operand<'_>) -> Option<&'a Value> {
    let Operand::Int(position) = position else { return None };
    items.get(usize::try_from(if position < 0 { position + items.len() as i64 } else { position }).ok()?)
}

#[inline(always)]
fn binary<'a>(operator: BinOp, a: Operand<'a>, b: Operand<'a>) -> Option<Operand<'a>> {
    let order = || match (a, b) {
        (Operand::Int(a), Operand::Int(b)) => Some(a.cmp(&b)),
        _ => a.float()?.partial_cmp(&b.float()?),
    };
    // What is exactly the same is equal. Starlark knows better what else is.
    let is_equal = || order().map(Ordering::is_eq).or_else(|| (a.to_value() == b.to_value()).then_some(true));
    Some(match (operator, a, b) {
        (BinOp::Add, Operand::Int(a), Operand::Int(b)) => Operand::Int(a.checked_add(b)?),
        (BinOp::Subtract, Operand::Int(a), Operand::Int(b)) => Operand::Int(a.checked_sub(b)?),
        (BinOp::Multiply, Operand::Int(a), Operand::Int(b)) => Operand::Int(a.checked_mul(b)?),
        (BinOp::FloorDivide, Operand::Int(a), Operand::Int(b @ 1..)) => Operand::Int(a.div_euclid(b)),
        (BinOp::Percent, Operand::Int(a), Operand::Int(b @ 1..)) => Operand::Int(a.rem_euclid(b)),
        (BinOp::Add, ..) => Operand::Float(a.float()? + b.float()?).unless_nan()?,
        (BinOp::Subtract, ..) => Operand::Float(a.float()? - b.float()?).unless_nan()?,
        (BinOp::Multiply, ..) => Operand::Float(a.float()? * b.float()?).unless_nan()?,
        (BinOp::Divide, ..) => Operand::Float(a.float()? / b.float().filter(|&it| it != 0.0)?).unless_nan()?,
        (BinOp::Equal, ..) => Operand::Bool(is_equal()?),
        (BinOp::NotEqual, ..) => Operand::Bool(!is_equal()?),
        (BinOp::Less, ..) => Operand::Bool(order()?.is_lt()),
        (BinOp::LessOrEqual, ..) => Operand::Bool(order()?.is_le()),
        (BinOp::Greater, ..) => Operand::Bool(order()?.is_gt()),
        (BinOp::GreaterOrEqual, ..) => Operand::Bool(order()?.is_ge()),
        _ => return None,
    })
}

impl<'a> Operand<'a> {
    fn of(value: &'a Value) -> Self {
        match *value {
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(int) => Self::Int(int),
            Value::Float(float) => Self::Float(float),
            _ => Self::Other(value),
        }
    }

    fn to_value(self) -> Value {
        match self {
            Self::Bool(flag) => Value::Bool(flag),
            Self::Int(int) => Value::Int(int),
            Self::Float(float) => Value::Float(float),
            Self::Other(value) => value.clone(),
        }
    }

    /// An integer only if no rounding is needed.
    fn float(self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(float),
            Self::Int(int) if int.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Some(int as f64),
            _ => None,
        }
    }

    /// Which bits a NaN has depends on the order in which the compiler took the operands.
    fn unless_nan(self) -> Option<Self> {
        Some(self).filter(|it| !matches!(it, Self::Float(float) if float.is_nan()))
    }
}
