//! Between packet memory and the cable: padding, CRC, the address filter and the time on the wire.

use crc::{CRC_32_ISO_HDLC, Crc};
use flatsat_core::time::Time;

use super::Smc91c111;
use super::map::{control, interrupt, packet, receive, received, sent, transmit};
use super::mmu::PAGE_BYTES;
use crate::port::Ethernet;

/// Without its CRC.
pub const SHORTEST_FRAME: usize = 60;
const LONGEST_FRAME: usize = 1514;
const CRC_BYTES: usize = 4;
/// A byte count is even, and within a page.
const COUNT_BITS: u16 = 0x07FE;
const PREAMBLE_AND_GAP_BYTES: usize = 20;
const NANOS_PER_BYTE: u64 = 80;
const BROADCAST: [u8; 6] = [0xFF; 6];
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

type Bytes = heapless::Vec<u8, PAGE_BYTES>;

/// How long a frame takes at 100 Mbit/s, with the preamble, CRC and gap that `length` leaves out.
pub fn wire_time(length: usize) -> Time {
    Time::from_nanos((length + CRC_BYTES + PREAMBLE_AND_GAP_BYTES) as u64 * NANOS_PER_BYTE)
}

fn crc_of(frame: &[u8]) -> [u8; CRC_BYTES] {
    CRC.checksum(frame).to_le_bytes()
}

/// The bit of the multicast table: the six highest bits of the CRC's shift register.
fn hash(address: &[u8; 6]) -> usize {
    ((!CRC.checksum(address)).reverse_bits() >> 26) as usize
}

fn bit_if(condition: bool, bit: u16) -> u16 {
    if condition { bit } else { 0 }
}

impl Smc91c111 {
    /// Ends the transmissions that are due, starts the next, and takes what has arrived on the cable.
    pub fn poll(&mut self, now: Time, cable: &mut impl Ethernet) {
        self.start_sending(now);
        while let Some(end) = self.sending_until.take_if(|end| *end <= now) {
            self.finish_sending(cable);
            self.start_sending(end);
        }
        while let Some(frame) = cable.receive() {
            match self.loops_back() {
                true => self.counts.dropped += 1,
                false => self.accept(&frame, crc_of(&frame)),
            }
        }
    }

    /// When the next poll is needed, unless a register is written or a frame arrives before.
    pub fn due(&self) -> Option<Time> {
        self.sending_until
    }

    fn loops_back(&self) -> bool {
        self.settings.transmit & (transmit::LOOP | transmit::INTERNAL_LOOP) != 0 || self.phy.loops_back()
    }

    fn start_sending(&mut self, now: Time) {
        if self.sending_until.is_none() && self.settings.transmit & transmit::ENABLE != 0 {
            let length = self.mmu.to_send.front().map(|&number| self.outgoing(number).0.len());
            self.sending_until = length.map(|length| now + wire_time(length));
        }
    }

    /// The frame in a packet, and the four bytes that follow it on the wire.
    fn outgoing(&self, number: u8) -> (Bytes, [u8; CRC_BYTES]) {
        let page = self.mmu.page(number);
        let count = usize::from(u16::from_le_bytes([page[2], page[3]]) & COUNT_BITS).max(packet::OVERHEAD);
        let control = page[count - 1];
        let length = count - packet::OVERHEAD + usize::from(control & packet::ODD != 0);
        let mut frame: Bytes = page[packet::HEADER..][..length].iter().copied().collect();
        if self.settings.transmit & transmit::PAD != 0 {
            frame.extend((length..SHORTEST_FRAME).map(|_| 0));
        }
        let has_own_crc = self.settings.transmit & transmit::NO_CRC != 0 && control & packet::CRC == 0;
        if let Some(&crc) = frame.last_chunk().filter(|_| has_own_crc) {
            frame.truncate(frame.len() - CRC_BYTES);
            return (frame, crc);
        }
        let crc = crc_of(&frame);
        (frame, crc)
    }

