//! Measures a link with real routine calls between two kernels.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use flatsat_kernel::*;
use flatsat_proto::simnetwork::Welcome;
use serde::Serialize;

use crate::listener::Listener;
use crate::{Error, Keys, Network, Notify, dial, node};

const NAME: &str = "link-test";
/// A 1553 message's command, status and 32 data words.
pub const MESSAGE_BYTES: usize = 68;
const BLOCK_BYTES: usize = 64 << 10;
/// How long each measurement goes on.
const TRIAL: Duration = Duration::from_millis(400);
/// Long enough for the far side to fall asleep, as it does between the frames of a paced run.
const PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Figures {
    /// The round trip of one call after another.
    pub p50_us: f64,
    pub p99_us: f64,
    /// The round trip of a call after a pause.
    pub idle_p50_us: f64,
    pub idle_p99_us: f64,
    pub calls_per_s: f64,
    /// In each direction, with both at once.
    pub megabytes_per_s: f64,
}

/// The far side: answers link tests, one after another.
pub struct Responder {
    listener: Listener,
}

impl Responder {
    pub fn listen(address: &str, keys: &Keys, notify: Notify) -> Result<Self, Error> {
        let timeout = flatsat_bench::Network::default().timeout.as_nanos() as u64;
        let welcome = Welcome { timeout, ..Welcome::default() };
        Ok(Self { listener: Listener::open(address, keys, &[NAME.into()], welcome, notify)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Serves the next test and gives its outcome; `None` once interrupted.
    pub fn serve_one(&mut self, interruption: &Interruption) -> Option<Result<(), Error>> {
        let arrival = std::iter::repeat_with(|| self.listener.accept())
            .take_while(|_| !interruption.is_requested())
            .flatten()
            .next()?;
        let network = Network::new(self.listener.reactor.clone(), None, interruption.clone());
        network.add(arrival.peer);
        let outcome = node::follow(&network, Setup::default(), vec![Echo::unit()]);
        network.close(outcome.as_ref().copied());
        Some(outcome)
    }
}

/// Measures the link to a [`Responder`].
pub fn measure(address: &str, keys: &Keys, interruption: &Interruption) -> Result<Figures, Error> {
    let absent = || Error::Failed(format!("nothing listens at {address}; start `flatsat link serve` there"));
    let found = dial::find(&keys.resolve(address)?).ok_or_else(absent)?;
    let patience = Some(flatsat_bench::Network::default().call_timeout);
    let (network, _) = dial::dial(
        found,
        &dial::Caller { name: NAME, keys, site: &Default::default() },
        patience,
        interruption,
    )?;

    let (setup, figures) = (Setup::default(), Rc::new(Cell::default()));
    let mut publisher = Publisher::new("caller", "probe.caller", &setup);
    publisher.cyclic("measure", Time::ZERO, Time::ZERO);
    let caller =
        Caller { echo: publisher.calls("echo.echo", Type::Bytes, Type::Bytes), figures: figures.clone() };
    let echo = Unit { description: Echo::unit().description, body: Body::Remote { node: 0, index: 0 } };
    let units = vec![publisher.finish(Box::new(caller)), echo];
    let mut kernel =
        Kernel::connect(setup, units, &Wiring::default()).map_err(|e| Error::Failed(e.to_string()))?;
    kernel.set_links(Box::new(network.clone()));
    let outcome = match Driver::default().run(&mut kernel, |_| {}).ending {
        Ending::Failed(failure) => Err(Error::Failed(failure.cause)),
        _ => Ok(figures.get()),
    };
    network.close(outcome.as_ref().map(drop));
    outcome
}

struct Echo;

impl Echo {
    fn unit() -> Unit {
        let mut publisher = Publisher::new("echo", "probe.echo", &Setup::default());
        publisher.routine("echo", Type::Bytes, Type::Bytes);
        publisher.finish(Box::new(Self))
    }
}

impl Model for Echo {
    fn handle(&mut self, _: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        cx.reply(argument);
        Ok(())
    }
}

struct Caller {
    echo: Routine,
    figures: Rc<Cell<Figures>>,
}

impl Caller {
    fn call(&self, cx: &mut Context, bytes: &[u8]) -> Result<(), Fault> {
        match cx.call(self.echo, ValueRef::Bytes(bytes))? == ValueRef::Bytes(bytes) {
            true => Ok(()),
            false => Err(Fault::new("the echo differs from what was sent")),
        }
    }

    /// The median and the 99th percentile, in microseconds.
    fn round_trips(&self, cx: &mut Context, bytes: &[u8], pause: Duration) -> Result<[f64; 2], Fault> {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < 10 || start.elapsed() < TRIAL {
            std::thread::sleep(pause);
            let sent = Instant::now();
            self.call(cx, bytes)?;
            times.push(sent.elapsed());
        }
        times.sort_unstable();
        Ok([50, 99].map(|percent| times[times.len() * percent / 100].as_nanos() as f64 / 1e3))
    }

    fn pipelined_rate(&self, cx: &mut Context, bytes: &[u8]) -> Result<f64, Fault> {
        let (start, mut calls) = (Instant::now(), 1u64);
        while start.elapsed() < TRIAL {
            for _ in 0..32 {
                cx.send(self.echo, ValueRef::Bytes(bytes))?;
                calls += 1;
            }
        }
        // Answers come in order, so this one ends them all.
        self.call(cx, bytes)?;
        Ok(calls as f64 / start.elapsed().as_secs_f64())
    }
}

impl Model for Caller {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let block: Vec<u8> = (0..BLOCK_BYTES).map(|index| index as u8).collect();
        let message = &block[..MESSAGE_BYTES];
        let calls_per_s = self.pipelined_rate(cx, message)?;
        let [p50_us, p99_us] = self.round_trips(cx, message, Duration::ZERO)?;
        let megabytes_per_s = self.pipelined_rate(cx, &block)? * BLOCK_BYTES as f64 / 1e6;
        let [idle_p50_us, idle_p99_us] = self.round_trips(cx, message, PAUSE)?;
        self.figures.set(Figures { p50_us, p99_us, idle_p50_us, idle_p99_us, calls_per_s, megabytes_per_s });
        Ok(())
    }
}
