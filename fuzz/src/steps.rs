//! An input as a list of steps. Each is a kind, a length in two bytes, and that many bytes.

/// Longer than any frame.
const LENGTH_MASK: usize = 0x7FF;

/// Gives each step's kind, which is below `kinds`, and its bytes.
pub fn split(mut input: &[u8], kinds: u8) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, low, high], rest) = input.split_first_chunk()?;
        let length = usize::from(u16::from_le_bytes([low, high])) & LENGTH_MASK;
        let bytes;
        (bytes, input) = rest.split_at(length.min(rest.len()));
        Some((kind % kinds, bytes))
    })
}

pub fn join(steps: &[(u8, &[u8])]) -> Vec<u8> {
    let step =
        |&(kind, bytes): &(u8, &[u8])| [&[kind][..], &(bytes.len() as u16).to_le_bytes(), bytes].concat();
    steps.iter().flat_map(step).collect()
}

/// The number in a step's first byte.
pub fn amount(bytes: &[u8]) -> u64 {
    bytes.first().map_or(0, |&byte| byte.into())
}
