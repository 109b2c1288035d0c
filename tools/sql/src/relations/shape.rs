//! What a query's result must keep, and so how two results are compared.

use std::hash::{DefaultHasher, Hash, Hasher};

use morphgrid_engine::value::Value;

use crate::dialect::Dialect;
use crate::text::{Aggregate, Query};

/// Of the sum of the magnitudes. It allows for a thousand terms in single precision.
const TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// The same rows, as often.
    Rows,
    /// The same rows, however often, where any value may stand for one that it equals.
    Distinct,
    /// Likewise, but as often.
    Groups,
    /// The first result is one row, and the second has one for each part of the rows. A sum has its magnitude beside it.
    Aggregate(Aggregate),
}

impl Shape {
    /// None if an engine may rightly give it different results.
    pub(crate) fn of(query: &Query<'_>, dialect: Dialect) -> Option<Self> {
        match (query.group_by, query.having, Aggregate::is_in(query.select, dialect)) {
            ("", "", false) => Some(if query.is_distinct { Self::Distinct } else { Self::Rows }),
            ("", "", true) => Aggregate::of(query.select, dialect).map(|(aggregate, _)| Self::Aggregate(aggregate)),
            ("", ..) => None,
            _ if !query.groups_are_determinate(dialect) => None,
            (_, "", false) => Some(Self::Distinct),
            _ => Some(if query.is_distinct { Self::Distinct } else { Self::Groups }),
        }
    }

    pub(crate) fn agree(self, first: &Value, second: &Value, dialect: Dialect) -> bool {
        let [first, second] = [first, second].map(|rows| rows.as_list().unwrap_or_default());
        let same_rows = |is_exact, is_a_set| {
            let [first, second] = [first, second].map(|rows| {
                let mut hashes = Vec::from_iter(rows.iter().map(|row| fingerprint(row, is_exact)));
                hashes.sort_unstable();
                hashes.dedup_by(|a, b| is_a_set && a == b);
                hashes
            });
            first == second
        };
        match (self, first) {
            _ if first.len() == second.len() && first.iter().zip(second).all(|(a, b)| a.is_identical(b)) => true,
            (Self::Rows, _) => same_rows(true, false),
            (Self::Distinct, _) => same_rows(false, true),
            (Self::Groups, _) => same_rows(false, false),
            (Self::Aggregate(aggregate), [whole]) => combine(aggregate, whole, second, dialect),
            (Self::Aggregate(_), _) => false,
        }
    }
}

fn combine(aggregate: Aggregate, whole: &Value, parts: &[Value], dialect: Dialect) -> bool {
    fn cell(row: &Value, position: usize) -> &Value {
        row.as_list().and_then(|cells| cells.get(position)).unwrap_or(&Value::Null)
    }
    let (total, values) =
        (cell(whole, 0), parts.iter().map(|part| cell(part, 0)).filter(|it| !matches!(it, Value::Null)));
    let numbers: Option<Vec<_>> = values.clone().map(Value::as_f64).collect();
    match (aggregate, total.as_f64().zip(numbers)) {
        (Aggregate::Count, both) => both.is_some_and(|(total, numbers)| total == numbers.iter().sum::<f64>()),
        (Aggregate::Sum, both) => match (cell(whole, 1), both) {
            (Value::Null, _) => values.count() == 0,
            (magnitude, both) => magnitude.as_f64().filter(|it| it.is_finite()).is_none_or(|magnitude| {
                both.is_some_and(|(total, numbers)| {
                    (total - numbers.iter().sum::<f64>()).abs() <= TOLERANCE * magnitude
                })
            }),
        },
        _ if matches!(total, Value::Null) => values.count() == 0,
        // psql prints a string of digits as it does a number.
        (_, Some((total, numbers))) if dialect != Dialect::Postgres => {
            numbers.into_iter().reduce(if aggregate == Aggregate::Min { f64::min } else { f64::max }) == Some(total)
        }
        // Only the engine knows the order of a collation.
        _ => values.clone().any(|value| fingerprint(value, false) == fingerprint(total, false)),
    }
}

/// If it is not exact, it is the same for any values that a built-in collation takes as equal, and for `1` and `1.0`.
fn fingerprint(value: &Value, is_exact: bool) -> u64 {
    fn feed(value: &Value, is_exact: bool, hasher: &mut DefaultHasher) {
        match value {
            Value::List(cells) => cells.iter().for_each(|cell| feed(cell, is_exact, hasher)),
            Value::Int(int) if is_exact => (0u8, int).hash(hasher),
            Value::BigInt(int) if is_exact => (1u8, int).hash(hasher),
            Value::Str(text) if is_exact => (2u8, text).hash(hasher),
            Value::Str(text) => {
                // psql's `1` is a number to us, and its `1 ` a string.
                let text = text.trim_end_matches(' ').to_lowercase();
                match text.parse::<f64>().ok().filter(|it| !it.is_nan()) {
                    Some(number) => feed(&Value::Float(number), is_exact, hasher),
                    None => (2u8, text).hash(hasher),
                }
            }
            Value::Bytes(bytes) => (3u8, bytes).hash(hasher),
            Value::Bool(truth) => (4u8, truth).hash(hasher),
            // Adding zero makes the two zeros one.
            other => (5u8, other.as_f64().map(|number| (number + 0.0).to_bits())).hash(hasher),
        }
    }
    let mut hasher = DefaultHasher::new();
    feed(value, is_exact, &mut hasher);
    hasher.finish()
}
