//! Words: the raw [`Word`] on the wire, and what its bits mean as a [`Command`] or a [`Status`].

use serde::{Deserialize, Serialize};

/// The terminal address that means "all terminals".
pub const BROADCAST: u8 = 31;

/// The most data words that one message carries.
pub const MAX_DATA_WORDS: usize = 32;

/// One half of a dual-redundant bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BusId {
    #[default]
    A,
    B,
}

impl BusId {
    pub const fn other(self) -> Self {
        match self {
            Self::A => Self::B,
            Self::B => Self::A,
        }
    }
}

/// The pattern that opens a word. Command and status words share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SyncKind {
    Command,
    #[default]
    Data,
}

/// Why a word is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    /// Even parity.
    Parity,
    /// These six half-bits, which are neither kind of sync, open the word.
    Sync(u8),
    /// Bit time `bit` (0 is the first after the sync, 16 is parity) has no transition.
    Manchester { bit: u8, high: bool },
    /// The word is this many bits too long, or too short if negative.
    BitCount(i8),
}

/// A word as it is on the wire, legal or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word {
    pub bits: u16,
    pub sync: SyncKind,
    pub flaw: Option<Flaw>,
}

impl Word {
    pub const fn data(bits: u16) -> Self {
        Self { bits, sync: SyncKind::Data, flaw: None }
    }

    pub const fn with_flaw(self, flaw: Flaw) -> Self {
        Self { flaw: Some(flaw), ..self }
    }

    /// Opens the word with six half-bits, first in bit 5. Only `111000` and `000111` leave it valid.
    pub const fn with_sync_pattern(self, pattern: u8) -> Self {
        match pattern {
            0b111_000 => Self { sync: SyncKind::Command, ..self },
            0b000_111 => Self { sync: SyncKind::Data, ..self },
            _ => self.with_flaw(Flaw::Sync(pattern)),
        }
    }

    pub const fn is_valid(self) -> bool {
        self.flaw.is_none()
    }

    /// Whether this is a valid command or status word; only context tells the two apart.
    #[inline]
    pub const fn is_valid_command(self) -> bool {
        self.is_valid() && matches!(self.sync, SyncKind::Command)
    }

    #[inline]
    pub const fn is_valid_data(self) -> bool {
        self.is_valid() && matches!(self.sync, SyncKind::Data)
    }

    /// The parity bit as sent. It is derived, so no change to `bits` can leave it stale.
    pub const fn parity_bit(self) -> bool {
        self.bits.count_ones().is_multiple_of(2) != matches!(self.flaw, Some(Flaw::Parity))
    }
}

impl From<Command> for Word {
    fn from(command: Command) -> Self {
        Self { bits: command.0, sync: SyncKind::Command, flaw: None }
    }
}

impl From<Status> for Word {
    fn from(status: Status) -> Self {
        Self { bits: status.0, sync: SyncKind::Command, flaw: None }
    }
}

/// A command word. Any 16 bits are one; the constructors keep the low five bits of each argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Command(pub u16);

impl Command {
    pub const fn new(address: u8, transmit: bool, subaddress: u8, count_or_code: u8) -> Self {
        Self(
            (address as u16 & 31) << 11
                | (transmit as u16) << 10
                | (subaddress as u16 & 31) << 5
                | count_or_code as u16 & 31,
        )
    }

    /// Tells a terminal to receive 1 to 32 words.
    pub const fn receive(address: u8, subaddress: u8, words: u8) -> Self {
        Self::new(address, false, subaddress, words)
    }

    /// Tells a terminal to transmit 1 to 32 words.
    pub const fn transmit(address: u8, subaddress: u8, words: u8) -> Self {
        Self::new(address, true, subaddress, words)
    }

    /// A mode command on subaddress 0.
    pub const fn mode(address: u8, code: ModeCode) -> Self {
        Self::new(address, code.is_transmit(), 0, code as u8)
    }

    pub const fn address(self) -> u8 {
        (self.0 >> 11) as u8
    }

    #[inline]
    pub const fn is_broadcast(self) -> bool {
        self.address() == BROADCAST
    }

    /// The T/R bit: whether the terminal is to transmit.
    pub const fn is_transmit(self) -> bool {
        self.0 & 1 << 10 != 0
    }

    pub const fn subaddress(self) -> u8 {
        (self.0 >> 5) as u8 & 31
    }

    #[inline]
    pub const fn is_mode(self) -> bool {
        matches!(self.subaddress(), 0 | 31)
    }

    /// The low five bits: a word count in which 0 means 32, or a mode code.
    pub const fn count_or_code(self) -> u8 {
        self.0 as u8 & 31
    }

    /// How many data words the message carries.
    #[inline]
    pub const fn data_words(self) -> usize {
        match (self.is_mode(), self.count_or_code()) {
            (true, code) => (code >= 16) as usize,
            (false, 0) => MAX_DATA_WORDS,
            (false, count) => count as usize,
        }
    }

    /// The mode code, unless this is a transfer, the code is reserved, or the T/R bit is wrong for it.
    #[inline]
    pub fn mode_code(self) -> Option<ModeCode> {
        if !self.is_mode() {
            return None;
        }
        ModeCode::from_code(self.count_or_code()).filter(|code| code.is_transmit() == self.is_transmit())
    }

    /// Whether the standard gives the command a meaning. Any other is illegal for every terminal.
    #[inline]
    pub fn is_defined(self) -> bool {
        if self.is_mode() {
            self.mode_code().is_some_and(|code| !self.is_broadcast() || code.may_be_broadcast())
        } else {
            !(self.is_broadcast() && self.is_transmit())
        }
    }

