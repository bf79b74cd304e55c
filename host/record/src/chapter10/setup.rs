//! The setup record: TMATS text, made of `name:value;` items.

use std::collections::{BTreeMap, HashSet};

pub(super) const TIME_CHANNEL: u16 = 1;
/// A bench's buses take the channels from this one up.
pub const FIRST_BUS_CHANNEL: u16 = 2;
/// The setup record's channel-specific word: IRIG 106-07.
pub(super) const EDITION: u32 = 0x07;

/// A comment item that marks a recording as ours, followed by the version of our conventions.
const FORMAT_MARK: &str = "G\\COM:flatsat recording format ";
const FORMAT_VERSION: u32 = 1;
const MAX_NAME_CHARS: usize = 32;

/// TMATS has no escapes, so whatever could end an item or mislead a parser becomes `_`.
fn plain_name(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || "-_. ".contains(c) { c } else { '_' };
    name.trim().chars().take(MAX_NAME_CHARS).map(keep).collect()
}

/// Describes one time channel and a channel for each bus.
pub(super) fn compose(bus_names: &[String]) -> String {
    let mut text = format!(
        "G\\PN:flatsat;G\\106:07;{FORMAT_MARK}{FORMAT_VERSION};G\\DSI\\N:1;G\\DSI-1:BENCH;G\\DST-1:OTH;\
         R-1\\ID:BENCH;R-1\\RID:flatsat;R-1\\N:{};\
         R-1\\DSI-1:TIME;R-1\\TK1-1:{TIME_CHANNEL};R-1\\CHE-1:T;R-1\\CDT-1:TIMEIN;",
        bus_names.len() + 1
    );
    let mut taken = HashSet::from([String::new(), "TIME".to_owned()]);
    for (channel, name) in (FIRST_BUS_CHANNEL..).zip(bus_names) {
        // Names link the groups of a setup record, so they must differ.
        let mut name = plain_name(name);
        if !taken.insert(name.clone()) {
            name = format!("{name:.26}#{channel}");
        }
        let bus = channel - FIRST_BUS_CHANNEL + 1;
        text += &format!(
            "R-1\\DSI-{channel}:{name};R-1\\TK1-{channel}:{channel};R-1\\CHE-{channel}:T;\
             R-1\\CDT-{channel}:1553IN;R-1\\CDLN-{channel}:{name};\
             B-{bus}\\DLN:{name};B-{bus}\\NBS\\N:1;B-{bus}\\BID-1:00000000;B-{bus}\\BNA-1:{name};\
             B-{bus}\\BT-1:1553;"
        );
    }
    text.replace(';', ";\r\n")
}

/// What a reader takes from a setup record.
#[derive(Default)]
pub(super) struct Setup {
    /// Whether we wrote it, so that its counter marks simulated time zero.
    pub ours: bool,
    pub channel_names: BTreeMap<u16, String>,
}

impl Setup {
    pub fn parse(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text);
        let items = text.split(';').filter_map(|item| item.trim().split_once(':'));
        let items: BTreeMap<_, _> = items.filter(|(key, _)| key.starts_with("R-")).collect();
        let channel_name = |(key, channel): (&&str, &&str)| {
            let (recorder, index) = key.split_once("\\TK1-")?;
            let name = items.get(format!("{recorder}\\DSI-{index}").as_str())?;
            Some((channel.trim().parse().ok()?, name.trim().chars().filter(|c| !c.is_control()).collect()))
        };
        Self {
            ours: text.contains(FORMAT_MARK),
            channel_names: items.iter().filter_map(channel_name).collect(),
        }
    }
}
