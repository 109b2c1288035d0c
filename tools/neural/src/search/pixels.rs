//! A search that needs only outputs, after DeepSearch. It walks the corners of the ball around the source by flipping
//! blocks of elements, from large blocks to single pixels, and once it fails draws back toward the source.

use morphgrid_engine::campaign::Table;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;

use super::Quest;
use crate::mutants::shuffled;
use crate::scores::scores;

/// Flips that are tried side by side. Those of them that help are then tried together.
const FLIPS_AT_ONCE: usize = 8;
const HALVINGS: u32 = 5;

pub(super) struct PixelSearch {
    queries: u64,
}

/// A channel, and the top and left of a square in it.
type Block = [usize; 3];

struct Walk {
    /// The corner that it stands at, as 1 or -1 for each element.
    signs: Vec<f32>,
    margin: f32,
    side: usize,
    untried: Vec<Block>,
    /// A corner to try beside the next flips.
    hunch: Option<Vec<f32>>,
}

impl Walk {
    fn new(quest: &mut Quest) -> Self {
        let ([_, height, width], _) = quest.grid();
        let side = (height.max(width) / 2).next_power_of_two();
        let mut walk = Self {
            signs: vec![1.0; quest.origin.len()],
            margin: f32::INFINITY,
            side,
            untried: Vec::new(),
            hunch: None,
        };
        walk.refine(quest);
        let half = walk.untried.iter().copied().filter(|_| quest.draws.word() & 1 == 1).collect::<Vec<_>>();
        walk.signs = walk.flipped(quest, &half);
        walk.hunch = Some(walk.signs.clone());
        walk
    }

    fn refine(&mut self, quest: &mut Quest) {
        self.side = (self.side / 2).max(1);
        let (([channels, height, width], _), side) = (quest.grid(), self.side);
        let rows = move |channel| (0..height).step_by(side).map(move |top| (channel, top));
        let blocks = (0..channels)
            .flat_map(rows)
            .flat_map(|(channel, top)| (0..width).step_by(side).map(move |left| [channel, top, left]));
        let blocks: Vec<_> = blocks.collect();
        self.untried = shuffled(blocks.clone(), blocks.len(), &mut quest.draws);
    }

    fn flipped(&self, quest: &Quest, blocks: &[Block]) -> Vec<f32> {
        let (([_, height, width], [deeper, down, across]), mut signs) = (quest.grid(), self.signs.clone());
        for &[channel, top, left] in blocks {
            for row in top..height.min(top + self.side) {
                (left..width.min(left + self.side))
                    .for_each(|column| signs[channel * deeper + row * down + column * across] *= -1.0);
            }
        }
        signs
    }

    /// The corners to try next, each with the block that it flips.
    fn propose(&mut self, quest: &mut Quest, most: usize) -> Vec<(Option<Block>, Vec<f32>)> {
        if self.untried.is_empty() {
            self.refine(quest);
        }
        let blocks = self
            .untried
            .split_off(self.untried.len().saturating_sub(FLIPS_AT_ONCE - usize::from(self.hunch.is_some())));
        let hunch = self.hunch.take().map(|signs| (None, signs));
        hunch
            .into_iter()
            .chain(blocks.into_iter().map(|block| (Some(block), self.flipped(quest, &[block]))))
            .take(most)
            .collect()
    }

    fn learn(&mut self, quest: &Quest, tried: Vec<(Option<Block>, Vec<f32>)>, margins: &[f32]) {
        let helpful =
            tried.iter().zip(margins).filter(|(_, margin)| **margin < self.margin).filter_map(|((block, _), _)| *block);
        let helpful: Vec<_> = helpful.collect();
        self.hunch = (helpful.len() > 1).then(|| self.flipped(quest, &helpful));
        for ((_, signs), &margin) in tried.into_iter().zip(margins) {
            if margin < self.margin {
                (self.signs, self.margin) = (signs, margin);
            }
        }
    }
}

