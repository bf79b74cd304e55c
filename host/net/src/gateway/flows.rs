//! The flows from the host to guests. Each has a port of its own on the gateway.

use std::net::{SocketAddr, SocketAddrV4, TcpListener, TcpStream, UdpSocket};
use std::rc::Rc;

use flatsat_kernel::Time;
use smoltcp::iface::{Context, SocketHandle, SocketSet};
use smoltcp::socket::{tcp, udp};

use super::guard::Key;
use super::stream::{self, Stream};
use crate::news::{Loss, News};
use crate::settings::Protocol;

/// Of each protocol.
const MAX_FLOWS: usize = 64;
/// What fits in one frame.
pub(super) const MAX_DATAGRAM_BYTES: usize = 1472;
/// How many may wait in each direction of a flow.
pub(super) const DATAGRAMS: usize = 256;
/// How long a guest may owe an answer on a connection. The host's time plays no part.
const PATIENCE: Time = Time::from_secs(60);
const FIRST_PORT: u16 = 49152;

pub(super) enum Listener {
    Udp(Rc<UdpSocket>),
    Tcp(TcpListener),
}

enum Host {
    Peer(Rc<UdpSocket>, SocketAddr),
    Stream(Stream),
}

struct Flow {
    key: Key,
    socket: SocketHandle,
    host: Host,
    /// When it last carried a datagram; or, of a connection, when the guest was last heard or owed nothing.
    used: Time,
}

pub(super) struct Flows {
    pub sockets: SocketSet<'static>,
    all: Vec<Flow>,
    latest_port: u16,
}

impl Default for Flows {
    fn default() -> Self {
        Self { sockets: SocketSet::new(Vec::new()), all: Vec::new(), latest_port: u16::MAX }
    }
}

impl Flows {
    /// Says whether the guest has sent on a flow.
    pub fn hears(&mut self, key: Key, now: Time) -> bool {
        self.all.iter_mut().find(|flow| flow.key == key).map(|flow| flow.used = now).is_some()
    }

    /// Queues a datagram for the guest. An error says what was dropped.
    pub fn send(
        &mut self,
        listener: &Rc<UdpSocket>,
        peer: SocketAddr,
        guest: SocketAddrV4,
        datagram: &[u8],
        now: Time,
    ) -> Result<(), String> {
        if datagram.len() > MAX_DATAGRAM_BYTES {
            return Err(format!("a datagram of over {MAX_DATAGRAM_BYTES} bytes"));
        }
        let is_its = |flow: &Flow| matches!(&flow.host, Host::Peer(via, to) if Rc::ptr_eq(via, listener) && *to == peer);
        let place = match self.all.iter().position(is_its) {
            Some(place) => place,
            None => {
                let key = self.make_room(Protocol::Udp, guest)?;
                let buffer = || {
                    let headers = vec![udp::PacketMetadata::EMPTY; DATAGRAMS];
                    udp::PacketBuffer::new(headers, vec![0; DATAGRAMS * MAX_DATAGRAM_BYTES])
                };
                let mut socket = udp::Socket::new(buffer(), buffer());
                socket.bind(key.port).map_err(|error| format!("a datagram ({error})"))?;
                let (socket, host) = (self.sockets.add(socket), Host::Peer(listener.clone(), peer));
                self.all.push(Flow { key, socket, host, used: now });
                self.all.len() - 1
            }
        };
        let flow = &mut self.all[place];
        flow.used = now;
        let sent = self.sockets.get_mut::<udp::Socket>(flow.socket).send_slice(datagram, guest);
        sent.map_err(|_| "a datagram, since its flow's queue was full".into())
    }

    /// Begins a connection to the guest. An error says what was dropped.
    pub fn connect(
        &mut self,
        host: TcpStream,
        guest: SocketAddrV4,
        stack: &mut Context,
        now: Time,
    ) -> Result<(), String> {
        let host = Host::Stream(Stream::new(host).map_err(|error| format!("a connection ({error})"))?);
        let (key, mut socket) = (self.make_room(Protocol::Tcp, guest)?, stream::socket());
        socket.connect(stack, guest, key.port).map_err(|error| format!("a connection ({error})"))?;
        self.all.push(Flow { key, socket: self.sockets.add(socket), host, used: now });
        Ok(())
    }

    /// Passes on what each flow holds, and ends those that are over.
    pub fn relay(&mut self, now: Time, news: &mut Vec<News>) {
        let sockets = &mut self.sockets;
        self.all.retain_mut(|Flow { key, socket, host, used }| {
            let is_over = match host {
                Host::Peer(listener, peer) => {
                    while let Ok((datagram, _)) = sockets.get_mut::<udp::Socket>(*socket).recv() {
                        if let Err(error) = listener.send_to(datagram, *peer) {
                            news.push(News::Dropped(
                                Loss::Overflow,
                                format!("a reply to the host ({error})"),
                            ));
                        }
                    }
                    false
                }
                Host::Stream(stream) => {
                    let guest = sockets.get_mut::<tcp::Socket>(*socket);
                    if stream::is_settled(guest) {
                        *used = now;
                    }
                    let is_over = stream.relay(guest);
                    if !is_over && now - *used > PATIENCE {
                        let what = format!("a connection, since {} was silent for {PATIENCE}", key.guest);
                        news.push(News::Dropped(Loss::TurnedAway, what));
                        stream.break_off(guest);
                    }
                    is_over
                }
            };
            if is_over {
                sockets.remove(*socket);
            }
            !is_over
        });
    }

    /// At the limit, the stalest flow gives way; but no connection on which the host may still send.
    fn make_room(&mut self, protocol: Protocol, guest: SocketAddrV4) -> Result<Key, String> {
        let alike = || self.all.iter().enumerate().filter(|(_, flow)| flow.key.protocol == protocol);
        if alike().count() >= MAX_FLOWS {
            let may_go =
                |flow: &Flow| protocol == Protocol::Udp || !Stream::is_live(self.sockets.get(flow.socket));
            let (place, _) = alike()
                .filter(|(_, flow)| may_go(flow))
                .min_by_key(|(_, flow)| flow.used)
                .ok_or_else(|| format!("a connection, since {MAX_FLOWS} were open"))?;
            self.sockets.remove(self.all.remove(place).socket);
        }
        loop {
            self.latest_port = self.latest_port.checked_add(1).unwrap_or(FIRST_PORT);
            if self.all.iter().all(|flow| flow.key.port != self.latest_port) {
                return Ok(Key { protocol, guest, port: self.latest_port });
            }
        }
    }
}
