//! Wald's sequential probability ratio test for one threshold.

use libm::{log, log1p};

use super::{Parameters, Verdict};

/// Tests p >= theta + delta ("true") against p <= theta - delta ("false").
///
/// The logarithm of the likelihood ratio is worked out from the counts each time, so nothing underflows and
/// no rounding error builds up. `libm` makes it the same on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Wald {
    /// Evidence for "true" in one success; infinite if theta - delta is clamped to 0.
    per_success: f64,
    /// Evidence for "false" in one failure; infinite if theta + delta is clamped to 1.
    per_failure: f64,
    true_at: f64,
    false_at: f64,
}

impl Wald {
    /// The parameters must have passed [`Parameters::check`], and theta be from 0 to 1.
    pub fn new(theta: f64, &Parameters { alpha, beta, delta, .. }: &Parameters) -> Self {
        let (high, low) = ((theta + delta).min(1.0), (theta - delta).max(0.0));
        let per_success = log(high) - log(low);
        let per_failure = log1p(-low) - log1p(-high);

        // Wald's bounds keep only the sum of the errors within alpha + beta. With many like steps and equal
        // risks, each error gets its half. A long step overshoots its bound and makes one error rarer, and the
        // other grows towards alpha / (1 - beta). The bounds 1 / alpha and 1 / beta always hold each error
        // (Ville's inequality), for a few more runs.
        let (short, long) = (per_success.min(per_failure), per_success.max(per_failure));
        let odds = (1.0 - alpha) / alpha;
        let is_even = alpha == beta && short * odds >= 2.0 * long && 10.0 * long <= log(odds);
        let power = if is_even { 1.0 - alpha } else { 1.0 };
        // Every probability is at least 0, which takes no evidence.
        let true_at = if theta == 0.0 { f64::NEG_INFINITY } else { log(power / beta) };
        Self { per_success, per_failure, true_at, false_at: log(power / alpha) }
    }

    /// The verdict of a test that has not stopped before reaching these counts.
    pub fn verdict(&self, successes: u64, failures: u64) -> Verdict {
        let weigh = |count: u64, each: f64| if count == 0 { 0.0 } else { count as f64 * each };
        let evidence = weigh(successes, self.per_success) - weigh(failures, self.per_failure);
        if evidence >= self.true_at {
            Verdict::True
        } else if -evidence >= self.false_at {
            Verdict::False
        } else {
            Verdict::Undecided
        }
    }
}
