//! Chooses the index that `sql.index` adds or drops.

use std::sync::{Arc, Mutex};

use morphgrid_engine::draws::Draws;

use crate::case::Setup;
use crate::catalog::{Catalog, is_named};
use crate::dialect::Dialect;
use crate::generate::Writer;
use crate::text::{Kind, statements, tokens};

const CATALOGS_KEPT: usize = 64;

/// Those of the latest databases.
#[derive(Default)]
pub(super) struct Catalogs(Mutex<Vec<(Setup, Arc<Catalog>)>>);

impl Catalogs {
    pub(super) fn of(&self, setup: &Setup, dialect: Dialect) -> Arc<Catalog> {
        let mut known = self.0.lock().expect("nothing panics under this lock");
        if let Some((_, catalog)) = known.iter().rfind(|(own, _)| own == setup) {
            return catalog.clone();
        }
        let catalog = Arc::new(Catalog::read(&statements(&setup.script, dialect).unwrap_or_default(), dialect));
        (known.len() == CATALOGS_KEPT).then(|| known.remove(0));
        known.push((setup.clone(), catalog.clone()));
        catalog
    }
}

/// For a table that the query names, if it names one. A new index is never unique, which could fail.
pub(super) fn draw(query: &str, catalog: &Catalog, dialect: Dialect, draws: &mut Draws) -> Option<String> {
    let words = Vec::from_iter(tokens(query, dialect).filter(|it| it.kind == Kind::Word));
    let mut tables = Vec::from_iter(catalog.tables.iter().filter(|table| words.iter().any(|it| it.is(&table.name))));
    if tables.is_empty() {
        tables.extend(&catalog.tables);
    }
    let table = *tables.get(draws.index(tables.len().max(1)))?;
    let indexes = Vec::from_iter(catalog.indexes.iter().filter(|(_, own)| is_named(own, &table.name)));
    if !indexes.is_empty() && draws.index(2) == 0 {
        return Some(format!("DROP INDEX IF EXISTS {}", indexes[draws.index(indexes.len())].0));
    }
    let tested = &words[words.iter().position(|it| it.is("FROM")).unwrap_or_default()..];
    let leading = table.columns.iter().filter(|column| tested.iter().any(|it| it.text.ends_with(&column.name)));
    Some(Writer::new(dialect, catalog, draws).index("added", table, &Vec::from_iter(leading), false))
}
