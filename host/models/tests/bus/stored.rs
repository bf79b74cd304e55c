//! A bench that is stored at any instant, and restored, goes on as if unbroken.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use flatsat_kernel::{Kernel, Rejection, Time, pack, unpack};
use rand::Rng;

use crate::run::{Keeper, Outputs, TWO_TERMINALS, build};

/// Retries, faults that count, queues, RT-to-RT, aperiodic messages, power and a random stream.
pub const BUSY_BUS: &str = r#"minor_frame = "1ms"
retries = ["same", "other"]
messages = [
    { name = "put", to = { terminal = 1, subaddress = 30 }, word_names = ["count"] },
    { name = "back", from = { terminal = 1, subaddress = 30 }, words = 2 },
    { name = "across", from = { terminal = 1, subaddress = 3 }, to = { terminal = 2, subaddress = 1 }, words = 1 },
    { terminal = 31, mode = "synchronize" },
    { name = "ask", aperiodic = true, terminal = 2, mode = 18 },
]
[models.tick]
kind = "signal.counter"
period = "700us"
[models.noise]
kind = "signal.noise"
period = "300us"
[[connections]]
from = "tick.count"
to = "bc.put.count"
[[buses.bus.faults]]
kind = "parity"
word = 1
every = 7
[[buses.bus.faults]]
kind = "no_response"
every = 11
times = 5
[[timeline]]
every = "2100us"
call = "bc.ask.send"
[[timeline]]
every = "3300us"
write = "one.tx3"
value = [5]
[[timeline]]
at = "8ms"
write = "two.power"
value = false
[[timeline]]
at = "13ms"
write = "two.power"
value = true
[[timeline]]
at = "3ms"
call = "bus.inject"
argument = "id = 'noise'\nkind = 'sync'\nword = 0\nprobability = 0.2"
[[timeline]]
at = "5ms"
call = "one.state.silent"
argument = true
[[timeline]]
at = "7ms"
call = "one.state.silent"
argument = false
[[timeline]]
at = "16ms"
call = "bus.withdraw"
argument = "noise"
[record]
fields = ["*"]
"#;

pub fn demo(name: &str) -> (String, std::path::PathBuf) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/demos").join(name);
    (std::fs::read_to_string(folder.join("bench.toml")).unwrap(), folder)
}

pub struct Rig(pub Kernel, pub Rc<RefCell<Outputs>>);

impl Rig {
    pub fn start(text: &str, folder: &Path) -> Self {
        let (mut bench, outputs) = (build(text, folder).unwrap().1, Rc::<RefCell<Outputs>>::default());
        bench.kernel.add_observer(Box::new(Keeper(outputs.clone(), bench.columns)));
        bench.kernel.initialise().unwrap();
        Self(bench.kernel, outputs)
    }

    /// What it puts out from now to `end`, and its values then.
    pub fn run_on(&mut self, end: Time) -> (Outputs, Vec<String>) {
        self.1.take();
        self.0.run_until(end).unwrap();
        (self.1.take(), self.0.values().map(|value| format!("{value:?}")).collect())
    }
}

/// Runs `other`, which must be the same bench, from states of `text` at random instants up to `span`.
fn assert_restorable(text: &str, other: &str, folder: &Path, span: Time, ahead: Time, instants: usize) {
    let mut random = flatsat_kernel::Publisher::new("instants", "test", &Default::default()).random();
    let mut instants: Vec<_> =
        (0..instants).map(|_| Time::from_nanos(random.random_range(0..span.as_nanos()))).collect();
    instants.sort();
    let (unbroken, _) = Rig::start(text, folder).run_on(span + ahead);
    let (mut stored, mut restored) = (Rig::start(text, folder), Rig::start(other, folder));
    let mut traffic = Vec::new();
    for instant in instants {
        traffic.extend(stored.run_on(instant).0.traffic);
        let snapshot = stored.0.store().unwrap();
        let (expected, values) = stored.run_on(instant + ahead);
        assert!(unbroken.traffic[traffic.len()..].starts_with(&expected.traffic), "at {instant}");
        // One goes back in time, and the other starts afresh or goes either way.
        for rig in [&mut stored, &mut restored] {
            rig.0.restore(&snapshot).unwrap();
            let (outputs, last) = rig.run_on(instant + ahead);
            assert!(outputs == expected, "at {instant}");
            assert_eq!(last, values, "at {instant}");
        }
        stored.0.restore(&snapshot).unwrap();
    }
    traffic.extend(stored.run_on(span + ahead).0.traffic);
    assert!(traffic == unbroken.traffic);
}

