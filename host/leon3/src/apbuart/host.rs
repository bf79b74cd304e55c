//! The far end of a UART on this machine: the terminal, or one client at a time on a loopback TCP port.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The most that one poll receives.
pub const CHUNK: usize = 4096;
/// Output gathers for this long, so that it does not cost a system call for each byte.
const GATHERING: Duration = Duration::from_millis(5);
/// Output that may wait for a client.
const MAX_UNSENT: usize = 16 << 20;
const CLIENT_PATIENCE: Duration = Duration::from_secs(30);

pub struct HostLink {
    /// Without one, the terminal.
    port: Option<u16>,
    is_open: bool,
    listener: Option<TcpListener>,
    client: Option<TcpStream>,
    /// Until its end.
    input: Option<Receiver<Vec<u8>>>,
    pub unsent: Vec<u8>,
    /// The last connection that was turned away, until it is logged.
    pub refused: Option<String>,
    last_sent: Instant,
}

/// Reads on a thread of its own, which waits while the program does not keep up.
fn read_ahead(mut source: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (chunks, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut chunk = [0; CHUNK];
        loop {
            match source.read(&mut chunk) {
                Ok(bytes @ 1..) if chunks.send(chunk[..bytes].to_vec()).is_ok() => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    });
    receiver
}

fn explained(what: impl std::fmt::Display) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{what}: {error}"))
}

impl HostLink {
    /// Opens nothing yet: a model is also built merely to check its settings.
    pub fn new(port: Option<u16>) -> Self {
        let (unsent, last_sent) = (Vec::new(), Instant::now());
        Self {
            port,
            is_open: false,
            listener: None,
            client: None,
            input: None,
            unsent,
            refused: None,
            last_sent,
        }
    }

    /// Gives the address, if it has now begun to listen.
    pub fn open(&mut self) -> io::Result<Option<SocketAddr>> {
        match (std::mem::replace(&mut self.is_open, true), self.port) {
            (true, _) => {}
            (false, None) => self.input = Some(read_ahead(io::stdin())),
            (false, Some(port)) => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
                let listener = listener.map_err(explained(format!("cannot listen on port {port}")))?;
                listener.set_nonblocking(true)?;
                return self.listener.insert(listener).local_addr().map(Some);
            }
        }
        Ok(None)
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    pub fn may_receive(&self) -> bool {
        self.input.is_some() || self.listener.is_some()
    }

    /// Sends what has gathered, and gives what has come. If nothing but input can move the run on,
    /// it waits a little for that rather than spin.
    pub fn poll(&mut self, has_room: bool, is_awaited: bool) -> io::Result<Vec<u8>> {
        if self.last_sent.elapsed() >= GATHERING {
            self.send()?;
        }
        let Some(input) = self.input.as_ref().filter(|_| has_room) else { return Ok(Vec::new()) };
        let received = input.recv_timeout(if is_awaited { GATHERING } else { Duration::ZERO });
        if received == Err(RecvTimeoutError::Disconnected) {
            self.input = None;
        }
        Ok(received.unwrap_or_default())
    }

    pub fn send(&mut self) -> io::Result<()> {
        self.last_sent = Instant::now();
        if self.port.is_some() {
            return self.send_to_client();
        }
        let mut terminal = io::stdout().lock();
        let written = terminal.write_all(&self.unsent).and_then(|()| terminal.flush());
        self.unsent.clear();
        written.map_err(explained("cannot write to standard output"))
    }

    fn send_to_client(&mut self) -> io::Result<()> {
        // A client that has only stopped sending still gets output, until the next one comes.
        if self.input.is_none()
            && let Some(Ok((client, _))) = self.listener.as_ref().map(TcpListener::accept)
            && flatsat_loopback::admit(client.local_addr(), client.peer_addr())
                .map_err(|stranger| self.refused = Some(stranger))
                .is_ok()
        {
            client.set_nonblocking(false)?;
            client.set_nodelay(true)?;
            client.set_write_timeout(Some(CLIENT_PATIENCE))?;
            (self.input, self.client) = (Some(read_ahead(client.try_clone()?)), Some(client));
        }
        while let Some(client) = self.client.as_mut().filter(|_| !self.unsent.is_empty()) {
            match client.write(&self.unsent).map_err(|error| error.kind()) {
                Ok(bytes) => drop(self.unsent.drain(..bytes)),
                Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    self.client = None;
                    return Err(io::Error::other(format!(
                        "the client has read nothing for {CLIENT_PATIENCE:?}"
                    )));
                }
                Err(_) => self.client = None,
            }
        }
        match self.unsent.len() > MAX_UNSENT {
            true => {
                Err(io::Error::other(format!("over {} MiB of output wait for a client", MAX_UNSENT >> 20)))
            }
            false => Ok(()),
        }
    }
}
