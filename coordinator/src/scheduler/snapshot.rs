//! A copy of a campaign, from which its result can be built while the scheduler goes on.

use std::collections::BTreeSet;
use std::sync::Arc;

use morphgrid_engine::files::UploadedFile;
use morphgrid_engine::task::Plan;
use morphgrid_report::{Facts, Moment, Report, State};

use super::{Head, Job, Progress};

pub(crate) struct Snapshot {
    id: String,
    pub head: Arc<Head>,
    plan: Arc<Plan>,
    state: State,
    progress: Progress,
}

impl Job {
    pub(crate) fn snapshot(&self, id: &str) -> Snapshot {
        let unprepared = || Arc::new(Plan { name: self.head.name.clone(), ..Plan::default() });
        Snapshot {
            id: id.into(),
            head: self.head.clone(),
            plan: self.plan.clone().unwrap_or_else(unprepared),
            state: self.shown_state(),
            progress: self.progress.clone(),
        }
    }
}

impl Snapshot {
    pub(crate) fn report(&self) -> Report {
        let Progress { error, ended_by, busy, ledger, set_aside, shrunk, .. } = &self.progress;
        Report::new(&Facts {
            id: &self.id,
            upload: &self.head.upload,
            plan: &self.plan,
            state: self.state,
            error: error.as_deref(),
            count: ledger.count,
            ended_by: ended_by.as_deref(),
            tally: &ledger.merged(),
            all_tallied: ledger.is_complete(),
            set_aside,
            shrunk,
            chosen: self.progress.search.chosen(),
            seconds: busy.as_secs_f64(),
        })
    }

    pub(crate) fn history(&self) -> Vec<Moment> {
        self.progress.history.moments.clone()
    }

    /// The files that are covered or mutated.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &UploadedFile> {
        let upload = &self.head.upload;
        let reported = (self.progress.ledger.reported())
            .flat_map(|it| it.coverage.keys().chain(it.mutants.values().map(|mutant| &mutant.spot.path)));
        let written = self.plan.coverage.iter().flatten().map(|file| &file.path).chain(reported);
        let named: BTreeSet<_> = written.map(|path| upload.resolve(path)).collect();
        let mutated: BTreeSet<_> = self.plan.mutants().iter().map(|mutant| &mutant.spot.path).collect();
        upload.files.iter().filter(move |file| named.contains(&file.path) || mutated.contains(&file.path))
    }
}
