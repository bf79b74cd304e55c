//! The bundled pictures of Earth, the Moon and Mars, which the build script paints.

use image::RgbImage;

macro_rules! painted {
    ($name:literal) => {
        square(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".rgb")))
    };
}

fn square(pixels: &[u8]) -> RgbImage {
    let side = (pixels.len() / 3).isqrt() as u32;
    RgbImage::from_raw(side, side, pixels.into()).expect("there are at least that many pixels")
}

/// A square picture with fewer pixels, each the one that lay at its middle.
pub fn shrunk(picture: &RgbImage, side: u32) -> RgbImage {
    let middle = |place: u32| (2 * place + 1) * picture.width() / (2 * side);
    RgbImage::from_fn(side, side, |x, y| *picture.get_pixel(middle(x), middle(y)))
}

pub fn earth() -> RgbImage {
    painted!("earth")
}

pub fn moon() -> RgbImage {
    painted!("moon")
}

pub fn mars() -> RgbImage {
    painted!("mars")
}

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
