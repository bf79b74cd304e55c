//! The run's side of the service: it runs or holds, and does clients' jobs between instants.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::mpsc::Receiver;

use flatsat_expr::Condition;
use flatsat_kernel::{Ending, FieldRef, Kernel, Pause, Time};
use flatsat_properties::Judge;
use flatsat_proto::control::{self as proto, Outcome, State};
use flatsat_simnet::{Network, Step};
use tokio::sync::oneshot;
use tonic::Status;

use super::feeds::Feeds;
use super::wire;
use crate::{Debugger, Seat, Session};

pub type Job = Box<dyn FnOnce(&mut Desk) + Send>;
pub type Reply<T> = oneshot::Sender<Result<T, Status>>;

/// How far a client has asked the bench to run.
pub struct Goal {
    pub time: Time,
    pub until: Until,
}

pub enum Until {
    Time,
    Instants(u64),
    Condition(Condition),
}

pub enum Mode {
    Held,
    Running,
    Pursuing(Goal, Reply<proto::Status>),
    /// Unless the run has its own ending already.
    Over(Ending),
}

/// When the run waits for its clients.
#[derive(Clone, Copy)]
pub struct Holding {
    pub at_start: bool,
    /// Until a client ends it.
    pub at_end: bool,
}

/// The links to the nodes, and their names.
pub type Nodes = Option<(Network, Vec<String>)>;

/// What a display can still learn when the run is over.
pub struct Remains {
    pub view: proto::View,
    /// By path. They are kept only if a client has looked.
    pub values: HashMap<String, proto::Value>,
}

pub struct Desk<'s, 'k> {
    pub session: &'s mut Session<'k>,
    pub feeds: Feeds,
    mailbox: Receiver<Job>,
    mode: Mode,
    holds_at_end: bool,
    is_debugged: bool,
    nodes: Nodes,
    /// Every field, once a client has asked which are forced.
    fields: Option<Vec<FieldRef>>,
}

impl<'s, 'k> Desk<'s, 'k> {
    pub fn new(
        session: &'s mut Session<'k>,
        mailbox: Receiver<Job>,
        feeds: Feeds,
        nodes: Nodes,
        holding: Holding,
    ) -> Self {
        let (mode, holds_at_end) =
            (if holding.at_start { Mode::Held } else { Mode::Running }, holding.at_end);
        Self { session, feeds, mailbox, mode, holds_at_end, is_debugged: false, nodes, fields: None }
    }

    /// The debugger decides when the run goes on, and gives the clients their turns.
    pub fn work_under(&mut self, debugger: Debugger) -> Ending {
        self.is_debugged = true;
        let ending = debugger(self);
        self.is_debugged = false;
        let has_run_out =
            self.session.ending().is_some_and(|end| !matches!(end, Ending::Interrupted | Ending::Failed(_)));
        if !(self.holds_at_end && has_run_out) || matches!(self.mode, Mode::Over(_)) {
            return ending;
        }
        self.mode = Mode::Held;
        self.work()
    }

    /// Refuses what would move or copy a processor behind its debugger's back.
    pub fn check_not_debugged(&self) -> Result<(), Status> {
        match self.is_debugged {
            true => Err(Status::failed_precondition(
                "gdb steers this run: stop, step and continue it there. Meanwhile it is not stored or restored",
            )),
            false => Ok(()),
        }
    }

    fn do_jobs(&mut self) -> Result<(), Ending> {
        while let Ok(job) = self.mailbox.try_recv() {
            job(self);
            if let Mode::Over(ending) = &self.mode {
                return Err(self.session.ending().unwrap_or(ending.clone()));
            }
        }
        self.feeds.prune(self.session.runner.kernel);
        // An observer that listens only at times wakes the run to have this done.
        self.session.runner.kernel.refresh_tracing();
        Ok(())
    }

    pub fn work(&mut self) -> Ending {
        loop {
            if let Err(ending) = self.do_jobs() {
                return ending;
            }
            let pause = self
                .session
                .flush()
                .map_or_else(|failure| Pause::Ended(Ending::Failed(failure)), |()| self.go_on());
            match pause {
                Pause::Woken => {}
                Pause::Reached => self.rest(Outcome::Reached),
                Pause::Condition => self.rest(Outcome::Condition),
                Pause::Ended(ending) => {
                    let was_held = matches!(self.mode, Mode::Held);
                    self.rest(Outcome::Ended);
                    match ending {
                        // Ctrl-C at the end leaves a run that is whole. A replayed one is an end like any other.
                        Ending::Interrupted if was_held => return self.session.ending().unwrap_or(ending),
                        Ending::Failed(_) => return ending,
                        _ if !self.holds_at_end => return ending,
                        _ => {}
                    }
                }
            }
        }
    }

    fn go_on(&mut self) -> Pause {
        let session = &mut *self.session;
        match &mut self.mode {
            Mode::Held | Mode::Over(_) => session.runner.hold(),
            Mode::Running => session.advance(Time::MAX, None),
            Mode::Pursuing(_, reply) if reply.is_closed() => Pause::Reached,
            Mode::Pursuing(Goal { time, until }, _) => match until {
                Until::Time => session.advance(*time, None),
                Until::Condition(condition) => {
                    // A command may have made it true.
                    match condition.holds(session.runner.kernel) {
                        Ok(true) => Pause::Condition,
                        _ => session.advance(*time, Some(&mut |kernel: &mut Kernel| condition.holds(kernel))),
                    }
                }
                Until::Instants(left) => {
                    let mut count = |_: &mut Kernel| {
                        *left -= 1;
                        Ok(*left == 0)
                    };
                    match session.advance(*time, Some(&mut count)) {
                        Pause::Condition => Pause::Reached,
                        pause => pause,
                    }
                }
            },
        }
    }

