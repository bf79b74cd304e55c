//! The core's terminal validation, on a port's terminal. Its answers are read from the port's monitor.

use flatsat_core::mil1553::validation::{PARAGRAPHS, Profile, Replies, TerminalUnderTest};
use flatsat_core::mil1553::{Buffering, Burst, Command, Direction, Legality, Status, timing};
use flatsat_core::time::Time;

use super::harness::{Harness, OWN};
use super::{Checked, Failure, terminal};
use crate::port::TerminalState;

/// The quick paragraphs that send one burst at a time, and do not depend on the time between messages.
const NUMBERS: [&str; 14] = [
    "5.2.1.3.1",
    "5.2.1.3.2",
    "5.2.1.3.3",
    "5.2.1.3.4",
    "5.2.1.3.6",
    "5.2.1.5.1",
    "5.2.1.5.2",
    "5.2.1.5.3",
    "5.2.2.1.1-4,7",
    "5.2.2.1.6",
    "5.2.2.1.8",
    "5.2.2.2",
    "5.2.2.3",
    "5.2.2.4",
];

struct Adapter<'a, 'b> {
    harness: &'a mut Harness<'b>,
    trouble: Checked,
}

impl TerminalUnderTest for Adapter<'_, '_> {
    fn profile(&self) -> Profile {
        Profile { address: OWN, accepts_broadcast: true, detects_illegal: true }
    }

    fn is_legal(&self, command: Command) -> bool {
        match (command.subaddress(), command.is_transmit()) {
            (1, false) => command.data_words() <= 8,
            (subaddress, transmit) => matches!((subaddress, transmit), (2, true) | (0 | 30 | 31, _)),
        }
    }

    fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let mut replies = Replies::new();
        for burst in bursts.iter().take(replies.capacity()) {
            self.trouble = self.trouble.and(self.harness.stimulate(burst.clone()).map(drop));
            let records = &self.harness.records;
            let mut answer = records.iter().flat_map(|seen| seen.words.iter()).skip(burst.bits().len());
            if let (Some(&status), Some(seen)) = (answer.next(), records.last()) {
                let mut reply = Burst::new(seen.bus, burst.end() + timing::idle(seen.gap));
                reply.push(Status(status));
                answer.for_each(|&word| reply.push_data(&[word]));
                replies.extend([reply]);
            }
        }
        replies
    }

    fn set_conditions(&mut self, conditions: u16) -> bool {
        self.harness.port().set_state(OWN, TerminalState { conditions, ..TerminalState::default() }).is_ok()
    }
}

pub fn run(harness: &mut Harness<'_>) -> Checked {
    terminal::set_up(harness, Buffering::Single)?;
    harness.port().declare(OWN, 30, Direction::WrapAround, Buffering::Single, Legality::ANY)?;
    let (mut adapter, mut clock) = (Adapter { harness, trouble: Ok(()) }, Time::ZERO);
    for paragraph in PARAGRAPHS.iter().filter(|paragraph| NUMBERS.contains(&paragraph.number)) {
        let result = paragraph.run(&mut adapter, &mut clock);
        adapter.trouble?;
        result.map_err(|failure| Failure::Validation(paragraph.number, failure))?;
    }
    Ok(())
}
