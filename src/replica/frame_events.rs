//! [`FrameEvents`] collects the transient output of the updates in one frame. The client clears it every frame.

use crate::table::{EntityId, PieceKind, RuleError, SoundEvent, TableEvent, Toast, clear_and_reserve};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Everything in an update that is not state.
#[derive(Default)]
pub struct FrameEvents {
    pub events: Vec<TableEvent>,
    pub sounds: Vec<SoundEvent>,
    pub rule_errors: Vec<RuleError>,
    pub toasts: Vec<Toast>,
    /// Lets `Replica::resolve_piece_name` name the pieces that these updates removed.
    pub(super) removed_pieces: FxHashMap<EntityId, RemovedPiece>,
}

impl FrameEvents {
    /// Empties every list, and reserves enough capacity that a normal frame does not allocate.
    pub fn clear(&mut self) {
        clear_and_reserve(&mut self.events, 512);
        clear_and_reserve(&mut self.sounds, 512);
        clear_and_reserve(&mut self.rule_errors, 16);
        clear_and_reserve(&mut self.toasts, 16);
        self.removed_pieces.clear();
        self.removed_pieces.reserve(512);
    }
}

pub(super) struct RemovedPiece {
    /// `None` if the piece had no name that the viewer could see.
    pub name: Option<Arc<str>>,
    pub kind: PieceKind,
}
