//! What a strategy has done, and the branches that it did not reach.

use morphgrid_engine::strategy::{Effort, Summary, Unreached};
use morphgrid_engine::value::Value;

use super::{Page, Tone, counted};

const MOST_LISTED: usize = 15;
const VALUE_WIDTH: usize = 120;

/// Those that an input came right up to say the most, so the rest are only counted.
pub(super) fn unreached(page: &mut Page, search: &Summary, in_full: bool) {
    let at_hand = search.unreached.iter().filter(|branch| in_full || branch.level == Some(0));
    let listed: Vec<_> = at_hand.take(if in_full { usize::MAX } else { MOST_LISTED }).collect();
    for branch in &listed {
        let (tone, title) = if branch.infeasible { (Tone::Faint, "infeasible ") } else { (Tone::Wary, "unreached ") };
        let (place, claim) = (format!("{}:{}", branch.file, branch.line), format!(" · {}", claim(branch)));
        page.line([(tone, title), (Tone::Strong, &place), (Tone::Plain, &claim)]);
        page.field("nearest", Tone::Plain, &nearest(branch).unwrap_or_default());
    }
    if let rest @ 1.. = (search.unreached.len() - listed.len()) as u64 {
        let rest = counted(rest, if listed.is_empty() { "outcome" } else { "more outcome" });
        page.line([(Tone::Faint, format!("… {rest} of conditions not reached; --json and --out have them").as_str())]);
    }
    if !search.unreached.is_empty() {
        page.gap();
    }
}

fn claim(branch: &Unreached) -> String {
    let verb = if branch.infeasible { "can never be" } else { "was never" };
    format!("`{}` {verb} {}", branch.condition, branch.outcome)
}

pub(crate) fn nearest(branch: &Unreached) -> Option<String> {
    let input = branch.nearest.as_ref()?.preview(VALUE_WIDTH);
    let distance = branch.distance.map(|it| {
        let number = if it.fract() == 0.0 && it < 1e15 { Value::Int(it as i64) } else { Value::Float(it) };
        format!(", at distance {}", number.preview(VALUE_WIDTH))
    });
    let level =
        branch.level.filter(|&level| level > 0).map(|it| format!(", {} before", counted(it.into(), "condition")));
    Some(input + &distance.unwrap_or_default() + &level.unwrap_or_default())
}

pub(crate) fn effort(Effort { name, runs, kept, remark }: &Effort) -> String {
    let runs = if *runs > 0 { format!(" in {}", counted(*runs, "run")) } else { String::new() };
    let remark = remark.as_ref().map(|remark| format!("; {remark}")).unwrap_or_default();
    format!("{name} kept {}{runs}{remark}", counted(*kept, "case"))
}
