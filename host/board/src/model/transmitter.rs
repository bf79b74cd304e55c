//! Bytes for a board's serial channels. The host keeps what the board has no room for, because the board
//! takes requests in order, and an output or a bus message must not wait behind a slow channel.

use std::collections::VecDeque;

use flatsat_kernel::Fault;
use flatsat_simfe_hal::messages::{CHUNK, Request, TRANSMIT_WINDOW};

use crate::serial_fields::{check_all_sent, check_backlog};

#[derive(Default)]
pub(super) struct Transmitter {
    /// Channels and their bytes.
    unsent: VecDeque<(u8, u8)>,
    on_board: usize,
}

impl Transmitter {
    pub fn add(&mut self, channel: u8, bytes: &[u8]) -> Result<(), Fault> {
        self.unsent.extend(bytes.iter().map(|&byte| (channel, byte)));
        check_backlog(self.unsent.len())
    }

    /// The board has transmitted so many bytes.
    pub fn release(&mut self, count: u16) {
        self.on_board = self.on_board.saturating_sub(count.into());
    }

    /// The next request that the board has room for.
    pub fn next(&mut self) -> Option<Request> {
        let &(channel, _) = self.unsent.front().filter(|_| self.on_board < TRANSMIT_WINDOW)?;
        let most = CHUNK.min(TRANSMIT_WINDOW - self.on_board);
        let count = self.unsent.iter().take(most).take_while(|next| next.0 == channel).count();
        self.on_board += count;
        Some(Request::Transmit { channel, bytes: self.unsent.drain(..count).map(|(_, byte)| byte).collect() })
    }

    pub fn is_idle(&self) -> bool {
        self.on_board == 0
    }

    pub fn check_handed_over(&self) -> Result<(), Fault> {
        check_all_sent(self.unsent.len())
    }
}
