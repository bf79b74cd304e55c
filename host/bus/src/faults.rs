//! `[[buses.NAME.faults]]`.

use flatsat_bench::{SettingError, Span, check_range};
use flatsat_core::mil1553::{Burst, BusId, Direction, Fault, FaultRule, Flaw, Selector, timing};
use flatsat_kernel::Time;
use serde::Deserialize;

use crate::terminal::SLOWEST_RESPONSE;

/// Each rule is looked at for every message.
pub(crate) const MAX_FAULTS: usize = 1024;
/// The last word of the longest message: two commands, two statuses and 32 data words.
const LAST_WORD: u8 = 35;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Parity,
    Sync,
    Manchester,
    BitCount,
    Corrupt,
    Gap,
    WordCount,
    LateResponse,
    NoResponse,
    WrongAddress,
    Babble,
    DeadBus,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct FaultSettings {
    pub kind: Kind,
    // Which messages.
    terminal: Option<u8>,
    subaddress: Option<u8>,
    direction: Option<Direction>,
    channel: Option<BusId>,
    from: Option<Span>,
    until: Option<Span>,
    every: Option<u64>,
    times: Option<u64>,
    // What some kinds need.
    word: Option<u8>,
    by: Option<i8>,
    mask: Option<u16>,
    delay: Option<Span>,
    address: Option<u8>,
}

fn need<T>(key: &str, given: &mut Option<T>) -> Result<T, SettingError> {
    given.take().ok_or_else(|| SettingError::new("", format!("this kind of fault needs the key {key:?}")))
}

impl FaultSettings {
    pub fn into_rule(mut self) -> Result<FaultRule, SettingError> {
        let mut rule = FaultRule::new(self.take_fault()?);
        let left = [
            ("word", self.word.is_some()),
            ("by", self.by.is_some()),
            ("mask", self.mask.is_some()),
            ("delay", self.delay.is_some()),
            ("address", self.address.is_some()),
        ];
        if let Some((key, _)) = left.into_iter().find(|&(_, is_left)| is_left) {
            return Err(SettingError::new(key, "this kind of fault does not take this key"));
        }
        let five_bits =
            |key, value: Option<u8>| value.map(|value| check_range(key, value, 0..=31)).transpose();
        rule.selector = Selector {
            bus: self.channel,
            address: five_bits("terminal", self.terminal)?,
            subaddress: five_bits("subaddress", self.subaddress)?,
            transmit: self
                .direction
                .filter(|&way| way != Direction::WrapAround)
                .map(|way| way == Direction::Transmit),
        };
        (rule.from, rule.until) =
            (self.from.unwrap_or_default().0, self.until.map_or(Time::MAX, |until| until.0));
        if rule.until <= rule.from {
            return Err(SettingError::new("until", "this must be later than `from`"));
        }
        let count = |key, value| match value {
            0 => Err(SettingError::new(key, "this must be at least 1")),
            _ => Ok(value),
        };
        rule.every = count("every", self.every.unwrap_or(1))?;
        rule.times = count("times", self.times.unwrap_or(u64::MAX))?;
        Ok(rule)
    }

    /// Takes the keys that the kind needs, so that any others can be refused.
    fn take_fault(&mut self) -> Result<Fault, SettingError> {
        Ok(match self.kind {
            Kind::Parity => Fault::Invalid { word: self.take_word(0)?, flaw: Flaw::Parity },
            Kind::Sync => Fault::WrongSync { word: self.take_word(0)? },
            Kind::Manchester => {
                Fault::Invalid { word: self.take_word(0)?, flaw: Flaw::Manchester { bit: 0, high: true } }
            }
            Kind::BitCount => {
                Fault::Invalid { word: self.take_word(0)?, flaw: Flaw::BitCount(self.take_by(16)?) }
            }
            Kind::Corrupt => Fault::Corrupt { word: self.take_word(0)?, mask: need("mask", &mut self.mask)? },
            Kind::Gap => Fault::Gap { word: self.take_word(1)?, gap: self.take_delay(Burst::MAX_IDLE)? },
            Kind::WordCount => Fault::WordCount(self.take_by(32)?),
            Kind::LateResponse => Fault::LateResponse(self.take_delay(SLOWEST_RESPONSE)?),
            Kind::NoResponse => Fault::NoResponse,
            Kind::WrongAddress => {
                Fault::WrongAddress(check_range("address", need("address", &mut self.address)?, 0..=31)?)
            }
            Kind::Babble => Fault::Babble,
            Kind::DeadBus => Fault::DeadBus,
        })
    }

    fn take_word(&mut self, first: u8) -> Result<u8, SettingError> {
        check_range("word", need("word", &mut self.word)?, first..=LAST_WORD)
    }

    fn take_by(&mut self, most: i8) -> Result<i8, SettingError> {
        match check_range("by", need("by", &mut self.by)?, -most..=most)? {
            0 => Err(SettingError::new("by", "0 is no fault")),
            by => Ok(by),
        }
    }

    fn take_delay(&mut self, most: Time) -> Result<Time, SettingError> {
        check_range("delay", need("delay", &mut self.delay)?.0, timing::MIN_GAP..=most)
    }
}