impl PixelSearch {
    pub(super) fn read(options: &Table) -> Result<Self, Problem> {
        options.allow_only("neural.deepsearch", &["epsilon", "queries"])?;
        Ok(Self { queries: options.read("queries", |entry| entry.integer(1, 10_000_000))?.unwrap_or(1_000) })
    }

    /// All searches go in step, so that their queries fill batches.
    pub(super) fn run(&self, quests: &mut [Quest], target: &mut dyn Target) -> Result<(), Halt> {
        let mut walks: Vec<_> = quests.iter_mut().map(Walk::new).collect();
        loop {
            let room = |quest: &Quest| if quest.is_over() { 0 } else { (self.queries - quest.queries) as usize };
            let tried: Vec<_> = (walks.iter_mut().zip(quests.iter_mut()))
                .map(|(walk, quest)| {
                    Some(room(quest)).filter(|&room| room > 0).map_or(Vec::new(), |room| walk.propose(quest, room))
                })
                .collect();
            let corner = |quest: &Quest, signs: &[f32]| quest.moved(signs.iter().map(|sign| sign * quest.epsilon));
            let inputs = tried
                .iter()
                .zip(&*quests)
                .map(|(own, quest)| own.iter().map(|(_, signs)| corner(quest, signs)).collect());
            let margins = ask(inputs.collect(), quests, target)?;
            if margins.iter().all(Vec::is_empty) {
                return draw_back(&walks, quests, target, self.queries);
            }
            for ((walk, quest), (tried, margins)) in walks.iter_mut().zip(&*quests).zip(tried.into_iter().zip(margins))
            {
                walk.learn(quest, tried, &margins);
            }
        }
    }
}

/// Bisects the way from the source to each corner that fails.
fn draw_back(walks: &[Walk], quests: &mut [Quest], target: &mut dyn Target, most: u64) -> Result<(), Halt> {
    let mut shares = vec![1.0; quests.len()];
    for step in (1..=HALVINGS).map(|halving| 1.0 / (1 << halving) as f32) {
        let nearer = |((walk, quest), share): ((&Walk, &Quest), &f32)| {
            let fails = walk.margin < 0.0 && quest.queries < most;
            Vec::from_iter(
                fails.then(|| quest.moved(walk.signs.iter().map(|sign| sign * quest.reach() * (share - step)))),
            )
        };
        let inputs: Vec<_> = walks.iter().zip(&*quests).zip(&shares).map(nearer).collect();
        let failing: Vec<_> = quests.iter().map(|quest| quest.best.clone()).collect();
        for (at, margins) in ask(inputs.clone(), quests, target)?.into_iter().enumerate() {
            let still_fails = margins.first().is_some_and(|&margin| margin < 0.0);
            quests[at].best = if still_fails { inputs[at][0].clone() } else { failing[at].clone() };
            shares[at] -= if still_fails { step } else { 0.0 };
        }
    }
    Ok(())
}

/// The margins of each quest's inputs. One on which the target fails ends its search, and is its follow-up.
fn ask(inputs: Vec<Vec<Value>>, quests: &mut [Quest], target: &mut dyn Target) -> Result<Vec<Vec<f32>>, Halt> {
    let all = inputs.concat();
    let mut replies = if all.is_empty() { Vec::new() } else { target.call(&all, Pace::Everything)? }.into_iter();
    let margins = inputs.iter().zip(quests).map(|(own, quest)| {
        let margin = |(input, reply): (&Value, morphgrid_engine::target::Reply)| match reply.answer {
            Answer::Output(output) if !output.holds_nan() => quest.note(input, &scores(&output).unwrap_or_default()),
            Answer::Rejected(_) => {
                quest.queries += 1;
                f32::INFINITY
            }
            _ => {
                (quest.queries, quest.best, quest.best_margin) = (quest.queries + 1, input.clone(), f32::NEG_INFINITY);
                f32::INFINITY
            }
        };
        own.iter().zip(replies.by_ref()).map(margin).collect()
    });
    Ok(margins.collect())
}
