//! Compiling a script, running it, and saying how that went.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use flatsat_bench::Source;
use flatsat_control::Session;
use flatsat_kernel::{Interruption, Time};
use rhai::{AST, Dynamic, Engine, EvalAltResult, Position, Token};

use crate::limits::{self, shortened};
use crate::stage::{Stage, lending};
use crate::{actions, checks, waiting};

pub struct Script {
    name: String,
    text: String,
    ast: AST,
}

pub struct Surroundings {
    pub interruption: Interruption,
    /// How much real time the script may take.
    pub timeout: Duration,
    /// Called on another thread, with the cause, if a model does not return. It must end the process.
    pub give_up: std::sync::Arc<dyn Fn(String) + Send + Sync>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub checks: u64,
    pub verdict: Verdict,
    /// The first megabyte or so of what the script printed.
    pub output: String,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Passed,
    /// The bench did not do what the script expects.
    Failed(Problem),
    /// The script went wrong, or was cut short.
    Error(Problem),
}

#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub file: String,
    /// Its number and its text.
    pub line: Option<(usize, String)>,
    /// The line outside all functions that led there.
    pub called_from: Option<usize>,
    pub time: Option<Time>,
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        self.line.iter().try_for_each(|(number, _)| write!(f, ":{number}"))?;
        self.time.iter().try_for_each(|time| write!(f, ": at {time}"))?;
        write!(f, ": {}", self.cause)?;
        self.line.iter().try_for_each(|(number, text)| write!(f, "\n{number:>7} | {text}"))?;
        self.called_from.iter().try_for_each(|number| write!(f, "\n        called from line {number}"))
    }
}

/// Rhai without `eval`. It is built without modules, so it has no `import`.
fn language() -> Engine {
    let mut engine = Engine::new();
    crate::comparisons::register(&mut engine);
    limits::apply(&mut engine);
    engine.disable_symbol("eval").set_strict_variables(true).set_fail_on_invalid_map_property(true);
    engine
}

/// Makes `call(...)` the bench's, and leaves `closure.call(...)` to Rhai.
fn claim_call(engine: &mut Engine) {
    let follows_dot = Cell::new(false);
    #[expect(deprecated, reason = "Rhai marks this as volatile, not as going away")]
    engine.on_parse_token(move |token, _, _| {
        let is_method = follows_dot.replace(matches!(token, Token::Period | Token::Elvis));
        match token {
            Token::Reserved(word) if word.as_str() == "call" && !is_method => {
                Token::Identifier(Box::new(actions::CALL.into()))
            }
            _ => token,
        }
    });
}

fn problem(name: &str, text: &str, position: Position, cause: String) -> Problem {
    let line = |number: usize| (number, shortened(text.lines().nth(number - 1).unwrap_or_default().trim()));
    Problem { file: name.into(), line: position.line().map(line), cause, ..Problem::default() }
}

/// The error itself, without the calls around it, and where it arose.
fn innermost(error: EvalAltResult, outer: Position) -> (String, Position) {
    let position = error.position().or_else(outer);
    let cause = match error {
        EvalAltResult::ErrorInFunctionCall(_, _, inner, _) => return innermost(*inner, position),
        EvalAltResult::ErrorRuntime(thrown, _) if !thrown.is_unit() => thrown.to_string(),
        EvalAltResult::ErrorStackOverflow(_) => "calls are nested too deeply: an endless recursion?".into(),
        EvalAltResult::ErrorDataTooLarge(what, _) => {
            format!("{what} too large; {}", crate::limits::ON_VALUES)
        }
        EvalAltResult::ErrorTooManyVariables(_) => {
            format!("a script has at most {} variables", crate::limits::MAX_VARIABLES)
        }
        mut error => error.clear_position().to_string().replace(actions::CALL, "call"),
    };
    (shortened(&cause), position)
}

impl Script {
    pub fn compile(Source { name, text, .. }: Source) -> Result<Self, Problem> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut engine = language();
        claim_call(&mut engine);
        match engine.compile(&text) {
            Ok(ast) => Ok(Self { name, text, ast }),
            Err(error) => {
                Err(problem(&name, &text, error.position(), shortened(&error.err_type().to_string())))
            }
        }
    }

    /// Runs to the script's end or its first failure. The caller finishes the session.
    pub fn run(&self, session: &mut Session, surroundings: Surroundings) -> Outcome {
        let stage = Rc::new(Stage::new(surroundings));
        let _watched_while_held = watch_the_clock(&stage, session);
        let engine = engine_for(&stage);
        let result = lending(session, || engine.run_ast(&self.ast));

        let outermost = result.as_ref().err().map_or(Position::NONE, |error| error.position());
        let error = result.err().map(|error| innermost(*error, Position::NONE));
        let describe = |cause, position: Position| Problem {
            time: Some(session.kernel().failure().map_or(session.now(), |failure| failure.time)),
            called_from: outermost.line().filter(|&line| Some(line) != position.line()),
            ..problem(&self.name, &self.text, position, cause)
        };
        let verdict = match (stage.stop.get(), error) {
            (Some(stop), error) => {
                let position = stop.position.or_else(error.map_or(Position::NONE, |(_, position)| position));
                let problem = describe(stop.cause.clone(), position);
                if stop.is_failure { Verdict::Failed(problem) } else { Verdict::Error(problem) }
            }
            (None, Some((cause, position))) => Verdict::Error(describe(cause, position)),
            (None, None) if stage.checks.get() == 0 => Verdict::Failed(describe(
                "the script checks nothing: it reached no expect, expect_eq, expect_near or wait_until"
                    .into(),
                Position::NONE,
            )),
            (None, None) => Verdict::Passed,
        };
        Outcome { checks: stage.checks.get(), verdict, output: stage.output.take() }
    }
}

fn engine_for(stage: &Rc<Stage>) -> Engine {
    let mut engine = language();
    actions::register(&mut engine, stage);
    checks::register(&mut engine, stage);
    waiting::register(&mut engine, stage);
    let s = stage.clone();
    engine.on_progress(move |_| s.spend(1, Position::NONE).err().map(|_| Dynamic::UNIT));
    let s = stage.clone();
    engine.on_print(move |text| s.print(text));
    let s = stage.clone();
    engine.on_debug(move |text, _, _| s.print(text));
    engine
}

const GRACE: std::time::Duration = std::time::Duration::from_secs(5);

/// Marks the script as overdue after its time-out, unless the result is dropped first.
fn watch_the_clock(stage: &Stage, session: &Session) -> mpsc::Sender<()> {
    let (give_up, (held, dropped)) = (stage.surroundings.give_up.clone(), mpsc::channel());
    let (timeout, is_overdue, waker) =
        (stage.surroundings.timeout, stage.is_overdue.clone(), session.waker());
    std::thread::spawn(move || {
        if dropped.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            is_overdue.store(true, Ordering::Relaxed);
            waker.wake();
            // Only ending the process gets the better of a handler that never returns.
            if dropped.recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout) {
                give_up(format!("it has run for over {timeout:?}, and a model does not return"));
            }
        }
    });
    held
}
