//! Threads that take ranges of runs as they come free, and whose trials are given back in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::trial::{Batch, Executor, Pulse};

/// How long [`Crew::next`] waits.
const PATIENCE: Duration = Duration::from_millis(50);
/// How long executors get to finish runs that nobody needs, and tidy up.
const GRACE: Duration = Duration::from_millis(500);
/// How many batches each thread may be ahead of the oldest unfinished one.
const LEAD: usize = 64;
const LARGEST_BATCH: u64 = 1 << 16;

pub type Hire = Arc<dyn Fn() -> Result<Box<dyn Executor>, String> + Send + Sync>;

/// Who carries a campaign's runs out.
#[derive(Clone)]
pub struct Staffing {
    /// How many executors work at once, each on a thread of its own.
    pub jobs: usize,
    pub hire: Hire,
    /// How long a batch should take: long beside the cost of handing it over.
    pub batch_time: Duration,
    /// Whether runs act on real hardware. None is then begun before it is known to be needed, and
    /// the last is waited for.
    pub is_real: bool,
}

pub(crate) enum Trouble {
    Failed(String),
    Stuck { variant: usize, run: u64 },
}

#[derive(Default)]
struct Orders {
    variant: usize,
    /// Not yet taken.
    runs: Range<u64>,
    /// How many more batches may be taken.
    credit: usize,
    is_closed: bool,
    watches: Vec<Watch>,
}

struct Watch {
    pulse: Arc<Pulse>,
    variant: usize,
    seen: Option<u64>,
    /// For how many looks it has shown the same run. Unlike the clock, these stand still while the
    /// process is suspended.
    looks: u32,
}

#[derive(Default)]
struct Board {
    orders: Mutex<Orders>,
    changed: Condvar,
}

pub(crate) struct Crew {
    board: Arc<Board>,
    done: Receiver<Result<Batch, String>>,
    /// Batches that have overtaken the next, by their first run.
    early: BTreeMap<u64, Batch>,
    variant: usize,
    next: u64,
    /// Whether the batch given last has yet to be made up for with credit.
    owes_credit: bool,
    staffing: Staffing,
    run_limit: Duration,
    looked: Instant,
}

impl Board {
    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.orders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Orders)) {
        change(&mut self.orders());
        self.changed.notify_all();
    }

    fn take(&self, size: impl FnOnce(usize) -> u64, watch: Option<usize>) -> Option<(usize, Range<u64>)> {
        let waits = |orders: &mut Orders| !orders.is_closed && (orders.runs.is_empty() || orders.credit == 0);
        let mut orders = self.changed.wait_while(self.orders(), waits).ok().filter(|o| !o.is_closed)?;
        let (variant, first) = (orders.variant, orders.runs.start);
        orders.runs.start = orders.runs.end.min(first + size(variant));
        orders.credit -= 1;
        if let Some(watch) = watch.map(|index| &mut orders.watches[index]) {
            (watch.variant, watch.looks) = (variant, 0);
        }
        Some((variant, first..orders.runs.start))
    }

    fn work(&self, staffing: &Staffing, done: &Sender<Result<Batch, String>>) -> Result<(), String> {
        let mut executor = (staffing.hire)()?;
        let watch = executor.pulse().map(|pulse| {
            let watches = &mut self.orders().watches;
            watches.push(Watch { pulse, variant: 0, seen: None, looks: 0 });
            watches.len() - 1
        });
        let (mut latest, mut size) = (0, 1);
        // Another variant's runs may take far longer.
        while let Some((variant, runs)) = self.take(|variant| if variant == latest { size } else { 1 }, watch)
        {
            let (started, count) = (Instant::now(), runs.end - runs.start);
            let trials = executor.run(variant, runs.clone())?;
            if trials.len() as u64 != count {
                return Err(format!("{count} runs were asked for, but {} came back", trials.len()));
            }
            let growth = staffing.batch_time.div_duration_f64(started.elapsed()).min(4.0);
            (latest, size) = (variant, ((count as f64 * growth).ceil() as u64).clamp(1, LARGEST_BATCH));
            // Nobody listens once the campaign is over.
            let _ = done.send(Ok(Batch::pack(variant, runs.start, trials)));
        }
        Ok(())
    }
}

