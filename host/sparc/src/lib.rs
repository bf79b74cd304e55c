//! A LEON3's processor: SPARC V8 with eight register windows, CASA and an FPU, without MMU or caches.
//!
//! Each instruction's meaning is written once, in `semantics`, over an abstract machine. The
//! interpreter runs that on numbers. The translator runs it on symbols, which yields Cranelift code
//! for what is hot. Translated code handles only the common case: before anything else (a trap, a
//! device, a store to code, the last cycles before a deadline) it returns, there or a few
//! instructions earlier, and the interpreter goes on from the same state. So both give the same state
//! at the same cycle, and translation can happen on another thread without showing in any result.
//!
//! ```
//! use flatsat_sparc::{Cpu, Engine, NoDevices, Stop};
//!
//! let mut cpu = Cpu::new(Engine::Translator)?;
//! cpu.memory.map(0x4000_0000, 0x1000, true)?;
//! // mov 6, %g1; smul %g1, 7, %g1; ta 0
//! cpu.memory.write(0x4000_0000, [0x8210_2006u32, 0x8258_6007, 0x91D0_2000].map(u32::to_be_bytes).as_flattened())?;
//! cpu.state.jump(0x4000_0000);
//! assert_eq!(cpu.run(100, &mut NoDevices), Stop::Halted { trap: 0x80 });
//! assert_eq!((cpu.state.register(1), cpu.state.cycles), (42, 6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod board;
mod changes;
mod coverage;
mod cpu;
mod debug;
mod decode;
mod flags;
mod fpu;
mod interpreter;
mod machine;
mod memory;
mod probes;
mod semantics;
mod state;
mod stored;
mod system;
mod translator;
pub mod trap;
mod word;

pub use coverage::{Count, Counts};
pub use cpu::{Cpu, Devices, Engine, NoDevices, Stop};
pub use debug::{DebugError, Hit, Motion};
pub use decode::SMALL_FRAME_BYTES;
pub use memory::{LINE_BYTES, Memory, MemoryError};
pub use probes::{WatchKind, Watchpoint};
pub use state::{State, WINDOWS};
pub use stored::StoredState;
