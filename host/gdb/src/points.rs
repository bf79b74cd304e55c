//! gdb's breakpoints and watchpoints. The processor has one kind of breakpoint, and gdb two.

use flatsat_leon3::{Leon3, Watchpoint};
use gdbstub::target::ext::breakpoints::WatchKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Point {
    Software(u32),
    Hardware(u32),
    Watch(Watchpoint),
}

impl Point {
    pub fn watch(address: u32, bytes: u32, kind: WatchKind) -> Self {
        let kind = match kind {
            WatchKind::Write => flatsat_leon3::WatchKind::Write,
            WatchKind::Read => flatsat_leon3::WatchKind::Read,
            WatchKind::ReadWrite => flatsat_leon3::WatchKind::Access,
        };
        Self::Watch(Watchpoint { address, bytes, kind })
    }
}

pub fn kind_of(watchpoint: Watchpoint) -> WatchKind {
    match watchpoint.kind {
        flatsat_leon3::WatchKind::Write => WatchKind::Write,
        flatsat_leon3::WatchKind::Read => WatchKind::Read,
        flatsat_leon3::WatchKind::Access => WatchKind::ReadWrite,
    }
}

#[derive(Default)]
pub struct Points(Vec<Point>);

impl Points {
    pub fn has(&self, point: Point) -> bool {
        self.0.contains(&point)
    }

    /// Says whether the processor took it.
    pub fn insert(&mut self, point: Point, board: &mut Leon3) -> bool {
        let added = match point {
            Point::Software(address) | Point::Hardware(address) => board.add_breakpoint(address),
            Point::Watch(watchpoint) => board.add_watchpoint(watchpoint),
        };
        if added.is_ok() && !self.has(point) {
            self.0.push(point);
        }
        added.is_ok()
    }

    /// Says whether it was set.
    pub fn remove(&mut self, point: Point, board: &mut Leon3) -> bool {
        self.0.retain(|&other| other != point);
        match point {
            Point::Software(address) | Point::Hardware(address) => {
                self.has(Point::Software(address))
                    || self.has(Point::Hardware(address))
                    || board.remove_breakpoint(address)
            }
            Point::Watch(watchpoint) => board.remove_watchpoint(watchpoint),
        }
    }
}
