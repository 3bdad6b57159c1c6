//! [`Body`], the simulated state of one piece or of one merged stack of discs, and its [`Motion`].

use super::collision::{Bounds, Collider, Shape};
use super::piece_shapes::Material;
use crate::table::{ActorId, EntityId, Footprint, GRAVITY, HandId, PieceKind, Pose};
use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A};
use smallvec::SmallVec;
use std::sync::Arc;

/// Bodies that are nearer than this touch.
pub(super) const TOUCH_DISTANCE_METERS: f32 = 0.0005;
/// A contact supports a body if the Y component of its normal exceeds this.
pub(super) const MIN_SUPPORT_NORMAL_Y: f32 = 0.3;
/// The values of [`Collider::step_height`]: for most bodies, and for level cards and triangle meshes.
pub(super) const SEAM_STEP_HEIGHT_METERS: f32 = 0.00015;
const SURFACE_STEP_HEIGHT_METERS: f32 = 0.0008;

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Motion {
    /// The contact solver.
    Dynamic,
    /// `layers`: the body is a level card or deck. To the solver it is immovable.
    Layered,
    /// Nothing: the body is locked, or is part of the table.
    Fixed,
    /// The piece `root`, to which it is jointed.
    Attached { root: EntityId },
    /// The hand that holds it, or holds the piece to which it is jointed.
    Held(HandId),
}

/// One piece of a body.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub id: EntityId,
    /// Relative to the body's centre of mass.
    pub offset: Pose,
}

/// What a body touched at the end of the latest tick.
#[derive(Clone, Copy, Default)]
pub(super) struct ContactSummary {
    pub is_touching: bool,
    pub is_touching_held: bool,
    /// It stands on at least three points of one body, or of the table.
    pub is_face_supported: bool,
    pub is_flat_on_table: bool,
    /// The greatest depth of another body inside it, among those that are still and not above it.
    pub penetration: f32,
    /// The sum of the normals that point into it.
    pub normal_sum: Vec3A,
}

/// The state of one period of motion, from waking to sleep.
#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    /// The body has stayed at this position and rotation for `still_seconds`.
    pub still_position: Vec3A,
    pub still_rotation: Quat,
    pub still_seconds: f32,
    /// Seconds since the first contact, or 0 before it. Damping increases with it.
    pub landed_seconds: f32,
    /// The height of the body when `landed_seconds` was last restarted or limited.
    pub landed_height: f32,
    pub airborne_seconds: f32,
    pub sound_cooldown_seconds: f32,
    pub merge_cooldown_seconds: f32,
    /// The local direction that pointed down when the motion began.
    pub initial_down: Vec3,
    /// The die has tumbled, or must not count as tumbling.
    pub is_tumble_decided: bool,
    /// Unlike the rest, these persist through sleep, so that bodies cannot keep waking each other.
    pub nudge_count: u8,
    pub extraction_count: u8,
}

/// The motion of a body over some time.
#[derive(Clone, Copy)]
pub(super) struct Travel {
    pub displacement: Vec3A,
    /// An upper bound on how much farther than `displacement` any point moves.
    pub deviation: f32,
    /// An upper bound on how far any point moves.
    pub max_distance: f32,
}

impl Travel {
    pub(super) const ZERO: Self = Self { displacement: Vec3A::ZERO, deviation: 0.0, max_distance: 0.0 };

    #[inline]
    pub(super) fn new(displacement: Vec3A, deviation: f32) -> Self {
        Self { displacement, deviation, max_distance: displacement.length() + deviation }
    }
}

pub(super) struct Body {
    /// Of the centre of mass. Its rotation equals `rotation`.
    pub transform: Affine3A,
    pub rotation: Quat,
    pub velocity: Vec3A,
    pub angular_velocity: Vec3A,
    /// Along the world's axes.
    pub inverse_inertia: Mat3A,
    pub inverse_mass: f32,
    pub shape: Arc<Shape>,
    pub material: Material,
    pub motion: Motion,
    /// The body's index in the world's list of awake bodies.
    pub awake_slot: Option<usize>,
    /// Unlike an index, this is never reused. It is 0 after the body's removal.
    pub serial: u64,
    /// Bottom first. Empty for a part of the table.
    pub members: SmallVec<Member, 1>,
    pub kind: PieceKind,
    /// The body may merge into a stack.
    pub is_disc: bool,
    pub is_mesh: bool,
    /// The actor whose action set the body in motion.
    pub cause: ActorId,
    pub activity: Activity,
    pub contacts: ContactSummary,
    /// The velocity and the angular speed before the latest tick.
    pub initial_velocity: Vec3A,
    pub initial_angular_speed: f32,
    /// The motion of the previous substep, and the predicted motion of the current one.
    pub previous_travel: Travel,
    pub next_travel: Travel,
    /// The body's bounds in the broad phase are valid while its centre of mass stays in these.
    pub center_bounds: Bounds,
    /// The latest tick in which the body's pairs were found, and the latest before which it was teleported.
    pub paired_tick: u64,
    pub teleported_tick: u64,
    /// Identifies the island that the body is in during a tick.
    pub island: usize,
}

