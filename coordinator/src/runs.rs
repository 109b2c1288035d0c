//! The campaigns of `run`, each of which has a coordinator of its own. Many processes share their store.

use std::path::Path;
use std::sync::Arc;

use crate::leader::{Leader, Scope, Stores};
use crate::store::{Blobs, Claim, Fault, Folder};
use crate::{Coordinator, Options};

pub struct Runs {
    folder: Folder,
    stores: Stores,
}

impl Runs {
    pub fn open(data: &Path) -> Result<Self, Fault> {
        let folder = Folder::open(&data.join("runs/records"))?;
        // Their files go where the embedded worker looks for them, which saves a copy.
        let (blobs, files) = (Blobs::in_folder(&data.join("runs"))?, Blobs::in_folder(&data.join("blobs"))?);
        Ok(Self { stores: Stores { register: Arc::new(folder.clone()), blobs, files }, folder })
    }

    pub fn ids(&self) -> Result<Vec<String>, Fault> {
        self.folder.keys()
    }

    /// `None` if another process is running it.
    pub fn claim(&self, id: &str) -> Result<Option<Claim>, Fault> {
        self.folder.claim(id)
    }

    /// A coordinator for one run: as it was left, or to be submitted. It works until this process ends.
    pub async fn coordinate(&self, id: &str, claim: Claim, options: &Options) -> Result<Coordinator, Fault> {
        Ok(set_to_work(Leader::take_over(self.stores.clone(), Scope::Run(id.into()), options).await?, claim))
    }

    /// The same, but only for a run that can go on.
    pub async fn resume(&self, id: &str, claim: Claim, options: &Options) -> Result<Option<Coordinator>, Fault> {
        let leader = Leader::take_over(self.stores.clone(), Scope::Run(id.into()), options).await?;
        Ok(leader.look(|scheduler| scheduler.job(id).is_some()).then(|| set_to_work(leader, claim)))
    }

    /// A coordinator that shows every run, or `only` one, and stores nothing.
    pub async fn view(&self, only: Option<&str>) -> Result<Coordinator, Fault> {
        let scope = only.map_or(Scope::View, |id| Scope::Run(id.into()));
        let leader = Leader::take_over(self.stores.clone(), scope, &Options::default()).await?;
        let coordinator = Coordinator::leading(leader.clone());
        for status in leader.look(|scheduler| scheduler.statuses()).iter().filter(|status| !status.ended) {
            if self.claim(&status.id)?.is_some() {
                coordinator.abandon(&status.id, None);
            }
        }
        Ok(coordinator)
    }
}

fn set_to_work(leader: Arc<Leader>, claim: Claim) -> Coordinator {
    let coordinator = Coordinator::leading(leader.clone());
    tokio::spawn(async move {
        let _claim = claim;
        leader.lead().await;
    });
    coordinator
}
