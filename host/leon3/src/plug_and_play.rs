//! GRLIB's plug and play tables. They are ROM, so reads of any width agree.

use flatsat_bench::SettingError;
use flatsat_sparc::Memory;

use crate::amba::Slot;

const AHB_MASTERS: u32 = 0xFFFF_F000;
const AHB_SLAVES: u32 = 0xFFFF_F800;
/// From the bridge's address.
const APB_SLAVES: u32 = 0xF_F000;
const TABLE_BYTES: u64 = 0x1000;
const BRIDGE_AREA: u32 = 0xFFF0_0000;
const APB_RECORDS: usize = 16;
const AHB_RECORDS: usize = 64;
const LEON3: u32 = 0x0100_3000;
const APB_BRIDGE: u32 = 0x0100_6000;
const APB_IO: u32 = 1;
const AHB_MEMORY: u32 = 2;

/// A bank address register, for an area that is given in units of `1 << unit_bits` bytes.
fn bank(address: u32, bytes: u32, unit_bits: u32, kind: u32) -> u32 {
    let units = bytes.div_ceil(1 << unit_bits).next_power_of_two();
    (address >> unit_bits) << 20 | (!(units - 1) & 0xFFF) << 4 | kind
}

/// Lists the devices that have an identity, behind one APB bridge for each MiB that holds any.
pub fn install(slots: &[Slot], memory: &mut Memory) -> Result<(), SettingError> {
    let mut bridges: Vec<(u32, Vec<u32>)> = Vec::new();
    for slot in slots {
        let Some(identity) = slot.device.identity() else { continue };
        let refuse = |cause| Err(SettingError::new(format!("devices.{}.address", slot.name), cause));
        let area = slot.address & BRIDGE_AREA;
        let bridge = bridges.iter().position(|bridge| bridge.0 == area).unwrap_or_else(|| {
            bridges.push((area, Vec::new()));
            bridges.len() - 1
        });
        if !slot.address.is_multiple_of(0x100) {
            return refuse("plug and play can only list a multiple of 0x100");
        } else if bridges[bridge].1.len() == 2 * APB_RECORDS || bridges.len() == AHB_RECORDS {
            return refuse("plug and play lists at most 16 devices in one MiB, and 63 such areas");
        }
        let record = [identity & !0x1F | u32::from(slot.line), bank(slot.address, slot.span, 8, APB_IO)];
        bridges[bridge].1.extend(record);
    }
    let bridge_record = |&(area, _): &(u32, _)| [APB_BRIDGE, 0, 0, 0, bank(area, 1, 20, AHB_MEMORY), 0, 0, 0];
    let mut ahb = vec![0; (AHB_SLAVES - AHB_MASTERS) as usize / 4];
    ahb[0] = LEON3;
    ahb.extend(bridges.iter().flat_map(bridge_record));
    let tables = bridges.into_iter().map(|(area, records)| (area + APB_SLAVES, records));
    tables.chain([(AHB_MASTERS, ahb)]).try_for_each(|(address, words)| {
        let bytes: Vec<_> = words.into_iter().flat_map(u32::to_be_bytes).collect();
        let written = memory.map(address, TABLE_BYTES, false).and_then(|()| memory.write(address, &bytes));
        written.map_err(|error| SettingError::new("memory", format!("no room for plug and play: {error}")))
    })
}
