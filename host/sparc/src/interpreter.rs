//! Runs instructions on numbers.
//!
//! The inner loop, like translated code, knows only plain memory and calls nothing, so all that it
//! needs stays in host registers. An instruction that needs more is run again with the whole board.

use crate::board::Board;
use crate::cpu::Stop;
use crate::decode::{Instruction, Op, TRAP_CYCLES};
use crate::machine::{Flow, Machine, Size};
use crate::memory::{Bytes, Table};
use crate::state::{Cell, State, WINDOW_MAPS, WINDOWS, psr};
use crate::word::{Pair, Word};
use crate::{semantics, trap};

/// Why an instruction was not carried out in the common way.
#[derive(Clone, Copy)]
pub enum Detour {
    Trap(u8),
    Uncommon,
}

/// An instruction's flow and cycles.
pub type Done = Result<(Flow<u32>, u32), Detour>;

/// What lies outside the registers.
pub trait Reach {
    fn load(&mut self, size: Size, address: u32, cycle: u64) -> Result<[u32; 2], Detour>;
    fn store(&mut self, size: Size, address: u32, value: [u32; 2], cycle: u64) -> Result<(), Detour>;
    /// Has the waiting interrupt looked at after this instruction.
    fn recheck_interrupt(&mut self) -> Result<(), Detour>;
}

impl Reach for Bytes<'_> {
    #[inline(always)]
    fn load(&mut self, size: Size, address: u32, _: u64) -> Result<[u32; 2], Detour> {
        self.load_plain(size, address).ok_or(Detour::Uncommon)
    }

    #[inline(always)]
    fn store(&mut self, size: Size, address: u32, value: [u32; 2], _: u64) -> Result<(), Detour> {
        self.store_plain(size, address, value).ok_or(Detour::Uncommon)
    }

    #[inline(always)]
    fn recheck_interrupt(&mut self) -> Result<(), Detour> {
        Err(Detour::Uncommon)
    }
}

pub struct Interpreter<'a, R> {
    pub state: &'a mut State,
    pub reach: R,
    window: &'static [u8; 32],
}

impl<R> AsMut<State> for Interpreter<'_, R> {
    fn as_mut(&mut self) -> &mut State {
        self.state
    }
}

impl<'a, R: Reach> Interpreter<'a, R> {
    #[inline(always)]
    pub fn new(state: &'a mut State, reach: R) -> Self {
        Self { window: &WINDOW_MAPS[(state.cwp() % WINDOWS) as usize], state, reach }
    }
}

/// The next PC and nPC, and all the cycles used.
#[inline(always)]
fn advance(npc: u32, (flow, cycles): (Flow<u32>, u32)) -> (u32, u32, u64) {
    let (Word(pc), Word(npc), annulled) =
        flow.follow(Word(npc), matches!(flow, Flow::Branch { taken: Word(1..), .. }));
    (pc, npc, u64::from(cycles + annulled))
}

/// Runs until cycle `until` or a jump to an address for which `leaves` holds, and returns true; or
/// until the next instruction is uncommon.
#[inline(never)]
fn run_common(
    state: &mut State,
    bytes: Bytes,
    decoded: &Table,
    until: u64,
    leaves: &mut impl FnMut(u32) -> bool,
) -> bool {
    let (mut pc, mut npc, mut cycles) = (state.pc, state.npc, state.cycles);
    let mut m = Interpreter::new(state, bytes);
    let is_done = loop {
        let packed = decoded[pc as usize / 4];
        let step = Op::specialise(
            packed as u8,
            #[inline(always)]
            |op| {
                let flow = semantics::execute(&mut m, Instruction::unpack(op, packed), pc).ok()?;
                Some(advance(npc, (flow, op.cycles())))
            },
        );
        let Some((next, after, used)) = step else { break false };
        let has_jumped = next != pc.wrapping_add(4);
        (pc, npc, cycles) = (next, after, cycles + used);
        if cycles >= until
            || has_jumped && npc == pc.wrapping_add(4) && decoded[pc as usize / 4] != 0 && leaves(pc)
        {
            break true;
        }
    };
    (state.pc, state.npc, state.cycles) = (pc, npc, cycles);
    is_done
}

impl Interpreter<'_, Board<'_>> {
    /// Runs at least one instruction, and on until cycle `until`, a trap, anything that the caller
    /// must see, or a jump to an address for which `leaves` holds.
    pub fn run(&mut self, until: u64, mut leaves: impl FnMut(u32) -> bool) {
        loop {
            // The inner loop neither counts for coverage nor knows of watchpoints.
            let is_plain =
                self.reach.memory.counters.is_none() && self.reach.memory.probes.watchpoints.is_empty();
            let (bytes, decoded) = self.reach.memory.parts();
            if is_plain && run_common(self.state, bytes, decoded, until, &mut leaves) {
                return;
            }
            if self.reach.memory.probes.stops_at(self.state.pc) {
                return self.reach.report(Stop::Debugger);
            }
            self.window = &WINDOW_MAPS[self.state.cwp() as usize];
            let done = self.execute_any(self.state.pc);
            if let Some(counters) = &mut self.reach.memory.counters {
                counters.count_instruction(self.state.pc, &done);
            }
            let (pc, npc, used) = match done {
                Ok(done) => advance(self.state.npc, done),
                Err(Detour::Trap(trap)) => return self.enter_trap(trap),
                Err(Detour::Uncommon) => unreachable!("with the whole board, nothing is left uncommon"),
            };
            let has_jumped = pc != self.state.pc.wrapping_add(4);
            (self.state.pc, self.state.npc, self.state.cycles) = (pc, npc, self.state.cycles + used);
            if self.reach.is_paused || self.state.cycles >= until || has_jumped {
                return;
            }
        }
    }

