//! The monitor of a running bench.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use flatsat_bench::Plan;
use flatsat_bus::BUSES;
use flatsat_kernel::{Kernel, Waker};
use flatsat_record::chapter10::{FIRST_BUS_CHANNEL, seconds};
use serde::Deserialize;
use serde_json::{Value, json};

use super::capture::{Chunk, Hit, Tally};
use super::retries::{Retries, Retry};
use super::row::row;
use super::survey::Survey;
use super::tables::{self, Table};
use super::tap::{Shared, Tap};
use super::{Choice, Request, Views, window};
use crate::{lock, parse};

pub struct Live {
    pub(super) shared: Arc<Shared>,
    /// The buses' names, in the order of their channels.
    buses: Vec<String>,
    tables: Vec<Table>,
    views: Mutex<Views<View>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    freeze: bool,
    trigger: Option<Choice>,
}

struct Line {
    chunk: Arc<Chunk>,
    /// None for the line that says what happened before the chunk.
    place: Option<u32>,
    retry: Option<Retry>,
}

#[derive(Default)]
struct View {
    lines: VecDeque<Line>,
    /// The number of the first line.
    first: u64,
    next_chunk: u64,
    retries: Retries,
    survey: Survey,
}

impl View {
    fn end(&self) -> u64 {
        self.first + self.lines.len() as u64
    }

    fn add(&mut self, chunk: &Arc<Chunk>, choice: &Choice) {
        let (mut storage, skipped) = (Vec::new(), chunk.skipped);
        if chunk.follows_restore || chunk.number != self.next_chunk {
            self.survey.restart();
        }
        if chunk.follows_restore || skipped != Tally::default() {
            self.retries = Retries::default();
            self.survey.skip_to(chunk.batch.message(0, &mut storage).time, skipped.errors, self.end());
            if chunk.follows_restore || skipped.errors + skipped.unwatched > 0 || !choice.wants_only_errors()
            {
                self.lines.push_back(Line { chunk: chunk.clone(), place: None, retry: None });
            }
        }
        for place in chunk.batch.places() {
            let message = chunk.batch.message(place, &mut storage);
            let retry = self.retries.follow(&message);
            if choice.has_channel(message.channel) {
                self.survey.add(&message, message.time, retry.is_some(), self.end());
            }
            if choice.accepts(&message, retry.is_some()) {
                self.lines.push_back(Line { chunk: chunk.clone(), place: Some(place as u32), retry });
            }
        }
        self.next_chunk = chunk.number + 1;
    }

    fn row_of(&self, hit: Hit) -> Option<u64> {
        let key = (hit.chunk, Some(hit.place as u32));
        let index = self.lines.binary_search_by_key(&key, |line| (line.chunk.number, line.place)).ok()?;
        Some(self.first + index as u64)
    }
}

impl Live {
    /// Listens to the buses of a kernel that has its recorder and has not yet run. Unless it `may_rest`,
    /// it counts every message and has the latest, whatever that costs.
    pub fn attach(kernel: &mut Kernel, plan: &Plan, may_rest: bool) -> Self {
        let is_bus = |kind: &str| kind == BUSES.singular;
        let shop = kernel.shop();
        let buses: Vec<_> =
            shop.iter().filter(|model| is_bus(&model.kind)).map(|bus| bus.name.clone()).collect();
        let mut numbers = FIRST_BUS_CHANNEL..=u16::MAX;
        let channels =
            shop.iter().map(|model| is_bus(&model.kind).then(|| numbers.next()).flatten()).collect();
        let tables = tables::of_bench(plan, shop, &buses);
        let live = Self::new(buses, tables);
        kernel.add_observer(Box::new(Tap::new(live.shared.clone(), channels, may_rest)));
        live
    }

    pub fn begin(&self, waker: Waker) {
        self.shared.waker.get_or_init(|| waker);
    }

    pub(super) fn new(buses: Vec<String>, tables: Vec<Table>) -> Self {
        Self { shared: Arc::default(), buses, tables, views: Mutex::new(Views::new()) }
    }

