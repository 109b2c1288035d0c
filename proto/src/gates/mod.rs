//! Decides when each request to a web service may go. It does no I/O: events and the time go in, and turns come out.
//!
//! A request reaches the service at some moment between the start of its turn and the end. So a turn counts from its
//! start until one period after its end, and no delay on the way can crowd more than the limit into one period.

mod keeper;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub use keeper::{Answer, Gatekeeper};

use crate::worker::v1::{AskTurn, EndTurn, Turn};

/// No rate looks further back than these.
pub const LONGEST_PERIOD: Duration = Duration::from_secs(60);
pub const MOST_REQUESTS: u32 = 100_000;

/// During a longer pause, turns are refused.
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// One wrong header must not close a service for good.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(3_600);
/// A turn that starts this little late does not put the next one off, or timers would hold fast rates down.
const TIMER_SLACK: Duration = Duration::from_millis(2);

/// A worker, and its number for one turn.
type Ticket = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rate {
    requests: usize,
    period: Duration,
}

/// One gate for each origin. An `A` is whatever the caller needs in order to answer. Times count from its making.
struct Gates<A> {
    /// Whether requests that it knows nothing of may have gone just before.
    has_a_predecessor: bool,
    by_origin: BTreeMap<String, Gate<A>>,
}

struct Gate<A> {
    waiting: VecDeque<(Ticket, Option<Rate>, A)>,
    under_way: BTreeMap<Ticket, Option<Rate>>,
    /// When turns ended, the latest first.
    ends: VecDeque<Duration>,
    /// When a turn of each rate last ended. For a period from then, all who share the gate keep to that rate.
    lingering: BTreeMap<Rate, Duration>,
    last_start: Option<Duration>,
    paused_until: Duration,
}

impl<A> Gates<A> {
    fn new(has_a_predecessor: bool) -> Self {
        Self { has_a_predecessor, by_origin: BTreeMap::new() }
    }

    fn handle_ask(&mut self, worker: u64, AskTurn { id, origin, requests, period_nanos }: AskTurn, answer: A) {
        let (requests, period) = (requests.min(MOST_REQUESTS) as usize, Duration::from_nanos(period_nanos));
        let rate = (requests > 0).then_some(Rate { requests, period: period.min(LONGEST_PERIOD) });
        self.gate(origin).waiting.push_back(((worker, id), rate, answer));
    }

    /// A turn that an earlier leader gave counts too. One that has not started is only forgotten.
    fn handle_end(&mut self, now: Duration, worker: u64, EndTurn { id, origin, pause_millis }: EndTurn) {
        let gate = self.gate(origin);
        gate.paused_until = gate.paused_until.max(now + Duration::from_millis(pause_millis).min(LONGEST_PAUSE));
        match gate.waiting.iter().position(|(ticket, ..)| *ticket == (worker, id)) {
            Some(position) => drop(gate.waiting.remove(position)),
            None => gate.end(now, (worker, id)),
        }
    }

    fn handle_loss(&mut self, now: Duration, worker: u64) {
        for gate in self.by_origin.values_mut() {
            gate.waiting.retain(|((of, _), ..)| *of != worker);
            let held = Vec::from_iter(gate.under_way.keys().copied().filter(|(of, _)| *of == worker));
            held.into_iter().for_each(|ticket| gate.end(now, ticket));
        }
    }

    /// The turns that start or are refused now, and when time alone may bring more.
    fn poll(&mut self, now: Duration) -> (Vec<(A, Turn)>, Option<Duration>) {
        self.by_origin.retain(|_, gate| gate.matters_at(now));
        let mut turns = Vec::new();
        let dues =
            self.by_origin.values_mut().filter_map(|gate| gate.let_through(now, self.has_a_predecessor, &mut turns));
        let due = dues.min();
        (turns, due)
    }

    fn gate(&mut self, origin: String) -> &mut Gate<A> {
        self.by_origin.entry(origin).or_insert_with(|| Gate {
            waiting: VecDeque::new(),
            under_way: BTreeMap::new(),
            ends: VecDeque::new(),
            lingering: BTreeMap::new(),
            last_start: None,
            paused_until: Duration::ZERO,
        })
    }
}

impl<A> Gate<A> {
    fn end(&mut self, now: Duration, ticket: Ticket) {
        self.lingering.extend(self.under_way.remove(&ticket).flatten().map(|rate| (rate, now)));
        self.ends.push_front(now);
        self.ends.truncate(self.ends.partition_point(|&end| end + LONGEST_PERIOD > now).min(MOST_REQUESTS as usize));
    }

    fn matters_at(&self, now: Duration) -> bool {
        let is_remembered = self.ends.front().is_some_and(|&end| end + LONGEST_PERIOD > now);
        is_remembered || self.paused_until > now || !self.waiting.is_empty() || !self.under_way.is_empty()
    }

    /// Returns when to look again, unless only an event can change anything.
    fn let_through(&mut self, now: Duration, has_a_predecessor: bool, turns: &mut Vec<(A, Turn)>) -> Option<Duration> {
        let pause = self.paused_until.saturating_sub(now);
        if pause > LONGEST_WAIT {
            let closed_millis = pause.as_millis() as u64;
            turns.extend(self.waiting.drain(..).map(|((_, id), _, answer)| (answer, Turn { id, closed_millis })));
        }
        self.lingering.retain(|rate, end| *end + rate.period > now);
        loop {
            let (_, own, _) = self.waiting.front()?;
            let of_others = self.under_way.values().flatten().chain(self.lingering.keys());
            let rates = BTreeSet::from_iter(own.iter().chain(of_others).copied());
            let due = rates.into_iter().try_fold(self.paused_until, |due, rate| {
                let first = if has_a_predecessor { rate.period } else { Duration::ZERO };
                Some(due.max(first).max(self.earliest_under(rate)?))
            });
            let Some(due) = due.filter(|&due| due <= now) else {
                return self.lingering.iter().map(|(rate, end)| *end + rate.period).chain(due).min();
            };
            let (ticket, rate, answer) = self.waiting.pop_front()?;
            self.under_way.insert(ticket, rate);
            self.last_start = Some(if now - due <= TIMER_SLACK { due } else { now });
            turns.push((answer, Turn { id: ticket.1, closed_millis: 0 }));
        }
    }

    /// None while all the requests of a period are under way.
    fn earliest_under(&self, Rate { requests, period }: Rate) -> Option<Duration> {
        let may_still_count = requests.checked_sub(self.under_way.len() + 1)?;
        let has_room = self.ends.get(may_still_count).map(|&end| end + period);
        let is_spaced = self.last_start.map(|start| start + period / requests as u32);
        Some(has_room.max(is_spaced).unwrap_or_default())
    }
}
