//! A process's peers, as the synchronous run loop uses them.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use flatsat_kernel::remote::{Links, Message};
use flatsat_kernel::{Fault, Interruption};
use flatsat_proto::simnetwork::Goodbye;
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::goodbye::Outcome;

use crate::peer::{End, Peer};
use crate::reactor::{Polling, Reactor};
use crate::{Error, wire};

/// How often a sleeping wait looks at the other peers and at Ctrl-C.
pub(crate) const LOOK_PERIOD: Duration = Duration::from_millis(50);
/// After Ctrl-C, how long a node may take to finish its instant.
const GRACE: Duration = Duration::from_secs(1);
/// Messages queued before they are pushed out unasked, so that both sides work at once.
const BATCH: usize = 512;

/// The links to a server's nodes, or a node's link to its server. Clones share them.
#[derive(Clone)]
pub struct Network {
    reactor: Rc<Reactor>,
    state: Rc<RefCell<State>>,
}

struct State {
    peers: Vec<Peer>,
    waited: Vec<Duration>,
    latency: Vec<Duration>,
    is_running: bool,
    polling: Polling,
    unsent: usize,
    /// How long one answer may take; a node waits for its server without limit.
    patience: Option<Duration>,
    interruption: Interruption,
}

fn ended(peer: &Peer) -> Option<Error> {
    let name = &peer.name;
    Some(match peer.end.get()? {
        End::Lost(cause) => Error::Failed(format!("{name} {cause}")),
        End::Goodbye(goodbye) if goodbye.outcome() == Outcome::Refused => {
            Error::Refused(format!("{name} refuses: {}", goodbye.reason))
        }
        End::Goodbye(goodbye) => Error::Failed(format!("{name} has left: {}", goodbye.reason)),
    })
}

impl State {
    fn check(&self) -> Result<(), Error> {
        self.peers.iter().find_map(ended).map_or(Ok(()), Err)
    }

    async fn wait(&mut self, peer: usize, start: Instant) -> Result<Kind, Error> {
        let inbox = &mut self.peers[peer].inbox;
        if let Some(kind) = self.polling.try_for(|| inbox.try_recv().ok()).await {
            return Ok(kind);
        }
        // Counted in looks, so that time in which this process was suspended is no one's fault.
        let mut waited = start.elapsed().min(LOOK_PERIOD);
        loop {
            if let Ok(Some(kind)) = tokio::time::timeout(LOOK_PERIOD, self.peers[peer].inbox.recv()).await {
                return Ok(kind);
            }
            // What it sent just before its end still counts.
            if let Ok(kind) = self.peers[peer].inbox.try_recv() {
                return Ok(kind);
            }
            self.check()?;
            waited += LOOK_PERIOD;
            let name = &self.peers[peer].name;
            if self.interruption.is_requested() && (waited >= GRACE || self.patience.is_none()) {
                return Err(Error::Failed(format!("interrupted while waiting for {name}")));
            }
            if let Some(limit) = self.patience.filter(|&limit| waited >= limit) {
                let cause =
                    format!("{name} is alive, but has not answered for {limit:?} (network.call_timeout)");
                return Err(Error::Failed(cause));
            }
        }
    }
}

impl Network {
    pub(crate) fn new(reactor: Rc<Reactor>, patience: Option<Duration>, interruption: Interruption) -> Self {
        let (peers, waited, latency, is_running, polling) = Default::default();
        let state = State { peers, waited, latency, is_running, polling, unsent: 0, patience, interruption };
        Self { reactor, state: Rc::new(RefCell::new(state)) }
    }

    pub(crate) fn add(&self, peer: Peer) -> usize {
        let mut state = self.state.borrow_mut();
        state.peers.push(peer);
        state.waited.push(Duration::ZERO);
        state.latency.push(Duration::ZERO);
        state.peers.len() - 1
    }

    /// How long this process has waited for the peer since the run began.
    pub fn waited_for(&self, peer: usize) -> Duration {
        self.state.borrow().waited[peer]
    }

