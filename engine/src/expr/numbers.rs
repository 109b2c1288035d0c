//! Python's `sum`, `pow`, `round` and `divmod`, which Starlark lacks, and `argmax`.

use anyhow::{Context, bail, ensure};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::none::NoneOr;
use starlark::values::{Heap, Value as Star};

use super::bridge::{scalar, to_value};
use super::builtins::items;
use super::math;
use crate::value::{Dtype, Value};

/// One operation on integers larger than this takes too long to be meant.
pub(super) const MAX_BITS: u64 = 1 << 24;

/// Stands in for `<<`. Starlark 0.14's own wraps around at 32 bits, so that `1 << 31` is negative.
pub(super) const SHIFT_LEFT: &str = "_shift_left";

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    /// Adds from left to right. `math.fsum` is the one without rounding error.
    fn sum<'v>(values: Star<'v>, start: Option<Star<'v>>, heap: Heap<'v>) -> starlark::Result<Star<'v>> {
        values
            .iterate(heap)?
            .try_fold(start.unwrap_or_else(|| heap.alloc(0)), |total, value| total.add(counted(value, heap), heap))
    }

    fn pow<'v>(base: Star<'v>, exp: Star<'v>, r#mod: Option<BigInt>, heap: Heap<'v>) -> anyhow::Result<Star<'v>> {
        let (base, exponent) = (number(base)?, number(exp)?);
        Ok(match (base.to_bigint(), exponent.to_bigint(), r#mod) {
            (Some(base), Some(exponent), Some(modulus)) => heap.alloc(modular_power(base, &exponent, &modulus)?),
            (_, _, Some(_)) => bail!("pow() takes a modulus only with integers"),
            (Some(base), Some(exponent), None) if !exponent.is_negative() => {
                heap.alloc(integer_power(&base, &exponent)?)
            }
            _ => heap.alloc(math::power(base.as_f64().unwrap_or(f64::NAN), exponent.as_f64().unwrap_or(f64::NAN))?),
        })
    }

    fn round<'v>(
        number: Star<'v>,
        #[starlark(default = NoneOr::None)] ndigits: NoneOr<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Star<'v>> {
        Ok(match (self::number(number)?, ndigits.into_option()) {
            (Value::Float(float), None) => heap.alloc(whole(float.round_ties_even())?),
            (Value::Float(float), Some(digits)) => heap.alloc(round_float(float, digits)),
            (int, digits) => {
                heap.alloc(round_integer(&int.to_bigint().unwrap_or_default(), false, digits.unwrap_or(0)))
            }
        })
    }

    fn _shift_left(int: BigInt, bits: BigInt) -> anyhow::Result<BigInt> {
        let bits = bits.to_u64().filter(|&bits| bits <= MAX_BITS);
        Ok(int << bits.with_context(|| format!("`<<` shifts by 0 to {MAX_BITS} bits"))?)
    }

    fn divmod<'v>(a: Star<'v>, b: Star<'v>, heap: Heap<'v>) -> starlark::Result<(Star<'v>, Star<'v>)> {
        Ok((a.floor_div(b, heap)?, a.percent(b, heap)?))
    }

    /// The first position of the largest item. A tensor is read flat, as numpy reads it.
    fn argmax<'v>(values: Star<'v>, heap: Heap<'v>) -> anyhow::Result<usize> {
        let values: Vec<_> = match scalar(values) {
            // A network's scores, for which this is asked twice in every group.
            Some(Value::Tensor(tensor)) if tensor.dtype() == Dtype::Float32 => {
                let floats = tensor.as_floats();
                let is_larger = |next: f32, best: f32| next > best || (next.is_nan() && !best.is_nan());
                let largest =
                    (0..floats.len()).reduce(|best, at| if is_larger(floats[at], floats[best]) { at } else { best });
                return largest.context("argmax() of an empty list");
            }
            Some(Value::Tensor(tensor)) => tensor.elements().collect(),
            _ => items(values, heap)?.into_iter().map(|item| to_value(item, heap)).collect::<Result<_, _>>()?,
        };
        let largest = values.iter().enumerate().min_by(|a, b| b.1.order(a.1));
        Ok(largest.context("argmax() of an empty list")?.0)
    }
}

/// Booleans count as 0 and 1, as in Python.
pub(super) fn counted<'v>(value: Star<'v>, heap: Heap<'v>) -> Star<'v> {
    value.unpack_bool().map_or(value, |flag| heap.alloc(i32::from(flag)))
}

pub(super) fn number(value: Star<'_>) -> anyhow::Result<Value> {
    scalar(value)
        .filter(|number| number.as_f64().is_some())
        .with_context(|| format!("expected a number, and got a value of type `{}`", value.get_type()))
}

pub(super) fn whole(float: f64) -> anyhow::Result<BigInt> {
    BigInt::from_f64(float).with_context(|| format!("cannot convert {float} to an integer"))
}

fn integer_power(base: &BigInt, exponent: &BigInt) -> anyhow::Result<BigInt> {
    if base.bits() <= 1 && !exponent.is_zero() {
        return Ok(if exponent.is_even() { base.abs() } else { base.clone() });
    }
    let exponent = exponent.to_u32().filter(|&exponent| base.bits().saturating_mul(exponent.into()) <= MAX_BITS);
    Ok(base.pow(exponent.with_context(|| format!("pow() would give an integer of more than {MAX_BITS} bits"))?))
}

fn modular_power(base: BigInt, exponent: &BigInt, modulus: &BigInt) -> anyhow::Result<BigInt> {
    ensure!(!modulus.is_zero(), "pow() cannot take a modulus of 0");
    let base = if exponent.is_negative() {
        base.modinv(modulus).context("the base has no inverse for this modulus")?
    } else {
        base
    };
    Ok(base.modpow(&exponent.abs(), modulus))
}

fn round_float(float: f64, digits: i32) -> f64 {
    let text = match (usize::try_from(digits), BigInt::from_f64(float.abs())) {
        // Rust's formatting rounds the exact binary value half to even, as Python's `round` does.
        (Ok(digits @ ..400), _) => format!("{float:.digits$}"),
        (Err(_), Some(whole)) => round_integer(&whole, float.fract() != 0.0, digits).to_string(),
        _ => return float,
    };
    text.parse().unwrap_or(float).copysign(float)
}

/// Rounds half to even. `and_a_bit` says that the true value lies a fraction above `int`.
fn round_integer(int: &BigInt, and_a_bit: bool, digits: i32) -> BigInt {
    let places = u64::from(digits.min(0).unsigned_abs());
    if places > int.bits() {
        return BigInt::ZERO;
    }
    let unit = BigInt::from(10).pow(places as u32);
    let (units, rest) = int.div_mod_floor(&unit);
    let twice: BigInt = rest * 2;
    let up = twice > unit || (twice == unit && (and_a_bit || units.is_odd()));
    (units + u8::from(up)) * unit
}
