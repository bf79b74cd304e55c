//! What the bus refuses, and leaves alone, when a board says that its port is real. The board is a mock.

use flatsat_bench::{Built, Plan, Settings, Source};
use flatsat_bus::board_interface::{BoardSpec, DELIVER, EXCHANGE, REPORTS, pack, unpack};
use flatsat_bus::probe::{Hindrance, Plug, Probe};
use flatsat_core::mil1553::{Burst, BusId, Command, Record};
use flatsat_kernel::*;
use flatsat_simfe_hal::messages::{Offer, Report, Request, Traffic};
use flatsat_simfe_hal::port::{Capabilities, Channels};

use crate::injection::inject_at;
use crate::run::{Run, run_bench};

/// Counts what it is asked to be and to send, and reports two messages at its start.
struct Mock {
    exchange: Entry,
    asked: [Field<i64>; 3],
}

impl Mock {
    fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let (zero, tick) = (Time::ZERO, Time::from_millis(1));
        let port = Capabilities {
            real: true,
            terminals: 1,
            buffers: 16,
            queue: 16,
            controller_with_terminals: false,
            retries: 0,
            faults: !settings.parse::<toml::Table>()?.contains_key("faultless"),
            terminal_options: false,
            lead: zero,
            tolerance: zero,
        };
        let offer =
            Offer { port, channels: Channels::default(), lock_step_terminals: 0, lock_step_buffers: 0 };
        let spec = BoardSpec { real_time: true, latency: tick * 8, lead: tick * 2, tick, offer };
        publisher.port(Port { section: "buses".into(), target: None, settings: spec.to_port() });
        publisher.routine(DELIVER, Type::Words, Type::Nothing);
        publisher.outbox(REPORTS);
        Ok(Box::new(Self {
            exchange: publisher.routine(EXCHANGE, Type::Words, Type::Words),
            asked: ["terminals", "messages", "faults"].map(|name| publisher.field(name, "", 0)),
        }))
    }
}

impl Model for Mock {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let mut reports = Vec::new();
        for request in unpack(<[u16]>::of(argument))? {
            let counter = match request {
                Request::Attach { .. } => self.asked[0],
                Request::Send { .. } => self.asked[1],
                Request::AddFault(_) => self.asked[2],
                Request::Start => {
                    let heard =
                        |words| Report::Recorded(Traffic::new(&Record { words, ..Record::default() }));
                    reports = vec![heard(&[0x0821, 42, 0x0800]), heard(&[0x0C41, 0x0800, 43])];
                    continue;
                }
                _ => continue,
            };
            let count = cx.get(counter);
            cx.set(counter, count + 1);
        }
        if entry == self.exchange {
            cx.reply(ValueRef::Words(&pack(&reports)));
        }
        Ok(())
    }
}

const SIMULATED: &str = "";
const REAL: &str = "real = true";

fn attempt(speed: u8, armed: bool, controller: &str, rest: &str) -> Result<Run, String> {
    let plan = plan(speed, armed, controller, rest);
    plan.build_local().map(|bench| run_bench(&plan, bench)).map_err(|error| error.to_string())
}

fn plan(speed: u8, armed: bool, controller: &str, rest: &str) -> Plan {
    let text = format!(
        r#"[bench]
        duration = "5ms"
        speed = {speed}
        [models.unit]
        kind = "mil1553.terminal"
        address = 1
        real = true
        subaddresses = [{{ number = 1, direction = "receive" }}, {{ number = 2, direction = "transmit" }}]
        [models.bc]
        kind = "mil1553.controller"
        {controller}
        minor_frame = "10ms"
        messages = [{{ name = "poll", from = {{ terminal = 1, subaddress = 2 }}, words = 1 }}]
        [models.io]
        kind = "mock"
        at = "IO1"
        {rest}"#
    );
    let mut registry = flatsat_models::registry();
    registry.add_kind("mock", "", Mock::build);
    let source = Source { name: "bench.toml".into(), text, folder: ".".into(), ..Default::default() };
    let mut plan = Plan::parse(source, Vec::new(), &registry).unwrap();
    plan.site.armed = armed;
    plan
}