    /// Answers a `bus_*` call. It never waits for the run.
    pub fn answer(&self, call: &str, body: Value) -> Result<Value, String> {
        match call {
            "bus_rows" => {
                let request: Request = parse(call, body)?;
                Ok(self.with_view(&request.filter, |view, hit| self.rows(view, hit, &request)))
            }
            "bus_survey" => {
                Ok(self.with_view(&parse::<Request>(call, body)?.filter, |view, hit| self.survey(view, hit)))
            }
            "bus_capture" => {
                let Order { freeze, trigger } = parse(call, body)?;
                let mut capture = lock(&self.shared.capture);
                self.shared.is_armed.store(trigger.is_some(), Ordering::Relaxed);
                (capture.is_frozen, capture.trigger, capture.hit) = (freeze, trigger, None);
                self.shared.wake_run();
                Ok(json!({}))
            }
            _ => Err(format!("the bus monitor has no call {call}")),
        }
    }

    /// Brings a filter's view up to date, holding the run's lock only to see which chunks are new.
    fn with_view(&self, choice: &Choice, answer: impl FnOnce(&View, Option<Hit>) -> Value) -> Value {
        let mut views = lock(&self.views);
        let view = views.of(choice, View::default);
        let capture = lock(&self.shared.capture);
        let (oldest, hit) = (capture.chunks.front().map_or(0, |chunk| chunk.number), capture.hit);
        let known = view.next_chunk.saturating_sub(oldest) as usize;
        let new: Vec<_> = capture.chunks.range(known..).cloned().collect();
        drop(capture);
        while view.lines.pop_front_if(|line| line.chunk.number < oldest).is_some() {
            view.first += 1;
        }
        view.survey.forget_before_row(view.first);
        new.iter().for_each(|chunk| view.add(chunk, choice));
        answer(view, hit)
    }

    fn rows(&self, view: &View, hit: Option<Hit>, request: &Request) -> Value {
        let (wanted, hit) = (request.among(view.first..view.end()), hit.and_then(|hit| view.row_of(hit)));
        let mut storage = Vec::new();
        let rows = wanted.clone().map(|number| {
            let Line { chunk, place, retry } = &view.lines[(number - view.first) as usize];
            let Some(place) = *place else {
                let Chunk { skipped, follows_restore, .. } = **chunk;
                return json!({"skipped": skipped.messages, "skipped_errors": skipped.errors, "unwatched": skipped.unwatched > 0, "restored": follows_restore});
            };
            let message = chunk.batch.message(place as usize, &mut storage);
            let tables = self.tables.iter().filter(|table| table.channel == message.channel);
            let mut row = row(&message, *retry, tables.map(|table| &table.icd));
            row["is_trigger"] = (hit == Some(number)).into();
            row
        });
        window(view.first..view.end(), wanted.start, rows.collect())
    }

    fn survey(&self, view: &View, hit: Option<Hit>) -> Value {
        let capture = lock(&self.shared.capture);
        // The trigger may have fired since the view was brought up to date.
        let is_pending = capture.hit.is_some() && hit.is_none();
        let (is_frozen, is_armed) =
            (capture.is_frozen && !is_pending, capture.trigger.is_some() || is_pending);
        let not_shown = capture.not_shown;
        drop(capture);
        let channels = (FIRST_BUS_CHANNEL..).zip(&self.buses);
        json!({
            "channels": channels.map(|(number, name)| json!({"number": number, "name": name})).collect::<Value>(),
            "counts": view.survey.counts,
            "timeline": view.survey.timeline(),
            "capture": {
                "is_frozen": is_frozen,
                "is_armed": is_armed,
                "hit": hit.map(|hit| json!({"time": seconds(hit.time), "row": view.row_of(hit)})),
                "not_shown": not_shown.messages,
                "errors_not_shown": not_shown.errors,
                "unwatched": not_shown.unwatched,
            },
        })
    }
}
