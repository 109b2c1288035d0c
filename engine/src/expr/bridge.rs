//! Carries values into Starlark and out again.

use std::sync::{Arc, LazyLock};

use num_bigint::BigInt;
use starlark::eval::Evaluator;
use starlark::values::bytes::StarlarkBytes;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::{AllocList, ListRef};
use starlark::values::tuple::{AllocTuple, TupleRef};
use starlark::values::{FrozenHeap, FrozenValue, Heap, UnpackValue, Value as Star, ValueLike};

use super::builtins::GLOBALS;
use super::tensor::StarTensor;
use crate::group::Binding;
use crate::value::{MAX_DEPTH, Value, too_deep};

/// What an expression gave. Under a `let`, tuples and sets must come back as what they were.
#[derive(Clone, Debug)]
pub enum Local {
    Plain(Value),
    List(Vec<Local>),
    Tuple(Vec<Local>),
    Set(Vec<Local>),
    Dict(Vec<(Local, Local)>),
}

impl Local {
    /// Tuples become lists, and sets sorted lists.
    #[inline]
    pub fn into_value(self) -> Result<Value, String> {
        if let Self::Plain(value) = self { Ok(value) } else { self.flattened() }
    }

    fn flattened(self) -> Result<Value, String> {
        match self {
            Self::Plain(value) => Ok(value),
            Self::List(items) | Self::Tuple(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Set(items) => {
                let mut items = items.into_iter().map(Self::into_value).collect::<Result<Vec<_>, _>>()?;
                items.sort_by(Value::order);
                Ok(Value::List(items.into()))
            }
            Self::Dict(entries) => {
                let entries = entries.into_iter().map(|(key, value)| match key.into_value()? {
                    key if key.is_key() => Ok((key, value.into_value()?)),
                    key => Err(format!("a dict's keys must be strings or integers, and one is {}", key.preview(40))),
                });
                Ok(Value::Dict(entries.collect::<Result<_, _>>()?))
            }
        }
    }

    /// As a value that may be sent to another process.
    #[inline(always)]
    pub fn into_sendable(self) -> Result<Value, String> {
        match self {
            Self::Plain(Value::Float(float)) => Ok(Value::Float(float)),
            Self::Plain(Value::Int(int)) => Ok(Value::Int(int)),
            other => other.into_value().and_then(|value| value.check_limits().map(|()| value)),
        }
    }
}

pub(super) fn to_value<'v>(value: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Value> {
    scalar(value)
        .map_or_else(|| Capture::new(heap).of(value).and_then(Local::into_value).map_err(anyhow::Error::msg), Ok)
}

/// Carries one value out of Starlark.
pub(super) struct Capture<'v, 'g> {
    heap: Heap<'v>,
    /// Frozen containers with the values that they were made from. A follow-up such as
    /// `x | {"end": 3}` keeps most of its source, and can share that in place of copying it.
    origins: Vec<(Star<'v>, &'g Value)>,
}

impl<'v, 'g> Capture<'v, 'g> {
    pub(super) fn new(heap: Heap<'v>) -> Self {
        Self { heap, origins: Vec::new() }
    }

    /// Notes that `frozen` was made from `value`, and a small dict's fields from its fields.
    pub(super) fn knowing(&mut self, frozen: Star<'v>, value: &'g Value) {
        const MOST_FIELDS: usize = 16;
        self.origins.push((frozen, value));
        if let (Some(dict), Value::Dict(entries)) = (DictRef::from_value(frozen), value) {
            self.origins.extend(dict.values().zip(entries.iter().map(|(_, field)| field)).take(MOST_FIELDS));
        }
    }

    pub(super) fn of(&self, value: Star<'v>) -> Result<Local, String> {
        self.at_depth(value, 0)
    }

    fn at_depth(&self, value: Star<'v>, depth: usize) -> Result<Local, String> {
        if let Some(scalar) = scalar(value) {
            return Ok(Local::Plain(scalar));
        }
        if depth >= MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some((_, origin)) = self.origins.iter().find(|(frozen, _)| frozen.ptr_eq(value)) {
            return Ok(Local::Plain((*origin).clone()));
        }
        if let Some(list) = ListRef::from_value(value) {
            return self.list(list.content(), depth + 1);
        }
        let inner = |item| self.at_depth(item, depth + 1);
        if let Some(dict) = DictRef::from_value(value) {
            let entries: Vec<_> =
                dict.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?))).collect::<Result<_, String>>()?;
            let plain =
                entries.iter().all(|entry| matches!(entry, (Local::Plain(key), Local::Plain(_)) if key.is_key()));
            let dict = Local::Dict(entries);
            return if plain { dict.into_value().map(Local::Plain) } else { Ok(dict) };
        }
        if let Some(tuple) = TupleRef::from_value(value) {
            return tuple.iter().map(inner).collect::<Result<_, _>>().map(Local::Tuple);
        }
        match (value.get_type(), value.iterate(self.heap)) {
            ("set", Ok(items)) => items.map(inner).collect::<Result<_, _>>().map(Local::Set),
            ("range" | "iterator", Ok(items)) => self.list(&items.collect::<Vec<_>>(), depth + 1),
            (other, _) => Err(format!("it gave a {other}, which is not a value")),
        }
    }

    /// Builds the plain list in one allocation, and falls back only if an item is not plain.
    fn list(&self, items: &[Star<'v>], depth: usize) -> Result<Local, String> {
        let mut odd = Vec::new();
        let plain = items.iter().enumerate().map(|(position, &item)| match item.unpack_i32() {
            Some(int) => Value::Int(int.into()),
            // After an error, nothing more is looked at: a list that holds itself would never end.
            None if matches!(odd.last(), Some((_, Err(_)))) => Value::Null,
            None => match self.at_depth(item, depth) {
                Ok(Local::Plain(value)) => value,
                other => {
                    odd.push((position, other));
                    Value::Null
                }
            },
        });
        let plain: Arc<[Value]> = plain.collect();
        if odd.is_empty() {
            return Ok(Local::Plain(Value::List(plain)));
        }
        let mut shaped: Vec<_> = plain.iter().cloned().map(Local::Plain).collect();
        for (position, item) in odd {
            shaped[position] = item?;
        }
        Ok(Local::List(shaped))
    }
}

