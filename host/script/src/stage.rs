//! What a script's functions share: the session, and what the script has done so far.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flatsat_control::Session;
use flatsat_expr::Condition;
use flatsat_kernel::{Ending, FieldRef, Rejection, Time};
use foldhash::HashMap;
use rhai::{Dynamic, EvalAltResult, Position};

use crate::Surroundings;
use crate::limits::{MAX_OPERATIONS, MAX_PRINTED_LINES, shortened};

pub type Done<T = ()> = Result<T, Box<EvalAltResult>>;

/// How many of the fields behind a failed condition are shown.
const SHOWN_FIELDS: usize = 8;
const KEPT_CONDITIONS: usize = 256;
const KEPT_OUTPUT_BYTES: usize = 1 << 20;

/// Hides the session's lifetime.
trait Lender {
    fn lend(&mut self, borrower: &mut dyn FnMut(&mut Session));
}

impl Lender for Session<'_> {
    fn lend(&mut self, borrower: &mut dyn FnMut(&mut Session)) {
        borrower(self);
    }
}

// Rhai's functions must be 'static, so they cannot capture the session, which borrows its kernel.
scoped_tls_hkt::scoped_thread_local!(static mut SESSION: for<'a> &'a mut (dyn Lender + 'a));

pub fn lending<T>(session: &mut Session, script: impl FnOnce() -> T) -> T {
    SESSION.set(session, script)
}

/// `work` must not call back into the script, or into this.
#[inline]
pub fn session<T>(work: impl FnOnce(&mut Session) -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    SESSION.with(|lender| lender.lend(&mut |session| result = work.take().map(|work| work(session))));
    result.expect("a lender calls its borrower once")
}

/// Why a script was stopped. No `catch` undoes it.
pub struct Stop {
    /// Whether the bench did not do what the script expects, rather than the script going wrong.
    pub is_failure: bool,
    pub cause: String,
    pub position: Position,
}

pub struct Stage {
    pub surroundings: Surroundings,
    pub is_overdue: Arc<AtomicBool>,
    pub stop: OnceCell<Stop>,
    pub checks: Cell<u64>,
    /// Since the clock last advanced.
    pub operations: Cell<u64>,
    pub waits: Cell<u64>,
    printed: Cell<u64>,
    pub output: RefCell<String>,
    fields: RefCell<HashMap<String, FieldRef>>,
    conditions: RefCell<HashMap<String, Rc<Condition>>>,
    /// The fields read since the latest check or wait.
    pub read: RefCell<Vec<FieldRef>>,
}

impl Stage {
    pub fn new(surroundings: Surroundings) -> Self {
        Self {
            surroundings,
            is_overdue: Arc::default(),
            stop: OnceCell::new(),
            checks: Cell::new(0),
            operations: Cell::new(0),
            waits: Cell::new(0),
            printed: Cell::new(0),
            output: RefCell::default(),
            fields: RefCell::default(),
            conditions: RefCell::default(),
            read: RefCell::default(),
        }
    }

    #[cold]
    fn halt(&self, is_failure: bool, position: Position, cause: impl Display) -> Box<EvalAltResult> {
        self.stop.get_or_init(|| Stop { is_failure, cause: cause.to_string(), position });
        EvalAltResult::ErrorTerminated(Dynamic::UNIT, position).into()
    }

    pub fn fail(&self, position: Position, cause: impl Display) -> Box<EvalAltResult> {
        self.halt(true, position, cause)
    }

    pub fn abandon(&self, position: Position, cause: impl Display) -> Box<EvalAltResult> {
        self.halt(false, position, cause)
    }

    pub fn ended(&self, position: Position, ending: Ending) -> Box<EvalAltResult> {
        let why = match ending {
            Ending::Interrupted => return self.abandon(position, "interrupted"),
            Ending::Failed(failure) => {
                return self.fail(position, format!("the run failed: {}", failure.cause));
            }
            Ending::Duration => "its duration is over (--for sets another)".into(),
            Ending::Stopped(reason) | Ending::Abandoned(reason) => format!("stopped by {reason}"),
            Ending::Idle => "no event is left".into(),
        };
        self.fail(position, format!("the bench ended before the script did: {why}"))
    }

    /// A script may catch a refusal, but not a failure of the run.
    pub fn rejected(&self, position: Position, rejection: impl Into<Rejection>) -> Box<EvalAltResult> {
        match rejection.into() {
            Rejection::Refused(cause) => cause.into(),
            Rejection::Failed(failure) => self.ended(position, Ending::Failed(failure)),
        }
    }

    /// Counts operations, and refuses if the script must stop.
    #[inline]
    pub fn spend(&self, operations: u64, position: Position) -> Done {
        self.operations.set(self.operations.get() + operations);
        let goes_on = self.operations.get() <= MAX_OPERATIONS
            && self.stop.get().is_none()
            && !self.is_overdue.load(Ordering::Relaxed)
            && !self.surroundings.interruption.is_requested();
        if goes_on { Ok(()) } else { Err(self.cut_short(position)) }
    }

    #[cold]
    fn cut_short(&self, position: Position) -> Box<EvalAltResult> {
        let cause = if self.surroundings.interruption.is_requested() {
            "interrupted".into()
        } else if self.is_overdue.load(Ordering::Relaxed) {
            let timeout = self.surroundings.timeout;
            format!("still running after {timeout:?} of real time: an endless loop? --timeout allows more")
        } else {
            format!(
                "{MAX_OPERATIONS} operations without simulated time passing: an endless loop without a wait?"
            )
        };
        self.abandon(position, cause)
    }

    pub fn print(&self, text: &str) {
        self.printed.set(self.printed.get() + 1);
        if self.printed.get() > MAX_PRINTED_LINES {
            // The script stops at its next operation.
            let _ = self.abandon(
                Position::NONE,
                format!("more than {MAX_PRINTED_LINES} lines printed: an endless loop?"),
            );
            return;
        }
        let (text, mut output) = (shortened(text), self.output.borrow_mut());
        if output.len() < KEPT_OUTPUT_BYTES {
            *output += &format!("{}: {text}\n", now());
        }
        if let Err(failure) = session(|session| session.announce("script", &text)) {
            let _ = self.rejected(Position::NONE, failure);
        }
    }

    pub fn field(&self, session: &Session, path: &str) -> Done<FieldRef> {
        let mut fields = self.fields.borrow_mut();
        if let Some(&field) = fields.get(path) {
            return Ok(field);
        }
        Ok(*fields.entry(path.into()).or_insert(session.field(path)?))
    }

    /// Parses a condition once, and notes its fields as read.
    pub fn condition(&self, session: &Session, text: &str) -> Done<Rc<Condition>> {
        let mut conditions = self.conditions.borrow_mut();
        if !conditions.contains_key(text) {
            let parsed = Condition::new(text, session.kernel())
                .map_err(|error| format!("in the condition {:?}, {error}", shortened(text)))?;
            if conditions.len() == KEPT_CONDITIONS {
                conditions.clear();
            }
            conditions.insert(text.into(), parsed.into());
        }
        let condition = &conditions[text];
        self.read.borrow_mut().clear();
        condition.fields().iter().for_each(|&field| self.note_read(field));
        Ok(condition.clone())
    }

    pub fn note_read(&self, field: FieldRef) {
        let mut read = self.read.borrow_mut();
        if !read.contains(&field) {
            if read.len() == SHOWN_FIELDS {
                read.remove(0);
            }
            read.push(field);
        }
    }

    /// `, with a = 1, b = 2`, for the fields that were read last.
    pub fn evidence(&self) -> String {
        let shown = |&field: &FieldRef| {
            session(|session| {
                let value = shortened(&session.get(field).ok()?.to_string());
                Some(format!("{} = {value}", session.kernel().path_of(field)))
            })
        };
        let values: Vec<_> = self.read.borrow().iter().filter_map(shown).collect();
        if values.is_empty() { String::new() } else { format!(", with {}", values.join(", ")) }
    }

    pub fn count_check(&self) {
        self.checks.set(self.checks.get() + 1);
    }
}

pub fn now() -> Time {
    session(|session| session.now())
}
