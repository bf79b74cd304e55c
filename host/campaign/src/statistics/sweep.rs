//! All the tests of one property, fed from one stream of runs.

use super::{Counts, ParameterError, Parameters, Requirement, Row, Verdict, Wald, confidence_sequence};
use crate::Mark;

/// The thresholds are 1, 2, ... hundredths.
const THRESHOLDS: usize = 100;

/// A test, and where it stopped or has got to.
#[derive(Clone, Debug)]
struct Test {
    wald: Wald,
    row: Row,
}

impl Test {
    fn new(theta: f64, parameters: &Parameters) -> Self {
        let wald = Wald::new(theta, parameters);
        Self { wald, row: Row { theta, samples: 0, true_samples: 0, verdict: wald.verdict(0, 0) } }
    }

    fn is_open(&self) -> bool {
        self.row.verdict == Verdict::Undecided
    }

    fn record(&mut self, is_success: bool) {
        if self.is_open() {
            let row = &mut self.row;
            row.samples += 1;
            row.true_samples += u64::from(is_success);
            row.verdict = self.wald.verdict(row.true_samples, row.samples - row.true_samples);
        }
    }
}

/// A required probability is tested twice: on all runs, and on those that were neither vacuous nor cut short.
#[derive(Clone, Debug)]
struct Required {
    on_all: Test,
    on_exercised: Test,
}

/// Wald's test for each threshold from 0.01 to 1.00, and for a required probability.
///
/// A run costs one step for each test that is still open, which soon is only those next to the true p.
#[derive(Clone, Debug)]
pub struct Sweep {
    parameters: Parameters,
    counts: Counts,
    /// How many of the runs that held were cut short.
    cut_short: u64,
    tests: Vec<Test>,
    /// Indices into `tests`.
    open: Vec<usize>,
    required: Option<Required>,
}

impl Sweep {
    pub fn new(parameters: Parameters, required: Option<f64>) -> Result<Self, ParameterError> {
        parameters.check()?;
        if let Some(probability) = required.filter(|probability| !(0.0..=1.0).contains(probability)) {
            let message = format!("a probability is from 0 to 1, not {probability}");
            return Err(ParameterError { key: "probability", message });
        }
        let test = |theta| Test::new(theta, &parameters);
        // With the whole of delta, the test of 0.9999 would accept 0.99. Certainty has no room for a narrower region.
        let narrow_test = |theta: f64| match theta.min(1.0 - theta) / 2.0 {
            0.0 => test(theta),
            room => Test::new(theta, &Parameters { delta: parameters.delta.min(room), ..parameters }),
        };
        Ok(Self {
            parameters,
            counts: Counts::default(),
            cut_short: 0,
            tests: (1..=THRESHOLDS).map(|step| test(step as f64 / THRESHOLDS as f64)).collect(),
            open: (0..THRESHOLDS).collect(),
            required: required
                .map(narrow_test)
                .map(|test| Required { on_all: test.clone(), on_exercised: test }),
        })
    }

    /// Takes the next run; one that crashed has no mark, and counts against the property.
    /// Once the sweep is done, further runs still narrow the interval.
    pub fn record(&mut self, mark: Option<Mark>) {
        let is_within_cap = self.counts.runs() < self.parameters.max_runs;
        let (count, is_success) = match mark {
            Some(Mark::Held | Mark::HeldCutShort) => (&mut self.counts.held, true),
            Some(Mark::HeldVacuously) => (&mut self.counts.vacuous, true),
            Some(Mark::Violated) => (&mut self.counts.violated, false),
            None => (&mut self.counts.crashed, false),
        };
        *count += 1;
        self.cut_short += u64::from(mark == Some(Mark::HeldCutShort));
        if !is_within_cap {
            return;
        }
        self.open.retain(|&index| {
            let test = &mut self.tests[index];
            test.record(is_success);
            test.is_open()
        });
        if let Some(required) = &mut self.required {
            required.on_all.record(is_success);
            if !matches!(mark, Some(Mark::HeldVacuously | Mark::HeldCutShort)) {
                required.on_exercised.record(is_success);
            }
        }
    }

    /// Whether this property needs no more runs: every test has stopped, or the cap is reached.
    pub fn is_done(&self) -> bool {
        self.open_tests() == 0 || self.counts.runs() >= self.parameters.max_runs
    }

    /// How many tests still wait for runs, whatever the cap.
    pub fn open_tests(&self) -> usize {
        let awaits_requirement = self.required.as_ref().is_some_and(|Required { on_all, on_exercised }| {
            // A property that no run has exercised is not worth running to the cap.
            let is_exercised = on_exercised.row.samples > 0;
            on_all.is_open()
                || (on_all.row.verdict == Verdict::True && is_exercised && on_exercised.is_open())
        });
        self.open.len() + usize::from(awaits_requirement)
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn cut_short(&self) -> u64 {
        self.cut_short
    }

    /// One row for each threshold, in rising order.
    pub fn table(&self) -> Vec<Row> {
        self.tests.iter().map(|test| test.row).collect()
    }

    pub fn requirement(&self) -> Option<Requirement> {
        let Required { on_all, on_exercised } = self.required.as_ref()?;
        let probability = on_all.row.theta;
        let (failures, is_passed) = (self.counts.failures(), on_all.row.verdict == Verdict::True);
        let falls_short =
            |successes| confidence_sequence(successes, failures, self.parameters.alpha)[1] < probability;
        // Runs that come after the test has stopped may still refute it, and one failure refutes certainty.
        if failures > 0 && (probability == 1.0 || is_passed && falls_short(self.counts.successes())) {
            return Some(Requirement { probability, verdict: Verdict::False, rests_on_vacuous_runs: false });
        }
        let rests_on_vacuous_runs = is_passed
            && (on_exercised.row.verdict != Verdict::True || falls_short(self.counts.held - self.cut_short));
        let verdict = if rests_on_vacuous_runs { Verdict::Undecided } else { on_all.row.verdict };
        Some(Requirement { probability, verdict, rests_on_vacuous_runs })
    }
}
