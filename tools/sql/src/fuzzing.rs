//! What `fuzz/` checks of this crate's readers.

#![allow(clippy::duplicate_mod, reason = "a second copy reaches private readers without making them public")]

#[allow(dead_code, reason = "only its reader is called")]
#[path = "shell/reply.rs"]
mod reply;

use morphgrid_engine::programs::Heard;
use morphgrid_engine::value::Value;

use crate::catalog::Catalog;
use crate::dialect::Dialect::{self, Duckdb, Postgres, Sqlite};
use crate::text::{Aggregate, Query, items, statements, tokens};
use reply::Outcome;

pub fn script(text: &str) {
    for dialect in [Sqlite, Duckdb, Postgres] {
        let mut end = 0;
        for token in tokens(text, dialect) {
            assert!(token.start >= end && !token.text.is_empty());
            end = token.span().end;
        }
        let Ok(all) = statements(text, dialect) else { continue };
        // This is how they reach the shell.
        let sent = String::from_iter(all.iter().flat_map(|statement| [statement, ";\n"]));
        assert_eq!(statements(&sent, dialect).as_ref(), Ok(&all));
        assert!(Catalog::read(&all, dialect).tables.iter().all(|table| !table.columns.is_empty()));
        all.iter().for_each(|statement| query(statement, dialect));
    }
}

fn query(text: &str, dialect: Dialect) {
    let Some(query) = Query::read(text, dialect) else { return };
    query.groups_are_determinate(dialect);
    Aggregate::is_in(query.select, dialect);
    items(query.select, dialect).into_iter().for_each(|span| _ = Aggregate::of(&query.select[span], dialect));
    query.text();
}

/// Whatever a shell prints is read, and any strings come back that it prints as SQLite does.
pub fn shell_reply(heard: &Heard) {
    for dialect in [Sqlite, Duckdb, Postgres] {
        reply::read(heard, dialect, false);
    }
    let rows = Vec::from_iter(heard.output.split(';').map(|row| Vec::from_iter(row.split('|'))));
    let line = |row: &Vec<&str>| Vec::from_iter(row.iter().map(|it| format!("'{}'", it.replace('\'', "''")))).join(",");
    let output = String::from_iter(rows.iter().map(|row| line(row) + "\n"));
    let expected = Value::from_iter(rows.iter().map(|row| row.iter().copied().map(Value::from).collect()));
    match reply::read(&Heard { output, ..Heard::default() }, Sqlite, true) {
        Outcome::Rows(read) => assert_eq!(read, expected),
        Outcome::Refused(why) => assert_eq!(why, "its rows may hold an error"),
        failed => panic!("{failed:?}"),
    }
}
