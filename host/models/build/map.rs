//! One quantity over latitude and longitude, painted from outlines and ovals. Angles are in degrees.

use super::vector::{DEGREE, ramp};

/// The corners of a polygon, as latitude and east longitude. It must not cross longitude 180.
pub type Outline = &'static [(i16, i16)];

/// Latitude, east longitude, radius north to south, radius west to east, and the value inside.
pub type Oval = (f32, f32, f32, f32, f32);

const CELLS_PER_DEGREE: usize = 2;
const WIDTH: usize = 360 * CELLS_PER_DEGREE;
const HEIGHT: usize = 180 * CELLS_PER_DEGREE;

pub struct Map(Vec<f32>);

fn row_at(latitude: f32) -> f32 {
    ((latitude + 90.0) * CELLS_PER_DEGREE as f32).clamp(0.0, (HEIGHT - 2) as f32)
}

fn column_at(longitude: f32) -> f32 {
    ((longitude + 180.0) * CELLS_PER_DEGREE as f32).clamp(0.0, (WIDTH - 2) as f32)
}

fn latitude_of(row: usize) -> f32 {
    row as f32 / CELLS_PER_DEGREE as f32 - 90.0
}

impl Map {
    pub fn blank() -> Self {
        Self(vec![0.0; WIDTH * HEIGHT])
    }

    pub fn outlines(mut self, outlines: &[Outline], value: f32) -> Self {
        for (row, cells) in self.0.chunks_exact_mut(WIDTH).enumerate() {
            // A little off the row, so that no corner lies on it.
            let latitude = latitude_of(row) + 0.1;
            for outline in outlines {
                for span in crossings(outline, latitude).chunks_exact(2) {
                    cells[span[0]..=span[1]].fill(value);
                }
            }
        }
        self
    }

    /// Each oval fades out over `softness` times its radius, either side of its edge.
    pub fn ovals(mut self, ovals: &[Oval], softness: f32) -> Self {
        let reach = 1.0 + softness;
        for &(latitude, longitude, tall, wide, value) in ovals {
            let wide = wide / libm::cosf(latitude * DEGREE);
            let columns =
                column_at(longitude - wide * reach) as usize..=column_at(longitude + wide * reach) as usize;
            for row in row_at(latitude - tall * reach) as usize..=row_at(latitude + tall * reach) as usize {
                let y = (latitude_of(row) - latitude) / tall;
                for column in columns.clone() {
                    let x = (column as f32 - column_at(longitude)) / (wide * CELLS_PER_DEGREE as f32);
                    let cell = &mut self.0[row * WIDTH + column];
                    *cell += (value - *cell) * ramp(reach, 1.0 - softness, (x * x + y * y).sqrt());
                }
            }
        }
        self
    }

    /// Spreads every edge by about a cell per pass.
    pub fn blurred(mut self, passes: u32) -> Self {
        for _ in 0..passes {
            for step in [1, WIDTH] {
                let before = self.0.clone();
                let neighbours = before.iter().zip(&before[2 * step..]);
                for (cell, (one, other)) in self.0[step..].iter_mut().zip(neighbours) {
                    *cell = (one + *cell + other) / 3.0;
                }
            }
        }
        self
    }

    pub fn at(&self, (latitude, longitude): (f32, f32)) -> f32 {
        let (y, x) = (row_at(latitude), column_at(longitude));
        let (row, column) = (y as usize, x as usize);
        let blend = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let along = |row: usize| {
            let index = row * WIDTH + column;
            blend(self.0[index], self.0[index + 1], x - column as f32)
        };
        blend(along(row), along(row + 1), y - row as f32)
    }
}

/// The columns at which a parallel crosses the outline, west to east.
fn crossings(outline: Outline, latitude: f32) -> Vec<usize> {
    let corners = outline.iter().map(|&(y, x)| (f32::from(y), f32::from(x)));
    let edges = corners.clone().zip(corners.cycle().skip(1));
    let mut columns: Vec<_> = edges
        .filter(|((y0, _), (y1, _))| (*y0 < latitude) != (*y1 < latitude))
        .map(|((y0, x0), (y1, x1))| column_at(x0 + (x1 - x0) * (latitude - y0) / (y1 - y0)) as usize)
        .collect();
    columns.sort_unstable();
    columns
}
