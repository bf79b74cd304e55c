//! All that a report shows, of a campaign that has ended or is still running.
//!
//! [`Results`] serialises as the JSON of `verify --json`, and displays as the terminal's text.

use serde::{Deserialize, Serialize};

use crate::statistics::{Counts, Parameters, Requirement, Row, Sweep, Verdict, confidence_sequence};

/// The version of the JSON.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    /// The campaign's file, as the user named it.
    pub campaign: String,
    pub seed: u64,
    pub parameters: Parameters,
    /// False while the campaign runs, and if it was interrupted.
    pub complete: bool,
    /// False if real hardware took part, so that a seed does not bring a run back.
    pub replayable: bool,
    /// The runs that were counted, in all variants together.
    pub runs: u64,
    pub wall_s: f64,
    pub variants: Vec<Variant>,
    /// Each property in each variant, variant by variant.
    pub properties: Vec<PropertyResult>,
    /// The first crashes. [`Variant::crashed`] counts them all.
    pub crashes: Vec<Crash>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// What sets it apart, each as `KEY=VALUE`.
    pub overrides: Vec<String>,
    pub runs: u64,
    pub crashed: u64,
    /// The stimuli that took effect in none of its runs.
    pub idle_stimuli: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropertyResult {
    pub name: String,
    /// The name of its [`Variant`].
    pub variant: String,
    /// The property as a sentence.
    pub description: String,
    /// The share of runs in which it held; none before the first run.
    pub estimate: Option<f64>,
    /// A confidence sequence at the level 1 - alpha.
    pub interval: [f64; 2],
    /// None if every run was vacuous.
    pub estimate_without_vacuous: Option<f64>,
    pub interval_without_vacuous: [f64; 2],
    pub counts: Counts,
    /// Runs in which a time bound reached past the end of its scope.
    pub cut_short: u64,
    pub requirement: Option<Requirement>,
    pub failing_run: Option<FailingRun>,
    pub table: Vec<Row>,
}

/// A run that violated a property.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FailingRun {
    /// Its index in the campaign, from 0.
    pub run: u64,
    pub seed: u64,
    /// When the property was violated.
    pub at_s: Option<f64>,
    /// When the run ended.
    pub end_s: f64,
    /// The shell command that repeats it; none with real hardware.
    pub replay: Option<String>,
    /// The fields that the property reads.
    pub trace: Vec<Series>,
    pub stimuli: Vec<AppliedStimulus>,
    /// Whether `trace` or `stimuli` leave something out, to stay small.
    pub abridged: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub field: String,
    /// Seconds, rising, and the value that holds from then on. Numbers and booleans are plotted as a line,
    /// anything else as labelled stretches.
    pub points: Vec<(f64, serde_json::Value)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppliedStimulus {
    pub at_s: f64,
    /// Its line in the log.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    pub variant: String,
    pub run: u64,
    pub seed: u64,
    pub message: String,
    pub replay: Option<String>,
}

impl Results {
    /// A replayable campaign before its first run.
    pub fn new(campaign: &str, seed: u64, parameters: Parameters) -> Self {
        Self {
            format: FORMAT,
            campaign: campaign.into(),
            seed,
            parameters,
            complete: false,
            replayable: true,
            runs: 0,
            wall_s: 0.0,
            variants: Vec::new(),
            properties: Vec::new(),
            crashes: Vec::new(),
        }
    }

    /// How many runs crashed, listed or not.
    pub fn crashed(&self) -> u64 {
        self.variants.iter().map(|variant| variant.crashed).sum()
    }

    /// What sets the exit status: false if a run crashed or a requirement is not met, else undecided if a
    /// requirement is, a stimulus never took effect or the campaign is not complete.
    pub fn verdict(&self) -> Verdict {
        let is_exercised = self.variants.iter().all(|variant| variant.idle_stimuli.is_empty());
        let best = match (self.crashed(), self.complete && is_exercised) {
            (0, true) => Verdict::True,
            (0, false) => Verdict::Undecided,
            _ => Verdict::False,
        };
        self.requirements().map(|requirement| requirement.verdict).fold(best, Verdict::min)
    }

    /// Each stimulus that took effect in no run of a variant, with that variant if there are several.
    pub fn idle_stimuli(&self) -> Vec<String> {
        let idle = self
            .variants
            .iter()
            .flat_map(|variant| variant.idle_stimuli.iter().map(|name| self.label(name, &variant.name)));
        idle.collect()
    }

    /// A name, with its variant if there are several.
    pub fn label(&self, name: &str, variant: &str) -> String {
        if self.variants.len() > 1 { format!("{name} ({variant})") } else { name.into() }
    }

    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        self.properties.iter().filter_map(|property| property.requirement)
    }
}

impl PropertyResult {
    /// What the sweep says so far. `failing_run` is left for the caller to fill in.
    pub fn new(name: &str, variant: &str, description: &str, sweep: &Sweep) -> Self {
        let counts = sweep.counts();
        let failures = counts.failures();
        let share = |held: u64| (held + failures > 0).then(|| held as f64 / (held + failures) as f64);
        let interval = |held| confidence_sequence(held, failures, sweep.parameters().alpha);
        Self {
            name: name.into(),
            variant: variant.into(),
            description: description.into(),
            estimate: share(counts.successes()),
            interval: interval(counts.successes()),
            estimate_without_vacuous: share(counts.held),
            interval_without_vacuous: interval(counts.held),
            counts,
            cut_short: sweep.cut_short(),
            requirement: sweep.requirement(),
            failing_run: None,
            table: sweep.table(),
        }
    }

    /// The paper's figure: the first threshold that is marked false.
    pub fn first_false(&self) -> Option<f64> {
        self.table.iter().find(|row| row.verdict == Verdict::False).map(|row| row.theta)
    }
}
