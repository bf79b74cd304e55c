//! The on-board bus: which device answers at an address, and how its methods are run.

use flatsat_bench::{SettingError, Settings, deserialize};
use flatsat_kernel::{Context, Entry, Fault, Publisher, Time};
use flatsat_sparc::{Devices, LINE_BYTES, Memory};
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::clock::Clock;
use crate::device::{Access, Board, Device, Glance, KINDS, Shared, Socket};
use crate::irqmp::Interrupts;

const MAX_DEVICES: usize = 256;

/// The keys that all devices have.
#[derive(Deserialize)]
pub struct Placing {
    kind: String,
    address: u32,
    interrupt: Option<u8>,
}

pub struct Slot {
    pub name: String,
    pub address: u32,
    pub span: u32,
    /// 0 if it has none.
    pub line: u8,
    pub device: Box<dyn Device>,
    entries: std::ops::Range<usize>,
    held: u16,
    alarm: u64,
}

pub struct Amba {
    pub slots: Vec<Slot>,
    pub shared: Shared,
    /// The stores of the instruction that is running, which wait until memory can be lent.
    posted: Vec<Store>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Store {
    slot: usize,
    cycle: u64,
    access: Access,
    value: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredAmba {
    /// Each one's name, held lines and own state.
    devices: Vec<(String, u16, Vec<u8>)>,
    interrupts: Interrupts,
    watchdog_expired: bool,
    has_one_waker: bool,
    posted: Vec<Store>,
}

/// When a device's method runs.
#[derive(Clone, Copy)]
pub struct Moment {
    pub cycle: u64,
    /// That of an outside event, which need not lie on a cycle.
    pub time: Option<Time>,
}

impl Moment {
    pub fn at(cycle: u64) -> Self {
        Self { cycle, time: None }
    }
}

impl Amba {
    pub fn new(clock: Clock) -> Self {
        Self { slots: Vec::new(), shared: Shared { clock, ..Default::default() }, posted: Vec::new() }
    }

    pub fn plug(
        &mut self,
        name: &str,
        mut table: Table,
        settings: &Settings,
        publisher: &mut Publisher,
        memory: &mut Memory,
    ) -> Result<(), SettingError> {
        if self.slots.len() == MAX_DEVICES {
            return Err(SettingError::new("", format!("a board has at most {MAX_DEVICES} devices")));
        }
        let Placing { kind, address, interrupt } = deserialize(table.clone(), &[])?;
        table.retain(|key, _| !["kind", "address", "interrupt"].contains(&key));
        let known = KINDS.iter().find(|known| known.0 == kind);
        let (_, build, _) = known
            .ok_or_else(|| SettingError::unknown("kind", "kind", &kind, KINDS.iter().map(|kind| kind.0)))?;
        if interrupt.is_some_and(|line| !(1..=15).contains(&line)) {
            return Err(SettingError::new("interrupt", "the lines are 1 to 15"));
        }
        if !address.is_multiple_of(4) {
            return Err(SettingError::new("address", "registers start at a multiple of 4"));
        }
        let (first, clock) = (publisher.description().entries.len(), self.shared.clock);
        let device =
            build(&mut Socket { name, address, interrupt, clock, publisher, memory, settings, table })?;
        let (entries, line) = (first..publisher.description().entries.len(), interrupt.unwrap_or(0));
        let (name, span) = (name.into(), device.span());
        self.slots.push(Slot { name, address, span, line, device, entries, held: 0, alarm: u64::MAX });
        Ok(())
    }

    /// Refuses registers that lie on memory or on other registers.
    pub fn check_addresses(&self, memory: &Memory) -> Result<(), SettingError> {
        let range = |slot: &Slot| u64::from(slot.address)..u64::from(slot.address) + u64::from(slot.span);
        for (index, slot) in self.slots.iter().enumerate() {
            let own = range(slot);
            let refuse = |cause: &str| {
                let cause = format!("its registers, {:#010x} to {:#010x}, {cause}", own.start, own.end - 1);
                Err(SettingError::new(format!("devices.{}.address", slot.name), cause))
            };
            let overlaps = |other: &&Slot| range(other).start < own.end && own.start < range(other).end;
            let mut lines = own.clone().step_by(LINE_BYTES as usize).chain([own.end - 1]);
            if own.end > 1 << 32 {
                return refuse("go past the last address");
            } else if let Some(other) = self.slots[..index].iter().find(overlaps) {
                return refuse(&format!("overlap those of {}", other.name));
            } else if lines.any(|address| memory.read(address as u32, 1).is_ok()) {
                return refuse("overlap memory");
            }
        }
        Ok(())
    }

    pub fn owner_of(&self, entry: Entry) -> Option<usize> {
        self.slots.iter().position(|slot| slot.entries.contains(&entry.index()))
    }

    /// Runs a method of one device.
    pub fn with<T>(
        &mut self,
        slot: usize,
        Moment { cycle, time }: Moment,
        cx: &mut Context,
        method: impl FnOnce(&mut dyn Device, &mut Board) -> T,
    ) -> T {
        let Slot { device, line, held, alarm, .. } = &mut self.slots[slot];
        let mut board = Board { cycle, time, line: *line, held, shared: &mut self.shared, cx };
        let result = method(device.as_mut(), &mut board);
        *alarm = device.alarm().unwrap_or(u64::MAX);
        result
    }

    pub fn reset(&mut self, moment: Moment, cx: &mut Context) -> Result<(), Fault> {
        self.shared.interrupts = Default::default();
        (0..self.slots.len()).try_for_each(|slot| {
            self.slots[slot].held = 0;
            self.with(slot, moment, cx, |device, board| device.reset(board))
        })
    }

    pub fn flush(&mut self, moment: Moment, cx: &mut Context) -> Result<(), Fault> {
        (0..self.slots.len())
            .try_for_each(|slot| self.with(slot, moment, cx, |device, board| device.flush(board)))
    }

    /// The cycle of the earliest alarm, or `u64::MAX`, and its device.
    pub fn next_alarm(&self) -> (u64, usize) {
        self.slots.iter().map(|slot| slot.alarm).zip(0..).min().unwrap_or((u64::MAX, 0))
    }

    /// The level to offer the processor.
    pub fn offered(&mut self) -> u8 {
        self.shared.interrupts.raise(self.slots.iter().fold(0, |lines, slot| lines | slot.held));
        self.shared.interrupts.offered()
    }

    /// How many devices could end the processor's sleep.
    pub fn wakers(&self) -> usize {
        let unmasked =
            |slot: &Slot| if slot.line == 0 { 0 } else { self.shared.interrupts.unmasked >> slot.line };
        self.slots.iter().filter(|slot| slot.device.may_wake(unmasked(slot))).count()
    }

    pub fn deliver_stores(&mut self, memory: &mut Memory, cx: &mut Context) -> Result<(), Fault> {
        for index in 0..self.posted.len() {
            let Store { slot, cycle, access, value } = self.posted[index];
            self.with(slot, Moment::at(cycle), cx, |device, board| {
                device.write(access, value, board, memory)
            })?;
        }
        self.posted.clear();
        Ok(())
    }

    pub(crate) fn to_stored(&self) -> Result<StoredAmba, Fault> {
        let device = |slot: &Slot| Ok((slot.name.clone(), slot.held, slot.device.store()?));
        let devices = self.slots.iter().map(device).collect::<Result<_, Fault>>()?;
        let Shared { interrupts, watchdog_expired, has_one_waker, .. } = self.shared;
        Ok(StoredAmba { devices, interrupts, watchdog_expired, has_one_waker, posted: self.posted.clone() })
    }

    pub(crate) fn take_stored(&mut self, stored: StoredAmba) -> Result<(), Fault> {
        if !self.slots.iter().map(|slot| &slot.name).eq(stored.devices.iter().map(|(name, ..)| name)) {
            return Err(Fault::new("the stored board has other devices, or has them in another order"));
        }
        for (slot, (_, held, state)) in self.slots.iter_mut().zip(stored.devices) {
            slot.device.restore(&state)?;
            (slot.held, slot.alarm) = (held, slot.device.alarm().unwrap_or(u64::MAX));
        }
        let StoredAmba { interrupts, watchdog_expired, has_one_waker, posted, .. } = stored;
        self.shared = Shared { interrupts, watchdog_expired, has_one_waker, ..self.shared };
        self.posted = posted;
        Ok(())
    }

    /// A byte of a register, which may be 32 or 16 bits wide.
    pub fn peek(&self, address: u32, glance: &Glance) -> Option<u8> {
        [4, 2].into_iter().find_map(|bytes| {
            let (slot, access) = self.decode(address & !(bytes - 1), bytes)?;
            let value = self.slots[slot].device.peek(access, glance)?;
            Some((value >> (8 * (bytes - 1 - address % bytes))) as u8)
        })
    }

    /// Stores a byte, a half or whole words. Says whether they are aligned and all have a device.
    pub fn poke(
        &mut self,
        address: u32,
        bytes: &[u8],
        moment: Moment,
        memory: &mut Memory,
        cx: &mut Context,
    ) -> Result<bool, Fault> {
        let size = if bytes.len() <= 2 { bytes.len().max(1) } else { 4 };
        let store = |(index, piece): (usize, &[u8])| {
            (piece.len() == size && address.is_multiple_of(size as u32)).then_some(())?;
            let target = self.decode(address.checked_add((index * size) as u32)?, size as u32)?;
            Some((target, piece.iter().fold(0, |value, &byte| value << 8 | u32::from(byte))))
        };
        let Some(stores) = bytes.chunks(size).enumerate().map(store).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        for ((slot, access), value) in stores {
            self.with(slot, moment, cx, |device, board| device.write(access, value, board, memory))?;
        }
        Ok(true)
    }

    fn decode(&self, address: u32, bytes: u32) -> Option<(usize, Access)> {
        let slot = self.slots.iter().position(|slot| address.wrapping_sub(slot.address) < slot.span)?;
        Some((slot, Access { offset: address - self.slots[slot].address, bytes }))
    }
}

/// The bus as the processor uses it.
pub struct Master<'a, 'k> {
    pub amba: &'a mut Amba,
    pub cx: &'a mut Context<'k>,
    pub fault: Option<Fault>,
}

impl Devices for Master<'_, '_> {
    fn read(&mut self, cycle: u64, address: u32, bytes: u32) -> Option<u32> {
        let (slot, access) = self.amba.decode(address, bytes)?;
        let value =
            self.amba.with(slot, Moment::at(cycle), self.cx, |device, board| device.read(access, board));
        value.map_err(|fault| self.fault = Some(fault)).ok()
    }

    fn write(&mut self, cycle: u64, address: u32, bytes: u32, value: u32) -> Option<()> {
        let (slot, access) = self.amba.decode(address, bytes)?;
        self.amba.posted.push(Store { slot, cycle, access, value });
        Some(())
    }

    fn acknowledge(&mut self, _: u64, level: u8) {
        self.amba.shared.interrupts.acknowledge(level);
    }
}
