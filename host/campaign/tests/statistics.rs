//! The tests' error rates, exactly and by seeds, against probabilities that are known.

use flatsat_campaign::Mark;
use flatsat_campaign::results::PropertyResult;
use flatsat_campaign::statistics::{Parameters, Sweep, Verdict, Wald, confidence_sequence};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// Less probability than this is left unaccounted for by [`exact`].
const NEGLIGIBLE: f64 = 1e-7;
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Default)]
struct Exact {
    says_true: f64,
    says_false: f64,
    mean_runs: f64,
}

/// Follows the probability of every count of successes through the product's own stopping rule.
fn exact(theta: f64, p: f64, parameters: &Parameters) -> Exact {
    let wald = Wald::new(theta, parameters);
    let mut exact = Exact::default();
    // The chance of being open with `fewest`, `fewest` + 1, ... successes. More successes never speak for
    // "false", so tests stop only at the two ends.
    let (mut open, mut fewest) = (vec![1.0], 0);
    for runs in 1..=parameters.max_runs {
        let remaining = 1.0 - exact.says_true - exact.says_false;
        if remaining < NEGLIGIBLE {
            break;
        }
        exact.mean_runs += remaining;
        open.push(0.0);
        let mut below = 0.0;
        for chance in &mut open {
            (*chance, below) = (*chance * (1.0 - p) + below * p, *chance);
        }
        let verdict = |successes| wald.verdict(successes, runs - successes);
        while !open.is_empty() && verdict(fewest + open.len() as u64 - 1) == Verdict::True {
            exact.says_true += open.pop().unwrap();
        }
        while !open.is_empty() && verdict(fewest) == Verdict::False {
            exact.says_false += open.remove(0);
            fewest += 1;
        }
    }
    exact
}

/// The chances of anything but the right verdict, "undecided" included, at each edge of the region.
fn assert_errors_within_risks(parameters: &Parameters) -> [f64; 2] {
    let mut worst = [0.0f64; 2];
    for theta in (1..=100).map(|step| f64::from(step) / 100.0) {
        let alpha = 1.0 - exact(theta, (theta + parameters.delta).min(1.0), parameters).says_true;
        let beta = 1.0 - exact(theta, (theta - parameters.delta).max(0.0), parameters).says_false;
        assert!(
            alpha <= parameters.alpha + ROUNDING && beta <= parameters.beta + ROUNDING,
            "{parameters:?} {theta}: {alpha} {beta}"
        );
        worst = [worst[0].max(alpha), worst[1].max(beta)];
    }
    worst
}

const HELD: Option<Mark> = Some(Mark::Held);
const VACUOUS: Option<Mark> = Some(Mark::HeldVacuously);
const CUT_SHORT: Option<Mark> = Some(Mark::HeldCutShort);
const VIOLATED: Option<Mark> = Some(Mark::Violated);

fn coin(p: f64, seed: u64) -> impl FnMut() -> Option<Mark> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    move || if (random.next_u64() as f64) < p * 2f64.powi(64) { HELD } else { VIOLATED }
}

fn sweep(parameters: Parameters, required: Option<f64>, mut next: impl FnMut() -> Option<Mark>) -> Sweep {
    let mut sweep = Sweep::new(parameters, required).unwrap();
    while !sweep.is_done() {
        sweep.record(next());
    }
    sweep
}

fn cycle(required: f64, outcomes: &[Option<Mark>]) -> PropertyResult {
    let mut outcomes = outcomes.iter().copied().cycle();
    let sweep = sweep(Parameters::default(), Some(required), || outcomes.next().unwrap());
    PropertyResult::new("", "", "", &sweep)
}

#[test]
fn the_test_of_one_half_stops_at_a_lead_of_74() {
    let parameters = Parameters::default();
    let wald = Wald::new(0.5, &parameters);
    let verdicts = [(5073, 5000), (5074, 5000), (0, 73), (0, 74)].map(|(k, f)| wald.verdict(k, f));
    assert_eq!(verdicts, [Verdict::Undecided, Verdict::True, Verdict::Undecided, Verdict::False]);
    // The gambler's ruin gives these in closed form.
    for (p, says_true, mean_runs) in [(0.5, 0.5, 5476.0), (0.51, 0.9507, 3335.0), (0.6, 1.0, 370.0)] {
        let exact = exact(0.5, p, &parameters);
        assert!((exact.says_true - says_true).abs() < 1e-4, "{exact:?}");
        assert!((exact.mean_runs - mean_runs).abs() < 1.0, "{exact:?}");
    }
}

#[test]
fn exact_error_rates_are_within_the_default_risks_at_every_threshold() {
    println!("worst alpha and beta: {:?}", assert_errors_within_risks(&Parameters::default()));
}

