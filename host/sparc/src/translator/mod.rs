//! Finds hot code, has it translated on another thread, and runs the translations.

mod arena;
mod compiler;
mod counting;
mod path;
mod region;
mod symbol;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::memory::{LINE_BITS, Memory, PerInstruction};
use crate::state::State;
use arena::Arena;
use compiler::Compiler;
use region::Region;

/// Translated code looks at its budget at least this often, in cycles. The last cycles before a
/// deadline are interpreted, so that it falls on the same instruction.
const MARGIN: u32 = 128;
/// Jumps to an address before it is translated.
const HOT: u64 = 300;
/// Making code executable takes two system calls, so it is done in batches this many cycles apart.
const INSTALL_PERIOD: u64 = 50_000;
const MAX_SETBACKS: u32 = 20;
// An entry is a count of jumps, this mark, or the host address of a translation.
const WAITING: u64 = FIRST_CODE_ADDRESS - 1;
const FIRST_CODE_ADDRESS: u64 = 4096;

/// How translated code ended: the PC in the low half, then cycles that it has yet to charge.
type Exit = u64;
/// Without this bit, the nPC is the PC plus 4.
const NPC_IS_STORED: Exit = 1 << 48;

/// What outlives a region's translation: its entry, the number of the request, and the code.
type Translated = (u32, u64, Vec<u8>);

pub struct Translator {
    entries: PerInstruction,
    /// How many cycles translated code has run.
    pub cycles: u64,
    hot: u64,
    is_eager: bool,
    /// Started by the first hot address.
    worker: Option<Worker>,
    requests: u64,
    /// The cycle at which finished translations were last looked for.
    looked_at: u64,
    /// By entry: the request's number, and the addresses that stop counting meanwhile.
    awaited: FxHashMap<u32, (u64, Vec<u32>)>,
    /// The entries of the regions that hold code from each line of memory.
    by_line: FxHashMap<u32, FxHashSet<u32>>,
    setbacks: FxHashMap<u32, Setback>,
}

/// Each time that an entry's code is rewritten, it must get twice as hot before it is translated again.
#[derive(Default)]
struct Setback {
    times: u32,
    chances_to_miss: u32,
}

struct Worker {
    regions: Sender<(Region, u64)>,
    translated: Receiver<Translated>,
    arena: Arena,
}

impl Worker {
    fn start(entries: usize) -> Option<Self> {
        let mut compiler = Compiler::new(entries)?;
        let arena = Arena::new(&compiler.gateway()).ok()?;
        let ((regions, requested), (done, translated)) = (mpsc::channel::<(Region, u64)>(), mpsc::channel());
        let work = move || {
            requested.iter().try_for_each(|(region, number)| {
                done.send((region.entry, number, compiler.translate(&region)))
            })
        };
        std::thread::Builder::new().name("translator".into()).spawn(work).ok()?;
        Some(Self { regions, translated, arena })
    }
}

impl Translator {
    pub fn new(is_eager: bool) -> io::Result<Self> {
        let (entries, hot) = (PerInstruction::new()?, if is_eager { 1 } else { HOT });
        let (awaited, by_line, setbacks) = Default::default();
        Ok(Self {
            entries,
            cycles: 0,
            hot,
            is_eager,
            worker: None,
            requests: 0,
            looked_at: 0,
            awaited,
            by_line,
            setbacks,
        })
    }

    /// Counts a jump, and says whether [`run`](Self::run) has anything to do at its target.
    #[inline(always)]
    pub fn wants(&mut self, pc: u32) -> bool {
        let entry = self.entries.at(pc);
        if *entry < self.hot.min(WAITING) {
            *entry += 1;
            return false;
        }
        *entry != WAITING
    }

