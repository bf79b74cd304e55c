//! Finds patients, gives first aid, and carries them to a bridgehead or a hospital.

use flatsat_bench::{Built, Settings, check_range};
use flatsat_kernel::*;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::body::{Body, Others, Pace};
use super::knowledge::Knowledge;
use super::map::{NOWHERE, Patient, Rectangle, Stage, Tile, ones};
use super::world::Scene;
use super::{BRIDGEHEAD, FIREFIGHTER, FRAME, HOSPITAL, ORGANIZATION, WORLD, of_each, only};

const FIRST_AID_FRAMES: u8 = 10;
/// How long the organization has to name a hospital.
const PATIENCE_FRAMES: u8 = 30;
/// A patient is carried to a hospital no further away than this.
const WALK_TO_HOSPITAL: u16 = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
struct FirefighterSettings {
    delay: f64,
    sight: f64,
    range: f64,
}

impl Default for FirefighterSettings {
    fn default() -> Self {
        Self { delay: 2.0, sight: 5.0, range: 3.0 }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Task {
    Search { goal: Option<Tile> },
    MoveToPatient { patient: u16 },
    FirstAid { patient: u16, frames: u8 },
    SelectDestination { patient: u16, frames: u8 },
    Transfer { patient: u16, to_hospital: bool, site: u8 },
    Halt,
    Absent,
}

const SEARCH: Task = Task::Search { goal: None };

impl Task {
    /// All that [`Self::name`] gives.
    const NAMES: [&str; 8] = [
        "search",
        "move_to_patient",
        "first_aid",
        "select_destination",
        "transfer_to_bridgehead",
        "transfer_to_hospital",
        "halt",
        "absent",
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Search { .. } => "search",
            Self::MoveToPatient { .. } => "move_to_patient",
            Self::FirstAid { .. } => "first_aid",
            Self::SelectDestination { .. } => "select_destination",
            Self::Transfer { to_hospital: false, .. } => "transfer_to_bridgehead",
            Self::Transfer { to_hospital: true, .. } => "transfer_to_hospital",
            Self::Halt => "halt",
            Self::Absent => "absent",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Memory {
    task: Task,
    pace: Pace,
    knowledge: Knowledge,
    /// The tile, the view and the world's `revealed` at the last look: until one changes, there is
    /// nothing new to see.
    looked: Option<(Tile, Rectangle, i64)>,
    /// Whether the choice of patient may have changed.
    has_news: bool,
    random: Random,
}

impl Memory {
    fn new(random: Random) -> Self {
        let (pace, knowledge) = Default::default();
        Self { task: Task::Absent, pace, knowledge, looked: None, has_news: false, random }
    }
}

/// Bridgeheads or hospitals.
struct Destinations {
    places: Others,
    admit: Vec<Routine>,
}

pub struct Firefighter {
    body: Body,
    scene: Scene,
    delay: Field<f64>,
    sight: Field<f64>,
    range: Field<f64>,
    state: Field<str>,
    /// Every firefighter's tile, in one field of the world's, which saves reading two of each.
    roster: Field<[u16]>,
    revealed: Input<i64>,
    step: Entry,
    hear: Entry,
    hospital: Entry,
    injured: Entry,
    colleagues: Vec<Interrupt>,
    ask: Interrupt,
    /// Bridgeheads first.
    destinations: [Destinations; 2],
    scratch: Vec<u16>,
    memory: Memory,
}

impl Firefighter {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let FirefighterSettings { delay, sight, range } = settings.parse()?;
        let (world, organization) = (only(settings, WORLD)?, only(settings, ORGANIZATION)?);
        let mut destinations = |kind| {
            let admit = |path: &str| publisher.calls(path, Type::Int, Type::Nothing);
            let admit = of_each(settings, kind, "admit", admit)?;
            Others::new(settings, publisher, kind).map(|places| Destinations { places, admit })
        };
        Ok(Box::new(Self {
            destinations: [destinations(BRIDGEHEAD)?, destinations(HOSPITAL)?],
            body: Body::new(settings, publisher, FIREFIGHTER)?,
            scene: Scene::new(settings, publisher)?,
            delay: publisher.field("delay", "", check_range("delay", delay, 0.0..=1e9)?),
            sight: publisher.field("sight", "", check_range("sight", sight, 0.0..=1e9)?),
            range: publisher.field("range", "", check_range("range", range, 0.0..=1e9)?),
            state: super::publish_state(publisher, Task::Absent.name(), &Task::NAMES),
            roster: publisher.writes(&format!("{world}.firefighters"), Type::Words),
            revealed: publisher.reads(&format!("{world}.revealed"), Type::Int),
            step: publisher.cyclic("step", Time::ZERO, FRAME),
            hear: publisher.interrupt("hear", Type::Bytes),
            hospital: publisher.interrupt("hospital", Type::Bytes),
            injured: publisher.routine("state.injured", Type::Nothing, Type::Nothing),
            colleagues: of_each(settings, FIREFIGHTER, "hear", |path| publisher.raises(path, Type::Bytes))?,
            ask: publisher.raises(&format!("{organization}.nearest_hospital"), Type::Bytes),
            scratch: Vec::new(),
            memory: Memory::new(publisher.random()),
        }))
    }

    fn begin(&mut self, task: Task, cx: &mut Context) {
        if task.name() != self.memory.task.name() {
            cx.set(self.state, task.name());
        }
        (self.memory.task, self.memory.has_news) = (task, true);
    }

    #[inline(always)]
    fn report_position(&mut self, word: u16, cx: &mut Context) {
        let (roster, own) = (cx.get(self.roster), usize::from(self.body.number));
        if roster.get(own).is_some_and(|&listed| listed != word) {
            roster.clone_into(&mut self.scratch);
            self.scratch[own] = word;
            cx.set(self.roster, &self.scratch);
        }
    }

    fn broadcast(&self, here: Tile, cx: &mut Context) {
        let reach = Rectangle::around(here, cx.get(self.range));
        for (group, colleagues) in self.colleagues.chunks(64).enumerate() {
            let roster = cx.get(self.roster).chunks(64).nth(group).unwrap_or_default();
            let own = u64::from(usize::from(self.body.number / 64) == group) << (self.body.number % 64);
            for &colleague in ones(reach.shown(roster) & !own).filter_map(|place| colleagues.get(place)) {
                cx.raise(colleague, ValueRef::Bytes(self.memory.knowledge.message()));
            }
        }
    }

    fn look(&mut self, here: Tile, cx: &mut Context) {
        let view = Rectangle::around(here, cx.get(self.sight));
        let (now, memory) = (Some((here, view, cx.get(self.revealed))), &mut self.memory);
        if memory.looked != now {
            (memory.looked, memory.has_news) = (now, true);
            memory.knowledge.look(view, cx.get(self.scene.patients));
        }
    }

    /// Spends the frame on the way to `goal`, and gives the tile reached.
    fn walk(&mut self, here: Tile, goal: Tile, cx: &mut Context) -> Tile {
        let Memory { pace, random, task, .. } = &mut self.memory;
        if !pace.is_due(cx.get(self.delay), matches!(task, Task::Transfer { .. })) {
            return here;
        }
        let reached = self.body.go(here.towards(goal, || random.random()), cx);
        self.report_position(reached.word(), cx);
        reached
    }

    /// Moves a patient on to the stage `to`, where the patient lies, if still at the stage `from`.
    fn mark(&self, number: u16, from: Stage, to: Stage, cx: &mut Context) -> Result<(), Fault> {
        let patient = self.scene.patient(number, cx);
        if patient.is(from) { self.scene.place(number, patient.tile(), to, cx) } else { Ok(()) }
    }

    fn head_for(&mut self, patient: u16, cx: &mut Context) -> Result<(), Fault> {
        self.memory.knowledge.set_known(patient, false);
        self.begin(Task::MoveToPatient { patient }, cx);
        self.mark(patient, Stage::Waiting, Stage::Sought, cx)
    }

    fn search(&mut self, here: Tile, goal: Option<Tile>, cx: &mut Context) -> Result<(), Fault> {
        self.look(here, cx);
        let Memory { knowledge, random, .. } = &mut self.memory;
        let patients = cx.get(self.scene.patients);
        while let Some((patient, _)) = knowledge.most_urgent(here, patients) {
            if Patient::among(patients, patient).is_unaided() {
                return self.head_for(patient, cx);
            }
            knowledge.set_known(patient, false);
        }
        let goal = goal.or_else(|| knowledge.draw_unvisited(self.scene.last_tile(cx), random));
        self.memory.task = Task::Search { goal: goal.filter(|&goal| self.walk(here, goal, cx) != goal) };
        Ok(())
    }

    fn move_to_patient(&mut self, here: Tile, number: u16, cx: &mut Context) -> Result<(), Fault> {
        self.look(here, cx);
        let patient = self.scene.patient(number, cx);
        if std::mem::take(&mut self.memory.has_news)
            && let Some((other, rank)) = self.memory.knowledge.most_urgent(here, cx.get(self.scene.patients))
            && rank < patient.rank(here)
        {
            self.memory.knowledge.set_known(number, true);
            self.mark(number, Stage::Sought, Stage::Waiting, cx)?;
            return self.head_for(other, cx);
        }
        let here = self.walk(here, patient.tile(), cx);
        if !patient.is_unaided() {
            if Rectangle::around(here, cx.get(self.sight)).shows(patient.tile().word()) {
                self.begin(SEARCH, cx);
            }
        } else if here == patient.tile() {
            self.memory.knowledge.set_known(number, false);
            self.begin(Task::FirstAid { patient: number, frames: 0 }, cx);
            self.scene.place(number, here, Stage::FirstAid, cx)?;
        }
        Ok(())
    }

    /// Sets off for `hospital` if that is near, and else for the nearest bridgehead, if there is one.
    fn choose_destination(&mut self, patient: u16, hospital: Option<u8>, cx: &mut Context) {
        let (here, [bridgeheads, hospitals]) = (self.body.tile(cx), &self.destinations);
        let is_near = |tile| here.distance(tile) <= WALK_TO_HOSPITAL;
        let hospital = hospital.filter(|&site| hospitals.places.tile(site, cx).is_some_and(is_near));
        let task = match hospital.or_else(|| bridgeheads.places.nearest_of_all(here, cx)) {
            Some(site) => Task::Transfer { patient, to_hospital: hospital.is_some(), site },
            None => Task::SelectDestination { patient, frames: 0 },
        };
        self.begin(task, cx);
    }

    fn act(&mut self, cx: &mut Context) -> Result<(), Fault> {
        if matches!(self.memory.task, Task::Halt | Task::Absent) {
            return Ok(());
        }
        let here = self.body.tile(cx);
        self.report_position(here.word(), cx);
        self.broadcast(here, cx);
        match self.memory.task {
            Task::Search { goal } => self.search(here, goal, cx)?,
            Task::MoveToPatient { patient } => self.move_to_patient(here, patient, cx)?,
            Task::FirstAid { patient, frames: FIRST_AID_FRAMES.. } => {
                self.begin(Task::SelectDestination { patient, frames: 0 }, cx);
                self.scene.place(patient, here, Stage::Carried, cx)?;
            }
            Task::FirstAid { patient, frames } => {
                self.memory.task = Task::FirstAid { patient, frames: frames + 1 };
            }
            Task::SelectDestination { patient, frames: PATIENCE_FRAMES.. } => {
                self.choose_destination(patient, None, cx);
            }
            Task::SelectDestination { patient, frames } => {
                if frames == 0 {
                    cx.raise(self.ask, ValueRef::Bytes(&[self.body.number, here.x, here.y]));
                }
                self.memory.task = Task::SelectDestination { patient, frames: frames + 1 };
            }
            Task::Transfer { patient, to_hospital, site } => {
                self.look(here, cx);
                match self.destinations[usize::from(to_hospital)].places.tile(site, cx) {
                    None => self.begin(Task::SelectDestination { patient, frames: 0 }, cx),
                    Some(goal) if self.walk(here, goal, cx) == goal => {
                        self.begin(SEARCH, cx);
                        let admit = self.destinations[usize::from(to_hospital)].admit[usize::from(site)];
                        cx.send(admit, ValueRef::Int(patient.into()))?;
                    }
                    Some(_) => {}
                }
            }
            Task::Halt | Task::Absent => {}
        }
        Ok(())
    }

    /// Leaves the patient in hand to the others, and goes off the air.
    fn drop_out(&mut self, task: Task, cx: &mut Context) -> Result<(), Fault> {
        match self.memory.task {
            Task::MoveToPatient { patient } => self.mark(patient, Stage::Sought, Stage::Waiting, cx)?,
            Task::FirstAid { patient, .. }
            | Task::SelectDestination { patient, .. }
            | Task::Transfer { patient, .. } => {
                self.scene.place(patient, self.body.tile(cx), Stage::Waiting, cx)?;
            }
            Task::Search { .. } | Task::Halt | Task::Absent => {}
        }
        self.begin(task, cx);
        self.report_position(NOWHERE, cx);
        Ok(())
    }

    fn suffer_injury(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.drop_out(Task::Halt, cx)?;
        let mut call = Knowledge::default();
        call.set_known(self.scene.add_patient(self.body.tile(cx), cx)?, true);
        for (_, &colleague) in (0..).zip(&self.colleagues).filter(|(other, _)| *other != self.body.number) {
            cx.raise(colleague, ValueRef::Bytes(call.message()));
        }
        Ok(())
    }

    fn follow_presence(&mut self, cx: &mut Context) -> Result<(), Fault> {
        match (cx.get(self.body.present), self.memory.task) {
            (false, _) => self.drop_out(Task::Absent, cx)?,
            (true, Task::Absent) => {
                let corner = self.body.go_to_corner(&self.scene, 0, cx);
                self.report_position(corner.word(), cx);
                self.memory.pace = Pace::default();
                self.begin(SEARCH, cx);
            }
            (true, _) => {}
        }
        Ok(())
    }
}

impl Model for Firefighter {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.follow_presence(cx)
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let message = <[u8]>::of(argument);
        match self.memory.task {
            _ if entry == self.step => self.act(cx)?,
            _ if entry == self.body.presence => self.follow_presence(cx)?,
            Task::Halt | Task::Absent => {}
            _ if entry == self.hear => {
                self.memory.has_news |= self.memory.knowledge.merge(message, cx.get(self.scene.patients));
            }
            _ if entry == self.injured => self.suffer_injury(cx)?,
            Task::SelectDestination { patient, .. } if entry == self.hospital => {
                self.choose_destination(patient, message.first().copied(), cx);
            }
            _ => {}
        }
        Ok(())
    }

    keeps!(memory, Memory::new);
}
