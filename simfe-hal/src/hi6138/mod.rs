//! A 1553 port made of Holt HI-6138 chips, over SPI.
//!
//! Each chip is one terminal, and the first is also the controller and the monitor. The driver follows the
//! data sheet, revision N. It has run only against [`chip_model`](crate::chip_model), never a real chip.

mod block;
mod chip;
mod clock;
mod controller;
mod map;
mod monitor;
mod terminal;
mod transmit;
mod verdict;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::OutputPin;
use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::{BROADCAST, Buffering, Direction, Legality, Message, TerminalConfig};
use flatsat_core::time::Time;

use self::chip::Chip;
use self::clock::Clock;
use self::controller::Controller;
use self::monitor::{Monitor, RecordWords};
use self::terminal::Terminal;
use crate::port::{Capabilities, Event, Port1553, PortCounts, PortError, TerminalState};

/// A transmit queue needs a poll during each message that drains it. The other roles could wait longer.
const POLL_PERIOD: Time = Time::from_micros(100);
const SHORTEST_POLL_PERIOD: Time = Time::from_micros(10);

/// What a port of this many chips can do.
pub const fn capabilities(chips: u8) -> Capabilities {
    Capabilities {
        real: true,
        terminals: chips,
        buffers: map::BUFFERS_PER_TERMINAL,
        queue: map::SLOTS - 1,
        controller_with_terminals: true,
        retries: 2,
        faults: false,
        terminal_options: false,
        lead: Time::from_micros(1500),
        tolerance: Time::from_micros(30),
    }
}

/// `N` chips on one wire. They share the reset line `R`, which goes to their active-low MR pins.
pub struct Hi6138<S, R, D, const N: usize> {
    chips: [Chip<S>; N],
    reset_line: R,
    delay: D,
    terminals: [Option<Terminal>; N],
    controller: Controller,
    monitor: Monitor,
    is_set_up: bool,
    inhibited: bool,
    cancelled: u32,
    polled: Time,
}

impl<S: SpiDevice, R: OutputPin, D: DelayNs, const N: usize> Hi6138<S, R, D, N> {
    /// Takes SPI devices in mode 0 or 3, at up to 40 MHz. It touches nothing until [`Port1553::reset`].
    pub fn new(devices: [S; N], reset_line: R, delay: D) -> Self {
        const { assert!(N > 0 && N <= 31, "a port has from 1 to 31 chips") };
        let mut count = 0;
        let chips = devices.map(|spi| {
            count += 1;
            Chip::new(spi, count - 1)
        });
        Self {
            chips,
            reset_line,
            delay,
            terminals: [const { None }; N],
            controller: Controller::default(),
            monitor: Monitor::default(),
            is_set_up: false,
            inhibited: true,
            cancelled: 0,
            polled: Time::ZERO,
        }
    }

    fn require_set_up(&self) -> Result<(), PortError> {
        if self.is_set_up { Ok(()) } else { Err(PortError::NotReset) }
    }

    fn each_terminal<'a>(
        terminals: &'a mut [Option<Terminal>; N],
        chips: &'a mut [Chip<S>; N],
    ) -> impl Iterator<Item = (&'a mut Terminal, &'a mut Chip<S>)> {
        terminals.iter_mut().zip(chips).filter_map(|(terminal, chip)| Some((terminal.as_mut()?, chip)))
    }

    fn terminal(&mut self, address: u8) -> Result<(&mut Terminal, &mut Chip<S>), PortError> {
        Self::each_terminal(&mut self.terminals, &mut self.chips)
            .find(|(terminal, _)| terminal.config.address == address)
            .ok_or(PortError::NoTerminal(address))
    }

    /// A free chip whose pins lock it to `address`, or else one that is not locked.
    fn choose_chip(&mut self, address: u8) -> Result<usize, PortError> {
        let mut choice = Err(PortError::TooManyTerminals { capacity: N as u8 });
        for index in (0..N).rev().filter(|&index| self.terminals[index].is_none()) {
            match terminal::locked_address(&mut self.chips[index])? {
                Some(wired) if wired == address => return Ok(index),
                Some(wired) => choice = choice.or(Err(PortError::AddressLocked { wired, wanted: address })),
                None => choice = Ok(index),
            }
        }
        choice
    }

    fn read_records(&mut self, clock: &Clock, report: &mut dyn FnMut(Event<'_>)) -> Result<(), PortError> {
        let (lost_before, mut words) = (self.monitor.lost, RecordWords::new());
        for _ in 0..self.monitor.backlog(&mut self.chips[0])? {
            let record = self.monitor.read(&mut self.chips[0], clock, &mut words)?;
            report(Event::Recorded(record));
            for (terminal, chip) in Self::each_terminal(&mut self.terminals, &mut self.chips) {
                if let Some(message) = terminal.follow(chip, &record)? {
                    report(Event::Handled { address: terminal.config.address, message });
                }
            }
        }
        if self.monitor.lost == lost_before {
            return Ok(());
        }
        Self::each_terminal(&mut self.terminals, &mut self.chips)
            .try_for_each(|(terminal, chip)| terminal.restage_all(chip))
    }
}

