//! Finds where two recordings part.
//!
//! A first pass lists each recording's channels, so that they can be paired. The second compares each pair
//! on its own, since the order of messages on different buses means nothing.

mod entry;
mod lane;
mod report;
mod survey;

use std::io::{self, Read, Seek};

use flatsat_core::mil1553::Record;
use flatsat_core::time::Time;

pub use entry::{Kind, Shown};
pub use report::{ChannelPair, Counts, Difference, Report};

use crate::chapter10::{InTimeOrder, Message, ReadError, Reader};
use crate::filter::Filter;
use entry::{Entry, Rules};
use lane::Lane;
use survey::Survey;

/// Past this, messages that still wait for their partners are given up.
const MAX_HELD_BYTES: usize = 8 * 1024 * 1024;

/// Knows what data words mean. Both records have the same commands, status words and length.
pub trait Signals {
    /// Whether all bits that differ belong to signals that are within their tolerances.
    fn agree(&self, a: &Record<'_>, b: &Record<'_>) -> bool;
    /// A line for each signal that is not.
    fn explain(&self, a: &Record<'_>, b: &Record<'_>) -> Vec<String>;
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Chooses from both recordings, by the channel numbers and times of the first.
    pub filter: Filter,
    /// Leaves out the messages that either recorder flagged.
    pub skip_faulty: bool,
    /// Shifts the second recording so that both begin with their first chosen message.
    pub align: bool,
    pub time_tolerance: Time,
    pub response_tolerance: Time,
    pub ignore: Vec<Kind>,
    pub signals: Option<&'a dyn Signals>,
    /// How many of the earliest differences to describe.
    pub show: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("a recording is read twice to compare it, so it must be a file: {0}")]
    Rewind(io::Error),
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct DiffError {
    /// 0 for the first recording, 1 for the second.
    pub side: usize,
    pub problem: Problem,
}

fn on<E: Into<Problem>>(side: usize) -> impl Fn(E) -> DiffError {
    move |problem| DiffError { side, problem: problem.into() }
}

pub fn diff<R: Read + Seek + Send>(mut a: R, mut b: R, options: &Options<'_>) -> Result<Report, DiffError> {
    let filter = Filter { channels: Vec::new(), ..options.filter.clone() };
    let skip_faulty = options.skip_faulty;
    let (first, second) = std::thread::scope(|scope| {
        let second = scope.spawn(|| Survey::of(&mut b, &filter, skip_faulty));
        let first = Survey::of(&mut a, &filter, skip_faulty);
        (first, second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let surveys = [first.map_err(on(0))?, second.map_err(on(1))?];
    let channels = survey::pair(&surveys, &options.filter.channels);
    let shift = if options.align { survey::shift(&surveys, &channels) } else { 0 };

    let mut lane_of = [(); 2].map(|()| vec![None; 1 << 16]);
    for (index, pair) in channels.iter().enumerate() {
        for (table, channel) in lane_of.iter_mut().zip([pair.a, pair.b]) {
            if let Some(channel) = channel {
                table[usize::from(channel)] = Some(index as u32);
            }
        }
    }
    let takes_all = filter.accepts_all() && !skip_faulty;
    let lane_for = |side: usize, message: &Message<'_>| {
        let lane = lane_of[side][usize::from(message.channel)]?;
        (takes_all || filter.chooses(message, skip_faulty)).then_some(lane as usize)
    };
    let shifted = |message: &mut Option<Message<'_>>| message.iter_mut().for_each(|it| it.time += shift);

    let mut comparison = Comparison {
        rules: Rules::new(options),
        lanes: channels.iter().map(|_| Lane::default()).collect(),
        held_bytes: 0,
        report: Report::new(channels, shift, options.show),
    };
    let [mut a, mut b] = [a, b].map(|input| InTimeOrder::new(Reader::giving_starts(input)));
    let mut next_a = a.next_message().map_err(on(0))?;
    let mut next_b = b.next_message().map_err(on(1))?;
    shifted(&mut next_b);
    while next_a.is_some() || next_b.is_some() {
        let x = next_a.as_ref().map(|message| (lane_for(0, message), message));
        let y = next_b.as_ref().map(|message| (lane_for(1, message), message));
        let [used_a, used_b] = comparison.take(x, y);
        if used_a {
            next_a = a.next_message().map_err(on(0))?;
        }
        if used_b {
            next_b = b.next_message().map_err(on(1))?;
            shifted(&mut next_b);
        }
    }
    let Comparison { rules, lanes, mut report, .. } = comparison;
    for mut lane in lanes {
        lane.settle(0, &rules, &mut report);
    }
    report.finish([a.reader().damage().clone(), b.reader().damage().clone()]);
    Ok(report)
}

struct Comparison<'a> {
    rules: Rules<'a>,
    lanes: Vec<Lane>,
    held_bytes: usize,
    report: Report,
}

/// A recording's next message, with its lane if it is chosen.
type Next<'a> = Option<(Option<usize>, &'a Message<'a>)>;

impl Comparison<'_> {
    /// Uses up one or both of the recordings' next messages, and says which.
    #[inline]
    fn take(&mut self, a: Next<'_>, b: Next<'_>) -> [bool; 2] {
        match (a, b) {
            (Some((None, _)), _) | (_, Some((None, _))) => [a, b].map(|next| matches!(next, Some((None, _)))),
            (Some((Some(lane), x)), Some((Some(other), y)))
                if lane == other && self.lanes[lane].is_idle() && self.rules.plainly_equal(x, y) =>
            {
                self.lanes[lane].pass(x);
                self.report.equal_messages += 1;
                [true, true]
            }
            (Some((Some(lane), x)), _) if b.is_none_or(|(_, y)| x.time <= y.time) => {
                self.hold(lane, 0, x);
                [true, false]
            }
            (_, Some((Some(lane), y))) => {
                self.hold(lane, 1, y);
                [false, true]
            }
            _ => [true, true],
        }
    }

    fn hold(&mut self, lane: usize, side: usize, message: &Message<'_>) {
        let lane = &mut self.lanes[lane];
        self.held_bytes -= lane.bytes;
        lane.push(side, Entry::new(message));
        lane.settle(usize::MAX, &self.rules, &mut self.report);
        self.held_bytes += lane.bytes;
        if self.held_bytes > MAX_HELD_BYTES {
            // Lanes with less than their share keep what they hold.
            let share = MAX_HELD_BYTES / 2 / self.lanes.iter().filter(|lane| !lane.is_idle()).count();
            self.lanes.iter_mut().for_each(|lane| lane.settle(share, &self.rules, &mut self.report));
            self.held_bytes = self.lanes.iter().map(|lane| lane.bytes).sum();
        }
    }
}