    /// Holds the run, unless real hardware needs it to go on.
    fn rest(&mut self, outcome: Outcome) {
        let outcome = match &self.mode {
            Mode::Held => return,
            Mode::Pursuing(goal, _) if outcome == Outcome::Ended && self.session.now() >= goal.time => {
                Outcome::Reached
            }
            _ => outcome,
        };
        let may_hold = outcome == Outcome::Ended || self.session.check_simulated("be held").is_ok();
        self.switch(if may_hold { Mode::Held } else { Mode::Running }, outcome);
    }

    pub fn give_up_goal(&mut self) {
        if matches!(self.mode, Mode::Pursuing(..)) {
            self.rest(Outcome::Superseded);
        }
    }

    /// A client who waits for a goal is told the outcome.
    pub fn switch(&mut self, mode: Mode, outcome: Outcome) {
        if let Mode::Pursuing(_, reply) = std::mem::replace(&mut self.mode, mode) {
            let _ =
                reply.send(self.status().map(|status| proto::Status { outcome: outcome.into(), ..status }));
        }
    }

    pub fn status(&mut self) -> Result<proto::Status, Status> {
        self.session.runner.kernel.wait_for_nodes().map_err(wire::failed)?;
        self.feeds.mark(self.session.now());
        Ok(self.present_status())
    }

    fn present_status(&self) -> proto::Status {
        let reason = match (self.session.ending(), &self.mode) {
            (Some(ending), _) => Some(ending.to_string()),
            (None, Mode::Over(ending)) => Some(ending.to_string()),
            _ => None,
        };
        let state = match self.mode {
            _ if reason.is_some() => State::Ended,
            Mode::Held => State::Held,
            _ => State::Running,
        };
        proto::Status {
            state: state.into(),
            time: self.session.now().as_nanos(),
            end: self.session.end.map(Time::as_nanos),
            events: self.session.kernel().events(),
            speed: Some(wire::speed(self.session.runner.speed())),
            outcome: Outcome::None.into(),
            reason: reason.unwrap_or_default(),
        }
    }

    /// All but the values of fields. It changes nothing, so a run that has failed has one too.
    pub fn view(&mut self, log_after: u64, ending: Option<Ending>) -> proto::View {
        let kernel = self.session.kernel();
        let all = || kernel.values().filter_map(|(path, _)| kernel.field(&path).ok()).collect();
        let forced = self.fields.get_or_insert_with(all).iter().filter(|&&field| kernel.is_forced(field));
        let nodes = self.nodes.iter().flat_map(|(network, names)| {
            names.iter().enumerate().map(|(node, name)| proto::Node {
                name: name.clone(),
                step: Step::UpAndDown.to_string(),
                latency: wire::nanos(network.latency_of(node)),
            })
        });
        proto::View {
            forced: forced.map(|&field| kernel.path_of(field).into()).collect(),
            status: Some(self.present_status()),
            values: Vec::new(),
            lateness: self.session.runner.lateness().map(wire::lateness),
            nodes: nodes.collect(),
            log: self.feeds.lines_after(log_after),
            verdicts: self.verdicts(ending),
        }
    }

    fn verdicts(&self, ending: Option<Ending>) -> Vec<proto::Verdict> {
        let kernel = self.session.kernel();
        let Some(judge) = kernel.overseer::<Judge>() else { return Vec::new() };
        let is_whole = ending.is_some_and(|ending| ending.is_whole());
        let verdicts: Vec<_> = match is_whole && !self.session.is_continued {
            true => judge.if_ended(kernel).map(Some).collect(),
            false => judge.decided().collect(),
        };
        (judge.properties().iter().zip(verdicts))
            .map(|(property, verdict)| proto::Verdict {
                property: property.name.clone(),
                holds: verdict.map(|verdict| verdict.holds),
                text: verdict.map_or("open".into(), |verdict| verdict.to_string()),
            })
            .collect()
    }

    /// Also says whether there were subscribers.
    pub fn close(mut self, ending: &Ending) -> (Remains, bool) {
        // This sends the last samples. The kernel keeps a failure.
        let _ = self.status();
        let (state, reason) = (State::Ended.into(), ending.to_string());
        let status = Some(proto::Status { state, reason, ..self.present_status() });
        let values = self.session.kernel().values().take_while(|_| self.fields.is_some());
        let values = values.map(|(path, value)| (path, wire::encode(value))).collect();
        (
            Remains { view: proto::View { status, ..self.view(0, Some(ending.clone())) }, values },
            self.feeds.close(self.session.runner.kernel),
        )
    }
}

impl<'k> Seat<'k> for Desk<'_, 'k> {
    fn give_turn(&mut self, is_halted: bool) -> Result<(), Ending> {
        self.mode = if is_halted { Mode::Held } else { Mode::Running };
        self.do_jobs()?;
        self.session.flush().map_err(Ending::Failed)
    }
}

impl<'k> Deref for Desk<'_, 'k> {
    type Target = Session<'k>;

    fn deref(&self) -> &Session<'k> {
        self.session
    }
}

impl DerefMut for Desk<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.session
    }
}
