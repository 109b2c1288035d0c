//! The names that every expression has, and among them the comparisons.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{bail, ensure};
use starlark::environment::{Globals, GlobalsBuilder, LibraryExtension};
use starlark::starlark_module;
use starlark::values::float::UnpackFloat;
use starlark::values::{Heap, Value as Star};

use super::bridge::to_value;
use super::{library, math, numbers, printing, random, statistics, tensor};
use crate::value::{Tolerance, Value};

/// Stops the compiler from folding its argument into constants.
pub(super) const AT_RUN_TIME: &str = "_at_run_time";

pub(super) const USUAL_TOLERANCE: Tolerance = Tolerance { relative: 1e-9, absolute: 1e-12 };

pub(super) static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
    use LibraryExtension::{Filter, Json, Map, SetType};
    GlobalsBuilder::extended_by(&[Filter, Json, Map, SetType])
        .with(comparisons)
        .with(numbers::register)
        .with(printing::register)
        .with(random::register)
        .with(statistics::register)
        .with(tensor::register)
        .with(library::register)
        .with_namespace("math", math::register)
        .build()
});

#[starlark_module]
fn comparisons(builder: &mut GlobalsBuilder) {
    fn close<'v>(
        a: Star<'v>,
        b: Star<'v>,
        #[starlark(default = UnpackFloat(USUAL_TOLERANCE.relative))] rel_tol: UnpackFloat,
        #[starlark(default = UnpackFloat(USUAL_TOLERANCE.absolute))] abs_tol: UnpackFloat,
        heap: Heap<'v>,
    ) -> anyhow::Result<bool> {
        Ok(tolerance(rel_tol, abs_tol)?.admits(&to_value(a, heap)?, &to_value(b, heap)?))
    }

    fn same<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> anyhow::Result<bool> {
        Ok(to_value(a, heap)? == to_value(b, heap)?)
    }

    fn same_items<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> anyhow::Result<bool> {
        Ok(Multiset::of(items(a, heap)?, heap)? == Multiset::of(items(b, heap)?, heap)?)
    }

    fn subset<'v>(part: Star<'v>, whole: Star<'v>, heap: Heap<'v>) -> anyhow::Result<bool> {
        Ok(lacking(part, whole, heap)?.is_empty())
    }

    fn disjoint<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> anyhow::Result<bool> {
        Ok(lacking(a, b, heap)?.len() == items(a, heap)?.len())
    }

    fn complete<'v>(parts: Star<'v>, whole: Star<'v>, heap: Heap<'v>) -> anyhow::Result<bool> {
        let parts =
            items(parts, heap)?.into_iter().map(|part| items(part, heap)).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(Multiset::of(parts.concat(), heap)? == Multiset::of(items(whole, heap)?, heap)?)
    }

    fn difference<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Star<'v>>> {
        lacking(a, b, heap)
    }

    fn _at_run_time<'v>(value: Star<'v>) -> anyhow::Result<Star<'v>> {
        Ok(value)
    }
}

pub(super) fn tolerance(relative: UnpackFloat, absolute: UnpackFloat) -> anyhow::Result<Tolerance> {
    ensure!(relative.0 >= 0.0 && absolute.0 >= 0.0, "tolerances must not be negative");
    Ok(Tolerance { relative: relative.0, absolute: absolute.0 })
}

pub(super) fn items<'v>(collection: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Star<'v>>> {
    match collection.iterate(heap) {
        Ok(items) => Ok(items.collect()),
        Err(_) if collection.unpack_str().is_some() => {
            bail!("expected a list, and got a string; for its characters, write `s.elems()`")
        }
        Err(_) => bail!("expected a list, and got a value of type `{}`", collection.get_type()),
    }
}

/// The items of `a` that are left when each item of `b` has cancelled one equal to it.
fn lacking<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Star<'v>>> {
    let Multiset(mut unused) = Multiset::of(items(b, heap)?, heap)?;
    let mut left = Vec::new();
    for item in items(a, heap)? {
        match unused.get_mut(&ByOrder(to_value(item, heap)?)) {
            Some(count @ 1..) => *count -= 1,
            _ => left.push(item),
        }
    }
    Ok(left)
}

/// Ordered and not hashed, since items are often lists and dicts.
#[derive(PartialEq)]
struct Multiset(BTreeMap<ByOrder, usize>);

impl Multiset {
    fn of<'v>(items: Vec<Star<'v>>, heap: Heap<'v>) -> anyhow::Result<Self> {
        let mut counts = BTreeMap::new();
        for item in items {
            *counts.entry(ByOrder(to_value(item, heap)?)).or_default() += 1;
        }
        Ok(Self(counts))
    }
}

struct ByOrder(Value);

impl Ord for ByOrder {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.order(&other.0)
    }
}

impl PartialOrd for ByOrder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByOrder {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByOrder {}
