//! The chip's registers and its interrupt.

use flatsat_core::mil1553::Message;
use flatsat_kernel::{Fault, Time};
use serde::{Deserialize, Serialize};

use super::bits::register::*;
use super::bits::{config_1, config_2, config_3, config_4, config_5, has, interrupt, start_reset, when};
use super::ram::Ram;
use super::sequencer::{FRAME_TIME_UNIT, Sequencer};
use super::time_tag::{EXTERNAL_STEP, TEST_STEP, TimeTag};
use super::unmodelled;

pub const TIMEOUTS: [Time; 4] =
    [Time::from_nanos(18_500), Time::from_nanos(22_500), Time::from_nanos(50_500), Time::from_micros(130)];

/// What the chip has done that reaches beyond it, until the device passes that on.
#[derive(Debug, Default)]
pub struct Outputs {
    pub message: Option<Message>,
    pub pulse: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Chip {
    pub(super) registers: [u16; COUNT],
    pub(super) time_tag: TimeTag,
    pub(super) sequencer: Sequencer,
    /// A bit for each register that has had its warning.
    warned: u32,
    /// Empty between the device's methods.
    #[serde(skip)]
    pub outputs: Outputs,
}

impl Chip {
    pub fn reset(&mut self, now: Time) {
        self.registers = [0; COUNT];
        self.time_tag = TimeTag::new(0, now, 0);
        self.sequencer.abandon();
    }

    /// What a read gives, without its side effects.
    pub fn peek(&self, register: usize, now: Time) -> u16 {
        let left = |end: Time, unit: Time| (end.max(now) - now).as_nanos().div_ceil(unit.as_nanos()) as u16;
        match register {
            CONFIG_1 => self.registers[CONFIG_1] | self.sequencer.activity(),
            TIME_TAG => self.time_tag.at(now),
            INTERRUPT_STATUS => self.registers[register] | when(self.is_requesting(), interrupt::ANY),
            FRAME_TIME_LEFT => left(self.sequencer.frame_timer_ends, FRAME_TIME_UNIT),
            MESSAGE_TIME_LEFT => left(self.sequencer.gap_timer_ends, Time::from_micros(1)),
            _ => self.registers[register],
        }
    }

    pub fn read(&mut self, register: usize, now: Time) -> u16 {
        let word = self.peek(register, now);
        if register == INTERRUPT_STATUS && self.is_set(CONFIG_2, config_2::CLEAR_ON_READ) {
            self.registers[INTERRUPT_STATUS] = 0;
        } else if let Some(name) = foreign_name(register) {
            self.warn(register, || format!("{name} is not modelled, and reads as 0"));
        }
        word
    }

    pub fn write(&mut self, register: usize, word: u16, now: Time, ram: &mut Ram) -> Result<(), Fault> {
        match register {
            INTERRUPT_MASK => self.registers[register] = word & !interrupt::ANY,
            CONFIG_1 => {
                check_mode(word).map_err(unmodelled)?;
                let activity = config_1::ENABLED | config_1::FRAME_RUNNING | config_1::MESSAGE_RUNNING;
                self.registers[register] = word & !activity;
            }
            CONFIG_2 => {
                let step = word >> config_2::TIME_TAG_STEP_SHIFT & 7;
                if step == EXTERNAL_STEP {
                    return Err(unmodelled("the external time tag clock"));
                } else if step != self.time_tag.step {
                    self.time_tag = TimeTag::new(self.time_tag.at(now), now, step);
                }
                self.configure(register, 2, word, config_2::KNOWN);
            }
            CONFIG_3 => self.configure(register, 3, word, config_3::KNOWN),
            CONFIG_4 => self.configure(register, 4, word, config_4::KNOWN),
            CONFIG_5 => self.configure(register, 5, word, config_5::KNOWN),
            STACK_POINTER => self.command(word, now, ram)?,
            TIME_TAG => self.set_time_tag(word, now),
            CONTROL_WORD | FRAME_TIME => self.registers[register] = word,
            _ => self.warn(register, || match foreign_name(register) {
                Some(name) => format!("{name} is not modelled, and a write to it does nothing"),
                None => format!("register {register:#04x} is read-only, and a write to it does nothing"),
            }),
        }
        Ok(())
    }

    fn configure(&mut self, register: usize, number: u8, word: u16, known: u16) {
        self.registers[register] = word;
        if has(word, !known) {
            self.warn(register, || {
                format!("bits {:#06x} of configuration {number} are not modelled", word & !known)
            });
        }
    }

