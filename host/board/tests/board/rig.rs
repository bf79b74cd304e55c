//! Builds a bench of boards and serial ports.

use std::path::Path;
use std::time::{Duration, Instant};

use flatsat_bench::{Plan, Registry, Site, Source};
use flatsat_kernel::{Kernel, Time};

/// A board whose output `valve` is wired back to the input `open`.
pub const BOARD: &str = r#"
[models.io]
kind = "board"
outputs = [{ name = "valve", channel = 0 }]
inputs = [{ name = "open", channel = 0 }]
"#;

pub fn write(at: &str, field: &str, value: &str) -> String {
    format!("\n[[timeline]]\nat = {at:?}\nwrite = {field:?}\nvalue = {value}\n")
}

pub fn site(port: &Path, armed: bool) -> Site {
    Site { armed, serial_port: Some(port.into()), ..Site::default() }
}

pub fn parse(text: &str) -> Plan {
    let mut registry = Registry::default();
    registry.add_kind("board", "", flatsat_board::Board::build);
    registry.add_kind("serial.port", "", flatsat_board::SerialPort::build);
    let source =
        Source { name: "bench.toml".into(), text: text.into(), folder: ".".into(), ..Default::default() };
    Plan::parse(source, Vec::new(), &registry).unwrap()
}

pub fn build(text: &str, site: Site) -> Result<Kernel, String> {
    let mut plan = parse(text);
    plan.site = site;
    plan.build_local().map(|bench| bench.kernel).map_err(|error| error.to_string())
}

pub fn refusal(text: &str, site: Site) -> String {
    build(text, site).err().expect("the bench is refused")
}

pub fn start(text: &str, site: Site) -> Kernel {
    let mut kernel = build(text, site).unwrap();
    kernel.initialise().unwrap();
    kernel
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "it never came true");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Runs on in small steps, which gives the outside world time.
pub fn run_until(kernel: &mut Kernel, mut holds: impl FnMut(&Kernel) -> bool) {
    eventually(|| {
        kernel.run_until(kernel.now() + Time::from_millis(10)).unwrap();
        holds(kernel)
    });
}

pub fn run_to_failure(kernel: &mut Kernel) -> String {
    let mut failure = None;
    eventually(|| {
        failure = kernel.run_until(kernel.now() + Time::from_millis(10)).err();
        failure.is_some()
    });
    failure.unwrap().cause
}
