//! [`HandLayout`] arranges the cards in each hand zone as a fan, once a frame. The order of the viewer's own cards
//! never leaves their device, so sorting them reveals nothing.

use super::interpolation::PoseSource;
use super::piece::Piece;
use super::piece_map::PieceMap;
use crate::table::{EntityId, PieceKind, Pose, Scene, Seat, Sprite, Zone, clear_and_reserve};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::PI;

/// The distance in metres from the cards' centers to the pivot of the fan.
const FAN_RADIUS: f32 = 0.3;
const MAX_CARD_SPACING: f32 = 0.03;
const MAX_FAN_WIDTH: f32 = 0.36;
/// The height of a seat's fan above the table, and its tilt from horizontal.
const FAN_HEIGHT_METERS: f32 = 0.075;
const FAN_TILT_RADIANS: f32 = 0.85;
/// The offset of each card from the previous one, along their normal.
const CARD_LAYER_METERS: f32 = 0.0005;
/// A card that is shown to all is raised above the fan and turned away from its owner.
const SHOWN_CARD_LIFT_METERS: f32 = 0.1;
const SHOWN_CARD_TILT_RADIANS: f32 = 1.3;
/// The half extents of the box, in the fan's space, within which a released card joins the fan.
const FAN_DROP_HALF_EXTENTS: Vec3 = vec3(0.2, 0.06, 0.08);
const RANK_COUNT: u32 = 13;

/// Ordered by zone, then by id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FannedCard {
    zone_index: usize,
    id: EntityId,
}

#[derive(Clone, Copy)]
struct LocalFan {
    zone_index: usize,
    /// +Y faces the viewer, and -Z points to the top edge of the cards.
    pose: Pose,
}

#[derive(Clone, Copy)]
struct DroppedCard {
    id: EntityId,
    position: Vec3,
}

#[derive(Default)]
pub(crate) struct HandLayout {
    /// Sorted by zone, and within a zone from left to right.
    card_order: Vec<FannedCard>,
    /// Scratch space for `update_card_order`.
    added_cards: Vec<FannedCard>,
    local_fan: Option<LocalFan>,
    /// The piece that the viewer last released.
    pending_drop: Option<DroppedCard>,
    /// Whether the next `sort_local_cards` sorts by rank instead of by suit.
    sort_by_rank: bool,
}

/// Returns the pose of the fan that stands in `zone`, facing the zone's seat.
fn compute_fan_pose(scene: &Scene, zone: &Zone) -> Pose {
    let seat = zone.owner.and_then(|seat| scene.find_seat(seat));
    let facing = seat.map_or(Quat::from_rotation_y(zone.footprint.yaw()), |seat| seat.pose(0.0).rotation);
    let center = vec3(zone.footprint.center.x, scene.surface.height + FAN_HEIGHT_METERS, zone.footprint.center.y);
    Pose::new(center, facing * Quat::from_rotation_x(FAN_TILT_RADIANS))
}

/// Returns the pose of the card at `index` in a fan of `card_count` cards at `fan_pose`.
fn compute_card_pose(fan_pose: Pose, index: usize, card_count: usize, is_shown_to_all: bool) -> Pose {
    let angle_step = (MAX_FAN_WIDTH / card_count as f32).min(MAX_CARD_SPACING) / FAN_RADIUS;
    let rotation = Quat::from_rotation_y(((card_count as f32 - 1.0) / 2.0 - index as f32) * angle_step);
    let position = vec3(0.0, index as f32 * CARD_LAYER_METERS, FAN_RADIUS) + rotation * Vec3::NEG_Z * FAN_RADIUS;
    let pose = fan_pose * Pose::new(position, rotation);
    if !is_shown_to_all {
        return pose;
    }
    let outward = Quat::from_rotation_y(fan_pose.yaw() + PI) * Quat::from_rotation_x(SHOWN_CARD_TILT_RADIANS);
    Pose::new(pose.position + Vec3::Y * SHOWN_CARD_LIFT_METERS, outward)
}

/// Returns the index of the hand zone in whose fan `piece` belongs, unless it already has a pose override.
fn find_fan_zone(scene: &Scene, piece: &Piece) -> Option<usize> {
    let zone_index = piece.view.hand_zone?;
    (piece.kind() == PieceKind::Card && zone_index < scene.zones.len() && piece.pose_override.is_none())
        .then_some(zone_index)
}

impl HandLayout {
    pub(crate) fn reserve(&mut self, card_count: usize) {
        self.card_order.reserve(card_count);
        clear_and_reserve(&mut self.added_cards, card_count);
    }

    /// Records where the viewer released the piece `id`, which decides its index if it joins their fan.
    pub(crate) fn record_drop(&mut self, id: EntityId, position: Vec3) {
        self.pending_drop = Some(DroppedCard { id, position });
    }

