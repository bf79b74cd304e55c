//! The first pass: which channels there are, and when each begins.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use super::{ChannelPair, Problem};
use crate::chapter10::Reader;
use crate::filter::Filter;

/// The channels that have messages.
pub(super) struct Survey(BTreeMap<u16, Start>);

/// When a channel's chosen messages begin.
#[derive(Clone, Copy, Default)]
struct Start {
    at_any_time: Option<i64>,
    in_window: Option<i64>,
}

impl Survey {
    pub fn of(input: &mut (impl Read + Seek), filter: &Filter, skip_faulty: bool) -> Result<Self, Problem> {
        let at_any_time = Filter { from: None, to: None, ..filter.clone() };
        let mut channels = BTreeMap::<u16, Start>::new();
        input.rewind().map_err(Problem::Rewind)?;
        let mut reader = Reader::giving_starts(&mut *input);
        while let Some(packet) = reader.next_packet()? {
            let mut messages = packet.messages.peekable();
            if messages.peek().is_none() {
                continue;
            }
            let start = channels.entry(packet.channel).or_default();
            while start.in_window.is_none()
                && let Some(message) = messages.find(|it| at_any_time.chooses(it, skip_faulty))
            {
                start.at_any_time.get_or_insert(message.time);
                start.in_window = filter.accepts(&message).then_some(message.time);
            }
        }
        input.rewind().map_err(Problem::Rewind)?;
        Ok(Self(channels))
    }
}

/// Pairs channels in order, since a replay numbers them anew. `wanted` lists those of the first recording.
pub(super) fn pair(surveys: &[Survey; 2], wanted: &[u16]) -> Vec<ChannelPair> {
    let [mut a, b] = surveys.each_ref().map(|survey| survey.0.keys().copied().collect::<Vec<_>>());
    let is_wanted = |channel: &u16| wanted.is_empty() || wanted.contains(channel);
    if a.len() != b.len() && a.iter().copied().filter(is_wanted).count() == b.len() {
        a.retain(is_wanted);
    }
    let (fewer, more) = if a.len() < b.len() { (&a, &b) } else { (&b, &a) };
    let mut pairs: Vec<_> = if fewer.iter().all(|channel| more.binary_search(channel).is_ok()) {
        // One recording only lacks channels of the other, so the numbers still hold.
        let within = |list: &[u16], channel| list.binary_search(&channel).is_ok().then_some(channel);
        more.iter().map(|&channel| ChannelPair { a: within(&a, channel), b: within(&b, channel) }).collect()
    } else {
        (0..more.len())
            .map(|index| ChannelPair { a: a.get(index).copied(), b: b.get(index).copied() })
            .collect()
    };
    pairs.retain(|pair| pair.a.or(pair.b).as_ref().is_some_and(is_wanted));
    pairs
}

/// The ticks to add to the second recording's times so that both begin together.
///
/// If only one has messages before the window, the other was cut to it, so they begin together there.
pub(super) fn shift([a, b]: &[Survey; 2], pairs: &[ChannelPair]) -> i64 {
    let firsts = |time: fn(Start) -> Option<i64>| {
        let first_a = pairs.iter().filter_map(|pair| time(a.0[&pair.a?])).min();
        [first_a, pairs.iter().filter_map(|pair| time(b.0[&pair.b?])).min()]
    };
    let (at_any_time, in_window) = (firsts(|start| start.at_any_time), firsts(|start| start.in_window));
    let one_is_cut = (at_any_time[0] == in_window[0]) != (at_any_time[1] == in_window[1]);
    let [first_a, first_b] = if one_is_cut && !in_window.contains(&None) { in_window } else { at_any_time };
    first_a.zip(first_b).map_or(0, |(a, b)| a - b)
}
