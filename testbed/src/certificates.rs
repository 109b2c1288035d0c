//! An authority of one's own, and what it has signed.

use std::net::Ipv4Addr;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// The files `ca.pem`, `server.pem`, `server.key`, `client.pem` and `client.key`.
pub struct Certificates {
    /// The server's certificate is for this, and for the name `coordinator.test`.
    pub host: Ipv4Addr,
    folder: TempDir,
}

impl Certificates {
    pub fn for_host(host: Ipv4Addr) -> Self {
        let certificates = Self { host, folder: TempDir::new().unwrap() };
        let write = |name: &str, pem: String| std::fs::write(certificates.path(name), pem).unwrap();
        let named = |name: &str, hosts: Vec<String>| {
            let mut params = CertificateParams::new(hosts).unwrap();
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let mut authority = named("authority", Vec::new());
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        write("ca.pem", authority.pem());
        for (name, hosts) in [("server", vec![host.to_string(), "coordinator.test".into()]), ("client", Vec::new())] {
            let key = KeyPair::generate().unwrap();
            write(&format!("{name}.pem"), named(name, hosts).signed_by(&key, &authority).unwrap().pem());
            write(&format!("{name}.key"), key.serialize_pem());
        }
        certificates
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }
}
