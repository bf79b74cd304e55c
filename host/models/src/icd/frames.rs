//! Minor frames for messages that each have a rate.

use flatsat_bus::MAX_MINOR_FRAMES;
use flatsat_kernel::Time;

/// So that a spreadsheet's 0.3333 counts as a third.
const TOLERANCE: f64 = 1e-3;
const SLOWEST_RATE: f64 = 1e-6;

#[derive(Debug, PartialEq)]
pub struct Frames {
    pub period: Time,
    pub count: usize,
    /// For each message, the frames that send it.
    pub sent_in: Vec<Vec<usize>>,
}

/// The longest minor frame that meets every rate, in messages a second. Slower messages go where the
/// fewest words are so far. None if that takes too many frames.
pub fn lay_out(rates_and_words: &[(f64, usize)]) -> Option<Frames> {
    let fastest = rates_and_words.iter().map(|message| message.0).fold(SLOWEST_RATE, f64::max);
    let (frame_rate, strides) = (1..=MAX_MINOR_FRAMES).find_map(|multiple| {
        let frame_rate = fastest * multiple as f64;
        let strides = rates_and_words.iter().map(|&(rate, _)| {
            let stride = frame_rate / rate;
            ((stride / stride.round() - 1.0).abs() < TOLERANCE).then_some(stride.round() as usize)
        });
        Some((frame_rate, strides.collect::<Option<Vec<_>>>()?))
    })?;
    let count = (1..=MAX_MINOR_FRAMES).find(|count| strides.iter().all(|stride| count % stride == 0))?;
    let mut load = vec![0; count];
    let sent_in = strides.into_iter().zip(rates_and_words).map(|(stride, (_, words))| {
        let frames = |first| (first..count).step_by(stride);
        let first = (0..stride).min_by_key(|&first| frames(first).map(|frame| load[frame]).max());
        let frames: Vec<_> = frames(first.unwrap_or(0)).collect();
        // A command and a status word go with the data.
        frames.iter().for_each(|&frame| load[frame] += words + 2);
        frames
    });
    Some(Frames {
        period: Time::from_nanos((1e9 / frame_rate).round() as u64),
        count,
        sent_in: sent_in.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_that_do_not_divide_each_other_get_a_shorter_frame() {
        let sent_in = vec![vec![0, 2, 4, 6, 8], vec![0, 5], vec![1]];
        let expected = Frames { period: Time::from_millis(10), count: 10, sent_in };
        assert_eq!(lay_out(&[(50.0, 4), (20.0, 4), (10.0, 4)]), Some(expected));
    }

    #[test]
    fn rates_too_far_apart_are_refused() {
        assert_eq!(lay_out(&[(1.0, 1), (0.3333, 1)]).map(|frames| frames.count), Some(3));
        assert_eq!(lay_out(&[(100.0, 1), (0.01, 1)]), None);
        assert_eq!(lay_out(&[(1e300, 1), (1e-300, 1)]), None);
    }
}
