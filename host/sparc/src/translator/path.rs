//! The abstract machine on symbols: one straight path through a region.
//!
//! Writes to the [`State`] are remembered for later reads, and stored only when the path *commits*, so a
//! cell that is written several times is stored once. A guard that fails stores nothing either. It returns
//! at the latest *checkpoint*, a place between two instructions where the state was whole, and the
//! interpreter runs the instructions since then again.
//!
//! That holds only while those instructions have left no trace. So whatever changes memory, the state or
//! a counter must go through [`Path::emit_effect`], after which the next guard makes a new checkpoint.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};

use super::symbol::{self, Builder, Symbol};
use super::{Exit, NPC_IS_STORED};
use crate::flags::Known;
use crate::machine::{Fact, Machine, Size};
use crate::memory::{BYTES_AT, LINE_BITS, LOADS_AT, STORES_AT};
use crate::probes::Watchpoint;
use crate::state::{Cell, State, WINDOWS};
use crate::word::{Pair, Word};

/// What all paths of a function share.
#[derive(Clone, Copy)]
pub struct Frame<'b> {
    pub builder: &'b Builder,
    pub state: Value,
    /// The start of the guest's mapping.
    pub memory: Value,
    /// Takes the budget and an [`Exit`], and returns.
    pub exit: Block,
    pub readable: &'b [Range<u64>],
    pub watchpoints: &'b [Watchpoint],
}

/// The host addresses of the current window's outs and locals, and of its ins.
pub type Window = [Value; 2];

/// An access that a guard has let through. The tables do not change while translated code runs.
#[derive(Clone, Copy, PartialEq)]
struct Opened {
    /// See [`Symbol::as_sum`].
    address: (Option<Value>, u32),
    size: Size,
    table: usize,
}

/// The path has left the function, and nothing can be added to it.
pub struct Ended;

#[derive(Clone)]
pub struct Path<'b> {
    pub frame: Frame<'b>,
    pub pc: Word<Symbol<'b>>,
    pub npc: Word<Symbol<'b>>,
    /// Whether the nPC is known to be the PC plus 4, even if neither is known.
    pub npc_follows: bool,
    /// The cycles that were left where the path began, and those that it has used since.
    pub budget: Value,
    pub cycles: u32,
    /// The block that returns at the latest checkpoint, unless there has been an effect since.
    checkpoint: Option<Block>,
    /// By [`Cell`], with the current window's 24 registers at their numbers.
    remembered: [Option<Symbol<'b>>; Cell::COUNT],
    /// The remembered cells that the state does not show yet.
    unwritten: Vec<Cell>,
    /// As much of the [`Window`] as has been computed.
    window: [Option<Value>; 2],
    opened: Vec<Opened>,
    flags: Known,
    checked: [bool; 2],
}

fn flags() -> MemFlagsData {
    MemFlagsData::trusted()
}

impl<'b> Path<'b> {
    pub fn new(frame: Frame<'b>, pc: u32, budget: Value, window: Option<Window>) -> Self {
        let (pc, remembered) = (Word::from(pc), [None; Cell::COUNT]);
        Self {
            frame,
            pc,
            npc: pc + 4,
            npc_follows: true,
            budget,
            cycles: 0,
            checkpoint: None,
            remembered,
            unwritten: Vec::new(),
            window: window.map_or([None; 2], |window| window.map(Some)),
            opened: Vec::new(),
            flags: Known::Nothing,
            checked: [false; 2],
        }
    }

    /// Notes what a register already holds.
    pub fn recall(&mut self, register: u8, value: Value) {
        self.remembered[usize::from(index_of(register).0)] = Some(Symbol::Value(value, self.frame.builder));
    }

    pub fn emit<T>(&self, write: impl FnOnce(&mut FuncCursor) -> T) -> T {
        self.frame.builder.emit(write)
    }

