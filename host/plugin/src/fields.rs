//! An instance's block of state, and the members of it that are fields.

use std::ffi::c_void;
use std::ptr::NonNull;

use flatsat_kernel::{Context, Entry, Fault, Field, FieldType, Input, Publisher, Value};
use smallvec::SmallVec;

use crate::abi;
use crate::place::{MAX_BYTES, Place};

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Chunk(#[expect(dead_code, reason = "only the model reads it")] [u8; 16]);

/// Memory that the model's code points into, so it is only ever reached through one raw pointer.
pub struct State(NonNull<[Chunk]>);

impl State {
    pub fn zeroed(size: usize) -> Result<Self, String> {
        if size > MAX_BYTES {
            return Err(format!("its state takes {size} bytes, and the limit is {} MiB", MAX_BYTES >> 20));
        }
        let chunks = vec![Chunk([0; _]); size.div_ceil(size_of::<Chunk>())];
        Ok(Self(Box::leak(chunks.into_boxed_slice()).into()))
    }

    #[inline(always)]
    pub fn address(&self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the block is this long, and the model's code does not run while this is borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.address().cast(), self.0.len() * size_of::<Chunk>()) }
    }

    /// The same place, reached from the block's own pointer, if it lies within.
    pub fn claim(&self, mut place: Place) -> Option<Place> {
        let offset = place.data.addr().checked_sub(self.address().addr())?;
        place.data = self.address().cast::<u8>().wrapping_add(offset);
        (offset.checked_add(place.size())? <= self.0.len() * size_of::<Chunk>()).then_some(place)
    }
}

impl Default for State {
    fn default() -> Self {
        Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0))
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: it came from a box, or is empty.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// A field as the model declared it.
pub struct Declared {
    pub name: String,
    pub unit: String,
    pub access: i32,
    pub place: Place,
}

/// One of the model's own integers or floats: the usual field, with a path of its own for speed.
struct Number<T> {
    field: Field<T>,
    member: *mut T,
    /// The bits that the handler was given.
    given: u64,
}

impl<T: Copy + 'static + for<'a> FieldType<Ref<'a> = T>> Number<T> {
    #[inline(always)]
    fn copy_in(&mut self, cx: &mut Context) {
        // SAFETY: an aligned member of the state, and `T` is eight bytes of any bits.
        unsafe {
            self.member.write(cx.get(self.field));
            self.given = self.member.cast::<u64>().read();
        }
    }

    #[inline(always)]
    fn copy_out(&self, cx: &mut Context) {
        // SAFETY: as above.
        unsafe {
            if self.member.cast::<u64>().read() != self.given {
                cx.set(self.field, self.member.read());
            }
        }
    }
}

struct Other {
    name: String,
    input: Input<Value>,
    output: Option<Field<Value>>,
    /// Whether a reset puts it back.
    is_own: bool,
    place: Place,
    given: Vec<u8>,
}

#[derive(Default)]
pub struct Fields {
    integers: SmallVec<[Number<i64>; 1]>,
    floats: SmallVec<[Number<f64>; 1]>,
    others: Vec<Other>,
}

impl Fields {
    /// Publishes a field with the value that its member has now. `watcher` runs when others write it.
    pub fn add(&mut self, publisher: &mut Publisher, declared: &Declared, watcher: Option<Entry>) {
        let &Declared { ref name, ref unit, access, place } = declared;
        let is_own = access == abi::FIELD_OWN;
        let output = match (access, place.value()) {
            (abi::FIELD_OWN, Value::Int(initial)) if watcher.is_none() => {
                let field = publisher.field(name, unit, initial);
                return self.integers.push(Number { field, member: place.data.cast(), given: 0 });
            }
            (abi::FIELD_OWN, Value::Float(initial)) if watcher.is_none() => {
                let field = publisher.field(name, unit, initial);
                return self.floats.push(Number { field, member: place.data.cast(), given: 0 });
            }
            (abi::FIELD_READS, _) => None,
            (abi::FIELD_WRITES, _) => Some(publisher.writes(name, place.kind)),
            (_, initial) => Some(publisher.field::<Value>(name, unit, initial.view())),
        };
        if let Some((field, watcher)) = output.zip(watcher) {
            publisher.on_write(field, watcher);
        }
        let input = output.map_or_else(|| publisher.reads(name, place.kind), Input::from);
        self.others.push(Other {
            name: name.clone(),
            input,
            output,
            is_own,
            place,
            given: place.bytes().into(),
        });
    }

    #[inline(always)]
    pub fn copy_in(&mut self, cx: &mut Context) -> Result<(), Fault> {
        for number in &mut self.integers {
            number.copy_in(cx);
        }
        for number in &mut self.floats {
            number.copy_in(cx);
        }
        if self.others.is_empty() { Ok(()) } else { self.copy_others_in(cx) }
    }

    /// Writes the fields whose members have changed since `copy_in`.
    #[inline(always)]
    pub fn copy_out(&self, cx: &mut Context, only_own: bool) {
        for number in &self.integers {
            number.copy_out(cx);
        }
        for number in &self.floats {
            number.copy_out(cx);
        }
        if !self.others.is_empty() {
            self.copy_others_out(cx, only_own);
        }
    }

    #[inline(never)]
    fn copy_others_in(&mut self, cx: &mut Context) -> Result<(), Fault> {
        for Other { name, input, place, given, .. } in &mut self.others {
            place.put(cx.get(*input)).map_err(|cause| Fault::new(format_args!("field {name}: {cause}")))?;
            given.copy_from_slice(place.bytes());
        }
        Ok(())
    }

    #[inline(never)]
    fn copy_others_out(&self, cx: &mut Context, only_own: bool) {
        for other in self.others.iter().filter(|other| other.is_own || !only_own) {
            if let Some(field) = other.output.filter(|_| other.given != other.place.bytes()) {
                other.place.with_value(|value| cx.set(field, value));
            }
        }
    }
}
