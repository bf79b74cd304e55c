//! Three numbers: a direction in space, or a colour from 0 to 255.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy)]
pub struct Vector(pub f32, pub f32, pub f32);

impl Vector {
    /// The point of the unit sphere at a latitude and an east longitude, in degrees.
    pub fn place(latitude: f32, longitude: f32) -> Self {
        let (north, level) = libm::sincosf(latitude * DEGREE);
        let (sin, cos) = libm::sincosf(longitude * DEGREE);
        Self(level * cos, level * sin, north)
    }

    /// The inverse of [`Self::place`].
    pub fn coordinates(self) -> (f32, f32) {
        (libm::asinf(self.unit().2.clamp(-1.0, 1.0)) / DEGREE, libm::atan2f(self.1, self.0) / DEGREE)
    }

    pub fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    pub fn cross(self, other: Self) -> Self {
        let (Self(a, b, c), Self(x, y, z)) = (self, other);
        Self(b * z - c * y, c * x - a * z, a * y - b * x)
    }

    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    pub fn unit(self) -> Self {
        self * (1.0 / self.length())
    }

    /// Goes `share` of the way to `other`.
    pub fn mix(self, other: Self, share: f32) -> Self {
        self + (other - self) * share.clamp(0.0, 1.0)
    }
}

/// In radians.
pub const DEGREE: f32 = std::f32::consts::PI / 180.0;

/// Goes smoothly from 0, where `x` is `from`, to 1, where it is `to`.
pub fn ramp(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

impl Add for Vector {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}
