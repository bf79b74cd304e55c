//! Trap types.

pub const INSTRUCTION_ACCESS: u8 = 0x01;
pub const ILLEGAL: u8 = 0x02;
pub const PRIVILEGED: u8 = 0x03;
pub const FP_DISABLED: u8 = 0x04;
pub const WINDOW_OVERFLOW: u8 = 0x05;
pub const WINDOW_UNDERFLOW: u8 = 0x06;
pub const UNALIGNED: u8 = 0x07;
pub const FP_EXCEPTION: u8 = 0x08;
pub const DATA_ACCESS: u8 = 0x09;
pub const TAG_OVERFLOW: u8 = 0x0A;
/// Plus the interrupt's level.
pub const INTERRUPT: u8 = 0x10;
pub const COPROCESSOR_DISABLED: u8 = 0x24;
pub const DIVISION_BY_ZERO: u8 = 0x2A;
/// Plus the number that the instruction gives.
pub const SOFTWARE: u8 = 0x80;

pub fn name(trap: u8) -> &'static str {
    match trap {
        INSTRUCTION_ACCESS => "instruction access error",
        ILLEGAL => "illegal instruction",
        PRIVILEGED => "privileged instruction",
        FP_DISABLED => "FPU disabled",
        WINDOW_OVERFLOW => "window overflow",
        WINDOW_UNDERFLOW => "window underflow",
        UNALIGNED => "unaligned address",
        FP_EXCEPTION => "floating-point exception",
        DATA_ACCESS => "data access error",
        TAG_OVERFLOW => "tag overflow",
        0x11..=0x1F => "interrupt",
        COPROCESSOR_DISABLED => "coprocessor disabled",
        DIVISION_BY_ZERO => "division by zero",
        SOFTWARE.. => "trap instruction",
        _ => "unknown trap",
    }
}
