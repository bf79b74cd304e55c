//! The overseer that carries stimuli out.

use std::collections::BTreeSet;

use flatsat_bench::{Plan, SettingError};
use flatsat_kernel::{Fault, Kernel, Level, Overseer, Oversight, Rejection, Time, pack, unpack};
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::Checked;
use crate::aim::Roster;
use crate::apply::{Effects, Occurrence};
use crate::keys::{Keys, refuse};
use crate::knob::Knobs;
use crate::stimulus::Stimulus;
use crate::timing::{Course, Trigger};

/// The version of the stored state.
const FORMAT: u32 = 2;
const DAMAGED: &str = "the stored state of its stimuli is damaged";
const MAX_STIMULI: usize = 10_000;
/// How often conditions and tiles may set each other off in one instant.
const MAX_ROUNDS: usize = 1000;

/// At one time, occurrences end before others begin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Task {
    Undo(u64),
    Visit(usize),
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// One for each stimulus.
    courses: Vec<Course>,
    agenda: BTreeSet<(Time, Task)>,
    /// The stimuli that wait for their conditions.
    watching: Vec<usize>,
    occurrences: u64,
    effects: Effects,
}

impl Progress {
    /// Whether every place that it holds is among these stimuli and this many knobs.
    fn fits(&self, stimuli: &[&Stimulus], knobs: usize) -> bool {
        self.courses.len() == stimuli.len()
            && self.watching.iter().all(|&index| index < stimuli.len())
            && self
                .agenda
                .iter()
                .all(|&(_, task)| !matches!(task, Task::Visit(index) if index >= stimuli.len()))
            && self.effects.fit(stimuli, knobs)
    }
}

pub struct Injector {
    roster: Roster,
    stimuli: Vec<Stimulus>,
    knobs: Knobs,
    /// How many stimuli and knobs the bench file accounts for. The others were injected.
    from_file: (usize, usize),
    /// When the run ends, unless it is stored to go on later.
    end: Option<Time>,
    progress: Progress,
}

/// Checks the plan's stimuli, and gives the kernel its [`Injector`].
pub fn attach(plan: &Plan, kernel: &mut Kernel) -> Result<(), SettingError> {
    if plan.stimuli.len() > MAX_STIMULI {
        return refuse("stimuli", format!("a bench takes at most {MAX_STIMULI} stimuli"));
    }
    let (roster, mut knobs, mut stimuli) = (Roster::new(plan, kernel), Knobs::default(), Vec::new());
    for (name, table) in &plan.stimuli {
        let stimulus = Stimulus::read(name, table, kernel, &roster, &mut knobs);
        let stimulus = stimulus.map_err(|error| error.within(&format!("stimuli.{name}")))?;
        stimuli.push(stimulus);
    }
    let absent: BTreeSet<_> =
        plan.models.iter().filter(|model| model.absent).map(|model| &model.name).collect();
    let is_present = |model: usize| !absent.contains(&kernel.shop()[model].name);
    // A disabled removal excuses an addition, so that a variant may switch off either.
    for stimulus in stimuli.iter().filter(|stimulus| stimulus.is_enabled) {
        stimulus.check_presence(&stimuli, &knobs, is_present).map_err(|error| error.within(&stimulus.key))?;
    }
    stimuli.retain(|stimulus| stimulus.is_enabled);
    let from_file = (stimuli.len(), knobs.all.len());
    kernel.add_overseer(Box::new(Injector {
        roster,
        stimuli,
        knobs,
        from_file,
        end: plan.final_end(),
        progress: Progress::default(),
    }));
    Ok(())
}

/// Checks, before the run, a stimulus that may be injected any number of times.
pub fn check(table: &Table, plan: &Plan, kernel: &Kernel) -> Result<(), SettingError> {
    check_injectable(table)?;
    Stimulus::read("injected", table, kernel, &Roster::new(plan, kernel), &mut Knobs::default()).map(drop)
}

fn check_injectable(table: &Table) -> Checked<()> {
    match ["real_targets", "enabled"].into_iter().find(|&key| table.contains_key(key)) {
        Some(key) => refuse(key, "only a stimulus in the bench file can have this key"),
        None => Ok(()),
    }
}

fn fault(rejection: Rejection) -> Fault {
    match rejection {
        Rejection::Refused(cause) => Fault::new(cause),
        Rejection::Failed(failure) => Fault::new(failure.cause),
    }
}

impl Injector {
    /// After a run, the names of the enabled stimuli that never occurred in it, or found no target.
    pub fn idle(&self) -> impl Iterator<Item = &str> {
        let courses = self.stimuli.iter().zip(&self.progress.courses);
        courses.filter(|(_, course)| !course.has_acted).map(|(stimulus, _)| stimulus.name.as_str())
    }

