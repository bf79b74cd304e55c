//! Periodic counters, beside the same under SystemC.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::Lab;
use super::table::{Row, SKIPPED, Target};

struct Shape {
    /// As SystemC's program knows it.
    name: &'static str,
    description: &'static str,
    /// The period and phase of a counter, in microseconds, from its number.
    timing: fn(u64) -> (u64, u64),
}

const SAME: Shape = Shape { name: "same", description: "at 1 ms, same instant", timing: |_| (1000, 0) };
const STAGGERED: Shape =
    Shape { name: "staggered", description: "at 1 ms, 1 µs apart", timing: |number| (1000, number % 1000) };
const MIXED: Shape =
    Shape { name: "mixed", description: "with different periods", timing: |number| (1000 + 7 * number, 0) };

#[derive(Deserialize)]
struct SystemC {
    calls: u64,
    calls_per_s: f64,
}

/// One way of writing the counter.
pub struct Counter {
    pub plural: &'static str,
    /// Its lines of the bench file, without the period and phase.
    pub keys: &'static str,
    pub target: Target,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let keys = "kind = 'signal.counter'";
    in_all_shapes(lab, &Counter { plural: "counters", keys, target: Target::AtLeast(3.0) })
}

pub fn in_all_shapes(lab: &Lab, counter: &Counter) -> Result<Vec<Row>> {
    [(100, SAME, 200), (100, STAGGERED, 200), (100, MIXED, 200), (10_000, MIXED, 20)]
        .iter()
        .map(|(counters, shape, seconds)| compare(lab, counter, *counters, shape, *seconds))
        .collect()
}

fn compare(lab: &Lab, counter: &Counter, counters: u64, shape: &Shape, seconds: u64) -> Result<Row> {
    let &Counter { plural, keys, target } = counter;
    let (mut bench, mut due) = (String::new(), 0);
    for number in 0..counters {
        let (period, phase) = (shape.timing)(number);
        bench += &format!("[models.m{number}]\n{keys}\nperiod = '{period}us'\nphase = '{phase}us'\n");
        due += (seconds * 1_000_000 - phase).div_ceil(period);
    }
    lab.workspace.shell.write_file("counters.toml", bench)?;

    let [ours, theirs] = lab.medians(|| {
        let run = lab.run(&[], &format!("counters.toml --for {seconds}s --no-record"))?;
        let (events, counted) = (run.events, run.counted());
        ensure!(
            events == due && counted == due,
            "{due} calls were due: {events} events counted to {counted}"
        );
        let peer: Option<SystemC> =
            lab.peer("systemc-counters", &format!("{counters} {} {seconds}", shape.name))?;
        if let Some(SystemC { calls, .. }) = peer {
            ensure!(calls == events, "SystemC made {calls} calls, and flatsat {events}");
        }
        Ok([events as f64 / run.wall_s, peer.map_or(SKIPPED, |peer| peer.calls_per_s)])
    })?;
    let work = format!("{counters} {plural} {}", shape.description);
    Ok(Row::new(work, ours, "calls/s", target).beside("SystemC", theirs))
}
