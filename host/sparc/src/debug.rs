//! Stops for a debugger. Each is found as soon as the instruction before it is done, so it is only one
//! more way of slicing a run.

use std::collections::BTreeSet;

use crate::cpu::{Cpu, Devices, Stop};
use crate::probes::Watchpoint;
use crate::trap;

const MAX_BREAKPOINTS: usize = 4096;
/// Each costs translated code a comparison for each access.
const MAX_WATCHPOINTS: usize = 32;
const STACK_POINTER: usize = 14;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DebugError {
    #[error("no instruction can be at {0:#010x}")]
    NoInstruction(u32),
    #[error("there can be at most {MAX_BREAKPOINTS} breakpoints and {MAX_WATCHPOINTS} watchpoints")]
    TooMany,
    #[error("a watchpoint covers at least one byte, and ends within 4 GiB")]
    Misplaced,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Motion {
    #[default]
    Run,
    /// Until the instruction at the PC is done, through any interrupt or window trap that comes first.
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    Step,
    Breakpoint,
    Watchpoint { watchpoint: Watchpoint, address: u32 },
}

/// An instruction in one frame of one task: the PC and the stack pointer.
type Place = (u32, u32);

/// How far the instruction has got at which the processor was resumed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Departure {
    Next,
    /// A handler runs first. Coming back is no new arrival at a breakpoint.
    Delayed(Place),
    #[default]
    Done,
}

/// What is asked for here reaches the engines only when they next run, since gdb removes and adds all
/// its breakpoints at every stop.
#[derive(Default)]
pub(crate) struct Debugging {
    breakpoints: BTreeSet<u32>,
    watchpoints: Vec<Watchpoint>,
    has_changed: bool,
    motion: Motion,
    departure: Departure,
    hit: Option<Hit>,
}

impl Debugging {
    fn set_departure(&mut self, departure: Departure) {
        self.has_changed |= [self.departure, departure].iter().any(|it| matches!(it, Departure::Delayed(_)));
        self.departure = departure;
    }
}

/// Whether the trap's handler goes back to the instruction, without the program having asked for it.
fn is_unasked(trap: u8) -> bool {
    matches!(trap, trap::WINDOW_OVERFLOW | trap::WINDOW_UNDERFLOW) || trap & 0xF0 == trap::INTERRUPT
}

impl Cpu {
    fn change(&mut self) -> &mut Debugging {
        let debugging = self.debugging.get_or_insert_default();
        debugging.has_changed = true;
        debugging
    }

    pub fn add_breakpoint(&mut self, address: u32) -> Result<(), DebugError> {
        if !address.is_multiple_of(4) {
            return Err(DebugError::NoInstruction(address));
        }
        let breakpoints = &mut self.change().breakpoints;
        if breakpoints.len() == MAX_BREAKPOINTS && !breakpoints.contains(&address) {
            return Err(DebugError::TooMany);
        }
        breakpoints.insert(address);
        Ok(())
    }

    pub fn remove_breakpoint(&mut self, address: u32) -> bool {
        self.change().breakpoints.remove(&address)
    }

    pub fn has_breakpoint(&self, address: u32) -> bool {
        self.debugging.as_ref().is_some_and(|debugging| debugging.breakpoints.contains(&address))
    }

    pub fn add_watchpoint(&mut self, watchpoint: Watchpoint) -> Result<(), DebugError> {
        let last = watchpoint.bytes.checked_sub(1).and_then(|rest| watchpoint.address.checked_add(rest));
        last.ok_or(DebugError::Misplaced)?;
        let watchpoints = &mut self.change().watchpoints;
        if watchpoints.len() == MAX_WATCHPOINTS {
            return Err(DebugError::TooMany);
        }
        watchpoints.push(watchpoint);
        watchpoints.sort_unstable();
        Ok(())
    }

    pub fn remove_watchpoint(&mut self, watchpoint: Watchpoint) -> bool {
        let watchpoints = &mut self.change().watchpoints;
        watchpoints.binary_search(&watchpoint).map(|index| watchpoints.remove(index)).is_ok()
    }