    /// Adds a stimulus, whose times count from now, and gives its name. What is due at once has
    /// happened when this returns.
    pub fn inject(&mut self, table: &Table, cx: &mut Oversight) -> Result<String, Rejection> {
        let before = (self.stimuli.len(), self.knobs.all.len());
        let admitted = self
            .admit(table.clone(), cx.kernel())
            .map_err(|error| Rejection::Refused(format!("stimulus: {error}")));
        let begun = admitted.and_then(|()| {
            self.progress.effects.settings.resize_with(self.knobs.all.len(), Default::default);
            let first = self.begin(before.0, cx.now(), cx);
            if first == cx.now() {
                return self.visit(before.0, cx);
            }
            self.schedule(before.0, first);
            Ok(())
        });
        if let Err(rejection) = begun {
            self.forget_after(before);
            return Err(rejection);
        }
        self.stimuli[before.0].attend(&self.knobs, cx);
        Ok(self.stimuli[before.0].name.clone())
    }

    fn admit(&mut self, mut table: Table, kernel: &Kernel) -> Checked<()> {
        if self.stimuli.len() >= MAX_STIMULI {
            return refuse("", format!("a run takes at most {MAX_STIMULI} stimuli"));
        }
        check_injectable(&table)?;
        let is_taken = |name: &String| self.stimuli.iter().any(|stimulus| stimulus.name == *name);
        let mut numbered =
            (self.stimuli.len() - self.from_file.0 + 1..).map(|number| format!("injected-{number}"));
        let name =
            Keys(&table).get("name")?.or_else(|| numbered.find(|name| !is_taken(name))).unwrap_or_default();
        table.remove("name");
        if is_taken(&name) {
            return refuse("name", format!("there is a stimulus called {name:?} already"));
        }
        let stimulus = Stimulus::read(&name, &table, kernel, &self.roster, &mut self.knobs)?;
        stimulus.check_presence(&self.stimuli, &self.knobs, |model| kernel.is_present(model))?;
        self.stimuli.push(stimulus);
        Ok(())
    }

    fn forget_after(&mut self, (stimuli, knobs): (usize, usize)) {
        self.stimuli.truncate(stimuli);
        self.knobs.truncate(knobs);
        self.progress.courses.truncate(stimuli);
        self.progress.effects.settings.truncate(knobs);
    }

    /// Starts the next stimulus on its course, and gives the time of its first visit.
    fn begin(&mut self, index: usize, origin: Time, cx: &Oversight) -> Time {
        let stimulus = &self.stimuli[index];
        let (course, first) = stimulus.timing.begin(origin, cx.random(&stimulus.key));
        self.progress.courses.push(course);
        first
    }

    fn schedule(&mut self, index: usize, time: Time) {
        if self.progress.courses[index].is_open_at(time) {
            self.progress.agenda.insert((time, Task::Visit(index)));
        }
    }

    fn visit(&mut self, index: usize, cx: &mut Oversight) -> Result<(), Rejection> {
        let now = cx.now();
        if let Trigger::When(_) = self.stimuli[index].timing.trigger {
            self.ask(index, cx)?;
            let watching = &mut self.progress.watching;
            watching.insert(watching.partition_point(|&other| other < index), index);
        } else if self.progress.courses[index].is_open_at(now) {
            self.occur(index, cx)?;
            let next = self.stimuli[index].timing.next(now, &mut self.progress.courses[index]);
            self.schedule(index, next);
        }
        Ok(())
    }

    /// Has the stimulus occur if its condition has become true, and says whether it has.
    fn ask(&mut self, index: usize, cx: &mut Oversight) -> Result<bool, Rejection> {
        let course = &mut self.progress.courses[index];
        let Trigger::When(condition) = &self.stimuli[index].timing.trigger else { return Ok(false) };
        let holds = course.is_open_at(cx.now()) && condition.holds(cx) == Ok(true);
        let has_risen = !std::mem::replace(&mut course.held, holds) && holds;
        if has_risen {
            self.occur(index, cx)?;
        }
        Ok(has_risen)
    }

    fn occur(&mut self, index: usize, cx: &mut Oversight) -> Result<(), Rejection> {
        let (stimulus, Progress { courses, agenda, occurrences, effects, .. }) =
            (&self.stimuli[index], &mut self.progress);
        let Some(end) = stimulus.timing.occurrence(cx.now(), &mut courses[index]) else { return Ok(()) };
        let number = *occurrences + 1;
        let mut occurrence =
            Occurrence { number, index, stimulus, knobs: &self.knobs, end, has_acted: false, cx };
        match effects.apply(&mut occurrence, &mut courses[index].random) {
            Ok(true) => drop(agenda.insert((end, Task::Undo(number)))),
            Ok(false) => {}
            Err(Rejection::Refused(cause)) => {
                return Err(Rejection::Refused(format!("{}: {cause}", stimulus.key)));
            }
            Err(failed) => return Err(failed),
        }
        courses[index].has_acted |= occurrence.has_acted;
        *occurrences = number;
        self.follow_up(cx).map(drop)
    }

    /// Follows the models that have moved or come back. Says whether a tile has changed a field.
    fn follow_up(&mut self, cx: &mut Oversight) -> Result<bool, Rejection> {
        self.progress.effects.welcome_back(&self.knobs, cx)?;
        self.progress.effects.follow_tiles(&self.stimuli, &self.knobs, cx)
    }

