//! An emulated board, with its log and its clock.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use object::{Object, ObjectSymbol};
use serde_json::{Value, json};

use crate::support::*;

/// `cargo xtask test` provides the tools, and sets this variable, so that it never skips a test.
pub fn is_installed(program: &str) -> bool {
    let is_found = Command::new(program).arg("--version").output().is_ok();
    if !is_found {
        assert!(std::env::var_os("FLATSAT_TEST_PYTHON").is_none(), "{program} is not on PATH");
        eprintln!("skipped: {program} is not on PATH; run `cargo xtask test`");
    }
    is_found
}

pub struct Board<'a> {
    desk: &'a Desk,
    monitor: BufReader<UnixStream>,
    /// The PTY of the host link.
    pub port: String,
    _qemu: Process,
}

impl<'a> Board<'a> {
    pub fn start(desk: &'a Desk) -> Option<Self> {
        is_installed("qemu-system-arm").then_some(())?;
        desk.run("node image --qemu node.elf").succeeds();
        let arguments = "-M netduinoplus2 -display none -kernel node.elf -serial pty -serial file:log.bin \
            -qmp unix:monitor,server=on,wait=off -gdb unix:gdb,server=on,wait=off";
        let qemu = desk.spawn(Command::new("qemu-system-arm").args(arguments.split_whitespace()));
        let mut socket = None;
        wait_until("QEMU listens", || {
            socket = UnixStream::connect(desk.path("monitor")).ok();
            socket.is_some()
        });
        let mut board = Self { desk, monitor: BufReader::new(socket?), port: String::new(), _qemu: qemu };
        board.ask(json!({ "execute": "qmp_capabilities" }));
        let devices = board.command("info chardev");
        board.port = devices.split_once("pty:").unwrap().1.split_whitespace().next().unwrap().into();
        wait_until("the firmware is ready", || {
            // The log may as yet hold half of its first frame.
            desk.read("log.bin").len() > 40 && board.log().contains("ready")
        });
        Some(board)
    }

    fn ask(&mut self, request: Value) -> Value {
        writeln!(self.monitor.get_mut(), "{request}").unwrap();
        let lines = (&mut self.monitor).lines();
        let mut answers = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let answer = answers.find(|line| line.get("return").or(line.get("error")).is_some()).unwrap();
        answer.get("return").unwrap_or_else(|| panic!("{answer}")).clone()
    }

    /// A command of QEMU's monitor.
    pub fn command(&mut self, line: &str) -> String {
        let request = json!({ "execute": "human-monitor-command", "arguments": { "command-line": line } });
        self.ask(request).as_str().unwrap().into()
    }

    pub fn address_of(&self, name: &str) -> u64 {
        let elf = self.desk.read("node.elf");
        let file = object::File::parse(&*elf).unwrap();
        file.symbols().find(|symbol| symbol.name().unwrap().contains(name)).expect(name).address()
    }

    /// The board's own clock in seconds, rounded down to its tick. It stands still while QEMU is stalled.
    pub fn clock(&mut self) -> f64 {
        let word = self.command(&format!("xp /1wu {}", self.address_of("TICKS_LOW")));
        word.split_whitespace().last().unwrap().parse::<f64>().unwrap() / 1000.0
    }

    /// Lets so many seconds pass on the board's clock, and gives its time.
    pub fn wait(&mut self, seconds: f64) -> f64 {
        let end = self.clock() + seconds;
        wait_until("the board's time has passed", || self.clock() >= end);
        self.clock()
    }

    pub fn log(&self) -> String {
        self.desk.run("node log log.bin").succeeds().stdout
    }

    /// The board's time at the last line that holds `text`.
    pub fn time_of(&self, text: &str) -> Option<f64> {
        Some(self.log().lines().rfind(|line| line.contains(text))?.split(' ').next()?.parse().unwrap())
    }

    /// Requires that the firmware has not failed, and that its stack has always had room for an interrupt.
    pub fn assert_healthy(&mut self) {
        self.wait(0.2);
        let log = self.log();
        assert!(log.matches("--- ").count() == 1 && !log.contains("ERROR"), "{log}");
        let stack = log.rsplit_once("stack: ").unwrap().1.split(' ');
        let bytes: Vec<u32> = stack.take(3).filter_map(|word| word.parse().ok()).collect();
        println!("the stack's high-water mark is {} of {} bytes", bytes[0], bytes[1]);
        assert!(bytes[0] + 256 <= bytes[1], "{log}");
    }
}
