//! Placement never changes a result, and costs a round trip only where it must.

use flatsat_kernel::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::Rng as _;

use crate::rig::*;

const MODELS: usize = 6;

/// What a random model declares. A `quiet` one uses only what can be pipelined.
#[derive(Clone, Debug)]
struct Shape {
    quiet: bool,
    watches: bool,
    fails: bool,
    period: u64,
    /// Without one, it keeps to itself in that respect.
    partners: [Option<usize>; 4],
}

fn shape(company: f64) -> impl Strategy<Value = Shape> {
    let chance = prop::bool::weighted;
    let partners = prop::array::uniform4(prop::option::weighted(company, 0..MODELS));
    (chance(0.5), chance(0.2), chance(0.05), 1..4u64, partners).prop_map(
        |(quiet, watches, fails, period, partners)| Shape { quiet, watches, fails, period, partners },
    )
}

/// Folds all that it sees into all that it does, so that any difference spreads to the output.
fn busy_model(index: usize, shape: &Shape, p: &mut Publisher) -> Box<dyn Model> {
    let [read, written, called, raised] = shape.partners.map(|partner| partner.unwrap_or(index));
    let own = [p.field::<i64>("a", "", index as i64), p.field::<i64>("b", "", -1)];
    let (outbox, theirs) = (p.outbox("outbox"), p.reads::<i64>(&format!("m{read}.a"), Type::Int));
    let (tick, routine) =
        (p.cyclic("tick", ms(index as u64 % 2), ms(shape.period)), p.routine("work", Type::Int, Type::Int));
    let poked = p.interrupt("poke", Type::Int);
    p.never_appends(poked);
    if shape.watches {
        let service = p.interrupt("written", Type::Nothing);
        p.on_write(own[1], service);
    }
    let loud = (!shape.quiet).then(|| {
        // Calls mostly go up, so that few runs end in a cycle.
        let callee = (called > index || shape.fails)
            .then(|| p.calls(&format!("m{called}.work"), Type::Int, Type::Int));
        let poke = shape.partners[3].map(|_| p.raises(&format!("m{raised}.poke"), Type::Int));
        (p.writes::<i64>(&format!("m{written}.b"), Type::Int), callee, poke, p.timer("timer"))
    });
    let (mut random, mut seen, fails) = (p.random(), 0i64, shape.fails);
    model(move |entry, argument, cx| {
        let mix = |seen: i64, more: i64| seen.wrapping_mul(31).wrapping_add(more) % 1_000_003;
        seen = mix(seen, i64::of(argument));
        let may_spread = entry.is_none() || entry == Some(tick) || entry == Some(routine);
        for _ in 0..random.random_range(0..5) {
            match (random.random_range(0..11), loud.filter(|_| may_spread)) {
                (field @ (0 | 1), _) => cx.set(own[field], seen),
                (field @ (2 | 3), _) => seen = mix(seen, cx.get(own[field - 2])),
                (4, _) => seen = mix(seen, cx.get(theirs)),
                (5, _) if entry != Some(poked) => cx.append(outbox, &[seen as u16]),
                (6, Some((field, ..))) => cx.set(field, seen),
                (7, Some((_, Some(callee), ..))) => {
                    seen = mix(seen, i64::of(cx.call(callee, ValueRef::Int(seen))?))
                }
                (8, Some((_, Some(callee), ..))) => cx.send(callee, ValueRef::Int(seen))?,
                (9, Some((_, _, Some(poke), _))) => cx.raise(poke, ValueRef::Int(seen)),
                (10, Some((.., timer))) => cx.arm(timer, ms(seen.unsigned_abs() % 3)),
                _ if fails && random.random_ratio(1, 10) => return Err(Fault::new(seen)),
                _ => cx.log(Level::Information, seen),
            }
        }
        cx.reply(ValueRef::Int(seen));
        Ok(())
    })
}

fn collector(p: &mut Publisher) -> Box<dyn Model> {
    p.cyclic("collect", ms(1), ms(2));
    let inboxes: Vec<_> = (0..MODELS).map(|index| p.takes(&format!("m{index}.outbox"))).collect();
    let (mut random, mut words) = (p.random(), Vec::new());
    handler(move |_, _, cx| {
        if cx.take(inboxes[random.random_range(0..MODELS)], &mut words) {
            cx.trace(&words);
        }
        Ok(())
    })
}

/// Disturbs messages, removes and adds models and writes fields, at random.
#[derive(Default)]
struct Meddler {
    random: Option<Random>,
    due: Time,
    disturbance: u64,
}

