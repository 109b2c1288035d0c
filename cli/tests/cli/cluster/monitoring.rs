//! Cursors, pools, probes and logs. Metrics and pages are tested by their readers, in `tests/readers`.

use rustix::process::Signal;

use super::*;

fn lines(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("no JSON: {line}"))).collect()
}

fn new_findings(statuses: &[Value]) -> Vec<Value> {
    statuses.iter().flat_map(|it| it["new_findings"].as_array().unwrap()).map(|found| found["id"].clone()).collect()
}

#[test]
fn a_watcher_that_goes_on_from_its_cursor_gets_each_finding_once_even_after_a_restart() {
    let subject = "import os, time\ndef f(x):\n    while x == 8 and os.path.exists(os.environ['LOG'] + '.hold'): time.sleep(0.01)\n    return x";
    let campaign = "[target]\npython = 'm:f'\ntimeout = '100s'\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'False'\ncause = 'x'";
    let cluster = Cluster::with(&[("m.py", subject), ("campaign.toml", campaign), ("../log.hold", "")]);
    let (mut coordinator, _worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    let id = cluster.submit(&[]);
    eventually("some are found", || cluster.status(&id)["findings"].as_u64() > Some(0));
    cluster.store_progress(&id);
    let seen = lines(&cluster.start(&["watch", &id, "--json"]).first_line());

    coordinator.restart();
    cluster.release();
    let result = cluster.result(&id, 1);
    let rest = lines(&cluster.ask(&["watch", &id, &format!("--cursor={}", seen[0]["cursor"])]).exited(1).stdout);
    let (early, late) = (new_findings(&seen), new_findings(&rest));
    assert!(!early.is_empty() && !late.is_empty() && early.len() + late.len() == 10, "{early:?} {late:?}");
    for found in result["findings"].as_array().unwrap() {
        assert!(early.contains(&found["id"]) != late.contains(&found["id"]));
    }

    let whole = lines(&cluster.ask(&["watch", &id, "--cursor=0"]).exited(1).stdout);
    assert!(
        whole
            .windows(2)
            .all(|pair| pair[0]["cursor"].as_u64() < pair[1]["cursor"].as_u64() && pair[0]["ended"] == false)
    );
    assert_eq!((&whole[0]["phase"], new_findings(&whole).len()), (&"preparing".into(), 10));
    assert_eq!(whole[whole.len() - rest.len()..], rest);
}

#[test]
fn a_declared_pool_is_asked_for_a_worker_while_it_has_none() {
    let cluster = Cluster::new("hold");
    let _coordinator = cluster.coordinator(&["--declare-pool=big cpus=8 gpus=1 label=zone=a,small cpus=2 memory=4GiB"]);
    let pool = |name: &str| -> Value {
        let response = cluster.get(0, &format!("/api/v1/pools/{name}"), "");
        serde_json::from_str(response.split("\r\n\r\n").nth(1).unwrap()).unwrap()
    };
    let wanted = || ["small", "big"].map(|name| pool(name)["wanted_workers"].as_u64().unwrap());
    eventually("it leads", || pool("big")["name"] == "big");
    assert_eq!(wanted(), [0, 0]);
    let id = cluster.submit(&[]);
    assert_eq!(wanted(), [1, 0]);
    cluster.submit(&["--set=resources.labels=['zone=a']"]);
    cluster.ask(&["cancel", &id]).exited(0);
    assert_eq!(wanted(), [0, 1]);
    assert!(pool("absent")["error"].is_string());
    cluster.ask(&["coordinator", "--declare-pool=a cores=2"]).exited(2).said(&["`cores=2` is none of cpus=N"]);
}

#[test]
fn a_worker_is_ready_while_it_takes_work_and_both_sides_log_json() {
    let cluster = Cluster::new("hold");
    let flags = ["--log-format=json", "--pool=spot", "--http", &cluster.http_address(1)];
    let worker = cluster.serve(1, cluster.worker_command("a", &flags));
    let is_ready = |answer| cluster.get(1, "/readyz", "").ends_with(answer);
    assert!(is_ready("no leader\n") && cluster.get(1, "/healthz", "").contains(" 200 "));
    let coordinator = cluster.coordinator(&["--log-format=json"]);
    eventually("it is ready", || is_ready("ok\n"));
    assert_eq!(cluster.ask(&["workers"]).json(0)[0]["pool"], "spot");

    let id = cluster.submit(&["--set=name=\"two\\nlines\"", "--set=sources.generate='[1] * 12'"]);
    eventually("it holds a shard", || cluster.status(&id)["phase"] == "groups");
    worker.signal(Signal::TERM);
    eventually("it drains", || is_ready("draining\n"));
    assert!(
        lines(&worker.log()).iter().any(|line| line["message"] == "joined the coordinator" && line["level"] == "INFO")
    );
    assert!(
        lines(&coordinator.log()).iter().any(|line| line["campaign"] == id.as_str() && line["name"] == "two\nlines")
    );
    let refused = Ran::of(&mut cluster.worker_command("b", &["--log-format=json", "--http=0.0.0.0:0"]));
    assert!(
        lines(&refused.exited(2).stderr).last().unwrap()["message"].as_str().unwrap().contains("--viewer-token-file")
    );
}

#[test]
fn without_a_token_http_answers_only_to_its_own_address() {
    let cluster = Cluster::new("calm");
    let _coordinator = cluster.coordinator(&[]);
    for (host, code) in [(&*cluster.http_address(0), 200), ("localhost:1", 200), ("[::1]", 200), ("a.example:1", 403)] {
        assert!(cluster.get(0, "/", &format!("Host: {host}\r\n")).contains(&format!(" {code} ")), "{host}");
    }
}
