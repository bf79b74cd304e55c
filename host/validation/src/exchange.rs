//! One stimulus and its answer, small enough to keep a million times a second, and put into words.

use std::fmt::{self, Display};

use flatsat_core::mil1553::{Burst, BusId, Command, Flaw, ModeCode, Status, SyncKind, timing};
use flatsat_kernel::Time;

use crate::Subject;
use crate::claims::codes;

pub(crate) fn status_name(flags: Option<u16>) -> String {
    let Some(flags) = flags else { return "no response".into() };
    let names: Vec<_> = Status::names(flags).collect();
    if names.is_empty() { "clear status".into() } else { names.join(" + ") }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Receive,
    Transmit,
    TransferIn,
    TransferOut,
    Mode,
    /// These two read out what a step has left, so they are told apart from other mode codes.
    TransmitStatus,
    TransmitLastCommand,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Legal,
    Illegal,
    Broadcast,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Defect {
    None,
    Parity,
    Length,
    Encoding,
    Sync,
    Gap,
    TooMany,
    TooFew,
}

#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    None,
    SameBus,
    OtherBus,
}

/// What exchanges that are counted together share.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Kind {
    form: Form,
    target: Target,
    defect: Defect,
    /// Whether the defect is in a later word than the first.
    is_later: bool,
    sequel: Sequel,
    replies: u8,
    has_data: bool,
    /// Those of the last reply.
    flags: u16,
}

#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    pub kind: Kind,
    pub command: Command,
    pub response_time: Option<Time>,
    start: Time,
    bus: BusId,
    words_sent: usize,
    /// The last reply's first two words, and its length.
    reply: ([u16; 2], usize),
}

/// The first thing wrong with a burst that should have `commands` command or status words and then `data`.
fn defect_of(burst: &Burst, commands: usize, data: usize) -> Option<(Defect, bool)> {
    let mut end = burst.start;
    for (index, piece) in burst.pieces().enumerate() {
        let defect = match piece.word.flaw {
            Some(Flaw::Parity) => Defect::Parity,
            Some(Flaw::BitCount(_)) => Defect::Length,
            Some(Flaw::Manchester { .. }) => Defect::Encoding,
            Some(Flaw::Sync(_)) => Defect::Sync,
            None if (piece.word.sync == SyncKind::Command) != (index < commands) => Defect::Sync,
            None if piece.start > end => Defect::Gap,
            None => {
                end = piece.end;
                continue;
            }
        };
        return Some((defect, index > 0));
    }
    let (words, due) = (burst.bits().len(), commands + data);
    (words != due).then_some((if words > due { Defect::TooMany } else { Defect::TooFew }, true))
}

