//! `submit`: the same campaign, on a cluster.

use morphgrid_proto::v1::SubmitRequest;
use morphgrid_report::Exit;

use super::launch::{conclude, gather, replay_command};
use crate::arguments::{Common, Submit};
use crate::client::{self, Client};
use crate::delivery::Delivery;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::signals::Interrupts;
use crate::{data, output};

pub async fn submit(arguments: &Submit, common: &Common) -> Result<Exit, Failure> {
    let launch = &arguments.launch;
    for (flag, given) in [("--out", &launch.reports.out), ("--baseline", &launch.reports.baseline)] {
        if given.is_some() && !arguments.wait {
            return Err(Failure::wrong(format!("{flag} needs --wait; or later, give it to `morphgrid report ID`")));
        }
    }
    let delivery = launch.reports.prepare(common.json)?;
    let outcome = submit_for(&delivery, arguments, common).await;
    outcome.inspect_err(|failure| delivery.record(failure, &launch.selection.campaign))
}

async fn submit_for(delivery: &Delivery, arguments: &Submit, common: &Common) -> Result<Exit, Failure> {
    let (launch, finder, data) = (&arguments.launch, client::finder(common, None)?, data::folder(common)?);
    let gathered = gather(launch, delivery, &common.security.secrets(), &data)?;
    let mut client = Client::through(finder).await?;
    let terms = SubmitRequest {
        submitter: arguments.submitter.clone().or_else(|| std::env::var("USER").ok()).unwrap_or_default(),
        priority: arguments.priority,
        weight: arguments.weight,
        no_cache: launch.no_cache,
        ..SubmitRequest::default()
    };
    let id = client.submit(&gathered, terms).await?;
    if !arguments.wait {
        if common.json {
            output::print_json(&serde_json::json!({"id": id}));
        } else {
            output::print(&format!("{id}\n"));
        }
        return Ok(Exit::Passed);
    }

    let mut interrupts = Interrupts::catch()?;
    output::note(&format!("Submitted as {id}."));
    let mut progress = Progress::new();
    let watched = interrupts.unless(client.watch(&id, None, |status, _| progress.show(status))).await.transpose()?;
    drop(progress);
    let exit = match interrupts.unless(delivery.fetch(&mut client, &id)).await.ok_or_else(Failure::interrupted)? {
        Ok(fetched) => conclude(delivery, &fetched, &gathered, &data, &replay_command(launch, common)),
        Err(failure) if watched.is_some() => return Err(failure),
        Err(failure) => failure.report(common.json),
    };
    if watched.is_none() {
        let at = format!("{id} --coordinator {}", common.coordinator.join(","));
        output::note(&format!(
            "The campaign goes on without you. Follow it with `morphgrid watch {at}`, or end it with `morphgrid cancel {at}`."
        ));
        return Ok(Exit::Interrupted);
    }
    Ok(exit)
}
