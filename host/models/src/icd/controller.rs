//! `icd.controller`: sends a table's messages at their rates.

use std::collections::HashSet;
use std::path::PathBuf;

use flatsat_bench::{Built, Period, SettingError, Settings, Span};
use flatsat_bus::{MAX_MINOR_FRAMES, PORT_NAMES};
use flatsat_core::mil1553::BusId;
use flatsat_icd::Message;
use flatsat_kernel::Publisher;
use serde::Deserialize;

use super::frames::lay_out;
use super::signals::Signals;
use super::{TABLE, as_name, read, subaddress_name};
use crate::mil1553::schedule::{Endpoint, Row, Schedule, StatusBit};
use crate::mil1553::{Controller, RetryOn};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    table: PathBuf,
    bus: Option<String>,
    rate: Option<f64>,
    #[serde(default)]
    phase: Span,
    gap: Option<Span>,
    response_time: Option<Span>,
    #[serde(default)]
    channel: BusId,
    switch_over: Option<bool>,
    #[serde(default)]
    retries: Vec<RetryOn>,
    fail_on: Option<Vec<StatusBit>>,
}

/// Such as `gyro_tx2`, or `rt5_tx2` for a terminal without a name.
fn name(message: &Message) -> String {
    let device = message.device.as_deref().map_or_else(|| format!("rt{}", message.terminal), as_name);
    format!("{device}_{}", subaddress_name(message))
}

fn row(message: &Message, frames: Option<Vec<usize>>) -> Row {
    let endpoint = Endpoint { terminal: message.terminal, subaddress: message.subaddress };
    Row {
        name: Some(name(message)),
        from: message.transmit.then_some(endpoint),
        to: (!message.transmit).then_some(endpoint),
        words: Some(message.words.into()),
        data: if message.transmit { Vec::new() } else { message.initial_words() },
        aperiodic: frames.is_none(),
        frames,
        ..Default::default()
    }
}

pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
    let keys: Keys = settings.parse()?;
    if keys.rate.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) {
        return Err(SettingError::new("rate", "give a number of messages a second, above 0"));
    }
    let icd = read(settings, &keys.table)?;
    let (messages, rate) = (icd.messages(), |message: &Message| message.rate.or(keys.rate));
    let periodic: Vec<_> =
        messages.iter().filter_map(|message| Some((rate(message)?, message.words.into()))).collect();
    let frames = lay_out(&periodic).ok_or_else(|| {
        let cause = format!("its rates do not repeat within {MAX_MINOR_FRAMES} minor frames");
        SettingError::new(TABLE, cause)
    })?;
    let mut sent_in = frames.sent_in.into_iter();
    let schedule = Schedule {
        bus: keys.bus,
        minor_frame: (!periodic.is_empty()).then_some(Period(frames.period)),
        minor_frames: (!periodic.is_empty()).then_some(frames.count),
        phase: keys.phase,
        gap: keys.gap,
        response_time: keys.response_time,
        channel: keys.channel,
        switch_over: keys.switch_over,
        retries: keys.retries,
        fail_on: keys.fail_on,
        wrap: false,
        messages: messages
            .iter()
            .map(|message| row(message, rate(message).and_then(|_| sent_in.next())))
            .collect(),
    };
    let mut taken: HashSet<_> = messages.iter().map(name).chain(PORT_NAMES.map(String::from)).collect();
    Controller::assemble(schedule, publisher, |publisher, place, name, _, _| {
        let message = &messages[place];
        let prefix = message.device.as_deref().map(|device| as_name(device) + ".").unwrap_or_default();
        Signals::publish(publisher, name, message, &prefix, &mut taken)
    })
}