    /// Writes code that must not run twice, so there is no way back to the checkpoint.
    pub fn emit_effect(&mut self, write: impl FnOnce(&mut FuncCursor)) {
        self.checkpoint = None;
        self.emit(write);
    }

    /// Has the next guard return where it stands, which saves the interpreter work if it often fails.
    pub fn drop_checkpoint(&mut self) {
        self.checkpoint = None;
    }

    /// Makes the state whole.
    fn commit(&mut self) {
        let (mut unwritten, [_, second, third]) = (std::mem::take(&mut self.unwritten), Cell::FLAGS);
        // A comparison clears the third word of the flags. Widening the second does that in the same store.
        let is_paired =
            unwritten.contains(&second) && unwritten.contains(&third) && self.get(third).0.known() == Some(0);
        unwritten.retain(|&cell| !(is_paired && cell == third));
        for cell in unwritten {
            let (Word(symbol), (base, offset)) = (self.get(cell), self.place(cell.0));
            self.emit_effect(|f| {
                let value = if is_paired && cell == second { symbol.wide(f, false) } else { symbol.value(f) };
                f.ins().store(flags(), value, base, offset);
            });
        }
    }

    /// Commits and charges the path's cycles. Gives the budget and the [`Window`], for the next path.
    pub fn hand_over(&mut self) -> [Value; 3] {
        self.commit();
        if self.cycles > 0 {
            self.budget = self.emit(|f| f.ins().iadd_imm_s(self.budget, -i64::from(self.cycles)));
        }
        (self.cycles, self.checkpoint) = (0, None);
        [self.budget, self.window_base(false), self.window_base(true)]
    }

    /// The PC, if it is known and the nPC follows it.
    pub fn plain_pc(&self) -> Option<u32> {
        self.pc.0.known().filter(|pc| self.npc.0.known() == Some(pc.wrapping_add(4)))
    }

    /// Ends the current block by returning, with the path's PC, nPC and cycles.
    pub fn write_exit(&mut self) {
        self.commit();
        let is_plain = self.npc_follows || self.plain_pc().is_some();
        let exit: Exit = u64::from(self.cycles) << 32 | if is_plain { 0 } else { NPC_IS_STORED };
        self.emit(|f| {
            if !is_plain {
                let npc = self.npc.0.value(f);
                f.ins().store(flags(), npc, self.frame.state, offset_of!(State, npc) as i32);
            }
            let exit = match self.pc.0 {
                Symbol::Constant(pc) => f.ins().iconst(I64, (exit | u64::from(pc)) as i64),
                pc => {
                    let pc = pc.wide(f, false);
                    f.ins().bor_imm_u(pc, exit as i64)
                }
            };
            f.ins().jump(self.frame.exit, &[self.budget.into(), exit.into()]);
        });
    }

    /// Goes on only if `condition` is not zero, and otherwise returns at the latest checkpoint.
    pub fn guard(&mut self, condition: Value) {
        let builder = self.frame.builder;
        let checkpoint = self.checkpoint.unwrap_or_else(|| {
            self.commit();
            let checkpoint = builder.new_block();
            let current = builder.switch_to(checkpoint);
            self.emit(|f| f.func.layout.set_cold(checkpoint));
            self.write_exit();
            builder.switch_to(current);
            checkpoint
        });
        self.checkpoint = Some(checkpoint);
        let next = builder.new_block();
        self.emit(|f| f.ins().brif(condition, next, &[], checkpoint, &[]));
        builder.switch_to(next);
    }

    fn place(&mut self, index: u8) -> (Value, i32) {
        if index >= Cell::GLOBALS.0 {
            return (self.frame.state, 4 * i32::from(index));
        }
        let is_in = index >= 24;
        (self.window_base(is_in), 4 * i32::from(index - if is_in { 24 } else { 8 }))
    }

