//! Files that a campaign names as `hf://OWNER/REPO/FILE`. They are downloaded here once, and then travel like any
//! other, so workers need no way out and all see the same bytes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use morphgrid_engine::files::{HUB, MAX_UPLOAD_BYTES};
use morphgrid_engine::problem::{Placed, Problem};
use reqwest::{Client, StatusCode, Url};

use crate::failure::Failure;
use crate::output;

const ENDPOINT: &str = "https://huggingface.co";
const PATIENCE: Duration = Duration::from_secs(300);

/// Where the file is in the data folder.
pub fn fetch(named: &Placed<String>, data: &Path) -> Result<PathBuf, Failure> {
    let parts: Vec<_> = named.value.trim_start_matches(HUB).split('/').collect();
    if parts.len() < 3 || parts.iter().any(|part| matches!(*part, "" | "." | "..") || part.contains(['*', '?', '\0'])) {
        let problem = named.place.problem(format!("`{}` names no file on the hub", named.value));
        return Err(problem.help("write hf://OWNER/REPO/FILE, or hf://OWNER/REPO@REVISION/FILE").into());
    }
    let place = data.join("hub").join(parts.join("/"));
    if !place.is_file() {
        output::note(&format!("Downloading {}", named.value));
        // The caller is inside a runtime, which cannot be waited on from within.
        let work = || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(download(named, &parts, &place))
        };
        std::thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
    }
    Ok(place)
}

fn address(parts: &[&str]) -> Option<Url> {
    let mut url = Url::parse(&std::env::var("HF_ENDPOINT").unwrap_or_else(|_| ENDPOINT.into())).ok()?;
    let (repository, revision) = parts[1].split_once('@').unwrap_or((parts[1], "main"));
    url.path_segments_mut()
        .ok()?
        .pop_if_empty()
        .extend([parts[0], repository, "resolve", revision])
        .extend(&parts[2..]);
    Some(url)
}

fn refusal(named: &Placed<String>, status: StatusCode) -> Option<Problem> {
    let help = match status {
        StatusCode::NOT_FOUND => "check the names of the repository, the revision and the file",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "check its name; a private or gated one needs HF_TOKEN",
        _ => return None,
    };
    Some(named.place.problem(format!("the hub answers {status} for {}", named.value)).help(help))
}

async fn download(named: &Placed<String>, parts: &[&str], place: &Path) -> Result<(), Failure> {
    let failed = |error: reqwest::Error| {
        Failure::broken(format!("cannot download {}: {:#}", named.value, anyhow::Error::from(error.without_url())))
    };
    let _ = morphgrid_coordinator::tls_provider().install_default();
    let client = Client::builder().connect_timeout(PATIENCE / 10).read_timeout(PATIENCE).build().map_err(failed)?;
    let mut request = client.get(address(parts).ok_or_else(|| Failure::wrong("HF_ENDPOINT is not a web address"))?);
    // reqwest does not pass it on when it is redirected to another host.
    if let Some(token) = std::env::var("HF_TOKEN").ok().filter(|token| !token.is_empty()) {
        request = request.bearer_auth(token);
    }
    let response = request.send().await.map_err(failed)?;
    refusal(named, response.status()).map_or(Ok(()), Err)?;
    let (mut response, folder) = (response.error_for_status().map_err(failed)?, place.parent().unwrap_or(place));
    std::fs::create_dir_all(folder)?;
    let (mut draft, mut bytes) = (tempfile::NamedTempFile::new_in(folder)?, 0);
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes += chunk.len() as u64;
        if bytes.max(response.content_length().unwrap_or(0)) > MAX_UPLOAD_BYTES {
            return Err(named
                .place
                .problem(format!("it is larger than the limit of {} GiB", MAX_UPLOAD_BYTES >> 30))
                .into());
        }
        draft.write_all(&chunk)?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(place).map(drop).map_err(|error| error.error)?)
}
