//! Runs on a Dask cluster. The Python package talks to the scheduler, and passes orders and answers on unread.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flatsat_kernel::Interruption;
use serde::{Deserialize, Serialize};

use super::process::{GLANCE, Process, send};
use super::serve::{Answer, Order};
use super::{INTERRUPTED, files};
use crate::{Error, Executor, Job};

const PYTHON_VARIABLE: &str = "FLATSAT_PYTHON";
/// One range runs on a thread while the next is on its way there.
const RANGES_PER_THREAD: usize = 2;
/// Orders are numbered from 1.
const GREETING: u64 = 0;

#[derive(Serialize)]
struct Greeting<'a> {
    version: &'a str,
    address: &'a str,
    job: String,
    /// Where each file is on this machine, by its name on a worker.
    files: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Serialize)]
struct Request {
    id: u64,
    order: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// JSON: the number of threads for the greeting, and a worker's answer for an order.
    Answer {
        id: u64,
        text: String,
    },
    Failure(String),
}

/// Who waits for which answer; or why none will come.
type Waiting = Arc<Mutex<Result<HashMap<u64, Sender<String>>, String>>>;

struct Bridge {
    process: Process,
    socket: UnixStream,
    last_id: u64,
}

/// A connection to a scheduler. Clones share it, and it closes with the last.
#[derive(Clone)]
pub struct Cluster {
    bridge: Arc<Mutex<Bridge>>,
    waiting: Waiting,
    interruption: Interruption,
    python: PathBuf,
    threads: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cluster {
    /// Checks the workers' version, and sends the job with the files that its models read.
    pub fn connect(
        address: &str,
        job: &Job,
        paths: BTreeSet<PathBuf>,
        interruption: &Interruption,
    ) -> Result<Self, Error> {
        let (job, files) = files::pack(job, paths).map_err(Error::Input)?;
        let job = to_json(&job).map_err(Error::Input)?;
        let greeting = Greeting { version: env!("CARGO_PKG_VERSION"), address, job, files };
        Self::greet(&greeting, interruption).map_err(Error::Failed)
    }

    fn greet(greeting: &Greeting, interruption: &Interruption) -> Result<Self, String> {
        let python = PathBuf::from(std::env::var_os(PYTHON_VARIABLE).unwrap_or("python3".into()));
        let unstarted = |error| format!("cannot start {}: {error}\n{}", python.display(), advice());
        // -P keeps a file in the working folder from standing in for a package.
        let (process, socket) =
            Process::start(Command::new(&python).args(["-P", "-m", "flatsat._dask"])).map_err(unstarted)?;
        let (sender, greeted) = mpsc::channel();
        let waiting = Arc::new(Mutex::new(Ok(HashMap::from([(GREETING, sender)]))));
        let (replies, addressees) = (socket.try_clone().map_err(unstarted)?, waiting.clone());
        std::thread::spawn(move || {
            let cause = deliver(replies, &addressees);
            *lock(&addressees) = Err(cause);
        });
        // If Python has ended already, the wait says why.
        let _ = send(&socket, greeting);
        let bridge = Arc::new(Mutex::new(Bridge { process, socket, last_id: GREETING }));
        let cluster = Self { bridge, waiting, interruption: interruption.clone(), python, threads: 0 };
        Ok(Self { threads: cluster.wait(&greeted)?, ..cluster })
    }

    /// How many executors keep all of the cluster's threads busy.
    pub fn jobs(&self) -> usize {
        self.threads * RANGES_PER_THREAD
    }

    fn wait<T: serde::de::DeserializeOwned>(&self, answer: &Receiver<String>) -> Result<T, String> {
        let garbled = |error| format!("the cluster's answer makes no sense: {error}");
        while !self.interruption.is_requested() {
            match answer.recv_timeout(GLANCE) {
                Ok(text) => return serde_json::from_str(&text).map_err(garbled),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(self.failure()),
            }
        }
        Err(INTERRUPTED.into())
    }

    fn failure(&self) -> String {
        let mut waiting = lock(&self.waiting);
        let Err(cause) = &mut *waiting else { return "an answer from the cluster was lost".into() };
        if cause.is_empty() {
            let words = lock(&self.bridge).process.last_words();
            *cause = format!("{} ended with {words}\n{}", self.python.display(), advice());
        }
        cause.clone()
    }
}

impl Executor for Cluster {
    fn run(&mut self, variant: usize, runs: Range<u64>) -> Answer {
        let order = to_json(&Order::Runs { variant, runs, is_from_afar: true })?;
        let (sender, answer) = mpsc::channel();
        let id = {
            let mut bridge = lock(&self.bridge);
            bridge.last_id += 1;
            bridge.last_id
        };
        let is_open = lock(&self.waiting).as_mut().map(|waiting| waiting.insert(id, sender)).is_ok();
        if !is_open {
            return Err(self.failure());
        }
        // If Python has ended, the wait says why.
        let _ = send(&lock(&self.bridge).socket, &Request { id, order });
        self.wait(&answer)?
    }
}

fn advice() -> String {
    format!(
        "--dask needs Python 3.11 or later with the package flatsat[dask]; {PYTHON_VARIABLE} names the \
         interpreter"
    )
}

fn to_json(value: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(value).map_err(|error| format!("cannot send the campaign: {error}"))
}

/// Hands out answers until there are no more. Gives the cause, which is empty if Python ended without one.
fn deliver(socket: UnixStream, waiting: &Waiting) -> String {
    for line in BufReader::new(socket).lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Reply::Answer { id, text }) => {
                if let Some(sender) = lock(waiting).as_mut().ok().and_then(|waiting| waiting.remove(&id)) {
                    // After Ctrl-C nobody listens.
                    let _ = sender.send(text);
                }
            }
            Ok(Reply::Failure(cause)) => return cause,
            Err(error) => return format!("the Python package's answer makes no sense: {error}"),
        }
    }
    String::new()
}
