//! A campaign behind the page. It is shown copies of the standing, so it cannot change a result.
//!
//! | Call | Answer |
//! |---|---|
//! | `standing {variant?}` | The results so far, with graphs and failing runs for that variant, or else the one in progress |
//! | `locate {variant, run, property}` | When that run violated the property, found by repeating it |
//! | `open {variant, run, property?}` | The address of a console that repeats that run |
//! | `close {variant, run, property?}` | Ends that console |
//! | `end` | Lets the process go, once the campaign is over |

mod repeats;
#[cfg(test)]
mod tests;
mod view;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use flatsat_campaign::results::Results;
use flatsat_campaign::{Campaign, History, Sitting, Standing};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Backend, lock, parse};
use repeats::Repeats;
pub use repeats::{Culprit, Opener, Repeat, Repeated};

/// A copy of the standing is taken no more often than this.
const PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone)]
struct Snapshot {
    results: Results,
    histories: Vec<History>,
    share: f64,
    taken: Instant,
    is_over: bool,
    /// Why the campaign stopped short, and its warnings.
    remarks: Vec<String>,
}

pub struct Watch {
    title: String,
    folder: String,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    repeats: Repeats,
    is_ended: AtomicBool,
}

impl Watch {
    /// `folder` is where the report will be.
    pub fn new(title: &str, folder: String, campaign: Arc<Campaign>, opener: Opener) -> Self {
        Self {
            title: title.into(),
            folder,
            snapshot: Mutex::default(),
            repeats: Repeats::new(campaign, opener),
            is_ended: AtomicBool::new(false),
        }
    }

    /// Cheap enough to call after every batch of runs.
    pub fn show(&self, standing: &Standing) {
        let mut snapshot = lock(&self.snapshot);
        if standing.is_complete() || snapshot.as_ref().is_none_or(|last| last.taken.elapsed() >= PERIOD) {
            *snapshot = Some(Arc::new(Snapshot {
                results: standing.results(),
                histories: standing.histories(),
                share: standing.share(),
                taken: Instant::now(),
                is_over: false,
                remarks: Vec::new(),
            }));
        }
    }

    /// The report has been written.
    pub fn finish(&self, Sitting { results, failure, warnings }: &Sitting) {
        if let Some(snapshot) = lock(&self.snapshot).as_mut().map(Arc::make_mut) {
            snapshot.results = results.clone();
            snapshot.is_over = true;
            snapshot.remarks = failure.iter().chain(warnings).cloned().collect();
        }
    }

    /// Whether End has been pressed.
    pub fn is_ended(&self) -> bool {
        self.is_ended.load(Ordering::Relaxed)
    }

    /// Ends the runs that are open, and opens no more.
    pub fn close(&self) {
        self.repeats.close_all();
    }

    fn latest(&self) -> Result<Arc<Snapshot>, String> {
        lock(&self.snapshot).clone().ok_or_else(|| "the campaign has not begun".into())
    }
}

impl Backend for Watch {
    fn answer(&self, call: &str, body: Value) -> Result<Value, String> {
        #[derive(Deserialize)]
        struct Choice {
            variant: Option<usize>,
        }
        match call {
            "hello" => Ok(json!({ "mode": "campaign", "title": self.title })),
            "standing" => {
                let Choice { variant } = parse(call, body)?;
                let Ok(snapshot) = self.latest() else { return Ok(json!({ "state": "starting" })) };
                view::standing(&snapshot, variant, &self.folder, &self.repeats)
            }
            "locate" => Ok(json!(self.repeats.locate(parse(call, body)?, &*self.latest()?)?)),
            "open" => Ok(json!({ "url": self.repeats.open(parse(call, body)?, &*self.latest()?)? })),
            "close" => {
                self.repeats.close(parse(call, body)?);
                Ok(json!({}))
            }
            "end" if self.latest()?.is_over => {
                self.is_ended.store(true, Ordering::Relaxed);
                Ok(json!({}))
            }
            "end" => Err("the campaign is still running; Ctrl-C interrupts it, and it can be resumed".into()),
            _ => Err(format!("a campaign has no call {call:?}")),
        }
    }
}
