//! Storing and restoring the `obsw` bench at its end, when it has touched the most memory.

use anyhow::{Result, ensure};

use super::lab::{Lab, OUT};
use super::table::{Row, Target};

const MIB: f64 = (1 << 20) as f64;

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let bench = format!("{} --spawn --no-record", lab.demo("obsw")?);
    let whole = lab.run(&[], &format!("{bench} --store end.state"))?;
    lab.require_pictures()?;
    // The guest has written at least its last picture: a PNG has its width and height here.
    let picture = std::fs::read(lab.path(&format!("{OUT}/images/mars.png")))?;
    let sides = picture[16..24].as_chunks().0.iter().map(|&side| f64::from(u32::from_be_bytes(side)));
    let touched = 3.0 * sides.product::<f64>() / MIB;
    let size = lab.path("end.state").metadata()?.len() as f64 / MIB;

    // These runs have no time left, so their wall time is that of starting the models and of the states.
    let resume = format!("{bench} --for {:.9}s --restore end.state", whole.sim_s);
    let [restore, both] = lab.medians(|| {
        let runs = [lab.run(&[], &resume)?, lab.run(&[], &format!("{resume} --store again.state"))?];
        let is_resumed = |run: &super::lab::Summary| run.bus_messages == whole.bus_messages;
        ensure!(runs.iter().all(is_resumed), "the restored bench is not the one that was stored");
        Ok(runs.map(|run| run.wall_s * 1e3))
    })?;
    Ok(vec![
        Row::new("`obsw`, restoring in a new process", restore, "ms", Target::Under(50.0)),
        Row::new("`obsw`, restoring and then storing", both, "ms", Target::Under(50.0)),
        Row::new("`obsw`, the stored state", size, "MiB", Target::AtMost(1.0))
            .beside("one picture and 1 MiB", touched + 1.0),
    ])
}
