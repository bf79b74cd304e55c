//! The models on a bus, and what passes between them and the protocol engines.

use flatsat_bench::{Attachment, SettingError};
use flatsat_core::mil1553::{Bus, Controller, ControllerConfig, Handled, Monitor, Observer, Outcome, Record};
use flatsat_core::storage::Growing;
use flatsat_kernel::{Context, Fault, Publisher, ValueRef};

use crate::port::{Link, Role};
use crate::terminal::{Interest, Memory};
use crate::trace::append_record;
use crate::{controller, terminal};

pub(crate) type Engines = Bus<Growing, Growing, Memory>;

#[derive(Default)]
pub(crate) struct Stations {
    /// With whether it hears of each message's success.
    controller: Option<(Link, Vec<bool>)>,
    /// By address.
    terminals: [Option<(Link, Interest)>; 31],
    scratch: Vec<u16>,
}

impl Stations {
    pub fn attach(
        attachments: &[Attachment],
        monitor: Monitor,
        publisher: &mut Publisher,
    ) -> Result<(Self, Engines), SettingError> {
        let mut stations = Self::default();
        let mut engines = Engines::new(Controller::new(ControllerConfig::default()), monitor);
        let bus = publisher.name().to_owned();
        for attachment in attachments {
            let model = attachment.model;
            // The model's side has made the same checks, and has named the key.
            let in_model = |_| SettingError::in_model(model, "", "its port asks for what no bus can do");
            let link = Link::new(model, publisher);
            match Role::of(attachment)? {
                Role::Terminal(spec) => {
                    let (terminal, address) = (spec.build().map_err(in_model)?, spec.config.address);
                    let place = &mut stations.terminals[usize::from(address)];
                    if let Some((other, _)) = place {
                        let cause =
                            format!("{} already has address {address} on the bus {bus:?}", other.model);
                        return Err(SettingError::in_model(model, "address", cause));
                    }
                    engines
                        .terminals
                        .attach(terminal)
                        .map_err(|e| SettingError::in_model(model, "address", e))?;
                    *place = Some((link, spec.interest()));
                }
                Role::Controller(spec) => {
                    if let Some((other, _)) = &stations.controller {
                        let cause = format!("{} is already the controller of the bus {bus:?}", other.model);
                        return Err(SettingError::in_model(model, "bus", cause));
                    }
                    engines.controller = spec.build().map_err(in_model)?;
                    if let Some(event) = spec.wake_event(model) {
                        publisher.subscribes(&event);
                    }
                    stations.controller = Some((link, spec.interest()));
                }
            }
        }
        Ok((stations, engines))
    }

    pub fn controller_name(&self) -> &str {
        self.controller.as_ref().map_or("", |(link, _)| &link.model)
    }

    /// Carries out the controller's orders, unless a message is under way. Returns whether it did.
    #[inline]
    pub fn update_controller(&mut self, engines: &mut Engines, cx: &mut Context) -> Result<bool, Fault> {
        match &self.controller {
            Some((link, _)) if engines.is_quiet() && !engines.controller.is_retrying() => {
                let now = cx.now();
                link.obey(cx, &mut self.scratch, |order| {
                    controller::obey(&mut engines.controller, now, order)
                })?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Carries out every terminal's orders, so that those of one that is never addressed do not pile up.
    pub fn update_terminals(&mut self, engines: &mut Engines, cx: &mut Context) -> Result<(), Fault> {
        (0..31).try_for_each(|address| match engines.terminals.subsystem(address) {
            Some(memory) => self.update_terminal(address, memory, cx),
            None => Ok(()),
        })
    }

    #[inline]
    fn update_terminal(&mut self, address: u8, memory: &mut Memory, cx: &mut Context) -> Result<(), Fault> {
        let Some((link, _)) = &self.terminals[usize::from(address)] else { return Ok(()) };
        link.obey(cx, &mut self.scratch, |order| terminal::obey(memory, order))
    }
}

/// The stations during one step of the engines.
pub(crate) struct Relay<'a, 'k> {
    pub stations: &'a mut Stations,
    pub cx: &'a mut Context<'k>,
    pub underruns: &'a mut u64,
    pub outcome: Result<(), Fault>,
}

impl Observer<Memory> for Relay<'_, '_> {
    #[inline]
    fn before_command(&mut self, address: u8, memory: &mut Memory) {
        if let Err(fault) = self.stations.update_terminal(address, memory, self.cx) {
            self.outcome = Err(fault);
        }
    }

    #[inline]
    fn terminal_finished(&mut self, address: u8, memory: &mut Memory, message: &Handled) {
        *self.underruns += u64::from(std::mem::take(&mut memory.underruns));
        let Stations { terminals, scratch, .. } = self.stations;
        if let Some((link, interest)) = &terminals[usize::from(address)]
            && interest.notice(message, scratch)
        {
            self.cx.raise(link.service, ValueRef::Words(scratch));
        }
    }

    #[inline]
    fn controller_finished(&mut self, outcome: &Outcome) {
        let Stations { controller, scratch, .. } = self.stations;
        if let Some((link, heard)) = controller
            && (!outcome.succeeded || heard[outcome.tag as usize])
        {
            controller::notice(outcome, scratch);
            self.cx.raise(link.service, ValueRef::Words(scratch));
        }
    }

    #[inline]
    fn record(&mut self, record: &Record) {
        if self.cx.is_traced() {
            let trace = &mut self.stations.scratch;
            trace.clear();
            append_record(trace, record);
            self.cx.trace(trace);
        }
    }
}
