//! A 1553 port whose wire is the core's bus model.

use flatsat_core::mil1553::{
    BROADCAST, Buffering, Buffers, Burst, Bus, Command, Controller, ControllerConfig, Direction, FaultRule,
    Handled, Legality, Message, Monitor, Observer, Outcome, Record, Terminal, TerminalConfig,
};
use flatsat_core::storage::{Fixed, List, Storage};
use flatsat_core::time::Time;

use crate::port::{
    Capabilities, Event, Feature, Port1553, PortCounts, PortError, TerminalState, buffers_needed,
};

/// A port on a simulated wire. `T` holds terminals (stand-ins too) and faults, `B` each terminal's
/// buffers, and `Q` the controller's queue.
pub struct Loopback<T: Storage, B: Storage, Q: Storage> {
    limits: Capabilities,
    /// Its controller holds only the message being tried.
    bus: Bus<T, Fixed<1>, Buffers<B>>,
    /// A ring, as long as the limit.
    queue: Q::List<(Time, Message)>,
    oldest: usize,
    waiting: usize,
    trying: bool,
    has_sent: bool,
    inhibited: bool,
    /// A bit for each address that is the port's own, not a stand-in's.
    own: u32,
    buffers_used: [u16; 32],
    cancelled: u32,
    underruns: u32,
    now: Time,
}

fn controller() -> Controller<Fixed<1>> {
    Controller::new(ControllerConfig { switch_over: false, ..ControllerConfig::default() })
}

impl<T: Storage, B: Storage, Q: Storage> Loopback<T, B, Q> {
    /// A port that is held to `limits`, but is never real. The storage should have room for them.
    pub fn new(limits: Capabilities) -> Self {
        Self {
            limits: Capabilities { real: false, ..limits },
            bus: Bus::new(controller(), Monitor::default()),
            queue: Default::default(),
            oldest: 0,
            waiting: 0,
            trying: false,
            has_sent: false,
            inhibited: true,
            own: 0,
            buffers_used: [0; 32],
            cancelled: 0,
            underruns: 0,
            now: Time::ZERO,
        }
    }

    /// Opens a message from a controller elsewhere on the wire. Returns false if the wire is busy.
    pub fn inject(&mut self, burst: &Burst) -> bool {
        let injected = self.bus.inject(burst);
        if injected {
            // The bus model cannot mute one terminal, so a message to an inhibited one reaches nobody.
            let mut commands = burst.pieces().filter(|piece| piece.word.is_valid_command());
            let is_own = commands.any(|piece| self.is_own(Command(piece.word.bits).address()));
            self.bus.cut = [self.inhibited && is_own; 2];
        }
        injected
    }

    fn is_own(&self, address: u8) -> bool {
        address < BROADCAST && self.own >> address & 1 != 0
    }

    fn buffers(&mut self, address: u8) -> Result<&mut Buffers<B>, PortError> {
        self.bus.terminals.subsystem(address).ok_or(PortError::NoTerminal(address))
    }

    fn next_start(&self) -> Time {
        if self.trying || self.waiting == 0 { Time::MAX } else { self.queue[self.oldest].0 }
    }
}

struct Reporter<'a> {
    report: &'a mut dyn FnMut(Event<'_>),
    trying: &'a mut bool,
    underruns: &'a mut u32,
}

impl<B: Storage> Observer<Buffers<B>> for Reporter<'_> {
    fn terminal_finished(&mut self, address: u8, buffers: &mut Buffers<B>, message: &Handled<'_>) {
        *self.underruns = self.underruns.saturating_add(core::mem::take(&mut buffers.underruns));
        (self.report)(Event::Handled { address, message: *message });
    }

    fn controller_finished(&mut self, outcome: &Outcome<'_>) {
        *self.trying = false;
        (self.report)(Event::Finished(*outcome));
    }

    fn record(&mut self, record: &Record<'_>) {
        (self.report)(Event::Recorded(*record));
    }
}

impl<T: Storage, B: Storage, Q: Storage> Port1553 for Loopback<T, B, Q> {
    fn capabilities(&self) -> Capabilities {
        self.limits
    }

    fn reset(&mut self) -> Result<(), PortError> {
        self.inhibit(true)?;
        self.bus = Bus::new(controller(), Monitor::default());
        (self.has_sent, self.own, self.buffers_used) = (false, 0, [0; 32]);
        (self.cancelled, self.underruns, self.now) = (0, 0, Time::ZERO);
        Ok(())
    }

