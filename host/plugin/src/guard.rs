//! Turns a model's crash into an ordinary failure of the run.
//!
//! When a model's code raises a fatal signal or calls `exit` or `_exit`, it is named on standard error at once.
//! On x86-64 its frames are then abandoned, and the call into it returns, so that the run can close its
//! files and a node can tell its server. The model may have left a lock held, so an alarm ends the
//! process if that takes too long. Elsewhere the process ends as it would have.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crate::abi;

#[cfg(target_env = "gnu")]
mod exits;

const SECONDS_TO_WIND_DOWN: u32 = 20;
const EXITED: &str = "it ended the process, with `exit` or `stop`";
const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "it crashed with SIGSEGV (a bad memory access, or a stack overflow)"),
    (libc::SIGBUS, "it crashed with SIGBUS (a bad memory access)"),
    (libc::SIGFPE, "it crashed with SIGFPE (an arithmetic error)"),
    (libc::SIGILL, "it crashed with SIGILL (an illegal instruction)"),
    (libc::SIGABRT, "it crashed with SIGABRT (`abort`, or a failed assertion)"),
];

/// What handled each of [`SIGNALS`] before.
static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

static LIVE_MODELS: AtomicUsize = AtomicUsize::new(0);
/// The process that has loaded them, as against one that a model has forked.
static LOADER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The guard of the model whose own code this thread is running.
    static RUNNING: Cell<*mut Guard> = const { Cell::new(null_mut()) };
    static EXIT_WATCH: ExitWatch = const { ExitWatch };
}

#[repr(C)]
pub struct Guard {
    /// rsp, rip, rbx and rbp, to carry on with after a crash.
    resume: [usize; 4],
    pub crash: Option<&'static str>,
    model: Box<str>,
}

impl Guard {
    pub fn new(model: &str) -> Self {
        PREVIOUS.get_or_init(|| {
            LOADER.store(std::process::id(), Ordering::Relaxed);
            #[cfg(target_env = "gnu")]
            exits::forbid_quiet_ones();
            catch_next_exit();
            SIGNALS.map(|(signal, _)| catch(signal))
        });
        LIVE_MODELS.fetch_add(1, Ordering::Relaxed);
        Self { resume: [0; 4], crash: None, model: model.into() }
    }

    /// # Safety
    /// `guard` is valid, and `handler` may be called with these arguments.
    #[inline(always)]
    pub unsafe fn call(guard: *mut Self, handler: abi::Handler, model: *mut abi::Model, state: *mut c_void) {
        RUNNING.set(guard);
        // SAFETY: a C call, after which every register is either declared lost or put back by `abandon`.
        // `sigsetjmp` would cost as much as the rest of an event, and Rust cannot call it soundly.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::asm!(
                "lea rcx, [rip + 2f]",
                "mov [rdx], rsp",
                "mov [rdx + 8], rcx",
                "mov [rdx + 16], rbx",
                "mov [rdx + 24], rbp",
                "call rax",
                "2:",
                in("rax") handler, in("rdi") model, in("rsi") state, in("rdx") guard,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            );
        }
        // SAFETY: the caller's promise.
        #[cfg(not(target_arch = "x86_64"))]
        unsafe {
            handler(model, state);
        }
        RUNNING.set(null_mut());
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        LIVE_MODELS.fetch_sub(1, Ordering::Relaxed);
        if self.crash.is_some() {
            // SAFETY: no preconditions. The run has wound down, so the alarm is not needed.
            unsafe { libc::alarm(0) };
            catch_next_exit();
        }
    }
}

/// Runs other models' code on behalf of the running one, which is not to blame for it.
pub fn suspended<T>(work: impl FnOnce() -> T) -> T {
    let guard = RUNNING.replace(null_mut());
    let result = work();
    RUNNING.set(guard);
    result
}

/// `exit` first destroys the thread's variables, the newest first, and a node needs its own to reach the
/// server. So this adds a newer one, once a run has started.
pub fn watch_for_exit() {
    let _ = EXIT_WATCH.try_with(|_| ());
}

struct ExitWatch;

impl Drop for ExitWatch {
    fn drop(&mut self) {
        on_exit();
    }
}

fn is_loader() -> bool {
    LOADER.load(Ordering::Relaxed) == std::process::id()
}

fn catch_next_exit() {
    // SAFETY: the function lasts as long as the process.
    unsafe { libc::atexit(on_exit) };
}

/// Gives the action that it replaces.
fn catch(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`. SA_NODEFER leaves the signal mask alone, as leaving the
    // handler by a jump needs.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &action, &mut previous);
        previous
    }
}

extern "C" fn on_exit() {
    if is_loader() {
        abandon(EXITED);
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(index) = SIGNALS.iter().position(|known| known.0 == signal) else { return };
    if is_loader() {
        abandon(SIGNALS[index].1);
    }
    let Some(previous) = PREVIOUS.get() else { return };
    // SAFETY: both calls are allowed in a signal handler. A fault happens again on return; a signal that
    // was sent must be sent again.
    unsafe {
        libc::sigaction(signal, &previous[index], null_mut());
        if (*info).si_code <= 0 {
            libc::raise(signal);
        }
    }
}

/// Returns only if no model is running, or this processor has no way back.
fn abandon(cause: &'static str) {
    // SAFETY: the pointer is set only during `Guard::call`.
    let Some(guard) = (unsafe { RUNNING.replace(null_mut()).as_mut() }) else { return };
    guard.crash = Some(cause);
    for part in ["model ", &guard.model, ": ", cause, "\n"] {
        // SAFETY: valid text, and a call that is allowed in a signal handler.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: `Guard::call` is still on the stack, and saved these. What the frames above it own is leaked.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        libc::alarm(SECONDS_TO_WIND_DOWN);
        std::arch::asm!(
            "mov rbx, [rax + 16]",
            "mov rbp, [rax + 24]",
            "mov rsp, [rax]",
            "jmp [rax + 8]",
            in("rax") guard.resume.as_ptr(),
            options(noreturn),
        );
    }
}
