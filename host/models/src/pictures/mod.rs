//! The bundled pictures of Earth, the Moon and Mars: lit spheres, painted from coarse maps and fractal noise.
//!
//! Recordings that carry them are compared byte for byte across machines, so every pixel must be the same
//! everywhere. Use only `+ - * /`, `sqrt` and `libm` here: `std`'s `sin`, `exp` and `powf` vary by platform.

mod coasts;
mod craters;
mod earth;
mod globe;
mod map;
mod mars;
mod moon;
mod noise;
mod vector;

pub use earth::earth;
pub use mars::mars;
pub use moon::moon;
