//! [`ItemList`], the copy-on-write list of the items in a deck or a bag.
//!
//! Items are stored in chunks that clones share. Undo keeps a clone from before each draw, so a draw copies one chunk,
//! and not the whole pile.

use std::ops::Index;
use std::sync::Arc;

const MAX_CHUNK_LEN: usize = 128;

#[derive(Clone, Debug)]
struct Chunk<T> {
    /// The index in the list of the first item.
    start: usize,
    /// Never empty.
    items: Arc<Vec<T>>,
}

#[derive(Clone, Debug)]
pub struct ItemList<T> {
    chunks: Arc<Vec<Chunk<T>>>,
}

impl<T> ItemList<T> {
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.start + chunk.items.len())
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Returns a value that is equal only for lists that share all of their storage.
    pub fn get_address(&self) -> usize {
        Arc::as_ptr(&self.chunks).addr()
    }

    fn find_chunk(&self, index: usize) -> usize {
        self.chunks.partition_point(|chunk| chunk.start <= index).saturating_sub(1)
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        let chunk = self.chunks.get(self.find_chunk(index))?;
        chunk.items.get(index - chunk.start)
    }

    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    pub fn last(&self) -> Option<&T> {
        self.chunks.last()?.items.last()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| &self[index])
    }
}

impl<T: PartialEq> ItemList<T> {
    pub fn contains(&self, item: &T) -> bool {
        self.iter().any(|other| other == item)
    }
}

impl<T: Clone> ItemList<T> {
    pub fn to_vec(&self) -> Vec<T> {
        self.iter().cloned().collect()
    }

    /// Copies every chunk that is shared.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        Arc::make_mut(&mut self.chunks).iter_mut().flat_map(|chunk| Arc::make_mut(&mut chunk.items))
    }

    pub fn push(&mut self, item: T) {
        let start = self.len();
        let chunks = Arc::make_mut(&mut self.chunks);
        match chunks.last_mut().filter(|chunk| chunk.items.len() < MAX_CHUNK_LEN) {
            Some(chunk) => Arc::make_mut(&mut chunk.items).push(item),
            None => chunks.push(Chunk { start, items: Arc::new(vec![item]) }),
        }
    }

    /// Removes the item at `index`, which must be less than the length, and keeps the order of the others.
    pub fn remove(&mut self, index: usize) -> T {
        let chunk_index = self.find_chunk(index);
        let chunks = Arc::make_mut(&mut self.chunks);
        for later_chunk in &mut chunks[chunk_index + 1..] {
            later_chunk.start -= 1;
        }
        let chunk = &mut chunks[chunk_index];
        let item = Arc::make_mut(&mut chunk.items).remove(index - chunk.start);
        if chunk.items.is_empty() {
            chunks.remove(chunk_index);
        }
        item
    }

    /// Removes and returns the items from `start` on.
    pub fn split_off(&mut self, start: usize) -> Vec<T> {
        let mut items: Vec<T> = (start..self.len()).rev().map(|index| self.remove(index)).collect();
        items.reverse();
        items
    }
}

impl<T> Default for ItemList<T> {
    fn default() -> Self {
        Self { chunks: Arc::default() }
    }
}

impl<T: PartialEq> PartialEq for ItemList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}

impl<T> Index<usize> for ItemList<T> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        self.get(index).unwrap_or_else(|| panic!("index {index} is out of range for {} items", self.len()))
    }
}

impl<T: Clone> Extend<T> for ItemList<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

impl<T: Clone> FromIterator<T> for ItemList<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::default();
        list.extend(items);
        list
    }
}

impl<T: Clone> From<Vec<T>> for ItemList<T> {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Arc, ItemList, MAX_CHUNK_LEN};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn edits_match_a_vec_and_leave_clones_unchanged() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let initial: Vec<usize> = (0..3 * MAX_CHUNK_LEN + 5).collect();
        let mut expected = initial.clone();
        let mut list = ItemList::from(initial.clone());
        let snapshot = list.clone();
        while !expected.is_empty() {
            let index = rng.random_range(0..expected.len());
            match rng.random_range(0..20) {
                0 => {
                    let start = expected.len().saturating_sub(7);
                    assert_eq!(list.split_off(start), expected.split_off(start));
                }
                1..5 => {
                    list.push(index);
                    expected.push(index);
                }
                _ => assert_eq!(list.remove(index), expected.remove(index)),
            }
            assert_eq!(list.to_vec(), expected);
            assert_eq!((list.first(), list.last()), (expected.first(), expected.last()));
            assert_eq!(list.get(expected.len()), None);
        }
        assert!(list.is_empty());
        assert_eq!(snapshot.to_vec(), initial);
    }

    #[test]
    fn a_removal_copies_one_chunk() {
        let snapshot: ItemList<usize> = (0..10 * MAX_CHUNK_LEN).collect();
        let mut list = snapshot.clone();
        list.remove(3 * MAX_CHUNK_LEN + 1);
        assert_eq!(list.chunks.iter().filter(|chunk| Arc::strong_count(&chunk.items) == 1).count(), 1);
    }
}
