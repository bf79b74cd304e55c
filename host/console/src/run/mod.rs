//! The page's calls about a run, as calls of the control interface.

mod command;
mod hello;
pub(crate) mod value;

use std::sync::{Condvar, Mutex, OnceLock};
use std::time::{Duration, Instant};

use flatsat_bench::Plan;
use flatsat_control::{Client, Session};
use flatsat_kernel::Kernel;
use flatsat_proto::control::{Glance, Level, LogLine, State, View};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::layout::Layout;
use crate::monitor::Live;
use crate::{Backend, glance, lock, parse};
pub use hello::Circumstances;
use hello::Types;

/// A page that has not asked for this long is taken to be closed.
const ABSENCE: Duration = Duration::from_secs(2);
/// How long an open page has to learn how the run ended.
const FAREWELL: Duration = Duration::from_millis(500);

/// A run, from the time that it waits for its nodes until after its end.
pub struct Run {
    /// The answer to `hello` while nodes are missing.
    joining: Mutex<Value>,
    begun: OnceLock<Begun>,
    monitor: OnceLock<Live>,
    /// When a page last asked for a frame, unless it was told of the end.
    watched: Mutex<Option<Instant>>,
    told: Condvar,
}

struct Begun {
    hello: Value,
    types: Types,
    layout: Layout,
    control: Client,
}

#[derive(Deserialize)]
struct FrameRequest {
    #[serde(default)]
    read: Vec<String>,
    #[serde(default)]
    log_after: u64,
}

fn seconds(nanos: u64) -> f64 {
    nanos as f64 / 1e9
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

impl Run {
    pub fn new(plan: &Plan) -> Self {
        Self {
            joining: Mutex::new(hello::joining(plan)),
            begun: OnceLock::new(),
            monitor: OnceLock::new(),
            watched: Mutex::default(),
            told: Condvar::new(),
        }
    }

    pub fn note_step(&self, node: &str, step: String) {
        let mut hello = lock(&self.joining);
        if let Some(node) =
            hello["nodes"].as_array_mut().into_iter().flatten().find(|one| one["name"] == node)
        {
            node["step"] = step.into();
        }
    }

    /// The kernel has its recorder, and has not started. See [`Live::attach`] for `may_rest`.
    pub fn listen_to_buses(&self, plan: &Plan, kernel: &mut Kernel, may_rest: bool) {
        self.monitor.get_or_init(|| Live::attach(kernel, plan, may_rest));
    }

    /// The kernel has been initialised.
    pub fn begin(
        &self,
        plan: &Plan,
        session: &Session,
        circumstances: &Circumstances,
        layout: &Layout,
        control: Client,
    ) {
        if let Some(monitor) = self.monitor.get() {
            monitor.begin(session.waker());
        }
        let kernel = session.kernel();
        let (hello, types) = (hello::whole(plan, kernel, circumstances, layout), Types::of(kernel));
        self.begun.get_or_init(|| Begun { hello, types, layout: layout.clone(), control });
    }

    /// After the run, gives a page that is open a moment to learn how it ended.
    pub fn take_leave(&self) {
        let is_open = |watched: &mut Option<Instant>| watched.is_some_and(|at| at.elapsed() < ABSENCE);
        drop(self.told.wait_timeout_while(lock(&self.watched), FAREWELL, is_open));
    }

    fn frame(
        &self,
        control: &Client,
        FrameRequest { read, log_after }: FrameRequest,
    ) -> Result<Value, String> {
        *lock(&self.watched) = Some(Instant::now());
        match control.look(Glance { paths: read.clone(), log_after }) {
            Ok(view) => Ok(frame(&view, read, log_after, true)),
            Err(cause) => {
                let last = control.last_view(&read).ok_or(cause)?;
                *lock(&self.watched) = None;
                self.told.notify_all();
                Ok(frame(&last, read, log_after, false))
            }
        }
    }
}

impl Backend for Run {
    fn answer(&self, call: &str, body: Value) -> Result<Value, String> {
        match (call, self.begun.get()) {
            ("hello", None) => Ok(lock(&self.joining).clone()),
            (_, None) => Err("the run has not begun: it waits for its nodes".into()),
            ("hello", Some(begun)) => Ok(begun.hello.clone()),
            ("frame", Some(begun)) => self.frame(&begun.control, parse(call, body)?),
            ("command", Some(Begun { control, types, .. })) => {
                command::obey(control, types, parse(call, body)?)
            }
            ("panel_picture", Some(begun)) => {
                glance::picture(&begun.control, &begun.layout, parse(call, body)?)
            }
            ("panel_tasks", Some(begun)) => glance::tasks(&begun.control, body),
            _ => match self.monitor.get().filter(|_| call.starts_with("bus_")) {
                Some(monitor) => monitor.answer(call, body),
                None => Err(format!("a run has no call {call:?}")),
            },
        }
    }
}

/// A run that has ended may still take commands, if it stays until a client ends it.
fn frame(view: &View, paths: Vec<String>, log_after: u64, takes_commands: bool) -> Value {
    let status = view.status.clone().unwrap_or_default();
    let nodes = (view.nodes.iter())
        .map(|node| json!({"name": node.name, "step": node.step, "latency_us": micros(node.latency)}));
    let lateness = (view.lateness)
        .map(|late| json!({"p50": micros(late.p50), "p99": micros(late.p99), "max": micros(late.max)}));
    json!({
        "state": match status.state() {
            State::Running => "running",
            State::Held => "held",
            State::Ended => "ended",
        },
        "takes_commands": takes_commands,
        "reason": status.reason,
        "time": seconds(status.time),
        "end": status.end.map(seconds),
        "speed": status.speed.and_then(|speed| speed.factor),
        "lateness_us": lateness,
        "nodes": nodes.collect::<Value>(),
        "values": paths.into_iter().zip(view.values.iter().map(value::to_json)).collect::<Map<_, _>>(),
        "forced": view.forced,
        "verdicts": view.verdicts.iter().map(|it| json!({"holds": it.holds, "text": it.text})).collect::<Value>(),
        "log": log(&view.log, log_after),
    })
}

/// The lines after that number. Those that are no longer kept are stood in for by a warning.
fn log(lines: &[LogLine], after: u64) -> Value {
    let lines = &lines[lines.partition_point(|line| line.number <= after)..];
    let gap = lines.first().filter(|first| first.number - 1 > after).map(|first| LogLine {
        number: first.number - 1,
        time: first.time,
        source: "console".into(),
        level: Level::Warning.into(),
        text: format!("{} earlier lines are not shown here", first.number - 1 - after),
    });
    let line = |line: &LogLine| {
        let level = line.level().as_str_name().trim_start_matches("LEVEL_").to_lowercase();
        json!({"n": line.number, "time": seconds(line.time), "source": line.source, "level": level, "text": line.text})
    };
    gap.iter().chain(lines).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_in_the_log_is_named() {
        let lines = [8, 9].map(|number| LogLine { number, ..LogLine::default() });
        let shown = log(&lines, 4);
        assert_eq!((&shown[0]["n"], &shown[1]["n"]), (&json!(7), &json!(8)));
        assert_eq!(shown[0]["text"], "3 earlier lines are not shown here");
        assert_eq!([7, 8, 9].map(|after| log(&lines, after).as_array().unwrap().len()), [2, 1, 0]);
    }
}
