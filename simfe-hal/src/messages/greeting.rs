//! The exchange that opens a session.

use serde::{Deserialize, Serialize};

use crate::port::{Capabilities, Channels};

/// Raise this with any change to the link or the messages.
pub const VERSION: u16 = 2;

/// The host asks for a session. The layout is the same in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub version: u16,
    /// New for each session, and never zero.
    pub nonce: u32,
}

/// The board's answer. The layout is the same in every version; the version's [`Offer`] follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Greeting {
    pub version: u16,
    /// Differs from one boot to the next, as far as the board can arrange.
    pub boot: u32,
    /// That of the session's [`Hello`]; zero if the board has had no session since it booted.
    pub nonce: u32,
    /// How many sessions it has had since then.
    pub session: u32,
}

/// What a board can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub port: Capabilities,
    pub channels: Channels,
    /// How many terminals it runs in lock-step.
    pub lock_step_terminals: u8,
    /// The subaddresses of each.
    pub lock_step_buffers: u16,
}

impl Greeting {
    /// The link's key for this session. It differs from those of the board's other sessions, even if a
    /// [`Hello`] is played again.
    pub fn key(&self) -> u32 {
        (self.nonce ^ self.boot.rotate_left(16)).wrapping_add(self.session.wrapping_mul(0x9E37_79B9)).max(1)
    }
}
