//! Small sources and converters of signals.

use flatsat_bench::{Built, Period, SettingError, Settings, Span};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, Random, Type, ValueRef};
use rand::Rng;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rate {
    period: Period,
    #[serde(default)]
    phase: Span,
}

/// Adds 1 to `count` at every period.
pub struct Counter {
    count: Field<i64>,
    step: Entry,
}

impl Counter {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let Rate { period, phase } = settings.parse()?;
        let step = publisher.cyclic("step", phase.0, period.0);
        publisher.routine("reset", Type::Nothing, Type::Int);
        Ok(Box::new(Self { count: publisher.field("count", "", 0), step }))
    }

    #[cold]
    fn reset(&self, cx: &mut Context) {
        let count = cx.get(self.count);
        cx.reply(ValueRef::Int(count));
        cx.set(self.count, 0);
    }
}

impl Model for Counter {
    fn handle(&mut self, entry: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if entry == self.step {
            let count = cx.get(self.count);
            cx.set(self.count, count.wrapping_add(1));
        } else {
            self.reset(cx);
        }
        Ok(())
    }

    keeps!();
}

/// Samples the time keeper.
pub struct Clock {
    simulation: Field<f64>,
    mission: Field<f64>,
    epoch: Field<str>,
}

impl Clock {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let Rate { period, phase } = settings.parse()?;
        publisher.cyclic("step", phase.0, period.0);
        Ok(Box::new(Self {
            simulation: publisher.field("simulation", "s", 0.0),
            mission: publisher.field("mission", "s", 0.0),
            epoch: publisher.field("epoch", "", ""),
        }))
    }
}

impl Model for Clock {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        cx.set(self.simulation, cx.now().as_secs_f64());
        cx.set(self.mission, cx.mission_time().as_secs_f64());
        cx.set(self.epoch, &cx.epoch_time().to_string());
        Ok(())
    }

    keeps!();
}

/// Draws `value` evenly between `min` and `max` at every period.
pub struct Noise {
    value: Field<f64>,
    random: Random,
    min: f64,
    width: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoiseSettings {
    period: Period,
    #[serde(default)]
    phase: Span,
    #[serde(default)]
    min: f64,
    max: Option<f64>,
    #[serde(default)]
    unit: String,
}

impl Noise {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let NoiseSettings { period, phase, min, max, unit } = settings.parse()?;
        let width = max.unwrap_or(1.0) - min;
        if !(0.0..f64::INFINITY).contains(&width) {
            return Err(SettingError::new("max", "this must be finite, and not below `min`"));
        }
        publisher.cyclic("step", phase.0, period.0);
        Ok(Box::new(Self {
            value: publisher.field("value", &unit, min),
            random: publisher.random(),
            min,
            width,
        }))
    }
}

impl Model for Noise {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        cx.set(self.value, self.min + self.width * self.random.random::<f64>());
        Ok(())
    }

    keeps!(random, |random| random);
}

/// Keeps `output` at `gain * input + offset`.
pub struct Gain {
    terms: [Field<f64>; 3],
    output: Field<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GainSettings {
    gain: f64,
    #[serde(default)]
    offset: f64,
    #[serde(default)]
    unit: String,
}

impl Gain {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let GainSettings { gain, offset, unit } = settings.parse()?;
        let update = publisher.interrupt("update", Type::Nothing);
        let terms = [("gain", gain), ("input", 0.0), ("offset", offset)].map(|(name, initial)| {
            let field = publisher.field(name, "", initial);
            publisher.on_write(field, update);
            field
        });
        Ok(Box::new(Self { terms, output: publisher.field("output", &unit, offset) }))
    }
}

impl Model for Gain {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let [gain, input, offset] = self.terms.map(|term| cx.get(term));
        cx.set(self.output, gain * input + offset);
        Ok(())
    }

    keeps!();
}
