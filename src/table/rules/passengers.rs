//! Pieces that travel with the card, tile, tray or board that they rest on.
//!
//! When such a support is picked up or moved by an action, each piece on it becomes a [`Passenger`]: it has no physics
//! body, and keeps its pose relative to the support. It is detached once physics has placed the released support, or as
//! soon as a held support is tipped.

use crate::table::{
    Access, Authorization, Entity, EntityId, Passenger, PieceKind, PieceShape, Placement, RuleResult, Table,
};
use glam::{Vec3, Vec3Swizzles};

/// A piece whose height is at most this fraction of its shorter side is a tile.
const MAX_TILE_ASPECT_RATIO: f32 = 0.6;
/// A piece that is wider than its support by more than this factor rests mostly on something else.
const MAX_PASSENGER_WIDTH_RATIO: f32 = 1.5;
/// A piece that is awake rests on a support only within this distance of it, or while it is slower than
/// `MAX_RESTING_SPEED` metres a second within `MAX_STACK_HEIGHT_METERS`.
const CONTACT_TOLERANCE_METERS: f32 = 0.004;
const MAX_RESTING_SPEED: f32 = 0.05;
const MAX_STACK_HEIGHT_METERS: f32 = 0.05;
/// Passengers slide off a flat support that is tipped further than this, and fall out of a hollow one at the second.
const FLAT_TIP_RADIANS: f32 = 0.5;
const HOLLOW_TIP_RADIANS: f32 = 1.0;

impl Entity {
    fn is_hollow(&self) -> bool {
        self.appearance().shape == PieceShape::Tray
            || (self.kind() != PieceKind::Board && self.data.definition.physics.collider.is_some())
    }

    /// Returns whether the pieces that rest on this one travel with it. A stack of discs is cut by the hand instead.
    pub(super) fn is_support(&self) -> bool {
        let size = self.size();
        match self.kind() {
            PieceKind::Card | PieceKind::Deck | PieceKind::Board => true,
            PieceKind::Die | PieceKind::Bag | PieceKind::Button | PieceKind::Coin => false,
            PieceKind::Token | PieceKind::Custom | PieceKind::CardHolder => {
                let is_tile = size.y <= size.xz().min_element() * MAX_TILE_ASPECT_RATIO
                    && self.appearance().shape != PieceShape::Sphere;
                self.is_hollow() || (is_tile && !self.appearance().is_disc())
            }
        }
    }

    /// Returns whether the centre of `other` is within this piece's outline, and above its underside.
    pub(super) fn is_beneath(&self, other: &Self) -> bool {
        let half_size = self.size() / 2.0;
        if (other.pose.position - self.pose.position).xz().length_squared() > half_size.length_squared() * 4.0 {
            return false;
        }
        let local = self.pose.inverse_transform_point(other.pose.position);
        let height = local.y * self.pose.up().y.signum();
        let min_height = if self.is_hollow() || self.kind() == PieceKind::Board { -half_size.y } else { half_size.y };
        other.id != self.id && height > min_height && local.xz().abs().cmple(half_size.xz()).all()
    }

    /// Returns whether `other`, which is above this piece, is at rest on it or on the pieces between them.
    fn is_bearing(&self, other: &Self) -> bool {
        let top = self.pose.position.y + self.pose.aabb_half_extents(self.size()).y;
        let gap = other.pose.position.y - other.pose.aabb_half_extents(other.size()).y - top;
        other.asleep
            || gap < CONTACT_TOLERANCE_METERS
            || (gap < MAX_STACK_HEIGHT_METERS && other.velocity.length() < MAX_RESTING_SPEED)
    }

    /// A card is drawn out from under other cards, so that one can be taken from a row or a heap.
    fn can_carry(&self, other: &Self) -> bool {
        let are_cards = self.kind().is_card_or_deck() && other.kind().is_card_or_deck();
        let max_width = self.size().xz().max_element() * MAX_PASSENGER_WIDTH_RATIO;
        !other.is_fixed() && !are_cards && other.size().xz().max_element() <= max_width
    }
}

impl Table {
    /// Iterates over the simulated pieces that `support` [is beneath](Entity::is_beneath).
    pub(super) fn list_pieces_above<'a>(&'a self, support: &'a Entity) -> impl Iterator<Item = &'a Entity> {
        let nearby = self.list_nearby_pieces(support.pose.position.xz(), support.size().length());
        nearby.filter(|other| support.is_beneath(other) && other.is_simulated())
    }

