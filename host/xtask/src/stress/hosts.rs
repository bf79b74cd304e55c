//! Two hosts, each a network namespace, with TLS over a cable that delays and loses packets, and can be pulled.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::Trials;
use super::judge::{Reference, bench};
use super::process::Process;
use super::team::{Harm, Team};
use crate::bench::lab::{Lab, output};

const ADDRESS: &str = "10.15.53.1:15530";
/// The default of `network.timeout`.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Milliseconds of round trip, percent of packets lost each way, and seconds of partition. TCP doubles
/// its pause between tries, so only a partition of up to about half the time-out is survived.
const CABLES: [(u32, u32, f64); 11] = [
    (0, 0, 0.0),
    (2, 0, 0.0),
    (50, 0, 0.0),
    (2, 1, 0.0),
    (2, 5, 0.0),
    (20, 10, 0.0),
    (2, 0, 0.5),
    (2, 1, 2.0),
    (2, 0, 2.5),
    (20, 5, 8.0),
    (2, 0, 8.0),
];

/// A namespace that lasts as long as this process does.
fn host(lab: &Lab, name: &str) -> Result<(Process, String)> {
    let hold = "echo ready; exec sleep infinity";
    let command = cmd!(lab.workspace.shell, "setpriv --pdeathsig KILL unshare --net sh -c {hold}");
    let mut holder = Process::start(lab, name, command)?;
    holder.word_after("ready")?;
    let namespace = format!("--net=/proc/{}/ns/net", holder.id());
    Ok((holder, namespace))
}

pub fn stress(lab: &Lab, trials: &mut Trials) -> Result<()> {
    let (shell, reference) = (&lab.workspace.shell, Reference::of(lab, &bench(2, 10, 100)?)?);
    let script = lab.workspace.root.join("host/xtask/python/cable.py");
    output(lab.flatsat("link keys keys"))?;
    for (seed, (round_trip, loss, partition)) in (trials.seed..).zip(CABLES) {
        let kind = format!("round trip {round_trip} ms, loss {loss}%, partition {partition} s");
        trials.make(lab, &kind, || {
            let ((_near, near), (far_holder, far)) = (host(lab, "near")?, host(lab, "far")?);
            let settings =
                [far_holder.id().into(), round_trip.into(), loss.into(), seed].map(|it| it.to_string());
            let forward =
                cmd!(shell, "setpriv --pdeathsig KILL nsenter {near} python3 {script} {settings...}");
            let mut cable = Process::start(lab, "cable", forward)?;
            cable.word_after("ready")?;
            let options = format!("--listen {ADDRESS} --keys keys/server.keys --speed 1");
            let mut team = Team::serve(lab, &["nsenter", &near], &options)?;
            for node in 1..=2 {
                team.join(
                    lab,
                    &["nsenter", &far],
                    node,
                    &format!("--server {ADDRESS} --keys keys/node.keys"),
                )?;
            }
            let partition = Duration::from_secs_f64(partition);
            if !partition.is_zero() {
                team.server.word_after("Up&Down")?;
                sleep(Duration::from_millis(fastrand::Rng::with_seed(seed).u64(..400)));
                output(cmd!(shell, "nsenter {near} ip link set near down"))?;
                sleep(partition);
                let ended = team.nodes.iter_mut().chain([&mut team.server]).map(Process::has_ended);
                let ended: Vec<_> = ended.collect();
                ensure!(
                    ended == [partition > TIMEOUT; 3],
                    "of nodes and server, these have ended: {ended:?}"
                );
                output(cmd!(shell, "nsenter {near} ip link set near up"))?;
            }
            let causes: &[&str] = if partition > TIMEOUT { &["has been silent for 5s"] } else { &[] };
            let outcome = team.judge(&reference, &Harm { causes, ..Harm::default() })?;
            ensure!(loss == 0 || cable.said().contains("lost"), "the cable lost no packet");
            Ok(outcome)
        })?;
    }
    Ok(())
}
