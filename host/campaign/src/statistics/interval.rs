//! An interval that stays valid whenever and why ever the runs stop.

use libm::{lgamma, log, log1p};

/// Every p with (n + 1) C(n, k) p^k (1 - p)^(n - k) > alpha, for k successes in n runs.
///
/// With probability at least 1 - alpha the true p is inside at every n at once: the inverse of the left side
/// is a martingale that starts at 1.
pub fn confidence_sequence(successes: u64, failures: u64, alpha: f64) -> [f64; 2] {
    [lower_limit(successes, failures, alpha), 1.0 - lower_limit(failures, successes, alpha)]
}

fn lower_limit(successes: u64, failures: u64, alpha: f64) -> f64 {
    if successes == 0 {
        return 0.0;
    }
    let (k, f) = (successes as f64, failures as f64);
    let floor = log(alpha) - lgamma(k + f + 2.0) + lgamma(k + 1.0) + lgamma(f + 1.0);
    let (mut outside, mut inside) = (0.0, k / (k + f));
    // Fewer halvings than a mantissa has bits, so that p never becomes 1.
    for _ in 0..50 {
        let p = f64::midpoint(outside, inside);
        if k * log(p) + f * log1p(-p) > floor {
            inside = p;
        } else {
            outside = p;
        }
    }
    outside
}
