//! Finds the leader among a cluster's coordinators.

use std::fmt;
use std::time::{Duration, Instant};

use futures_util::stream::{FuturesUnordered, StreamExt};
use tonic::Code;

use crate::link::{Credentials, Link, Pings, explain, explain_tls, root_cause};
use crate::v1::cluster_service_client::ClusterServiceClient;
use crate::v1::{DescribeRequest, DescribeResponse};

/// A frozen process still accepts connections, so only an answer shows that a coordinator is alive.
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// Pauses double up to this. Later they grow with the wait, so that thousands of workers cannot swamp a new leader.
const USUAL_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const LEADERS_REMEMBERED: usize = 4;

pub struct Finder {
    given: Vec<String>,
    /// Those that standbys have pointed to, newest first.
    learnt: Vec<String>,
    credentials: Credentials,
}

/// Why no leader was found, from the least telling reason to the most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    Unreachable(String),
    /// All that answered refuse us.
    Refused(String),
    /// A coordinator answered, so the cluster is there and may recover.
    Leaderless(String),
}

impl fmt::Display for Miss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(why) => write!(out, "cannot reach a coordinator at {why}"),
            Self::Leaderless(why) => write!(out, "found no leader: {why}"),
            Self::Refused(why) => out.write_str(why),
        }
    }
}

impl Finder {
    pub fn new(given: Vec<String>, credentials: Credentials) -> Result<Self, String> {
        given.iter().try_for_each(|address| credentials.endpoint(address, Pings::EAGER).map(drop))?;
        Ok(Self { given, learnt: Vec::new(), credentials })
    }

    /// Tries again and again, for as long as `patience` allows for the latest miss.
    pub async fn find(&mut self, pings: Pings, patience: impl Fn(&Miss) -> Duration) -> Result<Link, Miss> {
        let (mut since, mut pause) = (Instant::now(), FIRST_PAUSE);
        let (began, mut last_sort) = (since, None);
        loop {
            let miss = match self.ask_all(pings).await {
                Ok(link) => return Ok(link),
                Err(miss) => miss,
            };
            let sort = std::mem::discriminant(&miss);
            if last_sort.replace(sort).is_some_and(|last| last != sort) {
                since = Instant::now();
            }
            if since.elapsed() >= patience(&miss) {
                return Err(miss);
            }
            let jitter = 0.5 + f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX);
            tokio::time::sleep(pause.mul_f64(jitter)).await;
            pause = (pause * 2).min((began.elapsed() / 8).clamp(USUAL_PAUSE, LONGEST_PAUSE));
        }
    }

    /// Asks all at once, so that a silent one holds up nothing.
    async fn ask_all(&mut self, pings: Pings) -> Result<Link, Miss> {
        let credentials = &self.credentials;
        let ask = |address: String| async move { (describe(&address, credentials, pings).await, address) };
        let mut asked: Vec<_> = self.given.iter().chain(&self.learnt).cloned().collect();
        let mut answers: FuturesUnordered<_> = asked.iter().cloned().map(ask).collect();
        let (mut misses, mut silent) = (Vec::new(), Vec::new());
        while let Some((answer, address)) = answers.next().await {
            match answer {
                Ok((link, described)) if described.leading => return Ok(link),
                Ok((_, DescribeResponse { leader, message, .. })) => {
                    misses.push(Miss::Leaderless(format!("{address} says that {message}")));
                    let scheme = if address.starts_with("https://") { "https://" } else { "" };
                    let pointer = format!("{scheme}{leader}");
                    if !leader.is_empty() && !asked.contains(&pointer) {
                        self.learnt.truncate(LEADERS_REMEMBERED - 1);
                        self.learnt.insert(0, pointer.clone());
                        asked.push(pointer.clone());
                        answers.push(ask(pointer));
                    }
                }
                // A former leader's address may belong to something else by now.
                Err(Miss::Refused(why)) if self.given.contains(&address) => {
                    silent.push(format!("{address} ({why})"));
                    misses.push(Miss::Refused(format!("{address}: {why}")));
                }
                Err(Miss::Refused(why) | Miss::Unreachable(why) | Miss::Leaderless(why)) => {
                    silent.push(format!("{address} ({why})"));
                }
            }
        }
        Err(match misses.into_iter().max() {
            Some(Miss::Leaderless(why)) if !silent.is_empty() => {
                Miss::Leaderless(format!("{why}; cannot reach {}", silent.join(" or ")))
            }
            Some(miss) => miss,
            None => Miss::Unreachable(silent.join(" or ")),
        })
    }
}

async fn describe(address: &str, credentials: &Credentials, pings: Pings) -> Result<(Link, DescribeResponse), Miss> {
    let endpoint = credentials.endpoint(address, pings).map_err(Miss::Refused)?;
    let is_plain = endpoint.uri().scheme_str() == Some("http");
    let asking = async {
        let channel = endpoint.connect().await.map_err(|error| transport_failed(root_cause(&error)))?;
        let link = credentials.bearer.on(channel);
        match ClusterServiceClient::new(link.clone()).describe(DescribeRequest {}).await {
            Ok(described) => Ok((link, described.into_inner())),
            Err(status) => Err(match status.code() {
                Code::Unauthenticated | Code::PermissionDenied => Miss::Refused(status.message().into()),
                Code::Unimplemented => {
                    Miss::Refused("it is no morphgrid coordinator, or one of an older release".into())
                }
                _ if is_plain => Miss::Unreachable(format!("{}; if it uses TLS, give --tls-ca", explain(&status))),
                _ => transport_failed(explain(&status)),
            }),
        }
    };
    tokio::time::timeout(ANSWER_LIMIT, asking).await.unwrap_or_else(|_| Err(Miss::Unreachable("no answer".into())))
}

/// rustls' errors arrive as text, through several layers that do not keep their type.
fn transport_failed(why: String) -> Miss {
    if why.contains("invalid peer certificate") || why.contains("received fatal alert") {
        Miss::Refused(format!("TLS failed: {}", explain_tls(&why)))
    } else if why.contains("corrupt message") {
        Miss::Refused(format!("it does not speak TLS: {why}"))
    } else {
        Miss::Unreachable(why)
    }
}
