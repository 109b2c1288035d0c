//! The two queries that each relation makes of one.

use super::Shape;
use crate::dialect::Dialect;
use crate::text::{Aggregate, Query};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Ternary logic partitioning (Rigger and Su, OOPSLA 2020): a predicate is true, false or NULL for each row or group, so
    /// the three parts make up the whole.
    Partition,
    /// NoREC (Rigger and Su, ESEC/FSE 2020): a predicate that is selected is evaluated on every row, with no optimising.
    Unoptimised,
    /// An index is only another way to the same rows.
    Index,
}

pub(crate) struct Pair {
    pub queries: [String; 2],
    pub shape: Shape,
}

pub(super) const UNFIT: &str = "not a plain SELECT with one right result";
const UNFILTERED: &str = "no WHERE to work on";

impl Method {
    /// `change` is the statement that adds or drops an index. An error is a reason to skip.
    pub(crate) fn pair(self, text: &str, change: &str, dialect: Dialect) -> Result<Pair, &'static str> {
        let query = Query::read(text, dialect).ok_or(UNFIT)?;
        if self == Self::Unoptimised {
            return unoptimised(&query);
        }
        let shape = Shape::of(&query, dialect).ok_or(UNFIT)?;
        let summed = Aggregate::of(query.select, dialect).filter(|_| shape == Shape::Aggregate(Aggregate::Sum));
        let select = summed.map(|(_, term)| format!("{}, sum(abs({term}))", query.select));
        let query = Query { select: select.as_deref().unwrap_or(query.select), ..query };
        let queries = match self {
            Self::Partition => partitioned(&query, shape)?,
            _ => [query.text(), [change, ";\n", &query.text()].concat()],
        };
        Ok(Pair { queries, shape })
    }
}

fn unoptimised(query: &Query<'_>) -> Result<Pair, &'static str> {
    let &Query { from, filter, .. } = query;
    let counted = ["SELECT count(*) FROM ", from, " WHERE ", filter].concat();
    let selected = ["SELECT count(CASE WHEN ", filter, " THEN 1 END) FROM ", from].concat();
    if filter.is_empty() { Err(UNFILTERED) } else { Ok(Pair { queries: [counted, selected], shape: Shape::Rows }) }
}

fn partitioned(query: &Query<'_>, shape: Shape) -> Result<[String; 2], &'static str> {
    let is_of_groups = !query.having.is_empty();
    let predicate = if is_of_groups { query.having } else { query.filter };
    // A group whose rows fall into several parts would have other aggregates in each.
    if predicate.is_empty()
        || (!is_of_groups && !query.group_by.is_empty() && query.select.contains('(') && shape != Shape::Rows)
    {
        return Err(if predicate.is_empty() { UNFILTERED } else { "aggregates by group need a HAVING to partition" });
    }
    let with = |predicate, order_by| match is_of_groups {
        true => Query { having: predicate, order_by, ..*query },
        false => Query { filter: predicate, order_by, ..*query },
    };
    let others = [["NOT (", predicate, ")"].concat(), ["(", predicate, ") IS NULL"].concat()];
    let mut parts = String::with_capacity(3 * (query.select.len() + query.from.len() + query.filter.len() + 128));
    with(predicate, "").write(&mut parts);
    for other in &others {
        parts.push_str("\nUNION ALL ");
        with(other, "").write(&mut parts);
    }
    Ok([with("", query.order_by).text(), parts])
}
