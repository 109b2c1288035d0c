//! What the relations share: each makes two follow-ups of a query, which must give the same result.

mod change;
mod examine;
mod pair;
mod script;
mod shape;
mod signature;
#[cfg(test)]
mod tests;

use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::{Examiner, Relation};
use morphgrid_engine::value::Value;

use crate::case;
use crate::dialect::Dialect;
use crate::text::Query;
use change::Catalogs;
pub(crate) use pair::{Method, Pair};
pub(crate) use shape::Shape;

pub(crate) struct SameResult {
    method: Method,
    dialect: Dialect,
    shrink_steps: u64,
    catalogs: Catalogs,
}

impl SameResult {
    pub(crate) fn new(method: Method, dialect: Dialect, shrink_steps: u64) -> Self {
        Self { method, dialect, shrink_steps, catalogs: Catalogs::default() }
    }

    /// An error is a reason to skip.
    fn follow_ups(&self, group: &mut Group) -> Result<Vec<Value>, String> {
        let (setup, query) = case::read(&group.sources[0])?;
        let change = match self.method {
            Method::Index => {
                let catalog = self.catalogs.of(&setup, self.dialect);
                change::draw(query, &catalog, self.dialect, &mut group.draws).ok_or("no table to index")?
            }
            _ => String::new(),
        };
        Ok(self.method.pair(query, &change, self.dialect)?.queries.map(|query| setup.with(&query)).into())
    }

    fn shape_of(&self, source: &Value) -> Option<Shape> {
        match self.method {
            Method::Unoptimised => Some(Shape::Rows),
            _ => Shape::of(&Query::read(case::read(source).ok()?.1, self.dialect)?, self.dialect),
        }
    }
}

impl Relation for SameResult {
    /// The source itself is not run, as the follow-ups say all.
    fn screen(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().for_each(Group::leave_source_unrun);
        Ok(())
    }

    fn derive(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open() && group.followups.is_empty()) {
            match self.follow_ups(group) {
                Ok(followups) => group.followups = followups,
                Err(why) => group.skip(why),
            }
        }
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let holds = matches!(&group.followup_outputs[..], [first, second] if first.is_identical(second)
                || self.shape_of(&group.sources[0]).is_some_and(|shape| shape.agree(first, second, self.dialect)));
            group.verdict = Some(if holds { Verdict::Held } else { Verdict::Violated { cause: None } });
        }
        Ok(())
    }

    fn examiner(&self) -> Option<&dyn Examiner> {
        Some(self)
    }
}