impl Exchange {
    pub fn of(subject: &dyn Subject, bursts: &[Burst], replies: &[Burst]) -> Option<Self> {
        let (first, address) = (bursts.first()?, subject.profile().address);
        let mut command = Command(*first.bits().first()?);
        // The tests' data looks like a transmit command, so a transfer is known by its sync or its sequel.
        let second = first.word(1).filter(|_| first.bits().len() == 2 && !command.is_transmit());
        let second = second.filter(|word| {
            command.pairs_with(Command(word.bits))
                && (word.is_valid_command() || bursts.len() > 1 && !word.is_valid())
        });
        let data = if command.is_transmit() || second.is_some() { 0 } else { command.data_words() };
        let mut defect = defect_of(first, 1 + usize::from(second.is_some()), data);
        let form = match (second.map(|word| Command(word.bits)), command.mode_code()) {
            (Some(transmit), _) if bursts.len() == 1 => {
                command = transmit;
                Form::TransferOut
            }
            (Some(_), _) => Form::TransferIn,
            (_, Some(ModeCode::TransmitStatus)) => Form::TransmitStatus,
            (_, Some(ModeCode::TransmitLastCommand)) => Form::TransmitLastCommand,
            _ if command.is_mode() => Form::Mode,
            _ if command.is_transmit() => Form::Transmit,
            _ => Form::Receive,
        };
        let sequel = match bursts.get(1) {
            None => Sequel::None,
            Some(next) if next.bus != first.bus => Sequel::OtherBus,
            Some(next)
                if form == Form::TransferIn
                    && next.bits().first().is_some_and(|&w| Status(w).flags() == 0) =>
            {
                defect =
                    defect.or(defect_of(next, 1, command.data_words()).map(|(defect, _)| (defect, true)));
                Sequel::None
            }
            Some(_) => Sequel::SameBus,
        };
        let target = match command.address() {
            _ if command.is_broadcast() => Target::Broadcast,
            other if other != address => Target::Other,
            _ if command.is_defined() && subject.is_legal(command) => Target::Legal,
            _ => Target::Illegal,
        };
        let words = replies.last().map_or(&[][..], Burst::bits);
        let word = |index: usize| words.get(index).copied().unwrap_or(0);
        let response_time = replies.last().and_then(|reply| {
            let cause = bursts.iter().rfind(|burst| burst.bus == reply.bus)?;
            Some(timing::gap(cause.end(), reply.start))
        });
        let (defect, is_later) = defect.unwrap_or((Defect::None, false));
        let (replies, has_data, flags) = (replies.len() as u8, words.len() > 1, Status(word(0)).flags());
        Some(Self {
            kind: Kind { form, target, defect, is_later, sequel, replies, has_data, flags },
            command,
            response_time,
            start: first.start,
            bus: first.bus,
            words_sent: bursts.iter().map(|burst| burst.bits().len()).sum(),
            reply: ([word(0), word(1)], words.len()),
        })
    }

    /// Its words, as far as they are kept.
    pub fn words(&self) -> String {
        let more = |words: usize| if words > 0 { format!(" +{words}") } else { String::new() };
        let reply = match self.reply {
            (_, 0) => "nothing".into(),
            ([status, data], 2) => format!("{status:04X} {data:04X}"),
            ([status, _], words) => format!("{status:04X}{}", more(words - 1)),
        };
        format!("{:?} {:04X}{} → {reply}", self.bus, self.command.0, more(self.words_sent - 1))
    }
}

impl Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stimulus, response) =
            (self.kind.stimulus(1 << self.command.count_or_code()), self.kind.response());
        write!(f, "at {}: {} ({stimulus}: {response}", self.start, self.words())?;
        self.response_time.iter().try_for_each(|time| write!(f, ", after {time}"))?;
        f.write_str(")")
    }
}

impl Kind {
    /// `modes` has a bit for each mode code that was sent.
    pub fn stimulus(&self, modes: u32) -> String {
        let form = match self.form {
            Form::Receive => "receive".into(),
            Form::Transmit => "transmit".into(),
            Form::TransferIn => "RT-to-RT receive".into(),
            Form::TransferOut => "RT-to-RT transmit".into(),
            _ => format!("mode code {}", codes(modes)),
        };
        let (before, after) = match self.target {
            Target::Legal => ("", ""),
            Target::Illegal => ("illegal ", ""),
            Target::Broadcast => ("broadcast ", ""),
            Target::Other => ("", " to another address"),
        };
        let place = if self.is_later { "a later word" } else { "the command" };
        let defect = match self.defect {
            Defect::None => String::new(),
            Defect::Parity => format!(", bad parity in {place}"),
            Defect::Length => format!(", wrong bit count in {place}"),
            Defect::Encoding => format!(", bi-phase error in {place}"),
            Defect::Sync => format!(", wrong sync in {place}"),
            Defect::Gap => ", gap before a word".into(),
            Defect::TooMany => ", too many words".into(),
            Defect::TooFew => ", too few words".into(),
        };
        let sequel = match self.sequel {
            Sequel::None => "",
            Sequel::SameBus => ", then a new command",
            Sequel::OtherBus => ", and a command on the other bus",
        };
        format!("{before}{form}{after}{defect}{sequel}")
    }

    pub fn response(&self) -> String {
        let earlier = if self.replies > 1 { "an earlier reply, then " } else { "" };
        let data = if self.has_data { " and data" } else { "" };
        format!("{earlier}{}{data}", status_name((self.replies > 0).then_some(self.flags)))
    }
}
