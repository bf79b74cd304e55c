//! Mars, from above Valles Marineris.

use super::craters::{crater, strewn};
use super::globe::Globe;
use super::map::{Map, Outline, Oval};
use super::noise::fractal;
use super::vector::{DEGREE, Vector, ramp};

const DARK_REGIONS: &[Oval] = &[
    (68.0, -60.0, 7.0, 30.0, 0.55),   // Vastitas Borealis
    (47.0, -28.0, 14.0, 15.0, 1.0),   // Acidalia
    (31.0, -38.0, 7.0, 13.0, 0.7),    // Niliacus Lacus
    (27.0, -58.0, 4.0, 10.0, 0.5),    // Nilokeras
    (19.0, -66.0, 6.0, 4.0, 0.4),     // Lunae Lacus
    (-42.0, -70.0, 11.0, 30.0, 0.6),  // Aonia and Bosporos
    (-34.0, -135.0, 10.0, 28.0, 0.9), // Sirenum
    (-25.0, -38.0, 14.0, 25.0, 0.95), // Erythraeum
    (-6.0, -23.0, 13.0, 8.0, 0.85),   // Margaritifer
    (-13.0, -51.0, 8.0, 10.0, 0.95),  // Aurorae
    (-5.0, 2.0, 6.0, 13.0, 1.0),      // Meridiani
    (-26.0, -87.0, 6.0, 10.0, 0.9),   // Solis Lacus
    (-50.0, -43.0, 7.0, 7.0, 0.0),    // Argyre, a bright basin
];

#[rustfmt::skip]
const CANYONS: &[Outline] = &[
    // Valles Marineris, from Noctis Labyrinthus to Eos Chasma.
    &[
        (-6, -99), (-6, -86), (-7, -78), (-9, -71), (-12, -64), (-13, -55), (-11, -48), (-6, -42), (-9, -40),
        (-15, -44), (-16, -53), (-14, -64), (-13, -71), (-12, -75), (-9, -79), (-8, -88), (-7, -96),
    ],
    &[(-5, -77), (-6, -70), (-8, -65), (-8, -72), (-7, -77)], // Candor
    &[(-3, -75), (-4, -70), (-5, -73)],                       // Ophir
    &[(-4, -90), (-4, -82), (-5, -79), (-5, -86)],            // Tithonium
    &[(-7, -53), (-7, -44), (-9, -47)],                       // Ganges
];

/// Latitude, longitude and radius in degrees: Olympus, Ascraeus, Pavonis and Arsia.
const VOLCANOES: [(f32, f32, f32); 4] =
    [(18.6, -133.8, 5.0), (11.9, -104.5, 3.2), (1.5, -113.0, 2.8), (-8.3, -120.1, 3.2)];

const DUST: Vector = Vector(218.0, 150.0, 98.0);
const RUST: Vector = Vector(188.0, 104.0, 62.0);
const BASALT: Vector = Vector(98.0, 72.0, 60.0);
const FROST: Vector = Vector(250.0, 245.0, 240.0);

/// Mars: Valles Marineris, the Tharsis volcanoes and the north polar cap.
pub fn mars() -> Vec<u8> {
    let dark_regions = Map::blank().ovals(DARK_REGIONS, 0.6);
    let canyons = Map::blank().outlines(CANYONS, 1.0).blurred(1);
    let volcanoes =
        VOLCANOES.map(|(latitude, longitude, radius)| (Vector::place(latitude, longitude), radius * DEGREE));
    let sun = Vector::place(20.0, -76.0);
    Globe { centre: (12.0, -62.0), sun, air: (Vector(232.0, 190.0, 165.0), 0.45) }.render(|point| {
        let (broad, fine) = (fractal(point * 4.5, 5), fractal(point * 24.0, 3));
        let (latitude, longitude) = (point + fine * 0.018).coordinates();
        let darkness = dark_regions.at((point + broad * 0.12).coordinates());
        let canyon = canyons.at((latitude, longitude));
        let mut colour = DUST
            .mix(RUST, 0.4 + 0.7 * broad.0)
            .mix(BASALT, 0.88 * ramp(-0.1, 1.15, darkness + 0.25 * broad.1 + 0.2 * fine.0))
            .mix(BASALT * 0.85, canyon * (0.7 + 0.4 * fine.2));

        // The old southern highlands have the most craters.
        let mut relief = strewn(point, sun, &[8.0, 13.0, 21.0]) * (0.15 + 0.2 * ramp(15.0, -20.0, latitude));
        relief += 0.3 * (canyons.at((latitude + 0.6, longitude)) - canyon);
        for (summit, radius) in volcanoes {
            let offset = (point - summit) * (1.0 / radius);
            colour = colour.mix(BASALT, 0.4 * ramp(1.3, 0.3, offset.length() + 0.4 * fine.1));
            relief += 0.3 * crater(offset * 3.5, sun) - 0.3 * crater(offset, sun);
        }
        let cap = ramp(68.0, 73.0, latitude + 7.0 * broad.2 + 4.0 * fine.1);
        (colour * (1.0 + relief + 0.09 * fine.2)).mix(FROST * 1.15, cap)
    })
}