impl<S: SpiDevice, R: OutputPin, D: DelayNs, const N: usize> Port1553 for Hi6138<S, R, D, N> {
    fn capabilities(&self) -> Capabilities {
        capabilities(N as u8)
    }

    fn reset(&mut self) -> Result<(), PortError> {
        (self.is_set_up, self.inhibited, self.cancelled, self.polled) = (false, true, 0, Time::ZERO);
        self.terminals.fill_with(|| None);
        self.controller = Controller::default();
        self.reset_line.set_low().map_err(|_| PortError::Spi { chip: 0 })?;
        self.delay.delay_us(1);
        self.reset_line.set_high().map_err(|_| PortError::Spi { chip: 0 })?;
        self.chips.iter_mut().try_for_each(|chip| chip.start(&mut self.delay))?;
        Clock::start(&mut self.chips[0])?;
        self.monitor = Monitor::start(&mut self.chips[0])?;
        self.is_set_up = true;
        Ok(())
    }

    fn inhibit(&mut self, inhibited: bool) -> Result<(), PortError> {
        if !self.is_set_up {
            return if inhibited { Ok(()) } else { Err(PortError::NotReset) };
        }
        self.inhibited = inhibited;
        let mut result = Ok(());
        for chip in &mut self.chips {
            result =
                result.and(chip.check()).and(chip.switch(map::INHIBIT_BOTH, inhibited)).and(chip.check());
        }
        if inhibited {
            self.cancelled += self.controller.cancel() as u32;
            result = result.and(self.chips[0].switch(map::CONTROLLER_ENABLE, false));
        }
        if result.is_err() {
            // A chip that cannot be reached may still be transmitting, unless it is held in reset.
            (self.is_set_up, self.inhibited) = (false, true);
            self.reset_line.set_low().map_err(|_| PortError::Spi { chip: 0 })?;
        }
        result
    }

    fn send(&mut self, start: Time, message: &Message) -> Result<(), PortError> {
        self.capabilities().admit(message, self.controller.waiting())?;
        if self.inhibited { Err(PortError::Inhibited) } else { self.controller.push(start, message) }
    }

    fn add_terminal(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        self.require_set_up()?;
        if config.address >= BROADCAST {
            return Err(PortError::BadAddress(config.address));
        }
        if self.terminal(config.address).is_ok() {
            return Err(PortError::AddressTaken(config.address));
        }
        self.capabilities().admit_terminal(&config)?;
        let index = self.choose_chip(config.address)?;
        self.terminals[index] = Some(Terminal::start(&mut self.chips[index], config)?);
        Ok(())
    }

    fn declare(
        &mut self,
        address: u8,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), PortError> {
        let (terminal, chip) = self.terminal(address)?;
        terminal.declare(chip, subaddress, direction, buffering, legality)
    }

    fn write(&mut self, address: u8, subaddress: u8, data: &[u16]) -> Result<(), PortError> {
        let (terminal, chip) = self.terminal(address)?;
        terminal.write(chip, subaddress, data)
    }

    fn discard(&mut self, address: u8, subaddress: u8) -> Result<(), PortError> {
        let (terminal, chip) = self.terminal(address)?;
        terminal.discard(chip, subaddress)
    }

    fn set_state(&mut self, address: u8, state: TerminalState) -> Result<(), PortError> {
        let (terminal, chip) = self.terminal(address)?;
        terminal.set_state(chip, state)
    }

    fn poll(&mut self, now: Time, report: &mut dyn FnMut(Event<'_>)) -> Result<(), PortError> {
        self.require_set_up()?;
        self.polled = now;
        let clock = Clock::read(&mut self.chips[0], now)?;
        self.chips.iter_mut().try_for_each(Chip::check)?;
        self.read_records(&clock, report)?;
        self.controller.poll(&mut self.chips[0], &clock, &mut |outcome| report(Event::Finished(outcome)))
    }

    fn due(&self) -> Time {
        if !self.is_set_up {
            return Time::MAX;
        }
        self.controller.due().clamp(self.polled + SHORTEST_POLL_PERIOD, self.polled + POLL_PERIOD)
    }

    fn counts(&self) -> PortCounts {
        let terminals = self.terminals.iter().flatten();
        PortCounts {
            lost_records: self.monitor.lost,
            // Any lost record may have been for a terminal.
            lost_handled: if terminals.clone().next().is_some() { self.monitor.lost } else { 0 },
            underruns: terminals.fold(0, |sum, terminal| sum.saturating_add(terminal.underruns)),
            cancelled: self.cancelled,
        }
    }
}
