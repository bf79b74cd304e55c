//! The same operations on our chip and on QEMU's, which is driven through qtest.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const BASE_ADDRESS: u32 = 0x1001_0000;
/// The raw inputs of the board's secondary interrupt controller, and the chip's among them.
const PIN: (u32, u64) = (0x1000_3004, 1 << 25);
const PATIENCE: Duration = Duration::from_secs(60);

/// The bits that are left out of the comparison, and why.
const DIFFERENCES: [(u8, u16, &str); 8] = [
    (TRANSMIT_STATUS, 0x0049, "QEMU does not show the last frame's status"),
    (MEMORY_INFORMATION, 0xFF00, "QEMU counts taken pages, not free ones"),
    (PHY_CONTROL, 0xFFFF, "QEMU has no PHY"),
    (BASE, 0xFFFF, "QEMU has no base register"),
    (PACKET_NUMBER, 0x8000, "QEMU's allocation result starts as a success"),
    (INTERRUPT, 0x0004, "QEMU raises the empty queue's interrupt again at once"),
    (MANAGEMENT, 0x000F, "QEMU has no PHY"),
    (MULTICAST, 0xFFFF, "QEMU has no multicast table"),
];

struct Qemu {
    process: Child,
    qtest: BufReader<UnixStream>,
    /// Its only network: frames, each after its length.
    cable: UnixStream,
}

impl Qemu {
    fn start() -> Option<Self> {
        if Command::new("qemu-system-arm").arg("--version").output().is_err() {
            // `cargo xtask test` provides the tools, and sets this variable.
            assert!(std::env::var_os("FLATSAT_TEST_PYTHON").is_none(), "qemu-system-arm is not on PATH");
            eprintln!("skipped: qemu-system-arm is not on PATH; run `cargo xtask test`");
            return None;
        }
        let (cable, far_end) = UnixStream::pair().unwrap();
        let (qtest, far_qtest) = UnixStream::pair().unwrap();
        // A stopped machine takes no frames, so the loader gives the processor a loop that sleeps.
        let arguments = "-M versatilepb -display none -nodefaults -audiodev none,id=mute -global pl041.audiodev=mute \
            -device loader,addr=0,data=0xEAFFFFFDEE070F90,data-len=8 \
            -chardev socket,id=qtest,fd=0 -qtest chardev:qtest -qtest-log none -nic socket,fd=1,model=smc91c111";
        let mut command = Command::new("qemu-system-arm");
        command
            .args(arguments.split_whitespace())
            .stdin(OwnedFd::from(far_qtest))
            .stdout(OwnedFd::from(far_end));
        [&cable, &qtest].iter().for_each(|socket| socket.set_read_timeout(Some(PATIENCE)).unwrap());
        Some(Self { process: command.spawn().unwrap(), qtest: BufReader::new(qtest), cable })
    }

    fn ask(&mut self, request: String) -> u64 {
        let mut answer = String::new();
        self.qtest.get_mut().write_all((request + "\n").as_bytes()).unwrap();
        self.qtest.read_line(&mut answer).unwrap();
        let value = answer.trim().strip_prefix("OK").unwrap_or_else(|| panic!("QEMU said {answer:?}"));
        value.strip_prefix(" 0x").map_or(0, |digits| u64::from_str_radix(digits, 16).unwrap())
    }

