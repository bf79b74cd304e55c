//! Any accesses and frames at all.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

#[derive(Clone, Debug)]
enum Step {
    Write(u8, Vec<u8>),
    Set(u8, u16),
    Read(u8, usize),
    Send(usize),
    Arrive(usize),
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let length = || prop_oneof![0..70usize, 0..=1518usize];
    prop_oneof![
        2 => (any::<u8>(), vec(any::<u8>(), 0..=4)).prop_map(|(offset, bytes)| Step::Write(offset, bytes)),
        2 => (0..0x40u8, any::<u16>()).prop_map(|(register, value)| Step::Set(register, value)),
        4 => (0x20..0x2Eu8, any::<u16>()).prop_map(|(register, value)| Step::Set(register & !1, value)),
        1 => any::<u16>().prop_map(|value| Step::Set(TRANSMIT_CONTROL, value | 1)),
        1 => any::<u16>().prop_map(|value| Step::Set(RECEIVE_CONTROL, value & 0x7FFF | 0x100)),
        2 => (any::<u8>(), 0..=4usize).prop_map(|(offset, bytes)| Step::Read(offset, bytes)),
        1 => length().prop_map(Step::Send),
        1 => length().prop_map(Step::Arrive),
        2 => (0..200_000u64).prop_map(Step::Wait),
    ]
}

fn stored(chip: &Smc91c111) -> Vec<u8> {
    postcard::to_slice(chip, &mut [0; 9000]).unwrap().to_vec()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn nothing_panics_and_a_reset_restores_service(steps in vec(step(), 0..400)) {
        let (mut driver, mut cable, mut now) = (Driver::new(Smc91c111::new(OWN)), Cable::default(), Time::ZERO);
        for step in steps {
            match step {
                Step::Write(offset, bytes) => driver.registers.write(offset, &bytes),
                Step::Set(register, value) => driver.set(register, value),
                Step::Read(offset, bytes) => {
                    let (mut peeked, mut read) = (vec![0; bytes], vec![0; bytes]);
                    driver.registers.peek(offset, &mut peeked);
                    driver.registers.read(offset, &mut read);
                    prop_assert_eq!(peeked, read);
                }
                Step::Send(length) => drop((driver.send(&frame(OWN, length)), driver.receive())),
                Step::Arrive(length) => cable.incoming.push_back(frame(OWN, length).into_iter().collect()),
                Step::Wait(nanos) => now += Time::from_nanos(nanos),
            }
            driver.registers.poll(now, &mut cable);
            prop_assert!(driver.registers.due().is_none_or(|due| due > now));
        }
        let mut chip: Smc91c111 = postcard::from_bytes(&stored(&driver.registers)).unwrap();
        prop_assert_eq!(format!("{chip:?}"), format!("{:?}", driver.registers));
        chip.reset();
        let mut driver = Driver::new(Hasty { chip, cable: Cable::default(), now });
        driver.send(&frame(OWN, 61)).unwrap();
        prop_assert_eq!(driver.registers.cable.outgoing, [frame(OWN, 61)]);
    }

    #[test]
    fn any_byte_count_is_sent_or_counted(count: u16, last: u16, transmit: u16) {
        let mut driver = Hasty::driver();
        driver.set(RECEIVE_CONTROL, 0x0102);
        driver.set(TRANSMIT_CONTROL, transmit | 1);
        for count in [count, count % 16, 0x7F0 | count] {
            for (place, word) in [(count.wrapping_sub(2) & 0x7FE, last), (2, count)] {
                driver.set(POINTER, place);
                driver.set(DATA, word);
            }
            driver.set(MMU_COMMAND, command::ENQUEUE.into());
        }
        let Counts { sent, dropped, .. } = driver.registers.chip.counts();
        prop_assert!(sent + dropped >= 3);
    }
}
