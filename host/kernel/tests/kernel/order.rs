//! When handlers run.

use flatsat_kernel::*;
use rand::RngCore;

use crate::rig::*;

fn ticking(phase: u64, period: u64) -> impl Fn(&mut Publisher) -> Box<dyn Model> {
    move |publisher| {
        publisher.cyclic("tick", ms(phase), ms(period));
        handler(|_, _, cx| {
            cx.log(Level::Information, "tick");
            Ok(())
        })
    }
}

#[test]
fn a_cyclic_event_keeps_the_rank_of_its_model() {
    let run = Rig::default().with("slow", ticking(0, 2)).with("fast", ticking(1, 1)).run(ms(3));
    assert_eq!(run.lines, ["0ns slow tick", "1ms fast tick", "2ms slow tick", "2ms fast tick"]);
}

#[test]
fn a_run_ends_with_the_clock_at_its_end_and_without_the_events_due_then() {
    let rig = Rig::default().with("m", ticking(0, 500));
    let run = rig.run(ms(10_250));
    assert_eq!((run.ending, run.simulated, run.lines.len()), (Ending::Duration, ms(10_250), 21));
    assert_eq!(rig.run(ms(10_000)).lines.len(), 20);
    assert_eq!(rig.run(Time::ZERO).lines.len(), 0);
}

#[test]
fn interrupts_run_after_the_outermost_handler_and_before_the_next_event() {
    let rig = Rig::default()
        .with("outer", |p| {
            let (tick, inner) =
                (p.cyclic("tick", ms(1), Time::ZERO), p.calls("inner.work", Type::Int, Type::Int));
            p.interrupt("done", Type::Text);
            handler(move |entry, argument, cx| {
                let text =
                    if entry == tick { cx.call(inner, ValueRef::Int(20))? } else { argument }.to_string();
                cx.log(Level::Information, text.trim_matches('"'));
                Ok(())
            })
        })
        .with("inner", |p| {
            p.routine("work", Type::Int, Type::Int);
            let done = p.raises("outer.done", Type::Text);
            handler(move |_, argument, cx| {
                cx.raise(done, ValueRef::Text("first"));
                cx.raise(done, ValueRef::Text("second"));
                cx.reply(ValueRef::Int(i64::of(argument) + 1));
                Ok(())
            })
        })
        .with("next", ticking(1, 0));
    assert_eq!(
        rig.run(ms(2)).lines,
        ["1ms outer 21", "1ms outer first", "1ms outer second", "1ms next tick"]
    );
}

#[test]
fn arming_a_timer_replaces_its_time_and_a_stop_lets_the_instant_end() {
    let rig = Rig::default().with("watchdog", |p| {
        let (bite, unused, stopper) = (p.timer("bite"), p.timer("unused"), p.stops());
        let last_word = p.timer("last_word");
        let feed = p.cyclic("feed", ms(2), Time::ZERO);
        model(move |entry, _, cx| {
            match entry {
                None => [bite, unused].into_iter().for_each(|timer| cx.arm(timer, ms(3))),
                Some(entry) if entry == feed => {
                    cx.arm(bite, ms(3));
                    cx.disarm(unused);
                }
                Some(entry) if entry == bite.entry() => {
                    cx.stop(stopper, "bitten");
                    cx.arm(last_word, Time::ZERO);
                    cx.arm(unused, Time::from_nanos(1));
                }
                Some(entry) => cx.log(Level::Information, entry == last_word.entry()),
            }
            Ok(())
        })
    });
    let run = rig.run(ms(100));
    assert_eq!((run.ending, run.simulated), (Ending::Stopped("watchdog: bitten".into()), ms(5)));
    assert_eq!(run.lines, ["5ms watchdog true"]);
}

