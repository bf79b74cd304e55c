//! A bus with a few terminals, and an observer that keeps everything.

use flatsat_core::mil1553::*;
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;

pub type Memory = Buffers<Fixed<12>>;

pub fn us(micros: u64) -> Time {
    Time::from_micros(micros)
}

/// Receives on 1, transmits 0x100 × address + 1, 2, 3... on 2, and wraps around on 30.
pub fn terminal(config: TerminalConfig) -> Terminal<Memory> {
    let mut memory = Memory::default();
    for (subaddress, direction) in
        [(1, Direction::Receive), (2, Direction::Transmit), (30, Direction::WrapAround)]
    {
        memory.declare(subaddress, direction, Buffering::Single, Legality::ANY).unwrap();
    }
    let data: Vec<u16> = (1..=32).map(|word| u16::from(config.address) << 8 | word).collect();
    memory.write(2, &data).unwrap();
    (memory.vector_word, memory.built_in_test_word) = (0x7EC7, 0xB177);
    Terminal::new(config, memory)
}

pub fn with_data(command: Command, data: &[u16]) -> Message {
    Message { data: DataWords::from_slice(data).unwrap(), ..Message::new(command) }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Logged {
    pub start: Time,
    pub end: Time,
    pub bus: BusId,
    pub errors: Errors,
    pub rt_to_rt: bool,
    pub gaps: [Time; 2],
    pub words: Vec<u16>,
}

#[derive(Default)]
pub struct Log {
    now: Time,
    pub records: Vec<Logged>,
    /// When, which terminal, how, and the data.
    pub handled: Vec<(Time, u8, Verdict, Vec<u16>)>,
    pub prepared: Vec<(Time, u8)>,
    /// Tag, success and retries.
    pub outcomes: Vec<(u32, bool, u8)>,
}

impl Observer<Memory> for Log {
    fn before_command(&mut self, address: u8, _: &mut Memory) {
        self.prepared.push((self.now, address));
    }

    fn terminal_finished(&mut self, address: u8, _: &mut Memory, message: &Handled<'_>) {
        self.handled.push((self.now, address, message.verdict, message.data.to_vec()));
    }

    fn controller_finished(&mut self, outcome: &Outcome<'_>) {
        self.outcomes.push((outcome.tag, outcome.succeeded, outcome.retries));
    }

    fn record(&mut self, record: &Record<'_>) {
        let Record { start, bus, errors, rt_to_rt, gaps, words } = *record;
        self.records.push(Logged {
            start,
            end: self.now,
            bus,
            errors,
            rt_to_rt,
            gaps,
            words: words.to_vec(),
        });
    }
}

/// Terminals 1, 2 and 3, which answer after 6 µs.
pub struct Rig {
    pub bus: Bus<Fixed<31>, Fixed<64>, Memory>,
    pub log: Log,
}

impl Rig {
    pub fn new(config: ControllerConfig) -> Self {
        let mut bus = Bus::new(Controller::new(config), Monitor::default());
        for address in 1..=3 {
            bus.terminals.attach(terminal(TerminalConfig::new(address))).unwrap();
        }
        Self { bus, log: Log::default() }
    }

    pub fn aperiodic() -> Self {
        Self::new(ControllerConfig::default())
    }

    /// Runs the steps that are due before `end`.
    pub fn run_until(&mut self, end: Time) {
        while self.bus.due() < end {
            assert!(self.bus.due() >= self.log.now, "time went backwards");
            self.log.now = self.bus.due();
            self.bus.step(self.log.now, &mut self.log);
        }
        if end < Time::MAX {
            self.log.now = end;
        }
    }

    pub fn queue(&mut self, message: Message) -> Result<(), ScheduleError> {
        self.bus.controller.send(self.log.now, message)
    }

    /// Sends one message on an otherwise idle bus, and returns its records.
    pub fn send(&mut self, message: Message) -> Vec<Logged> {
        let before = self.log.records.len();
        self.queue(message).unwrap();
        self.run_until(Time::MAX);
        self.log.records[before..].to_vec()
    }

    pub fn memory(&mut self, address: u8) -> &mut Memory {
        self.bus.terminals.subsystem(address).unwrap()
    }
}

pub fn once(fault: Fault) -> FaultRule {
    let mut rule = FaultRule::new(fault);
    rule.times = 1;
    rule
}
