//! The board as a debugger sees it. Its methods are for [`Kernel::with_model`](flatsat_kernel::Kernel::with_model).
//!
//! A stop is only the end of a slice. The processor brings the bench's clock to just before its next
//! instruction and wakes the runner, whose owner then holds the bench until [`Leon3::resume`].

mod reading;
mod writing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flatsat_kernel::{Context, Time, Waker};
use flatsat_sparc::{DebugError, Hit, Motion, Watchpoint};

use crate::halt;
use crate::model::{Activity, Leon3};
pub use reading::REGISTERS;
pub use writing::DebugWrite;
pub(crate) use writing::Routines;

/// A step ends where it is if a handler has kept it waiting for this long.
const LONGEST_STEP: Time = Time::from_nanos(1_000_000_000);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// By [`Leon3::interrupt`].
    Interrupted,
    Step,
    /// Before the instruction at the PC.
    Breakpoint,
    /// After the instruction that touched `address`, which is the first such byte of the watchpoint.
    Watchpoint {
        watchpoint: Watchpoint,
        address: u32,
    },
    /// In error mode. The board halts once it is resumed, unless the PC has been moved.
    Crashed {
        trap: u8,
        report: String,
    },
    /// A task's first, with the report that is logged.
    StackOverflow(String),
}

/// What the board keeps while a debugger is attached.
pub(crate) struct Attachment {
    waker: Waker,
    /// With the PC at that moment.
    stop: Option<(StopReason, u32)>,
    /// The timer ran during a stop, and is left unarmed.
    is_parked: bool,
    has_shown_crash: bool,
    /// The cycle at which a step gives up.
    step_ends: u64,
    brake: Option<Arc<AtomicBool>>,
}

impl Leon3 {
    /// From now on error mode stops the processor, and every stop calls `waker`. It does not stop it.
    pub fn attach(&mut self, waker: Waker) {
        match &mut self.debugger {
            Some(debugger) => debugger.waker = waker,
            none => {
                let (is_parked, has_shown_crash, step_ends) = (false, false, u64::MAX);
                *none = Some(Attachment {
                    waker,
                    stop: None,
                    is_parked,
                    has_shown_crash,
                    step_ends,
                    brake: None,
                });
            }
        }
    }

    /// While `brake` is set, an attached processor stalls as in a stop. So an observer, which cannot reach
    /// the board, can keep it from working ahead of the present instant.
    pub fn stall_while(&mut self, brake: Arc<AtomicBool>) {
        if let Some(debugger) = &mut self.debugger {
            debugger.brake = Some(brake);
        }
    }

    /// Removes all breakpoints and watchpoints, and lets the processor run.
    pub fn detach(&mut self, cx: &mut Context) {
        self.resume(cx);
        self.cpu.stop_debugging();
        self.debugger = None;
    }

    /// `None` while it runs.
    pub fn stop_reason(&self) -> Option<&StopReason> {
        self.debugger.as_ref()?.stop.as_ref().map(|(reason, _)| reason)
    }

    /// The program's exit code, if it has ended by itself.
    pub fn exit_code(&self) -> Option<i32> {
        let trap = self.cpu.state.error_trap().filter(|_| self.activity == Activity::Halted)?;
        halt::explain(trap, &self.cpu.state, &self.program).ok()
    }

    /// Stops the processor where it is, as Ctrl-C does. A stop that came first keeps its reason.
    pub fn interrupt(&mut self) {
        self.stop_for(StopReason::Interrupted);
    }

    /// Runs on. A breakpoint at which it has stopped is passed.
    pub fn resume(&mut self, cx: &mut Context) {
        self.go(Motion::Run, cx);
    }

    /// Runs until the instruction at the PC is done. Sleep, interrupts and window traps that come first
    /// take their usual course, for up to a second of the bench's time. Other traps end at their vector.
    pub fn step(&mut self, cx: &mut Context) {
        self.go(Motion::Step, cx);
    }

