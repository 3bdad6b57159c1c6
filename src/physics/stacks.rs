//! Merges discs that land squarely on each other into one body, and splits that body when it is hit hard or tips.

use super::body::{Motion, TOUCH_DISTANCE_METERS};
use super::collision::Bounds;
use super::world::World;
use crate::table::{EntityId, Pose, Table};
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles};
use rustc_hash::FxHashMap;

/// The largest horizontal offset of a disc from the one below, as a fraction of its diameter.
const MAX_OFFSET_FRACTION: f32 = 0.3;
/// A disc merges across a gap or an overlap of this much, plus the distance that it falls in the tick.
const MAX_GAP_METERS: f32 = 0.0012;
/// The sines of the greatest tilts at which the upper and the lower disc merge, and at which a stack stays merged.
const MAX_UPPER_TILT: f32 = 0.17;
const MAX_LOWER_TILT: f32 = 0.06;
const MAX_STACK_TILT: f32 = 0.28;
/// Discs in a heap would merge and split indefinitely, so a disc merges only this soon after it lands.
const MERGE_PERIOD_SECONDS: f32 = 0.6;
/// How long the discs of a split stack may not merge again.
const MERGE_COOLDOWN_SECONDS: f32 = 0.35;
/// In m/s. A stack splits when its horizontal velocity changes by more than this in a tick.
const MAX_STACK_VELOCITY_CHANGE: f32 = 0.5;
const MIN_AUDIBLE_IMPACT_SPEED: f32 = 0.1;

impl World {
    /// Merges each disc or stack of `indices` into the one that it rests on, or lands on within `dt` seconds.
    pub(super) fn merge_stacks(&mut self, table: &mut Table, indices: &[usize], dt: f32) {
        let mut upper_by_lower = FxHashMap::default();
        let mut lower_by_upper = FxHashMap::default();
        let mut lower_indices = Vec::new();
        for &upper in indices {
            if let Some(lower) = self.find_stack_below(table, upper, dt)
                && !upper_by_lower.contains_key(&lower)
            {
                upper_by_lower.insert(lower, upper);
                lower_by_upper.insert(upper, lower);
                lower_indices.push(lower);
            }
        }
        for base in lower_indices.into_iter().filter(|lower| !lower_by_upper.contains_key(lower)) {
            let chain: Vec<usize> =
                std::iter::successors(Some(base), |lower| upper_by_lower.get(lower).copied()).collect();
            self.merge_chain(table, &chain);
        }
    }

    fn can_merge(&self, index: usize, max_tilt: f32) -> bool {
        let body = &self.bodies[index];
        body.is_disc
            && body.is_level(max_tilt)
            && body.velocity.xz().length() < 0.2
            && body.angular_velocity.xz().length() < 2.0
            && (!body.is_awake() || body.activity.merge_cooldown_seconds <= 0.0)
    }

    fn find_stack_below(&mut self, table: &Table, upper: usize, dt: f32) -> Option<usize> {
        let body = &self.bodies[upper];
        if !self.can_merge(upper, MAX_UPPER_TILT) || body.activity.landed_seconds > MERGE_PERIOD_SECONDS {
            return None;
        }
        let disc = &table[body.id()];
        let size = disc.size();
        let bottom = Vec3A::from(disc.pose.position - Vec3::Y * size.y / 2.0);
        let path = Vec3A::NEG_Y * (MAX_GAP_METERS + (-body.velocity.y * dt * 1.2).max(0.0));
        let candidates = self.list_bodies_in(upper, Bounds::from_point(bottom).sweep(path));
        let get_top = |index: &usize| self.bodies[*index].compute_bounds().max.y;
        let beneath = candidates.into_iter().filter(|other| self.bodies[*other].position().y < bottom.y);
        let lower = beneath
            .max_by(|a, b| get_top(a).total_cmp(&get_top(b)))
            .filter(|lower| self.can_merge(*lower, MAX_LOWER_TILT))?;
        let top_disc = &table[self.bodies[lower].members.last()?.id];
        let gap = bottom.y - top_disc.pose.position.y - top_disc.size().y / 2.0;
        let is_aligned = (-MAX_GAP_METERS..-path.y).contains(&gap)
            && top_disc.pose.position.xz().distance(bottom.xz()) < size.x * MAX_OFFSET_FRACTION
            && (top_disc.size().x - size.x).abs() < size.x * 0.1;
        if !is_aligned {
            return None;
        }
        let pose = body.pose();
        let merged_pose = body.to_body_pose(align_disc(disc.pose, size.y, top_disc.pose, top_disc.size().y));
        if body.measure_displacement(merged_pose.position.into(), merged_pose.rotation) < TOUCH_DISTANCE_METERS / 2.0 {
            return Some(lower);
        }
        // The disc must not be moved into something that holds it up.
        self.teleport_body(upper, merged_pose);
        let mut others = self.list_neighbors(upper, 0.0).into_iter();
        let is_obstructed = others.any(|other| {
            let is_in_same_column = self.bodies[other].is_disc
                && self.bodies[other].position().xz().distance(bottom.xz()) < size.x * MAX_OFFSET_FRACTION;
            !is_in_same_column
                && !self.bodies[other].is_held()
                && self.collide_bodies(upper, other, 0.0).distance < -TOUCH_DISTANCE_METERS / 2.0
        });
        self.teleport_body(upper, pose);
        (!is_obstructed).then_some(lower)
    }

