//! Polls a rig's port, and keeps what it reports.

use flatsat_core::mil1553::{
    Burst, BusId, Command, DataWords, Errors, Handled, Message, Record, TerminalConfig, Verdict, Words,
};
use flatsat_core::time::Time;
use heapless::Vec;

use super::{Checked, Failure, Rig, require};
use crate::port::{Capabilities, Event, Port1553};

/// The port's terminal, two units on the far side, and an address that nobody has.
pub const OWN: u8 = 5;
pub const UNIT: u8 = 9;
pub const OTHER_UNIT: u8 = 10;
pub const ABSENT: u8 = 20;

/// Long enough for the longest message to end and be reported.
pub const SETTLE: Time = Time::from_micros(1500);
const KEPT: usize = 160;

/// A [`Record`] that owns its words.
#[derive(Clone, Copy)]
pub struct Seen {
    pub start: Time,
    pub bus: BusId,
    pub errors: Errors,
    pub rt_to_rt: bool,
    pub gap: Time,
    pub words: Words<48>,
}

impl From<Record<'_>> for Seen {
    fn from(Record { start, bus, errors, rt_to_rt, gaps, words: heard }: Record<'_>) -> Self {
        let mut words = Words::new();
        words.extend(heard);
        Self { start, bus, errors, rt_to_rt, gap: gaps[0], words }
    }
}

pub struct Finished {
    pub tag: u32,
    pub succeeded: bool,
    pub retries: u8,
    pub record: Seen,
}

#[derive(PartialEq)]
pub struct Taken {
    pub address: u8,
    pub command: Command,
    pub bus: BusId,
    pub verdict: Verdict,
    pub data: DataWords,
}

pub struct Harness<'a> {
    pub rig: &'a mut dyn Rig,
    pub limits: Capabilities,
    pub records: Vec<Seen, KEPT>,
    pub finished: Vec<Finished, KEPT>,
    pub handled: Vec<Taken, KEPT>,
}

/// Words that differ from each other, and from those of another seed.
pub fn pattern(seed: u16, count: usize) -> DataWords {
    let mut words = DataWords::new();
    words.extend(&core::array::from_fn::<_, 32, _>(|at| seed << 8 | (at as u16 + 1))[..count]);
    words
}

/// A message with a pattern for its data.
pub fn message(command: Command, seed: u16) -> Message {
    Message { tag: seed.into(), data: pattern(seed, command.data_words()), ..Message::new(command) }
}

impl<'a> Harness<'a> {
    pub fn new(rig: &'a mut dyn Rig) -> Self {
        let limits = rig.port().capabilities();
        Self { rig, limits, records: Vec::new(), finished: Vec::new(), handled: Vec::new() }
    }

    pub fn port(&mut self) -> &mut dyn Port1553 {
        self.rig.port()
    }

    pub fn needs(&self, offered: bool) -> Checked {
        if offered { Ok(()) } else { Err(Failure::NotOffered) }
    }

    pub fn add_unit(&mut self, address: u8) -> Checked {
        Ok(self.rig.add_unit(TerminalConfig::new(address))?)
    }

    pub fn is_near(&self, time: Time, wanted: Time) -> bool {
        time.max(wanted) - time.min(wanted) <= self.limits.tolerance
    }

    pub fn forget(&mut self) {
        self.records.clear();
        self.finished.clear();
        self.handled.clear();
    }

    pub fn poll(&mut self) -> Checked {
        let (now, mut fits) = (self.rig.now(), true);
        self.rig.port().poll(now, &mut |event| {
            fits &= match event {
                Event::Recorded(record) => self.records.push(record.into()).is_ok(),
                Event::Finished(outcome) => {
                    let (tag, succeeded, retries) = (outcome.tag, outcome.succeeded, outcome.retries);
                    self.finished
                        .push(Finished { tag, succeeded, retries, record: outcome.record.into() })
                        .is_ok()
                }
                Event::Handled { address, message: Handled { command, bus, verdict, data, .. } } => {
                    let data = DataWords::from_slice(data).unwrap_or_default();
                    self.handled.push(Taken { address, command, bus, verdict, data }).is_ok()
                }
            }
        })?;
        require(fits, "no more is reported than has happened")?;
        require(self.port().due() > now, "a poll does all that is due")
    }

    /// Polls no more often than the port asks.
    pub fn run_for(&mut self, span: Time) -> Checked {
        let end = self.rig.now() + span;
        while self.rig.now() < end {
            let next = self.port().due().min(end);
            self.rig.wait_until(next);
            self.poll()?;
        }
        Ok(())
    }

    /// Has the far controller send `burst` soon, and keeps only what follows. Returns its start.
    pub fn stimulate(&mut self, mut burst: Burst) -> Checked<Time> {
        self.forget();
        burst.start = self.rig.now() + Time::from_micros(50);
        self.rig.transmit(&burst);
        self.run_for(SETTLE)?;
        Ok(burst.start)
    }

    /// Has the far controller send a message, and returns its one record.
    pub fn command(&mut self, message: Message) -> Checked<Seen> {
        let mut burst = Burst::new(message.bus.unwrap_or_default(), Time::ZERO);
        message.write_to(&mut burst);
        let start = self.stimulate(burst)?;
        require(self.records.len() == 1, "each message is recorded once")?;
        require(self.is_near(self.records[0].start, start), "a record is stamped with its start")?;
        Ok(self.records[0])
    }

    /// Has the port's controller send a message, and keeps only what follows.
    pub fn send(&mut self, message: Message) -> Checked {
        self.forget();
        let now = self.rig.now();
        self.port().send(now, &message)?;
        self.run_for(self.limits.lead + SETTLE * (1 + u64::from(message.retry.count)))?;
        require(matches!(&*self.finished, [only] if only.tag == message.tag), "each message has one outcome")
    }
}
