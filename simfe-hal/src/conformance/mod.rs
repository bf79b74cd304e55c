//! The checks that every [`Port1553`] must pass. A back end supplies a [`Rig`]: its port, and the far side
//! of the wire.

mod controller;
mod harness;
mod rigs;
mod terminal;
mod validation;

use flatsat_core::mil1553::validation::Failure as ValidationFailure;
use flatsat_core::mil1553::{Burst, TerminalConfig};
use flatsat_core::time::Time;

use self::harness::Harness;
pub use self::rigs::{ChipRig, LoopbackRig};
use crate::port::{Port1553, PortError};

/// A port with nothing else on its wire but what a check asks for. Each check needs a new one.
pub trait Rig {
    fn port(&mut self) -> &mut dyn Port1553;

    /// The clock that the port is polled with.
    fn now(&self) -> Time;

    /// Lets time pass, without polling.
    fn wait_until(&mut self, time: Time);

    /// Puts a terminal on the far side, with wrap-around on subaddress 1 and no other subaddress.
    fn add_unit(&mut self, config: TerminalConfig) -> Result<(), PortError>;

    /// Has a controller on the far side send `burst` at its start, which is yet to come.
    fn transmit(&mut self, burst: &Burst);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("not run: the port's capabilities rule it out")]
    NotOffered,
    #[error("the port refused a call: {0}")]
    Refused(#[from] PortError),
    #[error("it is required that {0}")]
    Unmet(&'static str),
    #[error("paragraph {0} of the terminal validation plan: {1}")]
    Validation(&'static str, ValidationFailure),
}

type Checked<T = ()> = Result<T, Failure>;

fn require(holds: bool, requirement: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Failure::Unmet(requirement)) }
}

#[derive(Clone, Copy)]
pub struct Check {
    pub name: &'static str,
    steps: fn(&mut Harness<'_>) -> Checked,
}

impl Check {
    pub fn run(&self, rig: &mut dyn Rig) -> Result<(), Failure> {
        rig.port().reset()?;
        (self.steps)(&mut Harness::new(rig))
    }
}

pub const CHECKS: &[Check] = &[
    Check { name: "monitor", steps: terminal::monitor },
    Check { name: "inhibit terminal", steps: terminal::inhibit },
    Check { name: "receive", steps: terminal::receive },
    Check { name: "transmit", steps: terminal::transmit },
    Check { name: "transmit queue", steps: terminal::queue },
    Check { name: "terminal state", steps: terminal::state },
    Check { name: "terminal limits", steps: terminal::limits },
    Check { name: "validation", steps: validation::run },
    Check { name: "inhibit controller", steps: controller::inhibit },
    Check { name: "formats", steps: controller::formats },
    Check { name: "start times", steps: controller::start_times },
    Check { name: "full bus", steps: controller::full_bus },
    Check { name: "retries", steps: controller::retries },
    Check { name: "overrun", steps: controller::overrun },
    Check { name: "all roles", steps: controller::all_roles },
];
