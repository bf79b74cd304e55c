//! The C library's ways to end the process, none of which may pass for success while a model is loaded.
//!
//! `_exit` runs no handlers. But the dynamic linker looks in the program before the C library, so a model
//! that calls it arrives here.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use super::{LIVE_MODELS, is_loader, on_exit};

unsafe extern "C" {
    #[link_name = "on_exit"]
    fn at_exit_with_status(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

pub fn forbid_quiet_ones() {
    extern "C" fn check(status: c_int, _: *mut c_void) {
        forbid_success(status);
    }
    // SAFETY: the function lasts as long as the process.
    unsafe { at_exit_with_status(check, null_mut()) };
}

/// An exit on a model's own thread cannot be undone.
fn forbid_success(status: c_int) {
    // A parent sees only the lowest byte.
    if status as u8 == 0 && LIVE_MODELS.load(Ordering::Relaxed) > 0 && is_loader() {
        let line = "error: a thread of a loaded model has ended the process\n";
        // SAFETY: valid text, and a call that is allowed in a signal handler.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
        end(1);
    }
}

fn end(status: c_int) -> ! {
    loop {
        // SAFETY: no preconditions.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

// SAFETY: each of these has the type of the C library's function, and without a loaded model does the same.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    on_exit();
    forbid_success(status);
    end(status)
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

// SAFETY: the same, but that it skips the handlers of `at_quick_exit`, which only a model can have added.
#[unsafe(no_mangle)]
extern "C" fn quick_exit(status: c_int) -> ! {
    _exit(status)
}
