//! Releasing held pieces: a throw, or a drop into a hand zone, a pile, a card holder, an area or onto a snap point.
//!
//! [`Table::release_hold`] is the entry point. A release slower than [`MIN_THROW_SPEED`] is a placement, which looks
//! for a target below the piece. Clients preview that target with [`DropShape`].

use crate::table::{
    Access, Action, ActorId, Appearance, Authorization, Entity, EntityId, EventName, EventPayload, Footprint, HandId,
    InvalidValue, PieceKind, Placement, Pose, RuleError, RuleResult, Seat, SnapPoint, SoundAction, Table, Visual,
    ZoneKind, ZoneLayout, flat_rotation, is_valid_vector,
};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};
use serde::{Deserialize, Serialize};
use std::f32::consts::FRAC_PI_2;

/// The velocity of a release is clamped to this, in metres per second.
pub const MAX_THROW_SPEED: f32 = 15.0;
/// A release slower than this, in metres per second, is a placement and not a throw.
pub const MIN_THROW_SPEED: f32 = 0.9;
/// The angular velocity of a release is clamped to this, in radians per second.
const MAX_THROW_ANGULAR_SPEED: f32 = 60.0;
/// A release slower than this, in metres per second, is treated as stationary.
const MIN_RELEASE_SPEED: f32 = 0.25;
/// A piece lands in a target only if it is released less than this far above it.
const MAX_DROP_HEIGHT_METERS: f32 = 0.35;
/// Cards combine only if their sizes differ by no more than this.
const CARD_SIZE_TOLERANCE_METERS: f32 = 0.004;
/// Cards combine only if the cosine of the angle between them exceeds this.
const MIN_COMBINE_ALIGNMENT: f32 = 0.85;
/// Cards combine only if their centres are within this fraction of the lower one's half extents.
const MAX_COMBINE_OFFSET_FRACTION: f32 = 0.54;
/// The angle from horizontal of a card in a holder.
const CARD_HOLDER_LEAN_RADIANS: f32 = 1.15;

/// Where a player asks released pieces to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum DropMode {
    #[default]
    Table,
    /// Cards that combine go underneath.
    UnderPile,
    /// Into the player's own hand zone, wherever the pieces are.
    OwnHand,
}

/// The motion of a hand as it releases, in metres and radians per second, and the requested destination.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReleaseParameters {
    pub velocity: Vec3,
    pub angular_velocity: Vec3,
    pub drop_mode: DropMode,
}

/// The properties of a piece that decide where it lands. The host decides with it, and a client previews with it.
#[derive(Clone, Copy)]
pub struct DropShape<'a> {
    pub appearance: &'a Appearance,
    pub pose: Pose,
    pub size: Vec3,
}

impl DropShape<'_> {
    /// Returns whether this piece, lying on the table, receives `piece` if that is placed at its current pose.
    pub fn can_receive(&self, piece: &DropShape) -> bool {
        let below = Footprint::from_pose(self.pose, self.size);
        let above = Footprint::from_pose(piece.pose, piece.size);
        let offset = below.inverse_transform_point(above.center).abs();
        let height = piece.pose.position.y - self.pose.position.y;
        let is_over = offset.cmple(below.half_extents).all()
            && (-self.size.y / 2.0 - 0.01..MAX_DROP_HEIGHT_METERS).contains(&height);
        match (self.appearance.kind, piece.appearance.kind) {
            (PieceKind::Bag, kind) => is_over && kind != PieceKind::Board,
            (PieceKind::CardHolder, PieceKind::Card) => is_over,
            (PieceKind::Card, _) if piece.appearance.visual == Visual::Counter => is_over,
            (a, b) if a.is_card_or_deck() && b.is_card_or_deck() => {
                let same_size = self.size.xz().abs_diff_eq(piece.size.xz(), CARD_SIZE_TOLERANCE_METERS);
                let aligned = below.x_axis.dot(above.x_axis).abs() > MIN_COMBINE_ALIGNMENT;
                is_over && same_size && aligned && offset.cmple(below.half_extents * MAX_COMBINE_OFFSET_FRACTION).all()
            }
            _ => false,
        }
    }
}

