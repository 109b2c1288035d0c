//! The clauses of a plain SELECT.

use super::{Kind, Token, items, nodes, tokens};
use crate::dialect::Dialect;

/// Each is without its keyword, and empty if it is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Query<'t> {
    pub is_distinct: bool,
    pub select: &'t str,
    pub from: &'t str,
    pub filter: &'t str,
    pub group_by: &'t str,
    pub having: &'t str,
    pub order_by: &'t str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
}

const OTHER_AGGREGATES: [&str; 8] =
    ["avg", "total", "group_concat", "string_agg", "array_agg", "bool_and", "bool_or", "json_group_array"];

impl Aggregate {
    fn named(name: &str) -> Option<Self> {
        let all = [("count", Self::Count), ("sum", Self::Sum), ("min", Self::Min), ("max", Self::Max)];
        all.into_iter().find(|(own, _)| name.eq_ignore_ascii_case(own)).map(|(_, aggregate)| aggregate)
    }

    /// With its argument, if `text` is just one call.
    pub(crate) fn of(text: &str, dialect: Dialect) -> Option<(Self, &str)> {
        let mut nodes = nodes(text, dialect);
        let (aggregate, argument) = (Self::named(nodes.next()?.text)?, nodes.next()?.inside()?);
        let is_plain = self::nodes(argument, dialect).all(|it| it.text != "," && !it.is("DISTINCT"));
        (is_plain && nodes.next().is_none()).then_some((aggregate, argument))
    }

    /// Whether it calls one, outside of its subqueries.
    pub(crate) fn is_in(text: &str, dialect: Dialect) -> bool {
        let (mut after_a_name, mut depth, mut subquery) = (false, 0, None);
        tokens(text, dialect).any(|token| {
            depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
            subquery = subquery.filter(|&own| own <= depth).or(token.is("SELECT").then_some(depth));
            let is_a_call = after_a_name && token.kind == Kind::Open;
            after_a_name =
                token.kind == Kind::Word && (Self::named(token.text).is_some() || token.is_any(&OTHER_AGGREGATES));
            is_a_call && subquery.is_none()
        })
    }
}

impl<'t> Query<'t> {
    /// None for anything else, such as a compound or a query with LIMIT.
    pub(crate) fn read(text: &'t str, dialect: Dialect) -> Option<Self> {
        const KEYWORDS: [&str; 6] = ["SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER"];
        const BEYOND: [&str; 9] =
            ["UNION", "INTERSECT", "EXCEPT", "LIMIT", "OFFSET", "FETCH", "OVER", "WINDOW", "QUALIFY"];
        let mut nodes = nodes(text.trim_end().trim_end_matches(';'), dialect).peekable();
        nodes.next().filter(|first| first.is("SELECT"))?;
        let is_distinct = nodes.next_if(|it| it.is("DISTINCT")).is_some();
        nodes.peek().filter(|it| !it.is("ON"))?;
        let (mut spans, mut clause, mut after_distinct) = ([None::<(usize, usize)>; 6], 0, false);
        while let Some(node) = nodes.next() {
            if node.is_any(&BEYOND) || node.text == ";" || node.kind == Kind::Unclosed {
                return None;
            }
            // FROM is also part of IS DISTINCT FROM.
            match KEYWORDS.iter().position(|keyword| node.is(keyword) && !after_distinct) {
                Some(next) if next <= clause => return None,
                Some(next) => {
                    nodes.next_if(|it| it.is("BY"));
                    clause = next;
                }
                None => spans[clause] = Some((spans[clause].map_or(node.start, |it| it.0), node.span().end)),
            }
            after_distinct = node.is("DISTINCT");
        }
        let [select, from, filter, group_by, having, order_by] = spans.map(|it| it.map_or("", |(a, b)| &text[a..b]));
        (!from.is_empty()).then_some(Self { is_distinct, select, from, filter, group_by, having, order_by })
    }

    pub(crate) fn write(&self, out: &mut String) {
        out.extend([if self.is_distinct { "SELECT DISTINCT " } else { "SELECT " }, self.select]);
        let clauses = [self.from, self.filter, self.group_by, self.having, self.order_by];
        for (keyword, clause) in [" FROM ", " WHERE ", " GROUP BY ", " HAVING ", " ORDER BY "].into_iter().zip(clauses)
        {
            if !clause.is_empty() {
                out.extend([keyword, clause]);
            }
        }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::with_capacity(self.select.len() + self.from.len() + self.filter.len() + 128);
        self.write(&mut text);
        text
    }

