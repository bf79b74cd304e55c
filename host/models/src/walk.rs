//! A random walk, whose probabilities are known exactly: a yardstick for campaigns.

use flatsat_bench::{Built, Settings, check_range};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, Random, Time, ValueRef};
use rand::Rng;
use serde::Deserialize;

const BOTTOM: i64 = 0;
const START: i64 = 5;
const TOP: i64 = 10;
/// Step number n is taken at n seconds.
const PERIOD: Time = Time::from_secs(1);

pub struct Walk {
    position: Field<i64>,
    up: Field<f64>,
    random: Random,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WalkSettings {
    up: Option<f64>,
}

impl Walk {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let up = check_range("up", settings.parse::<WalkSettings>()?.up.unwrap_or(0.6), 0.0..=1.0)?;
        publisher.cyclic("step", PERIOD, PERIOD);
        Ok(Box::new(Self {
            position: publisher.field("position", "", START),
            up: publisher.field("up", "", up),
            random: publisher.random(),
        }))
    }
}

impl Model for Walk {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let position = cx.get(self.position);
        if BOTTOM < position && position < TOP {
            let goes_up = self.random.random::<f64>() < cx.get(self.up);
            cx.set(self.position, if goes_up { position + 1 } else { position - 1 });
        }
        Ok(())
    }

    keeps!(random, |random| random);
}
