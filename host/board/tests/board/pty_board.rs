//! A board on a pseudo-terminal, for tests: the node's loop on the loopback HAL, by the wall clock.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use flatsat_board::{LoopbackPort, loopback_port};
use flatsat_core::mil1553::{Buffering, Direction, FaultRule, Legality, Message, TerminalConfig};
use flatsat_core::time::Time;
use flatsat_simfe_hal::link::MAX_FRAME;
use flatsat_simfe_hal::loopback::LoopbackIo;
use flatsat_simfe_hal::node::{Hardware, Node};
use flatsat_simfe_hal::port::{Capabilities, Event, Port1553, PortCounts, PortError, TerminalState};
use serialport::{SerialPort, TTYPort};

const TURN: Duration = Duration::from_millis(1);

/// Puts units on the wire, with `add_stand_in`, `declare` and `write`, after each reset of the port.
pub type Units = fn(&mut dyn Port1553) -> Result<(), PortError>;

/// What a test may look at and change while the board runs.
pub struct Rig {
    pub io: LoopbackIo,
    /// While set, the cable carries nothing either way.
    pub is_cut: bool,
    /// Damages one in so many frames each way; none if zero.
    pub noise: usize,
    port: TestPort,
    node: Box<Node>,
    boots: u32,
    booted: Instant,
    frames: [usize; 2],
    is_unplugged: bool,
}

impl Rig {
    pub fn is_armed(&self) -> bool {
        self.node.is_armed()
    }

    /// The board's clock.
    pub fn now(&self) -> Time {
        Time::from_nanos(self.booted.elapsed().as_nanos() as u64)
    }

    /// The port behind any claim to be real, where a test can `inject` a controller's bursts.
    pub fn wire(&mut self) -> &mut LoopbackPort {
        &mut self.port.wire
    }

    /// As if the power had failed for a moment.
    pub fn reset(&mut self) {
        (self.io, self.port.wire, self.booted) = (LoopbackIo::default(), loopback_port(), Instant::now());
        self.boots += 1;
        *self.node = Node::new(self.boots, &Hardware { port: &mut self.port, io: &mut self.io });
    }

    fn carry(&mut self, way: usize, bytes: &mut [u8]) -> usize {
        if let Some(middle) = bytes.get_mut(bytes.len() / 2) {
            self.frames[way] += 1;
            *middle ^= u8::from(self.frames[way].is_multiple_of(self.noise));
        }
        if self.is_cut { 0 } else { bytes.len() }
    }

    fn turn(&mut self, heard: &mut [u8], master: &mut TTYPort) {
        let (now, length) = (self.now(), self.carry(0, heard));
        let hardware = &mut Hardware { port: &mut self.port, io: &mut self.io };
        self.node.receive(now, &heard[..length], hardware);
        self.node.poll(now, hardware);
        let mut frame = [0; MAX_FRAME];
        while let length @ 1.. = self.node.next_frame(now, &mut frame) {
            let length = self.carry(1, &mut frame[..length]);
            // With nobody reading, bytes are lost as on a cable.
            let _ = master.write_all(&frame[..length]);
        }
    }
}

/// Dropping it pulls the serial adapter out.
pub struct PtyBoard {
    path: PathBuf,
    rig: Arc<Mutex<Rig>>,
    thread: Option<JoinHandle<()>>,
}

impl PtyBoard {
    /// A board that says that its wire is simulated.
    pub fn loopback() -> Self {
        Self::start(None)
    }

    /// A board that claims a real wire, on which `units` answer.
    pub fn real(units: Units) -> Self {
        Self::start(Some(units))
    }

    fn start(units: Option<Units>) -> Self {
        let (mut master, slave) = TTYPort::pair().expect("a pseudo-terminal opens");
        master.set_timeout(TURN).expect("a time-out is only stored");
        let path = slave.name().expect("a pseudo-terminal has a name").into();
        let (mut port, mut io) = (TestPort { wire: loopback_port(), units }, LoopbackIo::default());
        let node = Box::new(Node::new(0, &Hardware { port: &mut port, io: &mut io }));
        let (is_cut, is_unplugged, booted) = (false, false, Instant::now());
        let rig = Arc::new(Mutex::new(Rig {
            io,
            is_cut,
            noise: 0,
            port,
            node,
            boots: 0,
            booted,
            frames: [0; 2],
            is_unplugged,
        }));
        let served = Arc::clone(&rig);
        let thread = std::thread::spawn(move || {
            // Held open, so that the terminal outlives each host that comes and goes.
            let (_slave, mut heard) = (slave, [0; 4096]);
            loop {
                let length = master.read(&mut heard).unwrap_or(0);
                let mut rig = served.lock().unwrap_or_else(PoisonError::into_inner);
                if rig.is_unplugged {
                    return;
                }
                rig.turn(&mut heard[..length], &mut master);
            }
        });
        Self { path, rig, thread: Some(thread) }
    }

    /// What to give to `--serial`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The board stands still while this is held.
    pub fn rig(&self) -> MutexGuard<'_, Rig> {
        self.rig.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for PtyBoard {
    fn drop(&mut self) {
        self.rig().is_unplugged = true;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct TestPort {
    wire: LoopbackPort,
    /// Given if the port claims to be real.
    units: Option<Units>,
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<(), PortError> {
            self.wire.$name($($argument),*)
        }
    )*};
}

impl Port1553 for TestPort {
    fn capabilities(&self) -> Capabilities {
        let real = self.units.is_some();
        Capabilities { real, faults: !real, ..self.wire.capabilities() }
    }

    fn reset(&mut self) -> Result<(), PortError> {
        self.wire.reset()?;
        self.units.map_or(Ok(()), |units| units(&mut self.wire))
    }

    fn due(&self) -> Time {
        self.wire.due()
    }

    fn counts(&self) -> PortCounts {
        self.wire.counts()
    }

    pass_on! {
        inhibit(inhibited: bool);
        send(start: Time, message: &Message);
        add_terminal(config: TerminalConfig);
        add_stand_in(config: TerminalConfig);
        declare(address: u8, subaddress: u8, direction: Direction, buffering: Buffering, legality: Legality);
        write(address: u8, subaddress: u8, data: &[u16]);
        discard(address: u8, subaddress: u8);
        set_state(address: u8, state: TerminalState);
        add_fault(rule: FaultRule);
        poll(now: Time, report: &mut dyn FnMut(Event<'_>));
    }
}
