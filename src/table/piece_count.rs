//! [`PieceCounter`] enforces [`MAX_TOTAL_PIECES`] without counting the table for each operation.
//!
//! It keeps an upper bound, which grows with every entity that is inserted. The table is counted only when an operation
//! would take that bound past the limit, and only once until the table changes again.

use super::{Entity, MAX_TOTAL_PIECES, PieceData, RuleError, RuleResult};
use std::cell::Cell;

#[derive(Default)]
pub(super) struct PieceCounter {
    upper_bound: Cell<usize>,
    /// No entity has been inserted or removed since the table was counted.
    is_exact: Cell<bool>,
}

impl PieceCounter {
    pub(super) fn record_insertion(&mut self, data: &PieceData) {
        self.upper_bound.set(self.upper_bound.get().saturating_add(data.count_pieces()));
        self.is_exact.set(false);
    }

    /// The bound stays as it is, because the entity may have moved into a container.
    pub(super) fn record_removal(&mut self) {
        self.is_exact.set(false);
    }

    /// Checks that a table of `entities` can take `additional` more pieces.
    pub(super) fn check_capacity<'a>(
        &self,
        entities: impl Iterator<Item = &'a Entity>,
        additional: usize,
    ) -> RuleResult {
        if self.upper_bound.get().saturating_add(additional) > MAX_TOTAL_PIECES && !self.is_exact.replace(true) {
            self.upper_bound.set(entities.map(|entity| entity.data.count_pieces()).fold(0, usize::saturating_add));
        }
        check_total_piece_count(self.upper_bound.get().saturating_add(additional))
    }
}

/// Checks a table's `piece_count`, which includes the items of containers, against [`MAX_TOTAL_PIECES`].
pub fn check_total_piece_count(piece_count: usize) -> RuleResult {
    (piece_count <= MAX_TOTAL_PIECES)
        .ok_or(RuleError::TotalPieceLimitExceeded { actual: piece_count, limit: MAX_TOTAL_PIECES })
}
