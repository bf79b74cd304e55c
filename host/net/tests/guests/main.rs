//! Three guests on a network, and sockets of the test's own on the host.

mod flows;
mod guest;
mod senders;

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::time::{Duration, Instant};

use flatsat_bench::{Plan, Registry, Source};
use flatsat_kernel::{Context, FieldType, Kernel, Model, Time};
use flatsat_net::{NETWORKS, Network};
use guest::{ECHO, Guest, address, mac};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use smoltcp::wire::{IpProtocol, Ipv4Packet, TcpPacket, UdpPacket};

const GATEWAY: u8 = 2;
const FORWARDS: &str = "gateway = '10.0.2.2/24'
    forward = [{ protocol = 'udp', host = '127.0.0.1:0', guest = '10.0.2.15:7' },
               { protocol = 'tcp', host = '127.0.0.1:0', guest = '10.0.2.15:7' },
               { protocol = 'tcp', host = '127.0.0.1:0', guest = '10.0.2.15:8' }]";

struct Lan(Kernel);

impl Lan {
    fn build(table: &str) -> Result<Self, String> {
        let mut registry = Registry::default();
        registry.add_kind("guest", "", Guest::build);
        registry.add_services(NETWORKS);
        let guests = [("a", 15), ("b", 16), ("c", 17)]
            .map(|(name, station)| format!("models.{name} = {{ kind = 'guest', station = {station} }}\n"));
        let text = format!("{}[networks.lan]\n{table}", guests.concat());
        let plan = Plan::parse(Source { text, ..Source::default() }, Vec::new(), &registry);
        let mut lan =
            Self(plan.and_then(|plan| plan.build_local()).map_err(|error| error.to_string())?.kernel);
        lan.0.initialise().unwrap();
        Ok(lan)
    }

    /// Also gives the host's end of each forward.
    fn open(folder: Option<&Path>) -> (Self, Vec<SocketAddr>) {
        let mut lan = Self::build(FORWARDS).unwrap();
        let bound = lan.with("lan", |network: &mut Network, cx| network.open(folder, cx)).unwrap();
        (lan, bound.iter().map(|forward| forward.host).collect())
    }

    fn with<T: Model, R>(&mut self, name: &str, act: impl FnOnce(&mut T, &mut Context) -> R) -> R {
        let place = self.0.shop().iter().position(|model| model.name == name).unwrap();
        self.0.with_model(place, act).unwrap().unwrap()
    }

    fn guest<R>(&mut self, name: &str, act: impl FnOnce(&mut Guest) -> R) -> R {
        self.with(name, |guest, _| act(guest))
    }

    fn heard(&mut self, name: &str) -> Vec<(Time, Vec<u8>)> {
        self.guest(name, |guest| guest.heard.clone())
    }

    fn count(&self, field: &str) -> i64 {
        i64::of(self.0.read(&format!("lan.{field}")).unwrap())
    }

    fn pass(&mut self, millis: u64) {
        self.0.run_until(self.0.now() + Time::from_millis(millis)).unwrap();
    }

    fn until<R>(&mut self, mut outcome: impl FnMut(&mut Self) -> Option<R>) -> R {
        let start = Instant::now();
        loop {
            if let Some(outcome) = outcome(self) {
                return outcome;
            }
            assert!(start.elapsed() < Duration::from_secs(60), "it hangs");
            self.pass(1);
        }
    }

    /// Guest `a` sends these as they are.
    fn send(&mut self, frames: impl IntoIterator<Item = Vec<u8>>) {
        self.guest("a", |guest| guest.wire.sent.extend(frames));
        self.pass(10);
    }

    fn receive(&mut self, socket: &UdpSocket) -> Vec<u8> {
        let mut buffer = [0; 2000];
        self.until(|_| socket.recv(&mut buffer).ok().map(|length| buffer[..length].to_vec()))
    }

    fn echo(&mut self, socket: &UdpSocket, to: SocketAddr, datagram: &[u8]) {
        socket.send_to(datagram, to).unwrap();
        assert_eq!(self.receive(socket), datagram);
    }

    /// Sends, closes that direction, and reads to the end.
    fn converse(&mut self, to: SocketAddr, mut unsent: &[u8]) -> Result<Vec<u8>, ErrorKind> {
        let (mut stream, mut answer) = (TcpStream::connect(to).unwrap(), Vec::new());
        stream.set_nonblocking(true).unwrap();
        self.until(|_| {
            if !unsent.is_empty() {
                unsent = &unsent[stream.write(unsent).unwrap_or(0)..];
                if unsent.is_empty() {
                    stream.shutdown(Shutdown::Write).unwrap();
                }
            }
            let outcome = stream.read_to_end(&mut answer).map_err(|error| error.kind());
            (outcome != Err(ErrorKind::WouldBlock)).then_some(outcome)
        })?;
        Ok(answer)
    }
}

fn host_socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

