//! A run in progress, with every command logged.

use std::fs;
use std::path::Path;

use flatsat_bench::Plan;
use flatsat_kernel::{
    Command, Condition, Context, Ending, EntryRef, Failure, FieldRef, Kernel, Model, Pause, Position,
    Rejection, Report, Runner, Snapshot, Speed, Time, Type, Value, ValueRef,
};
use flatsat_stimuli::Injector;
use flatsat_store::Identity;

use crate::Replay;
use crate::log::{Action, Hashes, Log, RESTORED, restored_file};

/// A routine or an interrupt service, found once by its path.
#[derive(Clone, Debug)]
pub struct Callable {
    path: String,
    entry: EntryRef,
}

impl Callable {
    pub fn argument(&self) -> Type {
        self.entry.argument
    }
}

pub struct Session<'k> {
    pub(crate) runner: Runner<'k>,
    /// The bench's duration.
    pub(crate) end: Option<Time>,
    identity: Identity,
    log: Option<Log>,
    /// Whether the run is stored at its end, so that a later one decides what it leaves open.
    pub(crate) is_continued: bool,
    /// How many states the folder keeps.
    restored: u64,
    /// It is taken out while it gives its own commands.
    replay: Option<Box<Replay>>,
}

/// An integer serves where a float is wanted.
fn widen(value: ValueRef, wanted: Type) -> ValueRef {
    match (value, wanted) {
        (ValueRef::Int(value), Type::Float) => ValueRef::Float(value as f64),
        _ => value,
    }
}

impl<'k> Session<'k> {
    /// Logs to `folder`, if there is one. If that fails, the run has failed.
    pub fn new(runner: Runner<'k>, plan: &Plan, files: &Hashes, folder: Option<&Path>) -> Self {
        let identity = Identity::of(plan, files);
        let (end, is_continued) = (plan.duration, plan.site.is_continued);
        let mut session = Self { runner, end, is_continued, identity, log: None, restored: 0, replay: None };
        match folder.map(|folder| Log::create(folder, plan, files)).transpose() {
            Ok(log) => session.log = log,
            Err(cause) => drop(session.abort(cause)),
        }
        session
    }

    /// From now on the run takes its commands and its end from the log, whoever advances it.
    pub fn follow(&mut self, replay: Replay) {
        self.replay = Some(Box::new(replay));
    }

    pub fn is_replay(&self) -> bool {
        self.replay.is_some()
    }

    /// For the model shop, the clock, and finding fields.
    #[inline]
    pub fn kernel(&self) -> &Kernel {
        self.runner.kernel
    }

    /// For observers and watched fields. Nothing is logged, so use commands for what changes a result.
    pub fn kernel_mut(&mut self) -> &mut Kernel {
        self.runner.kernel
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.kernel().now()
    }

    /// The run's folder.
    pub fn folder(&self) -> Option<&Path> {
        self.log.as_ref().map(|log| log.folder.as_path())
    }

    pub fn field(&self, path: &str) -> Result<FieldRef, String> {
        self.kernel().field(path)
    }

    pub fn callable(&self, path: &str) -> Result<Callable, String> {
        Ok(Callable { entry: self.kernel().entry(path)?, path: path.into() })
    }

