//! Writes the code that keeps the [`coverage`](crate::coverage) table.

use std::mem::offset_of;

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

use super::path::Path;
use crate::coverage::{Count, Layout};

const RUNS: usize = offset_of!(Count, runs);

impl Layout {
    /// Counts the instruction at `pc`, after which `path` has moved on.
    pub(super) fn write_step(&self, path: &mut Path, pc: u32, is_taken: bool) {
        if let Some(slot) = self.slots.counted(pc).filter(|_| is_taken) {
            path.emit_effect(|f| self.write_change(f, slot, offset_of!(Count, taken), 1));
        }
        let (next, end) = (path.pc.0, self.slots.of(pc.wrapping_add(4)));
        let start = next.known().map(|next| self.slots.of(next));
        if start == Some(end) {
            return;
        }
        path.emit_effect(|f| {
            match start {
                Some(start) => self.write_change(f, start, RUNS, 1),
                None => {
                    let next = next.wide(f, false);
                    let entry = self.write_lookup(f, next);
                    add(f, entry, RUNS, 1);
                }
            }
            self.write_change(f, end, RUNS, -1);
        });
    }

    fn write_change(&self, f: &mut FuncCursor, slot: usize, member: usize, change: i64) {
        let entry = f.ins().iconst(I64, (self.table + slot * size_of::<Count>()) as i64);
        add(f, entry, member, change);
    }

    /// As `Slots::of`, so the entry is in the table whatever the address.
    fn write_lookup(&self, f: &mut FuncCursor, address: Value) -> Value {
        let mut entry = f.ins().iconst(I64, self.table as i64);
        for range in self.slots.0.iter() {
            let [start, end] = [range.start, range.end].map(|bound| f.ins().iconst(I64, i64::from(bound)));
            let raised = f.ins().umax(address, start);
            let clamped = f.ins().umin(raised, end);
            let bytes = f.ins().isub(clamped, start);
            let slots = f.ins().ushr_imm_u(bytes, 2);
            let offset = f.ins().ishl_imm_u(slots, i64::from(size_of::<Count>().ilog2()));
            entry = f.ins().iadd(entry, offset);
        }
        entry
    }
}

fn add(f: &mut FuncCursor, entry: Value, member: usize, change: i64) {
    let old = f.ins().load(I64, MemFlagsData::trusted(), entry, member as i32);
    let new = f.ins().iadd_imm_s(old, change);
    f.ins().store(MemFlagsData::trusted(), new, entry, member as i32);
}
