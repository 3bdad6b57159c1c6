//! The methods of [`Replica`] for the viewer's own hand of cards.

use super::state::Replica;
use crate::table::EntityId;
use glam::Vec3;

impl Replica {
    /// Yields the viewer's cards from left to right, as of the last [`Self::update_render_poses`].
    pub fn local_hand_cards(&self) -> impl Iterator<Item = EntityId> {
        self.hand_layout.local_cards()
    }

    /// Returns true if a card released at `point` should join the viewer's fan. An empty fan accepts none.
    pub fn is_near_local_fan(&self, point: Vec3) -> bool {
        self.hand_layout.is_near_local_fan(point)
    }

    /// Sorts the viewer's cards. Successive calls alternate between suit and rank, starting with suit.
    pub fn sort_hand(&mut self) {
        self.hand_layout.sort_local_cards(&self.pieces);
    }
}
