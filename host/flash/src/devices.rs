//! The debug probes and serial ports of this machine.

use probe_rs::probe::list::{Accessibility, Lister};
use probe_rs::probe::{DebugProbeError, DebugProbeInfo, Probe};
use serialport::SerialPortType;

use crate::FlashError;

#[derive(Debug)]
pub struct ProbeEntry {
    /// `VID:PID`, and `:SERIAL` if it has a serial number.
    pub id: String,
    pub name: String,
    /// Whether this user may open it.
    pub is_permitted: bool,
}

pub struct SerialPortEntry {
    pub path: String,
    pub description: String,
}

pub fn probes() -> Vec<ProbeEntry> {
    attached().0
}

fn attached() -> (Vec<ProbeEntry>, Vec<DebugProbeInfo>) {
    let probes = Lister::new().list_all_with_access().into_iter().map(|probe| {
        let DebugProbeInfo { vendor_id, product_id, serial_number, identifier, .. } = &probe.info;
        let serial = serial_number.as_ref().map(|serial| format!(":{serial}")).unwrap_or_default();
        let entry = ProbeEntry {
            id: format!("{vendor_id:04x}:{product_id:04x}{serial}"),
            name: identifier.clone(),
            is_permitted: probe.accessibility == Accessibility::Accessible,
        };
        (entry, probe.info)
    });
    probes.unzip()
}

pub fn serial_ports() -> Result<Vec<SerialPortEntry>, serialport::Error> {
    let entry = |port: serialport::SerialPortInfo| SerialPortEntry {
        path: port.port_name,
        description: match port.port_type {
            SerialPortType::UsbPort(usb) => {
                format!("USB {:04x}:{:04x} {}", usb.vid, usb.pid, usb.product.unwrap_or_default())
            }
            _ => String::new(),
        },
    };
    let mut ports: Vec<_> = serialport::available_ports()?.into_iter().map(entry).collect();
    ports.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(ports)
}

pub(crate) fn open_probe(wanted: Option<&str>) -> Result<Probe, FlashError> {
    let (entries, probes) = attached();
    let index = choose(&entries, wanted)?;
    let failed = |source: DebugProbeError| FlashError::Open { probe: entries[index].id.clone(), source };
    probes[index].open().map_err(failed)
}

/// The only probe whose id begins with `wanted`. A whole id is never taken for the start of another.
fn choose(probes: &[ProbeEntry], wanted: Option<&str>) -> Result<usize, FlashError> {
    let wanted = wanted.unwrap_or_default();
    let matching = |test: fn(&str, &str) -> bool| -> Vec<usize> {
        (0..probes.len()).filter(|&index| test(&probes[index].id, wanted)).collect()
    };
    let mut found = matching(|id, wanted| id == wanted);
    if found.is_empty() {
        found = matching(|id, wanted| id.starts_with(wanted));
    }
    let list = || probes.iter().map(|probe| format!("\n  {}  {}", probe.id, probe.name)).collect();
    match found[..] {
        [] if probes.is_empty() => Err(FlashError::NoProbe),
        [] => Err(FlashError::UnknownProbe { wanted: wanted.into(), list: list() }),
        [index] if probes[index].is_permitted => Ok(index),
        [index] => Err(FlashError::Forbidden(probes[index].id.clone())),
        _ => Err(FlashError::SeveralProbes { list: list() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(ids: &[&str], wanted: Option<&str>) -> Result<usize, String> {
        let probe = |id: &&str| ProbeEntry {
            id: id.to_string(),
            name: "ST-Link".into(),
            is_permitted: !id.ends_with("locked"),
        };
        choose(&ids.iter().map(probe).collect::<Vec<_>>(), wanted).map_err(|error| error.to_string())
    }

    #[test]
    fn a_probe_is_chosen_only_when_no_other_can_be_meant() {
        let three = ["0483:3748:A1", "0483:3748:A12", "1366:0101"];
        assert_eq!(chosen(&three[..1], None), Ok(0));
        assert_eq!(chosen(&three, Some("0483:3748:A1")), Ok(0));
        assert_eq!(chosen(&three, Some("1366")), Ok(2));
        for wanted in [None, Some("0483:3748")] {
            let error = chosen(&three, wanted).unwrap_err();
            assert!(error.contains("--probe") && error.contains("0483:3748:A12  ST-Link"), "{error}");
        }
    }

    #[test]
    fn a_missing_or_forbidden_probe_gets_advice() {
        assert!(chosen(&[], None).unwrap_err().contains("plug in"));
        assert!(chosen(&["1366:0101"], Some("0483")).unwrap_err().contains("1366:0101"));
        assert!(chosen(&["0483:3748:locked"], None).unwrap_err().contains("udev"));
    }
}
