//! The camera bench carries pictures over the bus, pixel for pixel, wherever its payload runs.

use std::process::Command;

use crate::support::*;

fn pixels(desk: &Desk, name: &str) -> image::RgbImage {
    image::open(desk.path(name)).unwrap().into_rgb8()
}

#[test]
fn a_picture_arrives_whole_and_the_recording_does_not_depend_on_placement() {
    let desk = Desk::new();
    desk.run("new bench --from camera").succeeds();
    let picture = image::RgbImage::from_fn(173, 101, |x, y| {
        image::Rgb([(x * y) as u8, (x ^ y) as u8, (7 * x + y) as u8])
    });
    picture.save(desk.path("bench/mine.png")).unwrap();
    let run = "run bench/bench.toml --set models.payload.images.moon=mine.png --out";

    desk.run(&format!("{run} local --local")).succeeds();
    let spawned = desk.run(&format!("{run} spawned --spawn")).succeeds();
    for step in ["1/4 Interrogation", "2/4 Exchange", "3/4 Consolidation", "4/4 Up&Down"] {
        assert!(spawned.stderr.contains(step), "{step}");
    }
    assert!(spawned.stdout.contains("spawned/images/mars.png"));
    desk.run("link keys keys").succeeds();
    let (server, address) = desk.serve(&format!("{run} joined --keys keys/server.keys"));
    desk.run(&format!("join bench/bench.toml --as IO1 --server {address} --keys keys/node.keys")).succeeds();
    server.finish().succeeds();

    for out in ["local", "spawned", "joined"] {
        desk.assert_same_run("local", out);
        assert!(pixels(&desk, &format!("{out}/images/moon.png")) == picture);
        assert!(pixels(&desk, &format!("{out}/images/earth.png")) == flatsat_models::pictures::earth());
        assert!(pixels(&desk, &format!("{out}/images/mars.png")) == flatsat_models::pictures::mars());
    }
}

#[test]
fn the_controller_can_be_the_remote_one_and_pacing_changes_nothing() {
    let desk = Desk::new();
    desk.run("demo camera --local --out local").succeeds();
    desk.run("demo camera --set models.fetcher.at=IO2 --speed 20 --out far").succeeds();
    desk.assert_same_run("local", "far");
    assert!(desk.read("local/images/earth.png") == desk.read("far/images/earth.png"));
}

#[test]
fn real_photographs_arrive_as_another_decoder_reads_them() {
    let Some(python) = python() else { return };
    let desk = Desk::new();
    let script = |arguments: &[&str]| {
        let mut command = Command::new(&python);
        desk.spawn(command.arg(checkout().join("tests/photographs.py")).args(arguments)).finish().succeeds()
    };
    // In colour, in grey, and a JPEG.
    let photographs = [("earth", "astronaut.png"), ("moon", "moon.png"), ("mars", "rocket.jpg")];
    photographs.iter().for_each(|(_, file)| drop(script(&["copy", file])));
    let sets = photographs.map(|(camera, file)| format!("--set models.payload.images.{camera}={file}"));
    desk.run(&format!("demo camera --out out {}", sets.join(" "))).succeeds();
    let [earth, moon, mars] = photographs.map(|(camera, file)| {
        script(&["difference", file, &format!("out/images/{camera}.png")])
            .stdout
            .trim()
            .parse::<u8>()
            .unwrap()
    });
    assert_eq!([earth, moon], [0, 0]);
    // JPEG leaves the rounding to the decoder, so only ours must agree exactly.
    assert!(mars <= 4 && pixels(&desk, "out/images/mars.png") == pixels(&desk, "rocket.jpg"), "{mars}");
}

#[test]
fn a_missing_picture_is_refused_by_the_node_that_needs_it() {
    let desk = Desk::new();
    desk.run("demo camera --set models.payload.images.earth=none.png")
        .fails(2, "--set models.payload.images.earth: cannot read");
    desk.write(
        "bench.toml",
        "[models.payload]\nkind = \"camera.payload\"\nat = \"IO1\"\nimages.mars = \"none.png\"\n",
    );
    let node = desk.run(&format!("join bench.toml --as IO1 --server {}", unused_address()));
    node.fails(2, "bench.toml:4: models.payload.images.mars: cannot read");
}

#[test]
fn a_server_cannot_make_a_node_read_outside_its_bench_folder() {
    let desk = Desk::new();
    desk.run("new bench --from camera").succeeds();
    image::RgbImage::new(2, 2).save(desk.path("secret.png")).unwrap();
    std::os::unix::fs::symlink("../secret.png", desk.path("bench/link.png")).unwrap();
    for path in ["../secret.png", "link.png", desk.path("secret.png").to_str().unwrap()] {
        let (server, address) =
            desk.serve(&format!("run bench/bench.toml --set models.payload.images.earth={path}"));
        let refusal = "which is no file in this node's bench folder";
        desk.run(&format!("join bench/bench.toml --as IO1 --server {address}")).fails(2, refusal);
        server.finish().fails(2, refusal);
    }
}
