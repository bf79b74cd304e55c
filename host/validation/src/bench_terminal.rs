//! A bench's terminal, with its model running, as the subject of the tests.

use flatsat_bus::probe::{Hindrance, Plug, Probe, Site};
use flatsat_core::mil1553::validation::{Profile, Replies, TerminalUnderTest};
use flatsat_core::mil1553::{Burst, Command, Status};
use flatsat_kernel::{Command as Order, Ending, Rejection, Time, ValueRef};

use crate::{Claims, Need, Subject};

/// The routines through which a model raises status bits.
const STATES: [(&str, u16); 4] = [
    ("state.service_request", Status::SERVICE_REQUEST),
    ("state.busy", Status::BUSY),
    ("state.subsystem_flag", Status::SUBSYSTEM_FLAG),
    ("state.terminal_flag", Status::TERMINAL_FLAG),
];

pub struct BenchTerminal<'k> {
    pub probe: Probe<'k>,
    /// How the run has ended under the tests, if it has.
    pub ending: Option<Ending>,
    claims: Claims,
    model: String,
    /// The status bits that the tests have raised.
    raised: u16,
    quiet_since: Time,
    hindrance: Option<String>,
}

impl<'k> BenchTerminal<'k> {
    pub fn new(probe: Probe<'k>, plug: &Plug, claims: Claims) -> Self {
        let model = plug.model.clone();
        Self { probe, ending: None, claims, model, raised: 0, quiet_since: Time::ZERO, hindrance: None }
    }

    fn note(&mut self, outcome: Result<(), Hindrance>) {
        match outcome {
            Ok(()) => {}
            Err(Hindrance::Unable(why)) => self.hindrance = Some(why),
            Err(Hindrance::Ended(ending)) => {
                self.hindrance = Some(ended(&ending));
                self.ending = Some(ending);
            }
        }
    }

    fn set_state(&mut self, name: &str, is_on: bool) -> Result<(), Hindrance> {
        self.probe.wait_until(self.quiet_since + Time::from_micros(1))?;
        let kernel = &mut self.probe.runner().kernel;
        let path = format!("{}.{name}", self.model);
        let lacking =
            |_| Hindrance::Unable(format!("the model has no routine {name} to raise that status bit"));
        match kernel.obey(Order::Call(kernel.entry(&path).map_err(lacking)?, ValueRef::Bool(is_on))) {
            Ok(_) => Ok(()),
            Err(Rejection::Refused(why)) => Err(Hindrance::Unable(why)),
            Err(Rejection::Failed(failure)) => Err(Hindrance::Ended(Ending::Failed(failure))),
        }
    }
}

fn ended(ending: &Ending) -> String {
    format!("the run has ended: {ending}")
}

impl TerminalUnderTest for BenchTerminal<'_> {
    fn profile(&self) -> Profile {
        self.claims.profile
    }

    fn is_legal(&self, command: Command) -> bool {
        self.claims.is_legal(command)
    }

    fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let mut replies = Replies::new();
        if self.hindrance.is_none() {
            let outcome = self.probe.exchange(bursts, &mut replies);
            self.note(outcome);
        }
        self.quiet_since = bursts.iter().chain(&replies).map(Burst::end).fold(self.quiet_since, Time::max);
        replies
    }

    fn set_conditions(&mut self, flags: u16) -> bool {
        for (name, bit) in STATES {
            if (flags ^ self.raised) & bit != 0 {
                if let Err(hindrance) = self.set_state(name, flags & bit != 0) {
                    self.note(Err(hindrance));
                    return false;
                }
                self.raised ^= bit;
            }
        }
        true
    }

    fn stick_transmitter(&mut self) -> bool {
        self.probe.stick_transmitter()
    }

    fn set_address(&mut self, address: Option<u8>) -> bool {
        self.probe.set_address(address)
    }
}

impl Subject for BenchTerminal<'_> {
    fn lacks(&self, need: Need) -> Option<String> {
        let is_on_wire = matches!(self.probe.site(), Site::Wire { .. });
        let why = match need {
            _ if self.ending.is_some() => return self.ending.as_ref().map(ended),
            Need::WrapAround if !self.claims.wraps_around => "the terminal is said to have no wrap-around",
            Need::RawBursts if is_on_wire => "a real-time board sends only whole, valid messages",
            Need::Timing if is_on_wire => "a real-time board cannot keep the gaps that this needs",
            Need::Conditions if is_on_wire => "status bits cannot be raised in step with a real-time wire",
            _ => return None,
        };
        Some(why.into())
    }

    fn take_hindrance(&mut self) -> Option<String> {
        self.hindrance.take()
    }
}
