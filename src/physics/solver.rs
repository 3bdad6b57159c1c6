//! [`Solver`] advances the active bodies by one tick.
//!
//! Bodies that may touch form an island, and each island gets the number of substeps that its own speed and height
//! need. So a tower is stiff, and a die elsewhere stays cheap. A body with no pair follows its parabola in one step.

use super::body::{Body, Travel};
use super::buckets::Buckets;
use super::contact_pair::{ContactPair, Substeps};
use super::disjoint_sets::DisjointSets;
use super::held::HeldBodies;
use super::pair_finder::{are_at_relative_rest, predict_bounds};
use super::world::{TABLE_INDEX, World};
use crate::table::{GRAVITY, MAX_THROW_SPEED, PieceKind};
use glam::{Quat, Vec3A};

const MIN_SUBSTEPS: usize = 3;
/// Unstacked dice that move faster than `RESTING_SPEED`, in m/s, need fewer, as they do not come to rest in the tick.
const DICE_THROW_SUBSTEPS: usize = 2;
const RESTING_SPEED: f32 = 0.04;
/// A body that has stopped on one or two points loads them more than a face, so it would rest too deep with fewer.
const LEANING_SUBSTEPS: usize = 6;
const MAX_SUBSTEPS: usize = 32;
/// A contact's stiffness grows with the square of the substep rate. This many for each level stop a stack
/// from buckling.
const SUBSTEPS_PER_STACK_LEVEL: usize = 2;
/// An island of many pairs gets no more substeps than this divided by their count, or than `MIN_SUBSTEP_LIMIT`.
const MAX_PAIR_SUBSTEPS: usize = 16_000;
const MIN_SUBSTEP_LIMIT: usize = 6;
/// In one substep a body moves by no more than its thickness, clamped to this range, and rotates by this angle.
const MIN_SUBSTEP_TRAVEL_METERS: f32 = 0.002;
const MAX_SUBSTEP_TRAVEL_METERS: f32 = 0.008;
const MAX_SUBSTEP_RADIANS: f32 = 0.25;
/// Dice that can hit only each other and the table's plane cannot tunnel, and take steps this many times as long.
const DICE_STEP_FACTOR: f32 = 3.0;
/// In m/s and rad/s.
const MAX_SPEED: f32 = 2.0 * MAX_THROW_SPEED;
const MAX_ANGULAR_SPEED: f32 = 150.0;
/// A card tilts until the Y component of its normal is this small. It never turns over, which would reveal its face.
const MIN_CARD_NORMAL_Y: f32 = 0.3;

#[derive(Default)]
pub(super) struct Solver {
    islands: DisjointSets,
    /// The active bodies, by island.
    body_order: Buckets,
    /// The pairs, by twice their island, plus one if the second body is immovable.
    pair_order: Buckets,
    /// The pairs that have contacts in the current substep.
    contact_slots: Vec<usize>,
    /// The height of the lower body, and the awake slots of both, for each body that rests on another.
    stack_links: Vec<(f32, usize, usize)>,
    /// By awake slot, the number of active bodies beneath each. One that carries a heavier one counts as three.
    stack_levels: Vec<usize>,
    solved_pairs: Vec<ContactPair>,
}

/// The bodies that are solved together. Their pairs are those of `pairs` from `first_pair` on.
struct Island<'a> {
    bodies: &'a [usize],
    contact_slots: &'a mut Vec<usize>,
    pairs: &'a mut Vec<ContactPair>,
    first_pair: usize,
}

impl Solver {
    /// Advances the active bodies by `dt` seconds. `pairs` is reordered, and may grow.
    pub(super) fn solve(&mut self, world: &mut World, pairs: &mut Vec<ContactPair>, held_bodies: &HeldBodies, dt: f32) {
        self.build_islands(world, pairs);
        self.solved_pairs.clear();
        for root in 0..world.awake_indices.len() {
            let bodies = self.body_order.get_items(root..root + 1);
            if bodies.is_empty() {
                continue;
            }
            let first_pair = self.solved_pairs.len();
            let slots = self.pair_order.get_items(2 * root..2 * root + 2);
            self.solved_pairs.extend(slots.iter().map(|slot| std::mem::take(&mut pairs[*slot])));
            if self.solved_pairs.len() == first_pair {
                let body = &mut world.bodies[bodies[0]];
                body.velocity.y -= GRAVITY * dt / 2.0;
                integrate_pose(body, dt);
                body.velocity.y -= GRAVITY * dt / 2.0;
                continue;
            }
            let mut island =
                Island { bodies, contact_slots: &mut self.contact_slots, pairs: &mut self.solved_pairs, first_pair };
            let substeps = island.choose_substeps(world, &self.stack_levels, dt);
            island.run_substeps(world, held_bodies, substeps);
        }
        std::mem::swap(pairs, &mut self.solved_pairs);
    }

