//! Drives patients from bridgeheads to hospitals.

use flatsat_bench::{Built, Settings, check_range};
use flatsat_kernel::*;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::body::{Body, Others, Pace};
use super::map::{Rectangle, Stage, Tile};
use super::world::Scene;
use super::{AMBULANCE, BRIDGEHEAD, FRAME, HOSPITAL, ORGANIZATION, of_each, only};

/// Frames without an order, after which it tours the bridgeheads.
const PATIENCE_FRAMES: u8 = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
struct AmbulanceSettings {
    delay: f64,
}

impl Default for AmbulanceSettings {
    fn default() -> Self {
        Self { delay: 6.0 }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Task {
    Free { frames: u8 },
    Search { bridgehead: Option<u8> },
    MoveToBridgehead { bridgehead: u8 },
    Transfer { patient: u16, hospital: Option<u8> },
    Absent,
}

const FREE: Task = Task::Free { frames: 0 };

impl Task {
    /// All that [`Self::name`] gives.
    const NAMES: [&str; 5] = ["free", "search", "move_to_bridgehead", "transfer_to_hospital", "absent"];

    fn name(self) -> &'static str {
        match self {
            Self::Free { .. } => "free",
            Self::Search { .. } => "search",
            Self::MoveToBridgehead { .. } => "move_to_bridgehead",
            Self::Transfer { .. } => "transfer_to_hospital",
            Self::Absent => "absent",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Memory {
    task: Task,
    pace: Pace,
    /// The bridgeheads that this tour has yet to try.
    untried: Vec<u8>,
    random: Random,
}

impl Memory {
    fn new(random: Random) -> Self {
        Self { task: Task::Absent, pace: Pace::default(), untried: Vec::new(), random }
    }
}

pub struct Ambulance {
    body: Body,
    scene: Scene,
    delay: Field<f64>,
    state: Field<str>,
    step: Entry,
    report_free: Interrupt,
    bridgeheads: Others,
    collect: Vec<Routine>,
    hospitals: Others,
    admit: Vec<Routine>,
    memory: Memory,
}

/// On the ring road, whether it runs along x at this tile. At its corners, y goes first.
fn road_runs_across(Rectangle { first, last }: Rectangle, Tile { x, y }: Tile) -> Option<bool> {
    let is_inside = (first.x..=last.x).contains(&x) && (first.y..=last.y).contains(&y);
    let (is_side, is_end) = (x == first.x || x == last.x, y == first.y || y == last.y);
    (is_inside && (is_side || is_end)).then_some(!is_side)
}

impl Ambulance {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let AmbulanceSettings { delay } = settings.parse()?;
        let organization = only(settings, ORGANIZATION)?;
        publisher.interrupt("order", Type::Bytes);
        Ok(Box::new(Self {
            body: Body::new(settings, publisher, AMBULANCE)?,
            scene: Scene::new(settings, publisher)?,
            delay: publisher.field("delay", "", check_range("delay", delay, 0.0..=1e9)?),
            state: super::publish_state(publisher, Task::Absent.name(), &Task::NAMES),
            step: publisher.cyclic("step", Time::ZERO, FRAME),
            report_free: publisher.raises(&format!("{organization}.ambulance_free"), Type::Bytes),
            bridgeheads: Others::new(settings, publisher, BRIDGEHEAD)?,
            collect: of_each(settings, BRIDGEHEAD, "collect", |path| {
                publisher.calls(path, Type::Nothing, Type::Int)
            })?,
            hospitals: Others::new(settings, publisher, HOSPITAL)?,
            admit: of_each(settings, HOSPITAL, "admit", |path| {
                publisher.calls(path, Type::Int, Type::Nothing)
            })?,
            memory: Memory::new(publisher.random()),
        }))
    }

    fn begin(&mut self, task: Task, cx: &mut Context) {
        self.memory.task = task;
        cx.set(self.state, task.name());
    }

    /// Spends the frame on the way to `goal`, and says whether it is there.
    fn drive(&mut self, goal: Tile, cx: &mut Context) -> bool {
        let mut here = self.body.tile(cx);
        if self.memory.pace.is_due(cx.get(self.delay), false) {
            let road = self.bridgeheads.bounds(cx).and_then(|ring| road_runs_across(ring, here));
            let next = here.towards(goal, || road.unwrap_or_else(|| self.memory.random.random()));
            here = self.body.go(next, cx);
        }
        here == goal
    }

    /// Drives on to a bridgehead, and loads a patient there. Says whether the trip was in vain.
    fn visit(&mut self, bridgehead: u8, cx: &mut Context) -> Result<bool, Fault> {
        let Some(goal) = self.bridgeheads.tile(bridgehead, cx) else { return Ok(true) };
        if !self.drive(goal, cx) {
            return Ok(false);
        }
        let reply = i64::of(cx.call(self.collect[usize::from(bridgehead)], ValueRef::Nothing)?);
        let Ok(patient) = u16::try_from(reply) else { return Ok(true) };
        self.begin(Task::Transfer { patient, hospital: None }, cx);
        Ok(false)
    }

    fn next_on_tour(&mut self, cx: &mut Context) -> Option<u8> {
        let untried = &mut self.memory.untried;
        if untried.is_empty() {
            untried.extend(self.bridgeheads.numbers());
        }
        let next = self.bridgeheads.nearest(self.body.tile(cx), untried.iter().copied(), cx);
        untried.retain(|&bridgehead| next.is_some_and(|next| next != bridgehead));
        next
    }

    fn act(&mut self, cx: &mut Context) -> Result<(), Fault> {
        match self.memory.task {
            Task::Free { frames: PATIENCE_FRAMES.. } => {
                self.memory.untried.clear();
                self.begin(Task::Search { bridgehead: None }, cx);
            }
            Task::Free { frames } => {
                if frames == 0 {
                    cx.raise(self.report_free, ValueRef::Bytes(&[self.body.number]));
                }
                self.memory.task = Task::Free { frames: frames + 1 };
            }
            Task::Search { bridgehead } => {
                let bridgehead = bridgehead.or_else(|| self.next_on_tour(cx));
                self.memory.task = Task::Search { bridgehead };
                if let Some(bridgehead) = bridgehead
                    && self.visit(bridgehead, cx)?
                {
                    self.memory.task = Task::Search { bridgehead: None };
                }
            }
            Task::MoveToBridgehead { bridgehead } => {
                if self.visit(bridgehead, cx)? {
                    self.begin(FREE, cx);
                }
            }
            Task::Transfer { patient, hospital } => {
                let hospital = hospital.or_else(|| self.hospitals.nearest_of_all(self.body.tile(cx), cx));
                let goal = hospital.and_then(|hospital| self.hospitals.tile(hospital, cx));
                self.memory.task = Task::Transfer { patient, hospital: goal.and(hospital) };
                if let Some((hospital, goal)) = hospital.zip(goal)
                    && self.drive(goal, cx)
                {
                    self.begin(FREE, cx);
                    cx.send(self.admit[usize::from(hospital)], ValueRef::Int(patient.into()))?;
                }
            }
            Task::Absent => {}
        }
        Ok(())
    }

    fn follow_presence(&mut self, cx: &mut Context) -> Result<(), Fault> {
        match (cx.get(self.body.present), self.memory.task) {
            (true, Task::Absent) => {
                self.body.go_to_corner(&self.scene, 0, cx);
                self.memory.pace = Pace::default();
                self.begin(FREE, cx);
            }
            (true, _) => {}
            (false, task) => {
                self.begin(Task::Absent, cx);
                if let Task::Transfer { patient, .. } = task {
                    self.scene.place(patient, self.body.tile(cx), Stage::Waiting, cx)?;
                }
            }
        }
        Ok(())
    }
}

impl Model for Ambulance {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.follow_presence(cx)
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        match (self.memory.task, <[u8]>::of(argument)) {
            _ if entry == self.step => self.act(cx)?,
            _ if entry == self.body.presence => self.follow_presence(cx)?,
            (Task::Free { .. } | Task::Search { .. }, &[bridgehead]) => {
                self.begin(Task::MoveToBridgehead { bridgehead }, cx);
            }
            _ => {}
        }
        Ok(())
    }

    keeps!(memory, Memory::new);
}
