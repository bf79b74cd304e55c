//! The C ABI, as `flatsat.h` declares and explains it. The loader and the Rust SDK share this file.

use std::ffi::{c_char, c_void};

pub const ABI: i32 = 1;

// Types.
pub const NOTHING: i32 = 0;
pub const BOOL: i32 = 1;
pub const INT: i32 = 2;
pub const FLOAT: i32 = 3;
pub const TEXT: i32 = 4;
pub const BYTES: i32 = 5;
pub const WORDS: i32 = 6;
pub const NANOSECONDS: i32 = 7;

// For `field`.
pub const FIELD_OWN: i32 = 0;
pub const FIELD_INPUT: i32 = 1;
pub const FIELD_READS: i32 = 2;
pub const FIELD_WRITES: i32 = 3;

// For `declare`.
pub const IS_ROUTINE: i32 = 0;
pub const IS_INTERRUPT: i32 = 1;
pub const IS_CYCLIC: i32 = 2;
pub const IS_TIMER: i32 = 3;
pub const IS_SUBSCRIBER: i32 = 4;
pub const IS_WATCHER: i32 = 5;
pub const IS_START: i32 = 6;
pub const IS_RESET: i32 = 7;
pub const IS_POWER_OFF: i32 = 8;
pub const IS_FINISH: i32 = 9;
pub const IS_CALLER: i32 = 10;
pub const IS_RAISER: i32 = 11;
pub const IS_EMITTER: i32 = 12;
pub const IS_TERMINAL: i32 = 13;
pub const IS_RECEIVER: i32 = 14;
pub const IS_TRANSMITTER: i32 = 15;
pub const IS_MODE_CODE: i32 = 16;
pub const IS_CONTROLLER: i32 = 17;
pub const IS_MESSAGE: i32 = 18;

// For `act`.
pub const DO_FAIL: i32 = 0;
pub const DO_LOG: i32 = 1;
pub const DO_REPLY: i32 = 2;
pub const DO_ARM: i32 = 3;
pub const DO_DISARM: i32 = 4;
pub const DO_CALL: i32 = 5;
pub const DO_TRANSMIT: i32 = 6;
pub const DO_STATUS: i32 = 7;
pub const DO_VECTOR: i32 = 8;
pub const DO_LOAD: i32 = 9;
pub const DO_SEND: i32 = 10;

// For `fetch`.
pub const GET_ARGUMENT: i32 = 0;
pub const GET_RESULT: i32 = 1;
pub const GET_NOW: i32 = 2;
pub const GET_UNIFORM: i32 = 3;
pub const GET_NORMAL: i32 = 4;
pub const GET_SUCCEEDED: i32 = 5;
pub const GET_STATUS: i32 = 6;

pub type Handler = unsafe extern "C" fn(*mut Model, *mut c_void);

#[repr(C)]
pub struct Model {
    pub host: &'static Host,
    /// What the running handler was declared with.
    pub closure: *mut c_void,
}

#[repr(C)]
pub struct Host {
    pub state: unsafe extern "C" fn(*mut Model, usize) -> *mut c_void,
    pub field: unsafe extern "C" fn(*mut Model, i32, *const c_char, *const c_char, i32, *mut c_void, usize),
    pub parameter: unsafe extern "C" fn(*mut Model, i32, *const c_char, i32, *mut c_void, usize) -> i64,
    pub declare:
        unsafe extern "C" fn(*mut Model, i32, *const c_char, i64, i64, Option<Handler>, *mut c_void) -> i32,
    pub act: unsafe extern "C" fn(*mut Model, i32, i32, i32, *const c_void, usize),
    pub fetch: unsafe extern "C" fn(*mut Model, i32, i32, *mut c_void, usize) -> i64,
}
