//! A host's end of WDB 2.0.

use std::net::UdpSocket;
use std::time::Duration;

use crate::support::wait_until;

pub const PING: u32 = 0;
pub const CONNECT: u32 = 1;
pub const DISCONNECT: u32 = 2;
pub const SET_MODE: u32 = 3;
pub const GET_MODE: u32 = 4;
pub const READ: u32 = 10;
pub const WRITE: u32 = 11;
pub const SUSPEND: u32 = 32;
pub const RESUME: u32 = 33;
pub const STATUS: u32 = 34;
pub const GET_REGISTERS: u32 = 40;
pub const SET_REGISTERS: u32 = 41;
pub const SYSTEM: [u32; 2] = [0, 0];

/// The body, or the status if that is not 0.
pub type Answer = Result<Vec<u32>, u32>;

pub struct Client {
    socket: UdpSocket,
    sequence: u32,
    xid: u32,
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|word| u32::from_be_bytes(word.try_into().unwrap())).collect()
}

/// The one's complement sum of all but the xid.
fn sum(message: &[u32]) -> u32 {
    message[1..].iter().map(|word| word % 0xFFFF).sum::<u32>() % 0xFFFF
}

impl Client {
    pub fn new(port: u16, host_id: u32) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(("127.0.0.1", port)).unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
        Self { socket, sequence: host_id << 16, xid: 0 }
    }

    /// The next call, without an xid.
    pub fn prepare(&mut self, procedure: u32, body: &[u32]) -> Vec<u32> {
        self.sequence += 1;
        let size = 48 + 4 * body.len() as u32;
        let mut call =
            [&[0, 0, 2, 0x5555_5555, 1, procedure, 0, 0, 0, 0, 0, size, self.sequence], body].concat();
        call[10] = 0xFFFF_FFFF - sum(&call);
        call
    }

    pub fn send_bytes(&self, datagram: &[u8]) {
        self.socket.send(datagram).unwrap();
    }

    pub fn send(&self, call: &[u32]) {
        self.send_bytes(&call.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>());
    }

    /// Repeats the call until it is answered. One that was only sent must have had no answer.
    pub fn exchange(&mut self, call: &[u32]) -> Vec<u32> {
        self.xid += 1;
        let (mut buffer, mut reply) = ([0; 2048], Vec::new());
        wait_until("the agent answers", || {
            self.send(&[&[self.xid], &call[1..]].concat());
            while let Ok(length) = self.socket.recv(&mut buffer) {
                reply = words(&buffer[..length]);
                assert!((1..=self.xid).contains(&reply[0]), "an answer that was not due: {reply:x?}");
                if reply[0] == self.xid {
                    return true;
                }
            }
            false
        });
        reply
    }

    pub fn ask(&mut self, call: &[u32]) -> Answer {
        let reply = self.exchange(call);
        assert_eq!(reply[1..6], [1, 0, 0, 0, 0]);
        assert_eq!([sum(&reply), reply[7]], [0, 4 * reply.len() as u32 - 4]);
        if reply[8] == 0 { Ok(reply[9..].into()) } else { Err(reply[8]) }
    }

    pub fn call(&mut self, procedure: u32, body: &[u32]) -> Answer {
        let call = self.prepare(procedure, body);
        self.ask(&call)
    }

    pub fn read(&mut self, address: u32, bytes: u32) -> Answer {
        let transfer = self.call(READ, &[address, bytes, 0])?;
        assert_eq!(transfer[..3], [bytes, address, bytes]);
        Ok(transfer[3..].into())
    }

    pub fn word(&mut self, address: u32) -> u32 {
        self.read(address, 4).unwrap()[0]
    }

    pub fn write(&mut self, address: u32, word: u32) -> Answer {
        self.call(WRITE, &[4, address, 4, word])
    }

    pub fn registers(&mut self) -> Vec<u32> {
        self.call(GET_REGISTERS, &[0, 0, 0, 0, 152, 0]).unwrap()[3..].into()
    }

    pub fn set_register(&mut self, index: usize, value: u32) -> Answer {
        self.call(SET_REGISTERS, &[0, 0, 0, 4, 4 * index as u32, 4, value])
    }
}
