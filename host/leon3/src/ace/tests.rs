//! The chip, with a test's hand in place of the bus. Numbers are spelt out, so that they check `bits`.

use flatsat_core::mil1553::{BusId, Errors, Message, Outcome, Record, Retry};
use flatsat_kernel::{Fault, Time};
use flatsat_sparc::{Cpu, Engine};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::chip::Chip;
use super::ram::{Layout, Ram};

const MASK: usize = 0;
const CONFIG_1: usize = 1;
const CONFIG_2: usize = 2;
const START: usize = 3;
const TIME_TAG: usize = 5;
const INTERRUPTS: usize = 6;
const CONFIG_4: usize = 8;
/// Terminal 1 is to transmit two words, and its good reply.
const READ: [u16; 2] = [0x0080, 0x0C22];
const REPLY: [u16; 4] = [0x0C22, 0x0800, 11, 12];

struct Rig {
    chip: Chip,
    cpu: Cpu,
    now: Time,
}

fn ram(cpu: &mut Cpu) -> Ram<'_> {
    Ram { layout: Layout { stride: 2, lane: 0, base: 0, words: 4096 }, memory: &mut cpu.memory }
}

impl Rig {
    /// Area A holds a frame of these blocks, at 0x0200, 0x0240 and so on.
    fn new(registers: &[(usize, u16)], blocks: &[&[u16]]) -> Self {
        let mut rig =
            Self { chip: Chip::default(), cpu: Cpu::new(Engine::Interpreter).unwrap(), now: Time::ZERO };
        rig.cpu.memory.map(0, 8192, true).unwrap();
        registers.iter().for_each(|&(register, word)| rig.write(register, word).unwrap());
        for (index, block) in (0..).zip(blocks) {
            rig.put(4 * index + 3, &[0x0200 + 0x40 * index]);
            rig.put(0x0200 + 0x40 * index, block);
        }
        let count = !(blocks.len() as u16);
        rig.put(0x0100, &[0, count, 0, count]);
        rig
    }

    fn started(registers: &[(usize, u16)], blocks: &[&[u16]]) -> Self {
        let mut rig = Self::new(registers, blocks);
        rig.write(START, 2).unwrap();
        rig
    }

    fn write(&mut self, register: usize, word: u16) -> Result<(), Fault> {
        self.chip.write(register, word, self.now, &mut ram(&mut self.cpu))
    }

    fn read(&mut self, register: usize) -> u16 {
        self.chip.read(register, self.now)
    }

    fn put(&mut self, address: u16, words: &[u16]) {
        ram(&mut self.cpu).set_all(address, words);
    }

    fn get<const N: usize>(&mut self, address: u16) -> [u16; N] {
        std::array::from_fn(|index| ram(&mut self.cpu).get(address + index as u16))
    }

    fn wait_until(&mut self, time: Time) -> Result<(), Fault> {
        self.now = self.now.max(time);
        self.chip.advance(self.now, &mut ram(&mut self.cpu))
    }

    /// Waits for the next message, if one will come.
    fn next(&mut self) -> Option<Message> {
        let due = self.chip.sequencer.due();
        if due != Time::MAX {
            self.wait_until(due).unwrap();
        }
        self.chip.outputs.message.take()
    }

    /// Ends a message 100 µs from now.
    fn finish(&mut self, message: &Message, record: Record, retries: u8) {
        self.now += Time::from_micros(100);
        let outcome = Outcome { tag: message.tag, succeeded: !record.errors.any(), retries, record };
        self.chip.finish_message(&outcome, self.now, &mut ram(&mut self.cpu));
    }

    fn answer(&mut self, words: &[u16], errors: Errors) {
        let message = self.next().unwrap();
        self.finish(&message, Record { words, errors, ..Default::default() }, 0);
    }

    /// Gives every message this reply, and says when each started, in µs.
    fn starts(&mut self, limit: usize, words: &[u16], errors: Errors) -> Vec<u64> {
        let one = || {
            let (message, start) = (self.next()?, self.now.as_nanos() / 1000);
            self.finish(&message, Record { words, errors, ..Default::default() }, 0);
            Some(start)
        };
        std::iter::from_fn(one).take(limit).collect()
    }
}

