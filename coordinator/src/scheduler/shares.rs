//! Weighted fair sharing: between submitters, and then between each one's campaigns.
//!
//! Each has an account of the core-seconds that it has used lately, and a free core goes to the account
//! that is lowest for its weight. Accounts fade with the cluster's turnover and not with the clock, so
//! weights hold for tasks of any length, and nobody saves up credit while unable to run.

use std::collections::BTreeMap;

/// An account remembers about this many turns of the whole cluster.
const MEMORY_IN_TURNS: f64 = 16.0;
/// What a running task is expected to add, so that many free cores are not all given to one account.
const EXPECTED_SECONDS: f64 = 0.5;

struct Account {
    weight: f64,
    used: f64,
    cores: f64,
}

impl Account {
    /// A newcomer starts level with the lowest of its `peers`: next in turn, and with no claim on their past.
    fn among<'a>(peers: impl Iterator<Item = &'a Self>, weight: u32) -> Self {
        let (weight, level) = (f64::from(weight), peers.map(|peer| peer.used / peer.weight).min_by(f64::total_cmp));
        Self { weight, used: level.unwrap_or(0.0) * weight, cores: 0.0 }
    }

    fn level(&self) -> f64 {
        (self.used + self.cores * EXPECTED_SECONDS) / self.weight
    }
}

struct Submitter {
    account: Account,
    campaigns: BTreeMap<String, Account>,
}

/// Of two campaigns, the one with the lower standing is next.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Standing {
    pub of_submitter: f64,
    pub of_campaign: f64,
}

#[derive(Default)]
pub(super) struct Shares {
    /// A submitter that is not listed has 1.
    weights: BTreeMap<String, u32>,
    submitters: BTreeMap<String, Submitter>,
}

impl Shares {
    pub(super) fn new(weights: BTreeMap<String, u32>) -> Self {
        Self { weights, submitters: BTreeMap::new() }
    }

    pub(super) fn open(&mut self, submitter: &str, campaign: &str, weight: u32) {
        let peers = self.submitters.values().map(|peer| &peer.account);
        let account = Account::among(peers, self.weights.get(submitter).copied().unwrap_or(1));
        let Submitter { campaigns, .. } =
            self.submitters.entry(submitter.into()).or_insert(Submitter { account, campaigns: BTreeMap::new() });
        campaigns.insert(campaign.into(), Account::among(campaigns.values(), weight));
    }

    /// The campaign must hold no cores.
    pub(super) fn close(&mut self, submitter: &str, campaign: &str) {
        let Some(Submitter { campaigns, .. }) = self.submitters.get_mut(submitter) else { return };
        campaigns.remove(campaign);
        if campaigns.is_empty() {
            self.submitters.remove(submitter);
        }
    }

    /// Notes that a campaign has taken `cores`, or with a negative number given them back.
    pub(super) fn shift(&mut self, submitter: &str, campaign: &str, cores: f64) {
        let Some(Submitter { account, campaigns }) = self.submitters.get_mut(submitter) else { return };
        account.cores += cores;
        campaigns.get_mut(campaign).into_iter().for_each(|account| account.cores += cores);
    }

    pub(super) fn spend(&mut self, seconds: f64) {
        self.each(|account| account.used += account.cores * seconds);
    }

    /// `turns` is the part of the cluster's cores that has just been handed out.
    pub(super) fn fade(&mut self, turns: f64) {
        self.each(|account| account.used *= 1.0 - turns.min(1.0) / MEMORY_IN_TURNS);
    }

    fn each(&mut self, change: impl Fn(&mut Account)) {
        for Submitter { account, campaigns } in self.submitters.values_mut() {
            campaigns.values_mut().chain([account]).for_each(&change);
        }
    }

    pub(super) fn standing(&self, submitter: &str, campaign: &str) -> Standing {
        let Submitter { account, campaigns } = &self.submitters[submitter];
        Standing { of_submitter: account.level(), of_campaign: campaigns[campaign].level() }
    }
}
