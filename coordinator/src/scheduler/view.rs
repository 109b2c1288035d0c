//! A campaign as its users see it: its status and its result.

use morphgrid_engine::area::length;
use morphgrid_engine::tally::Counts;
use morphgrid_engine::task::Plan;
use morphgrid_proto::v1::{Groups, Status};
use morphgrid_report::{Facts, Report, State};

use super::job::{Job, Progress};

impl Job {
    /// `waiting` says why nothing is running, if anything should be.
    pub(super) fn status(&self, id: &str, waiting: Option<String>) -> Status {
        let Progress { state, error, busy, ledger, .. } = &self.progress;
        let Counts { held, violated, failed, skipped } = ledger.groups();
        let (phase, progress) = self.phase();
        Status {
            id: id.into(),
            name: self.head.name.clone(),
            state: state.name().into(),
            phase: phase.into(),
            progress,
            message: error.clone().or(waiting).unwrap_or_default(),
            groups: Some(Groups { held, violated, failed, skipped }),
            groups_total: self.plan.as_ref().map_or(0, |plan| ledger.count * plan.relation_slots()),
            findings: ledger.finding_count() as u64,
            mutants_total: self.plan.as_ref().map_or(0, |plan| plan.mutants().len() as u64),
            mutants_killed: ledger.killed_count() as u64,
            submitted_at: self.head.submitted_at,
            seconds: busy.as_millis() as f64 / 1000.0,
            ended: state.has_ended(),
        }
    }

    fn phase(&self) -> (&'static str, f64) {
        let Progress { state, busy, ledger, shrunk, .. } = &self.progress;
        let Some(plan) = &self.plan else { return ("preparing", 0.0) };
        if *state == State::Finished {
            return ("", 1.0);
        }
        if ledger.is_complete() {
            return ("shrinking", shrunk.len() as f64 / ledger.finding_count().max(1) as f64);
        }
        let groups = ledger.count * plan.relation_slots();
        if ledger.groups().total() < groups {
            let of_time = plan.budget.time.map_or(0.0, |time| busy.div_duration_f64(time));
            return ("groups", (ledger.groups().total() as f64 / groups as f64).max(of_time).min(1.0));
        }
        let undone: u128 = ledger.undone().map(|area| area.volume()).sum();
        let unopened = u128::from(length(&ledger.unopened()) * plan.relation_slots()) * plan.mutants().len() as u128;
        ("mutants", 1.0 - (undone + unopened) as f64 / (groups as f64 * plan.mutants().len().max(1) as f64))
    }

    pub(super) fn report(&self, id: &str) -> Report {
        let Progress { state, error, ended_by, busy, ledger, shrunk } = &self.progress;
        let unprepared = Plan { name: self.head.name.clone(), ..Plan::default() };
        Report::new(&Facts {
            id,
            upload: &self.head.upload,
            plan: self.plan.as_deref().unwrap_or(&unprepared),
            state: *state,
            error: error.as_deref(),
            count: ledger.count,
            ended_by: ended_by.as_deref(),
            tally: &ledger.merged(),
            all_tallied: ledger.is_complete(),
            shrunk,
            seconds: busy.as_secs_f64(),
        })
    }
}
