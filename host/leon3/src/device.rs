//! What an on-board device is, and the table of their kinds.
//!
//! A bench file gives each device a table, `[models.obc.devices.NAME]`. The board reads `kind`,
//! `address` and `interrupt` from it, and the kind's constructor reads the rest.

use flatsat_bench::{SettingError, Settings, Shape, ShapeOf};
use flatsat_kernel::{Context, Entry, Fault, Publisher, Time, ValueRef};
use flatsat_sparc::Memory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::clock::Clock;
use crate::irqmp::{self, Interrupts};
use crate::{ace, apbuart, gptimer, smc91c111, stand_ins};

pub type BuiltDevice = Result<Box<dyn Device>, SettingError>;
pub type BuildDevice = fn(&mut Socket) -> BuiltDevice;

/// Every kind of device, by its name in the bench file, with the keys that it reads.
pub const KINDS: &[(&str, BuildDevice, ShapeOf)] = &[
    ("ace", ace::build, Shape::of::<ace::AceSettings>),
    ("apbuart", apbuart::build, Shape::of::<apbuart::UartSettings>),
    ("gptimer", gptimer::build, Shape::of::<gptimer::TimerSettings>),
    ("irqmp", irqmp::build, Shape::of::<irqmp::Irqmp>),
    ("model", stand_ins::build_backed, Shape::of::<stand_ins::BackedSettings>),
    ("smc91c111", smc91c111::build, Shape::of::<smc91c111::ChipSettings>),
    ("stub", stand_ins::build_stub, Shape::of::<stand_ins::StubSettings>),
];

/// What a device is built from. The keys in its errors are relative to its own table.
pub struct Socket<'a> {
    pub name: &'a str,
    /// Where its registers start.
    pub address: u32,
    /// Its line, from 1 to 15.
    pub interrupt: Option<u8>,
    pub clock: Clock,
    /// The entry points declared here are the ones that [`Device::handle`] gets.
    pub publisher: &'a mut Publisher,
    /// Memory that a device maps here is plain guest memory, which a reset leaves alone.
    pub memory: &'a mut Memory,
    /// The whole model's.
    pub settings: &'a Settings<'a>,
    pub(crate) table: toml::Table,
}

impl Socket<'_> {
    /// The device's own keys, read as [`Settings::parse`] does.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SettingError> {
        flatsat_bench::deserialize(self.table.clone(), &["kind", "address", "interrupt"])
    }

    /// `DEVICE.name`, for a field or an entry point.
    pub fn path(&self, name: &str) -> String {
        format!("{}.{name}", self.name)
    }
}

/// A load or a store of 1, 2 or 4 aligned bytes. Its value is in the low bits.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Access {
    /// From the device's address.
    pub offset: u32,
    pub bytes: u32,
}

impl Access {
    /// The offset of the 32-bit register that it touches.
    pub fn register(self) -> u32 {
        self.offset & !3
    }

    /// How far its bytes lie from the low end of that register.
    pub fn shift(self) -> u32 {
        8 * (4 - self.bytes - self.offset % 4)
    }

    /// What it reads of that register.
    pub fn part_of(self, register: u32) -> u32 {
        (register >> self.shift()) & (u32::MAX >> (32 - 8 * self.bytes))
    }
}

/// A device's state is plain data, and it is never ticked: it computes what it shows from
/// [`Board::cycle`], and asks for an [`alarm`](Self::alarm) when something must happen unasked.
pub trait Device {
    /// How many bytes of addresses its registers take.
    fn span(&self) -> u32;

    /// Vendor, device and version as plug and play gives them, if it is listed there.
    fn identity(&self) -> Option<u32> {
        None
    }

    /// Runs inside the processor's instruction, and so without memory.
    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault>;

    /// What [`read`](Self::read) would give, without any effect; `None` if that cannot be told.
    fn peek(&self, _: Access, _: &Glance) -> Option<u32> {
        None
    }

    fn write(
        &mut self,
        access: Access,
        value: u32,
        board: &mut Board,
        memory: &mut Memory,
    ) -> Result<(), Fault>;

    /// Runs when the run starts, at each reset, and when the power goes off or comes on.
    fn reset(&mut self, board: &mut Board) -> Result<(), Fault>;

    /// Runs one of the entry points that the device declared.
    fn handle(&mut self, _: Entry, _: ValueRef, _: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        Ok(())
    }

    /// The cycle from which [`ring`](Self::ring) is due. Asked after each of the other methods.
    fn alarm(&self) -> Option<u64> {
        None
    }

    /// Runs between two instructions, at the alarm's cycle or just after.
    fn ring(&mut self, _: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether, left alone, it may yet reset the processor or raise one of the `unmasked` lines.
    /// Bit 0 of those is the device's own line, and bit 1 the next.
    fn may_wake(&self, unmasked: u16) -> bool {
        unmasked & 1 != 0
    }

    /// All that changes in it, apart from its fields and its memory, as for a model.
    fn store(&self) -> Result<Vec<u8>, Fault>;

    fn restore(&mut self, _state: &[u8]) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs when the processor halts and when the run ends: nothing may stay buffered.
    fn flush(&mut self, _: &mut Board) -> Result<(), Fault> {
        Ok(())
    }
}

/// What all devices share.
#[derive(Default)]
pub(crate) struct Shared {
    pub clock: Clock,
    pub interrupts: Interrupts,
    /// Something was done that other models can see, so the horizon no longer holds.
    pub was_seen: bool,
    pub watchdog_expired: bool,
    /// The processor sleeps, alone in its bench, and just one device can wake it.
    pub has_one_waker: bool,
}

/// The moment at which a debugger looks at a device.
pub struct Glance {
    /// That of the next instruction.
    pub cycle: u64,
    pub now: Time,
    pub(crate) interrupts: Interrupts,
}

/// The board as one device sees it, at one instant.
pub struct Board<'a, 'k> {
    pub(crate) cycle: u64,
    pub(crate) time: Option<Time>,
    /// 0 if the device has none.
    pub(crate) line: u8,
    /// The lines that this device holds raised.
    pub(crate) held: &'a mut u16,
    pub(crate) shared: &'a mut Shared,
    pub(crate) cx: &'a mut Context<'k>,
}

impl<'k> Board<'_, 'k> {
    /// The cycle at which the instruction began; outside one, that of the next.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    pub fn now(&self) -> Time {
        self.time.unwrap_or_else(|| self.shared.clock.time_of(self.cycle))
    }

    /// The rest of the bench, with its clock brought to this instant. It ends the processor's
    /// slice, so ask only when there is something to do there.
    pub fn bench(&mut self) -> &mut Context<'k> {
        if !std::mem::replace(&mut self.shared.was_seen, true) {
            self.cx.advance_to(self.now());
        }
        self.cx
    }

    /// Makes the device's interrupt pending.
    pub fn pulse(&mut self) {
        self.pulse_nth(0);
    }

    /// The same, for a device with several lines in a row.
    pub fn pulse_nth(&mut self, index: u8) {
        self.shared.interrupts.raise(self.mask(index));
    }

    /// Keeps the device's interrupt pending for as long as it is raised. A reset lowers it.
    pub fn hold(&mut self, is_raised: bool) {
        *self.held = if is_raised { self.mask(0) } else { 0 };
        self.shared.interrupts.raise(*self.held);
    }

    fn mask(&self, index: u8) -> u16 {
        if self.line == 0 { 0 } else { (1u32 << (self.line + index)) as u16 }
    }
}
