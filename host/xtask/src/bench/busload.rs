//! A nearly full bus, with and without recording.

use anyhow::{Result, ensure};

use super::lab::{Lab, RECORDING, Stats, json};
use super::table::{Row, Target};

/// A command word, 32 data words and a status word, at 20 µs each.
const MESSAGE_SECONDS: f64 = 34.0 * 20e-6;

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let arguments = format!("{} --local --for 2000s", lab.demo("busload")?);
    let [load, plain, recording] = lab.medians(|| {
        let plain = lab.run(&[], &format!("{arguments} --no-record"))?;
        let recorded = lab.run(&[], &arguments)?;
        let Stats { messages, errors } = json(lab.flatsat(&format!("bus stats {RECORDING} --json")))?;
        let sent = [plain.bus_messages, recorded.bus_messages];
        ensure!(sent == [messages; 2], "the runs sent {sent:?} messages, but {messages} were recorded");
        ensure!(errors == 0, "{errors} messages had errors");
        let load = 100.0 * messages as f64 * MESSAGE_SECONDS / plain.sim_s;
        Ok([load, plain.sim_s / plain.wall_s, recorded.sim_s / recorded.wall_s])
    })?;
    Ok(vec![
        Row::new("`busload`, time with a word on the bus", load, "%", Target::AtLeast(90.0)),
        Row::new("`busload`, local", plain, "x real time", Target::AtLeast(3000.0)),
        Row::new("`busload`, local, recording", recording, "x real time", Target::AtLeast(1000.0)),
    ])
}
