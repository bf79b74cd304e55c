//! The routines `inject` and `withdraw`.

use std::path::Path;

use flatsat_bus::injection::{check, order};
use flatsat_kernel::{Command, Kernel, Time, Value, ValueRef};

use crate::faults::{EVERY_KIND, SCHEDULE, run_with};
use crate::run::{Run, TWO_TERMINALS, build, run, run_for};

fn table(keys: &str) -> toml::Table {
    format!("fault = {{ {keys} }}").parse::<toml::Table>().unwrap()["fault"].as_table().unwrap().clone()
}

pub fn inject_at(at: &str, id: &str, keys: &str) -> String {
    format!("\n[[timeline]]\nat = '{at}'\ncall = 'main.inject'\nargument = {:?}\n", order(id, &table(keys)))
}

fn withdraw_at(at: &str, id: &str) -> String {
    format!("\n[[timeline]]\nat = '{at}'\ncall = 'main.withdraw'\nargument = '{id}'\n")
}

fn run_timeline(timeline: &str) -> Run {
    run_for("20ms", &format!("{SCHEDULE}\n[buses.main]\n{timeline}"))
}

fn reply(kernel: &mut Kernel, order: &str) -> String {
    let call = Command::Call(kernel.entry("main.inject").unwrap(), ValueRef::Text(order));
    let Ok(Value::Text(reply)) = kernel.obey(call) else { panic!("inject gives no text") };
    reply
}

/// Both instants lie within a message.
#[test]
fn a_fault_injected_and_withdrawn_equals_one_in_the_bench_file() {
    for (fault, _) in EVERY_KIND {
        let fault = format!("{fault}, every = 3");
        let injected = run_timeline(&(inject_at("4030us", "x", &fault) + &withdraw_at("12030us", "x")));
        let written = run_with(&format!("{fault}, from = '4030us', until = '12030us'"));
        assert_eq!(injected.outputs.traffic, written.outputs.traffic, "{fault}");
        assert!(injected.kernel.values().eq(written.kernel.values()), "{fault}");
        assert!(injected.int("main.faults") >= 2, "{fault}");
    }
}

#[test]
fn faults_keep_their_counts_while_others_come_and_go() {
    let lasting = "faults = [{ kind = 'no_response', terminal = 1, times = 3, every = 2 }]";
    let counted = inject_at("1ms", "counted", "kind = 'dead_bus', terminal = 2, times = 4");
    let idle = inject_at("1ms", "idle", "kind = 'babble', terminal = 9, probability = 0.5");
    let run = run_timeline(&format!("{lasting}{counted}{idle}{}", withdraw_at("3ms", "unknown")));
    let counts = ["bc.first.failures", "bc.second.failures", "main.faults", "main.errors", "main.messages"];
    assert_eq!(counts.map(|path| run.int(path)), [3, 4, 7, 7, 20]);
    assert_eq!(run.logged("struck no message"), 0);
}

#[test]
fn a_probability_is_drawn_for_each_message_from_the_seed() {
    let struck = |seed, probability| {
        let noise =
            inject_at("0s", "x", &format!("kind = 'no_response', terminal = 1, probability = {probability}"));
        let run = run(&format!(
            "[bench]\nduration = '8s'\nseed = {seed}\n{TWO_TERMINALS}{SCHEDULE}\n[buses.main]\n{noise}"
        ));
        assert_eq!(run.int("bc.second.failures"), 0);
        run.int("bc.first.failures")
    };
    // Of 4,000 messages, 1,000 give or take 27.
    let counts = [1, 1, 2].map(|seed| struck(seed, 0.25));
    assert!(counts.iter().all(|count| (890..1_110).contains(count)), "{counts:?}");
    assert!(counts[0] == counts[1] && counts[0] != counts[2], "{counts:?}");
    assert!(struck(1, 0.0) == 0 && struck(1, 1.0) >= 3_999);
}

#[test]
fn bad_orders_are_refused_and_spent_faults_make_room() {
    let mut kernel =
        build(&format!("{TWO_TERMINALS}{SCHEDULE}\n[buses.main]"), Path::new(".")).unwrap().1.kernel;
    kernel.initialise().unwrap();
    for (keys, cause) in [
        ("kind = 'parity'", "word"),
        ("kind = 'babble', probability = 1.5", "probability"),
        ("kind = 'babble', probability = nan", "probability"),
        ("kind = 'babble', probability = 1, every = 2", "not both"),
        ("kind = 'babble', probabilty = 1", "probability"),
    ] {
        assert!(check(&table(keys)).is_err(), "{keys}");
        assert!(reply(&mut kernel, &order("x", &table(keys))).contains(cause), "{keys}");
    }
    for order in ["", "kind = 'babble'", "= ="] {
        assert_ne!(reply(&mut kernel, order), "");
    }
    let once = table("kind = 'no_response', times = 1, until = '1s'");
    let inject = |kernel: &mut Kernel, id: usize| reply(kernel, &order(&id.to_string(), &once));
    assert!((0..1024).all(|id| inject(&mut kernel, id).is_empty()));
    assert!(inject(&mut kernel, 1024).contains("at most 1024"));
    kernel.run_until(Time::from_secs(2)).unwrap();
    assert!((1024..2048).all(|id| inject(&mut kernel, id).is_empty()));
}
