//! `sql.databases`: each index is one query, and a run of indices shares a database.

mod database;
mod expressions;
mod grammar;
mod indexes;
mod literals;
mod queries;

use std::sync::Arc;

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::draws::Streams;
use morphgrid_engine::files::Files;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::sources::Sources;
use morphgrid_engine::text;

use crate::case::Setup;
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::text::statements;
pub(crate) use expressions::Writer;

const MAX_SCHEMA_BYTES: usize = 8 << 20;

pub(crate) struct Database {
    pub setup: Setup,
    pub catalog: Catalog,
}

pub(crate) struct Databases {
    dialect: Dialect,
    streams: Streams,
    queries_each: u64,
    users: Option<Arc<Database>>,
}

impl Databases {
    pub(crate) fn new(options: &Table, dialect: Dialect, seed: u64, files: &dyn Files) -> Result<Self, Halt> {
        options.allow_only("sql.databases", &["use", "count", "queries", "schema"])?;
        let queries_each = options.read("queries", |entry| entry.integer(1, 1_000_000))?.unwrap_or(50);
        let users = options.get("schema").map(|entry| read_schema(entry, dialect, files)).transpose()?;
        Ok(Self {
            dialect,
            streams: Streams::of_relation(seed, "\0sql.databases"),
            queries_each,
            users: users.map(Arc::new),
        })
    }
}

fn read_schema(entry: &Entry, dialect: Dialect, files: &dyn Files) -> Result<Database, Halt> {
    let mut script = String::new();
    for path in entry.strings()? {
        let text = text::decode(&files.read_named(&path)?);
        if script.len() + text.len() > MAX_SCHEMA_BYTES {
            return Err(path
                .place
                .problem(format!("the schema is larger than the limit of {} MiB", MAX_SCHEMA_BYTES >> 20))
                .into());
        }
        let own = statements(&text, dialect).map_err(|why| path.place.problem(format!("in {}, {why}", path.value)))?;
        script.extend(own.into_iter().flat_map(|statement| [statement, ";\n"]));
    }
    let catalog = Catalog::read(&statements(&script, dialect).unwrap_or_default(), dialect);
    if catalog.tables.is_empty() {
        return Err(entry.place().problem("the schema has no CREATE TABLE that lists its columns").into());
    }
    Ok(Database { setup: Setup { script: script.into(), ignores_errors: false }, catalog })
}

impl Sources for Databases {
    fn make(&self, cases: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for run in cases.chunk_by_mut(|a, b| a.index / self.queries_each == b.index / self.queries_each) {
            let draws = &mut self.streams.at(run[0].index / self.queries_each);
            let database = self.users.clone().unwrap_or_else(|| Arc::new(database::generate(self.dialect, draws)));
            for case in run {
                let query = Writer::new(self.dialect, &database.catalog, &mut case.draws).query();
                case.sources = vec![database.setup.with(&query)];
            }
        }
        Ok(())
    }
}
