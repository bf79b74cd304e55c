//! OPM models on a bench.

use flatsat_bench::{Plan, Registry, Source};
use flatsat_kernel::{FieldType, Kernel, Time, pack, unpack};
use flatsat_opm::execution;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const WHOLE: &str = "[models.m]\nkind = 'opm'\nfile = 'm.opl'\n";

fn build(opl: &str, bench: &str) -> Result<Kernel, String> {
    let mut registry = Registry::default();
    registry.add_kind(execution::KIND, "", execution::build);
    let files = [("m.opl".into(), opl.into())].into();
    let source = Source { text: bench.into(), files, ..Source::default() };
    let bench = Plan::parse(source, Vec::new(), &registry).and_then(|plan| plan.build_local());
    let mut kernel = bench.map_err(|error| error.to_string())?.kernel;
    kernel.initialise().map_err(|failure| failure.to_string())?;
    Ok(kernel)
}

fn run(opl: &str, more: &str, seconds: u64) -> Kernel {
    let mut kernel = build(opl, &format!("{WHOLE}{more}")).unwrap();
    pass(&mut kernel, seconds);
    kernel
}

/// Through the events of that second.
fn pass(kernel: &mut Kernel, seconds: u64) {
    kernel.run_until(Time::from_secs(seconds) + Time::from_nanos(1)).unwrap();
}

fn state<'k>(kernel: &'k Kernel, object: &str) -> &'k str {
    str::of(kernel.read(&format!("m.{object}")).unwrap())
}

fn fired<const N: usize>(kernel: &Kernel, processes: [&str; N]) -> [i64; N] {
    processes.map(|name| i64::of(kernel.read(&format!("m.{name}.fired")).unwrap()))
}

fn values(kernel: &Kernel) -> Vec<String> {
    kernel.values().map(|(path, value)| format!("{path}={value}")).collect()
}

fn write(at: u64, field: &str, value: &str) -> String {
    format!("[[timeline]]\nat = '{at}s'\nwrite = 'm.{field}'\nvalue = {value}\n")
}

const DOOR: &str = "Door can be shut or open.\n";
const LAMP: &str = "Lamp can be dark or lit.\nLighting changes Lamp from dark to lit.\n\
    Dimming changes Lamp from lit to dark.\nLighting lasts 1 to 3 seconds.\nDimming lasts 1 to 3 seconds.\n";

#[test]
fn a_change_takes_its_input_at_the_start_and_gives_its_output_at_the_end() {
    let opl = format!("{DOOR}Opening changes Door from shut to open.\nOpening lasts 5 seconds.");
    let mut kernel = run(&opl, "", 4);
    assert_eq!(state(&kernel, "Door"), "(changing)");
    assert!(bool::of(kernel.read("m.Opening.active").unwrap()));
    pass(&mut kernel, 5);
    assert_eq!((state(&kernel, "Door"), fired(&kernel, ["Opening"])), ("open", [1]));
    assert!(!bool::of(kernel.read("m.Opening.active").unwrap()));
}

#[test]
fn levels_run_in_order_a_condition_skips_and_an_instrument_waits() {
    let opl = format!(
        "{DOOR}Visiting zooms into Peeking, parallel Knocking and Ringing, and Entering, in that sequence.\n\
        Peeking occurs if Door is open.\nKnocking lasts 2 seconds.\nRinging lasts 4 seconds.\n\
        Entering requires open Door."
    );
    let all = ["Peeking", "Knocking", "Ringing", "Entering"];
    for (opened, entered) in [(1, 4), (9, 9)] {
        let mut kernel = run(&opl, &write(opened, "Door", "'open'"), 0);
        assert_eq!(fired(&kernel, all), [0, 1, 1, 0]);
        pass(&mut kernel, entered - 1);
        assert_eq!(fired(&kernel, all), [0, 1, 1, 0]);
        pass(&mut kernel, entered);
        assert_eq!(fired(&kernel, all), [0, 1, 1, 1]);
    }
}

