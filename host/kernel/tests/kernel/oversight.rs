//! Overseers take their turns around an instant's events, and can disturb messages and remove models.

use flatsat_kernel::*;

use crate::rig::*;

/// Does a deed at 2 ms and another at 4 ms.
struct Twice {
    due: Time,
    deed: fn(bool, &mut Oversight),
}

impl Overseer for Twice {
    fn name(&self) -> &'static str {
        "twice"
    }

    fn due(&self) -> Time {
        self.due
    }

    fn wake(&mut self, cx: &mut Oversight) -> Outcome {
        (self.deed)(self.due == ms(2), cx);
        self.due = if self.due == ms(2) { ms(4) } else { Time::MAX };
        Ok(())
    }
}

fn twice(kernel: &mut Kernel, deed: fn(bool, &mut Oversight)) {
    kernel.add_overseer(Box::new(Twice { due: ms(2), deed }));
}

/// Every millisecond, `a` tells `b` the time, and `b` logs it.
fn pair(prepare: fn(&mut Kernel)) -> Vec<String> {
    let sender = |p: &mut Publisher| {
        p.cyclic("tick", Time::ZERO, ms(1));
        let tell = p.raises("b.hear", Type::Int);
        handler(move |_, _, cx| {
            cx.raise(tell, ValueRef::Int(cx.now().as_nanos() as i64 / 1_000_000));
            Ok(())
        })
    };
    let receiver = |p: &mut Publisher| {
        p.interrupt("hear", Type::Int);
        model(|entry, argument, cx| {
            cx.log(Level::Information, entry.map_or("start".into(), |_| argument.to_string()));
            Ok(())
        })
    };
    let rig = Rig { prepare: Some(prepare), ..Rig::default() }.with("a", sender).with("b", receiver);
    assert_eq!(rig.connect().unwrap().routes(), [(0, 1)]);
    rig.run(ms(6)).lines.iter().map(|line| line.replace(" b ", " ")).collect()
}

fn disturb(cx: &mut Oversight, is_on: bool, loss: f64, delay: Time) {
    let (senders, receivers, random) = (vec![0], vec![1], cx.random("fate"));
    match is_on {
        true => drop(cx.disturb(Disturbance { senders, receivers, loss, delay, jitter: Time::ZERO, random })),
        false => assert_ne!(cx.calm(1), Disturbed::default()),
    }
}

#[test]
fn messages_are_lost_within_the_window() {
    let lines = pair(|kernel| twice(kernel, |is_on, cx| disturb(cx, is_on, 1.0, Time::ZERO)));
    assert_eq!(lines, ["0ns start", "0ns 0", "1ms 1", "4ms 4", "5ms 5"]);
}

#[test]
fn a_delayed_message_arrives_before_the_events_of_its_instant() {
    let lines = pair(|kernel| twice(kernel, |is_on, cx| disturb(cx, is_on, 0.0, ms(2))));
    assert_eq!(lines[3..], ["4ms 2", "4ms 4", "5ms 3", "5ms 5"]);
}

#[test]
fn a_removed_model_neither_runs_nor_hears() {
    let expected = ["0ns start", "0ns 0", "1ms 1", "4ms 4", "5ms 5"];
    assert_eq!(pair(|kernel| twice(kernel, |is_first, cx| cx.set_present(0, !is_first))), expected);
    assert_eq!(pair(|kernel| twice(kernel, |is_first, cx| cx.set_present(1, !is_first))), expected);
}

#[test]
fn a_model_that_is_left_out_starts_when_it_is_added() {
    let lines = pair(|kernel| {
        kernel.leave_out(1, false);
        twice(kernel, |is_first, cx| cx.set_present(1, is_first));
    });
    assert_eq!(lines, ["2ms start", "2ms 2", "3ms 3"]);
}
