//! [`Piece`] is one entity as a viewer knows it, with its interpolation state.

use super::interpolation::{PoseInterpolator, PoseSource};
use crate::table::{Appearance, Card, DropShape, EntityId, PieceKind, PieceView, Pose};
use glam::Vec3;
use std::sync::Arc;

/// A piece in a replica. Every frame scans all pieces several times, so the fields that those scans read come first,
/// and `repr(C)` keeps that order.
#[repr(C)]
pub struct Piece {
    /// The pose at which it is drawn in this frame.
    pub render_pose: Pose,
    size: Vec3,
    bounding_radius: f32,
    pub id: EntityId,
    pub(super) kind: PieceKind,
    pub appearance: Arc<Appearance>,
    /// The latest pose from the host.
    pub host_pose: Pose,
    pub view: PieceView,
    /// The local time at which it was last pressed or shuffled.
    pub animation_start_time: f64,
    /// The host time of `host_pose`.
    pub(super) host_pose_time: f64,
    /// The target that a hold prediction or a card fan has set for this frame, in place of the host's pose.
    pub(super) pose_override: Option<(PoseSource, Pose)>,
    pub(super) interpolator: PoseInterpolator,
}

impl Piece {
    pub(super) fn new(id: EntityId, appearance: Arc<Appearance>, view: PieceView, pose: Pose) -> Self {
        let size = appearance.size_for_count(view.item_count);
        let kind = appearance.kind;
        Self {
            id,
            appearance,
            view,
            host_pose: pose,
            render_pose: pose,
            size,
            bounding_radius: size.length() / 2.0,
            kind,
            animation_start_time: f64::MIN,
            host_pose_time: 0.0,
            pose_override: None,
            interpolator: PoseInterpolator::new(pose),
        }
    }

    pub(super) fn set_pose_override(&mut self, source: PoseSource, pose: Pose) {
        self.pose_override = Some((source, pose));
    }

    /// Moves `render_pose` to `target`, smoothing any discontinuity.
    pub(super) fn move_render_pose(&mut self, source: PoseSource, target: Pose, now: f64) {
        self.render_pose = self.interpolator.smooth_pose(source, target, self.appearance.size, now);
    }

    /// Recomputes the cached kind and size. Call it after changing `appearance` or `view`.
    pub(super) fn update_bounds(&mut self) {
        self.kind = self.appearance.kind;
        self.size = self.appearance.size_for_count(self.view.item_count);
        self.bounding_radius = self.size.length() / 2.0;
    }

    pub fn kind(&self) -> PieceKind {
        self.kind
    }

    pub fn size(&self) -> Vec3 {
        self.size
    }

    /// Returns true if its bounding sphere is within `distance` of `point`.
    pub fn is_near(&self, point: Vec3, distance: f32) -> bool {
        self.render_pose.position.distance_squared(point) <= (distance + self.bounding_radius).powi(2)
    }

    pub fn name(&self) -> Arc<str> {
        self.view.name.clone().unwrap_or_else(|| self.id.to_default_name(self.kind()))
    }

    /// Its shape at `render_pose`, for testing where it can be dropped.
    pub fn outline(&self) -> DropShape<'_> {
        DropShape { appearance: &self.appearance, pose: self.render_pose, size: self.size() }
    }

    /// The card whose face it shows: itself, or a deck's top card.
    pub fn face_card(&self) -> Option<&Card> {
        let top_item = self.view.items.first().filter(|_| self.kind() == PieceKind::Deck && !self.view.face_down);
        self.view.card.as_deref().or(top_item.map(|item| &*item.card))
    }

    /// The center of the top of its axis-aligned bounding box.
    pub fn top_center(&self) -> Vec3 {
        self.render_pose.position + Vec3::Y * self.render_pose.aabb_half_extents(self.size()).y
    }
}
