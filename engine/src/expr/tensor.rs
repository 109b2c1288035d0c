//! Tensors in expressions: read like nested lists, and made with `tensor(rows, dtype)`.

use std::fmt;
use std::sync::Arc;

use allocative::Allocative;
use starlark::any::ProvidesStaticType;
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::values::list::AllocList;
use starlark::values::{
    Heap, NoSerialize, StarlarkPagablePanic, StarlarkValue, Value as Star, ValueError, ValueLike, starlark_value,
};
use starlark::{starlark_module, starlark_simple_value};

use super::bridge::{thawed, to_value};
use crate::value::{Dtype, Tensor, Value};

#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative, StarlarkPagablePanic)]
pub(super) struct StarTensor(#[allocative(skip)] pub Arc<Tensor>);

starlark_simple_value!(StarTensor);

impl fmt::Display for StarTensor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Tensor(self.0.clone()).fmt(out)
    }
}

impl StarTensor {
    fn rows<'v>(&self, heap: Heap<'v>) -> Vec<Star<'v>> {
        self.0.rows().map(|row| thawed(&row, heap)).collect()
    }
}

starlark::methods_static!(METHODS = methods);

#[starlark_value(type = "tensor")]
impl<'v> StarlarkValue<'v> for StarTensor {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn length(&self) -> starlark::Result<i32> {
        i32::try_from(self.0.row_count()).map_err(starlark::Error::new_other)
    }

    fn at(&self, index: Star<'v>, heap: Heap<'v>) -> starlark::Result<Star<'v>> {
        let Some(index) = index.unpack_i32() else { return ValueError::unsupported_with(self, "[]", index) };
        let position = usize::try_from(if index < 0 { index + self.length()? } else { index });
        let row = position.ok().and_then(|position| self.0.row(position)).ok_or(ValueError::IndexOutOfBound(index))?;
        Ok(thawed(&row, heap))
    }

    fn slice(
        &self,
        start: Option<Star<'v>>,
        stop: Option<Star<'v>>,
        stride: Option<Star<'v>>,
        heap: Heap<'v>,
    ) -> starlark::Result<Star<'v>> {
        let positions = heap.alloc(AllocList(0..self.length()?)).slice(start, stop, stride, heap)?;
        let positions: Vec<_> = positions.iterate(heap)?.filter_map(Star::unpack_i32).collect();
        let row_bytes = self.0.data().len() / self.0.row_count().max(1);
        let data = positions
            .iter()
            .flat_map(|&row| &self.0.data()[row as usize * row_bytes..][..row_bytes])
            .copied()
            .collect();
        let shape = [positions.len()].into_iter().chain(self.0.shape().iter().copied().skip(1)).collect();
        let sliced = Tensor::new(self.0.dtype(), shape, data).map_err(anyhow::Error::msg)?;
        Ok(heap.alloc(Self(Arc::new(sliced))))
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Star<'v>>> {
        Ok(self.rows(heap))
    }

    fn equals(&self, other: Star<'v>) -> starlark::Result<bool> {
        let other = other.downcast_ref::<Self>();
        Ok(other.is_some_and(|other| Value::Tensor(self.0.clone()).order(&Value::Tensor(other.0.clone())).is_eq()))
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn shape(this: &StarTensor) -> anyhow::Result<Vec<usize>> {
        Ok(this.0.shape().to_vec())
    }

    #[starlark(attribute)]
    fn dtype(this: &StarTensor) -> anyhow::Result<&'static str> {
        Ok(this.0.dtype().name())
    }

    fn tolist<'v>(this: &StarTensor, heap: Heap<'v>) -> anyhow::Result<Star<'v>> {
        Ok(thawed(&this.0.to_nested(), heap))
    }
}

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn tensor<'v>(
        rows: Star<'v>,
        #[starlark(default = "float64")] dtype: &str,
        heap: Heap<'v>,
    ) -> anyhow::Result<Star<'v>> {
        let rows = without_tensors(&to_value(rows, heap)?);
        let made = Dtype::named(dtype).and_then(|dtype| Tensor::from_nested(dtype, &rows));
        Ok(heap.alloc(StarTensor(Arc::new(made.map_err(anyhow::Error::msg)?))))
    }
}

fn without_tensors(value: &Value) -> Value {
    match value {
        Value::Tensor(tensor) => tensor.to_nested(),
        Value::List(items) => items.iter().map(without_tensors).collect(),
        other => other.clone(),
    }
}
