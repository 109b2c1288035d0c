//! Carries values into Starlark and out again.

use std::sync::LazyLock;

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
use crate::value::{MAX_BYTES, MAX_DEPTH, Value, too_deep};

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
    pub(super) fn capture<'v>(value: Star<'v>, heap: Heap<'v>) -> Result<Self, String> {
        capture(value, heap, 0)
    }

    /// Tuples become lists, and sets sorted lists.
    pub fn to_value(&self) -> Result<Value, String> {
        match self {
            Self::Plain(value) => Ok(value.clone()),
            Self::List(items) | Self::Tuple(items) => items.iter().map(Self::to_value).collect(),
            Self::Set(items) => {
                let mut items = items.iter().map(Self::to_value).collect::<Result<Vec<_>, _>>()?;
                items.sort_by(Value::order);
                Ok(Value::List(items.into()))
            }
            Self::Dict(entries) => {
                let entries = entries.iter().map(|(key, value)| match key.to_value()? {
                    key if key.is_key() => Ok((key, value.to_value()?)),
                    key => Err(format!("a dict's keys must be strings or integers, and one is {}", key.preview(40))),
                });
                Ok(Value::Dict(entries.collect::<Result<_, _>>()?))
            }
        }
    }

    /// As a value that may be sent to the target.
    pub(crate) fn into_input(self) -> Result<Value, String> {
        let value = match self {
            Self::Plain(value) => value,
            other => other.to_value()?,
        };
        if value.size() > MAX_BYTES {
            return Err(format!("it gave an input larger than the limit of {} MiB", MAX_BYTES >> 20));
        }
        Ok(value)
    }
}

pub(super) fn to_value<'v>(value: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Value> {
    Local::capture(value, heap).and_then(|local| local.to_value()).map_err(anyhow::Error::msg)
}

fn capture<'v>(value: Star<'v>, heap: Heap<'v>, depth: usize) -> Result<Local, String> {
    if let Some(scalar) = scalar(value) {
        return Ok(Local::Plain(scalar));
    }
    if depth >= MAX_DEPTH {
        return Err(too_deep());
    }
    let inner = |item| capture(item, heap, depth + 1);
    if let Some(list) = ListRef::from_value(value) {
        return capture_list(list.content(), inner);
    }
    if let Some(dict) = DictRef::from_value(value) {
        let entries: Vec<_> =
            dict.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?))).collect::<Result<_, String>>()?;
        let plain = entries.iter().all(|entry| matches!(entry, (Local::Plain(key), Local::Plain(_)) if key.is_key()));
        let dict = Local::Dict(entries);
        return if plain { dict.to_value().map(Local::Plain) } else { Ok(dict) };
    }
    if let Some(tuple) = TupleRef::from_value(value) {
        return tuple.iter().map(inner).collect::<Result<_, _>>().map(Local::Tuple);
    }
    match (value.get_type(), value.iterate(heap)) {
        ("set", Ok(items)) => items.map(inner).collect::<Result<_, _>>().map(Local::Set),
        ("range" | "iterator", Ok(items)) => capture_list(&items.collect::<Vec<_>>(), inner),
        (other, _) => Err(format!("it gave a {other}, which is not a value")),
    }
}

/// Builds the plain list directly, and falls back only on meeting an item that is not plain.
fn capture_list<'v>(items: &[Star<'v>], inner: impl Fn(Star<'v>) -> Result<Local, String>) -> Result<Local, String> {
    let mut plain = Vec::with_capacity(items.len());
    for (position, &item) in items.iter().enumerate() {
        match inner(item)? {
            Local::Plain(value) => plain.push(value),
            shaped => {
                let so_far = plain.into_iter().map(Local::Plain).chain([shaped]).map(Ok);
                return so_far
                    .chain(items[position + 1..].iter().map(|&item| inner(item)))
                    .collect::<Result<_, _>>()
                    .map(Local::List);
            }
        }
    }
    Ok(Local::Plain(Value::List(plain.into())))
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
