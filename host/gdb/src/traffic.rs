//! Bus messages: how they are shown, and which of them a break is for.

use std::fmt;

use flatsat_core::mil1553::{Command, Errors, Record};

const USAGE: &str = "write `error`, `no-response [TERMINAL]` or `terminal TERMINAL [SUBADDRESS]`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Error,
    NoResponse { terminal: Option<u8> },
    Addressed { terminal: u8, subaddress: Option<u8> },
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let number = |word: &&str| {
            word.parse().ok().filter(|&number| number < 32).ok_or(format!("{word:?} is not from 0 to 31"))
        };
        match text.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["error"] => Ok(Self::Error),
            ["no-response", rest @ ..] if rest.len() < 2 => {
                Ok(Self::NoResponse { terminal: rest.first().map(number).transpose()? })
            }
            ["terminal", terminal, rest @ ..] if rest.len() < 2 => Ok(Self::Addressed {
                terminal: number(terminal)?,
                subaddress: rest.first().map(number).transpose()?,
            }),
            _ => Err(format!("{text:?} is no bus condition: {USAGE}")),
        }
    }

    pub fn matches(self, record: &Record) -> bool {
        match self {
            Self::Error => record.errors.any(),
            Self::NoResponse { terminal } => {
                silent_terminal(record).is_some_and(|silent| terminal.is_none_or(|wanted| wanted == silent))
            }
            Self::Addressed { terminal, subaddress } => commands(record).any(|command| {
                command.address() == terminal
                    && subaddress.is_none_or(|wanted| wanted == command.subaddress())
            }),
        }
    }
}

fn commands(record: &Record) -> impl Iterator<Item = Command> {
    record.words.iter().take(1 + usize::from(record.rt_to_rt)).copied().map(Command)
}

/// Between two terminals, the receiver is to blame only if the transmitter has answered.
fn silent_terminal(record: &Record) -> Option<u8> {
    let parts = record.parts().filter(|_| record.errors.contains(Errors::TIMEOUT))?;
    Some(parts.transmit_command.filter(|_| parts.status.is_none()).unwrap_or(parts.command).address())
}

/// One line, after the name of the bus.
pub struct Shown<'a>(pub &'a str, pub Record<'a>);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(bus, record) = self;
        write!(f, "{:.9} s  {bus} {:?}", record.start.as_secs_f64(), record.bus)?;
        for command in commands(record) {
            write!(f, "  terminal {} ", command.address())?;
            match (command.is_mode(), command.is_transmit()) {
                (true, _) => write!(f, "mode code {}", command.count_or_code())?,
                (_, true) => write!(f, "transmits from {}", command.subaddress())?,
                (_, false) => write!(f, "receives at {}", command.subaddress())?,
            }
        }
        if let Some(parts) = record.parts() {
            for status in [parts.status, parts.receiver_status].into_iter().flatten() {
                write!(f, "  status {:04x}", status.0)?;
            }
            if !parts.data.is_empty() {
                f.write_str("  data")?;
            }
            parts.data.iter().try_for_each(|word| write!(f, " {word:04x}"))?;
        }
        if record.errors.any() {
            write!(f, "  errors: {}", record.errors.names().collect::<Vec<_>>().join(", "))?;
        }
        silent_terminal(record).map_or(Ok(()), |terminal| write!(f, "; terminal {terminal} did not answer"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn matches(condition: &str, record: &Record) -> bool {
        Filter::parse(condition).unwrap().matches(record)
    }

    #[test]
    fn between_two_terminals_the_silent_one_is_blamed() {
        let words = [Command::receive(3, 1, 1).0, Command::transmit(5, 2, 1).0, 5 << 11, 0xABCD];
        for (heard, silent) in [(2, 5), (4, 3)] {
            let record = Record {
                rt_to_rt: true,
                errors: Errors::TIMEOUT,
                words: &words[..heard],
                ..Record::default()
            };
            assert!(matches(&format!("no-response {silent}"), &record));
            assert!(!matches(&format!("no-response {}", 8 - silent), &record));
            assert!(matches("terminal 5 2", &record) && !matches("terminal 5 1", &record));
        }
    }

    #[test]
    fn what_is_no_condition_is_refused() {
        for text in ["", "terminal", "terminal 32", "terminal 1 2 3", "no-response x", "error 1"] {
            assert!(Filter::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_message_is_shown_as_the_breaks_see_it(block_status: u16, words: Vec<u16>) {
            let record = Record::from_block_status(Default::default(), block_status, 0, &words);
            let line = Shown("main", record).to_string();
            prop_assert_eq!(line.contains("did not answer"), matches("no-response", &record));
            prop_assert_eq!(line.contains("errors:"), matches("error", &record));
        }
    }
}