#[test]
fn exact_error_rates_are_within_other_risks() {
    let equal = [0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3].map(|risk| (risk, risk));
    for (alpha, beta) in equal.into_iter().chain([(0.01, 0.2), (0.1, 0.001), (0.49, 0.49)]) {
        for delta in [0.03, 0.05, 0.075, 0.1, 0.17, 0.2, 0.33, 0.49] {
            assert_errors_within_risks(&Parameters { alpha, beta, delta, ..Parameters::default() });
        }
    }
}

#[test]
fn certain_outcomes_give_certain_tables() {
    let never = cycle(0.0, &[VIOLATED]);
    assert!(never.table.iter().all(|row| row.verdict == Verdict::False && row.true_samples == 0));
    assert_eq!((never.estimate, never.interval[0], never.first_false()), (Some(0.0), 0.0, Some(0.01)));
    assert_eq!(never.table[99].samples, 1);
    assert_eq!(never.requirement.unwrap().verdict, Verdict::True);

    let always = cycle(1.0, &[HELD]);
    assert!(always.table.iter().all(|row| row.verdict == Verdict::True && row.true_samples == row.samples));
    assert_eq!((always.estimate, always.interval[1], always.first_false()), (Some(1.0), 1.0, None));
    // 0.99 to the power of 299 is the first below 0.05.
    assert_eq!((always.table[0].samples, always.counts.runs()), (1, 299));
    assert_eq!(always.requirement.unwrap().verdict, Verdict::True);
}

#[test]
fn seeded_sweeps_err_as_computed_and_their_intervals_cover() {
    const SEEDS: u64 = 2000;
    let (mut right, mut covered) = (0.0, 0.0);
    for seed in 0..SEEDS {
        let result = PropertyResult::new("", "", "", &sweep(Parameters::default(), None, coin(0.51, seed)));
        right += f64::from(result.table[49].verdict == Verdict::True) / SEEDS as f64;
        covered += f64::from((result.interval[0]..=result.interval[1]).contains(&0.51)) / SEEDS as f64;
    }
    println!("0.51 against 0.50: right {right:.4}, covered {covered:.4}");
    // Three standard errors.
    assert!((right - 0.9507).abs() < 0.015, "{right}");
    assert!(covered >= 0.95, "{covered}");
}

#[test]
fn intervals_cover_even_for_one_who_stops_at_the_first_miss() {
    for p in [0.0, 0.02, 0.5, 0.9, 1.0] {
        let misses = (0..100).filter(|&seed| {
            let (mut next, mut successes) = (coin(p, seed), 0);
            (1..=200).any(|runs| {
                successes += u64::from(next() == HELD);
                let [low, high] = confidence_sequence(successes, runs - successes, 0.1);
                !(low..=high).contains(&p)
            })
        });
        assert!(misses.count() <= 10, "{p}");
    }
}

#[test]
fn interval_limits_solve_their_equation() {
    assert_eq!(confidence_sequence(0, 0, 0.05), [0.0, 1.0]);
    assert!((confidence_sequence(99, 0, 0.05)[0] - 0.0005f64.powf(1.0 / 99.0)).abs() < 1e-12);
    for p in confidence_sequence(3, 7, 0.05) {
        assert!((11.0 * 120.0 * p.powi(3) * (1.0 - p).powi(7) - 0.05).abs() < 1e-10);
    }
}

#[test]
fn a_sweep_takes_at_most_a_quarter_of_the_runs_of_separate_tests() {
    const SEEDS: u64 = 200;
    for p in [0.0, 0.01, 0.1, 0.3, 0.5, 0.505, 0.7, 243.0 / 275.0, 0.99, 1.0] {
        // A row takes as many runs as a test of its own would, on average.
        let (mut shared, mut separate) = (0, 0);
        for seed in 0..SEEDS {
            let sweep = sweep(Parameters::default(), None, coin(p, seed));
            shared += sweep.counts().runs();
            separate += sweep.table().iter().map(|row| row.samples).sum::<u64>();
        }
        let ratio = shared as f64 / separate as f64;
        println!("p = {p:.3}: {} runs against {}, {ratio:.3}", shared / SEEDS, separate / SEEDS);
        assert!(ratio <= 0.25);
    }
}

#[test]
fn the_cap_gives_undecided_and_later_runs_change_no_verdict() {
    let parameters = Parameters { max_runs: 50, ..Parameters::default() };
    let mut sweep = sweep(parameters, Some(0.5), || HELD);
    let table = sweep.table();
    assert_eq!((table[49].verdict, table[49].samples), (Verdict::Undecided, 50));
    (0..500).for_each(|_| sweep.record(HELD));
    assert_eq!(sweep.table(), table);
    assert_eq!(sweep.requirement().unwrap().verdict, Verdict::Undecided);
}

