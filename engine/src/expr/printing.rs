//! Floats as text. Starlark's own keeps seven digits of a large or small one, which would quietly
//! change the input of a target that takes text.

use std::fmt;

use allocative::Allocative;
use starlark::any::ProvidesStaticType;
use starlark::environment::GlobalsBuilder;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::{AllocList, ListRef};
use starlark::values::tuple::{AllocTuple, TupleRef};
use starlark::values::{
    Heap, NoSerialize, StarlarkPagablePanic, StarlarkValue, Value as Star, ValueLike, starlark_value,
};
use starlark::{starlark_module, starlark_simple_value};

use crate::value::{MAX_DEPTH, Value, too_deep};

/// Stands in for `%`.
pub(super) const PERCENT: &str = "_percent";
/// Goes around each argument of `.format`.
pub(super) const EXACT: &str = "_exact";

/// Prints a float as Python does.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative, StarlarkPagablePanic)]
struct AllDigits(f64);

starlark_simple_value!(AllDigits);

#[starlark_value(type = "printed_float")]
impl<'v> StarlarkValue<'v> for AllDigits {}

impl fmt::Display for AllDigits {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Value::Float(self.0).to_string();
        match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) => write!(out, "{digits}e{power:+03}"),
            None => out.write_str(&text),
        }
    }
}

/// A copy of `value` that is good only for printing.
fn exact<'v>(value: Star<'v>, heap: Heap<'v>, depth: usize) -> anyhow::Result<Star<'v>> {
    anyhow::ensure!(depth <= MAX_DEPTH, too_deep());
    let inner = |item| exact(item, heap, depth + 1);
    Ok(if let Some(float) = value.downcast_ref::<StarlarkFloat>() {
        heap.alloc(AllDigits(float.0))
    } else if let Some(list) = ListRef::from_value(value) {
        heap.alloc(AllocList(list.iter().map(inner).collect::<Result<Vec<_>, _>>()?))
    } else if let Some(tuple) = TupleRef::from_value(value) {
        heap.alloc(AllocTuple(tuple.iter().map(inner).collect::<Result<Vec<_>, _>>()?))
    } else if let Some(dict) = DictRef::from_value(value) {
        heap.alloc(AllocDict(
            dict.iter().map(|(key, item)| Ok((key, inner(item)?))).collect::<anyhow::Result<Vec<_>>>()?,
        ))
    } else {
        value
    })
}

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn str<'v>(value: Star<'v>, heap: Heap<'v>) -> anyhow::Result<String> {
        Ok(exact(value, heap, 0)?.to_str())
    }

    fn repr<'v>(value: Star<'v>, heap: Heap<'v>) -> anyhow::Result<String> {
        Ok(exact(value, heap, 0)?.to_repr())
    }

    fn _exact<'v>(value: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Star<'v>> {
        exact(value, heap, 0)
    }

    fn _percent<'v>(left: Star<'v>, right: Star<'v>, heap: Heap<'v>) -> starlark::Result<Star<'v>> {
        let Some(format) = left.unpack_str() else { return left.percent(right, heap) };
        let mut arguments = TupleRef::from_value(right).map_or_else(|| vec![right], |tuple| tuple.content().to_vec());
        let conversions = format.replace("%%", "");
        for (argument, conversion) in arguments.iter_mut().zip(conversions.split('%').skip(1)) {
            if conversion.starts_with(['s', 'r']) {
                *argument = exact(*argument, heap, 0)?;
            }
        }
        left.percent(heap.alloc(AllocTuple(arguments)), heap)
    }
}
