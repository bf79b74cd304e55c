//! Terminals whose protocol engines run on a board that follows simulated time.

use flatsat_core::mil1553::{Cut, Errand, Handled, Standing};
use flatsat_kernel::{Context, Fault, Publisher, Time};
use flatsat_simfe_hal::messages::{Report, Request};

use super::feed::Feed;
use super::interface::BoardHandle;
use crate::TerminalSpec;
use crate::stations::Members;

struct Engine {
    feed: Feed,
    /// The end of the last burst that it heard.
    heard_until: Time,
    /// Its `Handled` reports. A board closes all its terminals' messages at once, but models must hear of
    /// them in the bus's order.
    finished: Vec<Report>,
}

pub(crate) struct LockStep {
    pub name: String,
    /// Where the last burst heard cut an earlier reply short. Only a probe's bursts overlap a reply.
    pub cut: Option<Cut>,
    handle: BoardHandle,
    /// By address.
    engines: [Option<Engine>; 31],
    /// Requests that need no answer, and go with the next that does.
    unsent: Vec<Request>,
    /// Counted, as for any terminal, when the message ends.
    underruns: u64,
}

impl LockStep {
    pub fn new(name: &str, publisher: &mut Publisher) -> Self {
        let handle = BoardHandle::new(name, publisher);
        Self {
            name: name.into(),
            cut: None,
            handle,
            engines: Default::default(),
            unsent: Vec::new(),
            underruns: 0,
        }
    }

    pub fn attach(&mut self, spec: &TerminalSpec) {
        let feed = Feed::new(spec, false, &mut self.unsent);
        self.engines[usize::from(spec.config.address)] =
            Some(Engine { feed, heard_until: Time::ZERO, finished: Vec::new() });
    }

    pub fn has(&self, address: u8) -> bool {
        self.engines[usize::from(address)].is_some()
    }

    pub fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.unsent.push(Request::Start);
        self.exchange(cx).map(drop)
    }

    /// Passes on every terminal's orders.
    pub fn sweep(&mut self, members: &Members, cx: &mut Context) -> Result<(), Fault> {
        (0..31).try_for_each(|address| self.take_orders(address, members, cx))?;
        if self.unsent.is_empty() { Ok(()) } else { self.exchange(cx).map(drop) }
    }

    pub fn run(
        &mut self,
        address: u8,
        errand: Errand,
        members: &mut Members,
        cx: &mut Context,
    ) -> Result<Standing, Fault> {
        let mut standing = Standing::default();
        match errand {
            Errand::Hear { burst, reply, is_addressed } => {
                if is_addressed {
                    self.take_orders(address, members, cx)?;
                }
                self.engine(address)?.heard_until = burst.end();
                self.unsent.push(Request::Hear { address, burst: burst.clone() });
                let Some(Report::Heard { reply: planned, deadline, cut, .. }) = self.exchange(cx)? else {
                    return Err(self.out_of_step());
                };
                self.cut = cut.map(|(bus, at)| Cut { bus, at });
                standing = Standing { replies: planned.is_some(), deadline };
                if let Some(planned) = planned {
                    *reply = planned;
                }
            }
            // The bus asks only once the deadline has come, so the message is over.
            Errand::Advance(now) if self.engine(address)?.finished.is_empty() => {
                self.unsent.push(Request::Advance(now));
                self.exchange(cx)?;
            }
            Errand::Advance(_) => {}
            Errand::ReplyEnds(at) => {
                self.unsent.push(Request::ReplyEnds { address, at });
                standing.deadline = Some(at.max(self.engine(address)?.heard_until));
            }
        }
        for report in std::mem::take(&mut self.engine(address)?.finished) {
            if let Report::Handled { command, bus, rt_to_rt, verdict, data, .. } = report {
                members.underruns += std::mem::take(&mut self.underruns);
                members.tell_terminal(cx, address, &Handled { command, bus, rt_to_rt, verdict, data: &data });
            }
        }
        Ok(standing)
    }

    fn take_orders(&mut self, address: u8, members: &Members, cx: &mut Context) -> Result<(), Fault> {
        match (&mut self.engines[usize::from(address)], members.terminal(address)) {
            (Some(engine), Some(link)) => engine.feed.take_orders(link, cx, &mut self.unsent),
            _ => Ok(()),
        }
    }

    /// Sends all that is unsent, and gives the answer to a `Hear`.
    fn exchange(&mut self, cx: &mut Context) -> Result<Option<Report>, Fault> {
        let reports = self.handle.exchange(cx, &self.unsent)?;
        self.unsent.clear();
        let mut heard = None;
        for report in reports {
            match report {
                Report::Handled { address, .. } => self.engine(address)?.finished.push(report),
                Report::Heard { .. } => heard = Some(report),
                Report::Underruns(count) => self.underruns += u64::from(count),
                _ => {}
            }
        }
        Ok(heard)
    }

    fn engine(&mut self, address: u8) -> Result<&mut Engine, Fault> {
        let engine = self.engines.get_mut(usize::from(address)).and_then(Option::as_mut);
        engine.ok_or_else(|| Fault::new(format_args!("the board {} has no terminal {address}", self.name)))
    }

    fn out_of_step(&self) -> Fault {
        Fault::new(format_args!("the board {} did not say what its terminal made of a burst", self.name))
    }
}