/// The pile, bag, card or holder that receives a released piece, and the index of the zone that it lands in.
#[derive(Clone, Copy)]
struct DropTarget {
    receiver: Option<EntityId>,
    zone: Option<usize>,
}

impl Entity {
    fn drop_shape(&self) -> DropShape<'_> {
        DropShape { appearance: self.appearance(), pose: self.pose, size: self.size() }
    }
}

impl Table {
    /// Authorizes releasing what `hand_id` holds, and the pieces that it would join, be mounted on or displace.
    pub fn authorize_release(&self, hand_id: HandId, release: ReleaseParameters) -> RuleResult<Authorization> {
        let actor = hand_id.actor;
        let mut authorization = self.authorize_participant(actor)?;
        if !self.holds.contains_key(&hand_id) {
            return Err(RuleError::NotHolding);
        }
        if !is_valid_vector(release.velocity) || !is_valid_vector(release.angular_velocity) {
            return Err(RuleError::InvalidNumber(InvalidValue::Velocity));
        }
        for (index, &id) in self.held_pieces(hand_id).iter().enumerate() {
            let DropTarget { receiver, zone } = self.find_drop_target(actor, id, release);
            let is_arranged = zone.is_some_and(|zone| self.scene.zones[zone].kind != ZoneKind::Area(ZoneLayout::Free));
            let snaps = index == 0 && receiver.is_none() && !is_arranged;
            let snap_point = self.find_release_snap_point(actor, id, release).filter(|_| snaps);
            let occupants = snap_point.map_or(Vec::new(), |snap| self.find_snap_occupants(&self[id], snap.position));
            let target = receiver.or(occupants.first().copied());
            self.authorize_piece(&mut authorization, id, Access::Drop { target, zone })?;
            if let Some(receiver) = receiver {
                self.authorize_piece(&mut authorization, receiver, Access::Receive)?;
            }
            for occupant in occupants {
                self.authorize_piece(&mut authorization, occupant, Access::Displace)?;
            }
        }
        Ok(authorization)
    }

    /// Releases the pieces of [`Self::authorize_release`]. Dice that were shaken or thrown are rolled together.
    pub fn release_hold(&mut self, authorization: &Authorization, hand: u8, release: ReleaseParameters) {
        let actor = authorization.actor();
        let hand_id = HandId { actor, hand };
        let first_new_id = EntityId(self.last_serial + 1);
        let hold = self.end_hold(hand_id);
        // A cup is not thrown: it empties, and returns to where it was picked up.
        if let [cup] = hold.pieces[..]
            && self[cup].data.definition.is_dice_cup
            && (hold.shaken || release.velocity.length() >= MIN_THROW_SPEED || self[cup].pose.up().y < 0.5)
        {
            if self[cup].can_pour() {
                self.pour_cup(actor, cup);
            }
            self.restore_grab_origin(cup);
            if self.get(cup).is_some() {
                self.emit_event(EventName::Dropped, cup, actor, EventPayload::None);
            }
            return;
        }
        let velocity = release.velocity.clamp_length_max(MAX_THROW_SPEED);
        let angular_velocity = release.angular_velocity.clamp_length_max(MAX_THROW_ANGULAR_SPEED);
        let is_placement = velocity.length() < MIN_THROW_SPEED;
        let (dice, others): (Vec<EntityId>, Vec<EntityId>) =
            hold.pieces.iter().partition(|id| self[**id].kind() == PieceKind::Die && (hold.shaken || !is_placement));
        for &id in &dice {
            self.edit_entity(id).held = None;
            self.emit_event(EventName::Dropped, id, actor, EventPayload::None);
            self.launch_with_random_rotation(actor, id, velocity, angular_velocity);
        }
        self.begin_pending_roll(actor, dice);
        // The pieces of a stack or on a board keep their relative positions, so only the first one snaps.
        let mut snap_offset = None;
        for &id in &others {
            let mut pose = self[id].pose;
            pose.position += snap_offset.unwrap_or(Vec3::ZERO);
            self.edit_pose(id).pose = pose;
            let release = ReleaseParameters { velocity, angular_velocity, ..release };
            let mut target = self.find_drop_target(actor, id, release);
            // The earlier pieces may have changed what is beneath this one, which must not reach an unauthorized pile.
            let is_authorized = |receiver: &EntityId| {
                *receiver >= first_new_id || authorization.pieces().iter().any(|piece| piece.id == *receiver)
            };
            target.receiver = target.receiver.filter(is_authorized);
            let final_position = self.drop_piece(authorization, id, release, target, snap_offset.is_none());
            snap_offset.get_or_insert((final_position - pose.position).with_y(0.0));
        }
        self.begin_drop(actor, others);
    }

