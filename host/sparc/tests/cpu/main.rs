//! The processor on small programs, under every engine.

mod assemble;
mod coverage;
mod debugging;
mod engines;
mod frames;
mod instructions;
mod qemu;
