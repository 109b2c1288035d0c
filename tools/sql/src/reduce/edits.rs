//! The edits that make a statement shorter. They know brackets, lists and keywords, and leave the rest to the engine.

use std::cmp::Reverse;
use std::ops::Range;

use crate::dialect::Dialect;
use crate::text::{Aggregate, Kind, Token, items, nodes, tokens};

/// As in `LEFT JOIN t1 AS a1 ON (…)`.
const LONGEST_PHRASE: usize = 7;

/// What can be left out starts with one of these.
const OPTIONAL: [&str; 29] = [
    "ASC",
    "COLLATE",
    "CROSS",
    "DEFAULT",
    "DESC",
    "DISTINCT",
    "ELSE",
    "ESCAPE",
    "FULL",
    "GROUP",
    "HAVING",
    "IF",
    "JOIN",
    "LEFT",
    "NOT",
    "OR",
    "AND",
    "ORDER",
    "PRIMARY",
    "RIGHT",
    "UNIQUE",
    "WHEN",
    "WHERE",
    "WITHOUT",
    "CHECK",
    "REFERENCES",
    "ON",
    ",",
    "-",
];

/// A group after one of these is a part of the syntax, and no value.
const BEFORE_A_LIST: [&str; 6] = ["IN", "VALUES", "KEY", "EXISTS", "ANY", "ALL"];

/// Sorted spans, each with what replaces it.
pub(super) struct Edit(Vec<(Range<usize>, String)>);

impl Edit {
    fn new(span: Range<usize>, by: &str) -> Self {
        Self(vec![(span, by.into())])
    }

    pub(super) fn start(&self) -> usize {
        self.0[0].0.start
    }

    fn gain(&self) -> isize {
        self.0.iter().map(|(span, by)| span.len() as isize - by.len() as isize).sum()
    }

    pub(super) fn applied_to(&self, text: &str) -> String {
        let mut edited = text.to_owned();
        self.0.iter().rev().for_each(|(span, by)| edited.replace_range(span.clone(), by));
        edited
    }
}

/// By position, and at each the largest cut first.
pub(super) fn of(text: &str, dialect: Dialect) -> Vec<Edit> {
    let (mut edits, mut pending) = (columns_of_an_insert(text, dialect), vec![(0, text)]);
    while let Some((offset, level)) = pending.pop() {
        let siblings = Vec::from_iter(nodes(level, dialect).map(|node| Token { start: node.start + offset, ..node }));
        pending.extend(siblings.iter().filter_map(|node| Some((node.start + 1, node.inside()?))));
        phrases(&siblings, text, &mut edits);
        operands(&siblings, text, dialect, &mut edits);
    }
    edits.retain(|edit| edit.gain() > 0);
    edits.sort_by_key(|edit| (edit.start(), Reverse(edit.gain())));
    edits
}

