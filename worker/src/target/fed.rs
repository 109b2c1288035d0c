//! A `serve` program that is started for each batch and left to exit, which is when gcov's counts are written.

use std::process::Stdio;

use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Pace, Reply, Target};
use morphgrid_engine::value::Value;

use super::serve::{START_LIMIT, Server};
use super::{Child, Limits, Watch};

pub(super) struct Fed(pub Server);

impl Target for Fed {
    /// Its replies are not read.
    fn call(&mut self, inputs: &[Value], _pace: Pace) -> Result<Vec<Reply>, Halt> {
        let Self(Server { program, argv, spec }) = self;
        let lines: String = inputs.iter().map(|input| input.to_json() + "\n").collect();
        let mut child = Child::spawn(program.command().args(&argv.value[1..]).stdin(Stdio::piped()), spec.memory)?;
        let limits = Limits { time: spec.timeout.max(START_LIMIT), ..Limits::of(spec) };
        let (mut unsent, mut received, mut watch) = (lines.as_bytes(), Vec::new(), Watch::new(limits, true));
        loop {
            if unsent.is_empty() {
                child.close_input();
            }
            if child.pump(&mut unsent, &mut received, watch.tick())? {
                return Ok(Vec::new());
            }
            if received.drain(..).any(|byte| byte == b'\n') {
                watch.restart_clock();
            }
            if let Some(breakdown) = watch.look(&child) {
                let problem = argv.place.problem(format!("built for coverage, the target {}", breakdown.story()));
                return Err(problem
                    .help("it must exit at the end of its input, as that is when it writes its counts")
                    .into());
            }
        }
    }
}
