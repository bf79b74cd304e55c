//! Takes a terminal through the paragraphs, and watches.

use std::time::{Duration, Instant};

use flatsat_core::mil1553::validation::{
    Failure, PARAGRAPHS, Paragraph, Profile, Replies, TerminalUnderTest, Want,
};
use flatsat_core::mil1553::{Burst, BusId, Command, ModeCode};
use flatsat_kernel::Time;

use crate::catalogue::describe;
use crate::claims::list;
use crate::exchange::{Exchange, status_name};
use crate::tally::Tally;
use crate::{Finding, Need, Verdict};

/// Longer than the plan allows a reset or a self-test.
const REST: Time = Time::from_millis(200);

/// A terminal, and what its back end cannot do.
pub trait Subject: TerminalUnderTest {
    /// Why a paragraph with this need cannot be run, if it cannot.
    fn lacks(&self, need: Need) -> Option<String>;

    /// Why a stimulus was not given, if one since the last call was not.
    fn take_hindrance(&mut self) -> Option<String>;
}

/// Whether `number` is `prefix`, or lies beneath it.
pub fn is_selected(number: &str, prefix: &str) -> bool {
    number.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Gives a finding for every paragraph. Unless `only` is empty, those beneath none of its numbers are not run.
pub fn validate(subject: &mut dyn Subject, only: &[String], mut begin: impl FnMut(usize)) -> Vec<Finding> {
    let mut clock = Time::ZERO;
    let find = |(place, paragraph): (usize, &Paragraph)| {
        begin(place);
        let (text, started) = (describe(paragraph.number), Instant::now());
        let is_wanted = only.is_empty() || only.iter().any(|prefix| is_selected(paragraph.number, prefix));
        let obstacle = if is_wanted { subject.lacks(text.need) } else { Some("it was not selected".into()) };
        let (verdict, tally, wall) = match obstacle {
            Some(why) => (Verdict::NotRun(why), Tally::default(), Duration::ZERO),
            None => {
                let (verdict, tally) = run(paragraph, subject, &mut clock);
                (verdict, tally, started.elapsed())
            }
        };
        Finding {
            number: paragraph.number,
            title: paragraph.title,
            stimulus: text.stimulus,
            required: text.required,
            response_times: tally.response_times,
            last: if matches!(verdict, Verdict::Failed(_)) { tally.last() } else { Vec::new() },
            seen: tally.observations(),
            verdict,
            wall,
        }
    };
    PARAGRAPHS.iter().enumerate().map(find).collect()
}

fn run(paragraph: &Paragraph, subject: &mut dyn Subject, clock: &mut Time) -> (Verdict, Tally) {
    let mut watched = Watched { subject, tally: Tally::default() };
    let outcome = paragraph.run(&mut watched, clock);
    let Watched { subject, tally } = watched;
    let hindrance = subject.take_hindrance();
    if (outcome.is_err() || hindrance.is_some()) && !tally.is_empty() {
        recover(subject, clock);
    }
    let verdict = match (hindrance, outcome) {
        // The silence that followed was not the terminal's, so none of it is reported as seen.
        (Some(why), _) => return (Verdict::NotRun(why), Tally::default()),
        (_, Ok(())) => Verdict::Passed,
        (_, Err(Failure::NotRun(why))) => Verdict::NotRun(why.into()),
        (_, Err(Failure::WrongAnswer { command, bus, wanted, status })) => {
            let name = |want: &Want| match *want {
                Want::Silence => status_name(None),
                Want::Status(flags) => status_name(Some(flags)),
            };
            Verdict::Failed(format!(
                "command {:04X} on bus {bus:?} got {}; allowed: {}",
                command.0,
                status_name(status.map(|status| status.flags())),
                list(wanted.iter().map(name)),
            ))
        }
        (_, Err(unmet)) => Verdict::Failed(unmet.to_string()),
    };
    (verdict, tally)
}

/// Undoes what a paragraph that stopped halfway may have left, so that the next is judged by itself.
fn recover(subject: &mut dyn Subject, clock: &mut Time) {
    subject.set_conditions(0);
    for bus in [BusId::A, BusId::B] {
        for code in [ModeCode::OverrideShutdown, ModeCode::OverrideInhibit] {
            let mut burst = Burst::new(bus, *clock + REST);
            burst.push(Command::mode(subject.profile().address, code));
            *clock = burst.end();
            subject.exchange(&[burst]);
        }
    }
    *clock += REST;
    subject.take_hindrance();
}

struct Watched<'a> {
    subject: &'a mut dyn Subject,
    tally: Tally,
}

impl TerminalUnderTest for Watched<'_> {
    fn profile(&self) -> Profile {
        self.subject.profile()
    }

    fn is_legal(&self, command: Command) -> bool {
        self.subject.is_legal(command)
    }

    fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let replies = self.subject.exchange(bursts);
        if let Some(exchange) = Exchange::of(self.subject, bursts, &replies) {
            self.tally.add(exchange);
        }
        replies
    }

    fn set_conditions(&mut self, flags: u16) -> bool {
        self.subject.set_conditions(flags)
    }

    fn stick_transmitter(&mut self) -> bool {
        self.subject.stick_transmitter()
    }

    fn set_address(&mut self, address: Option<u8>) -> bool {
        self.subject.set_address(address)
    }
}

#[test]
fn a_number_selects_the_paragraphs_beneath_it() {
    assert!(is_selected("5.2.1.4", "5.2.1.4") && is_selected("5.2.1.4.1", "5.2.1.4"));
    assert!(!is_selected("5.2.1.4", "5.2.1.4.1") && !is_selected("5.2.12", "5.2.1"));
}
