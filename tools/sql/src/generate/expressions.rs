//! Writes random expressions over the columns in scope. Each that is not a leaf has its own brackets.

use std::borrow::Cow;

use morphgrid_engine::draws::Draws;

use super::{grammar, literals};
use crate::catalog::{Catalog, Column, Table, Type};
use crate::dialect::Dialect;

#[derive(Clone)]
pub(super) struct Named<'a> {
    /// Empty where a column has none, as in an index.
    pub qualifier: Cow<'a, str>,
    pub column: Cow<'a, Column>,
}

impl Named<'_> {
    pub(super) fn write(&self, out: &mut String) {
        out.extend([&*self.qualifier, if self.qualifier.is_empty() { "" } else { "." }, &self.column.name]);
    }
}

pub(crate) struct Writer<'a> {
    pub(super) dialect: Dialect,
    pub(super) catalog: &'a Catalog,
    pub(super) draws: &'a mut Draws,
    pub(super) scope: Vec<Named<'a>>,
    /// How many rows a subquery may yet have, as it can run once for each row around it.
    pub(super) room_for_rows: usize,
    aliases: usize,
    pub(super) out: String,
}

/// What the holes of one form agree on.
struct Choices<'a> {
    wanted: Type,
    types: [Type; 2],
    subquery: Option<(&'a Table, String)>,
    depth: u32,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(dialect: Dialect, catalog: &'a Catalog, draws: &'a mut Draws) -> Self {
        Self {
            dialect,
            catalog,
            draws,
            scope: Vec::new(),
            room_for_rows: 0,
            aliases: 0,
            out: String::with_capacity(512),
        }
    }

    pub(super) fn one_in(&mut self, odds: usize) -> bool {
        self.draws.index(odds) == 0
    }

    pub(super) fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub(super) fn put_one_of(&mut self, choices: &[(&str, &str)]) {
        self.out.push_str(self.dialect.pick(choices, self.draws));
    }

    /// SQLite takes any value anywhere, and many of its bugs lie in how it converts them.
    fn strays(&mut self, odds: usize) -> bool {
        self.dialect == Dialect::Sqlite && self.one_in(odds)
    }

    pub(super) fn alias(&mut self, letter: char) -> String {
        self.aliases += 1;
        format!("{letter}{}", self.aliases)
    }

    pub(super) fn bring_in(&mut self, table: &'a Table, qualifier: Cow<'a, str>) {
        self.scope
            .extend(table.columns.iter().map(|it| Named { qualifier: qualifier.clone(), column: Cow::Borrowed(it) }));
    }

    /// Mostly that of a column, so that there is one to use.
    pub(super) fn any_type(&mut self) -> Type {
        let position = self.draws.index(self.scope.len() + 1);
        let of_a_column = self.scope.get(position).map(|it| it.column.of).filter(|&of| of != Type::Other);
        of_a_column.unwrap_or_else(|| Type::KNOWN[self.draws.index(Type::KNOWN.len())])
    }

    pub(super) fn expression(&mut self, wanted: Type, depth: u32) {
        if depth == 0 || (wanted != Type::Bool && !self.one_in(3)) {
            return match self.draws.index(3) {
                0 => self.constant(wanted),
                _ if wanted == Type::Bool && !self.one_in(3) => self.predicate(1),
                _ => self.column(wanted),
            };
        }
        let of = if self.strays(8) { Type::KNOWN[self.draws.index(Type::KNOWN.len())] } else { wanted };
        self.compound(of, depth);
    }

    pub(super) fn predicate(&mut self, depth: u32) {
        self.compound(Type::Bool, depth);
    }

    pub(super) fn compound(&mut self, wanted: Type, depth: u32) {
        let (forms, tables) = (grammar::forms(self.dialect, wanted), &self.catalog.tables);
        let (form, subquery) = loop {
            let form = forms[self.draws.index(forms.len())];
            if !form.contains("$F") {
                break (form, None);
            }
            let table = tables.get(self.draws.index(tables.len().max(1))).filter(|it| it.rows < self.room_for_rows);
            if let Some(table) = table {
                break (form, Some((table, self.alias('s'))));
            }
        };
        let choices =
            Choices { wanted, types: [self.any_type(), self.any_type()], subquery, depth: depth.saturating_sub(1) };
        let mut pieces = form.split('$');
        self.out.extend(["(", pieces.next().unwrap_or_default()]);
        for piece in pieces {
            self.fill(piece.as_bytes()[0], &choices);
            self.put(&piece[1..]);
        }
        self.put(")");
    }

    fn fill(&mut self, hole: u8, choices: &Choices<'a>) {
        let &Choices { wanted, types: [first, second], depth, .. } = choices;
        match (hole, &choices.subquery) {
            (b'B', _) => self.expression(Type::Bool, depth),
            (b'I', _) => self.expression(Type::Int, depth),
            (b'R', _) => self.expression(Type::Real, depth),
            (b'T', _) => self.expression(Type::Text, depth),
            (b'X', _) => self.expression(wanted, depth),
            (b'A', _) => self.expression(first, depth),
            (b'D', _) => self.expression(second, depth),
            (b'c', _) => self.column(first),
            (b'd', _) => self.column(second),
            (b'k', _) => self.constant(first),
            (b'j', _) => self.constant(second),
            (b'O', _) => self.put_one_of(grammar::COMPARISONS),
            (b'C', _) => self.put_one_of(grammar::COLLATIONS),
            (b'N', _) => self.out.push_str(["NOT ", "", ""][self.draws.index(3)]),
            (b'Y', _) => self.out.push_str(["INTEGER", "REAL", "TEXT", "NUMERIC", "BLOB"][self.draws.index(5)]),
            (b'L', _) => self.pattern(['%', '_']),
            (b'G', _) => self.pattern(['*', '?']),
            (b'F', Some((table, alias))) => self.rest_of_subquery(table, alias, depth),
            (_, Some((table, alias))) => {
                let (of, is_lax) = (if hole == b'p' { wanted } else { first }, hole != b'p' && self.strays(2));
                let fits = |column: &&Column| is_lax || (column.of == of && (column.is_plain || hole != b'p'));
                let mut columns = table.columns.iter().filter(fits);
                match columns.nth(self.draws.index(columns.clone().count().max(1))) {
                    Some(column) => self.out.extend([alias, ".", &column.name]),
                    None => self.constant(of),
                }
            }
            (_, None) => unreachable!("a form with such a hole has $F"),
        }
    }

    fn rest_of_subquery(&mut self, table: &'a Table, alias: &str, depth: u32) {
        self.out.extend([" FROM ", &table.name, " AS ", alias]);
        if !self.one_in(3) {
            let (outer, room) = (self.scope.len(), self.room_for_rows);
            self.room_for_rows /= table.rows + 1;
            self.bring_in(table, alias.to_owned().into());
            self.put(" WHERE ");
            self.predicate(depth);
            self.scope.truncate(outer);
            self.room_for_rows = room;
        }
    }

    pub(super) fn column(&mut self, wanted: Type) {
        let takes_any =
            self.strays(2) || (self.dialect == Dialect::Sqlite && self.scope.iter().all(|it| it.column.of != wanted));
        let mut fitting = self.scope.iter().filter(|it| takes_any || it.column.of == wanted);
        match fitting.nth(self.draws.index(fitting.clone().count().max(1))) {
            Some(named) => named.write(&mut self.out),
            None => self.constant(wanted),
        }
    }

    pub(super) fn constant(&mut self, wanted: Type) {
        let of = if self.strays(3) {
            [Type::Int, Type::Int, Type::Real, Type::Text, Type::Text, Type::Other][self.draws.index(6)]
        } else {
            wanted
        };
        let (known, start) = (&self.catalog.values[of as usize], self.out.len());
        match self.draws.index(12) {
            0 if self.dialect == Dialect::Sqlite => self.put("NULL"),
            0 => self.put(
                ["CAST(NULL AS BOOLEAN)", "CAST(NULL AS INTEGER)", "CAST(NULL AS REAL)", "CAST(NULL AS TEXT)", "NULL"]
                    [of as usize],
            ),
            1..=6 if !known.is_empty() => self.out.push_str(&known[self.draws.index(known.len())]),
            _ => literals::write(of, self.dialect, self.draws, &mut self.out),
        }
        // A sign binds less tightly than some operators.
        if self.out[start..].starts_with('-') {
            self.out.insert(start, '(');
            self.put(")");
        }
    }

    fn pattern(&mut self, wildcards: [char; 2]) {
        let (known, mut fresh) =
            (&self.catalog.values[if self.one_in(5) { Type::Int } else { Type::Text } as usize], String::new());
        let value = known.get(self.draws.index(known.len() + 1)).unwrap_or_else(|| {
            literals::write(Type::Text, self.dialect, self.draws, &mut fresh);
            &fresh
        });
        literals::pattern(value, wildcards, self.draws, &mut self.out);
    }
}
