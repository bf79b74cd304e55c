//! A run's capture and replay, with the flight software of the demo `wdb` as the guest.

use std::net::UdpSocket;
use std::process::Command;

use crate::support::*;

#[test]
fn tshark_reads_the_capture_and_a_replay_repeats_it() {
    let desk = Desk::new();
    desk.run("new . --from wdb").succeeds();
    desk.write("bench.toml", desk.text("bench.toml").replace(":17185\", guest", ":0\", guest"));
    let mut run = desk.start("run bench.toml --local --out live");
    let (forwarded, host) = (run.word_after("lan forwards udp "), UdpSocket::bind("127.0.0.1:0").unwrap());
    // The gateway sends the datagram only once the guest has answered ARP.
    wait_until("the datagram is on the network", || {
        host.send_to(b"hello", &forwarded).unwrap();
        desk.text("live/lan.outside.jsonl").contains("68656c6c6f")
    });
    run.signal("INT");
    run.finish();

    let again = desk.run("run bench.toml --local --speed max --replay live --out again");
    assert!(!again.stderr.contains("forwards"), "{}", again.stderr);
    for file in ["lan.pcapng", "lan.outside.jsonl", "bus.c10", "values.csv"] {
        assert!(desk.read(&format!("live/{file}")) == desk.read(&format!("again/{file}")), "{file} differs");
    }

    let fields = ["frame.interface_name", "arp.opcode", "ip.dst", "udp.checksum.status", "udp.payload"];
    let mut tshark = Command::new("tshark");
    tshark.current_dir(desk.path("."));
    tshark.args("-n -r live/lan.pcapng -o udp.check_checksum:TRUE -T fields -E separator=,".split(' '));
    let Ok(read) = tshark.args(fields.iter().flat_map(|field| ["-e", field])).output() else {
        return eprintln!("skipped: tshark is not on PATH; run `cargo xtask test`");
    };
    assert!(read.status.success(), "{read:?}");
    let packets = String::from_utf8(read.stdout).unwrap();
    for packet in ["gateway,1,,,", "obc.eth,2,,,", "gateway,,10.0.2.15,1,68656c6c6f"] {
        assert!(packets.lines().any(|line| line == packet), "{packet} is not in:\n{packets}");
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let taken = socket.local_addr().unwrap();
    let forward = format!("{{ protocol = 'udp', host = '{taken}', guest = '10.0.2.15:7' }}");
    let desk = Desk::with_bench(&format!(
        "[networks.lan]\ngateway = '10.0.2.2/24'\nforward = [{forward}]\n{TWO_COUNTERS}"
    ));
    let done = desk.run("run bench.toml --local --for 1ms --no-record");
    let cause = format!("networks.lan.forward.0: cannot listen on {taken}");
    assert!(done.status != Some(0) && done.stderr.contains(&cause), "{done:?}");
}