#[test]
fn named_events_reach_their_subscribers_in_order() {
    let listener = |p: &mut Publisher| {
        let names = [RUN_STARTED, "eclipse", RUN_ENDING];
        for name in names {
            p.subscribes(name);
        }
        handler(move |entry, _, cx| {
            cx.log(Level::Information, names[entry.index()]);
            Ok(())
        })
    };
    let rig = Rig::default().with("a", listener).with("b", listener).with("sun", |p| {
        p.cyclic("set", ms(1), Time::ZERO);
        let eclipse = p.emits("eclipse");
        handler(move |_, _, cx| {
            cx.emit(eclipse);
            Ok(())
        })
    });
    let expected = "0ns a run.started, 0ns b run.started, 1ms sun eclipse, 1ms a eclipse, 1ms b eclipse, \
        2ms a run.ending, 2ms b run.ending";
    assert_eq!(rig.run(ms(2)).lines.join(", "), expected);
}

#[test]
fn a_random_stream_depends_on_the_seed_and_the_name_alone() {
    let first =
        |seed, name| Publisher::new(name, "", &Setup { seed, ..Setup::default() }).random().next_u64();
    assert_eq!(first(1, "a"), first(1, "a"));
    assert_ne!(first(1, "a"), first(2, "a"));
    assert_ne!(first(1, "a"), first(1, "b"));
}

#[test]
fn a_call_in_the_wrong_state_is_refused() {
    let mut kernel = Rig::default().with("m", ticking(0, 1)).connect().unwrap();
    assert!(kernel.run_until(ms(1)).unwrap_err().cause.contains("Connected, not Standby"));
    kernel.initialise().unwrap();
    kernel.run_until(ms(1)).unwrap();
    kernel.exit().unwrap();
    assert_eq!((kernel.state(), kernel.events()), (State::Exited, 1));
    assert!(kernel.initialise().is_err());
}

#[test]
fn a_paced_run_takes_its_time_and_does_not_end_when_nothing_is_pending() {
    let mut kernel = Rig::default().with("m", ticking(1, 0)).connect().unwrap();
    let driver = Driver { end: Some(ms(300)), speed: Speed::Factor(2.0), ..Default::default() };
    let report = driver.run(&mut kernel, |_| {});
    assert_eq!((report.ending, report.simulated, kernel.events()), (Ending::Duration, ms(300), 1));
    assert!(report.wall.as_millis() >= 150 && report.lateness.is_some());
}

#[test]
fn an_interruption_does_not_wait_for_the_next_event() {
    for (speed, period) in [(Speed::Factor(1.0), 86_400_000), (Speed::Max, 1)] {
        let mut kernel = Rig::default().with("m", ticking(0, period)).connect().unwrap();
        let driver = Driver { speed, ..Default::default() };
        assert_eq!(driver.run(&mut kernel, |_| driver.interruption.request()).ending, Ending::Interrupted);
    }
}

#[test]
fn a_model_may_work_ahead_to_the_next_event_but_not_past_it() {
    let us = Time::from_micros;
    let once_at_400us = move |p: &mut Publisher| {
        p.cyclic("tick", us(400), Time::ZERO);
        handler(|_, _, cx| {
            cx.log(Level::Information, "tick");
            Ok(())
        })
    };
    let rig = |overshoot: u64| {
        Rig::default().with("other", once_at_400us).with("processor", move |p| {
            let work = p.timer("work");
            p.works_ahead();
            model(move |entry, _, cx| {
                if entry.is_some() {
                    cx.advance_to(cx.horizon() - us(100) + us(overshoot));
                    cx.log(Level::Information, "ahead");
                }
                cx.arm(work, us(100));
                Ok(())
            })
        })
    };
    assert_eq!(
        rig(0).run(ms(1)).lines,
        ["300µs processor ahead", "400µs other tick", "900µs processor ahead"]
    );
    assert_eq!(
        rig(100).run(ms(1)).failure(),
        "at 100µs: model processor: it moved the clock to 400µs, past its horizon"
    );
}
