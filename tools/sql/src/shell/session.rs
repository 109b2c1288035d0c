//! What a shell is told in its own language.

use std::time::Duration;

use super::reply::{FIELD_SEPARATOR, NULL, RECORD_SEPARATOR};
use crate::dialect::Dialect;

/// Printed after each answer. No result has it, as it holds a quote that would be doubled.
pub(super) const MARKER: &str = "<'morphgrid>\n";

pub(super) struct Commands {
    /// Sets the format of results.
    pub greeting: String,
    /// A query that tells the shell is fit for use, and all that it must print.
    pub proof: (String, String),
    /// Leaves an empty database.
    pub reset: String,
    pub mark: &'static str,
}

impl Commands {
    /// For SQLite and DuckDB. A file among the shell's arguments is left at once.
    pub(super) fn in_memory(dialect: Dialect) -> Self {
        // The worker fills the cores itself.
        let settings = if dialect == Dialect::Duckdb { "SET threads = 1;\n" } else { "" };
        Self {
            greeting: ".open :memory:\n.bail off\n.echo off\n.timer off\n.mode quote\n.headers off\n".into(),
            proof: ("SELECT 1, 'a', NULL;\n".into(), "1,'a',NULL\n".into()),
            reset: format!(".open :memory:\n{settings}"),
            mark: ".print \"<'morphgrid>\"\n",
        }
    }

    pub(super) fn on_a_server(database: &str, timeout: Duration) -> Self {
        let greeting = format!(
            "\\set QUIET on\n\\set ECHO none\n\\set ON_ERROR_STOP off\n\\set AUTOCOMMIT on\n\\set VERBOSITY verbose\n\
             \\timing off\n\\pset format unaligned\n\\pset tuples_only on\n\\pset expanded off\n\
             \\pset fieldsep '{FIELD_SEPARATOR}'\n\\pset recordsep '{RECORD_SEPARATOR}'\n\\pset null '{NULL}'\n\
             \\connect {database}\n"
        );
        // A query outlives a psql that is killed. Compiling one takes a hundred times as long as running it on so few rows.
        let milliseconds = (timeout.as_millis() * 30).min(i32::MAX as u128);
        let reset = format!(
            "ROLLBACK;\nDISCARD ALL;\nSET client_min_messages = error;\nSET synchronous_commit = off;\nSET jit = off;\n\
             SET statement_timeout = {milliseconds};\n\
             SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE current_database() = '{database}' \
             AND nspname !~ '^pg_' AND nspname <> 'information_schema' \\gexec\nCREATE SCHEMA public;\n"
        );
        let proof = ("SELECT current_database();\n".into(), format!("{database}\n"));
        Self { greeting, proof, reset, mark: "\\echo '<''morphgrid>'\n" }
    }
}
