//! Writes a campaign's history, and reads from it what a watcher has missed.

use std::collections::BTreeMap;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::tally::Tally;
use morphgrid_proto::v1::{NewFinding, Status, WatchResponse};
use morphgrid_report::{Coverage, Moment};

use super::history::Sighting;
use super::view::groups;
use super::{Change, Job, Progress};

impl Job {
    /// How things stand, for the commit that is being made.
    pub(super) fn noted(&self) -> Change {
        let Progress { state, busy, ledger, history, .. } = &self.progress;
        let (cursor, (phase, progress)) = (history.cursor() + 1, self.phase(*state));
        let mut probes = Bitmap::default();
        ledger.tallies().for_each(|tally| probes.merge(&tally.probes));
        let files = self.plan.as_ref().and_then(|plan| plan.coverage.as_deref());
        let Coverage { lines, branches, .. } =
            files.map_or_else(|| Coverage::as_reported(ledger.reported()), |files| Coverage::new(files, &probes));
        let executions = ledger.settled().executions;
        let moment = Moment {
            cursor,
            seconds: busy.as_millis() as f64 / 1000.0,
            state: *state,
            phase: phase.into(),
            progress,
            groups: ledger.groups(),
            calls: executions.run + executions.reused,
            findings: ledger.finding_count() as u64,
            killed: ledger.killed_count(self.plan.as_deref()),
            lines,
            branches,
        };
        let unseen = ledger.tallies().flat_map(Tally::findings).filter(|it| !history.sightings.contains_key(it.id));
        let sightings = unseen
            .take(history.room_for_sightings())
            .map(|it| (it.id.to_owned(), Sighting { cursor, relation: it.relation, kind: it.kind.into() }));
        Change::Noted(Box::new(moment), BTreeMap::from_iter(sightings))
    }

    /// With their cursors, in order.
    fn sighted_after(&self, since: u64) -> Vec<(u64, NewFinding)> {
        let relation = |position: u64| Some(self.plan.as_ref()?.relations.get(position as usize)?.name.clone());
        let later = self.progress.history.sightings.iter().filter(|(_, sighting)| sighting.cursor > since);
        let mut found: Vec<_> = later
            .map(|(id, it)| {
                let relation = relation(it.relation).unwrap_or_default();
                (it.cursor, NewFinding { id: id.clone(), relation, kind: it.kind.clone() })
            })
            .collect();
        found.sort_by_key(|(cursor, _)| *cursor);
        found
    }

    pub(crate) fn first_finding(&self) -> Option<NewFinding> {
        self.sighted_after(0).into_iter().next().map(|(_, finding)| finding)
    }

    /// What leads from the cursor `since` up to the status `now`, which comes last.
    pub(crate) fn news(&self, now: &Status, since: u64, with_moments: bool) -> Vec<WatchResponse> {
        let missed = self
            .progress
            .history
            .moments
            .iter()
            .filter(|it| with_moments && it.cursor > since && it.cursor < now.cursor);
        let mut findings = self.sighted_after(since).into_iter().peekable();
        let statuses = missed.map(|moment| as_it_was(now, moment)).chain([now.clone()]);
        let responses = statuses.map(|status| {
            let due = std::iter::from_fn(|| findings.next_if(|(cursor, _)| *cursor <= status.cursor));
            WatchResponse { new_findings: due.map(|(_, finding)| finding).collect(), status: Some(status) }
        });
        responses.collect()
    }
}

fn as_it_was(now: &Status, moment: &Moment) -> Status {
    Status {
        cursor: moment.cursor,
        seconds: moment.seconds,
        state: moment.state.name().into(),
        phase: moment.phase.clone(),
        progress: moment.progress,
        groups: Some(groups(moment.groups)),
        findings: moment.findings,
        mutants_killed: moment.killed,
        lines_covered: moment.lines.covered,
        branches_covered: moment.branches.covered,
        // It went on from there, and the rest is not kept.
        ended: false,
        message: String::new(),
        running: 0,
        set_aside: 0,
        ..now.clone()
    }
}
