//! Keeps other users of this machine away from a loopback port that asks for no credential.
//!
//! Linux names the owner of one socket through netlink (`sock_diag(7)`). Unlike reading `/proc/net/tcp`,
//! that takes microseconds however many connections the machine has.

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use rustix::process::geteuid;
use socket2::{Socket, Type};

const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const AF_NETLINK: i32 = 16;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
const IPPROTO_UDP: u8 = 17;
const TCP_LISTEN: u8 = 10;
/// The interface `lo`. Asking with it also finds the sockets that are bound to no interface.
const LOOPBACK: u32 = 1;
/// The sizes of `nlmsghdr`, and of that with an `inet_diag_req_v2`.
const HEADER: usize = 16;
const REQUEST: u32 = 72;
/// Places in the answer, whose `inet_diag_msg` follows the header.
const STATE: usize = HEADER + 1;
const UID: usize = HEADER + 64;
const INODE: usize = HEADER + 68;
const ROOT: u32 = 0;

/// Refuses an accepted TCP connection unless its other end belongs to this user or root. The error
/// completes "refused …".
pub fn admit(local: io::Result<SocketAddr>, peer: io::Result<SocketAddr>) -> Result<(), String> {
    let (Ok(local), Ok(peer)) = (local, peer) else { return Err("a connection that has ended".into()) };
    let cause = match check(IPPROTO_TCP, local, peer, None) {
        Ok(true) => return Ok(()),
        Ok(false) => "it was closed before its user could be checked".into(),
        Err(cause) => cause,
    };
    Err(format!("a connection from {peer}: {cause}"))
}

/// Refuses the socket that a datagram from `local` to `peer` would reach, unless it belongs to this user
/// or root. False if there is none.
///
/// That socket need not be the one that sent from `peer`: `IP_PKTINFO` lets anyone choose a source address.
pub fn check_udp_peer(local: SocketAddr, peer: SocketAddr) -> Result<bool, String> {
    check(IPPROTO_UDP, local, peer, None)
}

/// Refuses the server of a TCP connection unless it belongs to this user, root, or the user who became
/// root by `sudo`. False until it has accepted the connection, and after it has closed it.
pub fn check_server(local: SocketAddr, server: SocketAddr) -> Result<bool, String> {
    let sudoer = std::env::var("SUDO_UID").ok().filter(|_| geteuid().is_root());
    check(IPPROTO_TCP, local, server, sudoer.and_then(|user| user.parse().ok()))
}

/// False if no process holds the socket at `peer`.
fn check(protocol: u8, local: SocketAddr, peer: SocketAddr, stand_in: Option<u32>) -> Result<bool, String> {
    let own = stand_in.unwrap_or(geteuid().as_raw());
    let found = match owner(protocol, peer, local) {
        // A kernel without this protocol's module answers the same, but about our own socket too.
        Err(error) if error.kind() == io::ErrorKind::NotFound => owner(protocol, local, peer).map(|_| None),
        found => found,
    };
    match found.map_err(|error| format!("Linux does not say whose it is (sock_diag: {error})"))? {
        Some(user) if user != own && user != ROOT => {
            Err(format!("it belongs to user {user}, and only user {own} and root are trusted"))
        }
        user => Ok(user.is_some()),
    }
}

