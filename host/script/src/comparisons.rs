//! Comparisons that cannot pass by accident. Rhai's own take floats within about 2e-16 as equal, and
//! answer rather than refuse when the types differ, so that `false != 0` holds.

use std::any::Any;
use std::cmp::Ordering;
use std::rc::Rc;

use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString};

type Holds = fn(Option<Ordering>) -> bool;

/// With the precedence that each has in Rhai.
const OPERATORS: [(&str, u8, Holds); 6] = [
    ("==", 90, |order| order.is_some_and(Ordering::is_eq)),
    ("!=", 90, |order| !order.is_some_and(Ordering::is_eq)),
    ("<", 130, |order| order.is_some_and(Ordering::is_lt)),
    ("<=", 130, |order| order.is_some_and(Ordering::is_le)),
    (">", 130, |order| order.is_some_and(Ordering::is_gt)),
    (">=", 130, |order| order.is_some_and(Ordering::is_ge)),
];

pub fn register(engine: &mut Engine) {
    let plain = Rc::new(Engine::new_raw());
    for (operator, precedence, holds) in OPERATORS {
        // For its own operators Rhai looks for no function, unless all of them are made slow.
        engine.disable_symbol(operator);
        engine.register_custom_operator(operator, precedence).expect("the symbol is free");
        // The usual types are spared the detour through an engine that still has the operator.
        let plain = plain.clone();
        engine.register_fn(operator, move |a: Dynamic, b: Dynamic| {
            plain.eval_binary_op::<bool>(operator, a, b)
        });
        engine.register_fn(operator, move |a: i64, b: i64| holds(Some(a.cmp(&b))));
        engine.register_fn(operator, move |a: bool, b: bool| holds(Some(a.cmp(&b))));
        engine.register_fn(operator, move |a: &str, b: &str| holds(Some(a.cmp(b))));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn ours() -> Engine {
        let mut engine = Engine::new();
        register(&mut engine);
        engine
    }

    #[test]
    fn what_is_not_refused_compares_as_in_rhai() {
        let values = [
            "1", "-2", "1.0", "2.5", "true", "false", "()", "'a'", "\"a\"", "\"b\"", "[1]", "[1.0]",
            "#{a: 1}", "blob(1)", "blob(2)", "(1..2)", "1 + 1", "1 << 1", "1 in [1]",
        ];
        let (ours, rhai, mut compared) = (ours(), Engine::new(), 0);
        for (a, b) in values.iter().flat_map(|a| values.map(|b| (a, b))) {
            for (operator, ..) in OPERATORS {
                for text in [
                    format!("{a} {operator} {b}"),
                    format!("let a = {a}; let b = {b}; true == a{operator}b || false"),
                ] {
                    let found = ours.eval::<bool>(&text);
                    if !found.as_ref().is_err_and(|error| error.to_string().contains("cannot compare")) {
                        assert_eq!(found.ok(), rhai.eval::<bool>(&text).ok(), "{text}");
                        compared += 1;
                    }
                }
            }
        }
        assert!(compared > 3000, "{compared}");
    }

    #[test]
    fn floats_are_exact_and_mixed_types_are_refused_wherever_they_meet() {
        for text in ["1e-20 == 0.0", "let a = 1e-20; a <= 0", "[1e-20] == [0.0]", "0.0 in [1e-20]"] {
            assert!(!ours().eval::<bool>(text).unwrap(), "{text}");
        }
        for text in ["false != 0", "let a = \"1\"; a == 1", "const A = 1.0; A > true"] {
            assert!(ours().eval::<bool>(text).unwrap_err().to_string().contains("cannot compare"), "{text}");
        }
    }
}
