//! The interface tables that a bench's models use.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use flatsat_bench::Plan;
use flatsat_bus::BUSES;
use flatsat_icd::{Icd, MAX_TABLE_BYTES};
use flatsat_kernel::Description;
use flatsat_record::chapter10::FIRST_BUS_CHANNEL;

pub struct Table {
    pub channel: u16,
    pub icd: Icd,
}

/// A table that only a node has is left out, and its messages show as words.
pub fn of_bench(plan: &Plan, shop: &[Description], buses: &[String]) -> Vec<Table> {
    let models: Vec<_> = plan.models.iter().filter(|model| model.kind.starts_with("icd.")).collect();
    let settings = if models.is_empty() { Default::default() } else { plan.decisive_settings() };
    let uses = models.iter().filter_map(|model| {
        let file: toml::Value = settings.get(&format!("models.{}.table", model.name))?.parse().ok()?;
        let ports = &shop.iter().find(|description| description.name == model.name)?.ports;
        let bus = ports.iter().find(|port| port.section == BUSES.section)?.target.as_ref();
        let (channel, _) =
            (FIRST_BUS_CHANNEL..).zip(buses).find(|(_, name)| bus.is_none_or(|bus| bus == *name))?;
        Some((channel, file.as_str()?.to_owned()))
    });
    let read = |(channel, name): (u16, String)| {
        let is_overridden =
            plan.overrides.iter().any(|set| set.key.ends_with(".table") && set.value.contains(&name));
        let bytes =
            plan.source.files.get(Path::new(&name)).filter(|_| !is_overridden).cloned().or_else(|| {
                let (file, mut bytes) = (File::open(plan.source.folder.join(&name)).ok()?, Vec::new());
                file.take(MAX_TABLE_BYTES as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes)
            })?;
        Some(Table { channel, icd: Icd::parse(&name, &bytes).ok()? })
    };
    uses.collect::<BTreeSet<_>>().into_iter().filter_map(read).collect()
}