    /// Sets the pose override of every card in a hand zone that does not have one yet. `seat` is the viewer's, and
    /// `fan_override` replaces the pose of their fan.
    pub(crate) fn arrange_cards(
        &mut self,
        scene: &Scene,
        pieces: &mut PieceMap,
        seat: Option<Seat>,
        fan_override: Option<Pose>,
    ) {
        self.local_fan = seat.and_then(|seat| scene.find_hand_zone(seat)).map(|(zone_index, zone)| LocalFan {
            zone_index,
            pose: fan_override.unwrap_or(compute_fan_pose(scene, zone)),
        });
        self.update_card_order(scene, pieces);
        for cards in self.card_order.chunk_by(|a, b| a.zone_index == b.zone_index) {
            let zone_index = cards[0].zone_index;
            let card_count = cards.len();
            let local_pose = self.local_fan.filter(|fan| fan.zone_index == zone_index).map(|fan| fan.pose);
            let fan_pose = local_pose.unwrap_or_else(|| compute_fan_pose(scene, &scene.zones[zone_index]));
            for (index, card) in cards.iter().enumerate() {
                let Some(piece) = pieces.get_mut(&card.id) else { continue };
                let is_shown_to_all = piece.view.shown_to_all;
                let slot = index + usize::from(is_shown_to_all) * card_count;
                let source = PoseSource::Fan { slot, card_count, matches_override: local_pose == fan_override };
                piece.set_pose_override(source, compute_card_pose(fan_pose, index, card_count, is_shown_to_all));
            }
        }
    }

    /// Removes the cards that have left their fans from `card_order`, and inserts those that have joined one.
    fn update_card_order(&mut self, scene: &Scene, pieces: &mut PieceMap) {
        self.card_order.retain(|card| match pieces.get_mut(&card.id) {
            Some(piece) if find_fan_zone(scene, piece) == Some(card.zone_index) => {
                // A placeholder override marks the card as listed, so that the search below skips it.
                piece.set_pose_override(PoseSource::Host, piece.render_pose);
                true
            }
            _ => false,
        });
        let candidates = pieces.iter_active();
        self.added_cards.clear();
        self.added_cards.extend(
            candidates.filter_map(|piece| Some(FannedCard { zone_index: find_fan_zone(scene, piece)?, id: piece.id })),
        );
        self.added_cards.sort_unstable();
        for &card in &self.added_cards {
            self.card_order.insert(self.find_insertion_index(card, pieces), card);
        }
    }

    /// A card that the viewer dropped into their fan goes where it was dropped. Any other goes at the right end.
    fn find_insertion_index(&self, card: FannedCard, pieces: &PieceMap) -> usize {
        let end = self.card_order.partition_point(|other| other.zone_index <= card.zone_index);
        let Some(fan) = self.local_fan.filter(|fan| fan.zone_index == card.zone_index) else { return end };
        let Some(dropped) = self.pending_drop.filter(|dropped| dropped.id == card.id) else { return end };
        let to_fan_x = |position: Vec3| fan.pose.inverse_transform_point(position).x;
        let is_right_of_drop = |other: &FannedCard| {
            other.zone_index == card.zone_index
                && to_fan_x(pieces[&other.id].render_pose.position) > to_fan_x(dropped.position)
        };
        self.card_order.iter().position(is_right_of_drop).unwrap_or(end)
    }

    pub(crate) fn local_cards(&self) -> impl Iterator<Item = EntityId> {
        let local_zone = self.local_fan.map(|fan| fan.zone_index);
        self.card_order.iter().filter(move |card| Some(card.zone_index) == local_zone).map(|card| card.id)
    }

    pub(crate) fn is_near_local_fan(&self, point: Vec3) -> bool {
        let is_near = |fan: LocalFan| fan.pose.inverse_transform_point(point).abs().cmplt(FAN_DROP_HALF_EXTENTS).all();
        self.local_fan.is_some_and(is_near) && self.local_cards().next().is_some()
    }

    pub(crate) fn sort_local_cards(&mut self, pieces: &PieceMap) {
        let local_zone = self.local_fan.map(|fan| fan.zone_index);
        let by_rank = self.sort_by_rank;
        self.sort_by_rank = !by_rank;
        self.card_order.sort_unstable_by_key(|&FannedCard { zone_index, id }| {
            let card =
                pieces.get(&id).and_then(|piece| piece.view.card.clone()).filter(|_| Some(zone_index) == local_zone);
            let face = card.as_ref().and_then(|card| card.face);
            let rank = face
                .filter(|face| by_rank && face.sheet == Sprite::STANDARD_SHEET)
                .map(|face| face.cell_index % RANK_COUNT);
            (zone_index, rank, face.map(|face| (face.sheet, face.cell_index)), card.map(|card| card.label.clone()), id)
        });
    }
}
