//! Repeats a run from its log of commands.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flatsat_bench::{ModelPlan, Plan};
use flatsat_kernel::{Condition, Ending, Pause, Rejection, Time};
use flatsat_store::keys_without_effect;
use serde::de::DeserializeOwned;

use crate::Session;
use crate::log::{Action, COMMANDS, End, FORMAT, Hashes, Header, Line, restored_file};

const MAX_LINE_BYTES: u64 = 64 << 20;

pub struct Replay {
    file: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    number: u64,
    /// The line whose time has not come yet.
    pending: Option<Line<'static>>,
    /// Set once the log is at its end.
    pub(crate) ending: Option<Ending>,
}

impl Replay {
    /// How the reason begins for which a replay stops if its log does not lead to its run's end.
    pub const PARTIAL: &str = "the end of a log whose run";

    /// Opens a log, or the one in a run's folder, and checks that it is of the plan's bench. The plan
    /// takes the log's seed and duration.
    pub fn open(path: &Path, plan: &mut Plan, allows_changes: bool) -> Result<Self, String> {
        let (replay, theirs) = Self::begin(path)?;
        let ours = Header::of(plan, Hashes::new());
        let cause = if theirs.format != FORMAT {
            format!("this flatsat reads format {FORMAT}, not {}", theirs.format)
        } else if theirs.bench_sha256 != ours.bench_sha256 && !allows_changes {
            format!("the log is of another bench: the text of {} differed from {}", theirs.bench, ours.bench)
        } else if decisive(&theirs.set, plan) != decisive(&ours.set, plan) {
            // They are not taken over, since a setting can name code.
            format!(
                "the log is of another bench: give the same --set as it had, {:?}",
                decisive(&theirs.set, plan)
            )
        } else {
            (plan.setup.seed, plan.duration) = (theirs.seed, theirs.duration_ns.map(Time::from_nanos));
            plan.site.is_continued |= theirs.is_continued;
            return Ok(replay);
        };
        Err(replay.blame(cause))
    }

    /// Checks that the models, once they are built, have read the same files as in the log's run.
    pub fn check_files(path: &Path, files: &Hashes) -> Result<(), String> {
        let (replay, header) = Self::begin(path)?;
        match header.files_sha256.iter().find(|&(key, hash)| files.get(key) != Some(hash)) {
            Some((key, _)) => {
                Err(replay.blame(format_args!("the file that {key} names has changed since this run")))
            }
            None => Ok(()),
        }
    }

    /// The `--set` options that the log's run had, each as `KEY=VALUE`.
    pub fn overrides(path: &Path) -> Result<Vec<String>, String> {
        Ok(Self::begin(path)?.1.set)
    }

    fn begin(path: &Path) -> Result<(Self, Header), String> {
        let file = if path.is_dir() { path.join(COMMANDS) } else { path.into() };
        let opened = File::open(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        let reader = BufReader::new(opened);
        let mut replay = Self { file, reader, line: Vec::new(), number: 0, pending: None, ending: None };
        let header = replay.next()?.ok_or_else(|| replay.blame("the log has no whole line"))?;
        Ok((replay, header))
    }

    /// Runs as [`Session::advance`] does, and gives the commands that are due by `to`. A log that cannot be
    /// followed fails the run.
    pub(crate) fn advance(
        &mut self,
        session: &mut Session,
        to: Time,
        mut condition: Option<Condition>,
    ) -> Pause {
        loop {
            if let Some(ending) = &self.ending {
                return Pause::Ended(ending.clone());
            }
            match self.follow(session, to, condition.as_mut().map(|holds| &mut **holds as Condition)) {
                Ok(None) => {}
                Ok(Some(pause)) => return pause,
                Err(Rejection::Refused(cause)) => self.ending = Some(Ending::Failed(session.abort(cause))),
                Err(Rejection::Failed(failure)) => self.ending = Some(Ending::Failed(failure)),
            }
        }
    }

    fn blame(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.file.display(), self.number)
    }

