//! Letting simulated time pass.

use std::cell::RefCell;
use std::rc::Rc;

use flatsat_kernel::{Condition, Ending, Pause, Time, parse_duration};
use rhai::{Dynamic, Engine, FnPtr, NativeCallContext as Call};

use crate::limits::MAX_WAITS;
use crate::stage::{Done, Stage, now, session};
use crate::values::shown;

const KEPT_DURATIONS: usize = 8;

struct Waiter {
    stage: Rc<Stage>,
    /// The first few, already parsed.
    durations: RefCell<Vec<(String, Time)>>,
}

impl Waiter {
    fn duration(&self, given: &Dynamic) -> Done<Time> {
        let text = given.as_immutable_string_ref().map_err(|_| {
            format!("{} is not a duration: write it as text with a unit, such as \"10ms\"", shown(given))
        })?;
        let mut known = self.durations.borrow_mut();
        if let Some(&(_, duration)) = known.iter().find(|(known, _)| known == text.as_str()) {
            return Ok(duration);
        }
        let duration = parse_duration(&text)?;
        known.truncate(KEPT_DURATIONS);
        known.push((text.to_string(), duration));
        Ok(duration)
    }

    /// Counts a wait, and gives its end.
    fn begin(&self, at: &Call, duration: &Dynamic) -> Done<Time> {
        let Stage { waits, read, .. } = &*self.stage;
        waits.set(waits.get() + 1);
        if waits.get() > MAX_WAITS {
            let cause = format!("more than {MAX_WAITS} waits: an endless loop?");
            return Err(self.stage.abandon(at.call_position(), cause));
        }
        read.borrow_mut().clear();
        Ok(now() + self.duration(duration)?)
    }

    /// Says whether the condition paused the bench before `to`.
    fn advance(&self, at: &Call, to: Time, mut condition: Option<Condition>) -> Done<bool> {
        session(|session| {
            let start = session.now();
            loop {
                let pause = session.advance(to, condition.as_mut().map(|asked| &mut **asked as Condition));
                if session.now() > start {
                    self.stage.operations.set(0);
                }
                match pause {
                    Pause::Condition => return Ok(true),
                    Pause::Reached => return Ok(false),
                    Pause::Woken => self.stage.spend(0, at.call_position())?,
                    Pause::Ended(Ending::Duration | Ending::Stopped(_)) if session.now() >= to => {
                        return Ok(false);
                    }
                    Pause::Ended(ending) => return Err(self.stage.ended(at.call_position(), ending)),
                }
            }
        })
    }

    fn wait(&self, at: &Call, duration: &Dynamic) -> Done {
        self.advance(at, self.begin(at, duration)?, None).map(drop)
    }

    fn until_true(&self, at: &Call, closure: &FnPtr, timeout: &Dynamic) -> Done {
        let deadline = self.begin(at, timeout)?;
        loop {
            let answer: Dynamic = closure.call_within_context(at, ())?;
            match answer.as_bool() {
                Ok(true) => return self.conclude(at, true, "the condition", timeout),
                Ok(false) if now() >= deadline => return self.conclude(at, false, "the condition", timeout),
                Ok(false) => self.advance(at, deadline, Some(&mut |_| Ok(true)))?,
                Err(_) => {
                    return Err(format!("a condition must give true or false, not {}", shown(&answer)).into());
                }
            };
        }
    }

    fn until_holds(&self, at: &Call, text: &str, timeout: &Dynamic) -> Done {
        let deadline = self.begin(at, timeout)?;
        let condition = session(|session| self.stage.condition(session, text))?;
        let holds = self.stage.holds(at, &condition)?
            || self.advance(at, deadline, Some(&mut |kernel| condition.holds(kernel)))?;
        self.conclude(at, holds, text, timeout)
    }

    fn conclude(&self, at: &Call, holds: bool, what: &str, timeout: &Dynamic) -> Done {
        self.stage.check(at, holds, "", || format!("{what} did not come true within {timeout}"))
    }
}

pub fn register(engine: &mut Engine, stage: &Rc<Stage>) {
    let waiter = Rc::new(Waiter { stage: stage.clone(), durations: RefCell::default() });
    let w = waiter.clone();
    engine.register_fn("wait", move |at: Call, duration: Dynamic| w.wait(&at, &duration));
    let w = waiter.clone();
    engine.register_fn("wait_until", move |at: Call, closure: FnPtr, timeout: Dynamic| {
        w.until_true(&at, &closure, &timeout)
    });
    engine.register_fn("wait_until", move |at: Call, text: &str, timeout: Dynamic| {
        waiter.until_holds(&at, text, &timeout)
    });
    engine.register_fn("wait_until", |_: bool, _: Dynamic| -> Done {
        Err("this condition is worked out only once; put || before it, to make it a closure".into())
    });
    engine.register_fn("now", || now().as_secs_f64());
    engine.register_fn("now_ns", || i64::try_from(now().as_nanos()).unwrap_or(i64::MAX));
    // In place of Rhai's own, which would block where nothing can interrupt it.
    const NO_SLEEP: &str = "sleep would let no simulated time pass; use wait(\"10ms\")";
    engine.register_fn("sleep", |_: i64| -> Done { Err(NO_SLEEP.into()) });
    engine.register_fn("sleep", |_: f64| -> Done { Err(NO_SLEEP.into()) });
}