    fn finish_sending(&mut self, cable: &mut impl Ethernet) {
        let Some(number) = self.mmu.to_send.pop_front() else { return };
        let (frame, crc) = self.outgoing(number);
        self.settings.last_sent = sent::SUCCESS
            | match frame.first_chunk() {
                Some(&BROADCAST) => sent::BROADCAST,
                destination => {
                    bit_if(destination.is_some_and(|address| address[0] & 1 != 0), sent::MULTICAST)
                }
            };
        self.mmu.page_mut(number)[..2].copy_from_slice(&(self.settings.last_sent | sent::LINK).to_le_bytes());
        if self.loops_back() {
            self.counts.sent += 1;
            self.accept(&frame, crc);
        } else if crc == crc_of(&frame) && cable.send(&frame).is_ok() {
            self.counts.sent += 1;
        } else {
            self.counts.dropped += 1;
        }
        if self.settings.control & control::AUTO_RELEASE != 0 {
            self.mmu.release(number);
        } else {
            // Full only if software sends again without acknowledging.
            let _ = self.mmu.sent.push_back(number);
        }
        if self.mmu.to_send.is_empty() {
            self.settings.latched |= interrupt::QUEUE_EMPTY;
        }
    }

    /// The status bits of a destination that passes the filter.
    fn filter(&self, destination: &[u8; 6]) -> Option<u16> {
        let (settings, hash) = (&self.settings, hash(destination));
        let (passes, status) = if *destination == BROADCAST {
            (true, received::BROADCAST)
        } else if destination[0] & 1 != 0 {
            let is_listed = settings.multicast[hash / 8] >> (hash % 8) & 1 != 0;
            (
                is_listed || settings.receive & receive::ALL_MULTICAST != 0,
                received::MULTICAST | (hash as u16) << 1,
            )
        } else {
            (*destination == settings.address, 0)
        };
        (passes || settings.receive & receive::PROMISCUOUS != 0).then_some(status)
    }

    fn accept(&mut self, frame: &[u8], crc: [u8; CRC_BYTES]) {
        let Some(destination) = frame.first_chunk() else { return self.counts.dropped += 1 };
        let Some(status) = self.filter(destination) else { return };
        let is_bad = crc != crc_of(frame);
        let is_refused = is_bad && self.settings.control & control::KEEP_BAD == 0;
        if is_refused || self.settings.receive & receive::ENABLE == 0 {
            return self.counts.dropped += 1;
        }
        let status = status
            | bit_if(frame.len() < SHORTEST_FRAME, received::SHORT)
            | bit_if(frame.len() > LONGEST_FRAME, received::LONG)
            | bit_if(frame.len() % 2 == 1, received::ODD)
            | bit_if(is_bad, received::BAD_CRC);
        let kept_crc = if self.settings.receive & receive::STRIP_CRC == 0 { &crc[..] } else { &[] };
        if self.store(status, frame, kept_crc).is_some() {
            self.counts.received += 1;
        } else {
            self.settings.latched |= interrupt::OVERRUN;
            self.counts.dropped += 1;
        }
    }

    fn store(&mut self, status: u16, frame: &[u8], crc: &[u8]) -> Option<()> {
        let count = ((frame.len() + crc.len()) & !1) + packet::OVERHEAD;
        if count > PAGE_BYTES || self.mmu.received.is_full() {
            return None;
        }
        let number = self.mmu.take()?;
        let page = self.mmu.page_mut(number);
        let header = [status, count as u16].map(u16::to_le_bytes);
        let content = header.as_flattened().iter().chain(frame).chain(crc).chain(&[0]);
        page.iter_mut().zip(content).for_each(|(place, &byte)| *place = byte);
        page[count - 1] = packet::RECEIVED | if status & received::ODD == 0 { 0 } else { packet::ODD };
        self.mmu.received.push_back(number).ok()
    }
}
