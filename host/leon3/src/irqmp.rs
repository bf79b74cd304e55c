//! IRQMP, the interrupt controller, for one processor.

use flatsat_kernel::Fault;
use flatsat_sparc::Memory;
use serde::{Deserialize, Serialize};

use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};

const LEVEL: u32 = 0x00;
const PENDING: u32 = 0x04;
const FORCE: u32 = 0x08;
const CLEAR: u32 = 0x0C;
const PROCESSORS: u32 = 0x10;
const MASK: u32 = 0x40;
const PROCESSOR_FORCE: u32 = 0x80;
const LINES: u16 = 0xFFFE;

/// Bit n of each is line n.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Interrupts {
    preferred: u16,
    pending: u16,
    forced: u16,
    pub unmasked: u16,
}

impl Interrupts {
    pub fn raise(&mut self, lines: u16) {
        self.pending |= lines & LINES;
    }

    /// 0 for none.
    pub fn offered(&self) -> u8 {
        let waiting = (self.pending | self.forced) & self.unmasked;
        (waiting & self.preferred).checked_ilog2().or(waiting.checked_ilog2()).unwrap_or(0) as u8
    }

    fn show(&self, access: Access) -> u32 {
        let lines = match access.register() {
            LEVEL => self.preferred,
            PENDING => self.pending,
            FORCE | PROCESSOR_FORCE => self.forced,
            MASK => self.unmasked,
            _ => 0,
        };
        access.part_of(lines.into())
    }

    pub fn acknowledge(&mut self, level: u8) {
        let cause = if self.forced >> level & 1 != 0 { &mut self.forced } else { &mut self.pending };
        *cause &= !(1 << level);
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Irqmp {}

pub fn build(socket: &mut Socket) -> BuiltDevice {
    Ok(Box::new(socket.parse::<Irqmp>()?))
}

impl Device for Irqmp {
    fn span(&self) -> u32 {
        0x100
    }

    fn identity(&self) -> Option<u32> {
        Some(0x0100_D040)
    }

    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault> {
        Ok(board.shared.interrupts.show(access))
    }

    fn peek(&self, access: Access, glance: &Glance) -> Option<u32> {
        Some(glance.interrupts.show(access))
    }

    fn write(&mut self, access: Access, value: u32, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        let (interrupts, lines) = (&mut board.shared.interrupts, value as u16 & LINES);
        match access.register() {
            LEVEL => interrupts.preferred = lines,
            PENDING => interrupts.pending = lines,
            FORCE => interrupts.forced = lines,
            CLEAR => interrupts.pending &= !lines,
            MASK => interrupts.unmasked = lines,
            PROCESSOR_FORCE => interrupts.forced = (interrupts.forced | lines) & !((value >> 16) as u16),
            PROCESSORS if lines != 0 => {
                board.bench();
                return Err(Fault::new("the program starts a second core, and this LEON3 has only one"));
            }
            _ => {}
        }
        Ok(())
    }

    fn reset(&mut self, _: &mut Board) -> Result<(), Fault> {
        Ok(())
    }

    fn may_wake(&self, _: u16) -> bool {
        false
    }

    /// Its registers are the board's [`Interrupts`].
    fn store(&self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }
}