    fn build_islands(&mut self, world: &mut World, pairs: &[ContactPair]) {
        self.islands.reset(world.awake_indices.len());
        self.stack_links.clear();
        for pair in pairs {
            let [first, second] = [&world.bodies[pair.indices[0]], &world.bodies[pair.indices[1]]];
            if let (Some(first_slot), Some(second_slot), true) =
                (first.awake_slot, second.awake_slot, second.is_active())
            {
                self.islands.join_sets(first_slot, second_slot);
                let is_resting = pair.separation.distance < 0.002 && are_at_relative_rest(first, second);
                // Dice that only lean on each other are no stack.
                let min_normal_y =
                    if first.kind == PieceKind::Die && second.kind == PieceKind::Die { 0.99 } else { 0.5 };
                if is_resting && pair.separation.normal.y > min_normal_y {
                    self.stack_links.push((first.position().y, first_slot, second_slot));
                } else if is_resting && pair.separation.normal.y < -min_normal_y {
                    self.stack_links.push((second.position().y, second_slot, first_slot));
                }
            }
        }
        self.stack_links.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        self.stack_levels.clear();
        self.stack_levels.resize(world.awake_indices.len(), 0);
        for &(_, lower, upper) in &self.stack_links {
            let [lower_body, upper_body] = [lower, upper].map(|slot| &world.bodies[world.awake_indices[slot]]);
            let weight = if lower_body.inverse_mass > 1.5 * upper_body.inverse_mass { 3 } else { 1 };
            self.stack_levels[upper] = self.stack_levels[upper].max(self.stack_levels[lower] + weight);
        }
        for (slot, &index) in world.awake_indices.iter().enumerate() {
            world.bodies[index].island = self.islands.find_root(slot);
        }
        let bodies = &world.bodies;
        let active_indices = world.awake_indices.iter().filter(|index| bodies[**index].is_active());
        let island_count = world.awake_indices.len();
        self.body_order.sort_items(island_count, active_indices.map(|&index| (bodies[index].island, index)));
        // Contacts with immovable bodies are solved last, so that they have the least error.
        let pair_keys = pairs
            .iter()
            .map(|pair| 2 * bodies[pair.indices[0]].island + usize::from(!bodies[pair.indices[1]].is_active()));
        self.pair_order.sort_items(2 * island_count, pair_keys.zip(0..));
    }
}

