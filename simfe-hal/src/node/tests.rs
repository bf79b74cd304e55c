extern crate std;

use std::collections::VecDeque;
use std::io::Read;
use std::vec::Vec;

use flatsat_core::mil1553::timing::{MIN_GAP, MIN_RESPONSE, idle};
use flatsat_core::mil1553::{
    BROADCAST, Buffering, BusId, Command, DataWords, Direction, Legality, Message, ModeCode, TerminalConfig,
};
use flatsat_core::storage::Growing;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::hi6138;
use crate::link::{Link, MAX_FRAME};
use crate::loopback::{Loopback, LoopbackIo};
use crate::messages::{LONGEST, Request, Source};

/// One byte at 2 Mbaud.
const BYTE: Time = Time::from_micros(5);
const HIGH: Request = Request::SetOutput { channel: 0, high: true };
const ARM: [Request; 4] =
    [Request::Open(Mode::RealTime), Request::Output { channel: 0, safe: false }, Request::Arm, HIGH];

/// A node and a plain host, on a line that carries one byte each way in each turn.
struct Rig {
    node: Node,
    port: Loopback<Growing, Growing, Growing>,
    io: LoopbackIo,
    host: Link<4096, 4096>,
    codecs: [Codec; 2],
    unsent: VecDeque<u8>,
    down: VecDeque<u8>,
    up: VecDeque<u8>,
    /// All that has gone to the board, and how much has come from it.
    sent: Vec<u8>,
    received: usize,
    reports: Vec<Report>,
    keeps_alive: bool,
    now: Time,
}

impl Rig {
    fn new() -> Self {
        let (mut port, mut io) = (Loopback::new(hi6138::capabilities(1)), LoopbackIo::default());
        let mut rig = Self {
            node: Node::new(77, &Hardware { port: &mut port, io: &mut io }),
            port,
            io,
            host: Link::default(),
            codecs: Default::default(),
            unsent: VecDeque::new(),
            down: VecDeque::new(),
            up: VecDeque::new(),
            sent: Vec::new(),
            received: 0,
            reports: Vec::new(),
            keeps_alive: true,
            now: Time::ZERO,
        };
        rig.greet(1);
        rig
    }

    fn greet(&mut self, nonce: u32) {
        let mut frame = [0; MAX_FRAME];
        let length = link::seal_opening(link::HELLO, &Hello { version: VERSION, nonce }, &mut frame);
        self.down.extend(&frame[..length]);
        self.run(1);
        self.host.open(self.node.greeting.key());
        self.host.keep_alive(self.now);
        (self.codecs, self.reports) = Default::default();
    }

    fn ask(&mut self, requests: &[Request]) {
        let mut bytes = [0; LONGEST];
        for request in requests {
            let length = self.codecs[0].encode_request(request, &mut bytes).unwrap();
            self.unsent.extend(&bytes[..length]);
        }
    }

    fn run(&mut self, millis: u64) {
        let (end, mut frame) = (self.now + Time::from_millis(millis), [0; MAX_FRAME]);
        while self.now < end {
            let (now, hardware) = (self.now, &mut Hardware { port: &mut self.port, io: &mut self.io });
            if self.keeps_alive && now.as_nanos().is_multiple_of(10_000_000) {
                self.host.keep_alive(now);
            }
            self.host.write(&mut |room| self.unsent.read(room).ok());
            if self.down.is_empty() {
                let length = self.host.next_frame(now, &mut frame);
                self.down.extend(&frame[..length]);
            }
            if let Some(byte) = self.down.pop_front() {
                self.sent.push(byte);
                self.node.receive(now, &[byte], hardware);
            }
            if self.node.poll_due() <= now {
                self.node.poll(now, hardware);
            }
            if self.up.is_empty() {
                let length = self.node.next_frame(now, &mut frame);
                self.up.extend(&frame[..length]);
            }
            if let Some(byte) = self.up.pop_front() {
                self.received += 1;
                self.host.hear(now, byte);
            }
            while let Some((report, length)) = self.codecs[1].decode_report(self.host.received()).unwrap() {
                self.host.consume(now, length);
                self.reports.push(report);
            }
            self.now += BYTE;
        }
    }

    fn armed() -> Self {
        let mut rig = Self::new();
        rig.ask(&ARM);
        rig.run(5);
        assert!(rig.io.lines[0] && rig.node.is_armed());
        rig
    }

    fn assert_safe(&mut self, last: Report) {
        assert!(!self.io.lines[0] && !self.node.is_armed());
        self.run(2);
        assert!(self.reports.contains(&last), "{:?}", self.reports);
    }
}

#[test]
fn outputs_stay_safe_until_armed() {
    let mut rig = Rig::new();
    rig.ask(&[Request::Open(Mode::LockStep), Request::Output { channel: 0, safe: false }, HIGH]);
    rig.run(5);
    rig.assert_safe(Report::Refused(Error::NotArmed));
}

#[test]
fn a_listening_session_cannot_be_armed() {
    let mut rig = Rig::new();
    rig.ask(&[Request::Open(Mode::Listen), Request::Start, Request::Arm]);
    rig.run(5);
    rig.assert_safe(Report::Refused(Error::WrongMode));
    assert_eq!(rig.port.send(rig.now, &Message::default()), Err(PortError::Inhibited));
}

