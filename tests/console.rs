//! The console's server, asked as its page asks it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::control::BENCH;
use crate::support::{Desk, Process, wait_until};

pub struct Page {
    address: String,
    token: String,
    pub process: Process,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Page {
    pub fn open(desk: &Desk, arguments: &str) -> Self {
        let mut process = desk.start(&format!("{arguments} --console"));
        let url = process.word_after("console on ");
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/#").unwrap();
        Self { address: address.into(), token: token.into(), process }
    }

    /// Nothing if the server has gone.
    fn send(&self, request: &str, headers: &str, body: &str) -> Option<Answer> {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).ok()?, String::new());
        let length = body.len();
        let request = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        // A refusal may come before the whole request has been taken.
        let _ = (stream.write_all(request.as_bytes()), stream.read_to_string(&mut answer));
        let (head, body) = answer.split_once("\r\n\r\n")?;
        Some(Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() })
    }

    fn post(&self, call: &str, body: &str) -> Option<Answer> {
        let headers = format!("Host: {0}\r\nOrigin: http://{0}\r\nX-Token: {1}", self.address, self.token);
        self.send(&format!("POST /api/{call}"), &headers, body)
    }

    #[track_caller]
    pub fn ask(&self, call: &str, body: Value) -> Value {
        let Answer { status, body, .. } = self.post(call, &body.to_string()).unwrap();
        assert_eq!(status, 200, "{body}");
        body.parse().unwrap()
    }

    #[track_caller]
    pub fn command(&self, command: Value) -> Value {
        self.ask("command", command)
    }

    #[track_caller]
    pub fn refuses(&self, command: Value, reason: &str) {
        let Answer { status, body, .. } = self.post("command", &command.to_string()).unwrap();
        assert!(status == 400 && body.contains(reason), "{command}: {body}");
    }

    fn frame_when(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let mut frame = Value::Null;
        wait_until("the frame comes", || {
            frame = self.ask("frame", json!({"read": ["far.count", "amplifier.gain"]}));
            condition(&frame)
        });
        frame
    }

    pub fn end(self) {
        self.command(json!({"do": "end"}));
        self.process.finish().succeeds();
    }
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let desk = Desk::with_bench(BENCH);
    desk.run("run bench.toml --local --console=0.0.0.0:0").fails(2, "not a loopback address");
    let page = Page::open(&desk, "run bench.toml --local --hold --no-record");
    let (host, token) = (format!("Host: {}", page.address), format!("X-Token: {}", page.token));
    let status =
        |request: &str, headers: &str| page.send(request, headers, r#"{"do": "end"}"#).unwrap().status;
    for (headers, expected) in [
        (host.clone(), 401),
        (format!("{host}\r\n{}", &token[..token.len() - 1]), 401),
        (format!("Host: bench.example\r\n{token}"), 403),
        (format!("Host: 127.0.0.1.example\r\n{token}"), 403),
        (format!("{host}\r\n{token}\r\nOrigin: http://bench.example"), 403),
        (format!("{host}\r\n{token}\r\nOrigin: http://127.0.0.1:1"), 403),
        (format!("{host}\r\n{token}\r\nOrigin: null"), 403),
    ] {
        assert_eq!(status("POST /api/command", &headers), expected, "{headers}");
    }
    assert_eq!(status("GET /", "Host: bench.example"), 403);
    assert_eq!(status("GET /api/command", &format!("{host}\r\n{token}")), 405);
    assert_eq!(status("GET /../Cargo.toml", &host), 404);
    assert_eq!(page.post("frame", &" ".repeat((4 << 20) + 1)).unwrap().status, 413);
    assert_eq!(page.post("frame", &"[".repeat(100_000)).unwrap().status, 400);

    let Answer { status: found, head, body } = page.send("GET /", "Host: localhost:8000", "").unwrap();
    assert!(found == 200 && body.contains("<html") && !body.contains(&page.token));
    assert!(
        head.contains("content-security-policy: default-src 'none'") && head.contains("nosniff"),
        "{head}"
    );

    assert!((0..10_000).any(|_| status("POST /api/command", &host) == 429));
    assert_eq!(page.ask("frame", json!({}))["state"], "held");
    page.end();
}

