//! `[noise]`, and what a relation with `samples` needs of the rest of the campaign.

use super::{Campaign, Entry, Table};
use crate::problem::Problem;

const DEFAULT_FALSE_ALARMS: f64 = 0.01;
pub(super) const MAX_SAMPLES: u64 = 100_000;

/// The chance that a correct target fails any of the campaign's statistical tests.
pub(super) fn read_false_alarms(top: &Table) -> Result<f64, Problem> {
    let Some(table) = top.read("noise", Entry::table)? else { return Ok(DEFAULT_FALSE_ALARMS) };
    table.allow_only("[noise]", &["false_alarms"])?;
    let share = |entry: &Entry| entry.number(1e-12, 0.5).map_err(|problem| problem.help("write 1% as 0.01"));
    Ok(table.read("false_alarms", share)?.unwrap_or(DEFAULT_FALSE_ALARMS))
}

pub(super) fn check_samples(campaign: &Campaign, top: &Table) -> Result<(), Problem> {
    let Some(samples) = campaign.relations.iter().find_map(|relation| relation.written()?.samples.as_ref()) else {
        return match top.get("noise").filter(|_| campaign.discover.is_none()) {
            Some(noise) => Err(noise
                .key
                .place
                .problem("[noise] applies to relations with `samples`, and there is none")
                .help("add samples = 100 to a relation that compares distributions")),
            None => Ok(()),
        };
    };
    let refuse = |why: &str, help: &str| Err(samples.place.problem(why).help(help));
    if campaign.target.deterministic {
        return refuse(
            "every sample of a deterministic target would be the same",
            "set `deterministic = false` in [target]",
        );
    }
    if campaign.against.is_some() {
        return refuse("`against` compares single outputs, and `samples` makes lists of them", "remove one of the two");
    }
    // Each of these tries again until something fails, which no stated rate would survive.
    match ["schedule", "select", "fuzz"].into_iter().find(|key| top.get(key).is_some()) {
        Some(key) => refuse(
            &format!("under [{key}], the rate of false alarms could not be kept"),
            "move this relation to a campaign of its own",
        ),
        None => Ok(()),
    }
}
