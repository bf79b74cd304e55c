//! The memory and processor time of a process, as GNU time reports them.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, Summary, timed};

const FORMAT: &str = r#"{"peak_kib":%M,"user_s":%U,"system_s":%S}"#;
const NODE_EXIT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
pub struct Usage {
    peak_kib: f64,
    user_s: f64,
    system_s: f64,
    /// GNU time's own has only hundredths.
    #[serde(skip)]
    pub wall_s: f64,
}

impl Usage {
    /// Measures the process that `work` starts through the launcher that it is given.
    pub fn of<T>(work: impl FnOnce(&[&str]) -> Result<T>) -> Result<(T, Self)> {
        let report = tempfile::NamedTempFile::new()?;
        let path = report.path().to_string_lossy();
        // GNU time passes no signal on, so setpriv makes the process end with it.
        let launcher = ["/usr/bin/time", "-f", FORMAT, "-o", &path, "setpriv", "--pdeathsig", "KILL"];
        let (result, wall_s) = timed(|| work(&launcher))?;
        Ok((result, Self { wall_s, ..serde_json::from_reader(report.reopen()?)? }))
    }

    pub fn peak_mib(&self) -> f64 {
        self.peak_kib / 1024.0
    }

    pub fn cpu_s(&self) -> f64 {
        self.user_s + self.system_s
    }

    pub fn percent_of_a_core(&self) -> f64 {
        100.0 * self.cpu_s() / self.wall_s
    }
}

pub struct JoinedRun {
    pub summary: Summary,
    pub server: Usage,
    pub node: Usage,
}

/// Runs `bench` with its node IO1 joined over loopback, and measures both processes.
pub fn run_joined(lab: &Lab, bench: &str, options: &str) -> Result<JoinedRun> {
    let address = free_address()?;
    let ((summary, server), node) = Usage::of(|launcher| {
        let node = Node::join(lab, launcher, bench, "IO1", address)?;
        let served =
            Usage::of(|launcher| lab.run(launcher, &format!("{bench} {options} --listen {address}")))?;
        node.finish()?;
        Ok(served)
    })?;
    Ok(JoinedRun { summary, server, node })
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// Killed when dropped, because a node looks for a failed server for ever.
pub struct Node(Child);

impl Node {
    pub fn join(lab: &Lab, launcher: &[&str], bench: &str, name: &str, server: SocketAddr) -> Result<Self> {
        let join = lab.launch(launcher, &format!("join {bench} --as {name} --server {server}"));
        Ok(Self(Command::from(join).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }

    pub fn finish(mut self) -> Result<()> {
        let deadline = Instant::now() + NODE_EXIT_TIMEOUT;
        loop {
            if let Some(status) = self.0.try_wait()? {
                ensure!(status.success(), "the node ended with {status}");
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "the node still runs {NODE_EXIT_TIMEOUT:?} after its server");
            sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
