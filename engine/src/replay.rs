//! Runs single groups, to be shown.

use crate::draws::Draws;
use crate::finding::{self, Example};
use crate::group::{Group, Verdict};
use crate::host::{Halt, Host};
use crate::lab::{Lab, take_sources};
use crate::schedule;
use crate::target::{Pace, Target};
use crate::task::{Replay, Shown};
use crate::value::MAX_BYTES;

impl Lab {
    /// The first groups of each relation, going on past skips until a few have been checked.
    pub fn sample(&self, target: &mut dyn Target, host: &mut dyn Host) -> Result<Vec<Shown>, Halt> {
        const WANTED: usize = 5;
        const MOST_TRIED: u64 = 1_000;
        let mut shown = Vec::new();
        for relation in 0..self.campaign().relations.len().max(1) as u64 {
            let mut checked = 0;
            for index in 0..self.source_indices().min(MOST_TRIED) {
                let group = self.replay(&Replay { relation, index, ..Replay::default() }, target, host)?;
                checked += usize::from(group.verdict != "skipped");
                let hung = group.kind.as_deref() == Some(finding::TIMEOUT);
                shown.push(group);
                if checked == WANTED || hung {
                    break;
                }
            }
        }
        Ok(shown)
    }

    pub(crate) fn run_again(
        &self,
        replay: &Replay,
        target: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<Group, Halt> {
        let &Replay { relation, index, source, .. } = replay;
        let draws = replay.draws.as_deref().map_or_else(|| self.group_draws(relation, index), Draws::replaying);
        let mut group = Group::new(index, 0, draws).of_source(source);
        replay.schedule.inspect(|&seed| group.notes_mut().schedules = schedule::to_replay(seed));
        match &replay.sources {
            Some(sources) if !sources.is_empty() && self.examiner(relation).is_some() => {
                (group.sources, group.followups) = (sources.clone(), replay.followups.clone());
                group.notes_mut().is_given = true;
            }
            Some(sources) if sources.len() == self.source_count(relation) => group.sources.clone_from(sources),
            _ => {
                let indices = (group.source_index()..).take(self.source_count(relation));
                take_sources(&mut group, &self.make_sources(indices, host)?)
            }
        }
        self.run_alone(relation, group, target, Pace::Everything, host)
    }

    pub fn replay(&self, replay: &Replay, target: &mut dyn Target, host: &mut dyn Host) -> Result<Shown, Halt> {
        let (relation, group) = (replay.relation, self.run_again(replay, target, host)?);
        let verdict = group.verdict.as_ref();
        Ok(Shown {
            relation,
            verdict: verdict.map_or("skipped", Verdict::name).to_owned(),
            kind: verdict.and_then(Verdict::finding).map(|(kind, _)| kind.to_owned()),
            finding: self.finding_id(relation, &group),
            fails_on_a_source: group.fails_on_a_source(),
            example: Example::of(&group, MAX_BYTES),
        })
    }
}