fn pattern(length: u32) -> Vec<u8> {
    (0..length).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect()
}

fn frame(to: u8, ethertype: u16, payload: &[u8]) -> Vec<u8> {
    [&mac(to).0[..], &mac(15).0, &ethertype.to_be_bytes(), payload].concat()
}

/// A datagram or a SYN from guest `a`, by way of the gateway.
fn packet(protocol: IpProtocol, from_port: u16, to: Ipv4Addr, port: u16) -> Vec<u8> {
    let mut bytes = [0; 40];
    bytes[..9].copy_from_slice(&[0x45, 0, 0, 40, 0, 0, 0, 0, 64]);
    bytes[20..24].copy_from_slice(&[from_port.to_be_bytes(), port.to_be_bytes()].concat());
    let mut ip = Ipv4Packet::new_unchecked(&mut bytes[..]);
    ip.set_next_header(protocol);
    ip.set_src_addr(address(15));
    ip.set_dst_addr(to);
    ip.fill_checksum();
    if protocol == IpProtocol::Udp {
        let mut datagram = UdpPacket::new_unchecked(ip.payload_mut());
        datagram.set_len(20);
        datagram.fill_checksum(&address(15).into(), &to.into());
    } else {
        let mut segment = TcpPacket::new_unchecked(ip.payload_mut());
        segment.set_header_len(20);
        segment.set_syn(true);
        segment.fill_checksum(&address(15).into(), &to.into());
    }
    frame(GATEWAY, 0x0800, &bytes)
}

#[test]
fn each_peer_gets_its_own_datagrams_back() {
    let (mut lan, ports) = Lan::open(None);
    assert_eq!(lan.count("forward.0.port"), i64::from(ports[0].port()));
    let peers = [0, 1, 1472].map(|length| (host_socket(), pattern(length)));
    for (socket, datagram) in &peers {
        socket.send_to(datagram, ports[0]).unwrap();
    }
    for (socket, datagram) in &peers {
        assert_eq!(&lan.receive(socket), datagram);
    }
    peers[0].0.send_to(&pattern(1473), ports[0]).unwrap();
    lan.echo(&peers[0].0, ports[0], b"next");
    assert_eq!(["turned_away", "blocked", "malformed"].map(|field| lan.count(field)), [1, 0, 0]);
}

#[test]
fn more_peers_than_flows_are_served_in_turn() {
    let (mut lan, ports) = Lan::open(None);
    let peers: Vec<_> = (0..70).map(|_| host_socket()).collect();
    for (index, socket) in peers.iter().chain(&peers).enumerate() {
        lan.echo(socket, ports[0], &[index as u8]);
    }
}

#[test]
fn a_large_stream_comes_back_whole_and_then_ends() {
    let (mut lan, ports) = Lan::open(None);
    let sent = pattern(4 << 20);
    assert!(lan.converse(ports[1], &sent).unwrap() == sent);
    lan.pass(20_000);
    assert_eq!(["overflows", "blocked", "turned_away"].map(|field| lan.count(field)), [0; 3]);
}

#[test]
fn a_connection_that_the_guest_refuses_is_reset() {
    let (mut lan, ports) = Lan::open(None);
    assert_eq!(lan.converse(ports[2], &[]), Err(ErrorKind::ConnectionReset));
}

#[test]
fn two_guests_talk_and_a_third_hears_only_the_broadcast() {
    let mut lan = Lan::build("").unwrap();
    lan.guest("a", |guest| guest.ask(16, b"hello"));
    assert_eq!(lan.until(|lan| lan.guest("a", Guest::answer)), b"hello");
    let overheard: Vec<_> = lan.heard("c").iter().map(|(_, frame)| frame[..6].to_vec()).collect();
    assert_eq!(overheard, [[0xff; 6]]);
}

#[test]
fn frames_take_their_time_and_a_full_queue_drops_the_rest() {
    let mut lan = Lan::build("megabits = 10").unwrap();
    lan.send((0..300).map(|_| frame(16, 0x88b5, &[0; 46])));
    lan.pass(20);
    // The shortest frame with its preamble and gap is 672 bits.
    let expected: Vec<_> = (1..=256).map(|place| Time::from_nanos(1_000_000 + place * 67_200)).collect();
    assert_eq!(lan.heard("b").iter().map(|(time, _)| *time).collect::<Vec<_>>(), expected);
    assert_eq!(lan.count("overflows"), 2 * 44);
}

