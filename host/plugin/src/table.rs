//! The functions that the host hands to a model. None unwinds: an error is kept for when the model returns.
//!
//! Each trusts the pointers that it is given to be as `flatsat.h` says, apart from being null.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use flatsat_bench::SettingError;
use flatsat_kernel::{Context, FieldType, ValueRef};

use crate::abi::{self, Model};
use crate::draft::Draft;
use crate::fields::{Declared, State};
use crate::guard;
use crate::instance::{Callback, Instance, Trouble};
use crate::place::Place;

pub static HOST: abi::Host = abi::Host { state, field, parameter, declare, act, fetch };

unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: the ABI's names end with a zero.
    if pointer.is_null() { "".into() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

fn refuse(cause: impl std::fmt::Display) -> SettingError {
    SettingError::new("", cause)
}

unsafe fn building<T>(
    model: *mut Model,
    work: impl FnOnce(&mut State, &mut Draft) -> Result<T, SettingError>,
) -> Option<T> {
    // SAFETY: `model` is what `Instance::enter` passed, and its draft is set only while that is alive.
    let (instance, draft) = unsafe {
        let instance = &mut *model.cast::<Instance>();
        let draft = instance.draft.cast::<Draft>().as_mut();
        (instance, draft)
    };
    let Some(draft) = draft else {
        fail(instance, "a model can declare things and read parameters only while it is built".into());
        return None;
    };
    work(&mut instance.state, draft).map_err(|error| _ = draft.refusal.get_or_insert(error)).ok()
}

unsafe fn running<T>(
    model: *mut Model,
    work: impl FnOnce(&mut Instance, &mut Context, ValueRef) -> Result<T, String>,
) -> Option<T> {
    // SAFETY: `model` is what `Instance::enter` passed.
    let instance = unsafe { &mut *model.cast::<Instance>() };
    if instance.context.is_null() {
        fail(instance, "a model cannot act while it is built: do that in its start handler".into());
    }
    if instance.trouble.is_some() {
        return None;
    }
    // SAFETY: `Instance::run` set both, and waits for the handler.
    let (cx, argument) = unsafe { (&mut *instance.context.cast(), *instance.argument.cast()) };
    let trouble = match catch_unwind(AssertUnwindSafe(|| work(instance, cx, argument))) {
        Ok(Ok(result)) => return Some(result),
        Ok(Err(cause)) => Trouble::Fault(cause),
        Err(panic) => Trouble::Panic(panic),
    };
    instance.trouble = Some(trouble.into());
    None
}

fn fail(instance: &mut Instance, cause: String) {
    instance.trouble.get_or_insert(Trouble::Fault(cause).into());
}

unsafe extern "C" fn state(model: *mut Model, size: usize) -> *mut c_void {
    let allocate = |state: &mut State, draft: &mut Draft| {
        if std::mem::replace(&mut draft.has_state, true) {
            return Err(refuse("it asked for its state twice"));
        }
        *state = State::zeroed(size).map_err(refuse)?;
        Ok(state.address())
    };
    // SAFETY: the ABI.
    unsafe { building(model, allocate) }.unwrap_or(null_mut())
}

unsafe extern "C" fn field(
    model: *mut Model,
    access: i32,
    name: *const c_char,
    unit: *const c_char,
    kind: i32,
    data: *mut c_void,
    count: usize,
) {
    // SAFETY: the ABI. The place is used only once it is known to lie in the state.
    unsafe {
        building(model, |state, draft| {
            let (name, unit) = (text(name).into_owned(), text(unit).into_owned());
            let place =
                Place::new(kind, data, count).map_err(|cause| refuse(format!("field {name}: {cause}")))?;
            draft.field(state, Declared { name, unit, access, place }).map_err(refuse)
        });
    }
}

unsafe extern "C" fn parameter(
    model: *mut Model,
    required: i32,
    name: *const c_char,
    kind: i32,
    data: *mut c_void,
    count: usize,
) -> i64 {
    // SAFETY: the ABI.
    let length = unsafe {
        building(model, |_, draft| {
            let place =
                Place::new(kind, data, count).map_err(|cause| SettingError::new(text(name), cause))?;
            draft.parameters.read(&text(name), required != 0, kind == abi::NANOSECONDS, place)
        })
    };
    length.flatten().map_or(-1, |length| length as i64)
}

unsafe extern "C" fn declare(
    model: *mut Model,
    role: i32,
    name: *const c_char,
    a: i64,
    b: i64,
    handler: Option<abi::Handler>,
    closure: *mut c_void,
) -> i32 {
    let callback = handler.map(|handler| Callback { handler, closure });
    // SAFETY: the ABI.
    unsafe { building(model, |_, draft| draft.declare(role, &text(name), [a, b], callback).map_err(refuse)) }
        .unwrap_or(0)
}

unsafe extern "C" fn act(
    model: *mut Model,
    action: i32,
    id: i32,
    kind: i32,
    data: *const c_void,
    count: usize,
) {
    // SAFETY: the ABI.
    unsafe {
        let place = Place::new(kind, data, count);
        if action == abi::DO_FAIL {
            let cause =
                place.map_or_else(|cause| cause, |place| place.with_value(|text| str::of(text).into()));
            return fail(&mut *model.cast(), cause);
        }
        running(model, |instance, cx, _| {
            let place = place?;
            if place.elements().is_some() {
                return Err("only a field or a parameter can be an array of scalars".into());
            }
            // A bad pointer should crash here, under the guard, and not halfway through the kernel's work.
            std::hint::black_box(
                place.bytes().iter().step_by(4096).chain(place.bytes().last()).copied().max(),
            );
            place.with_value(|value| guard::suspended(|| instance.act(cx, action, id, value)))
        });
    }
}

unsafe extern "C" fn fetch(model: *mut Model, what: i32, kind: i32, data: *mut c_void, count: usize) -> i64 {
    // SAFETY: the ABI.
    let length = unsafe {
        running(model, |instance, cx, argument| {
            instance.fetch(cx, argument, what, Place::new(kind, data, count)?)
        })
    };
    length.unwrap_or(0) as i64
}
