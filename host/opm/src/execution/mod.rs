//! The model kind `opm`: an OPM model, or a part of one, on a bench.

mod alarms;
mod compile;
mod engine;
mod findings;
mod firing;
mod ports;
mod program;
mod progress;
mod split;

use std::path::PathBuf;

use flatsat_bench::{Built, SettingError, Settings, Span, sha256};
use flatsat_kernel::{Context, Entry, Fault, FieldType, Model, Publisher, Random, Time, ValueRef};
use flatsat_kernel::{Level, pack, unpack};
use serde::Deserialize;

use crate::Index;
use crate::model::Bounds;
use engine::Engine;
pub use ports::FINDINGS;
use ports::{Duty, Ports};
use program::Program;
use progress::{Progress, Task};
use split::Cast;

pub const KIND: &str = "opm";
/// How long processes take in a model that gives none of them a duration.
const UNTIMED_STEP: Time = Time::from_secs(1);
const DEFAULT_LOG_LINES: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpmSettings {
    file: PathBuf,
    plays: Option<Vec<String>>,
    plays_all_but: Option<Vec<String>>,
    group: Option<String>,
    step: Option<Span>,
    log: Option<usize>,
    stop_after: Option<u64>,
}

struct Player {
    program: Program,
    ports: Ports,
    cast: Cast,
    progress: Progress,
    warnings: Vec<String>,
}

pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
    let OpmSettings { file, plays, plays_all_but, group, step, log, stop_after } = settings.parse()?;
    let (bytes, hash) = settings.read_with_hash("file", &file)?;
    let model = crate::read(&file.to_string_lossy(), &bytes)
        .map_err(|error| SettingError::new("file", error.to_string()))?;
    let index = Index::new(&model);
    let is_timed = model.things.iter().any(|thing| thing.duration != Bounds::default());
    let step = step.map_or(if is_timed { Time::ZERO } else { UNTIMED_STEP }, |step| step.0);
    let program = compile::compile(&index, step);
    let part = match (plays, plays_all_but) {
        (None, None) => None,
        (Some(names), None) => Some(split::named(&index, "plays", &names)?),
        (None, Some(names)) => {
            Some(split::named(&index, "plays_all_but", &names)?.iter().map(|it| !it).collect())
        }
        (Some(_), Some(_)) => {
            return Err(SettingError::new("plays", "give this or `plays_all_but`, not both"));
        }
    };
    let identity = hash + &sha256(group.unwrap_or_default().as_bytes());
    let cast = Cast::publish(model.things.len(), part, identity, settings, publisher);
    let ports =
        Ports::publish(&program, &cast.plays, log.unwrap_or(DEFAULT_LOG_LINES), stop_after, publisher);
    let progress = Progress::new(&program, publisher.random());
    Ok(Box::new(Player { program, ports, cast, progress, warnings: model.warnings }))
}

impl Player {
    fn engine<'a, 'k>(&'a mut self, cx: &'a mut Context<'k>) -> Engine<'a, 'k> {
        let Self { program, ports, cast, progress, .. } = self;
        Engine { program, ports, cast, progress, now: cx.now().as_nanos(), cx, looping: Vec::new() }
    }

    /// Anyone on the bench can raise the service that parts talk through.
    fn message(&self, bytes: &[u8]) -> Option<Task> {
        unpack(bytes).ok().filter(|&task| !matches!(task, Task::Consider(_)) && self.can_perform(task))
    }

    fn can_perform(&self, task: Task) -> bool {
        let Self { program, cast, .. } = self;
        let is_process = |id| program.process_ids.binary_search(&id).is_ok();
        let is_own = |id| is_process(id) && cast.plays[id];
        match task {
            Task::Consider(process) | Task::Invoke(process) | Task::Trigger(process) => is_own(process),
            Task::Begin(process, turn) | Task::Cancel(process, turn) => {
                is_own(process) && is_process(turn.outer)
            }
            Task::Ended(turn) => is_own(turn.outer),
            Task::Call(process, turn) => is_process(process) && is_own(turn.outer),
            Task::Put { object, value, .. } => program.has(object, value) && cast.plays[object],
            Task::Learn { object, value, .. } => program.has(object, value) && !cast.plays[object],
        }
    }

    fn report(&self, cx: &mut Context) {
        if cx.can_save() {
            let texts = findings::findings(&self.program, &self.progress, &self.cast.plays);
            self.ports.findings.iter().zip(&texts).for_each(|(&field, text)| cx.set(field, text));
        }
    }
}

impl Model for Player {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.cast.meet(&self.program, cx)?;
        self.warnings.iter().for_each(|warning| cx.log(Level::Warning, warning));
        // Processes start from the timer, so that what the bench does at time zero comes first.
        self.engine(cx).begin_run();
        self.progress.armed_for = Some(0);
        cx.arm(self.ports.timer, Time::ZERO);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let duty = self.ports.duty(entry);
        if let Duty::Hear = duty {
            let task = self.message(<[u8]>::of(argument));
            self.progress
                .agenda
                .push_back(task.ok_or(Fault::new("opm.hear is for the model's other parts"))?);
        }
        let mut engine = self.engine(cx);
        match duty {
            Duty::Hear => {}
            Duty::Alarm => engine.ring_alarms()?,
            Duty::Invoke(process) => engine.post(process, Task::Invoke(process)),
            Duty::Written(object) => {
                let value = engine.ports.read_object(engine.cx, engine.program, object)?;
                if value != engine.progress.objects[object].value {
                    engine.enter(object, value, None);
                }
            }
            Duty::Enter(object, value) => {
                let standing = &mut engine.progress.objects[object];
                let (now, before) = (standing.value, standing.before_routine);
                if bool::of(argument) {
                    standing.before_routine = now;
                    engine.enter(object, value, None);
                } else if now == value && before != value {
                    engine.enter(object, before, None);
                }
            }
        }
        // Until the timer has first run, the bench is still setting the scene.
        match engine.progress.armed_for {
            Some(0) if engine.progress.firings == 0 => Ok(()),
            _ => engine.settle(),
        }
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.report(cx);
        Ok(())
    }

    fn salvage(&mut self, cx: &mut Context) {
        self.report(cx);
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&self.progress)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        let progress: Progress = unpack(state)?;
        if !progress.fits(&self.program) || !progress.agenda.iter().all(|&task| self.can_perform(task)) {
            return Err(Fault::new("its stored state is that of another OPM model"));
        }
        self.progress = progress;
        Ok(())
    }

    fn renew(&mut self, random: Random) -> bool {
        self.progress = Progress::new(&self.program, random);
        true
    }
}