    /// Gives nothing at the end of the file, even if that comes in the middle of a line.
    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        loop {
            self.line.clear();
            self.number += 1;
            match (&mut self.reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(None),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.blame("a line has at most 64 MiB"));
                }
                Ok(_) => {}
                Err(error) => return Err(self.blame(error)),
            }
            let text = self.line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.line);
            if text.trim_ascii().is_empty() {
                continue;
            }
            return match serde_json::from_slice(text) {
                Ok(line) => Ok(Some(line)),
                Err(error) if error.is_eof() && !text.ends_with(b"\n") => Ok(None),
                Err(error) => Err(self.blame(format_args!("this is no line of a command log: {error}"))),
            };
        }
    }

    /// Carries out one line, unless the run pauses before it is due.
    fn follow(
        &mut self,
        session: &mut Session,
        to: Time,
        condition: Option<Condition>,
    ) -> Result<Option<Pause>, Rejection> {
        let line = match self.pending.take() {
            None => self.next::<Line>().map_err(Rejection::Refused)?,
            pending => pending,
        };
        let Some(line) = line else {
            self.ending = Some(Ending::Abandoned(format!("{} was cut off", Self::PARTIAL)));
            return Ok(None);
        };
        let (position, events) = (line.position(), session.kernel().events());
        let pause = session.runner.advance(to.min(position.time), condition);
        let is_early = matches!(
            pause,
            Pause::Woken | Pause::Condition | Pause::Ended(Ending::Interrupted | Ending::Failed(_))
        );
        if is_early || (to < position.time && pause == Pause::Reached) {
            self.pending = Some(line);
            return Ok(Some(pause));
        }
        session.runner.kernel.run_to(position)?;
        // A processor may have stopped for its debugger, who must see that before the line takes effect.
        if session.kernel().events() != events {
            self.pending = Some(line);
            return Ok(Some(Pause::Woken));
        }
        let acted = match session.now() {
            now if now == position.time => self.act(session, line.action),
            now => Err(Rejection::Refused(format!("this is for {}, but the run is at {now}", position.time))),
        };
        self.ending = acted.map_err(|rejection| match rejection {
            Rejection::Refused(cause) => Rejection::Refused(self.blame(cause)),
            failed => failed,
        })?;
        Ok(None)
    }

    fn act(&self, session: &mut Session, action: Action) -> Result<Option<Ending>, Rejection> {
        let field = |path: &str| session.field(path).map_err(Rejection::Refused);
        match action {
            Action::Write(path, value) => session.write(field(&path)?, value.view())?,
            Action::Force(path, value) => session.force(field(&path)?, value.view())?,
            Action::Release(path) => session.release(field(&path)?)?,
            Action::Call(path, argument) => {
                session.call(&session.callable(&path).map_err(Rejection::Refused)?, argument.view())?;
            }
            Action::Emit(name) => session.emit(&name)?,
            Action::Inject(text) => {
                let unreadable = |error: toml::de::Error| Rejection::Refused(error.message().into());
                session.inject(&text.parse().map_err(unreadable)?)?;
            }
            Action::Restore(number) => {
                session.restore(&restored_file(self.file.parent().unwrap_or(Path::new("")), number))?;
            }
            Action::End(end) => {
                return Ok(Some(match end {
                    End::Duration => Ending::Duration,
                    End::Stopped(reason) => Ending::Stopped(reason),
                    End::Abandoned(reason) => Ending::Abandoned(reason),
                    End::Idle => Ending::Idle,
                    End::Interrupted => Ending::Interrupted,
                    End::Failed(cause) => Ending::Abandoned(format!("{} failed: {cause}", Self::PARTIAL)),
                }));
            }
        }
        Ok(None)
    }
}

/// Those overrides that can change a result, unlike the one that `--coverage` makes.
fn decisive<'a>(overrides: &'a [String], plan: &Plan) -> Vec<&'a String> {
    let of_model = |model: &ModelPlan| -> Vec<_> {
        keys_without_effect(model).map(|key| format!("{}.{key}=", model.key)).collect()
    };
    let idle: Vec<_> = plan.models.iter().flat_map(of_model).collect();
    overrides.iter().filter(|set| !idle.iter().any(|start| set.starts_with(start))).collect()
}
