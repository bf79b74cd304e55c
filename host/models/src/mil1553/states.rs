//! The named states that the built-in terminals share. Each lasts until it is undone, or until a reset.

use flatsat_bus::TerminalPort;
use flatsat_core::mil1553::Status;
use flatsat_kernel::{Context, Entry, FieldType, Publisher, Type, ValueRef};

/// The status bits that a terminal's subsystem raises.
pub const CONDITIONS: [(&str, u16); 4] = [
    ("service_request", Status::SERVICE_REQUEST),
    ("busy", Status::BUSY),
    ("subsystem_flag", Status::SUBSYSTEM_FLAG),
    ("terminal_flag", Status::TERMINAL_FLAG),
];

#[derive(Default)]
pub struct States {
    conditions: [Option<Entry>; CONDITIONS.len()],
    silent: Option<Entry>,
}

impl States {
    /// Call this last: stored states know entry points by their numbers.
    pub fn publish(publisher: &mut Publisher) -> Self {
        let mut state = |name| {
            let name = format!("state.{name}");
            // The words of a subaddress called `state` keep their names.
            let is_free = publisher.description().fields.iter().all(|field| field.name != name);
            is_free.then(|| publisher.routine(&name, Type::Bool, Type::Nothing))
        };
        Self { conditions: CONDITIONS.map(|(name, _)| state(name)), silent: state("silent") }
    }

    pub fn owns(&self, entry: Entry) -> bool {
        self.silent == Some(entry) || self.conditions.contains(&Some(entry))
    }

    /// Runs one of its entry points. Gives the place in [`CONDITIONS`] of a bit that is to change, and to what.
    #[cold]
    pub fn handle(
        &self,
        entry: Entry,
        argument: ValueRef,
        port: TerminalPort,
        cx: &mut Context,
    ) -> Option<(usize, bool)> {
        if self.silent == Some(entry) {
            port.set_silent(cx, bool::of(argument));
        }
        Some((self.conditions.iter().position(|&state| state == Some(entry))?, bool::of(argument)))
    }
}