/// The user of the socket at `at` that receives from `from`, if a process holds it.
fn owner(protocol: u8, at: SocketAddr, from: SocketAddr) -> io::Result<Option<u32>> {
    let mut kernel = Socket::new(AF_NETLINK.into(), Type::DGRAM, Some(NETLINK_SOCK_DIAG.into()))?;
    // For UDP, Linux takes the ends the other way round, and looks the socket up as for an arriving
    // datagram (`net/ipv4/udp_diag.c`). So it also finds one that is unconnected, or bound to any address.
    let (source, target) = if protocol == IPPROTO_UDP { (from, at) } else { (at, from) };
    kernel.send(&request(protocol, source, target))?;
    let mut answer = [0; 1024];
    let length = kernel.read(&mut answer)?;
    let word = |at: usize| u32::from_ne_bytes(std::array::from_fn(|byte| answer[at + byte]));
    if answer[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() || length < INODE + 4 {
        return Err(io::Error::from_raw_os_error(word(HEADER).wrapping_neg() as i32));
    }
    // A TCP socket that is closed, or not yet accepted, has no inode and may read as root's. For one that
    // is gone, Linux gives whatever listens on its port.
    Ok((word(INODE) != 0 && answer[STATE] != TCP_LISTEN).then(|| word(UID)))
}

fn request(protocol: u8, from: SocketAddr, to: SocketAddr) -> Vec<u8> {
    // A connection between mapped addresses is one of IPv4, whatever the family of its sockets.
    let [source, target] = [from, to].map(|end| end.ip().to_canonical());
    let padded = |address| match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    };
    let (sequence_and_sender, all_states, no_cookie) = ([0; 8], [0xFF; 4], [0xFF; 8]);
    [
        &REQUEST.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &[if source.is_ipv4() { AF_INET } else { AF_INET6 }, protocol, 0, 0],
        &all_states,
        &from.port().to_be_bytes(),
        &to.port().to_be_bytes(),
        &padded(source),
        &padded(target),
        &LOOPBACK.to_ne_bytes(),
        &no_cookie,
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream, UdpSocket};
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// Addresses to bind, and those at which their clients call.
    fn addresses() -> impl Iterator<Item = [IpAddr; 2]> {
        let (plain, mapped) = ("127.0.0.1", "::ffff:127.0.0.1");
        let pairs = [[plain; 2], ["127.0.0.2"; 2], ["::1"; 2], [mapped, plain], [plain, mapped]];
        let has_ipv6 = TcpListener::bind("[::1]:0").inspect_err(|_| eprintln!("skipped: no IPv6")).is_ok();
        let pairs = pairs.map(|pair| pair.map(|address| address.parse().unwrap()));
        pairs.into_iter().filter(move |pair| has_ipv6 || pair.iter().all(IpAddr::is_ipv4))
    }

    fn ports() -> impl Iterator<Item = (TcpListener, SocketAddr)> {
        addresses().map(|[bound, called]| {
            let listener = TcpListener::bind((bound, 0)).unwrap();
            let address = SocketAddr::new(called, listener.local_addr().unwrap().port());
            (listener, address)
        })
    }

    fn udp_ports() -> impl Iterator<Item = (UdpSocket, SocketAddr)> {
        addresses().map(|[bound, called]| {
            let socket = UdpSocket::bind((bound, 0)).unwrap();
            let address = SocketAddr::new(called, socket.local_addr().unwrap().port());
            (socket, address)
        })
    }

    /// Another user's shell, which sends a line to `address` and stays until its input ends.
    fn stranger(protocol: &str, address: SocketAddr) -> Option<Child> {
        if !geteuid().is_root() {
            eprintln!("skipped: only root can run a client as another user");
            return None;
        }
        let call = format!("exec 3<>/dev/{protocol}/{}/{}; echo >&3; read", address.ip(), address.port());
        let mut command = Command::new("setpriv");
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "bash", "-c", &call]);
        Some(command.stdin(Stdio::piped()).spawn().unwrap())
    }

    fn judge(stream: &TcpStream) -> Result<(), String> {
        admit(stream.local_addr(), stream.peer_addr())
    }

    #[test]
    fn this_user_is_admitted_until_its_socket_is_closed() {
        for (listener, address) in ports() {
            let client = TcpStream::connect(address).unwrap();
            let (stream, _) = listener.accept().unwrap();
            assert_eq!(judge(&stream), Ok(()), "{address}");
            client.shutdown(std::net::Shutdown::Write).unwrap();
            assert_eq!(judge(&stream), Ok(()), "{address}");
            drop(client);
            // A process that another test is starting may hold a copy for a moment.
            let refusal = (0..100_000).find_map(|_| judge(&stream).err()).unwrap();
            assert!(refusal.contains("it was closed"), "{refusal}");
        }
    }

    #[test]
    fn another_user_is_refused_even_after_closing() {
        for (listener, address) in ports() {
            let Some(mut client) = stranger("tcp", address) else { return };
            let (stream, _) = listener.accept().unwrap();
            assert!(judge(&stream).unwrap_err().contains("it belongs to user 65534"), "{address}");
            client.wait().unwrap();
            assert!(judge(&stream).unwrap_err().contains("it was closed"), "{address}");
        }
    }

    #[test]
    fn a_server_has_a_user_once_it_has_accepted() {
        for (listener, address) in ports() {
            let client = TcpStream::connect(address).unwrap();
            let judge = || check_server(client.local_addr().unwrap(), address);
            assert_eq!(judge(), Ok(false), "{address}");
            let _accepted = listener.accept().unwrap();
            assert_eq!(judge(), Ok(true), "{address}");
        }
    }

    #[test]
    fn a_sender_is_found_however_it_is_bound_until_it_is_closed() {
        for (port, address) in udp_ports() {
            let any = if address.is_ipv4() { "0.0.0.0" } else { "::" }.parse().unwrap();
            for (bound, connects) in [(any, false), (any, true), (address.ip(), false)] {
                let sender = UdpSocket::bind((bound, 0)).unwrap();
                if connects {
                    sender.connect(address).unwrap();
                }
                sender.send_to(&[], address).unwrap();
                let (_, peer) = port.recv_from(&mut []).unwrap();
                let judge = || check_udp_peer(port.local_addr().unwrap(), peer);
                assert_eq!(judge(), Ok(true), "{bound} to {address}");
                drop(sender);
                assert!((0..100_000).any(|_| judge() == Ok(false)), "{bound} to {address}");
            }
        }
    }

    #[test]
    fn another_users_sender_is_refused() {
        for (port, address) in udp_ports() {
            let Some(mut client) = stranger("udp", address) else { return };
            let (_, peer) = port.recv_from(&mut []).unwrap();
            let refusal = check_udp_peer(port.local_addr().unwrap(), peer).unwrap_err();
            assert!(refusal.contains("it belongs to user 65534"), "{address}");
            client.wait().unwrap();
        }
    }
}
