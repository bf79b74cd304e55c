//! What a campaign asks of its tests.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// The most likely that "false" may be when p >= theta + delta. Intervals have the level 1 - alpha.
    pub alpha: f64,
    /// The most likely that "true" may be when p <= theta - delta.
    pub beta: f64,
    /// Half the width of the region around theta in which either verdict is acceptable.
    pub delta: f64,
    /// Tests that are still open after this many runs stay undecided.
    pub max_runs: u64,
}

impl Default for Parameters {
    /// The cap is so far out that it takes nothing measurable from the chance of the right verdict.
    fn default() -> Self {
        Self { alpha: 0.05, beta: 0.05, delta: 0.01, max_runs: 100_000 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParameterError {
    /// The key to blame, such as `alpha`.
    pub key: &'static str,
    pub message: String,
}

impl Parameters {
    /// Smaller values would be lost in rounding.
    const SMALLEST: f64 = 1e-9;

    pub fn check(&self) -> Result<(), ParameterError> {
        for (key, value) in [("alpha", self.alpha), ("beta", self.beta), ("delta", self.delta)] {
            if !(Self::SMALLEST..0.5).contains(&value) {
                let message =
                    format!("{key} must be at least {:e} and below 0.5, not {value}", Self::SMALLEST);
                return Err(ParameterError { key, message });
            }
        }
        if self.max_runs == 0 {
            return Err(ParameterError { key: "max_runs", message: "max_runs must be at least 1".into() });
        }
        Ok(())
    }
}
