//! Repeats a run from its log of commands.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flatsat_bench::Plan;
use flatsat_kernel::{Ending, Pause, Position, Rejection, Time};
use serde::de::DeserializeOwned;

use crate::Session;
use crate::log::{Action, COMMANDS, End, FORMAT, Hashes, Header, Line, restored_file};

const MAX_LINE_BYTES: u64 = 64 << 20;

pub struct Replay {
    file: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    number: u64,
}

impl Replay {
    /// Why a replay stops whose log has no last line.
    pub const CUT_OFF: &str = "the end of a log whose run was cut off";

    /// Opens a log, or the one in a run's folder, and checks that it is of the plan's bench. The plan
    /// takes the log's seed and duration.
    pub fn open(path: &Path, plan: &mut Plan, allows_changes: bool) -> Result<Self, String> {
        let (replay, theirs) = Self::begin(path)?;
        let ours = Header::of(plan, Hashes::new());
        let cause = if theirs.format != FORMAT {
            format!("this flatsat reads format {FORMAT}, not {}", theirs.format)
        } else if theirs.bench_sha256 != ours.bench_sha256 && !allows_changes {
            format!("the log is of another bench: the text of {} differed from {}", theirs.bench, ours.bench)
        } else if theirs.set != ours.set {
            // They are not taken over, since a setting can name code.
            format!("the log is of another bench: give the same --set as it had, {:?}", theirs.set)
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

    fn begin(path: &Path) -> Result<(Self, Header), String> {
        let file = if path.is_dir() { path.join(COMMANDS) } else { path.into() };
        let opened = File::open(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        let mut replay = Self { file, reader: BufReader::new(opened), line: Vec::new(), number: 0 };
        let header = replay.next()?.ok_or_else(|| replay.blame("the log has no whole line"))?;
        Ok((replay, header))
    }

    /// A log that cannot be followed fails the run.
    pub fn drive(mut self, session: &mut Session) -> Ending {
        loop {
            match self.follow(session) {
                Ok(None) => {}
                Ok(Some(ending)) => return ending,
                Err(cause) => return Ending::Failed(session.abort(cause)),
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

    /// Carries out one line.
    fn follow(&mut self, session: &mut Session) -> Result<Option<Ending>, String> {
        let Some(line) = self.next::<Line>()? else {
            return Ok(Some(Ending::Stopped(Self::CUT_OFF.into())));
        };
        match reach(session, line.position()).and_then(|early| match early {
            None => self.act(session, line.action),
            early => Ok(early),
        }) {
            Ok(ending) => Ok(ending),
            Err(Rejection::Refused(cause)) => Err(self.blame(cause)),
            Err(Rejection::Failed(failure)) => Ok(Some(Ending::Failed(failure))),
        }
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
                    End::Idle => Ending::Idle,
                    End::Interrupted => Ending::Interrupted,
                    End::Failed(cause) => {
                        Ending::Stopped(format!("the end of a log whose run failed: {cause}"))
                    }
                }));
            }
        }
        Ok(None)
    }
}

/// Runs to the position, or gives the ending that came between.
fn reach(session: &mut Session, position: Position) -> Result<Option<Ending>, Rejection> {
    loop {
        match session.advance(position.time, None) {
            Pause::Woken => {}
            Pause::Ended(ending @ (Ending::Interrupted | Ending::Failed(_))) => return Ok(Some(ending)),
            _ => break,
        }
    }
    session.runner.kernel.run_to(position)?;
    match session.now() {
        now if now == position.time => Ok(None),
        now => Err(Rejection::Refused(format!("this is for {}, but the run is at {now}", position.time))),
    }
}