impl Island<'_> {
    fn choose_substeps(&self, world: &World, stack_levels: &[usize], dt: f32) -> Substeps {
        let mut max_rate = 0f32;
        let mut max_speed = 0f32;
        let mut max_level = 0;
        let mut has_leaning_body = false;
        for body in self.bodies.iter().map(|index| &world.bodies[*index]) {
            let thickness = body.shape.bounds.half_extents().min_element() * 2.0;
            let max_travel = thickness.clamp(MIN_SUBSTEP_TRAVEL_METERS, MAX_SUBSTEP_TRAVEL_METERS);
            let speed = body.velocity.length();
            let angular_speed = body.angular_velocity.length();
            let max_radians = (max_travel / body.shape.radius).min(MAX_SUBSTEP_RADIANS);
            max_rate = max_rate.max(speed / max_travel).max(angular_speed / max_radians);
            max_speed = max_speed.max(speed + angular_speed * body.shape.radius);
            has_leaning_body |= body.activity.still_seconds > 0.0 && !body.contacts.is_face_supported;
            max_level = max_level.max(body.awake_slot.map_or(0, |slot| stack_levels[slot]));
        }
        let is_die_or_table = |index: &usize| *index == TABLE_INDEX || world.bodies[*index].kind == PieceKind::Die;
        let has_only_dice = self.pairs[self.first_pair..].iter().all(|pair| pair.indices.iter().all(is_die_or_table));
        if has_only_dice {
            max_rate /= DICE_STEP_FACTOR;
        }
        let is_dice_throw = has_only_dice && max_speed > RESTING_SPEED && max_level <= 1;
        let min_count =
            if is_dice_throw { DICE_THROW_SUBSTEPS } else { MIN_SUBSTEPS + max_level * SUBSTEPS_PER_STACK_LEVEL };
        let leaning_count = if has_leaning_body && !has_only_dice { LEANING_SUBSTEPS } else { 0 };
        let max_count =
            (MAX_PAIR_SUBSTEPS / (self.pairs.len() - self.first_pair)).clamp(MIN_SUBSTEP_LIMIT, MAX_SUBSTEPS);
        let count = ((max_rate * dt) as usize + 1).max(min_count).max(leaning_count).min(max_count);
        // Dice have similar masses and no thin side, so their contacts can be as stiff as with more substeps.
        let stiffness_factor =
            if has_only_dice { (LEANING_SUBSTEPS as f32 / count as f32).powi(2).max(1.0) } else { 1.0 };
        Substeps { count, seconds: dt / count as f32, stiffness_factor }
    }

    fn run_substeps(&mut self, world: &mut World, held_bodies: &HeldBodies, substeps: Substeps) {
        let seconds = substeps.seconds;
        for pair in &mut self.pairs[self.first_pair..] {
            pair.begin_tick(&world.bodies, substeps);
        }
        for substep in 0..substeps.count {
            for &index in self.bodies {
                let body = &mut world.bodies[index];
                body.next_travel = body.predict_travel(seconds);
                if substep > 0 && !body.center_bounds.contains(body.position() + body.velocity * seconds) {
                    let remaining_seconds = (substeps.count - substep) as f32 * seconds;
                    self.add_pairs_after_impact(world, held_bodies, index, remaining_seconds, substeps);
                }
            }
            let pairs = &mut self.pairs[self.first_pair..];
            self.contact_slots.clear();
            for (slot, pair) in pairs.iter_mut().enumerate() {
                pair.update(world);
                if !pair.points.is_empty() {
                    self.contact_slots.push(slot);
                }
            }
            let bodies = &mut world.bodies[..];
            for &index in self.bodies {
                bodies[index].velocity.y -= GRAVITY * seconds;
            }
            for &slot in self.contact_slots.iter() {
                if pairs[slot].is_loaded() {
                    pairs[slot].warm_start(bodies);
                }
            }
            for &slot in self.contact_slots.iter() {
                pairs[slot].solve::<true>(bodies);
            }
            for &index in self.bodies {
                integrate_pose(&mut bodies[index], seconds);
            }
            for &slot in self.contact_slots.iter() {
                pairs[slot].advance(bodies);
            }
            for &slot in self.contact_slots.iter() {
                if pairs[slot].is_loaded() || pairs[slot].is_touching() {
                    pairs[slot].solve::<false>(bodies);
                }
            }
        }
    }

    /// Extends the bounds of a body that has left its predicted path, and adds the pairs that this brings. Active
    /// bodies of other islands are at a different time, so they wait for the next tick.
    fn add_pairs_after_impact(
        &mut self,
        world: &mut World,
        held_bodies: &HeldBodies,
        index: usize,
        remaining_seconds: f32,
        substeps: Substeps,
    ) {
        let old_bounds = world.grid.get_bounds(index);
        let bounds = predict_bounds(&mut world.bodies[index], remaining_seconds);
        let mut add_pair = |other: usize| {
            let mut pair = ContactPair::new(index, other, Vec::new());
            pair.begin_tick(&world.bodies, substeps);
            self.pairs.push(pair);
        };
        let bounds = bounds.union(old_bounds);
        world.grid.visit_overlaps(bounds, |other| {
            let is_synchronous =
                || !world.bodies[other].is_active() || world.bodies[other].island == world.bodies[index].island;
            if !world.grid.get_bounds(other).overlaps(old_bounds)
                && is_synchronous()
                && held_bodies.can_collide(world, index, other)
            {
                add_pair(other);
            }
        });
        if (bounds.min.y..old_bounds.min.y).contains(&world.surface.height) {
            add_pair(TABLE_INDEX);
        }
        world.grid.set_bounds(index, bounds);
    }
}

/// Moves `body` at its velocities for `seconds`.
#[inline]
fn integrate_pose(body: &mut Body, seconds: f32) {
    let angular_speed = body.angular_velocity.length();
    if body.velocity.length_squared() > MAX_SPEED * MAX_SPEED || angular_speed > MAX_ANGULAR_SPEED {
        body.velocity = body.velocity.clamp_length_max(MAX_SPEED);
        body.angular_velocity = body.angular_velocity.clamp_length_max(MAX_ANGULAR_SPEED);
    }
    if body.kind.is_card_or_deck() {
        limit_tilt(body, seconds);
    }
    body.previous_travel = Travel::new(body.velocity * seconds, angular_speed * body.shape.radius * seconds);
    let spin = Quat::from_vec4((body.angular_velocity * (seconds / 2.0)).extend(1.0));
    let rotation = spin * body.rotation;
    body.set_transform(body.position() + body.velocity * seconds, rotation.normalize());
}

/// Reduces the angular velocity of a card that would tilt beyond `MIN_CARD_NORMAL_Y` within `seconds`.
fn limit_tilt(body: &mut Body, seconds: f32) {
    let normal = body.transform.matrix3.y_axis * body.transform.matrix3.y_axis.y.signum();
    let tilt_axis = Vec3A::Y.cross(normal).normalize_or_zero();
    let max_tilt_rate = (normal.y - MIN_CARD_NORMAL_Y) / seconds;
    body.angular_velocity -= tilt_axis * (body.angular_velocity.dot(tilt_axis) - max_tilt_rate).max(0.0);
}
