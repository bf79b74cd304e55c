//! The server's side of the first three steps.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Instant;

use flatsat_bench::{Bench, Parts, Plan};
use flatsat_kernel::{Body, Description, Interruption, Unit};
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::{Announce, Empty};

use crate::agreement::{compare_files, compare_settings};
use crate::listener::{Arrival, Listener};
use crate::{BOARD, Error, Keys, Network, Notice, Notify, Step, wire};

/// A node that has joined. Its place in the list is its number in the [`Network`].
pub struct Member {
    pub name: String,
    /// The hash of its program, and of each file that its models read.
    pub program: String,
    pub files: BTreeMap<String, String>,
}

/// Keeps listening while it exists, so that a second node of the same name is told why it is refused.
pub struct Server {
    listener: Listener,
    pub network: Network,
    pub members: Vec<Member>,
    notify: Notify,
}

/// How many routines, interrupt services and fields the models publish.
pub(crate) fn totals<'a>(models: impl Iterator<Item = &'a Description>) -> [u32; 3] {
    models
        .map(Description::counts)
        .fold([0; 3], |sum, counts| std::array::from_fn(|i| sum[i] + counts[i] as u32))
}

pub(crate) fn announcement(Announce { id, name, routines, interrupts, fields, .. }: &Announce) -> String {
    format!(
        "{id:08X}:{name}:{routines}:{interrupts}:{fields} (id, name, routines, interrupt services, fields)"
    )
}

impl Server {
    pub fn listen(
        plan: &Plan,
        address: &str,
        keys: &Keys,
        interruption: &Interruption,
        notify: Notify,
    ) -> Result<Self, Error> {
        let listener = Listener::open(address, keys, &plan.nodes(), wire::welcome(plan), notify.clone())?;
        let network =
            Network::new(listener.reactor.clone(), Some(plan.network.call_timeout), interruption.clone());
        Ok(Self { listener, network, members: Vec::new(), notify })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Waits for every node, and connects their models with the server's own `parts`. While it
    /// waits, `watch` may give a reason to give up. After an error the nodes have been told.
    pub fn gather(
        &mut self,
        plan: &mut Plan,
        parts: Parts,
        watch: impl FnMut() -> Result<(), Error>,
    ) -> Result<Bench, Error> {
        self.consolidate(plan, parts, watch).inspect_err(|error| {
            // Some may be let in already, but not yet heard.
            while let Some(arrival) = self.listener.accept() {
                self.network.add(arrival.peer);
            }
            self.network.close(Err(error));
        })
    }

    fn consolidate(
        &mut self,
        plan: &mut Plan,
        mut parts: Parts,
        mut watch: impl FnMut() -> Result<(), Error>,
    ) -> Result<Bench, Error> {
        let (mut missing, start) = (plan.nodes(), Instant::now());
        while !missing.is_empty() {
            if let Some(arrival) = self.listener.accept() {
                missing.retain(|name| *name != arrival.name);
                parts.units.extend(self.question(plan, arrival)?);
                continue;
            }
            self.network.check_while_joining()?;
            watch()?;
            let limit = plan.network.join_timeout;
            if start.elapsed() > limit {
                let cause = format!(
                    "node {} did not join within {limit:?} (network.join_timeout)",
                    missing.join(", ")
                );
                return Err(Error::Failed(cause));
            }
        }
        parts.files.extend(self.members.iter().flat_map(|member| member.files.clone()));
        let mut bench = plan.assemble(parts)?;
        bench.kernel.set_links(Box::new(self.network.clone()));
        let models = bench.kernel.shop().len();
        for (node, Member { name, .. }) in self.members.iter().enumerate() {
            self.step(name, Step::Consolidation, format!("the model shop holds {models} models"));
            self.network.send_frame(node, Kind::Consolidated(Empty {}));
            self.step(name, Step::UpAndDown, "running".into());
        }
        self.network.begin_run();
        Ok(bench)
    }

    fn question(
        &mut self,
        plan: &mut Plan,
        Arrival { name, from, bridge, peer }: Arrival,
    ) -> Result<Vec<Unit>, Error> {
        let node = self.network.add(peer);
        if bridge {
            plan.provide(BOARD, &name);
        }
        let Kind::Announce(announce) = self.network.receive_frame(node)? else {
            return Err(self.network.nonsense(node, "Announce"));
        };
        let announce = Announce { name: name.clone(), ..announce };
        self.step(&name, Step::Interrogation, format!("{} from {from}", announcement(&announce)));
        compare_settings(plan, &name, &announce.settings)?;
        compare_files(plan, &name, &announce.files)?;

        self.network.send_frame(node, Kind::Describe(Empty {}));
        let described: Option<Vec<_>> = match self.network.receive_frame(node)? {
            Kind::Descriptions(all) => all.models.into_iter().map(wire::description).collect(),
            _ => None,
        };
        let as_announced = |models: &Vec<Description>| {
            let mut given: Vec<_> = models.iter().map(|model| (&model.name, &model.kind)).collect();
            let mut planned: Vec<_> = plan.models_at(&name).map(|model| (&model.name, &model.kind)).collect();
            given.sort_unstable();
            planned.sort_unstable();
            given == planned
                && totals(models.iter()) == [announce.routines, announce.interrupts, announce.fields]
        };
        let unlike = || self.network.nonsense(node, "descriptions of the models that it announced");
        let models = described.filter(as_announced).ok_or_else(unlike)?;
        let detail = match models.as_slice() {
            [model] => format!("described {} ({})", model.name, model.kind),
            models => format!("described {} models", models.len()),
        };
        self.step(&name, Step::Exchange, detail);
        self.members.push(Member { name, program: announce.program, files: announce.files });
        Ok((0..)
            .zip(models)
            .map(|(index, description)| Unit { description, body: Body::Remote { node, index } })
            .collect())
    }

    fn step(&self, node: &str, step: Step, detail: String) {
        (self.notify)(Notice::Step { node: node.into(), step, detail });
    }
}
