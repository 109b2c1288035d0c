//! Statistical tests between samples of a noisy target, and the rate of false alarms that they share.

pub(crate) mod smirnov;
pub(crate) mod welch;

use serde::{Deserialize, Serialize};

const MOST_REJECTIONS_TOLD: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The most that the chance may be that a correct target has any group violated.
    pub false_alarms: f64,
    /// The groups that share it.
    pub groups: u64,
}

impl Noise {
    /// Bonferroni's correction, which holds however the groups depend on each other.
    pub fn per_group(self) -> f64 {
        self.false_alarms / self.groups.max(1) as f64
    }
}

/// The tests of one evaluation of `expect`.
#[derive(Clone, Debug)]
pub struct Testing {
    /// A test rejects if its p-value is no more than this. None while tests are only counted, and all pass.
    level: Option<f64>,
    made: u64,
    rejections: Vec<String>,
}

/// What a test has found.
pub(crate) struct Evidence {
    pub p: f64,
    /// The least p-value that samples of this size can give.
    pub least_p: f64,
    pub story: String,
}

impl Testing {
    pub(crate) fn counting() -> Self {
        Self { level: None, made: 0, rejections: Vec::new() }
    }

    pub(crate) fn at(level: f64) -> Self {
        Self { level: Some(level), ..Self::counting() }
    }

    pub(crate) fn made(&self) -> u64 {
        self.made
    }

    pub(crate) fn into_rejections(self) -> Vec<String> {
        self.rejections
    }

    /// Whether the test called `name` passes.
    pub(crate) fn passes(
        &mut self,
        name: &str,
        test: impl FnOnce() -> Result<Evidence, String>,
    ) -> Result<bool, String> {
        self.made += 1;
        let Some(level) = self.level else { return Ok(true) };
        let Evidence { p, least_p, story } = test().map_err(|why| format!("{name}() {why}"))?;
        if least_p > level {
            return Err(format!("{name}() could never fail at p = {level:.1e} on so few values; raise `samples`"));
        }
        if p <= level && self.rejections.len() < MOST_REJECTIONS_TOLD {
            self.rejections.push(format!("{name}: {story}, with p = {p:.1e} where {level:.1e} is enough"));
        }
        Ok(p > level)
    }
}
