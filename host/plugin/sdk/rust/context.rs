//! What a handler can do.

use std::time::Duration;

use crate::value::address;
use crate::{Handle, Value, abi};

#[derive(Clone, Copy)]
pub enum Level {
    Debug,
    Information,
    Event,
    Warning,
    Error,
}

/// A misuse, such as asking for an argument of another type, aborts the run when the handler returns.
pub struct Context(pub(crate) *mut abi::Model);

pub(crate) fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Context {
    fn act<T>(&mut self, action: i32, id: i32, kind: i32, data: *const T, count: usize) {
        // SAFETY: a context exists only while the host waits, and callers describe their data truly.
        unsafe { ((*self.0).host.act)(self.0, action, id, kind, data.cast(), count) }
    }

    fn give<V: Value>(&mut self, action: i32, id: i32, value: V) {
        self.act(action, id, V::TYPE, &value, V::COUNT);
    }

    fn fetch_into<V: Value>(&mut self, what: i32, into: &mut V) -> usize {
        // SAFETY: as in `act`.
        unsafe { ((*self.0).host.fetch)(self.0, what, V::TYPE, address(into), V::COUNT) as usize }
    }

    fn fetch<V: Value + Default>(&mut self, what: i32) -> V {
        let mut value = V::default();
        self.fetch_into(what, &mut value);
        value
    }

    pub fn argument<V: Value + Default>(&mut self) -> V {
        self.fetch(abi::GET_ARGUMENT)
    }

    /// For an argument whose length varies, such as the words of a message. Gives the length.
    pub fn argument_into(&mut self, into: &mut impl Value) -> usize {
        self.fetch_into(abi::GET_ARGUMENT, into)
    }

    pub fn reply(&mut self, result: impl Value) {
        self.give(abi::DO_REPLY, 0, result);
    }

    /// Calls a routine, raises an interrupt service or emits an event.
    pub fn call(&mut self, handle: Handle, argument: impl Value) {
        self.give(abi::DO_CALL, handle.0, argument);
    }

    /// Of the routine last called.
    pub fn result<V: Value + Default>(&mut self) -> V {
        self.fetch(abi::GET_RESULT)
    }

    pub fn now(&mut self) -> Duration {
        Duration::from_nanos(self.fetch::<i64>(abi::GET_NOW) as u64)
    }

    pub fn uniform(&mut self) -> f64 {
        self.fetch(abi::GET_UNIFORM)
    }

    pub fn normal(&mut self) -> f64 {
        self.fetch(abi::GET_NORMAL)
    }

    pub fn arm(&mut self, timer: Handle, delay: Duration) {
        self.give(abi::DO_ARM, timer.0, nanoseconds(delay));
    }

    pub fn disarm(&mut self, timer: Handle) {
        self.give(abi::DO_DISARM, timer.0, ());
    }

    pub fn log(&mut self, level: Level, text: &str) {
        self.act(abi::DO_LOG, level as i32, abi::TEXT, text.as_ptr(), text.len());
    }

    /// Aborts the run, once the handler has returned.
    pub fn fail(&mut self, cause: &str) {
        self.act(abi::DO_FAIL, 0, abi::TEXT, cause.as_ptr(), cause.len());
    }

    pub fn transmit(&mut self, subaddress: u8, words: &[u16]) {
        self.act(abi::DO_TRANSMIT, subaddress.into(), abi::WORDS, words.as_ptr(), words.len());
    }

    pub fn set_status(&mut self, bits: u16) {
        self.give(abi::DO_STATUS, bits.into(), ());
    }

    pub fn set_vector(&mut self, word: u16) {
        self.give(abi::DO_VECTOR, word.into(), ());
    }

    pub fn load(&mut self, message: Handle, words: &[u16]) {
        self.act(abi::DO_LOAD, message.0, abi::WORDS, words.as_ptr(), words.len());
    }

    pub fn send(&mut self, message: Handle) {
        self.give(abi::DO_SEND, message.0, ());
    }

    pub fn succeeded(&mut self) -> bool {
        self.fetch(abi::GET_SUCCEEDED)
    }

    pub fn status(&mut self) -> Option<u16> {
        self.fetch::<i64>(abi::GET_STATUS).try_into().ok()
    }
}
