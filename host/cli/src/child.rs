//! Copies of this program that it starts itself: spawned nodes, the far side of a link test, and the
//! runs that a campaign's console opens.
//!
//! A child gets its job on standard input, which keeps the token out of the process list, and ends
//! when that closes, so it never outlives its parent.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use flatsat_bench::{Override, Plan, Source};
use flatsat_kernel::Interruption;
use flatsat_simnet::probe::Responder;
use flatsat_simnet::{Keys, Node};
use serde::{Deserialize, Serialize};

use crate::process::program_hash;
use crate::{Failure, terminal, verify};

pub const COMMAND: &str = "child";
const NOT_FOR_USERS: &str = "only flatsat itself can use this command";

#[derive(Serialize, Deserialize)]
pub enum Job {
    Node {
        source: Source,
        overrides: Vec<Override>,
        name: String,
        server: String,
        keys: Keys,
    },
    /// Prints its address, and answers one link test.
    Responder {
        keys: Keys,
    },
    /// Its standard error is for the parent to read.
    Repeat(verify::Repetition),
}

pub struct Child(process::Child);

impl Child {
    pub fn start(job: &Job) -> Result<Self, Failure> {
        let start = || -> anyhow::Result<Self> {
            let mut command = Command::new(std::env::current_exe()?);
            let output =
                if matches!(job, Job::Responder { .. }) { Stdio::piped() } else { io::stderr().into() };
            command.arg(COMMAND).stdin(Stdio::piped()).stdout(output);
            if matches!(job, Job::Repeat(_)) {
                command.stderr(Stdio::piped());
            }
            // Ctrl-C is for the parent, which needs its nodes to finish the run.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            let mut child = Self(command.spawn()?);
            let input = child.0.stdin.as_mut().context("it has no standard input")?;
            input.write_all((serde_json::to_string(job)? + "\n").as_bytes())?;
            Ok(child)
        };
        start().context("cannot start a second process").map_err(Failure::run)
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn first_line(&mut self) -> Option<String> {
        BufReader::new(self.0.stdout.take()?).lines().next()?.ok()
    }

    pub fn errors(&mut self) -> Option<ChildStderr> {
        self.0.stderr.take()
    }

    /// Tells it to end, and gives it that long to do so.
    pub fn dismiss(&mut self, grace: Duration) {
        self.0.stdin = None;
        self.wait_until(Instant::now() + grace);
    }

    pub fn wait_until(&mut self, deadline: Instant) {
        while self.exit_status().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok()?
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // It holds nothing that must be saved, and may be hung. Both fail only if it is gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The side of a process that carries a campaign's runs out.
pub fn work_for_campaign() -> Result<(), Failure> {
    let served = flatsat_campaign::workers::serve(&flatsat_models::registry());
    served.context(NOT_FOR_USERS).map_err(Failure::input)
}

/// The child's side.
pub fn work() -> Result<(), Failure> {
    let line = io::stdin().lines().next().transpose().map_err(Failure::run)?.unwrap_or_default();
    let job = serde_json::from_str(&line).context(NOT_FOR_USERS).map_err(Failure::input)?;
    let interruption = Interruption::default();
    let recording = matches!(job, Job::Repeat(_)).then(|| interruption.clone());
    crate::process::at_end_of_stdin(move || {
        if let Some(run) = recording {
            run.request();
            std::thread::sleep(verify::GRACE);
        }
        process::exit(1)
    })?;
    match job {
        Job::Repeat(repetition) => repetition.run(&interruption),
        Job::Node { source, overrides, name, server, keys } => {
            crate::process::start_hashing();
            let mut plan = Plan::parse(source, overrides, &flatsat_models::registry())?;
            plan.site.is_spawned = true;
            let checked = Arc::new(AtomicBool::new(false));
            let on_first_step = checked.clone();
            let notify = Arc::new(move |_| on_first_step.store(true, Ordering::Relaxed));
            let node = Node { name, server, keys, program: program_hash, interruption, notify };
            // Once the models are checked, the server reports whatever goes wrong.
            flatsat_simnet::join(plan, &node).or_else(|error| match checked.load(Ordering::Relaxed) {
                true => process::exit(1),
                false => Err(error.into()),
            })
        }
        Job::Responder { keys } => {
            let mut responder = Responder::listen("127.0.0.1:0", &keys, terminal::network_notices())?;
            terminal::print(responder.address())?;
            Ok(responder.serve_one(&interruption).unwrap_or(Ok(()))?)
        }
    }
}