#[test]
fn each_error_has_its_block_status() {
    let silent = Errors::TIMEOUT;
    for (config_4, words, errors, status) in [
        (0, &REPLY[..], Errors::NONE, 0x8010),
        (0, &REPLY[..1], silent, 0x9200),
        (0, &REPLY[..1], silent | Errors::INVALID_WORD, 0x9300),
        (0, &[0x0C42, 0x0800, 11, 12], Errors::NONE, 0x9100),
        (0, &REPLY, Errors::INVALID_WORD, 0x9401),
        (0, &REPLY, Errors::SYNC, 0x9402),
        (0, &REPLY[..3], Errors::WORD_COUNT, 0x9404),
        (0, &REPLY, Errors::FORMAT, 0x9408),
        (0x40, &[0x0C22, 0x0808], Errors::NONE, 0x9C84),
        (0x20, &[0x0C22, 0x0808], Errors::NONE, 0x8880),
        (0x40, &[0x0C22, 0x0C00], Errors::NONE, 0x8880),
    ] {
        let mut rig = Rig::started(&[(CONFIG_4, config_4)], &[&READ]);
        assert_eq!((rig.get(0), rig.read(CONFIG_1)), ([0x4000], 7));
        rig.answer(words, errors);
        assert_eq!((rig.get(0), rig.read(CONFIG_1)), ([status], 0), "{words:04X?} {errors:?}");
    }
}

#[test]
fn a_reply_that_is_too_long_stays_within_its_block() {
    let mut rig = Rig::started(&[], &[&READ]);
    rig.answer(&[0x0C22, 0x0800, 11, 12, 13], Errors::WORD_COUNT);
    assert_eq!(rig.get(0x0202), [0x0C22, 0x0800, 11, 12, 0]);
}

#[test]
fn the_control_word_masks_status_bits() {
    let pairs =
        [(14, 10), (13, 8), (12, 3), (11, 2), (10, 0), (9, 6)].map(|(mask, bit)| (1 << mask, 1 << bit));
    let cases =
        pairs.into_iter().flat_map(|(mask, bit)| [(0, mask, bit, 0x0800), (0, 0x7E00 ^ mask, bit, 0x0880)]);
    let broadcast =
        [(0, 0, 0x10, 0x0880), (0, 0x20, 0x10, 0), (0, 0x20, 0, 0x0880), (0x800, 0x20, 0x10, 0x0800)];
    for (config_4, control, bits, status) in cases.chain(broadcast) {
        let mut rig = Rig::started(&[(CONFIG_4, config_4), (MASK, 2)], &[&[0x80 | control, 0x0821, 5]]);
        rig.answer(&[0x0821, 5, 0x0800 | bits], Errors::NONE);
        assert_eq!(
            (rig.get(0), rig.chip.outputs.pulse),
            ([0x8000 | status], status == 0x0880),
            "{control:#x}"
        );
    }
}

#[test]
fn retries_follow_the_configuration_and_the_control_word() {
    let retry = |config_1, config_4, control| {
        Rig::started(&[(CONFIG_1, config_1), (CONFIG_4, config_4)], &[&[control, 0x0C22]])
            .next()
            .unwrap()
            .retry
    };
    assert_eq!([retry(0x08, 0, 0x100), retry(0x18, 0, 0)], [Retry::default(); 2]);
    assert_eq!(retry(0x10, 0x160, 0x100), Retry { count: 1, on_other_bus: 1, on_status: 0 });
    assert_eq!(retry(0x18, 0x0C0, 0x100), Retry { count: 2, on_other_bus: 2, on_status: 0x0008 });
    assert_eq!(retry(0x10, 0x260, 0x5F00).on_status, 0x0110);
    for (retries, status) in [(1, 0xA030), (2, 0xA050)] {
        let mut rig = Rig::started(&[(MASK, 0x100)], &[&READ]);
        let message = rig.next().unwrap();
        rig.finish(&message, Record { words: &REPLY, bus: BusId::B, ..Default::default() }, retries);
        assert_eq!((rig.get(0), rig.read(INTERRUPTS)), ([status], 0x8100));
    }
}

