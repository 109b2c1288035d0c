//! Searches that climb a gradient. Each lowers the source's class and raises some neurons, and they differ in which.

use morphgrid_engine::campaign::Table;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::problem::Problem;
use morphgrid_engine::target::Target;

use super::Quest;
use super::neurons::{Chooser, Taste};
use crate::coverage::Layers;
use crate::network::{Network, Objective};
use crate::scores::highest;

/// DLFuzz raises this many of the next highest classes.
const RIVAL_CLASSES: usize = 3;

/// What DeepXplore lets a step change.
#[derive(Clone, Copy)]
enum Constraint {
    None,
    /// Every element alike.
    Light,
    /// One rectangle.
    Occlusion,
    /// Small squares, and only to darken them.
    Blackout,
}

pub(super) struct Ascent {
    taste: Taste,
    steps: u64,
    neurons: usize,
    /// Of the neurons in the objective, beside the scores.
    weight: f32,
    constraint: Constraint,
}

struct Climb {
    change: Vec<f32>,
    chooser: Chooser,
    /// The top and left of the rectangle that an occlusion may change, as shares of the room for it.
    corner: [f64; 2],
}

impl Ascent {
    pub(super) fn read(name: &str, options: &Table) -> Result<Self, Problem> {
        let (taste, neurons, own): (_, _, &[&str]) = match name {
            "neural.deepxplore" => (Taste::Untouched, 1, &["constraint"]),
            "neural.dlfuzz" => (Taste::Rare, 10, &["strategy"]),
            _ => (Taste::Learnt, 10, &[]),
        };
        options.allow_only(name, &[&["epsilon", "steps", "neurons", "weight"], own].concat())?;
        let tastes = [("rare", Taste::Rare), ("frequent", Taste::Frequent), ("threshold", Taste::NearThreshold)];
        let constraints = [
            ("none", Constraint::None),
            ("light", Constraint::Light),
            ("occlusion", Constraint::Occlusion),
            ("blackout", Constraint::Blackout),
        ];
        Ok(Self {
            taste: options.read("strategy", |entry| entry.choice(&tastes))?.unwrap_or(taste),
            steps: options.read("steps", |entry| entry.integer(1, 10_000))?.unwrap_or(10),
            neurons: options.read("neurons", |entry| entry.integer(0, 10_000))?.unwrap_or(neurons) as usize,
            weight: options.read("weight", |entry| entry.number(0.0, 1e6))?.unwrap_or(0.5) as f32,
            constraint: options.read("constraint", |entry| entry.choice(&constraints))?.unwrap_or(Constraint::None),
        })
    }

    pub(super) fn run(&self, quests: &mut [Quest], target: &mut dyn Target, host: &mut dyn Host) -> Result<(), Halt> {
        let network = Network::behind(target).ok_or_else(|| Halt::Machine("the target has no gradients".into()))?;
        let layers = network
            .site
            .calibration
            .get()
            .map(Layers::of)
            .ok_or_else(|| Halt::Machine("there was no survey".into()))?;
        // DeepXplore looks for a disagreement, so it holds the other models to the source's class.
        let mut others = Vec::new();
        for position in (0..network.site.rivals).filter(|_| self.taste == Taste::Untouched) {
            others.extend(Network::behind(host.rival(position)?).filter(Network::has_gradients));
        }
        let climb = |quest: &mut Quest| Climb {
            change: vec![0.0; quest.origin.len()],
            chooser: Chooser::new(self.taste, layers.clone(), self.neurons),
            corner: [quest.draws.unit(), quest.draws.unit()],
        };
        let mut climbs: Vec<_> = quests.iter_mut().map(climb).collect();
        for _ in 0..=self.steps {
            let mut open: Vec<_> = quests.iter_mut().zip(&mut climbs).filter(|(quest, _)| !quest.is_over()).collect();
            let asked = open
                .iter_mut()
                .map(|(quest, climb)| (quest.moved(climb.change.iter().copied()), self.objective(quest, climb)));
            let mut asked: Vec<_> = asked.collect();
            let mut slopes = network.slopes(&asked)?;
            for ((quest, _), (_, objective)) in open.iter().zip(&mut asked) {
                *objective = Objective {
                    outputs: vec![(highest(&quest.scores, None), 1.0 / others.len() as f32)],
                    neurons: Vec::new(),
                };
            }
            for other in &others {
                for (own, theirs) in
                    slopes.iter_mut().zip(other.slopes(&asked)?).filter_map(|(a, b)| a.as_mut().ok().zip(b.ok()))
                {
                    own.gradient.iter_mut().zip(theirs.gradient).for_each(|(own, theirs)| *own += 0.5 * theirs);
                }
            }
            for (((quest, climb), (input, _)), slope) in open.into_iter().zip(asked).zip(slopes) {
                match slope {
                    // The engine runs it again, and reports the NaN.
                    Ok(slope) if slope.scores.iter().any(|it| it.is_nan()) => {
                        (quest.best, quest.best_margin) = (input, -1.0)
                    }
                    Ok(slope) => {
                        quest.note(&input, &slope.scores);
                        climb.chooser.see(&slope.neurons);
                        self.step(quest, climb, slope.gradient);
                    }
                    Err(why) => quest.trouble = Some(format!("there is no gradient: {why}")),
                }
            }
        }
        Ok(())
    }

