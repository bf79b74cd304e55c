//! Keeps other users of this machine away from a loopback port that asks for no credential.
//!
//! Linux names the owner of one socket through netlink (`sock_diag(7)`). Unlike reading `/proc/net/tcp`,
//! that takes microseconds however many connections the machine has.

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use socket2::{Socket, Type};

const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const AF_NETLINK: i32 = 16;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
const TCP_LISTEN: u8 = 10;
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
    let own = rustix::process::geteuid().as_raw();
    let cause = match owner(peer, local) {
        Ok(Some(user)) if user == own || user == ROOT => return Ok(()),
        Ok(Some(user)) => format!("it belongs to user {user}, and this port is only for user {own} and root"),
        Ok(None) => "it was closed before its user could be checked".into(),
        Err(error) => format!("Linux does not say whose it is (sock_diag: {error})"),
    };
    Err(format!("a connection from {peer}: {cause}"))
}

/// The user of the socket at `from` that is connected to `to`, if a process still holds it.
fn owner(from: SocketAddr, to: SocketAddr) -> io::Result<Option<u32>> {
    let mut kernel = Socket::new(AF_NETLINK.into(), Type::DGRAM, Some(NETLINK_SOCK_DIAG.into()))?;
    kernel.send(&request(from, to))?;
    let mut answer = [0; 1024];
    let length = kernel.read(&mut answer)?;
    let word = |at: usize| u32::from_ne_bytes(std::array::from_fn(|byte| answer[at + byte]));
    if answer[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() || length < INODE + 4 {
        return Err(io::Error::from_raw_os_error(word(HEADER).wrapping_neg() as i32));
    }
    // What remains of a closed socket has no inode, and reads as root's. For one that is gone, Linux
    // gives whatever listens on its port.
    Ok((word(INODE) != 0 && answer[STATE] != TCP_LISTEN).then(|| word(UID)))
}

fn request(from: SocketAddr, to: SocketAddr) -> Vec<u8> {
    // A connection between mapped addresses is one of IPv4, whatever the family of its sockets.
    let [source, target] = [from, to].map(|end| end.ip().to_canonical());
    let padded = |address| match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    };
    let (sequence_and_sender, all_states, any_interface, no_cookie) = ([0; 8], [0xFF; 4], [0; 4], [0xFF; 8]);
    [
        &REQUEST.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &[if source.is_ipv4() { AF_INET } else { AF_INET6 }, IPPROTO_TCP, 0, 0],
        &all_states,
        &from.port().to_be_bytes(),
        &to.port().to_be_bytes(),
        &padded(source),
        &padded(target),
        &any_interface,
        &no_cookie,
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::process::{Command, Stdio};

    use super::*;

    /// Listeners, and the addresses at which their clients call.
    fn ports() -> impl Iterator<Item = (TcpListener, SocketAddr)> {
        let (plain, mapped) = ("127.0.0.1", "::ffff:127.0.0.1");
        let pairs =
            [(plain, plain), ("127.0.0.2", "127.0.0.2"), ("::1", "::1"), (mapped, plain), (plain, mapped)];
        let has_ipv6 = TcpListener::bind("[::1]:0").inspect_err(|_| eprintln!("skipped: no IPv6")).is_ok();
        let usable =
            move |(bound, called): &(&str, &str)| has_ipv6 || !(bound.contains(':') || called.contains(':'));
        pairs.into_iter().filter(usable).map(|(bound, called)| {
            let listener = TcpListener::bind((bound, 0)).unwrap();
            let address = SocketAddr::new(called.parse().unwrap(), listener.local_addr().unwrap().port());
            (listener, address)
        })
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
        if !rustix::process::geteuid().is_root() {
            return eprintln!("skipped: only root can run a client as another user");
        }
        for (listener, address) in ports() {
            let call = format!("exec 3<>/dev/tcp/{}/{}; read", address.ip(), address.port());
            let mut command = Command::new("setpriv");
            command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "bash", "-c", &call]);
            let mut client = command.stdin(Stdio::piped()).spawn().unwrap();
            let (stream, _) = listener.accept().unwrap();
            assert!(judge(&stream).unwrap_err().contains("it belongs to user 65534"), "{address}");
            client.wait().unwrap();
            assert!(judge(&stream).unwrap_err().contains("it was closed"), "{address}");
        }
    }
}
