//! How one clock reads on another, from readings that arrive after an unknown delay.

use flatsat_core::time::Time;

/// Far beyond any crystal. It bounds the harm that a short, jittery history can do.
const MAX_DRIFT: f64 = 1e-3;
/// Older readings are forgotten, so that drift can change with temperature.
const MEMORY_NANOS: f64 = 60e9;
const MAX_CORNERS: usize = 256;

/// The other clock, and how far this one was ahead of it on arrival, in nanoseconds.
type Reading = (f64, f64);

/// Delays only ever add, so the truth lies along the lower edge of the readings. This follows the side of
/// their lower convex hull at the middle of the history. The shortest delay stays in the offset.
#[derive(Clone, Debug, Default)]
pub struct ClockEstimate {
    hull: Vec<Reading>,
    /// The hull of the latest readings, which takes over once it spans half the memory.
    successor: Vec<Reading>,
    drift: f64,
    offset: f64,
}

fn slope(from: Reading, to: Reading) -> f64 {
    (to.1 - from.1) / (to.0 - from.0)
}

fn extend(hull: &mut Vec<Reading>, new: Reading) {
    while let &[.., before, last] = hull.as_slice()
        && slope(before, last) >= slope(last, new)
    {
        hull.pop();
    }
    if hull.len() == MAX_CORNERS {
        hull.remove(1);
    }
    hull.push(new);
}

fn nanos(time: Time) -> f64 {
    time.as_nanos() as f64
}

impl ClockEstimate {
    /// The other clock read `there`, and the news came at `here`.
    pub fn observe(&mut self, there: Time, here: Time) {
        let new = (nanos(there), nanos(here) - nanos(there));
        if self.hull.last().is_some_and(|last| last.0 >= new.0) {
            return;
        }
        extend(&mut self.hull, new);
        extend(&mut self.successor, new);
        if new.0 - self.successor[0].0 > MEMORY_NANOS / 2.0 {
            self.hull = std::mem::take(&mut self.successor);
        }
        let (hull, middle) = (&self.hull, f64::midpoint(self.hull[0].0, new.0));
        let after = hull.partition_point(|corner| corner.0 < middle);
        if after > 0 {
            self.drift = slope(hull[after - 1], hull[after]).clamp(-MAX_DRIFT, MAX_DRIFT);
        }
        self.offset = hull.iter().map(|(at, ahead)| ahead - self.drift * at).fold(f64::INFINITY, f64::min);
    }

    pub fn is_known(&self) -> bool {
        !self.hull.is_empty()
    }

    /// How much faster this clock runs than the other, as a fraction.
    pub fn drift(&self) -> f64 {
        self.drift
    }

    /// What this clock reads when the other reads `there`, in nanoseconds.
    pub fn here(&self, there: f64) -> f64 {
        there + self.drift * there + self.offset
    }

    pub fn there(&self, here: f64) -> f64 {
        (here - self.offset) / (1.0 + self.drift)
    }
}

/// The bench's time and a board's, joined through the host's clock.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeBase {
    pub board: ClockEstimate,
    pub bench: ClockEstimate,
    /// How far the board's world runs behind simulated time.
    pub lead: Time,
}

impl TimeBase {
    pub fn to_board(&self, bench: Time) -> Time {
        let host = self.bench.here(nanos(bench)) + nanos(self.lead);
        if bench == Time::MAX { bench } else { Time::from_nanos(self.board.there(host).round() as u64) }
    }

    /// None for a time before the run.
    pub fn to_bench(&self, board: Time) -> Option<Time> {
        /// What the estimates may be out by, for something at the very start.
        const DOUBT_NANOS: f64 = 1e6;
        let bench = self.bench.there(self.board.here(nanos(board)) - nanos(self.lead));
        (self.bench.is_known() && bench > -DOUBT_NANOS).then(|| Time::from_nanos(bench.round() as u64))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            failure_persistence: None,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        /// Readings come every 10 ms for 20 s, late by 0.2 to 2.2 ms, and with stalls of 50 ms more.
        #[test]
        fn a_known_clock_is_found_through_jitter(
            origin in 0u64..1_000_000_000_000_000,
            ppm in -200.0f64..200.0,
            jitter in prop::collection::vec((0u64..2_000_000, 0u8..20), 2000),
        ) {
            let truth = |there: u64| 5e9 + (there - origin) as f64 * (1.0 + ppm * 1e-6);
            let mut estimate = ClockEstimate::default();
            for (step, (late, dice)) in (0..).zip(jitter) {
                let there = origin + step * 10_000_000;
                let delay = 200_000 + late + if dice == 0 { 50_000_000 } else { 0 };
                estimate.observe(Time::from_nanos(there), Time::from_nanos(truth(there) as u64 + delay));
            }
            let end = origin + 20_000_000_000;
            prop_assert!((estimate.drift() * 1e6 - ppm).abs() < 5.0, "{}", estimate.drift());
            prop_assert!((estimate.here(end as f64) - truth(end) - 200_000.0).abs() < 50_000.0);
            prop_assert!((estimate.there(estimate.here(end as f64)) - end as f64).abs() < 2.0);
        }
    }

    #[test]
    fn a_change_of_drift_is_followed() {
        for (before, after) in [(50e-6, -50e-6), (-50e-6, 50e-6)] {
            let (mut estimate, mut here) = (ClockEstimate::default(), 0.0);
            for step in 0..40_000 {
                here += 1e7 * (1.0 + if step < 20_000 { before } else { after });
                estimate.observe(Time::from_millis(10 * step), Time::from_nanos(here as u64));
            }
            assert!((estimate.drift() - after).abs() < 1e-6, "{} is not {after}", estimate.drift());
        }
    }
}
