//! [`ContactPair`], the contact constraints between two bodies.
//!
//! In each substep the solver calls `update`, `warm_start`, `solve` with a soft bias that pushes overlapping bodies
//! apart, `advance`, and `solve` again without the bias, so that the push adds no energy. A contact that is not yet
//! closed limits the speed of approach to what closes it, so nothing tunnels.

use super::body::{Body, TOUCH_DISTANCE_METERS, Travel};
use super::collision::{MAX_CONTACT_COUNT, Range, Separation};
use super::world::World;
use crate::table::GRAVITY;
use arrayvec::ArrayVec;
use glam::{Mat3A, Vec3A};

/// The contacts are found again once the bodies have moved this far.
const REFRESH_DISTANCE_METERS: f32 = TOUCH_DISTANCE_METERS / 2.0;
/// Contacts that were found within a margin stay valid for as much farther, up to this distance.
const MAX_EXTRA_CLEARANCE_METERS: f32 = 0.0006;
/// The natural frequency of a contact in radians per substep, and its damping ratio.
const CONTACT_FREQUENCY: f32 = 1.6;
const CONTACT_DAMPING_RATIO: f32 = 3.0;
const STIFFNESS: f32 = CONTACT_FREQUENCY * (2.0 * CONTACT_DAMPING_RATIO + CONTACT_FREQUENCY);
/// The fraction of an overlap that one substep removes.
const BIAS_FRACTION: f32 = CONTACT_FREQUENCY / (2.0 * CONTACT_DAMPING_RATIO + CONTACT_FREQUENCY);
/// In m/s.
const MAX_SEPARATION_SPEED: f32 = 0.25;
const MIN_BOUNCE_SPEED: f32 = 0.4;
/// A pair's points are solved again while one changes its speed by more than this, in m/s.
const MAX_RESIDUAL_SPEED: f32 = 0.03;
const MAX_PAIR_ITERATIONS: usize = 4;
/// A body carries a heavier one as if that were at most this many times its own mass. Iteration cannot converge for a
/// board on a cube, where the true ratio is 3,000.
const MAX_LOAD_RATIO: f32 = 2.0;
/// Tumbling dice whose angular velocities differ by more than this, in rad/s, collide approximately.
const MIN_TUMBLING_SPEED: f32 = 5.0;
/// Bodies of more than this mass, in kg, do not bounce.
const MAX_BOUNCING_MASS: f32 = 0.1;

/// How an island divides a tick.
#[derive(Clone, Copy)]
pub(super) struct Substeps {
    pub count: usize,
    pub seconds: f32,
    /// Multiplies the stiffness of the contacts.
    pub stiffness_factor: f32,
}

/// What a new contact inherits from the nearest one that it replaces.
struct ContactLoad {
    anchor: Vec3A,
    normal: Vec3A,
    friction_impulse: Vec3A,
    normal_impulse: f32,
    warm_impulse: f32,
}

#[derive(Clone, Copy)]
pub(super) struct ContactPoint {
    /// Relative to each body's centre of mass.
    anchors: [Vec3A; 2],
    /// From the first body towards the second.
    pub normal: Vec3A,
    /// The change of the relative velocity across the normal, for a unit impulse along it.
    slip_response: Vec3A,
    friction_impulse: Vec3A,
    pub distance: f32,
    normal_mass: f32,
    tangent_mass: f32,
    pub normal_impulse: f32,
    /// The impulse with which the previous substep started.
    warm_impulse: f32,
    /// The speed at which the bodies separate if they meet in this substep.
    bounce_speed: f32,
}

/// The velocities and the inverse mass of one body of a pair.
struct Side {
    velocity: Vec3A,
    angular_velocity: Vec3A,
    inverse_mass: f32,
    inverse_inertia: Mat3A,
}

impl Side {
    #[inline]
    fn new(body: &Body, mobility: f32) -> Self {
        Self {
            velocity: body.velocity,
            angular_velocity: body.angular_velocity,
            inverse_mass: body.inverse_mass * mobility,
            inverse_inertia: body.inverse_inertia * mobility,
        }
    }

