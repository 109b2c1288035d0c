//! `run`: the real coordinator and worker, joined inside this process.

use std::path::Path;
use std::time::{Duration, Instant};

use morphgrid_coordinator::{Claim, Coordinator, Options, Runs};
use morphgrid_engine::task;
use morphgrid_proto::v1::{Action, SubmitRequest};
use morphgrid_report::{Exit, Report, State};
use morphgrid_worker::{Agent, Parting};

use crate::arguments::{Common, Launch, Run};
use crate::client::Client;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::signals::Interrupts;
use crate::upload::{self, Gathered};
use crate::{data, embedded, output};

/// A cluster waits for its store as long as it takes, but here a person is waiting.
const STORE_PATIENCE: Duration = Duration::from_secs(10);

pub async fn run(arguments: &Run, common: &Common) -> Result<Exit, Failure> {
    let (launch, data) = (&arguments.launch, data::folder(common)?);
    let gathered = gather(launch, common, &data)?;
    let workshop = arguments.site.workshop(&data, &common.security.secrets(), Some(&gathered.campaign.resources))?;
    let mut interrupts = Interrupts::catch()?;
    let options = Options { cache_bytes: arguments.cache.bytes(), ..Options::default() };
    let beginning = begin(Runs::open(&data)?, &gathered, launch, &options);
    let (id, coordinator, mut client) = interrupts.unless(beginning).await.ok_or_else(Failure::interrupted)??;

    let (mut agent, _wish) = Agent::new(String::new(), workshop);
    let link = embedded::connect(&coordinator).await?;
    let running = async {
        let mut progress = Progress::new();
        let watching = async {
            // The worker joins first, or the first status would say that there is none.
            while client.workers().await?.is_empty() {}
            client.watch(&id, |status| progress.show(status)).await
        };
        tokio::select! {
            watched = watching => watched.map(|()| None),
            why = lasting_store_trouble(&coordinator) => Ok(Some(why)),
            Err(Parting::Lost(why) | Parting::Refused(why)) = agent.work(link) => {
                Err(Failure::broken(format!("the embedded worker stopped: {why}")))
            }
        }
    };
    let outcome = interrupts.unless(running).await.transpose();
    coordinator.abandon(&id, outcome.as_ref().ok().cloned().flatten().flatten());
    let ((), saved) = tokio::join!(agent.stop(), coordinator.save());
    outcome?;

    let report = client.report(&id).await?;
    let exit = conclude(&report, &gathered, launch, common, &data);
    match saved {
        Err(error) => output::note(&format!("warning: this run could not be saved: {error}")),
        Ok(()) if matches!(report.state, State::Interrupted | State::Failed) => {
            let again = if launch.no_cache { "the same command without --no-cache" } else { "the same command again" };
            output::note(&format!("What is done is saved. To go on from here, run {again}."));
        }
        Ok(()) => {}
    }
    Ok(exit)
}

async fn lasting_store_trouble(coordinator: &Coordinator) -> String {
    let mut last_worked = Instant::now();
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        match coordinator.store_trouble() {
            Some(why) if last_worked.elapsed() >= STORE_PATIENCE => return why,
            Some(_) => {}
            None => last_worked = Instant::now(),
        }
    }
}

pub(super) fn gather(launch: &Launch, common: &Common, data: &Path) -> Result<Gathered, Failure> {
    let secrets = common.security.secrets();
    let own: Vec<_> =
        [data].into_iter().chain(launch.out.as_deref()).chain(secrets.iter().map(AsRef::as_ref)).collect();
    let gathered = upload::gather(&launch.selection.campaign, launch.size.after(&launch.selection), &own)?;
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

/// Resumes the latest run of the same files and settings if that did not finish, or else submits a new one.
async fn begin(
    runs: Runs,
    gathered: &Gathered,
    launch: &Launch,
    options: &Options,
) -> Result<(String, Coordinator, Client), Failure> {
    // Such runs have ids that begin alike.
    let family = &blake3::hash(&task::encode(&gathered.upload)).to_hex()[..8];
    // Only the latest counts: a run that finished since makes an older remnant pointless.
    let latest = runs.ids()?.into_iter().filter(|id| id.starts_with(family)).max().filter(|_| !launch.no_cache);
    if let Some(id) = latest
        && let Some(claim) = runs.claim(&id)?
    {
        match runs.resume(&id, claim, options).await {
            Ok(None) => {}
            Ok(Some(coordinator)) => {
                output::note(&format!("Going on with run {id}, which did not finish; --no-cache starts afresh."));
                let mut client = Client::embedded(embedded::connect(&coordinator).await?);
                client.put_files(gathered).await?;
                client.steer(&id, Action::Resume).await?;
                return Ok((id, coordinator, client));
            }
            Err(fault) => output::note(&format!("warning: starting afresh, as an earlier run cannot be read: {fault}")),
        }
    }
    let (id, claim) = claim_new(&runs, family)?;
    let coordinator = runs.coordinate(&id, claim, options).await?;
    let mut client = Client::embedded(embedded::connect(&coordinator).await?);
    client.submit(gathered, SubmitRequest { no_cache: launch.no_cache, ..SubmitRequest::default() }).await?;
    Ok((id, coordinator, client))
}

fn claim_new(runs: &Runs, family: &str) -> Result<(String, Claim), Failure> {
    let taken =
        runs.ids()?.iter().filter_map(|id| u64::from_str_radix(id.strip_prefix(family)?, 16).ok()).max().unwrap_or(0);
    for serial in taken + 1.. {
        let id = format!("{family}{serial:04x}");
        if let Some(claim) = runs.claim(&id)?.filter(|_| !runs.ids().is_ok_and(|ids| ids.contains(&id))) {
            return Ok((id, claim));
        }
    }
    Err(Failure::broken("no id is free"))
}
