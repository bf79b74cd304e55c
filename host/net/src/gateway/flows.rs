//! The flows from the host to guests. Each has a port of its own on the gateway.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream, UdpSocket};
use std::rc::Rc;

use flatsat_kernel::Time;
use flatsat_loopback::check_udp_peer;
use smoltcp::iface::{Context, SocketHandle, SocketSet};
use smoltcp::socket::{tcp, udp};

use super::guard::Key;
use super::stream::{self, Stream};
use crate::news::{Loss, News};
use crate::settings::{Forward, Protocol};

/// Of each protocol.
const MAX_FLOWS: usize = 64;
/// What fits in one frame.
pub(super) const MAX_DATAGRAM_BYTES: usize = 1472;
/// How many may wait in each direction of a flow.
pub(super) const DATAGRAMS: usize = 256;
/// How long a guest may owe an answer on a connection. The host's time plays no part.
const PATIENCE: Time = Time::from_secs(60);
/// How long datagrams may wait for a guest. Later they would only surprise it.
const DATAGRAM_PATIENCE: Time = Time::from_secs(3);
const FIRST_PORT: u16 = 49152;

pub(super) struct UdpPort {
    pub socket: UdpSocket,
    pub forward: Forward,
}

impl UdpPort {
    /// Refuses a stranger's socket at `peer`. False if it is known that there is none.
    pub fn check(&self, peer: SocketAddr) -> Result<bool, String> {
        if self.forward.any_user { Ok(true) } else { check_udp_peer(self.forward.host, peer) }
    }
}

pub(super) enum Listener {
    Udp(Rc<UdpPort>),
    Tcp(TcpListener),
}

enum Host {
    Peer(Rc<UdpPort>, SocketAddr),
    Stream(Stream),
}

struct Flow {
    key: Key,
    socket: SocketHandle,
    host: Host,
    /// When the host last began it or sent a datagram, or the guest was last heard.
    used: Time,
    /// When the guest last owed nothing, took a datagram, or was heard on a connection.
    moved: Time,
    /// The bytes of datagrams that were queued then, and since.
    queued: usize,
}

pub(super) struct Flows {
    pub sockets: SocketSet<'static>,
    all: Vec<Flow>,
    latest_port: u16,
    /// What has been lost with flows that gave way.
    pub lost: Vec<String>,
}

impl Default for Flows {
    fn default() -> Self {
        Self { sockets: SocketSet::new(Vec::new()), all: Vec::new(), latest_port: u16::MAX, lost: Vec::new() }
    }
}

impl Flows {
    /// Says whether the guest has sent on a flow.
    pub fn hears(&mut self, key: Key, now: Time) -> bool {
        let Some(flow) = self.all.iter_mut().find(|flow| flow.key == key) else { return false };
        flow.used = now;
        if key.protocol == Protocol::Tcp {
            flow.moved = now;
        }
        true
    }