    #[inline]
    fn compute_point_velocity(&self, anchor: Vec3A) -> Vec3A {
        self.velocity + self.angular_velocity.cross(anchor)
    }

    #[inline]
    fn apply_impulse(&mut self, anchor: Vec3A, impulse: Vec3A) {
        self.velocity += impulse * self.inverse_mass;
        self.angular_velocity += self.inverse_inertia * anchor.cross(impulse);
    }

    /// Returns the change of the velocity at `anchor` for a unit impulse along `normal`, and an estimate of its
    /// greatest magnitude for a unit impulse across `normal`.
    #[inline]
    fn compute_responses(&self, anchor: Vec3A, normal: Vec3A) -> (Vec3A, f32) {
        let inertia = &self.inverse_inertia;
        let angular_response = (*inertia * anchor.cross(normal)).cross(anchor);
        let trace = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
        let tangent_sum =
            trace * anchor.length_squared() - anchor.dot(*inertia * anchor) - angular_response.dot(normal);
        (normal * self.inverse_mass + angular_response, self.inverse_mass + 0.75 * tangent_sum.max(0.0))
    }

    #[inline]
    fn store_velocities(&self, body: &mut Body) {
        body.velocity = self.velocity;
        body.angular_velocity = self.angular_velocity;
    }
}

/// Both bodies of a pair. The second is `None` if the solver does not move it.
struct Sides(Side, Option<Side>);

impl Sides {
    #[inline]
    fn compute_relative_velocity(&self, point: &ContactPoint) -> Vec3A {
        let first = self.0.compute_point_velocity(point.anchors[0]);
        match &self.1 {
            Some(second) => second.compute_point_velocity(point.anchors[1]) - first,
            None => -first,
        }
    }

    #[inline]
    fn apply_impulse(&mut self, point: &ContactPoint, impulse: Vec3A) {
        self.0.apply_impulse(point.anchors[0], -impulse);
        if let Some(second) = &mut self.1 {
            second.apply_impulse(point.anchors[1], impulse);
        }
    }
}

#[derive(Default)]
pub(super) struct ContactPair {
    /// The solver moves the first body, and may move the second.
    pub indices: [usize; 2],
    pub points: Vec<ContactPoint>,
    /// The result of the latest refresh.
    pub separation: Separation,
    /// How far the bodies may move before the next refresh.
    clearance: f32,
    /// The factor of each body's inverse mass in this pair.
    mobilities: [f32; 2],
    /// The body, 0 or 1, that the other one may not move.
    pub protected_side: Option<usize>,
    /// A contact has closed in this tick.
    pub has_touched: bool,
    is_second_active: bool,
    is_convex: bool,
    friction: f32,
    restitution: f32,
    /// The fraction of its impulse that a closed contact gives up in each substep.
    softness: f32,
    is_loaded: bool,
    /// The length of the substep to which the impulses refer.
    substep_seconds: f32,
}

impl ContactPair {
    /// Creates a pair whose contacts are not yet known. It reuses the memory of `points`.
    pub(super) fn new(first: usize, second: usize, mut points: Vec<ContactPoint>) -> Self {
        points.clear();
        let separation = Separation { normal: Vec3A::ZERO, distance: f32::MAX };
        Self { indices: [first, second], points, separation, clearance: -1.0, ..Self::default() }
    }

    pub(super) fn is_touching(&self) -> bool {
        self.separation.distance <= TOUCH_DISTANCE_METERS
    }

    /// Returns true if any contact carries an impulse.
    #[inline]
    pub(super) fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// Returns the greatest speed at which `first` would close a contact within `dt` seconds if the second body stayed
    /// still, or 0.
    pub(super) fn predict_impact_speed(&self, first: &Body, dt: f32) -> f32 {
        let speeds = self.points.iter().map(|point| {
            let speed = (first.velocity + first.angular_velocity.cross(point.anchors[0])).dot(point.normal);
            if speed * dt > point.distance { speed } else { 0.0 }
        });
        speeds.fold(0.0, f32::max)
    }

    /// Makes the next substep find the contacts again.
    pub(super) fn invalidate(&mut self) {
        self.clearance = -1.0;
    }

