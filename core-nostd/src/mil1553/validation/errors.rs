//! Paragraphs that send spoilt and illegal messages.

use super::tester::{BCR_ME, CS, Failure, ME, NR, Outcome, Tester, Want, to_address, transfers};
use crate::mil1553::timing::{self, MIN_GAP, MIN_RESPONSE};
use crate::mil1553::{BROADCAST, Burst, Command, Flaw, ModeCode, Status, Word};

const BAD_COMMAND_SYNCS: [u8; 5] = [0b111_100, 0b110_000, 0b111_001, 0b000_111, 0b011_000];
const BAD_DATA_SYNCS: [u8; 5] = [0b000_011, 0b001_111, 0b000_110, 0b100_111, 0b111_000];

fn spoil_word(index: usize, change: impl FnOnce(Word) -> Word) -> impl FnOnce(&mut Burst) {
    move |burst| _ = burst.edit(index, change)
}

/// Leaves the first word and `words` data words.
fn resize(words: usize) -> impl FnOnce(&mut Burst) {
    move |burst| {
        burst.push_data(&[0; 33]);
        burst.truncate(1 + words);
    }
}

fn in_commands(tester: &mut Tester<'_>, change: impl Fn(Word) -> Word + Copy) -> Outcome {
    tester.reject(tester.transmit, spoil_word(0, change), &[CS])?;
    tester.reject(tester.receive, spoil_word(0, change), &[CS])
}

fn in_data(tester: &mut Tester<'_>, words: usize, change: impl Fn(Word) -> Word + Copy) -> Outcome {
    (1..=words).try_for_each(|index| tester.reject(tester.receive, spoil_word(index, change), &[ME]))
}

fn in_every_word(tester: &mut Tester<'_>, flaw: Flaw) -> Outcome {
    in_commands(tester, |word| word.with_flaw(flaw))?;
    in_data(tester, tester.receive.data_words(), |word| word.with_flaw(flaw))
}

/// Every wrong number of data words for `command`, up to one too many.
fn wrong_counts(command: Command) -> impl Iterator<Item = usize> {
    [command.data_words() + 1].into_iter().chain((0..command.data_words()).rev())
}

pub fn parity(tester: &mut Tester<'_>) -> Outcome {
    in_every_word(tester, Flaw::Parity)
}

pub fn word_length(tester: &mut Tester<'_>) -> Outcome {
    for short in [-1, -2] {
        in_every_word(tester, Flaw::BitCount(short))?;
    }
    for long in [2, 3] {
        let lengthen = move |word: Word| word.with_flaw(Flaw::BitCount(long));
        tester.reject(tester.receive, spoil_word(0, lengthen), &[CS, ME])?;
        in_data(tester, tester.receive.data_words() - 1, lengthen)?;
    }
    Ok(())
}

pub fn encoding(tester: &mut Tester<'_>) -> Outcome {
    for high in [true, false] {
        (0..17).try_for_each(|bit| in_every_word(tester, Flaw::Manchester { bit, high }))?;
    }
    Ok(())
}

pub fn sync(tester: &mut Tester<'_>) -> Outcome {
    for pattern in BAD_COMMAND_SYNCS {
        in_commands(tester, |word| word.with_sync_pattern(pattern))?;
    }
    for pattern in BAD_DATA_SYNCS {
        in_data(tester, tester.receive.data_words(), |word| word.with_sync_pattern(pattern))?;
    }
    Ok(())
}

pub fn message_length(tester: &mut Tester<'_>) -> Outcome {
    tester.reject(tester.transmit, resize(1), &[ME])?;
    for words in wrong_counts(tester.receive) {
        tester.reject(tester.receive, resize(words), &[ME])?;
    }
    let with_data = tester.mode(ModeCode::SynchronizeWithData);
    tester.reject(with_data, resize(17), &[ME])?;
    tester.reject(with_data, resize(0), &[ME])?;
    tester.reject(tester.mode(ModeCode::TransmitStatus), resize(1), &[ME])?;
    let words = tester.receive.data_words();
    for words in [words - 1, words + 1] {
        reject_transfer(tester, |[_, answer]| resize(words)(answer))?;
    }
    Ok(())
}

