//! A terminal's options.

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// The choices that the standard leaves to a terminal's designer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalConfig {
    /// 0 to 30. Anything else stands for address wiring that fails validation: the terminal never answers.
    pub address: u8,
    pub response_time: Time,
    pub accepts_broadcast: bool,
    /// Whether illegal commands get a message error. If not, they are answered in form, with zeros.
    pub detects_illegal: bool,
    pub accepts_bus_control: bool,
    /// How long the terminal is deaf after mode code 8.
    pub reset_time: Time,
    /// How long it is busy after mode code 3.
    pub self_test_time: Time,
}

impl TerminalConfig {
    pub const fn new(address: u8) -> Self {
        Self {
            address,
            response_time: Time::from_micros(6),
            accepts_broadcast: true,
            detects_illegal: true,
            accepts_bus_control: false,
            reset_time: Time::ZERO,
            self_test_time: Time::ZERO,
        }
    }
}
