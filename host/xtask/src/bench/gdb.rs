//! What a debugger costs, beside QEMU's LEON3 and its stub. The client is ours, so that gdb's own time is left out.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, cmd};

use super::lab::{Lab, output};
use super::leon3::build_guest;
use super::table::{Row, Target};
use crate::setup::{self, Purpose};
use crate::tools;

const STEPS: u32 = 5000;
/// Trap vectors that the guest never takes.
const UNUSED_VECTORS: [u32; 2] = [0x4000_0020, 0x4000_0090];
/// The last word of the guest's stack: in a page that it writes all the time, and itself never written.
const WATCHED: u32 = 0x403F_FFFC;
const PATIENCE: Duration = Duration::from_secs(60);

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    setup::system_packages(lab.workspace, Purpose::Peers)?;
    tools::provide(lab.workspace, &["qemu-system-sparc"])?;
    let (shell, elf) = (&lab.workspace.shell, &build_guest(lab, "bytes")?);
    let symbols = cmd!(shell, "sparc64-linux-gnu-nm {elf}").read()?;
    let main =
        symbols.lines().find_map(|line| line.strip_suffix(" T main")).context("the guest has no main")?;
    let qemu = || cmd!(shell, "env qemu-system-sparc -M leon3_generic -nographic -kernel {elf}");
    // The one at `main` is set once that is passed, so that it lies amid the hot code.
    let mut breakpoints = vec![format!("Z0,{main},4")];
    breakpoints.extend(UNUSED_VECTORS.map(|address| format!("Z0,{address:x},4")));
    let [share, watched, plain_qemu, steps, qemu_steps] = lab.medians(|| {
        let (result, free) = timed(|| output(lab.flatsat("exec").arg(elf)))?;
        let debugged = |points: &[String]| {
            let (printed, time) = timed(|| Stub::of_flatsat(lab, elf)?.run_from(main, points))?;
            ensure!(printed == result, "the guest's result under the debugger differs");
            Ok(time)
        };
        let (broken, watched) = (debugged(&breakpoints)?, debugged(&[format!("Z2,{WATCHED:x},4")])?);
        let (_, plain_qemu) = timed(|| output(qemu()))?;
        let steps = Stub::of_flatsat(lab, elf)?.step_from(main)?;
        let qemu_steps = Stub::of_qemu(qemu())?.step_from(main)?;
        Ok([100.0 * free / broken, watched, plain_qemu, steps, qemu_steps])
    })?;
    Ok(vec![
        Row::new("gdb, three breakpoints not hit", share, "% of free speed", Target::AtLeast(90.0)),
        Row::new("gdb, a watchpoint", watched, "ms", Target::Under(1.0))
            .beside("QEMU without one", plain_qemu),
        Row::new("gdb, single steps", steps, "steps/s", Target::AtLeast(1.0)).beside("QEMU", qemu_steps),
    ])
}

/// Also gives the milliseconds.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, 1e3 * start.elapsed().as_secs_f64()))
}

struct Process(Child);

impl Process {
    fn start(command: Cmd) -> Result<Self> {
        let mut command = Command::from(command);
        Ok(Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Stub {
    process: Process,
    stream: BufReader<TcpStream>,
}

impl Stub {
    fn of_flatsat(lab: &Lab, elf: &Path) -> Result<Self> {
        let (mut process, mut line) = (Process::start(lab.flatsat("exec --gdb 0").arg(elf))?, String::new());
        BufReader::new(process.0.stderr.as_mut().context("no pipe")?).read_line(&mut line)?;
        let address = line.strip_prefix("gdb on ").and_then(|rest| rest.split(' ').next());
        Self::attach(process, address.with_context(|| format!("flatsat said {line:?}"))?)
    }

    fn of_qemu(qemu: Cmd) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        Self::attach(Process::start(qemu.args(["-S", "-gdb", &format!("tcp:{address}")]))?, &address)
    }

    fn attach(process: Process, address: &str) -> Result<Self> {
        let start = Instant::now();
        let stream = loop {
            match TcpStream::connect(address) {
                Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
                outcome => break outcome?,
            }
        };
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { process, stream: BufReader::new(stream) })
    }

    /// Requires an answer that starts as `expected` does, and gives it.
    fn ask(&mut self, request: &str, expected: &str) -> Result<String> {
        let checksum = request.bytes().fold(0, u8::wrapping_add);
        self.stream.get_mut().write_all(format!("+${request}#{checksum:02x}").as_bytes())?;
        loop {
            let mut packet = Vec::new();
            self.stream.skip_until(b'$')?;
            self.stream.read_until(b'#', &mut packet)?;
            self.stream.read_exact(&mut [0; 2])?;
            let answer = String::from_utf8(packet)?;
            let is_console_output = answer.starts_with('O') && answer != "OK#";
            if !is_console_output {
                ensure!(answer.starts_with(expected), "{request} was answered with {answer}");
                return Ok(answer);
            }
        }
    }

    fn reach(&mut self, address: &str) -> Result<()> {
        self.ask(&format!("Z0,{address},4"), "OK")?;
        self.ask("c", "T05")?;
        self.ask(&format!("z0,{address},4"), "OK").map(drop)
    }

    /// Gives what the guest printed.
    fn run_from(mut self, address: &str, points: &[String]) -> Result<Vec<u8>> {
        self.reach(address)?;
        self.ask("s", "T05")?;
        points.iter().try_for_each(|point| self.ask(point, "OK").map(drop))?;
        self.ask("c", "W00")?;
        drop(self.stream);
        let mut printed = Vec::new();
        self.process.0.stdout.take().context("no pipe")?.read_to_end(&mut printed)?;
        Ok(printed)
    }

    /// Gives the steps a second. They must have changed the registers.
    fn step_from(mut self, address: &str) -> Result<f64> {
        self.reach(address)?;
        let before = self.ask("g", "")?;
        let ((), milliseconds) = timed(|| (0..STEPS).try_for_each(|_| self.ask("s", "T05").map(drop)))?;
        ensure!(self.ask("g", "")? != before, "the steps changed no register");
        Ok(1e3 * f64::from(STEPS) / milliseconds)
    }
}
