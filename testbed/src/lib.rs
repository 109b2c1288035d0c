//! Real servers for tests and benchmarks. They listen only on loopback, and end when they are dropped.
//!
//! `scripts/services` installs their programs, which must be on `PATH`. Anything that goes wrong here panics.

mod certificates;
mod etcd;
mod postgres;
mod proxy;
mod s3;
mod server;

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

pub use certificates::Certificates;
pub use etcd::Etcd;
pub use postgres::Postgres;
pub use proxy::Proxy;
pub use s3::S3;
pub use server::Server;

/// A loopback address that nothing else is likely to use. On it, fixed ports cannot clash, even across a restart.
pub fn own_host() -> Ipv4Addr {
    let [a, b, c, _] = getrandom::u32().unwrap().to_le_bytes();
    Ipv4Addr::new(127, a.clamp(1, 254), b, c.clamp(1, 254))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(90), "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