#[test]
fn a_refusal_gives_its_reason() {
    let desk = Desk::with_bench(BENCH);
    let page = Page::open(&desk, "run bench.toml --local --hold --out run");
    for (command, reason) in [
        (json!({"do": "dance"}), "unknown variant `dance`"),
        (json!({"do": "write", "path": "amplifier.gian", "value": 1}), "amplifier.gain"),
        (json!({"do": "write", "path": "near.count", "value": 1.5}), "near.count takes an integer"),
        (json!({"do": "call", "path": "bc.nothing"}), "bc.nothing"),
        (json!({"do": "speed", "speed": -1}), "is not a speed"),
        (json!({"do": "store", "name": "../escaped"}), "cannot name a state"),
        (json!({"do": "restore", "name": desk.path("bench.toml")}), "cannot name a state"),
        (json!({"do": "store", "name": "log.jsonl"}), "is not overwritten"),
        (json!({"do": "inject", "text": "= 1"}), "is not TOML"),
    ] {
        page.refuses(command, reason);
    }
    assert!(!desk.path("escaped").exists());
    page.end();
}

#[test]
fn looking_on_changes_no_recording() {
    let desk = Desk::new();
    desk.run("demo obsw --for 2s --out alone").succeeds();
    desk.run("new obsw").succeeds();
    let page = Page::open(&desk, "run obsw/bench.toml --for 2s --spawn --hold --out watched");
    let models = page.ask("hello", json!({}))["models"].take();
    let fields = models.as_array().unwrap().iter().flat_map(|model| model["fields"].as_array().unwrap());
    let paths: Vec<_> = fields.map(|field| &field["path"]).collect();
    let mut lines = Vec::new();
    page.command(json!({"do": "resume"}));
    loop {
        let frame = page.ask("frame", json!({"read": paths, "log_after": lines.len()}));
        assert_eq!(frame["values"].as_object().unwrap().len(), paths.len());
        lines.extend(frame["log"].as_array().unwrap().iter().map(|line| line["text"].clone()));
        if frame["state"] == "ended" {
            break;
        }
    }
    page.end();
    desk.assert_same_run("alone", "watched");
    let log = desk.text("alone/log.jsonl");
    let logged: Vec<_> = log.lines().map(|line| line.parse::<Value>().unwrap()["message"].take()).collect();
    assert!(
        logged.starts_with(&lines) && lines.iter().any(|line| line.as_str().unwrap().contains("uart")),
        "{lines:?}"
    );
}

#[test]
fn commands_from_the_page_replay() {
    let desk = Desk::with_bench(BENCH);
    let page = Page::open(&desk, "run bench.toml --for 1s --spawn --hold --control 127.0.0.1:0 --out first");
    let times = [(); 3].map(|()| page.command(json!({"do": "step"}))["time"].as_f64().unwrap());
    assert!(times[0] < times[1] && times[1] < times[2], "{times:?}");
    page.command(json!({"do": "store", "name": "early.state"}));
    page.command(json!({"do": "write", "path": "far.count", "value": "9007199254740993"}));
    assert_eq!(page.frame_when(|_| true)["values"]["far.count"], "9007199254740993");
    page.command(json!({"do": "restore", "name": "early.state"}));
    assert!(page.ask("frame", json!({"log_after": 0}))["log"].to_string().contains("restored from"));
    page.command(json!({"do": "force", "path": "amplifier.gain", "value": 2.5}));
    page.command(json!({"do": "inject", "text": "at = '100ms'\ninject = 'value'\ntarget = 'near'\nfield = 'count'\nvalue = 1000"}));
    page.command(json!({"do": "speed", "speed": 20}));
    page.command(json!({"do": "resume"}));
    let frame = page.frame_when(|frame| frame["state"] == "ended");
    assert_eq!(
        (&frame["forced"], &frame["values"]["amplifier.gain"]),
        (&json!(["amplifier.gain"]), &json!(2.5))
    );
    assert_eq!((&frame["nodes"][0]["name"], &frame["nodes"][0]["step"]), (&json!("IO1"), &json!("Up&Down")));
    assert!(frame["nodes"][0]["latency_us"].as_f64() > Some(0.0) && frame["lateness_us"]["max"].is_number());
    page.end();
    desk.run("run bench.toml --local --replay first --out again").succeeds();

    let page = Page::open(&desk, "run bench.toml --spawn --hold --replay first --out watched");
    page.refuses(json!({"do": "write", "path": "far.count", "value": 1}), "only its log's commands");
    assert_eq!(page.command(json!({"do": "step"}))["time"], times[0]);
    assert_eq!(page.command(json!({"do": "until", "value": 0.5}))["time"], 0.500000001);
    assert_eq!(page.frame_when(|_| true)["values"]["amplifier.gain"], 2.5);
    page.command(json!({"do": "store", "name": "half.state"}));
    page.refuses(json!({"do": "restore", "name": "half.state"}), "only its log's commands");
    page.command(json!({"do": "resume"}));
    page.frame_when(|frame| frame["state"] == "ended");
    page.end();
    for replayed in ["again", "watched"] {
        desk.assert_same_run("first", replayed);
        assert_eq!(desk.text("first/values-2.csv"), desk.text(&format!("{replayed}/values-2.csv")));
    }
    assert!(desk.text("again/values-2.csv").contains(",1000,"));
}

