//! The guest's memory, and its instructions as decoded.
//!
//! All 4 GiB are one mapping, of which the host provides only the pages that are touched. A guest
//! address is an offset into it, so no guest address can reach anything else.
//!
//! A page is closed to fast stores until it is first touched. That tells which pages can hold anything
//! but zeros, at no cost to the stores that follow.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use memmap2::{MmapMut, MmapOptions};
use rustc_hash::FxHashSet;

use crate::changes::Page;
use crate::coverage::Counters;
use crate::decode::{Instruction, Op};
use crate::machine::Size;
use crate::probes::Probes;
use crate::word::{join, split};

/// Memory is mapped, and its fast paths are opened and closed, in lines of this size.
pub const LINE_BYTES: u32 = 1 << LINE_BITS;
pub(crate) const LINE_BITS: u32 = 8;
const LINES: usize = 1 << (32 - LINE_BITS);
pub(crate) const PAGE_BYTES: usize = 4096;
const PAGE_LINES: usize = PAGE_BYTES >> LINE_BITS;
/// The mapping starts with two tables of a byte for each line: 1 if a load, or a store, needs no more checks.
pub(crate) const LOADS_AT: usize = 0;
pub(crate) const STORES_AT: usize = LINES;
pub(crate) const BYTES_AT: usize = 2 * LINES;
const MAPPING_BYTES: usize = BYTES_AT + (1 << 32) + 8;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    #[error("memory must start and end at multiples of {LINE_BYTES} bytes, within 4 GiB")]
    Misplaced,
    #[error("there is already memory at {0:#010x}")]
    Overlap(u32),
    #[error("there is no memory at {0:#010x}")]
    Unmapped(u64),
    #[error("the stored pages of memory are not whole, or not in order")]
    Jumbled,
}

/// Address space that costs nothing until it is touched.
pub(crate) fn reserve(bytes: usize) -> io::Result<MmapMut> {
    let mapping = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
    // Huge pages would turn each scattered touch into 2 MiB. Not every kernel has them to refuse.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::NoHugePage);
    Ok(mapping)
}

/// 64 bits for each instruction address.
pub(crate) type Table = [u64; 1 << 30];

/// A [`Table`] that is all zero at first.
pub(crate) struct PerInstruction(MmapMut);

impl PerInstruction {
    pub fn new() -> io::Result<Self> {
        reserve(size_of::<Table>()).map(Self)
    }

    #[inline(always)]
    pub fn table(&mut self) -> &mut Table {
        bytemuck::cast_slice_mut(&mut self.0).first_chunk_mut().expect("it was reserved at this size")
    }

    #[inline(always)]
    pub fn at(&mut self, address: u32) -> &mut u64 {
        &mut self.table()[address as usize / 4]
    }
}

/// The mapping, with a size that spares accesses their bounds checks.
pub(crate) struct Bytes<'a>(&'a mut [u8; MAPPING_BYTES]);

impl Bytes<'_> {
    #[inline(always)]
    fn is_open(&self, table: usize, size: Size, address: u32) -> bool {
        (address % size as u32) < self.0[table + (address >> LINE_BITS) as usize].into()
    }

    /// `None` if the address is unaligned, or not memory.
    #[inline(always)]
    pub fn load_plain(&self, size: Size, address: u32) -> Option<[u32; 2]> {
        let (mut bytes, count) = ([0; 8], size as usize);
        self.is_open(LOADS_AT, size, address).then_some(())?;
        bytes[if count == 8 { 0..8 } else { 4 - count..4 }]
            .copy_from_slice(&self.0[BYTES_AT + address as usize..][..count]);
        Some(split(u64::from_be_bytes(bytes)))
    }

    /// `None` if the address is unaligned, not RAM, untouched, or near code or a watch.
    #[inline(always)]
    pub fn store_plain(&mut self, size: Size, address: u32, value: [u32; 2]) -> Option<()> {
        self.is_open(STORES_AT, size, address).then_some(())?;
        self.0[BYTES_AT + address as usize..][..size as usize]
            .copy_from_slice(&stored_bytes(size, value)[..size as usize]);
        Some(())
    }
}

