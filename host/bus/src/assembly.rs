//! Puts a bus together from the models and boards that plug into it.

use flatsat_bench::{Attachment, SettingError, check_range};
use flatsat_core::mil1553::{Controller, ControllerConfig, FaultRule, Monitor, timing};
use flatsat_kernel::{Publisher, Time};

use crate::board::interface::BoardSpec;
use crate::board::{LockStep, Seat, Seating, Wire};
use crate::direct::Direct;
use crate::port::{Link, Role};
use crate::raw::Player;
use crate::stations::{Engines, Members, Stations};
use crate::terminal::SLOWEST_RESPONSE;
use crate::{ControllerSpec, TerminalSpec};

pub(crate) struct Assembly<'a> {
    pub engines: Engines,
    pub stations: Stations,
    pub seating: Seating<'a>,
    pub timeout: Time,
}

/// The model's side has made the same checks, and has named the key.
fn impossible(model: &str) -> SettingError {
    SettingError::in_model(model, "", "its port asks for what no bus can do")
}

impl<'a> Assembly<'a> {
    pub fn new(
        attachments: &[Attachment<'a>],
        timeout: Option<Time>,
        publisher: &mut Publisher,
    ) -> Result<Self, SettingError> {
        let (mut seating, mut terminals, mut controllers) = (Seating::default(), Vec::new(), Vec::new());
        let mut sources = Vec::new();
        for attachment in attachments {
            match BoardSpec::from_port(attachment.settings) {
                Some(spec) => seating.add_board(attachment, spec)?,
                None => match Role::of(attachment)? {
                    Role::Terminal(spec) => terminals.push((attachment, spec)),
                    Role::Controller(spec) => controllers.push((attachment, spec)),
                    Role::Raw {} => sources.push(attachment),
                },
            }
        }
        let usual = controllers.first().and_then(|(_, spec)| spec.direct);
        let timeout = timeout.or(usual).unwrap_or(timing::NO_RESPONSE_TIMEOUT);
        check_range("timeout", timeout, timing::NO_RESPONSE_TIMEOUT..=SLOWEST_RESPONSE)?;
        let stations = Stations {
            members: Members::default(),
            lock_step: seating.lock_step.iter().map(|board| LockStep::new(board.name, publisher)).collect(),
            wire: seating.real_time.as_ref().map(|board| Box::new(Wire::new(board, publisher))),
            direct: None,
            player: None,
        };
        let engines = Engines::new(Controller::new(ControllerConfig::default()), Monitor::new(timeout));
        let mut assembly = Self { engines, stations, seating, timeout };
        for (attachment, spec) in terminals {
            assembly.add_terminal(attachment, &spec, publisher)?;
        }
        for (attachment, spec) in controllers {
            let is_direct = spec.direct.is_some();
            assembly.add_controller(attachment, spec, publisher)?;
            assembly.stations.direct =
                is_direct.then(|| Box::new(Direct::new(timeout, assembly.seating.reach())));
        }
        for attachment in sources {
            assembly.add_player(attachment, publisher)?;
        }
        assembly.engines.elsewhere = assembly.seating.elsewhere();
        Ok(assembly)
    }

    fn add_terminal(
        &mut self,
        attachment: &Attachment<'a>,
        spec: &TerminalSpec,
        publisher: &mut Publisher,
    ) -> Result<(), SettingError> {
        let (model, address) = (attachment.model, spec.config.address);
        let terminal = spec.build().map_err(|_| impossible(model))?;
        let place = &mut self.stations.members.terminals[usize::from(address)];
        if let Some((other, _)) = place {
            let cause =
                format!("{} already has address {address} on the bus {:?}", other.model, publisher.name());
            return Err(SettingError::in_model(model, "address", cause));
        }
        *place = Some((Link::new(model, publisher), spec.interest()));
        let attached = match (self.seating.seat_terminal(attachment, spec)?, &mut self.stations.wire) {
            (Seat::LockStep(rank), _) => {
                self.stations.lock_step[rank].attach(spec);
                self.engines.terminals.attach_distant(address)
            }
            (Seat::Wire, Some(wire)) => {
                wire.attach(spec, terminal, attachment.real);
                Ok(())
            }
            _ => self.engines.terminals.attach(terminal),
        };
        attached.map_err(|error| SettingError::in_model(model, "address", error))
    }

    fn check_no_controller(&self, model: &str, publisher: &Publisher) -> Result<(), SettingError> {
        let controller = self.stations.members.controller.as_ref().map(|(link, _)| link.model.as_str());
        let Some(other) = controller.or(self.stations.player.as_deref().map(Player::model)) else {
            return Ok(());
        };
        let cause = format!("{other} is already the controller of the bus {:?}", publisher.name());
        Err(SettingError::in_model(model, "bus", cause))
    }

    /// Call it after all terminals are seated: it stands in at every other address.
    fn add_player(&mut self, attachment: &Attachment, publisher: &mut Publisher) -> Result<(), SettingError> {
        let model = attachment.model;
        self.check_no_controller(model, publisher)?;
        // To a board it is a controller that gives each message whole.
        let direct = ControllerSpec { direct: Some(self.timeout), ..ControllerSpec::default() };
        self.seating.seat_controller(attachment, &direct)?;
        for address in (0..31).filter(|&address| self.stations.members.terminal(address).is_none()) {
            self.engines.terminals.attach_distant(address).map_err(|_| impossible(model))?;
        }
        self.stations.player = Some(Box::new(Player::new(model, self.seating.reach(), publisher)));
        Ok(())
    }

    fn add_controller(
        &mut self,
        attachment: &Attachment,
        spec: ControllerSpec,
        publisher: &mut Publisher,
    ) -> Result<(), SettingError> {
        let model = attachment.model;
        self.check_no_controller(model, publisher)?;
        let controller = spec.build().map_err(|_| impossible(model))?;
        if let Some(event) = spec.wake_event(model) {
            publisher.subscribes(&event);
        }
        self.stations.members.controller = Some((Link::new(model, publisher), spec.interest()));
        match (self.seating.seat_controller(attachment, &spec)?, &mut self.stations.wire) {
            (true, Some(wire)) => wire.overhear(spec.messages),
            _ => self.engines.controller = controller,
        }
        Ok(())
    }

    /// Says whether the rule is on a board's wire too, where its strikes are not counted.
    pub fn add_fault(&mut self, rule: FaultRule, may_be_real: bool) -> Result<bool, SettingError> {
        let on_wire = self.seating.reach().map_or(Ok(false), |reach| reach.place_fault(&rule, may_be_real));
        let on_wire = on_wire.map_err(|cause| SettingError::new("", cause))?;
        if let Some(wire) = self.stations.wire.as_mut().filter(|_| on_wire) {
            wire.add_fault(rule);
        }
        self.engines.add_fault(rule).map_err(|error| SettingError::new("", error))?;
        Ok(on_wire)
    }
}
