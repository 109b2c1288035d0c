//! Named corpora. Each is the union of its parts, which are named by their contents and never changed, so campaigns
//! can add to one at the same time, and a write that is made twice does no harm.

use std::collections::BTreeMap;

use bytes::Bytes;
use morphgrid_engine::corpus::Corpus;

use super::record::digest_of;
use super::{Blobs, FORMAT, Fault, decode};

/// A reader starts again if a part has gone, as when another merges them.
const MOST_TRIES: usize = 5;

pub(crate) struct Corpora(pub Blobs);

/// The names of the parts that a corpus was read from.
pub(crate) type Parts = Vec<String>;

impl Corpora {
    /// Each one's parts, and when it last grew, in seconds since 1970.
    pub(crate) async fn list(&self) -> Result<BTreeMap<String, (Parts, u64)>, Fault> {
        let mut all = BTreeMap::<String, (Parts, u64)>::new();
        for blob in self.0.list().await? {
            let part = blob.location.to_string();
            let Some((name, _)) = part.split_once('/') else { continue };
            let (parts, changed) = all.entry(name.into()).or_default();
            *changed = (blob.last_modified.timestamp() as u64).max(*changed);
            parts.push(part);
        }
        Ok(all)
    }

    pub(crate) async fn read(&self, name: &str) -> Result<Option<(Corpus, Parts)>, Fault> {
        'afresh: for _ in 0..MOST_TRIES {
            let Some((parts, _)) = self.list().await?.remove(name) else { return Ok(None) };
            let mut corpus = Corpus::default();
            for part in &parts {
                let Some(blob) = self.0.get(part).await? else { continue 'afresh };
                corpus.add(self.cases_of(part, blob).await?);
            }
            return Ok(Some((corpus, parts)));
        }
        Err(Fault::Unavailable(format!("cannot read the corpus {name}, which keeps changing")))
    }

    async fn cases_of(&self, part: &str, blob: Bytes) -> Result<Corpus, Fault> {
        let what = format!("{}/{part}", self.0.url());
        let read = move |digest: String| {
            let head = blob.iter().position(|&byte| byte == b'\n').filter(|_| digest == digest_of(&blob));
            let head = head.ok_or_else(|| Fault::Damaged(format!("{what} is damaged; delete it, or the corpus")))?;
            decode::<serde::de::IgnoredAny>(&blob[..head], &what)?;
            Corpus::read(&blob[head + 1..]).map_err(|why| Fault::Damaged(format!("{what} is damaged: {why}")))
        };
        let digest = part.rsplit('/').next().unwrap_or_default().to_owned();
        tokio::task::spawn_blocking(move || read(digest))
            .await
            .map_err(|why| Fault::Unavailable(format!("cannot decode: {why}")))?
    }

    /// Adds cases, and then removes the parts that they replace.
    pub(crate) async fn add(&self, name: &str, cases: &Corpus, mut replaced: Parts) -> Result<(), Fault> {
        let blob = [format!("{{\"format\":{FORMAT}}}\n").into_bytes(), cases.write()].concat();
        let part = format!("{name}/{}", digest_of(&blob));
        self.0.put(&part, blob.into()).await?;
        replaced.retain(|old| *old != part);
        self.0.delete(replaced).await
    }

    /// Says whether it was there.
    pub(crate) async fn delete(&self, name: &str) -> Result<bool, Fault> {
        let Some((parts, _)) = self.list().await?.remove(name) else { return Ok(false) };
        self.0.delete(parts).await.map(|()| true)
    }
}
