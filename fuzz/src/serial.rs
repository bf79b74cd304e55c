//! A board's serial line: noise, frames and requests into the node's loop, and reports into the host.

use std::collections::VecDeque;
use std::io::Read;

use crc::{CRC_32_ISCSI, Crc};
use flatsat_core::mil1553::{
    Buffering, Burst, Command, Direction, Legality, Message, Record, TerminalConfig,
};
use flatsat_core::storage::Growing;
use flatsat_core::time::Time;
use flatsat_simfe_hal::hi6138;
use flatsat_simfe_hal::link::{self, Link, MAX_FRAME};
use flatsat_simfe_hal::loopback::{Loopback, LoopbackIo};
use flatsat_simfe_hal::messages::{
    Codec, Greeting, Hello, LONGEST, Mode, Packed, Report, Request, Source, Traffic, VERSION,
};
use flatsat_simfe_hal::node::{Hardware, Node};
use flatsat_simfe_hal::port::Capabilities;

use crate::{Seeds, steps};

const REQUESTS: u8 = 0;
const WAIT: u8 = 1;
/// A frame's body, which gets the session's check.
const FRAME: u8 = 2;
const NOISE: u8 = 3;
const TURN: Time = Time::from_micros(250);
const MOST_STEPS: usize = 40;

struct Rig {
    node: Node,
    port: Loopback<Growing, Growing, Growing>,
    io: LoopbackIo,
    host: Link<4096, 4096>,
    codec: Codec,
    unsent: VecDeque<u8>,
    key: u32,
    now: Time,
}

impl Rig {
    fn new() -> Self {
        let mut port = Loopback::new(Capabilities { faults: true, ..hi6138::capabilities(1) });
        let mut io = LoopbackIo::default();
        let node = Node::new(1, &Hardware { port: &mut port, io: &mut io });
        let (host, codec, unsent) = Default::default();
        Self { node, port, io, host, codec, unsent, key: 0, now: Time::ZERO }
    }

    fn send(&mut self, bytes: &[u8]) {
        self.node.receive(self.now, bytes, &mut Hardware { port: &mut self.port, io: &mut self.io });
    }

    fn greet(&mut self, session: u32) {
        let (mut frame, nonce) = ([0; MAX_FRAME], session);
        let length = link::seal_opening(link::HELLO, &Hello { version: VERSION, nonce }, &mut frame);
        self.send(&frame[..length]);
        self.key = Greeting { version: VERSION, boot: 1, nonce, session }.key();
        self.host.open(self.key);
        (self.codec, self.unsent) = Default::default();
    }

    fn turn(&mut self) {
        let (now, mut frame) = (self.now, [0; MAX_FRAME]);
        self.host.keep_alive(now);
        self.host.write(&mut |room| self.unsent.read(room).ok());
        let length = self.host.next_frame(now, &mut frame);
        self.send(&frame[..length]);
        if self.node.poll_due() <= now {
            self.node.poll(now, &mut Hardware { port: &mut self.port, io: &mut self.io });
        }
        let length = self.node.next_frame(now, &mut frame);
        frame[..length].iter().for_each(|&byte| _ = self.host.hear(now, byte));
        while let Some((_, length)) = self.codec.decode_report(self.host.received()).expect("a bad report") {
            self.host.consume(now, length);
        }
        self.now += TURN;
    }
}

/// Whatever it is sent, the node writes only well-formed reports, and a new session can arm it.
pub fn node(input: &[u8]) {
    let mut rig = Rig::new();
    rig.greet(1);
    for (kind, bytes) in steps::split(input, 4).take(MOST_STEPS) {
        match kind {
            REQUESTS => rig.unsent.extend(bytes),
            WAIT => (0..steps::amount(bytes) / 4).for_each(|_| rig.turn()),
            FRAME => {
                let check = Crc::<u32>::new(&CRC_32_ISCSI).checksum(bytes) ^ rig.key;
                let mut frame = vec![0; 2 * bytes.len() + 16];
                cobs::encode(&[bytes, &check.to_le_bytes()].concat(), &mut frame[1..]);
                rig.send(&frame);
            }
            _ => rig.send(bytes),
        }
        rig.turn();
    }
    rig.greet(2);
    rig.unsent.extend(encoded(&[Request::Open(Mode::RealTime), Request::Arm]).concat());
    (0..20).for_each(|_| rig.turn());
    assert!(rig.node.is_armed());
}

