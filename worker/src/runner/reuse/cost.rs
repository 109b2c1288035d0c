//! What a call of the target costs, which decides whether the cache is worth asking.

use std::time::Duration;

/// Before this many calls, one quick answer could be an exception.
const ENOUGH_CALLS: u64 = 8;
/// The weight that the past keeps at each batch.
const DECAY: f64 = 0.9;

#[derive(Default)]
pub(super) struct Cost {
    seconds: f64,
    weight: f64,
    calls: u64,
}

impl Cost {
    pub(super) fn observe(&mut self, calls: usize, took: Duration) {
        if calls > 0 {
            self.seconds = self.seconds * DECAY + took.as_secs_f64();
            self.weight = self.weight * DECAY + calls as f64;
            self.calls += calls as u64;
        }
    }

    /// Zero while nothing is known.
    pub(super) fn of_a_call(&self) -> Duration {
        Duration::try_from_secs_f64(self.seconds / self.weight).unwrap_or_default()
    }

    pub(super) fn may_reach(&self, threshold: Duration) -> bool {
        self.calls < ENOUGH_CALLS || self.of_a_call() >= threshold
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cost_follows_the_target_down_after_a_slow_start_and_up_again() {
        let (mut cost, threshold) = (Cost::default(), Duration::from_millis(2));
        assert!(cost.may_reach(threshold) && cost.of_a_call().is_zero());
        cost.observe(1, Duration::from_secs(1));
        cost.observe(20, Duration::from_micros(20));
        assert!(cost.may_reach(threshold));
        cost.observe(1_000, Duration::from_millis(1));
        assert!(!cost.may_reach(threshold));
        (0..20).for_each(|_| cost.observe(1, Duration::from_millis(50)));
        assert!(cost.may_reach(threshold));
    }
}