    fn window_base(&mut self, is_in: bool) -> Value {
        let base = self.window[usize::from(is_in)].unwrap_or_else(|| {
            let window = self.get(Cell::CWP);
            let offset = if is_in { (window + 1) & (WINDOWS - 1) } else { window } << 6;
            self.emit(|f| {
                let offset = offset.0.wide(f, false);
                f.ins().iadd(self.frame.state, offset)
            })
        });
        self.window[usize::from(is_in)] = Some(base);
        base
    }

    /// Leaves an access that a watchpoint would see to the interpreter.
    fn avoid_watchpoints(
        &mut self,
        size: Size,
        address: Word<Symbol<'b>>,
        is_store: bool,
    ) -> Result<(), Ended> {
        let mut seeing = self.frame.watchpoints.iter().filter(|watchpoint| watchpoint.sees(is_store));
        seeing.try_for_each(|watchpoint| self.assume(watchpoint.is_missed_by(size, address)))
    }

    /// Guards an access, and gives its address on the host, less [`BYTES_AT`].
    fn open(&mut self, table: usize, size: Size, address: Word<Symbol<'b>>) -> Value {
        let (line, misalignment) = (address >> LINE_BITS, address & (size as u32 - 1));
        let is_aligned = misalignment.0.known() == Some(0);
        let is_memory = |at: u32| self.frame.readable.iter().any(|range| range.contains(&at.into()));
        let access = match line.0.known() {
            // A line is open or closed as a whole.
            Some(line) if is_aligned => {
                Opened { address: (None, line << LINE_BITS), size: Size::Byte, table }
            }
            _ => Opened { address: address.0.as_sum(), size, table },
        };
        let is_known_open = table == LOADS_AT && is_aligned && address.0.known().is_some_and(is_memory)
            || self.opened.contains(&access)
            || self.opened.contains(&Opened { table: STORES_AT, ..access });
        if !is_known_open {
            self.opened.push(access);
            let is_open = self.emit(|f| {
                let line = line.0.wide(f, false);
                let entry = f.ins().iadd(self.frame.memory, line);
                if is_aligned {
                    return f.ins().load(I8, flags(), entry, table as i32);
                }
                let misalignment = misalignment.0.value(f);
                let (misalignment, open) =
                    (f.ins().ireduce(I8, misalignment), f.ins().load(I8, flags(), entry, table as i32));
                f.ins().icmp(IntCC::UnsignedLessThan, misalignment, open)
            });
            self.guard(is_open);
        }
        self.emit(|f| {
            let offset = address.0.wide(f, false);
            f.ins().iadd(self.frame.memory, offset)
        })
    }
}

fn index_of(register: u8) -> Cell {
    Cell(if register < 8 { Cell::GLOBALS.0 + register } else { register })
}

impl<'b> Machine for Path<'b> {
    type Bits = Symbol<'b>;
    type Stop = Ended;

