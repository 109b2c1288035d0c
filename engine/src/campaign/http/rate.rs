//! `rate`: the most requests that a service may see in any period.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::campaign::Entry;
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rate {
    pub requests: u32,
    pub period: Duration,
}

impl Rate {
    pub const MOST_REQUESTS: u32 = 100_000;
    /// A new leader lets one period pass before the first request.
    pub const LONGEST_PERIOD: Duration = Duration::from_secs(60);

    pub(super) fn read(entry: &Entry) -> Result<Self, Problem> {
        let written = entry.text().ok().and_then(|text| Self::parse(&text));
        let rate = written.ok_or_else(|| {
            entry.must_be("a number of requests and a period").help(r#"write it as in "20/s", "100/min" or "5/10s""#)
        })?;
        if !(1..=Self::MOST_REQUESTS).contains(&rate.requests) {
            return Err(entry.must_be(&format!("from 1 to {} requests in its period", Self::MOST_REQUESTS)));
        }
        if !(Duration::from_millis(1)..=Self::LONGEST_PERIOD).contains(&rate.period) {
            let problem = entry.must_be("for a period from 1 ms to a minute");
            return Err(problem.help(r#"divide a longer one: "83/min" stays within 5,000 an hour"#));
        }
        Ok(rate)
    }

    fn parse(text: &str) -> Option<Self> {
        let (requests, period) = text.split_once('/')?;
        let period = humantime::parse_duration(period).or_else(|_| humantime::parse_duration(&format!("1{period}")));
        Some(Self { requests: requests.trim().parse().ok()?, period: period.ok()? })
    }
}