#[track_caller]
fn assert_refused(attempt: Result<Run, String>, key: &str, cause: &str) {
    let error = attempt.err().expect("the bench was accepted");
    assert!(error.contains(key) && error.contains(cause), "{error}");
}

const ON_BOARD: &str = "[models.gyro]\nkind = \"mil1553.terminal\"\naddress = 2\nat = \"IO1\"";

#[test]
fn transmitting_needs_arming_and_real_time() {
    assert_refused(attempt(1, false, SIMULATED, ""), "models.io.mode", "--arm");
    assert_refused(attempt(1, false, REAL, ON_BOARD), "models.io.mode", "--arm");
    assert_refused(attempt(2, true, SIMULATED, ""), "models.io.mode", "--speed 1");
    assert_refused(
        attempt(1, true, SIMULATED, ON_BOARD),
        "models.bc.messages.0",
        "controller and a terminal",
    );
    let run = attempt(1, true, SIMULATED, "").unwrap();
    assert_eq!((run.int("io.terminals"), run.int("io.messages")), (0, 1));
}

#[test]
fn the_models_of_real_units_only_hear_what_the_monitor_saw() {
    let run = attempt(1, false, REAL, "").unwrap();
    assert_eq!((run.int("io.terminals"), run.int("io.messages"), run.outputs.traffic.len()), (0, 0, 2));
    assert_eq!([run.words("unit.rx1"), run.words("bc.poll")], [[42], [43]]);
}

#[test]
fn a_fault_reaches_hardware_only_by_name() {
    let bus =
        |allowed| format!("[buses.main]\nfaults = [{{ kind = \"dead_bus\" }}]\nreal_faults = [{allowed:?}]");
    assert_refused(attempt(1, true, SIMULATED, &bus("parity")), "buses.main.faults.0", "real_faults");
    assert_refused(
        attempt(1, true, SIMULATED, &format!("faultless = true\n{}", bus("dead_bus"))),
        "buses.main.faults.0",
        "cannot inject faults",
    );
    assert_eq!(attempt(1, true, SIMULATED, &bus("dead_bus")).unwrap().int("io.faults"), 1);
}

#[test]
fn an_injected_fault_reaches_hardware_only_by_name_and_if_it_ends_by_itself() {
    for (allowed, keys, sent) in [
        ("dead_bus", "times = 1", 1),
        ("dead_bus", "until = '4ms'", 1),
        ("parity", "times = 1", 0),
        ("dead_bus", "terminal = 1", 0),
        ("dead_bus", "times = 1, probability = 0.5", 0),
    ] {
        let injection = inject_at("1ms", "x", &format!("kind = 'dead_bus', {keys}"));
        let run =
            attempt(1, true, SIMULATED, &format!("[buses.main]\nreal_faults = [{allowed:?}]{injection}"));
        assert_eq!(run.unwrap().int("io.faults"), sent, "{allowed} {keys}");
    }
}

#[test]
fn a_board_that_never_finishes_a_testers_message_fails_the_run() {
    let mut bench = plan(1, true, SIMULATED, "").build_local().unwrap();
    let plug = Plug::all_of(&bench).remove(0);
    let mut probe = Probe::new(Driver::default().start(&mut bench.kernel, |_| {}), &plug, true).unwrap();
    let mut poll = Burst::new(BusId::A, Time::from_millis(1));
    poll.push(Command::transmit(1, 2, 1));
    match probe.exchange(&[poll], &mut Default::default()) {
        Err(Hindrance::Ended(Ending::Failed(failure))) => {
            assert!(failure.cause.contains("has not finished a message"), "{failure}")
        }
        other => panic!("{other:?}"),
    }
}
