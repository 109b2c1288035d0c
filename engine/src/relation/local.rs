//! A relation with `local = true`, whose `expect` has to hold for each rank.

use super::{Relation, WrittenRelation};
use crate::expr::Local;
use crate::finding::{ERROR, Failure};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::value::Value;

pub(crate) struct LocalRelation(pub WrittenRelation);

impl Relation for LocalRelation {
    fn source_count(&self) -> usize {
        self.0.source_count()
    }

    fn screen(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.0.screen(groups, host)
    }

    fn derive(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        self.0.derive(groups, host)
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let counts = Vec::from_iter(group.outputs().map(|output| ranks(output).len()));
            if let Some(other) = counts.iter().find(|&&count| count != counts[0]) {
                let why = format!("a `local` relation pairs ranks up, and its runs had {} and {other}", counts[0]);
                group.fail(Failure::new(ERROR, Some("local"), why));
                continue;
            }
            let mut views = Vec::from_iter((0..counts[0]).map(|rank| as_seen_by(rank, group)));
            self.0.judge(&mut views, host)?;
            let wrong = Vec::from_iter((0..views.len()).filter(|&rank| views[rank].went_wrong()));
            group.verdict = wrong.first().map_or(Some(Verdict::Held), |&rank| views[rank].verdict.take());
            if !wrong.is_empty() {
                let numbers = Vec::from_iter(wrong.iter().map(usize::to_string)).join(", ");
                group.remark(&format!("it fails on {} {numbers}", if wrong.len() == 1 { "rank" } else { "ranks" }));
            }
        }
        Ok(())
    }
}

fn ranks(output: &Value) -> &[Value] {
    output.as_list().unwrap_or_default()
}

/// `rank` is read as one more `let`.
fn as_seen_by(rank: usize, whole: &Group) -> Group {
    let mut view = whole.clone();
    for output in view.source_outputs.iter_mut().chain(&mut view.followup_outputs) {
        *output = ranks(output)[rank].clone();
    }
    view.lets.push(Local::Plain((rank as i128).into()));
    view
}
