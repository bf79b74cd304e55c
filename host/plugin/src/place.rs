//! Values in a model's memory.

use std::borrow::Cow;
use std::ffi::c_void;
use std::slice;

use flatsat_kernel::{Type, Value, ValueRef};

use crate::abi;

/// The largest block of state, and the largest value.
pub const MAX_BYTES: usize = 256 << 20;

pub fn type_of(code: i64) -> Result<Type, String> {
    Ok(match i32::try_from(code) {
        Ok(abi::NOTHING) => Type::Nothing,
        Ok(abi::BOOL) => Type::Bool,
        Ok(abi::INT | abi::NANOSECONDS) => Type::Int,
        Ok(abi::FLOAT) => Type::Float,
        Ok(abi::TEXT) => Type::Text,
        Ok(abi::BYTES) => Type::Bytes,
        Ok(abi::WORDS) => Type::Words,
        _ => {
            return Err(format!(
                "a value is a boolean, a 64-bit integer or float, text, bytes or words, not type {code}"
            ));
        }
    })
}

fn item_size(kind: Type) -> usize {
    match kind {
        Type::Nothing => 0,
        Type::Bool | Type::Text | Type::Bytes => 1,
        Type::Words => 2,
        Type::Int | Type::Float => 8,
    }
}

/// A scalar, an array of scalars, or room for text, bytes or words.
#[derive(Clone, Copy)]
pub struct Place {
    pub kind: Type,
    pub data: *mut u8,
    /// Zero for a lone scalar.
    count: usize,
}

impl Place {
    /// # Safety
    /// For as long as the place is used, `data` is null or has room for what `code` and `count` say.
    pub unsafe fn new(code: i32, data: *const c_void, count: usize) -> Result<Self, String> {
        let mut place = Self { kind: type_of(code.into())?, data: data.cast_mut().cast(), count };
        if count > MAX_BYTES / item_size(place.kind).max(1) {
            return Err(format!("a value takes at most {} MiB", MAX_BYTES >> 20));
        }
        if place.size() == 0 {
            place.data = std::ptr::dangling_mut::<u64>().cast();
        } else if data.is_null() || !data.addr().is_multiple_of(item_size(place.kind)) {
            return Err("it gave a null or misaligned pointer".into());
        }
        Ok(place)
    }

    fn is_scalar(self) -> bool {
        matches!(self.kind, Type::Bool | Type::Int | Type::Float)
    }

    pub fn size(self) -> usize {
        item_size(self.kind) * self.count.max(self.is_scalar().into())
    }

    /// The scalars of an array; `None` for any other place.
    pub fn elements(self) -> Option<impl ExactSizeIterator<Item = Self>> {
        let element = move |index| Self {
            data: self.data.wrapping_add(index * item_size(self.kind)),
            count: 0,
            ..self
        };
        (self.is_scalar() && self.count > 0).then(|| (0..self.count).map(element))
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the promise of `new`.
        unsafe { slice::from_raw_parts(self.data, self.size()) }
    }

    /// Text ends at its first zero byte, if it has one.
    pub fn with_value<T>(self, take: impl FnOnce(ValueRef) -> T) -> T {
        let text: Cow<str>;
        // SAFETY: the promise of `new`, which checked the alignment.
        take(unsafe {
            match self.kind {
                Type::Nothing => ValueRef::Nothing,
                Type::Bool => ValueRef::Bool(self.data.read() != 0),
                Type::Int => ValueRef::Int(self.data.cast::<i64>().read()),
                Type::Float => ValueRef::Float(self.data.cast::<f64>().read()),
                Type::Bytes => ValueRef::Bytes(self.bytes()),
                Type::Words => ValueRef::Words(slice::from_raw_parts(self.data.cast(), self.count)),
                Type::Text => {
                    text =
                        String::from_utf8_lossy(self.bytes().split(|&byte| byte == 0).next().unwrap_or(&[]));
                    ValueRef::Text(&text)
                }
            }
        })
    }

    pub fn value(self) -> Value {
        self.with_value(|value| value.to_value())
    }

    /// Fills what is left of the place with zeros, and gives the value's length. Text needs room for one.
    pub fn put(self, value: ValueRef) -> Result<usize, String> {
        if value.kind() != self.kind {
            return Err(format!("it has room for {}, not {}", self.kind, value.kind()));
        }
        let (source, length): (*const u8, usize) = match &value {
            ValueRef::Nothing => return Ok(0),
            ValueRef::Bool(value) => (std::ptr::from_ref(value).cast(), 1),
            ValueRef::Int(value) => (std::ptr::from_ref(value).cast(), 1),
            ValueRef::Float(value) => (std::ptr::from_ref(value).cast(), 1),
            ValueRef::Text(text) => (text.as_ptr(), text.len()),
            ValueRef::Bytes(bytes) => (bytes.as_ptr(), bytes.len()),
            ValueRef::Words(words) => (words.as_ptr().cast(), words.len()),
        };
        let room = self.count.saturating_sub((self.kind == Type::Text).into());
        if !self.is_scalar() && length > room {
            return Err(format!("it has room for a length of {room}, not {length}"));
        }
        let size = length * item_size(self.kind);
        // SAFETY: the promise of `new`, and the check above.
        unsafe {
            self.data.copy_from(source, size);
            self.data.add(size).write_bytes(0, self.size() - size);
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn text_comes_back_whole_or_is_refused_and_never_spills(text in "[^\0]{0,12}", room in 1..40_usize) {
            let mut memory = [0xAA_u8; 48];
            // SAFETY: the array is longer than any room.
            let place = unsafe { Place::new(abi::TEXT, memory.as_mut_ptr().cast(), room) }.unwrap();
            let fitted = place.put(ValueRef::Text(&text)).is_ok();
            prop_assert_eq!(fitted, text.len() < room);
            prop_assert!(!fitted || place.value() == Value::Text(text));
            prop_assert!(memory[room..].iter().all(|&byte| byte == 0xAA));
        }
    }
}
