//! One chip: its SPI op-codes, and what the host's reads and writes set off.

use flatsat_core::mil1553::{Burst, Record, Terminal, TerminalConfig};
use flatsat_core::time::Time;

use super::memory::Memory;
use super::monitor;
use super::sequencer::Sequencer;
use super::terminal::Tables;

const READY_AFTER: Time = Time::from_micros(737);

pub struct Chip {
    terminal: Terminal<Tables>,
    sequencer: Sequencer,
    ready_at: Time,
}

/// What each word after an op-code does.
#[derive(Clone, Copy)]
pub enum Access {
    Register { address: u16, writes: bool },
    Pointer { writes: bool },
    None,
}

impl Chip {
    /// A chip whose reset line rises at `released`.
    pub fn new(address_pins: u16, released: Time) -> Self {
        let terminal = Terminal::new(TerminalConfig::new(u8::MAX), Tables::new(Memory::new(address_pins)));
        Self { terminal, sequencer: Sequencer::new(), ready_at: released + READY_AFTER }
    }

    pub fn leave_reset(&mut self, now: Time) {
        self.ready_at = self.ready_at.min(now + READY_AFTER);
    }

    pub fn memory(&mut self) -> &mut Memory {
        &mut self.terminal.subsystem.memory
    }

    fn pointer(&mut self) -> &mut u16 {
        let memory = self.memory();
        let register = 0x0B + (memory[0] >> 10 & 3);
        &mut memory[register]
    }

    pub fn op_code(&mut self, code: u8, now: Time) -> Access {
        match code {
            0x00..=0x3C if code.is_multiple_of(4) => {
                Access::Register { address: (code >> 2).into(), writes: false }
            }
            0x80..=0xBF => Access::Register { address: (code - 0x80).into(), writes: true },
            0x40 | 0xC0 => Access::Pointer { writes: code == 0xC0 },
            _ if now < self.ready_at => Access::None,
            0xD8..=0xDB => {
                self.memory()[0] = self.memory()[0] & !0x0C00 | u16::from(code & 3) << 10;
                Access::None
            }
            0xD0 | 0xD2 | 0xD4 => {
                *self.pointer() = self.pointer().wrapping_add(u16::from(code & 7).max(1));
                Access::None
            }
            _ => {
                self.memory().require(false, "the op-code is not modelled");
                Access::None
            }
        }
    }

    /// The address of the next word, and whether it is written. Moves `access` on.
    pub fn next_word(&mut self, access: &mut Access) -> Option<(u16, bool)> {
        match core::mem::replace(access, Access::None) {
            Access::Register { address, writes } => Some((address, writes)),
            Access::Pointer { writes } => {
                *access = Access::Pointer { writes };
                let address = *self.pointer();
                if !self.memory().is_control_word(address.wrapping_add(1)) {
                    *self.pointer() = address.wrapping_add(1);
                }
                Some((address, writes))
            }
            Access::None => {
                self.memory().require(false, "more words were clocked than the op-code takes");
                None
            }
        }
    }

    pub fn read(&mut self, address: u16, now: Time) -> u16 {
        if now < self.ready_at {
            return 0;
        }
        let activity =
            u16::from(self.sequencer.is_active()) << 8 | u16::from(self.terminal.deadline().is_some()) << 4;
        let memory = self.memory();
        let word = memory[address];
        match address {
            0x01 => return 1 << 15 | activity,
            0x3A..=0x3C => return memory.monitor_time(now)[usize::from(address - 0x3A)],
            0x43 | 0x49 => return memory.time_tag(now),
            0x06..=0x09 => memory[address] = 0,
            0x0A => memory[address] &= 0x1FF,
            _ if memory.is_control_word(address) => memory[address] &= !(1 << 11),
            _ => {}
        }
        word
    }

    pub fn write(&mut self, address: u16, word: u16, now: Time) {
        let is_ready = now >= self.ready_at;
        self.memory().require(is_ready, "a write came before READY");
        if !is_ready {
            return;
        }
        self.sequencer.wake(now);
        let memory = &mut self.terminal.subsystem.memory;
        let (before, terminal_runs) = (memory[address], memory[0] & 0x50 == 0x50);
        let writable = match address {
            0x00 => 0xDD5E,
            0x01..=0x0A | 0x30 | 0x31 | 0x34 | 0x3A..=0x3C | 0x43 | 0x44 | 0x4F => 0,
            0x18 if memory.bit(0x18, 9) => 0,
            0x18 => 0xFE00,
            0x1A => 0x830F,
            0x39 => 0x00FF,
            0x4E => 0x00FF,
            _ if memory.is_control_word(address) && terminal_runs => 0xF008,
            _ if memory.is_control_word(address) && memory.bit(0, 6) => 0xF0FF,
            _ if memory.is_control_word(address) => 0xF0FB,
            _ => 0xFFFF,
        };
        memory[address] = before & !writable | word & writable;
        match address {
            0x00 => {
                if word & 0x3000 == 0x3000 {
                    self.sequencer.start(memory, now);
                }
                if word & 0x50 == 0x50 && !terminal_runs {
                    self.restart_terminal();
                }
            }
            0x01 => memory.require(word == 0, "soft resets are not modelled"),
            0x12 | 0x10 => memory.require(word & !(1 << 10) == 0, "these interrupts are not modelled"),
            0x39 if before == 0 => memory.counting_since = now,
            0x39 if word >> 14 == 3 => [memory[0x3D], memory[0x3E], memory[0x3F]] = memory.monitor_time(now),
            _ => {}
        }
    }

    fn restart_terminal(&mut self) {
        let mut tables = Tables::new(core::mem::replace(self.memory(), Memory::new(0)));
        self.terminal = Terminal::new(tables.config(), tables);
    }

    pub fn due(&self) -> Time {
        self.sequencer.due().min(self.terminal.deadline().unwrap_or(Time::MAX))
    }

    /// Does what is due, and returns anything that the controller sends.
    pub fn step(&mut self, now: Time) -> Option<Burst> {
        self.terminal.advance(now, &mut |_, _| {});
        let is_due = self.sequencer.due() <= now;
        is_due.then(|| self.sequencer.step(&mut self.terminal.subsystem.memory, now)).flatten()
    }

    /// Returns whether the terminal puts `reply` on the wire.
    pub fn hear(&mut self, burst: &Burst, reply: &mut Burst) -> bool {
        if self.memory()[0] & 0x50 != 0x50 {
            return false;
        }
        let replies = self.terminal.hear(burst, reply, &mut |_, _| {}).replies;
        let command = self.terminal.last_command();
        let descriptor = self.terminal.subsystem.descriptor(command);
        let memory = self.memory();
        (memory[0x02], memory[0x03]) = (command.0, descriptor);
        replies && !memory.bit(0, 15 - reply.bus as u8)
    }

    pub fn message_ended(&mut self, record: &Record<'_>, now: Time) {
        let memory = &mut self.terminal.subsystem.memory;
        self.sequencer.judge(memory, record, now);
        monitor::store(memory, record);
    }
}
