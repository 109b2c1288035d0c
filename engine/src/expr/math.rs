//! Python's `math`. It runs on the `libm` crate, whose results are the same on every platform.

use std::f64::consts;

use anyhow::{Context, bail, ensure};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::float::UnpackFloat;
use starlark::values::tuple::UnpackTuple;
use starlark::values::{Heap, Value as Star};

use super::builtins::{items, tolerance};
use super::numbers::{counted, number, whole};
use crate::value::Value;

/// The largest `n` of `factorial`, and `k` of `perm` and `comb`.
const MAX_FACTORS: u64 = 100_000;

pub(super) const CONSTANTS: [(&str, f64); 5] =
    [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)];

pub(super) const MOST_ARGUMENTS: usize = 3;
pub(super) type FloatFunction = fn([f64; MOST_ARGUMENTS]) -> f64;

/// Fails where Python raises: on a NaN or an infinity that was not among the arguments.
fn checked(name: &str, arguments: &[f64], result: f64) -> anyhow::Result<f64> {
    if result.is_nan() && !arguments.iter().any(|argument| argument.is_nan()) {
        bail!("math domain error: {name} of {arguments:?}");
    }
    if result.is_infinite() && arguments.iter().all(|argument| argument.is_finite()) {
        bail!("math range error: {name} of {arguments:?}");
    }
    Ok(result)
}

pub(super) fn power(base: f64, exponent: f64) -> anyhow::Result<f64> {
    checked("pow", &[base, exponent], libm::pow(base, exponent))
}

macro_rules! float_functions {
    ($($name:ident($($argument:ident),+) = $function:expr;)+) => {
        #[starlark_module]
        fn float_functions(builder: &mut GlobalsBuilder) {
            $(fn $name($(#[starlark(require = pos)] $argument: UnpackFloat),+) -> anyhow::Result<f64> {
                checked(stringify!($name), &[$($argument.0),+], $function($($argument.0),+))
            })+
        }

        /// The function of that name, if it takes so many floats. Its result is yet to be checked.
        pub(super) fn float_function(name: &str, arguments: usize) -> Option<FloatFunction> {
            match name {
                $(stringify!($name) if arguments == [$(stringify!($argument)),+].len() => {
                    Some(|[$($argument,)+ ..]| $function($($argument),+))
                })+
                _ => None,
            }
        }
    };
}

float_functions! {
    sin(x) = libm::sin; cos(x) = libm::cos; tan(x) = libm::tan;
    asin(x) = libm::asin; acos(x) = libm::acos; atan(x) = libm::atan; atan2(y, x) = libm::atan2;
    sinh(x) = libm::sinh; cosh(x) = libm::cosh; tanh(x) = libm::tanh;
    asinh(x) = libm::asinh; acosh(x) = libm::acosh; atanh(x) = libm::atanh;
    exp(x) = libm::exp; exp2(x) = libm::exp2; expm1(x) = libm::expm1; pow(x, y) = libm::pow;
    log2(x) = libm::log2; log10(x) = libm::log10; log1p(x) = libm::log1p;
    sqrt(x) = libm::sqrt; cbrt(x) = libm::cbrt; fabs(x) = libm::fabs; copysign(x, y) = libm::copysign;
    fmod(x, y) = libm::fmod; remainder(x, y) = libm::remainder; fma(x, y, z) = libm::fma;
    erf(x) = libm::erf; erfc(x) = libm::erfc; gamma(x) = libm::tgamma; lgamma(x) = libm::lgamma;
    degrees(x) = f64::to_degrees; radians(x) = f64::to_radians;
}

pub(super) fn register(builder: &mut GlobalsBuilder) {
    for (name, value) in CONSTANTS {
        builder.set(name, value);
    }
    float_functions(builder);
    other_float_functions(builder);
    integer_functions(builder);
}

#[starlark_module]
fn other_float_functions(builder: &mut GlobalsBuilder) {
    fn log(x: UnpackFloat, base: Option<UnpackFloat>) -> anyhow::Result<f64> {
        let natural = |x: f64| checked("log", &[x], libm::log(x));
        match base {
            None => natural(x.0),
            Some(base) => checked("log", &[x.0, base.0], natural(x.0)? / natural(base.0)?),
        }
    }

    fn hypot(#[starlark(args)] coordinates: UnpackTuple<UnpackFloat>) -> anyhow::Result<f64> {
        Ok(coordinates.items.iter().fold(0.0, |length, coordinate| libm::hypot(length, coordinate.0)))
    }

    fn dist<'v>(p: Star<'v>, q: Star<'v>, heap: Heap<'v>) -> anyhow::Result<f64> {
        let (p, q) = (floats(p, heap)?, floats(q, heap)?);
        ensure!(p.len() == q.len(), "both points must have the same number of dimensions");
        Ok(p.iter().zip(q).fold(0.0, |length, (p, q)| libm::hypot(length, p - q)))
    }

    fn fsum<'v>(values: Star<'v>, heap: Heap<'v>) -> anyhow::Result<f64> {
        let values = floats(values, heap)?;
        let plain: f64 = values.iter().sum();
        checked("fsum", &values, if plain.is_finite() { exact_sum(&values) } else { plain })
    }

    fn prod<'v>(values: Star<'v>, start: Option<Star<'v>>, heap: Heap<'v>) -> starlark::Result<Star<'v>> {
        values
            .iterate(heap)?
            .try_fold(start.unwrap_or_else(|| heap.alloc(1)), |product, value| product.mul(counted(value, heap), heap))
    }

    fn isclose(
        a: UnpackFloat,
        b: UnpackFloat,
        #[starlark(default = UnpackFloat(1e-9))] rel_tol: UnpackFloat,
        #[starlark(default = UnpackFloat(0.0))] abs_tol: UnpackFloat,
    ) -> anyhow::Result<bool> {
        Ok(tolerance(rel_tol, abs_tol)?.admits_floats(a.0, b.0))
    }

    fn isnan(x: UnpackFloat) -> anyhow::Result<bool> {
        Ok(x.0.is_nan())
    }

    fn isinf(x: UnpackFloat) -> anyhow::Result<bool> {
        Ok(x.0.is_infinite())
    }

    fn isfinite(x: UnpackFloat) -> anyhow::Result<bool> {
        Ok(x.0.is_finite())
    }

    fn nextafter(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::nextafter(x.0, y.0))
    }

    fn ulp(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(match x.0.abs() {
            f64::MAX => f64::MAX - f64::MAX.next_down(),
            size if size.is_finite() => size.next_up() - size,
            size => size,
        })
    }

    fn ldexp(x: UnpackFloat, i: i32) -> anyhow::Result<f64> {
        checked("ldexp", &[x.0], libm::ldexp(x.0, i))
    }

    fn frexp(x: UnpackFloat) -> anyhow::Result<(f64, i32)> {
        Ok(libm::frexp(x.0))
    }

    fn modf(x: UnpackFloat) -> anyhow::Result<(f64, f64)> {
        Ok(libm::modf(x.0))
    }
}

