//! Reads the operating system's structures, any of which may be corrupt.

use std::ops::Range;

use flatsat_sparc::Memory;

const MAX_NAME_BYTES: u32 = 64;

#[derive(Clone, Copy)]
pub struct Guest<'m>(pub &'m Memory);

impl<'m> Guest<'m> {
    pub fn bytes(self, range: &Range<u32>) -> Option<&'m [u8]> {
        self.0.read(range.start, range.end.checked_sub(range.start)? as usize).ok()
    }

    /// A big-endian number of up to 8 bytes.
    pub fn number(self, base: u32, (offset, bytes): (u32, u32)) -> Result<u64, String> {
        let content = self.0.read(base.wrapping_add(offset), bytes.min(8) as usize);
        let content = content.map_err(|error| format!("{base:#010x} is a bad pointer: {error}"))?;
        Ok(content.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn word(self, base: u32, offset: u32) -> Result<u32, String> {
        self.number(base, (offset, 4)).map(|word| word as u32)
    }

    pub fn words(self, base: u32, offset: u32, into: &mut [u32]) -> Result<(), String> {
        for (index, word) in (0..).zip(into) {
            *word = self.word(base, offset.wrapping_add(4 * index))?;
        }
        Ok(())
    }

    /// Empty if the pointer is null or bad.
    pub fn text(self, address: u32) -> String {
        let bytes = (0..MAX_NAME_BYTES).map_while(|index| self.number(address, (index, 1)).ok());
        printable(bytes.map(|byte| byte as u8).filter(|_| address != 0))
    }
}

/// Up to the first NUL, and harmless on a terminal.
pub fn printable(bytes: impl IntoIterator<Item = u8>) -> String {
    let shown = |byte: u8| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '*' };
    bytes.into_iter().take_while(|&byte| byte != 0).map(shown).collect::<String>().trim_end().into()
}
