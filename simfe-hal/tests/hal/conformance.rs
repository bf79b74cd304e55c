//! The suite passes on both back ends, and fails on ports that are wrong.

use std::cell::RefCell;

use flatsat_core::mil1553::{
    Buffering, Burst, Direction, Errors, Legality, Message, Record, Retry, TerminalConfig,
};
use flatsat_core::time::Time;
use flatsat_simfe_hal::chip_model::Wire;
use flatsat_simfe_hal::conformance::{CHECKS, Check, ChipRig, Failure, LoopbackRig, Rig};
use flatsat_simfe_hal::port::{Capabilities, Event, Port1553, PortCounts, PortError, TerminalState};

fn assert_all_pass(run: impl Fn(&Check) -> Result<(), Failure>) {
    let failures: Vec<_> =
        CHECKS.iter().filter_map(|check| Some(format!("{}: {}", check.name, run(check).err()?))).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn the_loopback_port_conforms() {
    assert_all_pass(|check| check.run(&mut LoopbackRig::default()));
}

#[test]
fn the_driver_conforms_on_modelled_chips() {
    assert_all_pass(|check| {
        let wire = RefCell::new(Wire::<2>::default());
        let result = check.run(&mut ChipRig::new(&wire));
        assert_eq!(wire.borrow_mut().misuse(), None, "{}", check.name);
        result
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Defect {
    StartsReleased,
    NeverInhibits,
    StartsEarly,
    NeverRetries,
    HidesErrors,
    StampsLate,
    QueuesNothing,
    AllowsAnyCount,
    IgnoresState,
    HidesUnderruns,
}

struct Wrong(LoopbackRig, Defect);

impl Port1553 for Wrong {
    fn capabilities(&self) -> Capabilities {
        self.0.port.capabilities()
    }

    fn reset(&mut self) -> Result<(), PortError> {
        self.0.port.reset()?;
        self.0.port.inhibit(self.1 != Defect::StartsReleased)
    }

    fn inhibit(&mut self, inhibited: bool) -> Result<(), PortError> {
        self.0.port.inhibit(inhibited && self.1 != Defect::NeverInhibits)
    }

    fn send(&mut self, start: Time, message: &Message) -> Result<(), PortError> {
        match self.1 {
            Defect::StartsEarly => self.0.port.send(Time::ZERO, message),
            Defect::NeverRetries => self.0.port.send(start, &Message { retry: Retry::default(), ..*message }),
            _ => self.0.port.send(start, message),
        }
    }

    fn add_terminal(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        self.0.port.add_terminal(config)
    }

    fn declare(
        &mut self,
        address: u8,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), PortError> {
        let buffering = if self.1 == Defect::QueuesNothing { Buffering::Single } else { buffering };
        let legality = if self.1 == Defect::AllowsAnyCount { Legality::ANY } else { legality };
        self.0.port.declare(address, subaddress, direction, buffering, legality)
    }

    fn write(&mut self, address: u8, subaddress: u8, data: &[u16]) -> Result<(), PortError> {
        self.0.port.write(address, subaddress, data)
    }

    fn discard(&mut self, address: u8, subaddress: u8) -> Result<(), PortError> {
        self.0.port.discard(address, subaddress)
    }

    fn set_state(&mut self, address: u8, state: TerminalState) -> Result<(), PortError> {
        if self.1 == Defect::IgnoresState { Ok(()) } else { self.0.port.set_state(address, state) }
    }

    fn poll(&mut self, now: Time, report: &mut dyn FnMut(Event<'_>)) -> Result<(), PortError> {
        self.0.port.poll(now, &mut |event| {
            report(match (event, self.1) {
                (Event::Recorded(record), Defect::HidesErrors) => {
                    Event::Recorded(Record { errors: Errors::NONE, ..record })
                }
                (Event::Recorded(record), Defect::StampsLate) => {
                    Event::Recorded(Record { start: now, ..record })
                }
                _ => event,
            });
        })
    }

    fn due(&self) -> Time {
        self.0.port.due()
    }

    fn counts(&self) -> PortCounts {
        let counts = self.0.port.counts();
        if self.1 == Defect::HidesUnderruns { PortCounts { underruns: 0, ..counts } } else { counts }
    }
}

impl Rig for Wrong {
    fn port(&mut self) -> &mut dyn Port1553 {
        self
    }

    fn now(&self) -> Time {
        self.0.now()
    }

    fn wait_until(&mut self, time: Time) {
        self.0.wait_until(time);
    }

    fn add_unit(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        self.0.add_unit(config)
    }

    fn transmit(&mut self, burst: &Burst) {
        self.0.transmit(burst);
    }
}

#[test]
fn each_wrong_port_fails_the_check_that_is_for_it() {
    let cases = [
        (Defect::StartsReleased, "inhibit terminal"),
        (Defect::NeverInhibits, "inhibit controller"),
        (Defect::StartsEarly, "start times"),
        (Defect::NeverRetries, "retries"),
        (Defect::HidesErrors, "monitor"),
        (Defect::StampsLate, "monitor"),
        (Defect::QueuesNothing, "transmit queue"),
        (Defect::AllowsAnyCount, "receive"),
        (Defect::IgnoresState, "validation"),
        (Defect::HidesUnderruns, "transmit queue"),
    ];
    for (defect, name) in cases {
        let check = CHECKS.iter().find(|check| check.name == name).unwrap();
        let result = check.run(&mut Wrong(LoopbackRig::default(), defect));
        assert!(matches!(result, Err(Failure::Unmet(_) | Failure::Validation(..))), "{defect:?}: {result:?}");
    }
}
