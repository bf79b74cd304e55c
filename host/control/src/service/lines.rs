//! The latest lines of the run's log.

use std::collections::VecDeque;

use flatsat_kernel::{Level, Time};
use flatsat_proto::control::{self as proto, LogLine};

/// Together, these keep an answer below the 4 MiB that gRPC clients accept by default.
const MAX_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 1024;

#[derive(Default)]
pub struct Lines(VecDeque<LogLine>);

impl Lines {
    pub fn add(&mut self, time: Time, source: &str, level: Level, text: &str) {
        let number = self.0.back().map_or(1, |latest| latest.number + 1);
        // The oldest line's memory is used again.
        let oldest = if self.0.len() == MAX_LINES { self.0.pop_front() } else { None };
        let mut line = LogLine { number, time: time.as_nanos(), ..oldest.unwrap_or_default() };
        line.set_level(match level {
            Level::Debug => proto::Level::Debug,
            Level::Information => proto::Level::Information,
            Level::Event => proto::Level::Event,
            Level::Warning => proto::Level::Warning,
            Level::Error => proto::Level::Error,
        });
        source.clone_into(&mut line.source);
        text[..text.floor_char_boundary(MAX_LINE_BYTES)].clone_into(&mut line.text);
        if text.len() > MAX_LINE_BYTES {
            line.text.push('…');
        }
        self.0.push_back(line);
    }

    pub fn after(&self, number: u64) -> Vec<LogLine> {
        self.0.range(self.0.partition_point(|line| line.number <= number)..).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_lines_are_kept_and_long_ones_are_cut() {
        let mut lines = Lines::default();
        (1..=2500).for_each(|n| lines.add(Time::ZERO, "obc", Level::Event, &n.to_string()));
        let kept = lines.after(0);
        assert_eq!((kept.len(), kept[0].number, kept[0].text.as_str()), (MAX_LINES, 501, "501"));
        lines.add(Time::ZERO, "obc", Level::Error, &"€".repeat(400));
        let [long] = &lines.after(2500)[..] else { panic!("one line is new") };
        assert_eq!(long.text, "€".repeat(341) + "…");
        assert!(lines.after(u64::MAX).is_empty());
    }
}
