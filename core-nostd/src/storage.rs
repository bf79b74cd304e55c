//! Where the core keeps its lists: fixed arrays on a microcontroller, growing vectors on a host.

use core::ops::DerefMut;

/// A list has reached its capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("all {capacity} places are taken")]
pub struct Full {
    pub capacity: usize,
}

/// A vector that may refuse to grow.
pub trait List<T>: Default + DerefMut<Target = [T]> {
    fn try_push(&mut self, item: T) -> Result<(), Full>;
    fn truncate(&mut self, len: usize);
}

/// A family of [`List`]s.
pub trait Storage {
    type List<T>: List<T>;
}

/// Lists of at most `N` items, held in place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fixed<const N: usize>;

impl<const N: usize> Storage for Fixed<N> {
    type List<T> = heapless::Vec<T, N>;
}

impl<T, const N: usize> List<T> for heapless::Vec<T, N> {
    fn try_push(&mut self, item: T) -> Result<(), Full> {
        self.push(item).map_err(|_| Full { capacity: N })
    }

    fn truncate(&mut self, len: usize) {
        heapless::Vec::truncate(self, len);
    }
}

/// Lists on the heap.
#[cfg(feature = "alloc")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Growing;

#[cfg(feature = "alloc")]
impl Storage for Growing {
    type List<T> = alloc::vec::Vec<T>;
}

#[cfg(feature = "alloc")]
impl<T> List<T> for alloc::vec::Vec<T> {
    fn try_push(&mut self, item: T) -> Result<(), Full> {
        self.push(item);
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        alloc::vec::Vec::truncate(self, len);
    }
}