    fn execute_any(&mut self, pc: u32) -> Done {
        let instruction = self.reach.memory.fetch(pc).ok_or(Detour::Trap(trap::INSTRUCTION_ACCESS))?;
        let done = match self.execute(instruction, pc) {
            Err(Detour::Uncommon) => self.execute_uncommon(instruction, pc),
            done => done,
        };
        if done.is_err() || self.reach.stop.is_some() {
            self.reach.memory.troublesome.insert(pc);
        }
        done
    }

    #[inline(never)]
    pub fn execute(&mut self, instruction: Instruction, pc: u32) -> Done {
        Ok((semantics::execute(self, instruction, pc)?, instruction.op.cycles()))
    }

    /// Takes the offered interrupt if the PSR lets it in, and says whether it did.
    pub fn take_interrupt(&mut self) -> bool {
        let (level, status) = (self.state[Cell::INTERRUPT], self.state[Cell::PSR]);
        let is_taken = status & psr::ET != 0 && (level == 15 || level << 8 > status & psr::PIL);
        if is_taken {
            self.reach.devices.acknowledge(self.state.cycles, level as u8);
            self.enter_trap(trap::INTERRUPT + level as u8);
        }
        is_taken
    }

    fn enter_trap(&mut self, trap: u8) {
        let status = self.state[Cell::PSR];
        if status & psr::ET == 0 {
            self.state.halted = Some(trap);
            return;
        }
        self.state[Cell::PSR] = status & !(psr::ET | psr::PS) | (status & psr::S) >> 1 | psr::S;
        self.set(Cell::CWP, Word((self.state.cwp() + WINDOWS - 1) % WINDOWS));
        self.set_register(17, Word(self.state.pc));
        self.set_register(18, Word(self.state.npc));
        let table = self.state[Cell::TBR] & !0xFFF;
        self.state[Cell::TBR] = table | u32::from(trap) << 4;
        self.state.jump(if self.state.single_vector { table } else { self.state[Cell::TBR] });
        self.state.cycles += u64::from(TRAP_CYCLES);
        self.state.last_trap = Some(trap);
    }
}

impl<R: Reach> Machine for Interpreter<'_, R> {
    type Bits = u32;
    type Stop = Detour;

    #[inline(always)]
    fn register(&mut self, number: u8) -> Word<u32> {
        Word(self.state[Cell(self.window[usize::from(number % 32)])])
    }

    #[inline(always)]
    fn set_register(&mut self, number: u8, value: Word<u32>) {
        self.state[Cell(self.window[usize::from(number % 32)])] = value.0;
        self.state[Cell::GLOBALS] = 0;
    }

    #[inline(always)]
    fn get(&mut self, cell: Cell) -> Word<u32> {
        Word(self.state[cell])
    }

    #[inline(always)]
    fn set(&mut self, cell: Cell, value: Word<u32>) {
        self.state[cell] = value.0;
        if cell == Cell::CWP {
            self.window = &WINDOW_MAPS[(value.0 % WINDOWS) as usize];
        }
    }

    #[inline(always)]
    fn load(&mut self, size: Size, Word(address): Word<u32>) -> Result<Pair<u32>, Detour> {
        self.reach.load(size, address, self.state.cycles).map(|[high, low]| [Word(high), Word(low)])
    }

    #[inline(always)]
    fn store(&mut self, size: Size, Word(address): Word<u32>, [high, low]: Pair<u32>) -> Result<(), Detour> {
        self.reach.store(size, address, [high.0, low.0], self.state.cycles)
    }

    #[inline(always)]
    fn require(&mut self, condition: Word<u32>, trap: Word<u32>) -> Result<(), Detour> {
        if condition.0 == 0 { Err(Detour::Trap(trap.0 as u8)) } else { Ok(()) }
    }

    #[inline(always)]
    fn assume(&mut self, condition: Word<u32>) -> Result<(), Detour> {
        if condition.0 == 0 { Err(Detour::Uncommon) } else { Ok(()) }
    }

    #[inline(always)]
    fn may_unmask(&mut self) -> Result<(), Detour> {
        if self.state[Cell::INTERRUPT] == 0 { Ok(()) } else { self.reach.recheck_interrupt() }
    }
}
