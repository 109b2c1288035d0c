//! `replay`: one finding's witness, on the campaign's files as they are now.

use morphgrid_engine::task::{Done, Task};
use morphgrid_report::Exit;
use morphgrid_report::text::Tone;

use super::external;
use super::saved::{gather_as_for, sought, witness};
use super::shown::ShownGroup;
use crate::arguments::{self, Common};
use crate::failure::Failure;
use crate::{data, embedded, output};

pub async fn replay(arguments: &arguments::Replay, common: &Common) -> Result<Exit, Failure> {
    let (selection, data) = (&arguments.selection, data::folder(common)?);
    let (finding, report) = sought(arguments, &data)?;
    let (gathered, secrets) = (gather_as_for(&report, selection, common, &data)?, common.security.secrets());
    if gathered.campaign.external.is_some() || report.external.is_some() {
        return external::replay((&finding, &report), &gathered, &arguments.access, common).await;
    }
    let replay = witness(&finding, &gathered.campaign)?;
    let Some(Done::Shown(mut shown)) =
        embedded::run_tasks(&gathered, &data, &arguments.access, &secrets, [Task::Replay(replay)]).await?.pop()
    else {
        return Err(Failure::answer_to_another_task());
    };
    let group = ShownGroup::new(shown.swap_remove(0), &gathered.campaign);

    let (exit, tone, summary) = match &group.finding {
        Some(id) if *id == finding.id => (Exit::Found, Tone::Bad, "still fails"),
        Some(_) => (Exit::Found, Tone::Bad, "still fails, but in another way"),
        None if group.verdict == "skipped" => (Exit::Passed, Tone::Wary, "is now skipped"),
        None if finding.schedule.is_some() => {
            (Exit::Passed, Tone::Wary, "did not come back under any schedule tried; only `run` can show a rare race")
        }
        None => (Exit::Passed, Tone::Good, "now holds"),
    };
    if common.json {
        output::print_json(&group);
    } else {
        let mut page = output::page();
        group.write(&mut page, usize::MAX);
        if !report.overrides.is_empty() {
            page.line([(Tone::Faint, format!("with that run's settings: {}", report.overrides.join(" ")).as_str())]);
        }
        page.line([(Tone::Plain, format!("finding {} ", finding.id).as_str()), (tone, summary)]);
        output::print(&page.finish());
    }
    Ok(exit)
}