    #[inline]
    pub fn get(&mut self, field: FieldRef) -> Result<ValueRef<'_>, Failure> {
        self.runner.kernel.get(field)
    }

    pub fn write(&mut self, field: FieldRef, value: ValueRef) -> Result<(), Rejection> {
        let value = widen(value, self.kernel().type_of(field));
        self.obey(Command::Write(field, value), "").map(drop)
    }

    /// Writes the field, and discards all other writes to it until it is released.
    pub fn force(&mut self, field: FieldRef, value: ValueRef) -> Result<(), Rejection> {
        let value = widen(value, self.kernel().type_of(field));
        self.obey(Command::Force(field, value), "").map(drop)
    }

    pub fn release(&mut self, field: FieldRef) -> Result<(), Rejection> {
        self.obey(Command::Release(field), "").map(drop)
    }

    pub fn call(&mut self, callable: &Callable, argument: ValueRef) -> Result<Value, Rejection> {
        self.obey(Command::Call(callable.entry, widen(argument, callable.argument())), &callable.path)
    }

    pub fn emit(&mut self, name: &str) -> Result<(), Rejection> {
        let event = self.kernel().event(name).map_err(Rejection::Refused)?;
        self.obey(Command::Emit(event), name).map(drop)
    }

    /// Adds a stimulus, whose times count from now. Gives its name.
    pub fn inject(&mut self, stimulus: &toml::Table) -> Result<String, Rejection> {
        let position = self.command_position()?;
        let kernel = &mut *self.runner.kernel;
        let outcome = match kernel.with_overseer(|injector: &mut Injector, cx| injector.inject(stimulus, cx))
        {
            Ok(outcome) => {
                outcome.unwrap_or_else(|| Err(Rejection::Refused("this bench takes no stimuli".into())))
            }
            Err(failure) => Err(failure.into()),
        };
        if let Some(log) = self.log.as_mut().filter(|_| !matches!(outcome, Err(Rejection::Refused(_)))) {
            log.add(position, Action::Inject(stimulus.to_string())).map_err(|cause| self.abort(cause))?;
        }
        outcome
    }

    /// Runs the events due before `to` and leaves the clock there, unless it pauses earlier. The
    /// condition, which may only read, is asked after each instant. Call again after [`Pause::Woken`].
    #[inline]
    pub fn advance(&mut self, to: Time, condition: Option<Condition>) -> Pause {
        let Some(mut replay) = self.replay.take() else { return self.runner.advance(to, condition) };
        let pause = replay.advance(self, to, condition);
        self.replay = Some(replay);
        pause
    }

    /// See [`Runner::hold`].
    pub fn hold(&mut self) -> Pause {
        self.runner.hold()
    }

    /// Like [`hold`](Self::hold), for a caller that does its waiting elsewhere.
    pub fn attend(&mut self) -> Pause {
        self.waker().wake();
        self.hold()
    }

    pub fn run_to_end(&mut self) -> Ending {
        loop {
            if let Pause::Ended(ending) = self.advance(Time::MAX, None) {
                return ending;
            }
        }
    }

    /// See [`Kernel::with_model`]. Nothing is logged, so use commands for what changes a result.
    pub fn with_model<T: Model, R>(
        &mut self,
        model: usize,
        work: impl FnOnce(&mut T, &mut Context) -> R,
    ) -> Result<Option<R>, Failure> {
        self.runner.kernel.with_model(model, work)
    }

    pub fn waker(&self) -> flatsat_kernel::Waker {
        self.runner.waker()
    }

    /// Adds a line to the run's log. It changes no result, so a replay does not repeat it.
    pub fn announce(&mut self, source: &str, text: &str) -> Result<(), Failure> {
        self.runner.kernel.announce(source, text)
    }

    pub fn duration(&self) -> Option<Time> {
        self.end
    }

    /// Why the run cannot go on, if it cannot.
    pub fn ending(&self) -> Option<Ending> {
        self.replay.as_ref().and_then(|replay| replay.ending.clone()).or_else(|| self.runner.ending())
    }

    pub fn set_speed(&mut self, speed: Speed) -> Result<(), Rejection> {
        self.check_simulated("change its speed")?;
        self.runner.set_speed(speed);
        Ok(())
    }

    /// Refuses if the bench reaches real hardware, and so cannot do `what`.
    pub fn check_simulated(&self, what: &str) -> Result<(), Rejection> {
        let kernel = self.kernel();
        match kernel.shop().iter().find(|model| model.reaches_hardware) {
            Some(model) => Err(Rejection::Refused(format!(
                "the run cannot {what}: model {} reaches real hardware, whose time goes on regardless",
                model.name
            ))),
            None => Ok(()),
        }
    }

    /// The present state, in memory.
    pub fn snapshot(&mut self) -> Result<Snapshot, Rejection> {
        self.runner.kernel.store()
    }

    /// Goes back, or on, to a state. The run's folder keeps a copy of it for replays.
    pub fn restore_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), Rejection> {
        let position = self.command_position()?;
        self.runner.kernel.restore(snapshot)?;
        self.note_restore(position, Self::store)
    }

    pub fn store(&mut self, file: &Path) -> Result<(), Rejection> {
        flatsat_store::store(self.runner.kernel, &self.identity, file).map(drop)
    }

    /// Like [`restore_snapshot`](Self::restore_snapshot), from a file.
    pub fn restore(&mut self, file: &Path) -> Result<(), Rejection> {
        let position = self.command_position()?;
        flatsat_store::restore(self.runner.kernel, &self.identity, file)?;
        self.note_restore(position, |_, copy| {
            fs::copy(file, copy).map(drop).map_err(|error| Rejection::Refused(error.to_string()))
        })
    }

    /// Passes the log on to its file, so that it survives a crash.
    pub fn flush(&mut self) -> Result<(), Failure> {
        let flushed = self.log.as_mut().map_or(Ok(()), Log::flush);
        flushed.map_err(|cause| self.abort(cause))
    }

    /// Logs the end, finishes the models and closes the recorder.
    pub fn finish(mut self, ending: Ending) -> Report {
        let position = self.runner.kernel.position();
        let (position, ending) = match self.kernel().failure().cloned().map_or(position, Err) {
            Ok(position) => (position, ending),
            Err(failure) => (Position { time: failure.time, is_after_events: true }, Ending::Failed(failure)),
        };
        if let Some(log) = &mut self.log
            && let Err(cause) = log.add(position, Action::End((&ending).into())).and_then(|()| log.flush())
        {
            self.abort(cause);
        }
        self.runner.finish(ending)
    }

    /// Fails the run.
    pub fn abort(&mut self, cause: String) -> Failure {
        let time = self.now();
        self.runner.kernel.give_up(cause.clone()).err().unwrap_or(Failure { time, cause })
    }

    /// Where a command that can change a result would take effect.
    #[inline]
    fn command_position(&mut self) -> Result<Position, Rejection> {
        match self.replay {
            Some(_) => Err(Rejection::Refused(
                "a replay takes only its log's commands; to try others, store its state and restore that in a new run"
                    .into(),
            )),
            None => Ok(self.runner.kernel.position()?),
        }
    }

    /// `name` is that of the entry point or event.
    fn obey(&mut self, command: Command, name: &str) -> Result<Value, Rejection> {
        let position = self.command_position()?;
        let kernel = &mut *self.runner.kernel;
        let outcome = kernel.obey(command);
        let Some(log) = self.log.as_mut().filter(|_| !matches!(outcome, Err(Rejection::Refused(_)))) else {
            return outcome;
        };
        let action = match command {
            Command::Write(field, value) => Action::Write(kernel.path_of(field).into(), value.into()),
            Command::Force(field, value) => Action::Force(kernel.path_of(field).into(), value.into()),
            Command::Release(field) => Action::Release(kernel.path_of(field).into()),
            Command::Call(_, argument) => Action::Call(name.into(), argument.into()),
            Command::Emit(_) => Action::Emit(name.into()),
        };
        log.add(position, action).map_err(|cause| self.abort(cause))?;
        outcome
    }

    /// Logs a restore that was made at `position`; `write` puts the state in a file.
    fn note_restore(
        &mut self,
        position: Position,
        write: impl FnOnce(&mut Self, &Path) -> Result<(), Rejection>,
    ) -> Result<(), Rejection> {
        self.runner.set_speed(self.runner.speed());
        let Some(folder) = self.folder().map(Path::to_owned) else { return Ok(()) };
        let [latest, copy] = [0, 1].map(|step| restored_file(&folder, self.restored + step));
        let keep = || -> Result<(), Box<dyn std::error::Error>> {
            fs::create_dir_all(folder.join(RESTORED))?;
            write(self, &copy)?;
            // Going back to one state again and again keeps one copy.
            match self.restored > 0 && fs::read(latest)? == fs::read(&copy)? {
                true => fs::remove_file(&copy)?,
                false => self.restored += 1,
            }
            Ok(self.log.as_mut().map_or(Ok(()), |log| log.add(position, Action::Restore(self.restored)))?)
        };
        Ok(keep().map_err(|error| self.abort(format!("cannot keep {}: {error}", copy.display())))?)
    }
}
