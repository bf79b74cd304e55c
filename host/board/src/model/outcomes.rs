//! Puts together how each message ended. To save the line, a board only counts plain successes, and their
//! words come once, from the monitor.

use std::collections::VecDeque;

use flatsat_core::mil1553::timing::WORD;
use flatsat_core::mil1553::{Command, Message};
use flatsat_core::time::Time;
use flatsat_simfe_hal::messages::{Report, Traffic};

enum Ending {
    Plain,
    Told { succeeded: bool, retries: u8, on_board: Time, record: Box<Traffic> },
}

#[derive(Default)]
pub(super) struct Outcomes {
    /// A fault can change a command word, and the controller cannot tell.
    pub has_faults: bool,
    sent: VecDeque<(u32, Command)>,
    endings: VecDeque<Ending>,
    /// With their starts on the board's clock.
    records: VecDeque<(Time, Traffic)>,
    /// Records that start before this, on the board's clock, are of messages already finished.
    settled: Time,
}

impl Outcomes {
    pub fn expect(&mut self, message: &Message) {
        self.sent.push_back((message.tag, message.command));
    }

    pub fn hear(&mut self, on_board: Time, record: Traffic) {
        if !self.sent.is_empty() {
            self.records.push_back((on_board, record));
        }
    }

    pub fn succeed(&mut self, count: u16) {
        self.endings.extend((0..count).map(|_| Ending::Plain));
    }

    pub fn finish(&mut self, succeeded: bool, retries: u8, on_board: Time, record: Traffic) {
        self.endings.push_back(Ending::Told { succeeded, retries, on_board, record: Box::new(record) });
    }

    /// The next [`Report::Finished`], once all its parts have come.
    pub fn next(&mut self) -> Option<Report> {
        let &(tag, command) = self.sent.front()?;
        let (succeeded, retries, record) = match *self.endings.front()? {
            Ending::Plain => (true, 0, self.find(command)?),
            Ending::Told { succeeded, retries, on_board, ref record } => {
                // Half of the shortest message, since controller and monitor need not stamp it alike.
                self.settled = on_board + Time::from_nanos((WORD * record.words.len() as u64).as_nanos() / 2);
                self.records.retain(|(start, _)| *start >= self.settled);
                (succeeded, retries, **record)
            }
        };
        self.sent.pop_front();
        self.endings.pop_front();
        Some(Report::Finished { tag, succeeded, retries, record })
    }

    fn find(&mut self, command: Command) -> Option<Traffic> {
        loop {
            let (start, traffic) = self.records.pop_front()?;
            let fits = match self.has_faults {
                true => !traffic.record().errors.any(),
                false => traffic.words.first() == Some(&command.0),
            };
            if fits && start >= self.settled {
                return Some(traffic);
            }
        }
    }
}
