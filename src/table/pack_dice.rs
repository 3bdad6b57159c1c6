//! Gives the dice that a roll spawns the models of the pack's [`PackDie`](super::PackDie)s.

use super::{Appearance, PieceData, Scene, Visual};
use glam::Vec3;
use std::sync::Arc;

impl Scene {
    /// Returns `piece` with the pack's model for its type of die, if it is a built-in die and the pack has one.
    pub(super) fn apply_pack_die(&self, mut piece: PieceData) -> PieceData {
        let appearance = &piece.definition.appearance;
        let pack_die = self.environment.pack_dice.iter().find(|pack_die| Some(pack_die.die) == appearance.die());
        if let Some(pack_die) = pack_die.filter(|_| matches!(appearance.visual, Visual::Die { .. })) {
            let appearance = Appearance {
                size: Vec3::splat(pack_die.width),
                visual: Visual::DieModel(pack_die.model.clone().into()),
                material_slots: pack_die.material_slots.clone(),
                ..(**appearance).clone()
            };
            Arc::make_mut(&mut piece.definition).appearance = appearance.into();
        }
        piece
    }
}
