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

#[cfg(test)]
mod tests {
    use super::*;

    /// FNV-1a.
    fn checksum(picture: image::RgbImage) -> u32 {
        picture.iter().fold(0x811C_9DC5, |sum, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    /// Update the checksums only after changing a picture on purpose.
    #[test]
    fn pixels_are_the_same_on_every_platform() {
        assert_eq!([earth(), moon(), mars()].map(checksum), [3298014111, 2249505759, 1257086608]);
    }
}