    /// Replaces the bodies of `chain`, bottom first, with one.
    fn merge_chain(&mut self, table: &mut Table, chain: &[usize]) {
        let base = &self.bodies[chain[0]];
        let velocity = base.velocity;
        let newest = chain.iter().map(|index| &self.bodies[*index]).rfind(|body| body.is_awake());
        let awake_state = newest.map(|body| (body.cause, body.activity.landed_seconds));
        let is_protected =
            !base.is_awake() && awake_state.is_some_and(|(cause, _)| !self.may_displace(table, cause, chain[0]));
        let mut ids: Vec<EntityId> = self.remove_body(chain[0]).to_vec();
        for &index in &chain[1..] {
            let landing_speed = velocity.y - self.bodies[index].velocity.y;
            let upper_ids = self.remove_body(index);
            for &id in &upper_ids {
                let disc = &table[id];
                let lower = &table[ids[ids.len() - 1]];
                let pose = align_disc(disc.pose, disc.size().y, lower.pose, lower.size().y);
                if !disc.asleep || (awake_state.is_some() && pose.position.distance(disc.pose.position) > 1e-4) {
                    table.apply_physics_pose(id, pose, velocity.into(), Vec3::ZERO);
                }
                ids.push(id);
            }
            if landing_speed > MIN_AUDIBLE_IMPACT_SPEED && !table[upper_ids[0]].asleep {
                table.report_impact(upper_ids[0], landing_speed, landing_speed, 0.0);
            }
        }
        let index = self.add_body(table, &ids, Motion::Dynamic);
        match awake_state {
            Some(_) if is_protected => self.put_to_sleep(table, index),
            Some((cause, landed_seconds)) => {
                self.wake_body(index, cause);
                self.bodies[index].velocity = velocity;
                self.bodies[index].activity.landed_seconds = landed_seconds;
            }
            None => {}
        }
    }

    /// Returns true if the body is a stack that has tipped, or was hit hard in this tick.
    pub(super) fn should_split(&self, index: usize) -> bool {
        let body = &self.bodies[index];
        body.members.len() > 1
            && (!body.is_level(MAX_STACK_TILT)
                || (body.velocity - body.initial_velocity).xz().length() > MAX_STACK_VELOCITY_CHANGE)
    }

    /// Replaces a stack with one body for each disc, which keeps the velocity that it had in the stack.
    pub(super) fn split_stack(&mut self, table: &Table, index: usize) {
        let stack = &self.bodies[index];
        let center = stack.position();
        let velocity = stack.velocity;
        let angular_velocity = stack.angular_velocity;
        let cause = stack.cause;
        let landed_seconds = stack.activity.landed_seconds;
        for id in self.remove_body(index) {
            let disc_index = self.add_body(table, &[id], Motion::Dynamic);
            self.wake_body(disc_index, cause);
            let disc = &mut self.bodies[disc_index];
            disc.velocity = velocity + angular_velocity.cross(disc.position() - center);
            disc.angular_velocity = angular_velocity;
            disc.activity.merge_cooldown_seconds = MERGE_COOLDOWN_SECONDS;
            disc.activity.landed_seconds = landed_seconds;
        }
    }
}

/// Returns `pose`, moved the least that makes a disc of `thickness` lie flat on the disc at `lower_pose`.
fn align_disc(pose: Pose, thickness: f32, lower_pose: Pose, lower_thickness: f32) -> Pose {
    let up = lower_pose.up() * lower_pose.up().y.signum();
    let height = (thickness + lower_thickness) / 2.0 - up.dot(pose.position - lower_pose.position);
    let own_up = pose.up() * pose.up().y.signum();
    // Unlike `Quat::from_rotation_arc`, this is exact for very small angles.
    let rotation = Quat::from_vec4(own_up.cross(up).extend(1.0 + own_up.dot(up))) * pose.rotation;
    Pose::new(pose.position + up * height, rotation.normalize())
}
