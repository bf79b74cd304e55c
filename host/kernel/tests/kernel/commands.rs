//! Commands from outside, and store and restore, wherever the models run.

use flatsat_kernel::*;
use rand::RngCore;

use crate::rig::*;

/// Adds random steps to its field, at a period and on a timer, and logs what it reads back.
struct Walker {
    place: Field<i64>,
    jump: Timer,
    push: Entry,
    random: Random,
}

impl Model for Walker {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let step = if entry == self.push { i64::of(argument) } else { (self.random.next_u32() % 9).into() };
        let place = cx.get(self.place) + step;
        cx.set(self.place, place);
        let place = cx.get(self.place);
        cx.log(Level::Information, place);
        cx.reply(ValueRef::Int(place));
        if step % 2 == 1 {
            cx.arm(self.jump, ms(step as u64 % 4));
        }
        Ok(())
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&self.random)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        unpack(state).map(|random| self.random = random)
    }
}

fn walker(period: u64) -> impl Fn(&mut Publisher) -> Box<dyn Model> {
    move |p| {
        p.cyclic("step", Time::ZERO, ms(period));
        let (place, push) = (p.field("place", "", 0), p.routine("push", Type::Int, Type::Int));
        Box::new(Walker { place, jump: p.timer("jump"), push, random: p.random() })
    }
}

fn walkers() -> Rig {
    Rig::default().with("a", walker(2)).with("b", walker(2)).with("c", walker(3))
}

const PLACES: [[Option<usize>; 3]; 3] = [[None; 3], [Some(0); 3], [Some(1), None, Some(0)]];

#[test]
fn a_forced_field_ignores_its_model_until_it_is_released() {
    let [local, others @ ..] = PLACES.map(|places| {
        let steer = |runner: &mut Runner| {
            let (field, push) =
                (runner.kernel.field("a.place").unwrap(), runner.kernel.entry("a.push").unwrap());
            runner.advance(ms(5), None);
            runner.kernel.obey(Command::Force(field, ValueRef::Int(1000))).unwrap();
            assert_eq!(runner.advance(ms(11), None), Pause::Reached);
            assert_eq!(runner.kernel.obey(Command::Call(push, ValueRef::Int(2))), Ok(Value::Int(1000)));
            let refusal = Rejection::Refused("a.place is forced; release it first".into());
            assert_eq!(runner.kernel.obey(Command::Write(field, ValueRef::Int(0))), Err(refusal));
            runner.kernel.obey(Command::Release(field)).unwrap();
            assert_eq!(runner.kernel.obey(Command::Call(push, ValueRef::Int(2))), Ok(Value::Int(1002)));
            assert!(runner.kernel.obey(Command::Call(push, ValueRef::Nothing)).is_err());
        };
        walkers().steer(&places, ms(20), steer).0
    });
    assert!(others.iter().all(|run| *run == local) && local.ending == Ending::Duration);
}

#[test]
fn a_condition_pauses_after_the_instant_at_which_it_first_holds() {
    let unbroken = walkers().run(ms(40));
    let first = unbroken
        .lines
        .iter()
        .find(|line| line.contains(" c ") && line.split(' ').nth(2).unwrap().len() > 1)
        .unwrap();
    for places in PLACES {
        let steer = |runner: &mut Runner| {
            let field = runner.kernel.field("c.place").unwrap();
            assert_eq!(
                runner.advance(Time::MAX, Some(&mut |kernel| Ok(i64::of(kernel.get(field)?) >= 10))),
                Pause::Condition
            );
            let position = runner.kernel.position().unwrap();
            assert!(first.starts_with(&format!("{} ", position.time)) && position.is_after_events);
        };
        assert_eq!(walkers().steer(&places, ms(40), steer).0, unbroken);
    }
}

#[test]
fn a_restored_run_goes_on_as_the_unbroken_one_did_under_any_placement() {
    let unbroken = walkers().run(ms(60));
    for (stored_at, restored_at) in PLACES.into_iter().zip(PLACES.into_iter().cycle().skip(1)) {
        let (mut snapshot, mut lines_before) = (None, 0);
        let store = |runner: &mut Runner| {
            runner.advance(ms(21), None);
            snapshot = runner.kernel.store().ok();
        };
        assert_eq!(walkers().steer(&stored_at, ms(60), store).0, unbroken);
        let restore = |runner: &mut Runner| {
            runner.advance(ms(50), None);
            lines_before = walkers().run(ms(50)).lines.len();
            runner.kernel.restore(snapshot.as_ref().unwrap()).unwrap();
        };
        let run = walkers().steer(&restored_at, ms(60), restore).0;
        assert_eq!(run.lines[lines_before..], unbroken.lines[walkers().run(ms(21)).lines.len()..]);
        assert_eq!(run.values, unbroken.values);
    }
}

#[test]
fn what_cannot_be_stored_or_restored_is_refused_and_the_run_goes_on() {
    let snapshot_of = |rig: Rig| {
        let mut kernel = rig.connect().unwrap();
        kernel.initialise().unwrap();
        kernel.store()
    };
    let plain = Rig::default().with("plain", |_| handler(|_, _, _| Ok(())));
    assert_eq!(
        snapshot_of(plain).unwrap_err().to_string(),
        "model plain cannot be stored: its kind does not support that"
    );
    for (other, cause) in [
        (Rig::default().with("a", walker(2)), "it has nothing where this bench has the model b (test)"),
        (
            Rig::default().with("a", walker(2)).with("b", walker(2)).with("c", walker(4)),
            "its models have other timers or periods",
        ),
    ] {
        let restore = |runner: &mut Runner| {
            let refusal = runner.kernel.restore(&snapshot_of(other).unwrap()).unwrap_err();
            assert_eq!(refusal.to_string(), format!("the stored state is of another bench: {cause}"));
        };
        assert_eq!(walkers().steer(&PLACES[2], ms(9), restore).0, walkers().run(ms(9)));
    }
}
