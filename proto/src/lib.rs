//! The gRPC contract, and what both of its sides need in order to speak it.

pub mod blobs;

use std::time::Duration;

use tonic::transport::Endpoint;

pub mod v1 {
    tonic::include_proto!("morphgrid.v1");
}

pub mod worker {
    pub mod v1 {
        tonic::include_proto!("morphgrid.worker.v1");
    }
}

/// Raised whenever a task, an outcome or the meaning of either changes.
pub const WORKER_PROTOCOL: u32 = 1;

/// tonic's own limit of 4 MiB is less than a plan with many mutants.
pub const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// A peer that answers no ping for `KEEP_ALIVE_TIMEOUT` counts as lost. tonic sends none by default.
pub const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
pub const KEEP_ALIVE_TIMEOUT: Duration = Duration::from_secs(15);

/// The endpoint for `HOST:PORT`, with or without `http://`.
pub fn endpoint(address: &str) -> Result<Endpoint, String> {
    let bare = address.trim().trim_start_matches("http://").trim_end_matches('/');
    let endpoint = Endpoint::from_shared(format!("http://{bare}"))
        .ok()
        .filter(|endpoint| endpoint.uri().port().is_some() && !bare.contains('/'));
    Ok(endpoint
        .ok_or_else(|| format!("`{address}` is not an address of the form HOST:PORT"))?
        .connect_timeout(Duration::from_secs(3))
        .http2_keep_alive_interval(KEEP_ALIVE_INTERVAL)
        .keep_alive_timeout(KEEP_ALIVE_TIMEOUT))
}
