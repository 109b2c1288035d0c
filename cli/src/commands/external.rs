//! `check` and `replay` for a campaign that runs another tool. The least that either can run is one shard.

use std::time::Duration;

use morphgrid_engine::area::Area;
use morphgrid_engine::external::{self, INPUT, SHARD, TEST, TestStatus};
use morphgrid_engine::finding::TIMEOUT;
use morphgrid_engine::tally::{Found, Tally};
use morphgrid_engine::task::{Done, Shard, Shown, Task};
use morphgrid_report::text::{Page, Tone, counted};
use morphgrid_report::{Exit, Finding, Report};
use serde_json::json;

use super::shown::ShownGroup;
use crate::arguments::Common;
use crate::failure::Failure;
use crate::site::Access;
use crate::upload::Gathered;
use crate::{data, embedded, output};

/// A shard may take hours, and a wrong command shows at once.
const TIME_TO_CHECK: Duration = Duration::from_secs(20);
const MOST_SHOWN: usize = 5;

pub(super) async fn check(mut gathered: Gathered, access: &Access, common: &Common) -> Result<Exit, Failure> {
    let is_cut_short = gathered.campaign.target.timeout > TIME_TO_CHECK;
    gathered.upload.overrides.extend(is_cut_short.then(|| format!("external.timeout='{}s'", TIME_TO_CHECK.as_secs())));
    let tally = run_shard(0, &gathered, access, common).await?;
    let (cut, wrong): (Vec<_>, Vec<_>) = tally.findings().partition(|found| is_cut_short && found.kind == TIMEOUT);
    let (exit, tone, summary) = match (wrong.len() as u64, cut.is_empty()) {
        (0, true) => (Exit::Passed, Tone::Good, "nothing is wrong in the first".into()),
        (0, false) => {
            (Exit::Passed, Tone::Wary, format!("the first was stopped after {TIME_TO_CHECK:?}, still at work"))
        }
        (findings, _) => (Exit::Found, Tone::Bad, format!("the first has {}", counted(findings, "finding"))),
    };
    let (name, count) = (&gathered.campaign.name, gathered.campaign.sources.count.unwrap_or(1));
    let shown = Vec::from_iter(wrong.into_iter().take(MOST_SHOWN));
    if common.json {
        let groups = Vec::from_iter(shown.into_iter().map(|found| as_a_group(Some(found), 0, &gathered)));
        output::print_json(&json!({"name": name, "count": count, "mutants": 0, "groups": groups, "warnings": []}));
    } else {
        let (mut page, size) = (output::page(), format!(" is valid, with {} · ", counted(count, "shard")));
        shown.into_iter().for_each(|found| write(&mut page, found));
        page.line([(Tone::Strong, name.as_str()), (Tone::Plain, &size), (tone, &summary)]);
        output::print(&page.finish());
    }
    Ok(exit)
}

pub(super) async fn replay(
    (finding, report): (&Finding, &Report),
    gathered: &Gathered,
    access: &Access,
    common: &Common,
) -> Result<Exit, Failure> {
    let (id, class) = (&finding.id, finding.class.as_deref());
    match (&gathered.campaign.external, &report.external) {
        (Some(_), Some(_)) if class == Some(INPUT) => Err(format!(
            "finding {id} is an input that another tool found, and the campaign does not say how to run one input\n\
             Give your program findings/{id}.input, among the files of --out."
        )),
        (Some(spec), Some(_)) if finding.index < spec.shards => Ok(()),
        _ => Err(format!("finding {id} is from a run with other shards or another target than the campaign has now")),
    }
    .map_err(Failure::wrong)?;

    let tally = run_shard(finding.index, gathered, access, common).await?;
    let same = tally.findings().find(|found| found.id == id);
    let breakdown = tally.findings().find(|found| found.finding.witness().class.as_deref() == Some(SHARD));
    let mut tests = tally.external.iter().flat_map(|reported| &reported.tests);
    let status = tests.rfind(|(test, _)| external::finding_of_test(&test.class, &test.name) == *id).map(|(_, it)| *it);
    let (found, exit, tone, summary) = match (same, breakdown, status) {
        (Some(_), ..) | (.., Some(TestStatus::Failed)) => (same, Exit::Found, Tone::Bad, "still fails"),
        (.., Some(TestStatus::Passed)) => (None, Exit::Passed, Tone::Good, "now holds"),
        (_, Some(_), _) => (breakdown, Exit::Found, Tone::Bad, "still fails, but in another way"),
        (.., Some(TestStatus::Skipped)) => (None, Exit::Passed, Tone::Wary, "is now skipped"),
        _ if class == Some(TEST) => {
            return Err(Failure::wrong(format!(
                "the shard of finding {id} no longer has its test; run the campaign again"
            )));
        }
        _ => (None, Exit::Passed, Tone::Good, "now holds"),
    };
    if common.json {
        output::print_json(&as_a_group(found, finding.index, gathered));
    } else {
        let mut page = output::page();
        found.inspect(|&found| write(&mut page, found));
        page.line([(Tone::Plain, format!("finding {id} ").as_str()), (tone, summary)]);
        output::print(&page.finish());
    }
    Ok(exit)
}

async fn run_shard(index: u64, gathered: &Gathered, access: &Access, common: &Common) -> Result<Tally, Failure> {
    let area = Area { relations: 0..1, sources: index..index + 1, variants: 0..1 };
    let tasks = [Task::Prepare, Task::Shard(Shard { area, trials: Vec::new(), patience: Duration::ZERO, round: None })];
    match embedded::run_tasks(gathered, &data::folder(common)?, access, &common.security.secrets(), tasks).await?.pop()
    {
        Some(Done::Tallied { tally, .. }) => Ok(tally),
        _ => Err(Failure::answer_to_another_task()),
    }
}

fn as_a_group(found: Option<Found<'_>>, index: u64, gathered: &Gathered) -> ShownGroup {
    let mut example = found.map(|found| found.finding.witness().clone()).unwrap_or_default();
    example.index = index;
    let verdict = found.map_or("held", |_| if example.class.as_deref() == Some(TEST) { "violated" } else { "failed" });
    let (kind, finding) = found.map(|found| (found.kind.into(), found.id.into())).unzip();
    let shown = Shown { relation: 0, verdict: verdict.into(), kind, finding, fails_on_a_source: false, example };
    ShownGroup::new(shown, &gathered.campaign)
}

fn write(page: &mut Page, Found { kind, finding, .. }: Found<'_>) {
    let cause = finding.cause.as_ref().and_then(|cause| cause.as_str()).unwrap_or_default();
    page.line([(Tone::Bad, kind), (Tone::Plain, " "), (Tone::Strong, cause)]);
    finding
        .witness()
        .message
        .iter()
        .flat_map(|it| it.lines())
        .for_each(|line| page.line([(Tone::Plain, "  "), (Tone::Plain, line)]));
    page.gap();
}
