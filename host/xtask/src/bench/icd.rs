//! Decoding a large recording to engineering units, beside pychapter10 merely reading one.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::lab::{Lab, RECORDING, output};
use super::table::{Row, Target};
use super::usage::Usage;

const LARGE_BYTES: u64 = 1_000_000_000;
const SHORT_SECONDS: u64 = 100;
const SHORT: &str = "short.c10";
const TABLE: &str = "signals.csv";

const HEADER: &str = "name,terminal,subaddress,direction,word (from 1),bits (msb 0),type,order,scale,states";
/// Each message's signals, from `word` on.
const SIGNALS: [&str; 16] = [
    "1,,unsigned",
    "2,,signed",
    "3,,signed,,0.01",
    "4,,signed,,0.0054931640625",
    "5,0..11,unsigned,,0.125",
    "5,12,flag",
    "5,13,flag",
    "5,14..15,enum,,,0=off|1=idle|2=run|3=test",
    "6..7,,float32,high first",
    "8..9,,1750a32,high first",
    "10..12,,1750a48,high first",
    "13..16,,float64,low first",
    "17..18,,signed,high first,0.001",
    "19..20,,unsigned,low first",
    "21,0..2,bcd",
    "22,,signed,,0.1",
];

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let bench = lab.demo("busload")?;
    fill_messages(lab, &bench)?;
    fs::write(lab.path(TABLE), table())?;
    let record = |seconds: u64| lab.run(&[], &format!("{bench} --local --for {seconds}s"));
    let decode = |launcher: &[&str], file| lab.launch(launcher, &format!("bus dump {file} --icd {TABLE}"));

    let short_messages = record(SHORT_SECONDS)?.bus_messages as usize;
    fs::rename(lab.path(RECORDING), lab.path(SHORT))?;
    let csv = String::from_utf8(output(decode(&[], SHORT))?)?;
    let cells = csv.lines().skip(1).flat_map(|row| row.split(',').skip(1));
    let cells = cells.filter(|cell| !cell.is_empty()).count();
    ensure!(cells == short_messages * SIGNALS.len(), "{short_messages} messages gave {cells} values");
    let seconds = (SHORT_SECONDS * LARGE_BYTES).div_ceil(fs::metadata(lab.path(SHORT))?.len());
    let values = record(seconds)?.bus_messages * SIGNALS.len() as u64;

    let [ours, theirs, peak] = lab.medians(|| {
        let (done, usage) = Usage::of(|launcher| {
            Ok(Command::from(decode(launcher, RECORDING)).stdout(Stdio::null()).output()?)
        })?;
        let rate = values as f64 / usage.wall_s;
        let said = String::from_utf8_lossy(&done.stderr);
        ensure!(
            said.starts_with(&format!("Decoded {values} values")),
            "{values} values were sent, but: {said}"
        );
        let peer = lab.pychapter10(SHORT)?;
        Ok([rate, peer.messages_per_s, usage.peak_mib()])
    })?;
    let work = format!("`bus dump --icd` on {:.1} GB", fs::metadata(lab.path(RECORDING))?.len() as f64 / 1e9);
    let rate = format!(
        "{work}, cached, {} signals a message, output discarded (the peer in messages/s, on a shorter run)",
        SIGNALS.len()
    );
    Ok(vec![
        Row::new(rate, ours, "values/s", Target::AtLeast(100.0)).beside("pychapter10", theirs),
        Row::new(format!("{work}, peak memory"), peak, "MiB", Target::Under(64.0)),
    ])
}

/// The demo sends mostly zeros, which are quicker to print than measurements.
fn fill_messages(lab: &Lab, bench: &str) -> Result<()> {
    let words: String = (1..=30_u16).map(|word| format!("{}, ", word.wrapping_mul(40503))).collect();
    let text = fs::read_to_string(lab.path(bench))?;
    ensure!(text.matches("data = [").count() == 60, "the demo no longer has data for 60 messages");
    Ok(fs::write(lab.path(bench), text.replace("data = [", &format!("data = [{words}")))?)
}

fn table() -> String {
    let mut table = format!("{HEADER}\n");
    for terminal in 1..=30 {
        for (subaddress, direction) in [(1, "receive"), (2, "transmit")] {
            for (index, signal) in SIGNALS.iter().enumerate() {
                table += &format!(
                    "rt{terminal}_{direction}_{index},{terminal},{subaddress},{direction},{signal}\n"
                );
            }
        }
    }
    table
}
