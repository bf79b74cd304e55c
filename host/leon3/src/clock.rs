//! Cycles and time. Each is computed from the whole of the other, so no error adds up.

use flatsat_kernel::Time;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    hertz: u64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { hertz: 40_000_000 }
    }
}

impl Clock {
    pub fn hertz(self) -> u64 {
        self.hertz
    }

    /// When a cycle begins.
    pub fn time_of(self, cycle: u64) -> Time {
        let rest = cycle % self.hertz * NANOS_PER_SECOND / self.hertz;
        Time::from_nanos((cycle / self.hertz).saturating_mul(NANOS_PER_SECOND).saturating_add(rest))
    }

    /// The first cycle that begins at or after `time`.
    pub fn cycle_at(self, time: Time) -> u64 {
        let nanos = time.as_nanos();
        nanos / NANOS_PER_SECOND * self.hertz
            + (nanos % NANOS_PER_SECOND * self.hertz).div_ceil(NANOS_PER_SECOND)
    }
}

impl<'de> Deserialize<'de> for Clock {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = toml::Value::deserialize(deserializer)?;
        let megahertz = given.as_str().and_then(|text| text.strip_suffix("MHz")?.trim().parse::<f64>().ok());
        match megahertz.filter(|megahertz| (1.0..=1000.0).contains(megahertz)) {
            Some(megahertz) => Ok(Self { hertz: (megahertz * 1e6).round() as u64 }),
            None => Err(D::Error::custom(format!("{given} is not a clock from \"1MHz\" to \"1000MHz\""))),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn each_cycle_has_an_instant_of_its_own(hertz in 1_000_000..=NANOS_PER_SECOND, cycle in 0..1u64 << 53) {
            let (clock, exact) = (Clock { hertz }, u128::from(cycle) * 1_000_000_000 / u128::from(hertz));
            let time = clock.time_of(cycle);
            prop_assert_eq!(u128::from(time.as_nanos()), exact);
            prop_assert_eq!((clock.cycle_at(time), clock.cycle_at(time + Time::from_nanos(1))), (cycle, cycle + 1));
        }
    }
}
