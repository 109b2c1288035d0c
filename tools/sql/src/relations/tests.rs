use morphgrid_engine::value::Value;

use super::Shape;
use crate::dialect::Dialect::Sqlite;
use crate::text::{Aggregate, Query};

fn column(values: &[Value]) -> Value {
    values.iter().map(|value| Value::from_iter([value.clone()])).collect()
}

fn agree(shape: Shape, first: &[Value], second: &[Value]) -> bool {
    shape.agree(&column(first), &column(second), Sqlite)
}

#[test]
fn a_query_has_a_shape_only_if_it_has_one_right_result() {
    for (query, expected) in [
        ("SELECT t.a, (SELECT max(b) FROM u) FROM t", Some(Shape::Rows)),
        ("SELECT t.a FROM t GROUP BY t.a", Some(Shape::Distinct)),
        ("SELECT t.a, count(*) FROM t GROUP BY t.a HAVING max(t.b) > t.a", Some(Shape::Groups)),
        ("SELECT min(t.a) FROM t", Some(Shape::Aggregate(Aggregate::Min))),
        ("SELECT t.b FROM t GROUP BY t.a", None),
        ("SELECT t.a FROM t GROUP BY t.a HAVING t.b", None),
        ("SELECT t.a, sum(t.b) FROM t GROUP BY t.a HAVING 1", None),
        ("SELECT a, b AS c FROM t GROUP BY a", None),
        ("SELECT a, 1 + b FROM t GROUP BY a", None),
        ("SELECT a FROM t GROUP BY a HAVING a AND abs(b) > 0", None),
        ("SELECT a + 1 AS k, count(*) n FROM t GROUP BY a + 1", Some(Shape::Groups)),
        ("SELECT a FROM t GROUP BY a HAVING CAST(max(b) AS DOUBLE PRECISION) IS NOT NULL", Some(Shape::Groups)),
        ("SELECT a, count(*) AS n, min(b) m FROM t GROUP BY a HAVING n > m", Some(Shape::Groups)),
        ("SELECT a + 1 AS k FROM t GROUP BY k", Some(Shape::Distinct)),
        ("SELECT a + 1 FROM t GROUP BY 1", Some(Shape::Distinct)),
        ("SELECT a + 1, b + 1 FROM t GROUP BY 1", None),
        ("SELECT a FROM t GROUP BY a HAVING max(a, b) > 0", None),
        ("SELECT t.a, max(t.b) FROM t", None),
        ("SELECT count(DISTINCT t.a) FROM t", None),
    ] {
        assert_eq!(Shape::of(&Query::read(query, Sqlite).unwrap(), Sqlite), expected, "{query}");
    }
}

#[test]
fn order_never_counts_and_the_choice_among_equal_values_only_where_there_is_none() {
    let (one, also_one, a, also_a) = (Value::Int(1), Value::Float(1.0), Value::from("a"), Value::from("A "));
    assert!(agree(Shape::Rows, &[one.clone(), a.clone()], &[a.clone(), one.clone()]));
    assert!(!agree(Shape::Rows, &[a.clone(), one.clone()], &[also_a.clone(), one.clone()]));
    assert!(!agree(Shape::Rows, &[a.clone(), one.clone()], &[a.clone(), also_one.clone()]));
    assert!(agree(Shape::Distinct, &[one.clone(), a.clone()], &[also_a.clone(), also_one.clone(), a.clone()]));
    assert!(!agree(Shape::Groups, &[one.clone(), a.clone()], &[also_a, also_one, a.clone()]));
    assert!(!agree(Shape::Distinct, &[one, a.clone()], &[a, Value::Null]));
}

#[test]
fn aggregates_are_combined_from_their_parts() {
    let parts = [Value::Int(2), Value::Null, Value::Float(5.0)];
    for (aggregate, right, wrong) in [(Aggregate::Count, 7, 6), (Aggregate::Min, 2, 5), (Aggregate::Max, 5, 2)] {
        assert!(agree(Shape::Aggregate(aggregate), &[Value::Int(right)], &parts));
        assert!(!agree(Shape::Aggregate(aggregate), &[Value::Int(wrong)], &parts));
        assert!(!agree(Shape::Aggregate(aggregate), &[Value::Null], &parts));
    }
}

#[test]
fn a_sum_may_lose_what_its_largest_terms_hide_and_no_more() {
    let is_right = |total, magnitude| {
        let whole = Value::from_iter([Value::from_iter([Value::Float(total), Value::Float(magnitude)])]);
        Shape::Aggregate(Aggregate::Sum).agree(&whole, &column(&[Value::Float(0.1), Value::Float(0.2)]), Sqlite)
    };
    assert!(is_right(0.3, 0.3) && is_right(0.0, 2e100) && is_right(0.0, f64::INFINITY));
    assert!(!is_right(0.31, 0.31));
}
