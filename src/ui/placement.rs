//! [`Viewer`]: the player's viewpoint in a frame, which places panels relative to the head, a piece or the seat.
//!
//! A *stored* anchor lasts between frames. It is in stage space in a headset, so that the panel stays fixed in the
//! room, and in head space on a flat screen, so that it stays fixed in the window. [`Viewer::anchor_to_table`] converts
//! it to table space for drawing.

use super::panel::{Anchor, CURVE_RADIUS, PANEL_DISTANCE_METERS};
use crate::input::TableTransform;
use crate::replica::Replica;
use crate::table::{PieceKind, Pose};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

/// The distance from the camera to the panels of a flat screen.
const SCREEN_DISTANCE_METERS: f32 = 0.3;
const SCREEN_METERS_PER_UNIT: f32 = 0.0005;
/// Half the size, in panel units, of the area of a flat screen that a panel must stay within.
const SCREEN_HALF_EXTENTS: Vec2 = vec2(420.0, 300.0);
/// The nominal position of a seated player's eyes relative to their edge of the table, in metres.
const SEATED_EYE_OFFSET: Vec3 = vec3(0.0, 0.48, 0.25);
/// Half the width of the widest fan of cards, and the height of its centre above the table, without the cards' size.
const FAN_HALF_WIDTH_METERS: f32 = 0.18;
const FAN_HEIGHT_METERS: f32 = 0.075;
/// The space between the hand of cards and a panel, in panel units.
const HAND_MARGIN: f32 = 10.0;

/// The viewpoint and the display settings of the current frame.
#[derive(Clone, Copy, Default)]
pub struct Viewer {
    /// In table space.
    pub head: Pose,
    pub table_transform: TableTransform,
    /// The frame time in seconds.
    pub now: f64,
    /// The frame is shown in a window and not in a headset.
    pub is_flat_screen: bool,
    /// Mirrors the panels that are placed around the seat.
    pub is_left_handed: bool,
}

impl Viewer {
    /// Converts a stored anchor to table space.
    pub(super) fn anchor_to_table(&self, stored: Anchor) -> Anchor {
        if self.is_flat_screen {
            return Anchor { pose: self.head * stored.pose, ..stored };
        }
        Anchor {
            pose: self.table_transform.pose_to_table(stored.pose),
            meters_per_unit: stored.meters_per_unit / self.table_transform.scale,
        }
    }

    /// Converts an anchor from table space to stage space.
    fn anchor_to_stage(&self, Anchor { pose, meters_per_unit }: Anchor) -> Anchor {
        let TableTransform { pose: table_pose, scale } = self.table_transform;
        Anchor {
            pose: table_pose * Pose::new(pose.position * scale, pose.rotation),
            meters_per_unit: meters_per_unit * scale,
        }
    }

    /// Returns a stored anchor at arm's length in the gaze direction, moved by `offset` units. A headset ignores X.
    pub(super) fn place_in_front(&self, offset: Vec2) -> Anchor {
        if self.is_flat_screen {
            let pose = Pose::from_position(vec3(0.0, 0.0, -SCREEN_DISTANCE_METERS));
            return Anchor { pose, meters_per_unit: SCREEN_METERS_PER_UNIT }.translate(offset);
        }
        let pitch = (self.head.rotation * Vec3::NEG_Z).y.asin().clamp(-0.5, 0.1);
        let gaze = self.head.to_flat(false).rotation * Quat::from_rotation_x(pitch) * Vec3::NEG_Z;
        let position = self.head.position + gaze * PANEL_DISTANCE_METERS / self.table_transform.scale;
        self.anchor_to_stage(Anchor::facing(position, self.head.position, 0.0)).orbit_vertically(offset.y)
    }

    /// Moves `anchor` up by `distance` units, keeping it facing the player.
    pub(super) fn raise_anchor(&self, anchor: Anchor, distance: f32) -> Anchor {
        if self.is_flat_screen { anchor.translate(Vec2::Y * distance) } else { anchor.orbit_vertically(distance) }
    }

    /// Returns a stored anchor for a panel of `size` above the table-space `point`, or beside it on a flat screen.
    pub(super) fn place_above(&self, point: Vec3, size: Vec2) -> Anchor {
        if self.is_flat_screen {
            let offset = self.project_point(self.head, point) + vec2(size.x / 2.0 + 30.0, 0.0);
            let max_offset = (SCREEN_HALF_EXTENTS - size / 2.0).max(Vec2::ZERO);
            return self.place_in_front(offset.clamp(-max_offset, max_offset));
        }
        let head = self.head.position;
        let min_distance = PANEL_DISTANCE_METERS * 0.8 / self.table_transform.scale;
        let above = Anchor::facing(point, head, min_distance).translate(Vec2::Y * (size.y / 2.0 + 12.0));
        // The panel is slightly closer than the piece, so that a finger reaches it without passing through pieces.
        let center = above.pose.position.lerp(head, 0.15);
        self.anchor_to_stage(Anchor::facing(center, head, min_distance))
    }

    /// Returns the position of the table-space `point` as seen from `eyes`, in panel units from the centre of the view.
    fn project_point(&self, eyes: Pose, point: Vec3) -> Vec2 {
        let local = eyes.inverse_transform_point(point);
        if self.is_flat_screen {
            return local.truncate() * SCREEN_DISTANCE_METERS / -local.z.min(-0.01) / SCREEN_METERS_PER_UNIT;
        }
        vec2(local.x.atan2(-local.z), local.y.atan2(local.xz().length())) * CURVE_RADIUS
    }