#[test]
fn an_event_is_lost_if_its_process_cannot_start_but_an_invocation_waits() {
    let opl = format!(
        "{DOOR}Power can be off or on.\nDoor triggers Ringing when it enters open.\nRinging requires open Door.\n\
        Ringing requires on Power.\nBooting invokes Humming.\nHumming requires on Power."
    );
    let writes = [(2, "Door", "'open'"), (3, "Power", "'on'"), (5, "Door", "'shut'"), (6, "Door", "'open'")];
    let mut kernel = run(&opl, &writes.map(|(at, field, value)| write(at, field, value)).concat(), 4);
    assert_eq!(fired(&kernel, ["Ringing", "Humming"]), [0, 1]);
    pass(&mut kernel, 20);
    assert_eq!(fired(&kernel, ["Ringing", "Humming"]), [1, 1]);
}

#[test]
fn a_process_that_consumes_nothing_starts_each_time_that_it_becomes_able_to() {
    let writes = write(2, "Door", "'open'") + &write(5, "Door", "'shut'") + &write(6, "Door", "'open'");
    assert_eq!(fired(&run(&format!("{DOOR}Airing requires open Door."), &writes, 20), ["Airing"]), [2]);
}

#[test]
fn paths_pair_inputs_with_outputs() {
    let opl = "Dial can be low, mid, or high.\nTurning invokes itself.\n\
        Following path up, Turning changes Dial from low to mid.\n\
        Following path on, Turning changes Dial from mid to high.";
    let kernel = run(opl, "", 10);
    assert_eq!((state(&kernel, "Dial"), fired(&kernel, ["Turning"])), ("high", [2]));
}

#[test]
fn fans_choose_one_or_at_least_one() {
    let opl = "Tossing invokes itself.\nTossing yields either Head or Tail.\nTossing yields Left or Right.\n\
        Aa consumes Head.\nBb consumes Tail.\nCc consumes Left.\nDd consumes Right.\nTossing lasts 1 second.";
    let [heads, tails, left, right] = fired(&run(opl, "", 1000), ["Aa", "Bb", "Cc", "Dd"]);
    assert!(heads + tails == 1000 && (430..570).contains(&heads), "{heads} {tails}");
    assert!([left, right].iter().all(|count| (680..820).contains(count)), "{left} {right}");
}

#[test]
fn a_process_that_times_out_is_abandoned_with_its_subprocesses() {
    let opl = format!(
        "{DOOR}Entering zooms into Opening.\nOpening changes Door from shut to open.\nOpening lasts 9 seconds.\n\
        Entering triggers Leaving when it lasts more than 5 seconds."
    );
    let mut kernel = run(&opl, "", 4);
    assert_eq!((state(&kernel, "Door"), fired(&kernel, ["Leaving"])), ("(changing)", [0]));
    pass(&mut kernel, 20);
    assert_eq!((state(&kernel, "Door"), fired(&kernel, ["Opening", "Leaving"])), ("shut", [1, 1]));
}

#[test]
fn a_state_times_out_unless_it_is_left() {
    let opl = format!("{DOOR}Door triggers Knocking when shut lasts more than 5 seconds.");
    assert_eq!(fired(&run(&opl, "", 4), ["Knocking"]), [0]);
    assert_eq!(fired(&run(&opl, "", 5), ["Knocking"]), [1]);
    assert_eq!(fired(&run(&opl, &write(3, "Door", "'open'"), 20), ["Knocking"]), [0]);
}

#[test]
fn a_special_process_acts_for_its_general_one() {
    let kernel = run(&format!("{DOOR}Opening changes Door from shut to open.\nKicking is Opening."), "", 5);
    assert_eq!((state(&kernel, "Door"), fired(&kernel, ["Opening", "Kicking"])), ("open", [0, 1]));
}

