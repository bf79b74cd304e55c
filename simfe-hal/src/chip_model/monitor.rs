//! How a chip stores what its monitor hears.

use flatsat_core::mil1553::{Errors, Record, Status};
use flatsat_core::time::Time;

use super::memory::Memory;

/// Appends to the ring whose start, next and end addresses are at `list`.
fn append(memory: &mut Memory, list: u16, words: &[u16]) {
    for &word in words {
        let next = memory[list + 1];
        memory.store(next, word);
        memory[list + 1] = if next == memory[list + 2] { memory[list] } else { next.wrapping_add(1) };
    }
}

pub fn store(memory: &mut Memory, record: &Record<'_>) {
    let Some(parts) = record.parts().filter(|_| memory.bit(0, 8)) else { return };
    let command = parts.command.0;
    if memory.bit(0x100 + (command >> 9), (command >> 5 & 15) as u8) {
        return;
    }
    let config = memory[0x29];
    memory.require(config & 0xC372 == 0x0172, "only one kind of monitor stamp and start rule is modelled");

    let has_refusal = [parts.status, parts.receiver_status]
        .iter()
        .flatten()
        .any(|status| status.has(Status::MESSAGE_ERROR) && !matches!(command & 0x41F, 0x402 | 0x412));
    let causes = record.errors.bits() & !(Errors::MESSAGE.bits() | Errors::FORMAT.bits());
    let status = record.block_status() & !(1 << 12)
        | u16::from(causes != 0 || has_refusal) << 12
        | u16::from(memory.bit(0x29, 2)) << 15;

    let list = memory[0x2F];
    let words = &record.words[..record.words.len().min(36)];
    let (entry, data) = (memory[list + 1], memory[list + 5]);
    let [low, middle, high] = memory.monitor_time(record.start + Time::from_nanos(3500));
    append(memory, list + 4, &words[1..]);
    append(
        memory,
        list,
        &[low, middle, high, status, record.gap_word(), 2 * words.len() as u16, data, command],
    );
    (memory[0x30], memory[0x31]) = (memory[list + 1], entry);
    memory.monitor_interrupt(1 << 3 | u16::from(causes != 0) << 4, entry + 3);
}
