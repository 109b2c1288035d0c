//! Simulated annealing, a genetic algorithm, and their hybrid, in which children face the annealing test.

use super::{Aim, Hunt, Judged, Stop};
use crate::tape::{self, Script, Tape, extent, moved, placed, value_of};
use crate::vary::{havoc, one_of, step};

const ANNEALING_STEPS: usize = 240;
const POPULATION: usize = 24;
const MOST_GENERATIONS: usize = 60;
const MOST_IDLE_GENERATIONS: usize = 5;
/// A fitness is the logarithm of a distance, so at first a move to twice the distance is often taken.
const FIRST_TEMPERATURE: f64 = 1.0;

impl Hunt<'_, '_> {
    fn accepts(&mut self, worse_by: f64, temperature: f64) -> bool {
        worse_by <= 0.0 || self.random.unit() < libm::exp(-worse_by / temperature)
    }

    /// Moves a draw or two, mostly by about as much as is left of the distance.
    fn neighbour(&mut self, of: &Judged) -> Script {
        let (tape, random) = (&of.run.case.tape, &mut self.random);
        let (variables, mut script) = (tape.variables(), tape.script());
        let left = of.pivot.map(|pivot| of.run.events[pivot].difference.abs()).filter(|it| it.is_finite());
        if variables.is_empty() || random.index(5) == 0 {
            return havoc(tape, tape, random);
        }
        for _ in 0..[1, 1, 2][random.index(3)] {
            let at = variables[random.index(variables.len())];
            let by = match left.filter(|_| random.index(3) > 0) {
                Some(left) => left.min(extent(tape[at])) * libm::exp2(random.float(-6.0, 6.0)) * random.normal(),
                None => step(tape[at], extent(tape[at]), random),
            };
            script[at] = moved(tape[at], if tape::is_whole(tape[at]) { by + 0.5 * by.signum() } else { by });
        }
        script
    }

    pub(super) fn anneal(&mut self, aim: &Aim, mut current: Judged, steps: Option<usize>) -> Result<Judged, Stop> {
        let (mut best, steps) = (current.clone(), steps.unwrap_or(ANNEALING_STEPS));
        for done in 0..steps {
            let temperature = FIRST_TEMPERATURE * libm::pow(0.01, done as f64 / steps as f64);
            let script = self.neighbour(&current);
            if let Some(next) = self.judge(aim, script)?
                && self.accepts(next.fitness - current.fitness, temperature)
            {
                current = next;
                if current.fitness < best.fitness {
                    best = current.clone();
                }
            }
        }
        Ok(best)
    }

    pub(super) fn evolve(&mut self, aim: &Aim, start: Judged, anneals: bool) -> Result<Judged, Stop> {
        let (tape, random) = (&start.run.case.tape, &mut self.random);
        let founders =
            (1..POPULATION).map(|at| if at % 4 == 0 { Script::new() } else { havoc(tape, tape, random) }).collect();
        let mut population =
            Vec::from_iter(self.judge_all(aim, founders)?.into_iter().flatten().chain([start.clone()]));
        let (mut best, mut idle) = (start, 0);
        for generation in 0..MOST_GENERATIONS {
            let scripts = (0..population.len()).map(|at| self.child(&population[at], &population)).collect();
            let children = self.judge_all(aim, scripts)?;
            if anneals {
                let temperature = FIRST_TEMPERATURE * libm::pow(0.8, generation as f64);
                for (parent, child) in population.iter_mut().zip(children) {
                    if let Some(child) = child.filter(|it| self.accepts(it.fitness - parent.fitness, temperature)) {
                        *parent = child;
                    }
                }
            } else {
                // Children come first, and so win ties, which lets the population drift across a plateau.
                population.splice(0..0, children.into_iter().flatten());
            }
            population.sort_by(|a, b| a.fitness.total_cmp(&b.fitness));
            population.dedup_by(|a, b| a.run.case.tape == b.run.case.tape);
            population.truncate(POPULATION);
            if anneals {
                population[0] = self.anneal(aim, population[0].clone(), Some(POPULATION / 2))?;
            }
            idle += 1;
            if population[0].fitness < best.fitness {
                (best, idle) = (population[0].clone(), 0);
            } else if idle == MOST_IDLE_GENERATIONS {
                break;
            }
        }
        Ok(best)
    }

    fn child(&mut self, parent: &Judged, population: &[Judged]) -> Script {
        let rivals = [(); 2].map(|()| one_of(population, &mut self.random).unwrap_or(parent));
        let mate = &rivals[usize::from(rivals[1].fitness < rivals[0].fitness)].run.case.tape;
        let tape: &Tape = &parent.run.case.tape;
        match self.random.index(4) {
            0 if tape.len() == mate.len() => {
                // Anywhere on the line through both, so that what they have in common is kept.
                let share = self.random.float(-0.5, 2.0);
                let between =
                    |(&ours, &theirs)| placed(ours, value_of(ours) + share * (value_of(theirs) - value_of(ours)));
                tape.iter().zip(mate.iter()).map(between).collect()
            }
            1 if tape.len() == mate.len() => {
                tape.iter().zip(mate.iter()).map(|pair| <[_; 2]>::from(pair)[self.random.index(2)].number()).collect()
            }
            2 => havoc(tape, mate, &mut self.random),
            _ => self.neighbour(parent),
        }
    }
}
