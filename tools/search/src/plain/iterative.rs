//! `iterative`: chains in which each source is a follow-up of the one before.

use std::ops::Range;

use morphgrid_engine::corpus;
use morphgrid_engine::draws::Streams;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Mutant;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::study::Opaque;

use super::groups_of;
use crate::course::{Kept, Phase, Spent, State};
use crate::vary::one_of;

const FORAYS: u64 = 4;
/// A relation that repeats its input doubles it at each link.
const LARGEST_CASE: usize = 64 << 10;

pub(crate) struct Iterative {
    pub depth: u64,
}

impl Phase for Iterative {
    fn regroup(
        &self,
        state: &mut State,
        hauls: &[Opaque],
        _: &[Mutant],
        field: &mut Field<'_>,
    ) -> Result<Vec<Opaque>, Halt> {
        let kept_before = state.kept.len();
        for haul in hauls {
            state
                .kept
                .extend(haul.unpack::<Vec<String>>()?.into_iter().take(state.room(field) as usize).map(Kept::Case));
        }
        if state.room(field) == 0 || state.left() < FORAYS || state.round > 0 && state.kept.len() == kept_before {
            return Ok(Vec::new());
        }
        // Each round has as many chains as all before it.
        let chains = 4 << state.round.saturating_sub(1).min(20);
        let first = if state.round == 0 { 0 } else { FORAYS * chains };
        let orders = |foray| (first + foray * chains..first + (foray + 1) * chains, state.left() / FORAYS);
        Ok((0..FORAYS).map(|foray| Opaque::pack(&orders(foray))).collect())
    }

    fn run(&self, state: &State, orders: &Opaque, field: &mut Field<'_>) -> Result<(Opaque, Spent), Halt> {
        let (chains, runs): (Range<u64>, u64) = orders.unpack()?;
        let (lab, target, mut kept) = (field.lab, &mut *field.rig.original()?, Vec::new());
        let (random, streams) = (&mut state.stream(chains.start, field), Streams::of_sources(lab.campaign().seed));
        let mut heads: Vec<_> = chains.map(|index| Group::new(index, 0, streams.at(index))).collect();
        lab.opened().sources.make(&mut heads, field.host)?;
        for head in heads.into_iter().filter_map(|mut head| head.sources.pop()) {
            let mut chain = vec![head];
            for _ in 0..self.depth {
                let (last, mut relations) =
                    (&chain[chain.len() - 1], Vec::from_iter(0..lab.campaign().relations.len() as u64));
                random.shuffle(&mut relations);
                let mut next = None;
                while let Some(relation) =
                    relations.pop().filter(|_| next.is_none() && field.executions.run + 2 <= runs)
                {
                    let groups = groups_of(last, [relation].into_iter(), (random.word(), target), field)?;
                    let followups =
                        groups.into_iter().filter(|(_, group)| group.held()).flat_map(|(_, it)| it.followups);
                    let fit = followups
                        .filter(|it| corpus::is_like(it, last) && it.size() <= LARGEST_CASE && !chain.contains(it));
                    next = one_of(&Vec::from_iter(fit), random).cloned();
                }
                let Some(next) = next else { break };
                chain.push(next);
            }
            kept.extend(chain.iter().filter(|_| chain.len() > 1).map(|case| case.to_json()));
        }
        Ok((Opaque::pack(&kept), Spent { runs: field.executions.run, cost: field.executions.run }))
    }
}
