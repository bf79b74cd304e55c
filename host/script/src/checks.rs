//! `expect` and its kin. Each takes a note as an optional last argument.

use std::rc::Rc;

use flatsat_expr::Condition;
use rhai::{Dynamic, Engine, NativeCallContext as Call};

use crate::limits::shortened;
use crate::stage::{Done, Stage, session};
use crate::values::{number, shown};

impl Stage {
    #[inline]
    pub fn check(&self, at: &Call, holds: bool, note: &str, cause: impl FnOnce() -> String) -> Done {
        self.count_check();
        if holds {
            self.read.borrow_mut().clear();
            return Ok(());
        }
        let colon = if note.is_empty() { "" } else { ": " };
        Err(self
            .fail(at.call_position(), format!("{}{colon}{}{}", shortened(note), cause(), self.evidence())))
    }

    pub fn holds(&self, at: &Call, condition: &Condition) -> Done<bool> {
        let holds = session(|session| condition.holds(session.kernel_mut()));
        holds.map_err(|failure| self.rejected(at.call_position(), failure))
    }

    fn expect(&self, at: &Call, condition: &Dynamic, note: &str) -> Done {
        if let Ok(holds) = condition.as_bool() {
            return self.check(at, holds, note, || "the condition is false".into());
        }
        let text = (condition.as_immutable_string_ref()).map_err(|_| {
            format!("expect takes true, false or a condition as text, not {}", shown(condition))
        })?;
        let parsed = session(|session| self.condition(session, &text))?;
        self.check(at, self.holds(at, &parsed)?, note, || format!("{} is false", *text))
    }

    fn expect_eq(&self, at: &Call, actual: &Dynamic, expected: &Dynamic, note: &str) -> Done {
        let is_equal = match (actual.as_int(), expected.as_int()) {
            (Ok(actual), Ok(expected)) => actual == expected,
            _ => at.call_native_fn("==", (actual.clone(), expected.clone()))?,
        };
        self.check(at, is_equal, note, || format!("expected {}, got {}", shown(expected), shown(actual)))
    }

    fn expect_near(&self, at: &Call, given: [Dynamic; 3], note: &str) -> Done {
        let [actual, expected, tolerance] = given.map(|value| {
            number(&value).ok_or_else(|| format!("expect_near takes numbers, not {}", shown(&value)))
        });
        let (actual, expected, tolerance) = (actual?, expected?, tolerance?);
        let cause = || format!("expected {expected:?} within {tolerance:?}, got {actual:?}");
        self.check(at, (actual - expected).abs() <= tolerance, note, cause)
    }
}

pub fn register(engine: &mut Engine, stage: &Rc<Stage>) {
    type Any = Dynamic;
    let s = stage.clone();
    engine.register_fn("expect", move |at: Call, condition: Any| s.expect(&at, &condition, ""));
    let s = stage.clone();
    engine.register_fn("expect", move |at: Call, condition: Any, note: &str| s.expect(&at, &condition, note));
    let s = stage.clone();
    engine.register_fn("expect_eq", move |at: Call, a: Any, b: Any| s.expect_eq(&at, &a, &b, ""));
    let s = stage.clone();
    engine
        .register_fn("expect_eq", move |at: Call, a: Any, b: Any, note: &str| s.expect_eq(&at, &a, &b, note));
    let s = stage.clone();
    engine.register_fn("expect_near", move |at: Call, a: Any, b: Any, c: Any| {
        s.expect_near(&at, [a, b, c], "")
    });
    let s = stage.clone();
    engine.register_fn("expect_near", move |at: Call, a: Any, b: Any, c: Any, note: &str| {
        s.expect_near(&at, [a, b, c], note)
    });
}
