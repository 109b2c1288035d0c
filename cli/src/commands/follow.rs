//! The commands that follow and steer campaigns.

use std::path::Path;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use morphgrid_coordinator::{Options, Runs};
use morphgrid_proto::v1::{Action, Status};
use morphgrid_report::Exit;
use morphgrid_report::text::{Tone, counted, duration, percent, thousands};

use crate::arguments::Common;
use crate::client::Client;
use crate::delivery::Reports;
use crate::failure::Failure;
use crate::progress::{Progress, groups_done};
use crate::signals::Interrupts;
use crate::{data, embedded, output};

/// The runs made here, of which one must have the id, if that is given.
fn runs(common: &Common, id: Option<&str>) -> Result<Runs, Failure> {
    let runs = Runs::open(&data::folder(common)?)?;
    match id {
        Some(id) if !runs.ids()?.iter().any(|known| known == id) => Err(Failure::wrong(format!(
            "no run made here has the id {id}; for a campaign on a cluster, give --coordinator ADDR"
        ))),
        _ => Ok(runs),
    }
}

/// The coordinator that was named; or else one that only shows the runs made here, all or one of them.
async fn cluster_or_runs(common: &Common, only: Option<&str>) -> Result<Client, Failure> {
    if !common.coordinator.is_empty() {
        return Client::connect(common).await;
    }
    Ok(Client::embedded(embedded::connect(&runs(common, only)?.view(only).await?).await?))
}

fn state(status: &Status) -> (Tone, String) {
    match status.state.as_str() {
        "running" => (Tone::Plain, format!("{}, {} done", status.phase, percent(status.progress))),
        "finished" => (Tone::Good, status.state.clone()),
        "failed" | "invalid" => (Tone::Bad, status.state.clone()),
        _ => (Tone::Wary, status.state.clone()),
    }
}

fn submitted(status: &Status) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(status.submitted_at)).to_string()
}

pub async fn list(common: &Common) -> Result<Exit, Failure> {
    let campaigns = cluster_or_runs(common, None).await?.campaigns().await?;
    let rows = campaigns.iter().map(|status| {
        let findings = (if status.findings > 0 { Tone::Bad } else { Tone::Faint }, thousands(status.findings));
        let plain = |text| (Tone::Plain, text);
        vec![
            plain(status.id.clone()),
            plain(status.name.clone()),
            plain(status.submitter.clone()),
            plain(submitted(status)),
            state(status),
            plain(thousands(groups_done(status))),
            findings,
        ]
    });
    print_table(
        &campaigns,
        &["id", "name", "by", "submitted", "state", "groups", "findings"],
        5,
        rows.collect(),
        common,
    )
}

pub async fn workers(common: &Common) -> Result<Exit, Failure> {
    let workers = Client::connect(common).await?.workers().await?;
    let rows = workers.iter().map(|worker| {
        let label =
            |(key, value): (&String, &String)| if value.is_empty() { key.clone() } else { format!("{key}={value}") };
        let cells = [
            format!("{}{}", worker.name, if worker.draining { " (draining)" } else { "" }),
            worker.pool.clone(),
            worker.labels.iter().map(label).collect::<Vec<_>>().join(","),
            worker.jobs.to_string(),
            ByteSize(worker.memory).to_string(),
            worker.gpus.to_string(),
            worker.running.to_string(),
            thousands(worker.tasks_done),
        ];
        cells.map(|cell| (Tone::Plain, cell)).to_vec()
    });
    print_table(
        &workers,
        &["name", "pool", "labels", "jobs", "memory", "GPUs", "running", "tasks done"],
        3,
        rows.collect(),
        common,
    )
}

pub(super) fn print_table(
    document: &impl serde::Serialize,
    header: &[&str],
    left: usize,
    rows: Vec<Vec<(Tone, String)>>,
    common: &Common,
) -> Result<Exit, Failure> {
    if common.json {
        output::print_json(document);
    } else {
        let mut page = output::page();
        page.table(header, left, &rows);
        output::print(&page.finish());
    }
    Ok(Exit::Passed)
}

pub async fn status(id: &str, common: &Common) -> Result<Exit, Failure> {
    let mut status = cluster_or_runs(common, Some(id)).await?.status(id).await?;
    // A run has its own worker, in another process than this.
    if common.coordinator.is_empty() && !status.ended {
        status.message.clear();
    }
    print_status(&status, common);
    Ok(Exit::Passed)
}

pub async fn steer(id: &str, action: Action, common: &Common) -> Result<Exit, Failure> {
    print_status(&Client::connect(common).await?.steer(id, action).await?, common);
    Ok(Exit::Passed)
}

