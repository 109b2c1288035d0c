//! The gRPC contract, and what both of its sides need in order to speak it.

pub mod blobs;
pub mod bunches;
pub mod finder;
pub mod gates;
pub mod holdings;
pub mod link;

pub mod v1 {
    tonic::include_proto!("morphgrid.v1");

    /// What reflection serves.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/public.binpb"));
}

pub mod worker {
    pub mod v1 {
        tonic::include_proto!("morphgrid.worker.v1");

        impl From<work_request::Message> for WorkRequest {
            fn from(message: work_request::Message) -> Self {
                Self { message: Some(message) }
            }
        }

        impl From<work_response::Message> for WorkResponse {
            fn from(message: work_response::Message) -> Self {
                Self { message: Some(message) }
            }
        }
    }
}

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Raised whenever a task, an outcome or the meaning of either changes.
pub const WORKER_PROTOCOL: u32 = 8;

/// tonic's own limit of 4 MiB is less than a plan with many mutants.
pub const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// A larger execution is not cached.
pub const MAX_CACHED_BYTES: usize = 1 << 20;

/// And its negative is the least.
pub const MAX_PRIORITY: i32 = 100;
pub const MAX_WEIGHT: u32 = 1_000;

pub const DEFAULT_POOL: &str = "default";

/// It stands in metrics, routes and the names of Kubernetes objects.
pub fn is_pool_name(name: &str) -> bool {
    (1..=63).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The upper bounds of every histogram of task times, in seconds.
pub const TASK_SECONDS: [f64; 12] = [0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 10.0, 60.0, 300.0, 1_800.0];
