//! The rate limit and `Retry-After`, as the service sees them.

use std::collections::BTreeSet;
use std::time::Duration;

use morphgrid_testbed::{eventually, own_host};
use serde_json::json;

use super::{Arrival, ONE_CALL, Service};
use crate::support::{Ran, Running};

/// The most arrivals in any stretch of time as long as `period`.
fn busiest(arrivals: &[Arrival], period: Duration) -> usize {
    let from = |first: usize| arrivals[first..].iter().take_while(|it| it.time < arrivals[first].time + period).count();
    (0..arrivals.len()).map(from).max().unwrap()
}

/// Each worker has its name as the secret `WORKER`, by which the service can tell them apart.
fn workers(service: &Service, address: &str, names: &[&str]) -> Vec<Running> {
    let start = |name: &&str| {
        let flags = ["worker", "--coordinator", address, "--jobs=2", "--data", &format!("../{name}")];
        Running::of(service.sandbox.command(&flags).env("MORPHGRID_SECRET_WORKER", name))
    };
    let (workers, listed) = (names.iter().map(start).collect(), ["workers", "--json", "--coordinator", address]);
    let has_all = |ran: Ran| ran.code == 0 && ran.json(0).as_array().unwrap().len() == names.len();
    eventually("the workers have joined", || has_all(service.sandbox.morphgrid(&listed)));
    workers
}

#[test]
fn the_service_never_sees_more_than_the_rate_limit_from_three_workers() {
    const LIMIT: usize = 40;
    let service = Service::start();
    // A redirect, and then two pages.
    service.campaign(&format!(
        "[target]\ntimeout = '100s'\n[target.http]\nurl = 'ORIGIN/hop/pages?n=5&case={{x}}'\nrate = '{LIMIT}/s'
        headers.Worker = '{{secret.WORKER}}'\npaging = {{ by = 'link', items = 'found.items' }}
        [sources]\ngenerate = 'randint(0, 1000)'\ncount = 40\n[relations.all]\nexpect = 'fx == list(range(5))'"
    ));
    let (_coordinator, address) = service.sandbox.coordinator(&[]);
    let _workers = workers(&service, &address, &["anna", "bert", "cleo"]);
    let submit = |seed| service.sandbox.start(&["submit", ".", "--wait", "--json", "--coordinator", &address, seed]);
    for campaign in ["--seed=1", "--seed=2"].map(submit) {
        assert_eq!(campaign.finish().json(0)["groups"]["held"], 40);
    }

    let arrivals = service.arrivals();
    let senders = BTreeSet::from_iter(arrivals.iter().map(|it| it.request["headers"]["worker"].as_str().unwrap()));
    let (most, took) = (busiest(&arrivals, Duration::from_secs(1)), arrivals.last().unwrap().time - arrivals[0].time);
    println!("{} requests from {senders:?} in {took:?}, and at most {most} in any second", arrivals.len());
    assert!(arrivals.len() >= 2 * 40 * 3 && senders.len() == 3 && most <= LIMIT);
}

#[test]
fn the_limit_holds_while_the_coordinator_and_a_worker_are_killed() {
    let (service, address) = (Service::start(), format!("{}:17700", own_host()));
    service.campaign(&format!(
        "[target]\nhttp = {{ url = 'ORIGIN/ok/{{x}}', rate = '15/s' }}\n[sources]\nfile = 'digits.json'\ncount = 40\n{ONE_CALL}"
    ));
    let lead = || service.sandbox.start(&["coordinator", "--listen", &address, "--data", "../coordinator"]);
    let coordinator = lead();
    let mut workers = workers(&service, &address, &["anna", "bert"]);
    let ask =
        |arguments: &[&str]| service.sandbox.morphgrid(&[arguments, &["--json", "--coordinator", &address]].concat());
    let id = ask(&["submit", "."]).json(0)["id"].as_str().unwrap().to_owned();
    eventually("a period is full", || service.arrivals().len() >= 15);
    drop(coordinator);
    let _coordinator = lead();
    eventually("requests go on", || service.arrivals().len() >= 22);
    workers.pop();
    ask(&["watch", &id]).exited(0);
    assert_eq!(ask(&["report", &id]).json(0)["groups"]["held"], 40);
    assert!(busiest(&service.arrivals(), Duration::from_secs(1)) <= 15);
}

#[test]
fn check_keeps_the_rate_and_waiting_for_a_turn_is_no_timeout() {
    let service = Service::start();
    service.campaign(&format!(
        "[target]\nhttp = {{ url = 'ORIGIN/ok/{{x}}', rate = '1/1500ms' }}\ntimeout = '1s'
        [sources]\nfile = 'digits.json'\ncount = 2\n{ONE_CALL}"
    ));
    service.sandbox.morphgrid(&["check", "."]).exited(0);
    assert!(service.arrivals().len() >= 2 && busiest(&service.arrivals(), Duration::from_millis(1_500)) == 1);
}

#[test]
fn a_pause_that_one_request_is_given_holds_for_all_and_blames_nobody() {
    // A date is in whole seconds.
    for (how, least) in [("seconds", 2), ("date", 1)] {
        let service = Service::start();
        // One turn at a time, so that no other request is on its way when the pause begins.
        service.campaign(&format!(
            "[target]\nhttp = {{ url = 'ORIGIN/busy/{how}/{{x}}', rate = '1/1ms' }}\n[sources]\nfile = 'digits.json'\n{ONE_CALL}"
        ));
        assert_eq!(service.sandbox.run(0, &["--jobs=2"])["groups"]["held"], 10);
        let arrivals = service.arrivals();
        assert!(arrivals.len() == 11 && arrivals[1].time - arrivals[0].time >= Duration::from_secs(least));
    }
}

#[test]
fn a_pause_of_a_day_ends_the_campaign_and_no_further_request_is_made() {
    let service = Service::start();
    service
        .campaign(&format!("[target]\nhttp.url = 'ORIGIN/busy/always'\n[sources]\nfile = 'digits.json'\n{ONE_CALL}"));
    let ran = service.sandbox.morphgrid(&["run", ".", "--jobs=1", "--json"]);
    ran.said(&["by `Retry-After`", "the longest wait is 300 s"]);
    assert_eq!((&ran.json(3)["findings"], service.arrivals().len()), (&json!([]), 1));
}