    /// Whether this command, followed at once by `second`, opens an RT-to-RT transfer.
    #[inline]
    pub const fn pairs_with(self, second: Self) -> bool {
        !self.is_transmit()
            && !self.is_mode()
            && second.is_transmit()
            && !second.is_mode()
            && !second.is_broadcast()
            && second.address() != self.address()
    }
}

/// The mode codes that the standard assigns. Codes 9 to 15 and 22 to 31 are reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModeCode {
    DynamicBusControl = 0,
    Synchronize = 1,
    TransmitStatus = 2,
    SelfTest = 3,
    ShutdownTransmitter = 4,
    OverrideShutdown = 5,
    InhibitTerminalFlag = 6,
    OverrideInhibit = 7,
    Reset = 8,
    TransmitVector = 16,
    SynchronizeWithData = 17,
    TransmitLastCommand = 18,
    TransmitBuiltInTest = 19,
    ShutdownSelected = 20,
    OverrideSelected = 21,
}

impl ModeCode {
    #[inline]
    pub const fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            0 => Self::DynamicBusControl,
            1 => Self::Synchronize,
            2 => Self::TransmitStatus,
            3 => Self::SelfTest,
            4 => Self::ShutdownTransmitter,
            5 => Self::OverrideShutdown,
            6 => Self::InhibitTerminalFlag,
            7 => Self::OverrideInhibit,
            8 => Self::Reset,
            16 => Self::TransmitVector,
            17 => Self::SynchronizeWithData,
            18 => Self::TransmitLastCommand,
            19 => Self::TransmitBuiltInTest,
            20 => Self::ShutdownSelected,
            21 => Self::OverrideSelected,
            _ => return None,
        })
    }

    /// The T/R bit that goes with the code.
    pub const fn is_transmit(self) -> bool {
        !matches!(self, Self::SynchronizeWithData | Self::ShutdownSelected | Self::OverrideSelected)
    }

    pub const fn may_be_broadcast(self) -> bool {
        !matches!(
            self,
            Self::DynamicBusControl
                | Self::TransmitStatus
                | Self::TransmitVector
                | Self::TransmitLastCommand
                | Self::TransmitBuiltInTest
        )
    }
}

/// A status word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Status(pub u16);

impl Status {
    pub const MESSAGE_ERROR: u16 = 1 << 10;
    pub const INSTRUMENTATION: u16 = 1 << 9;
    pub const SERVICE_REQUEST: u16 = 1 << 8;
    pub const RESERVED: u16 = 0b111 << 5;
    pub const BROADCAST_RECEIVED: u16 = 1 << 4;
    pub const BUSY: u16 = 1 << 3;
    pub const SUBSYSTEM_FLAG: u16 = 1 << 2;
    pub const BUS_CONTROL_ACCEPTED: u16 = 1 << 1;
    pub const TERMINAL_FLAG: u16 = 1;

    /// The names of those of `flags` that are set.
    pub fn names(flags: u16) -> impl Iterator<Item = &'static str> {
        const NAMED: [(u16, &str); 9] = [
            (Status::MESSAGE_ERROR, "message error"),
            (Status::INSTRUMENTATION, "instrumentation"),
            (Status::SERVICE_REQUEST, "service request"),
            (Status::RESERVED, "reserved bits"),
            (Status::BROADCAST_RECEIVED, "broadcast received"),
            (Status::BUSY, "busy"),
            (Status::SUBSYSTEM_FLAG, "subsystem flag"),
            (Status::BUS_CONTROL_ACCEPTED, "bus control accepted"),
            (Status::TERMINAL_FLAG, "terminal flag"),
        ];
        NAMED.into_iter().filter(move |(bit, _)| flags & bit != 0).map(|(_, name)| name)
    }

    pub const fn new(address: u8, flags: u16) -> Self {
        Self((address as u16 & 31) << 11 | flags & 0x7FF)
    }

    pub const fn address(self) -> u8 {
        (self.0 >> 11) as u8
    }

    /// Everything but the address.
    pub const fn flags(self) -> u16 {
        self.0 & 0x7FF
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub const fn has(self, flags: u16) -> bool {
        self.flags() & flags != 0
    }
}

/// The ten message formats, numbered as in the standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    BcToRt = 1,
    RtToBc,
    RtToRt,
    Mode,
    ModeTransmit,
    ModeReceive,
    BroadcastBcToRt,
    BroadcastRtToRt,
    BroadcastMode,
    BroadcastModeReceive,
}

impl Format {
    /// The format of a message that opens with `command`; none for a broadcast that asks for data.
    pub const fn of(command: Command, rt_to_rt: bool) -> Option<Self> {
        let broadcast = command.is_broadcast();
        if rt_to_rt {
            return Some(if broadcast { Self::BroadcastRtToRt } else { Self::RtToRt });
        }
        if command.data_words() == 0 {
            return Some(if broadcast { Self::BroadcastMode } else { Self::Mode });
        }
        Some(match (broadcast, command.is_mode(), command.is_transmit()) {
            (false, false, false) => Self::BcToRt,
            (false, false, true) => Self::RtToBc,
            (false, true, false) => Self::ModeReceive,
            (false, true, true) => Self::ModeTransmit,
            (true, false, false) => Self::BroadcastBcToRt,
            (true, true, false) => Self::BroadcastModeReceive,
            (true, _, true) => return None,
        })
    }
}
