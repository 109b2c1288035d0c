//! Joins the gates to the clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::Gates;
use crate::worker::v1::{AskTurn, EndTurn, Turn};

/// It is called under the keeper's lock, and so must not wait or call back.
pub type Answer = Box<dyn FnOnce(Turn) + Send>;

pub struct Gatekeeper {
    started: Instant,
    state: Mutex<State>,
}

struct State {
    gates: Gates<Answer>,
    alarm: Option<Duration>,
}

impl Gatekeeper {
    /// After a predecessor, a request with a rate waits until one of its periods has passed.
    pub fn new(has_a_predecessor: bool) -> Arc<Self> {
        let state = State { gates: Gates::new(has_a_predecessor), alarm: None };
        Arc::new(Self { started: Instant::now(), state: Mutex::new(state) })
    }

    pub fn ask(self: &Arc<Self>, worker: u64, ask: AskTurn, answer: Answer) {
        self.act(|gates, _| gates.handle_ask(worker, ask, answer));
    }

    pub fn end(self: &Arc<Self>, worker: u64, end: EndTurn) {
        self.act(|gates, now| gates.handle_end(now, worker, end));
    }

    pub fn part_with(self: &Arc<Self>, worker: u64) {
        self.act(|gates, now| gates.handle_loss(now, worker));
    }

    fn wake(self: &Arc<Self>) {
        self.act(|_, _| ());
    }

    fn act(self: &Arc<Self>, event: impl FnOnce(&mut Gates<Answer>, Duration)) {
        let State { gates, alarm } = &mut *self.state.lock().expect("nothing panics under this lock");
        let now = self.started.elapsed();
        event(gates, now);
        let (turns, due) = gates.poll(now);
        turns.into_iter().for_each(|(answer, turn)| answer(turn));
        if let Some(due) = due.filter(|&due| alarm.is_none_or(|set| set <= now || due < set)) {
            *alarm = Some(due);
            let (keeper, when) = (Arc::downgrade(self), self.started + due);
            tokio::spawn(async move {
                tokio::time::sleep_until(when).await;
                keeper.upgrade().inspect(Self::wake);
            });
        }
    }
}