    /// Returns the loose pieces that rest on `support`, directly or on each other.
    fn find_resting_pieces(&self, support: &Entity) -> Vec<EntityId> {
        if !support.is_support() || !support.is_simulated() {
            return Vec::new();
        }
        let above = self.list_pieces_above(support);
        let (carried, left_behind): (Vec<&Entity>, Vec<&Entity>) = above.partition(|other| support.can_carry(other));
        let rests_on_support =
            |other: &&Entity| support.is_bearing(other) && !left_behind.iter().any(|cover| cover.is_beneath(other));
        carried.into_iter().filter(rests_on_support).map(|other| other.id).collect()
    }

    /// Adds to `authorization`, with `access`, each piece that moves with one of `ids` and is not itself among them.
    pub(super) fn authorize_passengers(
        &self,
        authorization: &mut Authorization,
        ids: &[EntityId],
        access: Access,
    ) -> RuleResult {
        let mut visited: rustc_hash::FxHashSet<EntityId> = ids.iter().copied().collect();
        let resting: Vec<EntityId> = ids.iter().flat_map(|id| self.find_resting_pieces(&self[*id])).collect();
        for &root in resting.iter().chain(ids).rev() {
            for id in std::iter::once(root).chain(self.list_jointed_pieces(root)) {
                if visited.insert(id) {
                    self.authorize_piece(authorization, id, access)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn passengers_of(&self, id: EntityId) -> Vec<EntityId> {
        let pairs = self.support_passenger_pairs.range((id, EntityId(0))..=(id, EntityId(u32::MAX)));
        pairs.map(|(_, passenger)| *passenger).collect()
    }

    /// Makes each loose piece of `ids` a passenger, at its current pose, of the lowest of `supports` that is beneath it.
    pub(super) fn attach_passengers(&mut self, supports: &[EntityId], ids: impl Iterator<Item = EntityId>) {
        for id in ids {
            let candidates = supports.iter().map(|support| &self[*support]);
            let support = candidates
                .filter(|support| supports.len() == 1 || support.is_beneath(&self[id]))
                .min_by(|a, b| a.pose.position.y.total_cmp(&b.pose.position.y));
            let Some(support) = support.filter(|_| self[id].is_simulated()) else { continue };
            let passenger = Passenger { support: support.id, offset: support.pose.inverse() * self[id].pose };
            self.edit_entity(id).passenger = Some(passenger);
            self.support_passenger_pairs.insert((passenger.support, id));
            self.pending_placements.push((id, Placement::Exact));
        }
    }

    /// Ends the travel of `id`, if it is a passenger. The caller must queue its placement.
    pub(super) fn clear_passenger(&mut self, id: EntityId) {
        if let Some(Passenger { support, .. }) = self[id].passenger {
            self.edit_entity(id).passenger = None;
            self.support_passenger_pairs.remove(&(support, id));
        }
    }

    /// Returns the passengers of `support` to physics where they are, moving as it does.
    pub(super) fn detach_passengers(&mut self, support: EntityId) {
        for id in self.passengers_of(support) {
            let pose = self[id].pose;
            let velocity = self.get(support).map_or(Vec3::ZERO, |support| support.velocity);
            self.set_pose_and_velocity(id, pose, velocity, Vec3::ZERO, Placement::Exact);
        }
    }

    /// Detaches the passengers of the held piece `id` if it is tipped from how it lay when it was picked up.
    pub(super) fn detach_passengers_if_tipped(&mut self, id: EntityId) {
        let support = &self[id];
        let Some((_, origin)) = support.held else { return };
        let limit = if support.is_hollow() { HOLLOW_TIP_RADIANS } else { FLAT_TIP_RADIANS };
        if (support.pose.rotation * origin.pose.rotation.inverse() * Vec3::Y).y < limit.cos() {
            self.detach_passengers(id);
        }
    }

    /// Detaches the passengers of every support that is not held. Call it after physics has placed the supports, and
    /// synchronise physics again if it returns true.
    pub fn detach_released_passengers(&mut self) -> bool {
        let mut supports: Vec<EntityId> = self.support_passenger_pairs.iter().map(|(support, _)| *support).collect();
        supports.dedup();
        supports.retain(|support| self.get(*support).is_none_or(|support| support.held.is_none()));
        for support in &supports {
            self.detach_passengers(*support);
        }
        !supports.is_empty()
    }
}
