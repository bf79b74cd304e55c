//! A stopped processor's registers and memory, and its reset.

use flatsat_kernel::{Value, ValueRef};
use flatsat_leon3::DebugWrite;
use gdbstub::arch::Registers;
use gdbstub::common::Tid;

use super::Debuggee;
use crate::sparc::RegisterFile;

impl Debuggee<'_, '_> {
    pub fn registers(&mut self, thread: Tid) -> Option<RegisterFile> {
        match self.threads.is_waiting(thread) {
            true => Some(self.threads.saved_registers(thread)),
            false => self.live_registers(),
        }
    }

    pub(super) fn live_registers(&mut self) -> Option<RegisterFile> {
        self.board(|board, _| RegisterFile(board.registers().map(Some)))
    }

    /// For gdb, which keeps them.
    pub fn send_registers(&mut self, thread: Tid) -> Option<RegisterFile> {
        self.outdated.take_if(|_| !self.threads.is_waiting(thread));
        self.registers(thread)
    }

    pub fn set_registers(&mut self, thread: Tid, wanted: &RegisterFile) -> Option<()> {
        let outcome = self.change_registers(thread, wanted);
        self.explain(outcome)
    }

    /// gdb sends all registers to change one. Writing the others too would carry them into a new window.
    fn change_registers(&mut self, thread: Tid, wanted: &RegisterFile) -> Result<(), String> {
        if self.threads.is_waiting(thread) {
            return Err("the registers of a task that is not running cannot be written".into());
        }
        let known = self.outdated.as_mut().map(|known| std::mem::replace(known, RegisterFile(wanted.0)));
        let known = known.or_else(|| self.live_registers()).ok_or("the processor is absent")?;
        if wanted.pc() != known.pc() && self.loading.note_pc(wanted.pc()) {
            // The new program must not find the old one's stack pointer, windows and timers.
            self.reset()?;
            self.outdated = Some(RegisterFile(wanted.0));
            return Ok(());
        }
        for ((number, value), _) in (0..).zip(wanted.0).zip(known.0).filter(|((_, new), old)| new != old) {
            let value = value.ok_or("a register has no value")?;
            if !self.call(&DebugWrite::register(number, value))? {
                return Err(format!(
                    "register {number} cannot hold {value:#x}: PC and nPC are multiples of 4, and the PSR's window is below 8"
                ));
            }
        }
        Ok(())
    }

    /// Resets the board, and puts back the program that gdb has loaded, if any.
    pub fn reset(&mut self) -> Result<(), String> {
        self.check_may_stop()?;
        let registers = self.live_registers();
        self.outdated = self.outdated.take().or(registers.as_ref().map(|held| RegisterFile(held.0)));
        self.loading.close(registers);
        self.call_routine("reset", ValueRef::Nothing)?;
        self.loading.program.clone().iter().try_for_each(|write| self.call(write).map(drop))
    }

    /// The protocol has only a number for a refusal.
    fn explain(&self, outcome: Result<(), String>) -> Option<()> {
        outcome.map_err(|cause| (self.say)(&format!("warning: gdb's write is refused: {cause}"))).ok()
    }

    /// Says how many bytes there were, if any.
    pub fn read(&mut self, address: u32, bytes: &mut [u8]) -> Option<usize> {
        self.board(|board, cx| board.peek(address, bytes, cx)).filter(|&count| count > 0)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        // gdb probes for binary writes with an empty one.
        if bytes.is_empty() {
            return Some(());
        }
        let outcome = self.call(&DebugWrite::memory(address, bytes)).and_then(|is_done| {
            let count = bytes.len();
            is_done
                .then_some(())
                .ok_or_else(|| format!("no memory or device takes {count} bytes at {address:#010x}"))
        });
        self.explain(outcome).map(|()| self.loading.note_write(address, bytes))
    }

    /// Says whether the board took it.
    fn call(&mut self, write: &DebugWrite) -> Result<bool, String> {
        Ok(self.call_routine(write.routine, ValueRef::Bytes(&write.argument))? == Value::Bool(true))
    }

    fn call_routine(&mut self, name: &str, argument: ValueRef) -> Result<Value, String> {
        self.check_may_stop()?;
        let routine = self.session.callable(&format!("{}.{name}", self.name))?;
        self.session.call(&routine, argument).map_err(|error| error.to_string())
    }
}