    /// A write to the start/reset register.
    fn command(&mut self, word: u16, now: Time, ram: &mut Ram) -> Result<(), Fault> {
        if has(word, !start_reset::KNOWN) {
            let unknown = word & !start_reset::KNOWN;
            self.warn(STACK_POINTER, || format!("bits {unknown:#06x} of start/reset are not modelled"));
        }
        if has(word, start_reset::RESET) {
            self.reset(now);
        }
        if has(word, start_reset::CLEAR_INTERRUPTS) {
            self.registers[INTERRUPT_STATUS] = 0;
        }
        if has(word, start_reset::CLEAR_TIME_TAG) {
            self.set_time_tag(0, now);
        }
        if has(word, start_reset::TEST_CLOCK) && self.time_tag.step == TEST_STEP {
            let (next, rolls_over) = self.time_tag.at(now).overflowing_add(1);
            self.set_time_tag(next, now);
            self.signal(when(rolls_over, interrupt::TIME_TAG_ROLLOVER));
        }
        if has(word, start_reset::START) {
            if self.sequencer.activity() == 0 {
                self.sequencer.start(now);
                self.advance(now, ram)?;
            } else {
                self.warn(CONFIG_1, || "a start while the controller is enabled does nothing".into());
            }
        }
        self.sequencer
            .stop(has(word, start_reset::STOP_AFTER_MESSAGE), has(word, start_reset::STOP_AFTER_FRAME));
        Ok(())
    }

    fn set_time_tag(&mut self, value: u16, now: Time) {
        self.time_tag = TimeTag::new(value, now, self.time_tag.step);
    }

    /// When to call [`Self::advance`].
    pub fn due(&self) -> Time {
        self.sequencer.due().min(self.time_tag.rollover())
    }

    pub fn advance(&mut self, now: Time, ram: &mut Ram) -> Result<(), Fault> {
        while self.time_tag.rollover() <= now {
            self.set_time_tag(0, self.time_tag.rollover());
            self.signal(interrupt::TIME_TAG_ROLLOVER);
        }
        if self.sequencer.due() <= now { self.start_message(now, ram) } else { Ok(()) }
    }

    pub(super) fn signal(&mut self, events: u16) {
        let enabled = events & self.registers[INTERRUPT_MASK];
        let is_enhanced = self.is_set(CONFIG_2, config_2::ENHANCED_INTERRUPTS);
        self.registers[INTERRUPT_STATUS] |= if is_enhanced { events } else { enabled };
        self.outputs.pulse |= enabled != 0 && !self.is_set(CONFIG_2, config_2::LEVEL_INTERRUPT);
    }

    fn is_requesting(&self) -> bool {
        self.is_set(INTERRUPT_STATUS, self.registers[INTERRUPT_MASK])
    }

    pub fn holds_interrupt(&self) -> bool {
        self.is_requesting() && self.is_set(CONFIG_2, config_2::LEVEL_INTERRUPT)
    }

    pub fn may_interrupt(&self) -> bool {
        let may_roll_over = self.is_set(INTERRUPT_MASK, interrupt::TIME_TAG_ROLLOVER);
        may_roll_over || self.registers[INTERRUPT_MASK] != 0 && self.sequencer.activity() != 0
    }

    pub fn timeout(&self) -> Time {
        TIMEOUTS[usize::from(self.registers[CONFIG_5] >> config_5::TIMEOUT_SHIFT & 3)]
    }

    pub(super) fn is_set(&self, register: usize, bits: u16) -> bool {
        has(self.registers[register], bits)
    }

    fn warn(&mut self, register: usize, text: impl FnOnce() -> String) {
        if self.warned >> register & 1 == 0 {
            self.warned |= 1 << register;
            self.outputs.warnings.push(text());
        }
    }
}

fn check_mode(word: u16) -> Result<(), &'static str> {
    let lacking = [
        (config_1::TERMINAL_MODE, "remote terminal mode"),
        (config_1::MONITOR_MODE, "monitor mode"),
        (config_1::EXTERNAL_TRIGGER, "the external trigger"),
    ];
    lacking.into_iter().find(|&(bit, _)| has(word, bit)).map_or(Ok(()), |(_, name)| Err(name))
}

/// The name of a register that a bus controller does not use.
fn foreign_name(register: usize) -> Option<String> {
    let name = match register {
        0x0A => "RT/monitor data stack address",
        0x0E => "RT status word",
        0x0F => "RT built-in-test word",
        0x10..=0x17 => "test",
        0x18.. => "reserved",
        _ => return None,
    };
    Some(format!("register {register:#04x} ({name})"))
}
