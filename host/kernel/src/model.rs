//! What the kernel runs.

use std::any::Any;

use crate::{Context, Description, Entry, Fault, Random, ValueRef};

/// A unit's behaviour. An error or a panic in any method aborts the run, with the model's name.
pub trait Model: Any {
    /// Runs once at time zero, in the order of the models, after every path is resolved.
    fn start(&mut self, _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs one of the model's entry points. The argument has the type that it declared.
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault>;

    /// Runs once when the run ends, unless it was aborted.
    fn finish(&mut self, _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs instead of `finish` when the run is aborted, for a model on the server: its last chance to
    /// trace, log or save what it has been holding back.
    fn salvage(&mut self, _cx: &mut Context) {}

    /// All that changes in the model during a run, apart from its fields and timers, which the kernel
    /// stores: see [`pack`](crate::pack). A model with nothing else gives no bytes. An error only
    /// refuses the store.
    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Err(Fault::new("its kind does not support that"))
    }

    /// Takes back what `store` gave, in this process or another. The model has been started. An error
    /// refuses the restore, and the model is then given the state that it had before.
    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        if state.is_empty() { Ok(()) } else { Err(Fault::new("it has no state of its own")) }
    }

    /// Becomes as it was just built, but with this random stream, and says whether it could. That spares
    /// a campaign building the bench for each run. The kernel takes the fields back to their initial
    /// values, so those must not depend on the seed.
    fn renew(&mut self, _random: Random) -> bool {
        false
    }
}

/// A published model, ready to be connected.
pub struct Unit {
    pub description: Description,
    pub body: Body,
}

pub enum Body {
    Local(Box<dyn Model>),
    /// Model number `index` of a node behind the kernel's [`Links`](crate::remote::Links).
    Remote {
        node: usize,
        index: u32,
    },
}
