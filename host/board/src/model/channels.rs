//! A board's analog, discrete and serial channels as fields.

use std::collections::HashSet;

use flatsat_bench::{Period, SettingError};
use flatsat_kernel::{Context, Entry, Field, Publisher, Time, Type, ValueRef, check_name};
use flatsat_simfe_hal::messages::{Request, Source};
use flatsat_simfe_hal::node::{MAX_INPUTS, SHORTEST_PERIOD};
use flatsat_simfe_hal::port;

use super::settings::{BoardSettings, Calibration};
use crate::serial_fields::SerialFields;

const USUAL_PERIOD: Time = Time::from_millis(10);
const SERIAL_PERIOD: Time = Time::from_millis(1);
const FASTEST_POLL: Time = Time::from_millis(1);
const ANY_VALUE: [u16; 2] = [0, u16::MAX];

enum Input {
    Analog { name: String, unit: String, calibration: Calibration, value: Field<f64>, time: Field<f64> },
    Discrete { name: String, value: Field<bool>, time: Field<f64> },
    Serial { channel: u8, fields: SerialFields },
}

struct Output {
    channel: u8,
    level: Field<bool>,
    written: Entry,
}

#[derive(Default)]
pub(super) struct Channels {
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    /// The requests that declare them, outputs first.
    pub set_up: Vec<Request>,
}

/// Checks the entries of a board's lists.
#[derive(Default)]
struct Claims {
    names: HashSet<String>,
    channels: HashSet<(&'static str, u8)>,
}

impl Claims {
    /// Returns the entry's key.
    fn claim(
        &mut self,
        (list, index): (&'static str, usize),
        name: &str,
        channel: u8,
        count: u8,
    ) -> Result<String, SettingError> {
        let refuse =
            |key: &str, cause: String| Err(SettingError::new(format!("{list}.{index}.{key}"), cause));
        if let Err(cause) = check_name(name) {
            refuse("name", cause)
        } else if !self.names.insert(name.into()) {
            refuse("name", format!("another channel is called {name:?}"))
        } else if channel >= count {
            refuse("channel", format!("the board has {count} such channels, numbered from 0"))
        } else if !self.channels.insert((list, channel)) {
            refuse("channel", format!("channel {channel} is listed twice"))
        } else {
            Ok(format!("{list}.{index}"))
        }
    }
}

impl Channels {
    pub fn publish(
        settings: &BoardSettings,
        has: port::Channels,
        publisher: &mut Publisher,
    ) -> Result<Self, SettingError> {
        let (mut all, mut claims) = (Self::default(), Claims::default());
        for (index, output) in settings.outputs.iter().enumerate() {
            let (name, channel) = (&output.name, output.channel);
            claims.claim(("outputs", index), name, channel, has.outputs)?;
            let level = publisher.field(name, "", output.safe);
            let written = publisher.interrupt(&format!("{name}.written"), Type::Nothing);
            publisher.on_write(level, written);
            all.outputs.push(Output { channel, level, written });
            all.set_up.push(Request::Output { channel, safe: output.safe });
        }
        for (index, analog) in settings.analog.iter().enumerate() {
            let (name, unit) = (analog.name.clone(), analog.unit.clone());
            let key = claims.claim(("analog", index), &name, analog.channel, has.analog)?;
            let (calibration, limits) = analog.calibrate().map_err(|error| error.within(&key))?;
            all.watch(&key, Source::Analog(analog.channel), analog.period, limits)?;
            let (value, time) = (publisher.field(&name, &unit, 0.0), stamp(&name, publisher));
            all.inputs.push(Input::Analog { name, unit, calibration, value, time });
        }
        for (index, input) in settings.inputs.iter().enumerate() {
            let name = input.name.clone();
            let key = claims.claim(("inputs", index), &name, input.channel, has.inputs)?;
            let limits = input.trip.map_or(ANY_VALUE, |level| [u16::from(!level); 2]);
            all.watch(&key, Source::Discrete(input.channel), input.period, limits)?;
            let (value, time) = (publisher.field(&name, "", false), stamp(&name, publisher));
            all.inputs.push(Input::Discrete { name, value, time });
        }
        for (index, serial) in settings.serial.iter().enumerate() {
            let (name, channel) = (&serial.name, serial.channel);
            let key = claims.claim(("serial", index), name, channel, has.serial)?;
            all.watch(&key, Source::Serial(channel), serial.period, ANY_VALUE)?;
            all.inputs.push(Input::Serial {
                channel,
                fields: SerialFields::publish(&format!("{name}."), publisher),
            });
        }
        Ok(all)
    }

