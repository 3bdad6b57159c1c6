//! Spatial queries on a [`Replica`]: the piece that a hand or a [`Ray`] selects, the pieces that are grabbed with it,
//! and the piece that it would be dropped into.

use super::piece::Piece;
use super::ray::Ray;
use super::state::Replica;
use crate::protocol::EntityIdList;
use crate::table::{MAX_HELD_PIECES, PieceKind, PieceShape};
use arrayvec::ArrayVec;
use glam::{Vec3, Vec3Swizzles};

/// In metres.
const TRAY_RIM_WIDTH: f32 = 0.015;

impl Piece {
    /// The distance from `point` to its box, or zero inside the box.
    pub fn distance_to_point(&self, point: Vec3) -> f32 {
        (self.render_pose.inverse_transform_point(point).abs() - self.size() / 2.0).max(Vec3::ZERO).length()
    }

    /// True for a board or a large locked piece, which is selected only if no other piece is near.
    fn is_low_pick_priority(&self) -> bool {
        self.kind() == PieceKind::Board || (self.view.locked && self.size().xz().max_element() > 0.15)
    }

    /// True if this is a loose tray, and `point` is at or outside its walls, where a hand would take hold of it.
    fn is_tray_rim(&self, point: Vec3) -> bool {
        let inner_half_extents = self.size().xz() / 2.0 - TRAY_RIM_WIDTH;
        self.appearance.shape == PieceShape::Tray
            && !self.view.locked
            && self.render_pose.inverse_transform_point(point).xz().abs().cmpgt(inner_half_extents).any()
    }

    fn is_free(&self) -> bool {
        self.view.held.is_none() && self.view.joint.is_none() && !self.view.locked
    }
}

/// Replaces `nearest` if `ray` hits `piece`, with `padding` metres added to its size, at a shorter distance.
fn update_nearest_hit<'a>(nearest: &mut Option<(&'a Piece, f32)>, ray: Ray, piece: &'a Piece, padding: f32) {
    if let Some(distance) = ray.intersect_box(piece.render_pose, piece.size() + padding)
        && nearest.is_none_or(|(_, nearest_distance)| distance < nearest_distance)
    {
        *nearest = Some((piece, distance));
    }
}

impl Replica {
    /// Returns true unless `piece` is held by another player or is in another seat's hand zone.
    pub fn is_pickable(&self, piece: &Piece) -> bool {
        let zone_owner = piece.view.hand_zone.and_then(|zone| self.scene()?.zones.get(zone)?.owner);
        zone_owner.is_none_or(|seat| Some(seat) == self.seat())
            && piece.view.held.is_none_or(|held| Some(held.hand_id.actor) == self.actor())
    }

    /// Finds the pickable piece nearest to `point`, within `radius` metres, that satisfies `predicate`.
    pub fn find_nearest_piece(&self, point: Vec3, radius: f32, predicate: impl Fn(&Piece) -> bool) -> Option<&Piece> {
        let scored = self.pieces().filter(|piece| piece.is_near(point, radius)).filter_map(|piece| {
            let center_distance = piece.render_pose.position.distance(point);
            let distance = piece.distance_to_point(point);
            // Where boxes overlap, the nearer center wins. A board is penalized so that the pieces on it win.
            let is_penalized = piece.is_low_pick_priority() && !piece.is_tray_rim(point);
            let score = distance + center_distance * 0.02 + if is_penalized { radius } else { 0.0 };
            (distance <= radius && self.is_pickable(piece) && predicate(piece)).then_some((score, piece))
        });
        scored.min_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, piece)| piece)
    }

    /// Finds the first pickable piece along `ray` that satisfies `predicate`, and its distance. If no piece of normal
    /// priority is hit exactly, each box is expanded on every side by `tolerance` times its distance, for unsteady
    /// hands.
    pub fn cast_ray(&self, ray: Ray, tolerance: f32, predicate: impl Fn(&Piece) -> bool) -> Option<(&Piece, f32)> {
        let mut exact_hit = None;
        let mut tolerant_hit = None;
        for piece in self.pieces() {
            let center_distance = (piece.render_pose.position - ray.origin).dot(ray.direction);
            let padding = center_distance.max(0.0) * tolerance * 2.0;
            if !piece.is_near(ray.point_at(center_distance), padding) || !self.is_pickable(piece) || !predicate(piece) {
                continue;
            }
            update_nearest_hit(&mut exact_hit, ray, piece, 0.0);
            if tolerance > 0.0 && !piece.is_low_pick_priority() {
                update_nearest_hit(&mut tolerant_hit, ray, piece, padding);
            }
        }
        exact_hit.filter(|(piece, _)| !piece.is_low_pick_priority()).or(tolerant_hit).or(exact_hit)
    }

    /// Returns the stack of discs that contains `piece`, bottom first, or only `piece` if it is not in one.
    pub fn find_disc_stack<'a>(&'a self, piece: &'a Piece) -> ArrayVec<&'a Piece, MAX_HELD_PIECES> {
        let is_stackable = |piece: &Piece| piece.appearance.is_disc() && piece.is_free();
        let is_aligned = |other: &&Piece| {
            let distance_squared = other.host_pose.position.xz().distance_squared(piece.host_pose.position.xz());
            distance_squared < (piece.size().x * 0.45).powi(2) && other.id != piece.id && is_stackable(other)
        };
        let others = is_stackable(piece).then(|| self.pieces().filter(is_aligned)).into_iter().flatten();
        let mut discs: ArrayVec<_, MAX_HELD_PIECES> = [piece].into_iter().chain(others).take(MAX_HELD_PIECES).collect();
        discs.sort_unstable_by(|a, b| a.host_pose.position.y.total_cmp(&b.host_pose.position.y));
        let are_touching =
            |a: &&Piece, b: &&Piece| b.host_pose.position.y - a.host_pose.position.y < a.size().y + b.size().y;
        let run = discs.chunk_by(are_touching).find(|run| run.iter().any(|disc| disc.id == piece.id));
        run.into_iter().flatten().copied().collect()
    }

    /// Returns what a group grab of `piece` takes: its stack, or everything in the hand that already holds it. The host
    /// adds the pieces that rest on a board.
    pub fn find_grab_group(&self, piece: &Piece) -> EntityIdList {
        let mut group = self.find_disc_stack(piece);
        if let Some(held) = piece.view.held {
            let is_in_same_hand = |other: &&Piece| {
                other.id != piece.id && other.view.held.is_some_and(|other| other.hand_id == held.hand_id)
            };
            let capacity = group.remaining_capacity();
            group.extend(self.pieces().filter(is_in_same_hand).take(capacity));
            group[1..].sort_unstable_by(|a, b| a.host_pose.position.y.total_cmp(&b.host_pose.position.y));
        }
        group.into_iter().map(|piece| piece.id).collect()
    }

    /// Finds the highest piece that would receive `piece` if it were released now.
    pub fn find_drop_target(&self, piece: &Piece) -> Option<&Piece> {
        let can_receive = |other: &&Piece| {
            let is_underneath = other.is_near(piece.render_pose.position.with_y(other.render_pose.position.y), 0.0);
            let is_on_table =
                is_underneath && other.id != piece.id && other.view.held.is_none() && other.view.hand_zone.is_none();
            is_on_table && other.outline().can_receive(&piece.outline())
        };
        self.pieces().filter(can_receive).max_by(|a, b| a.top_center().y.total_cmp(&b.top_center().y))
    }
}
