//! Instruction words, taken apart once.

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $name,)*
        }

        impl Op {
            /// Calls `with` on the operation of this number. Where `with` is inlined, each operation
            /// gets a copy that knows it, so the interpreter makes one jump for each instruction.
            #[inline(always)]
            pub fn specialise<T>(number: u8, mut with: impl FnMut(Self) -> T) -> T {
                match number {
                    $(number if number == Self::$name as u8 => with(Self::$name),)*
                    _ => with(Self::Undecoded),
                }
            }
        }
    };
}

operations! {
    /// Zero, as in a table that nothing has written.
    Undecoded,
    /// Left to [`system`](crate::system), with the instruction word as `immediate`.
    System,
    Add, And, Or, Xor, Sub, AndN, OrN, XNor, AddX, UMul, SMul, SubX, UDiv, SDiv,
    AddCc, AndCc, OrCc, XorCc, SubCc, AndNCc, OrNCc, XNorCc, AddXCc, UMulCc, SMulCc, SubXCc, UDivCc, SDivCc,
    TAddCc, TSubCc, TAddCcTv, TSubCcTv, MulSCc, Sll, Srl, Sra,
    RdY, RdPsr, RdWim, RdTbr, WrY, WrPsr, WrWim, WrTbr,
    /// Branches have their condition and annul bit in `rd`, and their target as `immediate`.
    Branch, FBranch, BranchAlways, Call, Jmpl, Rett, Ticc, Save, Restore,
    Ld, Ldub, Lduh, Ldd, St, Stb, Sth, Std, Ldsb, Ldsh, Ldstub, Swap, Ldf, Lddf, Stf, Stdf,
    FMovs, FNegs, FAbss, FSqrts, FSqrtd, FAdds, FAddd, FSubs, FSubd, FMuls, FMuld, FDivs, FDivd, FsMuld,
    FiTos, FdTos, FiTod, FsTod, FsToi, FdToi, FCmps, FCmpd, FCmpEs, FCmpEd,
}

/// A frame up to this size is never compared with the stack's limit.
pub const SMALL_FRAME_BYTES: u32 = 256;

/// For entering a trap, in place of the instruction that caused it.
pub const TRAP_CYCLES: u32 = 4;

impl Op {
    pub fn numbered(number: u8) -> Self {
        Self::specialise(number, |op| op)
    }

    /// With memory that has no wait states.
    #[inline(always)]
    pub const fn cycles(self) -> u32 {
        use Op::*;
        match self {
            Ld | Ldub | Lduh | Ldsb | Ldsh | Ldf | Jmpl | Rett => 2,
            Ldd | Lddf | St | Stb | Sth | Stf => 3,
            Std | Stdf | Ldstub | Swap => 4,
            FAdds | FAddd | FSubs | FSubd | FCmps | FCmpd | FCmpEs | FCmpEd => 4,
            FiTos | FdTos | FiTod | FsTod | FsToi | FdToi => 4,
            UMul | SMul | UMulCc | SMulCc | FMuls => 5,
            FMuld | FsMuld => 9,
            FDivs => 20,
            UDiv | SDiv | UDivCc | SDivCc | FDivd => 35,
            FSqrts => 37,
            FSqrtd => 65,
            _ => 1,
        }
    }
}

/// The second operand is `rs2` plus `immediate`, of which one is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    pub immediate: u32,
}

/// The fields of an instruction word of format 3.
pub struct Fields {
    pub op3: u32,
    pub has_immediate: bool,
    pub asi: u32,
    /// With [`Op::System`].
    pub operands: Instruction,
}

impl Fields {
    pub fn of(word: u32) -> Self {
        let (has_immediate, register) = (word >> 13 & 1 != 0, |shift: u32| (word >> shift & 31) as u8);
        let (rs2, immediate) =
            if has_immediate { (0, ((word << 19) as i32 >> 19) as u32) } else { (register(0), 0) };
        let operands = Instruction { op: Op::System, rd: register(25), rs1: register(14), rs2, immediate };
        Self { op3: word >> 19 & 63, has_immediate, asi: word >> 5 & 255, operands }
    }
}

impl Instruction {
    const NOP: Self = Self { op: Op::Or, rd: 0, rs1: 0, rs2: 0, immediate: 0 };

    pub fn decode(word: u32, pc: u32) -> Self {
        let Fields { op3, operands, .. } = Fields::of(word);
        let (rd, with) = (operands.rd, |op: Option<Op>| op.map(|op| Self { op, ..operands }));
        let jump = |op, offset: u32| Some(Self { op, rd, immediate: pc.wrapping_add(offset), ..Self::NOP });
        let branch = |op| {
            jump(
                if rd & 15 == 8 && op == Op::Branch { Op::BranchAlways } else { op },
                ((word << 10) as i32 >> 8) as u32,
            )
        };
        let decoded = match (word >> 30, word >> 22 & 7) {
            (0, 2) => branch(Op::Branch),
            (0, 6) => branch(Op::FBranch),
            (0, 4) => Some(Self { rd, immediate: word << 10, ..Self::NOP }),
            (0, _) => None,
            (1, _) => jump(Op::Call, word << 2),
            (2, _) if op3 == 0x34 || op3 == 0x35 => floating(op3, word >> 5 & 511).map(|op| Self {
                op,
                rs2: (word & 31) as u8,
                immediate: 0,
                ..operands
            }),
            // FLUSH and STBAR: stores take effect at once, on code too.
            (2, _) if op3 == 0x3B || op3 == 0x28 && operands.rs1 == 15 && rd == 0 => Some(Self::NOP),
            (2, _) if large_frame(op3, operands).is_some() => None,
            (2, _) => with(arithmetic(op3, operands)),
            _ => with(memory(op3, rd)),
        };
        decoded.unwrap_or(Self { op: Op::System, immediate: word, ..Self::NOP })
    }

