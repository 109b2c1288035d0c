//! One coordinator, and what its users do with it.

use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn one_result_comes_from_one_job_two_jobs_and_three_workers_of_which_one_is_killed() {
    let cluster = Cluster::new("hold");
    let _coordinator = cluster.coordinator(&[]);
    let [doomed, _second, _third] = ["a", "b", "c"].map(|name| cluster.worker(name));
    let submitted = cluster.start(&["submit", ".", "--wait", "--json"]);
    cluster.midway();
    eventually("all three hold a shard", || {
        cluster.ask(&["workers"]).json(0).as_array().unwrap().iter().filter(|it| it["running"] == 1).count() == 3
    });
    drop(doomed);
    cluster.release();
    let result = essence(submitted.finish().json(1));

    assert!(
        result["findings"].as_array().unwrap().len() >= 3
            && result["mutation"]["killed"].as_u64() > Some(0)
            && result["mutation"]["survived"].as_u64() > Some(0)
    );
    assert_eq!(*UNDISTURBED, result);
    assert_eq!(essence(cluster.sandbox.run(1, &["--jobs=2"])), result);
    eventually("the workers let go of the campaign", || cluster.is_at_rest(2));
}

#[test]
fn a_coordinator_that_is_killed_goes_on_where_it_stopped_and_its_clients_ride_through() {
    let cluster = Cluster::new("hold");
    let (mut coordinator, _worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    let submitted = cluster.start(&["submit", ".", "--wait", "--json"]);
    let id = cluster.midway();
    cluster.store_progress(&id);

    coordinator.restart();
    eventually("it is back", || cluster.ask(&["status", &id]).code == 0);
    assert!(cluster.held(&id) > 0);
    cluster.release();
    assert_eq!(essence(submitted.finish().json(1)), *UNDISTURBED);
}

#[test]
fn a_campaign_can_be_followed_paused_resumed_cancelled_and_deleted() {
    let cluster = Cluster::new("hold");
    let _coordinator = cluster.coordinator(&[]);
    let id = cluster.start(&["submit", "."]).finish().exited(0).stdout.trim().to_owned();
    cluster.start(&["status", &id]).finish().exited(0).said(&["waiting for a worker"]);
    let _worker = cluster.worker("a");
    cluster.midway();

    assert_eq!(cluster.ask(&["pause", &id]).json(0)["state"], "paused");
    eventually("its targets are ended", || cluster.is_at_rest(1));
    cluster.ask(&["delete", &id]).exited(2).said(&["cancel it first"]);
    assert_eq!(cluster.ask(&["resume", &id]).json(0)["state"], "running");
    let watcher = cluster.start(&["watch", &id, "--json"]);
    assert_eq!(cluster.ask(&["cancel", &id]).json(0)["state"], "cancelled");
    let last: Value = serde_json::from_str(watcher.finish().exited(3).stdout.lines().last().unwrap()).unwrap();
    assert_eq!(last["state"], "cancelled");

    let partial = cluster.ask(&["report", &id, "--out", "../out"]).json(3);
    assert!(
        partial["unfinished"].as_u64() > Some(0)
            && partial["mutation"]["score"].is_null()
            && cluster.sandbox.path("../out/result.json").exists()
    );
    cluster.ask(&["resume", &id]).exited(2).said(&["already ended"]);
    cluster.ask(&["delete", &id]).exited(0);
    for command in ["status", "report", "delete"] {
        cluster.ask(&[command, &id]).exited(2).said(&[&format!("there is no campaign {id}")]);
    }
}

#[test]
fn workers_install_the_versions_that_preparing_resolved() {
    let campaign = "[target]\npython = 'm:f'\nrequirements = ['six<1.16']\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'fx == \"1.15.0\"'";
    let subject = "import os, six, time\ndef f(x):\n    while os.path.exists(os.environ['LOG'] + '.hold'): time.sleep(0.01)\n    return six.__version__";
    let cluster = Cluster::with(&[("m.py", subject), ("campaign.toml", campaign), ("../log.hold", "")]);
    let first = (cluster.coordinator(&[]), cluster.worker("a"));
    let id = cluster.submit(&[]);
    eventually("it is prepared", || cluster.status(&id)["phase"] == "groups");
    cluster.store_progress(&id);
    drop(first);

    // As if a newer release had come out since the campaign was prepared.
    let (sandbox, record) = (&cluster.sandbox, format!("../c0/coordinator/records/{id}.json"));
    let mut stored: Value = serde_json::from_str(&sandbox.read(&record)).unwrap();
    let stamp = &stored["plan"]["stamp"];
    let blob = format!("../c0/coordinator/blobs/campaigns/{id}.{}.{}", stamp[0], stamp[1]);
    let plan = sandbox.read(&blob).replace("\"six\":\"1.15.0\"", "\"six\":\"1.14.0\"");
    stored["plan"]["digest"] = blake3::hash(plan.as_bytes()).to_hex()[..32].into();
    sandbox.write(&blob, &plan);
    sandbox.write(&record, &stored.to_string());
    cluster.release();
    let _second = (cluster.coordinator(&[]), cluster.worker("a"));
    assert_eq!(cluster.result(&id, 1)["findings"][0]["source_outputs"], json!(["1.14.0"]));
}

#[test]
fn http_shows_health_and_campaigns() {
    let cluster = Cluster::new("hold");
    let _coordinator = cluster.coordinator(&[]);
    let (id, get) = (cluster.submit(&[]), |path: &str| cluster.get(0, path, ""));
    assert!(get("/healthz").contains(" 200 ") && get("/readyz").contains(" 200 "));
    assert!(get("/api/v1/campaigns/none").contains(" 404 ") && get("/api/v1/campaigns").contains(&id));
    assert!(get(&format!("/api/v1/campaigns/{id}")).contains(r#""name":"sums""#));
}

#[test]
fn two_coordinators_do_not_share_a_folder_and_one_ends_well_on_sigterm() {
    let cluster = Cluster::new("hold");
    let (coordinator, _) = cluster.sandbox.coordinator(&[]);
    let second = ["coordinator", "--listen", "127.0.0.1:0", "--data", "../coordinator"];
    cluster.sandbox.morphgrid(&second).exited(2).said(&["another coordinator"]);
    coordinator.signal(Signal::TERM);
    coordinator.finish().exited(0);
}

#[test]
fn a_client_tries_each_address_and_says_when_none_answers() {
    let cluster = Cluster::new("hold");
    let (_coordinator, gone) = (cluster.coordinator(&[]), cluster.address(1));
    let workers = |addresses: &str| cluster.sandbox.morphgrid(&["workers", "--coordinator", addresses]);
    workers(&gone).exited(3).said(&["cannot reach a coordinator", &gone]);
    workers(&format!("{gone},{}", cluster.address(0))).exited(0);
    workers("no-port").exited(2).said(&["HOST:PORT"]);
}

#[test]
#[ignore = "needs scripts/services"]
fn other_grpc_clients_get_health_reflection_and_a_clear_refusal_of_another_protocol() {
    let cluster = Cluster::with(&[("../token", "secret")]);
    let _coordinator = cluster.coordinator(&["--token-file=../token"]);
    let grpcurl = |flags: &[&str], method: &str| {
        let mut command = Command::new("grpcurl");
        let output = command.arg("-plaintext").args(flags).args([&cluster.address(0), method]).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let token = ["-H", "authorization: Bearer secret"];
    assert!(grpcurl(&[], "list").contains("needs a token"));
    assert!(grpcurl(&token, "list").contains("morphgrid.v1.CoordinatorService"));
    // The token goes only to reflection here, and not to the health check.
    let health = ["-reflect-header", token[1], "-d", r#"{"service": "morphgrid.v1.CoordinatorService"}"#];
    eventually("it is serving", || grpcurl(&health, "grpc.health.v1.Health/Check").contains("\"SERVING\""));

    let protos = crate::support::repository("proto");
    let hello = ["-import-path", &protos, "-proto", "morphgrid/worker/v1/dispatch.proto", token[0], token[1], "-d"];
    let hello = [&hello[..], &[r#"{"hello": {"protocol": 99, "version": "9.9.9"}}"#]].concat();
    let refusal = grpcurl(&hello, "morphgrid.worker.v1.DispatchService/Work");
    assert!(refusal.contains("morphgrid 9.9.9 with protocol 99") && refusal.contains("one release"), "{refusal}");
}
