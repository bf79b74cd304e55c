//! `ace`: the DDC ACE as a MIL-STD-1553B bus controller, as `docs/ace.md` describes it.

mod bits;
mod block;
mod chip;
mod ram;
mod sequencer;
#[cfg(test)]
mod tests;
mod time_tag;

use std::fmt::Display;

use flatsat_bench::SettingError;
use flatsat_bus::{ControllerPort, ControllerSpec};
use flatsat_kernel::{Entry, Fault, Level, Time, ValueRef, pack, unpack};
use flatsat_sparc::Memory;
use serde::Deserialize;

use self::bits::register;
use self::chip::{Chip, TIMEOUTS};
use self::ram::{Layout, Ram};
use crate::clock::Clock;
use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AceSettings {
    bus: Option<String>,
    ram: u32,
    ram_words: Option<u32>,
    stride: Option<u32>,
    half: Option<Half>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Half {
    Low,
    High,
}

struct Ace {
    name: String,
    chip: Chip,
    layout: Layout,
    clock: Clock,
    port: ControllerPort,
    /// What the bus was last told.
    timeout: Option<Time>,
}

fn unmodelled(what: impl Display) -> Fault {
    Fault::new(format_args!("{what} is not modelled in the ACE"))
}

pub fn build(socket: &mut Socket) -> BuiltDevice {
    let AceSettings { bus, ram: base, ram_words, stride, half } = socket.parse()?;
    let (stride, words) = (stride.unwrap_or(2), ram_words.unwrap_or(4096));
    let lane = match (stride, half) {
        (2, None) | (4, Some(Half::High)) => 0,
        (4, _) => 2,
        (2, _) => return Err(SettingError::new("half", "this needs stride = 4")),
        _ => return Err(SettingError::new("stride", "this must be 2 or 4")),
    };
    if !words.is_power_of_two() || !(4096..=65536).contains(&words) {
        return Err(SettingError::new("ram_words", "this must be a power of two from 4096 to 65536"));
    }
    socket
        .memory
        .map(base, (words * stride).into(), true)
        .map_err(|error| SettingError::new("ram", error))?;
    let spec =
        ControllerSpec { config: sequencer::bus_timing(), direct: Some(TIMEOUTS[0]), ..Default::default() };
    Ok(Box::new(Ace {
        name: socket.name.into(),
        chip: Chip::default(),
        layout: Layout { stride, lane, base, words },
        clock: socket.clock,
        port: ControllerPort::publish(socket.publisher, bus, spec)?,
        timeout: None,
    }))
}

impl Ace {
    /// The register that `access` touches, and how far that lies from the low end of its value.
    fn locate(&self, Access { offset, bytes }: Access) -> Result<(usize, u32), Fault> {
        let Layout { stride, lane, .. } = self.layout;
        let register = (offset / stride) as usize;
        match bytes {
            2 if offset % stride == lane => Ok((register, 0)),
            4 if stride == 4 => Ok((register, 8 * (2 - lane))),
            _ => Err(Fault::new(format_args!(
                "a {bytes}-byte access at offset {offset:#x} is not one whole register of {}; check its `stride` and `half`",
                self.name
            ))),
        }
    }

    fn pass_on(&mut self, board: &mut Board) {
        if let Some(message) = self.chip.outputs.message.take() {
            let timeout = self.chip.timeout();
            if self.timeout.replace(timeout) != Some(timeout) {
                self.port.declare_timeout(board.bench(), timeout);
            }
            self.port.send_whole(board.bench(), &message);
        }
        for warning in self.chip.outputs.warnings.drain(..) {
            board.bench().log(Level::Warning, format_args!("{}: {warning}", self.name));
        }
        if std::mem::take(&mut self.chip.outputs.pulse) {
            board.pulse();
        }
        board.hold(self.chip.holds_interrupt());
    }
}

impl Device for Ace {
    fn span(&self) -> u32 {
        register::COUNT as u32 * self.layout.stride
    }

    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault> {
        let (register, shift) = self.locate(access)?;
        let word = self.chip.read(register, board.now());
        self.pass_on(board);
        Ok(u32::from(word) << shift)
    }

    fn peek(&self, access: Access, glance: &Glance) -> Option<u32> {
        let (register, shift) = self.locate(access).ok()?;
        Some(u32::from(self.chip.peek(register, glance.now)) << shift)
    }

    fn write(
        &mut self,
        access: Access,
        value: u32,
        board: &mut Board,
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        let (register, shift) = self.locate(access)?;
        self.chip.write(
            register,
            (value >> shift) as u16,
            board.now(),
            &mut Ram { layout: self.layout, memory },
        )?;
        self.pass_on(board);
        Ok(())
    }

    fn reset(&mut self, board: &mut Board) -> Result<(), Fault> {
        self.chip.reset(board.now());
        self.chip.sequencer.forget_bus();
        Ok(())
    }

    fn handle(
        &mut self,
        entry: Entry,
        argument: ValueRef,
        board: &mut Board,
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        if let Some(outcome) = self.port.outcome(entry, argument) {
            self.chip.finish_message(&outcome, board.now(), &mut Ram { layout: self.layout, memory });
        } else if let Some(tag) = self.port.handed_off(entry, argument) {
            self.chip.sequencer.handed_off(tag, board.now());
        }
        self.pass_on(board);
        Ok(())
    }

    fn alarm(&self) -> Option<u64> {
        let due = self.chip.due();
        (due != Time::MAX).then(|| self.clock.cycle_at(due))
    }

    fn ring(&mut self, board: &mut Board, memory: &mut Memory) -> Result<(), Fault> {
        self.chip.advance(board.now(), &mut Ram { layout: self.layout, memory })?;
        self.pass_on(board);
        Ok(())
    }

    fn may_wake(&self, unmasked: u16) -> bool {
        unmasked & 1 != 0 && self.chip.may_interrupt()
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        pack(&(&self.chip, self.timeout))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.chip, self.timeout) = unpack(state)?;
        Ok(())
    }
}
