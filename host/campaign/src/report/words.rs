//! Phrases that the terminal and the page share.

use flatsat_page::Tone;

use crate::results::{FailingRun, PropertyResult, Results};
use crate::statistics::{Requirement, Verdict};

pub const NOT_REPLAYABLE: &str = "Real hardware took part, so a seed does not bring a run back.";

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::True => Tone::Good,
        Verdict::False => Tone::Bad,
        Verdict::Undecided => Tone::Open,
    }
}

pub fn standing(requirement: Requirement) -> &'static str {
    match requirement.verdict {
        Verdict::True => "met",
        Verdict::False => "not met",
        Verdict::Undecided => "undecided",
    }
}

pub fn estimate(estimate: Option<f64>) -> String {
    estimate.map_or("none".into(), |estimate| format!("{estimate:.4}"))
}

/// Rounded outwards, so that it still covers.
pub fn interval([low, high]: [f64; 2]) -> String {
    format!("[{:.4}, {:.4}]", (low * 1e4).floor() / 1e4, (high * 1e4).ceil() / 1e4)
}

/// A number without the noise in its last bits.
pub fn tidy(number: f64) -> String {
    format!("{number:.9}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Such as "95% interval".
pub fn interval_label(results: &Results) -> String {
    format!("{}% interval", tidy(100.0 * (1.0 - results.parameters.alpha)))
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The campaign's headline, and what it rests on.
pub fn conclusion(results: &Results) -> (&'static str, String) {
    let with = |verdict| results.requirements().filter(|requirement| requirement.verdict == verdict).count();
    let (met, missed, open) = (with(Verdict::True), with(Verdict::False), with(Verdict::Undecided));
    let mut detail = match met + missed + open {
        0 => "No property states a required probability.".into(),
        _ => format!("Required probabilities: {met} met, {missed} not met, {open} undecided."),
    };
    if results.crashed() > 0 {
        detail += &format!(" {} crashed.", count(results.crashed(), "run"));
    }
    let idle = results.idle_stimuli();
    if !idle.is_empty() {
        detail += &format!(" Stimuli that took effect in no run: {}.", idle.join(", "));
    }
    if !results.complete {
        detail += " The campaign has not finished.";
    }
    let headline = match results.verdict() {
        Verdict::True if met == 0 => "Finished.",
        Verdict::True => "Passed.",
        Verdict::False => "Failed.",
        Verdict::Undecided => "Undecided.",
    };
    (headline, detail)
}

/// The table in one line, such as "true for 0.01 to 0.88, false for 0.89 to 1.00".
pub fn thresholds(property: &PropertyResult) -> String {
    let stretches = property.table.chunk_by(|a, b| a.verdict == b.verdict).map(|rows| match rows {
        [first, .., last] => format!("{} for {:.2} to {:.2}", first.verdict, first.theta, last.theta),
        _ => format!("{} for {:.2}", rows[0].verdict, rows[0].theta),
    });
    stretches.collect::<Vec<_>>().join(", ")
}

/// What a reader must know before trusting the estimate.
pub fn caveats(property: &PropertyResult) -> Vec<String> {
    let mut caveats = Vec::new();
    let counts = property.counts;
    if counts.vacuous > 0 {
        let rest = match property.estimate_without_vacuous {
            None => "No run put it to the proof.".into(),
            some => format!(
                "Without those, the estimate is {} {}.",
                estimate(some),
                interval(property.interval_without_vacuous)
            ),
        };
        let runs = count(counts.vacuous, "run");
        caveats.push(format!("In {runs} it held only because its trigger or scope never occurred. {rest}"));
    }
    if property.cut_short > 0 {
        let runs = count(property.cut_short, "run");
        caveats.push(format!("In {runs} a time bound reached past the end of its scope."));
    }
    if property.requirement.is_some_and(|requirement| requirement.rests_on_vacuous_runs) {
        caveats.push("Only those runs lift it to the required probability, so that is undecided.".into());
    }
    if counts.crashed > 0 {
        caveats.push(format!("{} crashed and counted against it.", count(counts.crashed, "run")));
    }
    caveats
}

pub fn violation(failing: &FailingRun) -> String {
    let at = failing.at_s.map(|at| format!(" at {} s", tidy(at))).unwrap_or_default();
    format!("Run {}, with seed {}, violated it{at}.", failing.run, failing.seed)
}
