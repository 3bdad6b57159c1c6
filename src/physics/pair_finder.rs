//! [`PairFinder`] lists the [`ContactPair`]s of one tick, and wakes the sleeping bodies that are about to be hit.
//!
//! Only awake bodies have pairs. A sleeping body is immovable until it is woken, and it is woken only if the actor who
//! caused the motion may move it.

use super::body::{Body, MIN_SUPPORT_NORMAL_Y, Motion, TOUCH_DISTANCE_METERS, Travel};
use super::collision::{Bounds, Range};
use super::contact_pair::{ContactPair, ContactPoint};
use super::held::HeldBodies;
use super::world::{TABLE_INDEX, World, is_dependent};
use crate::table::{GRAVITY, PieceKind, Table};
use glam::Vec3A;
use rustc_hash::FxHashMap;

/// A body's bounds in the broad phase extend this far beyond its predicted path.
const BOUNDS_MARGIN_METERS: f32 = 0.002;
/// A slower body than this, in m/s, wakes only those that it has just touched.
const MIN_WAKE_SPEED: f32 = 0.03;
/// A slower impact of a die than this, in m/s, cannot move another that lies flat on the table.
const MIN_DIE_WAKE_SPEED: f32 = 0.15;
/// A body that is this many times heavier wakes only if an impact can give it `MIN_HEAVY_WAKE_SPEED`, in m/s.
const HEAVY_MASS_RATIO: f32 = 15.0;
const MIN_HEAVY_WAKE_SPEED: f32 = 0.1;

/// Returns the bounds of the volume that `body` passes through in the next `seconds`, and sets its `center_bounds`.
pub(super) fn predict_bounds(body: &mut Body, seconds: f32) -> Bounds {
    let displacement = body.velocity * seconds;
    let path = Bounds::default().sweep(displacement).sweep(Vec3A::NEG_Y * (GRAVITY * seconds * seconds));
    body.center_bounds = path.translate(body.position()).expand(BOUNDS_MARGIN_METERS / 2.0);
    let rotation_distance = body.angular_velocity.length() * seconds * body.shape.radius;
    let rotated = body.shape.bounds.transform(&body.transform).expand(rotation_distance);
    let bounds = rotated.intersection(body.compute_sphere_bounds());
    Bounds { min: bounds.min + path.min, max: bounds.max + path.max }.expand(BOUNDS_MARGIN_METERS)
}

/// Returns true if `other` is active, and the bounding spheres of the two will not meet within `dt` seconds unless one
/// is deflected sharply. Without a pair they stay in separate islands.
fn are_passing(body: &Body, other: &Body, dt: f32) -> bool {
    let offset = other.position() - body.position();
    let distance = offset.length();
    let range = Range::new(BOUNDS_MARGIN_METERS, [body.velocity * dt, other.velocity * dt]);
    other.is_active() && distance - body.shape.radius - other.shape.radius > range.measure_along(offset / distance)
}

/// Returns true if one of two bodies may be resting on the other: both are slow, or they move as one.
pub(super) fn are_at_relative_rest(body: &Body, other: &Body) -> bool {
    let is_slow = |body: &Body| body.velocity.length() < 0.3 && body.angular_velocity.length() < 4.0;
    (is_slow(body) && is_slow(other))
        || (body.velocity.distance(other.velocity) < 0.03
            && body.angular_velocity.distance(other.angular_velocity) < 1.0)
}

#[derive(Default)]
pub(super) struct PairFinder {
    /// The pairs of the latest tick.
    pub pairs: Vec<ContactPair>,
    previous_pairs: Vec<ContactPair>,
    /// The indices of the pairs that touched at the end of the latest tick, by the serials of their bodies.
    touching_pairs: FxHashMap<(u64, u64), usize>,
    /// Each active body with a sleeping body that rests on it or leans against it, at the start of the tick.
    pub dependents: Vec<(usize, usize)>,
    candidates: Vec<usize>,
    /// The buffers of discarded pairs.
    spare_points: Vec<Vec<ContactPoint>>,
}

fn create_pair_key(world: &World, [first, second]: [usize; 2]) -> (u64, u64) {
    let serials = (world.bodies[first].serial, world.bodies[second].serial);
    (serials.0.min(serials.1), serials.0.max(serials.1))
}

impl PairFinder {
    /// Replaces `pairs` with those that may touch within `dt` seconds.
    pub(super) fn find_pairs(&mut self, world: &mut World, table: &Table, held_bodies: &HeldBodies, dt: f32) {
        std::mem::swap(&mut self.pairs, &mut self.previous_pairs);
        self.spare_points.truncate(self.pairs.len());
        self.spare_points.extend(self.pairs.drain(..).map(|pair| pair.points).filter(|points| points.capacity() > 0));
        self.dependents.clear();
        for &index in &world.awake_indices {
            let body = &mut world.bodies[index];
            if body.is_active() {
                body.initial_velocity = body.velocity;
                body.initial_angular_speed = body.angular_velocity.length();
                world.grid.set_bounds(index, predict_bounds(body, dt));
            }
        }
        let mut candidates = std::mem::take(&mut self.candidates);
        // The list grows as bodies are woken.
        let mut slot = 0;
        while let Some(&index) = world.awake_indices.get(slot) {
            slot += 1;
            if !world.bodies[index].is_active() {
                continue;
            }
            world.bodies[index].paired_tick = world.tick;
            let bounds = world.grid.get_bounds(index);
            candidates.clear();
            world.grid.visit_overlaps(bounds, |other| {
                let other_body = &world.bodies[other];
                if other_body.paired_tick != world.tick && !are_passing(&world.bodies[index], other_body, dt) {
                    candidates.push(other);
                }
            });
            if bounds.min.y <= world.surface.height {
                candidates.push(TABLE_INDEX);
            }
            for &other in &candidates {
                if held_bodies.can_collide(world, index, other) {
                    self.add_pair(world, table, [index, other], dt);
                }
            }
        }
        self.candidates = candidates;
    }

