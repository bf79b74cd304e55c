//! The listening side: who may come in.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use flatsat_bench::Contact;
use flatsat_kernel::nearest;
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::sim_network_server::{SimNetwork, SimNetworkServer};
use flatsat_proto::simnetwork::{Frame, Hello, PROTOCOL, Welcome};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

use crate::network::LOOK_PERIOD;
use crate::peer::{self, End, MAX_MESSAGE_BYTES, Peer, WINDOW_BYTES, Watch};
use crate::reactor::{Pulse, Reactor};
use crate::{Error, Keys, Notice, Notify};

/// Someone who was let in and has been sent the welcome.
pub(crate) struct Arrival {
    pub name: String,
    pub from: String,
    pub bridge: bool,
    pub peer: Peer,
}

pub(crate) struct Listener {
    pub reactor: Rc<Reactor>,
    pub address: SocketAddr,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
}

struct Door {
    keys: Keys,
    welcome: Welcome,
    /// The names that may come in, each taken for as long as its peer exists.
    seats: Mutex<HashMap<String, Weak<OnceLock<End>>>>,
    arrivals: mpsc::UnboundedSender<Arrival>,
    notify: Notify,
    pulse: Pulse,
}

impl Listener {
    pub fn open(
        address: &str,
        keys: &Keys,
        names: &[String],
        welcome: Welcome,
        notify: Notify,
    ) -> Result<Self, Error> {
        let refuse = |cause: String| Error::Refused(format!("cannot listen on {address}: {cause}"));
        let server = (keys.server(Duration::from_nanos(welcome.timeout)).map_err(refuse)?)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .max_frame_size(MAX_MESSAGE_BYTES as u32)
            .max_concurrent_streams(4);
        let (addresses, reactor) = (keys.resolve(address)?, Rc::new(Reactor::new()?));
        let bound = reactor.runtime.block_on(tokio::net::TcpListener::bind(addresses.as_slice()));
        let (address, socket) = bound
            .and_then(|socket| Ok((socket.local_addr()?, socket)))
            .map_err(|error| refuse(error.to_string()))?;
        let (arrived, arrivals) = mpsc::unbounded_channel();
        let seats = Mutex::new(names.iter().map(|name| (name.clone(), Weak::new())).collect());
        let door = Door {
            keys: keys.clone(),
            welcome,
            seats,
            arrivals: arrived,
            notify,
            pulse: reactor.pulse.clone(),
        };
        let service = SimNetworkServer::new(door).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let incoming = TcpIncoming::from(socket).with_nodelay(Some(true));
        reactor.runtime.spawn(async move { server.serve_with_incoming(service, incoming).await });
        Ok(Self { reactor, address, arrivals })
    }

    /// Waits a moment for the next arrival.
    pub fn accept(&mut self) -> Option<Arrival> {
        self.reactor
            .runtime
            .block_on(async { tokio::time::timeout(LOOK_PERIOD, self.arrivals.recv()).await.ok()? })
    }
}

impl Door {
    async fn admit(
        &self,
        mut incoming: Streaming<Frame>,
        from: &str,
    ) -> Result<mpsc::UnboundedReceiver<Frame>, Status> {
        let timeout = Duration::from_nanos(self.welcome.timeout);
        let Ok(Ok(Some(Frame { kind: Some(Kind::Hello(hello)) }))) =
            tokio::time::timeout(timeout, incoming.message()).await
        else {
            return Err(Status::invalid_argument(format!("it did not begin with Hello within {timeout:?}")));
        };
        let Hello { protocol, name, token, bridge } = hello;
        let shown: String = name.escape_debug().take(128).collect();
        if !self.keys.admits(token.as_bytes()) {
            return Err(Status::unauthenticated(format!("node {shown} has the wrong token")));
        }
        if protocol != PROTOCOL {
            let cause = format!("node {shown} speaks protocol version {protocol}, and the server {PROTOCOL}");
            return Err(Status::failed_precondition(cause));
        }
        let mut seats = self.seats.lock().map_err(|_| Status::internal("the server has failed"))?;
        let Some(seat) = seats.get_mut(&name) else {
            let near = nearest(&name, seats.keys().map(String::as_str)).unwrap_or_default();
            return Err(Status::not_found(format!(
                "the server expects no node {shown}; the nearest is {near}"
            )));
        };
        if seat.strong_count() > 0 {
            return Err(Status::already_exists(format!("node {shown} has already joined")));
        }
        let (outgoing, frames) = mpsc::unbounded_channel();
        peer::send(&outgoing, Kind::Welcome(self.welcome.clone()));
        let pulse = if bridge { &self.pulse } else { &Pulse::default() };
        if bridge {
            pulse.quicken();
        }
        let watch = Watch { heartbeat: pulse.period(), timeout, contact: Contact::default() };
        let peer = Peer::start(format!("node {name}"), incoming, outgoing, watch);
        *seat = Arc::downgrade(&peer.end);
        self.arrivals
            .send(Arrival { name, from: from.into(), bridge, peer })
            .map_err(|_| Status::unavailable("the run is over"))?;
        Ok(frames)
    }
}

#[tonic::async_trait]
impl SimNetwork for Door {
    type JoinStream = Pin<Box<dyn Stream<Item = Result<Frame, Status>> + Send>>;

    async fn join(&self, request: Request<Streaming<Frame>>) -> Result<Response<Self::JoinStream>, Status> {
        if !self.keys.has_token() {
            let [local, peer] = [request.local_addr(), request.remote_addr()]
                .map(|end| end.ok_or(std::io::ErrorKind::NotConnected.into()));
            flatsat_loopback::admit(local, peer).map_err(|stranger| {
                (self.notify)(Notice::Refused(format!("refused {stranger}; other users need --keys")));
                Status::unauthenticated(format!("{stranger}; other users need --keys"))
            })?;
        }
        let from =
            request.remote_addr().map_or_else(|| "an unknown address".into(), |address| address.to_string());
        let frames = self.admit(request.into_inner(), &from).await.inspect_err(|status| {
            (self.notify)(Notice::Refused(format!("refused a connection from {from}: {}", status.message())));
        })?;
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(frames).map(Ok))))
    }
}