    pub(super) fn swap_bodies(&mut self) {
        self.indices.swap(0, 1);
        self.separation.normal = -self.separation.normal;
        for point in &mut self.points {
            point.anchors.swap(0, 1);
            point.normal = -point.normal;
            point.friction_impulse = -point.friction_impulse;
        }
        self.invalidate();
    }

    /// Prepares the pair for a tick of `substeps`.
    pub(super) fn begin_tick(&mut self, bodies: &[Body], substeps: Substeps) {
        let substep_seconds = substeps.seconds;
        self.softness = (1.0 + STIFFNESS * substeps.stiffness_factor).recip();
        let [first, second] = [&bodies[self.indices[0]], &bodies[self.indices[1]]];
        if self.is_second_active != second.is_active() || self.protected_side.is_some() {
            self.invalidate();
        }
        self.has_touched = false;
        self.is_convex = first.shape.is_convex() && second.shape.is_convex();
        let coefficients = first.material.combine_with(&second.material);
        self.friction = coefficients.friction;
        // A piece that falls together with its tray must not bounce off it.
        let is_resting = self.is_touching() && first.velocity.distance_squared(second.velocity) < 0.01;
        let is_inelastic = |body: &Body| body.kind.is_card_or_deck() || body.inverse_mass * MAX_BOUNCING_MASS < 1.0;
        let can_bounce = !is_resting && (!is_inelastic(first) || (second.is_active() && !is_inelastic(second)));
        self.restitution = if can_bounce { coefficients.restitution } else { 0.0 };
        if self.substep_seconds != substep_seconds && self.substep_seconds > 0.0 {
            let scale = substep_seconds / self.substep_seconds;
            for point in &mut self.points {
                point.normal_impulse *= scale;
                point.warm_impulse *= scale;
                point.friction_impulse *= scale;
            }
        }
        self.substep_seconds = substep_seconds;
    }

    #[inline]
    fn load_sides(&self, bodies: &[Body]) -> Sides {
        let second = self.is_second_active.then(|| Side::new(&bodies[self.indices[1]], self.mobilities[1]));
        Sides(Side::new(&bodies[self.indices[0]], self.mobilities[0]), second)
    }

    #[inline]
    fn store_sides(&self, sides: &Sides, bodies: &mut [Body]) {
        sides.0.store_velocities(&mut bodies[self.indices[0]]);
        if let Some(second) = &sides.1 {
            second.store_velocities(&mut bodies[self.indices[1]]);
        }
    }

    fn compute_mobilities(&self, bodies: &[Body]) -> [f32; 2] {
        let mut mobilities = [1.0; 2];
        if !self.is_second_active {
            return mobilities;
        }
        let lower_side = usize::from(self.separation.normal.y < 0.0);
        let lower = &bodies[self.indices[lower_side]];
        let upper = &bodies[self.indices[1 - lower_side]];
        let steepness = self.separation.normal.y.abs();
        // A protected body is still stopped by what it lands on.
        if let Some(side) = self.protected_side.filter(|side| *side == lower_side || steepness < 0.5) {
            mobilities[side] = 0.0;
            return mobilities;
        }
        let load_scale = MAX_LOAD_RATIO * upper.inverse_mass / lower.inverse_mass;
        // A light body that flies into a heavy one keeps its true mass.
        if load_scale < 1.0 && lower.initial_velocity.length() < upper.initial_velocity.length() + 0.3 {
            mobilities[lower_side] = load_scale.powf(((steepness - 0.1) / 0.3).clamp(0.0, 1.0));
        }
        mobilities
    }

