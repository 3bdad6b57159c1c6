//! [`GestureEffects`] is the recognizer's output for one frame, apart from intents.

use crate::input::HapticPulse;
use crate::table::{EntityId, clear_and_reserve};
use glam::Vec3;

/// The piece that a hand would grab.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HoverTarget {
    pub id: EntityId,
    /// Where the hand's ray hits the piece, or `None` if the piece is within reach.
    pub ray_hit: Option<Vec3>,
}

/// Arrays are indexed by hand, and positions are in table space.
#[derive(Default)]
pub struct GestureEffects {
    pub hover_targets: [Option<HoverTarget>; 2],
    /// The point that each hand indicates to the other players.
    pub pointer_targets: [Option<Vec3>; 2],
    /// The position of a fingertip that rests on a piece, and its progress from 0 to 1 towards opening the piece's
    /// menu.
    pub dwell: Option<(Vec3, f32)>,
    /// `Some(Some(id))` opens the menu of the piece `id`, and `Some(None)` closes the menu.
    pub object_menu_request: Option<Option<EntityId>>,
    pub haptic_pulses: Vec<HapticPulse>,
}

impl GestureEffects {
    pub(super) fn clear(&mut self) {
        self.hover_targets = [None; 2];
        self.pointer_targets = [None; 2];
        self.dwell = None;
        self.object_menu_request = None;
        clear_and_reserve(&mut self.haptic_pulses, 16);
    }
}
