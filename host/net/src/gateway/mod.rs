//! A station that answers ARP and pings, and carries the flows that the host's forwarded ports begin.
//!
//! It never connects to anything on the host, and sends only to a peer that has sent to it.

mod device;
mod flows;
mod guard;
mod stream;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::time::Duration;

use flatsat_kernel::Time;
use smoltcp::iface::{Config, Interface, PollResult};
use smoltcp::time::Instant;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, EthernetAddress, EthernetFrame, EthernetProtocol, EthernetRepr,
    Ipv4Cidr,
};

use crate::news::{Loss, News};
use crate::settings::{Forward, Protocol};
use crate::switch::MIN_FRAME_BYTES;
use device::Device;
use flows::{Flows, Listener, MAX_DATAGRAM_BYTES, UdpPort};
use guard::Request;

/// While nothing happens, the host's sockets are tried no more often than this, in wall time. So a
/// run that is far faster than real time makes few system calls.
const HOST_PERIOD: Duration = Duration::from_micros(500);
/// New connections for each port and poll.
const ACCEPTED: usize = 8;
/// How long a flow waits before its guest is looked for, and then between one request and the next.
const ARP_DELAY: Time = Time::from_millis(50);
const ARP_PERIOD: Time = Time::from_secs(1);

pub(crate) struct Gateway {
    mac: EthernetAddress,
    address: Ipv4Addr,
    interface: Interface,
    device: Device,
    listeners: Vec<(Forward, Listener)>,
    flows: Flows,
    news: Vec<News>,
    host_tried: std::time::Instant,
    /// When the stack has something to send.
    due: Option<Instant>,
    /// When each guest may be looked for again.
    next_search: BTreeMap<Ipv4Addr, Time>,
}

fn instant(time: Time) -> Instant {
    Instant::from_micros((time.as_nanos() / 1000) as i64)
}

impl Gateway {
    pub fn new(subnet: Ipv4Cidr) -> Self {
        let [a, b, c, d] = subnet.address().octets();
        let (mac, mut device) = (EthernetAddress([2, 0, a, b, c, d]), Device::default());
        let mut interface = Interface::new(Config::new(mac.into()), &mut device, Instant::ZERO);
        interface.update_ip_addrs(|addresses| addresses.extend([subnet.into()]));
        Self {
            mac,
            address: subnet.address(),
            interface,
            device,
            listeners: Vec::new(),
            flows: Flows::default(),
            news: Vec::new(),
            host_tried: std::time::Instant::now(),
            due: None,
            next_search: BTreeMap::new(),
        }
    }

    /// Gives the forward with the port that it got.
    pub fn listen(&mut self, forward: Forward) -> io::Result<Forward> {
        let (bound, listener) = match forward.protocol {
            Protocol::Udp => {
                let socket = UdpSocket::bind(forward.host)?;
                socket.set_nonblocking(true)?;
                let forward = Forward { host: socket.local_addr()?, ..forward };
                (forward, Listener::Udp(UdpPort { socket, forward }.into()))
            }
            Protocol::Tcp => {
                let socket = TcpListener::bind(forward.host)?;
                socket.set_nonblocking(true)?;
                (Forward { host: socket.local_addr()?, ..forward }, Listener::Tcp(socket))
            }
        };
        self.listeners.push((bound, listener));
        Ok(bound)
    }

    /// Takes a frame from the switch, to act on it at the next poll.
    pub fn receive(&mut self, frame: Vec<u8>, now: Time) {
        let forbidden = match guard::read(&frame, self.mac, self.address) {
            Ok(Request::None) => return,
            Ok(Request::Answer) => return self.device.received.push_back(frame),
            Ok(Request::Flow(key)) if self.flows.hears(key, now) => {
                return self.device.received.push_back(frame);
            }
            Ok(Request::Flow(key)) => key.describe(self.address),
            Ok(Request::Forbidden(what)) => what,
            Err(_) => {
                let what = "a packet for the gateway with a wrong header or checksum";
                return self.news.push(News::Dropped(Loss::Malformed, what.into()));
            }
        };
        self.news.push(News::Dropped(
            Loss::Blocked,
            format!("{forbidden}, which is no reply on a forwarded flow"),
        ));
    }

