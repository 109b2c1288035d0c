//! The test of the design: a tool brings a generator and a relation, and the engine does the rest.

use morphgrid_engine::campaign::{Campaign, ToolUse};
use morphgrid_engine::files::Files;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::relation::{Examiner, Inputs, Relation};
use morphgrid_engine::sources::Sources;
use morphgrid_engine::target::Target;
use morphgrid_engine::task::Shrink;
use morphgrid_engine::tool::{Scene, Tool};
use morphgrid_engine::value::Value;

use crate::support::{bare, identity, tally, try_lab};

struct Dice;
struct Below(u64);
/// Asks the target twice in search of follow-ups, and three times to confirm a finding. It confirms only odd indices.
struct Doubtful;
/// Has no use for the outputs of its sources.
struct Unread;

impl Tool for Dice {
    fn sources(&self, usage: &ToolUse, _: &Campaign, _: &dyn Files) -> Option<Result<Box<dyn Sources>, Halt>> {
        (usage.name.value == "dice.rolls").then(|| Ok(Box::new(Dice) as _))
    }

    fn relation(&self, usage: &ToolUse, _: &Scene<'_>) -> Option<Result<Box<dyn Relation>, Halt>> {
        if usage.name.value == "dice.doubtful" {
            return Some(Ok(Box::new(Doubtful)));
        }
        if usage.name.value == "dice.unread" {
            return Some(Ok(Box::new(Unread)));
        }
        (usage.name.value == "dice.below").then(|| {
            usage.options.allow_only("dice.below", &["limit"])?;
            Ok(Box::new(Below(usage.options.read("limit", |entry| entry.integer(1, 100))?.unwrap_or(6))) as _)
        })
    }
}

impl Sources for Dice {
    fn make(&self, cases: &mut [Group], _: &mut dyn Host) -> Result<(), Halt> {
        cases.iter_mut().for_each(|case| case.sources = vec![case.draws.int(1, 100).into()]);
        Ok(())
    }
}

impl Relation for Below {
    fn judge(&self, groups: &mut [Group], _: &mut dyn Host) -> Result<(), Halt> {
        for group in groups.iter_mut().filter(|group| group.is_open()) {
            let holds = group.source_outputs[0].as_i64() < Some(self.0 as i64);
            group.verdict =
                Some(if holds { Verdict::Held } else { Verdict::Violated { cause: Some("too high".into()) } });
        }
        Ok(())
    }
}

impl Relation for Doubtful {
    fn search(&self, groups: &mut [Group], _: &mut dyn Target, _: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().for_each(|group| group.notes_mut().queries += 2);
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        Below(1).judge(groups, host)
    }

    fn examiner(&self) -> Option<&dyn Examiner> {
        Some(self)
    }
}

impl Relation for Unread {
    fn screen(&self, groups: &mut [Group], _: &mut dyn Host) -> Result<(), Halt> {
        groups.iter_mut().for_each(Group::leave_source_unrun);
        Ok(())
    }

    fn judge(&self, groups: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        Below(1).judge(groups, host)
    }
}

impl Examiner for Doubtful {
    fn confirm(&self, group: &mut Group, _: &mut dyn Target, _: &mut dyn Host) -> Result<(), Halt> {
        group.notes_mut().queries += 3;
        if group.index.is_multiple_of(2) {
            group.skip("not confirmed");
        }
        Ok(())
    }

    fn reduce(&self, _: &Group, _: u64, _: &mut dyn Target, _: &mut dyn Host) -> Result<Inputs, Halt> {
        unreachable!()
    }
}

const CAMPAIGN: &str = "[sources]\nuse = 'dice.rolls'\ncount = 20\n[relations.r]\nuse = 'dice.below'\nlimit = 30";

#[test]
fn a_tools_findings_are_tallied_and_shrunk_like_any_other() {
    let lab = try_lab(CAMPAIGN, &[], &[Box::new(Dice)]).unwrap();
    let tally = tally(&lab, &mut identity());
    let found = tally.findings().next().unwrap();
    let shrunk = lab.shrink(&Shrink::of(found), &mut identity(), &mut bare()).unwrap().unwrap();
    assert_eq!((tally.groups().total(), shrunk.sources), (20, vec![Value::Int(30)]));
}

#[test]
fn a_tool_has_the_last_word_on_its_findings_and_its_own_calls_count() {
    let lab = try_lab(&CAMPAIGN.replace("below'\nlimit = 30", "doubtful'"), &[], &[Box::new(Dice)]).unwrap();
    let tally = tally(&lab, &mut identity());
    assert_eq!((tally.groups().violated, tally.groups().skipped, tally.executions.run), (10, 10, 20 * (1 + 2 + 3)));
}

#[test]
fn a_tool_can_leave_its_sources_unrun() {
    let lab = try_lab(&CAMPAIGN.replace("below'\nlimit = 30", "unread'"), &[], &[Box::new(Dice)]).unwrap();
    let tally = tally(&lab, &mut identity());
    assert_eq!((tally.groups().held, tally.executions.run), (20, 0));
}

#[test]
fn an_unknown_tool_or_option_is_pointed_at() {
    assert!(try_lab(CAMPAIGN, &[], &[]).err().unwrap().contains("no tool in this build offers `dice.rolls`"));
    assert!(
        try_lab(&CAMPAIGN.replace("limit", "limt"), &[], &[Box::new(Dice)])
            .err()
            .unwrap()
            .contains("did you mean `limit`?")
    );
}