pub struct Memory {
    pub(crate) mapping: MmapMut,
    pub(crate) decoded: PerInstruction,
    pub(crate) readable: Vec<Range<u64>>,
    writable: Vec<Range<u64>>,
    watched: Vec<Range<u64>>,
    /// The addresses of decoded instructions that have changed since the translator last looked.
    pub(crate) rewritten: Vec<u32>,
    /// The addresses of instructions that have trapped, or reached a device or watched memory. Only a hint.
    pub(crate) troublesome: FxHashSet<u32>,
    pub(crate) counters: Option<Counters>,
    pub(crate) probes: Probes,
    /// A large frame that takes `%sp` below this address counts as a store to watched memory.
    pub stack_limit: u32,
    /// A bit for each page.
    touched: Vec<u64>,
    /// By number; the other pages were zero.
    pub(crate) origin: BTreeMap<u32, Box<Page>>,
}

fn lines(range: &Range<u64>) -> Range<usize> {
    (range.start >> LINE_BITS) as usize..range.end.div_ceil(LINE_BYTES.into()) as usize
}

fn span(address: u32, bytes: usize) -> Range<u64> {
    address.into()..u64::from(address) + bytes as u64
}

impl Memory {
    pub(crate) fn new() -> io::Result<Self> {
        let (mapping, decoded) = (reserve(MAPPING_BYTES)?, PerInstruction::new()?);
        Ok(Self {
            mapping,
            decoded,
            readable: Vec::new(),
            writable: Vec::new(),
            watched: Vec::new(),
            rewritten: Vec::new(),
            troublesome: FxHashSet::default(),
            probes: Probes::default(),
            stack_limit: 0,
            counters: None,
            touched: vec![0; LINES / PAGE_LINES / 64],
            origin: BTreeMap::new(),
        })
    }

    /// Adds memory, full of zeros. A guest's store to memory that is not writable goes to the devices.
    pub fn map(&mut self, address: u32, bytes: u64, writable: bool) -> Result<(), MemoryError> {
        let range = u64::from(address)..bytes.saturating_add(address.into());
        if range.end > 1 << 32 || !(range.start | bytes).is_multiple_of(LINE_BYTES.into()) {
            return Err(MemoryError::Misplaced);
        }
        let loads = &mut self.mapping[LOADS_AT..][lines(&range)];
        if let Some(line) = loads.iter().position(|&open| open != 0) {
            return Err(MemoryError::Overlap(address + line as u32 * LINE_BYTES));
        }
        loads.fill(1);
        self.readable.push(range.clone());
        if writable {
            // Only the pages at its ends can have been touched, as parts of other memory.
            let all = lines(&range);
            for line in all.clone().take(PAGE_LINES).chain(all.rev().take(PAGE_LINES)) {
                self.mapping[STORES_AT + line] = self.is_touched(line / PAGE_LINES).into();
            }
            self.writable.push(range);
        }
        Ok(())
    }

    #[inline]
    fn is_touched(&self, page: usize) -> bool {
        self.touched[page / 64] >> (page % 64) & 1 != 0
    }

    pub(crate) fn touched_pages(&self) -> impl Iterator<Item = u32> {
        let groups = (0..).zip(&self.touched).filter(|(_, bits)| **bits != 0);
        groups.flat_map(|(group, bits)| {
            (0..64).filter(move |bit| bits >> bit & 1 != 0).map(move |bit| 64 * group + bit)
        })
    }

    /// Comes before any change to these bytes, and before any of their lines is closed.
    #[inline]
    fn touch(&mut self, range: &Range<u64>) {
        for page in range.start as usize / PAGE_BYTES..(range.end as usize).div_ceil(PAGE_BYTES) {
            if !self.is_touched(page) {
                self.open(page);
            }
        }
    }

    #[cold]
    fn open(&mut self, page: usize) {
        self.touched[page / 64] |= 1 << (page % 64);
        for line in page * PAGE_LINES..(page + 1) * PAGE_LINES {
            let is_ram = self.writable.iter().any(|range| lines(range).contains(&line));
            self.mapping[STORES_AT + line] = is_ram.into();
        }
    }

    /// Where there is RAM.
    pub fn writable(&self) -> &[Range<u64>] {
        &self.writable
    }

