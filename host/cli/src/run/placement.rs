//! Where the models that a bench places on nodes really run.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use flatsat_bench::{Bench, Plan};
use flatsat_kernel::{Ending, Interruption};
use flatsat_simnet::{DEFAULT_ADDRESS, Error, Keys, Member, Notify, Server};

use crate::child::{Child, Job};
use crate::process::read_keys;
use crate::{Failure, terminal};

/// After a failure, a spawned node writes its coverage only as it ends.
const COVERAGE_GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Nodes")]
pub struct Placement {
    /// Wait here for the nodes to join [default for `run`: 127.0.0.1:15530]
    #[arg(long, value_name = "ADDR", group = "mode")]
    listen: Option<String>,
    /// Start each node as a process on this machine [default for `demo`]
    #[arg(long, group = "mode")]
    spawn: bool,
    /// Run every model in this process [default for `bus validate`, unless armed]
    #[arg(long, group = "mode")]
    pub local: bool,
    /// server.keys from `flatsat link keys`; needed for any address but loopback
    #[arg(long, value_name = "FILE")]
    pub keys: Option<PathBuf>,
}

/// The nodes of a run; none if it is all in this process.
#[derive(Default)]
pub struct Nodes {
    server: Option<Server>,
    children: Vec<(String, Child)>,
    /// How long the children may take to end by themselves.
    grace: Duration,
}

impl Placement {
    /// With `has_control`, here and below, `--keys` may be meant for the clients alone.
    pub fn spawn_by_default(&mut self, has_control: bool) {
        self.spawn |= self.listen.is_none() && !self.has_keys_for_nodes(has_control);
    }

    pub fn local_by_default(&mut self) {
        self.local |= self.listen.is_none() && !self.spawn && self.keys.is_none();
    }

    fn has_keys_for_nodes(&self, has_control: bool) -> bool {
        self.keys.is_some() && !has_control
    }

    /// Whether someone else has to start nodes before the run can begin.
    pub fn awaits_nodes(&self, plan: &Plan) -> bool {
        !self.spawn && !self.local && !plan.nodes().is_empty()
    }

    pub fn build(
        &self,
        plan: &mut Plan,
        interruption: &Interruption,
        notify: Notify,
        has_control: bool,
    ) -> Result<(Bench, Nodes), Failure> {
        let names = plan.nodes();
        if (self.spawn || self.local) && self.has_keys_for_nodes(has_control) {
            return Err(Failure::input(anyhow::anyhow!(
                "--keys cannot be used with --spawn or --local, unless for --control"
            )));
        }
        if names.is_empty() && (self.listen.is_some() || self.has_keys_for_nodes(has_control)) {
            terminal::say("warning: no model has `at`, so the run waits for no node and listens nowhere");
        }
        if self.local || names.is_empty() {
            return Ok((plan.build_local()?, Nodes::default()));
        }
        let parts = plan.build_models(plan.models.iter().filter(|model| model.at.is_none()))?;
        let (address, keys) = match self.spawn {
            true => ("127.0.0.1:0", Keys::token_only()?),
            false => (self.listen.as_deref().unwrap_or(DEFAULT_ADDRESS), read_keys(self.keys.as_deref())?),
        };
        let mut server = Server::listen(plan, address, &keys, interruption, notify)?;
        let address = server.address();
        let mut children = Vec::new();
        if self.spawn {
            for name in names {
                let (source, overrides, keys) = (plan.source.clone(), plan.overrides.clone(), keys.clone());
                let child = Child::start(&Job::Node {
                    source,
                    overrides,
                    name: name.clone(),
                    server: address.to_string(),
                    keys,
                })?;
                terminal::say(format_args!("{name}  started as process {}", child.id()));
                children.push((name, child));
            }
        } else {
            let host = if address.ip().is_unspecified() {
                format!("HOST:{}", address.port())
            } else {
                address.to_string()
            };
            let keys = if self.keys.is_some() { " --keys node.keys" } else { "" };
            terminal::say(format_args!(
                "listening on {address} for {}; each joins with\n  flatsat join BENCH.toml --as {} --server {host}{keys}",
                names.join(", "),
                if let [only] = names.as_slice() { only } else { "NODE" },
            ));
        }
        let bench = server.gather(plan, parts, || children.iter_mut().try_for_each(check_alive))?;
        let is_covered = plan.decisive_settings().keys().any(|key| key.ends_with(".coverage"));
        let grace = if is_covered { COVERAGE_GRACE } else { Duration::ZERO };
        Ok((bench, Nodes { server: Some(server), children, grace }))
    }
}

fn check_alive((name, child): &mut (String, Child)) -> Result<(), Error> {
    match child.exit_status() {
        None => Ok(()),
        Some(status) if status.code() == Some(2) => {
            Err(Error::Refused(format!("node {name} refuses the bench")))
        }
        Some(status) => Err(Error::Failed(format!("node {name} ended before the run ({status})"))),
    }
}

impl Nodes {
    pub fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    /// Each node, and how long the run waited for it.
    pub fn members(&self) -> impl Iterator<Item = (&Member, Duration)> {
        self.server.iter().flat_map(|server| {
            server.members.iter().enumerate().map(|(node, member)| (member, server.network.waited_for(node)))
        })
    }

    /// Tells them how the run ended, or what kept it from running.
    pub fn dismiss(self, ending: Result<Option<&Ending>, &Failure>) {
        let outcome = match ending {
            Ok(Some(Ending::Failed(failure))) => Err(Error::Failed(failure.to_string())),
            other => other.map(drop).map_err(Failure::for_peers),
        };
        if let Some(server) = &self.server {
            server.network.close(outcome.as_ref().copied());
        }
        let deadline = Instant::now() + self.grace;
        for (_, mut child) in self.children {
            child.wait_until(deadline);
        }
    }
}
