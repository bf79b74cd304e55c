//! One instance of a library, as the kernel's model.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::null_mut;

use flatsat_bench::SettingError;
use flatsat_kernel::{
    Context, Entry, Fault, Field, Level, Model, Publisher, Random, Type, Value, ValueRef, pack, unpack,
};

use crate::bus::Bus;
use crate::draft::{Draft, Entries, Handle};
use crate::fields::{Fields, State};
use crate::guard::{self, Guard};
use crate::{abi, table};

#[derive(Clone, Copy)]
pub struct Callback {
    pub handler: abi::Handler,
    pub closure: *mut c_void,
}

/// Why the running handler cannot succeed.
pub enum Trouble {
    Fault(String),
    /// Of a model that this one called. It must not unwind through foreign frames.
    Panic(Box<dyn Any + Send>),
}

/// What every unit has.
#[derive(Clone, Copy)]
struct Supply {
    power: Field<bool>,
    power_written: Entry,
    reset: Entry,
}

/// The model's code is given a pointer to this, and sees only the first member.
#[repr(C)]
pub struct Instance {
    public: abi::Model,
    /// The running handler's `Context` and `ValueRef`; null between handlers.
    pub context: *mut c_void,
    pub argument: *const c_void,
    is_powered: bool,
    pub trouble: Option<Box<Trouble>>,
    pub state: State,
    guard: Guard,
    fields: Fields,
    pub entries: Entries,
    /// The `Draft`, while the model is built.
    pub draft: *mut c_void,
    pub bus: Bus,
    pub random: Random,
    /// Of the latest routine called, and of the latest message heard.
    pub result: Value,
    pub succeeded: bool,
    pub status: Option<u16>,
    supply: Option<Supply>,
    /// The state as it was built, without its trailing zeros.
    initial: Vec<u8>,
    library_hash: String,
}

impl Instance {
    pub fn new(publisher: &Publisher, library_hash: String) -> Self {
        Self {
            public: abi::Model { host: &table::HOST, closure: null_mut() },
            context: null_mut(),
            argument: null_mut(),
            is_powered: true,
            trouble: None,
            state: State::default(),
            guard: Guard::new(publisher.name()),
            fields: Fields::default(),
            entries: Entries::default(),
            draft: null_mut(),
            bus: Bus::default(),
            random: publisher.random(),
            result: Value::Nothing,
            succeeded: false,
            status: None,
            supply: None,
            initial: Vec::new(),
            library_hash,
        }
    }

    pub fn build(
        &mut self,
        builder: abi::Handler,
        mut draft: Draft,
        power: bool,
        bus_name: Option<String>,
    ) -> Result<(), SettingError> {
        self.draft = (&raw mut draft).cast();
        self.enter(builder, null_mut());
        self.draft = null_mut();
        let outcome = self.outcome().map_err(|fault| SettingError::new("", fault));
        draft.parameters.check_complete()?;
        draft.refusal.take().map_or(outcome, Err)?;
        self.fields = draft.publish_fields()?;
        let Draft { publisher, parameters, entries, bus, .. } = draft;
        (self.entries, self.bus) = (entries, bus.publish(publisher, bus_name)?);
        let supply = self.supply.insert(Supply {
            power: publisher.field("power", "", power),
            power_written: publisher.interrupt("power_written", Type::Nothing),
            reset: publisher.routine("reset", Type::Nothing, Type::Nothing),
        });
        publisher.on_write(supply.power, supply.power_written);
        let state = self.state.bytes();
        self.initial = state[..state.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].into();
        parameters.check_known()
    }

    /// Runs the library's code.
    #[inline(always)]
    pub fn enter(&mut self, handler: abi::Handler, data: *mut c_void) {
        let this = std::ptr::from_mut(self);
        // SAFETY: the ABI's form of call. Until it returns, the instance is reached only through `this`.
        unsafe { Guard::call(&raw mut (*this).guard, handler, this.cast(), data) }
    }

    /// How the library's code fared.
    pub fn outcome(&mut self) -> Result<(), Fault> {
        if self.is_troubled() { Err(self.fault()) } else { Ok(()) }
    }

    #[inline(always)]
    fn is_troubled(&self) -> bool {
        self.trouble.is_some() || self.guard.crash.is_some()
    }

    #[cold]
    fn fault(&mut self) -> Fault {
        match self.trouble.take().map(|trouble| *trouble) {
            Some(Trouble::Fault(cause)) => Fault::new(cause),
            Some(Trouble::Panic(panic)) => std::panic::resume_unwind(panic),
            None => Fault::new(self.guard.crash.unwrap_or_default()),
        }
    }