#[test]
fn a_requirement_between_thresholds_has_its_own_test() {
    let outcomes = [HELD, HELD, VIOLATED];
    assert_eq!(cycle(0.665, &outcomes).requirement.unwrap().verdict, Verdict::True);
    assert_eq!(cycle(0.668, &outcomes).requirement.unwrap().verdict, Verdict::False);
}

#[test]
fn a_late_failure_refutes_a_required_probability_of_one() {
    let mut sweep = sweep(Parameters::default(), Some(1.0), || HELD);
    sweep.record(VIOLATED);
    assert_eq!(sweep.requirement().unwrap().verdict, Verdict::False);
}

#[test]
fn vacuous_runs_never_meet_a_requirement() {
    let mostly_vacuous = [VACUOUS, VACUOUS, VACUOUS, HELD, VIOLATED];
    let result = cycle(0.7, &mostly_vacuous);
    let requirement = result.requirement.unwrap();
    assert_eq!((requirement.verdict, requirement.rests_on_vacuous_runs), (Verdict::Undecided, true));
    assert!((result.estimate.unwrap() - 0.8).abs() < 0.01);
    assert!((result.estimate_without_vacuous.unwrap() - 0.5).abs() < 0.01);
    assert_eq!(cycle(0.4, &mostly_vacuous).requirement.unwrap().verdict, Verdict::True);
    assert_eq!(cycle(0.9, &mostly_vacuous).requirement.unwrap().verdict, Verdict::False);

    // The table is done long before there are enough runs that count.
    let rarely_exercised = cycle(0.9, &[VACUOUS, VACUOUS, VACUOUS, HELD]);
    assert_eq!(rarely_exercised.requirement.unwrap().verdict, Verdict::True);

    let never_exercised = cycle(0.9, &[VACUOUS]);
    assert_eq!(never_exercised.requirement.unwrap().verdict, Verdict::Undecided);
    assert_eq!((never_exercised.estimate_without_vacuous, never_exercised.counts.runs()), (None, 299));
}

#[test]
fn runs_that_were_cut_short_never_meet_a_requirement() {
    let result = cycle(0.9, &[CUT_SHORT]);
    assert_eq!((result.requirement.unwrap().verdict, result.cut_short), (Verdict::Undecided, 299));
    assert_eq!(cycle(0.9, &[CUT_SHORT, HELD]).requirement.unwrap().verdict, Verdict::True);
}

#[test]
fn a_requirement_close_to_one_is_told_from_its_neighbours() {
    let met = |p| {
        let verdict =
            |seed| sweep(Parameters::default(), Some(0.999), coin(p, seed)).requirement().unwrap().verdict;
        (0..100).filter(|&seed| verdict(seed) == Verdict::True).count()
    };
    assert!(met(0.997) <= 5 && met(0.9999) >= 95);
}

#[test]
fn a_requirement_above_the_interval_is_not_met() {
    let mut sweep = sweep(Parameters::default(), Some(0.9), || HELD);
    (0..100).for_each(|_| sweep.record(VIOLATED));
    assert_eq!(sweep.requirement().unwrap().verdict, Verdict::False);
}

#[test]
fn a_crash_weighs_as_a_violation_and_is_counted_apart() {
    let [crashing, violating] = [None, VIOLATED].map(|bad| cycle(0.9, &[HELD, bad]));
    assert_eq!((&crashing.table, crashing.interval), (&violating.table, violating.interval));
    assert_eq!((crashing.counts.crashed, crashing.counts.violated), (violating.counts.violated, 0));
}

#[test]
fn impossible_parameters_are_refused_by_key() {
    let good = Parameters::default();
    let key = |parameters, required| Sweep::new(parameters, required).unwrap_err().key;
    for bad in [0.0, -0.1, 0.5, 1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(key(Parameters { alpha: bad, ..good }, None), "alpha");
        assert_eq!(key(Parameters { beta: bad, ..good }, None), "beta");
        assert_eq!(key(Parameters { delta: bad, ..good }, None), "delta");
    }
    assert_eq!(key(Parameters { max_runs: 0, ..good }, None), "max_runs");
    for bad in [-0.1, 1.1, f64::NAN] {
        assert_eq!(key(good, Some(bad)), "probability");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn each_row_is_what_a_test_alone_makes_of_the_stream(p in 0.0..=1.0, delta in 0.01..0.3, seed: u64) {
        let parameters = Parameters { delta, max_runs: 2000, ..Parameters::default() };
        for row in sweep(parameters, None, coin(p, seed)).table() {
            let (wald, mut next) = (Wald::new(row.theta, &parameters), coin(p, seed));
            let (mut runs, mut successes) = (0, 0);
            while runs < parameters.max_runs && wald.verdict(successes, runs - successes) == Verdict::Undecided {
                runs += 1;
                successes += u64::from(next() == HELD);
            }
            let alone = (runs, successes, wald.verdict(successes, runs - successes));
            prop_assert_eq!((row.samples, row.true_samples, row.verdict), alone);
        }
    }
}
