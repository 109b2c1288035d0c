//! Strings, as SMT-LIB 2.6 defines them.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::value::Value;

/// Searching takes the product of two lengths.
const MAX_LENGTH: usize = 1 << 14;

pub(super) fn apply(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Bool, Text};
    let codes_of = |value: &Value| if let Text(codes) = value { Some(codes.clone()) } else { None };
    if arguments.iter().filter_map(codes_of).map(|codes| codes.len()).sum::<usize>() > MAX_LENGTH {
        return None;
    }
    let text = |codes: &[u32]| Text(codes.into());
    let or_minus_one = |number: Option<BigInt>| Value::integer(number.unwrap_or_else(|| (-1).into()));
    Some(match (name, arguments) {
        ("str.++", _) => text(&arguments.iter().map(codes_of).collect::<Option<Vec<_>>>()?.concat()),
        ("str.len", [Text(whole)]) => Value::integer(whole.len()),
        ("str.<", [Text(a), Text(b)]) => Bool(a < b),
        ("str.<=", [Text(a), Text(b)]) => Bool(a <= b),
        ("str.at", [Text(whole), at]) => text(part(whole, at.as_integer()?, &1.into())),
        ("str.substr", [Text(whole), at, length]) => text(part(whole, at.as_integer()?, length.as_integer()?)),
        ("str.prefixof", [Text(part), Text(whole)]) => Bool(whole.starts_with(part)),
        ("str.suffixof", [Text(part), Text(whole)]) => Bool(whole.ends_with(part)),
        ("str.contains", [Text(whole), Text(part)]) => Bool(find(whole, part, 0).is_some()),
        ("str.indexof", [Text(whole), Text(part), from]) => {
            or_minus_one(from.as_integer()?.to_usize().and_then(|from| find(whole, part, from)).map(BigInt::from))
        }
        ("str.replace", [Text(whole), Text(old), Text(new)]) => match find(whole, old, 0) {
            Some(at) => text(&[&whole[..at], new, &whole[at + old.len()..]].concat()),
            None => text(whole),
        },
        ("str.replace_all", [Text(whole), Text(old), Text(new)]) => {
            let (mut replaced, mut copied) = (Vec::new(), 0);
            while let Some(at) = find(whole, old, copied).filter(|_| !old.is_empty()) {
                (replaced.len() <= MAX_LENGTH).then(|| replaced.extend(whole[copied..at].iter().chain(new.iter())))?;
                copied = at + old.len();
            }
            text(&[&replaced, &whole[copied..]].concat())
        }
        ("str.is_digit", [Text(whole)]) => Bool(matches!(**whole, [0x30..=0x39])),
        ("str.to_code", [Text(whole)]) => or_minus_one((whole.len() == 1).then(|| whole[0].into())),
        ("str.from_code", [code]) => text(code.as_integer()?.to_u32().filter(|&code| code <= 0x2ffff).as_slice()),
        ("str.to_int", [Text(whole)]) => {
            let digits: Option<String> =
                whole.iter().map(|&it| char::from_u32(it).filter(char::is_ascii_digit)).collect();
            or_minus_one(digits.and_then(|digits| digits.parse().ok()))
        }
        ("str.from_int", [number]) => match number.as_integer()? {
            negative if negative.is_negative() => text(&[]),
            natural => Text(natural.to_string().chars().map(u32::from).collect()),
        },
        _ => return None,
    })
}

fn part<'w>(whole: &'w [u32], at: &BigInt, length: &BigInt) -> &'w [u32] {
    let rest = at.to_usize().and_then(|at| whole.get(at..)).filter(|_| length.is_positive()).unwrap_or_default();
    &rest[..length.to_usize().map_or(rest.len(), |length| length.min(rest.len()))]
}

fn find(whole: &[u32], part: &[u32], from: usize) -> Option<usize> {
    (from..=whole.len()).find(|&at| whole[at..].starts_with(part))
}
