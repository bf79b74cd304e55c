//! Models in shared libraries, written in C, C++, Fortran or Rust.
//!
//! The ABI is `sdk/flatsat.h`. The host owns each instance's block of state, and fields are members of
//! it: they are copied in before a handler, and those that it changed are written afterwards. So a
//! handler works on plain variables, and storing, restoring and resetting need no code in the model.

#![expect(unsafe_code, reason = "this crate is the C boundary")]

#[path = "../sdk/rust/abi.rs"]
mod abi;
mod bus;
mod draft;
mod fields;
mod guard;
mod instance;
mod library;
mod parameters;
mod place;
mod services;
mod table;
mod templates;

pub use library::build;
pub use templates::{TEMPLATES, Template};
