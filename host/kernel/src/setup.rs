//! What every process of a bench must agree on before it builds a model.

use jiff::{SignedDuration, Timestamp};
use rand_xoshiro::rand_core::SeedableRng;
use sha2::{Digest, Sha256};

use crate::Time;

/// A model's own stream of random numbers.
pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub seed: u64,
    /// The date and time at which the run starts.
    pub epoch: Timestamp,
    /// The zero of mission time.
    pub mission_start: Timestamp,
}

impl Default for Setup {
    fn default() -> Self {
        let noon_2000 = Timestamp::constant(946_728_000, 0);
        Self { seed: 0, epoch: noon_2000, mission_start: noon_2000 }
    }
}

impl Setup {
    pub fn epoch_time(&self, time: Time) -> Timestamp {
        self.epoch.checked_add(std::time::Duration::from(time)).unwrap_or(Timestamp::MAX)
    }

    pub fn mission_time(&self, time: Time) -> SignedDuration {
        self.epoch_time(time).duration_since(self.mission_start)
    }

    pub(crate) fn random(&self, name: &[&str]) -> Random {
        let seeded = Sha256::new().chain_update(self.seed.to_le_bytes());
        Random::from_seed(name.iter().fold(seeded, Sha256::chain_update).finalize().into())
    }
}
