//! The connection to one client.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use gdbstub::conn::Connection;

/// How long the bench may go without looking at the port, and the port without looking after the bench.
pub const GLANCE: Duration = Duration::from_millis(20);
/// For a client's first packet, and for it to take an answer.
const PATIENCE: Duration = Duration::from_secs(5);
/// gdb asks for one packet's worth at a time, which is far less.
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub struct Link {
    stream: TcpStream,
    /// All that one read calls for goes out in one write.
    answers: Vec<u8>,
    opened: Instant,
    was_answered: bool,
}

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(GLANCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { stream, answers: Vec::new(), opened: Instant::now(), was_answered: false })
    }

    /// Whether the client has sent a whole packet.
    pub fn was_answered(&self) -> bool {
        self.was_answered
    }

    /// Gives what has arrived, which may be nothing, or `None` if the client has gone.
    pub fn receive<'b>(&mut self, buffer: &'b mut [u8], waits: bool) -> io::Result<Option<&'b [u8]>> {
        if !self.was_answered && self.opened.elapsed() > PATIENCE {
            return Err(io::Error::other(format!("it has sent no packet in {PATIENCE:?}")));
        }
        let read = if waits {
            self.stream.read(buffer)
        } else {
            self.stream.set_nonblocking(true)?;
            let read = self.stream.read(buffer);
            self.stream.set_nonblocking(false)?;
            read
        };
        match read.map_err(|error| (error.kind(), error)) {
            Ok(0) | Err((ErrorKind::ConnectionReset, _)) => Ok(None),
            Ok(count) => Ok(Some(&buffer[..count])),
            Err((ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted, _)) => Ok(Some(&[])),
            Err((_, error)) => Err(error),
        }
    }

    pub fn send(&mut self) -> io::Result<()> {
        let sent = Write::write_all(&mut self.stream, &self.answers);
        self.answers.clear();
        sent
    }

    /// Adds a packet that gdbstub has no call for. The body must need no escapes.
    pub fn add_packet(&mut self, body: &str) {
        let checksum = body.bytes().fold(0, u8::wrapping_add);
        self.answers.extend(format!("${body}#{checksum:02x}").bytes());
    }

    /// Shows a line on gdb's console. gdb takes one only while it waits for a stop.
    pub fn print(&mut self, line: &str) {
        self.add_packet(&format!("O{}", hex::encode(format!("{line}\n"))));
    }

    /// Lets the client hang up first, since gdb takes an early close for a lost connection.
    pub fn linger(&mut self) {
        let start = Instant::now();
        while start.elapsed() < 10 * GLANCE && matches!(self.receive(&mut [0; 64], true), Ok(Some(_))) {}
    }
}

impl Connection for Link {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        if self.answers.len() >= MAX_ANSWER_BYTES {
            return Err(io::Error::other(format!("it asks for over {MAX_ANSWER_BYTES} bytes at once")));
        }
        self.was_answered = true;
        self.answers.push(byte);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
