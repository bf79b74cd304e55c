//! What a frame asks of the gateway. Nothing else reaches its IP stack.

use std::net::{Ipv4Addr, SocketAddrV4};

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    ArpPacket, ArpRepr, EthernetAddress, EthernetFrame, EthernetProtocol, Icmpv4Message, Icmpv4Packet,
    IpProtocol, Ipv4Packet, Ipv4Repr, TcpPacket, TcpRepr, UdpPacket, UdpRepr,
};

use crate::settings::Protocol;

/// A flow, as the guest's side sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    pub protocol: Protocol,
    pub guest: SocketAddrV4,
    /// The gateway's.
    pub port: u16,
}

pub(super) enum Request {
    /// It is for other stations.
    None,
    /// ARP or a ping.
    Answer,
    /// Allowed only if there is such a flow.
    Flow(Key),
    Forbidden(String),
}

pub(super) fn read(frame: &[u8], mac: EthernetAddress, own: Ipv4Addr) -> smoltcp::wire::Result<Request> {
    let frame = EthernetFrame::new_checked(frame)?;
    let is_addressed = frame.dst_addr() == mac;
    match frame.ethertype() {
        EthernetProtocol::Arp if is_addressed || frame.dst_addr().is_broadcast() => {
            ArpRepr::parse(&ArpPacket::new_checked(frame.payload())?).map(|_| Request::Answer)
        }
        _ if !is_addressed => Ok(Request::None),
        EthernetProtocol::Ipv4 => read_ip(&Ipv4Packet::new_checked(frame.payload())?, own),
        other => Ok(Request::Forbidden(format!("a frame of type {other} from {}", frame.src_addr()))),
    }
}

fn read_ip(packet: &Ipv4Packet<&[u8]>, own: Ipv4Addr) -> smoltcp::wire::Result<Request> {
    let (from, to, checked) = (packet.src_addr(), packet.dst_addr(), ChecksumCapabilities::default());
    if packet.more_frags() || packet.frag_offset() != 0 {
        return Ok(Request::Forbidden(format!("an IP fragment from {from} for {to}")));
    }
    let carried = Ipv4Repr::parse(packet, &checked)?.next_header;
    let (protocol, from_port, port) = match carried {
        IpProtocol::Icmp if to == own && is_ping(packet.payload())? => return Ok(Request::Answer),
        IpProtocol::Udp => {
            let datagram = UdpPacket::new_checked(packet.payload())?;
            let header = UdpRepr::parse(&datagram, &from.into(), &to.into(), &checked)?;
            (Protocol::Udp, header.src_port, header.dst_port)
        }
        IpProtocol::Tcp => {
            let segment = TcpPacket::new_checked(packet.payload())?;
            let header = TcpRepr::parse(&segment, &from.into(), &to.into(), &checked)?;
            // The gateway begins every connection. Its stack would panic if this came before its own SYN had left.
            if segment.syn() && !segment.ack() {
                let guest = SocketAddrV4::new(from, header.src_port);
                let key = Key { protocol: Protocol::Tcp, guest, port: header.dst_port };
                return Ok(Request::Forbidden(key.describe(to)));
            }
            (Protocol::Tcp, header.src_port, header.dst_port)
        }
        _ => return Ok(Request::Forbidden(format!("{carried} from {from} for {to}"))),
    };
    let key = Key { protocol, guest: SocketAddrV4::new(from, from_port), port };
    Ok(if to == own { Request::Flow(key) } else { Request::Forbidden(key.describe(to)) })
}

fn is_ping(payload: &[u8]) -> smoltcp::wire::Result<bool> {
    let message = Icmpv4Packet::new_checked(payload)?;
    let is_ping = message.msg_type() == Icmpv4Message::EchoRequest;
    message.verify_checksum().then_some(is_ping).ok_or(smoltcp::wire::Error)
}

impl Key {
    pub fn describe(&self, to: Ipv4Addr) -> String {
        format!("{} from {} for {to}:{}", self.protocol, self.guest, self.port)
    }
}

#[test]
fn a_syn_is_part_of_a_flow_only_if_it_acknowledges() {
    let (guest, own) = (Ipv4Addr::new(10, 0, 2, 15), Ipv4Addr::new(10, 0, 2, 2));
    let mac = EthernetAddress([2, 0, 10, 0, 2, 2]);
    for acknowledges in [false, true] {
        let mut frame = [&mac.0[..], &[0; 6], &[8, 0], &[0; 40]].concat();
        let mut packet = Ipv4Packet::new_unchecked(&mut frame[14..]);
        Ipv4Repr {
            src_addr: guest,
            dst_addr: own,
            next_header: IpProtocol::Tcp,
            payload_len: 20,
            hop_limit: 64,
        }
        .emit(&mut packet, &ChecksumCapabilities::default());
        let mut segment = TcpPacket::new_unchecked(packet.payload_mut());
        segment.set_src_port(7);
        segment.set_dst_port(49152);
        segment.set_header_len(20);
        segment.set_syn(true);
        segment.set_ack(acknowledges);
        segment.fill_checksum(&guest.into(), &own.into());
        assert_eq!(matches!(read(&frame, mac, own).unwrap(), Request::Flow(_)), acknowledges);
    }
}
