//! Repeatable randomness over space.

use super::vector::Vector;

/// Three unrelated numbers from 0 to 1 that belong to one cell of a grid.
pub fn random([x, y, z]: [i32; 3]) -> Vector {
    let mut bits = (x as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        ^ (y as u64).wrapping_mul(0xC2B2_AE3D_27D4_EB4F)
        ^ (z as u64).wrapping_mul(0x1656_67B1_9E37_79F9);
    bits = (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let part = |shift: u32| f32::from((bits >> shift) as u16) / 65536.0;
    Vector(part(48), part(32), part(16))
}

/// The unit cell that holds `point`, and the place within it.
pub fn cell(point: Vector) -> ([i32; 3], Vector) {
    let [x, y, z] = [point.0, point.1, point.2].map(|value| value as i32 - i32::from(value < 0.0));
    ([x, y, z], point - Vector(x as f32, y as f32, z as f32))
}

fn smooth(point: Vector) -> Vector {
    let ([x, y, z], within) = cell(point);
    let blend = |from: Vector, to: Vector, t: f32| from + (to - from) * (t * t * (3.0 - 2.0 * t));
    let edge = |y, z| blend(random([x, y, z]), random([x + 1, y, z]), within.0);
    let face = |z| blend(edge(y, z), edge(y + 1, z), within.1);
    blend(face(z), face(z + 1), within.2) - Vector(0.5, 0.5, 0.5)
}

/// Three unrelated fields, mostly within ±0.5. Each octave has twice the detail of the one before.
pub fn fractal(mut point: Vector, octaves: u32) -> Vector {
    let (mut sum, mut weight) = (Vector(0.0, 0.0, 0.0), 1.0);
    for _ in 0..octaves {
        // Turning each octave hides the grid's axes.
        let Vector(x, y, z) = point;
        point = Vector(0.8 * y + 0.6 * z + 7.3, 0.36 * y - 0.8 * x - 0.48 * z, 0.64 * z - 0.6 * x - 0.48 * y);
        sum = sum + smooth(point) * weight;
        point = point * 2.0;
        weight *= 0.62;
    }
    sum
}