    fn inhibit(&mut self, inhibited: bool) -> Result<(), PortError> {
        (self.inhibited, self.bus.cut) = (inhibited, [false; 2]);
        if inhibited {
            self.cancelled += self.waiting as u32 + u32::from(self.trying);
            (self.oldest, self.waiting, self.trying) = (0, 0, false);
            self.bus.controller = controller();
        }
        Ok(())
    }

    fn send(&mut self, start: Time, message: &Message) -> Result<(), PortError> {
        self.limits.admit(message, self.waiting + usize::from(self.trying))?;
        if self.own != 0 && !self.limits.controller_with_terminals {
            return Err(PortError::Unsupported(Feature::ControllerWithTerminals));
        }
        if self.inhibited {
            return Err(PortError::Inhibited);
        }
        let entry = (start.max(self.now), *message);
        match self.queue.get_mut((self.oldest + self.waiting) % usize::from(self.limits.queue)) {
            Some(place) => *place = entry,
            None => self
                .queue
                .try_push(entry)
                .map_err(|full| PortError::ControllerFull { capacity: full.capacity as u16 })?,
        }
        (self.waiting, self.has_sent) = (self.waiting + 1, true);
        Ok(())
    }

    fn add_terminal(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        if self.own.count_ones() >= u32::from(self.limits.terminals) {
            return Err(PortError::TooManyTerminals { capacity: self.limits.terminals });
        }
        if self.has_sent && !self.limits.controller_with_terminals {
            return Err(PortError::Unsupported(Feature::ControllerWithTerminals));
        }
        self.limits.admit_terminal(&config)?;
        self.add_stand_in(config)?;
        self.own |= 1 << config.address;
        Ok(())
    }

    fn add_stand_in(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        Ok(self.bus.terminals.attach(Terminal::new(config, Buffers::default()))?)
    }

    fn declare(
        &mut self,
        address: u8,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), PortError> {
        let places = buffers_needed(direction, buffering)?;
        let buffering = if direction == Direction::Transmit { buffering } else { Buffering::Single };
        self.buffers(address)?;
        let used = self.buffers_used[usize::from(address)].saturating_add(places);
        if self.is_own(address) && used > self.limits.buffers {
            return Err(PortError::OutOfBuffers);
        }
        self.buffers(address)?.declare(subaddress, direction, buffering, legality)?;
        self.buffers_used[usize::from(address)] = used;
        Ok(())
    }

    fn write(&mut self, address: u8, subaddress: u8, data: &[u16]) -> Result<(), PortError> {
        Ok(self.buffers(address)?.write(subaddress, data)?)
    }

    fn discard(&mut self, address: u8, subaddress: u8) -> Result<(), PortError> {
        Ok(self.buffers(address)?.discard(subaddress)?)
    }

    fn set_state(&mut self, address: u8, state: TerminalState) -> Result<(), PortError> {
        let buffers = self.buffers(address)?;
        (buffers.conditions, buffers.illegal_mode_codes) = (state.conditions, state.illegal_mode_codes);
        (buffers.vector_word, buffers.built_in_test_word) = (state.vector_word, state.built_in_test_word);
        Ok(())
    }

    fn add_fault(&mut self, rule: FaultRule) -> Result<(), PortError> {
        if !self.limits.faults {
            return Err(PortError::Unsupported(Feature::Faults));
        }
        self.bus.add_fault(rule).map_err(|_| PortError::TooManyFaults)
    }

    fn poll(&mut self, now: Time, report: &mut dyn FnMut(Event<'_>)) -> Result<(), PortError> {
        loop {
            let due = self.due();
            if due > now || due == Time::MAX {
                self.now = now;
                return Ok(());
            }
            if due == self.next_start() {
                let full = |_| PortError::ControllerFull { capacity: self.limits.queue };
                self.bus.controller.send(due, self.queue[self.oldest].1).map_err(full)?;
                self.oldest = (self.oldest + 1) % usize::from(self.limits.queue);
                (self.waiting, self.trying) = (self.waiting - 1, true);
            } else {
                let (trying, underruns) = (&mut self.trying, &mut self.underruns);
                self.bus.step(due, &mut Reporter { report, trying, underruns });
            }
        }
    }

    fn due(&self) -> Time {
        self.bus.due().min(self.next_start())
    }

    fn counts(&self) -> PortCounts {
        PortCounts { underruns: self.underruns, cancelled: self.cancelled, ..PortCounts::default() }
    }
}
