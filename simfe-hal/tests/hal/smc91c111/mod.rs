//! The Ethernet controller's model and driver.

mod fuzz;
mod qemu;

use std::collections::VecDeque;

use flatsat_core::time::Time;
use flatsat_simfe_hal::loopback::LoopbackEthernet;
use flatsat_simfe_hal::port::{Ethernet, EthernetError, Frame};
use flatsat_simfe_hal::smc91c111::map::*;
use flatsat_simfe_hal::smc91c111::{Counts, Driver, Registers, Smc91c111};
use proptest::test_runner::{Config, RngSeed};

const OWN: [u8; 6] = [0x52, 0x54, 0x00, 0x12, 0x34, 0x56];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(91111), failure_persistence: None, ..Config::default() }
}

fn frame(destination: [u8; 6], length: usize) -> Vec<u8> {
    destination.into_iter().chain((0..=250).cycle()).take(length).collect()
}

#[derive(Clone, Default)]
struct Cable {
    incoming: VecDeque<Frame>,
    outgoing: Vec<Vec<u8>>,
}

impl Ethernet for Cable {
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError> {
        EthernetError::check(frame).map(|()| self.outgoing.push(frame.to_vec()))
    }

    fn receive(&mut self) -> Option<Frame> {
        self.incoming.pop_front()
    }
}

/// A chip whose clock jumps ahead after each write, until all is sent.
struct Hasty {
    chip: Smc91c111,
    cable: Cable,
    now: Time,
}

impl Hasty {
    fn driver() -> Driver<Self> {
        Driver::new(Self { chip: Smc91c111::new(OWN), cable: Cable::default(), now: Time::ZERO })
    }

    fn bring(&mut self, frame: &[u8]) {
        self.cable.incoming.push_back(Frame::from_slice(frame).unwrap());
        self.settle();
    }

    fn settle(&mut self) {
        self.chip.poll(self.now, &mut self.cable);
        while let Some(due) = self.chip.due() {
            self.now = due;
            self.chip.poll(due, &mut self.cable);
        }
    }
}

impl Registers for Hasty {
    fn read(&mut self, offset: u8, bytes: &mut [u8]) {
        self.chip.read(offset, bytes);
    }

    fn write(&mut self, offset: u8, bytes: &[u8]) {
        self.chip.write(offset, bytes);
        self.settle();
    }
}

/// The whole packet at the head of the receive FIFO, which stays there.
fn received_packet(driver: &mut Driver<impl Registers>) -> Vec<u8> {
    driver.set(POINTER, 0xE000);
    let header = [driver.get(DATA), driver.get(DATA)];
    let mut packet: Vec<u8> = header.into_iter().flat_map(u16::to_le_bytes).collect();
    packet.resize(header[1].into(), 0);
    packet[4..].chunks_mut(4).for_each(|word| driver.registers.read(8, word));
    packet
}

#[test]
fn a_frame_goes_round_a_loopback_port_in_its_wire_time() {
    let (mut driver, mut cable) = (Driver::new(Smc91c111::new(OWN)), LoopbackEthernet::default());
    driver.send(&frame(OWN, 15)).unwrap();
    driver.send(&frame(OWN, 1514)).unwrap();
    for (nanos, received) in [(0, 0), (6719, 0), (6720, 1), (129_759, 1), (129_760, 2)] {
        driver.registers.poll(Time::from_nanos(nanos), &mut cable);
        assert_eq!(driver.registers.counts().received, received, "at {nanos} ns");
    }
    assert_eq!(driver.receive().unwrap()[..], [frame(OWN, 15), vec![0; 45]].concat());
    assert_eq!(driver.receive().unwrap()[..], frame(OWN, 1514));
    assert_eq!((driver.receive(), driver.get(MEMORY_INFORMATION)), (None, 0x0404));
}

#[test]
fn ports_refuse_impossible_frames_and_say_when_they_are_full() {
    let ports: [&mut dyn Ethernet; 2] =
        [&mut LoopbackEthernet::default(), &mut Driver::new(Smc91c111::new(OWN))];
    for port in ports {
        for length in [0, 13, 1519] {
            assert_eq!(port.send(&frame(OWN, length)), Err(EthernetError::Length(length)));
        }
        let results = [(); 5].map(|()| port.send(&frame(OWN, 60)));
        assert_eq!(results, [Ok(()), Ok(()), Ok(()), Ok(()), Err(EthernetError::Full)]);
    }
}

#[test]
fn the_filter_takes_its_own_address_broadcasts_and_listed_groups() {
    // Each group's bit is the one that Linux's smc91x driver would set.
    let groups =
        [(0xED, 0), (0x0D, 16), (0x01, 39), (0x2F, 63)].map(|(first, bit)| ([first, 0, 0, 0, 0, 0], bit));
    let (mut driver, stranger) = (Hasty::driver(), [2, 0, 0, 0, 0, 9]);
    let status = |driver: &mut Driver<Hasty>, destination| {
        driver.registers.bring(&frame(destination, 60));
        let status = (driver.get(FIFOS) < 0x8000).then(|| received_packet(driver));
        driver.receive();
        status.map(|packet| u16::from_le_bytes([packet[0], packet[1]]))
    };
    assert_eq!([OWN, [0xFF; 6], stranger].map(|to| status(&mut driver, to)), [Some(0), Some(0x4000), None]);
    for (group, bit) in groups {
        assert_eq!(status(&mut driver, group), None);
        driver.set(MULTICAST + bit / 16 * 2, 1 << (bit % 16));
        assert_eq!(status(&mut driver, group), Some(1 | u16::from(bit) << 1));
    }
    driver.set(RECEIVE_CONTROL, 0x0304);
    assert_eq!([[3; 6], stranger].map(|to| status(&mut driver, to).is_some()), [true, false]);
    driver.set(RECEIVE_CONTROL, 0x0302);
    assert_eq!(status(&mut driver, stranger), Some(0));
    assert_eq!(driver.registers.chip.counts().dropped, 0);
}

