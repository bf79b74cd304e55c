//! The wire that joins modelled chips, other units and a controller elsewhere.

use flatsat_core::mil1553::{Buffers, Burst, Monitor, Record, Terminal};
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;
use heapless::Vec;

use super::chip::Chip;

/// The time-out of a chip's controller and monitor, as it is after a reset.
const TIMEOUT: Time = Time::from_micros(18);

/// A terminal on the wire that is not a chip.
pub type Unit = Terminal<Buffers<Fixed<4>>>;

/// `N` chips, and whatever else is on their wire. One message is on it at a time.
pub struct Wire<const N: usize> {
    pub units: Vec<Unit, 4>,
    /// What each chip's pins put in its address register at a reset: address, parity and lock.
    pub address_pins: [u16; N],
    /// How long one SPI byte takes.
    pub byte_time: Time,
    /// What each chip select costs on top of its bytes.
    pub select_time: Time,
    /// How many bytes the SPI bus has carried, and in how many chip selects.
    pub spi_bytes: u64,
    pub spi_selects: u64,
    pub(super) chips: [Chip; N],
    pub(super) now: Time,
    monitor: Monitor,
    /// Bursts yet to start, each with the terminal that must not hear it: a chip's, or past those a unit.
    planned: Vec<(Option<usize>, Burst), 8>,
}

impl<const N: usize> Default for Wire<N> {
    /// SPI runs at 21 MHz, and the chips are not yet out of reset.
    fn default() -> Self {
        Self {
            units: Vec::new(),
            address_pins: [0; N],
            byte_time: Time::from_nanos(381),
            select_time: Time::from_nanos(500),
            spi_bytes: 0,
            spi_selects: 0,
            chips: core::array::from_fn(|_| Chip::new(0, Time::MAX)),
            now: Time::ZERO,
            monitor: Monitor::new(TIMEOUT),
            planned: Vec::new(),
        }
    }
}

impl<const N: usize> Wire<N> {
    pub fn now(&self) -> Time {
        self.now
    }

    /// The first thing done to a chip that a real one would suffer in silence, or that is not modelled.
    pub fn misuse(&mut self) -> Option<&'static str> {
        self.chips.iter_mut().find_map(|chip| chip.memory().misuse)
    }

    /// A word of a chip's registers or RAM, reached without side effects.
    pub fn word(&mut self, chip: usize, address: u16) -> &mut u16 {
        &mut self.chips[chip].memory()[address]
    }

    /// Resets one chip, as a dip in its power would. It starts again at `released`.
    pub fn reset_chip(&mut self, chip: usize, released: Time) {
        let misuse = self.chips[chip].memory().misuse;
        self.chips[chip] = Chip::new(self.address_pins[chip], released);
        self.chips[chip].memory().misuse = misuse;
    }

    /// Plans a burst from a controller that is not a chip.
    pub fn transmit(&mut self, burst: &Burst) {
        self.plan(None, burst.clone());
    }

    fn plan(&mut self, sender: Option<usize>, burst: Burst) {
        let fits = self.planned.push((sender, burst)).is_ok();
        self.chips[0].memory().require(fits, "too many senders are on the wire at once");
    }

    pub fn run_until(&mut self, end: Time) {
        loop {
            let first = (0..self.planned.len()).min_by_key(|&place| self.planned[place].1.start);
            let next_burst = first.map_or(Time::MAX, |place| self.planned[place].1.start);
            let deadlines = self.units.iter().map(Unit::deadline).chain([self.monitor.deadline()]).flatten();
            let due = deadlines.chain(self.chips.iter().map(Chip::due)).fold(next_burst, Time::min);
            self.now = self.now.max(due.min(end));
            match first {
                _ if due > end || due == Time::MAX => return,
                Some(place) if due == next_burst => self.deliver(place),
                _ => self.settle(),
            }
        }
    }

    fn deliver(&mut self, place: usize) {
        let (sender, burst) = self.planned.remove(place);
        let Self { monitor, chips, now, .. } = self;
        monitor.hear(&burst, &mut |record| end_message(chips, record, *now));
        let mut reply = Burst::default();
        for listener in (0..N + self.units.len()).filter(|&listener| Some(listener) != sender) {
            let replies = match self.chips.get_mut(listener) {
                Some(chip) => chip.hear(&burst, &mut reply),
                None => self.units[listener - N].hear(&burst, &mut reply, &mut |_, _| {}).replies,
            };
            if replies {
                self.plan(Some(listener), reply.clone());
            }
        }
    }

    fn settle(&mut self) {
        let now = self.now;
        self.units.iter_mut().for_each(|unit| unit.advance(now, &mut |_, _| {}));
        for chip in 0..N {
            if let Some(burst) = self.chips[chip].step(now) {
                self.plan(None, burst);
            }
        }
        self.monitor.advance(now, &mut |record| end_message(&mut self.chips, record, now));
    }
}

fn end_message(chips: &mut [Chip], record: &Record<'_>, now: Time) {
    chips.iter_mut().for_each(|chip| chip.message_ended(record, now));
}
