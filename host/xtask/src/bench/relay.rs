//! A long cable on loopback: a TCP relay that holds every byte back.

use std::io::{Read, Result, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Gives an address that leads to `server`, with half of `round_trip` in each direction. It serves
/// until this process ends.
pub fn relay(server: SocketAddr, round_trip: Duration) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let join = move |near: TcpStream| -> Result<()> {
        let far = loop {
            // A node may call before its server listens.
            match TcpStream::connect(server) {
                Ok(far) => break far,
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        };
        carry(near.try_clone()?, far.try_clone()?, round_trip / 2)?;
        carry(far, near, round_trip / 2)
    };
    // A client sees a failure as a closed connection.
    thread::spawn(move || listener.incoming().for_each(|near| drop(near.and_then(join))));
    Ok(address)
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> Result<()> {
    to.set_nodelay(true)?;
    let (send, under_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && send.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in under_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
