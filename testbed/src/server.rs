//! A process that can be killed, frozen and started again.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};

pub struct Server {
    command: Command,
    log: PathBuf,
    child: Option<Child>,
}

impl Server {
    /// Both of its output streams go to the file `log`, whose end is shown if a test fails.
    pub fn start(command: Command, log: PathBuf) -> Self {
        let mut server = Self { command, log, child: None };
        server.restart();
        server
    }

    pub fn restart(&mut self) {
        self.kill();
        let log = File::options().create(true).append(true).open(&self.log).unwrap();
        let started = self.command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let program = self.command.get_program().display();
        self.child =
            Some(started.unwrap_or_else(|error| panic!("cannot start {program}: {error}; see scripts/services")));
    }

    /// As by `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(self.child.as_ref().unwrap()), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.as_mut().is_none_or(|child| child.try_wait().unwrap().is_some())
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of {}:\n{}\n", self.log.display(), lines[lines.len().saturating_sub(12)..].join("\n"));
        }
    }
}
