//! Writes random queries whose result is the same under any plan, up to the order of rows and the choice among equal values.

use std::borrow::Cow;

use super::expressions::{Named, Writer};
use super::grammar::COMPARISONS;
use crate::catalog::{Column, Table, Type};
use crate::dialect::Dialect;

/// Of a join, and of all that its subqueries read.
const MOST_ROWS: usize = 1_000;
const MOST_ROWS_READ: usize = 20_000;

/// With their weights. SQLite has had the last two only since 3.39, so they are rare there.
const JOINS: [(&str, [usize; 3]); 6] = [
    (", ", [10, 0, 0]),
    (" CROSS JOIN ", [2, 1, 1]),
    (" JOIN ", [8, 3, 3]),
    (" LEFT JOIN ", [14, 3, 3]),
    (" RIGHT JOIN ", [1, 1, 1]),
    (" FULL JOIN ", [1, 1, 1]),
];

impl<'a> Writer<'a> {
    pub(super) fn query(mut self) -> String {
        let (from, _) = self.tables(3);
        let (form, mut keys) = (self.draws.index(12), String::new());
        // We cannot tell which values of another type are equal, as `1 day` and `24 hours` are.
        let is_comparable = |it: &Named<'_>| it.column.of != Type::Other || self.dialect == Dialect::Sqlite;
        let form = if form < 4 && !self.scope.iter().any(is_comparable) { 5 } else { form };
        if form < 4 {
            self.scope = self.scope.iter().filter(|it| is_comparable(it)).cloned().collect();
        }
        self.put(if form < 2 { "SELECT DISTINCT " } else { "SELECT " });
        match form {
            2 | 3 => {
                let start = self.out.len();
                self.some_columns();
                keys = self.out[start..].into();
                self.put(if form == 3 { ", count(*)" } else { "" });
            }
            4 => self.aggregate(),
            _ => self.projection(),
        }
        self.out.extend([" FROM ", &from, " WHERE "]);
        let depth = [1, 1, 2, 2, 2, 3][self.draws.index(6)];
        self.predicate(depth);
        if !keys.is_empty() {
            self.out.extend([" GROUP BY ", &keys]);
        }
        if form == 3 {
            self.having(&keys);
        } else if form > 4 && self.one_in(5) {
            self.put(" ORDER BY ");
            self.any_column();
            self.put_one_of(&[("SDP", ""), ("SDP", " DESC")]);
        }
        self.out
    }

    /// The text after FROM, with the most rows that it gives. Its columns are then in scope.
    pub(super) fn tables(&mut self, most: usize) -> (String, usize) {
        let (start, mut rows, all) = (self.out.len(), 1, &self.catalog.tables);
        for position in 0..[1, 1, 1, 2, 2, 3][self.draws.index(6)].min(most) {
            let table = &all[self.draws.index(all.len())];
            if position > 0 && rows * (table.rows + 1) > MOST_ROWS {
                break;
            }
            rows *= table.rows + 1;
            let (join, left) = (if position == 0 { "" } else { self.join() }, self.scope.len());
            self.put(join);
            self.table(table);
            if !["", ", ", " CROSS JOIN "].contains(&join) {
                self.put(" ON ");
                self.condition(left, self.dialect == Dialect::Postgres && join == " FULL JOIN ");
            }
        }
        self.room_for_rows = MOST_ROWS_READ / rows;
        (self.out.split_off(start), rows)
    }

