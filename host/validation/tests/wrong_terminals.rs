//! A sound terminal of a bench, inside wrappers that make it mishear or misspeak.

use flatsat_bench::{Plan, Source};
use flatsat_bus::probe::{Plug, Probe};
use flatsat_core::mil1553::validation::{Profile, Replies, TerminalUnderTest};
use flatsat_core::mil1553::{Burst, BusId, Command, Flaw, Status, Word};
use flatsat_kernel::{Driver, Time};
use flatsat_validation::{BenchTerminal, Claims, Need, Subject, Verdict, validate};

const BENCH: &str = "[models.unit]\nkind = 'mil1553.terminal'\naddress = 5\nsubaddresses = [\
    { number = 1, direction = 'receive' }, { number = 2, direction = 'transmit' }, \
    { number = 30, direction = 'wrap_around' }]";

#[derive(Clone, Copy)]
enum Vice {
    None,
    Mishears(fn(&mut Burst)),
    Misspeaks(fn(&mut Burst)),
    IgnoresItsAddressPins,
}

struct Wrong<'k>(BenchTerminal<'k>, Vice);

impl TerminalUnderTest for Wrong<'_> {
    fn profile(&self) -> Profile {
        self.0.profile()
    }

    fn is_legal(&self, command: Command) -> bool {
        self.0.is_legal(command)
    }

    fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let mut heard = bursts.to_vec();
        if let Vice::Mishears(change) = self.1 {
            heard.iter_mut().for_each(change);
        }
        let mut replies = self.0.exchange(&heard);
        if let Vice::Misspeaks(change) = self.1 {
            replies.iter_mut().for_each(change);
        }
        replies
    }

    fn set_conditions(&mut self, flags: u16) -> bool {
        self.0.set_conditions(flags)
    }

    fn stick_transmitter(&mut self) -> bool {
        self.0.stick_transmitter()
    }

    fn set_address(&mut self, address: Option<u8>) -> bool {
        matches!(self.1, Vice::IgnoresItsAddressPins) || self.0.set_address(address)
    }
}

impl Subject for Wrong<'_> {
    fn lacks(&self, need: Need) -> Option<String> {
        self.0.lacks(need)
    }

    fn take_hindrance(&mut self) -> Option<String> {
        self.0.take_hindrance()
    }
}

fn verdict(number: &str, vice: Vice) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("bench.toml");
    std::fs::write(&file, BENCH).unwrap();
    let plan = Plan::parse(Source::read(&file).unwrap(), Vec::new(), &flatsat_models::registry()).unwrap();
    let mut bench = plan.build_local().unwrap();
    let plug = Plug::all_of(&bench).remove(0);
    let driver =
        Driver { end: None, speed: plan.speed, tolerance: plan.tolerance, interruption: Default::default() };
    let probe = Probe::new(driver.start(&mut bench.kernel, |_| {}), &plug, false).unwrap();
    let mut subject = Wrong(BenchTerminal::new(probe, &plug, Claims::of(&plug.spec)), vice);
    let findings = validate(&mut subject, &[number.into()], |_| {});
    findings.into_iter().find(|finding| finding.number == number).unwrap().verdict
}

fn overlook(burst: &mut Burst, is_overlooked: fn(&Flaw) -> bool) {
    for index in 0..burst.bits().len() {
        burst.edit(index, |word| Word { flaw: word.flaw.filter(|flaw| !is_overlooked(flaw)), ..word });
    }
}

fn hide(reply: &mut Burst, bit: u16) {
    reply.edit(0, |word| Word { bits: word.bits & !bit, ..word });
}

#[test]
fn each_is_caught_by_the_paragraph_that_the_sound_one_passes() {
    use Vice::{Mishears, Misspeaks};
    for (number, vice) in [
        ("5.2.1.3.1", Mishears(|burst| overlook(burst, |flaw| matches!(flaw, Flaw::Parity)))),
        ("5.2.1.3.2", Mishears(|burst| overlook(burst, |flaw| matches!(flaw, Flaw::BitCount(_))))),
        ("5.2.1.3.3", Mishears(|burst| overlook(burst, |flaw| matches!(flaw, Flaw::Manchester { .. })))),
        ("5.2.1.3.4", Mishears(|burst| overlook(burst, |flaw| matches!(flaw, Flaw::Sync(_))))),
        ("5.2.1.3.5", Mishears(|burst| burst.truncate(33))),
        ("5.2.1.3.6", Mishears(|burst| (0..33).for_each(|index| _ = burst.delay(index, Time::ZERO)))),
        ("5.2.1.3.7", Misspeaks(|reply| reply.truncate(32))),
        ("5.2.1.5.1", Misspeaks(|reply| hide(reply, Status::MESSAGE_ERROR))),
        ("5.2.1.5.2", Mishears(|burst| burst.bus = BusId::A)),
        ("5.2.1.6", Misspeaks(|reply| _ = reply.edit(32, |word| Word::data(word.bits | 1)))),
        ("5.2.1.9", Vice::IgnoresItsAddressPins),
        ("5.2.2.1.6", Misspeaks(|reply| hide(reply, Status::TERMINAL_FLAG))),
        ("5.2.2.2", Misspeaks(|reply| hide(reply, Status::SERVICE_REQUEST))),
        ("5.2.2.4", Misspeaks(|reply| hide(reply, Status::BROADCAST_RECEIVED))),
    ] {
        assert_eq!(verdict(number, Vice::None), Verdict::Passed, "{number}");
        assert_eq!(verdict(number, vice).name(), "failed", "{number}");
    }
}
