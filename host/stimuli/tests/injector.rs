//! The injector on a model of the test's own.

use flatsat_bench::{Built, Plan, Registry, Settings, Source};
use flatsat_kernel::*;
use flatsat_stimuli::{Injector, from_json, from_toml};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Shows the state that it was last put into.
struct Probe {
    hurt: (Entry, Field<bool>),
    code: Field<i64>,
}

impl Probe {
    fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        if settings.parse::<toml::Table>()?.contains_key("wired") {
            publisher.reaches_hardware();
        }
        // A field of this name makes no model hardware.
        publisher.field::<bool>("real", "", true);
        let (level, written) =
            (publisher.field::<i64>("level", "", 1), publisher.interrupt("written", Type::Nothing));
        publisher.on_write(level, written);
        let hurt =
            (publisher.routine("state.hurt", Type::Bool, Type::Nothing), publisher.field("hurt", "", false));
        publisher.routine("state.failed", Type::Int, Type::Nothing);
        Ok(Box::new(Self { hurt, code: publisher.field("code", "", 0) }))
    }
}

impl Model for Probe {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        match argument {
            ValueRef::Nothing => {}
            _ if entry == self.hurt.0 => cx.set(self.hurt.1, bool::of(argument)),
            _ => cx.set(self.code, i64::of(argument)),
        }
        Ok(())
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }

    fn renew(&mut self, _: Random) -> bool {
        true
    }
}

fn build(seed: u64, stimuli: &str) -> Result<Kernel, String> {
    let mut registry = Registry::default();
    registry.add_kind("probe", "", Probe::build);
    registry.add_overseer(flatsat_stimuli::attach);
    let models = "[models]\na.kind = 'probe'\nb.kind = 'probe'\nrig = { kind = 'probe', wired = true }";
    let text = format!("bench.seed = {seed}\n{models}\n[stimuli]\n{stimuli}");
    let plan = Plan::parse(Source { text, ..Source::default() }, Vec::new(), &registry);
    let mut kernel = plan.and_then(|plan| plan.build_local()).map_err(|error| error.to_string())?.kernel;
    kernel.initialise().unwrap();
    Ok(kernel)
}

fn inject(kernel: &mut Kernel, stimulus: toml::Table) -> Result<String, Rejection> {
    kernel.with_overseer(|injector: &mut Injector, cx| injector.inject(&stimulus, cx)).unwrap().unwrap()
}

/// After the events of that second.
fn read_at(kernel: &mut Kernel, second: u64, path: &str) -> Value {
    kernel.run_until(Time::from_secs(second) + Time::from_nanos(1)).unwrap();
    kernel.read(path).unwrap().to_value()
}

#[test]
fn a_stored_state_with_any_byte_changed_is_taken_or_leaves_the_bench_as_it_was() {
    let stimuli =
        "s = { inject = 'value', target = 'a', field = 'level', value = 5, every = '2s', lasts = '1s' }
                   slow = { inject = 'message', from = 'a', to = 'b', delay = '4s' }
                   away = { inject = 'entity', target = 'a', action = 'remove', at = '2500ms', until = '4s' }
                   [[connections]]\nfrom = 'a.level'\nto = 'b.level'";
    let (mut kernel, mut refusals) = (build(0, stimuli).unwrap(), Vec::new());
    inject(&mut kernel, from_toml("inject = 'value'\nfield = 'b.code'\nvalue = 6\nlasts = '5s'").unwrap())
        .unwrap();
    // By now `a` is absent and has missed a write, and others are on their way to `b`.
    read_at(&mut kernel, 3, "a.level");
    let stored = pack(&kernel.store().unwrap()).unwrap();
    for (place, byte) in (0..stored.len()).flat_map(|place| [(place, 1), (place, 126)]) {
        let mut changed = stored.clone();
        changed[place] = byte;
        let (Ok(snapshot), Ok(mut kernel)) = (unpack(&changed), build(0, stimuli)) else { continue };
        let before = kernel.store().unwrap();
        match kernel.restore(&snapshot) {
            Ok(()) => {
                let cause =
                    kernel.run_until(Time::from_secs(9)).map_or_else(|failure| failure.cause, |()| "".into());
                assert!(!cause.contains("panicked"), "byte {place}: {cause}");
            }
            Err(Rejection::Refused(cause)) => {
                assert_eq!(kernel.store().unwrap(), before, "byte {place}: {cause}");
                assert_eq!(read_at(&mut kernel, 4, "b.level"), Value::Int(5), "byte {place}: {cause}");
                refusals.push(cause);
            }
            Err(failure) => panic!("byte {place}: {failure}"),
        }
    }
    for cause in
        ["stimuli is damaged", "other stimuli", "another version", "does not fit", "delayed messages"]
    {
        assert!(refusals.iter().any(|refusal| refusal.contains(cause)), "{cause}");
    }
}

