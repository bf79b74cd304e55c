//! The defmt log, on the second UART. Only the main loop writes it, and the fault handler that ends that loop.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;

use crate::clock;
use crate::uart::LOG;

const BAUD: u32 = 115_200;

defmt::timestamp!("{=u64:us}", clock::now().as_nanos() / 1000);

/// `flatsat-node BOARD HASH` between zero bytes. The host reads it from the image, to refuse one for another
/// board, and from the log, to choose the image that can decode it.
pub type Identity = [u8; 40];

pub const fn identity(board: &str) -> Identity {
    let hash = match option_env!("FLATSAT_SOURCES") {
        Some(hash) => hash,
        None => "unhashed",
    };
    let parts = ["\0flatsat-node ", board, " ", hash, "\0"];
    let mut identity = [0; _];
    let (mut rest, mut index) = (identity.as_mut_slice(), 0);
    while index < parts.len() {
        let (place, after) = rest.split_at_mut(parts[index].len());
        place.copy_from_slice(parts[index].as_bytes());
        (rest, index) = (after, index + 1);
    }
    identity
}

pub(crate) fn start(identity: &Identity) {
    LOG.start(BAUD);
    LOG.send_all(identity);
}

#[defmt::global_logger]
struct Logger;

struct Shared(UnsafeCell<defmt::Encoder>);

// SAFETY: no interrupt handler logs and returns, so there is one user at a time.
unsafe impl Sync for Shared {}

static ENCODER: Shared = Shared(UnsafeCell::new(defmt::Encoder::new()));

fn encode(step: impl FnOnce(&mut defmt::Encoder)) {
    // SAFETY: as for `Sync`; and no step logs.
    step(unsafe { &mut *ENCODER.0.get() });
}

/// Ends whatever frame a fault has interrupted.
pub(crate) fn restart() {
    encode(|encoder| *encoder = defmt::Encoder::new());
}

// SAFETY: with one user there is nothing to lock, and so the host link's interrupt is never held up.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        encode(|encoder| encoder.start_frame(|bytes| LOG.send_all(bytes)));
    }

    unsafe fn write(bytes: &[u8]) {
        encode(|encoder| encoder.write(bytes, |bytes| LOG.send_all(bytes)));
    }

    unsafe fn release() {
        encode(|encoder| encoder.end_frame(|bytes| LOG.send_all(bytes)));
    }

    unsafe fn flush() {
        LOG.drain();
    }
}
