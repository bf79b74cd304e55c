//! All that changes during a run.

use std::collections::VecDeque;

use flatsat_kernel::Random;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::alarms::{Alarm, Alarms, Reason};
use super::program::{ABSENT, Object, Process, Program, Value};
use crate::model::ThingId;

#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub random: Random,
    /// Both by thing.
    pub objects: Vec<Standing>,
    pub processes: Vec<Activity>,
    /// By contest: who has taken the object since it last changed.
    pub winners: Vec<Option<ThingId>>,
    pub agenda: VecDeque<Task>,
    pub alarms: Alarms,
    /// When the kernel's timer is due.
    pub armed_for: Option<u64>,
    pub firings: u64,
    /// The last instant with a firing, and how many it has had.
    pub burst: (u64, u64),
    pub history: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    pub value: Value,
    /// Counts the values entered; for another part's object, the last count heard.
    pub version: u64,
    /// What a state routine took it from.
    pub before_routine: Value,
    /// By value.
    #[serde(with = "list")]
    pub reached: SmallVec<[bool; 16]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Idle,
    Waiting,
    Active,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Activity {
    pub phase: Phase,
    /// Counts the times that it has become idle, which makes its alarms and its subprocesses' answers stale.
    pub round: u64,
    pub fired: u64,
    /// Whose turn it is taking.
    pub turn: Option<Turn>,
    /// What has asked for it since it was last looked at while idle.
    pub next_turn: Option<Turn>,
    pub is_invoked: bool,
    pub is_triggered: bool,
    /// Whether it has started by itself, and could have ever since.
    pub is_latched: bool,
    pub is_on_agenda: bool,
    pub path: Option<usize>,
    pub next_level: usize,
    /// The subprocesses of the present level that have not ended.
    pub running: usize,
    /// The invocations of subprocesses out of turn that have not ended.
    pub calls: usize,
    pub is_time_up: bool,
    /// The objects that it is changing, with their former values.
    #[serde(with = "list")]
    pub changing: SmallVec<[(ThingId, Value); 1]>,
    /// The objects that it consumes at its end, with what that leaves of them.
    pub deferred: Vec<(ThingId, Value)>,
}

/// An outer process, in one of its rounds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub outer: ThingId,
    pub round: u64,
    /// Whether the subprocess was invoked by another, and so holds up no level.
    pub is_call: bool,
}

/// What is to be done at this instant. All but the first may travel between parts.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Task {
    Consider(ThingId),
    Invoke(ThingId),
    Trigger(ThingId),
    Begin(ThingId, Turn),
    Cancel(ThingId, Turn),
    Ended(Turn),
    /// A part's process has changed an object of the receiver's.
    Put {
        object: ThingId,
        value: Value,
        part: usize,
    },
    /// The sender's object has entered a value.
    Learn {
        object: ThingId,
        value: Value,
        version: u64,
    },
    /// A subprocess invokes one that takes no turn, by way of their outer process.
    Call(ThingId, Turn),
}

impl Alarm {
    pub fn is_current(&self, objects: &[Standing], processes: &[Activity]) -> bool {
        match self.reason {
            Reason::StateLimit(_) => objects[self.thing].version == self.stamp,
            _ => processes[self.thing].round == self.stamp,
        }
    }
}

impl Progress {
    pub fn new(program: &Program, random: Random) -> Self {
        let objects = program.objects.iter().map(|object| Standing {
            value: object.initial,
            reached: (0..object.values.places().len())
                .map(|value| value == object.initial as usize)
                .collect(),
            ..Standing::default()
        });
        Self {
            random,
            objects: objects.collect(),
            processes: vec![Activity::default(); program.processes.len()],
            winners: vec![None; program.contests],
            agenda: VecDeque::new(),
            alarms: Alarms::default(),
            armed_for: None,
            firings: 0,
            burst: (0, 0),
            history: Vec::new(),
        }
    }

    /// Whether its tables and indexes, but for the agenda's, are within this program's.
    pub fn fits(&self, program: &Program) -> bool {
        let things = program.objects.len();
        let object_fits = |(standing, object): (&Standing, &Object)| {
            let values = object.values.places().len();
            standing.reached.len() == values
                && (standing.value.max(standing.before_routine) as usize) < values.max(1)
        };
        let process_fits = |(activity, process): (&Activity, &Process)| {
            activity.turn.iter().chain(&activity.next_turn).all(|turn| turn.outer < things)
                && activity.path.is_none_or(|path| path < process.paths.len())
                && (usize::from(activity.running > 0)..=process.levels.len()).contains(&activity.next_level)
                && activity
                    .changing
                    .iter()
                    .chain(&activity.deferred)
                    .all(|&(id, value)| program.has(id, value))
        };
        let alarm_fits = |alarm: &Alarm| match alarm.reason {
            Reason::StateLimit(place) => program.has(alarm.thing, ABSENT) && place.checked_add(2).is_some(),
            _ => program.process_ids.binary_search(&alarm.thing).is_ok(),
        };
        (self.objects.len(), self.processes.len(), self.winners.len()) == (things, things, program.contests)
            && self.objects.iter().zip(&program.objects).all(object_fits)
            && self.processes.iter().zip(&program.processes).all(process_fits)
            && self.alarms.iter().all(alarm_fits)
    }

    pub fn set_alarm(&mut self, alarm: Alarm) {
        // A thing has two current alarms at most, so this keeps memory flat at a constant cost for each.
        if self.alarms.len() > 4 * self.objects.len() {
            self.alarms.retain(|alarm| alarm.is_current(&self.objects, &self.processes));
        }
        self.alarms.push(alarm);
    }

    pub fn next_alarm(&mut self) -> Option<Alarm> {
        loop {
            let alarm = self.alarms.first()?;
            if alarm.is_current(&self.objects, &self.processes) {
                return Some(alarm);
            }
            self.alarms.remove_first();
        }
    }
}

/// A [`SmallVec`] is stored as a [`Vec`] is.
mod list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use smallvec::{Array, SmallVec};

    pub fn serialize<S: Serializer>(items: &[impl Serialize], to: S) -> Result<S::Ok, S::Error> {
        items.serialize(to)
    }

    pub fn deserialize<'d, A: Array<Item: Deserialize<'d>>, D: Deserializer<'d>>(
        from: D,
    ) -> Result<SmallVec<A>, D::Error> {
        Vec::deserialize(from).map(SmallVec::from_iter)
    }
}
