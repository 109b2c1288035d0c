//! `run`: the real coordinator and worker, joined inside this process.

use std::path::Path;
use std::time::{Duration, Instant};

use morphgrid_coordinator::{Coordinator, Dashboard, Fault, Options, Runs};
use morphgrid_proto::DEFAULT_POOL;
use morphgrid_proto::v1::{Action, SubmitRequest};
use morphgrid_report::{Exit, Report, State};
use morphgrid_worker::{Agent, Parting, Workshop};

use super::launch::{conclude, gather, replay_command};
use super::resuming::begin;
use crate::arguments::{Common, Run};
use crate::client::Client;
use crate::delivery::Delivery;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::protection::Protection;
use crate::signals::Interrupts;
use crate::site::Site;
use crate::{data, embedded, logging, outlets, output, upload};

/// A page that was open within this time is given as long again to see the end.
const LAST_LOOK: Duration = Duration::from_secs(3);
/// A cluster waits for its store as long as it takes, but here a person is waiting.
const STORE_PATIENCE: Duration = Duration::from_secs(10);

pub async fn run(arguments: &Run, common: &Common) -> Result<Exit, Failure> {
    let (launch, delivery) = (&arguments.launch, arguments.launch.reports.prepare(common.json)?);
    let outcome = run_for(&delivery, arguments, common).await;
    outcome.inspect_err(|failure| delivery.record(failure, &launch.selection.campaign))
}

async fn run_for(delivery: &Delivery, arguments: &Run, common: &Common) -> Result<Exit, Failure> {
    let (launch, data) = (&arguments.launch, data::folder(common)?);
    let secrets: Vec<_> = common.security.secrets().into_iter().chain(arguments.viewer_token_file.clone()).collect();
    let gathered = gather(launch, delivery, &secrets, &data)?;
    let workshop = arguments.site.workshop(&data, &secrets, Some(&gathered.campaign.resources))?;
    let http = match &arguments.http {
        Some(at) => {
            Some(Protection::listen_for_viewers(at, arguments.viewer_token_file.as_deref(), arguments.insecure).await?)
        }
        None => None,
    };
    let mut interrupts = Interrupts::catch()?;
    logging::start_for_outlets();
    let options =
        Options { cache_bytes: arguments.cache.bytes(), telemetry: arguments.outlets.open()?, ..Options::default() };
    let beginning = begin(Runs::open(&data)?, &gathered, launch.no_cache, &options);
    let (id, coordinator, mut client) = interrupts.unless(beginning).await.ok_or_else(Failure::interrupted)??;

    let dashboard = Dashboard::new(Some(id.clone()), replay_command(launch, common), delivery.baseline.clone());
    if let Some((listener, guard, address)) = http {
        output::note(&format!("The dashboard is at http://{address}/"));
        let (coordinator, dashboard) = (coordinator.clone(), dashboard.clone());
        tokio::spawn(async move { coordinator.serve_http(listener, &guard, &dashboard).await });
    }
    let saved = work(&id, (&coordinator, &mut client), workshop, &mut interrupts).await?;

    let fetched = delivery.fetch(&mut client, &id).await?;
    let exit = conclude(delivery, &fetched, &gathered, &data, &replay_command(launch, common));
    match saved {
        Err(error) => output::warn(&format!("this run could not be saved: {error}")),
        Ok(()) if matches!(fetched.report.state, State::Interrupted | State::Failed) => {
            let again = if launch.no_cache { "the same command without --no-cache" } else { "the same command again" };
            output::note(&format!("What is done is saved. To go on from here, run {again}."));
        }
        Ok(()) => {}
    }
    interrupts.unless(outlets::close(&coordinator, &options.telemetry)).await;
    if arguments.hold && exit != Exit::Interrupted {
        output::note("The dashboard stays up until Ctrl-C.");
        interrupts.next().await;
    } else if dashboard.was_visited_within(LAST_LOOK) {
        interrupts.unless(tokio::time::sleep(LAST_LOOK)).await;
    }
    Ok(exit)
}

/// Works on a campaign until it ends or is interrupted, and says whether what is done could be saved.
async fn work(
    id: &str,
    (coordinator, client): (&Coordinator, &mut Client),
    workshop: Workshop,
    interrupts: &mut Interrupts,
) -> Result<Result<(), Fault>, Failure> {
    let (mut agent, _wish) = Agent::new(String::new(), DEFAULT_POOL, workshop);
    let link = embedded::connect(coordinator).await?;
    let running = async {
        let mut progress = Progress::new();
        let watching = async {
            // The worker joins first, or the first status would say that there is none.
            while client.workers().await?.is_empty() {}
            client.watch(id, None, |status, _| progress.show(status)).await
        };
        tokio::select! {
            watched = watching => watched.map(|()| None),
            why = lasting_store_trouble(coordinator) => Ok(Some(why)),
            Err(Parting::Lost(why) | Parting::Refused(why)) = agent.work(link) => {
                Err(Failure::broken(format!("the embedded worker stopped: {why}")))
            }
        }
    };
    let outcome = interrupts.unless(running).await.transpose();
    coordinator.abandon(id, outcome.as_ref().ok().cloned().flatten().flatten());
    let ((), saved) = tokio::join!(agent.stop(), coordinator.save());
    outcome.map(|_| saved)
}

/// For a command that runs a campaign as one of its steps: on the coordinator that was named, or else here.
pub(super) async fn run_quietly(
    campaign: &Path,
    overrides: Vec<String>,
    site: &Site,
    common: &Common,
) -> Result<Report, Failure> {
    let (data, secrets) = (data::folder(common)?, common.security.secrets());
    let gathered = upload::gather(campaign, overrides, &data, &Vec::from_iter(secrets.iter().map(AsRef::as_ref)))?;
    let mut interrupts = Interrupts::catch()?;
    if common.coordinator.is_empty() {
        let workshop = site.workshop(&data, &secrets, Some(&gathered.campaign.resources))?;
        let options = Options::default();
        let beginning = begin(Runs::open(&data)?, &gathered, true, &options);
        let (id, coordinator, mut client) = interrupts.unless(beginning).await.ok_or_else(Failure::interrupted)??;
        work(&id, (&coordinator, &mut client), workshop, &mut interrupts).await??;
        let report = client.report(&id).await?;
        return if report.state == State::Interrupted { Err(Failure::interrupted()) } else { Ok(report) };
    }
    let (mut client, mut progress) = (Client::connect(common).await?, Progress::new());
    let submitter = std::env::var("USER").unwrap_or_default();
    let id = client.submit(&gathered, SubmitRequest { submitter, ..SubmitRequest::default() }).await?;
    if interrupts.unless(client.watch(&id, None, |status, _| progress.show(status))).await.transpose()?.is_none() {
        client.steer(&id, Action::Cancel).await?;
        return Err(Failure::interrupted());
    }
    client.report(&id).await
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
