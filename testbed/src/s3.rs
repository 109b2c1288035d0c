//! SeaweedFS as an S3 server that checks signatures, with one bucket.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use crate::{Server, eventually, own_host};

const ACCESS_KEY: &str = "testbed";
const SECRET_KEY: &str = "testbed-secret";
const FILER_PORT: u16 = 18_888;
const S3_PORT: u16 = 18_333;

pub struct S3 {
    pub server: Server,
    host: Ipv4Addr,
    _folder: TempDir,
}

impl S3 {
    /// The `--blobs` of a cluster.
    pub const URL: &str = "s3://bucket/cluster";

    pub fn start() -> Self {
        let (folder, host) = (TempDir::new().unwrap(), own_host());
        let identities = format!(
            r#"{{"identities": [{{"name": "all", "actions": ["Read", "Write", "List"],
                "credentials": [{{"accessKey": "{ACCESS_KEY}", "secretKey": "{SECRET_KEY}"}}]}}]}}"#
        );
        std::fs::write(folder.path().join("s3.json"), identities).unwrap();
        let mut command = Command::new("weed");
        command
            .current_dir(folder.path())
            .args(["-logtostderr", "server", "-dir=.", &format!("-ip={host}"), "-master.telemetry=false"])
            .args(["-master.port=19333", "-master.peers=none", "-master.volumeSizeLimitMB=64"])
            .args([
                "-volume.port=18080",
                "-volume.max=32",
                "-volume.minFreeSpace=0",
                &format!("-filer.port={FILER_PORT}"),
            ])
            .args(["-s3", "-s3.config=s3.json", &format!("-s3.port={S3_PORT}"), "-s3.port.iceberg=0"]);
        let s3 = Self { server: Server::start(command, folder.path().join("weed.log")), host, _folder: folder };
        // A folder below /buckets is a bucket, and the first write to it makes its volumes.
        eventually("SeaweedFS takes a write", || {
            s3.ask(FILER_PORT, "PUT /buckets/bucket/ready", "ready").contains(" 201 ")
        });
        eventually("SeaweedFS serves S3", || s3.ask(S3_PORT, "GET /bucket/ready", "").contains(" 403 "));
        s3
    }

    /// What a client needs in its environment.
    pub fn variables(&self) -> [(String, String); 3] {
        let endpoint = format!("http://{}:{S3_PORT}", self.host);
        [
            ("AWS_ENDPOINT_URL", endpoint.as_str()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ]
        .map(|(name, value)| (name.into(), value.into()))
    }

    /// How many objects are in a folder of [`S3::URL`].
    pub fn count(&self, folder: &str) -> usize {
        self.ask(FILER_PORT, &format!("GET /buckets/bucket/cluster/{folder}/?limit=9999"), "")
            .matches("\"FullPath\"")
            .count()
    }

    /// The whole response, or nothing.
    fn ask(&self, port: u16, request: &str, body: &str) -> String {
        let mut response = String::new();
        let _ = TcpStream::connect((self.host, port)).and_then(|mut stream| {
            let headers =
                format!("Host: {}:{port}\r\nAccept: application/json\r\nContent-Length: {}", self.host, body.len());
            write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}")?;
            stream.read_to_string(&mut response)
        });
        response
    }
}
