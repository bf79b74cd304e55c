//! Comparisons that cannot pass by accident. Rhai's own take floats within about 2e-16 as equal, and
//! answer rather than refuse when the types differ, so that `false != 0` holds.

use std::any::Any;
use std::cmp::Ordering;

use rhai::{Engine, EvalAltResult, ImmutableString};

type Holds = fn(Option<Ordering>) -> bool;

const OPERATORS: [(&str, Holds); 6] = [
    ("==", |order| order.is_some_and(Ordering::is_eq)),
    ("!=", |order| !order.is_some_and(Ordering::is_eq)),
    ("<", |order| order.is_some_and(Ordering::is_lt)),
    ("<=", |order| order.is_some_and(Ordering::is_le)),
    (">", |order| order.is_some_and(Ordering::is_gt)),
    (">=", |order| order.is_some_and(Ordering::is_ge)),
];

pub fn register(engine: &mut Engine) {
    // Otherwise Rhai does not look for these.
    engine.set_fast_operators(false);
    for (operator, holds) in OPERATORS {
        engine.register_fn(operator, move |a: f64, b: f64| holds(a.partial_cmp(&b)));
        engine.register_fn(operator, move |a: f64, b: i64| holds(a.partial_cmp(&(b as f64))));
        engine.register_fn(operator, move |a: i64, b: f64| holds((a as f64).partial_cmp(&b)));
        refuse::<bool, i64>(engine, operator, "a boolean with a number");
        refuse::<bool, f64>(engine, operator, "a boolean with a number");
        refuse::<bool, ImmutableString>(engine, operator, "a boolean with text");
        refuse::<ImmutableString, i64>(engine, operator, "text with a number");
        refuse::<ImmutableString, f64>(engine, operator, "text with a number");
    }
}

fn refuse<A: Any + Clone, B: Any + Clone>(engine: &mut Engine, operator: &'static str, types: &'static str) {
    let refusal = move || -> Result<bool, Box<EvalAltResult>> {
        Err(format!("{operator} cannot compare {types}").into())
    };
    engine.register_fn(operator, move |_: A, _: B| refusal());
    engine.register_fn(operator, move |_: B, _: A| refusal());
}
