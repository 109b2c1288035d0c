//! Tokens and certificates: their flags, and the reading of their files.

use std::path::{Path, PathBuf};

use clap::Args;
use morphgrid_engine::text;
use morphgrid_proto::link::{Bearer, Credentials};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Options for a protected cluster")]
pub struct Security {
    /// A file with the token to show; for a coordinator, with those to accept, one a line
    #[arg(long, global = true, value_name = "FILE", env = "MORPHGRID_TOKEN_FILE")]
    pub token_file: Option<PathBuf>,
    /// Use TLS, and trust the coordinator if one of these authorities has signed its certificate
    #[arg(long, global = true, value_name = "PEM", env = "MORPHGRID_TLS_CA")]
    pub tls_ca: Option<PathBuf>,
    /// This process's own certificate: a coordinator's for TLS, anyone else's for mutual TLS
    #[arg(long, global = true, value_name = "PEM", env = "MORPHGRID_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, global = true, value_name = "PEM", env = "MORPHGRID_TLS_KEY")]
    tls_key: Option<PathBuf>,
    /// The name to expect in the coordinator's certificate [default: the host of its address]
    #[arg(long, global = true, value_name = "NAME", env = "MORPHGRID_TLS_NAME")]
    tls_name: Option<String>,
}

/// A certificate and its key, in PEM.
pub type KeyPair = (String, String);

impl Security {
    /// The files that targets must not read, and that must not travel with a campaign.
    pub fn secrets(&self) -> Vec<PathBuf> {
        self.token_file.iter().chain(&self.tls_key).cloned().collect()
    }

    pub fn key_pair(&self) -> Result<Option<KeyPair>, Failure> {
        key_pair("--tls", self.tls_cert.as_deref(), self.tls_key.as_deref())
    }

    /// `token_file` stands in for `--token-file`.
    pub fn credentials(&self, token_file: Option<&Path>) -> Result<Credentials, Failure> {
        let tokens = tokens(token_file.or(self.token_file.as_deref()))?;
        let mut tls = client_tls("--tls-ca", self.tls_ca.as_deref(), self.key_pair()?)?;
        if let Some(name) = &self.tls_name {
            tls = Some(tls.unwrap_or_else(|| ClientTlsConfig::new().with_native_roots()).domain_name(name));
        }
        Ok(Credentials { bearer: tokens.first().and_then(|token| Bearer::new(token)).unwrap_or_default(), tls })
    }
}

pub fn read(what: &str, path: &Path) -> Result<String, Failure> {
    let bytes =
        std::fs::read(path).map_err(|error| Failure::wrong(format!("cannot read {what} {}: {error}", path.display())));
    Ok(text::decode(&bytes?))
}

/// One a line. A file must have at least one, so that a mistake cannot turn the protection off.
pub fn tokens(file: Option<&Path>) -> Result<Vec<String>, Failure> {
    let Some(path) = file else { return Ok(Vec::new()) };
    let written = read("the token file", path)?;
    let tokens: Vec<_> = written.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect();
    if tokens.is_empty() || !tokens.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(Failure::wrong(format!(
            "{} must hold a token on each line, in ASCII and without spaces; `openssl rand -hex 32` makes one",
            path.display()
        )));
    }
    Ok(tokens)
}

/// `flags` is what the two flags' names begin with.
pub fn key_pair(flags: &str, certificate: Option<&Path>, key: Option<&Path>) -> Result<Option<KeyPair>, Failure> {
    match (certificate, key) {
        (None, None) => Ok(None),
        (Some(certificate), Some(key)) => Ok(Some((
            pem(&format!("{flags}-cert"), certificate, "CERTIFICATE")?,
            pem(&format!("{flags}-key"), key, "PRIVATE KEY")?,
        ))),
        _ => Err(Failure::wrong(format!("{flags}-cert and {flags}-key need each other"))),
    }
}

/// tonic passes over what it cannot parse, and the handshake would then fail without a word of the file.
pub fn pem(flag: &str, path: &Path, label: &str) -> Result<String, Failure> {
    let written = read(flag, path)?;
    if !written.contains(&format!("{label}-----")) || written.contains("ENCRYPTED") {
        let what = if label == "CERTIFICATE" { "certificate" } else { "unencrypted key" };
        return Err(Failure::wrong(format!("{flag} {} holds no {what} in PEM form", path.display())));
    }
    Ok(written)
}

/// Nothing, if neither is given. Without authorities of its own, it trusts the system's.
pub fn client_tls(
    flag: &str,
    authorities: Option<&Path>,
    own: Option<KeyPair>,
) -> Result<Option<ClientTlsConfig>, Failure> {
    let trusting = match (authorities, &own) {
        (None, None) => return Ok(None),
        (None, Some(_)) => ClientTlsConfig::new().with_native_roots(),
        (Some(path), _) => {
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem(flag, path, "CERTIFICATE")?))
        }
    };
    Ok(Some(
        own.into_iter().fold(trusting, |tls, (certificate, key)| tls.identity(Identity::from_pem(certificate, key))),
    ))
}
