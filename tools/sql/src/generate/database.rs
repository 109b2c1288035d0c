//! Writes the script of a small random database.

use morphgrid_engine::draws::Draws;

use super::expressions::Writer;
use super::{Database, literals};
use crate::case::Setup;
use crate::catalog::{Catalog, Column, Table, Type};
use crate::dialect::Dialect;

const TYPES: &[(&str, &str)] = &[
    ("S", ""),
    ("S", ""),
    ("SDP", " INT"),
    ("SDP", " INTEGER"),
    ("DP", " BIGINT"),
    ("DP", " BIGINT"),
    ("DP", " SMALLINT"),
    ("S", " REAL"),
    ("DP", " DOUBLE PRECISION"),
    ("SP", " NUMERIC"),
    ("SDP", " TEXT"),
    ("SDP", " TEXT"),
    ("DP", " VARCHAR(8)"),
    ("DP", " BOOLEAN"),
    ("S", " BLOB"),
];

/// They change how a query is planned, and never its result.
const SETTINGS: &[(&str, &str)] = &[
    ("S", "PRAGMA automatic_index = off"),
    ("S", "PRAGMA reverse_unordered_selects = on"),
    ("S", "REINDEX"),
    ("P", "SET enable_seqscan = off"),
    ("P", "SET enable_seqscan = off"),
    ("P", "SET enable_hashjoin = off"),
    ("P", "SET enable_nestloop = off"),
    ("P", "SET enable_hashagg = off"),
    ("D", "SET index_scan_percentage = 1"),
];

struct Builder<'a> {
    dialect: Dialect,
    draws: &'a mut Draws,
    catalog: Catalog,
    script: String,
    /// By table: the column that is SQLite's row id. After the largest one, SQLite would choose ids at random.
    row_ids: Vec<Option<usize>>,
}

pub(super) fn generate(dialect: Dialect, draws: &mut Draws) -> Database {
    let mut builder =
        Builder { dialect, draws, catalog: Catalog::default(), script: String::new(), row_ids: Vec::new() };
    let tables = 1 + builder.draws.index(3);
    for position in 0..tables {
        builder.table(position);
        let (early, late) = (builder.draws.index(2), builder.draws.index(3));
        (0..early).for_each(|_| builder.index(position));
        builder.rows(position);
        (0..late).for_each(|_| builder.index(position));
        if builder.draws.index(4) == 0 {
            builder.change(position);
        }
    }
    (0..builder.draws.index(4) / 2).for_each(|_| builder.view());
    for (odds, statement) in [(4, dialect.pick(SETTINGS, builder.draws)), (2, "ANALYZE")] {
        (builder.draws.index(odds) == 0).then(|| builder.add(statement));
    }
    Database { setup: Setup { script: builder.script.into(), ignores_errors: true }, catalog: builder.catalog }
}

