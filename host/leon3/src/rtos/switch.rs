//! A task switch as the list of words that the kernel passes on.

/// Tells these words from any others that a board traces, and is the version of their format.
const TAG: u16 = 0x5401;

/// From now on this task runs; none does if `id` is 0.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Switch {
    pub id: u32,
    pub name: String,
}

impl Switch {
    pub(super) fn to_trace(&self) -> Vec<u16> {
        [TAG, (self.id >> 16) as u16, self.id as u16].into_iter().chain(self.name.encode_utf16()).collect()
    }

    pub fn from_trace(trace: &[u16]) -> Option<Self> {
        let &[TAG, high, low, ref name @ ..] = trace else { return None };
        Some(Self { id: u32::from(high) << 16 | u32::from(low), name: String::from_utf16_lossy(name) })
    }
}
