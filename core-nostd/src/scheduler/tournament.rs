//! A tournament tree: the least of `n` keys, with any one replaced in `log n` steps.
//!
//! Unlike a heap's, the path of a replacement is known before any comparison, so it compiles to
//! conditional moves and has no branch to mispredict.

use core::hint::select_unpredictable;

use crate::storage::{Full, List, Storage};

/// The key of a leaf that holds nothing.
pub const EMPTY: u128 = u128::MAX;

/// Node `i` has the children `2i` and `2i + 1`, which form pair `i`. Node 1 is the root, and the
/// leaves are the second half of the nodes.
pub struct Tournament<S: Storage> {
    pairs: S::List<[u128; 2]>,
}

impl<S: Storage> Tournament<S> {
    pub fn new() -> Self {
        Self { pairs: Default::default() }
    }

    pub fn leaves(&self) -> usize {
        self.pairs.len()
    }

    #[inline]
    pub fn least(&self) -> u128 {
        self.pairs.first().map_or(EMPTY, |pair| pair[1])
    }

    pub fn get(&self, leaf: usize) -> u128 {
        self.pairs.as_flattened()[self.leaves() + leaf]
    }

    /// Visits the keys below `limit` that are under `node`, in no order.
    pub fn for_each_below(&self, node: usize, limit: u128, visit: &mut impl FnMut(u128)) {
        match self.pairs.as_flattened().get(node) {
            Some(&key) if key < limit && node >= self.leaves() => visit(key),
            Some(&key) if key < limit => {
                self.for_each_below(2 * node, limit, visit);
                self.for_each_below(2 * node + 1, limit, visit);
            }
            _ => {}
        }
    }

    #[inline]
    pub fn set(&mut self, leaf: usize, key: u128) {
        let mut node = self.leaves() + leaf;
        let nodes = self.pairs.as_flattened_mut();
        // In halves, because a choice between two u128 values is compiled to a branch.
        let (mut high, mut low) = ((key >> 64) as u64, key as u64);
        loop {
            let key = u128::from(high) << 64 | u128::from(low);
            nodes[node] = key;
            if node == 1 {
                return;
            }
            let rival = nodes[node ^ 1];
            high = select_unpredictable(rival < key, (rival >> 64) as u64, high);
            low = select_unpredictable(rival < key, rival as u64, low);
            node /= 2;
        }
    }

    /// Doubles the leaves, or adds as many as the storage has room for.
    pub fn grow(&mut self) -> Result<(), Full> {
        let old = self.leaves();
        self.pairs.try_push([EMPTY; 2])?;
        while self.leaves() < 2 * old && self.pairs.try_push([EMPTY; 2]).is_ok() {}
        let new = self.leaves();
        let nodes = self.pairs.as_flattened_mut();
        nodes.copy_within(old..2 * old, new);
        nodes[new + old..].fill(EMPTY);
        self.replay();
        Ok(())
    }

    /// Lets `change` rewrite all leaves, with as many scratch keys beside them.
    pub fn rewrite(&mut self, change: impl FnOnce(&mut [u128], &mut [u128])) {
        let leaves = self.leaves();
        let (scratch, leaves) = self.pairs.as_flattened_mut().split_at_mut(leaves);
        change(leaves, scratch);
        self.replay();
    }

    fn replay(&mut self) {
        for node in (1..self.leaves()).rev() {
            let [left, right] = self.pairs[node];
            self.pairs[node / 2][node & 1] = left.min(right);
        }
    }
}
