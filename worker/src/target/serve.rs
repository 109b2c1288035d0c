//! The `serve` target: one JSON value a line in, and `{"ok": …}` or `{"error": …}` a line out.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::campaign::TargetSpec;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::target::{Pace, Reply, Target};
use morphgrid_engine::value::{MAX_BYTES, Value};

use super::{Breakdown, Child, Exchange, Limits, Program, Session, Starter, Watch, serve_reply};

/// The time that a program has to read its first line, which does not count against that call.
pub(super) const START_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Server {
    pub program: Program,
    pub argv: Placed<Vec<String>>,
    pub spec: Arc<TargetSpec>,
}

impl Starter for Server {
    type Session = Serving;

    fn start(&mut self, alone: bool) -> Result<Serving, Halt> {
        let child =
            Child::spawn(self.program.command().args(&self.argv.value[1..]).stdin(Stdio::piped()), self.spec.memory)?;
        let watch = Watch::new(Limits::of(&self.spec), alone);
        Ok(Serving {
            child,
            watch,
            argv: self.argv.clone(),
            spec: self.spec.clone(),
            starting_since: Some(Instant::now()),
        })
    }

    fn rejects(&self) -> &[String] {
        &self.spec.rejects
    }
}

/// Starts a server for each input and lets it end, so that it has done all that it will when its reply is looked at.
pub(super) struct OneEach(pub Server);

impl Target for OneEach {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| {
            let mut serving = self.0.start(true)?;
            let Exchange { mut replies, breakdown, .. } = serving.exchange(std::slice::from_ref(input))?;
            if let Some((breakdown, _)) = breakdown {
                return Ok(breakdown.into_reply(&serving.complaints(), self.0.rejects()));
            }
            let Serving { child, watch, .. } = &mut serving;
            child.close_input();
            while !child.pump(&mut &[][..], &mut Vec::new(), watch.tick())? && watch.look(child).is_none() {}
            replies.pop().ok_or_else(|| Halt::Machine("the target gave neither an answer nor a failure".into()))
        })
    }
}

pub(super) struct Serving {
    child: Child,
    watch: Watch,
    argv: Placed<Vec<String>>,
    spec: Arc<TargetSpec>,
    /// Absent once it has read any input.
    starting_since: Option<Instant>,
}

impl Session for Serving {
    fn exchange(&mut self, inputs: &[Value]) -> Result<Exchange, Halt> {
        let lines: String = inputs.iter().map(|input| input.to_json() + "\n").collect();
        let (mut unsent, mut received, mut exchange) = (lines.as_bytes(), Vec::new(), Exchange::default());
        self.child.send(&mut unsent)?;
        self.watch.restart_clock();
        let breakdown = loop {
            let (searched, answered) = (received.len(), exchange.replies.len());
            let ended = self.child.pump(&mut unsent, &mut received, self.watch.tick())?;
            let complete =
                received[searched..].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| searched + at + 1);
            let replies =
                received[..complete].split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
            let mut answers = replies.map(|line| serve_reply::read(line, &self.spec.rejects));
            let read = answers.try_for_each(|answer| answer.map(|answer| exchange.replies.push(answer.into())));
            received.drain(..complete);

            if exchange.replies.len() > inputs.len() {
                // Some reply belongs to another input than it seems to, and only smaller batches can tell which.
                let twice = Breakdown::garbled("malformed reply", "it wrote two replies for one input");
                return Ok(Exchange { breakdown: Some((twice, None)), ..Exchange::default() });
            }
            if exchange.replies.len() == inputs.len() {
                self.starting_since = None;
                // Quick calls may never meet a look, and yet leak. The next batch then finds it dead.
                self.watch.look(&self.child);
                return Ok(exchange);
            }
            if let Err(garbled) = read {
                break garbled;
            }
            if exchange.replies.len() > answered || self.child.unread_input() < lines.len() - unsent.len() {
                self.starting_since = None;
            }
            if exchange.replies.len() > answered || self.starting_since.is_some() {
                self.watch.restart_clock();
            }
            match self.starting_since {
                _ if ended => break Breakdown::Ended(self.child.finish()?),
                _ if received.len() > MAX_BYTES => break Breakdown::flooded(),
                Some(since) if since.elapsed() > START_LIMIT => break Breakdown::OutOfTime(START_LIMIT),
                _ => {}
            }
            if let Some(breakdown) = self.watch.look(&self.child) {
                break breakdown;
            }
        };
        if self.starting_since.is_some() && !matches!(breakdown, Breakdown::Spoiled { .. }) {
            return Err(breakdown.at_start(
                self.argv.place.problem("the target cannot start"),
                "before it read any input",
                &self.child.complaints(),
            ));
        }
        exchange.breakdown = Some((breakdown, Some(exchange.replies.len())));
        Ok(exchange)
    }

    fn watch(&mut self) -> &mut Watch {
        &mut self.watch
    }

    fn complaints(&self) -> String {
        match self.child.complaints() {
            nothing if nothing.is_empty() && self.watch.ran_out_of_time() => {
                "Does it flush its output after each reply?".into()
            }
            complaints => complaints,
        }
    }
}