    /// Whether a group is asked only for its keys and for exact aggregates. SQLite takes any other column too, from a row of
    /// its own choice.
    pub(crate) fn groups_are_determinate(&self, dialect: Dialect) -> bool {
        let selected = items(self.select, dialect).into_iter().map(|span| split_alias(&self.select[span], dialect));
        let selected = Vec::from_iter(selected);
        let mut keys = Vec::from_iter(items(self.group_by, dialect).into_iter().map(|span| &self.group_by[span]));
        for (position, &(item, alias)) in (1..).zip(&selected) {
            if keys.iter().any(|&key| alias == Some(key) || key.parse() == Ok(position)) {
                keys.push(item);
            }
        }
        let are_determinate = selected.iter().all(|(item, _)| keys.contains(item) || reads_only(item, &keys, dialect));
        keys.extend(selected.iter().filter_map(|(_, alias)| *alias));
        are_determinate && reads_only(self.having, &keys, dialect)
    }
}

fn split_alias(item: &str, dialect: Dialect) -> (&str, Option<&str>) {
    match Vec::from_iter(nodes(item, dialect))[..] {
        [.., before, alias] if before.is("AS") => (item[..before.start].trim_end(), Some(alias.text)),
        [.., before, alias] if (before.kind, alias.kind) == (Kind::Group, Kind::Word) => {
            (&item[..before.span().end], Some(alias.text))
        }
        _ => (item, None),
    }
}

fn reads_only(text: &str, keys: &[&str], dialect: Dialect) -> bool {
    let (tokens, mut aggregated_below, mut depth) = (Vec::from_iter(tokens(text, dialect)), None, 0);
    tokens.iter().enumerate().all(|(at, token)| {
        let (before, after) = (tokens[..at].last(), tokens.get(at + 1));
        depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
        aggregated_below = aggregated_below.filter(|&own| own <= depth);
        // With several arguments, `min` and `max` are plain functions.
        let has_one_argument = || {
            let arguments = nodes(&text[token.start..], dialect).next().and_then(|group| group.inside());
            arguments.is_some_and(|arguments| items(arguments, dialect).len() < 2)
        };
        let follows_a_name = before.is_some_and(|it| Aggregate::named(it.text).is_some());
        let opens_one = token.kind == Kind::Open && follows_a_name && aggregated_below.is_none() && has_one_argument();
        aggregated_below = aggregated_below.or(opens_one.then_some(depth));
        let is_inexact = token.is("sum") || token.is_any(&OTHER_AGGREGATES) || token.text == "*";
        aggregated_below.is_some()
            || !(is_inexact || (is_a_column(before, token, after) && !keys.contains(&token.text)))
    })
}

/// A name that follows a whole operand is an alias, a type or a keyword such as END, and one before a bracket is a function.
fn is_a_column(before: Option<&Token<'_>>, token: &Token<'_>, after: Option<&Token<'_>>) -> bool {
    const BEFORE_AN_OPERAND: [&str; 21] = [
        "AND", "BETWEEN", "CASE", "DISTINCT", "ELSE", "ESCAPE", "FROM", "GLOB", "ILIKE", "IN", "IS", "LIKE", "MATCH",
        "NOT", "OR", "REGEXP", "SELECT", "THEN", "TO", "WHEN", "WHERE",
    ];
    let is_a_name = |it: &Token<'_>| it.kind == Kind::Word && !it.is_any(&BEFORE_AN_OPERAND);
    let ends_an_operand =
        |it: &Token<'_>| is_a_name(it) || matches!(it.kind, Kind::Literal | Kind::Close) || it.text == ":";
    let is_called = after.is_some_and(|it| it.kind == Kind::Open);
    let is_an_operand = || !(before.is_some_and(ends_an_operand) || is_called);
    token.kind == Kind::Word && token.text.contains('.')
        || (is_an_operand() && is_a_name(token) && !token.is_any(&["NULL", "TRUE", "FALSE"]))
}
