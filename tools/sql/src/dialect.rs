//! The engines whose SQL and shell are known.

use std::path::Path;

use morphgrid_engine::campaign::DrivenSpec;
use morphgrid_engine::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Duckdb,
    Postgres,
}

impl Dialect {
    pub(crate) fn of(spec: &DrivenSpec) -> Result<Self, Problem> {
        let names = [("sqlite", Self::Sqlite), ("duckdb", Self::Duckdb), ("postgresql", Self::Postgres)];
        let shells = [("sqlite", Self::Sqlite), ("duckdb", Self::Duckdb), ("psql", Self::Postgres)];
        let by_name = spec.argv.value.iter().find_map(|word| {
            let name = Path::new(word).file_name()?.to_string_lossy().to_lowercase();
            shells.iter().find(|(shell, _)| name.starts_with(shell)).map(|(_, dialect)| *dialect)
        });
        spec.options.read("dialect", |entry| entry.choice(&names))?.or(by_name).ok_or_else(|| {
            let problem = spec.argv.place.problem("the name of this shell does not tell its dialect");
            problem.help(r#"add dialect = "sqlite", "duckdb" or "postgresql" to [target]"#)
        })
    }

    /// Whether `letters`, such as `"SP"`, has its initial.
    pub(crate) fn is_among(self, letters: &str) -> bool {
        letters.as_bytes().contains(&b"SDP"[self as usize])
    }

    /// One of the choices that this dialect has, each given with the initials of those that have it.
    pub(crate) fn pick<'a>(self, choices: &[(&str, &'a str)], draws: &mut morphgrid_engine::draws::Draws) -> &'a str {
        let mut own = choices.iter().filter(|(letters, _)| self.is_among(letters));
        let count = own.clone().count();
        own.nth(draws.index(count.max(1))).map_or("", |(_, choice)| choice)
    }
}
