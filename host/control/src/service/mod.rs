//! The control service of `control.proto`.
//!
//! A thread of its own speaks gRPC. It hands each call to the run's thread as a job and wakes that
//! thread, which does the job between two instants. Nothing that a client does can make the run wait.

mod calls;
mod desk;
mod feeds;
mod lingering;
mod outbox;
mod wire;

use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use flatsat_kernel::Ending;
use flatsat_proto::control::control_server::ControlServer;
use flatsat_simnet::{Error, Keys};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Status};

use crate::Session;
use calls::Calls;
use desk::Desk;
use lingering::Lingering;

const MAX_WAITING_CALLS: usize = 1024;
const MAX_REQUEST_BYTES: usize = 4 << 20;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Frees the subscriptions of a machine that has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// How long after the run clients have to take the last answers, and subscribers the last samples.
const ANSWER_GRACE: Duration = Duration::from_millis(200);
const STREAM_GRACE: Duration = Duration::from_secs(3);

/// A bound address, at which no call is answered yet.
pub struct Service {
    address: SocketAddr,
    socket: TcpListener,
    runtime: Runtime,
    server: tonic::transport::Server,
    keys: Keys,
}

/// The service of a run that is over. Dropping it waits briefly for clients to take what is theirs.
pub struct Closing(Option<JoinHandle<()>>);

impl Service {
    pub fn bind(address: &str, keys: Keys) -> Result<Self, Error> {
        let refuse = |cause: String| Error::Refused(format!("cannot serve control on {address}: {cause}"));
        let (server, addresses) = (keys.server(HANDSHAKE_TIMEOUT).map_err(refuse)?, keys.resolve(address)?);
        let bind = || -> std::io::Result<Self> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind(addresses.as_slice()))?;
            Ok(Self { address: socket.local_addr()?, socket, runtime, server, keys })
        };
        bind().map_err(|error| refuse(error.to_string()))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Drives the run for its clients. If it `holds`, it starts held, and stays at its end until a client ends it.
    pub fn serve(self, session: &mut Session, holds: bool) -> (Ending, Closing) {
        let Self { socket, runtime, server, keys, .. } = self;
        let ((jobs, mailbox), (over, is_over)) = (mpsc::sync_channel(MAX_WAITING_CALLS), oneshot::channel());
        let calls = ControlServer::new(Calls { jobs, waker: session.runner.waker() });
        let service =
            InterceptedService::new(calls.max_decoding_message_size(MAX_REQUEST_BYTES), move |call| {
                admit(&keys, call)
            });
        let network = async move {
            let incoming =
                TcpIncoming::from(socket).with_nodelay(Some(true)).with_keepalive(Some(KEEP_ALIVE));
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
        let thread = std::thread::spawn(move || runtime.block_on(network));
        let mut desk = Desk::new(session, holds);
        let ending = desk.work(&mailbox);
        let _ = over.send(if desk.close() { STREAM_GRACE } else { ANSWER_GRACE });
        (ending, Closing(Some(thread)))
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
