//! [`PieceMap`] holds a replica's pieces, and tracks which of them a frame must pose.
//!
//! Every mutable access makes a piece active. It stays so until its render pose is final, so a frame does not read the
//! pieces that lie still.

use super::piece::Piece;
use crate::table::EntityId;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::ops::Deref;

/// In insertion order, except that a removal moves the last piece into the gap.
#[derive(Default)]
pub(crate) struct PieceMap {
    pieces: IndexMap<EntityId, Piece, FxBuildHasher>,
    /// Has one element for each of `pieces`, in the same order.
    active_flags: Vec<bool>,
}

impl Deref for PieceMap {
    type Target = IndexMap<EntityId, Piece, FxBuildHasher>;

    fn deref(&self) -> &Self::Target {
        &self.pieces
    }
}

impl PieceMap {
    pub(super) fn reserve(&mut self, additional: usize) {
        self.pieces.reserve(additional);
        self.active_flags.reserve(additional);
    }

    pub(super) fn get_mut(&mut self, id: &EntityId) -> Option<&mut Piece> {
        let (index, _, piece) = self.pieces.get_full_mut(id)?;
        self.active_flags[index] = true;
        Some(piece)
    }

    /// Inserts `piece` under its id, replacing any other.
    pub(super) fn insert(&mut self, piece: Piece) {
        let (index, _) = self.pieces.insert_full(piece.id, piece);
        self.active_flags.resize(self.pieces.len(), true);
        self.active_flags[index] = true;
    }

    pub(super) fn swap_remove(&mut self, id: &EntityId) -> Option<Piece> {
        let (index, _, piece) = self.pieces.swap_remove_full(id)?;
        self.active_flags.swap_remove(index);
        Some(piece)
    }

    pub(super) fn iter_active(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.values().zip(&self.active_flags).filter_map(|(piece, is_active)| is_active.then_some(piece))
    }

    /// Calls `update` for each active piece, which stays active if that returns true.
    pub(super) fn update_active(&mut self, mut update: impl FnMut(&mut Piece) -> bool) {
        for (piece, is_active) in self.pieces.values_mut().zip(&mut self.active_flags) {
            *is_active = *is_active && update(piece);
        }
    }

    /// Calls `update` for every piece, which becomes active if that returns true.
    pub(super) fn update_all(&mut self, mut update: impl FnMut(&mut Piece) -> bool) {
        for (piece, is_active) in self.pieces.values_mut().zip(&mut self.active_flags) {
            *is_active |= update(piece);
        }
    }
}
