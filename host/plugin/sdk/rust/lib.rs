//! Models for flatsat, in Rust.
//!
//! A model is a struct of [`Plain`] data that derives [`Fields`], implements [`Default`] and [`Model`], and
//! is named once in [`export!`]. Its fields are up to date when a handler starts, and those that it changed
//! are written when it returns. A panic aborts the run with its message.

mod abi;
mod builder;
mod context;
mod value;

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[doc(hidden)]
pub use abi::{ABI, Model as RawModel};
pub use builder::{Builder, Handler};
pub use context::{Context, Level};
pub use flatsat_derive::Fields;
pub use value::{Handle, Plain, Text, Value};

/// What `#[derive(Fields)]` implements.
pub trait Fields: Plain {
    fn publish(&mut self, builder: &mut Builder<Self>);
}

pub trait Model: Fields + Default {
    /// Declares the handlers. The parameters have been read.
    fn build(&mut self, builder: &mut Builder<Self>);
}

fn catching(model: *mut abi::Model, work: impl FnOnce()) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
        let text =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Context(model).fail(&format!("it panicked: {}", text.unwrap_or("no message")));
    }
}

/// # Safety
/// `model` is what the host passed to `flatsat_build`.
#[doc(hidden)]
pub unsafe fn build<M: Model>(model: *mut abi::Model) {
    const { assert!(align_of::<M>() <= 16, "the state is aligned to 16 bytes") };
    // SAFETY: the host gives null, or a block of this size that lasts as long as the instance.
    let state =
        unsafe { ((*model).host.state)(model, size_of::<M>()).cast::<std::mem::MaybeUninit<M>>().as_mut() };
    let Some(state) = state else { return };
    catching(model, || {
        let (state, builder) = (state.write(M::default()), &mut Builder(model, PhantomData));
        state.publish(builder);
        state.build(builder);
    });
}

/// Makes a type the library's model.
#[macro_export]
macro_rules! export {
    ($model:ty) => {
        #[unsafe(no_mangle)]
        extern "C" fn flatsat_abi() -> i32 {
            $crate::ABI
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn flatsat_build(model: *mut $crate::RawModel, _: *mut ::std::ffi::c_void) {
            unsafe { $crate::build::<$model>(model) }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! derive_fields {
    (
        $(#[$_outer:meta])* $_visible:vis struct $name:ident {
            $($(#[$($mark:tt)*])* $_shown:vis $member:ident: $type:ty),* $(,)?
        }
    ) => {
        // SAFETY: every member is.
        unsafe impl $crate::Plain for $name where $($type: $crate::Plain),* {}

        impl $crate::Fields for $name {
            #[allow(unused_variables)]
            fn publish(&mut self, builder: &mut $crate::Builder<Self>) {
                $($($crate::derive_fields!(@ builder, stringify!($member), &mut self.$member, $($mark)*);)*)*
            }
        }
    };
    (@ $builder:ident, $name:expr, $member:expr, field $((unit = $unit:literal))?) => {
        $builder.field($name, concat!($($unit)?), $member)
    };
    (@ $builder:ident, $name:expr, $member:expr, input $((unit = $unit:literal))?) => {
        $builder.input($name, concat!($($unit)?), $member)
    };
    (@ $builder:ident, $name:expr, $member:expr, parameter) => { $builder.parameter($name, $member) };
    (@ $builder:ident, $name:expr, $member:expr, required) => { $builder.require($name, $member) };
    (@ $builder:ident, $name:expr, $member:expr, field $($_rest:tt)*) => {
        compile_error!("write #[field] or #[field(unit = \"K\")]")
    };
    (@ $builder:ident, $name:expr, $member:expr, input $($_rest:tt)*) => {
        compile_error!("write #[input] or #[input(unit = \"K\")]")
    };
    (@ $builder:ident, $name:expr, $member:expr, $($_other:tt)*) => {};
    ($($_other:tt)*) => { compile_error!("a model is a struct with named members and no generics"); };
}
