//! A node's whole life.

use std::hash::{BuildHasher, RandomState};

use flatsat_bench::{Contact, Parts, Plan, SettingError};
use flatsat_kernel::{Follower, Interruption, Parting, Setup, Unit};
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::{Announce, Descriptions, Welcome};

use crate::server::{announcement, totals};
use crate::{BOARD, Error, Keys, Network, Notice, Notify, Step, dial, wire};

pub struct Node {
    pub name: String,
    pub server: String,
    pub keys: Keys,
    /// Gives the hash of this program, for the run's summary.
    pub program: fn() -> Result<String, Error>,
    pub interruption: Interruption,
    pub notify: Notify,
}

/// Checks the models that `plan` places on the node, waits for the server, and serves one run.
pub fn join(mut plan: Plan, node: &Node) -> Result<(), Error> {
    let (name, nodes) = (&node.name, plan.nodes());
    if !nodes.contains(name) {
        return Err(plan
            .locate(SettingError::unknown("models", "node", name, nodes.iter().map(String::as_str)))
            .into());
    }
    let addresses = node.keys.resolve(&node.server)?;
    plan.site.contact = Contact::remote();
    provide_board(&mut plan, name)?;
    let checked = plan.build_models(plan.models_at(name))?;
    node.step(Step::Interrogation, format!("looking for the server at {}", node.server));
    let address = dial::search(&addresses, &node.interruption)?;
    let caller = dial::Caller { name, keys: &node.keys, site: &plan.site };
    let (network, welcome) = dial::dial(address, &caller, None, &node.interruption)?;
    let outcome = node.introduce(&plan, checked, welcome, &network).and_then(|(setup, units)| {
        node.step(Step::UpAndDown, "running".into());
        follow(&network, setup, units)
    });
    network.close(outcome.as_ref().copied());
    outcome
}

/// A serial port is for the node's one board.
fn provide_board(plan: &mut Plan, node: &str) -> Result<(), Error> {
    if plan.site.serial_port.is_none() {
        return Ok(());
    }
    plan.provide(BOARD, node);
    match plan.models_at(node).filter(|model| model.kind == BOARD).nth(1) {
        Some(second) => {
            let cause = "--serial serves one board, so give each board a node of its own";
            Err(plan.locate(SettingError::in_model(&second.name, "at", cause)).into())
        }
        None => Ok(()),
    }
}

/// Runs the units for peer 0 until that ends the run.
pub(crate) fn follow(network: &Network, setup: Setup, units: Vec<Unit>) -> Result<(), Error> {
    let cause = match Follower::new(setup, units, Box::new(network.clone())).serve() {
        Parting::LinkEnded(cause) => cause,
        Parting::Failed(cause) => {
            // The server may have earlier calls to other nodes to finish before it reads of this.
            while network.receive_frame(0).is_ok() {}
            cause
        }
    };
    network.outcome(0).unwrap_or(Err(Error::Failed(cause)))
}

impl Node {
    fn introduce(
        &self,
        own: &Plan,
        checked: Parts,
        welcome: Welcome,
        network: &Network,
    ) -> Result<(Setup, Vec<Unit>), Error> {
        let plan = wire::welcomed(own, &self.name, welcome);
        let mut plan = plan.ok_or_else(|| network.nonsense(0, "a usable Welcome"))??;
        provide_board(&mut plan, &self.name)?;
        let inputs = |plan: &Plan| (plan.overrides.clone(), plan.setup, plan.speed, plan.site.armed);
        let Parts { units, files, .. } = if inputs(&plan) == inputs(own) {
            checked
        } else {
            drop(checked);
            plan.build_models(plan.models_at(&self.name))?
        };
        let [routines, interrupts, fields] = totals(units.iter().map(|unit| &unit.description));
        let id = RandomState::new().hash_one(&self.name) as u32;
        let (name, settings, program) = (self.name.clone(), plan.settings_at(&self.name), (self.program)()?);
        let announce = Announce { id, name, routines, interrupts, fields, settings, program, files };
        self.step(Step::Interrogation, format!("announcing {}", announcement(&announce)));
        network.send_frame(0, Kind::Announce(announce));

        let Kind::Describe(_) = network.receive_frame(0)? else {
            return Err(network.nonsense(0, "Describe"));
        };
        let models = units.iter().map(|unit| wire::model(&unit.description)).collect();
        network.send_frame(0, Kind::Descriptions(Descriptions { models }));
        self.step(Step::Exchange, "described its models".into());

        let Kind::Consolidated(_) = network.receive_frame(0)? else {
            return Err(network.nonsense(0, "Consolidated"));
        };
        self.step(Step::Consolidation, "they are in the model shop".into());
        Ok((plan.setup, units))
    }

    fn step(&self, step: Step, detail: String) {
        (self.notify)(Notice::Step { node: self.name.clone(), step, detail });
    }
}
