//! What a server and a node say to each other during a run, whatever carries it.
//!
//! The server owns the schedule and the fields. A node keeps, for each of its models, a copy of the
//! fields that the model declared. The two take turns like a call stack: an `Invoke` is answered by
//! any number of `Act`s and `Call`s, then a `Return` or a `Fail`; a `Call` by any number of
//! `Invoke`s, then a `Return`. Fields and entry points are numbered as in the model's own description.

use crate::{Fault, Subject, Time, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// To a node: run a handler.
    Invoke {
        model: u32,
        step: Step,
        time: Time,
        horizon: Time,
        argument: Value,
        updates: Vec<Update>,
    },
    /// From a node: the running handler did this.
    Act {
        action: Action,
        value: Value,
    },
    /// From a node: the running handler calls a routine, and waits.
    Call {
        routine: u32,
        argument: Value,
        updates: Vec<Update>,
    },
    Return {
        result: Value,
        updates: Vec<Update>,
    },
    /// From a node: the running handler failed.
    Fail {
        cause: String,
    },
}

/// A field's new value, or the words appended to an outbox.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub field: u32,
    pub value: Value,
    /// To a node: writes to the field are to be discarded.
    pub is_forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Start,
    Entry(u32),
    Finish,
    /// These two are answered with text if the model refuses.
    Store,
    Restore,
}

/// Everything that a handler can do besides using fields and calling routines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Raise(u32),
    Emit(u32),
    Arm(u32, Time),
    Disarm(u32),
    Advance(Time),
    Stop,
    Output(Subject),
}

/// The connections to other processes: a server's nodes, or a node's server as peer 0.
/// Every error names the peer.
pub trait Links {
    /// Queues a message. It leaves at the latest with the next `receive` or `poll`.
    fn send(&mut self, peer: usize, message: Message);

    /// Waits for the peer's next message. Fails if any peer is lost meanwhile.
    fn receive(&mut self, peer: usize) -> Result<Message, Fault>;

    /// Sends and receives what can be had without waiting. Fails if any peer is lost.
    fn poll(&mut self) -> Result<(), Fault>;

    /// Whether a message from the peer is at hand.
    fn is_ready(&mut self, peer: usize) -> bool;

    fn peers(&self) -> usize;

    /// How errors name the peer: `node IO1`.
    fn name(&self, peer: usize) -> String;
}

/// The links of a bench that has no nodes.
pub(crate) struct Alone;

impl Links for Alone {
    fn send(&mut self, _: usize, _: Message) {}

    fn receive(&mut self, peer: usize) -> Result<Message, Fault> {
        Err(Fault::new(format_args!("there is no link to {}", self.name(peer))))
    }

    fn poll(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn is_ready(&mut self, _: usize) -> bool {
        true
    }

    fn peers(&self) -> usize {
        0
    }

    fn name(&self, peer: usize) -> String {
        format!("node {peer}")
    }
}
