//! The commands that follow and steer campaigns.

use std::path::Path;
use std::time::{Duration, SystemTime};

use morphgrid_coordinator::{Coordinator, Store};
use morphgrid_engine::task;
use morphgrid_proto::v1::{self as api, Action, Status};
use morphgrid_report::Exit;
use morphgrid_report::text::{Tone, duration, percent, thousands};

use crate::arguments::Common;
use crate::client::Client;
use crate::failure::Failure;
use crate::progress::{Progress, groups_done};
use crate::signals::Interrupts;
use crate::{data, embedded, output};

/// The coordinator that was named; or else one that only shows the runs made here, all or one of them.
async fn cluster_or_runs(common: &Common, only: Option<&str>) -> Result<Client, Failure> {
    if !common.coordinator.is_empty() {
        return Client::connect(common).await;
    }
    let store = Store::of_runs(&data::folder(common)?)?;
    let coordinator = Coordinator::new(store.clone());
    let ids: Vec<_> = store.ids()?.into_iter().filter(|id| only.is_none_or(|only| only == id)).collect();
    if let Some(id) = only.filter(|_| ids.is_empty()) {
        return Err(Failure::wrong(format!(
            "no run made here has the id {id}; for a campaign on a cluster, give --coordinator ADDR"
        )));
    }
    for id in ids {
        match coordinator.load(&id) {
            Ok(()) if store.claim(&id)?.is_some() => coordinator.interrupt(&id),
            Ok(()) => {}
            Err(error) if only.is_some() => return Err(Failure::broken(error)),
            Err(error) => output::note(&format!("warning: {error:#}")),
        }
    }
    Ok(Client::new(embedded::connect(&coordinator).await?))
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
    let campaigns = cluster_or_runs(common, None)
        .await?
        .rpc
        .list_campaigns(api::ListCampaignsRequest {})
        .await?
        .into_inner()
        .campaigns;
    let rows = campaigns.iter().map(|status| {
        let findings = (if status.findings > 0 { Tone::Bad } else { Tone::Faint }, thousands(status.findings));
        let plain = |text| (Tone::Plain, text);
        vec![
            plain(status.id.clone()),
            plain(status.name.clone()),
            plain(submitted(status)),
            state(status),
            plain(thousands(groups_done(status))),
            findings,
        ]
    });
    print_table(&campaigns, &["id", "name", "submitted", "state", "groups", "findings"], 4, rows.collect(), common)
}

pub async fn workers(common: &Common) -> Result<Exit, Failure> {
    let workers =
        Client::connect(common).await?.rpc.list_workers(api::ListWorkersRequest {}).await?.into_inner().workers;
    let rows = workers.iter().map(|worker| {
        [worker.name.clone(), worker.jobs.to_string(), worker.running.to_string(), thousands(worker.tasks_done)]
            .map(|cell| (Tone::Plain, cell))
            .to_vec()
    });
    print_table(&workers, &["name", "jobs", "running", "tasks done"], 1, rows.collect(), common)
}

fn print_table(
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
    let reply =
        cluster_or_runs(common, Some(id)).await?.rpc.get_status(api::GetStatusRequest { id: id.into() }).await?;
    let mut status = reply.into_inner().status.unwrap_or_default();
    // A run has its own worker, in another process than this.
    if common.coordinator.is_empty() && !status.ended {
        status.message.clear();
    }
    print_status(&status, common);
    Ok(Exit::Passed)
}

pub async fn steer(id: &str, action: Action, common: &Common) -> Result<Exit, Failure> {
    let reply =
        Client::connect(common).await?.rpc.steer(api::SteerRequest { id: id.into(), action: action.into() }).await?;
    print_status(&reply.into_inner().status.unwrap_or_default(), common);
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
    let [held, violated, failed, skipped] =
        [groups.held, groups.violated, groups.failed, groups.skipped].map(thousands);
    let done = format!("{} of {}", thousands(groups_done(status)), thousands(status.groups_total));
    page.field(
        "groups",
        Tone::Plain,
        &format!("{done}: {held} held, {violated} violated, {failed} failed, {skipped} skipped"),
    );
    page.field("findings", Tone::Plain, &thousands(status.findings));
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
pub async fn watch(id: &str, common: &Common) -> Result<Exit, Failure> {
    let mut client = Client::connect(common).await?;
    let (mut progress, mut last) = ((!common.json).then(Progress::new), Status::default());
    let following = client.watch(id, |status| {
        match &mut progress {
            Some(progress) => progress.show(status),
            None => output::print(&(String::from_utf8_lossy(&task::encode(status)) + "\n")),
        }
        last = status.clone();
    });
    let Some(watched) = Interrupts::catch()?.unless(following).await else { return Ok(Exit::Interrupted) };
    drop(progress);
    watched?;
    if !common.json {
        print_status(&last, common);
        output::note(&format!("For its result: morphgrid report {id} --coordinator {}", common.coordinator.join(",")));
    }
    Ok(client.report(id).await?.exit())
}

pub async fn report(id: &str, out: Option<&Path>, common: &Common) -> Result<Exit, Failure> {
    let report = cluster_or_runs(common, Some(id)).await?.report(id).await?;
    output::prepare_folder(out)?;
    let result = output::quoted(&out.unwrap_or(Path::new("")).join("result.json"));
    let exit = output::deliver(&report, common, out, &|finding| {
        format!("morphgrid replay CAMPAIGN {finding} --from {result}")
    });
    if out.is_none() && !common.json && !report.findings.is_empty() {
        output::note("To replay a finding, first add `--out .` to this command, which writes result.json.");
    }
    Ok(exit)
}