#[test]
fn the_gap_timer_and_the_frame_timer_set_the_starts() {
    for (config_1, starts) in [
        (0x000, &[0, 108][..]),
        (0x020, &[0, 500]),
        (0x100, &[0, 108, 216, 324, 432]),
        (0x160, &[0, 500, 2000, 2500, 4000]),
    ] {
        let mut rig = Rig::new(&[(CONFIG_1, config_1), (0x0D, 20)], &[&READ, &READ]);
        rig.put(2, &[500]);
        rig.write(START, 2).unwrap();
        assert_eq!(rig.starts(5, &REPLY, Errors::NONE), starts);
        if config_1 == 0x160 {
            assert_eq!([rig.read(0x0B), rig.read(0x0C), rig.read(0x04)], [19, 400, 0x80]);
        }
    }
}

#[test]
fn errors_status_bits_and_commands_stop_it() {
    let (silent, flagged) = ((&REPLY[..1], Errors::TIMEOUT), (&[0x0C22, 0x0801, 11, 12][..], Errors::NONE));
    for (config_1, command, (words, errors), sent) in [
        (0x1000, 0, silent, 1),
        (0x0800, 0, silent, 3),
        (0x0600, 0, silent, 9),
        (0x0400, 0, flagged, 1),
        (0x0200, 0, flagged, 3),
        (0x1800, 0, flagged, 9),
        (0, 0x40, flagged, 1),
        (0, 0x20, flagged, 3),
        (0, 0x01, flagged, 1),
    ] {
        let mut rig = Rig::started(&[(CONFIG_1, 0x100 | config_1)], &[&READ, &READ, &READ]);
        rig.write(START, command).unwrap();
        assert_eq!(rig.starts(9, words, errors).len(), sent, "{config_1:#x} {command:#x}");
        assert_eq!(rig.read(CONFIG_1) & 4 != 0, sent == 9);
    }
}

#[test]
fn area_b_its_stack_and_its_blocks_wrap() {
    let mut rig = Rig::new(&[(CONFIG_1, 0x2000), (MASK, 0x1000)], &[]);
    rig.put(0x0104, &[0x0FFC, !2]);
    rig.put(0x0FFF, &[0x02FB]);
    rig.put(0x02FB, &READ);
    rig.write(START, 2).unwrap();
    rig.answer(&REPLY, Errors::NONE);
    assert_eq!((rig.get(0x0104), rig.read(START), rig.read(INTERRUPTS)), ([0x0F00, !1], 0x0F00, 0x9000));
    assert_eq!((rig.get(0x02FF), rig.get(0x0200)), ([11, 0], [12]));
}

#[test]
fn interrupts_are_masked_held_and_cleared() {
    let ended = |mask, config_2| {
        let mut rig = Rig::started(&[(MASK, mask), (CONFIG_2, config_2)], &[&[0x90, 0x0C22]]);
        rig.answer(&REPLY[..1], Errors::TIMEOUT);
        rig
    };
    let look = |rig: &mut Rig| (rig.chip.outputs.pulse, rig.chip.holds_interrupt(), rig.read(INTERRUPTS));
    assert_eq!(look(&mut ended(0, 0)), (false, false, 0));
    assert_eq!(look(&mut ended(0, 0x8000)), (false, false, 0x001D));
    assert_eq!(look(&mut ended(8, 0)), (true, false, 0x8008));
    let (mut by_read, mut by_command) = (ended(8, 0x18), ended(8, 0x08));
    assert_eq!([look(&mut by_read), look(&mut by_read)], [(false, true, 0x8008), (false, false, 0)]);
    assert_eq!([look(&mut by_command), look(&mut by_command)], [(false, true, 0x8008); 2]);
    by_command.write(START, 4).unwrap();
    assert_eq!(look(&mut by_command), (false, false, 0));
}