    /// Each stimulus as a stored state has it: its name, and its keys as TOML.
    fn texts(stimuli: &[Stimulus]) -> Vec<(String, String)> {
        stimuli.iter().map(|stimulus| (stimulus.name.clone(), stimulus.table.to_string())).collect()
    }

    /// A stored state's injected stimuli, the knobs with theirs, and its progress.
    fn read_stored(&self, state: &[u8], kernel: &Kernel) -> Result<(Vec<Stimulus>, Knobs, Progress), Fault> {
        let (_, from_file, texts, progress): (u32, usize, Vec<(String, String)>, Progress) = match state {
            [] => Default::default(),
            _ if unpack::<u32>(state).is_ok_and(|format| format != FORMAT) => {
                return Err(Fault::new("its stimuli were stored by another version of flatsat"));
            }
            _ => unpack(state).map_err(|_| Fault::new(DAMAGED))?,
        };
        let listed = &self.stimuli[..self.from_file.0];
        if texts.get(..from_file) != Some(&Self::texts(listed)) {
            return Err(Fault::new("the stored state is of a bench with other stimuli"));
        }
        let (mut injected, mut knobs) = (Vec::new(), self.knobs.clone());
        knobs.truncate(self.from_file.1);
        for (name, text) in &texts[from_file..] {
            let table = text.parse().map_err(|_| Fault::new(DAMAGED))?;
            let stimulus = Stimulus::read(name, &table, kernel, &self.roster, &mut knobs);
            let misfit =
                |error| Fault::new(format_args!("its stimulus {name:?} does not fit this bench: {error}"));
            injected.push(stimulus.map_err(misfit)?);
        }
        match progress.fits(&listed.iter().chain(&injected).collect::<Vec<_>>(), knobs.all.len()) {
            true => Ok((injected, knobs, progress)),
            false => Err(Fault::new(DAMAGED)),
        }
    }
}

impl Overseer for Injector {
    fn name(&self) -> &'static str {
        "stimuli"
    }

    fn start(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        self.forget_after(self.from_file);
        let Progress { courses, agenda, watching, occurrences, effects } = &mut self.progress;
        courses.clear();
        agenda.clear();
        watching.clear();
        *occurrences = 0;
        effects.reset(self.knobs.all.len());
        for index in 0..self.stimuli.len() {
            self.stimuli[index].attend(&self.knobs, cx);
            match (self.begin(index, Time::ZERO, cx), &self.stimuli[index].timing.trigger) {
                // Fields have their first real values only after instant 0.
                (Time::ZERO, Trigger::When(_)) => self.progress.watching.push(index),
                (first, _) => self.schedule(index, first),
            }
        }
        Ok(())
    }

    fn due(&self) -> Time {
        self.progress.agenda.first().map_or(Time::MAX, |&(time, _)| time)
    }

    fn wake(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        while self.due() <= cx.now() {
            match self.progress.agenda.pop_first() {
                Some((_, Task::Undo(number))) => {
                    self.progress.effects.undo(number, &self.stimuli, &self.knobs, cx)
                }
                Some((_, Task::Visit(index))) => self.visit(index, cx),
                None => break,
            }
            .map_err(fault)?;
        }
        self.follow_up(cx).map(drop).map_err(fault)
    }

    fn react(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        for _ in 0..MAX_ROUNDS {
            let mut has_acted = self.follow_up(cx).map_err(fault)?;
            for place in 0..self.progress.watching.len() {
                has_acted |= self.ask(self.progress.watching[place], cx).map_err(fault)?;
            }
            if !has_acted {
                return Ok(());
            }
        }
        Err(Fault::new(format_args!("stimuli have set each other off {MAX_ROUNDS} times in one instant")))
    }

    fn finish(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        let Some(end) = self.end.map(|end| end.max(cx.now())) else { return Ok(()) };
        for (Stimulus { name, .. }, course) in self.stimuli.iter().zip(&self.progress.courses) {
            if course.from >= end && !course.has_acted {
                let from = course.from;
                cx.log(
                    Level::Warning,
                    format_args!("{name}: never occurred; it begins at {from}, and the run ends at {end}"),
                );
            }
        }
        Ok(())
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        match self.stimuli.is_empty() {
            true => Ok(Vec::new()),
            false => pack(&(FORMAT, self.from_file.0, Self::texts(&self.stimuli), &self.progress)),
        }
    }

    fn check(&self, state: &[u8], kernel: &Kernel) -> Result<(), Fault> {
        self.read_stored(state, kernel).map(drop)
    }

    fn restore(&mut self, state: &[u8], cx: &mut Oversight) -> Result<(), Fault> {
        let injected;
        (injected, self.knobs, self.progress) = self.read_stored(state, cx.kernel())?;
        injected.iter().for_each(|stimulus| stimulus.attend(&self.knobs, cx));
        self.stimuli.splice(self.from_file.0.., injected);
        self.progress.effects.settings.resize_with(self.knobs.all.len(), Default::default);
        Ok(())
    }
}
