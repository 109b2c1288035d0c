//! Finds a result that was saved, and sets its campaign up again as it was run.

use std::path::Path;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::{message, task, text};
use morphgrid_report::{Finding, Report};

use crate::arguments::{self, Common, Selection};
use crate::delivery::result_file;
use crate::failure::Failure;
use crate::upload::{self, Gathered};
use crate::{campaign_file, data};

/// The finding that `arguments` name, with the result that it is in.
pub(super) fn sought(arguments: &arguments::Replay, data: &Path) -> Result<(Finding, Report), Failure> {
    match &arguments.from {
        Some(path) => find(&arguments.finding, [read_result(path)?], &format!("in {}", path.display())),
        None => {
            let kept = kept_results(&arguments.selection, data)?;
            find(&arguments.finding, kept, "among the runs made here; for one made elsewhere, give --from result.json")
        }
    }
}

pub(super) fn witness(finding: &Finding, campaign: &Campaign) -> Result<task::Replay, Failure> {
    let Finding { index, source, sources, followups, draws, relation, schedule, .. } = finding.clone();
    Ok(task::Replay {
        relation: position_of(relation.as_ref(), campaign)?,
        index,
        source,
        sources: Some(sources),
        followups,
        draws,
        schedule: schedule.map(|schedule| schedule.seed),
    })
}

/// Newest first.
pub(super) fn kept_results(
    selection: &Selection,
    data: &Path,
) -> Result<impl Iterator<Item = Report> + use<>, Failure> {
    let name = campaign_file::read(&selection.campaign, &selection.set).map(|(campaign, _)| campaign.name);
    Ok(data::results(data, &campaign_file::locate(&selection.campaign)?.0, name.unwrap_or_default()))
}

/// A witness may depend on how its run was set up. Settings given now come last, and so prevail.
pub(super) fn gather_as_for(
    report: &Report,
    selection: &Selection,
    common: &Common,
    data: &Path,
) -> Result<Gathered, Failure> {
    let overrides =
        report.overrides.iter().cloned().chain([format!("seed={}", report.seed)]).chain(selection.set.iter().cloned());
    let secrets = common.security.secrets();
    upload::gather(&selection.campaign, overrides.collect(), data, &Vec::from_iter(secrets.iter().map(AsRef::as_ref)))
}

pub(super) fn position_of(relation: Option<&String>, Campaign { relations, .. }: &Campaign) -> Result<u64, Failure> {
    let position = match relation {
        Some(name) => relations
            .iter()
            .position(|relation| relation.name == *name)
            .ok_or_else(|| format!("the campaign has no relation `{name}` now")),
        None => relations
            .is_empty()
            .then_some(0)
            .ok_or_else(|| "the finding is from a run without relations, and the campaign has some now".to_owned()),
    };
    Ok(position.map_err(Failure::wrong)? as u64)
}

pub(super) fn read_result(path: &Path) -> Result<Report, Failure> {
    let path = result_file(path);
    let bytes = std::fs::read(&path).map_err(|error| Failure::unreadable(&path, &error))?;
    message::decode(text::decode(&bytes).as_bytes()).map_err(|error| {
        Failure::wrong(format!("{} is not a result that this morphgrid can read: {error}", path.display()))
    })
}

fn find(
    wanted: &str,
    reports: impl IntoIterator<Item = Report>,
    where_sought: &str,
) -> Result<(Finding, Report), Failure> {
    for report in reports {
        let matching: Vec<_> = report.findings.iter().filter(|finding| finding.id.starts_with(wanted)).collect();
        match matching.as_slice() {
            [] => {}
            [only] => return Ok(((*only).clone(), report)),
            several => {
                return Err(Failure::wrong(format!(
                    "{} findings begin with `{wanted}`; give more of the id",
                    several.len()
                )));
            }
        }
    }
    Err(Failure::wrong(format!("there is no finding {wanted} {where_sought}")))
}
