//! A queue of bytes that can be read and written as slices.

pub(super) struct Queue<const N: usize> {
    bytes: [u8; N],
    from: usize,
    to: usize,
}

impl<const N: usize> Queue<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], from: 0, to: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.from..self.to]
    }

    pub fn len(&self) -> usize {
        self.to - self.from
    }

    pub fn room(&self) -> usize {
        N - self.len()
    }

    pub fn consume(&mut self, count: usize) {
        self.from = (self.from + count).min(self.to);
    }

    /// Lets `fill` write into all the room that there is, and keeps as many bytes as it says.
    pub fn fill(&mut self, fill: &mut dyn FnMut(&mut [u8]) -> Option<usize>) -> bool {
        if self.from > 0 {
            self.bytes.copy_within(self.from..self.to, 0);
            (self.from, self.to) = (0, self.len());
        }
        fill(&mut self.bytes[self.to..]).inspect(|count| self.to += count).is_some()
    }
}
