//! The draws that expressions can make. Each is built so that a tape of zeros gives its simplest value.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use anyhow::{Context, ensure};
use num_bigint::BigInt;
use starlark::any::ProvidesStaticType;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::Value as Star;
use starlark::values::float::UnpackFloat;
use starlark::values::list::ListRef;
use starlark::values::{Heap, UnpackValue};

use super::Setting;
use super::builtins::items;
use crate::draws::Draws;
use crate::group::Group;
use crate::noise::Testing;

const DEFAULT_ALPHABET: &str = "abcdefghijklmnopqrstuvwxyz";

/// Lends a group's draws and tests to the evaluator, and with them the campaign's setting.
#[derive(ProvidesStaticType)]
pub(super) struct Stream {
    draws: RefCell<Draws>,
    pub testing: RefCell<Option<Testing>>,
    pub setting: Arc<Setting>,
}

impl Stream {
    pub(super) fn new(setting: Arc<Setting>) -> Self {
        Self { draws: RefCell::default(), testing: RefCell::default(), setting }
    }

    pub(super) fn draws(&self) -> RefMut<'_, Draws> {
        self.draws.borrow_mut()
    }

    pub(super) fn swap(&self, group: &mut Group) {
        std::mem::swap(&mut *self.draws(), &mut group.draws);
        if let Some(notes) = &mut group.notes {
            std::mem::swap(&mut *self.testing.borrow_mut(), &mut notes.testing);
        }
    }
}

fn draws<'a>(evaluator: &Evaluator<'_, 'a, '_>) -> anyhow::Result<RefMut<'a, Draws>> {
    let stream = evaluator.extra.and_then(|extra| extra.downcast_ref::<Stream>());
    Ok(stream.context("a script can draw only inside its functions")?.draws())
}

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn uniform(lo: UnpackFloat, hi: UnpackFloat, eval: &mut Evaluator) -> anyhow::Result<f64> {
        ensure!(lo.0.is_finite() && hi.0.is_finite(), "uniform() needs finite bounds");
        Ok(draws(eval)?.float(lo.0.min(hi.0), lo.0.max(hi.0)))
    }

    fn randint<'v>(lo: Star<'v>, hi: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Star<'v>> {
        let mut draws = draws(eval)?;
        if let (Some(low), Some(high)) = (lo.unpack_i32(), hi.unpack_i32())
            && low <= high
        {
            return Ok(eval.heap().alloc(draws.int(low.into(), high.into()) as i32));
        }
        let integer = |bound: Star| {
            BigInt::unpack_value(bound)
                .ok()
                .flatten()
                .with_context(|| format!("randint() takes integers, and got {bound}"))
        };
        Ok(eval.heap().alloc(any_integer(&mut draws, integer(lo)?, integer(hi)?)?))
    }

    fn gauss(
        #[starlark(default = UnpackFloat(0.0))] mu: UnpackFloat,
        #[starlark(default = UnpackFloat(1.0))] sigma: UnpackFloat,
        eval: &mut Evaluator,
    ) -> anyhow::Result<f64> {
        Ok(mu.0 + sigma.0 * draws(eval)?.normal())
    }

    fn choice<'v>(xs: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Star<'v>> {
        let mut draws = draws(eval)?;
        let mut pick = |length: usize| (length > 0).then(|| draws.index(length)).context("choice() from an empty list");
        if let Some(list) = ListRef::from_value(xs) {
            return Ok(list.content()[pick(list.len())?]);
        }
        let population = population(xs, eval.heap())?;
        Ok(population[pick(population.len())?])
    }

    fn sample<'v>(xs: Star<'v>, k: i32, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Vec<Star<'v>>> {
        let population = population(xs, eval.heap())?;
        let length = population.len();
        let k = usize::try_from(k)
            .ok()
            .filter(|&k| k <= length)
            .with_context(|| format!("cannot sample {k} of {length} items"))?;
        Ok(first_of_shuffle(population, k, &mut *draws(eval)?))
    }

    fn shuffled<'v>(xs: Star<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Vec<Star<'v>>> {
        let population = population(xs, eval.heap())?;
        let length = population.len();
        Ok(first_of_shuffle(population, length, &mut *draws(eval)?))
    }

    fn text(
        lo: i32,
        hi: i32,
        #[starlark(default = DEFAULT_ALPHABET)] alphabet: &str,
        eval: &mut Evaluator,
    ) -> anyhow::Result<String> {
        ensure!((0..=hi).contains(&lo), "text() needs 0 <= lo <= hi, and got {lo} and {hi}");
        let letters: Vec<_> = alphabet.chars().collect();
        ensure!(!letters.is_empty(), "text() needs an alphabet that is not empty");
        let mut draws = draws(eval)?;
        Ok((0..draws.int(lo.into(), hi.into())).map(|_| letters[draws.index(letters.len())]).collect())
    }
}

/// A string stands for its characters, as in Python.
fn population<'v>(collection: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Star<'v>>> {
    match collection.unpack_str() {
        Some(text) => Ok(text.chars().map(|character| heap.alloc(character)).collect()),
        None => items(collection, heap),
    }
}

/// The first `k` steps of a Fisher–Yates shuffle.
fn first_of_shuffle<T>(mut items: Vec<T>, k: usize, draws: &mut Draws) -> Vec<T> {
    for position in 0..k.min(items.len().saturating_sub(1)) {
        let other = position + draws.index(items.len() - position);
        items.swap(position, other);
    }
    items.truncate(k);
    items
}

fn any_integer(draws: &mut Draws, low: BigInt, high: BigInt) -> anyhow::Result<BigInt> {
    ensure!(low <= high, "randint({low}, {high}) has an empty range");
    if let (Ok(low), Ok(high)) = (i128::try_from(&low), i128::try_from(&high)) {
        return Ok(draws.int(low, high).into());
    }
    // A word more than the span needs makes the bias of the remainder too small to see.
    let span: BigInt = &high - &low + 1;
    let offset = (0..span.bits().div_ceil(64) + 1)
        .fold(BigInt::ZERO, |offset, _| (offset << 64) + draws.int(0, u64::MAX.into()));
    let origin = BigInt::ZERO.clamp(low.clone(), high);
    Ok((origin - &low + offset) % span + low)
}