    /// Runs translated code from the PC for as long as there is some. The caller must then interpret
    /// an instruction, if the deadline allows.
    pub fn run(&mut self, state: &mut State, memory: &mut Memory, until: u64) {
        while let Some(address) = memory.rewritten.pop() {
            for entry in self.by_line.remove(&(address >> LINE_BITS)).unwrap_or_default() {
                self.release(entry);
                let setback = self.setbacks.entry(entry).or_default();
                setback.times = MAX_SETBACKS.min(setback.times + 1);
                setback.chances_to_miss = if self.is_eager { 0 } else { (1 << setback.times) - 2 };
            }
        }
        let is_plain = state.npc == state.pc.wrapping_add(4) && state.pc.is_multiple_of(4);
        if is_plain {
            self.visit(state.pc, memory);
        }
        if !self.awaited.is_empty()
            && (self.is_eager || state.cycles.abs_diff(self.looked_at) > INSTALL_PERIOD)
        {
            self.looked_at = state.cycles;
            self.install();
        }
        let (code, budget) =
            (*self.entries.at(state.pc), (until - state.cycles).min(1 << 62) as i64 - i64::from(MARGIN));
        let Some(worker) =
            self.worker.as_ref().filter(|_| is_plain && code >= FIRST_CODE_ADDRESS && budget > 0)
        else {
            return;
        };
        #[expect(unsafe_code, reason = "runs translated code")]
        // SAFETY: only `install` puts code addresses in the table. They are in this worker's arena, and
        // it clears them all if it loses that.
        let exit = unsafe { worker.arena.call(code, state, memory, budget) };
        let cycles = (budget - state.budget) as u64 + u64::from((exit >> 32) as u16);
        state.cycles += cycles;
        self.cycles += cycles;
        if let Some(counters) = &mut memory.counters {
            counters.count_run(state.pc, exit as u32);
        }
        state.pc = exit as u32;
        if exit & NPC_IS_STORED == 0 {
            state.jump(state.pc);
            // Code that is reached only from translated code must get hot too.
            self.visit(state.pc, memory);
        }
    }

    /// Only code that has run is counted, so that wild jumps cost the host no memory.
    #[inline]
    fn visit(&mut self, pc: u32, memory: &mut Memory) {
        if *self.entries.at(pc) < WAITING && *memory.decoded.at(pc) != 0 && self.wants(pc) {
            self.request(pc, memory);
        }
    }

    #[cold]
    fn request(&mut self, entry: u32, memory: &mut Memory) {
        if let Some(Setback { chances_to_miss: chances @ 1.., .. }) = self.setbacks.get_mut(&entry) {
            *chances -= 1;
            return *self.entries.at(entry) = 0;
        }
        if self.worker.is_none() {
            self.worker = Worker::start(std::ptr::from_mut(self.entries.at(0)) as usize);
        }
        let Some(worker) = &self.worker else {
            // The host forbids executable memory or threads, so everything is interpreted.
            return *self.entries.at(entry) = WAITING;
        };
        let is_entry = |pc| *self.entries.at(pc) >= FIRST_CODE_ADDRESS || self.awaited.contains_key(&pc);
        let region = Region::around(entry, memory, is_entry);
        for pc in region.code.keys() {
            self.by_line.entry(pc >> LINE_BITS).or_default().insert(entry);
        }
        let mut paused: Vec<_> =
            region.inside.iter().copied().filter(|&pc| *self.entries.at(pc) < WAITING).collect();
        paused.push(entry);
        paused.iter().for_each(|&pc| *self.entries.at(pc) = WAITING);
        self.requests += 1;
        self.awaited.insert(entry, (self.requests, paused));
        worker.regions.send((region, self.requests)).expect("the translator's thread has failed");
    }

    /// Forgets the translations that hold the instruction at `pc`, or end at it. It is no setback.
    pub fn forget_around(&mut self, pc: u32) {
        for line in [pc, pc.wrapping_sub(4)].map(|address| address >> LINE_BITS) {
            self.by_line.remove(&line).into_iter().flatten().for_each(|entry| self.release(entry));
        }
    }

    pub fn forget_all(&mut self) {
        std::mem::take(&mut self.by_line).into_values().flatten().for_each(|entry| self.release(entry));
    }

    /// Forgets an entry's translation, made or awaited.
    fn release(&mut self, entry: u32) {
        let paused = self.awaited.remove(&entry).map(|(_, paused)| paused).unwrap_or_default();
        paused.into_iter().chain([entry]).for_each(|pc| *self.entries.at(pc) = 0);
    }

    fn install(&mut self) {
        let Some(Worker { translated, .. }) = &self.worker else { return };
        let first = if self.is_eager { translated.recv().ok() } else { translated.try_recv().ok() };
        let Some(first) = first else { return };
        let is_current = |(entry, number, _): &Translated| {
            self.awaited.get(entry).is_some_and(|awaited| awaited.0 == *number)
        };
        let ready: Vec<_> = [first].into_iter().chain(translated.try_iter()).filter(is_current).collect();
        let Some(worker) = self.worker.take() else { return };
        match worker.arena.add(ready.iter().map(|(_, _, code)| code.as_slice())) {
            Ok((arena, addresses)) => {
                self.worker = Some(Worker { arena, ..worker });
                for (&(entry, ..), address) in ready.iter().zip(addresses) {
                    self.release(entry);
                    *self.entries.at(entry) = address;
                }
            }
            // The arena is full, and is gone. A new worker starts with what gets hot again.
            Err(_) => self.forget_all(),
        }
    }
}
