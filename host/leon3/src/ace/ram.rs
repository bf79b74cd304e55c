//! The chip's RAM, and how its 16-bit words lie in the processor's address space.

use flatsat_sparc::Memory;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Bytes from one word to the next: 2 or 4.
    pub stride: u32,
    /// Where the word lies within those bytes.
    pub lane: u32,
    pub base: u32,
    /// A power of two. The chip's addresses wrap at it.
    pub words: u32,
}

pub struct Ram<'a> {
    pub layout: Layout,
    pub memory: &'a mut Memory,
}

impl Ram<'_> {
    fn place(&self, address: u16) -> u32 {
        let Layout { stride, lane, base, words } = self.layout;
        base + (u32::from(address) & (words - 1)) * stride + lane
    }

    pub fn get(&self, address: u16) -> u16 {
        let bytes = self.memory.read(self.place(address), 2).expect("the device has mapped its RAM");
        u16::from_be_bytes([bytes[0], bytes[1]])
    }

    pub fn set(&mut self, address: u16, word: u16) {
        self.set_all(address, &[word]);
    }

    /// Up to 32 words in a row.
    pub fn set_all(&mut self, address: u16, words: &[u16]) {
        let Layout { stride, words: size, .. } = self.layout;
        let fits = (u32::from(address) & (size - 1)) + words.len() as u32 <= size;
        if words.len() > 1 && !(stride == 2 && fits) {
            return (0..).zip(words).for_each(|(index, &word)| self.set(address.wrapping_add(index), word));
        }
        let mut bytes = [[0; 2]; 32];
        bytes.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
        let bytes = bytes[..words.len()].as_flattened();
        self.memory.write(self.place(address), bytes).expect("the device has mapped its RAM");
    }
}

/// `address + step`, within the aligned ring of `size` words that holds `address`.
pub fn advance(address: u16, step: u16, size: u32) -> u16 {
    let within = (size - 1) as u16;
    address & !within | address.wrapping_add(step) & within
}