    #[inline(always)]
    fn run(&mut self, callback: Callback, argument: &ValueRef, cx: &mut Context) -> Result<(), Fault> {
        self.fields.copy_in(cx)?;
        self.public.closure = callback.closure;
        (self.context, self.argument) = (std::ptr::from_mut(cx).cast(), std::ptr::from_ref(argument).cast());
        self.enter(callback.handler, self.state.address());
        self.context = null_mut();
        if self.is_troubled() {
            return Err(self.fault());
        }
        self.fields.copy_out(cx, false);
        Ok(())
    }

    #[inline(never)]
    fn run_any(&mut self, callback: Option<Callback>, with: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        callback.map_or(Ok(()), |callback| self.run(callback, &with, cx))
    }

    /// All but the model's own entry points while it has power.
    #[inline(never)]
    fn handle_other(&mut self, entry: Entry, argument: &ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let Some(Supply { power, power_written, reset }) = self.supply else { return Ok(()) };
        if entry == power_written {
            return match (self.is_powered, cx.get(power)) {
                (true, false) => {
                    cx.log(Level::Information, "power off");
                    self.run_any(self.entries.power_off, ValueRef::Nothing, cx)?;
                    self.switch_off(cx);
                    Ok(())
                }
                (false, true) => {
                    cx.log(Level::Information, "power on");
                    self.switch_on(cx)
                }
                _ => Ok(()),
            };
        }
        if !self.is_powered {
            let result = self.entries.results.iter().find(|(routine, _)| *routine == entry);
            result.inspect(|(_, kind)| cx.reply(Value::default_of(*kind).view()));
        } else if entry == reset {
            self.switch_off(cx);
            self.switch_on(cx)?;
        } else if let Some(heard) = self.bus.heard(entry, *argument) {
            (self.succeeded, self.status) = (heard.succeeded, heard.status);
            self.run_any(heard.callback, ValueRef::Words(heard.data), cx)?;
        }
        Ok(())
    }

    fn switch_off(&mut self, cx: &mut Context) {
        self.is_powered = false;
        self.bus.set_powered(cx, false);
        for handle in &self.entries.handles {
            if let Handle::Timer(timer) = *handle {
                cx.disarm(timer);
            }
        }
    }

    fn switch_on(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.is_powered = true;
        self.bus.set_powered(cx, true);
        if self.entries.reset.is_none() {
            self.fields.copy_in(cx)?;
            let (head, zeros) = self.state.bytes().split_at_mut(self.initial.len());
            head.copy_from_slice(&self.initial);
            zeros.fill(0);
            self.fields.copy_out(cx, true);
        }
        self.run_any(self.entries.reset, ValueRef::Nothing, cx)?;
        self.run_any(self.entries.start, ValueRef::Nothing, cx)
    }
}

/// The library's hash, power, the random stream, the block of state, and the latest result and message.
type Stored = (String, bool, Random, Value, (Value, bool, Option<u16>));

impl Model for Instance {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        guard::watch_for_exit();
        if self.supply.is_some_and(|supply| !cx.get(supply.power)) {
            self.switch_off(cx);
            return Ok(());
        }
        self.run_any(self.entries.start, ValueRef::Nothing, cx)
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        match self.entries.callbacks.get(entry.index()) {
            Some(&Some(callback)) if self.is_powered => self.run(callback, &argument, cx),
            _ => self.handle_other(entry, &argument, cx),
        }
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.run_any(self.entries.finish, ValueRef::Nothing, cx)
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        let state = Value::Bytes(self.state.bytes().into());
        let latest = (self.result.clone(), self.succeeded, self.status);
        pack::<Stored>(&(self.library_hash.clone(), self.is_powered, self.random.clone(), state, latest))
    }

    fn restore(&mut self, stored: &[u8]) -> Result<(), Fault> {
        match unpack::<Stored>(stored)? {
            (hash, is_powered, random, Value::Bytes(state), latest)
                if hash == self.library_hash && state.len() == self.state.bytes().len() =>
            {
                (self.is_powered, self.random) = (is_powered, random);
                (self.result, self.succeeded, self.status) = latest;
                self.state.bytes().copy_from_slice(&state);
                Ok(())
            }
            _ => Err(Fault::new("the state was stored by another build of its library")),
        }
    }
}
