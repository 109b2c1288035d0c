//! Web services as targets: Datasette, and a small one that notes what it is asked.

mod example;
mod limits;
mod requests;
mod responses;
mod secrets;

use std::time::Duration;

use serde_json::Value;

use crate::support::{Running, Sandbox};

/// One relation that makes one call for each case, and always holds.
const ONE_CALL: &str = "[relations.answers]\nexpect = 'True'\n";

/// `service.py`, on a free port of loopback.
struct Service {
    sandbox: Sandbox,
    origin: String,
    process: Option<Running>,
}

struct Arrival {
    /// By the service's clock.
    time: Duration,
    request: Value,
}

impl Service {
    fn start() -> Self {
        Self::start_with(&[])
    }

    fn start_with(arguments: &[&str]) -> Self {
        let sandbox = Sandbox::with(&[]);
        let mut command = std::process::Command::new("python3");
        command.arg(crate::support::repository("cli/tests/cli/services/service.py"));
        command.arg(sandbox.path("../arrivals")).args(arguments).stdout(std::process::Stdio::piped());
        let mut process = Running::of(&mut command);
        Self { origin: process.first_line(), process: Some(process), sandbox }
    }

    /// `ORIGIN` in it stands for this service.
    fn campaign(&self, text: &str) {
        self.sandbox.write("campaign.toml", &text.replace("ORIGIN", &self.origin));
    }

    /// Runs one call for each of `cases`. `target` goes on from `[target]`.
    #[track_caller]
    fn run(&self, code: i32, target: &str, cases: Value) -> Value {
        self.sandbox.write("cases.json", &cases.to_string());
        self.campaign(&format!("[target]\n{target}\n[sources]\nfile = 'cases.json'\n{ONE_CALL}"));
        self.sandbox.run(code, &["--jobs=1"])
    }

    fn arrivals(&self) -> Vec<Arrival> {
        let read = |request: Value| Arrival { time: Duration::from_nanos(request["time"].as_u64().unwrap()), request };
        let log = self.sandbox.read("../arrivals");
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).map(read).collect()
    }
}
