//! Whether a run goes on from an earlier one, and the id that it gets.

use morphgrid_coordinator::{Claim, Coordinator, Options, Runs};
use morphgrid_engine::message;
use morphgrid_proto::v1::{Action, SubmitRequest};

use crate::client::Client;
use crate::failure::Failure;
use crate::upload::Gathered;
use crate::{embedded, output};

/// Resumes the latest run of the same files and settings if that did not finish, or else submits a new one.
pub(super) async fn begin(
    runs: Runs,
    gathered: &Gathered,
    no_cache: bool,
    options: &Options,
) -> Result<(String, Coordinator, Client), Failure> {
    // Such runs have ids that begin alike.
    let family = &blake3::hash(&message::encode(&gathered.upload)).to_hex()[..8];
    // Only the latest counts: a run that finished since makes an older remnant pointless.
    let latest = runs.ids()?.into_iter().filter(|id| id.starts_with(family)).max().filter(|_| !no_cache);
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
            Err(fault) => output::warn(&format!("starting afresh, as an earlier run cannot be read: {fault}")),
        }
    }
    let (id, claim) = claim_new(&runs, family)?;
    let coordinator = runs.coordinate(&id, claim, options).await?;
    let mut client = Client::embedded(embedded::connect(&coordinator).await?);
    client.submit(gathered, SubmitRequest { no_cache, ..SubmitRequest::default() }).await?;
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
