//! Register accesses and frames into the SMC91C111.

use flatsat_core::time::Time;
use flatsat_simfe_hal::loopback::LoopbackEthernet;
use flatsat_simfe_hal::port::Ethernet;
use flatsat_simfe_hal::smc91c111::map::{DATA, MMU_COMMAND, POINTER, command};
use flatsat_simfe_hal::smc91c111::{Driver, Registers, Smc91c111};

use crate::{Seeds, steps};

const OWN: [u8; 6] = [2, 0, 0, 0, 0, 1];
/// Registers of any bank, each with its value.
const SET: u8 = 0;
const WRITE: u8 = 1;
const READ: u8 = 2;
const ARRIVE: u8 = 3;
/// Through the driver.
const EXCHANGE: u8 = 4;
const WAIT: u8 = 5;

/// A debugger's peek sees what a read does, and the chip always waits for the future.
pub fn run(input: &[u8]) {
    let (mut driver, mut cable) = (Driver::new(Smc91c111::new(OWN)), LoopbackEthernet::default());
    let mut now = Time::ZERO;
    for step in steps::split(input, 6) {
        match step {
            (SET, bytes) => {
                for &[register, low, high] in bytes.as_chunks().0 {
                    driver.set(register % 0x40, u16::from_le_bytes([low, high]));
                }
            }
            (WRITE, [offset, bytes @ ..]) => driver.registers.write(*offset, &bytes[..bytes.len().min(4)]),
            (READ, &[offset, length, ..]) => {
                let [mut peeked, mut read] = [(); 2].map(|()| vec![0; usize::from(length % 5)]);
                driver.registers.peek(offset, &mut peeked);
                driver.registers.read(offset, &mut read);
                assert_eq!(peeked, read);
            }
            (ARRIVE, frame) => _ = cable.send(frame),
            (EXCHANGE, frame) => _ = (driver.send(frame), driver.receive()),
            (_, bytes) => now += Time::from_micros(steps::amount(bytes)),
        }
        driver.registers.poll(now, &mut cable);
        assert!(driver.registers.due().is_none_or(|due| due > now));
    }
}

pub fn seeds() -> Seeds {
    let frame = OWN.repeat(11);
    let by_hand =
        [MMU_COMMAND, command::ALLOCATE, 0, POINTER, 2, 0x40, DATA, 70, 0, MMU_COMMAND, command::ENQUEUE, 0];
    vec![
        steps::join(&[
            (ARRIVE, &frame),
            (WAIT, &[99]),
            (EXCHANGE, &frame),
            (WAIT, &[99]),
            (EXCHANGE, &frame),
        ]),
        steps::join(&[(SET, &by_hand), (WAIT, &[99]), (WRITE, &[14, 1, 0]), (READ, &[8, 4])]),
    ]
}
