//! Integers and reals, exactly.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Euclid, Pow, Signed, Zero};

use super::value::{Value, words_of};

pub(super) fn literal(text: &str) -> Option<Value> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits: BigInt = [whole, fraction].concat().parse().ok()?;
    Some(Value::Number(BigRational::new(digits, BigInt::from(10).pow(fraction.len()))))
}

pub(super) fn apply(name: &str, arguments: &[Value], fuel: &mut u64) -> Option<Value> {
    let numbers: Vec<_> = arguments.iter().map(Value::as_number).collect::<Option<_>>()?;
    let (&first, rest) = numbers.split_first()?;
    let chain = |holds: fn(&BigRational, &BigRational) -> bool| {
        Some(Value::Bool(numbers.windows(2).all(|pair| holds(pair[0], pair[1]))))
    };
    let whole = |divide: fn(&BigInt, &BigInt) -> BigInt| {
        let mut integers = arguments.iter().map(Value::as_integer);
        let dividend = integers.next()??.clone();
        integers.try_fold(dividend, |a, b| Some(divide(&a, b.filter(|it| !it.is_zero())?))).map(Value::integer)
    };
    // Many small operands can make a large result, so each step is paid for.
    let mut fold = |step: fn(BigRational, &BigRational) -> BigRational| {
        rest.iter().try_fold(first.clone(), |so_far, &next| {
            *fuel = fuel.checked_sub(words_of(&so_far).pow(2))?;
            Some(step(so_far, next))
        })
    };
    Some(Value::Number(match (name, rest) {
        ("-", []) => -first,
        ("-", _) => fold(|a, b| a - b)?,
        ("+", _) => fold(|a, b| a + b)?,
        ("*", _) => fold(|a, b| a * b)?,
        ("/", _) if !rest.iter().any(|it| it.is_zero()) => fold(|a, b| a / b)?,
        ("abs", []) => first.abs(),
        ("to_real", []) => first.clone(),
        ("to_int", []) => first.floor(),
        ("is_int", []) => return Some(Value::Bool(first.is_integer())),
        ("div", _) => return whole(Euclid::div_euclid),
        ("mod", _) => return whole(Euclid::rem_euclid),
        ("<", _) => return chain(|a, b| a < b),
        ("<=", _) => return chain(|a, b| a <= b),
        (">", _) => return chain(|a, b| a > b),
        (">=", _) => return chain(|a, b| a >= b),
        _ => return None,
    }))
}
