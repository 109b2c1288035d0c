//! Runs a campaign's strategies one after another, on one budget.

use std::collections::BTreeSet;
use std::sync::Arc;

use morphgrid_engine::campaign::{Campaign, StrategySpec};
use morphgrid_engine::draws::{Draws, Streams};
use morphgrid_engine::files::Files;
use morphgrid_engine::hash;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::{Chosen, Effort, Field, Foray, MAX_PICKS, Pick, Regroup, Stage, Strategy, Summary};
use morphgrid_engine::study::Opaque;
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use crate::hunt::{self, Archive};
use crate::options::{Kind, Options};
use crate::tape::Tape;
use crate::tracer::Instrumented;
use crate::{mutants, plain};

/// One strategy.
pub(crate) trait Phase: Send + Sync {
    /// Takes in the last round's hauls, of which there are none at first. It is over once it gives no forays.
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        mutants: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt>;

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt>;
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub runs: u64,
    /// What counts against the budget: the runs, and more for what takes long or comes to nothing without a run.
    pub cost: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// Of the strategy that is running.
    position: usize,
    cost_before: u64,
    efforts: Vec<Effort>,
    kept_before: usize,
    pub kept: Vec<Kept>,
    pub archive: Archive,
    pub warnings: Vec<String>,
    /// The rest starts afresh with each strategy.
    pub budget: u64,
    pub spent: Spent,
    pub round: u64,
    pub remark: Option<String>,
    pub own: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Kept {
    Tape(Tape),
    /// In JSON.
    Case(String),
}

impl State {
    pub(crate) fn left(&self) -> u64 {
        self.budget.saturating_sub(self.spent.cost)
    }

    /// How many more cases are of any use.
    pub(crate) fn room(&self, field: &Field<'_>) -> u64 {
        let indices = field.lab.count().saturating_sub(field.lab.corpus_cases());
        indices.min(MAX_PICKS as u64).saturating_sub(self.kept.len() as u64)
    }

    pub(crate) fn stream(&self, foray: u64, field: &Field<'_>) -> Draws {
        let key = [self.round, foray].into_iter().fold(self.position as u64, hash::fold);
        Streams::of_relation(field.lab.campaign().seed, "[strategy]").at(key)
    }

    /// Leaves out those that are kept already.
    pub(crate) fn keep(&mut self, tapes: impl IntoIterator<Item = Tape>) {
        let mut known = BTreeSet::from_iter(self.kept_tapes().map(Tape::id));
        self.kept.extend(tapes.into_iter().filter(|tape| known.insert(tape.id())).map(Kept::Tape));
    }

    pub(crate) fn kept_tapes(&self) -> impl Iterator<Item = &Tape> {
        self.kept.iter().filter_map(|kept| if let Kept::Tape(tape) = kept { Some(tape) } else { None })
    }
}

pub(crate) struct Course {
    phases: Vec<(Kind, Box<dyn Phase>)>,
    runs: u64,
    /// If the result is to list the branches that were not reached.
    instrumented: Option<Arc<Instrumented>>,
}

impl Course {
    pub(crate) fn new(campaign: &Campaign, spec: &StrategySpec, files: &dyn Files) -> Result<Self, Halt> {
        let options = Options::read(campaign, spec)?;
        let instrumenting = options.kinds.iter().find(|kind| kind.value.instruments());
        let instrumented = instrumenting.map(|kind| Instrumented::new(campaign, &options, &kind.place, files));
        let instrumented = instrumented.transpose()?.map(Arc::new);
        let target = || instrumented.clone().expect("it is made for the kinds that need it");
        let phase = |kind| -> Box<dyn Phase> {
            match kind {
                Kind::Boundary => Box::new(plain::Boundary),
                Kind::Adaptive => Box::new(plain::Adaptive),
                Kind::Partition => Box::new(plain::Partition { spec: spec.clone(), strength: options.strength }),
                Kind::Iterative => Box::new(plain::Iterative { depth: options.depth }),
                Kind::Search => Box::new(hunt::Rounds::of_search(target(), options.methods.clone())),
                Kind::Concolic => Box::new(hunt::Rounds::of_concolic(target())),
                Kind::WeakMutation => Box::new(mutants::WeakMutation(target())),
            }
        };
        let phases = options.kinds.iter().map(|kind| (kind.value, phase(kind.value))).collect();
        let seeks_branches = options.kinds.iter().any(|kind| matches!(kind.value, Kind::Search | Kind::Concolic));
        Ok(Self { phases, runs: spec.runs, instrumented: instrumented.filter(|_| seeks_branches) })
    }

