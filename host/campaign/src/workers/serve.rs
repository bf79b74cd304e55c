//! A worker process's own side: it reads a job and an order, answers, and ends.

use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use flatsat_bench::Registry;
use flatsat_kernel::Interruption;
use rustix::process::{Signal, getpid, kill_process_group};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::process::{GLANCE, send};
use super::{Isolated, loads_code};
use crate::evidence::Summons;
use crate::survey::Survey;
use crate::trial::Pulse;
use crate::{Executor, InProcess, Job, Trial};

/// The subcommand that must call [`serve`].
pub const COMMAND: &str = "worker";

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Runs {
        variant: usize,
        runs: Range<u64>,
        /// Whether the campaign is on another machine, so that it falls to the worker to isolate loaded
        /// models and to notice a stuck run.
        is_from_afar: bool,
    },
    Survey {
        variant: usize,
    },
    Witness(Summons),
}

pub type Answer = Result<Vec<Trial>, String>;

pub fn serve(registry: &Registry) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut reader = BufReader::new(socket.try_clone()?);
    let (job, order) = (receive(&mut reader)?, receive(&mut reader)?);
    // A model that reads standard input, or starts a program, must not get at the socket.
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let parent = std::thread::spawn(move || {
        let _ = io::copy(&mut reader, &mut io::sink());
        // Not `exit`, whose handlers could wait for a model that is stuck. The group is this process's own.
        let _ = kill_process_group(getpid(), Signal::KILL);
    });
    match order {
        Order::Runs { variant, runs, is_from_afar } => {
            send(&socket, &carry_out(&job, variant, runs, is_from_afar, registry, socket.try_clone()?))
        }
        Order::Survey { variant } => send(
            &socket,
            &job.plan(variant, registry).map_err(|error| error.to_string()).and_then(Survey::of),
        ),
        Order::Witness(summons) => send(&socket, &summons.answer(&job, registry)),
    }?;
    let _ = parent.join();
    Ok(())
}

fn receive<T: DeserializeOwned>(reader: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn carry_out(
    job: &Job,
    variant: usize,
    runs: Range<u64>,
    is_from_afar: bool,
    registry: &Registry,
    socket: UnixStream,
) -> Answer {
    if is_from_afar && loads_code(&job.plan(variant, registry).map_err(|error| error.to_string())?) {
        return Isolated::new(job, &Interruption::default()).run(variant, runs);
    }
    let mut executor = InProcess::new(job, registry);
    if let Some(pulse) = executor.pulse().filter(|_| is_from_afar) {
        let job = job.clone();
        std::thread::spawn(move || send(&socket, &Answer::Err(wait_until_stuck(&job, &pulse))));
    }
    executor.run(variant, runs)
}

fn wait_until_stuck(job: &Job, pulse: &Pulse) -> String {
    let mut seen = None;
    loop {
        std::thread::sleep(job.run_limit.max(GLANCE));
        match pulse.get() {
            Some(run) if seen == Some(run) => {
                let (seed, limit) = (job.seed_of(run), job.run_limit);
                return format!(
                    "the run with seed {seed} is stuck: it has taken over {limit:?} of wall time"
                );
            }
            run => seen = run,
        }
    }
}
