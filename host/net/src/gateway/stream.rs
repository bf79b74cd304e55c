//! Passes bytes between a connection from the host and its twin to the guest.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer, State};

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Stream {
    host: TcpStream,
    /// Kept here, since the socket forgets its bytes soon after both sides have closed.
    to_host: VecDeque<u8>,
    guest_has_finished: bool,
    host_was_told: bool,
    is_broken: bool,
}

pub(super) fn socket() -> Socket<'static> {
    let buffer = || SocketBuffer::new(vec![0; BUFFER_BYTES]);
    let mut socket = Socket::new(buffer(), buffer());
    // The host's own stack has already decided when to send.
    socket.set_nagle_enabled(false);
    socket.set_ack_delay(None);
    socket
}

/// Whether the guest owes no answer.
pub(super) fn is_settled(socket: &Socket) -> bool {
    let state = socket.state();
    matches!(state, State::Established | State::CloseWait | State::FinWait2) && socket.send_queue() == 0
        || matches!(state, State::TimeWait | State::Closed)
}

fn unless_busy(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        other => other.map(Some),
    }
}

impl Stream {
    pub fn new(host: TcpStream) -> io::Result<Self> {
        host.set_nonblocking(true)?;
        host.set_nodelay(true)?;
        let to_host = VecDeque::new();
        Ok(Self { host, to_host, guest_has_finished: false, host_was_told: false, is_broken: false })
    }

    /// Whether the host may still send.
    pub fn is_live(socket: &Socket) -> bool {
        matches!(socket.state(), State::SynSent | State::Established | State::CloseWait)
    }

    /// Whether the guest has closed, and the host has been given all of it.
    pub fn is_finished(&self, guest: &Socket) -> bool {
        self.host_was_told && matches!(guest.state(), State::TimeWait | State::Closed)
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    /// Says whether the flow is over. Its socket must have had the chance to send its last segment.
    pub fn relay(&mut self, guest: &mut Socket) -> bool {
        if self.is_broken {
            return true;
        }
        if self.pass_to_host(guest).and_then(|()| self.pass_to_guest(guest)).is_err() {
            self.break_off(guest);
            return false;
        }
        guest.state() == State::Closed && self.to_host.is_empty() && !guest.can_recv()
    }

    pub fn break_off(&mut self, guest: &mut Socket) {
        guest.abort();
        self.is_broken = true;
    }

    fn pass_to_host(&mut self, guest: &mut Socket) -> io::Result<()> {
        let is_last = !matches!(guest.state(), State::Established | State::FinWait1 | State::FinWait2);
        while is_last || self.to_host.len() < BUFFER_BYTES {
            let take = |bytes: &mut [u8]| {
                self.to_host.extend(&*bytes);
                (bytes.len(), bytes.len())
            };
            match guest.recv(take) {
                Ok(1..) => {}
                other => {
                    self.guest_has_finished |= other == Err(RecvError::Finished);
                    break;
                }
            }
        }
        while !self.to_host.is_empty() {
            let Some(written) = unless_busy(self.host.write(self.to_host.as_slices().0))? else { break };
            self.to_host.drain(..written);
        }
        if self.guest_has_finished && self.to_host.is_empty() && !self.host_was_told {
            self.host.shutdown(Shutdown::Write)?;
            self.host_was_told = true;
        }
        Ok(())
    }

    fn pass_to_guest(&mut self, guest: &mut Socket) -> io::Result<()> {
        while guest.can_send() {
            let fill = |room: &mut [u8]| {
                let read = unless_busy(self.host.read(room));
                (read.as_ref().map_or(0, |read| read.unwrap_or(0)), read)
            };
            match guest.send(fill).map_err(io::Error::other)?? {
                Some(0) => guest.close(),
                Some(_) => {}
                None => break,
            }
        }
        Ok(())
    }
}

impl Drop for Stream {
    /// Resets the host's connection unless the guest closed it, so that a stream that was cut short
    /// does not look complete.
    fn drop(&mut self) {
        if !self.host_was_told {
            // This fails only if the connection is gone.
            let _ = socket2::SockRef::from(&self.host).set_linger(Some(Duration::ZERO));
        }
    }
}
