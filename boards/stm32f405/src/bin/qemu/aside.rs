//! Storage for the loopback port's terminals and faults, in two fixed places outside the port.
//!
//! Resetting the port builds a new bus on the stack. With its terminals inside, that would not fit in RAM.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, Ordering};

use flatsat_core::storage::{Full, List, Storage};
use heapless::Vec;

const SMALL_BYTES: usize = 384;
const LARGE_BYTES: usize = 4096;

static SMALL: Place<SMALL_BYTES> = Place::new();
static LARGE: Place<LARGE_BYTES> = Place::new();

#[repr(C, align(8))]
struct Place<const BYTES: usize> {
    bytes: UnsafeCell<MaybeUninit<[u8; BYTES]>>,
    is_taken: AtomicBool,
}

// SAFETY: only the list that set `is_taken` touches the bytes.
unsafe impl<const BYTES: usize> Sync for Place<BYTES> {}

impl<const BYTES: usize> Place<BYTES> {
    const fn new() -> Self {
        Self { bytes: UnsafeCell::new(MaybeUninit::uninit()), is_taken: AtomicBool::new(false) }
    }
}

/// Lists of at most `N` items. A list takes its place with its first item, and gives it up when dropped.
pub struct Aside<const N: usize>;

impl<const N: usize> Storage for Aside<N> {
    type List<T> = Handle<T, N>;
}

pub struct Handle<T, const N: usize>(Option<NonNull<Vec<T, N>>>);

impl<T, const N: usize> Handle<T, N> {
    fn place() -> (&'static AtomicBool, *mut Vec<T, N>) {
        const { assert!(size_of::<Vec<T, N>>() <= LARGE_BYTES && align_of::<T>() <= 8) };
        match size_of::<Vec<T, N>>() <= SMALL_BYTES {
            true => (&SMALL.is_taken, SMALL.bytes.get().cast()),
            false => (&LARGE.is_taken, LARGE.bytes.get().cast()),
        }
    }

    fn items(&mut self) -> Option<&mut Vec<T, N>> {
        // SAFETY: the place is this list's alone, and was initialised when it was taken.
        self.0.map(|mut items| unsafe { items.as_mut() })
    }
}

impl<T, const N: usize> List<T> for Handle<T, N> {
    fn try_push(&mut self, item: T) -> Result<(), Full> {
        let (is_taken, place) = Self::place();
        if self.0.is_none() && !is_taken.swap(true, Ordering::Acquire) {
            // SAFETY: the place was free, and is large enough and aligned.
            unsafe { place.write(const { Vec::new() }) };
            self.0 = NonNull::new(place);
        }
        self.items().ok_or(Full { capacity: 0 })?.try_push(item)
    }

    fn truncate(&mut self, len: usize) {
        if let Some(items) = self.items() {
            items.truncate(len);
        }
    }
}

impl<T, const N: usize> Default for Handle<T, N> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T, const N: usize> Deref for Handle<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: as in `items`.
        self.0.map_or(&[], |items| unsafe { items.as_ref() })
    }
}

impl<T, const N: usize> DerefMut for Handle<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.items().map_or(&mut [], |items| items)
    }
}

impl<T, const N: usize> Drop for Handle<T, N> {
    fn drop(&mut self) {
        if let Some(items) = self.items() {
            items.clear();
            Self::place().0.store(false, Ordering::Release);
        }
    }
}
