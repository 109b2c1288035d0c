//! A coordinator and workers as processes of their own, on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Ran, Running, Sandbox, eventually};

/// It waits while the file `$LOG.hold` exists, so that a test can act at a known point.
const SUBJECT: &str = "import os, time
def f(values):
    while len(values) == 12 and os.path.exists(os.environ['LOG'] + '.hold'):
        time.sleep(0.01)
    return total(values)
";

const TOTAL: &str = "def total(values):
    if 13 in values and len(values) > 6:
        raise ValueError('unlucky')
    if len(values) > 99:
        return 0
    return sum(v for v in values if v != 40)
";

const CAMPAIGN: &str = "name = 'sums'
[target]
python = 'm:f'
timeout = '100s'
[sources]
generate = '[randint(0, 60) for _ in range(randint(1, 11) + int(randint(0, 40) == 0))]'
count = 4000
[relations.shift]
let.k = 'randint(1, 5)'
followup = '[v + k for v in x]'
expect = 'fy == fx + k * len(x)'
[relations.join]
sources = 2
when = 'len(xs[0] + xs[1]) < 12'
followup = 'shuffled(xs[0] + xs[1])'
expect = 'fy == fxs[0] + fxs[1]'
[mutants]
of = ['total.py']
[coverage]
of = ['total.py']
";

struct Cluster {
    coordinator: Running,
    address: String,
    http: String,
    sandbox: Sandbox,
}

impl Cluster {
    fn new() -> Self {
        let subject = format!("from total import total\n{SUBJECT}");
        Self::in_sandbox(
            Sandbox::with(&[("m.py", &subject), ("total.py", TOTAL), ("campaign.toml", CAMPAIGN), ("../log.hold", "")]),
            "127.0.0.1:0",
        )
    }

    fn in_sandbox(sandbox: Sandbox, listen: &str) -> Self {
        let mut coordinator = sandbox.start(&[
            "coordinator",
            "--listen",
            listen,
            "--http",
            "127.0.0.1:0",
            "--data",
            "../coordinator",
            "--json",
        ]);
        let bound: Value = serde_json::from_str(&coordinator.first_line()).unwrap();
        Self {
            coordinator,
            address: bound["listen"].as_str().unwrap().into(),
            http: bound["http"].as_str().unwrap().into(),
            sandbox,
        }
    }

    fn start(&self, arguments: &[&str]) -> Running {
        self.sandbox.start(&[arguments, &["--coordinator", &self.address]].concat())
    }

    fn worker(&self, name: &str) -> Running {
        self.start(&["worker", "--jobs=1", "--name", name, "--data", &format!("../{name}")])
    }

    fn ask(&self, arguments: &[&str]) -> Ran {
        self.start(&[arguments, &["--json"]].concat()).finish()
    }

    /// Waits until the only campaign is under way, and returns its id.
    fn midway(&self) -> String {
        let status = || self.ask(&["list"]).json(0)[0].clone();
        eventually("some groups are done", || status()["groups"]["held"].as_u64() > Some(0));
        status()["id"].as_str().unwrap().into()
    }

    fn release(&self) {
        std::fs::remove_file(self.sandbox.path("../log.hold")).unwrap();
    }
}

/// The result without what may differ from run to run.
fn essence(mut result: Value) -> Value {
    for varying in ["id", "seconds", "executions"] {
        result.as_object_mut().unwrap().remove(varying);
    }
    result
}

#[test]
fn one_result_comes_from_one_job_two_jobs_and_three_workers_of_which_one_is_killed() {
    let cluster = Cluster::new();
    let [doomed, _second, _third] = ["a", "b", "c"].map(|name| cluster.worker(name));
    let submitted = cluster.start(&["submit", ".", "--wait", "--json"]);
    cluster.midway();
    eventually("all three hold a shard", || {
        cluster.ask(&["workers"]).json(0).as_array().unwrap().iter().filter(|worker| worker["running"] == 1).count()
            == 3
    });
    drop(doomed);
    cluster.release();
    let result = essence(submitted.finish().json(1));

    assert!(
        result["findings"].as_array().unwrap().len() >= 3
            && result["mutation"]["killed"].as_u64() > Some(0)
            && result["mutation"]["survived"].as_u64() > Some(0)
    );
    assert_eq!(essence(cluster.sandbox.run(1, &["--jobs=1"])), result);
    assert_eq!(essence(cluster.sandbox.run(1, &["--jobs=2"])), result);
    eventually("the workers let go of the campaign", || cluster.sandbox.processes().len() == 3);
}

#[test]
fn a_coordinator_that_is_killed_goes_on_where_it_stopped_and_its_clients_ride_through() {
    let cluster = Cluster::new();
    let _worker = cluster.worker("a");
    let submitted = cluster.start(&["submit", ".", "--wait", "--json"]);
    let id = cluster.midway();
    // Any steering is answered only once all before it is stored.
    cluster.ask(&["resume", &id]).exited(0);

    drop(cluster.coordinator);
    let cluster = Cluster::in_sandbox(cluster.sandbox, &cluster.address);
    assert!(cluster.ask(&["status", &id]).json(0)["groups"]["held"].as_u64() > Some(0));
    cluster.release();
    assert_eq!(essence(submitted.finish().json(1)), essence(cluster.sandbox.run(1, &[])));
}

