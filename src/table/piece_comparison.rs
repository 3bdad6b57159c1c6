//! [`PieceComparer`] compares pieces by value. It serialises each shared definition once, where `==` would compare a
//! deck's metadata again for each of its cards.

use super::{Card, ItemList, PieceData, PieceDefinition};
use rustc_hash::FxHashMap;
use std::collections::HashMap;
use std::sync::Arc;

/// Equal for two pieces if their definitions and their cards are. It says nothing of their state or their contents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PieceKey {
    pub definition_index: usize,
    pub card: Option<Arc<Card>>,
}

#[derive(Default)]
pub(crate) struct PieceComparer {
    /// Each entry keeps its definition alive, so that no other definition gets its address.
    indices_by_address: FxHashMap<*const PieceDefinition, (usize, Arc<PieceDefinition>)>,
    indices_by_json: HashMap<String, usize>,
}

impl PieceComparer {
    /// Returns an index that is the same for equal definitions.
    pub(crate) fn intern_definition(&mut self, definition: &Arc<PieceDefinition>) -> usize {
        let entry = self.indices_by_address.entry(Arc::as_ptr(definition)).or_insert_with(|| {
            let json = serde_json::to_string(definition).expect("a definition has only string keys");
            let next_index = self.indices_by_json.len();
            (*self.indices_by_json.entry(json).or_insert(next_index), definition.clone())
        });
        entry.0
    }

    pub(crate) fn compute_key(&mut self, piece: &PieceData) -> PieceKey {
        PieceKey { definition_index: self.intern_definition(&piece.definition), card: piece.card.clone() }
    }

    /// Returns the result of `first == second`.
    pub(crate) fn are_pieces_equal(&mut self, first: &PieceData, second: &PieceData) -> bool {
        self.compute_key(first) == self.compute_key(second)
            && first.face_down == second.face_down
            && first.counter == second.counter
            && self.are_lists_equal(&first.contents, &second.contents)
            && self.are_lists_equal(&first.infinite_items, &second.infinite_items)
    }

    pub(crate) fn are_lists_equal(&mut self, first: &ItemList<PieceData>, second: &ItemList<PieceData>) -> bool {
        first.len() == second.len()
            && first.iter().zip(second.iter()).all(|(left, right)| self.are_pieces_equal(left, right))
    }
}