fn assert_demo(name: &str, span_ms: u64, ahead_ms: u64) {
    let (text, folder) = demo(name);
    assert_restorable(&text, &text, &folder, Time::from_millis(span_ms), Time::from_millis(ahead_ms), 12);
}

#[test]
fn a_bus_with_faults_retries_and_queues() {
    let text = format!("{TWO_TERMINALS}{BUSY_BUS}");
    assert_restorable(&text, &text, Path::new("."), Time::from_millis(20), Time::from_millis(6), 400);
}

#[test]
fn a_bus_with_any_byte_of_its_state_changed_is_refused_or_never_panics() {
    let start = || Rig::start(&format!("{TWO_TERMINALS}{BUSY_BUS}"), Path::new("."));
    let (mut rig, mut refusals) = (start(), 0);
    rig.run_on(Time::from_micros(4030));
    let stored = pack(&rig.0.store().unwrap()).unwrap();
    for place in 0..stored.len() {
        let mut changed = stored.clone();
        changed[place] = 126;
        let Ok(snapshot) = unpack(&changed) else { continue };
        match rig.0.restore(&snapshot) {
            Ok(()) => _ = rig.0.run_until(rig.0.now() + Time::from_millis(2)),
            Err(refusal) => refusals += u32::from(refusal.to_string().contains("is damaged")),
        }
        if let Some(failure) = rig.0.failure() {
            assert!(!failure.cause.contains("panicked"), "byte {place}: {failure}");
            rig = start();
        }
    }
    assert!(refusals > 0);
}

#[test]
fn signals() {
    assert_demo("signals", 2_000, 600);
}

/// The bus is 97% full, so nearly every instant lies within a message.
#[test]
fn busload() {
    assert_demo("busload", 200, 50);
}

#[test]
fn camera() {
    assert_demo("camera", 10_500, 2_000);
}

#[test]
fn obsw_under_either_engine_and_through_a_reset_and_a_power_cut() {
    let (text, folder) = demo("obsw");
    let text = format!(
        "{text}[[timeline]]\nat = '400ms'\ncall = 'obc.reset'\n[[timeline]]\nat = '700ms'\ncall = 'obc.power_off'\n\
         [[timeline]]\nat = '800ms'\ncall = 'obc.power_on'\n"
    );
    let interpreted = text.replace("kind = \"leon3\"", "kind = \"leon3\"\nengine = \"interpreter\"");
    assert_ne!(text, interpreted);
    assert_restorable(&text, &interpreted, &folder, Time::from_millis(1_000), Time::from_millis(150), 24);
}

#[test]
fn what_reaches_beyond_the_bench_refuses_and_runs_on() {
    let (obsw, folder) = demo("obsw");
    let tcp = obsw.replace("clock =", "devices.uart = { to = 'tcp', port = 0 }\nclock =");
    let board = "[models.io]\nkind = 'board'\n";
    for (text, cause) in
        [(&tcp[..], "obc cannot be stored: uart is on a TCP port"), (board, "loopback board")]
    {
        let mut rig = Rig::start(text, &folder);
        rig.run_on(Time::from_millis(5));
        let Err(Rejection::Refused(refusal)) = rig.0.store() else { panic!("{cause}: not refused") };
        assert!(refusal.contains(cause), "{refusal}");
        rig.run_on(Time::from_millis(10));
    }
}
