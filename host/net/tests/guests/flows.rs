//! Flows to a guest that is absent, that floods, or that has too many.

use super::guest::DOWNLOAD;
use super::*;

/// No guest has this address.
const NOBODY: &str = "10.0.2.99:7";

fn open(more: &str, forwards: &[(&str, &str)]) -> (Lan, Vec<SocketAddr>) {
    let table = |(protocol, guest): &(_, _)| {
        format!(
            "[[networks.lan.forward]]\nprotocol = '{protocol}'\nhost = '127.0.0.1:0'\nguest = '{guest}'\n"
        )
    };
    let forwards: String = forwards.iter().map(table).collect();
    let mut lan = Lan::build(&format!("gateway = '10.0.2.2/24'\n{more}\n{forwards}")).unwrap();
    let bound = lan.with("lan", |network: &mut Network, cx| network.open(None, cx)).unwrap();
    (lan, bound.iter().map(|forward| forward.host).collect())
}

#[test]
fn an_absent_guest_holds_up_no_other() {
    let (mut lan, ports) = open("", &[("tcp", NOBODY), ("udp", "10.0.2.15:7")]);
    let (_waiting, peer) = (TcpStream::connect(ports[0]).unwrap(), host_socket());
    lan.until(|lan| (lan.count("frames") > 0).then_some(()));
    peer.send_to(b"hello", ports[1]).unwrap();
    // The host's sockets are tried by the wall clock.
    std::thread::sleep(Duration::from_millis(20));
    lan.pass(500);
    assert_eq!(peer.recv(&mut [0; 8]).ok(), Some(5));
}

#[test]
fn datagrams_for_an_absent_guest_are_dropped_and_counted() {
    let (mut lan, ports) = open("", &[("udp", NOBODY)]);
    let peer = host_socket();
    peer.send_to(b"stale", ports[0]).unwrap();
    lan.until(|lan| (lan.count("frames") > 0).then_some(()));
    let counts = [2900, 200, 10_000].map(|millis| {
        lan.pass(millis);
        lan.count("turned_away")
    });
    assert_eq!(counts, [0, 1, 1]);
}

#[test]
fn more_replies_than_a_flow_holds_all_arrive() {
    let (mut lan, ports) = open("poll = '100ms'", &[("udp", "10.0.2.15:7")]);
    let peer = host_socket();
    socket2::SockRef::from(&peer).set_recv_buffer_size(1 << 20).unwrap();
    lan.echo(&peer, ports[0], b"begins a flow");
    let (_, last) = lan.heard("a").pop().unwrap();
    let flow = UdpPacket::new_checked(&last[34..]).unwrap().src_port();
    for _ in 0..2 {
        lan.send(vec![packet(IpProtocol::Udp, ECHO, address(GATEWAY), flow); 150]);
    }
    lan.pass(200);
    assert_eq!(std::iter::from_fn(|| peer.recv(&mut [0; 16]).ok()).count(), 300);
}

#[test]
fn finished_connections_give_way_before_a_download() {
    let (mut lan, ports) = open("", &[("tcp", &format!("10.0.2.15:{DOWNLOAD}")), ("tcp", "10.0.2.15:7")]);
    let mut download = TcpStream::connect(ports[0]).unwrap();
    download.shutdown(Shutdown::Write).unwrap();
    download.set_nonblocking(true).unwrap();
    for _ in 0..70 {
        // So that the gateway sees it at once, and all fall within the wait after a close.
        std::thread::sleep(Duration::from_millis(1));
        assert_eq!(lan.converse(ports[1], b"short").unwrap(), b"short");
        lan.pass(5);
    }
    lan.guest("a", |guest| guest.finish_download(b"at last"));
    let mut bytes = Vec::new();
    let outcome = lan.until(|_| {
        let outcome = download.read_to_end(&mut bytes).map_err(|error| error.kind());
        (outcome != Err(ErrorKind::WouldBlock)).then_some(outcome)
    });
    assert_eq!((outcome, lan.count("turned_away")), (Ok(7), 0));
}
