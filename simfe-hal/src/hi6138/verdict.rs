//! What a record means for one terminal.
//!
//! The chip's terminal overwrites its account of a failed message with the next one, and its data would
//! cross the SPI bus a second time. The monitor's record has the same facts, the terminal's answer included.

use flatsat_core::mil1553::{Command, Errors, Handled, ModeCode, Record, Status, TerminalConfig, Verdict};

/// The terminal's part in `record`; none if it had none, or gave no sign of having heard.
pub fn handled<'a>(
    record: &Record<'a>,
    config: &TerminalConfig,
    is_busy: bool,
    is_legal: impl Fn(Command) -> bool,
) -> Option<Handled<'a>> {
    let parts = record.parts()?;
    let (command, status) = match parts.transmit_command {
        Some(second) if second.address() == config.address => (second, parts.status),
        Some(_) => (parts.command, parts.receiver_status),
        None => (parts.command, parts.status),
    };
    if command.address() != config.address && !(command.is_broadcast() && config.accepts_broadcast) {
        return None;
    }
    let receives = !command.is_transmit();
    let rt_to_rt = record.rt_to_rt && receives;
    let has = |error| record.errors.contains(error);
    let moves_data =
        matches!(command.mode_code(), None | Some(ModeCode::TransmitVector | ModeCode::TransmitBuiltInTest));
    let verdict = if !receives && status.is_none() && record.errors.any() {
        return None;
    } else if receives && (has(Errors::INVALID_WORD) || has(Errors::SYNC)) {
        Verdict::InvalidWord
    } else if rt_to_rt && (parts.status.is_none() || has(Errors::FORMAT)) {
        Verdict::RtToRt
    } else if receives && (parts.data.len() != command.data_words() || has(Errors::FORMAT)) {
        Verdict::WordCount
    } else if status.is_none() && !command.is_broadcast() {
        return None;
    } else if !is_legal(command) {
        Verdict::Illegal
    } else if moves_data && status.map_or(is_busy, |status| status.has(Status::BUSY)) {
        Verdict::Busy
    } else {
        Verdict::Done
    };
    let data = if receives && verdict == Verdict::Done { parts.data } else { &[] };
    Some(Handled { command, bus: record.bus, rt_to_rt, verdict, data })
}