#[test]
fn the_page_shows_which_nodes_are_missing() {
    let desk = Desk::with_bench(&BENCH.replacen("IO1", "IO2", 1));
    let mut page = Page::open(&desk, "run bench.toml --listen 127.0.0.1:0 --hold --no-record");
    let server = page.process.word_after("listening on ");
    let _first = desk.start(&format!("join bench.toml --as IO1 --server {server}"));
    wait_until("one node has joined", || {
        let nodes = page.ask("hello", json!({}))["nodes"].take();
        let step =
            |name| &nodes.as_array().unwrap().iter().find(|node| node["name"] == name).unwrap()["step"];
        step("IO1") == "Exchange" && step("IO2").is_null()
    });
    assert!(page.post("command", r#"{"do": "end"}"#).unwrap().body.contains("waits for its nodes"));
    let _second = desk.start(&format!("join bench.toml --as IO2 --server {server}"));
    wait_until("the run begins", || page.ask("hello", json!({}))["mode"] == "run");
    page.end();
}

#[test]
fn the_process_ends_with_the_run() {
    let desk = Desk::with_bench(BENCH);
    desk.run("run bench.toml --local --for 1s --out alone").succeeds();
    Page::open(&desk, "run bench.toml --local --for 1s --out shown").process.finish().succeeds();
    desk.assert_same_run("alone", "shown");
    desk.run("run bench.toml --hold").fails(2, "--console");
}

#[test]
fn a_signal_at_the_end_of_a_held_run_keeps_its_verdicts() {
    let property = "[[properties]]\nname = 'counts'\npattern = 'universality'\np = 'near.count >= 0'\n";
    let desk = Desk::with_bench(&format!("{BENCH}{property}"));
    let page = Page::open(&desk, "run bench.toml --local --for 1s --hold");
    page.command(json!({"do": "resume"}));
    page.frame_when(|frame| frame["time"].as_f64() == Some(1.0));
    page.process.signal("TERM");
    page.process.finish().succeeds();
}

#[test]
fn a_run_that_is_cut_short_is_not_judged_and_neither_is_its_replay() {
    let property = "[[properties]]\nname = 'counts'\npattern = 'universality'\np = 'near.count >= 0'\n";
    let desk = Desk::with_bench(&format!("{BENCH}{property}"));
    let page = Page::open(&desk, "run bench.toml --local --for 1s --hold --out ended");
    page.command(json!({"do": "until", "value": 0.5}));
    page.command(json!({"do": "end"}));
    page.process.finish().fails(3, "before it had decided counts");
    let log = desk.text("ended/commands.jsonl");
    desk.write("failed", log.replace("abandoned", "failed"));
    desk.write("cut", log.lines().next().unwrap().to_owned() + "\n");
    for (log, cause) in [("ended", "decided counts"), ("failed", "run failed"), ("cut", "was cut off")] {
        let replayed = desk.run(&format!("run bench.toml --local --replay {log}")).fails(3, cause);
        assert!(replayed.stdout.contains("counts is undecided"), "{log}");
    }
}
