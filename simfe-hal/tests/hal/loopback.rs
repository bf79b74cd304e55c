//! What the loopback back ends do beyond the conformance suite.

use flatsat_core::mil1553::{Command, Fault, FaultRule, Message, ModeCode, Retry, TerminalConfig};
use flatsat_core::storage::{Fixed, Growing};
use flatsat_core::time::Time;
use flatsat_simfe_hal::hi6138;
use flatsat_simfe_hal::loopback::{Loopback, LoopbackIo};
use flatsat_simfe_hal::port::{Capabilities, Event, Feature, Io, Port1553, PortError};

type Port = Loopback<Growing, Growing, Growing>;

#[test]
fn four_terminals_fit_in_12_kib() {
    let size = size_of::<Loopback<Fixed<4>, Fixed<16>, Fixed<16>>>();
    assert!(size < 12 * 1024, "{size} bytes");
}

#[test]
fn limits_hold_for_the_port_but_not_for_stand_ins() {
    let mut port = Port::new(Capabilities { controller_with_terminals: false, ..hi6138::capabilities(1) });
    assert!(!port.capabilities().real);
    port.inhibit(false).unwrap();
    let lenient = |address| TerminalConfig { detects_illegal: false, ..TerminalConfig::new(address) };
    assert_eq!(port.add_terminal(lenient(0)), Err(PortError::Unsupported(Feature::TerminalOptions)));
    port.add_terminal(TerminalConfig::new(0)).unwrap();
    (1..31).for_each(|address| port.add_stand_in(lenient(address)).unwrap());
    assert_eq!(port.add_fault(FaultRule::new(Fault::Babble)), Err(PortError::Unsupported(Feature::Faults)));
    let both_roles = Err(PortError::Unsupported(Feature::ControllerWithTerminals));
    assert_eq!(port.send(Time::ZERO, &Message::default()), both_roles);
}

#[test]
fn a_retry_overcomes_a_fault() {
    let mut port = Port::new(Capabilities { faults: true, ..hi6138::capabilities(1) });
    port.inhibit(false).unwrap();
    port.add_stand_in(TerminalConfig::new(1)).unwrap();
    let mut rule = FaultRule::new(Fault::NoResponse);
    rule.times = 1;
    port.add_fault(rule).unwrap();
    let retry = Retry { count: 1, ..Retry::default() };
    port.send(Time::ZERO, &Message { retry, ..Message::new(Command::mode(1, ModeCode::Synchronize)) })
        .unwrap();
    let mut outcomes = Vec::new();
    let report = &mut |event: Event<'_>| {
        if let Event::Finished(outcome) = event {
            outcomes.push((outcome.succeeded, outcome.retries));
        }
    };
    port.poll(Time::MAX, report).unwrap();
    assert_eq!(outcomes, [(true, 1)]);
}

#[test]
fn outputs_come_back_on_inputs() {
    let mut io = LoopbackIo::default();
    io.set_output(2, true).unwrap();
    assert_eq!((io.input(1), io.input(2), io.input(8)), (Ok(false), Ok(true), Err(PortError::NoChannel(8))));
    assert_eq!((io.analog(1), io.analog(2)), (Ok(0), Ok(LoopbackIo::FULL_SCALE)));
    assert_eq!(io.serial_write(1, &[7; 100]), Ok(64));
    let mut buffer = [0; 50];
    let counts = [0, 1, 1, 1].map(|channel| io.serial_read(channel, &mut buffer).unwrap());
    assert_eq!((counts, buffer), ([0, 50, 14, 0], [7; 50]));
}
