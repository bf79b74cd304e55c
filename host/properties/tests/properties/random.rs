//! Every pattern in every scope, on random traces whose changes often fall on the bounds.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Write;

use flatsat_properties::{Property, check_trace};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::naive::{self, Answer, Numbers, Tick};

const PATTERNS: [(&str, &str); 22] = [
    ("absence", "p"),
    ("universality", "p"),
    ("existence", "p"),
    ("bounded_existence", "p times"),
    ("deadline", "p within"),
    ("transient_share", "p from to at_least"),
    ("steady_share", "p from at_least"),
    ("min_duration", "p lasts"),
    ("max_duration", "p lasts"),
    ("recurrence", "p within"),
    ("stabilization", "p within"),
    ("precedence", "p q"),
    ("precedence_of_chain", "p q r"),
    ("precedence_by_chain", "p q r"),
    ("response", "p q"),
    ("response_by_chain", "p q r"),
    ("response_to_chain", "p q r"),
    ("bounded_response", "p q within"),
    ("response_invariance", "p q"),
    ("constrained_response", "p q r"),
    ("until", "p q"),
    ("weak_until", "p q"),
];
const SCOPES: [(&str, &str); 5] = [
    ("whole", ""),
    ("before", "before"),
    ("after", "after"),
    ("between", "after before"),
    ("until", "after until"),
];

fn cases() -> impl Iterator<Item = ((&'static str, &'static str), (&'static str, &'static str))> {
    PATTERNS.into_iter().flat_map(|pattern| SCOPES.map(|scope| (pattern, scope)))
}

/// A tick is 0.1 s, which no float holds exactly.
fn properties(Numbers { times, span, from, to, tenths }: Numbers) -> Vec<Property> {
    let table = |((pattern, keys), (scope, scope_keys)): ((&str, &str), (&str, &str))| {
        let mut table = toml::Table::new();
        table.insert("name".into(), format!("{pattern} {scope}").into());
        table.insert("pattern".into(), pattern.into());
        for key in keys.split(' ').chain(scope_keys.split_whitespace()) {
            let ticks = |count: usize| format!("{}ms", 100 * count).into();
            let value = match key {
                "after" => "opens".into(),
                "before" | "until" => "closes".into(),
                "times" => (times as i64).into(),
                "within" | "lasts" => ticks(span),
                "from" => ticks(from),
                "to" => ticks(to),
                "at_least" => (tenths as f64 / 10.0).into(),
                condition => condition.into(),
            };
            table.insert(key.into(), value);
        }
        table
    };
    Property::read_all(&cases().map(table).collect::<Vec<_>>()).unwrap()
}

/// Leaves out the rows in which nothing changes, so that bounds pass between rows.
fn table(trace: &[Tick]) -> String {
    let mut table = String::from("time,p,q,r,opens,closes\n");
    for (t, tick @ [p, q, r, opens, closes]) in trace.iter().enumerate() {
        if t == 0 || t + 1 == trace.len() || *tick != trace[t - 1] {
            writeln!(table, "{}.{},{p},{q},{r},{opens},{closes}", t / 10, t % 10).unwrap();
        }
    }
    table
}

fn traces() -> impl Strategy<Value = Vec<Tick>> {
    let rows = prop::collection::vec((prop::array::uniform5(0..10_u8), 1..4_usize), 1..12);
    (prop::array::uniform3(0..=10_u8), 0..7_u8, 0..5_u8, rows).prop_map(|([p, q, r], opens, closes, rows)| {
        let tick = |draws: [u8; 5]| std::array::from_fn(|i| draws[i] < [p, q, r, opens, closes][i]);
        rows.into_iter().flat_map(|(draws, ticks)| vec![tick(draws); ticks]).collect()
    })
}

#[test]
fn monitors_agree_with_the_definitions() {
    let numbers = (0..3_usize, 0..6_usize, 0..5_usize, 1..6_usize, 0..=10_usize).prop_map(
        |(times, span, from, length, tenths)| Numbers { times, span, from, to: from + length, tenths },
    );
    let config =
        Config { cases: 2000, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Config::default() };
    let seen = RefCell::new(HashSet::new());
    let outcome = TestRunner::new(config).run(&(traces(), numbers), |(trace, numbers)| {
        let verdicts = check_trace(&properties(numbers), table(&trace).as_bytes()).unwrap().verdicts;
        for (((pattern, _), (scope, _)), verdict) in cases().zip(verdicts) {
            let Answer { failed_at, is_vacuous, is_cut_short } =
                naive::judge(pattern, scope, numbers, &trace);
            prop_assert_eq!(
                (verdict.holds, verdict.at.map(|at| at.as_nanos()), verdict.is_vacuous, verdict.is_cut_short),
                (failed_at.is_none(), failed_at.map(|at| at as u64 * 10_000_000), is_vacuous, is_cut_short),
                "{} {} on\n{}",
                pattern,
                scope,
                table(&trace)
            );
            seen.borrow_mut().extend((!is_vacuous).then_some((pattern, scope, verdict.holds)));
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(seen.borrow().len(), 22 * 5 * 2, "each must have both held and failed");
}