    fn watch(
        &mut self,
        key: &str,
        source: Source,
        period: Option<Period>,
        [min, max]: [u16; 2],
    ) -> Result<(), SettingError> {
        let usual = if matches!(source, Source::Serial(_)) { SERIAL_PERIOD } else { USUAL_PERIOD };
        let period = period.map_or(usual, |period| period.0);
        if period < SHORTEST_PERIOD {
            return Err(SettingError::new(
                format!("{key}.period"),
                format!("this must be at least {SHORTEST_PERIOD}"),
            ));
        }
        if self.inputs.len() == MAX_INPUTS {
            return Err(SettingError::new(
                key,
                format!("a board samples at most {MAX_INPUTS} inputs of all kinds"),
            ));
        }
        self.set_up.push(Request::Watch { source, period, min, max });
        Ok(())
    }

    /// How often the fields should be brought up to date; none if there are no channels.
    pub fn poll_period(&self) -> Option<Time> {
        let periods = self.set_up.iter().map(|request| match request {
            Request::Watch { period, .. } => (*period).clamp(FASTEST_POLL, USUAL_PERIOD),
            _ => USUAL_PERIOD,
        });
        periods.min()
    }

    /// The request for an output, if a write to it is why the handler runs.
    pub fn switched(&self, entry: Entry, cx: &mut Context) -> Option<Request> {
        let output = self.outputs.iter().find(|output| output.written == entry)?;
        Some(Request::SetOutput { channel: output.channel, high: cx.get(output.level) })
    }

    /// A serial channel and bytes for it, if they are why the handler runs.
    pub fn outgoing(&self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Option<(u8, Vec<u8>)> {
        self.inputs.iter().find_map(|input| {
            let &Input::Serial { channel, ref fields } = input else { return None };
            Some((channel, fields.outgoing(entry, argument, cx)?))
        })
    }

    pub fn sample(&self, input: u8, at: Time, counts: u16, cx: &mut Context) {
        match self.inputs.get(usize::from(input)) {
            Some(&Input::Analog { calibration, value, time, .. }) => {
                cx.set(time, at.as_secs_f64());
                cx.set(value, calibration.apply(counts));
            }
            Some(&Input::Discrete { value, time, .. }) => {
                cx.set(time, at.as_secs_f64());
                cx.set(value, counts != 0);
            }
            _ => {}
        }
    }

    pub fn receive(&mut self, input: u8, at: Time, bytes: &[u8]) {
        if let Some(Input::Serial { fields, .. }) = self.inputs.get_mut(usize::from(input)) {
            fields.receive(at, bytes);
        }
    }

    pub fn update(&mut self, cx: &mut Context) {
        for input in &mut self.inputs {
            if let Input::Serial { fields, .. } = input {
                fields.update(cx);
            }
        }
    }

    /// Says what has passed its limit.
    pub fn excess(&self, input: u8, counts: u16) -> String {
        match self.inputs.get(usize::from(input)) {
            Some(Input::Analog { name, unit, calibration, .. }) => {
                let reading = format!("{} {unit}", calibration.apply(counts) as f32);
                format!("{name} reads {}, which is past its limit", reading.trim_end())
            }
            Some(Input::Discrete { name, .. }) => format!("{name} is {}, which trips it", counts != 0),
            _ => format!("input {input} is past its limit"),
        }
    }
}

fn stamp(name: &str, publisher: &mut Publisher) -> Field<f64> {
    publisher.field(&format!("{name}.time"), "s", 0.0)
}
