//! Semantic fusion (Winterer, Zhang and Su, PLDI 2020): two seeds with one answer become one formula with that answer.
//!
//! A variable x of the first and y of the second get a new variable z = f(x, y), and some of their uses become
//! inversions, which compute them from z.
//!
//! - **Sat** seeds are conjoined. Their names are kept apart, so their models can be joined, and z set to f(x, y). Each
//!   inversion, with its guard, then equals its variable. What the two could still disagree on is a value that the
//!   theories leave open, such as `(div 1 0)`, so two seeds that may both choose one are never paired.
//! - **Unsat** seeds are disjoined. Each inversion is made to equal its variable, so a model would satisfy one of the
//!   seeds. Either that is asserted, whatever f is, or it follows as above from z = f(x, y), which is asserted.

mod functions;
mod half;
mod joint;

use std::sync::Arc;

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;

use crate::language::{Sort, Status};
use crate::relation::{Made, Method, Origin};
use crate::seeds::{Oracle, Seed, Standing};
use functions::{Function, Guard};
pub(crate) use half::Half;
use half::Variable;
use joint::{Joint, Tie, unfused};

const PARTNERS_TRIED: usize = 16;

pub(crate) struct Fusion {
    functions: Vec<Function>,
    most_pairs: usize,
}

impl Fusion {
    pub(crate) fn read(options: &Table) -> Result<Self, Problem> {
        options.allow_only("smt.fusion", &["use", "about", "allow", "pairs", "functions"])?;
        let read_all = |entry: &Entry| match entry.each() {
            [] => Err(entry.must_be("a list of at least one function")),
            items => {
                Ok(items.iter().map(Function::read).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
            }
        };
        Ok(Self {
            functions: options.read("functions", read_all)?.unwrap_or_else(|| Function::ours(None).collect()),
            most_pairs: options.read("pairs", |entry| entry.integer(1, 100))?.unwrap_or(3) as usize,
        })
    }

    /// Those of `own` that one of `other` can be fused with. A Boolean is fused only where there is nothing else.
    fn fusable<'h>(&self, own: &'h Half, other: &Half) -> Vec<&'h Variable> {
        let can_fuse = |variable: &&Variable| {
            self.functions.iter().any(|function| function.suits(&variable.sort))
                && other.variables.iter().any(|it| it.sort == variable.sort)
        };
        let (booleans, others): (Vec<_>, Vec<_>) =
            own.variables.iter().filter(can_fuse).partition(|it| it.sort == Sort::Bool);
        if others.is_empty() { booleans } else { others }
    }

    /// Failing all others, the seed itself: both copies can take the same model, open values and all.
    fn partner(&self, origin: &Origin<'_>, draws: &mut Draws, oracle: &mut Oracle<'_>) -> Result<Arc<Seed>, Halt> {
        let (own, status) = (origin.seed.half(), origin.status);
        for collection in std::iter::repeat_n(origin.collection, PARTNERS_TRIED).flatten() {
            let Some(other) = collection.draw_partner(origin.index, draws)? else { continue };
            let may_clash = status == Status::Sat && own.may_choose_open_values && other.half().may_choose_open_values;
            if other.declared.is_none_or(|declared| declared == status)
                && !may_clash
                && !self.fusable(own, other.half()).is_empty()
                && matches!(oracle.standing(other)?, Standing::Answered(answer) if answer == status)
            {
                return Ok(other.clone());
            }
        }
        Ok(origin.seed.clone())
    }
}

impl Method for Fusion {
    fn make(
        &self,
        origin: &Origin<'_>,
        draws: &mut Draws,
        oracle: &mut Oracle<'_>,
    ) -> Result<Result<Made, &'static str>, Halt> {
        let (seed, status) = (origin.seed, origin.status);
        if self.fusable(seed.half(), seed.half()).is_empty() {
            return Ok(Err("no variable to fuse"));
        }
        let partner = self.partner(origin, draws, oracle)?;
        let mut joint = Joint::new([seed, &partner], status);
        let (mut xs, mut ys) = (self.fusable(seed.half(), partner.half()), Vec::from_iter(&partner.half().variables));
        let wanted = 1 + draws.index(self.most_pairs);
        while joint.pairs < wanted && !xs.is_empty() {
            let x = xs.swap_remove(draws.index(xs.len()));
            let alike = Vec::from_iter((0..ys.len()).filter(|&at| ys[at].sort == x.sort));
            if !alike.is_empty() {
                let y = ys.swap_remove(alike[draws.index(alike.len())]);
                let functions = Vec::from_iter(self.functions.iter().filter(|function| function.suits(&x.sort)));
                let function = functions[draws.index(functions.len())];
                let tie = Tie::draw(status, function, draws);
                let guard =
                    if status == Status::Unsat && tie.inversions { Guard::None } else { function.guard(oracle)? };
                joint.fuse([x, y], function, guard, tie, draws);
            }
        }
        let (text, links) = joint.finish();
        Ok(Ok(Made { text, partner: Some(partner.clone()), undo: Box::new(move |formula| unfused(formula, &links)) }))
    }
}
