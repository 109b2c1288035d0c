//! Three ways to compare values: exactly, in order, and within a tolerance.

use std::cmp::Ordering;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::Value;

type Entry = (Value, Value);

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::BigInt(a), Self::BigInt(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Dict(a), Self::Dict(b)) => entries_match(a, b, Self::eq),
            (Self::Tensor(a), Self::Tensor(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

fn by_key(entries: &[Entry]) -> Vec<&Entry> {
    let mut sorted: Vec<_> = entries.iter().collect();
    sorted.sort_by(|a, b| a.0.order(&b.0));
    sorted
}

fn entries_match(a: &[Entry], b: &[Entry], matches: impl Fn(&Value, &Value) -> bool) -> bool {
    if a.len() != b.len() {
        return false;
    }
    if a.iter().zip(b).all(|(a, b)| a.0 == b.0) {
        return a.iter().zip(b).all(|(a, b)| matches(&a.1, &b.1));
    }
    by_key(a).into_iter().zip(by_key(b)).all(|(a, b)| a.0 == b.0 && matches(&a.1, &b.1))
}

impl Value {
    /// Equal, and with dicts in the same order, which a target can tell apart.
    #[inline]
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => self.has_identical_parts(other),
        }
    }

    fn has_identical_parts(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => {
                Arc::ptr_eq(a, b) || a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_identical(b))
            }
            (Self::Dict(a), Self::Dict(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && a.1.is_identical(&b.1))
            }
            _ => self == other,
        }
    }

    /// A total order in which numbers compare by value, so `1` and `1.0` tie, and NaN comes last.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
            (Self::Int(_) | Self::BigInt(_), Self::Int(_) | Self::BigInt(_)) => {
                self.to_bigint().cmp(&other.to_bigint())
            }
            (Self::Int(_) | Self::BigInt(_), Self::Float(float)) => int_against_float(self, *float),
            (Self::Float(float), Self::Int(_) | Self::BigInt(_)) => int_against_float(other, *float).reverse(),
            (Self::Str(a), Self::Str(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => {
                first_difference(a.iter().zip(b.iter()).map(|(a, b)| a.order(b))).then(a.len().cmp(&b.len()))
            }
            (Self::Dict(a), Self::Dict(b)) => a.len().cmp(&b.len()).then_with(|| {
                let pairs = by_key(a).into_iter().zip(by_key(b));
                first_difference(pairs.map(|(a, b)| a.0.order(&b.0).then_with(|| a.1.order(&b.1))))
            }),
            (Self::Tensor(a), Self::Tensor(b)) => a
                .shape()
                .cmp(b.shape())
                .then_with(|| first_difference(a.elements().zip(b.elements()).map(|(a, b)| a.order(&b)))),
            _ => self.family().cmp(&other.family()),
        }
    }

    fn family(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) | Self::BigInt(_) | Self::Float(_) => 2,
            Self::Str(_) => 3,
            Self::Bytes(_) => 4,
            Self::List(_) => 5,
            Self::Dict(_) => 6,
            Self::Tensor(_) => 7,
        }
    }
}

fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// Exact, where a conversion of the integer to a float would round.
fn int_against_float(int: &Value, float: f64) -> Ordering {
    match BigInt::from_f64(float.floor()) {
        Some(floor) if float.fract() == 0.0 => int.to_bigint().cmp(&Some(floor)),
        Some(floor) => int.to_bigint().cmp(&Some(floor)).then(Ordering::Less),
        None if float == f64::NEG_INFINITY => Ordering::Greater,
        None => Ordering::Less,
    }
}

/// The two bounds of Python's `math.isclose`.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    #[inline]
    pub fn admits_floats(self, a: f64, b: f64) -> bool {
        a == b
            || (a.is_finite()
                && b.is_finite()
                && (a - b).abs() <= (self.relative * a.abs().max(b.abs())).max(self.absolute))
    }

    /// Numbers must be close, containers of one shape, and anything else equal.
    pub fn admits(self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Float(a), Value::Float(b)) => self.admits_floats(*a, *b),
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| self.admits(a, b))
            }
            (Value::Dict(a), Value::Dict(b)) => entries_match(a, b, |a, b| self.admits(a, b)),
            (Value::Tensor(a), Value::Tensor(b)) => {
                a.shape() == b.shape() && a.elements().zip(b.elements()).all(|(a, b)| self.admits(&a, &b))
            }
            (Value::Tensor(tensor), other) | (other, Value::Tensor(tensor)) => self.admits(&tensor.to_nested(), other),
            // Integers past the range of floats would all look like one infinity.
            (Value::BigInt(_), _) | (_, Value::BigInt(_))
                if [a, b].iter().any(|v| v.as_f64().is_some_and(f64::is_infinite)) =>
            {
                a == b
            }
            _ => match (a.as_f64(), b.as_f64()) {
                (Some(a), Some(b)) => self.admits_floats(a, b),
                _ => a == b,
            },
        }
    }
}
