//! The control service of `control.proto`.
//!
//! A thread of its own speaks gRPC. It hands each call to the run's thread as a job and wakes that
//! thread, which does the job between two instants. Nothing that a client does can make the run wait.

mod calls;
mod client;
mod desk;
mod feeds;
mod lines;
mod lingering;
mod outbox;
mod wire;

use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use flatsat_kernel::{Ending, Kernel};
use flatsat_proto::control::control_server::ControlServer;
use flatsat_simnet::{Error, Keys, Notice, Notify};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Status};

use crate::{Debugger, Session};
use calls::Calls;
pub use client::Client;
pub use desk::Holding;
use desk::{Desk, Job, Nodes};
use feeds::Feeds;
use lingering::Lingering;
pub use wire::encode;

const MAX_WAITING_CALLS: usize = 1024;
const MAX_REQUEST_BYTES: usize = 4 << 20;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Frees the subscriptions of a machine that has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// How long after the run clients have to take the last answers, and subscribers the last samples.
const ANSWER_GRACE: Duration = Duration::from_millis(200);
const STREAM_GRACE: Duration = Duration::from_secs(3);

/// Where the calls of all clients arrive.
pub struct Reception {
    calls: Calls,
    mailbox: mpsc::Receiver<Job>,
    feeds: Feeds,
    nodes: Nodes,
}

/// A bound address, at which no call is answered yet.
pub struct Service {
    address: SocketAddr,
    socket: TcpListener,
    runtime: Runtime,
    server: tonic::transport::Server,
    keys: Keys,
    notify: Notify,
}

/// The service of a run that is over. Dropping it waits briefly for clients to take what is theirs.
pub struct Closing(Option<JoinHandle<()>>);

impl Reception {
    /// Open it after the kernel has its recorder and before it starts, so that clients get the first log lines.
    pub fn open(kernel: &mut Kernel, server: Option<&flatsat_simnet::Server>) -> Self {
        let (jobs, mailbox) = mpsc::sync_channel(MAX_WAITING_CALLS);
        let nodes = server.map(|server| {
            (server.network.clone(), server.members.iter().map(|member| member.name.clone()).collect())
        });
        Self { calls: Calls { jobs, run: Default::default() }, mailbox, feeds: Feeds::install(kernel), nodes }
    }

    /// Its calls wait until the run is [served](Self::serve).
    pub fn client(&self) -> Client {
        Client(self.calls.clone())
    }

    /// Drives the run for its clients, those of `service` among them, or lets them look on while `debugger` does.
    pub fn serve(
        self,
        session: &mut Session,
        holding: Holding,
        service: Option<Service>,
        debugger: Option<Debugger>,
    ) -> (Ending, Closing) {
        let Self { calls, mailbox, feeds, nodes } = self;
        calls.run.waker.get_or_init(|| session.waker());
        let (over, is_over) = oneshot::channel();
        let thread = service.map(|service| service.start(calls.clone(), is_over));
        let mut desk = Desk::new(session, mailbox, feeds, nodes, holding);
        let ending = match debugger {
            Some(debugger) => desk.work_under(debugger),
            None => desk.work(),
        };
        let (remains, had_subscribers) = desk.close(&ending);
        calls.run.remains.get_or_init(|| remains);
        let _ = over.send(if had_subscribers { STREAM_GRACE } else { ANSWER_GRACE });
        (ending, Closing(thread))
    }
}

impl Service {
    pub fn bind(address: &str, keys: Keys, notify: Notify) -> Result<Self, Error> {
        let refuse = |cause: String| Error::Refused(format!("cannot serve control on {address}: {cause}"));
        let (server, addresses) = (keys.server(HANDSHAKE_TIMEOUT).map_err(refuse)?, keys.resolve(address)?);
        let bind = || -> std::io::Result<Self> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind(addresses.as_slice()))?;
            Ok(Self { address: socket.local_addr()?, socket, runtime, server, keys, notify })
        };
        bind().map_err(|error| refuse(error.to_string()))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers until the time that `is_over` gives has passed.
    fn start(self, calls: Calls, is_over: oneshot::Receiver<Duration>) -> JoinHandle<()> {
        let Self { socket, runtime, server, keys, notify, .. } = self;
        let has_token = keys.has_token();
        let is_welcome = move |socket: &TcpStream| {
            let tell = |stranger| {
                notify(Notice::Refused(format!("control refused {stranger}; other users need --keys")))
            };
            has_token
                || flatsat_loopback::admit(socket.local_addr(), socket.peer_addr()).map_err(tell).is_ok()
        };
        let calls = ControlServer::new(calls);
        let service =
            InterceptedService::new(calls.max_decoding_message_size(MAX_REQUEST_BYTES), move |call| {
                admit(&keys, call)
            });
        let network = async move {
            let incoming =
                TcpIncoming::from(socket).with_nodelay(Some(true)).with_keepalive(Some(KEEP_ALIVE));
            let incoming = incoming.filter(move |socket| socket.as_ref().map_or(true, &is_welcome));
            let (close, closed) = oneshot::channel::<()>();
            let (open, mut all_closed) = tokio::sync::mpsc::channel(1);
            let incoming =
                incoming.map(move |socket| socket.map(|socket| Lingering::new(socket, open.clone())));
            let serving = async {
                let _ = server
                    .serve_with_incoming_shutdown(service, incoming, async { drop(closed.await) })
                    .await;
                all_closed.recv().await
            };
            let grace = async {
                let grace = is_over.await.unwrap_or_default();
                drop(close);
                tokio::time::sleep(grace).await;
            };
            tokio::select! { _ = serving => {}, () = grace => {} }
        };
        std::thread::spawn(move || runtime.block_on(network))
    }
}

fn admit(keys: &Keys, call: Request<()>) -> Result<Request<()>, Status> {
    let given =
        call.metadata().get("authorization").and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match keys.admits(given.unwrap_or_default()) {
        true => Ok(call),
        false => Err(Status::unauthenticated("the token is wrong or missing")),
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
