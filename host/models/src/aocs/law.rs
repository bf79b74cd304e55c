//! `aocs.law`: proportional and derivative feedback on the attitude quaternion.

use flatsat_bench::{Built, Period, Settings, Span};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, ValueRef};
use serde::Deserialize;

use super::{TORQUE_UNIT, positive, publish_quaternion, publish_vector};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LawSettings {
    period: Period,
    #[serde(default)]
    phase: Span,
    stiffness: f64,
    damping: f64,
    max_torque: f64,
}

pub struct Law {
    stiffness: f64,
    damping: f64,
    max_torque: f64,
    attitude: [Field<f64>; 4],
    attitude_valid: Field<bool>,
    rate: [Field<f64>; 3],
    torque: [Field<f64>; 3],
}

impl Law {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let LawSettings { period, phase, stiffness, damping, max_torque } = settings.parse()?;
        publisher.cyclic("step", phase.0, period.0);
        Ok(Box::new(Self {
            stiffness: positive("stiffness", stiffness)?,
            damping: positive("damping", damping)?,
            max_torque: positive("max_torque", max_torque)?,
            attitude: publish_quaternion(publisher, [1.0, 0.0, 0.0, 0.0]),
            attitude_valid: publisher.field("attitude_valid", "", true),
            rate: publish_vector(publisher, "rate", "deg/s", [0.0; 3]),
            torque: publish_vector(publisher, "torque", TORQUE_UNIT, [0.0; 3]),
        }))
    }
}

impl Model for Law {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let [scalar, vector @ ..] = self.attitude.map(|field| cx.get(field));
        // The scalar's sign chooses the shorter way round. Without an attitude, the law only damps the rates.
        let stiffness = if cx.get(self.attitude_valid) { self.stiffness.copysign(scalar) } else { 0.0 };
        for ((part, rate), output) in vector.into_iter().zip(self.rate).zip(self.torque) {
            let torque = -stiffness * 2.0 * part - self.damping * cx.get(rate).to_radians();
            cx.set(output, torque.clamp(-self.max_torque, self.max_torque));
        }
        Ok(())
    }

    keeps!();
}
