//! Writes random indexes: unique, partial, descending, collated, and on expressions.

use super::expressions::Writer;
use super::grammar::COLLATIONS;
use crate::catalog::{Column, Table, Type};
use crate::dialect::Dialect;

impl<'a> Writer<'a> {
    /// Its first key is one of `leading`, if there are any.
    pub(crate) fn index(mut self, name: &str, table: &'a Table, leading: &[&Column], may_be_unique: bool) -> String {
        let unique = if may_be_unique && self.one_in(4) { "UNIQUE " } else { "" };
        self.bring_in(table, "".into());
        self.out.extend(["CREATE ", unique, "INDEX ", name, " ON ", &table.name, " ("]);
        for position in 0..[1, 1, 1, 2, 2, 3][self.draws.index(6)] {
            self.put(if position > 0 { ", " } else { "" });
            let column = match leading.len() {
                count @ 1.. if position == 0 => leading[self.draws.index(count)],
                _ => &table.columns[self.draws.index(table.columns.len())],
            };
            if self.one_in(5) {
                self.key_expression(column);
            } else {
                self.put(&column.name);
                (self.dialect != Dialect::Duckdb).then(|| self.collation(column.of, 4));
            }
            self.put_one_of(&[("SDP", ""), ("SDP", ""), ("SP", " DESC")]);
        }
        self.put(")");
        if self.dialect != Dialect::Duckdb && self.one_in(3) {
            self.put(" WHERE ");
            // An optimiser may use a partial index only where a query implies its condition, and this one is often implied.
            if self.one_in(2) {
                let column = &table.columns[self.draws.index(table.columns.len())];
                self.out.extend([&column.name, " IS NOT NULL"]);
            } else {
                self.predicate(1);
            }
        }
        self.out
    }

    /// An engine may refuse a key that reads no column.
    fn key_expression(&mut self, column: &Column) {
        let start = self.out.len();
        for _ in 0..8 {
            let of = self.any_type();
            self.compound(of, 1);
            if self.out[start..].contains(&column.name) && !self.out[start..].contains("VALUES") {
                return;
            }
            self.out.truncate(start);
        }
        self.put(&column.name);
    }

    pub(super) fn collation(&mut self, of: Type, odds: usize) {
        if (of == Type::Text || self.dialect == Dialect::Sqlite) && self.one_in(odds) {
            self.put(" COLLATE ");
            self.put_one_of(COLLATIONS);
        }
    }
}
