//! Several campaigns on one cluster, and workers that leave or are killed by their work.

use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn a_small_campaign_ends_while_a_huge_one_runs_and_a_lower_priority_waits() {
    let cluster = Cluster::new("calm");
    let (_coordinator, _worker) = (cluster.coordinator(&["--submitter-weight=nightly=3"]), cluster.worker("a"));
    let huge = cluster.submit(&["--count=1_000_000_000", "--submitter=nightly", "--weight=5"]);
    cluster.midway();
    let patient = cluster.submit(&["--count=20", "--priority", "-1"]);
    cluster.result(&cluster.submit(&["--count=200"]), 1);

    let status = cluster.status(&huge);
    assert_eq!(
        [&status["state"], &status["submitter"], &status["weight"]],
        [&json!("running"), &json!("nightly"), &json!(5)]
    );
    assert_eq!(cluster.message(&patient), format!("waiting behind campaign {huge}, which has a higher priority"));
    cluster.ask(&["cancel", &huge]).exited(0);
    eventually("its turn has come", || cluster.status(&patient)["state"] == "finished");
}

/// Each call is logged, and waits while `$LOG.hold` exists.
fn with_one_held_call() -> Cluster {
    let subject = "import os, time\ndef f(x):\n    print(x, file=open(os.environ['LOG'], 'a'))\n    while os.path.exists(os.environ['LOG'] + '.hold'): time.sleep(0.01)\n    return x";
    let campaign = "[target]\npython = 'm:f'\ntimeout = '100s'\n[sources]\nfile = 'digits.json'\ncount = 1\n[relations.r]\nexpect = 'fx == x'";
    Cluster::with(&[("m.py", subject), ("campaign.toml", campaign), ("../log.hold", "")])
}

#[test]
fn sigterm_lets_a_worker_finish_its_task_which_is_not_run_again() {
    let cluster = with_one_held_call();
    let (_coordinator, worker) = (cluster.coordinator(&[]), Running::of(&mut cluster.worker_command("a", &[])));
    let id = cluster.submit(&[]);
    eventually("the call has begun", || cluster.sandbox.read("../log") == "0\n");
    worker.signal(Signal::TERM);
    eventually("it is draining", || cluster.ask(&["workers"]).json(0)[0]["draining"] == true);
    cluster.release();
    worker.finish().exited(0);
    assert_eq!(cluster.result(&id, 0)["groups"]["held"], 1);
    assert_eq!(cluster.sandbox.read("../log"), "0\n");
}

#[test]
fn workers_that_are_told_to_leave_use_up_no_retries() {
    let cluster = with_one_held_call();
    let _coordinator = cluster.coordinator(&[]);
    let id = cluster.submit(&[]);
    // More than it takes to have a group set aside.
    for (round, (signal, code)) in [(Signal::TERM, 0), (Signal::INT, 130)].into_iter().cycle().take(12).enumerate() {
        let worker = Running::of(&mut cluster.worker_command("a", &["--drain=0s"]));
        eventually("the call has begun again", || cluster.sandbox.read("../log").lines().count() > round);
        assert_eq!(cluster.message(&id), "");
        worker.signal(signal);
        worker.finish().exited(code);
    }
    cluster.release();
    let _worker = cluster.worker("a");
    cluster.result(&id, 0);
}

#[test]
fn a_group_that_kills_its_workers_is_set_aside_and_the_rest_are_judged() {
    // It names itself in the log and waits, and the test then kills its worker, as the kernel would for memory.
    let subject = "import os, time\ndef f(x):\n    if x == 7:\n        print(x, file=open(os.environ['LOG'], 'a'))\n        time.sleep(99)\n    return x";
    let campaign = "[target]\npython = 'm:f'\ntimeout = '100s'\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'fx == x'";
    let cluster = Cluster::with(&[("m.py", subject), ("campaign.toml", campaign)]);
    let (_coordinator, mut worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    let (id, mut deaths) = (cluster.submit(&[]), 0);
    eventually("it ends", || {
        if cluster.sandbox.read("../log").lines().count() > deaths {
            worker.restart();
            deaths += 1;
        }
        cluster.status(&id)["ended"] == true
    });
    let result = cluster.result(&id, 3);
    assert_eq!(result["set_aside"], json!([{"relation": "r", "index": 7, "mutant": null}]));
    assert_eq!((&result["groups"]["held"], &result["unfinished"], deaths), (&json!(9), &json!(1), 5));
    cluster.start(&["status", &id]).finish().said(&["set aside"]);
    cluster.start(&["report", &id]).finish().said(&["the group of r at index 7 kept ending the workers", "incomplete"]);
}
