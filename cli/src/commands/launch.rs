//! What `run` and `submit` both do, before a campaign and after it.

use std::path::{Path, PathBuf};

use morphgrid_report::Exit;
use morphgrid_report::text::Replay;

use crate::arguments::{Common, Launch};
use crate::delivery::{Delivery, Fetched};
use crate::failure::Failure;
use crate::upload::{self, Gathered};
use crate::{campaign_file, data, output};

pub(super) fn gather(
    launch: &Launch,
    delivery: &Delivery,
    secrets: &[PathBuf],
    data: &Path,
) -> Result<Gathered, Failure> {
    let reports = launch.reports.own_paths();
    let own: Vec<_> = reports.iter().chain(secrets).map(AsRef::as_ref).collect();
    let (campaign, mut overrides) = (&launch.selection.campaign, launch.size.after(&launch.selection));
    if let Some(baseline) = &delivery.baseline
        && let Some(most) = campaign_file::read(campaign, &overrides)?.0.budget.findings
    {
        overrides.push(format!("budget.findings={}", most + baseline.finding_count()));
    }
    upload::gather(campaign, overrides, data, &own)
}

pub(super) fn replay_command(launch: &Launch, common: &Common) -> impl Fn(&str) -> String + use<> {
    let campaign = output::quoted(&launch.selection.campaign);
    let data_flag = common.data.as_ref().map(|data| format!(" --data {}", output::quoted(data))).unwrap_or_default();
    move |finding| format!("morphgrid replay {campaign} {finding}{data_flag}")
}

/// Keeps the result for `replay`, and delivers it.
pub(super) fn conclude(
    delivery: &Delivery,
    fetched: &Fetched,
    gathered: &Gathered,
    data: &Path,
    replay: Replay<'_>,
) -> Exit {
    if !fetched.report.findings.is_empty()
        && let Err(error) = data::keep_result(data, &gathered.file, &fetched.report)
    {
        output::warn(&format!(
            "`replay` will need --from, as the result could not be kept in {}: {error}",
            data.display()
        ));
    }
    delivery.deliver(fetched, gathered.file.parent().unwrap_or(Path::new(".")), replay)
}
