//! Turns a region into host code, by following every path through it on symbols.

use std::cell::RefCell;
use std::mem::offset_of;

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use rustc_hash::FxHashMap;

use super::path::{Frame, Path};
use super::region::{MAX_INSTRUCTIONS, Region};
use super::symbol::{self, Builder, Symbol};
use super::{FIRST_CODE_ADDRESS, MARGIN};
use crate::decode::Op;
use crate::flags::Known;
use crate::machine::{Flow, Machine};
use crate::semantics;
use crate::state::State;

/// Room for a jump and its delay slot, between which a path cannot end.
const JUMP_CYCLES: u32 = 8;

pub struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    /// The host address of the table of entries.
    entries: usize,
}

/// A translation takes the state, the guest's mapping, a budget of cycles and the two addresses of a
/// [`Window`](super::path::Window), so that its first use of a register need not wait for the CWP.
const ARGUMENTS: usize = 5;

/// Gives an [`Exit`](super::Exit).
fn signature(convention: CallConv, arguments: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); arguments],
        returns: vec![AbiParam::new(I64)],
        call_conv: convention,
    }
}

fn start(signature: Signature) -> (Builder, Vec<Value>) {
    let mut function = Function::with_name_signature(Default::default(), signature.clone());
    let block = function.dfg.make_block();
    function.layout.append_block(block);
    let arguments = signature.params.iter().map(|_| function.dfg.append_block_param(block, I64)).collect();
    (Builder(RefCell::new((function, block))), arguments)
}

impl Compiler {
    pub fn new(entries: usize) -> Option<Self> {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        // The symbols have folded what is worth folding, and the optimiser would double the time.
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has these settings");
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Self { isa, context: Context::new(), entries })
    }

    /// A C function that takes a translation's first three arguments and its address, and calls it.
    pub fn gateway(&mut self) -> Vec<u8> {
        let (builder, arguments) = start(signature(self.isa.default_call_conv(), 4));
        let frame = Frame {
            builder: &builder,
            state: arguments[0],
            memory: arguments[1],
            exit: builder.new_block(),
            readable: &[],
            watchpoints: &[],
        };
        let [budget, outs, ins] = Path::new(frame, 0, arguments[2], None).hand_over();
        builder.emit(|f| {
            let callee = f.func.import_signature(signature(CallConv::Tail, ARGUMENTS));
            let call =
                f.ins().call_indirect(callee, arguments[3], &[frame.state, frame.memory, budget, outs, ins]);
            let exit = f.func.dfg.first_result(call);
            f.ins().return_(&[exit]);
            f.func.layout.remove_block(frame.exit);
        });
        self.finish(builder)
    }

    pub fn translate(&mut self, region: &Region) -> Vec<u8> {
        let (builder, arguments) = start(signature(CallConv::Tail, ARGUMENTS));
        let frame = Frame {
            builder: &builder,
            state: arguments[0],
            memory: arguments[1],
            exit: builder.new_block(),
            readable: &region.readable,
            watchpoints: &region.watchpoints,
        };
        let mut walk = Walk {
            frame,
            region,
            entries: self.entries,
            joins: Default::default(),
            waiting: Vec::new(),
            length: 0,
        };
        let window = [arguments[3], arguments[4]];
        walk.join(Path::new(frame, region.entry, arguments[2], Some(window)), region.entry);
        while let Some((block, path)) = walk.waiting.pop() {
            builder.switch_to(block);
            walk.follow(path);
        }
        builder.switch_to(frame.exit);
        builder.emit(|f| {
            let [budget, exit] = [(); 2].map(|()| f.func.dfg.append_block_param(frame.exit, I64));
            f.func.layout.set_cold(frame.exit);
            f.ins().store(MemFlagsData::trusted(), budget, frame.state, offset_of!(State, budget) as i32);
            f.ins().return_(&[exit]);
        });
        drop(walk);
        self.finish(builder)
    }

    fn finish(&mut self, builder: Builder) -> Vec<u8> {
        self.context.clear();
        self.context.func = builder.0.into_inner().0;
        let code = self
            .context
            .compile(&*self.isa, &mut Default::default())
            .expect("the translator writes valid code");
        assert!(
            code.buffer.relocs().is_empty(),
            "translated code calls no library, so it can be copied anywhere"
        );
        code.code_buffer().to_vec()
    }
}

struct Walk<'b> {
    frame: Frame<'b>,
    region: &'b Region,
    entries: usize,
    /// Blocks at which paths begin afresh, each taking what is handed over and the values of these registers.
    joins: FxHashMap<(u32, Known), (Block, Vec<u8>)>,
    waiting: Vec<(Block, Path<'b>)>,
    /// Instructions written so far.
    length: usize,
}