    /// Returns where the piece `id` would go if `actor` released it with `release`.
    fn find_drop_target(&self, actor: ActorId, id: EntityId, release: ReleaseParameters) -> DropTarget {
        let is_placement = release.velocity.length() < MIN_THROW_SPEED;
        let zone = self
            .find_drop_zone(actor, id, release.drop_mode)
            .filter(|_| is_placement || release.drop_mode == DropMode::OwnHand);
        let in_hand = zone.is_some_and(|zone| self.scene.zones[zone].is_hand());
        let receiver = if is_placement && !in_hand { self.find_receiving_piece(actor, id) } else { None };
        DropTarget { receiver, zone }
    }

    fn find_release_snap_point(&self, actor: ActorId, id: EntityId, release: ReleaseParameters) -> Option<&SnapPoint> {
        let is_placement = release.velocity.length() < MIN_THROW_SPEED;
        is_placement.then(|| self.scene.find_snap_point(self[id].pose.position, self.seat_of(actor)))?
    }

    /// Drops one piece and returns its final position. Only the piece for which `is_lead` is set snaps to a snap point
    /// and logs the move.
    fn drop_piece(
        &mut self,
        authorization: &Authorization,
        id: EntityId,
        release: ReleaseParameters,
        target: DropTarget,
        is_lead: bool,
    ) -> Vec3 {
        let actor = authorization.actor();
        let is_placement = release.velocity.length() < MIN_THROW_SPEED;
        let Entity { pose, held, .. } = self[id];
        let DropTarget { receiver, zone } = target;
        if let Some(zone) = zone.filter(|zone| self.scene.zones[*zone].is_hand()) {
            self.drop_into_hand(actor, id, zone);
            return pose.position;
        }

        let receiver_conceals =
            receiver.is_some_and(|target| matches!(self[target].kind(), PieceKind::Bag | PieceKind::CardHolder));
        if self[id].kind().is_card_or_deck() {
            let zone_face_down = zone.and_then(|zone| self.scene.zones[zone].enter_face_down);
            let is_private = held.is_some_and(|(_, origin)| origin.is_private);
            self.set_face_down(
                id,
                if receiver_conceals && is_private { true } else { zone_face_down.unwrap_or(pose.up().y < 0.0) },
            );
        }
        // A lock keeps a bag where it is, and does not close it to a hand.
        let check_pile = |target: EntityId| match &self[target] {
            bag if bag.kind() == PieceKind::Bag && bag.locked => self.check_pile_limits(id, target),
            _ => self.check_combine(actor, id, target),
        };
        if let Some(pile) = receiver.filter(|target| check_pile(*target).is_ok()) {
            self.emit_event(EventName::Dropped, id, actor, EventPayload::None);
            self.combine_pieces(actor, id, pile, release.drop_mode == DropMode::UnderPile);
            self.emit_event(EventName::Action, id, actor, EventPayload::Action(Action::Combine));
            return pose.position;
        }
        let owner = zone.and_then(|zone| self.scene.zones[zone].owner);
        let arrival_order = self.next_serial();
        // A piece that is played from a hand, or from a seat's own area, loses its owner.
        let is_in_owner_area = |grab_pose: Pose| {
            self.scene
                .zones
                .iter()
                .any(|zone| zone.owner == self[id].owner && zone.footprint.contains(grab_pose.position.xz()))
        };
        let played = held.is_some_and(|(_, origin)| origin.hand_zone.is_some() || is_in_owner_area(origin.pose));
        let entity = self.edit_entity(id);
        entity.held = None;
        entity.shown_to_all = false;
        entity.arrival_order = arrival_order;
        entity.owner = owner.or(entity.owner.filter(|_| !played));
        self.emit_event(EventName::Dropped, id, actor, EventPayload::None);
        let snap = self.find_release_snap_point(actor, id, release).filter(|_| is_lead).cloned();
        if let Some(parent) =
            receiver.filter(|target| self[*target].kind() != PieceKind::Bag && self.can_mount(id, *target))
        {
            self.mount_piece(id, parent);
        } else if zone.is_some_and(|zone| self.arrange_area(zone, id)) {
            self.emit_sound(SoundAction::Place, id, 0.35);
        } else if let Some(snap) = snap {
            let occupants: Vec<EntityId> = authorization.filter_ids(Access::Displace).collect();
            self.displace_occupants(actor, &occupants, snap.position);
            self.snap_piece(id, snap.position, snap.yaw);
            self.emit_sound(SoundAction::Place, id, 0.35);
        } else {
            self.throw_piece(id, release);
        }
        if is_lead {
            self.log_action(actor, if is_placement { "moved" } else { "threw" }, id);
        }
        self[id].pose.position
    }

