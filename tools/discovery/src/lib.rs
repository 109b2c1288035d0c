//! Finds relations, finds composites of them, and chooses among them.
//!
//! A candidate is the very text that would be printed, and the engine runs it as it would any other relation.

mod bandit;
mod cases;
mod composites;
mod draft;
mod frames;
mod inputs;
mod kills;
mod outputs;
mod polynomial;
mod relations;
mod screening;
mod shape;

use std::sync::Arc;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::strategy::Strategy;
use morphgrid_engine::study::Guide;
use morphgrid_engine::tool::Tool;

const DEFAULT_CASES: u64 = 3_000;

pub struct Discovery;

impl Tool for Discovery {
    fn strategy(&self, campaign: &Campaign, _: &Arc<dyn Files>) -> Option<Result<Box<dyn Strategy>, Halt>> {
        let table = campaign.discover.as_ref()?;
        let read = || -> Result<Box<dyn Strategy>, Halt> {
            table.allow_only("[discover]", &["cases", "compose"])?;
            let cases = table.read("cases", |entry| entry.integer(100, 1_000_000))?.unwrap_or(DEFAULT_CASES);
            Ok(if table.flag("compose")? {
                Box::new(composites::Composites)
            } else {
                Box::new(relations::Relations { cases })
            })
        };
        Some(read())
    }

    fn guide(
        &self,
        campaign: &Campaign,
        relations: &[Arc<dyn Relation>],
        count: u64,
    ) -> Option<Result<Box<dyn Guide>, Halt>> {
        let bandit = bandit::Bandit::new(campaign.select.as_ref()?, relations, count);
        Some(bandit.map(|bandit| Box::new(bandit) as _).map_err(Halt::from))
    }
}
