//! Words whose arithmetic writes Cranelift code.

use std::cell::RefCell;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{Block, Function, InstBuilder, InstructionData, MemFlagsData, Opcode, Value};

use crate::fpu::{Format, Kind, Operation};
use crate::word::{Alu, Bits};

/// A function, and the block that is being written.
pub struct Builder(pub RefCell<(Function, Block)>);

impl Builder {
    pub fn emit<T>(&self, write: impl FnOnce(&mut FuncCursor) -> T) -> T {
        let (function, block) = &mut *self.0.borrow_mut();
        write(&mut FuncCursor::new(function).at_bottom(*block))
    }

    pub fn new_block(&self) -> Block {
        self.emit(|f| {
            let block = f.func.dfg.make_block();
            f.func.layout.append_block(block);
            block
        })
    }

    pub fn switch_to(&self, block: Block) -> Block {
        std::mem::replace(&mut self.0.borrow_mut().1, block)
    }
}

#[derive(Clone, Copy)]
pub enum Symbol<'b> {
    Constant(u32),
    /// An `I32`.
    Value(Value, &'b Builder),
}

use Symbol::Constant;

impl<'b> Symbol<'b> {
    pub fn value(self, f: &mut FuncCursor) -> Value {
        match self {
            Constant(value) => f.ins().iconst(I32, i64::from(value)),
            Self::Value(value, _) => value,
        }
    }

    pub fn wide(self, f: &mut FuncCursor, signed: bool) -> Value {
        match self {
            Constant(value) => {
                f.ins().iconst(I64, if signed { (value as i32).into() } else { i64::from(value) })
            }
            Self::Value(value, _) if signed => f.ins().sextend(I64, value),
            Self::Value(value, _) => f.ins().uextend(I64, value),
        }
    }

    pub fn known(self) -> Option<u32> {
        if let Constant(value) = self { Some(value) } else { None }
    }

    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Value(a, _), Self::Value(b, _)) => a == b,
            _ => self.known().is_some() && self.known() == other.known(),
        }
    }

    /// As a value, if any, plus a constant. Unlike the symbol, that is the same each time it is computed.
    pub fn as_sum(self) -> (Option<Value>, u32) {
        let (value, builder) = match self {
            Constant(constant) => return (None, constant),
            Self::Value(value, builder) => (value, builder),
        };
        builder.emit(|f| {
            if let Some(InstructionData::Binary { opcode: Opcode::Iadd, args: [a, b] }) = source(f, value)
                && let Some(InstructionData::UnaryImm { opcode: Opcode::Iconst, imm }) = source(f, b)
            {
                return (Some(a), imm.bits() as u32);
            }
            (Some(value), 0)
        })
    }

    /// Folds operands that are all constants, and otherwise writes code.
    fn derive<const N: usize, const M: usize>(
        operands: [Self; N],
        fold: impl FnOnce([u32; N]) -> [u32; M],
        write: impl FnOnce(&mut FuncCursor) -> [Value; M],
    ) -> [Self; M] {
        match operands
            .iter()
            .find_map(|operand| if let Self::Value(_, builder) = operand { Some(*builder) } else { None })
        {
            Some(builder) => builder.emit(write).map(|value| Self::Value(value, builder)),
            None => fold(operands.map(|operand| operand.known().unwrap_or_default())).map(Constant),
        }
    }
}

pub fn join(f: &mut FuncCursor, [high, low]: [Symbol; 2]) -> Value {
    let (high, low) = (high.wide(f, false), low.wide(f, false));
    let shifted = f.ins().ishl_imm_u(high, 32);
    f.ins().bor(shifted, low)
}

pub fn split(f: &mut FuncCursor, wide: Value) -> [Value; 2] {
    let high = f.ins().ushr_imm_u(wide, 32);
    [f.ins().ireduce(I32, high), f.ins().ireduce(I32, wide)]
}

/// The instruction that computes `value`.
fn source(f: &FuncCursor, value: Value) -> Option<InstructionData> {
    f.func.dfg.value_def(value).inst().map(|inst| f.func.dfg.insts[inst])
}

/// Not zero if `condition` is zero, in a form that Cranelift fuses with a branch.
pub fn negate(f: &mut FuncCursor, condition: Value) -> Value {
    if let Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }) = source(f, condition)
        && let Some(InstructionData::IntCompare { cond, args: [a, b], .. }) = source(f, arg)
    {
        return f.ins().icmp(cond.complement(), a, b);
    }
    f.ins().icmp_imm_s(IntCC::Equal, condition, 0)
}

fn write_alu(f: &mut FuncCursor, operation: Alu, a: Value, b: Value) -> Value {
    let condition = match operation {
        Alu::Add => return f.ins().iadd(a, b),
        Alu::Sub => return f.ins().isub(a, b),
        Alu::And => return f.ins().band(a, b),
        Alu::Or => return f.ins().bor(a, b),
        Alu::Xor => return f.ins().bxor(a, b),
        Alu::Left => return f.ins().ishl(a, b),
        Alu::Right => return f.ins().ushr(a, b),
        Alu::RightSigned => return f.ins().sshr(a, b),
        Alu::Multiply => return f.ins().imul(a, b),
        Alu::Equal => IntCC::Equal,
        Alu::Unequal => IntCC::NotEqual,
        Alu::Below => IntCC::UnsignedLessThan,
        Alu::NotBelow => IntCC::UnsignedGreaterThanOrEqual,
        Alu::Less => IntCC::SignedLessThan,
        Alu::NotLess => IntCC::SignedGreaterThanOrEqual,
    };
    let holds = f.ins().icmp(condition, a, b);
    f.ins().uextend(I32, holds)
}

