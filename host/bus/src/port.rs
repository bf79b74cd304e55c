//! What a model and its bus agree on before the run.

use std::fmt::Display;

use flatsat_bench::{Attachment, SettingError};
use flatsat_kernel::{Context, Entry, Fault, Inbox, Interrupt, Outbox, Port, Publisher, Type};
use serde::{Deserialize, Serialize};

use crate::orders::{self, Order};
use crate::{BUSES, ControllerSpec, TerminalSpec};

const OUTBOX: &str = "bus_orders";
const SERVICE: &str = "bus_message";
/// The names that a port takes in its model.
pub const PORT_NAMES: [&str; 2] = [OUTBOX, SERVICE];

/// A port's settings. The names carry the version of all that passes through the port.
#[derive(Serialize, Deserialize)]
pub(crate) enum Role {
    #[serde(rename = "terminal.1")]
    Terminal(TerminalSpec),
    #[serde(rename = "controller.1")]
    Controller(ControllerSpec),
    #[serde(rename = "raw.1")]
    Raw {},
}

impl Role {
    /// The model's side: its outbox, and the interrupt service that the bus raises.
    pub fn publish(&self, publisher: &mut Publisher, bus: Option<String>) -> (Outbox, Entry) {
        let settings = serde_json::to_string(self).expect("a port's settings are plain data");
        publisher.port(Port { section: BUSES.section.into(), target: bus, settings });
        (publisher.outbox(OUTBOX), publisher.interrupt(SERVICE, Type::Words))
    }

    pub fn of(attachment: &Attachment) -> Result<Self, SettingError> {
        serde_json::from_str(attachment.settings).map_err(|error| {
            SettingError::in_model(
                attachment.model,
                "",
                format!("the bus does not understand its port: {error}"),
            )
        })
    }
}

/// The bus's side of a port.
pub(crate) struct Link {
    pub model: String,
    pub service: Interrupt,
    inbox: Inbox,
}

impl Link {
    pub fn new(model: &str, publisher: &mut Publisher) -> Self {
        Self {
            model: model.into(),
            service: publisher.raises(&format!("{model}.{SERVICE}"), Type::Words),
            inbox: publisher.takes(&format!("{model}.{OUTBOX}")),
        }
    }

    /// Carries out the model's orders. This waits for its calls in flight to a node.
    #[inline]
    pub fn obey(
        &self,
        cx: &mut Context,
        scratch: &mut Vec<u16>,
        obey: impl FnMut(Order) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if cx.take(self.inbox, scratch) {
            orders::for_each(scratch, obey).map_err(|cause| self.blame(cause))?;
        }
        Ok(())
    }

    /// For the model of a real unit, whose orders nothing carries out.
    #[cold]
    pub fn discard_orders(&self, cx: &mut Context) {
        cx.take(self.inbox, &mut Vec::new());
    }

    #[cold]
    fn blame(&self, cause: impl Display) -> Fault {
        Fault::new(format_args!("{}: {cause}", self.model))
    }
}
