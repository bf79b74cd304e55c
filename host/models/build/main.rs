//! Paints the bundled pictures of Earth, the Moon and Mars: lit spheres, from coarse maps and fractal noise.
//! That takes longer than the demos that carry them, so it is done when the crate is built.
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

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write(folder.join("earth.rgb"), earth::earth())?;
    std::fs::write(folder.join("moon.rgb"), moon::moon())?;
    std::fs::write(folder.join("mars.rgb"), mars::mars())
}
