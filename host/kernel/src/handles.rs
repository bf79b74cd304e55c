//! What a model holds in place of paths. A handle is an index into the model's own
//! [`Description`](crate::Description), so it means the same in every process.

use std::marker::PhantomData;

macro_rules! field_handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        pub struct $name<T: ?Sized>(pub(crate) u32, pub(crate) PhantomData<T>);

        impl<T: ?Sized> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T: ?Sized> Copy for $name<T> {}
    };
}

field_handle! {
    /// A field that the model may read and write.
    Field
}

field_handle! {
    /// A field that the model may read.
    Input
}

impl<T: ?Sized> From<Field<T>> for Input<T> {
    #[inline(always)]
    fn from(field: Field<T>) -> Self {
        Self(field.0, PhantomData)
    }
}

/// A queue of words that the model appends to, and that something on the server takes when it
/// needs them. Unlike raising an interrupt, this never makes the run wait for the model's node.
#[derive(Clone, Copy, Debug)]
pub struct Outbox(pub(crate) u32);

/// The other end of an [`Outbox`]. Its holder must take it now and then, needed or not, so that
/// memory stays flat.
#[derive(Clone, Copy, Debug)]
pub struct Inbox(pub(crate) u32);

/// One of the model's own entry points, as its handler is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(pub(crate) u32);

impl Entry {
    /// Entry points are numbered in the order of their declaration, so a model can keep a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An entry point that the model arms itself. It has at most one event pending.
#[derive(Clone, Copy, Debug)]
pub struct Timer(pub(crate) u32);

impl Timer {
    pub fn entry(self) -> Entry {
        Entry(self.0)
    }
}

/// Another model's routine.
#[derive(Clone, Copy, Debug)]
pub struct Routine(pub(crate) u32);

/// Another model's interrupt service.
#[derive(Clone, Copy, Debug)]
pub struct Interrupt(pub(crate) u32);

/// A named event that the model emits.
#[derive(Clone, Copy, Debug)]
pub struct Event(pub(crate) u32);

/// The right to end the run.
#[derive(Clone, Copy, Debug)]
pub struct Stopper(pub(crate) ());