    fn drop_into_hand(&mut self, actor: ActorId, id: EntityId, zone: usize) {
        if self[id].held.is_none_or(|(_, origin)| origin.hand_zone != Some(zone)) {
            let seat = self.scene.zones[zone].owner.map_or("", Seat::name);
            self.log_action(actor, &format!("gave the {seat} hand"), id);
        }
        self.edit_entity(id).held = None;
        self.put_in_hand(id, zone);
        self.emit_event(EventName::Dropped, id, actor, EventPayload::None);
        self.emit_sound(SoundAction::Place, id, 0.2);
    }

    /// Sets which side of the piece is up, reversing a deck if that changes. The pose is not updated.
    pub(super) fn set_face_down(&mut self, id: EntityId, face_down: bool) {
        if self[id].data.face_down != face_down {
            let entity = self.edit_entity(id);
            entity.data.flip();
            entity.is_face_down_by_rotation = false;
            self.invalidate_peeks(id);
        }
        self.secret_disclosed |= !face_down && !self.is_public(&self[id]);
    }

    fn throw_piece(&mut self, id: EntityId, release: ReleaseParameters) {
        let ReleaseParameters { velocity, angular_velocity, .. } = release;
        let entity = &self[id];
        let mut pose = entity.pose;
        let is_placement = velocity.length() < MIN_THROW_SPEED;
        let tilt = pose.up().y.abs();
        if entity.kind().is_card_or_deck() {
            pose = pose.to_flat(entity.data.face_down);
        } else if is_placement && entity.kind() != PieceKind::Die && tilt > 0.75 {
            // A hand is never quite level, and a piece that was meant to stand should stand.
            pose = pose.to_flat(pose.up().y < 0.0);
        }
        let height = pose.position.y - pose.aabb_half_extents(entity.size()).y - self.scene.surface.height;
        let (velocity, angular_velocity) =
            if velocity.length() < MIN_RELEASE_SPEED { (Vec3::ZERO, Vec3::ZERO) } else { (velocity, angular_velocity) };
        self.set_pose_and_velocity(id, pose, velocity, angular_velocity, Placement::ResolveOverlap);
        if height > 0.03 {
            self.emit_sound(SoundAction::Drop, id, 0.25);
        } else if height < 0.002 {
            self.emit_sound(SoundAction::Place, id, 0.3);
        }
    }