/// Drops phrases that start with an optional word, and those that end with a comma or JOIN, which are first in their lists.
fn phrases(siblings: &[Token<'_>], text: &str, edits: &mut Vec<Edit>) {
    for (at, first) in siblings.iter().enumerate() {
        let (rest, previous) = (&siblings[at..], at.checked_sub(1).map(|before| &siblings[before]));
        let is_a_type =
            first.kind == Kind::Word && at > 0 && (at == 1 || siblings[at - 2].text == ",") && first.start > 12;
        if first.is_any(&OPTIONAL) || is_a_type {
            let start = text[..first.start].trim_end().len();
            let rows = std::iter::successors(Some(8), |length| Some(length * 2)).take_while(|_| first.text == ",");
            for length in (1..=LONGEST_PHRASE).chain(rows).take_while(|&length| length <= rest.len()) {
                edits.push(Edit::new(start..rest[length - 1].span().end, ""));
            }
        }
        if previous.is_none_or(|it| it.is_any(&["SELECT", "DISTINCT", "FROM", "BY", "VALUES"])) {
            let Some(end) = rest.iter().take(LONGEST_PHRASE).position(|it| it.is_any(&[",", "JOIN"])) else { continue };
            edits.extend(rest.get(end + 1).map(|next| Edit::new(first.start..next.start, "")));
            let on = rest.iter().position(|it| it.is("ON")).filter(|&on| rest[end].is("JOIN") && on + 1 < rest.len());
            edits.extend(on.map(|on| {
                let condition = rest[on - 1].span().end..rest[on + 1].span().end;
                Edit(vec![(first.start..rest[end + 1].start, String::new()), (condition, String::new())])
            }));
        }
    }
}

/// Replaces a value in brackets by a constant or by one of its own operands, and any other by a simpler constant.
fn operands(siblings: &[Token<'_>], text: &str, dialect: Dialect, edits: &mut Vec<Edit>) {
    let is_a_leaf = |it: &Token<'_>| {
        it.kind == Kind::Literal
            || (it.kind == Kind::Word && it.text.bytes().any(|it| it.is_ascii_digit() || it == b'.'))
    };
    for (at, node) in siblings.iter().enumerate() {
        let previous = at.checked_sub(1).map(|before| &siblings[before]);
        if node.kind == Kind::Literal || (node.kind == Kind::Word && node.text.contains('.')) {
            edits.extend(["0", "1", "''"].map(|constant| Edit::new(node.span(), constant)));
        }
        let Some(inside) = node.inside().filter(|_| !previous.is_some_and(|it| it.is_any(&BEFORE_A_LIST))) else {
            continue;
        };
        // A call goes with its name.
        let name = previous.filter(|it| it.kind == Kind::Word && it.span().end == node.start);
        let span = name.map_or(node.start, |name| name.start)..node.span().end;
        edits.extend(["NULL", "0", "1", "TRUE"].map(|constant| Edit::new(span.clone(), constant)));
        let mut start = None;
        for part in nodes(inside, dialect) {
            let whole = &text[node.start + 1..]
                [start.filter(|_| part.kind == Kind::Group).unwrap_or(part.start)..part.span().end];
            edits.extend((part.kind == Kind::Group || is_a_leaf(&part)).then(|| Edit::new(span.clone(), whole)));
            start = (part.kind == Kind::Word && inside[part.span().end..].starts_with('(')).then_some(part.start);
        }
    }
}

/// Takes one column out of the list of columns and out of every row.
fn columns_of_an_insert(text: &str, dialect: Dialect) -> Vec<Edit> {
    let is_an_insert = tokens(text, dialect).next().is_some_and(|it| it.is("INSERT"));
    let lists = nodes(text, dialect)
        .filter(|_| is_an_insert)
        .filter_map(|it| Some((it.start + 1, items(it.inside()?, dialect))));
    let lists = Vec::from_iter(lists);
    let width = lists.iter().map(|(_, items)| items.len()).min().filter(|&width| width > 1).unwrap_or(0);
    let edits = (0..width).map(|at| {
        let cuts = lists.iter().map(|(offset, items)| {
            let cut = if at == 0 { items[0].start..items[1].start } else { items[at - 1].end..items[at].end };
            (offset + cut.start..offset + cut.end, String::new())
        });
        Edit(cuts.collect())
    });
    edits.collect()
}

/// A subquery that stands for one value must stay an aggregate, or else the engine may choose its row.
pub(super) fn keeps_it_determinate(before: &str, after: &str, dialect: Dialect) -> bool {
    let choices = |text| {
        let words = Vec::from_iter(tokens(text, dialect));
        let leaves_a_choice = |window: &&[Token<'_>]| {
            let [before, open, select] = window else { return false };
            let rest: &str = &text[select.span().end..];
            let selected = nodes(rest, dialect).take_while(|it| !it.is("FROM") && it.kind != Kind::Close).last();
            let is_a_table = before.is_any(&BEFORE_A_LIST) || before.is_any(&["FROM", "JOIN", ","]);
            open.kind == Kind::Open
                && select.is("SELECT")
                && !is_a_table
                && selected.is_none_or(|last| Aggregate::of(&rest[..last.span().end], dialect).is_none())
        };
        words.windows(3).filter(|window| window[2].is("SELECT")).filter(leaves_a_choice).count()
    };
    choices(after) <= choices(before)
}
