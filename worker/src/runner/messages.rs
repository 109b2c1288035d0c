//! What passes between a station and its runner, as one JSON document a line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use morphgrid_engine::campaign::Resources;
use morphgrid_engine::campaign::http::Rate;
use morphgrid_engine::files::Upload;
use morphgrid_engine::host::{Evaluation, Halt};
use morphgrid_engine::message;
use morphgrid_engine::task::{Done, Order};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cache::Key;
use crate::containment::Containment;

/// The first line that a runner reads.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub upload: Upload,
    pub blobs: PathBuf,
    pub environments: PathBuf,
    /// Where targets may write. It outlives the runner, so that the next one finds its builds.
    pub scratch: PathBuf,
    /// The campaign's too, but targets cannot write to it.
    pub sealed: PathBuf,
    /// All that the worker has.
    pub capacity: Resources,
    pub containment: Containment,
    /// The name or path of the worker's interpreter.
    pub python: String,
    /// These travel here because a process's environment is open to others.
    pub pip_variables: Vec<(String, String)>,
    /// Likewise, by name.
    pub secrets: BTreeMap<String, String>,
    /// Evaluations that brought earlier runners down.
    pub banned: Vec<Evaluation>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub id: u64,
    pub order: Order,
    /// The GPUs that are this task's alone.
    pub devices: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToRunner {
    Run(Box<Request>),
    /// Answers a look-up, with no values at all if the cache cannot be reached.
    Found {
        trip: u64,
        values: Vec<Bytes>,
    },
    Reserved {
        trip: u64,
    },
    /// Starts a turn, unless the service is closed for too long.
    Turn {
        trip: u64,
        closed_for: Option<Duration>,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum FromRunner {
    Finished { id: u64, outcome: Box<Result<Done, Halt>> },
    LookUp { trip: u64, shelf: Key, keys: Vec<Key> },
    Keep { shelf: Key, entries: Vec<(Key, Bytes)> },
    Reserve { trip: u64, request: u64, cores: u32 },
    GiveBack { request: u64 },
    AskTurn { trip: u64, origin: String, rate: Option<Rate> },
    EndTurn { trip: u64, pause: Duration },
}

pub(crate) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = message::encode(message);
    line.push(b'\n');
    line
}

impl FromRunner {
    pub(crate) fn send(&self) {
        // A closed pipe means that the agent has gone, which the main thread sees too.
        let _ = std::io::Write::write_all(&mut std::io::stdout(), &line(self));
    }
}

pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&BASE64.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        BASE64.decode(String::deserialize(input)?).map(Self).map_err(serde::de::Error::custom)
    }
}
