//! Executable memory, which is never writable at the same time.

use std::io;

use memmap2::Mmap;

use super::Exit;
use crate::memory::{Memory, reserve};
use crate::state::State;

const BYTES: usize = 256 << 20;
const ALIGNMENT: usize = 32;

/// The gateway, and then translations.
pub struct Arena {
    mapping: Mmap,
    used: usize,
}

impl Arena {
    pub fn new(gateway: &[u8]) -> io::Result<Self> {
        let mapping = reserve(BYTES)?.make_exec()?;
        // Code is dense, and much of it would otherwise miss the instruction TLB.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let empty = Self { mapping, used: 0 };
        Ok(empty.add([gateway])?.0)
    }

    /// Gives each piece's address. After an error the arena is gone, and all its code with it.
    pub fn add<'a>(self, pieces: impl IntoIterator<Item = &'a [u8]>) -> io::Result<(Self, Vec<u64>)> {
        let (mut mapping, mut used, mut addresses) = (self.mapping.make_mut()?, self.used, Vec::new());
        for piece in pieces {
            let room = mapping.get_mut(used..used + piece.len()).ok_or(io::ErrorKind::OutOfMemory)?;
            room.copy_from_slice(piece);
            addresses.push(room.as_ptr() as u64);
            used = (used + piece.len()).next_multiple_of(ALIGNMENT);
        }
        Ok((Self { mapping: mapping.make_exec()?, used }, addresses))
    }

    /// # Safety
    /// `code`, and every code address in the table of entries that the compiler was given, must be a
    /// translation in this arena, and that table must still exist.
    #[expect(unsafe_code, reason = "runs translated code")]
    pub unsafe fn call(&self, code: u64, state: &mut State, memory: &mut Memory, budget: i64) -> Exit {
        type Gateway = unsafe extern "C" fn(*mut State, *mut u8, i64, u64) -> Exit;
        // SAFETY: the arena starts with a gateway of this type. A translation touches only `State`, at
        // fixed offsets or in the window that a CWP below 8 selects; the guest's mapping, at aligned
        // 32-bit offsets; and the table of entries, at twice a 32-bit PC.
        unsafe {
            std::mem::transmute::<*const u8, Gateway>(self.mapping.as_ptr())(
                state,
                memory.mapping.as_mut_ptr(),
                budget,
                code,
            )
        }
    }
}
