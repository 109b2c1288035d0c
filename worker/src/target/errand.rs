//! Runs a tool such as a compiler or pip.

use std::process::{Command, Stdio};
use std::time::Duration;

use morphgrid_engine::host::Halt;

use super::{Breakdown, Child, Limits, Watch, child, disk};

const OUTPUT_KEPT: usize = 1 << 20;

/// Gives the end of its standard output, or else how it failed.
pub(crate) fn run_to_end(command: &mut Command, time: Duration) -> Result<Result<String, String>, Halt> {
    Ok(run_keeping(command, time, None)?.0)
}

/// Keeps so many `bytes` of each stream, and on a failure also gives both.
pub(crate) fn run_keeping(
    command: &mut Command,
    time: Duration,
    bytes: Option<usize>,
) -> Result<(Result<String, String>, String), Halt> {
    let mut child = Child::spawn(command.stdin(Stdio::null()), None)?;
    bytes.inspect(|&bytes| child.keep_complaints(bytes));
    let (mut watch, mut output) = (Watch::new(Limits { time, memory: u64::MAX }, false), Vec::new());
    let breakdown = loop {
        let ended = child.pump(&mut &[][..], &mut output, watch.tick())?;
        output.drain(..output.len().saturating_sub(bytes.unwrap_or(OUTPUT_KEPT)));
        if ended {
            match child.finish()? {
                status if status.success() => {
                    return Ok((Ok(String::from_utf8_lossy(&output).into_owned()), String::new()));
                }
                status => break Breakdown::Ended(status),
            }
        }
        if let Some(breakdown) = watch.look(&child) {
            break breakdown;
        }
    };
    let said = format!("{}\n{}", child::last_lines(&output), child.complaints());
    let report = format!("it {}\n{}", breakdown.story(), said.trim());
    // These say nothing about the campaign, and must not make a mutant invalid.
    if breakdown.was_killed() || disk::is_named_in(&said) {
        return Err(Halt::Machine(format!("cannot run {}: {report}", command.get_program().display())));
    }
    Ok((Err(report), String::from_utf8_lossy(&[&output, &b"\n"[..], child.all_complaints()].concat()).into_owned()))
}
