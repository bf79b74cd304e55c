//! Failing runs, repeated: to find when they failed, and to be watched in a console of their own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use flatsat_campaign::report::words::NOT_REPLAYABLE;
use flatsat_campaign::{Campaign, evidence};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Snapshot, view};
use crate::{Backend, lock};

/// Each is a process with a whole bench in it.
const MAX_OPEN: usize = 4;

/// A run, and which of its variant's properties it violated; none if it crashed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    pub variant: usize,
    pub run: u64,
    pub property: Option<usize>,
}

/// What the console of a repeated run is told about it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Culprit {
    pub run: u64,
    /// The property with its variant, if the run did not crash.
    pub property: Option<String>,
    /// The property as a sentence, or why the run crashed.
    pub description: String,
    /// When the property was violated, in seconds.
    pub time: Option<f64>,
    /// The fields that the property reads.
    pub fields: Vec<String>,
}

/// A run's backend, whose `hello` also has the `culprit`.
pub struct Repeated(pub Arc<dyn Backend>, pub Culprit);

impl Backend for Repeated {
    fn answer(&self, call: &str, body: Value) -> Result<Value, String> {
        let mut answer = self.0.answer(call, body)?;
        if call == "hello" {
            answer["culprit"] = json!(self.1);
        }
        Ok(answer)
    }
}

/// A repeated run with its console. Dropping it ends the run.
pub trait Repeat: Send {
    fn url(&self) -> &str;
    fn is_alive(&mut self) -> bool;
}

/// Starts a run of a variant, held.
pub type Opener = Box<dyn Fn(usize, &Culprit) -> Result<Box<dyn Repeat>, String> + Send + Sync>;

type Open = BTreeMap<Place, Box<dyn Repeat>>;

pub(super) struct Repeats {
    pub campaign: Arc<Campaign>,
    opener: Opener,
    /// Only listed runs get in, so it is bounded.
    located: Mutex<BTreeMap<Place, Result<Culprit, String>>>,
    /// None once all have been closed for good.
    open: Mutex<Option<Open>>,
    /// Runs are repeated one at a time, so that the campaign keeps its cores.
    locating: Mutex<()>,
    opening: Mutex<()>,
}

impl Repeats {
    pub fn new(campaign: Arc<Campaign>, opener: Opener) -> Self {
        let (located, locating, opening) = Default::default();
        Self { campaign, opener, located, open: Mutex::new(Some(Open::new())), locating, opening }
    }

    pub fn located(&self, place: Place) -> Option<Result<Culprit, String>> {
        lock(&self.located).get(&place).cloned()
    }

    pub fn locate(&self, place: Place, snapshot: &Snapshot) -> Result<Culprit, String> {
        let (Place { variant, run, .. }, results) = (place, &snapshot.results);
        if !results.replayable {
            return Err(NOT_REPLAYABLE.into());
        }
        let unlisted = || format!("run {run} is not among the failing runs that are listed");
        let Some(property) = place.property else {
            let crash =
                view::crashes(results, variant).find(|crash| crash.run == run).ok_or_else(unlisted)?;
            return Ok(Culprit { run, description: crash.message.clone(), ..Culprit::default() });
        };
        let listed = view::properties(snapshot, variant).nth(property);
        let (result, _) = listed.filter(|(_, past)| past.violations.contains(&run)).ok_or_else(unlisted)?;
        let _turn = lock(&self.locating);
        self.located(place).unwrap_or_else(|| {
            let culprit = match evidence::repeat(&self.campaign, variant, property, run) {
                Ok(failing) => Ok(Culprit {
                    run,
                    property: Some(results.label(&result.name, &result.variant)),
                    description: result.description.clone(),
                    time: failing.at_s,
                    fields: failing.trace.into_iter().map(|series| series.field).collect(),
                }),
                Err(cause) => Err(format!("repeating run {run} gave another result ({cause})")),
            };
            lock(&self.located).insert(place, culprit.clone());
            culprit
        })
    }

    /// Gives the address of the run's console, which may be open already.
    pub fn open(&self, place: Place, snapshot: &Snapshot) -> Result<String, String> {
        let culprit = self.locate(place, snapshot)?;
        let _turn = lock(&self.opening);
        let known = self.with_open(|open| match open.get(&place) {
            None if open.len() >= MAX_OPEN => Err(format!("{MAX_OPEN} runs are open; close one first")),
            known => Ok(known.map(|repeat| repeat.url().to_owned())),
        });
        if let Some(url) = known?? {
            return Ok(url);
        }
        let repeat = (self.opener)(place.variant, &culprit)?;
        let url = repeat.url().to_owned();
        self.with_open(|open| open.insert(place, repeat)).map(|_| url)
    }

    pub fn close(&self, place: Place) {
        drop(self.with_open(|open| open.remove(&place)));
    }

    pub fn close_all(&self) {
        lock(&self.open).take();
    }

    pub fn list(&self) -> Vec<Value> {
        let row = |place: &Place, url: &str| json!({ "place": place, "url": url });
        self.with_open(|open| open.iter().map(|(place, repeat)| row(place, repeat.url())).collect())
            .unwrap_or_default()
    }

    /// Forgets the runs that have been ended from their own consoles.
    fn with_open<T>(&self, work: impl FnOnce(&mut Open) -> T) -> Result<T, String> {
        let mut open = lock(&self.open);
        let open = open.as_mut().ok_or("the campaign's console is closing")?;
        open.retain(|_, repeat| repeat.is_alive());
        Ok(work(open))
    }
}
