//! The fields and routines that a model's things have on the bench.

use std::collections::{HashMap, HashSet};

use flatsat_kernel::{Context, Entry, Fault, Field, Publisher, Stopper, Timer, Type, hint};

use super::program::*;
use crate::model::ThingId;

/// Leaves room in a name for a number that makes it unique.
const MAX_STEM_BYTES: usize = 100;

/// The text fields `opm.NAME` that say, a line for each item, what a run came to.
pub const FINDINGS: [&str; 6] = ["history", "fired", "objects", "cannot_start", "unreached", "waiting"];

#[derive(Clone, Copy)]
enum Shown {
    Elsewhere,
    State(Field<str>),
    Existence(Field<bool>),
    Process { active: Field<bool>, fired: Field<i64> },
}

/// What an entry point is for.
#[derive(Clone, Copy)]
pub enum Duty {
    Alarm,
    Hear,
    Invoke(ThingId),
    Written(ThingId),
    Enter(ThingId, Value),
}

pub struct Ports {
    shown: Vec<Shown>,
    duties: Vec<Duty>,
    firings: Field<i64>,
    stop: Option<(u64, Stopper)>,
    pub findings: [Field<str>; FINDINGS.len()],
    pub timer: Timer,
    pub log_lines: usize,
}

#[derive(Default)]
struct Namer {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl Namer {
    fn name(&mut self, text: &str) -> String {
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let mut stem = if words.is_empty() { "_".into() } else { words.join("_") };
        while stem.len() > MAX_STEM_BYTES {
            stem.pop();
        }
        let uses = self.uses.entry(stem.clone()).or_insert(0);
        loop {
            *uses += 1;
            let name = if *uses == 1 { stem.clone() } else { format!("{stem}_{uses}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

impl Ports {
    pub fn publish(
        program: &Program,
        plays: &[bool],
        log_lines: usize,
        stop_after: Option<u64>,
        publisher: &mut Publisher,
    ) -> Self {
        let mut ports = Self {
            shown: vec![Shown::Elsewhere; plays.len()],
            duties: Vec::new(),
            firings: publisher.field("opm.firings", "", 0),
            stop: stop_after.map(|firings| (firings, publisher.stops())),
            findings: FINDINGS.map(|name| publisher.field::<str>(&format!("opm.{name}"), "", "")),
            timer: publisher.timer("alarm"),
            log_lines,
        };
        ports.assign(publisher.interrupt("opm.hear", Type::Bytes), Duty::Hear);
        let mut namer = Namer::default();
        // The fields above have taken this name.
        namer.name("opm");
        let names: Vec<_> = program.names.iter().map(|name| namer.name(name)).collect();
        for &id in program.object_ids.iter().filter(|&&id| plays[id]) {
            ports.publish_object(id, program, &names[id], publisher);
        }
        for &id in program.process_ids.iter().filter(|&&id| plays[id]) {
            let name = &names[id];
            ports.assign(publisher.routine(name, Type::Nothing, Type::Nothing), Duty::Invoke(id));
            ports.shown[id] = Shown::Process {
                active: publisher.field(&format!("{name}.active"), "", false),
                fired: publisher.field(&format!("{name}.fired"), "", 0),
            };
        }
        ports
    }

    fn publish_object(&mut self, id: ThingId, program: &Program, name: &str, publisher: &mut Publisher) {
        let object = &program.objects[id];
        let written = publisher.interrupt(&format!("{name}.written"), Type::Nothing);
        self.assign(written, Duty::Written(id));
        let (mut namer, mut routines) = (Namer::default(), Vec::new());
        if object.has_states() {
            let field = publisher.field::<str>(name, "", &program.at(id, object.initial).label);
            publisher.on_write(field, written);
            publisher.states(field, program.labels(id));
            self.shown[id] = Shown::State(field);
            routines.extend(object.states().map(|state| (namer.name(&program.at(id, state).label), state)));
        } else {
            let field = publisher.field::<bool>(name, "", object.initial != ABSENT);
            publisher.on_write(field, written);
            self.shown[id] = Shown::Existence(field);
            routines.push(("exists".into(), PRESENT));
        }
        routines.push((namer.name("absent"), ABSENT));
        for (state, value) in routines {
            let routine = publisher.routine(&format!("state.{name}.{state}"), Type::Bool, Type::Nothing);
            self.assign(routine, Duty::Enter(id, value));
        }
    }

    /// Entry points come in rising order. The only one left out that ever runs is the timer.
    fn assign(&mut self, entry: Entry, duty: Duty) {
        self.duties.resize(entry.index(), Duty::Alarm);
        self.duties.push(duty);
    }

    pub fn duty(&self, entry: Entry) -> Duty {
        self.duties[entry.index()]
    }

    /// False if the field is forced to another value.
    pub fn show_object(&self, cx: &mut Context, program: &Program, object: ThingId, value: Value) -> bool {
        match self.shown[object] {
            Shown::State(field) => {
                let label = &*program.at(object, value).label;
                cx.set(field, label);
                !cx.is_forced(field) || cx.get(field) == label
            }
            Shown::Existence(field) => {
                cx.set(field, value != ABSENT);
                cx.get(field) == (value != ABSENT)
            }
            _ => false,
        }
    }

    pub fn read_object(&self, cx: &mut Context, program: &Program, id: ThingId) -> Result<Value, Fault> {
        let text = match self.shown[id] {
            Shown::State(field) => cx.get(field),
            Shown::Existence(field) => return Ok(if cx.get(field) { PRESENT } else { ABSENT }),
            _ => return Ok(ABSENT),
        };
        program.labels(id).rposition(|label| label == text).map(|value| value as Value).ok_or_else(|| {
            let hint = hint(text, program.labels(id));
            Fault::new(format_args!("{} has no state {text:?}{hint}", program.names[id]))
        })
    }

    pub fn show_firing(&self, cx: &mut Context, process: ThingId, times: u64, total: u64) {
        if let Shown::Process { active, fired } = self.shown[process] {
            cx.set(active, true);
            cx.set(fired, times as i64);
        }
        cx.set(self.firings, total as i64);
        if let Some((_, stopper)) = self.stop.filter(|stop| stop.0 == total) {
            cx.stop(stopper, &format!("{total} firings"));
        }
    }

    pub fn show_idle(&self, cx: &mut Context, process: ThingId) {
        if let Shown::Process { active, .. } = self.shown[process] {
            cx.set(active, false);
        }
    }
}
