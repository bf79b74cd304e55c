//! flatsat's simulation kernel: models, fields and the run loop.
//!
//! A [`Model`] declares what it has and what it uses through a [`Publisher`], which gives it typed
//! handles. It then acts only through those handles, on the [`Context`] of each of its handlers.
//! That is why it runs unchanged in this process or on a node.
//!
//! ```
//! use flatsat_kernel::*;
//!
//! struct Heater {
//!     temperature: Field<f64>,
//! }
//!
//! impl Model for Heater {
//!     fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
//!         let warmer = cx.get(self.temperature) + 0.5;
//!         cx.set(self.temperature, warmer);
//!         Ok(())
//!     }
//! }
//!
//! let setup = Setup::default();
//! let mut publisher = Publisher::new("heater", "example.heater", &setup);
//! let heater = Heater { temperature: publisher.field::<f64>("temperature", "K", 270.0) };
//! publisher.cyclic("step", Time::ZERO, Time::from_secs(1));
//!
//! let mut kernel = Kernel::connect(setup, vec![publisher.finish(Box::new(heater))], &Wiring::default())?;
//! kernel.initialise()?;
//! kernel.run_until(Time::from_secs(10))?;
//! assert_eq!(kernel.read("heater.temperature"), Some(ValueRef::Float(275.0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Order
//!
//! 1. Events of one instant run in the order in which they were posted; first ranks follow the
//!    order of the models.
//! 2. A routine runs inside its caller. Written fields flow along their connections when a handler
//!    calls a routine or returns.
//! 3. Interrupt services run at the same instant, in the order raised, after the outermost handler
//!    returns and before any other event.

mod command;
mod connect;
mod context;
mod description;
mod dispatch;
mod driver;
mod fault;
mod fields;
mod follower;
mod handles;
mod kernel;
mod lookahead;
mod model;
mod observe;
mod oversight;
mod pacing;
mod pipeline;
mod presence;
mod proxy;
mod publisher;
pub mod remote;
mod renewal;
mod router;
mod run_loop;
mod setup;
mod snapshot;
mod stopwatch;
mod text;
mod value;

pub use command::{Command, EntryRef, EventRef, FieldRef, Position, Rejection};
pub use connect::{Connection, Culprit, Refusal, Wiring};
pub use context::Context;
pub use description::{Access, Description, EntryInfo, FieldInfo, Port, Role};
pub use driver::{Condition, Driver, Ending, Interruption, Pause, Report, Runner, Waker};
pub use fault::{Failure, Fault};
pub use flatsat_core::time::Time;
pub use follower::{Follower, Parting};
pub use handles::{Entry, Event, Field, Inbox, Input, Interrupt, Outbox, Routine, Stopper, Timer};
pub use kernel::{Kernel, RUN_ENDING, RUN_STARTED, State, WORK_AHEAD};
pub use model::{Body, Model, Unit};
pub use observe::{Level, Observation, Observer, Subject};
pub use oversight::{Attention, Overseer, Oversight};
pub use pacing::{Lateness, OnOverrun, Speed, Tolerance};
pub use publisher::Publisher;
pub use router::{Disturbance, Disturbed};
pub use setup::{Random, Setup};
pub use snapshot::{Snapshot, pack, unpack};
pub use text::{check_name, hint, is_name, nearest, parse_duration};
pub use value::{FieldType, Type, Value, ValueRef};
