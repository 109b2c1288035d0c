//! SeaweedFS as an S3 server that checks signatures, with one bucket.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Server, eventually, own_host};

const ACCESS_KEY: &str = "testbed";
const SECRET_KEY: &str = "testbed-secret";

pub struct S3 {
    pub server: Server,
    host: Ipv4Addr,
    /// The master's, the volume server's, the filer's and S3's.
    ports: [u16; 4],
    _reservation: TcpListener,
    _folder: TempDir,
}

impl S3 {
    /// The `--blobs` of a cluster.
    pub const URL: &str = "s3://bucket/cluster";

    pub fn start() -> Self {
        let (folder, host) = (TempDir::new().unwrap(), own_host());
        // Its parts talk through sockets in /tmp that are named for their ports alone, so two servers with the
        // same ports would delete each other's data. Each part also takes its port plus 10,000.
        let reserve = |first| Some((TcpListener::bind((Ipv4Addr::LOCALHOST, first)).ok()?, first));
        let (_reservation, first) = (19_000..20_000).step_by(4).find_map(reserve).expect("a port is free");
        let ports @ [master, volume, filer, api] = [first, first + 1, first + 2, first + 3];
        let identities = format!(
            r#"{{"identities": [{{"name": "all", "actions": ["Read", "Write", "List"],
                "credentials": [{{"accessKey": "{ACCESS_KEY}", "secretKey": "{SECRET_KEY}"}}]}}]}}"#
        );
        std::fs::write(folder.path().join("s3.json"), identities).unwrap();
        let mut command = Command::new("weed");
        command
            .current_dir(folder.path())
            .args(["-logtostderr", "server", "-dir=.", &format!("-ip={host}"), "-master.telemetry=false"])
            .args([&format!("-master.port={master}"), "-master.peers=none", "-master.volumeSizeLimitMB=64"])
            .args([
                &format!("-volume.port={volume}"),
                "-volume.max=32",
                "-volume.minFreeSpace=0",
                &format!("-filer.port={filer}"),
            ])
            .args(["-s3", "-s3.config=s3.json", &format!("-s3.port={api}"), "-s3.port.iceberg=0"]);
        let s3 = Self {
            server: Server::start(command, folder.path().join("weed.log")),
            host,
            ports,
            _reservation,
            _folder: folder,
        };
        // A folder below /buckets is a bucket, and the first write to it makes its volumes.
        eventually("SeaweedFS takes a write", || s3.ask(filer, "PUT /buckets/bucket/ready", "ready").contains(" 201 "));
        eventually("SeaweedFS serves S3", || s3.ask(api, "GET /bucket/ready", "").contains(" 403 "));
        s3
    }

    /// What a client needs in its environment.
    pub fn variables(&self) -> [(String, String); 3] {
        let endpoint = format!("http://{}:{}", self.host, self.ports[3]);
        [
            ("AWS_ENDPOINT_URL", endpoint.as_str()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ]
        .map(|(name, value)| (name.into(), value.into()))
    }

    /// How many objects are in a folder of [`S3::URL`].
    pub fn count(&self, folder: &str) -> usize {
        self.ask(self.ports[2], &format!("GET /buckets/bucket/cluster/{folder}/?limit=9999"), "")
            .matches("\"FullPath\"")
            .count()
    }

    /// The whole response, or nothing.
    fn ask(&self, port: u16, request: &str, body: &str) -> String {
        let mut response = String::new();
        let _ = TcpStream::connect((self.host, port)).and_then(|mut stream| {
            // A write that comes before its volume server has joined can hang for minutes, where the next succeeds.
            stream.set_read_timeout(Some(Duration::from_secs(3)))?;
            let headers =
                format!("Host: {}:{port}\r\nAccept: application/json\r\nContent-Length: {}", self.host, body.len());
            write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}")?;
            stream.read_to_string(&mut response)
        });
        response
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        self.server.kill();
        let is_ours = |name: &str| {
            let port = name.strip_prefix("seaweedfs-").and_then(|rest| rest.strip_suffix(".sock")?.rsplit('-').next());
            port.and_then(|port| port.parse::<u16>().ok())
                .is_some_and(|port| self.ports.iter().any(|&ours| port == ours || port == ours + 10_000))
        };
        for entry in std::fs::read_dir("/tmp").into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(is_ours) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}
