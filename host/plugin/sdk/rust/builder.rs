//! What a model declares.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::time::Duration;

use crate::context::nanoseconds;
use crate::value::address;
use crate::{Context, Handle, Value, abi, catching};

/// A method of the model.
pub type Handler<M> = fn(&mut M, &mut Context);

pub struct Builder<M>(pub(crate) *mut abi::Model, pub(crate) PhantomData<M>);

fn c(name: &str) -> CString {
    CString::new(name).expect("a name holds no zero byte")
}

unsafe extern "C" fn run<M>(model: *mut abi::Model, state: *mut c_void) {
    // SAFETY: `declare` gave this closure, and the state is an `M`.
    let (handler, state) =
        unsafe { (std::mem::transmute::<*mut c_void, Handler<M>>((*model).closure), &mut *state.cast()) };
    catching(model, || handler(state, &mut Context(model)));
}

impl<M> Builder<M> {
    fn host(&self) -> &'static abi::Host {
        // SAFETY, here and below: a builder exists only while the host waits for the build.
        unsafe { (*self.0).host }
    }

    fn add<V: Value>(&mut self, access: i32, name: &str, unit: &str, member: &mut V) {
        let (name, unit) = (c(name), c(unit));
        unsafe {
            (self.host().field)(
                self.0,
                access,
                name.as_ptr(),
                unit.as_ptr(),
                V::TYPE,
                address(member),
                V::COUNT,
            )
        }
    }

    fn read<V: Value>(&mut self, required: bool, name: &str, kind: i32, into: &mut V) -> bool {
        unsafe {
            (self.host().parameter)(self.0, required.into(), c(name).as_ptr(), kind, address(into), V::COUNT)
                >= 0
        }
    }

    fn declare(&mut self, role: i32, name: &str, [a, b]: [i64; 2], handler: Option<Handler<M>>) -> Handle {
        let (run, closure) = handler.map_or((None, null_mut()), |h| (Some(run::<M> as _), h as *mut c_void));
        Handle(unsafe { (self.host().declare)(self.0, role, c(name).as_ptr(), a, b, run, closure) })
    }

    pub fn field(&mut self, name: &str, unit: &str, member: &mut impl Value) {
        self.add(abi::FIELD_OWN, name, unit, member);
    }

    /// A field that others set, which a reset leaves alone.
    pub fn input(&mut self, name: &str, unit: &str, member: &mut impl Value) {
        self.add(abi::FIELD_INPUT, name, unit, member);
    }

    pub fn reads(&mut self, path: &str, member: &mut impl Value) {
        self.add(abi::FIELD_READS, path, "", member);
    }

    pub fn writes(&mut self, path: &str, member: &mut impl Value) {
        self.add(abi::FIELD_WRITES, path, "", member);
    }

    /// Leaves the variable as it is, and gives false, if the bench has no such key.
    pub fn parameter<V: Value>(&mut self, name: &str, variable: &mut V) -> bool {
        self.read(false, name, V::TYPE, variable)
    }

    pub fn require<V: Value>(&mut self, name: &str, variable: &mut V) {
        self.read(true, name, V::TYPE, variable);
    }

    /// A key such as `period = "10ms"`.
    pub fn duration(&mut self, name: &str, otherwise: Duration) -> Duration {
        let mut time = nanoseconds(otherwise);
        self.read(false, name, abi::NANOSECONDS, &mut time);
        Duration::from_nanos(time as u64)
    }

    /// Refuses the bench, once the build has returned.
    pub fn fail(&mut self, cause: &str) {
        Context(self.0).fail(cause);
    }

    pub fn routine<Argument: Value, Result: Value>(&mut self, name: &str, handler: Handler<M>) {
        self.declare(abi::IS_ROUTINE, name, [Argument::TYPE.into(), Result::TYPE.into()], Some(handler));
    }

    pub fn interrupt<Argument: Value>(&mut self, name: &str, handler: Handler<M>) {
        self.declare(abi::IS_INTERRUPT, name, [Argument::TYPE.into(), 0], Some(handler));
    }

    pub fn cyclic(&mut self, name: &str, period: Duration, phase: Duration, handler: Handler<M>) {
        self.declare(abi::IS_CYCLIC, name, [period, phase].map(nanoseconds), Some(handler));
    }

    pub fn timer(&mut self, name: &str, handler: Handler<M>) -> Handle {
        self.declare(abi::IS_TIMER, name, [0; 2], Some(handler))
    }

    pub fn on_event(&mut self, event: &str, handler: Handler<M>) {
        self.declare(abi::IS_SUBSCRIBER, event, [0; 2], Some(handler));
    }

    pub fn on_write(&mut self, field: &str, handler: Handler<M>) {
        self.declare(abi::IS_WATCHER, field, [0; 2], Some(handler));
    }

    pub fn on_start(&mut self, handler: Handler<M>) {
        self.declare(abi::IS_START, "", [0; 2], Some(handler));
    }

    pub fn on_reset(&mut self, handler: Handler<M>) {
        self.declare(abi::IS_RESET, "", [0; 2], Some(handler));
    }

    pub fn on_power_off(&mut self, handler: Handler<M>) {
        self.declare(abi::IS_POWER_OFF, "", [0; 2], Some(handler));
    }

    pub fn on_finish(&mut self, handler: Handler<M>) {
        self.declare(abi::IS_FINISH, "", [0; 2], Some(handler));
    }

    pub fn calls<Argument: Value, Result: Value>(&mut self, path: &str) -> Handle {
        self.declare(abi::IS_CALLER, path, [Argument::TYPE.into(), Result::TYPE.into()], None)
    }

    pub fn raises<Argument: Value>(&mut self, path: &str) -> Handle {
        self.declare(abi::IS_RAISER, path, [Argument::TYPE.into(), 0], None)
    }

    pub fn emits(&mut self, event: &str) -> Handle {
        self.declare(abi::IS_EMITTER, event, [0; 2], None)
    }

    pub fn terminal(&mut self, address: i64) {
        self.declare(abi::IS_TERMINAL, "", [address, 0], None);
    }

    pub fn receives(&mut self, subaddress: u8, handler: Option<Handler<M>>) {
        self.declare(abi::IS_RECEIVER, "", [subaddress.into(), 0], handler);
    }

    pub fn transmits(&mut self, subaddress: u8, handler: Option<Handler<M>>) {
        self.queues(subaddress, 0, handler);
    }

    pub fn queues(&mut self, subaddress: u8, depth: u16, handler: Option<Handler<M>>) {
        self.declare(abi::IS_TRANSMITTER, "", [subaddress.into(), depth.into()], handler);
    }

    pub fn on_mode_code(&mut self, code: u8, handler: Handler<M>) {
        self.declare(abi::IS_MODE_CODE, "", [code.into(), 0], Some(handler));
    }

    pub fn controller(&mut self, frame: Duration) {
        self.declare(abi::IS_CONTROLLER, "", [nanoseconds(frame), 0], None);
    }

    pub fn message(&mut self, command: u16, periodic: bool, handler: Option<Handler<M>>) -> Handle {
        self.declare(abi::IS_MESSAGE, "", [command.into(), periodic.into()], handler)
    }
}
