//! What is stored of a campaign: its head, which never changes, and its progress, which is the sum of changes.
//!
//! The leader and whoever replays its log both go through [`Progress::apply`], so they cannot disagree.

use std::collections::BTreeMap;
use std::time::Duration;

use morphgrid_engine::area::Area;
use morphgrid_engine::campaign::Resources;
use morphgrid_engine::files::Upload;
use morphgrid_engine::finding::Example;
use morphgrid_engine::strategy::Stage;
use morphgrid_engine::study::{Opaque, Round};
use morphgrid_engine::tally::{Executions, Tally};
use morphgrid_engine::task::Plan;
use morphgrid_report::{Culprit, Moment, State};
use serde::{Deserialize, Serialize};

use super::course::Course;
use super::history::{History, Sighting};
use super::ledger::{Ledger, areas_of};
use super::region::Region;
use super::search::Search;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub name: String,
    pub submitted_at: u64,
    pub submitter: String,
    pub priority: i32,
    pub weight: u32,
    pub resources: Resources,
    pub uses_cache: bool,
    pub upload: Upload,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: State,
    pub error: Option<String>,
    pub is_planned: bool,
    pub ended_by: Option<String>,
    /// The time for which work has been running since it was prepared.
    pub busy: Duration,
    pub ledger: Ledger,
    pub set_aside: Vec<Culprit>,
    pub shrunk: BTreeMap<String, Option<Example>>,
    #[serde(default)]
    pub history: History,
    #[serde(default)]
    pub course: Course,
    #[serde(default)]
    pub search: Search,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    Became {
        state: State,
        error: Option<String>,
    },
    Busy(Duration),
    /// Ends each commit.
    Noted(Box<Moment>, BTreeMap<String, Sighting>),
    Planned,
    /// With the foray's position in its round.
    Hauled(usize, Opaque, Executions),
    Regrouped(Stage, Executions),
    /// A stripe, up to this index.
    Opened(u64),
    /// An area that needs no running has an empty tally.
    Tallied {
        area: Area,
        tally: Tally,
    },
    Advanced(Round),
    SetAside(Culprit),
    OutOfTime,
    Shrunk {
        finding: String,
        example: Option<Box<Example>>,
    },
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            state: State::Running,
            error: None,
            is_planned: false,
            ended_by: None,
            busy: Duration::ZERO,
            ledger: Ledger::default(),
            set_aside: Vec::new(),
            shrunk: BTreeMap::new(),
            history: History::default(),
            course: Course::default(),
            search: Search::default(),
        }
    }
}

impl Progress {
    /// There is a plan from [`Change::Planned`] on.
    pub(crate) fn apply(&mut self, change: Change, plan: Option<&Plan>) {
        match (change, plan) {
            (Change::Became { state, error }, _) => (self.state, self.error) = (state, error),
            (Change::Busy(busy), _) => self.busy = busy,
            (Change::Noted(moment, sightings), _) => self.history.add(*moment, sightings),
            (_, None) => {}
            (Change::Planned, Some(plan)) => {
                let opening = plan.study.as_ref().map(|study| study.opening.clone()).unwrap_or_default();
                (self.is_planned, self.ledger) = (true, Ledger::new(plan.count, opening));
                self.course = plan.rounds().map(Course::new).unwrap_or_default();
                self.search = Search::new(plan);
            }
            (Change::Hauled(foray, haul, executions), _) => {
                self.search.take_haul(foray, haul);
                self.ledger.count_calls(executions);
            }
            (Change::Regrouped(stage, executions), _) => {
                self.search.advance(stage);
                if self.search.chosen().is_some_and(|chosen| chosen.discovered.is_some()) {
                    self.ledger.cut();
                }
                self.ledger.count_calls(executions);
            }
            (Change::Advanced(round), _) => self.course.advance(round, self.ledger.settled_to()),
            (Change::Opened(end), Some(plan)) => {
                let mut undone = Region::from(Vec::from(areas_of(self.ledger.unopened().start..end, plan)));
                self.set_aside.iter().flat_map(|culprit| given_up(culprit, plan)).for_each(|area| undone.remove(&area));
                self.ledger.open_stripe(end, undone);
            }
            (Change::Tallied { area, tally }, Some(plan)) => {
                self.ledger.complete(&area, tally);
                self.settle(plan);
            }
            (Change::SetAside(culprit), Some(plan)) => {
                let undone = given_up(&culprit, plan).into_iter().flat_map(|area| self.ledger.undone_within(&area));
                undone.collect::<Vec<_>>().iter().for_each(|area| self.ledger.complete(area, Tally::default()));
                self.set_aside.push(culprit);
                self.settle(plan);
            }
            (Change::OutOfTime, _) => self.end_early("time"),
            (Change::Shrunk { finding, example }, _) => drop(self.shrunk.insert(finding, example.map(|boxed| *boxed))),
        }
    }

    fn settle(&mut self, plan: &Plan) {
        while let Some((end, tally)) = self.ledger.first_if_done() {
            if plan.rounds().is_some() {
                self.course.harvest(tally, end);
            }
            self.ledger.settle_first();
            if plan.budget.findings.is_some_and(|most| self.ledger.settled().findings().count() as u64 >= most) {
                self.end_early("findings");
            }
        }
    }

    fn end_early(&mut self, budget: &str) {
        if !self.ledger.is_complete() {
            self.ledger.cut();
            self.ended_by = Some(budget.into());
            let count = self.ledger.count;
            self.set_aside.retain(|culprit| !matches!(culprit, Culprit::Group { index, .. } if *index >= count));
        }
    }
}

/// A group goes with its runs on every mutant, since each of those starts by running it on the original.
fn given_up(culprit: &Culprit, plan: &Plan) -> Vec<Area> {
    match *culprit {
        Culprit::Group { relation, index } => {
            areas_of(index..index + 1, plan).map(|area| Area { relations: relation..relation + 1, ..area }).into()
        }
        Culprit::Mutant(position) => {
            vec![Area {
                relations: 0..plan.relation_slots(),
                sources: 0..plan.count,
                variants: position + 1..position + 2,
            }]
        }
    }
}
