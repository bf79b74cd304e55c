//! The named states of the terminals and of the LEON3.

use flatsat_core::mil1553::Status;
use flatsat_kernel::{Command, Time, Value, ValueRef};

use crate::faults::SCHEDULE;
use crate::run::{Run, run, run_for, run_in};
use crate::stored::{Rig, demo};

fn call(at: &str, routine: &str, argument: impl std::fmt::Display) -> String {
    format!("\n[[timeline]]\nat = '{at}'\ncall = '{routine}'\nargument = {argument}\n")
}

/// The status word, if any, of each message to terminal 1.
fn statuses(run: &Run) -> Vec<Option<u16>> {
    let to_one = run.outputs.traffic.iter().filter(|message| message.words[0] >> 11 == 1);
    to_one.map(|message| message.words.get(1).copied()).collect()
}

#[test]
fn a_state_lasts_until_it_is_undone_or_the_terminal_is_reset() {
    let units = ["kind = 'camera.payload'", "kind = 'mil1553.terminal'\naddress = 1"];
    let states = [
        ("service_request", Some(Status::SERVICE_REQUEST)),
        ("busy", Some(Status::BUSY)),
        ("subsystem_flag", Some(Status::SUBSYSTEM_FLAG)),
        ("terminal_flag", Some(Status::TERMINAL_FLAG)),
        ("silent", None),
    ];
    for (unit, (state, bit)) in units.into_iter().flat_map(|unit| states.map(|state| (unit, state))) {
        let steps = [("1ms", true), ("3ms", false), ("5ms", true)];
        let timeline = steps.map(|(at, is_on)| call(at, &format!("unit.state.{state}"), is_on)).concat();
        let run = run(&format!(
            "[bench]\nduration = '9ms'\n[models.unit]\n{unit}\n[models.bc]\nkind = 'mil1553.controller'\n\
             minor_frame = '2ms'\nmessages = [{{ terminal = 1, mode = 'synchronize' }}]\n\
             {timeline}[[timeline]]\nat = '7ms'\ncall = 'unit.reset'"
        ));
        let (well, failed) = (Some(0x0800), bit.map(|bit| 0x0800 | bit));
        assert_eq!(statuses(&run), [well, failed, well, failed, well], "{state} of {unit}");
    }
}

#[test]
fn a_silent_terminal_keeps_what_is_written_to_it() {
    let timeline = call("1ms", "one.state.silent", true) + &call("5ms", "one.state.silent", false);
    let write = "[[timeline]]\nat = '3ms'\nwrite = 'one.tx2.first'\nvalue = 77";
    let run = run_for("7ms", &format!("{SCHEDULE}{timeline}{write}"));
    assert_eq!((run.int("bc.first.failures"), run.words("bc.first")), (2, &[77, 12][..]));
}

#[test]
fn a_subaddress_may_be_called_state() {
    let subaddress = "{ number = 1, direction = 'receive', name = 'state', word_names = ['busy'] }";
    let unit =
        format!("[models.unit]\nkind = 'mil1553.terminal'\naddress = 1\nsubaddresses = [{subaddress}]");
    assert_eq!(run(&format!("[bench]\nduration = '1ms'\n{unit}")).int("unit.state.busy"), 0);
}

/// The flight software with small pictures, on a board that survives it.
fn run_obsw(engine: &str, timeline: &str) -> Run {
    let (text, folder) = demo("obsw");
    let text = (text.replace("[bench]\n", "[bench]\nduration = '120ms'\n"))
        .replace(
            "clock =",
            &format!("engine = '{engine}'\non_halt = 'wait'\non_unmodelled = 'wait'\nclock ="),
        )
        .replace("processor =", "on_failure = 'wait'\nprocessor =")
        .replace("at = \"IO1\"", "side = 16");
    run_in(&(text + timeline), &folder)
}

#[test]
fn any_integer_names_one_bit_of_the_program() {
    let (text, folder) = demo("obsw");
    let Rig(mut kernel, outputs) = Rig::start(&text, &folder);
    kernel.run_until(Time::from_millis(1)).unwrap();
    let mut call =
        |routine, argument| kernel.obey(Command::Call(kernel.entry(routine).unwrap(), argument)).unwrap();
    let range = ValueRef::Text("0x40000000,4");
    let Value::Bytes(mut expected) = call("obc.read_memory", range) else { panic!("no bytes") };
    call("obc.state.bit_flip", ValueRef::Int(8 * 2 + 5));
    expected[2] ^= 0x20;
    assert_eq!(call("obc.read_memory", range), Value::Bytes(expected));
    for number in [-1, i64::MIN, i64::MAX] {
        call("obc.state.bit_flip", ValueRef::Int(number));
        call("obc.state.register_flip", ValueRef::Int(number));
    }
    let log = outputs.take().log.join("\n");
    assert!(log.contains("bit 5 of the byte at 0x40000002 (") && log.contains("bit 31 of %i7"), "{log}");
}

/// The flips come once the task's code has been translated.
#[test]
fn both_engines_see_a_flip_and_the_bench_outlives_it() {
    let healthy = run_obsw("translator", "");
    assert_eq!(healthy.outputs.files.len(), 3);
    for (routine, first, step) in [("bit_flip", 8 * 0x1000, 601), ("register_flip", 0, 17)] {
        let mut harmed = 0;
        for number in (0..60).map(|index| first + step * index) {
            let timeline = call("45ms", &format!("obc.state.{routine}"), number);
            let [translated, interpreted] =
                ["translator", "interpreter"].map(|engine| run_obsw(engine, &timeline));
            assert!(translated.kernel.failure().is_none(), "{routine} {number}: {}", translated.failure());
            assert!(translated.outputs == interpreted.outputs, "{routine} {number}");
            harmed += usize::from(translated.outputs.files != healthy.outputs.files);
        }
        assert!((1..60).contains(&harmed), "{routine}: {harmed}");
    }
}