    /// Places the piece upright at `point`, at the multiple of a quarter turn from `yaw` that is nearest to its own
    /// yaw.
    fn snap_piece(&mut self, id: EntityId, point: Vec2, yaw: f32) {
        let pose = self[id].pose;
        self.place_upright(id, point, yaw + ((pose.yaw() - yaw) / FRAC_PI_2).round() * FRAC_PI_2);
    }

    /// Places the piece level on whatever is at `point`. A die is levelled onto its nearest face, and ignores `yaw`.
    pub(super) fn place_upright(&mut self, id: EntityId, point: Vec2, yaw: f32) {
        let entity = &self[id];
        let rotation = match entity.appearance().die() {
            Some(die) => die.level_rotation(entity.pose.rotation),
            None if entity.kind().is_card_or_deck() => flat_rotation(yaw, entity.data.face_down),
            None => flat_rotation(yaw, entity.size().y < entity.size().x && entity.pose.up().y < 0.0),
        };
        let mut pose = Pose::new(vec3(point.x, entity.pose.position.y, point.y), rotation);
        pose.position.y += self.scene.penetration_depth(pose, entity.size());
        self.set_pose_and_stop(id, pose, Placement::SnapToSurface);
    }

    /// Returns the topmost card, deck, bag or holder under `id`, if it can receive `id`.
    fn find_receiving_piece(&self, actor: ActorId, id: EntityId) -> Option<EntityId> {
        let piece = self[id].drop_shape();
        let top = |entity: &&Entity| entity.pose.position.y + entity.size().y / 2.0;
        let point = piece.pose.position.xz();
        let is_under = |other: &&Entity| {
            let kind = other.kind();
            let is_receiver = kind.is_card_or_deck() || matches!(kind, PieceKind::Bag | PieceKind::CardHolder);
            let is_near = || other.pose.position.xz().distance_squared(point) < other.size().xz().length_squared();
            is_receiver && is_near() && other.is_simulated() && other.footprint().contains(point)
        };
        let topmost = self.list_nearby_pieces(point, 0.0).filter(is_under).max_by(|a, b| top(a).total_cmp(&top(b)))?;
        (topmost.drop_shape().can_receive(&piece) && self.check_piece(actor, topmost.id, Access::Receive).is_ok())
            .then_some(topmost.id)
    }

    fn can_mount(&self, id: EntityId, parent: EntityId) -> bool {
        let is_mountable =
            self[id].appearance().visual == Visual::Counter || self[parent].kind() == PieceKind::CardHolder;
        is_mountable && self.children_of(id).is_empty() && self.check_nesting_depth(parent).is_ok()
    }

    /// Attaches a counter to a card, or a card to a holder.
    fn mount_piece(&mut self, id: EntityId, parent: EntityId) {
        let piece = &self[id];
        let base = &self[parent];
        let local = base.pose.inverse_transform_point(piece.pose.position);
        let size = base.size();
        let joint = if base.kind() == PieceKind::CardHolder {
            let depth = self.children_of(parent).len() as f32 * 0.0005;
            let lean = Quat::from_rotation_x(CARD_HOLDER_LEAN_RADIANS) * flat_rotation(0.0, piece.data.face_down);
            Pose::new(vec3(local.x, piece.size().z * 0.45 - size.y * 0.2, depth - 0.016), lean)
        } else {
            let height = (size.y + piece.size().y) / 2.0 * base.pose.up().y.signum();
            Pose::new(local.with_y(height), base.pose.rotation.inverse() * piece.pose.to_flat(false).rotation)
        };
        self.set_parent(id, Some(parent), Some(joint));
        self.emit_sound(SoundAction::Place, id, 0.3);
    }
}