impl Overseer for Meddler {
    fn name(&self) -> &'static str {
        "meddler"
    }

    fn start(&mut self, cx: &mut Oversight) -> Outcome {
        self.random = Some(cx.random("all"));
        cx.attend(cx.kernel().field("m0.a").unwrap(), Attention::React);
        cx.attend(cx.kernel().field("m1.b").unwrap(), Attention::Review);
        Ok(())
    }

    fn due(&self) -> Time {
        self.due
    }

    fn wake(&mut self, cx: &mut Oversight) -> Outcome {
        let random = self.random.as_mut().unwrap();
        self.due += Time::from_micros(500 * random.random_range(1..5));
        let counts = cx.calm(self.disturbance);
        cx.log(Level::Information, format_args!("{counts:?}"));
        if random.random_ratio(1, 4) {
            let (senders, receivers) = ((0..MODELS).collect(), (1..MODELS).collect());
            let (delay, jitter, random) = (ms(1), ms(random.random_range(0..2)), random.clone());
            self.disturbance =
                cx.disturb(Disturbance { senders, receivers, loss: 0.3, delay, jitter, random });
        }
        // Few call the first two, so that few runs fail for that.
        cx.set_present(random.random_range(0..2), random.random());
        Ok(())
    }

    fn react(&mut self, cx: &mut Oversight) -> Outcome {
        let [from, to] = ["m2.a", "m3.b"].map(|path| cx.kernel().field(path).unwrap());
        let value = cx.get(from).to_value();
        cx.obey(Command::Write(to, value.view()))?;
        Ok(())
    }

    fn review(&mut self, cx: &mut Oversight) -> Outcome {
        let value = cx.get(cx.kernel().field("m1.b").unwrap()).to_string();
        cx.log(Level::Information, value);
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1553),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_random_bench_gives_the_same_result_wherever_its_models_are(
        seed: u64,
        meddles: bool,
        shapes in prop_oneof![Just(0.95), Just(0.25)].prop_flat_map(|company| prop::array::uniform6(shape(company))),
        places in prop::array::uniform6(prop::option::weighted(0.7, 0..4usize)),
        wires in prop::collection::vec((0..2 * MODELS, 0..2 * MODELS), 0..5),
        recorded in prop::collection::btree_set(0..2 * MODELS, 0..6),
    ) {
        let path = |field: usize| format!("m{}.{}", field / 2, ["a", "b"][field % 2]);
        let mut rig = Rig { setup: Setup { seed, ..Setup::default() }, ..Rig::default() };
        if meddles {
            rig.prepare = Some(|kernel| kernel.add_overseer(Box::<Meddler>::default()));
        }
        for (index, shape) in shapes.into_iter().enumerate() {
            rig = rig.with(&format!("m{index}"), move |p| busy_model(index, &shape, p));
        }
        rig = recorded.into_iter().fold(rig.with("collector", collector), |rig, field| rig.recording(&path(field)));
        for (from, to) in wires {
            rig = Some(rig.clone().connecting(&path(from), &path(to))).filter(|rig| rig.connect().is_ok()).unwrap_or(rig);
        }
        let local = rig.run_placed(&[None; MODELS + 1], ms(15)).0;
        prop_assume!(!matches!(&local.ending, Ending::Failed(failure) if failure.cause.contains("stands still")));
        let in_slices = |runner: &mut Runner| {
            for slice in 0..20 {
                runner.advance(Time::from_micros(250 * slice), Some(&mut |_| Ok(false)));
            }
        };
        prop_assert_eq!(&rig.steer(&[None; MODELS + 1], ms(15), in_slices).0, &local);
        prop_assert_eq!(rig.run_placed(&[&places[..], &[None]].concat(), ms(15)).0, local);
    }
}

#[test]
fn the_server_waits_only_when_it_needs_a_result() {
    let counter = |p: &mut Publisher| {
        p.cyclic("tick", Time::ZERO, ms(1));
        let count = p.field::<i64>("count", "", 0);
        handler(move |_, _, cx| {
            let next = cx.get(count) + 1;
            cx.set(count, next);
            Ok(())
        })
    };
    let reader = |p: &mut Publisher| {
        p.cyclic("read", ms(99), ms(100));
        let counts = ["a.count", "b.count"].map(|path| p.reads::<i64>(path, Type::Int));
        handler(move |_, _, cx| {
            let sum: i64 = counts.iter().map(|&count| cx.get(count)).sum();
            cx.log(Level::Information, sum);
            Ok(())
        })
    };
    let rig =
        Rig::default().with("a", counter).with("b", counter).with("reader", reader).recording("a.count");
    let (run, round_trips) = rig.run_placed(&[Some(0), Some(1), None], ms(300));
    assert_eq!(run.lines.last().unwrap(), "299ms reader 600");
    // Three reads, and the finish.
    assert_eq!(round_trips, 4);
}

