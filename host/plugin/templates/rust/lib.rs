//! A battery: an open-circuit voltage that follows the charge, behind a resistance.

use std::time::Duration;

use flatsat::{Builder, Context, Fields, Level, Model, Text};

const LOW: f64 = 0.2;

#[derive(Default, Fields)]
struct Battery {
    /// In ampere hours.
    #[required]
    capacity: f64,
    /// In ohms.
    #[parameter]
    resistance: f64,
    /// When empty, and when full.
    #[required]
    volts: [f64; 2],
    /// What is drawn; a negative current charges.
    #[parameter]
    #[input(unit = "A")]
    current: f64,
    /// From 0 to 1.
    #[field]
    charge: f64,
    #[field(unit = "V")]
    voltage: f64,
    #[field]
    condition: Text<8>,
    period: Duration,
}

impl Battery {
    fn step(&mut self, cx: &mut Context) {
        let drawn = self.current * self.period.as_secs_f64() / 3600.0;
        self.charge = (self.charge - drawn / self.capacity).clamp(0.0, 1.0);
        let was_low = self.condition.as_str() == "low";
        self.show(cx);
        if self.charge < LOW && !was_low {
            cx.log(Level::Warning, "the charge is low");
        }
    }

    fn show(&mut self, _: &mut Context) {
        let [empty, full] = self.volts;
        self.voltage = empty + (full - empty) * self.charge - self.current * self.resistance;
        self.condition = if self.charge < LOW { "low" } else { "good" }.into();
    }

    /// For how many hours it can give the current in the argument.
    fn endurance(&mut self, cx: &mut Context) {
        let current: f64 = cx.argument();
        cx.reply(self.charge * self.capacity / current);
    }
}

impl Model for Battery {
    fn build(&mut self, builder: &mut Builder<Self>) {
        if self.capacity <= 0.0 {
            builder.fail("the capacity must be above zero");
        }
        self.charge = 1.0;
        self.period = builder.duration("period", Duration::from_secs(1));
        builder.on_start(Self::show);
        builder.cyclic("step", self.period, self.period, Self::step);
        builder.routine::<f64, f64>("endurance", Self::endurance);
    }
}

flatsat::export!(Battery);
