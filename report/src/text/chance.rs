//! What is to be said of results that rest on chance: a finding's schedule, and the rate of false alarms.

use morphgrid_engine::noise::Noise;
use morphgrid_engine::schedule::Schedule;

use super::counted;

pub(crate) fn schedule(Schedule { seed, reproduced, replays, failed, others }: Schedule) -> String {
    match replays {
        0 => format!("seed {seed}"),
        _ => format!("seed {seed} fails {reproduced} of {replays} runs, and other seeds {failed} of {others}"),
    }
}

pub(super) fn noise(Noise { false_alarms, groups }: Noise) -> String {
    let share = format!("{:.10}", 100.0 * false_alarms);
    let share = share.trim_end_matches('0').trim_end_matches('.');
    format!("a correct target has at most a {share}% chance of any false alarm in {}", counted(groups, "sampled group"))
}