#[test]
fn real_hardware_is_struck_only_if_the_bench_file_names_it() {
    let keys = "inject = 'value', kind = 'probe', field = 'level', value = 5";
    for more in ["", ", real_targets = ['a']"] {
        assert!(
            build(0, &format!("s = {{ {keys}{more} }}"))
                .err()
                .unwrap()
                .contains("rig, which is real hardware")
        );
    }
    let mut kernel = build(0, &format!("s = {{ {keys}, real_targets = ['rig'] }}")).unwrap();
    assert_eq!(read_at(&mut kernel, 0, "rig.level"), Value::Int(5));
    for (more, cause) in [("", "real hardware"), ("real_targets = ['rig']", "stimulus: real_targets: only")] {
        let stimulus = from_toml(&format!("inject = 'value'\nfield = '*.level'\nvalue = 6\n{more}")).unwrap();
        assert!(matches!(inject(&mut kernel, stimulus), Err(Rejection::Refused(why)) if why.contains(cause)));
    }
    assert_eq!(
        [read_at(&mut kernel, 1, "a.level"), read_at(&mut kernel, 1, "rig.level")],
        [5, 5].map(Value::Int)
    );
}

#[test]
fn a_state_holds_until_its_last_window_ends() {
    let stimuli = "one = { inject = 'state', target = 'a', state = 'hurt', at = '1s', until = '3s' }
                   two = { inject = 'state', target = 'a', state = 'hurt', at = '2s', until = '4s' }
                   bad = { inject = 'state', target = 'a', state = 'failed', argument = 7, when = 'a.hurt' }";
    let mut kernel = build(0, stimuli).unwrap();
    let hurt = [0, 1, 2, 3, 4].map(|second| read_at(&mut kernel, second, "a.hurt"));
    assert_eq!(hurt, [false, true, true, true, false].map(Value::Bool));
    assert_eq!(read_at(&mut kernel, 4, "a.code"), Value::Int(7));
}

#[test]
fn a_state_that_ends_while_its_model_is_absent_is_undone_on_its_return() {
    let stimuli = "hurt = { inject = 'state', target = 'a', state = 'hurt', until = '2s' }
                   away = { inject = 'entity', target = 'a', action = 'remove', at = '1s', until = '3s' }";
    let mut kernel = build(0, stimuli).unwrap();
    assert_eq!([2, 3].map(|second| read_at(&mut kernel, second, "a.hurt")), [true, false].map(Value::Bool));
}

#[test]
fn a_renewed_kernel_runs_as_a_new_one() {
    let stimuli = "s = { inject = 'value', field = 'a.level', offset = { uniform = [1, 999] }, mean_interval = '1s', lasts = '9s' }";
    let mut used = build(1, stimuli).unwrap();
    inject(
        &mut used,
        from_json(r#"{"inject": "value", "field": "a.level", "factor": 2, "every": "1s"}"#).unwrap(),
    )
    .unwrap();
    read_at(&mut used, 5, "a.level");
    assert!(used.renew(2));
    used.initialise().unwrap();
    let levels = |mut kernel: Kernel| {
        (0..30).map(|second| read_at(&mut kernel, second, "a.level")).collect::<Vec<_>>()
    };
    let fresh = levels(build(2, stimuli).unwrap());
    assert_eq!(levels(used), fresh);
    assert_ne!(levels(build(1, stimuli).unwrap()), fresh);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_field_shows_the_changes_in_effect_in_the_order_of_their_arrival(
        mut changes in prop::collection::vec((0..10_u64, prop::option::of(1..6_u64), 0..4_usize, 0..6_i64), 1..8),
    ) {
        let stimulus = |(index, &(at, lasts, how, by)): (usize, &(u64, Option<u64>, usize, i64))| {
            let lasts = lasts.map(|lasts| format!(", lasts = '{lasts}s'")).unwrap_or_default();
            let how = ["value", "offset", "factor", "flip_bit"][how];
            format!("s{index} = {{ inject = 'value', field = 'a.level', {how} = {by}, at = '{at}s'{lasts} }}\n")
        };
        let mut kernel = build(0, &changes.iter().enumerate().map(stimulus).collect::<String>()).unwrap();
        changes.sort_by_key(|change| change.0);
        for now in 0..16 {
            let in_effect = changes.iter().filter(|&&(at, lasts, ..)| at <= now && lasts.is_none_or(|lasts| now < at + lasts));
            let expected = in_effect.fold(1, |level, &(.., how, by)| [by, level + by, level * by, level ^ 1 << by][how]);
            prop_assert_eq!(read_at(&mut kernel, now, "a.level"), Value::Int(expected));
        }
    }
}

#[test]
fn stimuli_that_never_occur_or_find_no_target_are_idle() {
    let write = "inject = 'value', field = 'a.level', value = 5";
    let stimuli = format!(
        "early = {{ {write} }}\nlate = {{ {write}, at = '9s' }}\noff = {{ {write}, enabled = false }}
gone = {{ inject = 'entity', action = 'remove', target = 'a', at = '1s' }}
missed = {{ {write}, at = '2s' }}"
    );
    let mut kernel = build(0, &stimuli).unwrap();
    kernel.run_until(Time::from_secs(3)).unwrap();
    let idle: Vec<_> = kernel.overseer::<Injector>().unwrap().idle().collect();
    assert_eq!(idle, ["late", "missed"]);
}
