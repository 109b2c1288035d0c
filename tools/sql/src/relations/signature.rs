//! Names a wrong result by the features that its reduced script cannot do without.

use crate::dialect::Dialect;
use crate::reduce::Draft;
use crate::text::{Kind, items, nodes, tokens};

/// More would split one bug into many findings, by features that only happen to lead to it.
const MOST_NAMED: usize = 2;

/// The most telling come first. Each has the keywords that show it, if it is not found by its form.
const FEATURES: [(&str, &[&str]); 21] = [
    ("partial index", &[]),
    ("expression index", &[]),
    ("LIKE", &["LIKE", "GLOB", "ILIKE"]),
    ("row value", &[]),
    ("RIGHT or FULL JOIN", &["RIGHT", "FULL"]),
    ("LEFT JOIN", &["LEFT"]),
    ("large number", &[]),
    ("likely()", &["likely", "unlikely"]),
    ("collation", &["COLLATE"]),
    ("WITHOUT ROWID", &["WITHOUT"]),
    ("view", &["VIEW"]),
    ("IN", &["IN"]),
    ("subquery", &[]),
    ("BETWEEN", &["BETWEEN"]),
    ("grouping", &["GROUP", "HAVING"]),
    ("min or max", &["min", "max"]),
    ("CAST", &["CAST", "TRY_CAST"]),
    ("UPDATE or DELETE", &["UPDATE", "DELETE"]),
    ("statistics", &["ANALYZE"]),
    ("index", &["INDEX", "UNIQUE", "PRIMARY"]),
    ("join", &["JOIN"]),
];

pub(super) fn of(draft: &Draft, dialect: Dialect) -> String {
    let texts = || draft.statements.iter().chain([&draft.change, &draft.query]);
    let words = Vec::from_iter(texts().flat_map(|text| tokens(text, dialect)));
    let indexes = texts().map(|text| Vec::from_iter(nodes(text, dialect)));
    let indexes = Vec::from_iter(indexes.filter(|nodes| nodes.iter().any(|it| it.is("INDEX"))));
    let has = |name, keywords: &[&str]| match name {
        "partial index" => indexes.iter().flatten().any(|it| it.is("WHERE")),
        "expression index" => indexes.iter().flatten().filter_map(|it| it.inside()).any(|keys| keys.contains('(')),
        "large number" => words.iter().any(|it| it.text.parse::<f64>().is_ok_and(|number| number.abs() >= 2e9)),
        "row value" => has_a_row_value(&draft.query, dialect),
        "subquery" => tokens(&draft.query, dialect).filter(|it| it.is("SELECT")).count() > 1,
        _ => words.iter().any(|word| word.is_any(keywords)),
    };
    let named = FEATURES.iter().filter(|(name, keywords)| has(*name, keywords)).map(|(name, _)| *name);
    let mut named = Vec::from_iter(named.take(MOST_NAMED));
    // "partial index" says "index" too.
    named.dedup_by(|second, first| first.to_lowercase().ends_with(*second) || (*first, *second) == ("IN", "subquery"));
    if named.is_empty() { "plain expressions".into() } else { named.join(", ") }
}

/// A list in brackets that is neither a call's arguments nor what follows IN.
fn has_a_row_value(text: &str, dialect: Dialect) -> bool {
    let (mut pending, leads_to_an_operand) = (vec![text], ["WHERE", "HAVING", "ON", "AND", "OR", "NOT", "WHEN"]);
    while let Some(text) = pending.pop() {
        let mut takes_a_list = false;
        for node in nodes(text, dialect) {
            let is_a_list = |inside: &str| !inside.starts_with("SELECT") && items(inside, dialect).len() > 1;
            if !takes_a_list && node.inside().is_some_and(is_a_list) {
                return true;
            }
            pending.extend(node.inside());
            takes_a_list = node.kind == Kind::Word && !node.is_any(&leads_to_an_operand);
        }
    }
    false
}
