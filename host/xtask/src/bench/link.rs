//! Remote routine calls over loopback, beside omniORB's.

use anyhow::Result;
use serde::Deserialize;

use super::lab::{Lab, json};
use super::table::{Row, SKIPPED, Target};

#[derive(Deserialize)]
struct Calls {
    p50_us: f64,
    calls_per_s: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let [our_latency, their_latency, our_rate, their_rate] = lab.medians(|| {
        let ours: Calls = json(lab.flatsat("link test --json"))?;
        let theirs =
            lab.peer("omniorb-call", "30000 68")?.unwrap_or(Calls { p50_us: SKIPPED, calls_per_s: SKIPPED });
        Ok([ours.p50_us, theirs.p50_us, ours.calls_per_s, theirs.calls_per_s])
    })?;
    Ok(vec![
        Row::new("Remote routine call, 68 bytes, median", our_latency, "µs", Target::AtMost(1.0 / 3.0))
            .beside("omniORB", their_latency),
        Row::new("Pipelined remote calls", our_rate, "calls/s", Target::AtLeast(50.0))
            .beside("omniORB", their_rate),
    ])
}
