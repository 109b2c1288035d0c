//! Ties a register to one blob store.
//!
//! A leader deletes the blobs that its records do not name. Pointed at another cluster's store, it would
//! empty that; pointed at an empty one, it would take every campaign for damaged.

use morphgrid_engine::message;
use serde::{Deserialize, Serialize};

use super::{Blobs, FORMAT, Fault, Register, decode};

pub(crate) const KEY: &str = "cluster";
const MARK: &str = "cluster.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    format: u32,
    id: String,
    /// Whether the blob store is known to carry the same id.
    is_marked: bool,
}

/// Refuses a pair that does not belong together. It writes nothing, so a standby may call it.
pub(crate) async fn check(register: &dyn Register, blobs: &Blobs) -> Result<Option<Identity>, Fault> {
    let read_ours = async || {
        let json = register.read(KEY).await?;
        json.map(|json| decode::<Identity>(&json, "the cluster's record")).transpose()
    };
    let url = blobs.url();
    let ours = read_ours().await?;
    let mark = blobs.get(MARK).await?.map(|json| decode::<Identity>(&json, &format!("{url}/{MARK}"))).transpose()?;
    // The first leader may have bound the two between those reads.
    let ours = if ours.is_none() && mark.is_some() { read_ours().await? } else { ours };
    match (ours, mark) {
        (Some(ours), None) if ours.is_marked => Err(Fault::Refused(format!(
            "{url} is not the blob store that this cluster has been using; every coordinator needs the same --blobs"
        ))),
        (ours, Some(mark)) if ours.as_ref().is_none_or(|ours| ours.id != mark.id) => Err(Fault::Refused(format!(
            "{url} holds the blobs of another cluster; give this one a folder or prefix of its own"
        ))),
        (ours, _) => Ok(ours),
    }
}

/// Checks the pair, and ties a new one together. A crash at any step leaves one that the next leader accepts.
pub(crate) async fn bind(register: &dyn Register, blobs: &Blobs) -> Result<(), Fault> {
    let record = async |identity: &Identity| register.write(&[(KEY.into(), Some(message::encode(identity)))]).await;
    let mut identity = match check(register, blobs).await? {
        Some(identity) if identity.is_marked => return Ok(()),
        Some(identity) => identity,
        None => {
            let id = getrandom::u64().map_err(|error| Fault::Unavailable(format!("cannot draw an id: {error}")))?;
            let identity = Identity { format: FORMAT, id: format!("{id:016x}"), is_marked: false };
            record(&identity).await?;
            identity
        }
    };
    identity.is_marked = true;
    blobs.put(MARK, message::encode(&identity).into()).await?;
    record(&identity).await
}
