//! A node's whole life.

use std::hash::{BuildHasher, RandomState};

use flatsat_bench::{Parts, Plan, SettingError};
use flatsat_kernel::{Follower, Interruption, Parting, Setup, Unit};
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::{Announce, Descriptions, Welcome};

use crate::server::{announcement, totals};
use crate::{Error, Keys, Network, Notice, Notify, Step, dial, wire};

pub struct Node {
    pub name: String,
    pub server: String,
    pub keys: Keys,
    /// The hash of this program, for the run's summary.
    pub program: String,
    pub interruption: Interruption,
    pub notify: Notify,
}

/// Checks the models that `plan` places on the node, waits for the server, and serves one run.
pub fn join(plan: &Plan, node: &Node) -> Result<(), Error> {
    let (name, nodes) = (&node.name, plan.nodes());
    if !nodes.contains(name) {
        return Err(plan
            .locate(SettingError::unknown("models", "node", name, nodes.iter().map(String::as_str)))
            .into());
    }
    let addresses = node.keys.resolve(&node.server)?;
    let checked = plan.build_models(plan.models_at(name))?;
    node.step(Step::Interrogation, format!("looking for the server at {}", node.server));
    let address = dial::search(&addresses, &node.interruption)?;
    let (network, welcome) = dial::dial(address, &node.keys, name, None, &node.interruption)?;
    let outcome = node.introduce(plan, checked, welcome, &network).and_then(|(setup, units)| {
        node.step(Step::UpAndDown, "running".into());
        follow(&network, setup, units)
    });
    network.close(outcome.as_ref().copied());
    outcome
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
        let (setup, overrides) =
            wire::read_welcome(welcome).ok_or_else(|| network.nonsense(0, "a usable Welcome"))?;
        let mut plan = own.overridden_by_server(&self.name, &overrides)?;
        plan.setup = setup;
        let Parts { units, files } = if plan.overrides == own.overrides && plan.setup == own.setup {
            checked
        } else {
            drop(checked);
            plan.build_models(plan.models_at(&self.name))?
        };
        let [routines, interrupts, fields] = totals(units.iter().map(|unit| &unit.description));
        let id = RandomState::new().hash_one(&self.name) as u32;
        let (name, settings, program) =
            (self.name.clone(), plan.settings_at(&self.name), self.program.clone());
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
        Ok((setup, units))
    }

    fn step(&self, step: Step, detail: String) {
        (self.notify)(Notice::Step { node: self.name.clone(), step, detail });
    }
}
