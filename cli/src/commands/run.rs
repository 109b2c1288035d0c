//! `run`: the real coordinator and worker, joined inside this process.

use std::path::Path;

use morphgrid_coordinator::{Claim, Coordinator, Store};
use morphgrid_engine::task;
use morphgrid_proto::v1::{Action, SteerRequest};
use morphgrid_report::{Exit, Report, State};
use morphgrid_worker::{Agent, Parting};

use crate::arguments::{Common, Launch, Run};
use crate::client::Client;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::signals::Interrupts;
use crate::upload::{self, Gathered};
use crate::{data, embedded, output};

pub async fn run(arguments: &Run, common: &Common) -> Result<Exit, Failure> {
    let (launch, data) = (&arguments.launch, data::folder(common)?);
    let gathered = gather(launch, &data)?;
    let mut interrupts = Interrupts::catch()?;

    let store = Store::of_runs(&data)?;
    let coordinator = Coordinator::new(store.clone());
    let mut client = Client::new(embedded::connect(&coordinator).await?);
    let family = blake3::hash(&task::encode(&gathered.upload)).to_hex()[..8].to_owned();
    let unfinished = if launch.no_cache { None } else { take_up_unfinished(&store, &coordinator, &family)? };
    let (id, _claim) = match unfinished {
        Some((id, claim)) => {
            output::note(&format!("Going on with run {id}, which did not finish; --no-cache starts afresh."));
            client.put_files(&gathered).await?;
            client.rpc.steer(SteerRequest { id: id.clone(), action: Action::Resume.into() }).await?;
            (id, claim)
        }
        None => {
            let (id, claim) = claim_new(&store, &family)?;
            coordinator.reserve_id(id);
            (interrupts.unless(client.submit(&gathered)).await.ok_or_else(Failure::interrupted)??, claim)
        }
    };

    let mut agent =
        Agent::new("embedded".into(), arguments.site.workshop(&data, &[], Some(&gathered.campaign.resources))?);
    let working = agent.work(embedded::connect(&coordinator).await?);
    let running = async {
        let mut progress = Progress::new();
        let mut working = std::pin::pin!(working);
        // The worker joins first, or the first status would say that there is none.
        let watching = async {
            while client
                .rpc
                .list_workers(morphgrid_proto::v1::ListWorkersRequest {})
                .await?
                .into_inner()
                .workers
                .is_empty()
            {}
            client.watch(&id, |status| progress.show(status)).await
        };
        tokio::select! {
            watched = watching => watched,
            Err(Parting::Lost(why) | Parting::Refused(why)) = &mut working => Err(Failure::broken(format!("the embedded worker stopped: {why}"))),
            never = coordinator.keep_running() => match never {},
        }
    };
    let outcome = interrupts.unless(running).await;
    coordinator.interrupt(&id);
    let ((), saved) = tokio::join!(agent.stop(), coordinator.save());
    outcome.transpose()?;

    let report = client.report(&id).await?;
    let exit = conclude(&report, &gathered, launch, common, &data);
    match saved {
        Err(error) => output::note(&format!("warning: this run could not be saved in {}: {error}", data.display())),
        Ok(()) if matches!(report.state, State::Interrupted | State::Failed) => {
            let again = if launch.no_cache { "the same command without --no-cache" } else { "the same command again" };
            output::note(&format!("What is done is saved. To go on from here, run {again}."));
        }
        Ok(()) => {}
    }
    Ok(exit)
}

pub(super) fn gather(launch: &Launch, data: &Path) -> Result<Gathered, Failure> {
    let own_folders: Vec<_> = [data].into_iter().chain(launch.out.as_deref()).collect();
    let gathered = upload::gather(&launch.selection.campaign, launch.size.after(&launch.selection), &own_folders)?;
    output::prepare_folder(launch.out.as_deref())?;
    Ok(gathered)
}

/// Keeps the result for `replay`, and delivers it.
pub(super) fn conclude(report: &Report, gathered: &Gathered, launch: &Launch, common: &Common, data: &Path) -> Exit {
    if !report.findings.is_empty()
        && let Err(error) = data::keep_result(data, &gathered.file, report)
    {
        output::note(&format!(
            "warning: `replay` will need --from, as the result could not be kept in {}: {error}",
            data.display()
        ));
    }
    let campaign = output::quoted(&launch.selection.campaign);
    let data_flag = common.data.as_ref().map(|data| format!(" --data {}", output::quoted(data))).unwrap_or_default();
    output::deliver(report, common, launch.out.as_deref(), &|finding| {
        format!("morphgrid replay {campaign} {finding}{data_flag}")
    })
}

/// Runs of the same files and settings have ids that begin with the same `family`.
fn take_up_unfinished(
    store: &Store,
    coordinator: &Coordinator,
    family: &str,
) -> Result<Option<(String, Claim)>, Failure> {
    // Only the latest counts: a run that finished since makes an older remnant pointless.
    let Some(id) = store.ids()?.into_iter().filter(|id| id.starts_with(family)).max() else { return Ok(None) };
    let Some(claim) = store.claim(&id)? else { return Ok(None) };
    match store.state(&id).and_then(|state| state.can_go_on().then(|| coordinator.load(&id)).transpose()) {
        Ok(loaded) => Ok(loaded.map(|()| (id, claim))),
        Err(error) => {
            output::note(&format!("warning: starting afresh, as an earlier run cannot be read: {error:#}"));
            Ok(None)
        }
    }
}

fn claim_new(store: &Store, family: &str) -> Result<(String, Claim), Failure> {
    let taken =
        store.ids()?.iter().filter_map(|id| u64::from_str_radix(id.strip_prefix(family)?, 16).ok()).max().unwrap_or(0);
    for serial in taken + 1.. {
        let id = format!("{family}{serial:04x}");
        if let Some(claim) = store.claim(&id)?.filter(|_| !store.ids().is_ok_and(|ids| ids.contains(&id))) {
            return Ok((id, claim));
        }
    }
    Err(Failure::broken("no id is free"))
}
