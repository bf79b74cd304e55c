//! The processor as a board sees it.

use std::io;

use crate::board::Board;
use crate::debug::Debugging;
use crate::interpreter::Interpreter;
use crate::memory::Memory;
use crate::state::{Cell, State};
use crate::translator::Translator;

/// Whatever is not memory. `cycle` is that at which the instruction began.
pub trait Devices {
    /// 1, 2 or 4 aligned bytes, in the low bits. `None` makes the guest trap.
    fn read(&mut self, cycle: u64, address: u32, bytes: u32) -> Option<u32>;
    fn write(&mut self, cycle: u64, address: u32, bytes: u32, value: u32) -> Option<()>;
    /// The processor takes the interrupt that was offered.
    fn acknowledge(&mut self, cycle: u64, level: u8);
}

/// A board with memory alone.
pub struct NoDevices;

impl Devices for NoDevices {
    fn read(&mut self, _: u64, _: u32, _: u32) -> Option<u32> {
        None
    }

    fn write(&mut self, _: u64, _: u32, _: u32, _: u32) -> Option<()> {
        None
    }

    fn acknowledge(&mut self, _: u64, _: u8) {}
}

/// Why [`Cpu::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The next instruction would begin at or after the cycle asked for.
    Deadline,
    /// [`Devices`] was called, so the deadline and the interrupt offered may have changed.
    Device,
    /// The instruction that began at this cycle stored to watched memory, or crossed [`Memory::stack_limit`].
    Watched { cycle: u64 },
    /// Powered down until an interrupt is offered. The caller moves `cycles` on to that moment.
    Asleep,
    /// Error mode: this trap came while traps were off. The PC is that of its instruction.
    Halted { trap: u8 },
    /// The instruction that began at this cycle has tried to turn on the MMU, and there is none.
    NeedsMmu { cycle: u64 },
    /// For a debugger's sake alone. [`Cpu::take_hit`] tells whether to stop.
    Debugger,
}

/// How instructions are run. It changes nothing but speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    Interpreter,
    /// Translates hot code on another thread. Hosts other than x86-64 interpret.
    #[default]
    Translator,
    /// Translates all code as soon as it runs again, and waits for that: slow, and for testing.
    EagerTranslator,
}

pub struct Cpu {
    pub state: State,
    pub memory: Memory,
    pub(crate) translator: Option<Translator>,
    pub(crate) debugging: Option<Box<Debugging>>,
}

/// The interpreter looks for finished translations at least this often, in cycles.
const STINT: u64 = 20_000;

impl Cpu {
    /// A processor in its reset state, without memory. It reserves 20 GiB of address space, and
    /// uses only what it touches.
    pub fn new(engine: Engine) -> io::Result<Self> {
        let translates = engine != Engine::Interpreter && cfg!(target_arch = "x86_64");
        let translator =
            translates.then(|| Translator::new(engine == Engine::EagerTranslator)).transpose()?;
        Ok(Self { state: State::default(), memory: Memory::new()?, translator, debugging: None })
    }

    /// How many of [`State::cycles`] were spent in translated code.
    pub fn translated_cycles(&self) -> u64 {
        self.translator.as_ref().map_or(0, |translator| translator.cycles)
    }

    /// Runs the instructions that begin before cycle `until`, or fewer.
    pub fn run(&mut self, until: u64, devices: &mut dyn Devices) -> Stop {
        let Some(mut debugging) = self.debugging.take() else { return self.run_engines(until, devices) };
        let stop = self.run_debugged(&mut debugging, until, devices);
        self.debugging = Some(debugging);
        stop
    }

    pub(crate) fn run_engines(&mut self, until: u64, devices: &mut dyn Devices) -> Stop {
        let Self { state, memory, translator, .. } = self;
        loop {
            state.asleep &= state[Cell::INTERRUPT] == 0;
            match state.halted {
                Some(trap) => return Stop::Halted { trap },
                None if state.asleep => return Stop::Asleep,
                None if state.cycles >= until => return Stop::Deadline,
                None => {}
            }
            if Interpreter::new(state, Board::new(memory, devices)).take_interrupt() {
                return Stop::Device;
            }
            match translator {
                Some(translator) => translator.run(state, memory, until),
                None => memory.rewritten.clear(),
            }
            if state.cycles >= until {
                continue;
            }
            let until = until.min(state.cycles + STINT);
            let mut interpreter = Interpreter::new(state, Board::new(memory, devices));
            interpreter.run(until, |pc| translator.as_mut().is_some_and(|translator| translator.wants(pc)));
            if let Some(stop) = interpreter.reach.stop {
                return stop;
            }
        }
    }
}