    fn next_frame(&mut self) -> Vec<u8> {
        let mut length = [0; 4];
        self.cable.read_exact(&mut length).unwrap();
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.cable.read_exact(&mut frame).unwrap();
        frame
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn place(offset: u8, bytes: &[u8]) -> String {
    format!("{} {:#x}", ["b", "w", "l"][bytes.len() / 2], BASE_ADDRESS + u32::from(offset))
}

impl Registers for Qemu {
    fn read(&mut self, offset: u8, bytes: &mut [u8]) {
        let value = self.ask(format!("read{}", place(offset, bytes)));
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
    }

    fn write(&mut self, offset: u8, bytes: &[u8]) {
        let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
        self.ask(format!("write{} {value:#x}", place(offset, bytes)));
    }
}

/// Every write goes to both chips, and every read must agree.
struct Pair {
    ours: Hasty,
    qemu: Qemu,
    bank: u8,
}

impl Registers for Pair {
    fn read(&mut self, offset: u8, bytes: &mut [u8]) {
        let mut theirs = bytes.to_vec();
        self.ours.read(offset, bytes);
        self.qemu.read(offset, &mut theirs);
        for ((at, ours), theirs) in (self.bank << 4 | offset..).zip(bytes).zip(theirs) {
            let known = DIFFERENCES.iter().find(|known| known.0 == at & !1).map_or(0, |known| known.1);
            let compared = !known.to_le_bytes()[usize::from(at & 1)];
            assert_eq!(*ours & compared, theirs & compared, "byte {at:#04x} of the map");
            if at == MEMORY_INFORMATION + 1 {
                assert_eq!(*ours, 4 - theirs, "free pages");
            }
        }
    }

    fn write(&mut self, offset: u8, bytes: &[u8]) {
        self.ours.write(offset, bytes);
        self.qemu.write(offset, bytes);
        self.bank = if offset == BANK_SELECT { bytes[0] } else { self.bank };
        for mut frame in self.ours.cable.outgoing.drain(..) {
            // QEMU pads to 64 bytes, not 60.
            frame.resize(frame.len().max(64), 0);
            assert_eq!(frame, self.qemu.next_frame());
        }
    }
}

#[derive(Clone, Debug)]
enum Operation {
    Set(u8, u16),
    Send(usize),
    Arrive(usize),
    Receive,
    /// Pops the receive FIFO, and frees the page by its number.
    Discard,
    /// Frees the oldest packet that was sent, and acknowledges it.
    Reap,
    /// Writes and reads a packet's memory: the pointer, the first lane, and the bytes.
    Scribble(u16, u8, Vec<u8>),
    Reset,
}

fn operation() -> impl Strategy<Value = Operation> {
    let set = |register, bits| any::<u16>().prop_map(move |value| Operation::Set(register, value & bits));
    let scribble = (0..0x7F0u16, any::<bool>(), 0..4u8, 0..3u8, any::<[u8; 4]>());
    prop_oneof![
        1 => set(GENERAL, 0xFFFF),
        1 => set(EARLY_RECEIVE, 0xFFFF),
        1 => set(PHY_CONTROL, 0xFFFF),
        1 => set(MULTICAST, 0xFFFF),
        2 => set(CONTROL, 0xFFFC),
        2 => set(INTERRUPT, 0xFBFD),
        5 => prop_oneof![8 => 14..130usize, 1 => 1510..=1518usize].prop_map(Operation::Send),
        // QEMU pads what it receives to 64 bytes, and calls a frame long only above 1518.
        5 => prop_oneof![8 => 64..130usize, 1 => 1510..=1514usize].prop_map(Operation::Arrive),
        4 => Just(Operation::Receive),
        2 => Just(Operation::Discard),
        5 => Just(Operation::Reap),
        4 => scribble.prop_map(|(offset, increments, lane, size, bytes)| {
            Operation::Scribble(offset | u16::from(increments) << 14, lane >> size << size, bytes[..1 << size].into())
        }),
        1 => Just(Operation::Reset),
    ]
}

fn compare_registers(driver: &mut Driver<Pair>) {
    for register in (0..0x40).step_by(2).filter(|register| !(DATA..DATA_END).contains(register)) {
        driver.get(register);
    }
    let Pair { ours, qemu, .. } = &mut driver.registers;
    assert_eq!(ours.chip.is_interrupting(), qemu.ask(format!("readl {:#x}", PIN.0)) & PIN.1 != 0);
}

fn arrive(driver: &mut Driver<Pair>, frame: &[u8]) {
    let taken = |qemu: &mut Qemu| qemu.ask(format!("readb {:#x}", BASE_ADDRESS + 9));
    driver.get(MEMORY_INFORMATION);
    let Pair { ours, qemu, .. } = &mut driver.registers;
    let (before, start) = (taken(qemu), Instant::now());
    ours.bring(frame);
    qemu.cable.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat()).unwrap();
    while taken(qemu) == before {
        assert!(start.elapsed() < PATIENCE, "QEMU did not take the frame");
    }
}

fn apply(mut driver: Driver<Pair>, operation: Operation) -> Driver<Pair> {
    let [sent, received] = driver.get(FIFOS).to_le_bytes();
    let has_room = driver.get(MEMORY_INFORMATION) > 0xFF;
    let release = |driver: &mut Driver<Pair>, number: u8| {
        driver.set(PACKET_NUMBER, number.into());
        driver.set(MMU_COMMAND, command::RELEASE.into());
    };
    match operation {
        Operation::Set(register, value) => driver.set(register, value),
        Operation::Send(length) => drop(driver.send(&frame(OWN, length))),
        // QEMU holds a frame back until there is room, where the chip loses it.
        Operation::Arrive(length) if has_room => arrive(&mut driver, &frame(OWN, length)),
        Operation::Receive if received != NO_PACKET => {
            received_packet(&mut driver);
            driver.receive().unwrap();
        }
        Operation::Discard if received != NO_PACKET => {
            driver.set(MMU_COMMAND, command::REMOVE.into());
            release(&mut driver, received);
        }
        Operation::Reap if sent != NO_PACKET => {
            release(&mut driver, sent);
            driver.set(POINTER, 0x6000);
            assert_eq!(driver.get(DATA), 0x4001);
            driver.registers.write(INTERRUPT & 0xF, &[interrupt::SENT]);
        }
        Operation::Scribble(pointer, lane, mut bytes) if sent != NO_PACKET && pointer & 0x7FF > 1 => {
            driver.set(PACKET_NUMBER, sent.into());
            driver.set(POINTER, pointer);
            driver.registers.write(8 + lane, &bytes);
            driver.set(POINTER, pointer | 0x2000);
            driver.registers.read(8 + lane, &mut bytes);
        }
        Operation::Reset => {
            // QEMU's soft reset spares this register.
            driver.set(GENERAL, 0);
            return Driver::new(driver.registers);
        }
        _ => {}
    }
    driver
}

#[test]
fn random_operations_do_the_same_as_in_qemu() {
    let Some(qemu) = Qemu::start() else { return };
    let mut driver = Driver::new(Pair { ours: Hasty::driver().registers, qemu, bank: 0 });
    let operations = vec(operation(), 400).new_tree(&mut TestRunner::new(seeded(1))).unwrap().current();
    for operation in operations {
        println!("{operation:?}");
        driver = apply(driver, operation);
        compare_registers(&mut driver);
    }
    let counts = driver.registers.ours.chip.counts();
    assert!(counts.sent > 20 && counts.received > 20, "{counts:?}");
}
