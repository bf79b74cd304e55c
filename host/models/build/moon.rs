//! The Moon's near side.

use super::craters::{crater, strewn};
use super::globe::Globe;
use super::map::{Map, Oval};
use super::noise::fractal;
use super::vector::{DEGREE, Vector, ramp};

const MARIA: &[Oval] = &[
    (56.0, -22.0, 4.0, 14.0, 0.7),   // Frigoris, west
    (56.0, 14.0, 4.0, 14.0, 0.7),    // Frigoris, east
    (48.0, -52.0, 8.0, 9.0, 0.75),   // Sinus Roris
    (24.0, -56.0, 21.0, 16.0, 0.95), // Procellarum, north
    (2.0, -46.0, 14.0, 17.0, 0.95),  // Procellarum, south
    (7.0, -24.0, 15.0, 16.0, 0.7),   // Insularum
    (-10.0, -24.0, 8.0, 9.0, 0.85),  // Cognitum
    (-21.0, -16.0, 9.0, 11.0, 0.85), // Nubium
    (-24.0, -39.0, 6.5, 6.5, 0.95),  // Humorum
    (33.0, -17.0, 15.5, 17.5, 0.88), // Imbrium
    (44.0, -32.0, 4.0, 4.5, 0.88),   // Sinus Iridum
    (10.0, -7.0, 6.0, 7.0, 0.85),    // Sinus Aestuum
    (2.0, 1.0, 3.5, 5.0, 0.7),       // Sinus Medii
    (13.0, 5.0, 5.0, 7.0, 0.95),     // Vaporum
    (38.0, 30.0, 3.5, 7.0, 0.6),     // Lacus Somniorum
    (27.0, 18.0, 11.0, 10.5, 0.9),   // Serenitatis
    (-5.0, 27.0, 6.0, 4.0, 0.7),     // Sinus Asperitatis
    (-15.0, 35.0, 5.5, 5.5, 0.85),   // Nectaris
    (-5.0, 51.0, 12.0, 8.0, 0.92),   // Fecunditatis
    (8.5, 31.0, 10.5, 13.0, 1.1),    // Tranquillitatis
    (17.0, 59.0, 7.5, 9.0, 1.05),    // Crisium
    (51.6, -9.4, 1.8, 1.8, 1.1),     // Plato
    (-5.2, -68.6, 3.0, 3.0, 1.1),    // Grimaldi
];

/// Latitude, longitude, radius and the reach of the rays, all in degrees.
const BRIGHT_CRATERS: [(f32, f32, f32, f32); 7] = [
    (-43.3, -11.4, 1.7, 62.0), // Tycho
    (9.6, -20.1, 1.7, 19.0),   // Copernicus
    (8.1, -38.0, 0.8, 11.0),   // Kepler
    (23.7, -47.4, 0.9, 7.0),   // Aristarchus
    (16.1, 46.8, 0.6, 8.0),    // Proclus
    (-8.9, 61.0, 2.0, 9.0),    // Langrenus
    (-32.5, 54.2, 1.2, 18.0),  // Stevinus
];

const HIGHLAND: Vector = Vector(178.0, 174.0, 167.0);
const BASALT: Vector = Vector(98.0, 99.0, 102.0);
const EJECTA: Vector = Vector(244.0, 242.0, 236.0);

/// The Moon's near side, two days after full.
pub fn moon() -> Vec<u8> {
    let maria = Map::blank().ovals(MARIA, 0.35);
    let bright_craters = BRIGHT_CRATERS.map(|(latitude, longitude, radius, reach)| {
        (Vector::place(latitude, longitude), radius * DEGREE, reach * DEGREE)
    });
    let sun = Vector::place(2.0, -20.0);
    Globe { centre: (-3.0, 0.0), sun, air: (HIGHLAND, 0.0) }.render(|point| {
        let rough = fractal(point * 7.0, 5);
        let basin = maria.at((point + rough * 0.07).coordinates());
        let mare = basin.sqrt() * ramp(0.0, 0.5, basin) * (1.0 + 0.25 * rough.0);
        let mut colour = HIGHLAND + (BASALT - HIGHLAND) * mare;
        let mut relief = strewn(point, sun, &[5.0, 7.0, 10.0, 13.0, 19.0, 27.0]) * (0.6 - 0.4 * mare);
        for (centre, radius, reach) in bright_craters {
            let offset = point - centre;
            let distance = offset.length();
            if distance < reach {
                let halo = ramp(2.8 * radius, 0.5 * radius, distance);
                let streak = ramp(-0.15, 0.5, fractal(offset.unit() * 12.0, 1).1 + 0.3 * rough.1);
                let rays = streak * (1.0 - distance / reach) * ramp(radius, 4.0 * radius, distance);
                colour = colour
                    .mix(EJECTA, 0.7 * halo + (0.35 + 0.45 * reach) * (1.0 - 0.55 * mare * reach) * rays);
                relief += 0.4 * crater(offset * (1.0 / radius), sun - centre * centre.dot(sun));
            }
        }
        colour * (1.0 + relief + 0.1 * rough.2 + 0.1 * fractal(point * 45.0, 2).0 * (1.2 - mare))
    })
}