    /// Removes all breakpoints and watchpoints, and forgets a step.
    pub fn stop_debugging(&mut self) {
        self.arm(&Debugging::default());
        (self.debugging, self.memory.probes.passes) = (None, false);
    }

    /// Says how [`run`](Self::run) goes on after a stop. A breakpoint at the PC is passed.
    pub fn resume(&mut self, motion: Motion) {
        let debugging = self.debugging.get_or_insert_default();
        (debugging.motion, debugging.hit, self.memory.probes.passes) = (motion, None, true);
        debugging.set_departure(Departure::Next);
    }

    /// Ask after every [`run`](Self::run), whatever it returned: an instruction can reach a device too.
    #[inline]
    pub fn take_hit(&mut self) -> Option<Hit> {
        self.debugging.as_mut()?.hit.take()
    }

    fn place(&self) -> Place {
        (self.state.pc, self.state.register(STACK_POINTER))
    }

    pub(crate) fn run_debugged(
        &mut self,
        debugging: &mut Debugging,
        until: u64,
        devices: &mut dyn Devices,
    ) -> Stop {
        if std::mem::take(&mut debugging.has_changed) {
            self.arm(debugging);
        }
        let (place, began) = (self.place(), self.state.cycles);
        let end = if self.memory.probes.passes { until.min(began + 1) } else { until };
        self.state.last_trap = None;
        let stop = self.run_engines(end, devices);
        if self.state.cycles != began || stop == Stop::Debugger {
            self.memory.probes.passes = false;
            let has_stepped = debugging.departure == Departure::Next && self.depart(debugging, place);
            let has_arrived = self.state.halted.is_none() && self.arrive(debugging);
            let touched = self.memory.probes.touched.take();
            debugging.hit = (touched.map(|(watchpoint, address)| Hit::Watchpoint { watchpoint, address }))
                .or(has_stepped.then_some(Hit::Step))
                .or(has_arrived.then_some(Hit::Breakpoint));
        }
        if stop == Stop::Deadline && self.state.cycles < until { Stop::Debugger } else { stop }
    }

    /// Follows the first move from `place`, and says whether that completes a step.
    fn depart(&self, debugging: &mut Debugging, place: Place) -> bool {
        let is_stepping = debugging.motion != Motion::Run;
        let is_delayed = self.state.last_trap.is_some_and(is_unasked);
        let is_awaited = is_delayed && (is_stepping || debugging.breakpoints.contains(&place.0));
        debugging.set_departure(if is_awaited { Departure::Delayed(place) } else { Departure::Done });
        is_stepping && !is_delayed
    }

    /// Says whether the PC has come to a breakpoint anew.
    fn arrive(&mut self, debugging: &mut Debugging) -> bool {
        let (pc, is_back) = (self.state.pc, debugging.departure == Departure::Delayed(self.place()));
        if is_back {
            debugging.set_departure(Departure::Next);
        }
        self.memory.probes.passes = is_back || self.memory.probes.breakpoints.contains_key(&pc);
        !is_back && debugging.breakpoints.contains(&pc)
    }

    /// Brings the engines up to date, and drops only the translations that differ.
    fn arm(&mut self, debugging: &Debugging) {
        let mut wanted = debugging.breakpoints.clone();
        if let Departure::Delayed((pc, _)) = debugging.departure {
            wanted.insert(pc);
        }
        let (probes, decoded) = (&mut self.memory.probes, &mut self.memory.decoded);
        let removed = probes.breakpoints.extract_if(|pc, _| !wanted.remove(pc));
        let mut stale: Vec<_> = removed.filter_map(|(pc, has_run)| has_run.then_some(pc)).collect();
        for pc in wanted {
            let has_run = *decoded.at(pc) != 0;
            probes.breakpoints.insert(pc, has_run);
            if has_run {
                *decoded.at(pc) = 0;
                stale.push(pc);
            }
        }
        if let Some(translator) = &mut self.translator {
            stale.into_iter().for_each(|pc| translator.forget_around(pc));
            if probes.watchpoints != debugging.watchpoints {
                translator.forget_all();
            }
        }
        probes.watchpoints.clone_from(&debugging.watchpoints);
    }
}
