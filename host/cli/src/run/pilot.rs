//! Who drives a run, and the states that it starts from and leaves.

use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_bench::{Bench, Plan};
use flatsat_control::{Debugger, Holding, Replay, Session};
use flatsat_kernel::{Ending, Report};

use super::{Options, gateways};
use crate::{Failure, terminal};

/// Drives a session for as long as the run is to last.
pub type Pilot<'a> = Box<dyn FnOnce(&mut Session) -> Ending + 'a>;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Control")]
pub struct Steering {
    /// Let clients watch and steer the run, over gRPC on this address
    #[arg(long, value_name = "ADDR")]
    pub control: Option<String>,
    /// Start held, and hold at the end until a client ends the run
    #[arg(long, requires = "clients")]
    pub hold: bool,
    /// Whether the run stays at its end until a client ends it, though it does not start held.
    #[arg(skip)]
    pub stays: bool,
    /// Repeat the run whose folder, or commands.jsonl, this is
    #[arg(long, value_name = "DIR|FILE", conflicts_with_all = ["restore", "duration", "seed"])]
    pub replay: Option<PathBuf>,
    /// Replay although the bench file, a program, library or table has changed since
    #[arg(long, requires = "replay")]
    allow_changed_files: bool,
    /// Start from this stored state
    #[arg(long, value_name = "FILE")]
    restore: Option<PathBuf>,
    /// Store the state at the end of the run
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Wait at the first instruction for gdb, on this loopback address or port
    #[arg(long, value_name = "ADDR", help_heading = "Debugging")]
    gdb: Option<String>,
    /// The processor that gdb debugs, if there are several
    #[arg(long, value_name = "NAME", requires = "gdb", help_heading = "Debugging")]
    gdb_model: Option<String>,
    /// Let gdb stop a bench that is armed or has real hardware
    #[arg(long, requires = "gdb", help_heading = "Debugging")]
    gdb_allow_stops: bool,
}

/// Binds gdb's port.
pub fn debugger(options: flatsat_gdb::Options, plan: &Plan) -> Result<flatsat_gdb::Server, Failure> {
    flatsat_gdb::Server::bind(options, plan, |line| terminal::say(line))
        .map_err(|cause| Failure::input(anyhow!(cause)))
}

impl Steering {
    pub fn debugger(options: &Options, plan: &Plan) -> Result<Option<Debugger<'static>>, Failure> {
        let Some(address) = &options.steering.gdb else { return Ok(None) };
        let wishes = flatsat_gdb::Options {
            address,
            processor: options.steering.gdb_model.as_deref(),
            is_local: options.placement.local,
            allows_stops: options.steering.gdb_allow_stops,
            awaits_exit: false,
        };
        let server = debugger(wishes, plan)?;
        Ok(Some(Box::new(|seat| server.serve(seat))))
    }

    /// The plan takes the log's seed and duration.
    pub fn open_replay(&self, plan: &mut Plan) -> Result<Option<Replay>, Failure> {
        let opened = self.replay.as_ref().map(|log| Replay::open(log, plan, self.allow_changed_files));
        opened.transpose().map_err(|cause| Failure::input(anyhow!(cause)))
    }

    /// Refuses a replay on other files than its run had.
    pub fn check_files(&self, bench: &Bench) -> Result<(), Failure> {
        let Some(log) = self.replay.as_ref().filter(|_| !self.allow_changed_files) else { return Ok(()) };
        Replay::check_files(log, &bench.files).map_err(|cause| {
            Failure::input(anyhow!("{cause}; to replay all the same, give --allow-changed-files"))
        })
    }

    pub fn holding(&self) -> Holding {
        Holding { at_start: self.hold, at_end: self.hold || self.stays }
    }

    pub fn stores(&self) -> bool {
        self.store.is_some()
    }

    pub fn restores(&self) -> bool {
        self.restore.is_some()
    }

    /// Also says whether the states could be restored and stored.
    pub fn drive(
        &self,
        mut session: Session,
        replay: Option<Replay>,
        pilot: Option<Pilot>,
    ) -> (Report, Result<(), Failure>) {
        if let Err(refusal) = self.prepare(&mut session) {
            let ending = Ending::Stopped("a refusal at the start".into());
            return (session.finish(ending), Err(Failure::input(refusal)));
        }
        if let Some(replay) = replay {
            session.follow(replay);
        }
        let ending = match pilot {
            Some(pilot) => pilot(&mut session),
            None => session.run_to_end(),
        };
        let stored = self.store.as_ref().map_or(Ok(()), |file| session.store(file));
        (session.finish(ending), stored.map_err(Failure::run))
    }

    fn prepare(&self, session: &mut Session) -> anyhow::Result<()> {
        if self.hold {
            session.check_simulated("be held")?;
        }
        if session.kernel().failure().is_none() {
            gateways::open(session, self.replay.as_deref())?;
        }
        let Some(file) = &self.restore else { return Ok(()) };
        session.restore(file)?;
        let now = session.now();
        match session.duration().filter(|&end| end < now) {
            Some(end) => {
                Err(anyhow!("the state is of {now}, after the run's end at {end}; give a longer --for"))
            }
            None => Ok(()),
        }
    }
}