fn write_float(
    f: &mut FuncCursor,
    Operation { kind, from, to }: Operation,
    operands: [[Symbol; 2]; 2],
) -> [Value; 2] {
    let bits = MemFlagsData::new();
    let [a, b] = operands.map(|operand| {
        let high = operand[0].value(f);
        match from {
            Format::Integer => f.ins().fcvt_from_sint(if to == Format::Double { F64 } else { F32 }, high),
            Format::Single if to == Format::Double => {
                let single = f.ins().bitcast(F32, bits, high);
                f.ins().fpromote(F64, single)
            }
            Format::Single => f.ins().bitcast(F32, bits, high),
            Format::Double => {
                let wide = join(f, operand);
                f.ins().bitcast(F64, bits, wide)
            }
        }
    });
    let result = match kind {
        Kind::Add => f.ins().fadd(a, b),
        Kind::Subtract => f.ins().fsub(a, b),
        Kind::Multiply => f.ins().fmul(a, b),
        Kind::Divide => f.ins().fdiv(a, b),
        Kind::Root => f.ins().sqrt(b),
        Kind::Convert if to == Format::Integer => f.ins().fcvt_to_sint_sat(I32, b),
        Kind::Convert if from == Format::Double => f.ins().fdemote(F32, b),
        Kind::Convert => b,
        Kind::Compare { .. } => {
            let [less, greater] =
                [(a, b), (b, a)].map(|(x, y)| f.ins().fcmp(FloatCC::UnorderedOrLessThan, x, y));
            let greater = f.ins().ishl_imm_u(greater, 1);
            let code = f.ins().bor(less, greater);
            f.ins().uextend(I32, code)
        }
    };
    match to {
        Format::Integer => [result; 2],
        Format::Single => [f.ins().bitcast(I32, bits, result); 2],
        Format::Double => {
            let wide = f.ins().bitcast(I64, bits, result);
            split(f, wide)
        }
    }
}

impl Bits for Symbol<'_> {
    fn constant(value: u32) -> Self {
        Constant(value)
    }

    fn alu(self, operation: Alu, other: Self) -> Self {
        use Alu::*;
        match (self, operation, other) {
            (_, Add | Sub | Or | Xor | Left | Right | RightSigned, Constant(0)) | (Constant(0), And, _) => {
                self
            }
            (Constant(0), Add | Or | Xor, _) | (_, And | Below, Constant(0)) => other,
            _ => {
                let write = |f: &mut FuncCursor| {
                    let (a, b) = (self.value(f), other.value(f));
                    [write_alu(f, operation, a, b)]
                };
                Self::derive([self, other], |[a, b]| [a.alu(operation, b)], write)[0]
            }
        }
    }

    fn select(self, chosen: Self, otherwise: Self) -> Self {
        if let Constant(condition) = self {
            return if condition != 0 { chosen } else { otherwise };
        }
        let write = |f: &mut FuncCursor| {
            let [condition, a, b] = [self, chosen, otherwise].map(|symbol| symbol.value(f));
            [f.ins().select(condition, a, b)]
        };
        Self::derive([self, chosen, otherwise], |[condition, a, b]| [condition.select(a, b)], write)[0]
    }

    fn product(signed: bool, a: Self, b: Self) -> [Self; 2] {
        let write = |f: &mut FuncCursor| {
            // The low half is what is waited for, and comes sooner from a multiplication of its own.
            let [narrow, wide] = [[a, b].map(|it| it.value(f)), [a, b].map(|it| it.wide(f, signed))];
            let [low, product] = [narrow, wide].map(|[a, b]| f.ins().imul(a, b));
            [split(f, product)[0], low]
        };
        Self::derive([a, b], |[a, b]| u32::product(signed, a, b), write)
    }

    fn quotient(signed: bool, [high, low]: [Self; 2], divisor: Self) -> [Self; 2] {
        // What compilers write for a plain unsigned division, which then cannot overflow.
        if !signed && high.known() == Some(0) {
            let write = |f: &mut FuncCursor| {
                let (a, b) = (low.value(f), divisor.value(f));
                [f.ins().udiv(a, b)]
            };
            return [high, Self::derive([low, divisor], |[a, b]| [a / b], write)[0]];
        }
        let write = |f: &mut FuncCursor| {
            let (a, b) = (join(f, [high, low]), divisor.wide(f, signed));
            let quotient = if signed { f.ins().sdiv(a, b) } else { f.ins().udiv(a, b) };
            split(f, quotient)
        };
        Self::derive(
            [high, low, divisor],
            |[high, low, divisor]| u32::quotient(signed, [high, low], divisor),
            write,
        )
    }

    fn float(operation: Operation, a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        let fold = |[a0, a1, b0, b1]: [u32; 4]| u32::float(operation, [a0, a1], [b0, b1]);
        let [high, low] = Self::derive([a[0], a[1], b[0], b[1]], fold, |f| write_float(f, operation, [a, b]));
        [high, if operation.to == Format::Double { low } else { Constant(0) }]
    }
}
