//! The mass-casualty incident: its figures, and what each kind of injection does to it.

use flatsat_bench::{BenchError, Override, Plan, Source};
use flatsat_kernel::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BENCH: &str = include_str!("../../cli/demos/mci/bench.toml");
const CAMPAIGN: &str = include_str!("../../cli/demos/mci/campaign.toml");

fn build(more: &str, overrides: &[(&str, &str)]) -> Result<Kernel, BenchError> {
    let source = Source { name: "bench.toml".into(), text: format!("{BENCH}\n{more}"), ..Default::default() };
    let overrides = overrides.iter().map(|&(key, value)| Override { key: key.into(), value: value.into() });
    Ok(Plan::parse(source, overrides.collect(), &flatsat_models::registry())?.build_local()?.kernel)
}

fn with_stimulus(keys: &str) -> Kernel {
    build(&format!("[stimuli.test]\n{}", keys.replace("; ", "\n")), &[]).unwrap()
}

/// The campaign's stimuli, without the properties that would end a run early.
fn bad_day() -> &'static str {
    &CAMPAIGN[CAMPAIGN.find("[stimuli.").unwrap()..CAMPAIGN.find("[[properties]]").unwrap()]
}

fn run(kernel: &mut Kernel, seed: u64, frames: u64) {
    assert!(kernel.renew(seed));
    kernel.initialise().unwrap();
    kernel.run_until(Time::from_secs(frames)).unwrap();
}

fn int(kernel: &Kernel, path: &str) -> i64 {
    i64::of(kernel.read(path).unwrap())
}

fn state<'a>(kernel: &'a Kernel, model: &str) -> &'a str {
    str::of(kernel.read(&format!("{model}.state")).unwrap())
}

fn patients(kernel: &Kernel) -> &[u16] {
    <[u16]>::of(kernel.read("world.patients").unwrap())
}

fn at_stages(kernel: &Kernel, stages: std::ops::RangeInclusive<u16>) -> i64 {
    patients(kernel).iter().filter(|&word| stages.contains(&(word >> 12 & 7))).count() as i64
}

fn values(kernel: &Kernel) -> Vec<(String, Value)> {
    kernel.values().map(|(path, value)| (path, value.to_value())).collect()
}

fn mean_rescued(mut kernel: Kernel, runs: u64) -> f64 {
    let rescued = (0..runs).map(|seed| {
        run(&mut kernel, seed, 80);
        int(&kernel, "world.rescued")
    });
    rescued.sum::<i64>() as f64 / runs as f64
}

#[test]
fn as_many_are_rescued_as_in_the_original() {
    let mean = mean_rescued(build("", &[]).unwrap(), 2000);
    assert!((mean - 5.75).abs() < 0.25, "{mean}");
}

#[test]
fn each_injection_moves_the_outcome_its_way() {
    let quiet = mean_rescued(build("", &[]).unwrap(), 200);
    for (keys, sign) in [
        ("inject = 'value'; field = 'delay'; value = 1", 1.0),
        ("inject = 'value'; field = 'sight'; value = 1", -1.0),
        ("inject = 'tile'; region = { x = [0, 16], y = [0, 34] }; field = 'delay'; factor = 3", -1.0),
        ("inject = 'entity'; action = 'remove'; pick = 6; at = '30s'", -1.0),
        ("inject = 'state'; state = 'injured'; pick = 6; at = '45s'", -1.0),
    ] {
        let mean = mean_rescued(with_stimulus(&format!("kind = 'mci.firefighter'; {keys}")), 200);
        assert!((mean - quiet) * sign > 0.7, "{keys}: {mean} against {quiet}");
    }
    for keys in ["loss = 1.0", "delay = '10s'"] {
        let mean =
            mean_rescued(with_stimulus(&format!("inject = 'message'; to = 'organization'; {keys}")), 200);
        assert!(quiet - mean > 0.7, "{keys}: {mean} against {quiet}");
    }
}

#[test]
fn added_firefighters_rescue_more() {
    let add = "inject = 'entity'; action = 'add'; kind = 'mci.firefighter'; every = '1s'; times = 4";
    let [quiet, more] = [build("", &[]).unwrap(), with_stimulus(add)].map(|kernel| mean_rescued(kernel, 200));
    assert!(more - quiet > 0.3, "{more} against {quiet}");
}

