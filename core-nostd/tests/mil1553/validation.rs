//! The RT Validation Test Plan against the terminal engine, and against terminals that are wrong on purpose.

use flatsat_core::mil1553::validation::{Failure, PARAGRAPHS, Profile, Replies, TerminalUnderTest};
use flatsat_core::mil1553::*;
use flatsat_core::time::Time;

use crate::rig::{self, Memory, us};

/// The engine, with a chance to tamper with what it hears and says.
struct Bench {
    terminal: Terminal<Memory>,
    mishear: fn(&mut Burst),
    misspeak: fn(&mut Burst),
}

impl Bench {
    fn new(config: TerminalConfig) -> Self {
        Self { terminal: rig::terminal(config), mishear: |_| {}, misspeak: |_| {} }
    }

    fn run(&mut self, number: &str) -> Result<(), Failure> {
        let paragraph = PARAGRAPHS.iter().find(|paragraph| paragraph.number == number).unwrap();
        paragraph.run(self, &mut Time::default())
    }
}

impl TerminalUnderTest for Bench {
    fn profile(&self) -> Profile {
        let TerminalConfig { address, accepts_broadcast, detects_illegal, .. } = *self.terminal.config();
        Profile { address, accepts_broadcast, detects_illegal }
    }

    fn is_legal(&self, command: Command) -> bool {
        command.is_mode()
            || matches!((command.is_transmit(), command.subaddress()), (false, 1) | (true, 2) | (_, 30))
    }

    fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let mut replies = Replies::new();
        for burst in bursts {
            let (mut heard, mut reply) = (burst.clone(), Burst::default());
            (self.mishear)(&mut heard);
            let response = self.terminal.hear(&heard, &mut reply, &mut |_, _| {});
            if let (Some(cut), Some(planned)) = (response.cut, replies.last_mut()) {
                assert_eq!(cut.bus, planned.bus);
                planned.cut(cut.at);
                replies.retain(|reply| !reply.bits().is_empty());
            }
            if response.replies {
                (self.misspeak)(&mut reply);
                replies.push(reply).unwrap();
            }
        }
        replies
    }

    fn set_conditions(&mut self, flags: u16) -> bool {
        self.terminal.subsystem.conditions = flags;
        true
    }

    fn stick_transmitter(&mut self) -> bool {
        self.terminal.stick_transmitter();
        true
    }

    fn set_address(&mut self, address: Option<u8>) -> bool {
        self.terminal =
            rig::terminal(TerminalConfig { address: address.unwrap_or(u8::MAX), ..*self.terminal.config() });
        true
    }
}

/// Runs the whole plan on one terminal, and returns the paragraphs that did not apply.
fn validate(config: TerminalConfig) -> Vec<&'static str> {
    let (mut bench, mut clock, mut not_run) = (Bench::new(config), Time::ZERO, Vec::new());
    for paragraph in PARAGRAPHS {
        match paragraph.run(&mut bench, &mut clock) {
            Ok(()) => {}
            Err(Failure::NotRun(_)) => not_run.push(paragraph.number),
            Err(failure) => panic!("{} {}: {failure}", paragraph.number, paragraph.title),
        }
    }
    not_run
}

#[test]
fn a_terminal_with_every_option_passes_every_paragraph() {
    let config = TerminalConfig {
        response_time: us(12),
        accepts_bus_control: true,
        reset_time: us(4_900),
        self_test_time: us(99_000),
        ..TerminalConfig::new(5)
    };
    assert_eq!(validate(config), [""; 0]);
}

#[test]
fn a_terminal_without_options_passes_those_that_apply() {
    let config = TerminalConfig {
        response_time: us(4),
        accepts_broadcast: false,
        detects_illegal: false,
        ..TerminalConfig::new(30)
    };
    assert_eq!(validate(config), ["5.2.2.3", "5.2.2.4", "5.2.2.5"]);
}

#[test]
fn broadcasts_pass_without_illegal_command_detection() {
    for number in ["5.2.1.1.1", "5.2.2.4", "5.2.2.5"] {
        let config = TerminalConfig { detects_illegal: false, ..TerminalConfig::new(0) };
        assert_eq!(Bench::new(config).run(number), Ok(()), "{number}");
    }
}

fn edit_all(burst: &mut Burst, change: fn(Word) -> Word) {
    for index in 0..burst.bits().len() {
        burst.edit(index, change);
    }
}

#[test]
fn wrong_terminals_are_caught_by_the_right_paragraph() {
    let good = TerminalConfig::new(5);
    let hearing = |mishear| Bench { mishear, ..Bench::new(good) };
    let speaking = |misspeak| Bench { misspeak, ..Bench::new(good) };
    let wrong = [
        ("5.2.1.3.1", hearing(|burst| edit_all(burst, |word| Word { flaw: None, ..word }))),
        ("5.2.1.3.5", hearing(|burst| burst.truncate(33))),
        ("5.2.1.3.6", hearing(|burst| (0..33).for_each(|index| _ = burst.delay(index, Time::ZERO)))),
        ("5.2.1.5.2", hearing(|burst| burst.bus = BusId::A)),
        ("5.2.1.1.1", speaking(|reply| _ = reply.edit(0, |word| Word { bits: word.bits & !0x10, ..word }))),
        ("5.2.1.6", speaking(|reply| _ = reply.edit(32, |word| Word::data(word.bits | 1)))),
        ("5.2.1.3.7", speaking(|reply| reply.truncate(32))),
        ("5.2.1.2.1", Bench::new(TerminalConfig { response_time: us(13), ..good })),
        ("5.2.1.5.3", Bench::new(TerminalConfig { reset_time: us(6_000), ..good })),
        ("5.2.2.1.1-4,7", Bench::new(TerminalConfig { self_test_time: us(101_000), ..good })),
    ];
    for (number, mut bench) in wrong {
        let outcome = bench.run(number);
        assert!(
            matches!(outcome, Err(Failure::WrongAnswer { .. } | Failure::Unmet { .. })),
            "{number}: {outcome:?}"
        );
    }
}