    /// Finds the contacts that may close while the bodies move by `range`. They inherit the previous impulses.
    pub(super) fn refresh(&mut self, world: &mut World, mut range: Range) {
        let [first, second] = self.indices;
        let extra_clearance = range.margin.min(MAX_EXTRA_CLEARANCE_METERS);
        range.margin += TOUCH_DISTANCE_METERS;
        let [first_body, second_body] = [&world.bodies[first], &world.bodies[second]];
        range.is_approximate = first_body.activity.is_tumble_decided
            && second_body.activity.is_tumble_decided
            && second_body.is_active()
            && first_body.angular_velocity.distance_squared(second_body.angular_velocity) > MIN_TUMBLING_SPEED.powi(2);
        self.separation = world.collide_moving_bodies(first, second, &range);
        self.is_second_active = world.bodies[second].is_active();
        let contacts = &world.narrow_phase.contacts;
        if contacts.is_empty() {
            self.clearance = self.separation.distance - REFRESH_DISTANCE_METERS;
            self.is_loaded = false;
            return self.points.clear();
        }
        self.clearance = REFRESH_DISTANCE_METERS + extra_clearance;
        self.mobilities = self.compute_mobilities(&world.bodies);
        let sides = self.load_sides(&world.bodies);
        let offset = world.bodies[first].position() - world.bodies[second].position();
        let mut loads = ArrayVec::<ContactLoad, MAX_CONTACT_COUNT>::new();
        if self.is_loaded {
            for point in self.points.iter().filter(|point| point.normal_impulse > 0.0) {
                let ContactPoint {
                    anchors: [anchor, _], normal, friction_impulse, normal_impulse, warm_impulse, ..
                } = *point;
                loads.push(ContactLoad { anchor, normal, friction_impulse, normal_impulse, warm_impulse });
            }
        }
        self.points.clear();
        for contact in contacts {
            let anchors = [contact.point, contact.point + contact.normal * contact.distance + offset];
            let (mut normal_response, mut tangent_response) = sides.0.compute_responses(anchors[0], contact.normal);
            if let Some(second) = &sides.1 {
                let responses = second.compute_responses(anchors[1], contact.normal);
                normal_response += responses.0;
                tangent_response += responses.1;
            }
            let inverse_normal_mass = normal_response.dot(contact.normal);
            self.points.push(ContactPoint {
                anchors,
                normal: contact.normal,
                slip_response: normal_response - contact.normal * inverse_normal_mass,
                friction_impulse: Vec3A::ZERO,
                distance: contact.distance,
                normal_mass: inverse_normal_mass.recip(),
                tangent_mass: tangent_response.recip(),
                normal_impulse: 0.0,
                warm_impulse: 0.0,
                bounce_speed: 0.0,
            });
        }
        self.is_loaded = false;
        for previous in &loads {
            let mut nearest = None;
            let mut min_distance = f32::MAX;
            for point in &mut self.points {
                let distance = point.anchors[0].distance_squared(previous.anchor);
                if distance < min_distance && point.normal.dot(previous.normal) > 0.95 {
                    min_distance = distance;
                    nearest = Some(point);
                }
            }
            if let Some(point) = nearest {
                self.is_loaded = true;
                point.normal_impulse += previous.normal_impulse;
                point.warm_impulse += previous.warm_impulse;
                point.friction_impulse += previous.friction_impulse.reject_from_normalized(point.normal);
            }
        }
    }

    /// Begins a substep: refreshes the contacts if the bodies have moved, and records how fast they approach.
    #[inline]
    pub(super) fn update(&mut self, world: &mut World) {
        let first = &world.bodies[self.indices[0]];
        let second = &world.bodies[self.indices[1]];
        let [previous, next] =
            if second.is_active() { [&second.previous_travel, &second.next_travel] } else { [&Travel::ZERO; 2] };
        let create_range = |first: &Travel, second: &Travel| {
            Range::new(first.deviation + second.deviation, [first.displacement, second.displacement])
        };
        let range = create_range(&first.next_travel, next);
        let max_distance = first.next_travel.max_distance + next.max_distance;
        // Separated convex bodies cannot touch before they have closed the gap along their separating axis.
        let next_distance = if self.clearance < 0.0 {
            0.0
        } else if self.points.is_empty() && self.is_convex {
            self.clearance -= create_range(&first.previous_travel, previous).measure_along(self.separation.normal);
            range.measure_along(self.separation.normal)
        } else {
            self.clearance -= first.previous_travel.max_distance + previous.max_distance;
            max_distance
        };
        if self.clearance < next_distance {
            self.refresh(world, range);
        }
        if self.restitution > 0.0 && !self.points.is_empty() && max_distance > MIN_BOUNCE_SPEED * self.substep_seconds {
            let sides = self.load_sides(&world.bodies);
            for point in &mut self.points {
                let speed = -sides.compute_relative_velocity(point).dot(point.normal);
                point.bounce_speed = if speed > MIN_BOUNCE_SPEED { speed * self.restitution } else { 0.0 };
            }
        }
    }

