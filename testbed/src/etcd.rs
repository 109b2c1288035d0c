//! An etcd cluster with its default timeouts.

use std::process::{Command, Output};

use tempfile::TempDir;

use crate::{Certificates, Server, eventually, own_host};

pub struct Etcd {
    pub members: Vec<Server>,
    /// Each as HOST:PORT.
    pub addresses: Vec<String>,
    /// For `etcdctl`.
    flags: Vec<String>,
    _folder: TempDir,
}

impl Etcd {
    pub fn start(members: u16) -> Self {
        Self::with(members, None)
    }

    /// One member that wants TLS, a client's certificate, and the login of `user`, who may use only the keys below `prefix`.
    pub fn protected(certificates: &Certificates, user: &str, password: &str, prefix: &str) -> Self {
        let etcd = Self::with(1, Some(certificates));
        let login = format!("{user}:{password}");
        for step in [
            &["user", "add", "root:root"][..],
            &["user", "add", &login],
            &["role", "add", user],
            &["role", "grant-permission", user, "--prefix", "readwrite", prefix],
            &["user", "grant-role", user, user],
            &["auth", "enable"],
        ] {
            let done = etcd.ctl(step);
            assert!(done.status.success(), "{step:?}: {done:?}");
        }
        etcd
    }

    fn with(count: u16, certificates: Option<&Certificates>) -> Self {
        let folder = TempDir::new().unwrap();
        let (host, scheme) = certificates.map_or((own_host(), "http"), |certificates| (certificates.host, "https"));
        let peer = |number| format!("http://{host}:{}", 22_380 + number);
        let cluster = (0..count).map(|number| format!("m{number}={}", peer(number))).collect::<Vec<_>>().join(",");
        let addresses: Vec<_> = (0..count).map(|number| format!("{host}:{}", 22_370 + number)).collect();
        let start = |number: u16| {
            let (mut command, url) = (Command::new("etcd"), format!("{scheme}://{}", addresses[usize::from(number)]));
            command
                .args(["--name", &format!("m{number}"), "--initial-cluster", &cluster])
                .args(["--listen-client-urls", &url, "--advertise-client-urls", &url])
                .args(["--listen-peer-urls", &peer(number), "--initial-advertise-peer-urls", &peer(number)])
                .arg("--data-dir")
                .arg(folder.path().join(format!("m{number}")));
            if let Some(files) = certificates {
                command.args([
                    "--client-cert-auth",
                    "--enable-grpc-gateway=false",
                    "--trusted-ca-file",
                    &files.path("ca.pem"),
                ]);
                command.args(["--cert-file", &files.path("server.pem"), "--key-file", &files.path("server.key")]);
            }
            Server::start(command, folder.path().join(format!("etcd-{number}.log")))
        };
        let members = (0..count).map(start).collect();
        let urls: Vec<_> = addresses.iter().map(|address| format!("{scheme}://{address}")).collect();
        let mut flags = vec![format!("--endpoints={}", urls.join(","))];
        for (flag, file) in [("cacert", "ca.pem"), ("cert", "client.pem"), ("key", "client.key")] {
            flags.extend(certificates.map(|files| format!("--{flag}={}", files.path(file))));
        }
        let etcd = Self { members, addresses, flags, _folder: folder };
        eventually("etcd is healthy", || etcd.ctl(&["endpoint", "health"]).status.success());
        etcd
    }

    /// Runs `etcdctl`.
    pub fn ctl(&self, arguments: &[&str]) -> Output {
        Command::new("etcdctl").env("ETCDCTL_API", "3").args(&self.flags).args(arguments).output().unwrap()
    }

    /// The position of the member that leads etcd itself.
    pub fn leader(&self) -> usize {
        let statuses = String::from_utf8(self.ctl(&["endpoint", "status"]).stdout).unwrap();
        let leading = statuses.lines().find(|line| line.split(", ").nth(4) == Some("true")).expect("etcd has a leader");
        self.addresses.iter().position(|address| leading.contains(address)).unwrap()
    }
}
