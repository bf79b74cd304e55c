//! Minor frames that send each kind of message at its mean rate.

use flatsat_core::mil1553::{Command, ControllerConfig, Message, timing};
use flatsat_core::time::Time;

use super::survey::{Channel, Kind, Terminal};

/// Long enough for a dozen of the longest messages. Faster messages are sent several times in a frame.
const SHORTEST_FRAME: Time = Time::from_millis(10);
/// Left free in each frame, so that any aperiodic message fits.
const SPARE_TIME: Time = Time::from_micros(800);
const MAX_FRAMES: usize = 1024;
const MAX_PERIODIC_ROWS: usize = 2048;
const RATE_TOLERANCE: f64 = 0.02;

pub(super) struct Schedule<'a> {
    pub minor_frame: Time,
    /// Zero if nothing is periodic.
    pub frames: usize,
    pub response_time: Time,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub commands: (u16, Option<u16>),
    pub kind: &'a Kind,
    /// No frames for an aperiodic message.
    pub sent_in: Vec<usize>,
    pub remark: String,
}

impl<'a> Schedule<'a> {
    pub fn of(channel: &'a Channel) -> Self {
        let span = channel.span();
        let mut kinds: Vec<_> =
            channel.kinds.iter().map(|(&key, kind)| (kind.period(span), key, kind)).collect();
        kinds.sort_by_key(|&(period, _, kind)| (period.unwrap_or(Time::MAX), kind.first));
        let periods: Vec<Time> = kinds.iter().filter_map(|&(period, ..)| period).collect();
        let shortest = periods.first().copied().unwrap_or(SHORTEST_FRAME);
        let steady = kinds.iter().find_map(|&(period, _, kind)| period.filter(|&it| kind.is_steady(it)));
        let minor_frame = minor_frame(steady.unwrap_or(shortest), shortest);
        let per_frame = |period: Time| minor_frame.as_secs_f64() / period.as_secs_f64();
        let frames = frame_count(&periods.into_iter().map(per_frame).collect::<Vec<_>>());
        let responses = channel.terminals.values().map(Terminal::response_time);
        let response_time = responses.max().unwrap_or(timing::MAX_RESPONSE);
        let config = ControllerConfig { response_allowance: response_time, ..ControllerConfig::default() };
        let (mut free, mut rows) = (vec![minor_frame - SPARE_TIME; frames], Vec::new());
        for (period, commands @ (first, second), kind) in kinds {
            let row = |sent_in, remark| Row { commands, kind, sent_in, remark };
            let Some(period) = period else {
                rows.push(row(Vec::new(), format!("{} seen", kind.count)));
                continue;
            };
            let message = Message { transmit_command: second.map(Command), ..Message::new(Command(first)) };
            let remark = format!("{} seen, at {:.3} Hz", kind.count, 1.0 / period.as_secs_f64());
            let mut sends = ((per_frame(period) * frames as f64).round() as usize).max(1);
            while sends > 0 {
                let count = sends.min(frames);
                let has_room = rows.len() < MAX_PERIODIC_ROWS;
                let Some(sent_in) =
                    has_room.then(|| place(&mut free, count, config.allowance(&message))).flatten()
                else {
                    rows.push(row(Vec::new(), format!("{remark}, for which the frames have no room")));
                    break;
                };
                rows.push(row(sent_in, remark.clone()));
                sends -= count;
            }
        }
        Self { minor_frame, frames, response_time, rows }
    }
}

/// A multiple of the `steady` period, or the whole fraction of it that is nearest to the `shortest`.
fn minor_frame(steady: Time, shortest: Time) -> Time {
    // A recorder's clock may make 10 ms a little less.
    let least = SHORTEST_FRAME.as_secs_f64() * (1.0 - RATE_TOLERANCE);
    let steady = steady.as_secs_f64();
    let frame = match steady < least {
        true => steady * (least / steady).ceil(),
        false => steady / (steady / shortest.as_secs_f64()).round().min((steady / least).floor()),
    };
    Time::from_micros((frame * 1e6).round() as u64)
}

/// The fewest frames in which each of these rates, in messages a frame, is nearly a whole number of messages.
fn frame_count(rates: &[f64]) -> usize {
    let fits = |frames: &usize| {
        let mut wanted = rates.iter().map(|rate| rate * *frames as f64);
        wanted.all(|wanted| (wanted.round() - wanted).abs() <= wanted * RATE_TOLERANCE)
    };
    if rates.is_empty() { 0 } else { (1..MAX_FRAMES).find(fits).unwrap_or(MAX_FRAMES) }
}

/// Takes `length` from `count` evenly spaced frames, those with the most room.
fn place(free: &mut [Time], count: usize, length: Time) -> Option<Vec<usize>> {
    let frames = free.len();
    let spread = |phase: usize| (0..count).map(move |index| index * frames / count + phase);
    let room = |phase: usize| spread(phase).map(|frame| free[frame]).min();
    let phase = (0..frames / count).rev().max_by_key(|&phase| room(phase))?;
    if room(phase)? < length {
        return None;
    }
    spread(phase).for_each(|frame| free[frame] = free[frame] - length);
    Some(spread(phase).collect())
}
