//! A board on smoltcp that echoes UDP and TCP.

use std::collections::VecDeque;
use std::net::Ipv4Addr;

use flatsat_bench::{Built, Settings};
use flatsat_kernel::{self as kernel, Entry, Fault, Model, Publisher, Time, ValueRef};
use flatsat_net::Jack;
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::socket::{tcp, udp};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, IpCidr};

pub const ECHO: u16 = 7;
/// Datagrams for this port are kept, not echoed.
const INBOX: u16 = 9;
/// A connection to this port stays open until [`Guest::finish_download`].
pub const DOWNLOAD: u16 = 10;

#[derive(serde::Deserialize)]
struct Table {
    station: u8,
}

#[derive(Default)]
pub struct Wire {
    received: VecDeque<Vec<u8>>,
    /// These leave at the next tick.
    pub sent: Vec<Vec<u8>>,
}

pub struct Guest {
    jack: Jack,
    interface: Interface,
    sockets: SocketSet<'static>,
    echo: SocketHandle,
    inbox: SocketHandle,
    stream: SocketHandle,
    download: SocketHandle,
    pub wire: Wire,
    pub heard: Vec<(Time, Vec<u8>)>,
}

pub fn mac(station: u8) -> EthernetAddress {
    EthernetAddress([2, 0, 10, 0, 2, station])
}

pub fn address(station: u8) -> Ipv4Addr {
    Ipv4Addr::new(10, 0, 2, station)
}

impl Guest {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let Table { station } = settings.parse()?;
        let (mut wire, mut sockets) = (Wire::default(), SocketSet::new(Vec::new()));
        let mut interface = Interface::new(Config::new(mac(station).into()), &mut wire, Instant::ZERO);
        interface.update_ip_addrs(|all| all.push(IpCidr::new(address(station).into(), 24)).unwrap());
        let [echo, inbox] = [ECHO, INBOX].map(|port| {
            let buffer = || udp::PacketBuffer::new(vec![udp::PacketMetadata::EMPTY; 64], vec![0; 1 << 17]);
            let mut socket = udp::Socket::new(buffer(), buffer());
            socket.bind(port).unwrap();
            sockets.add(socket)
        });
        let buffer = || tcp::SocketBuffer::new(vec![0; 1 << 15]);
        let [stream, download] = [ECHO, DOWNLOAD].map(|port| {
            let mut socket = tcp::Socket::new(buffer(), buffer());
            socket.listen(port).unwrap();
            sockets.add(socket)
        });
        publisher.cyclic("tick", Time::from_millis(1), Time::from_millis(1));
        let jack = Jack::publish(publisher, "eth", Some("lan".into()));
        Ok(Box::new(Self {
            jack,
            interface,
            sockets,
            echo,
            inbox,
            stream,
            download,
            wire,
            heard: Vec::new(),
        }))
    }

    pub fn ask(&mut self, station: u8, datagram: &[u8]) {
        self.sockets
            .get_mut::<udp::Socket>(self.inbox)
            .send_slice(datagram, (address(station), ECHO))
            .unwrap();
    }

    pub fn answer(&mut self) -> Option<Vec<u8>> {
        self.sockets.get_mut::<udp::Socket>(self.inbox).recv().ok().map(|(bytes, _)| bytes.to_vec())
    }

    pub fn finish_download(&mut self, bytes: &[u8]) {
        let socket = self.sockets.get_mut::<tcp::Socket>(self.download);
        socket.send_slice(bytes).unwrap();
        socket.close();
    }

    fn serve(&mut self) {
        let socket = self.sockets.get_mut::<udp::Socket>(self.echo);
        while let Ok((datagram, from)) = socket.recv().map(|(bytes, from)| (bytes.to_vec(), from)) {
            socket.send_slice(&datagram, from).unwrap();
        }
        let socket = self.sockets.get_mut::<tcp::Socket>(self.stream);
        if !socket.is_open() {
            socket.listen(ECHO).unwrap();
        }
        if socket.can_recv() && socket.can_send() {
            let mut bytes = vec![0; socket.send_capacity() - socket.send_queue()];
            let length = socket.recv_slice(&mut bytes).unwrap();
            assert_eq!(socket.send_slice(&bytes[..length]), Ok(length));
        }
        if socket.state() == tcp::State::CloseWait && !socket.can_recv() {
            socket.close();
        }
    }
}

impl Model for Guest {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut kernel::Context) -> Result<(), Fault> {
        if let Some(frame) = self.jack.received(entry, argument) {
            self.heard.push((cx.now(), frame.to_vec()));
            self.wire.received.push_back(frame.to_vec());
            return Ok(());
        }
        let now = Instant::from_micros((cx.now().as_nanos() / 1000) as i64);
        self.interface.poll(now, &mut self.wire, &mut self.sockets);
        self.serve();
        self.interface.poll(now, &mut self.wire, &mut self.sockets);
        self.wire.sent.drain(..).for_each(|frame| self.jack.send(cx, &frame));
        Ok(())
    }
}

pub struct In(Vec<u8>);
pub struct Out<'a>(&'a mut Wire);

impl phy::Device for Wire {
    type RxToken<'a> = In;
    type TxToken<'a> = Out<'a>;

    fn receive(&mut self, _: Instant) -> Option<(In, Out<'_>)> {
        self.received.pop_front().map(|frame| (In(frame), Out(self)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Out<'_>> {
        Some(Out(self))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut able = DeviceCapabilities::default();
        able.medium = Medium::Ethernet;
        able.max_transmission_unit = 1514;
        able
    }
}

impl phy::RxToken for In {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(&self.0)
    }
}

impl phy::TxToken for Out<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        self.0.sent.push(vec![0; length]);
        fill(self.0.sent.last_mut().unwrap())
    }
}
