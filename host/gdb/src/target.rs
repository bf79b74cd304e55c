//! The debuggee as gdbstub wants it.

use std::convert::Infallible;

use gdbstub::common::{Signal, Tid};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::multithread::{
    MultiThreadBase, MultiThreadResume, MultiThreadResumeOps, MultiThreadSchedulerLocking,
    MultiThreadSchedulerLockingOps, MultiThreadSingleStep, MultiThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint,
    SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::ext::thread_extra_info::{ThreadExtraInfo, ThreadExtraInfoOps};
use gdbstub::target::{Target, TargetError, TargetResult};

use crate::debuggee::{Debuggee, Order};
use crate::monitor;
use crate::points::Point;
use crate::sparc::{RegisterFile, Sparc};

/// The most text in one packet of console output.
const CONSOLE_BYTES: usize = 1024;

impl Target for Debuggee<'_, '_> {
    type Arch = Sparc;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Sparc, Infallible> {
        BaseOps::MultiThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

impl MultiThreadBase for Debuggee<'_, '_> {
    fn read_registers(&mut self, registers: &mut RegisterFile, thread: Tid) -> TargetResult<(), Self> {
        *registers = self.send_registers(thread).ok_or(TargetError::NonFatal)?;
        Ok(())
    }

    fn write_registers(&mut self, registers: &RegisterFile, thread: Tid) -> TargetResult<(), Self> {
        self.set_registers(thread, registers).ok_or(TargetError::NonFatal)
    }

    fn read_addrs(&mut self, address: u32, data: &mut [u8], _: Tid) -> TargetResult<usize, Self> {
        self.read(address, data).ok_or(TargetError::NonFatal)
    }

    fn write_addrs(&mut self, address: u32, data: &[u8], _: Tid) -> TargetResult<(), Self> {
        self.write(address, data).ok_or(TargetError::NonFatal)
    }

    fn list_active_threads(&mut self, list: &mut dyn FnMut(Tid)) -> Result<(), Infallible> {
        self.threads().ids().for_each(list);
        Ok(())
    }

    fn support_resume(&mut self) -> Option<MultiThreadResumeOps<'_, Self>> {
        Some(self)
    }

    fn support_thread_extra_info(&mut self) -> Option<ThreadExtraInfoOps<'_, Self>> {
        Some(self)
    }
}

impl ThreadExtraInfo for Debuggee<'_, '_> {
    fn thread_extra_info(&self, thread: Tid, buffer: &mut [u8]) -> Result<usize, Infallible> {
        let text = self.describe(thread);
        let count = text.floor_char_boundary(buffer.len());
        buffer[..count].copy_from_slice(&text.as_bytes()[..count]);
        Ok(count)
    }
}

impl MultiThreadResume for Debuggee<'_, '_> {
    fn resume(&mut self) -> Result<(), Infallible> {
        self.go_on();
        Ok(())
    }

    fn clear_resume_actions(&mut self) -> Result<(), Infallible> {
        self.order = Order::default();
        Ok(())
    }

    fn set_resume_action_continue(&mut self, thread: Tid, _: Option<Signal>) -> Result<(), Infallible> {
        self.order.thread.get_or_insert(thread);
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<MultiThreadSingleStepOps<'_, Self>> {
        Some(self)
    }

    fn support_scheduler_locking(&mut self) -> Option<MultiThreadSchedulerLockingOps<'_, Self>> {
        Some(self)
    }
}

impl MultiThreadSingleStep for Debuggee<'_, '_> {
    fn set_resume_action_step(&mut self, thread: Tid, _: Option<Signal>) -> Result<(), Infallible> {
        (self.order.thread, self.order.is_step) = (Some(thread), true);
        Ok(())
    }
}

impl MultiThreadSchedulerLocking for Debuggee<'_, '_> {
    fn set_resume_action_scheduler_lock(&mut self) -> Result<(), Infallible> {
        self.order.is_alone = true;
        Ok(())
    }
}

impl Breakpoints for Debuggee<'_, '_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

impl SwBreakpoint for Debuggee<'_, '_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.insert(Point::Software(address)))
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.remove(Point::Software(address)))
    }
}

impl HwBreakpoint for Debuggee<'_, '_> {
    fn add_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.insert(Point::Hardware(address)))
    }

    fn remove_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.remove(Point::Hardware(address)))
    }
}

impl HwWatchpoint for Debuggee<'_, '_> {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(self.insert(Point::watch(address, length, kind)))
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        Ok(self.remove(Point::watch(address, length, kind)))
    }
}

impl MonitorCmd for Debuggee<'_, '_> {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut console: ConsoleOutput) -> Result<(), Infallible> {
        let answer = monitor::obey(self, &String::from_utf8_lossy(command));
        let text = answer.unwrap_or_else(|cause| format!("error: {cause}")) + "\n";
        for piece in text.as_bytes().chunks(CONSOLE_BYTES) {
            console.write_raw(piece);
            console.flush();
        }
        Ok(())
    }
}
