//! What terms evaluate to.

use std::rc::Rc;

use num_bigint::{BigInt, BigUint};
use num_rational::BigRational;

use super::regex::Regex;

/// Comparing and dropping values recurses.
pub(super) const MAX_DEPTH: u32 = 500;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Bool(bool),
    Number(BigRational),
    /// With its width.
    Bits(BigUint, u32),
    Text(Rc<[u32]>),
    Language(Rc<Regex>),
    Array(Rc<Array>),
    /// Of a datatype; or, without fields, an element of a declared sort.
    Data(Rc<Data>),
}

#[derive(Debug)]
pub(super) struct Array {
    default: Value,
    /// Their indices are distinct.
    stored: Vec<(Value, Value)>,
    depth: u32,
}

#[derive(Debug)]
pub(super) struct Data {
    pub constructor: String,
    pub fields: Vec<Value>,
    depth: u32,
}

impl Value {
    pub(super) fn integer(int: impl Into<BigInt>) -> Self {
        Self::Number(BigRational::from_integer(int.into()))
    }

    pub(super) fn data(constructor: &str, fields: Vec<Self>) -> Option<Self> {
        let depth = depth_above(&fields)?;
        Some(Self::Data(Rc::new(Data { constructor: constructor.into(), fields, depth })))
    }

    pub(super) fn constant_array(default: Self) -> Option<Self> {
        Some(Self::Array(Rc::new(Array { depth: depth_above([&default])?, default, stored: Vec::new() })))
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub(super) fn as_number(&self) -> Option<&BigRational> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub(super) fn as_integer(&self) -> Option<&BigInt> {
        self.as_number().filter(|number| number.is_integer()).map(BigRational::numer)
    }

    /// What a copy of it takes. Only numbers and bits are not shared.
    pub(super) fn words(&self) -> u64 {
        match self {
            Self::Number(number) => words_of(number),
            Self::Bits(_, width) => u64::from(*width) / 64,
            _ => 0,
        }
    }

    /// Roughly the work of an operation on it.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::Number(_) | Self::Bits(..) => self.words().pow(2),
            Self::Text(codes) => codes.len() as u64 / 8,
            Self::Array(array) => array.stored.len() as u64,
            _ => 0,
        }
    }

    /// `fuel` bounds the work, as shared parts can make a value exponentially larger than its term.
    pub(super) fn equals(&self, other: &Self, fuel: &mut u64) -> Option<bool> {
        *fuel = fuel.checked_sub(1)?;
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::Number(a), Self::Number(b)) => Some(a == b),
            (Self::Bits(a, _), Self::Bits(b, _)) => Some(a == b),
            (Self::Text(a), Self::Text(b)) => Some(a == b),
            (Self::Data(a), Self::Data(b)) if a.constructor != b.constructor => Some(false),
            (Self::Data(a), Self::Data(b)) => all(a.fields.iter().zip(&b.fields).map(|(a, b)| a.equals(b, fuel))),
            (Self::Array(a), Self::Array(b)) => {
                // Defaults that differ prove nothing: the stored indices may be all that there are.
                let defaults = a.default.equals(&b.default, fuel).filter(|same| *same);
                let indices = a.stored.iter().chain(&b.stored).map(|(index, _)| index);
                all(indices.map(|index| a.select(index, fuel)?.equals(b.select(index, fuel)?, fuel)).chain([defaults]))
            }
            _ => None,
        }
    }
}

impl Array {
    pub(super) fn select(&self, wanted: &Value, fuel: &mut u64) -> Option<&Value> {
        for (index, value) in &self.stored {
            if index.equals(wanted, fuel)? {
                return Some(value);
            }
        }
        Some(&self.default)
    }

    pub(super) fn store(&self, index: &Value, value: &Value, fuel: &mut u64) -> Option<Value> {
        let mut stored = vec![(index.clone(), value.clone())];
        for entry in &self.stored {
            stored.extend((!entry.0.equals(index, fuel)?).then(|| entry.clone()));
        }
        let depth = depth_above([index, value])?.max(self.depth);
        Some(Value::Array(Rc::new(Self { default: self.default.clone(), stored, depth })))
    }
}

pub(super) fn words_of(number: &BigRational) -> u64 {
    (number.numer().bits() + number.denom().bits()) / 64
}

fn depth_above<'v>(parts: impl IntoIterator<Item = &'v Value>) -> Option<u32> {
    let depths = parts.into_iter().map(|part| match part {
        Value::Array(array) => array.depth,
        Value::Data(data) => data.depth,
        _ => 0,
    });
    Some(depths.max().unwrap_or(0) + 1).filter(|&depth| depth <= MAX_DEPTH)
}

/// Kleene's conjunction: one that is false settles it, whatever is unknown.
pub(super) fn all(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for truth in truths {
        match truth {
            Some(false) => return truth,
            Some(true) => {}
            None => result = None,
        }
    }
    result
}
