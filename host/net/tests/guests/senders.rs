//! Whose datagrams a forwarded port takes, and who gets the replies.

use std::io::IoSlice;
use std::os::unix::fs::{MetadataExt, fchown};

use socket2::{MsgHdr, SockRef};

use super::*;

/// Requires that the next thing to happen is a drop for this cause, and that nothing reaches a guest.
fn assert_turned_away(lan: &mut Lan, folder: &Path, cause: &str) {
    let (frames, before) = (lan.count("frames"), lan.count("turned_away"));
    lan.until(|lan| (lan.count("turned_away") > before || lan.count("frames") > frames).then_some(()));
    lan.pass(100);
    assert_eq!(lan.count("frames"), frames);
    let log = std::fs::read_to_string(folder.join("lan.outside.jsonl")).unwrap();
    assert!(log.lines().last().unwrap().contains(cause), "{log}");
}

#[test]
fn a_sender_that_has_closed_its_socket_is_turned_away() {
    let folder = tempfile::tempdir().unwrap();
    let (mut lan, ports) = Lan::open(Some(folder.path()));
    host_socket().send_to(b"gone", ports[0]).unwrap();
    assert_turned_away(&mut lan, folder.path(), "must keep its socket open");
}

#[test]
fn a_port_for_any_user_takes_senders_that_have_gone() {
    let mut lan = Lan::build(&FORWARDS.replace(":7'", ":7', any_user = true")).unwrap();
    let bound = lan.with("lan", |network: &mut Network, cx| network.open(None, cx)).unwrap();
    host_socket().send_to(b"gone", bound[0].host).unwrap();
    TcpStream::connect(bound[1].host).unwrap().write_all(b"left").unwrap();
    lan.until(|lan| {
        let heard = lan.heard("a");
        let has = |text: &[u8]| heard.iter().any(|(_, frame)| frame.windows(4).any(|part| part == text));
        (has(b"gone") && has(b"left")).then_some(())
    });
}

#[test]
fn a_flow_whose_address_passes_to_another_user_carries_nothing_more() {
    let folder = tempfile::tempdir().unwrap();
    if folder.path().metadata().unwrap().uid() != 0 {
        return eprintln!("skipped: only root can give a socket to another user");
    }
    let ((mut lan, ports), peer) = (Lan::open(Some(folder.path())), host_socket());
    lan.echo(&peer, ports[0], b"begins a flow");
    let (_, last) = lan.heard("a").pop().unwrap();
    let flow = UdpPacket::new_checked(&last[34..]).unwrap().src_port();
    fchown(&peer, Some(65534), None).unwrap();
    peer.send_to(b"strange", ports[0]).unwrap();
    assert_turned_away(&mut lan, folder.path(), "it belongs to user 65534");
    lan.send([packet(IpProtocol::Udp, ECHO, address(GATEWAY), flow)]);
    assert_eq!((lan.count("turned_away"), peer.recv(&mut [0; 16]).ok()), (2, None));
}

#[test]
fn the_forwarded_port_does_not_vouch_for_a_datagram_in_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let (mut lan, ports) = Lan::open(Some(folder.path()));
    let sender = UdpSocket::bind(("127.0.0.2", ports[0].port())).unwrap();
    // A `cmsghdr` of IP_PKTINFO, whose `in_pktinfo` makes 127.0.0.1 the source.
    let (length, [level, kind]) = (size_of::<usize>() + 20, [0, 8].map(i32::to_ne_bytes));
    let control = [&length.to_ne_bytes()[..], &level, &kind, &[0; 4], &[127, 0, 0, 1], &[0; 4]].concat();
    let (to, content) = (ports[0].into(), [IoSlice::new(b"borrowed")]);
    let message = MsgHdr::new().with_addr(&to).with_buffers(&content).with_control(&control);
    SockRef::from(&sender).sendmsg(&message, 0).unwrap();
    assert_turned_away(&mut lan, folder.path(), "that is a forwarded port");
}