    /// An even part of what is left, among those that still need runs.
    fn share(&self, state: &State) -> u64 {
        let needs_runs = |(kind, _): &&(Kind, _)| !matches!(kind, Kind::Boundary | Kind::Partition);
        let later = self.phases.iter().skip(state.position + 1).filter(needs_runs).count() as u64;
        self.runs.saturating_sub(state.cost_before) / (1 + later)
    }

    fn conclude(&self, mut state: State, field: &mut Field<'_>) -> Result<Chosen, Halt> {
        let mut summary = Summary { strategies: std::mem::take(&mut state.efforts), ..Summary::default() };
        if let Some(instrumented) = &self.instrumented {
            hunt::summarise(instrumented, &mut state, &mut summary, field)?;
        }
        let picks = state.kept.iter().take(MAX_PICKS).map(|kept| match kept {
            Kept::Tape(tape) => Ok(Pick::Tape(tape.iter().map(|choice| choice.number().to_value()).collect())),
            Kept::Case(json) => Value::from_json(json).map(Pick::Case).map_err(Halt::Machine),
        });
        let picks = picks.collect::<Result<_, _>>()?;
        Ok(Chosen { first: field.lab.corpus_cases(), picks, summary, warnings: state.warnings, discovered: None })
    }
}

impl Strategy for Course {
    fn regroup(&self, task: &Regroup, field: &mut Field<'_>) -> Result<Stage, Halt> {
        let mut state: State = task.state.as_ref().map(Opaque::unpack).transpose()?.unwrap_or_default();
        let mut hauls = Vec::new();
        for packed in &task.hauls {
            let (haul, Spent { runs, cost }): (Vec<u8>, _) = packed.unpack()?;
            state.spent = Spent { runs: state.spent.runs + runs, cost: state.spent.cost + cost };
            hauls.push(haul.into());
        }
        while let Some((kind, phase)) = self.phases.get(state.position) {
            state.budget = self.share(&state);
            let forays = phase.regroup(&mut state, &std::mem::take(&mut hauls), &task.mutants, field)?;
            if !forays.is_empty() {
                state.round += 1;
                let runs_made = state.cost_before + state.spent.cost;
                return Ok(Stage::Round { state: Opaque::pack(&state), forays, runs_made, runs: self.runs });
            }
            let State {
                position, cost_before, mut efforts, kept_before, kept, archive, warnings, spent, remark, ..
            } = state;
            let added = (kept.len() - kept_before) as u64;
            efforts.push(Effort { name: kind.name().into(), runs: spent.runs, kept: added, remark });
            let (position, cost_before, kept_before) = (position + 1, cost_before + spent.cost, kept.len());
            state = State { position, cost_before, efforts, kept_before, kept, archive, warnings, ..State::default() };
        }
        Ok(Stage::Over(Arc::new(self.conclude(state, field)?)))
    }

    fn run(&self, task: &Foray, field: &mut Field<'_>) -> Result<Opaque, Halt> {
        let state: State = task.state.unpack()?;
        let (haul, spent) = self.phases[state.position].1.run(&state, &task.orders, field)?;
        Ok(Opaque::pack(&(&*haul, spent)))
    }
}