pub(super) fn scalar(value: Star<'_>) -> Option<Value> {
    Some(if let Some(int) = value.unpack_i32() {
        Value::Int(int.into())
    } else if let Some(text) = value.unpack_str() {
        text.into()
    } else if let Some(float) = value.downcast_ref::<StarlarkFloat>() {
        Value::Float(float.0)
    } else if let Some(flag) = value.unpack_bool() {
        Value::Bool(flag)
    } else if value.is_none() {
        Value::Null
    } else if let Some(tensor) = value.downcast_ref::<StarTensor>() {
        Value::Tensor(tensor.0.clone())
    } else if let Some(bytes) = value.downcast_ref::<StarlarkBytes>() {
        Value::Bytes(bytes.as_bytes().into())
    } else {
        BigInt::unpack_value(value).ok()??.into()
    })
}

/// The one mapping from values to Starlark's, for either kind of heap.
macro_rules! allocate {
    ($value:expr, $heap:expr, $recurse:expr, $starlark:ident) => {
        match $value {
            Value::Null => $starlark::new_none(),
            Value::Bool(flag) => $starlark::new_bool(*flag),
            Value::Int(int) => $heap.alloc(*int),
            Value::BigInt(int) => $heap.alloc((**int).clone()),
            Value::Float(float) => $heap.alloc(*float),
            Value::Str(text) => $heap.alloc(&**text),
            Value::Bytes(bytes) => $heap.alloc(&**bytes),
            Value::List(items) => $heap.alloc(AllocList(items.iter().map(|item| $recurse(item, $heap)))),
            Value::Dict(entries) => {
                $heap.alloc(AllocDict(entries.iter().map(|(key, item)| ($recurse(key, $heap), $recurse(item, $heap)))))
            }
            Value::Tensor(tensor) => $heap.alloc(StarTensor(tensor.clone())),
        }
    };
}

/// On the frozen heap, where no expression can change it.
fn frozen(value: &Value, heap: &FrozenHeap) -> FrozenValue {
    allocate!(value, heap, frozen, FrozenValue)
}

pub(super) fn thawed<'v>(value: &Value, heap: Heap<'v>) -> Star<'v> {
    allocate!(value, heap, thawed, Star)
}

pub(super) fn bind<'v>(binding: Binding<'_>, evaluator: &mut Evaluator<'v, '_, '_>) -> Result<Star<'v>, String> {
    let heap = evaluator.frozen_heap();
    match binding {
        Binding::One(value) => Ok(frozen(value, heap).to_value()),
        Binding::Many(values) => Ok(heap.alloc(AllocList(values.iter().map(|value| frozen(value, heap)))).to_value()),
        Binding::Let(local) => restore(local, evaluator).map_err(|error| error.to_string()),
    }
}

fn restore<'v>(local: &Local, evaluator: &mut Evaluator<'v, '_, '_>) -> starlark::Result<Star<'v>> {
    // Starlark offers no other way to make a set.
    static SET: LazyLock<FrozenValue> =
        LazyLock::new(|| GLOBALS.iter().find(|(name, _)| *name == "set").expect("`set` is built in").1);
    let heap = evaluator.heap();
    let mut all =
        |items: &[Local]| items.iter().map(|item| restore(item, evaluator)).collect::<starlark::Result<Vec<_>>>();
    Ok(match local {
        Local::Plain(value) => frozen(value, evaluator.frozen_heap()).to_value(),
        Local::List(items) => heap.alloc(AllocList(all(items)?)),
        Local::Tuple(items) => heap.alloc(AllocTuple(all(items)?)),
        Local::Set(items) => {
            let items = heap.alloc(AllocList(all(items)?));
            evaluator.eval_function(SET.to_value(), &[items], &[])?
        }
        Local::Dict(entries) => {
            let entries = entries.iter().map(|(key, item)| Ok((restore(key, evaluator)?, restore(item, evaluator)?)));
            heap.alloc(AllocDict(entries.collect::<starlark::Result<Vec<_>>>()?))
        }
    })
}