#[test]
fn the_time_tag_counts_stamps_and_rolls_over() {
    let mut rig = Rig::started(&[(CONFIG_2, 5 << 7), (TIME_TAG, 0xFF00), (MASK, 0x40)], &[&READ]);
    assert_eq!(rig.get(1), [0xFF00]);
    rig.answer(&REPLY, Errors::NONE);
    assert_eq!((rig.get(1), rig.chip.due(), rig.read(INTERRUPTS)), ([0xFF32], Time::from_micros(512), 0));
    rig.wait_until(Time::from_micros(516)).unwrap();
    assert_eq!([rig.read(TIME_TAG), rig.read(INTERRUPTS)], [2, 0x8040]);
    rig.write(CONFIG_2, 6 << 7).unwrap();
    rig.write(START, 0x18).unwrap();
    rig.wait_until(Time::from_secs(1)).unwrap();
    assert_eq!(rig.read(TIME_TAG), 1);
}

#[test]
fn a_frame_goes_on_ahead_of_a_wire_and_its_results_come_in_order() {
    let mut rig = Rig::started(&[(MASK, 8)], &[&READ, &READ]);
    let on_wire = rig.next().unwrap();
    rig.chip.sequencer.handed_off(on_wire.tag, rig.now);
    assert_eq!(rig.starts(9, &REPLY, Errors::NONE), [98]);
    assert_eq!((rig.get(4), rig.get(0x0100), rig.read(CONFIG_1), rig.read(INTERRUPTS)), ([0], [0, !2], 7, 0));
    rig.finish(&on_wire, Record { words: &REPLY, ..Default::default() }, 0);
    assert_eq!(
        (rig.get(0x0244), rig.get(0x0100), rig.read(CONFIG_1), rig.read(INTERRUPTS)),
        ([11, 12], [8, !0], 0, 0x8008)
    );
}

#[test]
fn what_is_not_modelled_is_named() {
    for (register, word, block, name) in [
        (CONFIG_1, 0x8000, READ, "remote terminal mode"),
        (CONFIG_1, 0x4000, READ, "monitor mode"),
        (CONFIG_1, 0x0080, READ, "external trigger"),
        (CONFIG_2, 0x0380, READ, "external time tag clock"),
        (START, 2, [0x40, 0x0C22], "self-test, in the message block at 0x0200"),
        (START, 2, [0x08, 0x0C22], "1553A"),
        (START, 2, [0x04, 0x0C22], "format bits"),
    ] {
        let fault = Rig::new(&[], &[&block]).write(register, word).unwrap_err().to_string();
        assert!(fault.contains(name), "{fault}");
    }
    let warnings = Rig::new(&[(0x0E, 1), (0x0E, 1), (CONFIG_2, 0x0011)], &[]).chip.outputs.warnings;
    assert!(
        matches!(&warnings[..], [status, bits] if status.contains("RT status word") && bits.contains("0x0001"))
    );
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(61580), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_program_or_reply_makes_it_panic_or_stand_still(
        content in prop::collection::vec(prop_oneof![any::<u16>(), any::<u16>().prop_map(|word| word & 0x7FB1)], 1..32),
        writes in prop::collection::vec((0..16usize, any::<u16>(), prop::collection::vec(any::<u16>(), 0..40)), 1..40),
    ) {
        let mut rig = Rig::new(&[], &[]);
        (0..4096).step_by(content.len()).for_each(|address| rig.put(address, &content));
        for (register, word, reply) in writes {
            let _ = rig.write(register, word);
            if rig.write(START, 2).and_then(|()| rig.wait_until(rig.chip.due().min(rig.now + Time::from_secs(9)))).is_err() {
                break;
            }
            prop_assert!(rig.chip.due() > rig.now);
            if let Some(message) = rig.chip.outputs.message.take() {
                let record = Record::from_block_status(rig.now, word, 0, &reply);
                rig.finish(&message, record, 0);
            }
        }
    }
}
