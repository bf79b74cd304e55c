//! What a model's state and fields can hold.

use std::ffi::c_void;

use crate::abi;

/// Data that means the same as bytes in another process, which is how the host stores a model.
///
/// # Safety
/// The type holds no pointer or reference.
pub unsafe trait Plain: Sized + 'static {}

/// What can be a field, a parameter, an argument or a result.
///
/// # Safety
/// The type is laid out as the ABI's value of this type and count.
pub unsafe trait Value: Plain {
    const TYPE: i32;
    const COUNT: usize = 0;
}

/// Text of fewer than `N` bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Text<const N: usize>([u8; N]);

impl<const N: usize> Text<N> {
    pub fn as_str(&self) -> &str {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        std::str::from_utf8(bytes).unwrap_or_default()
    }
}

impl<const N: usize> From<&str> for Text<N> {
    /// Panics if it does not fit.
    fn from(text: &str) -> Self {
        assert!(text.len() < N, "{text:?} does not fit a Text<{N}>");
        Self(std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0)))
    }
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

/// A timer, a controller's message, or something of another model's, to keep in the state.
#[derive(Clone, Copy, Default)]
pub struct Handle(pub(crate) i32);

macro_rules! plain {
    ($($type:ty),*) => { $(unsafe impl Plain for $type {})* };
}

plain!((), bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, f32, f64, Handle, std::time::Duration);
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
unsafe impl<T: Plain> Plain for Option<T> {}
unsafe impl<const N: usize> Plain for Text<N> {}

macro_rules! values {
    ($($scalar:ty = $code:ident),*; $($list:ty = $list_code:ident),*) => {
        $(unsafe impl Value for $scalar {
            const TYPE: i32 = abi::$code;
        })*
        $(unsafe impl<const N: usize> Value for $list {
            const TYPE: i32 = abi::$list_code;
            const COUNT: usize = {
                assert!(N > 0, "a value cannot be an empty array");
                N
            };
        })*
    };
}

values! {
    () = NOTHING, bool = BOOL, i64 = INT, f64 = FLOAT;
    [bool; N] = BOOL, [i64; N] = INT, [f64; N] = FLOAT, Text<N> = TEXT, [u8; N] = BYTES, [u16; N] = WORDS
}

pub(crate) fn address<V: Value>(value: &mut V) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}