#[test]
fn a_campaign_can_be_followed_paused_resumed_and_cancelled() {
    let cluster = Cluster::new();
    let id = cluster.start(&["submit", "."]).finish().exited(0).stdout.trim().to_owned();
    cluster.start(&["status", &id]).finish().exited(0).said(&["waiting for a worker"]);
    let worker = cluster.worker("a");
    cluster.midway();

    assert_eq!(cluster.ask(&["pause", &id]).json(0)["state"], "paused");
    eventually("its targets are ended", || cluster.sandbox.processes().len() == 2);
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
    cluster.ask(&["status", "nothing"]).exited(2).said(&["there is no campaign nothing"]);
    worker.signal(Signal::TERM);
    worker.finish().exited(0);
}

#[test]
fn workers_install_the_versions_that_preparing_resolved() {
    let campaign = "[target]\npython = 'm:f'\nrequirements = ['six<1.16']\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'fx == \"1.15.0\"'";
    let subject = "import os, six, time\ndef f(x):\n    while os.path.exists(os.environ['LOG'] + '.hold'): time.sleep(0.01)\n    return six.__version__";
    let cluster = Cluster::in_sandbox(
        Sandbox::with(&[("m.py", subject), ("campaign.toml", campaign), ("../log.hold", "")]),
        "127.0.0.1:0",
    );
    let first = cluster.worker("a");
    let id = cluster.ask(&["submit", "."]).json(0)["id"].as_str().unwrap().to_owned();
    eventually("it is prepared", || cluster.ask(&["resume", &id]).json(0)["phase"] == "groups");
    cluster.ask(&["resume", &id]).exited(0);
    drop((first, cluster.coordinator));

    // As if a newer release had come out since the campaign was prepared.
    let (sandbox, record) = (&cluster.sandbox, format!("../coordinator/coordinator/records/{id}.json"));
    let mut stored: Value = serde_json::from_str(&sandbox.read(&record)).unwrap();
    let stamp = &stored["plan"]["stamp"];
    let blob = format!("../coordinator/coordinator/blobs/campaigns/{id}.{}.{}", stamp[0], stamp[1]);
    let plan = sandbox.read(&blob).replace("\"six\":\"1.15.0\"", "\"six\":\"1.14.0\"");
    stored["plan"]["digest"] = blake3::hash(plan.as_bytes()).to_hex()[..32].into();
    sandbox.write(&blob, &plan);
    sandbox.write(&record, &stored.to_string());
    let cluster = Cluster::in_sandbox(cluster.sandbox, "127.0.0.1:0");
    cluster.release();
    let _second = cluster.worker("a");
    cluster.ask(&["watch", &id]).exited(1);
    assert_eq!(cluster.ask(&["report", &id]).json(1)["findings"][0]["source_outputs"], json!(["1.14.0"]));
}

#[test]
fn http_shows_health_and_campaigns() {
    let cluster = Cluster::new();
    let id = cluster.ask(&["submit", "."]).json(0)["id"].as_str().unwrap().to_owned();
    let get = |path: &str| {
        let (mut stream, mut response) = (TcpStream::connect(&cluster.http).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    assert!(get("/healthz").contains(" 200 ") && get("/api/v1/campaigns/none").contains(" 404 "));
    assert!(
        get(&format!("/api/v1/campaigns/{id}")).contains(r#""name":"sums""#) && get("/api/v1/campaigns").contains(&id)
    );
}

#[test]
fn servers_refuse_to_listen_beyond_loopback_or_to_share_a_store() {
    let cluster = Cluster::new();
    for flags in [["--listen", "0.0.0.0:0", "--http", "127.0.0.1:0"], ["--listen", "127.0.0.1:0", "--http", "[::]:0"]] {
        cluster.sandbox.morphgrid(&[&["coordinator"], &flags[..]].concat()).exited(2).said(&["beyond loopback"]);
    }
    cluster
        .sandbox
        .morphgrid(&["coordinator", "--listen", "127.0.0.1:0", "--data", "../coordinator"])
        .exited(2)
        .said(&["another coordinator"]);
}

#[test]
fn a_client_tries_each_address_and_says_when_none_answers() {
    let (gone, alive) = (Cluster::new(), Cluster::new());
    drop(gone.coordinator);
    gone.sandbox
        .morphgrid(&["workers", "--coordinator", &gone.address])
        .exited(3)
        .said(&["cannot reach a coordinator", &gone.address]);
    gone.sandbox.morphgrid(&["workers", "--coordinator", &format!("{},{}", gone.address, alive.address)]).exited(0);
    gone.sandbox.morphgrid(&["workers", "--coordinator", "no-port"]).exited(2).said(&["HOST:PORT"]);
}
