//! Which messages a real-time board's wire can carry.

use flatsat_core::mil1553::{Burst, Command, DataWords, FaultRule, Message};

use super::interface::BoardSpec;

/// The message that a controller's burst comes nearest to, and whether it would give just that burst.
pub(crate) fn message_in(burst: &Burst) -> (Message, bool) {
    let (&command, rest) = burst.bits().split_first().unwrap_or((&0, &[]));
    let second = burst.word(1).filter(|word| word.is_valid_command()).map(|word| Command(word.bits));
    let mut message =
        Message { transmit_command: second, bus: Some(burst.bus), ..Message::new(Command(command)) };
    if second.is_none() {
        message.data = DataWords::from_slice(rest).unwrap_or_default();
    }
    let mut written = Burst::new(burst.bus, burst.start);
    message.write_to(&mut written);
    (message, written == *burst)
}

pub(crate) struct Reach {
    pub(super) name: String,
    pub(super) spec: BoardSpec,
    /// A bit for each address whose messages go to the wire.
    pub(super) elsewhere: u32,
    /// A terminal that is not on it.
    pub(super) off_wire: Option<u8>,
    /// Whether the port is a terminal too, and no real controller does the sending.
    pub(super) has_both_roles: bool,
}

impl Reach {
    pub fn carries(&self, message: &Message) -> bool {
        let second = message.transmit_command.unwrap_or(message.command);
        (1 << message.command.address() | 1 << second.address()) & self.elsewhere != 0
    }

    /// Says whether a fault must go to the wire too. `is_allowed` if the bench lets its kind reach hardware.
    pub fn place_fault(&self, rule: &FaultRule, is_allowed: bool) -> Result<bool, String> {
        let aimed_at = rule.selector.address.map_or(u32::MAX, |address| 1 << address);
        if aimed_at & self.elsewhere == 0 {
            return Ok(false);
        }
        let Self { name, spec, .. } = self;
        let cause = if !spec.offer.port.faults {
            "cannot inject faults; give the fault a `terminal` that is not on that wire"
        } else if spec.offer.port.real && !is_allowed {
            "is real; to allow that, list this kind in the bus's `real_faults`"
        } else {
            return Ok(true);
        };
        Err(format!("this would strike the wire of the board {name}, whose port {cause}"))
    }

    /// Refuses a message that belongs on the wire, but that the board cannot send.
    pub fn check(&self, message: &Message) -> Result<(), String> {
        let (name, port) = (&self.name, self.spec.offer.port);
        if !self.carries(message) {
            return Ok(());
        }
        if let Some(source) = message.transmit_command {
            let mut ends = [source.address(), message.command.address()].into_iter();
            let listener = self.off_wire.filter(|_| message.command.is_broadcast());
            if let Some(address) = ends.find(|address| self.elsewhere >> address & 1 == 0).or(listener) {
                return Err(format!(
                    "a transfer between terminals cannot leave the wire of the board {name}, and terminal {address} is not on it"
                ));
            }
        }
        if port.queue == 0 {
            Err(format!("the port of the board {name} has no controller"))
        } else if self.has_both_roles && !port.controller_with_terminals {
            Err(format!("the port of the board {name} cannot be a controller and a terminal at once"))
        } else if message.retry.count > port.retries {
            Err(format!(
                "this has {} retries, but the port of the board {name} makes at most {}",
                message.retry.count, port.retries
            ))
        } else {
            Ok(())
        }
    }
}
