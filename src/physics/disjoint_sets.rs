//! [`DisjointSets`], the union-find structure that groups bodies into islands.

#[derive(Default)]
pub(super) struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    /// Makes each integer below `count` a set of its own.
    pub(super) fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend(0..count);
    }

    /// Returns the least element of the set that contains `element`.
    pub(super) fn find_root(&mut self, mut element: usize) -> usize {
        while self.parents[element] != element {
            self.parents[element] = self.parents[self.parents[element]];
            element = self.parents[element];
        }
        element
    }

    pub(super) fn join_sets(&mut self, first: usize, second: usize) {
        let first_root = self.find_root(first);
        let second_root = self.find_root(second);
        self.parents[first_root.max(second_root)] = first_root.min(second_root);
    }
}
