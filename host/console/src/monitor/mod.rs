//! The bus monitor, for a run ([`Live`]) or a Chapter 10 file ([`Recording`]).
//!
//! Both number the messages that a filter accepts, and give the page those rows that it has on screen.
//!
//! | Call | Body | Answer |
//! |---|---|---|
//! | `bus_rows` | `filter`, `count`, and `from` unless the last rows are wanted | `first`, `end`, `from`, `rows` |
//! | `bus_survey` | `filter` | `channels`, `counts`, `timeline`, and `file` or `capture` |
//! | `bus_capture` | `freeze`, `trigger` (a filter, or null); only in a run | nothing |

mod capture;
mod choice;
mod live;
mod recording;
mod retries;
mod row;
mod survey;
mod tables;
mod tap;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};

use choice::Choice;
pub use live::Live;
pub use recording::Recording;

const MAX_ROWS: u64 = 500;
/// How many filters are remembered, so that several pages can have one each.
const MAX_VIEWS: usize = 4;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    filter: Choice,
    from: Option<u64>,
    #[serde(default)]
    count: u64,
}

impl Request {
    /// The rows nearest to those asked for, among those that there are.
    fn among(&self, Range { start, end }: Range<u64>) -> Range<u64> {
        let count = self.count.min(MAX_ROWS);
        let from = self.from.unwrap_or(u64::MAX).min(end.saturating_sub(count)).max(start);
        from..end.min(from + count)
    }
}

fn window(all: Range<u64>, from: u64, rows: Vec<Value>) -> Value {
    json!({"first": all.start, "end": all.end, "from": from, "rows": rows})
}

/// What has been worked out for each of the latest filters.
struct Views<V>(VecDeque<(Choice, V)>);

impl<V> Views<V> {
    fn new() -> Self {
        Self(VecDeque::new())
    }

    fn of(&mut self, choice: &Choice, create: impl FnOnce() -> V) -> &mut V {
        let known = self.0.iter().position(|(known, _)| known == choice).and_then(|at| self.0.remove(at));
        self.0.truncate(MAX_VIEWS - 1);
        self.0.push_front(known.unwrap_or_else(|| (choice.clone(), create())));
        &mut self.0[0].1
    }
}