    fn join(&mut self) -> &'static str {
        let mut joins =
            JOINS.iter().flat_map(|(join, weights)| std::iter::repeat_n(*join, weights[self.dialect as usize]));
        joins.nth(self.draws.index(joins.clone().count())).unwrap_or_default()
    }

    fn table(&mut self, table: &'a Table) {
        if self.one_in(12) {
            let (outer, alias) = (std::mem::take(&mut self.scope), self.alias('d'));
            self.bring_in(table, table.name.as_str().into());
            self.put("(");
            let columns = self.named_projection(&table.name);
            self.out.extend([") AS ", &alias]);
            self.scope = outer;
            self.scope.extend(
                columns.into_iter().map(|it| Named { qualifier: alias.clone().into(), column: Cow::Owned(it) }),
            );
        } else if self.scope.iter().any(|it| it.qualifier == table.name) {
            let alias = self.alias('a');
            self.out.extend([&table.name, " AS ", &alias]);
            self.bring_in(table, alias.into());
        } else {
            self.put(&table.name);
            self.bring_in(table, table.name.as_str().into());
        }
    }

    /// The columns from `left` on are those of the new table. PostgreSQL has a full join only on an equality.
    fn condition(&mut self, left: usize, must_be_an_equality: bool) {
        if !must_be_an_equality && self.one_in(2) {
            return self.predicate(1);
        }
        let own = self.scope[left + self.draws.index(self.scope.len() - left)].clone();
        let fits = |it: &&Named<'_>| {
            self.dialect == Dialect::Sqlite || (it.column.of == own.column.of && it.column.of != Type::Other)
        };
        let others = Vec::from_iter(self.scope[..left].iter().filter(fits));
        match others.get(self.draws.index(others.len().max(1))) {
            Some(other) => {
                self.out.push('(');
                other.write(&mut self.out);
                self.put(" = ");
                own.write(&mut self.out);
                self.put(")");
            }
            None => self.put("TRUE"),
        }
    }

    fn any_column(&mut self) -> usize {
        let position = self.draws.index(self.scope.len());
        self.scope[position].write(&mut self.out);
        position
    }

    fn some_columns(&mut self) {
        self.any_column();
        if self.one_in(2) {
            self.put(", ");
            self.any_column();
        }
    }

    fn projection(&mut self) {
        self.some_columns();
        if self.one_in(6) {
            let of = self.any_type();
            self.put(", ");
            self.compound(of, 1);
        }
    }

    /// The whole SELECT of a view or a derived table. It is DISTINCT only where that leaves the engine no choice of values.
    pub(super) fn named_projection(&mut self, from: &str) -> Vec<Column> {
        self.put("SELECT ");
        let (start, mut columns) = (self.out.len(), Vec::new());
        for position in 0..1 + self.draws.index(3) {
            let (name, of) = (format!("c{position}"), self.any_type());
            self.put(if position > 0 { ", " } else { "" });
            columns.push(match self.draws.index(5) {
                0 | 1 => {
                    if self.one_in(2) {
                        self.constant(of)
                    } else {
                        self.compound(of, 1)
                    }
                    Column { name, of, is_plain: false }
                }
                _ => {
                    let position = self.any_column();
                    Column { name, ..self.scope[position].column.clone().into_owned() }
                }
            });
            self.out.extend([" AS ", &columns[position].name]);
        }
        if columns.iter().all(|column| column.is_plain) && self.one_in(3) {
            self.out.insert_str(start, "DISTINCT ");
        }
        self.out.extend([" FROM ", from]);
        if self.one_in(3) {
            self.put(" WHERE ");
            self.predicate(1);
        }
        columns
    }

    fn aggregate(&mut self) {
        let name = ["count", "sum", "min", "max"][self.draws.index(4)];
        let of = match (name, self.any_type()) {
            ("sum", Type::Text) | (_, Type::Bool) => Type::Int,
            (_, of) => of,
        };
        self.out.extend([name, "("]);
        self.expression(of, 1);
        self.put(")");
    }

    /// It reads only what is the same whichever row stands for a group.
    fn having(&mut self, keys: &str) {
        let written = |named: &Named<'_>| {
            let mut name = String::new();
            named.write(&mut name);
            name
        };
        let mut operands = vec![Column { name: "count(*)".into(), of: Type::Int, is_plain: true }];
        for named in self.scope.iter().filter(|it| it.column.is_plain) {
            let (name, of) = (written(named), named.column.of);
            let name = match self.draws.index(3) {
                _ if keys.split(", ").any(|key| key == name) => name,
                choice if of != Type::Bool => format!("{}({name})", ["min", "max", "max"][choice]),
                _ => continue,
            };
            operands.push(Column { name, of, is_plain: true });
        }
        self.scope =
            operands.into_iter().map(|column| Named { qualifier: "".into(), column: Cow::Owned(column) }).collect();
        self.room_for_rows = 0;
        self.put(" HAVING ");
        if self.one_in(4) {
            self.put("(count(*) ");
            self.put_one_of(COMPARISONS);
            self.put(" 2)");
        } else {
            self.predicate(2);
        }
    }
}
