//! Watching and steering a run over gRPC, and repeating it from its log.

use std::time::Duration;

use flatsat_proto::control::control_client::ControlClient;
use flatsat_proto::control::goal::Limit;
use flatsat_proto::control::value::Kind;
use flatsat_proto::control::*;
use flatsat_simnet::Keys;
use tonic::transport::Channel;
use tonic::{Code, Request};

use crate::pty_board::PtyBoard;
use crate::support::{Desk, Process};

const MS: u64 = 1_000_000;

pub const BENCH: &str = r#"
record.fields = ["*.count", "amplifier.output"]
connections = [{ from = "sensor.value", to = "amplifier.input" }]
timeline = [{ on = "eclipse", write = "amplifier.gain", value = 3 }, { at = "1000h", emit = "eclipse" }]

[models]
near = { kind = "signal.counter", period = "10ms" }
far = { kind = "signal.counter", period = "7ms", at = "IO1" }
sensor = { kind = "signal.noise", period = "30ms", at = "IO1" }
amplifier = { kind = "signal.gain", gain = 10 }
wheel = { kind = "mil1553.terminal", address = 5, at = "IO1" }

[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [
    { terminal = 5, mode = "synchronize" },
    { name = "reset", aperiodic = true, terminal = 5, mode = "reset" },
]
"#;

struct Client {
    api: ControlClient<Channel>,
    runtime: tokio::runtime::Runtime,
    process: Process,
}

macro_rules! attempt {
    ($client:ident.$call:ident($request:expr)) => {
        $client.runtime.block_on($client.api.$call($request)).map(tonic::Response::into_inner)
    };
}

macro_rules! ask {
    ($($call:tt)*) => { attempt!($($call)*).unwrap() };
}

macro_rules! refused {
    ($client:ident.$call:ident($request:expr), $code:ident, $text:expr) => {{
        let status = attempt!($client.$call($request)).map(drop).unwrap_err();
        assert!(status.code() == Code::$code && status.message().contains($text), "{status:?}");
    }};
}

impl Client {
    fn start(desk: &Desk, arguments: &str) -> Self {
        Self::join(desk.start(&format!("{arguments} --control 127.0.0.1:0")), &Keys::default())
    }

    fn join(mut process: Process, keys: &Keys) -> Self {
        let endpoint = keys.endpoint(process.word_after("control on ").parse().unwrap()).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let channel = runtime.block_on(endpoint.timeout(Duration::from_secs(100)).connect()).unwrap();
        Self { api: ControlClient::new(channel), runtime, process }
    }

    fn get(&mut self, path: &str) -> Kind {
        ask!(self.read(paths(path))).values.remove(0).kind.unwrap()
    }

    fn end(mut self) {
        ask!(self.end(Empty {}));
        drop(self.runtime);
        self.process.finish().succeeds();
    }
}

fn name(name: &str) -> Name {
    Name { name: name.into() }
}

fn paths(path: &str) -> Paths {
    Paths { paths: vec![path.into()] }
}

fn set(path: &str, value: impl Into<Option<Kind>>) -> Assignment {
    Assignment { path: path.into(), value: Some(Value { kind: value.into() }) }
}

fn at(time: u64) -> Goal {
    Goal { limit: Some(Limit::Time(time)), ..Goal::default() }
}

fn when(condition: &str) -> Goal {
    Goal { condition: condition.into(), limit: None }
}

fn integers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

#[test]
fn a_client_steers_a_held_run() {
    let desk = Desk::with_bench(BENCH);
    let mut client = Client::start(&desk, "run bench.toml --spawn --hold --for 1s --out out");
    let shop = ask!(client.list(Empty {}));
    assert_eq!(shop.models.iter().find(|model| model.name == "far").unwrap().routines[0].path, "far.reset");
    assert_eq!(ask!(client.step(Steps { instants: 1 })).time, 0);
    let status = ask!(client.run_until(when("far.count == 4 && near.count > 1")));
    assert_eq!((status.time, status.outcome(), status.state()), (21 * MS, Outcome::Condition, State::Held));
    assert_eq!(ask!(client.call(set("far.reset", None))).reply.unwrap().kind, Some(Kind::Int(4)));
    ask!(client.store(name("early")));

    ask!(client.force(set("far.count", Kind::Int(-1))));
    refused!(client.write(set("far.count", Kind::Int(1))), FailedPrecondition, "forced");
    ask!(client.emit(name("eclipse")));
    assert_eq!(ask!(client.run_until(at(100 * MS))).outcome(), Outcome::Reached);
    assert_eq!([client.get("far.count"), client.get("amplifier.gain")], [Kind::Int(-1), Kind::Float(3.0)]);
    ask!(client.release(name("far.count")));
    ask!(client.write(set("far.count", Kind::Int(1))));

    let status = ask!(client.run_until(when("false")));
    assert_eq!((status.time, status.outcome(), status.state()), (1000 * MS, Outcome::Ended, State::Ended));
    assert_eq!(ask!(client.restore(name("early"))).time, 21 * MS);
    assert_eq!(client.get("far.count"), Kind::Int(0));

    refused!(client.read(paths("far.cont")), NotFound, "the nearest is far.count");
    refused!(client.write(set("far.count", Kind::Bool(true))), FailedPrecondition, "holds an integer");
    refused!(client.run_until(when("1 < far.cont")), InvalidArgument, "column 5");
    refused!(client.set_speed(Speed { factor: Some(f64::NAN) }), InvalidArgument, "not a speed");
    refused!(client.store(name("early")), FailedPrecondition, "not overwritten");
    refused!(client.restore(name("log.jsonl")), FailedPrecondition, "log.jsonl");
    for outside in ["../x", "..", "", "a/b", "summary.json", desk.path("x").to_str().unwrap()] {
        refused!(client.store(name(outside)), InvalidArgument, "cannot name a state");
        refused!(client.restore(name(outside)), InvalidArgument, "cannot name a state");
    }
    client.end();
}

#[test]
fn a_paced_run_answers_while_its_next_event_is_far_away() {
    let desk = Desk::with_bench("models.tick = { kind = 'signal.counter', period = '1h', phase = '1h' }");
    let mut client = Client::start(&desk, "run bench.toml --speed 1 --for 3h --no-record");
    ask!(client.write(set("tick.count", Kind::Int(7))));
    assert_eq!(client.get("tick.count"), Kind::Int(7));
    refused!(client.store(name("now")), FailedPrecondition, "no folder");

    // A client that stops waiting leaves the run held.
    let patience = Duration::from_millis(200);
    let abandoned = async { tokio::time::timeout(patience, client.api.run_until(when("false"))).await };
    assert!(client.runtime.block_on(abandoned).is_err());
    crate::support::wait_until("it holds", || ask!(client.get_status(Empty {})).state() == State::Held);

    // Without --hold it needs nobody to end it.
    ask!(client.set_speed(Speed { factor: None }));
    ask!(client.resume(Empty {}));
    assert!(client.process.finish().succeeds().stdout.contains("the duration is over"));
}

#[test]
fn subscribers_get_every_sample_and_message_without_a_recording() {
    let desk = Desk::with_bench(BENCH);
    let mut client = Client::start(&desk, "run bench.toml --spawn --hold --no-record");
    let (mut samples, mut traffic) =
        (ask!(client.subscribe(paths("far.count"))), ask!(client.subscribe_traffic(Empty {})));
    ask!(client.run_until(at(700 * MS)));
    ask!(client.end(Empty {}));
    let (mut counts, mut messages) = (Vec::new(), Vec::new());
    while let Some(Samples { columns, .. }) = client.runtime.block_on(samples.message()).unwrap() {
        counts
            .extend(columns.iter().flat_map(|column| integers(&column.times).zip(integers(&column.packed))));
    }
    while let Some(more) = client.runtime.block_on(traffic.message()).unwrap() {
        messages.extend(more.messages);
    }
    assert_eq!(counts, (0..=100u64).map(|n| (n.saturating_sub(1) * 7 * MS, n)).collect::<Vec<_>>());
    assert_eq!(messages.len(), 70);
    assert_eq!((&messages[69].words[..], messages[69].has_error), (&[0x01, 0x2C, 0x00, 0x28][..], false));
}

#[test]
fn a_subscriber_that_does_not_read_is_told_exactly_what_it_missed() {
    let desk = Desk::with_bench("models.tick = { kind = 'signal.counter', period = '1us' }");
    let mut client = Client::start(&desk, "run bench.toml --hold --no-record");
    let mut samples = ask!(client.subscribe(paths("tick.count")));
    ask!(client.run_until(at(3000 * MS)));
    let (mut next, mut missed, mut time) = (0, 0, 0);
    while time < 3000 * MS {
        let message = client.runtime.block_on(samples.message()).unwrap().unwrap();
        for count in message.columns.iter().flat_map(|column| integers(&column.packed)) {
            assert_eq!(count, next);
            next += 1;
        }
        (next, missed, time) = (next + message.missed, missed + message.missed, message.time);
    }
    assert!(next == 3_000_001 && missed > 500_000, "{next} {missed}");
    client.end();
}

#[test]
fn keys_are_needed_beyond_loopback_and_then_checked() {
    let desk = Desk::with_bench(BENCH);
    desk.run("run bench.toml --local --for 1s --control 0.0.0.0:0").fails(2, "needs TLS and a token");
    desk.run("link keys keys").succeeds();
    let run = "run bench.toml --spawn --hold --control 127.0.0.1:0 --keys";
    desk.run(&format!("{run} keys/node.keys")).fails(2, "server.keys");
    let keys = Keys::read(&desk.path("keys/node.keys")).unwrap();
    let mut client = Client::join(desk.start(&format!("{run} keys/server.keys")), &keys);
    let bearing = |token: &str| {
        let mut request = Request::new(Empty {});
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        request
    };
    refused!(client.end(Empty {}), Unauthenticated, "token");
    refused!(client.end(bearing("wrong")), Unauthenticated, "token");
    let file: toml::Table = desk.text("keys/node.keys").parse().unwrap();
    ask!(client.end(bearing(file["token"].as_str().unwrap())));
    client.process.finish().succeeds();
}

#[test]
fn real_hardware_is_not_held() {
    let desk = Desk::with_bench(
        "models.io = { kind = 'board', at = 'IO1', mode = 'real-time', latency = '400ms' }
         models.bc = { kind = 'mil1553.controller', minor_frame = '10ms', messages = [{ terminal = 5, mode = 'synchronize' }] }
         models.wheel = { kind = 'mil1553.terminal', address = 5, real = true }",
    );
    let board = PtyBoard::real(|_| Ok(()));
    let (server, address) = desk.serve("run bench.toml --speed 1 --arm --hold --control 127.0.0.1:0");
    desk.run(&format!("join bench.toml --as IO1 --server {address} --serial {}", board.path().display()));
    server.finish().fails(2, "cannot be held: model io reaches real hardware");
}

/// Sends commands after pauses of random length, then requires that a replay gives the same files.
fn assert_repeatable(desk: &Desk, bench: &str, first: &str, again: &str, command: fn(&mut Client, u64)) {
    let mut client = Client::start(desk, &format!("{bench} {first} --hold --out one"));
    ask!(client.resume(Empty {}));
    for turn in 0..60u64 {
        let random = (turn + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        std::thread::sleep(Duration::from_micros(random % 3000));
        match turn {
            15 => drop(ask!(client.store(name("early")))),
            30 | 45 => drop(ask!(client.restore(name("early")))),
            20 => drop(ask!(client.step(Steps { instants: 3 }))),
            23 | 31 | 46 => drop(ask!(client.resume(Empty {}))),
            _ => command(&mut client, random),
        }
    }
    client.end();
    desk.run(&format!("{bench} {again} --replay one --out two")).succeeds();
    desk.assert_same_run("one", "two");
    for file in ["bus-2.c10", "bus-3.c10", "values-2.csv", "values-3.csv", "commands.jsonl"] {
        assert!(desk.read(&format!("one/{file}")) == desk.read(&format!("two/{file}")), "{file} differs");
    }
    assert!(desk.text("one/commands.jsonl").lines().count() > 50);
}

fn meddle(client: &mut Client, random: u64) {
    match random % 7 {
        0 => ask!(client.write(set("near.count", Kind::Int(random as i64)))),
        1 => ask!(client.force(set("far.count", Kind::Int(random as i64)))),
        2 => ask!(client.release(name("far.count"))),
        3 => ask!(client.call(set("far.reset", None))),
        4 => ask!(client.call(set("bc.reset.send", None))),
        5 => ask!(client.emit(name("eclipse"))),
        _ => ask!(client.write(set("amplifier.gain", Kind::Float(1.0 / random as f64)))),
    };
}

#[test]
fn a_free_run_replays_in_another_placement() {
    assert_repeatable(&Desk::with_bench(BENCH), "run bench.toml", "--spawn --seed 9", "--local", meddle);
}

#[test]
fn a_paced_run_replays_at_full_speed() {
    assert_repeatable(&Desk::with_bench(BENCH), "run bench.toml", "--local --speed 5", "--spawn", meddle);
}

#[test]
fn a_processor_that_works_ahead_replays() {
    for speed in ["--speed max", "--speed 2"] {
        assert_repeatable(&Desk::new(), "demo obsw", speed, "--local", |client, random| {
            ask!(client.write(set("obc.blocks_received", Kind::Int(random as i64 % 100))));
        });
    }
}

#[test]
fn a_run_goes_on_from_a_stored_state_and_its_log_fits_only_its_bench() {
    let desk = Desk::with_bench(BENCH);
    let run = |more: &str| desk.run(&format!("run bench.toml --local --json {more}"));
    let unbroken = run("--for 2s").json();
    run("--for 1s --store half").succeeds();
    assert_eq!(run("--for 2s --restore half --out one").json()["values"], unbroken["values"]);
    std::fs::remove_file(desk.path("half")).unwrap();
    run("--for 2s --restore half").fails(2, "half");
    assert_eq!(run("--replay one/commands.jsonl").json()["values"], unbroken["values"]);

    run("--replay one --set models.amplifier.gain=2").fails(2, "another bench");
    run("--replay bench.toml").fails(2, "bench.toml:2: this is no line of a command log");
    desk.write("one/commands.jsonl", desk.text("one/commands.jsonl").replace("2000000000", "5"));
    run("--replay one").fails(1, "commands.jsonl:3: this is for");
    desk.write("bench.toml", BENCH.replace("7ms", "8ms"));
    run("--replay one").fails(2, "another bench");
    run("--replay one --allow-changed-files").fails(1, "models.far.period is");
}