pub fn contiguous_data(tester: &mut Tester<'_>) -> Outcome {
    (1..=tester.receive.data_words()).try_for_each(|index| {
        tester.reject(tester.receive, |burst| _ = burst.delay(index, timing::idle(MIN_GAP)), &[ME])
    })
}

fn reject_transfer(tester: &mut Tester<'_>, spoil: impl FnOnce(&mut [Burst; 2])) -> Outcome {
    tester.send(&tester.transfer_to(tester.receive, MIN_RESPONSE), tester.receive, &[CS])?;
    let mut bursts = tester.transfer_to(tester.receive, MIN_RESPONSE);
    spoil(&mut bursts);
    tester.send(&bursts, tester.receive, &[NR])?;
    tester.status_is(&[ME])
}

pub fn rt_to_rt_format(tester: &mut Tester<'_>) -> Outcome {
    for pattern in BAD_COMMAND_SYNCS {
        let change = move |word: Word| word.with_sync_pattern(pattern);
        reject_transfer(tester, |[commands, _]| spoil_word(1, change)(commands))?;
        reject_transfer(tester, |[_, answer]| spoil_word(0, change)(answer))?;
    }
    reject_transfer(tester, |[_, answer]| {
        spoil_word(0, |word| Word::data(word.bits))(answer);
        answer.truncate(answer.bits().len() - 1);
    })
}

pub fn rt_to_rt_address(tester: &mut Tester<'_>) -> Outcome {
    let mut bursts = tester.transfer_to(tester.receive, MIN_RESPONSE);
    let stranger = Status::new((tester.partner() + 1) % BROADCAST, 0);
    bursts[1].edit(0, |_| stranger.into());
    let seen = tester.send(&bursts, tester.receive, &[CS, NR])?;
    tester.status_is(if seen.is(CS) { &[CS] } else { &[ME] })
}

pub fn illegal_commands(tester: &mut Tester<'_>) -> Outcome {
    let illegal = |transmit| {
        transfers(tester.profile.address, transmit)
            .find(|&command| tester.profile.detects_illegal && !tester.is_legal(command))
            .ok_or(Failure::NotRun("the terminal detects no illegal transfer"))
    };
    let (receive, transmit) = (illegal(false)?, illegal(true)?);
    for command in [receive, transmit] {
        tester.clear()?;
        tester.step(command, &[ME])?;
        tester.status_is(&[ME])?;
    }
    tester.reject(receive, spoil_word(1, |word| word.with_flaw(Flaw::Parity)), &[ME])
}

pub fn broadcast(tester: &mut Tester<'_>) -> Outcome {
    let command = to_address(tester.receive, BROADCAST);
    if !tester.profile.accepts_broadcast {
        return Err(Failure::NotRun("the terminal takes no broadcasts"));
    }
    let bad_parity = |index| spoil_word(index, |word| word.with_flaw(Flaw::Parity));
    reject_broadcast(tester, command, bad_parity(0), tester.receive, &[CS])?;
    for index in 1..=command.data_words() {
        reject_broadcast(tester, command, bad_parity(index), command, &[ME, BCR_ME])?;
    }
    wrong_counts(command)
        .try_for_each(|words| reject_broadcast(tester, command, resize(words), command, &[ME, BCR_ME]))
}

fn reject_broadcast(
    tester: &mut Tester<'_>,
    command: Command,
    spoil: impl FnOnce(&mut Burst),
    last: Command,
    then: &'static [Want],
) -> Outcome {
    tester.clear()?;
    let mut burst = tester.message(command);
    spoil(&mut burst);
    tester.send(&[burst], command, &[NR])?;
    tester.last_command_is(last, then)
}
