//! The gates in virtual time, which counts milliseconds here.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::*;

const ORIGIN: &str = "http://service";
const UNLIMITED: u32 = 0;

struct Scene {
    gates: Gates<()>,
    now: u64,
}

impl Scene {
    fn new(has_a_predecessor: bool) -> Self {
        Self { gates: Gates::new(has_a_predecessor), now: 0 }
    }

    /// Each turn is another worker's.
    fn ask(&mut self, id: u64, requests_a_second: u32) {
        self.ask_of(ORIGIN, id, requests_a_second);
    }

    fn ask_of(&mut self, origin: &str, id: u64, requests: u32) {
        self.gates.handle_ask(id, AskTurn { id, origin: origin.into(), requests, period_nanos: 1_000_000_000 }, ());
    }

    fn end(&mut self, id: u64, pause_millis: u64) {
        self.gates.handle_end(Duration::from_millis(self.now), id, EndTurn { id, origin: ORIGIN.into(), pause_millis });
    }

    fn poll(&mut self) -> (Vec<Turn>, Option<u64>) {
        let (turns, due) = self.gates.poll(Duration::from_millis(self.now));
        (turns.into_iter().map(|((), turn)| turn).collect(), due.map(|due| due.as_nanos().div_ceil(1_000_000) as u64))
    }

    /// The turns that start until then, with their times. It looks only when it is told to.
    fn until(&mut self, end: u64) -> Vec<(u64, u64)> {
        let mut started = Vec::new();
        loop {
            let (turns, due) = self.poll();
            started.extend(turns.iter().map(|turn| (turn.id, self.now)));
            self.now = due.unwrap_or(end).min(end);
            if due.is_none_or(|due| due > end) {
                return started;
            }
        }
    }
}

#[test]
fn turns_are_evenly_spaced_and_each_counts_until_a_period_after_its_end() {
    let mut scene = Scene::new(false);
    (0..6).for_each(|id| scene.ask(id, 4));
    assert_eq!(scene.until(5_000), [(0, 0), (1, 250), (2, 500), (3, 750)]);
    scene.end(2, 0);
    assert_eq!(scene.until(7_000), [(4, 6_000)]);
    scene.gates.handle_loss(Duration::from_millis(7_000), 0);
    assert_eq!(scene.until(9_000), [(5, 8_000)]);
}

#[test]
fn a_turn_that_is_given_up_before_its_start_costs_nothing() {
    let mut scene = Scene::new(false);
    (0..4).for_each(|id| scene.ask(id, 2));
    assert_eq!(scene.until(100), [(0, 0)]);
    scene.end(1, 0);
    scene.gates.handle_loss(Duration::from_millis(100), 2);
    assert_eq!(scene.until(2_000), [(3, 500)]);
}

#[test]
fn a_new_leader_waits_one_period_and_counts_the_turns_of_the_last() {
    let mut scene = Scene::new(true);
    scene.ask(0, 1);
    scene.ask_of("http://another", 1, 1);
    scene.ask_of("http://unlimited", 2, UNLIMITED);
    assert_eq!(scene.until(300), [(2, 0)]);
    scene.end(99, 0);
    assert_eq!(scene.until(2_000), [(1, 1_000), (0, 1_300)]);
}

#[test]
fn campaigns_on_one_origin_keep_to_the_strictest_rate_while_it_is_in_use() {
    let mut scene = Scene::new(false);
    scene.ask(0, 2);
    (1..5).for_each(|id| scene.ask(id, UNLIMITED));
    assert_eq!(scene.until(3_000), [(0, 0), (1, 500)]);
    scene.end(0, 0);
    assert_eq!(scene.until(5_000), [(2, 4_000), (3, 4_000), (4, 4_000)]);
    (1..5).for_each(|id| scene.end(id, 0));
    scene.ask(5, 2);
    assert_eq!(scene.until(9_000), [(5, 6_000)]);
}

#[test]
fn a_pause_holds_everyone_and_a_long_one_refuses_them() {
    let mut scene = Scene::new(false);
    scene.end(0, 2_500);
    scene.end(1, 100);
    scene.ask(2, UNLIMITED);
    assert_eq!(scene.until(3_000), [(2, 2_500)]);
    scene.end(2, u64::MAX);
    scene.ask(3, UNLIMITED);
    assert_eq!(scene.poll(), (vec![Turn { id: 3, closed_millis: 3_600_000 }], None));
    scene.now += 3_600_000;
    scene.poll();
    assert!(scene.gates.by_origin.is_empty());
}

#[test]
fn no_delays_crowd_more_than_the_limit_into_a_period() {
    const LIMIT: usize = 7;
    for seed in 0..50u64 {
        let mut draws = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
        let mut delay = || {
            let mut bytes = [0; 2];
            draws.fill(&mut bytes);
            u64::from(bytes[0]) * if bytes[1] < 50 { 12 } else { u64::from(bytes[1] % 2) }
        };
        let (mut scene, mut arrivals, mut ends) = (Scene::new(false), Vec::new(), BinaryHeap::new());
        (0..12).for_each(|id| scene.ask(id, LIMIT as u32));
        while arrivals.len() < 300 {
            let (turns, due) = scene.poll();
            for Turn { id, .. } in turns {
                let arrival = scene.now + delay();
                arrivals.push(arrival);
                ends.push(Reverse((arrival + delay(), id)));
            }
            scene.now = ends.peek().map(|Reverse((end, _))| *end).into_iter().chain(due).min().unwrap();
            if let Some(&Reverse((_, id))) = ends.peek().filter(|Reverse((end, _))| *end == scene.now) {
                ends.pop();
                scene.end(id, 0);
                scene.ask(id, LIMIT as u32);
            }
        }
        arrivals.sort_unstable();
        assert!(arrivals.windows(LIMIT + 1).all(|run| run[LIMIT] - run[0] >= 1_000), "seed {seed}");
    }
}