#[test]
fn silence_sends_it_safe_within_100_ms_and_nothing_in_the_session_arms_it_again() {
    let mut rig = Rig::armed();
    rig.ask(&[Request::Start]);
    rig.run(296);
    assert!(rig.io.lines[0]);
    rig.keeps_alive = false;
    rig.run(99);
    rig.assert_safe(Report::Safe(Cause::Silence));
    assert_eq!(rig.port.send(rig.now, &Message::default()), Err(PortError::Inhibited));

    rig.keeps_alive = true;
    rig.down.extend(rig.sent.clone());
    rig.run(20);
    rig.ask(&[Request::Arm, HIGH]);
    rig.run(20);
    rig.assert_safe(Report::Refused(Error::StaysSafe));

    rig.greet(2);
    rig.ask(&ARM);
    rig.run(5);
    assert!(rig.io.lines[0]);
}

#[test]
fn an_earlier_session_played_again_whole_is_not_obeyed() {
    let mut rig = Rig::armed();
    let recording = rig.sent.clone();
    rig.greet(2);
    assert!(!rig.io.lines[0]);
    rig.down.extend(recording);
    rig.run(20);
    assert!(!rig.io.lines[0] && !rig.node.is_armed());
}

#[test]
fn an_input_past_its_limit_sends_it_safe_at_that_sample() {
    let watch = Request::Watch { source: Source::Analog(3), period: Time::from_millis(1), min: 0, max: 1000 };
    let tripped = Report::Safe(Cause::Limit { input: 0, value: 1001 });
    let mut rig = Rig::armed();
    rig.io.forced_analog[3] = Some(1000);
    rig.ask(core::slice::from_ref(&watch));
    rig.run(10);
    assert!(rig.io.lines[0]);
    rig.io.forced_analog[3] = Some(1001);
    rig.run(1);
    rig.assert_safe(tripped.clone());

    rig.greet(2);
    rig.ask(&[Request::Open(Mode::LockStep), watch, Request::Arm]);
    rig.run(5);
    rig.assert_safe(tripped);
    assert!(!rig.reports.contains(&Report::Armed));
}

#[test]
fn reports_that_the_line_cannot_carry_are_counted() {
    let mut rig = Rig::new();
    let watch =
        |channel| Request::Watch { source: Source::Analog(channel), period: SHORTEST_PERIOD, min: 0, max: 9 };
    rig.ask(&[Request::Open(Mode::LockStep)]);
    rig.ask(&[0, 1, 2, 3, 4, 5, 6, 7].map(watch));
    rig.run(200);
    assert!(
        rig.reports.iter().any(|report| matches!(report, Report::Counts(counts) if counts.lost_reports > 0))
    );
}

/// Messages follow each other with the least response time and gap that the standard allows.
#[test]
fn a_fully_loaded_bus_fits_the_line() {
    let commands = [
        Command::receive(5, 30, 32),
        Command::transmit(5, 30, 32),
        Command::receive(5, 30, 1),
        Command::transmit(5, 30, 1),
        Command::mode(5, ModeCode::TransmitStatus),
        Command::receive(BROADCAST, 30, 1),
        Command::mode(BROADCAST, ModeCode::OverrideInhibit),
    ];
    for command in commands {
        let mut rig = Rig::new();
        let config = TerminalConfig { response_time: MIN_RESPONSE, ..TerminalConfig::new(5) };
        let (direction, buffering, legality) = (Direction::WrapAround, Buffering::Single, Legality::ANY);
        rig.ask(&[
            Request::Open(Mode::RealTime),
            Request::Attach { config, stand_in: true },
            Request::Declare { address: 5, subaddress: 30, direction, buffering, legality },
            Request::Start,
        ]);
        let data = DataWords::from_slice(&[0xFFFF; 32]).unwrap();
        let message = Message { data, bus: Some(BusId::B), ..Message::new(command) };
        let period = message.duration(MIN_RESPONSE) + idle(MIN_GAP);
        let count = Time::from_secs(1).as_nanos() / period.as_nanos();
        let starts: Vec<_> = (0..count).map(|index| Time::from_millis(5) + period * index).collect();
        starts.iter().for_each(|&start| rig.ask(&[Request::Send { start, message }]));
        rig.run(1010);
        let (mut heard, mut succeeded) = (Vec::new(), 0);
        for report in &rig.reports {
            match report {
                Report::Recorded(traffic) => heard.push(traffic.start),
                Report::Succeeded(count) => succeeded += u64::from(*count),
                Report::Clock(_) => {}
                other => panic!("{command:?} brought {other:?}"),
            }
        }
        std::println!("{command:?}: {count} messages, {} bytes down and {} up", rig.sent.len(), rig.received);
        assert!(heard == starts && succeeded == count, "{command:?}: {} of {count} were heard", heard.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn arbitrary_requests_never_panic_nor_outlast_their_session(
        mode in prop::sample::select(&[Mode::LockStep, Mode::RealTime, Mode::Listen][..]),
        bytes in prop::collection::vec(prop_oneof![0u8..2, 0u8..20, any::<u8>()], 0..200),
    ) {
        let mut rig = Rig::new();
        rig.ask(&[Request::Open(mode), Request::Attach { config: TerminalConfig::new(1), stand_in: false }]);
        rig.unsent.extend(bytes);
        rig.run(4);
        rig.greet(2);
        rig.ask(&ARM);
        rig.run(4);
        prop_assert!(rig.node.is_armed());
    }
}