    pub fn pack(self) -> u64 {
        u64::from(self.immediate) << 32
            | u64::from(u32::from_le_bytes([self.op as u8, self.rd, self.rs1, self.rs2]))
    }

    #[inline(always)]
    pub fn unpack(op: Op, packed: u64) -> Self {
        let [_, rd, rs1, rs2] = (packed as u32).to_le_bytes();
        Self { op, rd, rs1, rs2, immediate: (packed >> 32) as u32 }
    }
}

/// The operation, if it may lower `%sp` by more than [`SMALL_FRAME_BYTES`].
pub fn large_frame(op3: u32, operands: Instruction) -> Option<Op> {
    let op = arithmetic(op3, operands).filter(|op| matches!(op, Op::Save | Op::Add | Op::Sub))?;
    let lowered = if op == Op::Sub { operands.immediate } else { operands.immediate.wrapping_neg() };
    let is_large = operands.rs2 != 0 || lowered as i32 > SMALL_FRAME_BYTES as i32;
    (operands.rd == 14 && is_large).then_some(op)
}

#[rustfmt::skip]
fn arithmetic(op3: u32, Instruction { rd, rs1, .. }: Instruction) -> Option<Op> {
    use Op::*;
    Some(match op3 {
        0x00 => Add, 0x01 => And, 0x02 => Or, 0x03 => Xor, 0x04 => Sub, 0x05 => AndN, 0x06 => OrN, 0x07 => XNor,
        0x08 => AddX, 0x0A => UMul, 0x0B => SMul, 0x0C => SubX, 0x0E => UDiv, 0x0F => SDiv,
        0x10 => AddCc, 0x11 => AndCc, 0x12 => OrCc, 0x13 => XorCc, 0x14 => SubCc, 0x15 => AndNCc, 0x16 => OrNCc,
        0x17 => XNorCc, 0x18 => AddXCc, 0x1A => UMulCc, 0x1B => SMulCc, 0x1C => SubXCc, 0x1E => UDivCc, 0x1F => SDivCc,
        0x20 => TAddCc, 0x21 => TSubCc, 0x22 => TAddCcTv, 0x23 => TSubCcTv, 0x24 => MulSCc,
        0x25 => Sll, 0x26 => Srl, 0x27 => Sra,
        0x28 if rs1 == 0 => RdY, 0x29 => RdPsr, 0x2A => RdWim, 0x2B => RdTbr,
        0x30 if rd == 0 => WrY, 0x31 => WrPsr, 0x32 => WrWim, 0x33 => WrTbr,
        0x38 => Jmpl, 0x39 => Rett, 0x3A => Ticc, 0x3C => Save, 0x3D => Restore,
        _ => return None,
    })
}

#[rustfmt::skip]
pub fn memory(op3: u32, rd: u8) -> Option<Op> {
    use Op::*;
    let even = rd.is_multiple_of(2);
    Some(match op3 {
        0x00 => Ld, 0x01 => Ldub, 0x02 => Lduh, 0x03 if even => Ldd, 0x04 => St, 0x05 => Stb, 0x06 => Sth,
        0x07 if even => Std, 0x09 => Ldsb, 0x0A => Ldsh, 0x0D => Ldstub, 0x0F => Swap,
        0x20 => Ldf, 0x23 => Lddf, 0x24 => Stf, 0x27 => Stdf,
        _ => return None,
    })
}

#[rustfmt::skip]
fn floating(op3: u32, opf: u32) -> Option<Op> {
    use Op::*;
    Some(match (op3 & 1) << 9 | opf {
        0x001 => FMovs, 0x005 => FNegs, 0x009 => FAbss, 0x029 => FSqrts, 0x02A => FSqrtd,
        0x041 => FAdds, 0x042 => FAddd, 0x045 => FSubs, 0x046 => FSubd, 0x049 => FMuls, 0x04A => FMuld,
        0x04D => FDivs, 0x04E => FDivd, 0x069 => FsMuld,
        0x0C4 => FiTos, 0x0C6 => FdTos, 0x0C8 => FiTod, 0x0C9 => FsTod, 0x0D1 => FsToi, 0x0D2 => FdToi,
        0x251 => FCmps, 0x252 => FCmpd, 0x255 => FCmpEs, 0x256 => FCmpEd,
        _ => return None,
    })
}
