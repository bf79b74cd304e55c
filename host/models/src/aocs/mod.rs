//! A spacecraft's attitude and the law that controls it. Neither knows of a bus: connections tie them to one.

mod body;
mod law;

pub use body::Body;
pub use law::Law;

use flatsat_bench::SettingError;
use flatsat_kernel::{Field, Publisher};

const TORQUE_UNIT: &str = "Nm";

/// `NAME_x`, `NAME_y` and `NAME_z`.
fn publish_vector(publisher: &mut Publisher, name: &str, unit: &str, initial: [f64; 3]) -> [Field<f64>; 3] {
    [0, 1, 2].map(|axis| publisher.field(&format!("{name}_{}", ["x", "y", "z"][axis]), unit, initial[axis]))
}

/// `q0`, which is the scalar part, to `q3`.
fn publish_quaternion(publisher: &mut Publisher, initial: [f64; 4]) -> [Field<f64>; 4] {
    [0, 1, 2, 3].map(|part| publisher.field(&format!("q{part}"), "", initial[part]))
}

fn positive(key: &str, value: f64) -> Result<f64, SettingError> {
    match value > 0.0 && value.is_finite() {
        true => Ok(value),
        false => Err(SettingError::new(key, format!("{value} is not a finite number above 0"))),
    }
}