    /// Returns how far a panel of `size` at the table-space `anchor` must move to uncover the cards in the player's hand
    /// zone: either sideways by X or up by Y, in panel units. Returns `None` if it does not cover them.
    pub(super) fn measure_hand_overlap(&self, replica: &Replica, anchor: Anchor, size: Vec2) -> Option<Vec2> {
        let scene = replica.scene()?;
        let seat = replica.seat()?;
        let seat_pose = scene.find_seat(seat)?.pose(scene.surface.height);
        let footprint = scene.find_hand_zone(seat)?.1.footprint;
        let seated_eyes = seat_pose * Pose::from_position(SEATED_EYE_OFFSET / self.table_transform.scale);
        let eyes = if self.is_flat_screen { self.head } else { seated_eyes };

        let mut min = Vec2::MAX;
        let mut max = Vec2::MIN;
        let mut include_outline = |pose: Pose, outline: [Vec3; 4]| {
            for point in outline.map(|point| self.project_point(eyes, pose.transform_point(point))) {
                min = min.min(point - HAND_MARGIN);
                max = max.max(point + HAND_MARGIN);
            }
        };
        let card_sizes = replica.local_hand_cards().filter_map(|id| Some(replica.piece(id)?.size()));
        if let Some(card_size) = card_sizes.reduce(Vec3::max) {
            let card_radius = card_size.length() / 2.0;
            let half_width = FAN_HALF_WIDTH_METERS + card_radius;
            let top = vec3(0.0, 0.75, -0.66) * card_radius;
            let center = vec3(footprint.center.x, scene.surface.height + FAN_HEIGHT_METERS, footprint.center.y);
            include_outline(
                Pose::new(center, seat_pose.rotation),
                [top, -top, Vec3::X * half_width, Vec3::NEG_X * half_width],
            );
        } else {
            // A script may lay the player's cards in the zone without putting them in the hand.
            let cards = replica.pieces().filter(|piece| piece.kind() == PieceKind::Card && piece.view.held.is_none());
            for card in cards.filter(|card| footprint.contains(card.host_pose.position.xz())) {
                let corner = card.size() / 2.0;
                let mirrored = corner.with_x(-corner.x);
                include_outline(card.host_pose, [corner, -corner, mirrored, -mirrored]);
            }
        }
        if min.x > max.x {
            return None;
        }

        let panel_center = self.project_point(eyes, anchor.pose.position);
        // Away from the horizon, a panel in a headset spans a wider angle of yaw.
        let steepest_pitch = (panel_center.y.abs() + size.y / 2.0) / CURVE_RADIUS;
        let stretch = if self.is_flat_screen { 1.0 } else { steepest_pitch.cos().max(0.3).recip() };
        let half_size = size * vec2(stretch, 1.0) / 2.0;
        let to_max = max - (panel_center - half_size);
        let to_min = min - (panel_center + half_size);
        if to_max.min_element() <= 0.0 || to_min.max_element() >= 0.0 {
            return None;
        }
        // On a flat screen, a panel stays in the window even if the camera has moved the fan to the top of it.
        let max_lift =
            if self.is_flat_screen { SCREEN_HALF_EXTENTS.y - panel_center.y - half_size.y } else { f32::MAX };
        Some(vec2(if to_max.x < -to_min.x { to_max.x } else { to_min.x }, to_max.y.min(max_lift).max(0.0)))
    }

    /// Moves the table-space `anchor` right by `distance` units, keeping it facing the player.
    pub(super) fn move_anchor_sideways(&self, anchor: Anchor, distance: f32) -> Anchor {
        if self.is_flat_screen {
            return anchor.translate(Vec2::X * distance);
        }
        let eyes = anchor.pose.transform_point(Vec3::Z * CURVE_RADIUS * anchor.meters_per_unit);
        let orbit = Pose::new(eyes, Quat::from_rotation_y(-distance / CURVE_RADIUS)) * Pose::from_position(-eyes);
        Anchor { pose: orbit * anchor.pose, ..anchor }
    }

    /// Returns a table-space anchor that is fixed to the player's seat, or to the first seat for a spectator.
    ///
    /// `bearing` is the yaw and pitch in radians and the distance in metres from the nominal eye position. On a flat
    /// screen, or if there is no seat, the anchor is `screen_offset` units from the center of the view instead.
    pub(super) fn compute_seat_anchor(&self, replica: &Replica, bearing: Vec3, screen_offset: Vec2) -> Anchor {
        let seat_pose = replica.scene().filter(|_| !self.is_flat_screen).and_then(|scene| {
            let seat_position = replica.seat().and_then(|seat| scene.find_seat(seat)).or(scene.seats.first())?;
            Some(seat_position.pose(scene.surface.height))
        });
        let Some(seat_pose) = seat_pose else {
            return self.anchor_to_table(self.place_in_front(screen_offset));
        };
        let eyes = seat_pose.transform_point(SEATED_EYE_OFFSET / self.table_transform.scale);
        let yaw = if self.is_left_handed { -bearing.x } else { bearing.x };
        let direction =
            seat_pose.rotation * Quat::from_rotation_y(yaw) * Quat::from_rotation_x(bearing.y) * Vec3::NEG_Z;
        Anchor::facing(eyes + direction * bearing.z / self.table_transform.scale, eyes, 0.0)
    }
}
