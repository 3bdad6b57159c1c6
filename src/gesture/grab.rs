//! A [`Grab`] lasts from when a hand takes pieces until it releases them. `HandGestures` calls
//! [`Grab::update_held_state`] and [`Grab::follow_hand`] every frame, and [`Grab::release`] at the end.

use super::context::HandContext;
use super::pose_history::PoseHistory;
use super::pose_sample::Velocity;
use super::shake::ShakeDetector;
use crate::input::{HandState, InputSource};
use crate::protocol::Intent;
use crate::replica::{Piece, Ray};
use crate::table::{DropMode, MIN_THROW_SPEED, PieceKind, Pose, ReleaseParameters};
use glam::{Quat, Vec3, Vec3Swizzles};

/// A piece that is more than this many stage metres from the fingers moves to `PULLED_PIECE_DISTANCE` in front of them.
const MAX_GRAB_GAP: f32 = 0.03;
const PULLED_PIECE_DISTANCE: f32 = 0.012;
/// The farthest that the stick can push a held piece, in metres.
const MAX_PUSH_DISTANCE: f32 = 3.0;
/// The mouse holds pieces this many metres above what is beneath them.
const MOUSE_HOVER_HEIGHT: f32 = 0.02;
/// The fraction of its height error that the mouse's piece corrects each second.
const MOUSE_HEIGHT_RATE: f32 = 18.0;
/// The mouse keeps pieces this many metres inside the table's edge.
const MOUSE_EDGE_MARGIN: f32 = 0.02;
/// A piece from a panel ignores button releases for this long, so that the click on the panel does not drop it.
const UI_GRAB_GRACE_SECONDS: f64 = 0.4;
/// The longest lever, in metres, through which the wrist's rotation adds to a throw.
const MAX_THROW_LEVER: f32 = 0.15;
/// A piece that is released below the center of a pile goes under it, if the pile is thicker than this many metres.
const MIN_PILE_THICKNESS: f32 = 0.006;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GrabMode {
    Single,
    Group,
    /// A panel put the piece in the hand. It stays until a grab button is next released.
    FromUi {
        start_time: f64,
    },
}

pub(super) struct Grab {
    pub mode: GrabMode,
    /// The lead piece's pose relative to the grasp.
    offset: Pose,
    /// A tracked hand's fingers move as they open, so its grasp is fixed relative to the wrist.
    wrist_relative_grasp: Option<Pose>,
    /// The lead piece's last pose, in table space.
    pose: Pose,
    pub shake_detector: ShakeDetector,
    /// A grab button was down in the previous frame.
    was_down: bool,
    pub is_touching_table: bool,
}

/// Finds the point of the table, or of an unheld piece, that is under the mouse.
fn find_point_under_mouse(context: &HandContext) -> Option<Vec3> {
    let ray = Ray::from_pose(context.hand_state.aim);
    let surface = context.replica.scene()?.surface;
    let hit = context.replica.cast_ray(ray, 0.0, |piece| context.is_unheld(piece));
    let distance = hit.map(|(_, distance)| distance).or(ray.intersect_horizontal_plane(surface.height))?;
    let point = ray.point_at(distance);
    let clamped = surface.clamp_point(point.xz(), MOUSE_EDGE_MARGIN);
    Some(Vec3::new(clamped.x, point.y, clamped.y))
}

/// Returns the grasp relative to the wrist, for a tracked hand only.
fn compute_wrist_relative_grasp(state: &HandState) -> Option<Pose> {
    (state.source == InputSource::HandTracking).then(|| state.wrist.inverse() * state.grasp)
}

/// Chooses where the held pieces go when they are released at `velocity`.
fn choose_drop_mode(context: &HandContext, velocity: Vec3) -> DropMode {
    let lead = context.lead_piece();
    let is_card_near_fan = |piece: &Piece| {
        piece.kind() == PieceKind::Card && context.replica.is_near_local_fan(piece.render_pose.position)
    };
    let is_beneath_pile = |piece: &Piece| {
        context.replica.find_drop_target(piece).is_some_and(|pile| {
            pile.size().y > MIN_PILE_THICKNESS && piece.render_pose.position.y < pile.render_pose.position.y
        })
    };
    if lead.is_some_and(is_card_near_fan) && velocity.length() < MIN_THROW_SPEED {
        DropMode::OwnHand
    } else if context.hand_state.main_menu.is_down || lead.is_some_and(is_beneath_pile) {
        DropMode::UnderPile
    } else {
        DropMode::Table
    }
}