impl Crew {
    pub fn hire(staffing: &Staffing, run_limit: Duration) -> Result<Self, String> {
        let ((sender, done), board) = (mpsc::channel(), Arc::<Board>::default());
        let crew = Self {
            board,
            done,
            early: BTreeMap::new(),
            variant: 0,
            next: 0,
            owes_credit: false,
            staffing: staffing.clone(),
            run_limit,
            looked: Instant::now(),
        };
        for _ in 0..staffing.jobs {
            let (board, staffing, sender) = (crew.board.clone(), staffing.clone(), sender.clone());
            let work = move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| board.work(&staffing, &sender)));
                if let Err(cause) =
                    outcome.unwrap_or_else(|_| Err("a thread of the campaign panicked".into()))
                {
                    let _ = sender.send(Err(cause));
                }
            };
            // As much stack as `flatsat run` has on the main thread.
            let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(work);
            thread.map_err(|error| format!("cannot start a thread: {error}; give fewer --jobs"))?;
        }
        Ok(crew)
    }

    /// Turns to these runs of another variant.
    pub fn order(&mut self, variant: usize, runs: Range<u64>) {
        (self.variant, self.next, self.owes_credit) = (variant, runs.start, false);
        self.early.clear();
        let credit = if self.staffing.is_real { 1 } else { LEAD * self.staffing.jobs };
        self.board.change(|orders| (orders.variant, orders.runs, orders.credit) = (variant, runs, credit));
    }

    /// The next runs in order, unless they take a while longer.
    pub fn next(&mut self) -> Result<Option<Batch>, Trouble> {
        if std::mem::take(&mut self.owes_credit) {
            self.board.change(|orders| orders.credit += 1);
        }
        self.look_for_stuck_runs()?;
        if !self.early.contains_key(&self.next) {
            match self.done.recv_timeout(PATIENCE) {
                Ok(Ok(batch)) if batch.variant == self.variant => {
                    drop(self.early.insert(batch.runs.start, batch))
                }
                Ok(Ok(_)) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Err(cause)) => return Err(Trouble::Failed(cause)),
                Err(RecvTimeoutError::Disconnected) => return Err(Trouble::Failed("no job is left".into())),
            }
        }
        Ok(self
            .early
            .remove(&self.next)
            .inspect(|batch| (self.next, self.owes_credit) = (batch.runs.end, true)))
    }

    fn look_for_stuck_runs(&mut self) -> Result<(), Trouble> {
        if self.looked.elapsed() < PATIENCE {
            return Ok(());
        }
        self.looked = Instant::now();
        for watch in &mut self.board.orders().watches {
            let run = watch.pulse.get();
            (watch.looks, watch.seen) = (if run == watch.seen { watch.looks + 1 } else { 0 }, run);
            if let Some(run) = run.filter(|_| PATIENCE * watch.looks >= self.run_limit) {
                return Err(Trouble::Stuck { variant: watch.variant, run });
            }
        }
        Ok(())
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.change(|orders| orders.is_closed = true);
        // The channel closes when the last thread ends. A stuck one never does.
        let deadline = Instant::now() + GRACE;
        match self.staffing.is_real {
            true => while self.done.recv().is_ok() {},
            false => {
                while self.done.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Trial;

    /// Names each run in its crash. Every seventh run is slow, so that others overtake it.
    struct Naming;

    impl Executor for Naming {
        fn run(&mut self, variant: usize, runs: Range<u64>) -> Result<Vec<Trial>, String> {
            std::thread::sleep(Duration::from_millis(u64::from(runs.start.is_multiple_of(7))));
            Ok(runs.map(|run| Trial::Crashed(format!("{variant}/{run}"))).collect())
        }
    }

    #[test]
    fn runs_come_back_once_each_and_in_order() {
        let hire: Hire = Arc::new(|| Ok(Box::new(Naming)));
        let staffing = Staffing { jobs: 5, hire, batch_time: Duration::from_micros(20), is_real: false };
        let mut crew = Crew::hire(&staffing, Duration::MAX).unwrap();
        for variant in 0..3 {
            crew.order(variant, 3..1_000_000);
            let mut names = Vec::new();
            while names.len() < 2000 {
                let batch = crew.next().ok().unwrap().unwrap_or_default();
                names.extend(batch.crashes.into_iter().map(|(_, name)| name));
            }
            assert!(names.iter().zip(3..).all(|(name, run)| *name == format!("{variant}/{run}")));
        }
    }
}
