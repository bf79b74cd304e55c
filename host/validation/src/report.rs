//! The results, as text and as JSON.

use std::fmt::{self, Display};
use std::time::Duration;

use flatsat_kernel::Time;
use serde_json::{Map, Value, json};

use crate::Observation;

/// The version of the JSON report.
const FORMAT: u32 = 1;
/// What holds for every paragraph.
pub(crate) const GROUND_RULES: &str = "Each paragraph runs on both buses, with mode commands on subaddresses 0 and \
    31. A reply must come on the same bus after 4 to 12 µs, with the terminal's address, valid words and the right \
    number of them. A clear status may have busy or service request set.";
pub(crate) const SCOPE: &str =
    "These are protocol tests only: no electrical or noise test, and no certification.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed(String),
    NotRun(String),
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed(_) => "failed",
            Self::NotRun(_) => "not run",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Passed => None,
            Self::Failed(why) | Self::NotRun(why) => Some(why),
        }
    }
}

/// What came of one paragraph.
#[derive(Clone, Debug)]
pub struct Finding {
    pub number: &'static str,
    pub title: &'static str,
    pub stimulus: &'static str,
    pub required: &'static str,
    pub verdict: Verdict,
    pub seen: Vec<Observation>,
    /// The shortest and the longest.
    pub response_times: Option<[Time; 2]>,
    /// The exchanges that led up to a failure.
    pub last: Vec<String>,
    pub wall: Duration,
}

impl Finding {
    pub fn exchanges(&self) -> u64 {
        self.seen.iter().map(|seen| seen.count).sum()
    }

    pub(crate) fn seen_in_brief(&self) -> String {
        let times = match self.response_times {
            None => String::new(),
            Some([least, most]) if least == most => format!(", replies after {least}"),
            Some([least, most]) => format!(", replies after {least} to {most}"),
        };
        format!("{} exchange{}{times}", self.exchanges(), if self.exchanges() == 1 { "" } else { "s" })
    }

    fn to_json(&self) -> Value {
        let seen = |Observation { stimulus, response, count, example }: &Observation| json!({ "stimulus": stimulus, "response": response, "count": count, "example": example });
        json!({
            "number": self.number,
            "title": self.title,
            "result": self.verdict.name(),
            "reason": self.verdict.reason(),
            "stimulus": self.stimulus,
            "required": self.required,
            "exchanges": self.exchanges(),
            "response_ns": self.response_times.map(|times| times.map(Time::as_nanos)),
            "seen": self.seen.iter().map(seen).collect::<Value>(),
            "last": self.last,
        })
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}: {}", self.number, self.title, self.verdict.name())?;
        writeln!(f, "  stimulus  {}\n  required  {}", self.stimulus, self.required)?;
        if !self.seen.is_empty() {
            writeln!(f, "  seen      {}", self.seen_in_brief())?;
        }
        for Observation { stimulus, response, count, .. } in &self.seen {
            writeln!(f, "  {count:>8}  {stimulus}: {response}")?;
        }
        self.last.iter().try_for_each(|exchange| writeln!(f, "  last      {exchange}"))?;
        self.verdict.reason().iter().try_for_each(|why| writeln!(f, "  {:<8}  {why}", self.verdict.name()))
    }
}

pub struct Report {
    /// Names the terminal.
    pub title: String,
    /// Labels and values: where it ran, and what it was held to.
    pub facts: Vec<(&'static str, String)>,
    pub findings: Vec<Finding>,
}

impl Report {
    /// How many paragraphs passed, failed and were not run.
    pub fn counts(&self) -> [usize; 3] {
        ["passed", "failed", "not run"]
            .map(|name| self.findings.iter().filter(|finding| finding.verdict.name() == name).count())
    }

    pub fn summary(&self) -> String {
        let [passed, failed, not_run] = self.counts();
        format!("{passed} passed, {failed} failed, {not_run} not run")
    }

    pub(crate) fn wall(&self) -> Duration {
        self.findings.iter().map(|finding| finding.wall).sum()
    }

    pub fn to_json(&self) -> Value {
        let [passed, failed, not_run] = self.counts();
        let fact = |(label, value): &(&str, String)| (label.to_lowercase().replace(' ', "_"), json!(value));
        json!({
            "format": FORMAT,
            "terminal": self.title,
            "facts": self.facts.iter().map(fact).collect::<Map<_, _>>(),
            "passed": passed,
            "failed": failed,
            "not_run": not_run,
            "exchanges": self.findings.iter().map(Finding::exchanges).sum::<u64>(),
            "wall_s": self.wall().as_secs_f64(),
            "paragraphs": self.findings.iter().map(Finding::to_json).collect::<Value>(),
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.facts.iter().try_for_each(|(label, value)| writeln!(f, "{label:<17} {value}"))?;
        writeln!(f, "{SCOPE}\n")?;
        // A line for each reason, since one often holds for many paragraphs.
        let mut told = vec![&Verdict::Passed];
        for Finding { verdict, .. } in &self.findings {
            if let Some(why) = verdict.reason().filter(|_| !told.contains(&verdict)) {
                let alike = self.findings.iter().filter(|other| other.verdict == *verdict);
                let numbers: Vec<_> = alike.map(|finding| finding.number).collect();
                writeln!(f, "{:<7}  {}: {why}", verdict.name(), numbers.join(" "))?;
                told.push(verdict);
            }
        }
        write!(f, "{}: {}", self.title, self.summary())
    }
}
