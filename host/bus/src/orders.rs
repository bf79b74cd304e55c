//! What a model puts in its outbox: orders of a code, a target, a length and that many words.

use flatsat_kernel::{Context, Fault, Outbox};

pub(crate) struct Order<'a> {
    pub code: u16,
    pub target: u16,
    pub words: &'a [u16],
}

impl Order<'_> {
    /// Leaves the order for the bus, which refuses one that is too long.
    pub fn post(&self, cx: &mut Context, outbox: Outbox) {
        let words = &self.words[..self.words.len().min(u16::MAX.into())];
        cx.append(outbox, &[self.code, self.target, words.len() as u16]);
        cx.append(outbox, words);
    }
}

/// The outbox may have been filled on another machine, so nothing in it is trusted.
pub(crate) fn not_understood() -> Fault {
    Fault::new("its port sent something that the bus does not understand")
}

pub(crate) fn for_each(
    mut outbox: &[u16],
    mut obey: impl FnMut(Order) -> Result<(), Fault>,
) -> Result<(), Fault> {
    while !outbox.is_empty() {
        let (&[code, target, length], rest) = outbox.split_first_chunk().ok_or_else(not_understood)?;
        let (words, rest) = rest.split_at_checked(length.into()).ok_or_else(not_understood)?;
        obey(Order { code, target, words })?;
        outbox = rest;
    }
    Ok(())
}