    /// A moving mean of the waits for the peer's answers. It starts from the last wait before the run.
    pub fn latency_of(&self, peer: usize) -> Duration {
        self.state.borrow().latency[peer]
    }

    pub(crate) fn begin_run(&self) {
        let mut state = self.state.borrow_mut();
        state.waited.fill(Duration::ZERO);
        state.is_running = true;
    }

    pub(crate) fn send_frame(&self, peer: usize, kind: Kind) {
        let mut state = self.state.borrow_mut();
        state.peers[peer].send(kind);
        state.unsent += 1;
        if state.unsent >= BATCH {
            state.unsent = 0;
            self.reactor.turn();
        }
    }

    pub(crate) fn receive_frame(&self, peer: usize) -> Result<Kind, Error> {
        let mut state = self.state.borrow_mut();
        // A node can leave at any moment; a server ends its instant first.
        if state.patience.is_none() && state.interruption.is_requested() {
            return Err(Error::Failed("interrupted".into()));
        }
        if let Ok(kind) = state.peers[peer].inbox.try_recv() {
            return Ok(kind);
        }
        let start = Instant::now();
        let received = self.reactor.runtime.block_on(state.wait(peer, start));
        let wait = start.elapsed();
        state.waited[peer] += wait;
        state.latency[peer] = if state.is_running { (state.latency[peer] * 7 + wait) / 8 } else { wait };
        state.unsent = 0;
        received
    }

    /// Fails if a peer is gone, or Ctrl-C was pressed.
    pub(crate) fn check_while_joining(&self) -> Result<(), Error> {
        let state = self.state.borrow();
        match state.interruption.is_requested() {
            true => Err(Error::Failed("interrupted".into())),
            false => state.check(),
        }
    }

    pub(crate) fn nonsense(&self, peer: usize, expected: &str) -> Error {
        Error::Failed(format!("{} sent something else than {expected}", self.name(peer)))
    }

    /// How a peer's stream has ended, if it has: well, or with this error.
    pub(crate) fn outcome(&self, peer: usize) -> Option<Result<(), Error>> {
        let peer = &self.state.borrow().peers[peer];
        match peer.end.get()? {
            End::Goodbye(goodbye) if goodbye.outcome() == Outcome::Finished => Some(Ok(())),
            _ => ended(peer).map(Err),
        }
    }

    /// Tells every peer how the run ended, and gives them a moment to take note and hang up.
    pub fn close(&self, outcome: Result<(), &Error>) {
        let (outcome, reason) = match outcome {
            Ok(()) => (Outcome::Finished, "the run is over"),
            Err(Error::Refused(reason)) => (Outcome::Refused, reason.as_str()),
            Err(Error::Failed(reason)) => (Outcome::Failed, reason.as_str()),
        };
        let peers = &mut self.state.borrow_mut().peers;
        for peer in peers.iter() {
            peer.send(Kind::Goodbye(Goodbye { outcome: outcome.into(), reason: reason.into() }));
        }
        let hung_up = async {
            for peer in peers {
                while peer.inbox.recv().await.is_some() {}
            }
        };
        let _ = self.reactor.runtime.block_on(async { tokio::time::timeout(GRACE, hung_up).await });
        self.reactor.turn();
    }
}

impl Links for Network {
    fn send(&mut self, peer: usize, message: Message) {
        self.send_frame(peer, wire::encode(message));
    }

    fn receive(&mut self, peer: usize) -> Result<Message, Fault> {
        let kind = self.receive_frame(peer)?;
        Ok(wire::decode(kind).ok_or_else(|| self.nonsense(peer, "a well-formed message of Up&Down"))?)
    }

    fn poll(&mut self) -> Result<(), Fault> {
        self.reactor.turn();
        let mut state = self.state.borrow_mut();
        state.unsent = 0;
        Ok(state.check()?)
    }

    fn is_ready(&mut self, peer: usize) -> bool {
        !self.state.borrow().peers[peer].inbox.is_empty()
    }

    fn peers(&self) -> usize {
        self.state.borrow().peers.len()
    }

    fn name(&self, peer: usize) -> String {
        self.state.borrow().peers[peer].name.clone()
    }
}
