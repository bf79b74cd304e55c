//! Reading and commanding the bench.

use std::rc::Rc;

use flatsat_control::Session;
use flatsat_kernel::{FieldRef, Rejection, Snapshot, ValueRef};
use rhai::{Dynamic, Engine, Map, NativeCallContext as Call};

use crate::limits::{COMMAND_OPERATIONS, MAX_STATES, STATE_OPERATIONS};
use crate::stage::{Done, Stage, session};
use crate::values::{to_bench, to_script};

/// What a script's `call` is registered as, since Rhai keeps that name for its closures.
pub const CALL: &str = "call_entry";

/// What `store()` gives.
type State = Rc<Stored>;

struct Stored {
    snapshot: Snapshot,
    _counted: Rc<()>,
}

type Write = fn(&mut Session, FieldRef, ValueRef) -> Result<(), Rejection>;

impl Stage {
    fn get(&self, at: &Call, path: &str) -> Done<Dynamic> {
        session(|session| {
            let field = self.field(session, path)?;
            self.note_read(field);
            session.get(field).map(to_script).map_err(|failure| self.rejected(at.call_position(), failure))
        })
    }

    fn command<T>(
        &self,
        at: &Call,
        operations: u64,
        give: impl FnOnce(&mut Session) -> Done<Result<T, Rejection>>,
    ) -> Done<T> {
        self.spend(operations, at.call_position())?;
        session(give)?.map_err(|rejection| self.rejected(at.call_position(), rejection))
    }

    fn write(&self, at: &Call, path: &str, value: &Dynamic, write: Write) -> Done {
        self.command(at, COMMAND_OPERATIONS, |session| {
            let field = self.field(session, path)?;
            let value = to_bench(value, session.kernel().type_of(field), path)?;
            Ok(write(session, field, value.view()))
        })
    }

    fn call(&self, at: &Call, path: &str, argument: &Dynamic) -> Done<Dynamic> {
        let reply = self.command(at, COMMAND_OPERATIONS, |session| {
            let callable = session.callable(path)?;
            Ok(session.call(&callable, to_bench(argument, callable.argument(), path)?.view()))
        });
        Ok(to_script(reply?.view()))
    }
}

pub fn register(engine: &mut Engine, stage: &Rc<Stage>) {
    let s = stage.clone();
    engine.register_fn("get", move |at: Call, path: &str| s.get(&at, path));
    let writes: [(_, Write); 2] = [
        ("set", |session, field, value| session.write(field, value)),
        ("force", |session, field, value| session.force(field, value)),
    ];
    for (name, write) in writes {
        let s = stage.clone();
        engine
            .register_fn(name, move |at: Call, path: &str, value: Dynamic| s.write(&at, path, &value, write));
    }
    let s = stage.clone();
    engine.register_fn("release", move |at: Call, path: &str| {
        s.command(&at, COMMAND_OPERATIONS, |session| {
            s.field(session, path).map(|field| session.release(field))
        })
    });
    let s = stage.clone();
    engine.register_fn(CALL, move |at: Call, path: &str| s.call(&at, path, &Dynamic::UNIT));
    let s = stage.clone();
    engine.register_fn(CALL, move |at: Call, path: &str, argument: Dynamic| s.call(&at, path, &argument));
    let s = stage.clone();
    engine.register_fn("emit", move |at: Call, name: &str| {
        s.command(&at, COMMAND_OPERATIONS, |session| Ok(session.emit(name)))
    });
    let s = stage.clone();
    engine.register_fn("inject", move |at: Call, stimulus: Map| {
        s.command(&at, STATE_OPERATIONS, |session| {
            Ok(session.inject(&flatsat_stimuli::from_json(&rhai::format_map_as_json(&stimulus))?))
        })
    });

    engine.register_type_with_name::<State>("state");
    let (s, kept) = (stage.clone(), Rc::new(()));
    engine.register_fn("store", move |at: Call| -> Done<State> {
        if Rc::strong_count(&kept) > MAX_STATES {
            return Err(format!("a script can keep at most {MAX_STATES} states at once").into());
        }
        let snapshot = s.command(&at, STATE_OPERATIONS, |session| Ok(session.snapshot()))?;
        Ok(Rc::new(Stored { snapshot, _counted: kept.clone() }))
    });
    let s = stage.clone();
    engine.register_fn("restore", move |at: Call, state: State| {
        s.command(&at, STATE_OPERATIONS, |session| Ok(session.restore_snapshot(&state.snapshot)))
    });
}