impl Grab {
    /// `gap` is the distance from the fingers to the piece at `piece_pose`, in stage metres.
    pub(super) fn new(mode: GrabMode, state: &HandState, piece_pose: Pose, gap: f32) -> Self {
        let position = if gap > MAX_GRAB_GAP {
            state.grasp.transform_point(Vec3::NEG_Z * PULLED_PIECE_DISTANCE)
        } else {
            piece_pose.position
        };
        Self {
            mode,
            offset: state.grasp.inverse() * Pose::new(position, piece_pose.rotation),
            wrist_relative_grasp: compute_wrist_relative_grasp(state),
            pose: piece_pose,
            shake_detector: ShakeDetector::default(),
            was_down: true,
            is_touching_table: false,
        }
    }

    /// Continues after a loss of tracking or a change of device.
    pub(super) fn resume(&mut self, state: &HandState) {
        self.wrist_relative_grasp =
            compute_wrist_relative_grasp(state).map(|grasp| self.wrist_relative_grasp.unwrap_or(grasp));
        self.shake_detector.discard_stroke();
    }

    /// Records the buttons at `time`. Returns false once the player has released the grab.
    pub(super) fn update_held_state(&mut self, state: &HandState, time: f64) -> bool {
        let is_down = state.grab_single.is_down || state.grab_group.is_down;
        let was_down = std::mem::replace(&mut self.was_down, is_down);
        match self.mode {
            GrabMode::FromUi { start_time } => is_down || !was_down || time - start_time < UI_GRAB_GRACE_SECONDS,
            _ if state.source != InputSource::Controller => is_down,
            GrabMode::Single => state.grab_single.is_down,
            GrabMode::Group => state.grab_group.is_down,
        }
    }

    /// Moves the pieces with the hand. Returns true if the hand has just completed a stroke of a shake.
    pub(super) fn follow_hand(&mut self, context: &mut HandContext, dt: f32) -> bool {
        let state = context.hand_state;
        let hand = context.hand;
        let rotation = Quat::from_rotation_y(state.hold_adjustment.x);
        if state.source == InputSource::Mouse {
            let Some(point) = find_point_under_mouse(context) else { return false };
            self.hover_over_point(point, context.lead_piece(), rotation, dt);
        } else {
            self.follow_grasp(&state, rotation);
        }
        context.send_intent(Intent::MoveHand { hand, pose: self.pose });
        let Some(shaking) = self.shake_detector.update(context.time, state.stage_pose.position) else { return false };
        context.send_intent(Intent::Shake { hand, shaking });
        shaking
    }

    /// Moves the mouse's piece above `point`, smoothing its height. It keeps its orientation apart from `rotation`,
    /// except that a card or a deck is levelled.
    fn hover_over_point(&mut self, point: Vec3, lead: Option<&Piece>, rotation: Quat, dt: f32) {
        let clearance =
            MOUSE_HOVER_HEIGHT + lead.map_or(0.0, |piece| piece.render_pose.aabb_half_extents(piece.size()).y);
        let height =
            self.pose.position.y + (point.y + clearance - self.pose.position.y) * (dt * MOUSE_HEIGHT_RATE).min(1.0);
        let pose = if lead.is_some_and(|piece| piece.kind().is_card_or_deck()) {
            self.pose.to_flat(self.pose.up().y < 0.0)
        } else {
            self.pose
        };
        self.pose = Pose::new(point.with_y(height), (rotation * pose.rotation).normalize());
    }

    /// Moves the piece rigidly with the grasp, after applying `rotation` in table space and the stick's push.
    fn follow_grasp(&mut self, state: &HandState, rotation: Quat) {
        let grasp = self.wrist_relative_grasp.map_or(state.grasp, |grasp| state.wrist * grasp);
        self.offset.rotation =
            (grasp.rotation.inverse() * rotation * grasp.rotation * self.offset.rotation).normalize();
        if state.hold_adjustment.y != 0.0 {
            self.offset.position.z = (self.offset.position.z - state.hold_adjustment.y).clamp(-MAX_PUSH_DISTANCE, 0.0);
        }
        self.pose = grasp * self.offset;
    }

    /// Sends the release, with a velocity that is estimated from `palm_history`.
    pub(super) fn release(&self, context: &mut HandContext, palm_history: &PoseHistory) {
        let transform = context.table_transform;
        let stage_position = transform.point_to_stage(self.pose.position);
        let lever =
            context.hand_state.stage_pose.inverse_transform_point(stage_position).clamp_length_max(MAX_THROW_LEVER);
        let Velocity { linear, angular } = palm_history.estimate_release_velocity(lever);
        let mut velocity = transform.vector_to_table(linear);
        if linear.length() < MIN_THROW_SPEED {
            // A table that is scaled down must not magnify a slow release into a throw.
            velocity = velocity.clamp_length_max(linear.length());
        }
        let parameters = ReleaseParameters {
            velocity,
            angular_velocity: transform.pose.rotation.inverse() * angular,
            drop_mode: choose_drop_mode(context, velocity),
        };
        context.send_intent(Intent::Release { hand: context.hand, parameters });
    }
}