    /// Records which pairs touch, so that the next tick starts from their contacts and impulses.
    pub(super) fn retain_touching_pairs(&mut self, world: &World) {
        self.touching_pairs.clear();
        self.touching_pairs.shrink_to(self.pairs.len() * 4);
        for (slot, pair) in self.pairs.iter().enumerate().filter(|(_, pair)| pair.is_touching()) {
            self.touching_pairs.insert(create_pair_key(world, pair.indices), slot);
        }
    }

    fn add_pair(&mut self, world: &mut World, table: &Table, indices: [usize; 2], dt: f32) {
        let [index, other_index] = indices;
        let previous_slot = self.touching_pairs.get(&create_pair_key(world, indices));
        let mut pair = match previous_slot {
            Some(&slot) => std::mem::take(&mut self.previous_pairs[slot]),
            None => ContactPair::new(index, other_index, self.spare_points.pop().unwrap_or_default()),
        };
        if pair.indices != indices {
            pair.swap_bodies();
        }
        let body = &world.bodies[index];
        let other = &world.bodies[other_index];
        let was_teleported = body.teleported_tick == world.tick || other.teleported_tick == world.tick;
        if was_teleported {
            pair.invalidate();
        }
        pair.protected_side = None;
        if other.is_active() {
            if body.cause != other.cause {
                let slower_side = usize::from(other.velocity.length_squared() < body.velocity.length_squared());
                let cause = world.bodies[indices[1 - slower_side]].cause;
                pair.protected_side = (!world.may_displace(table, cause, indices[slower_side])).then_some(slower_side);
            }
            // The solver must know of a stack before it chooses the number of substeps.
            if previous_slot.is_none() && are_at_relative_rest(body, other) {
                pair.refresh(world, Range::from_distance(GRAVITY * dt * dt));
            }
        } else if other.is_held() {
            pair.refresh(world, Range::from_distance(0.0));
            // `HeldBodies` pushes the body out, which gives it no velocity.
            if pair.separation.distance < -TOUCH_DISTANCE_METERS && pair.separation.normal.y > -MIN_SUPPORT_NORMAL_Y {
                return;
            }
        } else if other.is_loose() && !other.is_awake() {
            if previous_slot.is_none() || was_teleported || body.compute_max_speed() > MIN_WAKE_SPEED {
                let Travel { displacement, deviation, .. } = body.predict_travel(dt);
                pair.refresh(world, Range::new(deviation, [displacement, Vec3A::ZERO]));
            }
            let cause = world.bodies[index].cause;
            if should_wake(world, &pair, previous_slot.is_none(), dt) && world.may_displace(table, cause, other_index) {
                world.wake_body(other_index, cause);
                world.inherit_damping(other_index, index);
                world.grid.set_bounds(other_index, predict_bounds(&mut world.bodies[other_index], dt));
            } else if is_dependent(pair.separation) {
                self.dependents.push((index, other_index));
            }
        }
        self.pairs.push(pair);
    }
}

/// Returns true if the first body of `pair` may move the second, which is asleep, within `dt` seconds.
fn should_wake(world: &World, pair: &ContactPair, is_new: bool, dt: f32) -> bool {
    let [body, other] = pair.indices.map(|index| &world.bodies[index]);
    let normal = pair.separation.normal;
    let speed = body.compute_max_speed();
    let linear_speed =
        if other.shape.is_convex() { body.velocity.dot(normal).max(0.0) } else { body.velocity.length() };
    let approach_speed = linear_speed + body.angular_velocity.length() * body.shape.radius;
    if other.motion != Motion::Dynamic
        || pair.separation.distance > approach_speed * dt + TOUCH_DISTANCE_METERS
        || (!is_new && speed <= MIN_WAKE_SPEED)
    {
        return false;
    }
    if body.kind == PieceKind::Die && other.is_die_on_table() {
        let impact_speed = if pair.points.is_empty() { linear_speed } else { pair.predict_impact_speed(body, dt) };
        return impact_speed > MIN_DIE_WAKE_SPEED;
    }
    // Otherwise each card that is added to a tilted pile would wake all of it.
    if body.kind == PieceKind::Card && other.kind.is_card_or_deck() && normal.y < -MIN_SUPPORT_NORMAL_Y {
        return false;
    }
    let mass_ratio = body.inverse_mass / other.inverse_mass;
    mass_ratio < HEAVY_MASS_RATIO || speed > MIN_HEAVY_WAKE_SPEED * mass_ratio
}