#[test]
fn a_fifth_frame_overruns_and_a_waiting_allocation_gets_the_next_free_page() {
    let mut driver = Hasty::driver();
    driver.set(INTERRUPT, 0x1004);
    for count in 1..=5 {
        driver.registers.bring(&frame(OWN, 60));
        assert_eq!(driver.registers.chip.is_interrupting(), count == 5);
    }
    assert_eq!(driver.send(&frame(OWN, 60)), Err(EthernetError::Full));
    driver.set(INTERRUPT, 0x0810);
    assert_eq!(driver.get(INTERRUPT), 0x0801);
    driver.receive().unwrap();
    assert_eq!(driver.get(INTERRUPT), 0x0809);
    driver.send(&frame(OWN, 60)).unwrap();
    assert_eq!(driver.registers.chip.counts(), Counts { sent: 1, received: 4, dropped: 1 });
}

#[test]
fn loopback_keeps_frames_off_the_cable_and_shows_their_crc() {
    let mut driver = Hasty::driver();
    driver.set(RECEIVE_CONTROL, 0x0102);
    driver.set(TRANSMIT_CONTROL, 0x2001);
    // The CRC is as zlib computes it.
    driver.send(b"123456789abcdef").unwrap();
    let packet = received_packet(&mut driver);
    assert_eq!((packet[1], packet[2]), (0x14, 24), "odd and short");
    assert_eq!(packet[4..], [&b"123456789abcdef"[..], &0xA2B4_FD62_u32.to_le_bytes(), &[0x60]].concat());
    assert!(driver.registers.cable.outgoing.is_empty());
}

#[test]
fn a_wrong_crc_from_software_loses_the_frame_unless_bad_ones_are_kept() {
    let mut driver = Hasty::driver();
    driver.set(TRANSMIT_CONTROL, 0x0101);
    driver.send(&[&b"123456789abcdef"[..], &0xA2B4_FD62_u32.to_le_bytes()].concat()).unwrap();
    driver.send(&frame(OWN, 64)).unwrap();
    assert_eq!(driver.registers.cable.outgoing, [b"123456789abcdef"]);
    driver.set(TRANSMIT_CONTROL, 0x0103);
    driver.send(&frame(OWN, 64)).unwrap();
    driver.set(CONTROL, 0x4800);
    driver.send(&frame(OWN, 64)).unwrap();
    assert_eq!(received_packet(&mut driver)[..2], [0x00, 0x20]);
    assert_eq!(driver.registers.chip.counts(), Counts { sent: 3, received: 1, dropped: 2 });
}

/// Clocks one MDIO frame, and returns the 16 bits seen while its data passed.
fn mdio(driver: &mut Driver<Hasty>, phy: u32, register: u32, value: Option<u16>) -> u16 {
    let operation = value.map_or(0x6000_0000, |value| 0x5002_0000 | u32::from(value));
    let bits = u64::MAX << 32 | u64::from(operation | phy << 23 | register << 18);
    (0..64).rev().fold(0, |seen, place| {
        let pins = if value.is_some() || place >= 18 { 8 | (bits >> place & 1) as u16 } else { 0 };
        driver.set(MANAGEMENT, pins);
        let level = driver.get(MANAGEMENT) >> 1 & 1;
        driver.set(MANAGEMENT, pins | 4);
        seen << 1 | level
    })
}

#[test]
fn the_phy_answers_at_address_zero_and_its_reset_clears_itself() {
    let driver = &mut Hasty::driver();
    assert_eq!([2, 3, 18].map(|register| mdio(driver, 0, register, None)), [0x0016, 0xF841, 0x00C0]);
    assert_eq!(mdio(driver, 0, 1, None) & 0x24, 0x24);
    assert_eq!(mdio(driver, 1, 2, None), 0);
    mdio(driver, 0, 0, Some(0x4000));
    mdio(driver, 1, 0, Some(0));
    driver.send(&frame(OWN, 60)).unwrap();
    assert_eq!(driver.receive().unwrap()[..], frame(OWN, 60));
    mdio(driver, 0, 0, Some(0x8000));
    assert_eq!(mdio(driver, 0, 0, None), 0x3000);
}

#[test]
fn the_address_outlasts_a_soft_reset_but_not_a_reload() {
    let mut driver = Hasty::driver();
    driver.set(ADDRESS, 0x0102);
    driver.set(RECEIVE_CONTROL, 0x8000);
    assert_eq!([TRANSMIT_CONTROL, ADDRESS].map(|register| driver.get(register)), [0, 0x0102]);
    driver.set(CONTROL, 2);
    assert_eq!([CONTROL, ADDRESS].map(|register| driver.get(register)), [0, 0x5452]);
}