    /// Applies the previous substep's impulses. Their growth is limited, so a load persists and an impact does not.
    pub(super) fn warm_start(&mut self, bodies: &mut [Body]) {
        let mut sides = self.load_sides(bodies);
        let max_added_speed = 4.0 * GRAVITY * self.substep_seconds;
        for point in &mut self.points {
            let max_impulse = point.warm_impulse * 1.5 + point.normal_mass * max_added_speed;
            if point.normal_impulse > max_impulse {
                point.friction_impulse *= max_impulse / point.normal_impulse;
                point.normal_impulse = max_impulse;
            }
            point.warm_impulse = point.normal_impulse;
            if point.normal_impulse > 0.0 {
                sides.apply_impulse(point, point.normal * point.normal_impulse + point.friction_impulse);
            }
        }
        self.store_sides(&sides, bodies);
    }

    /// Updates the distances for the motion of one substep at the current velocities.
    pub(super) fn advance(&mut self, bodies: &[Body]) {
        let sides = self.load_sides(bodies);
        for point in &mut self.points {
            point.distance += sides.compute_relative_velocity(point).dot(point.normal) * self.substep_seconds;
            if point.normal_impulse == 0.0 {
                point.bounce_speed = 0.0;
            } else {
                self.has_touched = true;
            }
        }
    }

    /// Solves each point for its normal and friction impulses. The pass without `IS_BIASED` applies restitution.
    pub(super) fn solve<const IS_BIASED: bool>(&mut self, bodies: &mut [Body]) {
        let mut sides = self.load_sides(bodies);
        let substep_rate = self.substep_seconds.recip();
        for _ in 0..MAX_PAIR_ITERATIONS {
            let mut unconverged_count = 0;
            let mut loaded_count = 0;
            self.is_loaded = false;
            for point in &mut self.points {
                let velocity = sides.compute_relative_velocity(point);
                let speed = velocity.dot(point.normal);
                let change = if !IS_BIASED && point.bounce_speed > 0.0 {
                    (point.bounce_speed - speed) * point.normal_mass
                } else if point.distance > 0.0 {
                    -(speed + point.distance * substep_rate) * point.normal_mass
                } else if IS_BIASED {
                    let bias = (point.distance * BIAS_FRACTION * substep_rate).max(-MAX_SEPARATION_SPEED);
                    (speed + bias) * (point.normal_mass * (self.softness - 1.0)) - point.normal_impulse * self.softness
                } else {
                    -speed * point.normal_mass
                };
                if change <= 0.0 && point.normal_impulse == 0.0 {
                    continue;
                }
                let change = if change < -point.normal_impulse { -point.normal_impulse } else { change };
                point.normal_impulse += change;
                self.is_loaded |= point.normal_impulse > 0.0;
                loaded_count += 1;
                unconverged_count += usize::from(change.abs() > MAX_RESIDUAL_SPEED * point.normal_mass);

                let slip = velocity - point.normal * speed + point.slip_response * change;
                let mut friction_impulse = point.friction_impulse - slip * point.tangent_mass;
                let max_friction = self.friction * point.normal_impulse;
                let friction_squared = friction_impulse.length_squared();
                if friction_squared >= max_friction * max_friction {
                    friction_impulse *= max_friction / (friction_squared.sqrt() + 1e-20);
                }
                sides.apply_impulse(point, point.normal * change + friction_impulse - point.friction_impulse);
                point.friction_impulse = friction_impulse;
            }
            if unconverged_count == 0 || loaded_count < 2 {
                break;
            }
        }
        if !IS_BIASED {
            for point in &mut self.points {
                point.bounce_speed = 0.0;
            }
        }
        self.store_sides(&sides, bodies);
    }
}
