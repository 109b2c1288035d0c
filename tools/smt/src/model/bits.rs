//! Bit-vectors, with the standard's values for division by zero.

use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::value::Value;

const MAX_WIDTH: u32 = 1 << 16;

pub(super) fn literal(text: &str) -> Option<Value> {
    let (radix, bits) = if text.starts_with("#x") { (16, 4) } else { (2, 1) };
    wrapped(BigInt::parse_bytes(&text.as_bytes()[2..], radix)?, (text.len() as u32 - 2) * bits)
}

fn wrapped(number: BigInt, width: u32) -> Option<Value> {
    let modulus = (1..=MAX_WIDTH).contains(&width).then(|| BigInt::one() << width)?;
    Some(Value::Bits(number.mod_floor(&modulus).to_biguint()?, width))
}

fn signed(bits: &BigUint, width: u32) -> BigInt {
    BigInt::from(bits.clone()) - (BigInt::from(u8::from(bits.bit(u64::from(width) - 1))) << width)
}

pub(super) fn apply(name: &str, indices: &[u32], arguments: &[Value]) -> Option<Value> {
    match (name, indices, arguments) {
        (_, &[width], []) => wrapped(name.strip_prefix("bv")?.parse().ok()?, width),
        ("int2bv" | "int_to_bv", &[width], [number]) => wrapped(number.as_integer()?.clone(), width),
        (_, _, [Value::Bits(bits, width)]) => unary(name, indices, bits, *width),
        // The standard makes `bvxnor` binary, and solvers differ on how it chains.
        ("bvxnor", _, [_, _, _, ..]) => None,
        (_, [], [first, rest @ ..]) => rest.iter().try_fold(first.clone(), |a, b| binary(name, &a, b)),
        _ => None,
    }
}

fn unary(name: &str, indices: &[u32], bits: &BigUint, width: u32) -> Option<Value> {
    let number = BigInt::from(bits.clone());
    let rotated = |left: u32| wrapped((&number << left) | (&number >> (width - left)), width);
    match (name, indices) {
        ("bvnot", []) => wrapped(!number, width),
        ("bvneg", []) => wrapped(-number, width),
        ("bv2nat" | "ubv_to_int", []) => Some(Value::integer(number)),
        ("extract", &[high, low]) => wrapped(number >> low, high.checked_sub(low)?.checked_add(1)?),
        ("zero_extend", &[more]) => wrapped(number, width.checked_add(more)?),
        ("sign_extend", &[more]) => wrapped(signed(bits, width), width.checked_add(more)?),
        ("rotate_left", &[by]) => rotated(by % width),
        ("rotate_right", &[by]) => rotated(width - by % width),
        ("repeat", &[times]) => {
            let whole = width.checked_mul(times).filter(|&whole| whole <= MAX_WIDTH)?;
            let ones = |count: u32| (BigInt::one() << count) - 1;
            wrapped(number * (ones(whole) / ones(width)), whole)
        }
        _ => None,
    }
}

fn binary(name: &str, left: &Value, right: &Value) -> Option<Value> {
    let (&Value::Bits(ref left, width), &Value::Bits(ref right, right_width)) = (left, right) else { return None };
    let (a, b) = (BigInt::from(left.clone()), BigInt::from(right.clone()));
    let (signed_a, signed_b) = (signed(left, width), signed(right, right_width));
    let shift = b.to_u32().map_or(width, |shift| shift.min(width));
    let truth = |truth| Some(Value::Bool(truth));
    let number = match name {
        "concat" => return wrapped((a << right_width) | b, width + right_width),
        "bvcomp" => return wrapped(u8::from(a == b).into(), 1),
        "bvult" => return truth(a < b),
        "bvule" => return truth(a <= b),
        "bvugt" => return truth(a > b),
        "bvuge" => return truth(a >= b),
        "bvslt" => return truth(signed_a < signed_b),
        "bvsle" => return truth(signed_a <= signed_b),
        "bvsgt" => return truth(signed_a > signed_b),
        "bvsge" => return truth(signed_a >= signed_b),
        "bvand" => a & b,
        "bvor" => a | b,
        "bvxor" => a ^ b,
        "bvnand" => !(a & b),
        "bvnor" => !(a | b),
        "bvxnor" => !(a ^ b),
        "bvadd" => a + b,
        "bvsub" => a - b,
        "bvmul" => a * b,
        "bvshl" => a << shift,
        "bvlshr" => a >> shift,
        "bvashr" => signed_a >> shift,
        "bvsdiv" if b.is_zero() && signed_a.is_negative() => BigInt::one(),
        "bvudiv" | "bvsdiv" if b.is_zero() => -BigInt::one(),
        "bvurem" | "bvsrem" | "bvsmod" if b.is_zero() => a,
        "bvudiv" => a / b,
        "bvurem" => a % b,
        "bvsdiv" => signed_a / signed_b,
        "bvsrem" => signed_a % signed_b,
        "bvsmod" => signed_a.mod_floor(&signed_b),
        _ => return None,
    };
    wrapped(number, width)
}
