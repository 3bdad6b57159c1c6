//! Moving pieces to the side of a board: all of them in a sweep, or the occupant of a snap point that another takes.

use crate::table::{
    Access, ActorId, Authorization, Entity, EntityId, Footprint, PieceKind, RuleError, RuleResult, SoundAction, Table,
};
use glam::{Vec2, Vec3Swizzles, vec2};

/// The distance between the centres of pieces beside a board, as a multiple of the widest piece's width.
const SLOT_PITCH_RATIO: f32 = 1.2;
const MIN_SLOT_PITCH_METERS: f32 = 0.02;
/// A flat piece that is wider than a dropped one by this factor is stood on, and not displaced.
const MIN_BASE_WIDTH_RATIO: f32 = 1.5;

fn measure_width(entity: &Entity) -> f32 {
    entity.size().xz().max_element()
}

impl Table {
    /// Authorizes a sweep of `board`. Pieces that `actor` may not pick up stay on it.
    pub fn authorize_clear_board(&self, actor: ActorId, board: EntityId) -> RuleResult<Authorization> {
        let mut authorization = self.authorize_player(actor)?;
        self.authorize_piece(&mut authorization, board, Access::Refer)?;
        let board = &self[board];
        if board.kind() != PieceKind::Board {
            return Err(RuleError::AccessDenied);
        }
        for piece in self.list_pieces_above(board) {
            self.authorize_optional_piece(&mut authorization, piece.id, Access::PickUp);
        }
        Ok(authorization)
    }

    /// Moves the pieces of [`Self::authorize_clear_board`] into columns on both sides of `board`.
    pub fn clear_board(&mut self, authorization: &Authorization, board: EntityId) {
        let pieces: Vec<EntityId> = authorization.filter_ids(Access::PickUp).collect();
        self.move_beside(self[board].footprint(), &pieces);
        self.emit_sound(SoundAction::BoardClear, board, 0.7);
        self.log_action(authorization.actor(), "swept", board);
    }

    /// Returns the pieces at the snap point at `point` that must make way for `piece`. Discs stack on discs, cards on
    /// cards, and anything stands on a board or on a wider card or tile.
    pub(super) fn find_snap_occupants(&self, piece: &Entity, point: Vec2) -> Vec<EntityId> {
        let is_stackable = |entity: &Entity| entity.appearance().is_disc() || entity.kind().is_card_or_deck();
        let is_occupant = |other: &&Entity| {
            let reach = piece.size().xz().min_element().min(other.size().xz().min_element()) / 2.0;
            if other.pose.position.xz().distance_squared(point) > reach * reach {
                return false;
            }
            let is_base = other.kind() == PieceKind::Board
                || (other.is_support() && measure_width(other) >= measure_width(piece) * MIN_BASE_WIDTH_RATIO);
            let stacks = is_stackable(piece) && is_stackable(other);
            other.is_simulated() && other.hand_zone.is_none() && !is_base && !other.is_fixed() && !stacks
        };
        self.list_nearby_pieces(point, 0.0).filter(is_occupant).map(|other| other.id).collect()
    }

    /// Moves `occupants` of the snap point at `point` beside the board there, or else beside all of the snap points.
    pub(super) fn displace_occupants(&mut self, actor: ActorId, occupants: &[EntityId], point: Vec2) {
        let Some(&first) = occupants.first() else { return };
        let boards = self
            .list_nearby_pieces(point, 0.0)
            .filter(|entity| entity.kind() == PieceKind::Board && entity.is_simulated());
        let board = boards.map(Entity::footprint).find(|footprint| footprint.contains(point));
        let area = board.unwrap_or_else(|| {
            let positions = || self.scene.snap_points.iter().map(|snap_point| snap_point.position);
            let min = positions().fold(point, Vec2::min);
            let max = positions().fold(point, Vec2::max);
            Footprint::new((min + max) / 2.0, max - min + measure_width(&self[first]) * 2.0, 0.0)
        });
        self.log_action(actor, "displaced", first);
        self.move_beside(area, occupants);
    }

    /// Stands each of `pieces` in the next free slot of the columns on both sides of `area`.
    fn move_beside(&mut self, area: Footprint, pieces: &[EntityId]) {
        let widths = pieces.iter().map(|id| measure_width(&self[*id]) * SLOT_PITCH_RATIO);
        let pitch = widths.fold(MIN_SLOT_PITCH_METERS, f32::max);
        let row_count = (area.half_extents.y * 2.0 / pitch).max(1.0) as usize;
        let column_count = (self.scene.surface.half_extents.length() / pitch) as usize + 1;
        let slots = (0..2 * row_count * column_count).map(|index| {
            let side = if index % 2 == 0 { 1.0 } else { -1.0 };
            let column = (index / 2 / row_count) as f32;
            let row = (index / 2 % row_count) as f32;
            let local_x = area.half_extents.x + pitch * (0.75 + column);
            area.transform_point(vec2(side * local_x, pitch * (0.5 + row) - area.half_extents.y))
        });
        // A mat or a board beside the area is no obstacle.
        let is_obstacle = |entity: &&Entity| {
            entity.is_simulated() && entity.kind() != PieceKind::Board && !area.contains(entity.pose.position.xz())
        };
        let is_free = |point: &Vec2| {
            let slot = Footprint { center: *point, half_extents: Vec2::splat(pitch / SLOT_PITCH_RATIO / 2.0), ..area };
            let is_hidden = self.screens_at(point.extend(0.0).xzy()).next().is_some();
            self.scene.surface.signed_distance(*point) < -pitch / 2.0
                && !is_hidden
                && !self
                    .list_nearby_pieces(*point, pitch)
                    .filter(is_obstacle)
                    .any(|obstacle| obstacle.footprint().overlaps(&slot))
        };
        let free_slots = slots.clone().filter(is_free);
        // On a full table the remaining pieces share slots.
        let any_slots = slots.cycle().map(|point| self.scene.surface.clamp_point(point, pitch));
        let points: Vec<Vec2> = free_slots.chain(any_slots).take(pieces.len()).collect();
        for (&id, point) in pieces.iter().zip(points) {
            self.place_upright(id, point, self[id].pose.yaw());
        }
    }
}
