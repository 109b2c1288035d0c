//! A PostgreSQL server that trusts whoever reaches its loopback address.

use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{Server, eventually, own_host};

/// The server refuses to run as root.
const NOBODY: u32 = 65_534;

/// Another user, who must still reach programs in a checkout that only root may enter.
const AS_NOBODY: &str = "--reuid=65534 --regid=65534 --clear-groups --securebits=+no_setuid_fixup \
    --inh-caps=+dac_override --ambient-caps=+dac_override";

pub struct Postgres {
    /// A psql that connects to it.
    pub psql: Vec<String>,
    server: Server,
    _folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, host, is_root) = (TempDir::new().unwrap(), own_host(), rustix::process::geteuid().is_root());
        is_root.then(|| std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap());
        let command = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(if is_root { "setpriv" } else { program });
            command.args(AS_NOBODY.split_whitespace().chain([program]).filter(|_| is_root));
            command.args(["-D", "data"]).args(arguments).current_dir(folder.path());
            command
        };
        let made = command("initdb", &["--no-sync", "--auth=trust", "--username=tester", "-E", "UTF8", "--locale=C"])
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");
        std::fs::write(folder.path().join("data/pg_hba.conf"), "host all all 127.0.0.0/8 trust\n").unwrap();
        let serve = command("postgres", &["-F", "-h", &host.to_string(), "-p", "25432", "-k", ""]);
        let server = Server::start(serve, folder.path().join("postgres.log"));
        let psql = vec!["psql".into(), format!("postgresql://tester@{host}:25432/postgres")];
        let postgres = Self { psql, server, _folder: folder };
        eventually("PostgreSQL answers", || postgres.ask("SELECT 1") == "1");
        postgres
    }

    /// In its first database.
    pub fn ask(&self, query: &str) -> String {
        let answer = Command::new(&self.psql[0]).args(&self.psql[1..]).args(["-XAtc", query]).output().unwrap();
        String::from_utf8_lossy(&answer.stdout).trim().into()
    }
}

impl Drop for Postgres {
    /// Killed, it would leave its shared memory behind.
    fn drop(&mut self) {
        self.server.signal(Signal::QUIT);
        eventually("PostgreSQL ends", || self.server.has_ended());
    }
}
