//! Kills a server, a node or a board at a random moment.

use std::os::fd::OwnedFd;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;

use super::Trials;
use super::judge::{Reference, bench};
use super::process::{PATIENCE, Process, signal_descendant, within};
use super::team::{Harm, SERVER, Team};
use crate::bench::lab::{Lab, output};
use crate::bench::usage::free_address;

const QEMU: &str = "qemu-system-arm";
/// One trial in so many has a board.
const BOARD_SHARE: u64 = 12;

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Spawned,
    Joined,
    /// Joined, with the first node as the bridge to a board under QEMU.
    Board,
}

/// How long an undisturbed run takes to begin, and then to end.
type Pace = [Duration; 2];

struct Rig<'a> {
    reference: Reference<'a>,
    nodes: usize,
}

pub fn stress(lab: &Lab, trials: &mut Trials) -> Result<()> {
    crate::tools::provide(lab.workspace, &[QEMU])?;
    output(lab.flatsat("node image --qemu node.elf"))?;
    let (with_board, without): (Vec<_>, Vec<_>) =
        (trials.seed..trials.seed + trials.count).partition(|seed| seed % BOARD_SHARE == 0);
    Rig::new(lab, 2, 300)?.kill(trials, &[Placement::Spawned, Placement::Joined], &without)?;
    Rig::new(lab, 2, 30)?.kill(trials, &[Placement::Board], &with_board)
}

pub fn among_many_nodes(lab: &Lab, trials: &mut Trials) -> Result<()> {
    let seeds: Vec<_> = (trials.seed..).take(8).collect();
    Rig::new(lab, 32, 200)?.kill(trials, &[Placement::Spawned, Placement::Joined], &seeds)
}

/// QEMU and its port, which is held open so that no other terminal gets the name once QEMU is killed.
type Board = (Process, String, OwnedFd);

fn start_board(lab: &Lab) -> Result<Board> {
    let arguments = "-M netduinoplus2 -display none -monitor none -kernel node.elf -serial pty -serial null";
    let command = lab.workspace.shell.cmd("stdbuf").args(["-oL", QEMU]).args(arguments.split(' '));
    let mut qemu = Process::start(lab, QEMU, command)?;
    let port = qemu.word_after("redirected to ")?;
    let held = rustix::fs::open(&port, OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    Ok((qemu, port, held))
}

impl<'a> Rig<'a> {
    fn new(lab: &'a Lab, nodes: usize, frames: u64) -> Result<Self> {
        let bench = format!("network.join_timeout = '{}s'\n{}", 2 + nodes / 2, bench(nodes, 10, frames)?);
        Ok(Self { reference: Reference::of(lab, &bench)?, nodes })
    }

    fn kill(&self, trials: &mut Trials, placements: &[Placement], seeds: &[u64]) -> Result<()> {
        let (lab, mut paces) = (self.reference.lab, Vec::new());
        for &placement in placements {
            let mut pace = Pace::default();
            trials.make(lab, "undisturbed", || {
                let ((mut team, _board), start) = (self.start(placement)?, Instant::now());
                team.server.word_after("Up&Down")?;
                let begun = start.elapsed();
                team.server.finish()?;
                pace = [begun, start.elapsed() - begun];
                team.judge(&self.reference, &Harm::default())
            })?;
            paces.push((placement, pace));
        }
        for &seed in seeds {
            let mut random = Rng::with_seed(seed);
            let (placement, pace) = paces[random.usize(..paces.len())];
            let node = format!("IO{}", random.usize(1..=self.nodes));
            let (kind, victim) = match (placement, random.u8(..5)) {
                (Placement::Board, 0) => ("a board's server", SERVER),
                (Placement::Board, 1 | 2) => ("a bridge", "IO1"),
                (Placement::Board, _) => ("a board", QEMU),
                (_, 0 | 1) => ("the server", SERVER),
                (Placement::Spawned, _) => ("a spawned node", &*node),
                (Placement::Joined, _) => ("a joined node", &*node),
            };
            trials.make(lab, kind, || {
                self.trial(placement, pace, victim, &mut random).with_context(|| format!("--seed {seed}"))
            })?;
        }
        Ok(())
    }

    fn start(&self, placement: Placement) -> Result<(Team, Option<Board>)> {
        let lab = self.reference.lab;
        if placement == Placement::Spawned {
            return Ok((Team::serve(lab, &[], "--spawn")?, None));
        }
        let board = (placement == Placement::Board).then(|| start_board(lab)).transpose()?;
        let address = free_address()?;
        let mut team = Team::serve(lab, &[], &format!("--listen {address}"))?;
        for node in 1..=self.nodes {
            let serial = board.as_ref().filter(|_| node == 1).map(|(_, port, _)| format!(" --serial {port}"));
            team.join(lab, &[], node, &format!("--server {address}{}", serial.unwrap_or_default()))?;
        }
        Ok((team, board))
    }

    fn trial(&self, placement: Placement, pace: Pace, victim: &str, random: &mut Rng) -> Result<String> {
        let (mut team, mut board) = self.start(placement)?;
        let signal = if random.u8(..4) == 0 { Signal::TERM } else { Signal::KILL };
        // Joining and shutting down are too short to be hit by chance.
        let (phase, server) = (random.u8(..6), &mut team.server);
        within(PATIENCE, || match phase {
            _ if server.has_ended() => true,
            0 => true,
            1 => ["listening on", "started as"].iter().any(|text| server.said().contains(text)),
            2..5 => server.said().contains("Up&Down"),
            _ => self.reference.is_reached(),
        });
        let span = match phase {
            0 => pace[0],
            1 => Duration::from_millis(15),
            2..5 => pace[1],
            _ => Duration::from_millis(2),
        };
        sleep(span.mul_f64(random.f64()));
        let qemu = board.as_mut().map(|(qemu, ..)| qemu);
        let own = team.nodes.iter_mut().chain([&mut team.server]).chain(qemu).find(|it| it.name == victim);
        match own {
            Some(process) => process.signal(signal)?,
            None => {
                let id = team.server.word_after(&format!("{victim}  started as process "))?;
                signal_descendant(self.reference.lab, id.parse()?, signal);
            }
        }
        let names = [" ", ","].map(|end| format!("{}{end}", if victim == QEMU { "IO1" } else { victim }));
        let causes: &[&str] = match victim {
            SERVER => &["interrupted"],
            QEMU => &[&names[0], &names[1], "board"],
            _ => &[&names[0], &names[1]],
        };
        let harm =
            Harm { causes, signalled: Some((victim, signal)), unplugged: (victim == QEMU).then_some("IO1") };
        team.judge(&self.reference, &harm)
    }
}
