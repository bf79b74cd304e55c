//! The processor and its bench, as one thing that stops and goes on.

mod access;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flatsat_control::Seat;
use flatsat_kernel::{Context, FieldType, Kernel, Pause, Time};
use flatsat_leon3::{Leon3, StopReason, Task};
use gdbstub::arch::Registers;
use gdbstub::common::{Signal, Tid};
use gdbstub::stub::MultiThreadStopReason as Reported;

use crate::breaks::Breaks;
use crate::loading::Loading;
use crate::points::{Point, Points, kind_of};
use crate::sparc::{RegisterFile, signal_of};
use crate::threads::Threads;

/// How gdb wants to go on.
#[derive(Default)]
pub struct Order {
    pub thread: Option<Tid>,
    pub is_step: bool,
    /// gdb believes that no other thread will run.
    pub is_alone: bool,
}

/// Lines for gdb's console, and the stop itself.
pub type Stop = (Vec<String>, Reported<u32>);

/// The exit code of this processor's program, as the status of a process.
pub fn exit_status(kernel: &Kernel, processor: &str) -> u8 {
    match kernel.read(&format!("{processor}.exit_code")).map_or(0, i64::of) {
        0 => 0,
        // A code that the status cannot hold must not read as success.
        code => (code as u8).max(1),
    }
}

pub struct Debuggee<'s, 'k> {
    pub session: &'s mut dyn Seat<'k>,
    pub breaks: Rc<RefCell<Breaks>>,
    pub order: Order,
    name: String,
    place: usize,
    points: Points,
    /// Keeps the processor from working ahead of the instant in which a bench break has fired.
    brake: Arc<AtomicBool>,
    /// What a stop would mean, if it needs permission.
    hazard: Option<String>,
    has_permission: bool,
    is_attached: bool,
    is_halted: bool,
    threads: Threads,
    unreported: Option<Stop>,
    loading: Loading,
    /// The registers that gdb still holds from before a reset.
    outdated: Option<RegisterFile>,
    say: fn(&str),
}

impl<'s, 'k> Debuggee<'s, 'k> {
    pub fn new(
        session: &'s mut dyn Seat<'k>,
        name: &str,
        hazard: Option<String>,
        say: fn(&str),
    ) -> Result<Self, String> {
        let place = session.kernel().shop().iter().position(|model| model.name == name);
        let place = place.ok_or(format!("the bench has no model {name}"))?;
        let brake = Arc::<AtomicBool>::default();
        let (applied, waker) = (brake.clone(), session.waker());
        let breaks = Breaks::install(session.kernel_mut(), move || {
            applied.store(true, Ordering::Relaxed);
            waker.wake();
        });
        Ok(Self {
            session,
            breaks,
            order: Order::default(),
            name: name.into(),
            place,
            points: Points::default(),
            brake,
            hazard,
            has_permission: false,
            is_attached: false,
            is_halted: false,
            threads: Threads::new(Vec::new()),
            unreported: None,
            loading: Loading::default(),
            outdated: None,
            say,
        })
    }

    /// Gives `None` if the processor is absent, or the run has failed, which the next turn reports.
    fn board<R>(&mut self, work: impl FnOnce(&mut Leon3, &mut Context) -> R) -> Option<R> {
        self.session.with_model(self.place, work).ok().flatten()
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted
    }

    pub fn check_may_stop(&self) -> Result<(), String> {
        match self.hazard.is_none() || self.has_permission {
            true => Ok(()),
            false => Err("gdb may stop or change this bench only after `monitor allow-stops`".into()),
        }
    }

    /// Stops the bench and says what that means, unless stops were allowed before.
    pub fn allow_stops(&mut self) -> Option<String> {
        self.check_may_stop().err()?;
        self.has_permission = true;
        self.halt();
        self.hazard.clone()
    }

    /// Stops the bench, if it may be stopped, and looks at the threads.
    pub fn halt(&mut self) {
        if self.check_may_stop().is_ok() {
            let (waker, brake) = (self.session.waker(), self.brake.clone());
            self.board(|board, _| {
                board.attach(waker);
                board.stall_while(brake);
                board.interrupt();
            });
            (self.is_attached, self.is_halted) = (true, true);
        }
        self.threads = Threads::new(self.tasks().unwrap_or_default());
    }

    pub fn interrupt(&mut self) {
        if self.unreported.is_none() {
            self.stop_with(Signal::SIGINT);
        }
    }

    fn stop_with(&mut self, signal: Signal) {
        self.halt();
        let refusal = self.check_may_stop().err().map(|refusal| format!("The bench runs on: {refusal}"));
        let reason = Reported::SignalWithThread { tid: self.threads.current, signal };
        self.unreported = Some((refusal.into_iter().collect(), reason));
    }

