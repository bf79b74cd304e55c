//! A [`Record`] as the list of words that the kernel passes on.

use flatsat_core::mil1553::Record;
use flatsat_kernel::Time;

/// Block status, then the start in four words and each gap in two: nanoseconds, low word first.
const HEADER_WORDS: usize = 9;

#[inline]
pub(crate) fn append_record(words: &mut Vec<u16>, record: &Record) {
    let part = |time: Time, index: u32| (time.as_nanos() >> (16 * index)) as u16;
    let (start, [first, second]) = (record.start, record.gaps);
    let header: [u16; HEADER_WORDS] = [
        record.block_status(),
        part(start, 0),
        part(start, 1),
        part(start, 2),
        part(start, 3),
        part(first, 0),
        part(first, 1),
        part(second, 0),
        part(second, 1),
    ];
    words.extend_from_slice(&header);
    words.extend_from_slice(record.words);
}

/// The message in one item of a bus's trace. Anything too short to be one gives an empty record.
#[inline]
pub fn record_from_trace(trace: &[u16]) -> Record<'_> {
    let Some((header, words)) = trace.split_first_chunk::<HEADER_WORDS>() else { return Record::default() };
    let time =
        |parts: &[u16]| Time::from_nanos(parts.iter().rfold(0, |sum, &part| sum << 16 | u64::from(part)));
    let gaps = [time(&header[5..7]), time(&header[7..])];
    Record { gaps, ..Record::from_block_status(time(&header[1..5]), header[0], 0, words) }
}

#[cfg(test)]
mod tests {
    use flatsat_core::mil1553::{BusId, Errors};

    use super::*;

    #[test]
    fn a_record_survives_to_the_nanosecond() {
        let record = Record {
            start: Time::from_nanos(0x0123_4567_89AB_CDEF),
            bus: BusId::B,
            errors: Errors::MESSAGE | Errors::SYNC,
            rt_to_rt: true,
            gaps: [Time::from_nanos(4_001), Time::from_nanos(999_999)],
            words: &[1, 2, 3],
        };
        let mut trace = Vec::new();
        append_record(&mut trace, &record);
        assert_eq!(record_from_trace(&trace), record);
        assert_eq!(record_from_trace(&trace[..8]), Record::default());
    }
}
