//! The checks of [`MAX_TOTAL_PIECES`](crate::table::MAX_TOTAL_PIECES), for the rules that create pieces.

use crate::table::{EntityId, PieceData, RuleResult, Table};

impl Table {
    /// Checks that the table can take `pieces` and everything in them.
    pub(super) fn check_total_capacity<'a>(&self, pieces: impl IntoIterator<Item = &'a PieceData>) -> RuleResult {
        let additional = pieces.into_iter().map(PieceData::count_pieces).fold(0, usize::saturating_add);
        self.piece_counter.check_capacity(self.entities(), additional)
    }

    /// Checks that the table can take `copy_count` copies of the largest infinite item of `pile`. Any other pile only
    /// moves its items, so it can be drawn from even in a save that is past the limit.
    pub(super) fn check_copy_capacity(&self, pile: EntityId, copy_count: usize) -> RuleResult {
        match self[pile].data.infinite_items.iter().map(PieceData::count_pieces).max() {
            Some(largest) => self.piece_counter.check_capacity(self.entities(), largest.saturating_mul(copy_count)),
            None => Ok(()),
        }
    }
}
