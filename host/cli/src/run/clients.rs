//! Those who watch and steer a run from outside: over gRPC, or on the console's page.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use flatsat_bench::Plan;
use flatsat_console::Serving;
use flatsat_console::layout::Layout;
use flatsat_console::run::{Circumstances, Run};
use flatsat_control::{Closing, Debugger, Holding, Reception, Service};
use flatsat_kernel::Kernel;
use flatsat_simnet::{Notice, Notify};

use super::placement::Nodes;
use super::{Options, Pilot, summary};
use crate::process::read_keys;
use crate::{Failure, console, terminal};

/// Dropping it gives them a moment to take their last answers.
pub struct Clients {
    service: Cell<Option<Service>>,
    console: Option<Console>,
    holding: Holding,
    closing: OnceCell<Closing>,
}

struct Console {
    run: Arc<Run>,
    serving: Serving,
    layout: Layout,
    is_announced: bool,
    /// Then the messages just before the failure matter more than speed.
    shows_failure: bool,
}

impl Clients {
    /// Binds the addresses that the options give, if they give any.
    pub fn bind(options: &Options, plan: &Plan) -> Result<Option<Self>, Failure> {
        let placement = &options.placement;
        let service = match &options.steering.control {
            Some(address) => Some(Service::bind(
                address,
                read_keys(placement.keys.as_deref())?,
                terminal::network_notices(),
            )?),
            None => None,
        };
        let console = options.console.bind()?.map(|server| {
            let run = Arc::new(Run::new(plan));
            let (serving, is_announced) =
                (server.serve(options.console.backend_of(run.clone())), placement.awaits_nodes(plan));
            if is_announced {
                console::announce(serving.url());
            }
            Console {
                run,
                serving,
                layout: Layout::default(),
                is_announced,
                shows_failure: options.console.culprit.is_some(),
            }
        });
        let holding = options.steering.holding();
        let are_any = service.is_some() || console.is_some();
        Ok(are_any.then(|| Self { service: service.into(), console, holding, closing: OnceCell::new() }))
    }

    /// Shows the steps of joining nodes on the page, as well as on the terminal.
    pub fn notices(&self) -> Notify {
        let say = terminal::network_notices();
        let Some(run) = self.console.as_ref().map(|console| console.run.clone()) else { return say };
        Arc::new(move |notice| {
            if let Notice::Step { node, step, .. } = &notice {
                run.note_step(node, step.to_string());
            }
            say(notice);
        })
    }

    pub fn read_layout(&mut self, plan: &Plan, kernel: &Kernel) -> Result<(), Failure> {
        if let Some(console) = &mut self.console {
            console.layout = Layout::read(plan, kernel)?;
        }
        Ok(())
    }

    /// The kernel has its recorder, and has not started.
    pub fn pilot<'a>(
        &'a self,
        plan: &'a Plan,
        kernel: &mut Kernel,
        nodes: &Nodes,
        debugger: Option<Debugger<'a>>,
    ) -> Pilot<'a> {
        if let Some(console) = &self.console {
            console.run.listen_to_buses(plan, kernel, !console.shows_failure);
        }
        let (reception, has_nodes) = (Reception::open(kernel, nodes.server()), nodes.server().is_some());
        Box::new(move |session| {
            let service = self.service.take();
            if let Some(service) = &service {
                terminal::say(format_args!("control on {}", service.address()));
            }
            if let Some(Console { run, serving, layout, is_announced, .. }) = &self.console {
                let circumstances = Circumstances {
                    has_nodes,
                    real: summary::real_units(plan, session.kernel()),
                    is_debugged: debugger.is_some(),
                    is_replayed: session.is_replay(),
                };
                run.begin(plan, session, &circumstances, layout, reception.client());
                if !is_announced {
                    console::announce(serving.url());
                }
                if self.holding.at_end {
                    terminal::say("the run will stay at its end, until End on the page or Ctrl-C");
                }
            }
            let (ending, closing) = reception.serve(session, self.holding, service, debugger);
            self.closing.get_or_init(|| closing);
            ending
        })
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.run.take_leave();
    }
}
