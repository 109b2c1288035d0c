//! How a coordinator is set up.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::Resources;
use tonic::transport::ClientTlsConfig;

use crate::Telemetry;
use crate::store::{Blobs, Claim, Fault, Folder};

pub struct Options {
    /// A submitter that is not listed has 1.
    pub submitter_weights: BTreeMap<String, u32>,
    /// How long a campaign is kept after it has ended. Without it, for ever.
    pub keep: Option<Duration>,
    /// Without it, it follows the size of the cluster.
    pub shard_time: Option<Duration>,
    /// Zero turns the cache of executions off.
    pub cache_bytes: u64,
    /// What one worker of each pool offers, for the pools that may have none.
    pub pools: Vec<(String, Resources)>,
    pub telemetry: Arc<Telemetry>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            submitter_weights: BTreeMap::new(),
            keep: None,
            shard_time: None,
            cache_bytes: 256 << 20,
            pools: Vec::new(),
            telemetry: Arc::default(),
        }
    }
}

#[derive(Clone)]
pub struct Etcd {
    pub endpoints: Vec<String>,
    /// What every key of this cluster begins with.
    pub prefix: String,
    pub tls: Option<ClientTlsConfig>,
    /// A user and a password.
    pub login: Option<(String, String)>,
    /// Whether to compact etcd's history, which is that of all its keys and not only ours.
    pub compacts: bool,
}

/// Where a cluster's state is kept.
pub struct Storage {
    pub(crate) records: Records,
    pub(crate) blobs: Blobs,
}

pub(crate) enum Records {
    Folder {
        folder: Folder,
        _claim: Claim,
    },
    #[cfg(feature = "etcd")]
    Etcd {
        etcd: Box<Etcd>,
        address: String,
    },
}

impl Storage {
    /// For a lone coordinator. By default, its blobs are in its data folder too.
    pub fn in_folder(data: &Path, blobs: Option<Blobs>) -> Result<Self, Fault> {
        let folder = Folder::open(&data.join("coordinator/records"))?;
        let in_use = || format!("another coordinator is using {}; give each its own --data", data.display());
        let claim = folder.claim("leader")?.ok_or_else(|| Fault::Refused(in_use()))?;
        let blobs = blobs.map_or_else(|| Blobs::in_folder(&data.join("coordinator/blobs")), Ok)?;
        Ok(Self { records: Records::Folder { folder, _claim: claim }, blobs })
    }

    /// `address` is where others reach this coordinator while it leads, and `http_port` is on the same host.
    #[cfg(feature = "etcd")]
    pub fn in_etcd(etcd: Etcd, blobs: Blobs, address: String, http_port: Option<u16>) -> Result<Self, Fault> {
        use morphgrid_proto::link::{Credentials, Pings};
        let for_etcd = Credentials { tls: etcd.tls.clone(), ..Credentials::default() };
        for member in &etcd.endpoints {
            for_etcd.endpoint(member, Pings::PATIENT).map_err(|why| Fault::Refused(format!("--etcd: {why}")))?;
        }
        let bare = address.rsplit("://").next().unwrap_or_default().to_owned();
        Credentials::default()
            .endpoint(&bare, Pings::PATIENT)
            .map_err(|why| Fault::Refused(format!("--advertise: {why}")))?;
        let address = crate::node::Addresses { grpc: bare, http_port }.to_string();
        Ok(Self { records: Records::Etcd { etcd: Box::new(etcd), address }, blobs })
    }
}