    /// Makes [`Cpu::run`](crate::Cpu::run) return after each store of the guest that touches these bytes.
    pub fn watch(&mut self, address: u32, bytes: usize) -> Result<(), MemoryError> {
        self.read(address, bytes)?;
        self.touch(&span(address, bytes));
        self.mapping[STORES_AT..][lines(&span(address, bytes))].fill(0);
        self.watched.push(span(address, bytes));
        Ok(())
    }

    /// Takes back one [`watch`](Self::watch) of the same bytes, if there is one.
    pub fn unwatch(&mut self, address: u32, bytes: usize) {
        let range = span(address, bytes);
        let Some(place) = self.watched.iter().rposition(|watched| *watched == range) else { return };
        self.watched.swap_remove(place);
        for line in lines(&range) {
            let is_among = |ranges: &[Range<u64>]| ranges.iter().any(|range| lines(range).contains(&line));
            let words = LINE_BYTES as usize / 4;
            let has_code = self.decoded.table()[line * words..][..words].iter().any(|&decoded| decoded != 0);
            self.mapping[STORES_AT + line] =
                (is_among(&self.writable) && !is_among(&self.watched) && !has_code).into();
        }
    }

    pub fn read(&self, address: u32, bytes: usize) -> Result<&[u8], MemoryError> {
        let is_missing = |&line: &usize| line >= LINES || self.mapping[LOADS_AT + line] == 0;
        match lines(&span(address, bytes)).find(is_missing) {
            Some(line) => Err(MemoryError::Unmapped(((line as u64) << LINE_BITS).max(address.into()))),
            None => Ok(&self.mapping[BYTES_AT + address as usize..][..bytes]),
        }
    }

    /// Writes from outside the guest, to ROM too. Changed code takes effect at once.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), MemoryError> {
        if self.read(address, bytes.len())? == bytes {
            return Ok(());
        }
        self.touch(&span(address, bytes.len()));
        self.mapping[BYTES_AT + address as usize..][..bytes.len()].copy_from_slice(bytes);
        for word in
            (u64::from(address & !3)..span(address, bytes.len()).end).step_by(4).map(|word| word as u32)
        {
            if !self.parts().0.is_open(STORES_AT, Size::Word, word) && *self.decoded.at(word) != 0 {
                *self.decoded.at(word) = 0;
                self.rewritten.push(word);
            }
        }
        Ok(())
    }

    /// The bytes, and the instructions that are decoded.
    #[inline(always)]
    pub(crate) fn parts(&mut self) -> (Bytes<'_>, &Table) {
        (Bytes(self.mapping.first_chunk_mut().expect("it was reserved at this size")), self.decoded.table())
    }

    /// An aligned store. Says whether it is watched; `None` if this is not RAM.
    pub(crate) fn store_checked(&mut self, size: Size, address: u32, value: [u32; 2]) -> Option<bool> {
        let stored = span(address, size as usize);
        self.writable.iter().find(|range| range.contains(&stored.start))?;
        // Even if it changes nothing, or clearing fresh memory would never reach the fast path.
        self.touch(&stored);
        self.write(address, &stored_bytes(size, value)[..size as usize]).ok()?;
        Some(self.watched.iter().any(|range| range.start < stored.end && stored.start < range.end))
    }

    /// [`Op::Undecoded`] until the instruction has been fetched.
    #[inline(always)]
    pub(crate) fn decoded(&mut self, pc: u32) -> Instruction {
        let packed = *self.decoded.at(pc);
        Instruction::unpack(Op::numbered(packed as u8), packed)
    }

    /// `None` if the address is not memory.
    pub(crate) fn fetch(&mut self, pc: u32) -> Option<Instruction> {
        if self.decoded(pc).op == Op::Undecoded {
            let instruction = Instruction::decode(self.parts().0.load_plain(Size::Word, pc)?[0], pc);
            if let Some(has_run) = self.probes.breakpoints.get_mut(&pc) {
                *has_run = true;
                return Some(instruction);
            }
            *self.decoded.at(pc) = instruction.pack();
            self.touch(&span(pc, 4));
            self.mapping[STORES_AT + (pc >> LINE_BITS) as usize] = 0;
        }
        Some(self.decoded(pc))
    }
}

/// The bytes in memory order, from the first on.
#[inline(always)]
fn stored_bytes(size: Size, value: [u32; 2]) -> [u8; 8] {
    (join(value) << (32 - 8 * (size as u32).min(4))).to_be_bytes()
}