#[test]
fn a_state_routine_is_undone() {
    let call = |at, on| format!("[[timeline]]\nat = '{at}s'\ncall = 'm.state.Door.open'\nargument = {on}\n");
    let mut kernel = run(DOOR, &(call(1, true) + &call(3, false)), 2);
    assert_eq!(state(&kernel, "Door"), "open");
    pass(&mut kernel, 3);
    assert_eq!(state(&kernel, "Door"), "shut");
}

#[test]
fn an_unknown_state_and_a_loop_without_time_fail_the_run() {
    let failure = |opl, more: &str| {
        let mut kernel = build(opl, &format!("{WHOLE}{more}")).unwrap();
        kernel.run_until(Time::from_secs(9)).unwrap_err().to_string()
    };
    assert!(
        failure(DOOR, &write(1, "Door", "'opne'")).contains("no state \"opne\"; the nearest is \"open\"")
    );
    assert!(
        failure("Spinning invokes itself.", "step = '0s'").contains("stands still in a loop of Spinning")
    );
}

#[test]
fn a_bad_split_is_refused() {
    let opl = "Mine handles Mining.\nShuttle handles Flying.";
    let split = |one: &str, other: &str| {
        build(opl, &format!("{WHOLE}{one}\n{}{other}", WHOLE.replace("models.m", "models.n"))).err()
    };
    let mine = "plays = ['Mine']";
    assert_eq!(split(mine, "plays_all_but = ['Mine']"), None);
    assert!(split(mine, "plays = ['Mine', 'Shuttle']").unwrap().contains("Mine is played by both m and n"));
    assert!(split(mine, "plays = []").unwrap().contains("Shuttle is played by nobody"));
    assert!(split(mine, "plays = ['Shutle']").unwrap().contains("Shuttle"));
}

fn is_true(kernel: &Kernel, field: &str) -> bool {
    bool::of(kernel.read(&format!("m.{field}")).unwrap())
}

#[test]
fn a_process_may_overrun_its_time_out() {
    let opl = "Filling lasts 2 to 10 seconds.\nFilling triggers Abort when it lasts more than 5 seconds.";
    let aborts = |seed| fired(&run(opl, &format!("[bench]\nseed = {seed}"), 5), ["Abort"])[0];
    let count: i64 = (0..80).map(aborts).sum();
    assert!((35..65).contains(&count), "{count} of 80, where 5 in 8 are expected");
}

#[test]
fn each_time_out_of_a_state_has_its_own_limit() {
    let opl = format!(
        "{DOOR}Door triggers Kicking when shut lasts more than 8 seconds.\n\
        Door triggers Knocking when shut lasts more than 5 seconds."
    );
    let counts = [4, 5, 7, 8].map(|seconds| fired(&run(&opl, "", seconds), ["Knocking", "Kicking"]));
    assert_eq!(counts, [[0, 0], [1, 0], [1, 0], [1, 1]]);
}

#[test]
fn what_a_subprocess_needs_is_consumed_at_the_end() {
    let opl = "Main zooms into A1 and A2, in that sequence.\nMain consumes Ore.\nMain yields Metal.\nA1 requires Ore.";
    let mut kernel = run(opl, "", 1);
    assert_eq!(["Ore", "Metal"].map(|it| is_true(&kernel, it)), [true, false]);
    pass(&mut kernel, 9);
    assert_eq!(["Ore", "Metal"].map(|it| is_true(&kernel, it)), [false, true]);
    assert_eq!(fired(&kernel, ["Main", "A1", "A2"]), [1, 1, 1]);
}

#[test]
fn a_process_outlasts_its_invoked_subprocess_or_abandons_it() {
    let opl = "Main zooms into A1, A2 and A3, in that sequence.\nA1 invokes A3.\nA2 lasts 1 second.\nA3 lasts 10 seconds.\n";
    let active = |opl: &str, seconds| {
        let kernel = run(opl, "", seconds);
        ["Main.active", "A2.active", "A3.active"].map(|it| is_true(&kernel, it))
    };
    assert_eq!([0, 9, 10].map(|at| active(opl, at)), [[true; 3], [true, false, true], [false; 3]]);
    assert_eq!(
        active(&format!("{opl}Main triggers Abort when it lasts more than 5 seconds."), 5),
        [false; 3]
    );
}

