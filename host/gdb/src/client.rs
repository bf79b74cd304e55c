//! One gdb, from its first packet to its last.

use std::error::Error;
use std::net::TcpStream;

use flatsat_kernel::Ending;
use gdbstub::common::Signal;
use gdbstub::stub::state_machine::GdbStubStateMachine as Machine;
use gdbstub::stub::{DisconnectReason, GdbStub, MultiThreadStopReason};

use crate::debuggee::Debuggee;
use crate::link::Link;

const PACKET_BYTES: usize = 16 << 10;

pub struct Client<'s, 'k>(Machine<'static, Debuggee<'s, 'k>, Link>);

pub enum Parting {
    Detached,
    Killed,
    Vanished,
    /// It only looked whether the port is open.
    NeverSpoke,
    Dropped(String),
}

impl<E: Error> From<E> for Parting {
    fn from(error: E) -> Self {
        Self::Dropped(error.to_string())
    }
}

impl<'s, 'k> Client<'s, 'k> {
    pub fn new(stream: TcpStream, debuggee: &mut Debuggee<'s, 'k>) -> Result<Self, Box<dyn Error>> {
        let stub = GdbStub::builder(Link::new(stream)?).packet_buffer_size(PACKET_BYTES).build()?;
        Ok(Self(stub.run_state_machine(debuggee)?))
    }

    pub fn has_spoken(&mut self) -> bool {
        self.link().was_answered()
    }

    /// Reports a stop, and answers what has arrived. It waits briefly for that only if the bench is halted.
    pub fn converse(mut self, debuggee: &mut Debuggee<'s, 'k>) -> Result<Self, Parting> {
        self.0 = match self.0 {
            Machine::Running(mut stub) => match debuggee.take_stop() {
                Some((notes, reason)) => {
                    notes.iter().for_each(|note| stub.borrow_conn().print(note));
                    stub.report_stop(debuggee, reason)?
                }
                None => stub.into(),
            },
            other => other,
        };
        self.link().send()?;
        let mut buffer = [0; PACKET_BYTES];
        let Some(bytes) = self.link().receive(&mut buffer, debuggee.is_halted())? else {
            return Err(if self.has_spoken() { Parting::Vanished } else { Parting::NeverSpoke });
        };
        for &byte in bytes {
            if byte == b'$' && !self.has_spoken() {
                debuggee.halt();
            }
            self = self.take(byte, debuggee)?;
        }
        self.link().send()?;
        Ok(self)
    }

    fn take(self, byte: u8, debuggee: &mut Debuggee<'s, 'k>) -> Result<Self, Parting> {
        let next = match self.0 {
            Machine::Idle(stub) => stub.incoming_data(debuggee, byte),
            Machine::Running(stub) => stub.incoming_data(debuggee, byte),
            other => Ok(other),
        };
        let nonsense = |error| Parting::Dropped(format!("it does not keep to gdb's protocol ({error})"));
        match next.map_err(nonsense)? {
            Machine::CtrlCInterrupt(stub) => {
                debuggee.interrupt();
                Ok(Self(stub.interrupt_handled(debuggee, None::<MultiThreadStopReason<u32>>)?))
            }
            Machine::Disconnected(mut stub) => {
                let is_kill = stub.get_reason() == DisconnectReason::Kill;
                let link = stub.borrow_conn();
                if is_kill {
                    // gdb waits for an answer to `vKill`, which gdbstub gives only in extended mode.
                    link.add_packet("OK");
                }
                if link.send().is_ok() {
                    link.linger();
                }
                Err(if is_kill { Parting::Killed } else { Parting::Detached })
            }
            other => Ok(Self(other)),
        }
    }

    /// Tells a gdb that waits for a stop how the run has ended.
    pub fn report_end(self, debuggee: &mut Debuggee<'s, 'k>, ending: &Ending, awaits_exit: bool) {
        let Machine::Running(mut stub) = self.0 else { return };
        let reason = match (ending, debuggee.exit_status()) {
            (Ending::Failed(_), 0) => MultiThreadStopReason::<u32>::Terminated(Signal::SIGABRT),
            (Ending::Interrupted, 0) => MultiThreadStopReason::Terminated(Signal::SIGINT),
            (Ending::Duration, 0) if awaits_exit => MultiThreadStopReason::Terminated(Signal::SIGALRM),
            (Ending::Idle, 0) if awaits_exit => MultiThreadStopReason::Terminated(Signal::SIGABRT),
            (_, status) => MultiThreadStopReason::Exited(status),
        };
        stub.borrow_conn().print(&format!("The run has ended at {}: {ending}", debuggee.session.now()));
        if let Ok(mut client) = stub.report_stop(debuggee, reason).map(Self)
            && client.link().send().is_ok()
        {
            client.link().linger();
        }
    }

    fn link(&mut self) -> &mut Link {
        match &mut self.0 {
            Machine::Idle(stub) => stub.borrow_conn(),
            Machine::Running(stub) => stub.borrow_conn(),
            Machine::CtrlCInterrupt(stub) => stub.borrow_conn(),
            Machine::Disconnected(stub) => stub.borrow_conn(),
        }
    }
}
