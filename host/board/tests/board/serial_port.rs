use std::io::{Read, Write};
use std::time::Duration;

use flatsat_bench::Site;
use flatsat_kernel::ValueRef;
use serialport::{SerialPort, TTYPort};

use crate::rig::*;

#[test]
fn it_always_receives_but_transmits_only_when_armed() {
    for armed in [false, true] {
        let (mut unit, slave) = TTYPort::pair().unwrap();
        let table = format!(
            "[models.gps]\nkind = \"serial.port\"\npath = {:?}\nbaud = 115200\n",
            slave.name().unwrap()
        );
        let call = "[[timeline]]\nat = \"1ms\"\ncall = \"gps.send\"\nargument = [3]\n";
        let text = format!("{table}{}{call}", write("0s", "gps.transmit", "[1, 2]"));
        let mut kernel = start(&text, Site { armed, ..Site::default() });
        assert!(kernel.shop().iter().any(|model| model.name == "gps" && model.reaches_hardware));
        unit.write_all(b"$GP").unwrap();
        run_until(&mut kernel, |kernel| kernel.read("gps.received") == Some(ValueRef::Bytes(b"$GP")));
        let mut sent = [0; 3];
        unit.set_timeout(Duration::from_millis(if armed { 30_000 } else { 50 })).unwrap();
        assert_eq!(unit.read_exact(&mut sent).is_ok(), armed);
        assert_eq!(sent, if armed { [1, 2, 3] } else { [0; 3] });
        drop((unit, slave));
        assert!(run_to_failure(&mut kernel).contains("plug its cable back in"));
    }
}

#[test]
fn a_server_cannot_choose_a_nodes_port() {
    let plan = parse("[models.gps]\nkind = \"serial.port\"\nat = \"IO1\"\npath = \"ttyMINE\"\nbaud = 9600");
    let plan = plan.overridden_by_server("IO1", &["models.gps.path=ttyOTHER".parse().unwrap()]).unwrap();
    let refusal = plan.build_local().err().expect("the bench is refused").to_string();
    assert!(refusal.contains("a server cannot choose"), "{refusal}");
}
