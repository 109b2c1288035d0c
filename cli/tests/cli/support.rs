//! A folder to write campaigns in, and ways to run the binary there.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

pub const DIGITS: &str = "[sources]\nfile = 'digits.json'\n";

pub fn repository(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path).to_str().unwrap().to_owned()
}

pub struct Sandbox(TempDir);

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Commands run in the folder `work`, which holds `files` and the cases 0 to 9 as `digits.json`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write("digits.json", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]");
        sandbox.write("../log", "");
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        // Installed packages are the one thing that tests share, since they take long to fetch.
        let environments = Path::new(env!("CARGO_TARGET_TMPDIR")).join("environments");
        fs::create_dir_all(&environments).unwrap();
        fs::create_dir(sandbox.path("../data")).unwrap();
        std::os::unix::fs::symlink(environments, sandbox.path("../data/environments")).unwrap();
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("work").join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// A file or a folder of the repository.
    pub fn copy_in(&self, path: &str) {
        assert!(Command::new("cp").args(["-r", &repository(path)]).arg(self.path("")).status().unwrap().success());
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Targets can write to the file `$LOG`, which outlives their working copy as `../log`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_morphgrid"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env("MORPHGRID_DATA", self.path("../data"))
            .env("LOG", self.path("../log"))
            .env("MORPHGRID_ALLOW_ENV", "LOG")
            .env("MORPHGRID_ALLOW_WRITE", self.path("../log"));
        command.env_remove("MORPHGRID_COORDINATOR").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::of(&mut self.command(arguments))
    }

    /// A coordinator on a free port of loopback, with its address.
    pub fn coordinator(&self, more: &[&str]) -> (Running, String) {
        let flags = ["coordinator", "--listen", "127.0.0.1:0", "--data", "../coordinator", "--json"];
        let mut coordinator = self.start(&[&flags, more].concat());
        let bound: Value = serde_json::from_str(&coordinator.first_line()).unwrap();
        (coordinator, bound["listen"].as_str().unwrap().into())
    }

    pub fn morphgrid(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).finish()
    }

    /// The result of `run .`, which must exit with `code`.
    #[track_caller]
    pub fn run(&self, code: i32, more: &[&str]) -> Value {
        self.morphgrid(&[&["run", ".", "--json"], more].concat()).json(code)
    }

    /// For each live process that descends from this sandbox's commands: its id, and one of its files in `/proc`.
    fn about_processes(&self, file: &str) -> Vec<(Pid, String)> {
        let mark = format!("LOG={}", self.path("../log").display());
        let read = |pid: Pid, file| {
            let path = format!("/proc/{}/{file}", pid.as_raw_nonzero());
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
        };
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        all.filter(|&pid| read(pid, "environ").contains(&mark)).map(|pid| (pid, read(pid, file))).collect()
    }

    /// Their command lines.
    pub fn processes(&self) -> Vec<String> {
        self.about_processes("cmdline").iter().map(|(_, arguments)| arguments.replace('\0', " ")).collect()
    }

    pub fn runners(&self) -> Vec<Pid> {
        self.about_processes("comm").iter().filter(|(_, name)| name.trim() == "runner").map(|&(pid, _)| pid).collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Running::of(command).finish()
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        self.exited(code);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn exited(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that it said each of `phrases`, on either stream.
    #[track_caller]
    pub fn said(&self, phrases: &[&str]) -> &Self {
        for phrase in phrases {
            assert!(
                self.stdout.contains(phrase) || self.stderr.contains(phrase),
                "no {phrase:?} in:\n{}\n{}",
                self.stdout,
                self.stderr
            );
        }
        self
    }
}

/// Killed when dropped, so that a failing test leaves nothing running.
pub struct Running(Option<Child>);

impl Running {
    pub fn of(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    pub fn first_line(&mut self) -> String {
        BufReader::new(self.0.as_mut().unwrap().stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    pub fn finish(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub fn mutants(result: &Value) -> &Vec<Value> {
    result["mutation"]["mutants"].as_array().unwrap()
}

pub fn changed_line(mutant: &Value) -> &str {
    &mutant["diff"].as_str().unwrap().lines().last().unwrap()[1..]
}

pub fn file_of<'a>(finding: &'a Value, ending: &str) -> &'a str {
    finding["files"][format!("{}.{ending}", finding["id"].as_str().unwrap())].as_str().unwrap()
}

/// Each finding as `kind: cause × count`, sorted.
pub fn findings(result: &Value) -> Vec<String> {
    let described = result["findings"].as_array().unwrap().iter().map(|found| {
        format!("{}: {} × {}", found["kind"].as_str().unwrap(), found["cause"].as_str().unwrap_or("-"), found["count"])
    });
    let mut described: Vec<_> = described.collect();
    described.sort();
    described
}