    fn register(&mut self, number: u8) -> Word<Symbol<'b>> {
        if number == 0 { 0.into() } else { self.get(index_of(number)) }
    }

    fn set_register(&mut self, number: u8, value: Word<Symbol<'b>>) {
        if number != 0 {
            self.set(index_of(number), value);
        }
    }

    fn get(&mut self, Cell(index): Cell) -> Word<Symbol<'b>> {
        let symbol = self.remembered[usize::from(index)].unwrap_or_else(|| {
            let (base, offset) = self.place(index);
            Symbol::Value(self.emit(|f| f.ins().load(I32, flags(), base, offset)), self.frame.builder)
        });
        self.remembered[usize::from(index)] = Some(symbol);
        Word(symbol)
    }

    fn set(&mut self, cell: Cell, Word(symbol): Word<Symbol<'b>>) {
        if self.remembered[usize::from(cell.0)].is_some_and(|old| old.is(symbol)) {
            return;
        }
        if cell == Cell::CWP {
            // The registers' numbers are about to mean other cells.
            self.commit();
            self.remembered[..32].fill(None);
            self.window = [None; 2];
        } else if cell == Cell::PSR {
            self.checked[Fact::FpuIsReady as usize] = false;
        }
        self.remembered[usize::from(cell.0)] = Some(symbol);
        if !self.unwritten.contains(&cell) {
            self.unwritten.push(cell);
        }
    }

    fn load(&mut self, size: Size, address: Word<Symbol<'b>>) -> Result<Pair<Symbol<'b>>, Ended> {
        self.avoid_watchpoints(size, address, false)?;
        let (host, at) = (self.open(LOADS_AT, size, address), BYTES_AT as i32);
        let values = self.emit(|f| {
            let mut swapped = |kind| {
                let raw = f.ins().load(kind, flags(), host, at);
                f.ins().bswap(raw)
            };
            match size {
                Size::Byte => [f.ins().uload8(I32, flags(), host, at); 2],
                Size::Half => {
                    let half = swapped(I16);
                    [f.ins().uextend(I32, half); 2]
                }
                Size::Word => [swapped(I32); 2],
                Size::Double => {
                    let wide = swapped(I64);
                    symbol::split(f, wide)
                }
            }
        });
        let [high, low] = values.map(|value| Word(Symbol::Value(value, self.frame.builder)));
        Ok([high, if size == Size::Double { low } else { 0.into() }])
    }

    fn store(
        &mut self,
        size: Size,
        address: Word<Symbol<'b>>,
        [high, low]: Pair<Symbol<'b>>,
    ) -> Result<(), Ended> {
        self.avoid_watchpoints(size, address, true)?;
        let host = self.open(STORES_AT, size, address);
        self.emit_effect(|f| {
            let value = if size == Size::Double { symbol::join(f, [high.0, low.0]) } else { high.0.value(f) };
            let value = match size {
                Size::Byte => f.ins().ireduce(I8, value),
                Size::Half => f.ins().ireduce(I16, value),
                Size::Word | Size::Double => value,
            };
            let value = if size == Size::Byte { value } else { f.ins().bswap(value) };
            f.ins().store(flags(), value, host, BYTES_AT as i32);
        });
        Ok(())
    }

    fn require(&mut self, condition: Word<Symbol<'b>>, _trap: Word<Symbol<'b>>) -> Result<(), Ended> {
        self.assume(condition)
    }

    fn assume(&mut self, Word(condition): Word<Symbol<'b>>) -> Result<(), Ended> {
        match condition {
            Symbol::Constant(0) => {
                self.write_exit();
                return Err(Ended);
            }
            Symbol::Constant(_) => {}
            Symbol::Value(condition, _) => self.guard(condition),
        }
        Ok(())
    }

    fn may_unmask(&mut self) -> Result<(), Ended> {
        let offered = self.get(Cell::INTERRUPT);
        self.assume(offered.equals(0))
    }

    fn turn_to(&mut self, window: Word<Symbol<'b>>, is_save: bool) {
        // A save makes the outs the ins, and a restore the reverse, so what is known of them still holds.
        let (from, to) = if is_save { (8, 24) } else { (24, 8) };
        let (base, remembered) = (self.window[usize::from(!is_save)], self.remembered);
        self.set(Cell::CWP, window);
        self.window[usize::from(is_save)] = base;
        self.remembered[to..][..8].copy_from_slice(&remembered[from..][..8]);
    }

    fn seldom(&mut self, condition: Word<Symbol<'b>>) -> Result<Word<Symbol<'b>>, Ended> {
        let Symbol::Value(value, _) = condition.0 else { return Ok(condition) };
        self.guard(self.emit(|f| symbol::negate(f, value)));
        Ok(0.into())
    }

    fn known_flags(&self) -> Known {
        self.flags
    }

    fn know_flags(&mut self, known: Known) {
        self.flags = known;
    }

    fn must_check(&mut self, fact: Fact) -> bool {
        !std::mem::replace(&mut self.checked[fact as usize], true)
    }
}