    pub fn take_stop(&mut self) -> Option<Stop> {
        self.unreported.take()
    }

    /// Follows the order, unless a Ctrl-C has come between two of gdb's own steps.
    pub fn go_on(&mut self) {
        let is_step = self.order.is_step;
        if self.unreported.is_some() {
            return;
        }
        if self.check_may_stop().is_ok() {
            self.release(|board, cx| if is_step { board.step(cx) } else { board.resume(cx) });
        } else if is_step {
            self.stop_with(Signal::SIGINT);
        }
    }

    /// Forgets all that gdb has asked for, and lets the bench run.
    pub fn set_free(&mut self) {
        self.breaks.borrow_mut().clear(self.session.kernel_mut());
        (self.points, self.unreported, self.has_permission) = (Points::default(), None, false);
        if std::mem::take(&mut self.is_attached) {
            self.release(Leon3::detach);
        }
    }

    fn release(&mut self, how: impl FnOnce(&mut Leon3, &mut Context)) {
        let registers = self.live_registers();
        self.loading.close(registers);
        self.outdated = None;
        if std::mem::take(&mut self.is_halted) {
            // A paced run counts from here.
            self.session.attend();
        }
        self.brake.store(false, Ordering::Relaxed);
        self.board(how);
    }

    /// Runs until something needs attention, and halts if that is a stop.
    pub fn advance(&mut self) -> Pause {
        let has_breaks = !self.breaks.borrow().is_empty();
        // Else what a break looks for would queue behind calls that nodes have yet to answer.
        let mut keep_up = |kernel: &mut Kernel| kernel.wait_for_nodes().map(|()| false);
        let pause = self.session.advance(Time::MAX, if has_breaks { Some(&mut keep_up) } else { None });
        if self.is_attached && !matches!(pause, Pause::Ended(_)) {
            self.notice_stop();
        }
        pause
    }

    fn notice_stop(&mut self) {
        let reason = self.board(|board, _| board.stop_reason().cloned()).flatten();
        let mut notes = std::mem::take(&mut self.breaks.borrow_mut().hits);
        if reason.is_none() && notes.is_empty() {
            return;
        }
        let left = self.threads.current;
        self.halt();
        // gdb gives up if a thread stops that it believes to be suspended.
        if self.order.is_alone {
            self.threads.current = self.order.thread.unwrap_or(left);
        }
        let tid = self.threads.current;
        let signalled = |signal| Reported::SignalWithThread { tid, signal };
        let reported = match reason {
            Some(StopReason::Step) => signalled(Signal::SIGTRAP),
            Some(StopReason::Breakpoint) => {
                let pc = self.registers(tid).unwrap_or_default().pc();
                if self.points.has(Point::Software(pc)) {
                    Reported::SwBreak(tid)
                } else {
                    Reported::HwBreak(tid)
                }
            }
            Some(StopReason::Watchpoint { watchpoint, address }) => {
                Reported::Watch { tid, kind: kind_of(watchpoint), addr: address }
            }
            Some(StopReason::Crashed { trap, report }) => {
                notes.push(report);
                signalled(signal_of(trap, &self.registers(tid).unwrap_or_default()))
            }
            Some(StopReason::StackOverflow(report)) => {
                notes.push(report);
                signalled(Signal::SIGSEGV)
            }
            // Amid one of its own steps, gdb would take a SIGTRAP for the end of that.
            Some(StopReason::Interrupted) | None => signalled(Signal::SIGINT),
        };
        self.unreported = Some((notes, reported));
    }

    pub fn exit_status(&self) -> u8 {
        exit_status(self.session.kernel(), &self.name)
    }

    pub fn tasks(&mut self) -> Result<Vec<Task>, String> {
        self.board(|board, _| board.tasks()).unwrap_or_else(|| Err("the processor is absent".into()))
    }

    pub fn threads(&self) -> &Threads {
        &self.threads
    }

    pub fn describe(&self, thread: Tid) -> String {
        self.threads.describe(thread).unwrap_or_else(|| self.name.clone())
    }

    pub fn insert(&mut self, point: Point) -> bool {
        self.change_points(|points, board| points.insert(point, board))
    }

    pub fn remove(&mut self, point: Point) -> bool {
        self.change_points(|points, board| points.remove(point, board))
    }

    fn change_points(&mut self, change: impl FnOnce(&mut Points, &mut Leon3) -> bool) -> bool {
        let (may_stop, points) = (self.check_may_stop().is_ok(), &mut self.points);
        may_stop && self.session.with_model(self.place, |board, _| change(points, board)) == Ok(Some(true))
    }
}