    /// Adding one twice is the same as adding it once.
    pub fn add_breakpoint(&mut self, address: u32) -> Result<(), DebugError> {
        self.cpu.add_breakpoint(address)
    }

    /// Says whether there was one.
    pub fn remove_breakpoint(&mut self, address: u32) -> bool {
        self.cpu.remove_breakpoint(address)
    }

    /// It sees the processor's loads and stores, and not what devices or the bench write.
    pub fn add_watchpoint(&mut self, watchpoint: Watchpoint) -> Result<(), DebugError> {
        self.cpu.add_watchpoint(watchpoint)
    }

    /// Says whether there was one.
    pub fn remove_watchpoint(&mut self, watchpoint: Watchpoint) -> bool {
        self.cpu.remove_watchpoint(watchpoint)
    }

    fn go(&mut self, motion: Motion, cx: &mut Context) {
        let Some(debugger) = &mut self.debugger else { return };
        let has_jumped = debugger.stop.take().is_some_and(|(_, pc)| pc != self.cpu.state.pc);
        debugger.step_ends = match motion {
            Motion::Run => u64::MAX,
            _ => self.amba.shared.clock.cycle_at(cx.now() + LONGEST_STEP),
        };
        if std::mem::take(&mut debugger.is_parked) {
            self.present(cx);
            self.schedule(cx);
        }
        self.cpu.resume(motion);
        if has_jumped && motion == Motion::Run && self.cpu.has_breakpoint(self.cpu.state.pc) {
            self.stop_for(StopReason::Breakpoint);
        }
    }

    pub(crate) fn stop_for(&mut self, reason: StopReason) {
        if let Some(debugger @ Attachment { stop: None, .. }) = &mut self.debugger {
            debugger.stop = Some((reason, self.cpu.state.pc));
            debugger.waker.wake();
        }
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.debugger.as_ref().is_some_and(|debugger| debugger.is_parked)
    }

    /// If the bench runs on during a stop, the processor stalls. Says whether it does.
    pub(crate) fn park_if_stopped(&mut self) -> bool {
        self.debugger.as_mut().is_some_and(|debugger| {
            let is_braked = debugger.brake.as_ref().is_some_and(|brake| brake.load(Ordering::Relaxed));
            debugger.is_parked = debugger.stop.is_some() || is_braked;
            debugger.is_parked
        })
    }

    /// Stops if the instructions just run call for it, and says whether the processor is stopped.
    #[inline]
    pub(crate) fn notice_hit(&mut self) -> bool {
        let hit = self.cpu.take_hit();
        let Some(debugger) = &self.debugger else { return false };
        match hit {
            Some(Hit::Step) => self.stop_for(StopReason::Step),
            Some(Hit::Breakpoint) => self.stop_for(StopReason::Breakpoint),
            Some(Hit::Watchpoint { watchpoint, address }) => {
                self.stop_for(StopReason::Watchpoint { watchpoint, address })
            }
            None if self.cpu.state.cycles >= debugger.step_ends => self.stop_for(StopReason::Step),
            None => {}
        }
        self.stop_reason().is_some()
    }

    /// Shows the debugger a crash, once, before the board halts. Says whether it did.
    pub(crate) fn stop_at_crash(&mut self, trap: u8) -> bool {
        let Some(debugger) = &mut self.debugger else { return false };
        let Err(report) = halt::explain(trap, &self.cpu.state, &self.program) else { return false };
        debugger.has_shown_crash ^= true;
        let is_new = debugger.has_shown_crash;
        if is_new {
            self.stop_for(StopReason::Crashed { trap, report });
        }
        is_new
    }

    /// The processor has left error mode without halting the board.
    pub(crate) fn forget_crash(&mut self) {
        if let Some(debugger) = &mut self.debugger {
            debugger.has_shown_crash = false;
        }
    }
}
