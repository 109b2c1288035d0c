//! Coordinators and workers as processes of their own, on loopback.

mod basics;
#[cfg(feature = "etcd")]
mod failover;
mod monitoring;
mod searching;
mod security;
mod sharing;
mod storage;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;
use std::sync::LazyLock;

use morphgrid_testbed::{Server, eventually, own_host};
use serde_json::Value;

use crate::support::{Ran, Running, Sandbox};

/// While the file `$LOG.hold` exists it waits at some inputs, and while `$LOG.slow` does it crawls. A test can
/// therefore act at a known point.
const SUBJECT: &str = "import os, time
from total import total
def f(values):
    while len(values) == 12 and os.path.exists(os.environ['LOG'] + '.hold'):
        time.sleep(0.01)
    if os.path.exists(os.environ['LOG'] + '.slow'):
        time.sleep(0.1)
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
count = 1000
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

/// The result of that campaign when nothing disturbs it.
static UNDISTURBED: LazyLock<Value> = LazyLock::new(|| essence(Cluster::new("calm").sandbox.run(1, &["--jobs=1"])));

/// The result without what may differ from run to run.
fn essence(mut result: Value) -> Value {
    for varying in ["id", "seconds", "executions"] {
        result.as_object_mut().unwrap().remove(varying);
    }
    result
}

struct Cluster {
    sandbox: Sandbox,
    host: Ipv4Addr,
    /// For workers and clients. At first it names coordinator 0.
    flags: Vec<String>,
}

impl Cluster {
    /// `pace` is `hold`, `slow` or any other word.
    fn new(pace: &str) -> Self {
        let pace = format!("../log.{pace}");
        Self::with(&[("m.py", SUBJECT), ("total.py", TOTAL), ("campaign.toml", CAMPAIGN), (&pace, "")])
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let host = own_host();
        Self { sandbox: Sandbox::with(files), host, flags: vec![format!("--coordinator={host}:17700")] }
    }

    fn address(&self, coordinator: usize) -> String {
        format!("{}:{}", self.host, 17_700 + coordinator)
    }

    fn http_address(&self, coordinator: usize) -> String {
        format!("{}:{}", self.host, 17_800 + coordinator)
    }

    fn coordinator_command(&self, number: usize, more: &[&str]) -> Command {
        let (grpc, http, data) = (self.address(number), self.http_address(number), format!("../c{number}"));
        self.sandbox.command(&[&["coordinator", "--listen", &grpc, "--http", &http, "--data", &data], more].concat())
    }

    fn serve(&self, number: usize, command: Command) -> Server {
        let server = Server::start(command, self.sandbox.path(&format!("../c{number}.log")));
        eventually("the coordinator listens", || TcpStream::connect(self.http_address(number)).is_ok());
        server
    }

    fn coordinator(&self, more: &[&str]) -> Server {
        self.serve(0, self.coordinator_command(0, more))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.args(&self.flags);
        command
    }

    fn start(&self, arguments: &[&str]) -> Running {
        Running::of(&mut self.command(arguments))
    }

    fn worker_command(&self, name: &str, more: &[&str]) -> Command {
        self.command(&[&["worker", "--jobs=1", "--name", name, "--data", &format!("../{name}")], more].concat())
    }

    fn worker(&self, name: &str) -> Server {
        Server::start(self.worker_command(name, &[]), self.sandbox.path(&format!("../{name}.log")))
    }

    fn ask(&self, arguments: &[&str]) -> Ran {
        self.start(&[arguments, &["--json"]].concat()).finish()
    }

    fn submit(&self, more: &[&str]) -> String {
        self.ask(&[&["submit", "."], more].concat()).json(0)["id"].as_str().unwrap().into()
    }

    fn status(&self, id: &str) -> Value {
        self.ask(&["status", id]).json(0)
    }

    fn held(&self, id: &str) -> u64 {
        self.status(id)["groups"]["held"].as_u64().unwrap()
    }

    fn message(&self, id: &str) -> String {
        self.status(id)["message"].as_str().unwrap().into()
    }

    /// Waits until the only campaign is under way, and returns its id.
    fn midway(&self) -> String {
        let status = || self.ask(&["list"]).json(0)[0].clone();
        eventually("some groups are done", || status()["groups"]["held"].as_u64() > Some(0));
        status()["id"].as_str().unwrap().into()
    }

    /// Any steering is answered only once all before it is stored.
    fn store_progress(&self, id: &str) {
        self.ask(&["resume", id]).exited(0);
    }

    fn release(&self) {
        for pace in ["hold", "slow"] {
            let _ = std::fs::remove_file(self.sandbox.path(&format!("../log.{pace}")));
        }
    }

    /// Whether nothing runs but the coordinator and the workers, each with at most its spare keeper and runner.
    fn is_at_rest(&self, workers: usize) -> bool {
        let (spares, servers): (Vec<_>, Vec<_>) =
            self.sandbox.processes().into_iter().partition(|process| process.starts_with("morphgrid __"));
        servers.len() == 1 + workers && spares.len() <= 2 * workers
    }

    fn result(&self, id: &str, code: i32) -> Value {
        self.ask(&["watch", id]).exited(code);
        self.ask(&["report", id]).json(code)
    }

    /// The whole response. Each of `headers` ends with its line break.
    fn get(&self, coordinator: usize, path: &str, headers: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(self.http_address(coordinator)).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n{headers}\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}
