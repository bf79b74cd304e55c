//! The gateway's interface to the switch, as smoltcp wants it.

use std::collections::VecDeque;

use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::time::Instant;

use crate::switch::MIN_FRAME_BYTES;

/// The longest frame without a VLAN tag.
const SENT_BYTES: usize = 1514;

#[derive(Default)]
pub(super) struct Device {
    pub received: VecDeque<Vec<u8>>,
    pub sent: Vec<Vec<u8>>,
    /// Once `sent` is this long, only answers are added.
    pub room: usize,
}

pub(super) struct Received(Vec<u8>);
pub(super) struct Sender<'a>(&'a mut Vec<Vec<u8>>);

impl phy::Device for Device {
    type RxToken<'a> = Received;
    type TxToken<'a> = Sender<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received, Sender<'_>)> {
        Some((Received(self.received.pop_front()?), Sender(&mut self.sent)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sender<'_>> {
        (self.sent.len() < self.room).then_some(Sender(&mut self.sent))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ethernet, SENT_BYTES);
        capabilities
    }
}

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for Sender<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        let mut frame = vec![0; length.max(MIN_FRAME_BYTES)];
        let result = write(&mut frame[..length]);
        self.0.push(frame);
        result
    }
}