pub async fn delete(id: &str, common: &Common) -> Result<Exit, Failure> {
    let mut client = if common.coordinator.is_empty() {
        let runs = runs(common, Some(id))?;
        let claim = runs.claim(id)?.ok_or_else(|| Failure::wrong(format!("run {id} is still running")))?;
        let coordinator = runs.coordinate(id, claim, &Options::default()).await?;
        coordinator.abandon(id, None);
        Client::embedded(embedded::connect(&coordinator).await?)
    } else {
        Client::connect(common).await?
    };
    client.delete(id).await?;
    if common.json {
        output::print_json(&serde_json::json!({"id": id, "deleted": true}));
    } else {
        output::print(&format!("Deleted {id}.\n"));
    }
    Ok(Exit::Passed)
}

fn print_status(status: &Status, common: &Common) {
    if common.json {
        return output::print_json(status);
    }
    let (mut page, groups) = (output::page(), status.groups.unwrap_or_default());
    page.line([(Tone::Strong, status.name.as_str()), (Tone::Faint, &format!(" · {}", status.id))]);
    let (tone, state) = state(status);
    page.field("state", tone, &state);
    page.field("", Tone::Wary, &status.message);
    page.field("submitted", Tone::Plain, &format!("{} · at work for {}", submitted(status), duration(status.seconds)));
    if !common.coordinator.is_empty() && !status.ended {
        let by = if status.submitter.is_empty() { String::new() } else { format!("by {} · ", status.submitter) };
        let running = counted(status.running, "task");
        let share = format!("{by}priority {} · weight {} · {running} running", status.priority, status.weight);
        page.field("share", Tone::Plain, &share);
    }
    let [held, violated, failed, skipped] =
        [groups.held, groups.violated, groups.failed, groups.skipped].map(thousands);
    let done = format!("{} of {}", thousands(groups_done(status)), thousands(status.groups_total));
    page.field(
        "groups",
        Tone::Plain,
        &format!("{done}: {held} held, {violated} violated, {failed} failed, {skipped} skipped"),
    );
    page.field("findings", Tone::Plain, &thousands(status.findings));
    if status.set_aside > 0 {
        let why = format!("{}, for ending the workers that ran them; `report` names them", thousands(status.set_aside));
        page.field("set aside", Tone::Bad, &why);
    }
    if status.mutants_total > 0 {
        page.field(
            "mutants",
            Tone::Plain,
            &format!("{} of {} killed", thousands(status.mutants_killed), thousands(status.mutants_total)),
        );
    }
    output::print(&page.finish());
}

/// Exits as the campaign's own run would have.
pub async fn watch(id: &str, cursor: Option<u64>, common: &Common) -> Result<Exit, Failure> {
    let mut client = Client::connect(common).await?;
    let (mut progress, mut last) = ((!common.json).then(Progress::new), Status::default());
    let following = client.watch(id, cursor, |status, new_findings| {
        if let Some(progress) = &mut progress {
            progress.announce(new_findings);
            progress.show(status);
        } else {
            let mut line = serde_json::json!(status);
            line["new_findings"] = serde_json::json!(new_findings);
            output::print(&format!("{line}\n"));
        }
        last = status.clone();
    });
    let watched = Interrupts::catch()?.unless(following).await;
    drop(progress);
    let Some(watched) = watched else {
        if !common.json && !last.id.is_empty() {
            output::note(&format!("To go on from here, add --cursor {}", last.cursor));
        }
        return Ok(Exit::Interrupted);
    };
    watched?;
    if !common.json {
        print_status(&last, common);
        output::note(&format!("For its result: morphgrid report {id} --coordinator {}", common.coordinator.join(",")));
    }
    Ok(client.report(id).await?.exit())
}

pub async fn report(id: &str, reports: &Reports, common: &Common) -> Result<Exit, Failure> {
    let (mut client, out) = (cluster_or_runs(common, Some(id)).await?, reports.out.as_deref());
    client.status(id).await?;
    let delivery = reports.prepare(common.json)?;
    let fetched = delivery.fetch(&mut client, id).await?;
    let result = output::quoted(&out.unwrap_or(Path::new("")).join("result.json"));
    let replay = |finding: &str| format!("morphgrid replay CAMPAIGN {finding} --from {result}");
    let exit = delivery.deliver(&fetched, Path::new("."), &replay);
    if out.is_none() && !common.json && !fetched.report.findings.is_empty() {
        output::note("To replay a finding, first add `--out .` to this command, which writes result.json.");
    }
    Ok(exit)
}
