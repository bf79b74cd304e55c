//! Faults, and the rules that say which messages get them.

use serde::{Deserialize, Serialize};

use super::burst::Burst;
use super::timing;
use super::word::{BusId, Command, Flaw, Status, SyncKind, Word};
use crate::time::Time;

/// Something that goes wrong in one message. `word` counts all its words in bus order, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// Bad parity, encoding, bit count or sync pattern.
    Invalid { word: u8, flaw: Flaw },
    /// A data sync in place of a command sync, or the reverse.
    WrongSync { word: u8 },
    /// These bits are inverted and parity still holds, so the bus cannot notice.
    Corrupt { word: u8, mask: u16 },
    /// A gap before a word that should follow at once.
    Gap { word: u8, gap: Time },
    /// The sender of the data sends this many more words, or fewer if negative.
    WordCount(i8),
    /// The terminal's status word comes after this response time.
    LateResponse(Time),
    /// The terminal carries out the command, but its reply is lost.
    NoResponse,
    /// The terminal's status word carries this address.
    WrongAddress(u8),
    /// The terminal transmits until its fail-safe cuts it off.
    Babble,
    /// No terminal hears the message.
    DeadBus,
}

/// Which messages a rule is for. Either command of an RT-to-RT transfer may match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selector {
    pub bus: Option<BusId>,
    pub address: Option<u8>,
    pub subaddress: Option<u8>,
    pub transmit: Option<bool>,
}

impl Selector {
    /// If it matches, the turn in which the terminal that it names replies. The receiver of an RT-to-RT
    /// transfer goes second, and is meant only if the transmitter does not match.
    fn reply_turn(&self, burst: &Burst) -> Option<u8> {
        let commands = burst.pieces().take_while(|piece| piece.word.sync == SyncKind::Command);
        let turn = commands.fold(None, |earlier: Option<u8>, piece| {
            let command = Command(piece.word.bits);
            let matches = self.address.is_none_or(|address| address == command.address())
                && self.subaddress.is_none_or(|subaddress| subaddress == command.subaddress())
                && self.transmit.is_none_or(|transmit| transmit == command.is_transmit());
            if matches { Some(1) } else { earlier.map(|_| 2) }
        });
        turn.filter(|_| self.bus.is_none_or(|bus| bus == burst.bus))
    }
}

/// A fault, the messages that get it, and how often it has struck. A retry counts as a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultRule {
    pub fault: Fault,
    pub selector: Selector,
    /// For messages that start at or after this.
    pub from: Time,
    /// For messages that start before this.
    pub until: Time,
    /// Takes the first matching message, and every so many after it.
    pub every: u64,
    /// The most messages to strike. One that lacks the word or the reply to spoil does not count.
    pub times: u64,
    matched: u64,
    struck: u64,
    /// While it is armed, the turn of the reply that it is aimed at.
    armed: Option<u8>,
}

/// Where a burst stands in its message.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// 0 for the controller's burst.
    pub turn: usize,
    pub words_before: usize,
    /// The end of the burst before it.
    pub after: Time,
    pub carries_data: bool,
}

impl FaultRule {
    /// A rule that strikes every message.
    pub fn new(fault: Fault) -> Self {
        Self {
            fault,
            selector: Selector::default(),
            from: Time::ZERO,
            until: Time::MAX,
            every: 1,
            times: u64::MAX,
            matched: 0,
            struck: 0,
            armed: None,
        }
    }

    /// How many messages it has struck.
    pub fn struck(&self) -> u64 {
        self.struck
    }

    /// Decides whether to strike the message that `burst` opens.
    pub(super) fn arm(&mut self, burst: &Burst) {
        let is_due = self.struck < self.times && (self.from..self.until).contains(&burst.start);
        let turn = if is_due { self.selector.reply_turn(burst) } else { None };
        self.armed = turn.filter(|_| self.matched.is_multiple_of(self.every.max(1)));
        self.matched += u64::from(turn.is_some());
    }

    pub(super) fn disarm(&mut self) {
        self.armed = None;
    }

    /// Lets an armed rule strike, if `act` finds its fault and reply turn to apply. Returns whether it did.
    pub(super) fn strike(&mut self, act: impl FnOnce(Fault, usize) -> bool) -> bool {
        let struck = self.armed.take_if(|&mut turn| act(self.fault, turn.into())).is_some();
        self.struck += u64::from(struck);
        struck
    }
}

impl Fault {
    /// Spoils `burst`, if it holds what this fault is aimed at. Returns whether it does.
    pub(super) fn spoil(self, burst: &mut Burst, place: Place, reply_turn: usize) -> bool {
        let here = |word: u8| usize::from(word).checked_sub(place.words_before).unwrap_or(usize::MAX);
        let named_reply = place.turn == reply_turn && !burst.bits().is_empty();
        match self {
            Self::Invalid { word, flaw } => burst.edit(here(word), |word| word.with_flaw(flaw)),
            Self::WrongSync { word } => burst.edit(here(word), |word| {
                let sync = if word.sync == SyncKind::Data { SyncKind::Command } else { SyncKind::Data };
                Word { sync, ..word }
            }),
            Self::Corrupt { word, mask } => {
                burst.edit(here(word), |word| Word { bits: word.bits ^ mask, ..word })
            }
            Self::Gap { word, gap } => here(word) > 0 && burst.delay(here(word), timing::idle(gap)),
            Self::WordCount(extra) if place.carries_data && !burst.bits().is_empty() => {
                let before = burst.bits().len();
                burst.grow(extra.max(0) as usize).fill(0);
                burst.truncate(before.saturating_add_signed(extra.into()).max(1));
                burst.bits().len() != before
            }
            Self::LateResponse(response_time) if named_reply => {
                burst.start = place.after + timing::idle(response_time);
                true
            }
            Self::NoResponse if named_reply => {
                burst.truncate(0);
                true
            }
            Self::WrongAddress(address) if named_reply => {
                burst.edit(0, |word| Word { bits: Status::new(address, word.bits).0, ..word })
            }
            Self::Babble if named_reply => {
                burst.run_on();
                true
            }
            _ => false,
        }
    }
}
