//! Earth, from above western Africa.

use super::coasts::{GREENLAND, INLAND_SEAS, LAND};
use super::globe::Globe;
use super::map::{Map, Oval};
use super::noise::fractal;
use super::vector::{Vector, ramp};

const DESERTS: &[Oval] = &[
    (2.0, 41.0, 12.0, 9.0, 0.6),     // Horn of Africa
    (-20.0, 26.0, 13.0, 14.0, 0.45), // southern savanna
    (-24.0, 17.0, 9.0, 7.0, 0.85),   // Namib and Kalahari
    (-9.0, -41.0, 8.0, 7.0, 0.45),   // Caatinga
    (-25.0, -68.0, 16.0, 5.0, 0.8),  // Atacama
    (39.0, -4.0, 4.0, 6.0, 0.55),    // Iberia
    (38.0, 36.0, 5.0, 10.0, 0.6),    // Anatolia
    (37.0, 66.0, 14.0, 24.0, 0.85),  // central Asia
    (23.0, -5.0, 11.5, 20.0, 1.0),   // western Sahara
    (23.0, 20.0, 12.5, 24.0, 1.0),   // eastern Sahara
    (24.0, 46.0, 14.0, 15.0, 1.0),   // Arabia
];

/// Where clouds gather.
const WEATHER: &[Oval] = &[
    (6.0, -25.0, 4.0, 26.0, 0.05),
    (-1.0, 20.0, 7.0, 14.0, 0.1),
    (50.0, -35.0, 12.0, 22.0, 0.35),
    (-42.0, 0.0, 14.0, 50.0, 0.25),
    (-4.0, -60.0, 9.0, 14.0, 0.12),
    (38.0, 14.0, 12.0, 22.0, -0.3),
];

/// Latitude, longitude and twist of the storms that wind clouds into spirals.
const STORMS: [(f32, f32, f32); 3] = [(47.0, -31.0, 2.4), (-33.0, -10.0, -2.0), (24.0, -48.0, 1.3)];

const DEEP_SEA: Vector = Vector(10.0, 40.0, 102.0);
const SHALLOW_SEA: Vector = Vector(26.0, 104.0, 150.0);
const FOREST: Vector = Vector(38.0, 82.0, 38.0);
const SAVANNA: Vector = Vector(136.0, 128.0, 72.0);
const SAND: Vector = Vector(228.0, 194.0, 136.0);
const ROCK: Vector = Vector(168.0, 120.0, 78.0);
const WHITE: Vector = Vector(246.0, 248.0, 252.0);

/// Earth: Africa, Europe and the Atlantic, under clouds.
pub fn earth() -> Vec<u8> {
    let land = Map::blank().outlines(LAND, 1.0).outlines(INLAND_SEAS, 0.0).blurred(1);
    let glaciers = Map::blank().outlines(&[GREENLAND], 1.0).blurred(1);
    let deserts = Map::blank().ovals(DESERTS, 0.5);
    let weather = Map::blank().ovals(WEATHER, 0.9);
    let storms = STORMS.map(|(latitude, longitude, twist)| (Vector::place(latitude, longitude), twist));
    let globe = Globe {
        centre: (19.0, 2.0),
        sun: Vector::place(22.0, -20.0),
        air: (Vector(110.0, 170.0, 255.0), 1.0),
    };
    globe.render(|point| {
        let rough = fractal(point * 11.0, 4);
        let place = (point + rough * 0.012).coordinates();
        let (shore, dryness) = (land.at(place), deserts.at(place));

        let desert = SAND.mix(ROCK, ramp(-0.1, 0.7, rough.1));
        let bareness = dryness + 0.3 * rough.0;
        let ground = FOREST.mix(SAVANNA, ramp(-0.15, 0.5, bareness)).mix(desert, ramp(0.45, 0.9, bareness));
        let ice = ramp(73.0, 77.0, place.0 + 9.0 * rough.2).max(glaciers.at(place));
        let surface = (DEEP_SEA * (1.0 + 0.1 * rough.2))
            .mix(SHALLOW_SEA, 1.6 * shore)
            .mix(ground * (1.0 + 0.14 * rough.2), ramp(0.35, 0.65, shore))
            .mix(WHITE, ice);

        let cover =
            ramp(-0.1, 0.75, clouds(point, &storms) + weather.at(place) - 0.7 * dryness + 0.2 * rough.1);
        surface.mix(WHITE, 0.95 * cover)
    })
}

fn clouds(mut point: Vector, storms: &[(Vector, f32)]) -> f32 {
    for &(eye, twist) in storms {
        let offset = point - eye;
        let closeness = ramp(0.36, 0.0, offset.length());
        if closeness > 0.0 {
            let (sin, cos) = libm::sincosf(twist * closeness * closeness);
            point = eye + offset * cos + eye.cross(offset) * sin;
        }
    }
    // Winds draw clouds out from west to east.
    let drawn_out = Vector(point.0, point.1, point.2 * 1.7) * 4.0;
    fractal(drawn_out + fractal(point * 3.0, 2) * 0.9, 5).0
}