#[test]
fn a_guest_reaches_no_port_that_the_bench_does_not_list() {
    let (mut lan, ports) = Lan::open(None);
    let (peer, unlisted) = (host_socket(), host_socket());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    lan.echo(&peer, ports[0], b"begins a flow");
    let (_, last) = lan.heard("a").pop().unwrap();
    let flow = UdpPacket::new_checked(&last[34..]).unwrap().src_port();
    // The host's port may happen to have the flow's number, so these leave from another port.
    for to in [address(GATEWAY), Ipv4Addr::LOCALHOST] {
        lan.send([
            packet(IpProtocol::Udp, 1234, to, unlisted.local_addr().unwrap().port()),
            packet(IpProtocol::Tcp, 1234, to, listener.local_addr().unwrap().port()),
        ]);
    }
    lan.send([packet(IpProtocol::Udp, 1234, address(GATEWAY), flow)]);
    lan.echo(&peer, ports[0], b"nothing came before this");
    // The same packet from the forwarded port is a reply.
    lan.send([packet(IpProtocol::Udp, ECHO, address(GATEWAY), flow)]);
    assert_eq!(lan.receive(&peer), [0; 12]);
    assert_eq!(["blocked", "malformed"].map(|field| lan.count(field)), [5, 0]);
    assert_eq!(unlisted.recv(&mut [0; 64]).unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn malformed_and_oversized_frames_are_counted_and_the_run_goes_on() {
    let (mut lan, ports) = Lan::open(None);
    let mut damaged = packet(IpProtocol::Udp, ECHO, address(GATEWAY), ports[0].port());
    damaged[24] ^= 1;
    let long = |length: usize| frame(16, 0x88b5, &vec![0; length - 14]);
    lan.send([vec![], vec![2; 13], vec![0xff; 60], long(1519), long(70_000), damaged, long(1518)]);
    assert_eq!(["malformed", "frames"].map(|field| lan.count(field)), [6, 2]);
    assert_eq!(lan.heard("b").iter().map(|(_, frame)| frame.len()).max(), Some(1518));
    lan.echo(&host_socket(), ports[0], b"still there");
}

#[test]
fn a_replay_equals_the_live_run() {
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (mut live, ports) = Lan::open(Some(first.path()));
    let peer = host_socket();
    peer.send_to(&pattern(1500), ports[0]).unwrap();
    live.echo(&peer, ports[0], b"once");
    assert!(live.converse(ports[1], &pattern(100_000)).unwrap() == pattern(100_000));
    let mut again = Lan::build(FORWARDS).unwrap();
    again.with("lan", |lan: &mut Network, cx| lan.replay(first.path(), Some(second.path()), cx)).unwrap();
    again.0.run_until(live.0.now()).unwrap();
    assert!(again.heard("a") == live.heard("a"));
    let values = |lan: &Lan| lan.0.values().map(|(name, value)| (name, value.to_value())).collect::<Vec<_>>();
    assert_eq!((values(&again), again.0.events()), (values(&live), live.0.events()));
    let [first, second] = [first, second].map(|run| std::fs::read(run.path().join("lan.outside.jsonl")));
    assert!(first.unwrap() == second.unwrap());
}

#[test]
fn a_damaged_log_is_refused_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    for (text, cause) in [
        ("", "jsonl:1: the log is empty"),
        ("{\"format\":2}\n", "jsonl:1: this flatsat reads format 1, not 2"),
        ("{\"format\":1}\n{\"ns\":0,\"news\":{\"frame\":\"0", "jsonl:2: this is no line"),
    ] {
        std::fs::write(folder.path().join("lan.outside.jsonl"), text).unwrap();
        let mut lan = Lan::build(FORWARDS).unwrap();
        let error = lan.with("lan", |lan: &mut Network, cx| lan.replay(folder.path(), None, cx)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn wrong_settings_are_refused() {
    for (table, cause) in [
        (FORWARDS.replace("127.0.0.1", "0.0.0.0"), "is not loopback"),
        (FORWARDS.replace("10.0.2.15", "10.0.3.15"), "is not a port of another station"),
        (FORWARDS.replace("gateway =", "#"), "a forward needs a gateway"),
        (FORWARDS.replace("2.2/24", "2.255/24"), "is not a station's address"),
        ("megabits = 0".into(), "is not from 1 to 1000"),
    ] {
        let error = Lan::build(&table).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn only_a_network_without_a_gateway_can_be_stored() {
    let stores = |table| Lan::build(table).unwrap().with("lan", |lan: &mut Network, _| lan.store().is_ok());
    assert_eq!(["", FORWARDS].map(stores), [true, false]);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_gateway_counts_each_damaged_packet_once(
        damage in prop::collection::vec((any::<bool>(), 14..54_usize, any::<u8>(), 14..80_usize), 1..40),
    ) {
        let mut lan = Lan::build(FORWARDS).unwrap();
        lan.send(damage.iter().map(|&(is_udp, place, byte, length)| {
            let mut frame = packet(if is_udp { IpProtocol::Udp } else { IpProtocol::Tcp }, ECHO, address(GATEWAY), 9);
            frame[place] = byte;
            frame.resize(length, 0);
            frame
        }));
        prop_assert_eq!(lan.count("blocked") + lan.count("malformed"), damage.len() as i64);
        prop_assert!(lan.heard("a").is_empty());
    }
}