    /// Queues a datagram for the guest. An error says what was dropped.
    pub fn send(
        &mut self,
        listener: &Rc<UdpPort>,
        peer: SocketAddr,
        datagram: &[u8],
        now: Time,
    ) -> Result<(), String> {
        if datagram.len() > MAX_DATAGRAM_BYTES {
            return Err(format!("a datagram of over {MAX_DATAGRAM_BYTES} bytes"));
        }
        let guest = listener.forward.guest;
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
                self.all.push(Flow { key, socket, host, used: now, moved: now, queued: 0 });
                self.all.len() - 1
            }
        };
        let flow = &mut self.all[place];
        flow.used = now;
        let sent = self.sockets.get_mut::<udp::Socket>(flow.socket).send_slice(datagram, guest);
        sent.map_err(|_| "a datagram, since its flow's queue was full")?;
        flow.queued += datagram.len();
        Ok(())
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
        self.all.push(Flow { key, socket: self.sockets.add(socket), host, used: now, moved: now, queued: 0 });
        Ok(())
    }

    /// Gives the host the datagrams that guests have sent.
    pub fn pass_replies(&mut self, news: &mut Vec<News>) {
        for flow in &self.all {
            let Host::Peer(listener, peer) = &flow.host else { continue };
            while let Ok((datagram, _)) = self.sockets.get_mut::<udp::Socket>(flow.socket).recv() {
                // Another user may have taken the address since the flow began.
                let (loss, cause) = match listener.check(*peer) {
                    Ok(true) => match listener.socket.send_to(datagram, *peer) {
                        Ok(_) => continue,
                        Err(error) => (Loss::Overflow, error.to_string()),
                    },
                    Ok(false) => continue,
                    Err(cause) => (Loss::TurnedAway, cause),
                };
                news.push(News::Dropped(loss, format!("a reply to {peer} ({cause})")));
            }
        }
    }

    /// Passes on what each flow holds, and ends those that are over.
    pub fn relay(&mut self, now: Time, news: &mut Vec<News>) {
        self.pass_replies(news);
        let sockets = &mut self.sockets;
        self.all.retain_mut(|Flow { key, socket, host, moved, queued, .. }| {
            let mut give_up = |what, patience| {
                let what = format!("{what}, since {} was silent for {patience}", key.guest);
                news.push(News::Dropped(Loss::TurnedAway, what));
            };
            let is_over = match host {
                Host::Peer(..) => {
                    let left = sockets.get::<udp::Socket>(*socket).send_queue();
                    if left < std::mem::replace(queued, left) || left == 0 {
                        *moved = now;
                    }
                    let is_over = now - *moved > DATAGRAM_PATIENCE;
                    if is_over {
                        give_up("a flow's waiting datagrams", DATAGRAM_PATIENCE);
                    }
                    is_over
                }
                Host::Stream(stream) => {
                    let guest = sockets.get_mut::<tcp::Socket>(*socket);
                    if stream::is_settled(guest) {
                        *moved = now;
                    }
                    let is_over = stream.relay(guest);
                    if !is_over && now - *moved > PATIENCE {
                        give_up("a connection", PATIENCE);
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

    /// The guests that flows are waiting for, and since when.
    pub fn awaited(&self) -> impl Iterator<Item = (Ipv4Addr, Time)> {
        let waits = |flow: &&Flow| match flow.host {
            Host::Peer(..) => self.sockets.get::<udp::Socket>(flow.socket).send_queue() > 0,
            Host::Stream(_) => !stream::is_settled(self.sockets.get(flow.socket)),
        };
        self.all.iter().filter(waits).map(|flow| (*flow.key.guest.ip(), flow.moved))
    }

    /// Whether something is lost if the flow gives way. None of a connection on which the host may still send.
    fn would_lose(&self, flow: &Flow) -> Option<bool> {
        match &flow.host {
            Host::Peer(..) => Some(self.sockets.get::<udp::Socket>(flow.socket).send_queue() > 0),
            Host::Stream(stream) => {
                let guest = self.sockets.get(flow.socket);
                (!Stream::is_live(guest)).then(|| !stream.is_finished(guest))
            }
        }
    }

    /// At the limit, the stalest flow that loses nothing gives way; failing that, the stalest that may.
    fn make_room(&mut self, protocol: Protocol, guest: SocketAddrV4) -> Result<Key, String> {
        let counts = |flow: &Flow| {
            flow.key.protocol == protocol && !matches!(&flow.host, Host::Stream(stream) if stream.is_broken())
        };
        let alike = || self.all.iter().enumerate().filter(|(_, flow)| counts(flow));
        if alike().count() >= MAX_FLOWS {
            let (is_loss, _, place) = alike()
                .filter_map(|(place, flow)| Some((self.would_lose(flow)?, flow.used, place)))
                .min()
                .ok_or_else(|| format!("a connection, since {MAX_FLOWS} were open"))?;
            let Flow { key, socket, host, .. } = &mut self.all[place];
            if is_loss {
                self.lost.push(format!(
                    "the rest of a {protocol} flow to {}, since {MAX_FLOWS} were open",
                    key.guest
                ));
            }
            match host {
                // It stays until the guest has been sent its reset.
                Host::Stream(stream) if is_loss => stream.break_off(self.sockets.get_mut(*socket)),
                _ => drop(self.sockets.remove(self.all.remove(place).socket)),
            }
        }
        loop {
            self.latest_port = self.latest_port.checked_add(1).unwrap_or(FIRST_PORT);
            if self.all.iter().all(|flow| flow.key.port != self.latest_port) {
                return Ok(Key { protocol, guest, port: self.latest_port });
            }
        }
    }
}
