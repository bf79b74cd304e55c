//! A run that goes wrong names the model and the time, wherever the model runs.

use flatsat_kernel::remote::{Action, Message, Update};
use flatsat_kernel::*;

use crate::rig::*;

fn passing_on(next: &'static str, starts: bool) -> impl Fn(&mut Publisher) -> Box<dyn Model> {
    move |p| {
        if starts {
            p.cyclic("start", ms(1), Time::ZERO);
        }
        p.routine("work", Type::Nothing, Type::Nothing);
        let next = p.calls(next, Type::Nothing, Type::Nothing);
        handler(move |_, _, cx| cx.call(next, ValueRef::Nothing).map(drop))
    }
}

#[test]
fn a_cycle_of_calls_is_named() {
    let rig = Rig::default().with("a", passing_on("b.work", true)).with("b", passing_on("c.work", false));
    let run = rig.with("c", passing_on("b.work", false)).run(ms(2));
    assert_eq!(run.failure(), "at 1ms: model c: routine calls form a cycle: b -> c -> b");
}

#[test]
fn a_panic_aborts_the_run_and_nothing_later_is_recorded() {
    let rig = Rig::default()
        .with("before", |p| {
            p.cyclic("tick", ms(1), ms(1));
            let count = p.field::<i64>("count", "", 0);
            handler(move |_, _, cx| {
                cx.set(count, cx.now().as_nanos() as i64 / 1_000_000);
                Ok(())
            })
        })
        .with("broken", |p| {
            p.cyclic("tick", ms(2), Time::ZERO);
            handler(|_, _, _| panic!("no wheel"))
        });
    let run = rig.recording("before.count").run(ms(50));
    assert_eq!(run.failure(), "at 2ms: model broken: panicked: no wheel");
    assert_eq!(run.lines, ["0ns before 0", "1ms before 1", "2ms before 2"]);
}

#[test]
fn time_that_stands_still_is_a_fault() {
    let rig = Rig::default().with("spinner", |p| {
        let again = p.timer("again");
        model(move |_, _, cx| {
            cx.arm(again, Time::ZERO);
            Ok(())
        })
    });
    assert!(
        rig.run_placed(&[None], ms(1))
            .0
            .failure()
            .starts_with("at 0ns: model spinner: time stands still: again")
    );
}

#[test]
fn a_value_of_another_type_than_declared_is_a_fault() {
    let wrong = |mistake: usize| {
        Rig::default()
            .with("mute", |p| {
                p.routine("ask", Type::Int, Type::Int);
                handler(|_, _, _| Ok(()))
            })
            .with("m", move |p| {
                p.cyclic("tick", ms(1), Time::ZERO);
                let (field, ask) =
                    (p.field::<Value>("x", "", ValueRef::Int(0)), p.calls("mute.ask", Type::Int, Type::Int));
                handler(move |_, _, cx| {
                    cx.set(field, if mistake == 0 { ValueRef::Bool(true) } else { ValueRef::Int(1) });
                    cx.call(ask, if mistake == 1 { ValueRef::Nothing } else { ValueRef::Int(1) }).map(drop)
                })
            })
    };
    assert_eq!(wrong(0).run(ms(2)).failure(), "at 1ms: model m: m.x holds an integer, not a boolean");
    assert_eq!(wrong(1).run(ms(2)).failure(), "at 1ms: model m: mute.ask takes an integer, not nothing");
    assert_eq!(
        wrong(2).run(ms(2)).failure(),
        "at 1ms: model mute: routine ask must reply with an integer, not nothing"
    );
}

#[test]
fn a_node_can_do_only_what_its_model_declared() {
    let returning = |field, value| Message::Return {
        result: Value::Nothing,
        updates: vec![Update { field, value, is_forced: false }],
    };
    let acting = |action| Message::Act { action, value: Value::Nothing };
    for nonsense in [
        returning(0, Value::Bool(true)),
        returning(1, Value::Int(1)),
        returning(2, Value::Int(1)),
        acting(Action::Stop),
        acting(Action::Arm(0, ms(1))),
        acting(Action::Raise(7)),
        acting(Action::Output(Subject::Column(0))),
        Message::Call { routine: 0, argument: Value::Nothing, updates: Vec::new() },
    ] {
        let rig = Rig::default().with("m", |p| {
            p.field::<i64>("x", "", 0);
            p.reads::<i64>("m.x", Type::Int);
            p.cyclic("tick", ms(1), ms(1));
            handler(|_, _, _| Ok(()))
        });
        let units =
            rig.units().into_iter().map(|unit| Unit { body: Body::Remote { node: 0, index: 0 }, ..unit });
        let mut kernel = Kernel::connect(rig.setup, units.collect(), &rig.wiring).unwrap();
        let (mut links, (answer, answers)) = (Channels::default(), std::sync::mpsc::channel());
        links.peers.push((std::sync::mpsc::channel().0, answers));
        answer.send(nonsense).unwrap();
        drop(answer);
        kernel.set_links(Box::new(links));
        let failure = kernel.initialise().and_then(|()| kernel.exit()).unwrap_err();
        assert_eq!(failure.cause, "node 0 sent something that model m has not declared");
    }
}

#[test]
fn an_overrun_names_the_model_that_took_the_time_and_may_stop_the_run() {
    let rig = Rig::default()
        .with("caller", |p| {
            p.cyclic("tick", Time::ZERO, ms(10));
            let work = p.calls("sluggard.work", Type::Nothing, Type::Nothing);
            handler(move |_, _, cx| cx.call(work, ValueRef::Nothing).map(drop))
        })
        .with("sluggard", |p| {
            p.routine("work", Type::Nothing, Type::Nothing);
            handler(|_, _, cx| {
                std::thread::sleep(if cx.now() == ms(10) { ms(900) } else { Time::ZERO }.into());
                Ok(())
            })
        });
    let run = |on_overrun| {
        let tolerance = Tolerance { lateness: ms(600).into(), on_overrun };
        let driver = Driver { end: Some(ms(50)), speed: Speed::Factor(1.0), tolerance, ..Default::default() };
        driver.run(&mut rig.connect().unwrap(), |_| {})
    };
    let caught_up = run(OnOverrun::CatchUp);
    assert_eq!(caught_up.ending, Ending::Duration);
    assert_eq!(caught_up.lateness.unwrap().overruns, [("model sluggard".into(), 1)]);
    let Ending::Failed(failure) = run(OnOverrun::Stop).ending else { panic!("the run went on") };
    assert!(
        failure.time < ms(20) && failure.cause.ends_with("most time went to model sluggard"),
        "{failure}"
    );
}
