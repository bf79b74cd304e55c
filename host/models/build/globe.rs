//! The camera: a sphere in front of the stars, north up.

use super::noise::random;
use super::vector::{Vector, ramp};

const SIZE: u32 = 320;
const RADIUS: f32 = 146.0;

pub struct Globe {
    /// The latitude and longitude in the middle of the picture.
    pub centre: (f32, f32),
    /// The direction of the Sun, as a point of the body.
    pub sun: Vector,
    /// The atmosphere's colour, and its strength from 0 to 1.
    pub air: (Vector, f32),
}

impl Globe {
    /// `surface` gives the colour, under full light, of a point of the unit sphere. The result is
    /// rows from the top, three bytes a pixel.
    pub fn render(&self, surface: impl Fn(Vector) -> Vector) -> Vec<u8> {
        let (latitude, longitude) = self.centre;
        let towards = Vector::place(latitude, longitude);
        let up = Vector::place(latitude + 90.0, longitude);
        let right = Vector::place(0.0, longitude + 90.0);
        let (air, density) = self.air;
        let pixel = |column: u32, row: u32| {
            let [x, y] = [column, row].map(|pixel| (pixel as f32 + 0.5 - SIZE as f32 / 2.0) / RADIUS);
            let distance = (x * x + y * y).sqrt();
            let height = (1.0 - distance * distance).max(0.0).sqrt();
            let point = (right * x - up * y + towards * height).unit();
            let light = self.light(point);
            let pixels_above = (distance - 1.0) * RADIUS;

            let glow = ramp(6.0 * density + 1.0, -5.0, pixels_above);
            let mut colour = air * (glow * density * light);
            if pixels_above > 8.0 {
                colour = colour + star([column as i32, row as i32, longitude as i32]);
            } else if pixels_above < 0.5 {
                let slant = 1.0 - height;
                let ground = surface(point).mix(air, density * slant * slant * slant);
                colour = colour.mix(ground * light, 0.5 - pixels_above);
            }
            [colour.0, colour.1, colour.2].map(|channel| (channel + 0.5) as u8)
        };
        (0..SIZE * SIZE).flat_map(|index| pixel(index % SIZE, index / SIZE)).collect()
    }

    /// The root stands in for the display's gamma.
    fn light(&self, point: Vector) -> f32 {
        let facing = point.dot(self.sun);
        0.03 + facing.max(0.0).sqrt() * ramp(-0.1, 0.25, facing)
    }
}

fn star(pixel: [i32; 3]) -> Vector {
    let Vector(rarity, size, warmth) = random(pixel);
    let brightness = if rarity < 0.004 { 0.15 + 0.85 * size * size * size } else { 0.0 };
    Vector(200.0, 215.0, 255.0).mix(Vector(255.0, 235.0, 205.0), warmth) * brightness
}
