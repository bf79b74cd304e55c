//! The processor on small programs, under every engine.

mod assemble;
mod engines;
mod instructions;
mod qemu;
