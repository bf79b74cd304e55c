//! What one paragraph saw: its exchanges counted by kind, and the latest few.

use std::collections::VecDeque;

use flatsat_kernel::Time;

use crate::exchange::Exchange;

/// A step of the plan has at most three messages.
const KEPT: usize = 3;

/// Exchanges of one kind.
#[derive(Clone, Debug)]
pub struct Observation {
    pub stimulus: String,
    pub response: String,
    pub count: u64,
    /// The bus and words of the first.
    pub example: String,
}

struct Row {
    first: Exchange,
    count: u64,
    /// A bit for each word count or mode code.
    codes: u32,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// The shortest and the longest.
    pub response_times: Option<[Time; 2]>,
    rows: Vec<Row>,
    latest: VecDeque<Exchange>,
}

impl Tally {
    pub fn add(&mut self, exchange: Exchange) {
        let code = 1 << exchange.command.count_or_code();
        match self.rows.iter_mut().find(|row| row.first.kind == exchange.kind) {
            Some(row) => (row.count, row.codes) = (row.count + 1, row.codes | code),
            None => self.rows.push(Row { first: exchange, count: 1, codes: code }),
        }
        if let Some(time) = exchange.response_time {
            let [least, most] = self.response_times.unwrap_or([time; 2]);
            self.response_times = Some([least.min(time), most.max(time)]);
        }
        if self.latest.len() == KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(exchange);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn last(&self) -> Vec<String> {
        self.latest.iter().map(Exchange::to_string).collect()
    }

    pub fn observations(&self) -> Vec<Observation> {
        let observation = |Row { first, count, codes }: &Row| Observation {
            stimulus: first.kind.stimulus(*codes),
            response: first.kind.response(),
            count: *count,
            example: first.words(),
        };
        self.rows.iter().map(observation).collect()
    }
}
