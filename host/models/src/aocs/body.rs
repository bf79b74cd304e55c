//! `aocs.body`: a rigid body with a reaction wheel on each of its principal axes.

use std::array::from_fn;
use std::f64::consts::TAU;

use flatsat_bench::{Built, Period, SettingError, Settings};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, ValueRef};
use serde::Deserialize;

use super::{TORQUE_UNIT, positive, publish_quaternion, publish_vector};

const RAD_PER_S_IN_RPM: f64 = TAU / 60.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BodySettings {
    period: Period,
    inertia: Vec<f64>,
    wheel_inertia: f64,
    rotation: Option<Vec<f64>>,
    rate: Option<Vec<f64>>,
}

/// Its whole state is in its fields, so a stimulus can kick it.
pub struct Body {
    step_s: f64,
    inertia: [f64; 3],
    wheel_inertia: f64,
    torque: [Field<f64>; 3],
    rate: [Field<f64>; 3],
    wheel_speed: [Field<f64>; 3],
    attitude: [Field<f64>; 4],
    error: Field<f64>,
}

fn vector(key: &str, given: Option<Vec<f64>>) -> Result<[f64; 3], SettingError> {
    let vector = given.map_or(Ok([0.0; 3]), <[f64; 3]>::try_from).ok();
    vector
        .filter(|vector| length(vector).is_finite())
        .ok_or_else(|| SettingError::new(key, "give three finite numbers, for x, y and z"))
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|part| part * part).sum::<f64>().sqrt()
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// The attitude after a turn about the body's axes, by a rotation vector in radians.
fn turned([w, x, y, z]: [f64; 4], rotation: [f64; 3]) -> [f64; 4] {
    let angle = length(&rotation);
    // `libm` gives the same bits on every host.
    let (sine, c) = libm::sincos(angle / 2.0);
    let [i, j, k] = rotation.map(|part| if angle > 0.0 { part * sine / angle } else { 0.0 });
    let product = [
        w * c - x * i - y * j - z * k,
        w * i + x * c + y * k - z * j,
        w * j - x * k + y * c + z * i,
        w * k + x * j - y * i + z * c,
    ];
    let norm = length(&product);
    product.map(|part| part / norm)
}

/// The angle, in degrees, from the reference attitude.
fn error([scalar, axis @ ..]: [f64; 4]) -> f64 {
    (2.0 * libm::atan2(length(&axis), scalar.abs())).to_degrees()
}

impl Body {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let BodySettings { period, inertia, wheel_inertia, rotation, rate } = settings.parse()?;
        let inertia = vector("inertia", Some(inertia))?;
        inertia.iter().try_for_each(|&moment| positive("inertia", moment).map(drop))?;
        let attitude = turned([1.0, 0.0, 0.0, 0.0], vector("rotation", rotation)?.map(f64::to_radians));
        publisher.cyclic("step", period.0, period.0);
        Ok(Box::new(Self {
            step_s: period.0.as_secs_f64(),
            inertia,
            wheel_inertia: positive("wheel_inertia", wheel_inertia)?,
            torque: publish_vector(publisher, "torque", TORQUE_UNIT, [0.0; 3]),
            rate: publish_vector(publisher, "rate", "deg/s", vector("rate", rate)?),
            wheel_speed: publish_vector(publisher, "wheel", "rpm", [0.0; 3]),
            attitude: publish_quaternion(publisher, attitude),
            error: publisher.field("error", "deg", error(attitude)),
        }))
    }
}

impl Model for Body {
    /// One semi-implicit Euler step of Euler's equations.
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let torque = self.torque.map(|field| cx.get(field));
        let mut rate = self.rate.map(|field| cx.get(field).to_radians());
        let mut spin = self.wheel_speed.map(|field| cx.get(field) * RAD_PER_S_IN_RPM);
        let momentum = from_fn(|axis| self.inertia[axis] * rate[axis] + self.wheel_inertia * spin[axis]);
        let gyroscopic = cross(rate, momentum);
        for axis in 0..3 {
            rate[axis] += (torque[axis] - gyroscopic[axis]) / self.inertia[axis] * self.step_s;
            spin[axis] -= torque[axis] / self.wheel_inertia * self.step_s;
            cx.set(self.rate[axis], rate[axis].to_degrees());
            cx.set(self.wheel_speed[axis], spin[axis] / RAD_PER_S_IN_RPM);
        }
        let attitude = turned(self.attitude.map(|field| cx.get(field)), rate.map(|rate| rate * self.step_s));
        self.attitude.into_iter().zip(attitude).for_each(|(field, part)| cx.set(field, part));
        cx.set(self.error, error(attitude));
        Ok(())
    }

    keeps!();
}
