//! Splits campaigns into shards, hands them to workers, and merges what comes back.
//!
//! It knows no tool and runs no user code. The decisions are all in `scheduler`, which has no I/O. A
//! `leader` feeds it events, and carries out and stores what it decides. A `node` wins and loses the lead.

mod api;
mod cache;
#[cfg(fuzzing)]
pub mod fuzzing;
mod leader;
#[cfg(test)]
mod make_believe;
mod node;
mod options;
mod runs;
mod scheduler;
#[cfg(test)]
mod simulator;
mod store;
mod telemetry;

pub use api::{Dashboard, Guard, Listener, Monitored, Rights, ServerTls, serve_probes};
pub use node::Coordinator;
pub use options::{Etcd, Options, Storage};
pub use runs::Runs;
pub use store::{Blobs, Claim, Fault};
pub use telemetry::{Telemetry, Traces, Webhook};

/// ring, which tonic uses too.
#[expect(deprecated, reason = "it lacks post-quantum key exchange, but the alternative takes minutes to build")]
pub fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