    fn objective(&self, quest: &mut Quest, climb: &mut Climb) -> Objective {
        let mut classes = Vec::from_iter(0..quest.scores.len());
        classes.sort_by(|&a, &b| quest.scores[b].total_cmp(&quest.scores[a]));
        let next = &classes[1..classes.len().min(if self.taste == Taste::Untouched { 2 } else { 1 + RIVAL_CLASSES })];
        let neurons = climb.chooser.choose(&mut quest.draws);
        Objective {
            outputs: next.iter().map(|&class| (class, 1.0 / next.len() as f32)).chain([(classes[0], -1.0)]).collect(),
            neurons: neurons.iter().map(|&neuron| (neuron, self.weight / neurons.len() as f32)).collect(),
        }
    }

    /// By the gradient's sign, far enough to cross the ball within the steps.
    fn step(&self, quest: &mut Quest, climb: &mut Climb, mut gradient: Vec<f32>) {
        let (([channels, height, width], [deeper, down, across]), reach) = (quest.grid(), quest.reach());
        let rectangle = |[top, left]: [f64; 2], part: usize| {
            let span = |share: f64, whole: usize| {
                let start = (share * (whole - whole.div_ceil(part) + 1) as f64) as usize;
                start..start + whole.div_ceil(part)
            };
            let (rows, columns) = (span(top, height), span(left, width));
            let lines = (0..channels).flat_map(|channel| rows.clone().map(move |row| channel * deeper + row * down));
            lines.flat_map(|line| columns.clone().map(move |column| line + column * across)).collect::<Vec<_>>()
        };
        let only = |places: &[usize], of: &dyn Fn(usize) -> f32| {
            let mut kept = vec![0.0; quest.origin.len()];
            places.iter().for_each(|&at| kept[at] = of(at));
            kept
        };
        gradient.resize(quest.origin.len(), 0.0);
        let direction = match self.constraint {
            Constraint::None => gradient,
            Constraint::Light => vec![gradient.iter().sum(); gradient.len()],
            Constraint::Occlusion => only(&rectangle(climb.corner, 3), &|at| gradient[at]),
            Constraint::Blackout => {
                let square = rectangle([quest.draws.unit(), quest.draws.unit()], 5);
                let sum: f32 = square.iter().map(|&at| gradient[at]).sum();
                only(&square, &|_| sum.min(0.0))
            }
        };
        let length =
            if matches!(self.constraint, Constraint::Blackout) { reach } else { 2.5 * reach / self.steps as f32 };
        for (change, direction) in climb.change.iter_mut().zip(direction).filter(|(_, it)| *it != 0.0 && !it.is_nan()) {
            *change = (*change + length.copysign(direction)).clamp(-reach, reach);
        }
    }
}
