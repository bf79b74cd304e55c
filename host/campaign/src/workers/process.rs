//! A process that exchanges lines of JSON with this one, and never outlives it.
//!
//! Its standard input is a socket that carries both directions, so nothing that a model prints can pass
//! for an answer. It ends itself when that closes.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

/// How often a wait looks at the clock, and for Ctrl-C.
pub const GLANCE: Duration = Duration::from_millis(50);
const KEPT_BYTES: usize = 4096;
/// Standard error closes with the process, unless a descendant that left its group holds it.
const WAIT_FOR_LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Process {
    /// `None` once it has been reaped, after which its id may be another's.
    child: Option<Child>,
    errors: Receiver<Vec<u8>>,
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<(Self, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        // In a group of its own, Ctrl-C does not reach it, and what it starts can be ended with it.
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let spawned = command.spawn();
        // The command holds the far end, which must close when the process ends.
        command.stdin(Stdio::null());
        let mut child = spawned?;
        let (stderr, (sender, errors)) = (child.stderr.take(), mpsc::channel());
        std::thread::spawn(move || stderr.map(|stderr| sender.send(tail(stderr))));
        Ok((Self { child: Some(child), errors }, ours))
    }

    /// Ends it, and gives its status and the last line of its standard error.
    pub fn last_words(&mut self) -> String {
        let status = self.end();
        let errors = self.errors.recv_timeout(WAIT_FOR_LAST_WORDS).unwrap_or_default();
        match String::from_utf8_lossy(&errors).trim().lines().next_back() {
            Some(line) => format!("{status}, after saying: {}", line.replace(char::is_control, " ")),
            None => status,
        }
    }

    fn end(&mut self) -> String {
        let Some(mut child) = self.child.take() else { return "it has ended".into() };
        // This fails only if the whole group is gone.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

fn tail(mut stream: impl Read) -> Vec<u8> {
    let (mut kept, mut buffer) = (VecDeque::new(), [0; KEPT_BYTES]);
    while let Ok(count @ 1..) = stream.read(&mut buffer) {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    kept.into()
}
