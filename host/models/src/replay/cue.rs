//! From a record back to the bursts that a monitor would record so.
//!
//! A record says that a word was spoilt, but not which, nor where each sender began if the word count is
//! wrong. So the few likely arrangements are tried on a monitor.

use flatsat_bus::Cue;
use flatsat_core::mil1553::{Burst, Command, Errors, Flaw, MAX_BURST_WORDS, Monitor, Record, Status, timing};
use flatsat_kernel::Time;

/// For a status word whose recorder did not measure the response time.
const USUAL_RESPONSE: Time = Time::from_micros(6);
/// Six half-bits that are neither kind of sync.
const BAD_SYNC: Flaw = Flaw::Sync(0b111_100);

/// The cue for a record that has words, and whether it gives the same words, flags and gaps again.
pub fn cue_for(record: &Record) -> (Cue, bool) {
    let pauses: &[bool] = if record.errors.contains(Errors::FORMAT) { &[false, true] } else { &[false] };
    let mut best = (u32::MAX, Cue::default());
    for statuses in status_places(record) {
        for &has_pause in pauses {
            let Some(cue) = arrange(record, statuses, has_pause) else { continue };
            match distance(record, &cue) {
                0 => return (cue, true),
                distance if distance < best.0 => best = (distance, cue),
                _ => {}
            }
        }
    }
    (best.1, false)
}

/// The command to the transmitter of a transfer between terminals.
fn second_command(record: &Record) -> Option<Command> {
    let second = Command(*record.words.get(1)?);
    (record.rt_to_rt && Command(record.words[0]).pairs_with(second)).then_some(second)
}

/// Where the status words may be, the likeliest first.
fn status_places(record: &Record) -> [[Option<usize>; 2]; 4] {
    let (command, last) = (Command(record.words[0]), record.words.len() - 1);
    let is_answered = !record.errors.contains(Errors::TIMEOUT) && !command.is_broadcast();
    let answer = |place| (is_answered || record.gaps[0] > Time::ZERO).then_some(place);
    let [usual, after_babble] = match second_command(record) {
        Some(second) => [last, 3 + second.data_words()].map(|place| {
            let has_status = |&first: &usize| first <= last;
            [Some(2).filter(has_status), is_answered.then_some(place)]
        }),
        None if command.is_transmit() => [[answer(1), None]; 2],
        None => [last, 1 + command.data_words()].map(|place| [answer(place), None]),
    };
    [usual, after_babble, [None, None], [Some(MAX_BURST_WORDS), None]]
}

/// None if the record has no such places.
fn arrange(record: &Record, statuses: [Option<usize>; 2], has_pause: bool) -> Option<Cue> {
    let Record { words, errors, .. } = *record;
    let starts = || [0].into_iter().chain(statuses.into_iter().flatten());
    let ends = starts().skip(1).chain([words.len()]);
    let second = second_command(record);
    let (mut cue, mut free_at, mut has_pause) = (Cue::default(), record.start, has_pause);
    for (turn, (start, end)) in starts().zip(ends).enumerate() {
        let (&first, mut data) = words.get(start..end)?.split_first()?;
        let idle = turn.checked_sub(1).map_or(Time::ZERO, |reply| match record.gaps[reply] {
            Time::ZERO => timing::idle(USUAL_RESPONSE),
            gap => timing::idle(gap.max(timing::MIN_RESPONSE)),
        });
        let mut burst = Burst::new(record.bus, free_at + idle);
        burst.push(Status(first));
        if let Some(second) = second.filter(|_| turn == 0) {
            data.split_off_first()?;
            burst.push(second);
        }
        burst.push_data(data);
        if !data.is_empty() && std::mem::take(&mut has_pause) {
            burst.delay(
                burst.bits().len() - data.len().min(burst.bits().len() - 1),
                timing::idle(timing::MIN_GAP),
            );
        }
        if end == words.len() {
            spoil(&mut burst, errors);
        }
        free_at = burst.end();
        match turn {
            0 => cue.opening = burst,
            _ => {
                let command = second.filter(|_| turn == 1).unwrap_or(Command(words[0]));
                cue.replies[turn - 1] = Some((command.address(), burst));
            }
        }
    }
    Some(cue)
}

/// Spoils the message's last word, since everyone who spoke had then found the words before it good.
fn spoil(burst: &mut Burst, errors: Errors) {
    let mut index = burst.bits().len() - 1;
    for (flag, flaw) in [(Errors::INVALID_WORD, Flaw::Parity), (Errors::SYNC, BAD_SYNC)] {
        if errors.contains(flag) {
            burst.edit(index, |word| word.with_flaw(flaw));
            index = index.saturating_sub(1);
        }
    }
}

/// How unlike `record` a monitor finds the cue. Words weigh most, then flags, then gaps.
fn distance(record: &Record, cue: &Cue) -> u32 {
    let (mut monitor, mut distance) = (Monitor::new(Time::from_millis(1)), 0);
    let judge = &mut |heard: &Record| {
        distance += 100 * u32::from(heard.words != record.words)
            + 2 * (heard.block_status() ^ record.block_status()).count_ones()
            + u32::from(heard.gaps != record.gaps);
    };
    cue.bursts().for_each(|burst| monitor.hear(burst, judge));
    monitor.advance(Time::MAX, judge);
    distance
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1553), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_record_that_fits_a_burst_keeps_its_words(
            status: u16,
            gaps: u16,
            words in prop::collection::vec(any::<u16>(), 1..=MAX_BURST_WORDS),
        ) {
            let record = Record::from_block_status(Time::from_secs(1), status, gaps, &words);
            let (cue, _) = cue_for(&record);
            prop_assert!(distance(&record, &cue) < 100);
            prop_assert_eq!((cue.opening.start, cue.opening.bus), (record.start, record.bus));
        }
    }
}