impl Builder<'_> {
    fn add(&mut self, statement: &str) {
        self.script.extend([statement, ";\n"]);
    }

    fn table(&mut self, position: usize) {
        let (name, is_sqlite) = (format!("t{position}"), self.dialect == Dialect::Sqlite);
        let mut writer = Writer::new(self.dialect, &self.catalog, self.draws);
        let count = 1 + writer.draws.index(4);
        // The columns of the primary key, if it has one.
        let key = [0, 0, 0, 1, 1, 2][writer.draws.index(6)].min(count);
        let (first_of_key, mut columns, mut row_id) = (writer.draws.index(count), Vec::new(), None);
        writer.out.extend(["CREATE TABLE ", &name, " ("]);
        for at in 0..count {
            let (name, declared) = (format!("c{at}"), self.dialect.pick(TYPES, writer.draws));
            writer.out.extend([if at > 0 { ", " } else { "" }, &name]);
            let start = writer.out.len();
            writer.put(declared);
            writer.collation(Column::declared(&name, declared.trim()).of, 4);
            columns.push(Column::declared(&name, writer.out[start..].trim()));
            if key == 1 && at == first_of_key {
                row_id = (is_sqlite && declared == " INTEGER").then_some(at);
                writer.put_one_of(&[("SDP", " PRIMARY KEY"), ("S", " PRIMARY KEY"), ("S", " PRIMARY KEY DESC")]);
            } else if writer.one_in(3) {
                writer.put_one_of(&[("SDP", " UNIQUE"), ("S", " UNIQUE"), ("SDP", " NOT NULL")]);
            }
        }
        if key == 2 {
            writer.put(&format!(", PRIMARY KEY (c{first_of_key}"));
            writer.put_one_of(&[("SDP", ""), ("S", " DESC")]);
            writer.put(&format!(", c{})", (first_of_key + 1) % count));
        }
        let ending = if is_sqlite && key > 0 && writer.one_in(2) { ") WITHOUT ROWID" } else { ")" };
        let statement = writer.out + ending;
        self.add(&statement);
        self.catalog.tables.push(Table { name, columns, rows: 0 });
        self.row_ids.push(row_id);
    }

    fn index(&mut self, position: usize) {
        let (name, table) = (format!("i{}", self.catalog.indexes.len()), &self.catalog.tables[position]);
        let statement = Writer::new(self.dialect, &self.catalog, self.draws).index(&name, table, &[], true);
        self.catalog.indexes.push((name, table.name.clone()));
        self.add(&statement);
    }

    /// Often one that is there already, so that rows meet.
    fn value(&mut self, position: usize, column: usize) -> String {
        let mut of = self.catalog.tables[position].columns[column].of;
        if self.row_ids[position] == Some(column) {
            return self.draws.int(-3, 12).to_string();
        }
        if self.dialect == Dialect::Sqlite && (of == Type::Other || self.draws.index(3) == 0) {
            of = [Type::Int, Type::Int, Type::Real, Type::Text, Type::Text, Type::Text, Type::Other]
                [self.draws.index(7)];
        }
        let (known, mut literal) = (&self.catalog.values[of as usize], String::new());
        match self.draws.index(6) {
            0 => literal.push_str("NULL"),
            1 | 2 if !known.is_empty() => literal.push_str(&known[self.draws.index(known.len())]),
            _ => {
                literals::write(of, self.dialect, self.draws, &mut literal);
                self.catalog.note_value(of, &literal);
            }
        }
        literal
    }

    /// Now and then there are enough for statistics to change a plan.
    fn rows(&mut self, position: usize) {
        let count = [0, 1, 2, 3, 4, 5, 6, 8, 12, 30][self.draws.index(10)];
        let Table { name, columns, .. } = self.catalog.tables[position].clone();
        let names = Vec::from_iter(columns.iter().map(|it| it.name.as_str())).join(", ");
        let row = |_| format!("({})", Vec::from_iter((0..columns.len()).map(|at| self.value(position, at))).join(", "));
        let rows = Vec::from_iter((0..count).map(row));
        // Only SQLite can pass over a row that breaks any kind of rule.
        let (verb, together) = match self.dialect {
            Dialect::Sqlite => (["INSERT OR IGNORE", "INSERT OR IGNORE", "INSERT OR REPLACE"][self.draws.index(3)], 30),
            _ => ("INSERT", 1),
        };
        for some in rows.chunks(together) {
            self.add(&format!("{verb} INTO {name} ({names}) VALUES {}", some.join(", ")));
        }
        self.catalog.tables[position].rows = count;
    }

    fn change(&mut self, position: usize) {
        let column = self.draws.index(self.catalog.tables[position].columns.len());
        let (value, table) = (self.value(position, column), &self.catalog.tables[position]);
        let mut writer = Writer::new(self.dialect, &self.catalog, self.draws);
        writer.bring_in(table, "".into());
        if writer.one_in(3) {
            writer.out.extend(["DELETE FROM ", &table.name]);
        } else {
            writer.put_one_of(&[("SDP", "UPDATE "), ("S", "UPDATE OR REPLACE "), ("S", "UPDATE OR IGNORE ")]);
            writer.out.extend([&table.name, " SET ", &table.columns[column].name, " = ", &value]);
        }
        writer.put(" WHERE ");
        writer.predicate(1);
        let statement = writer.out;
        self.add(&statement);
    }

    fn view(&mut self) {
        let mut writer = Writer::new(self.dialect, &self.catalog, self.draws);
        let (from, rows) = writer.tables(2);
        writer.room_for_rows = 0;
        let columns = writer.named_projection(&from);
        let statement = format!("CREATE VIEW v0 AS {}", writer.out);
        self.add(&statement);
        self.catalog.tables.push(Table { name: "v0".into(), columns, rows });
    }
}
