//! A guest's frames into the switch and its gateway, while the host has a UDP and a TCP flow to that guest.
//! The only real sockets are this process's own, on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream, UdpSocket};

use flatsat_bench::{Built, Settings, Source};
use flatsat_kernel::{Context, Entry, Fault, Kernel, Model, Publisher, Time, ValueRef};
use flatsat_net::{Jack, Network};
use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{Icmpv4Packet, IpProtocol, Ipv4Packet, Ipv4Repr, TcpPacket, TcpSeqNumber, UdpPacket};

use crate::{Seeds, benches, steps};

const BENCH: &str = "models.guest.kind = 'guest'
[networks.lan]
gateway = '10.0.2.2/24'
poll = '100ms'
forward = [
    { protocol = 'udp', host = '127.0.0.1:0', guest = '10.0.2.15:7' },
    { protocol = 'tcp', host = '127.0.0.1:0', guest = '10.0.2.15:7' },
]";
const POLL: Time = Time::from_millis(100);
const GUEST: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);
const GATEWAY: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 2);
/// The gateway's Ethernet address, then the guest's.
const ADDRESSES: [u8; 12] = [2, 0, 10, 0, 2, 2, 2, 0, 0, 0, 0, 15];
const ETHERNET_BYTES: usize = 14;
const IP_BYTES: usize = 20;

const FRAME: u8 = 0;
/// A protocol's number and its packet, which gets its headers and checksums.
const PACKET: u8 = 1;
const HOST_SENDS: u8 = 2;
const HOST_CLOSES: u8 = 3;
const WAIT: u8 = 4;
const MOST_STEPS: usize = 30;

struct Guest {
    jack: Jack,
    /// What would acknowledge the gateway's latest segment. An input's acknowledgements count from it.
    expected: TcpSeqNumber,
}

impl Model for Guest {
    fn handle(&mut self, entry: Entry, argument: ValueRef, _: &mut Context) -> Result<(), Fault> {
        if let Some(frame) = self.jack.received(entry, argument)
            && let Ok(packet) = Ipv4Packet::new_checked(&frame[ETHERNET_BYTES..])
            && packet.next_header() == IpProtocol::Tcp
            && let Ok(segment) = TcpPacket::new_checked(packet.payload())
        {
            self.expected = segment.seq_number() + segment.segment_len();
        }
        Ok(())
    }
}

impl Guest {
    fn build(_: &Settings, publisher: &mut Publisher) -> Built {
        let jack = Jack::publish(publisher, "eth", Some("lan".into()));
        Ok(Box::new(Self { jack, expected: TcpSeqNumber(0) }))
    }

    fn frame(&self, next_header: IpProtocol, payload: &[u8]) -> Vec<u8> {
        let mut frame = [&ADDRESSES[..], &[8, 0], &[0; IP_BYTES], payload].concat();
        let mut packet = Ipv4Packet::new_unchecked(&mut frame[ETHERNET_BYTES..]);
        Ipv4Repr {
            src_addr: GUEST,
            dst_addr: GATEWAY,
            next_header,
            payload_len: payload.len(),
            hop_limit: 64,
        }
        .emit(&mut packet, &ChecksumCapabilities::default());
        let (payload, from, to) = (packet.payload_mut(), &GUEST.into(), &GATEWAY.into());
        _ = match next_header {
            IpProtocol::Tcp => TcpPacket::new_checked(payload).map(|mut segment| {
                segment.set_ack_number(TcpSeqNumber(self.expected.0.wrapping_add(segment.ack_number().0)));
                segment.fill_checksum(from, to);
            }),
            IpProtocol::Udp => UdpPacket::new_checked(payload).map(|mut it| it.fill_checksum(from, to)),
            _ => Icmpv4Packet::new_checked(payload).map(|mut it| it.fill_checksum()),
        };
        frame
    }
}

fn with_model<T: Model, R>(
    kernel: &mut Kernel,
    name: &str,
    act: impl FnOnce(&mut T, &mut Context) -> R,
) -> R {
    let place = kernel.shop().iter().position(|model| model.name == name).unwrap();
    kernel.with_model(place, act).unwrap().unwrap()
}

/// No frame fails the run.
pub fn run(input: &[u8]) {
    let mut registry = flatsat_models::registry();
    registry.add_kind("guest", "", Guest::build);
    let kernel = &mut benches::build(Source { text: BENCH.into(), ..Source::default() }, &registry).unwrap();
    kernel.initialise().unwrap();
    let ports = with_model(kernel, "lan", |network: &mut Network, cx| network.open(None, cx).unwrap());
    let (udp, mut tcp) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), TcpStream::connect(ports[1].host).unwrap());
    tcp.set_nonblocking(true).unwrap();
    udp.send_to(b"hello", ports[0].host).unwrap();
    for step in steps::split(input, 5).take(MOST_STEPS) {
        match step {
            (FRAME, frame) => with_model(kernel, "guest", |guest: &mut Guest, cx| guest.jack.send(cx, frame)),
            (PACKET, [protocol, payload @ ..]) => with_model(kernel, "guest", |guest: &mut Guest, cx| {
                guest.jack.send(cx, &guest.frame((*protocol).into(), payload));
            }),
            (HOST_SENDS, bytes) => {
                _ = (udp.send_to(bytes, ports[0].host), tcp.write(bytes), tcp.read(&mut [0; 999]))
            }
            (HOST_CLOSES, _) => _ = tcp.shutdown(Shutdown::Write),
            (_, bytes) => kernel.run_until(kernel.now() + POLL * steps::amount(bytes)).unwrap(),
        }
        kernel.run_until(kernel.now() + POLL * 2).unwrap();
    }
}

pub fn seeds() -> Seeds {
    let request = [8, 6, 0, 1, 8, 0, 6, 4, 0, 1];
    let arp =
        [&ADDRESSES[..], &request, &ADDRESSES[6..], &GUEST.octets(), &[0; 6], &GATEWAY.octets()].concat();
    // The flows get the gateway's ports 0xC000 and 0xC001.
    let segment = |number, flags, data: &[u8]| {
        [&[6, 0, 7, 0xC0, 1, 0, 0, 0, number, 0, 0, 0, 0, 0x50, flags, 9, 0, 0, 0, 0, 0][..], data].concat()
    };
    vec![steps::join(&[
        (FRAME, &arp),
        (PACKET, &[1, 8, 0, 0, 0, 0, 1, 0, 1, 42]),
        (PACKET, &[17, 0, 7, 0xC0, 0, 0, 9, 0, 0, 42]),
        (PACKET, &segment(0, 0x12, b"")),
        (HOST_SENDS, b"ping"),
        (PACKET, &segment(1, 0x18, b"pong")),
        (HOST_CLOSES, b""),
        (PACKET, &segment(5, 0x11, b"")),
        (WAIT, &[9]),
    ])]
}
