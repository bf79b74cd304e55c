//! The calling side: finding a server and being let in.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::rc::Rc;
use std::time::Duration;

use flatsat_bench::Site;
use flatsat_kernel::Interruption;
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::sim_network_client::SimNetworkClient;
use flatsat_proto::simnetwork::{Frame, Hello, PROTOCOL, Welcome};
use hyper_util::rt::TokioIo;
use tokio::io::Interest;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Code;

use crate::error::root_cause;
use crate::peer::{self, MAX_MESSAGE_BYTES, Peer, WINDOW_BYTES, Watch};
use crate::reactor::Reactor;
use crate::{Error, Keys, Network};

const SEARCH_PERIOD: Duration = Duration::from_secs(1);
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
/// A process that ends closes its sockets one by one.
const DYING_TIME: Duration = Duration::from_millis(100);
const ACCEPT_PERIOD: Duration = Duration::from_millis(1);

/// The first of the addresses at which something listens.
pub(crate) fn find(addresses: &[SocketAddr]) -> Option<SocketAddr> {
    // A socket that dials an unused local port can be given that very port, and reach itself.
    let is_other = |stream: TcpStream| stream.local_addr().ok() != stream.peer_addr().ok();
    addresses
        .iter()
        .copied()
        .find(|address| TcpStream::connect_timeout(address, SEARCH_PERIOD).is_ok_and(is_other))
}

/// Looks for a server until there is one: once a second, and sooner at first.
pub(crate) fn search(addresses: &[SocketAddr], interruption: &Interruption) -> Result<SocketAddr, Error> {
    let mut pause = Duration::from_millis(10);
    while !interruption.is_requested() {
        if let Some(found) = find(addresses) {
            return Ok(found);
        }
        std::thread::sleep(pause);
        pause = SEARCH_PERIOD.min(2 * pause);
    }
    Err(Error::Failed("interrupted while looking for the server".into()))
}

/// Who is calling.
pub(crate) struct Caller<'a> {
    pub name: &'a str,
    pub keys: &'a Keys,
    pub site: &'a Site,
}

/// Says hello to the server, which becomes peer 0 of the network.
pub(crate) fn dial(
    address: SocketAddr,
    caller: &Caller,
    patience: Option<Duration>,
    interruption: &Interruption,
) -> Result<(Network, Welcome), Error> {
    let reactor = Rc::new(Reactor::new()?);
    let heartbeat = reactor.pulse.period();
    if caller.site.serial_port.is_some() {
        reactor.pulse.quicken();
    }
    let greeting = async { tokio::time::timeout(GREETING_TIMEOUT, greet(address, caller, heartbeat)).await };
    let silent =
        |_| Error::Failed(format!("the server at {address} did not answer within {GREETING_TIMEOUT:?}"));
    let (peer, welcome) = reactor.runtime.block_on(greeting).map_err(silent)??;
    let network = Network::new(reactor, patience, interruption.clone());
    network.add(peer);
    Ok((network, welcome))
}

/// Without a token, only its owner tells the server from a stranger who took the port first. A connection
/// has an owner once it is accepted. The inner error is a refusal.
async fn connect(address: SocketAddr, keys: &Keys) -> io::Result<Result<tokio::net::TcpStream, String>> {
    let stream = tokio::net::TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    while !keys.has_token() {
        match flatsat_loopback::check_server(stream.local_addr()?, stream.peer_addr()?) {
            Ok(true) => break,
            Ok(false) => tokio::time::sleep(ACCEPT_PERIOD).await,
            Err(cause) => return Ok(Err(cause)),
        }
        let ready = tokio::time::timeout(Duration::ZERO, stream.ready(Interest::READABLE)).await;
        if ready.is_ok_and(|ready| ready.is_ok_and(|ready| ready.is_read_closed())) {
            return Err(io::Error::other("the connection was closed"));
        }
    }
    Ok(Ok(stream))
}

async fn greet(
    address: SocketAddr,
    caller: &Caller<'_>,
    heartbeat: Duration,
) -> Result<(Peer, Welcome), Error> {
    let &Caller { name, keys, site } = caller;
    let hint = match keys.certificate {
        Some(_) => "is it a flatsat server with the server.keys that belong to these keys?",
        None => "is it a flatsat server? If it was given --keys, give this side node.keys",
    };
    let unusable = |error: &(dyn std::error::Error + 'static)| {
        // A server that dies looks just like one that hangs up on the wrong keys, but then listens no more.
        std::thread::sleep(DYING_TIME);
        match find(&[address]) {
            Some(_) => Error::Refused(format!("cannot talk to {address} ({}): {hint}", root_cause(error))),
            None => Error::Failed(format!("the server at {address} was lost: {}", root_cause(error))),
        }
    };
    let endpoint = keys
        .endpoint(address)
        .map_err(|error| unusable(&error))?
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES);
    let stream = connect(address, keys).await.map_err(|error| unusable(&error))?.map_err(|cause| {
        Error::Refused(format!("refused the server at {address}: {cause}; another user's needs --keys"))
    })?;
    // tonic must not dial again, since only this connection has been checked.
    let mut stream = Some(TokioIo::new(stream));
    let once =
        tower::service_fn(move |_| std::future::ready(stream.take().ok_or("the connection was closed")));
    let channel = endpoint.connect_with_connector(once).await.map_err(|error| unusable(&error))?;
    let (outgoing, frames) = mpsc::unbounded_channel();
    peer::send(
        &outgoing,
        Kind::Hello(Hello {
            protocol: PROTOCOL,
            name: name.into(),
            token: keys.token.clone(),
            bridge: site.serial_port.is_some(),
        }),
    );
    let mut client = SimNetworkClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let refused = |status: tonic::Status| match status.code() {
        Code::Unauthenticated | Code::FailedPrecondition | Code::NotFound | Code::AlreadyExists => {
            Error::Refused(format!("the server refuses: {}", status.message()))
        }
        _ => unusable(&status),
    };
    let mut incoming = client.join(UnboundedReceiverStream::new(frames)).await.map_err(refused)?.into_inner();
    let Some(Frame { kind: Some(Kind::Welcome(welcome)) }) = incoming.message().await.map_err(refused)?
    else {
        return Err(Error::Failed(format!("the server at {address} did not begin with Welcome")));
    };
    // A child of the server needs no time-out, and must not leave while its parent is suspended.
    let timeout = if site.is_spawned { Duration::MAX } else { Duration::from_nanos(welcome.timeout) };
    let watch = Watch { heartbeat, timeout, contact: site.contact.clone() };
    Ok((Peer::start("the server".into(), incoming, outgoing, watch), welcome))
}
