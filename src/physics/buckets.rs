//! [`Buckets`], the counting sort that groups bodies and pairs by island.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Buckets {
    /// For each key, and for the one after the last, the index in `items` of its first item.
    starts: Vec<usize>,
    items: Vec<usize>,
}

impl Buckets {
    /// Replaces the contents with `entries`, each a key below `key_count` and an item. Equal keys keep their order.
    pub(super) fn sort_items(&mut self, key_count: usize, entries: impl Iterator<Item = (usize, usize)> + Clone) {
        self.starts.clear();
        self.starts.resize(key_count + 2, 0);
        for (key, _) in entries.clone() {
            self.starts[key + 2] += 1;
        }
        for key in 2..self.starts.len() {
            self.starts[key] += self.starts[key - 1];
        }
        self.items.resize(self.starts[key_count + 1], 0);
        for (key, item) in entries {
            self.items[self.starts[key + 1]] = item;
            self.starts[key + 1] += 1;
        }
    }

    pub(super) fn get_items(&self, keys: Range<usize>) -> &[usize] {
        &self.items[self.starts[keys.start]..self.starts[keys.end]]
    }
}