impl<'b> Walk<'b> {
    /// Ends a path by jumping to the start of another.
    fn join(&mut self, mut path: Path<'b>, pc: u32) {
        // A branch needs to know how its flags were set, so there it gets a version for each way.
        let starts_with_branch =
            self.region.code.get(&pc).is_some_and(|instruction| instruction.op == Op::Branch);
        let flags = if starts_with_branch { path.known_flags() } else { Known::Nothing };
        let (block, registers) = self.joins.entry((pc, flags)).or_insert_with(|| {
            let builder = self.frame.builder;
            let (block, registers) = (builder.new_block(), self.region.loop_registers(pc));
            let parameter = |kind| builder.emit(|f| f.func.dfg.append_block_param(block, kind));
            let [budget, outs, ins] = [I64; 3].map(parameter);
            let mut start = Path::new(self.frame, pc, budget, Some([outs, ins]));
            registers.iter().for_each(|&register| start.recall(register, parameter(I32)));
            start.know_flags(flags);
            // The budget is looked at here, where the state is whole, so this checkpoint costs no store.
            let here = builder.switch_to(block);
            start.guard(builder.emit(|f| f.ins().icmp_imm_s(IntCC::SignedGreaterThan, budget, 0)));
            self.waiting.push((builder.switch_to(here), start));
            (block, registers)
        });
        let handed = path.hand_over();
        let carried: Vec<_> = registers.iter().map(|&register| path.register(register)).collect();
        path.emit(|f| {
            let values = carried.iter().map(|word| word.0.value(f));
            let arguments: Vec<_> = handed.into_iter().chain(values).map(Into::into).collect();
            f.ins().jump(*block, &arguments);
        });
    }

    fn follow(&mut self, mut path: Path<'b>) {
        loop {
            if let Some(pc) = path.plain_pc().filter(|_| path.cycles > 0) {
                if !self.region.inside.contains(&pc) || self.length > 2 * MAX_INSTRUCTIONS {
                    return self.chain(path);
                }
                if self.region.joins.contains(&pc) || path.cycles + JUMP_CYCLES >= MARGIN {
                    return self.join(path, pc);
                }
            }
            let Some(pc) = path.pc.0.known() else { return self.chain(path) };
            let fits = path.cycles < MARGIN && self.length < 3 * MAX_INSTRUCTIONS;
            let Some(&instruction) = self.region.code.get(&pc).filter(|_| fits) else {
                return path.write_exit();
            };
            self.length += 1;
            if path.cycles > 0 && self.region.troublesome.contains(&pc) {
                path.drop_checkpoint();
            }
            let Ok(flow) = semantics::execute(&mut path, instruction, pc) else { return };
            path.cycles += instruction.op.cycles();
            let mut taken = false;
            if let Flow::Branch { taken: condition, target, .. } = flow {
                taken = condition.0.known() != Some(0);
                if let Symbol::Value(condition, builder) = condition.0 {
                    // Loops go on first, so that their code lies together.
                    taken = target <= pc;
                    let (mut other, here, there) = (path.clone(), builder.new_block(), builder.new_block());
                    path.emit(|f| {
                        // Cranelift puts the second target next, so that is where to go on.
                        let leaves = if taken { symbol::negate(f, condition) } else { condition };
                        f.ins().brif(leaves, there, &[], here, &[])
                    });
                    builder.switch_to(there);
                    self.advance(&mut other, pc, &flow, !taken);
                    self.waiting.push((there, other));
                    builder.switch_to(here);
                }
            }
            self.advance(&mut path, pc, &flow, taken);
        }
    }

    /// Goes on in another translation if there is one, through the table, so that none refers to another.
    fn chain(&self, mut path: Path<'b>) {
        if path.plain_pc().is_none() && !path.npc_follows {
            let follows = path.npc.equals(path.pc + 4).0;
            let follows = path.emit(|f| follows.value(f));
            path.guard(follows);
        }
        let [budget, outs, ins] = path.hand_over();
        let (code, is_code) = path.emit(|f| {
            let entry = match path.pc.0 {
                Symbol::Constant(pc) => f.ins().iconst(I64, self.entries as i64 + 2 * i64::from(pc)),
                pc => {
                    let pc = pc.wide(f, false);
                    let (offset, table) =
                        (f.ins().ishl_imm_u(pc, 1), f.ins().iconst(I64, self.entries as i64));
                    f.ins().iadd(table, offset)
                }
            };
            let code = f.ins().load(I64, MemFlagsData::trusted(), entry, 0);
            (code, f.ins().icmp_imm_s(IntCC::UnsignedGreaterThanOrEqual, code, FIRST_CODE_ADDRESS as i64))
        });
        path.guard(is_code);
        path.emit(|f| {
            let callee = f.func.import_signature(signature(CallConv::Tail, ARGUMENTS));
            f.ins().return_call_indirect(
                callee,
                code,
                &[self.frame.state, self.frame.memory, budget, outs, ins],
            );
        });
    }

    /// Moves on from the instruction at `pc`.
    fn advance(&self, path: &mut Path<'b>, pc: u32, flow: &Flow<Symbol<'b>>, taken: bool) {
        let annulled;
        (path.pc, path.npc, annulled) = flow.follow(path.npc, taken);
        path.cycles += annulled;
        path.npc_follows = matches!(flow, Flow::Next);
        if let Some(counters) = &self.region.counters {
            counters.write_step(path, pc, taken);
        }
    }
}
