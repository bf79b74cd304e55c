//! The `power` field and the `reset` routine of a model that is a terminal.

use flatsat_bus::TerminalPort;
use flatsat_kernel::{Context, Entry, Field, Level, Publisher, Type};

/// The names that a switch takes in its model.
pub const SWITCH_NAMES: [&str; 3] = ["power", "power_written", "reset"];

pub struct Switch {
    power: Field<bool>,
    written: Entry,
    reset: Entry,
    /// What the terminal was last told.
    pub is_on: bool,
    is_on_at_first: bool,
}

impl Switch {
    pub fn publish(publisher: &mut Publisher, is_on: bool) -> Self {
        let [power, written, reset] = SWITCH_NAMES;
        let (power, written) =
            (publisher.field(power, "", is_on), publisher.interrupt(written, Type::Nothing));
        publisher.on_write(power, written);
        Self {
            power,
            written,
            reset: publisher.routine(reset, Type::Nothing, Type::Nothing),
            is_on,
            is_on_at_first: is_on,
        }
    }

    pub fn renew(&mut self) {
        self.is_on = self.is_on_at_first;
    }

    pub fn start(&self, port: TerminalPort, cx: &mut Context) {
        if !self.is_on {
            port.set_powered(cx, false);
        }
    }

    pub fn owns(&self, entry: Entry) -> bool {
        entry == self.written || entry == self.reset
    }

    /// Runs one of its entry points. Says whether the terminal has come up afresh, with empty buffers.
    #[cold]
    pub fn handle(&mut self, entry: Entry, port: TerminalPort, cx: &mut Context) -> bool {
        if entry == self.reset && self.is_on {
            port.set_powered(cx, false);
        } else if entry == self.written && cx.get(self.power) != self.is_on {
            self.is_on = !self.is_on;
            cx.log(Level::Information, if self.is_on { "power on" } else { "power off" });
        } else {
            return false;
        }
        port.set_powered(cx, self.is_on);
        self.is_on
    }
}
