//! Connections between fields, and benches whose parts do not fit.

use flatsat_kernel::*;

use crate::rig::*;

fn rig() -> Rig {
    let source = |p: &mut Publisher| {
        p.cyclic("tick", ms(1), ms(1));
        let count = p.field::<i64>("count", "V", 10);
        handler(move |_, _, cx| {
            let next = cx.get(count) + 1;
            cx.set(count, next);
            Ok(())
        })
    };
    let sink = |p: &mut Publisher| {
        let (volts, written) = (p.field::<f64>("volts", "V", 0.0), p.interrupt("written", Type::Nothing));
        p.field::<f64>("amps", "A", 0.0);
        p.on_write(volts, written);
        handler(move |_, _, cx| {
            let volts = cx.get(volts);
            cx.log(Level::Information, volts);
            Ok(())
        })
    };
    Rig::default().with("source", source).with("near", sink).with("far", sink)
}

#[test]
fn a_value_flows_along_a_chain_from_the_start() {
    let run = rig().connecting("near.volts", "far.volts").connecting("source.count", "near.volts").run(ms(2));
    assert_eq!(run.lines, ["0ns near 10", "0ns far 10", "1ms near 11", "1ms far 11"]);
}

#[test]
fn connections_that_make_no_sense_are_refused() {
    let refusal = |pairs: &[(&str, &str)]| {
        let refusal =
            pairs.iter().fold(rig(), |rig, (from, to)| rig.connecting(from, to)).connect().err().unwrap();
        assert_eq!(refusal.culprit, Culprit::Connection(pairs.len() - 1));
        refusal.cause
    };
    assert_eq!(
        refusal(&[("source.cuont", "near.volts")]),
        "there is no field source.cuont; the nearest is source.count"
    );
    assert_eq!(
        refusal(&[("near.volts", "source.count")]),
        "near.volts holds a float, but source.count holds an integer"
    );
    assert_eq!(refusal(&[("near.volts", "far.amps")]), "near.volts is in V, but far.amps is in A");
    assert_eq!(
        refusal(&[("near.volts", "far.volts"), ("source.count", "far.volts")]),
        "far.volts is already fed by near.volts"
    );
    assert_eq!(
        refusal(&[("near.volts", "far.volts"), ("far.volts", "near.volts")]),
        "connecting far.volts to near.volts closes a loop"
    );
}

#[test]
fn a_missing_or_clashing_service_is_refused_by_name() {
    let refusal = |declare: fn(&mut Publisher)| {
        let rig = rig().with("m", move |p| {
            declare(p);
            handler(|_, _, _| Ok(()))
        });
        rig.connect().err().unwrap().cause
    };
    assert_eq!(
        refusal(|p| _ = p.calls("near.written", Type::Nothing, Type::Nothing)),
        "there is no routine near.written"
    );
    assert_eq!(
        refusal(|p| _ = p.raises("near.written", Type::Int)),
        "near.written takes nothing, not an integer"
    );
    assert_eq!(
        refusal(|p| _ = p.reads::<bool>("far.amps", Type::Bool)),
        "far.amps holds a float, not a boolean"
    );
    assert_eq!(
        refusal(|p| _ = p.subscribes("run.start")),
        "there is no event run.start; the nearest is run.started"
    );
    let twice = |p: &mut Publisher| _ = (p.field::<bool>("on", "", true), p.interrupt("on", Type::Nothing));
    assert_eq!(refusal(twice), "the name \"on\" is used twice");
    assert!(rig().with("far", |_| handler(|_, _, _| Ok(()))).connect().is_err());
}

#[test]
fn fields_written_together_raise_their_service_once() {
    let rig = rig().with("pair", |p| {
        let written = p.interrupt("written", Type::Nothing);
        for name in ["a", "b"] {
            let field = p.field::<i64>(name, "", 0);
            p.on_write(field, written);
        }
        handler(|_, _, cx| {
            cx.log(Level::Information, "written");
            Ok(())
        })
    });
    let run = rig.connecting("source.count", "pair.a").connecting("source.count", "pair.b").run(ms(2));
    assert_eq!(run.lines, ["0ns pair written", "1ms pair written"]);
}
