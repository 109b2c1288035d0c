//! What clients and campaigns do to named corpora.

use morphgrid_engine::campaign::{SourcesKind, SourcesSpec};
use morphgrid_engine::corpus::{self, Corpus};
use morphgrid_engine::files::{CORPUS, Upload};
use morphgrid_engine::text;
use morphgrid_proto::v1 as api;
use tonic::Status;

use super::Leader;
use crate::store::Parts;

/// With more, a reader merges them into one.
const MOST_PARTS: usize = 16;

impl Leader {
    pub(crate) async fn list_corpora(&self) -> Result<Vec<api::Corpus>, Status> {
        let mut all = Vec::new();
        for (name, (_, changed_at)) in self.corpora.list().await? {
            let Some((corpus, _)) = self.corpora.read(&name).await? else { continue };
            all.push(api::Corpus { name, cases: corpus.len() as u64, bytes: corpus.bytes() as u64, changed_at });
        }
        Ok(all)
    }

    async fn find_corpus(&self, name: &str) -> Result<Option<(Corpus, Parts)>, Status> {
        corpus::check_name(name).map_err(Status::invalid_argument)?;
        Ok(self.corpora.read(name).await?)
    }

    async fn no_such_corpus(&self, name: &str) -> String {
        let known = self.corpora.list().await.unwrap_or_default();
        match text::nearest(name, known.keys().map(String::as_str)) {
            Some(near) => format!("there is no corpus `{name}`; did you mean `{near}`?"),
            None => format!("there is no corpus `{name}`; `morphgrid corpus list` shows those that there are"),
        }
    }

    pub(crate) async fn corpus(&self, name: &str) -> Result<Corpus, Status> {
        match self.find_corpus(name).await? {
            Some((corpus, _)) => Ok(corpus),
            None => Err(Status::not_found(self.no_such_corpus(name).await)),
        }
    }

    /// Gives the number of cases that it then has. What a campaign saves meanwhile stays.
    pub(crate) async fn change_corpus(&self, name: &str, added: Corpus, removed: &Corpus) -> Result<u64, Status> {
        let (mut corpus, parts) = self.find_corpus(name).await?.unwrap_or_default();
        let adds = !added.is_empty();
        corpus.remove(removed);
        corpus.add(added);
        corpus.check_size().or_else(|why| if adds { Err(Status::invalid_argument(why)) } else { Ok(()) })?;
        self.corpora.add(name, &corpus, parts).await?;
        Ok(corpus.len() as u64)
    }

    pub(crate) async fn delete_corpus(&self, name: &str) -> Result<(), Status> {
        corpus::check_name(name).map_err(Status::invalid_argument)?;
        if self.corpora.delete(name).await? { Ok(()) } else { Err(Status::not_found(self.no_such_corpus(name).await)) }
    }

    /// Makes the corpus that a campaign names, as it is now, one of the campaign's files.
    pub(super) async fn pin_corpus(&self, sources: &SourcesSpec, upload: &mut Upload) -> Result<(), Status> {
        let Some(name) = sources.corpus.as_ref().filter(|_| !upload.contains(CORPUS)) else { return Ok(()) };
        let refuse = |why: String| Status::invalid_argument(name.place.problem(why).to_string());
        let is_all_there_is = matches!(sources.kind, SourcesKind::Corpus);
        let Some((corpus, parts)) = self.find_corpus(&name.value).await? else {
            // A campaign that builds on its own earlier runs has to have a first.
            let is_its_own = sources.save.as_ref().is_some_and(|save| save.value == name.value) && !is_all_there_is;
            return if is_its_own { Ok(()) } else { Err(refuse(self.no_such_corpus(&name.value).await)) };
        };
        corpus
            .check_size()
            .map_err(|why| refuse(format!("{why}; `morphgrid corpus minimise` makes this one smaller")))?;
        if corpus.is_empty() && is_all_there_is {
            return Err(refuse(format!("the corpus `{}` has no cases", name.value)));
        }
        if parts.len() > MOST_PARTS {
            self.corpora.add(&name.value, &corpus, parts).await?;
        }
        upload.put(CORPUS, self.files.put(corpus.write()).await?);
        Ok(())
    }
}