impl Body {
    /// Creates a sleeping body with no members. `pose` is that of the origin of `shape`.
    pub(super) fn new(shape: Arc<Shape>, pose: Pose, material: Material, motion: Motion) -> Self {
        let inverse_mass = (shape.volume() * material.density).recip();
        let position = pose.transform_point(shape.center_of_mass.into()).into();
        let mut body = Self {
            transform: Affine3A::IDENTITY,
            rotation: Quat::IDENTITY,
            velocity: Vec3A::ZERO,
            angular_velocity: Vec3A::ZERO,
            inverse_inertia: shape.inverse_inertia * inverse_mass,
            inverse_mass,
            shape,
            material,
            motion,
            awake_slot: None,
            serial: 0,
            members: SmallVec::new(),
            kind: PieceKind::Board,
            is_disc: false,
            is_mesh: false,
            cause: ActorId::HOST,
            activity: Activity::default(),
            contacts: ContactSummary::default(),
            initial_velocity: Vec3A::ZERO,
            initial_angular_speed: 0.0,
            previous_travel: Travel::ZERO,
            next_travel: Travel::ZERO,
            center_bounds: Bounds::EMPTY,
            paired_tick: 0,
            teleported_tick: 0,
            island: 0,
        };
        body.set_transform(position, pose.rotation.normalize());
        body
    }

    /// Returns the bottom piece. The body must not be part of the table.
    pub(super) fn id(&self) -> EntityId {
        self.members[0].id
    }

    #[inline]
    pub(super) fn position(&self) -> Vec3A {
        self.transform.translation
    }

    /// Returns the pose of the centre of mass.
    pub(super) fn pose(&self) -> Pose {
        Pose::new(self.position().into(), self.rotation)
    }

    #[inline]
    pub(super) fn set_transform(&mut self, position: Vec3A, rotation: Quat) {
        let matrix3 = Mat3A::from_quat(rotation);
        self.rotation = rotation;
        self.transform = Affine3A { matrix3, translation: position };
        if !self.shape.is_isotropic {
            self.inverse_inertia = matrix3 * (self.shape.inverse_inertia * self.inverse_mass) * matrix3.transpose();
        }
    }

    /// Returns the pose of the centre of mass at which the bottom piece has `piece_pose`.
    pub(super) fn to_body_pose(&self, piece_pose: Pose) -> Pose {
        piece_pose * self.members[0].offset.inverse()
    }

    #[inline]
    pub(super) fn compute_bounds(&self) -> Bounds {
        self.shape.bounds.transform(&self.transform).intersection(self.compute_sphere_bounds())
    }

    /// Returns the bounds of the body at any rotation.
    #[inline]
    pub(super) fn compute_sphere_bounds(&self) -> Bounds {
        Bounds::from_point(self.position()).expand(self.shape.radius)
    }

    pub(super) fn compute_footprint(&self) -> Footprint {
        Footprint::from_pose(self.pose(), (self.shape.bounds.half_extents() * 2.0).into())
    }

    #[inline]
    pub(super) fn to_collider(&self) -> Collider<'_> {
        let is_surface = self.is_mesh || self.is_layer();
        let step_height = match self.kind {
            _ if is_surface => SURFACE_STEP_HEIGHT_METERS,
            PieceKind::Die => 0.0,
            _ => SEAM_STEP_HEIGHT_METERS,
        };
        Collider { shape: &self.shape, transform: self.transform, step_height }
    }

    /// Returns an upper bound on the speed of any point, in m/s.
    #[inline]
    pub(super) fn compute_max_speed(&self) -> f32 {
        self.velocity.length() + self.angular_velocity.length() * self.shape.radius
    }

    /// Returns the motion of the next `seconds`, in which the body may also fall.
    #[inline]
    pub(super) fn predict_travel(&self, seconds: f32) -> Travel {
        let deviation = (self.angular_velocity.length() * self.shape.radius + GRAVITY * seconds) * seconds;
        Travel::new(self.velocity * seconds, deviation)
    }

    /// Returns an upper bound on the distance of any point from where it would be at `position` and `rotation`.
    pub(super) fn measure_displacement(&self, position: Vec3A, rotation: Quat) -> f32 {
        let half_angle_sine = (self.rotation * rotation.inverse()).xyz().length();
        self.position().distance(position) + 2.0 * half_angle_sine * self.shape.radius
    }

    #[inline]
    pub(super) fn is_awake(&self) -> bool {
        self.awake_slot.is_some()
    }

    /// Returns true if the contact solver moves the body in this tick.
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.is_awake() && matches!(self.motion, Motion::Dynamic)
    }

    /// Returns true if gravity acts on the body.
    pub(super) fn is_loose(&self) -> bool {
        matches!(self.motion, Motion::Dynamic | Motion::Layered)
    }

    /// Returns true for a die that lay flat on the table's plane at the end of its latest tick.
    pub(super) fn is_die_on_table(&self) -> bool {
        self.kind == PieceKind::Die && self.contacts.is_flat_on_table
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.motion, Motion::Held(_))
    }

    /// Returns true if the sine of the body's tilt is at most `max_sine`. It may be upside down.
    pub(super) fn is_level(&self, max_sine: f32) -> bool {
        self.transform.matrix3.y_axis.with_y(0.0).length_squared() <= max_sine * max_sine
    }

    /// Returns true for a level card or deck that the solver does not move.
    #[inline]
    pub(super) fn is_layer(&self) -> bool {
        match self.motion {
            Motion::Layered => true,
            Motion::Fixed => self.kind.is_card_or_deck() && self.is_level(1e-3),
            _ => false,
        }
    }

    /// Returns true if the body is jointed to `other`, so that they do not collide.
    pub(super) fn is_attached_to(&self, other: &Self) -> bool {
        matches!(self.motion, Motion::Attached { root } if other.members.iter().any(|member| member.id == root))
    }

    /// Starts the period for which the body has been still.
    pub(super) fn restart_still_period(&mut self) {
        self.activity.still_position = self.position();
        self.activity.still_rotation = self.rotation;
        self.activity.still_seconds = 0.0;
    }

    pub(super) fn stop(&mut self) {
        self.velocity = Vec3A::ZERO;
        self.angular_velocity = Vec3A::ZERO;
    }
}