#[starlark_module]
fn integer_functions(builder: &mut GlobalsBuilder) {
    fn floor(x: Star) -> anyhow::Result<BigInt> {
        to_integer(x, f64::floor)
    }

    fn ceil(x: Star) -> anyhow::Result<BigInt> {
        to_integer(x, f64::ceil)
    }

    fn trunc(x: Star) -> anyhow::Result<BigInt> {
        to_integer(x, f64::trunc)
    }

    fn gcd(#[starlark(args)] integers: UnpackTuple<BigInt>) -> anyhow::Result<BigInt> {
        Ok(integers.items.iter().fold(BigInt::ZERO, |divisor, int| divisor.gcd(int)))
    }

    fn lcm(#[starlark(args)] integers: UnpackTuple<BigInt>) -> anyhow::Result<BigInt> {
        Ok(integers.items.iter().fold(BigInt::one(), |multiple, int| multiple.lcm(int)))
    }

    fn isqrt(n: BigInt) -> anyhow::Result<BigInt> {
        ensure!(!n.is_negative(), "isqrt() of a negative number");
        Ok(n.sqrt())
    }

    fn factorial(n: BigInt) -> anyhow::Result<BigInt> {
        falling_product(&n, &n)
    }

    fn perm(n: BigInt, k: Option<BigInt>) -> anyhow::Result<BigInt> {
        falling_product(&n, k.as_ref().unwrap_or(&n))
    }

    fn comb(n: BigInt, k: BigInt) -> anyhow::Result<BigInt> {
        let k = if k <= n && !k.is_negative() { (&n - &k).min(k) } else { k };
        let ordered = falling_product(&n, &k)?;
        Ok(if k > n { ordered } else { ordered / falling_product(&k, &k)? })
    }
}

fn floats<'v>(values: Star<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<f64>> {
    items(values, heap)?.into_iter().map(|value| Ok(number(value)?.as_f64().unwrap_or(f64::NAN))).collect()
}

fn to_integer(x: Star<'_>, round: fn(f64) -> f64) -> anyhow::Result<BigInt> {
    match number(x)? {
        Value::Float(float) => whole(round(float)),
        int => Ok(int.to_bigint().unwrap_or_default()),
    }
}

/// n · (n − 1) ⋯ with `k` factors.
fn falling_product(n: &BigInt, k: &BigInt) -> anyhow::Result<BigInt> {
    ensure!(!n.is_negative() && !k.is_negative(), "the arguments must not be negative");
    if k > n {
        return Ok(BigInt::ZERO);
    }
    let factors = k
        .to_u64()
        .filter(|&k| k <= MAX_FACTORS)
        .with_context(|| format!("the product has more than {MAX_FACTORS} factors"))?;
    Ok((0..factors).map(|step| n - step).product())
}

/// Adds finite floats as integer multiples of 2⁻¹⁰⁷⁴, and rounds once.
fn exact_sum(values: &[f64]) -> f64 {
    const SCALE: i64 = 1074;
    let total: BigInt = values
        .iter()
        .map(|value| {
            let (mantissa, exponent, sign) = num_traits::Float::integer_decode(*value);
            // Subnormals decode with their mantissa doubled, and an exponent one below the scale.
            (BigInt::from(mantissa) * sign) << (i64::from(exponent) + SCALE + 1) >> 1
        })
        .sum();
    // Keeps 64 bits, with the lowest set if any below it is, so that the conversion rounds rightly.
    let dropped = total.bits().saturating_sub(64);
    let inexact = total.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let top = (total.magnitude() >> dropped).to_u64().unwrap_or(u64::MAX) | u64::from(inexact);
    let size = libm::ldexp(top as f64, (dropped as i64 - SCALE) as i32);
    if total.is_negative() { -size } else { size }
}