#[test]
fn a_lone_patient_goes_through_every_stage_on_time() {
    let small = [
        ("models.world.width", "21"),
        ("models.world.height", "21"),
        ("models.world.margin", "10"),
        ("models.world.patients", "1"),
        ("models.firefighter.copies", "1"),
        ("models.firefighter.sight", "21"),
    ];
    let mut kernel = build("", &small).unwrap();
    kernel.initialise().unwrap();
    let mut reached = [None; 8];
    for frame in 0..400 {
        kernel.run_until(Time::from_secs(frame + 1)).unwrap();
        reached[usize::from(patients(&kernel)[0] >> 12)].get_or_insert(frame);
    }
    let [None, Some(0), Some(aid), Some(carried), Some(rescued), Some(_), Some(admitted), Some(treated)] =
        reached
    else {
        panic!("{reached:?}")
    };
    // A frame to choose the patient, then 20 steps of 2 frames.
    assert_eq!(aid, 1 + 20 * 2);
    assert_eq!(carried - aid, 11);
    // A frame to ask, a step at the old pace, and 11 steps of 6 frames.
    assert_eq!(rescued - carried, 1 + 2 + 11 * 6);
    assert_eq!(treated - admitted, 10);
    assert_eq!(kernel.read("world.treated_rate"), Some(ValueRef::Float(1.0)));
}

#[test]
fn removed_firefighters_leave_their_patients_on_the_map() {
    let mut kernel =
        with_stimulus("inject = 'entity'; action = 'remove'; kind = 'mci.firefighter'; at = '50s'");
    run(&mut kernel, 1, 49);
    assert!(at_stages(&kernel, 2..=3) > 0);
    kernel.run_until(Time::from_secs(51)).unwrap();
    assert_eq!((at_stages(&kernel, 0..=0), state(&kernel, "firefighter1")), (200, "absent"));
}

#[test]
fn an_injured_firefighter_becomes_a_patient_whom_all_hear_of() {
    let mut kernel = with_stimulus("inject = 'state'; state = 'injured'; target = 'firefighter1'; at = '1s'");
    run(&mut kernel, 1, 2);
    assert_eq!((patients(&kernel).len(), state(&kernel, "firefighter1")), (201, "halt"));
    assert_eq!(state(&kernel, "firefighter3"), "move_to_patient", "it is in the far corner");
    kernel.run_until(Time::from_secs(40)).unwrap();
    assert_eq!(patients(&kernel)[200] >> 12, 7, "the hospital on that tile has treated it");
}

#[test]
fn impossible_settings_are_refused() {
    for (key, value, cause) in [
        ("models.world.width", "65", "from 1 to 64"),
        ("models.world.margin", "18", "from 0 to 17"),
        ("models.world.patients", "0", "from 1 to 5000"),
        ("models.world.copies", "2", "one model of kind mci.world, not 2"),
        ("models.firefighter.delay", "nan", "NaN is not from 0"),
        ("models.firefighter.copies", "300", "may have 255"),
    ] {
        let error = build("", &[(key, value)]).err().expect(key).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_renewed_bench_equals_a_fresh_one(seed in 0..1_000_000u64) {
        let mut fresh = build(bad_day(), &[("bench.seed", &seed.to_string())]).unwrap();
        fresh.initialise().unwrap();
        fresh.run_until(Time::from_secs(300)).unwrap();
        let mut used = build(bad_day(), &[]).unwrap();
        run(&mut used, seed + 1, 200);
        run(&mut used, seed, 300);
        prop_assert_eq!(values(&used), values(&fresh));
    }

    #[test]
    fn a_restored_bench_goes_on_as_the_stored_one(seed in 0..1_000_000u64, frame in 1..200u64) {
        let [mut first, mut second] = [frame, 150].map(|frames| {
            let mut kernel = build(bad_day(), &[]).unwrap();
            run(&mut kernel, seed, frames);
            kernel
        });
        second.restore(&first.store().unwrap()).unwrap();
        first.run_until(Time::from_secs(300)).unwrap();
        second.run_until(Time::from_secs(300)).unwrap();
        prop_assert_eq!(values(&first), values(&second));
    }

    #[test]
    fn every_patient_is_treated_once_in_the_end(seed in 0..1_000_000u64) {
        let settings =
            [("models.world.patients", "30"), ("models.world.serious", "0.3"), ("models.hospital.beds", "1")];
        let mut kernel = build("", &settings).unwrap();
        run(&mut kernel, seed, 6000);
        prop_assert_eq!((int(&kernel, "world.treated"), at_stages(&kernel, 7..=7)), (30, 30));
    }

    #[test]
    fn no_value_in_a_field_breaks_a_run(seed in 0..1_000_000u64, value: i64, amount: f64) {
        let mut kernel = build("", &[]).unwrap();
        run(&mut kernel, seed, 45);
        for (path, old) in values(&kernel).into_iter().skip(seed as usize % 3).step_by(3) {
            let words = [value as u16; 3];
            let new = match old {
                Value::Int(_) => ValueRef::Int(value),
                Value::Float(_) => ValueRef::Float(amount),
                Value::Words(_) if path != "world.patients" => ValueRef::Words(&words),
                _ => continue,
            };
            kernel.obey(Command::Write(kernel.field(&path).unwrap(), new)).unwrap();
        }
        prop_assert_eq!(kernel.run_until(Time::from_secs(200)), Ok(()));
    }
}