fn burst_of(command: Command) -> Burst {
    let mut burst = Burst::default();
    burst.push(command);
    burst.push_data(&[7, 8][..usize::from(!command.is_transmit()) * 2]);
    burst
}

fn encoded(requests: &[Request]) -> Seeds {
    let (mut codec, mut bytes) = (Codec::default(), [0; LONGEST]);
    let encode = |request| codec.encode_request(request, &mut bytes).map(|length| bytes[..length].to_vec());
    requests.iter().map(encode).collect::<Option<_>>().unwrap()
}

pub fn node_seeds() -> Seeds {
    let (address, subaddress, soon) = (5, 1, Time::from_millis(6));
    let command = Command::transmit(address, subaddress, 2);
    let (direction, buffering, legality) = (Direction::Transmit, Buffering::Single, Legality::ANY);
    let lock_step = [Request::Hear { address, burst: burst_of(command) }, Request::Advance(soon)];
    let real_time = [Request::Send { start: soon, message: Message::new(command) }, Request::At(soon)];
    let session = |(mode, traffic): (Mode, [Request; 2])| {
        let set_up = [
            Request::Open(mode),
            Request::Attach { config: TerminalConfig::new(address), stand_in: mode == Mode::RealTime },
            Request::Declare { address, subaddress, direction, buffering, legality },
            Request::Watch { source: Source::Analog(0), period: soon, min: 0, max: 4000 },
            Request::Watch { source: Source::Serial(0), period: soon, min: 0, max: 4000 },
            Request::Output { channel: 0, safe: false },
            Request::Arm,
            Request::Start,
            Request::Transmit { channel: 0, bytes: (1..9).collect() },
            Request::Write { address, subaddress, data: Packed::new(&[7, 8]) },
            Request::Discard { address, subaddress },
        ];
        let requests = encoded(&[&set_up[..], &traffic, &[Request::Sync]].concat());
        let mut all: Vec<_> = requests.iter().map(|bytes| (REQUESTS, &bytes[..])).collect();
        all.extend([(WAIT, &[120][..]), (FRAME, &[0x80, 0, 0, 0, 0, 9, 1]), (NOISE, &[3, 1, 2, 0])]);
        steps::join(&all)
    };
    [(Mode::LockStep, lock_step), (Mode::RealTime, real_time)].map(session).into()
}

/// Whatever decodes as a report can be encoded again.
pub fn reports(mut input: &[u8]) {
    let [mut decoder, mut encoder] = [Codec::default(); 2];
    while let Ok(Some((report, length))) = decoder.decode_report(input) {
        if let Report::Recorded(traffic) | Report::Finished { record: traffic, .. } = &report {
            _ = traffic.record().parts().map(|parts| parts.format());
        }
        if let Report::Heard { reply: Some(burst), .. } = &report {
            assert_eq!(burst.pieces().last().map_or(burst.start, |piece| piece.end), burst.end());
        }
        encoder.encode_report(&report, &mut [0; LONGEST]).unwrap();
        input = &input[length..];
    }
}

pub fn report_seeds() -> Seeds {
    let record = Traffic::new(&Record::from_block_status(Time::from_millis(1), 0, 60, &[0x2821, 7, 0x2800]));
    let finished = Report::Finished { tag: 1, succeeded: true, retries: 0, record };
    let heard = Report::Heard {
        address: 5,
        reply: Some(burst_of(Command::receive(5, 1, 2))),
        cut: None,
        deadline: None,
    };
    let encode = |report| {
        let mut bytes = vec![0; LONGEST];
        let length = Codec::default().encode_report(&report, &mut bytes).unwrap();
        bytes[..length].to_vec()
    };
    [Report::Recorded(record), finished, heard, Report::Clock(Time::from_secs(1))].map(encode).into()
}
