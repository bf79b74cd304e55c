//! A tester's lead to one terminal of a running bench, in place of the bench's controller.
//!
//! The bus carries one message at a time, but a tester also overlaps and interrupts them. So its bursts go
//! straight to the terminal's engine, and the bus's faults, cuts and other terminals play no part.

mod engine;
mod real_time;

use flatsat_bench::Bench;
use flatsat_core::mil1553::validation::Replies;
use flatsat_core::mil1553::{Burst, Controller, ControllerConfig};
use flatsat_kernel::{Context, Ending, Fault, Pause, Runner, Time};

use self::engine::{Engine, Local};
use self::real_time::RealTime;
use crate::model::BusModel;
use crate::port::{Link, Role};
use crate::{BUSES, TerminalSpec};

/// A terminal of a bench, as its model declares it.
#[derive(Clone, Debug)]
pub struct Plug {
    pub model: String,
    pub bus: String,
    pub spec: TerminalSpec,
    /// Places in the shop.
    bus_place: usize,
    /// That of a controller which cannot merely be unplugged.
    controller_place: Option<usize>,
}

impl Plug {
    pub fn all_of(bench: &Bench) -> Vec<Self> {
        let (shop, mut plugs) = (bench.kernel.shop(), Vec::new());
        for bus_place in bench.places(BUSES.section) {
            let (bus, mut terminals, mut controller_place) = (&shop[bus_place].name, Vec::new(), None);
            for (place, model) in shop.iter().enumerate() {
                let ports = model.ports.iter().filter(|port| port.section == BUSES.section);
                for port in ports.filter(|port| port.target.as_ref().is_none_or(|target| target == bus)) {
                    match serde_json::from_str(&port.settings) {
                        Ok(Role::Terminal(spec)) => terminals.push((model.name.clone(), spec)),
                        Ok(Role::Raw {}) => controller_place = Some(place),
                        Ok(_) if model.works_ahead || model.stops => controller_place = Some(place),
                        _ => {}
                    }
                }
            }
            let plug = |(model, spec)| Self { model, bus: bus.clone(), spec, bus_place, controller_place };
            plugs.extend(terminals.into_iter().map(plug));
        }
        plugs
    }

    /// Call it before the run. A controller that is a processor or a replay, or may end the run, is not started. Any
    /// other is only unplugged, so that the timeline can still call it.
    pub fn leave_controller_out(&self, bench: &mut Bench) {
        if let Some(place) = self.controller_place {
            bench.kernel.leave_out(place, false);
        }
    }
}

/// Why a stimulus was not given.
#[derive(Clone, Debug)]
pub enum Hindrance {
    Unable(String),
    Ended(Ending),
}

/// Where the terminal's protocol engine runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Server,
    LockStep,
    Wire { is_real: bool },
}

/// The running bench, and the way into its bus.
struct Lead<'k> {
    runner: Runner<'k>,
    bus_place: usize,
}

impl Lead<'_> {
    fn run_until(&mut self, time: Time) -> Result<(), Hindrance> {
        loop {
            match self.runner.advance(time, None) {
                Pause::Ended(ending) => return Err(Hindrance::Ended(ending)),
                Pause::Reached => return Ok(()),
                _ => {}
            }
        }
    }

    fn visit<R>(
        &mut self,
        work: impl FnOnce(&mut BusModel, &mut Context) -> Result<R, Fault>,
    ) -> Result<R, Hindrance> {
        let kernel = &mut self.runner.kernel;
        let cause = match kernel.with_model(self.bus_place, work) {
            Ok(Some(Ok(result))) => return Ok(result),
            Ok(Some(Err(fault))) => fault.to_string(),
            Ok(None) => "the bus is absent".into(),
            Err(failure) => return Err(Hindrance::Ended(Ending::Failed(failure))),
        };
        let failure = kernel.give_up(cause.clone()).err();
        Err(failure.map_or(Hindrance::Unable(cause), |failure| Hindrance::Ended(Ending::Failed(failure))))
    }
}

enum Path {
    Bursts(Engine),
    Messages(RealTime),
}

pub struct Probe<'k> {
    lead: Lead<'k>,
    path: Path,
    site: Site,
    /// The bench's own, whose orders are thrown away.
    controller: Option<Link>,
    exchanges: u64,
}

impl<'k> Probe<'k> {
    /// Takes the bus over, before the run's first event. `is_armed` if it may transmit on a real wire.
    pub fn new(runner: Runner<'k>, plug: &Plug, is_armed: bool) -> Result<Self, Hindrance> {
        let (mut lead, address) = (Lead { runner, bus_place: plug.bus_place }, plug.spec.config.address);
        let (path, site, controller) = lead.visit(|bus, _| {
            let (engines, stations, reach) = bus.parts();
            engines.controller = Controller::new(ControllerConfig::default());
            let controller = stations.members.controller.take().map(|(link, _)| link);
            let board = stations.lock_step.iter().position(|board| board.has(address));
            let wire = stations.wire.as_deref().zip(reach).filter(|(wire, _)| wire.has(address));
            Ok(match (board, wire) {
                (Some(rank), _) => {
                    let engine = Engine::Distant { rank, address, deadline: None };
                    (Path::Bursts(engine), Site::LockStep, controller)
                }
                (_, Some((wire, reach))) => {
                    let path = Path::Messages(RealTime::new(wire, reach, address, is_armed));
                    (path, Site::Wire { is_real: wire.is_real() }, controller)
                }
                _ => {
                    let local = Local::take(&plug.spec, &mut stations.members)?;
                    (Path::Bursts(Engine::Local(Box::new(local))), Site::Server, controller)
                }
            })
        })?;
        Ok(Self { lead, path, site, controller, exchanges: 0 })
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn runner(&mut self) -> &mut Runner<'k> {
        &mut self.lead.runner
    }

    pub fn into_runner(self) -> Runner<'k> {
        self.lead.runner
    }

    /// Lets the bench run until the tester's clock shows `time`.
    pub fn wait_until(&mut self, time: Time) -> Result<(), Hindrance> {
        match &mut self.path {
            Path::Bursts(engine) => engine.settle(&mut self.lead, time)?,
            Path::Messages(_) => {}
        }
        self.lead.run_until(time)
    }

    /// Runs the bench through these bursts, and adds what the terminal sends to `replies`.
    pub fn exchange(&mut self, bursts: &[Burst], replies: &mut Replies) -> Result<(), Hindrance> {
        self.exchanges += 1;
        if let Some(link) = self.controller.as_ref().filter(|_| self.exchanges.is_multiple_of(1024)) {
            self.lead.visit(|_, cx| {
                link.discard_orders(cx);
                Ok(())
            })?;
        }
        match &mut self.path {
            Path::Bursts(engine) => {
                bursts.iter().try_for_each(|burst| engine.give(&mut self.lead, burst, replies))
            }
            Path::Messages(wire) => wire.exchange(&mut self.lead, bursts, replies),
        }
    }

    /// Makes the next reply run away, if the engine is on the server.
    pub fn stick_transmitter(&mut self) -> bool {
        self.local().map(Local::stick_transmitter).is_some()
    }

    /// Wires another address, or a faulty one, if the engine is on the server.
    pub fn set_address(&mut self, address: Option<u8>) -> bool {
        self.local().map(|local| local.rewire(address)).is_some()
    }

    fn local(&mut self) -> Option<&mut Local> {
        match &mut self.path {
            Path::Bursts(Engine::Local(local)) => Some(local),
            _ => None,
        }
    }
}
