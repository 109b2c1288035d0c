//! `discover` in two rounds: one that screens candidates, and one that ranks those left by the mutants that they kill.

use std::sync::Arc;

use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::{Chosen, Discovered, Field, Foray, Proposal, Regroup, Stage, Strategy};
use morphgrid_engine::study::Opaque;
use serde::{Deserialize, Serialize};

use crate::cases::Cases;
use crate::draft::{Change, Strength, fresh_name};
use crate::kills::{self, Kills};
use crate::screening::{Candidate, Screen};
use crate::{frames, inputs, outputs, polynomial};

/// For the patterns. The polynomial relations have one more.
const FORAYS: usize = 3;
const MOST_NEAR_MISSES: usize = 12;

pub(crate) struct Relations {
    pub cases: u64,
}

#[derive(Serialize, Deserialize)]
enum Orders {
    Screen(usize),
    Rank(kills::Orders),
}

/// With the pairs of frames of which nothing could be said.
type Screened = (Vec<(usize, Candidate)>, Vec<String>);

pub(crate) fn over(discovered: Discovered) -> Stage {
    Stage::Over(Arc::new(Chosen { discovered: Some(discovered), ..Chosen::default() }))
}

impl Strategy for Relations {
    fn regroup(&self, task: &Regroup, field: &mut Field<'_>) -> Result<Stage, Halt> {
        let round = |state: Option<&Discovered>, orders: Vec<Orders>| Stage::Round {
            runs_made: state.is_some().into(),
            runs: 2,
            state: Opaque::pack(&state),
            forays: orders.iter().map(Opaque::pack).collect(),
        };
        let Some(state) = &task.state else { return Ok(round(None, (0..=FORAYS).map(Orders::Screen).collect())) };
        if let Some(mut discovered) = state.unpack::<Option<Discovered>>()? {
            let kills = Kills::gather(&task.hauls)?;
            (0..)
                .zip(&mut discovered.relations)
                .for_each(|(at, it)| it.kills = Some(kills.count(|killers| killers.contains(&at))));
            discovered.relations.sort_by_key(|relation| std::cmp::Reverse(relation.kills));
            discovered.mutants = Some((kills.count(|killers| !killers.is_empty()), kills.count(|_| true)));
            return Ok(over(discovered));
        }
        let discovered = propose(task.hauls.iter().map(Opaque::unpack).collect::<Result<_, _>>()?, field);
        let shares = kills::share_out(&task.mutants, |_| !discovered.relations.is_empty());
        Ok(if shares.is_empty() {
            over(discovered)
        } else {
            round(Some(&discovered), shares.into_iter().map(Orders::Rank).collect())
        })
    }

    fn run(&self, task: &Foray, field: &mut Field<'_>) -> Result<Opaque, Halt> {
        match task.orders.unpack()? {
            Orders::Screen(foray) => self.screen(foray, field).map(|screened| Opaque::pack(&screened)),
            Orders::Rank(orders) => {
                let relations = task.state.unpack::<Option<Discovered>>()?.unwrap_or_default().relations;
                let entrants = Vec::from_iter(relations.into_iter().map(|it| (it.name, Some(it.toml))));
                Kills::find(&entrants, &orders, field).map(|kills| Opaque::pack(&kills))
            }
        }
    }
}

impl Relations {
    fn screen(&self, foray: usize, field: &mut Field<'_>) -> Result<Screened, Halt> {
        let mut cases = Cases::new(field)?;
        let drafts = if foray == FORAYS {
            // They come first, as they know their constants.
            Vec::from_iter(
                polynomial::drafts(&mut cases, field)?.into_iter().map(|(change, claim)| (0, change, vec![claim])),
            )
        } else {
            if field.lab.campaign().sources.strategy.as_ref().is_some_and(|it| !it.categories.is_empty()) {
                cases.add_boundaries(self.cases / 3, field)?;
            }
            let changes = inputs::changes(&cases.input).into_iter().chain(frames::changes(&cases, field)?);
            let own = (1..).zip(changes).skip(foray).step_by(FORAYS);
            own.map(|(rank, change)| (rank, outputs::claims(&change, &cases.output), change))
                .map(|(a, b, c)| (a, c, b))
                .collect()
        };
        let (mut screen, mut screened) = (Screen { cases: &mut cases, count: self.cases, field }, Screened::default());
        for (rank, change, claims) in drafts {
            let standing = screen.sift(&change, claims)?;
            screened.1.extend((change.is_between_frames && standing.is_empty()).then(|| change.phrase.clone()));
            screened.0.extend(standing.into_iter().map(|candidate| (rank, candidate)));
        }
        Ok(screened)
    }
}

/// Whether `other` holds and says at least as much, about the same change or one that has this as a special case.
fn is_implied(candidate: &Candidate, other: &Candidate, other_comes_first: bool) -> bool {
    let (ours, theirs) = (&candidate.claim, &other.claim);
    let is_the_same = |a: &Change, b: &Change| (&a.followups, &a.lets, &a.when) == (&b.followups, &b.lets, &b.when);
    let stands = other.violated == 0 || candidate.violated > 0;
    if !stands || theirs.part != ours.part && !theirs.part.is_empty() {
        false
    } else if is_the_same(&candidate.change, &other.change) {
        theirs.strength == Strength::Exact && (other_comes_first || ours.strength > Strength::Exact)
    } else {
        let is_as_strong = theirs.strength < ours.strength
            || candidate.change.is_one_of_many && theirs.strength == Strength::Exact
            || theirs.phrase == ours.phrase
            || ours.strength >= Strength::Bound && theirs.strength == ours.strength;
        candidate.change.within.contains(&other.change.name) && is_as_strong
    }
}

fn propose(hauls: Vec<Screened>, field: &Field<'_>) -> Discovered {
    let (all, unjudged): (Vec<_>, Vec<_>) = hauls.into_iter().unzip();
    let mut all = Vec::from_iter(all.into_iter().flatten());
    all.sort_by_key(|(rank, it)| (it.violated > 0, it.claim.strength, *rank));
    let mut taken = Vec::from_iter(field.lab.campaign().relation_names().map(str::to_owned));
    let mut discovered = Discovered::default();
    for (at, (_, candidate)) in all.iter().enumerate() {
        if all.iter().enumerate().any(|(own, (_, other))| own != at && is_implied(candidate, other, own < at)) {
            continue;
        }
        let Candidate { change, claim, held, violated, counterexample } = candidate.clone();
        let part = if claim.part.is_empty() { String::new() } else { format!("-out{}", claim.part) };
        let name = fresh_name(&(change.name.clone() + &part), &mut taken);
        let toml = change.table(&name, Some(&format!("{} {}.", change.phrase, claim.phrase)), &claim.expect);
        let list = if violated == 0 { &mut discovered.relations } else { &mut discovered.near_misses };
        list.push(Proposal { name, toml, held, violated, kills: None, counterexample });
    }
    discovered.near_misses.truncate(MOST_NEAR_MISSES);
    let unjudged = String::from_iter(unjudged.iter().flatten().map(|pair| format!("\n  {pair}")));
    discovered.remarks.extend((!unjudged.is_empty()).then(|| {
        format!("No pattern fits these pairs of frames. You may know what each does to the output:{unjudged}")
    }));
    discovered
}