#[test]
fn an_object_is_not_changed_before_it_is_made() {
    let opl = "Cutting consumes Sheet.\nCutting yields Part.\nGluing consumes Part.\nGluing yields Box.\n\
        Box can be raw or painted.\nPainting changes Box from raw to painted.";
    let mut kernel = run(opl, "", 1);
    assert_eq!((state(&kernel, "Box"), fired(&kernel, ["Painting"])), ("(absent)", [0]));
    pass(&mut kernel, 9);
    assert_eq!((state(&kernel, "Box"), fired(&kernel, ["Painting"])), ("painted", [1]));
}

#[test]
fn the_start_is_no_change_of_state() {
    let opl = format!("{DOOR}Door triggers Alarming when its state changes.");
    let counts = [2, 9].map(|at| fired(&run(&opl, &write(3, "Door", "'open'"), at), ["Alarming"]));
    assert_eq!(counts, [[0], [1]]);
}

#[test]
fn an_effect_gives_another_state_at_the_end() {
    let opl = format!("{DOOR}Pushing affects Door.\nPushing lasts 2 seconds.\nPushing invokes itself.");
    let states = [1, 2, 4].map(|at| state(&run(&opl, "", at), "Door").to_owned());
    assert_eq!(states, ["shut", "open", "shut"]);
}

#[test]
fn an_object_offered_to_several_processes_goes_to_one() {
    for offer in ["Either Aa or Bb consumes Coin.", "Either Aa or Bb requires Coin."] {
        let winners =
            (0..20).map(|seed| fired(&run(offer, &format!("[bench]\nseed = {seed}"), 9), ["Aa", "Bb"]));
        assert_eq!(winners.collect::<std::collections::BTreeSet<_>>(), [[0, 1], [1, 0]].into(), "{offer}");
    }
}

#[test]
fn a_stored_state_with_any_byte_changed_is_refused_or_runs() {
    let mut refusals = 0;
    for seconds in [0, 4] {
        let mut kernel = build(LAMP, WHOLE).unwrap();
        kernel.run_until(Time::from_secs(seconds)).unwrap();
        let stored = pack(&kernel.store().unwrap()).unwrap();
        kernel.restore(&unpack(&stored).unwrap()).unwrap();
        for (place, byte) in (0..stored.len()).flat_map(|place| [1, 20].map(|byte| (place, byte))) {
            let mut changed = stored.clone();
            changed[place] = byte;
            let (Ok(snapshot), Ok(mut kernel)) = (unpack(&changed), build(LAMP, WHOLE)) else { continue };
            match kernel.restore(&snapshot) {
                Ok(()) => pass(&mut kernel, 30),
                Err(refusal) => refusals += u32::from(refusal.to_string().contains("another OPM model")),
            }
        }
    }
    assert!(refusals > 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_restored_or_renewed_run_is_the_same_run(seed in 0..1000u64, cut in 0..50u64) {
        let seeded = format!("[bench]\nseed = {seed}");
        let whole = run(LAMP, &seeded, 100);
        let [lightings] = fired(&whole, ["Lighting"]);
        prop_assert!((17..=51).contains(&lightings));

        let snapshot = run(LAMP, &seeded, cut).store().unwrap();
        let mut other = build(LAMP, WHOLE).unwrap();
        other.restore(&snapshot).unwrap();
        pass(&mut other, 100);
        prop_assert_eq!((values(&other), other.next_due()), (values(&whole), whole.next_due()));

        prop_assert!(other.renew(seed));
        other.initialise().unwrap();
        pass(&mut other, 100);
        prop_assert_eq!((values(&other), other.next_due()), (values(&whole), whole.next_due()));
    }
}
