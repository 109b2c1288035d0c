//! Two coordinators on a three-member etcd and an S3 server, and the binary's commands against them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use morphgrid_testbed::{Etcd, S3, Server, eventually, own_host};
use serde_json::Value;
use tempfile::TempDir;

pub struct Cluster {
    /// The first leads.
    pub coordinators: Vec<Server>,
    pub addresses: Vec<String>,
    binary: PathBuf,
    _services: (Etcd, S3),
    folder: TempDir,
}

impl Cluster {
    pub fn start(binary: &Path, flags: &[&str]) -> Self {
        let (etcd, s3, host) = (Etcd::start(3), S3::start(), own_host());
        let (members, variables) = (etcd.addresses.join(","), s3.variables());
        let mut cluster = Self {
            coordinators: Vec::new(),
            addresses: (17_700..17_702).map(|port| format!("{host}:{port}")).collect(),
            binary: binary.into(),
            _services: (etcd, s3),
            folder: TempDir::new().expect("a temporary folder can be made"),
        };
        for address in cluster.addresses.clone() {
            let mut command =
                cluster.command(&["coordinator", "--listen", &address, "--etcd", &members, "--blobs", S3::URL]);
            command.args(flags).envs(variables.clone());
            let coordinator = Server::start(command, cluster.folder.path().join(&address));
            eventually("a leader is known", || {
                ["leading, with", " leads"].iter().any(|it| coordinator.log().contains(it))
            });
            cluster.coordinators.push(coordinator);
        }
        cluster
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).env("MORPHGRID_COORDINATOR", self.addresses.join(","));
        command.env("MORPHGRID_DATA", self.folder.path().join("data"));
        command
    }

    /// Each with a data folder of its own, as on a machine of its own.
    pub fn workers(&self, count: usize, jobs: usize) -> Vec<Server> {
        let start = |number| {
            let mut command = self.command(&["worker", &format!("--jobs={jobs}")]);
            command.env("MORPHGRID_DATA", self.folder.path().join(format!("worker-{number}")));
            Server::start(command, self.folder.path().join(format!("worker-{number}.log")))
        };
        let workers = (0..count).map(start).collect();
        self.wait_for_workers(count);
        workers
    }

    pub fn wait_for_workers(&self, count: usize) {
        eventually("the workers have joined", || {
            std::thread::sleep(std::time::Duration::from_millis(200));
            self.ask(&["workers"]).0.as_array().map(Vec::len) == Some(count)
        });
    }

    /// What the command prints, and its seconds from start to exit.
    pub fn ask(&self, arguments: &[&str]) -> (Value, f64) {
        let began = Instant::now();
        let output = self.command(arguments).arg("--json").output().expect("the binary starts");
        let seconds = began.elapsed().as_secs_f64();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        (serde_json::from_slice(&output.stdout).expect("it prints JSON"), seconds)
    }

    /// Over all the workers that the leader has.
    pub fn tasks_done(&self) -> u64 {
        self.ask(&["workers"])
            .0
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|worker| worker["tasks_done"].as_u64())
            .sum()
    }

    /// The leader's CPU-seconds so far, and the most megabytes that it has had resident.
    pub fn usage(&self) -> (f64, f64) {
        let read =
            |file| std::fs::read_to_string(format!("/proc/{}/{file}", self.coordinators[0].id())).expect("it runs");
        let number = |word: &str| word.parse::<f64>().expect("the kernel gives a number");
        let ticks: f64 = read("stat").split(' ').skip(13).take(2).map(number).sum();
        let peak =
            read("status").split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).map_or(f64::NAN, number);
        (ticks / rustix::param::clock_ticks_per_second() as f64, peak * 1024.0 / 1e6)
    }
}
