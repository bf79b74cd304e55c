//! Terminal engines that follow the host's time.

use flatsat_core::mil1553::{
    BROADCAST, Buffers, Burst, Command, Handled, Subsystem, Terminal, TerminalConfig,
};
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;

use super::queues::Queues;
use super::reporter::Reporter;
use crate::messages::{Packed, Report};
use crate::port::{PortError, TerminalState};

pub(super) const TERMINALS: usize = 4;
pub(super) const BUFFERS: usize = 12;

#[derive(Default)]
pub(super) struct Memory {
    pub buffers: Buffers<Fixed<BUFFERS>>,
    /// The subaddress that the last burst took data from.
    loaded: Option<u8>,
}

impl Memory {
    pub fn set_state(&mut self, state: TerminalState) {
        let buffers = &mut self.buffers;
        (buffers.conditions, buffers.illegal_mode_codes) = (state.conditions, state.illegal_mode_codes);
        (buffers.vector_word, buffers.built_in_test_word) = (state.vector_word, state.built_in_test_word);
    }
}

impl Subsystem for Memory {
    fn is_legal(&self, command: Command) -> bool {
        self.buffers.is_legal(command)
    }

    fn conditions(&self) -> u16 {
        self.buffers.conditions()
    }

    fn load(&mut self, command: Command, data: &mut [u16]) {
        self.loaded = Some(command.subaddress());
        self.buffers.load(command, data);
    }

    fn finish(&mut self, message: &Handled<'_>) {
        self.buffers.finish(message);
    }
}

#[derive(Default)]
pub(super) struct Engines(heapless::Vec<Terminal<Memory>, TERMINALS>);

impl Engines {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(never)]
    pub fn attach(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        if config.address >= BROADCAST {
            return Err(PortError::BadAddress(config.address));
        }
        if self.terminal(config.address).is_ok() {
            return Err(PortError::AddressTaken(config.address));
        }
        let full = PortError::TooManyTerminals { capacity: TERMINALS as u8 };
        self.0.push(Terminal::new(config, Memory::default())).map_err(|_| full)
    }

    pub fn terminal(&mut self, address: u8) -> Result<&mut Terminal<Memory>, PortError> {
        self.0
            .iter_mut()
            .find(|terminal| terminal.config().address == address)
            .ok_or(PortError::NoTerminal(address))
    }

    pub fn memory(&mut self, address: u8) -> Result<&mut Memory, PortError> {
        Ok(&mut self.terminal(address)?.subsystem)
    }

    #[inline(never)]
    pub fn hear(
        &mut self,
        address: u8,
        burst: &Burst,
        queues: &mut Queues,
        reporter: &mut Reporter,
    ) -> Result<(), PortError> {
        let (terminal, mut reply) = (self.terminal(address)?, Burst::default());
        let response = terminal.hear(burst, &mut reply, &mut notifier(address, reporter));
        if let Some(subaddress) = terminal.subsystem.loaded.take() {
            queues.release(address, subaddress, 1, reporter);
        }
        let (reply, cut) = (response.replies.then_some(reply), response.cut.map(|cut| (cut.bus, cut.at)));
        reporter.send(&Report::Heard { address, reply, cut, deadline: terminal.deadline() });
        Ok(())
    }

    /// Goes by address, as a bus does.
    pub fn advance(&mut self, now: Time, reporter: &mut Reporter) {
        for address in 0..BROADCAST {
            if let Ok(terminal) = self.terminal(address) {
                terminal.advance(now, &mut notifier(address, reporter));
            }
        }
    }
}

fn notifier(address: u8, reporter: &mut Reporter) -> impl FnMut(&mut Memory, &Handled<'_>) {
    move |memory, &Handled { command, bus, rt_to_rt, verdict, data }| {
        let underruns = core::mem::take(&mut memory.buffers.underruns);
        if underruns > 0 {
            reporter.send(&Report::Underruns(underruns));
        }
        reporter.send(&Report::Handled { address, command, bus, rt_to_rt, verdict, data: Packed::new(data) });
    }
}