    /// Beside its answers, it sends at most `room` frames.
    pub fn poll(&mut self, now: Time, room: usize) -> Vec<News> {
        let time = instant(now);
        let is_busy = !self.device.received.is_empty() || self.due.is_some_and(|due| due <= time);
        if is_busy || !self.listeners.is_empty() && self.host_tried.elapsed() >= HOST_PERIOD {
            self.host_tried = std::time::Instant::now();
            self.device.room = room;
            // A flow holds only so many replies.
            while self.device.received.len() > flows::DATAGRAMS {
                for _ in 0..flows::DATAGRAMS {
                    self.interface.poll_ingress_single(time, &mut self.device, &mut self.flows.sockets);
                }
                self.flows.pass_replies(&mut self.news);
            }
            self.interface.poll(time, &mut self.device, &mut self.flows.sockets);
            self.flows.relay(now, &mut self.news);
            self.admit(now, room);
            // A reset must leave now, since its flow ends at the next poll.
            self.device.room = room.max(self.device.sent.len() + 1);
            while self.interface.poll_egress(time, &mut self.device, &mut self.flows.sockets)
                != PollResult::None
            {}
            self.due = self.interface.poll_at(time, &self.flows.sockets);
            self.look_for_guests(now);
            self.news.extend(self.device.sent.drain(..).map(News::Frame));
        }
        std::mem::take(&mut self.news)
    }

    /// The stack sends one ARP request a second for all guests together, and an absent guest can take them all.
    fn look_for_guests(&mut self, now: Time) {
        for (guest, since) in self.flows.awaited() {
            // Its patience must run out on time, even if the host is quiet.
            self.due = Some(instant(now));
            let next = self.next_search.entry(guest).or_default();
            if now >= (since + ARP_DELAY).max(*next) {
                *next = now + ARP_PERIOD;
                self.device.sent.push(arp_request(self.mac, self.address, guest));
            }
        }
    }

    /// Takes new datagrams and connections from the host. What it leaves waits in the host's queues.
    fn admit(&mut self, now: Time, room: usize) {
        let mut buffer = [0; MAX_DATAGRAM_BYTES + 1];
        for (forward, listener) in &self.listeners {
            let mut note = |outcome: Result<(), String>| {
                let news = outcome.err().map(|what| format!("{what}, for {}", forward.guest));
                self.news.extend(news.map(|what| News::Dropped(Loss::TurnedAway, what)));
            };
            match listener {
                Listener::Udp(port) => {
                    for _ in 0..room.min(flows::DATAGRAMS / 2) {
                        let Ok((length, peer)) = port.socket.recv_from(&mut buffer) else { break };
                        let admitted = check_sender(&self.listeners, port, peer);
                        note(admitted.and_then(|()| self.flows.send(port, peer, &buffer[..length], now)));
                    }
                }
                Listener::Tcp(socket) => {
                    for host in socket.incoming().take(ACCEPTED).map_while(Result::ok) {
                        let admitted = match forward.any_user {
                            true => Ok(()),
                            false => flatsat_loopback::admit(host.local_addr(), host.peer_addr()),
                        };
                        let stack = self.interface.context();
                        note(admitted.and_then(|()| self.flows.connect(host, forward.guest, stack, now)));
                    }
                }
            }
        }
        self.news.extend(self.flows.lost.drain(..).map(|what| News::Dropped(Loss::TurnedAway, what)));
    }
}

/// Each datagram is checked, since a flow's address may pass to another user.
fn check_sender(listeners: &[(Forward, Listener)], port: &UdpPort, peer: SocketAddr) -> Result<(), String> {
    let is_source = |(own, _): &(Forward, _)| own.protocol == Protocol::Udp && own.host == peer;
    let cause = match port.check(peer) {
        Ok(true) if listeners.iter().any(is_source) => "that is a forwarded port".into(),
        Ok(true) => return Ok(()),
        Ok(false) => "no open socket has that address, so its user cannot be checked \
                      (a sender must keep its socket open until the datagram is taken, or the forward needs any_user = true)"
            .into(),
        Err(cause) => cause,
    };
    Err(format!("a datagram from {peer}: {cause}"))
}

fn arp_request(mac: EthernetAddress, address: Ipv4Addr, guest: Ipv4Addr) -> Vec<u8> {
    let mut frame = EthernetFrame::new_unchecked(vec![0; MIN_FRAME_BYTES]);
    EthernetRepr { src_addr: mac, dst_addr: EthernetAddress::BROADCAST, ethertype: EthernetProtocol::Arp }
        .emit(&mut frame);
    let request = ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Request,
        source_hardware_addr: mac,
        source_protocol_addr: address,
        target_hardware_addr: EthernetAddress::BROADCAST,
        target_protocol_addr: guest,
    };
    request.emit(&mut ArpPacket::new_unchecked(frame.payload_mut()));
    frame.into_inner()
}