const NODES: usize = 8;
const FRAMES: usize = 50;

/// Runs `sensor` N and `unit` N of each of eight nodes where `places` says, under a master that in every
/// frame commands each unit and then reads it. Gives the round trips a frame.
fn round_trips_a_frame(has_timers: bool, places: [bool; 2]) -> f64 {
    let sensor = move |p: &mut Publisher| {
        let (timer, value) = (has_timers.then(|| p.timer("tick")), p.field::<i64>("value", "", 0));
        if !has_timers {
            p.cyclic("tick", Time::ZERO, ms(10));
        }
        model(move |entry, _, cx| {
            timer.inspect(|&timer| cx.arm(timer, entry.map_or(Time::ZERO, |_| ms(10))));
            cx.set(value, cx.now().as_nanos() as i64);
            Ok(())
        })
    };
    let unit = |p: &mut Publisher| {
        let (input, heard) = (p.field::<i64>("input", "", 0), p.field::<i64>("heard", "", 0));
        let (written, hear) = (p.interrupt("written", Type::Nothing), p.interrupt("hear", Type::Nothing));
        let outbox = p.outbox("outbox");
        p.on_write(input, written);
        p.never_appends(hear);
        handler(move |entry, _, cx| {
            let input = cx.get(input);
            match entry == hear {
                true => cx.set(heard, input),
                false => cx.append(outbox, &[(input / 1_000_000) as u16]),
            }
            Ok(())
        })
    };
    let master = |p: &mut Publisher| {
        let slots: Vec<_> =
            (0..2 * NODES).map(|slot| p.cyclic("slot", Time::from_micros(1 + slot as u64), ms(10))).collect();
        let port =
            |n| (p.raises(&format!("unit{n}.hear"), Type::Nothing), p.takes(&format!("unit{n}.outbox")));
        let (ports, mut words) = ((0..NODES).map(port).collect::<Vec<_>>(), Vec::new());
        handler(move |entry, _, cx| {
            let slot = slots.iter().position(|&slot| slot == entry).unwrap();
            let (hear, inbox) = ports[slot / 2];
            if cx.take(inbox, &mut words) {
                cx.trace(&words);
            }
            cx.raise(hear, ValueRef::Nothing);
            Ok(())
        })
    };
    let mut rig = Rig::default();
    for n in 0..NODES {
        rig = rig.with(&format!("sensor{n}"), sensor).with(&format!("unit{n}"), unit);
        rig = rig.connecting(&format!("sensor{n}.value"), &format!("unit{n}.input"));
        rig = rig.recording(&format!("unit{n}.heard"));
    }
    let rig = rig.with("master", master);
    let places: Vec<_> =
        (0..NODES).flat_map(|n| places.map(|is_remote| is_remote.then_some(n))).chain([None]).collect();
    let [(run, twice), (_, once)] =
        [2, 1].map(|times| rig.run_placed(&places, ms(10 * times * FRAMES as u64)));
    assert_eq!(run, rig.run_placed(&[None; 2 * NODES + 1], ms(20 * FRAMES as u64)).0);
    (twice - once) as f64 / FRAMES as f64
}

#[test]
fn eight_nodes_that_do_not_interact_share_their_round_trips() {
    for has_timers in [false, true] {
        assert_eq!(round_trips_a_frame(has_timers, [false, true]), 1.0);
        assert_eq!(round_trips_a_frame(has_timers, [true, false]), 1.0);
        // The sensor's value comes to the server, and goes back to the unit.
        assert_eq!(round_trips_a_frame(has_timers, [true, true]), 2.0);
    }
}

#[test]
fn a_routine_may_send_calls_back_to_its_callers_node() {
    let caller = |p: &mut Publisher| {
        p.cyclic("tick", Time::ZERO, ms(1));
        let relay = p.calls("relay.pass", Type::Nothing, Type::Nothing);
        handler(move |_, _, cx| {
            cx.call(relay, ValueRef::Nothing)?;
            cx.log(Level::Information, "passed");
            Ok(())
        })
    };
    let relay = |p: &mut Publisher| {
        p.routine("pass", Type::Nothing, Type::Nothing);
        let sink = p.calls("sink.take", Type::Nothing, Type::Nothing);
        handler(move |_, _, cx| cx.send(sink, ValueRef::Nothing))
    };
    let sink = |p: &mut Publisher| {
        p.routine("take", Type::Nothing, Type::Nothing);
        handler(|_, _, cx| {
            cx.log(Level::Information, "taken");
            Ok(())
        })
    };
    let rig = Rig::default().with("caller", caller).with("relay", relay).with("sink", sink);
    assert_eq!(rig.run_placed(&[Some(0), None, Some(0)], ms(2)).0, rig.run(ms(2)));
}
