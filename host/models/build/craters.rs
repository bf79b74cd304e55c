//! The light and shadow of craters, as a change of brightness around 0.

use super::noise::{cell, random};
use super::vector::{Vector, ramp};

/// `offset` leads from the crater's centre to the point, in crater radii.
pub fn crater(offset: Vector, sun: Vector) -> f32 {
    let distance = offset.length();
    if distance >= 1.5 {
        return 0.0;
    }
    let inner_wall = ramp(0.3, 0.8, distance) * ramp(1.05, 0.85, distance);
    let outer_wall = ramp(0.9, 1.1, distance) * ramp(1.5, 1.1, distance);
    (0.4 * outer_wall - inner_wall) * offset.dot(sun) + 0.12 * outer_wall
}

/// Craters strewn over the sphere: one in each cell of a grid, for each of the given cells per radius.
pub fn strewn(point: Vector, sun: Vector, grids: &[f32]) -> f32 {
    let level_sun = sun - point * point.dot(sun);
    let in_grid = |&cells: &f32| {
        let (index, within) = cell(point * cells + Vector(cells, cells, cells) * 3.37);
        let Vector(size, depth, _) = random([index[2], index[0], index[1]]);
        let radius = 0.14 + 0.16 * size;
        // The whole crater stays inside its cell, so that neighbouring cells need no look.
        let margin = 1.4 * radius;
        let centre = Vector(margin, margin, margin) + random(index) * (1.0 - 2.0 * margin);
        crater((within - centre) * (1.0 / radius), level_sun) * (0.4 + 0.6 * depth)
    };
    grids.iter().map(in_grid).sum()
}
