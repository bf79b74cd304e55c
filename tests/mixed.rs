//! Real and simulated terminals on one bus, with the board on the loopback HAL.

use crate::support::*;

fn messages(desk: &Desk, out: &str) -> u64 {
    desk.run(&format!("bus stats {out}/bus.c10 --json")).json()["messages"].as_u64().unwrap()
}

#[test]
fn the_demo_records_every_terminal_wherever_its_board_runs() {
    let desk = Desk::new();
    let result = desk.run("demo mixed --speed max --out spawned --json").json();
    for (path, value) in [
        ("bus.messages", 700),
        ("bus.errors", 0),
        ("bus.overruns", 0),
        ("wheel.torque.demand", 250),
        ("bc.wheel.rpm", 3000),
        ("bc.gyro.angle", 20),
        ("bc.battery.millivolts", 28_000),
    ] {
        assert_eq!(result["values"][path], value, "{path}");
    }
    assert!(result["values"]["io.temperature"].as_f64().unwrap() > 60.0);
    assert_eq!(messages(&desk, "spawned"), 700);
    desk.run("demo mixed --speed max --local --out local").succeeds();
    desk.assert_same_run("local", "spawned");
}

#[test]
fn one_key_makes_the_real_terminal_simulated() {
    let desk = Desk::new();
    let result =
        desk.run("demo mixed --speed max --local --set models.wheel.real=false --out out --json").json();
    assert_eq!((&result["values"]["wheel.torque.demand"], messages(&desk, "out")), (&250.into(), 700));
}

#[test]
fn an_input_past_its_limit_fails_the_run_and_the_traffic_until_then_is_kept() {
    let desk = Desk::new();
    desk.run("new bench --from mixed").succeeds();
    desk.write("bench.toml", desk.text("bench/bench.toml").replace("offset = 20,", "offset = 20, max = 50,"));
    let failed = desk
        .run("run bench.toml --speed max --local --out out")
        .fails(1, "model io: the board has gone safe");
    assert!(failed.stderr.contains("temperature"), "{}", failed.stderr);
    // The frame at 1.1 s has been played on the server, but has yet to start on the wire.
    assert_eq!(messages(&desk, "out"), 55 * 7 + 3);
}

#[test]
fn what_the_board_cannot_do_is_refused_by_key() {
    let desk = Desk::new();
    let demo = |set| desk.run(&format!("demo mixed --no-record --set {set}"));
    demo("models.sun.at=IO1").fails(2, "models.sun.at: the board io has no room for another terminal");
    demo("models.bc.real=true").fails(2, "the real controller bc reaches only the wire");
}

#[test]
fn the_camera_through_a_lock_step_board_on_a_node_records_the_same_bytes() {
    let desk = Desk::new();
    desk.run("new bench --from camera").succeeds();
    image::RgbImage::from_fn(40, 30, |x, y| image::Rgb([x as u8, y as u8, 7]))
        .save(desk.path("bench/p.png"))
        .unwrap();
    let pictures =
        ["earth", "moon", "mars"].map(|camera| format!("--set models.payload.images.{camera}=p.png"));
    let run = format!("run bench/bench.toml {}", pictures.join(" "));
    desk.run(&format!("{run} --local --out plain")).succeeds();
    desk.write(
        "bench/bench.toml",
        desk.text("bench/bench.toml") + "[models.io]\nkind = \"board\"\nat = \"IO1\"\n",
    );
    desk.run(&format!("{run} --spawn --out boarded")).succeeds();
    desk.assert_same_run("plain", "boarded");
}
