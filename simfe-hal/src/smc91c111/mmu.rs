//! Packet memory: four pages, who holds them, and the FIFOs of their numbers.

use heapless::Deque;
use serde::{Deserialize, Serialize};

use super::map::{NO_PACKET, command, interrupt, pointer};

pub const PAGES: usize = 4;
pub const PAGE_BYTES: usize = 2048;

type Fifo = Deque<u8, PAGES>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mmu {
    /// Nested, because serde stops at arrays of 32.
    pages: [[[[u8; 32]; 32]; 2]; PAGES],
    is_taken: [bool; PAGES],
    allocation: Allocation,
    pub packet_number: u8,
    pub pointer: u16,
    pub to_send: Fifo,
    pub sent: Fifo,
    pub received: Fifo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Allocation {
    #[default]
    None,
    Waiting,
    Granted(u8),
}

fn head(fifo: &Fifo) -> u8 {
    fifo.front().copied().unwrap_or(NO_PACKET)
}

/// Numbers past the last page wrap around.
fn index(packet: u8) -> usize {
    usize::from(packet) % PAGES
}

impl Mmu {
    pub fn page(&self, packet: u8) -> &[u8] {
        self.pages[index(packet)].as_flattened().as_flattened()
    }

    pub fn page_mut(&mut self, packet: u8) -> &mut [u8] {
        self.pages[index(packet)].as_flattened_mut().as_flattened_mut()
    }

    pub fn take(&mut self) -> Option<u8> {
        let free = self.is_taken.iter().position(|is_taken| !is_taken)?;
        self.is_taken[free] = true;
        Some(free as u8)
    }

    pub fn release(&mut self, packet: u8) {
        self.is_taken[index(packet)] = false;
        if self.allocation == Allocation::Waiting {
            self.allocate();
        }
    }

    fn allocate(&mut self) {
        self.allocation = self.take().map_or(Allocation::Waiting, Allocation::Granted);
    }

    pub fn execute(&mut self, byte: u8) {
        match byte & command::MASK {
            command::ALLOCATE => self.allocate(),
            command::RESET => *self = Self { pages: self.pages, pointer: self.pointer, ..Self::default() },
            command::REMOVE => drop(self.received.pop_front()),
            command::REMOVE_AND_RELEASE => {
                if let Some(packet) = self.received.pop_front() {
                    self.release(packet);
                }
            }
            command::RELEASE => self.release(self.packet_number),
            // Only a packet that is queued twice can find the FIFO full.
            command::ENQUEUE => drop(self.to_send.push_back(index(self.packet_number) as u8)),
            command::RESET_TRANSMIT => {
                self.to_send.clear();
                self.sent.clear();
            }
            _ => {}
        }
    }

    pub fn free_pages(&self) -> u8 {
        self.is_taken.iter().filter(|&&is_taken| !is_taken).count() as u8
    }

    pub fn allocation_result(&self) -> u8 {
        if let Allocation::Granted(packet) = self.allocation { packet } else { NO_PACKET }
    }

    pub fn fifo_heads(&self) -> [u8; 2] {
        [head(&self.sent), head(&self.received)]
    }

    /// The interrupts that follow the MMU's state, and are not latched.
    pub fn interrupts(&self) -> u8 {
        (u8::from(!self.received.is_empty()) * interrupt::RECEIVED)
            | (u8::from(!self.sent.is_empty()) * interrupt::SENT)
            | (u8::from(self.allocation_result() != NO_PACKET) * interrupt::ALLOCATED)
    }

    /// The packet and offset of a byte in the data register's `lane`, after `earlier` bytes of the same access.
    pub fn locate(&self, lane: u8, earlier: usize) -> (u8, usize) {
        let packet =
            if self.pointer & pointer::RECEIVED == 0 { self.packet_number } else { head(&self.received) };
        let ahead = if self.pointer & pointer::INCREMENT == 0 { lane.into() } else { earlier };
        (packet, (usize::from(self.pointer) + ahead) % PAGE_BYTES)
    }

    /// Follows an access to one byte of the data register.
    pub fn step_pointer(&mut self) {
        if self.pointer & pointer::INCREMENT != 0 {
            self.pointer = self.pointer & !pointer::OFFSET | self.pointer.wrapping_add(1) & pointer::OFFSET;
        }
    }
}
