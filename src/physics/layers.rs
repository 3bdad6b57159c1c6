//! Moves the cards and decks that are level, outside the contact solver.
//!
//! Each lies on the highest support beneath it, so a heap has a definite order and costs little. A card that hits
//! something, or lands on something that is not flat, becomes a rigid body until it sleeps level again.

use super::body::{Motion, SEAM_STEP_HEIGHT_METERS, TOUCH_DISTANCE_METERS};
use super::collision::{Bounds, Collider, Range};
use super::world::{IndexList, World};
use crate::table::{Footprint, GRAVITY, PieceKind, Pose, Table, flat_rotation};
use glam::{Vec2, Vec3, Vec3A, Vec3Swizzles};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Heights that differ by less than this are the same layer.
const LAYER_TOLERANCE_METERS: f32 = 5e-5;
/// A surface is flat if its height under a card varies by less than this.
const FLATNESS_TOLERANCE_METERS: f32 = 0.00015;
/// A card tilts if only its edge is on a deck, or on an aligned pile, that is taller than this.
const MAX_LEVEL_STEP_METERS: f32 = 0.0014;
/// Cards form an aligned pile if their centres are within this distance.
const MAX_PILE_OFFSET_METERS: f32 = 0.004;
const FRICTION: f32 = 0.32;
/// The air drag on a single card, as a fraction of its velocity per second.
const CARD_DRAG: f32 = 1.6;
/// In rad/s².
const YAW_DECELERATION: f32 = 60.0;
/// A tick is subdivided so that a card slides at most this far in a substep.
const MAX_SUBSTEP_DISTANCE_METERS: f32 = 0.01;
const MAX_SUBSTEPS: usize = 24;
/// In m/s.
const MIN_AUDIBLE_IMPACT_SPEED: f32 = 0.15;
const MAX_SUPPORT_SPEED: f32 = 0.02;

/// A card's part in one pass.
#[derive(Clone, Copy)]
struct Visit {
    /// The height of its bottom before the pass, which decides which of two cards is beneath.
    initial_bottom: f32,
    /// The top of a card beneath it that has risen.
    min_bottom: f32,
    is_pending: bool,
}

/// What is around a card's path in one substep.
struct Survey {
    /// The top of the highest level support, and its body if that is a card or a deck.
    floor_height: f32,
    floor_layer: Option<usize>,
    /// The top of the highest level support under the card's centre.
    center_height: f32,
    /// The height at which the card would touch something that cannot carry it level.
    obstacle_height: f32,
    is_blocked: bool,
    /// The cards above it, and the rigid bodies on it.
    upper_layers: IndexList,
    loads: IndexList,
}

/// The state of one pass over the cards, from the lowest to the highest.
#[derive(Default)]
pub(super) struct Layers {
    visits: FxHashMap<usize, Visit>,
    /// The height in micrometres, the serial and the index of each pending card.
    queue: BinaryHeap<Reverse<(i64, u64, usize)>>,
}

impl Layers {
    /// Advances the cards `indices` by `dt` seconds, and with them those that they disturb. If `dt` is 0, they only
    /// rise onto their supports, and sleep if they can.
    pub(super) fn step(&mut self, world: &mut World, table: &mut Table, indices: &[usize], dt: f32) {
        for &index in indices {
            self.enqueue_card(world, index, f32::MIN);
        }
        while let Some(Reverse((_, _, index))) = self.queue.pop() {
            self.visits.entry(index).and_modify(|visit| visit.is_pending = false);
            let slide_distance = world.bodies[index].velocity.xz().length() * dt;
            let substep_count = ((slide_distance / MAX_SUBSTEP_DISTANCE_METERS) as usize + 1).min(MAX_SUBSTEPS);
            for _ in 0..substep_count {
                if world.bodies[index].is_awake() && world.bodies[index].motion == Motion::Layered {
                    self.advance_card(world, table, index, dt / substep_count as f32);
                }
            }
        }
        self.visits = FxHashMap::default();
    }

    fn enqueue_card(&mut self, world: &World, index: usize, min_bottom: f32) {
        let body = &world.bodies[index];
        let initial_bottom = body.position().y + body.shape.bounds.min.y;
        let visit = self.visits.entry(index).or_insert_with(|| {
            self.queue.push(Reverse(((initial_bottom * 1e6) as i64, body.serial, index)));
            Visit { initial_bottom, min_bottom, is_pending: true }
        });
        visit.min_bottom = visit.min_bottom.max(min_bottom);
    }

    /// Makes a rigid card that is about to sleep a layer again, if it is level and can stay so.
    pub(super) fn restore_layer(&self, world: &mut World, table: &mut Table, index: usize) {
        let body = &world.bodies[index];
        if !body.is_level(FLATNESS_TOLERANCE_METERS / 2.0 / body.shape.radius) {
            return;
        }
        let half_thickness = body.shape.bounds.max.y;
        let mut pose = body.pose().to_flat(body.pose().up().y < 0.0);
        let bottom = pose.position.y - half_thickness;
        let visit = Visit { initial_bottom: bottom, min_bottom: f32::MIN, is_pending: false };
        let footprint = body.compute_footprint();
        let survey = self.survey_path(world, index, visit, &footprint, Vec3A::NEG_Y * TOUCH_DISTANCE_METERS);
        if (survey.floor_height - bottom).abs() < FLATNESS_TOLERANCE_METERS
            && !survey.requires_rigid_body(world, bottom - 1.0)
        {
            pose.position.y = survey.floor_height + half_thickness;
            world.bodies[index].motion = Motion::Layered;
            world.bodies[index].stop();
            world.teleport_body(index, pose);
            world.write_pose(table, index);
        }
    }

    /// Examines the bodies near the card `index` as it moves by `displacement` to `footprint`.
    fn survey_path(
        &self,
        world: &mut World,
        index: usize,
        visit: Visit,
        footprint: &Footprint,
        displacement: Vec3A,
    ) -> Survey {
        let body = &world.bodies[index];
        let old_footprint = body.compute_footprint();
        let bottom = body.position().y + body.shape.bounds.min.y;
        let top = body.position().y + body.shape.bounds.max.y;
        let turn_distance = footprint.x_axis.distance(old_footprint.x_axis) * body.shape.radius;
        let bounds = body.compute_bounds().sweep(displacement).sweep(Vec3A::Y * (visit.min_bottom - bottom).max(0.0));
        let bounds = bounds.sweep(Vec3A::NEG_Y * MAX_LEVEL_STEP_METERS).expand(TOUCH_DISTANCE_METERS + turn_distance);
        let mut survey = Survey {
            floor_height: world.surface.height.max(visit.min_bottom),
            floor_layer: None,
            center_height: world.surface.height,
            obstacle_height: f32::MIN,
            is_blocked: false,
            upper_layers: IndexList::new(),
            loads: IndexList::new(),
        };
        for other_index in world.list_bodies_in(index, bounds) {
            let other = &world.bodies[other_index];
            if !other.is_layer() {
                survey.add_rigid_body(world, index, other_index, displacement, turn_distance);
                continue;
            }
            let other_footprint = other.compute_footprint();
            let other_bottom = other.position().y + other.shape.bounds.min.y;
            let (order, is_pending) = self
                .visits
                .get(&other_index)
                .map_or((other_bottom, false), |visit| (visit.initial_bottom, visit.is_pending));
            let is_beneath = if other.is_loose() {
                !is_pending && order < visit.initial_bottom + LAYER_TOLERANCE_METERS
            } else {
                other_bottom < top - LAYER_TOLERANCE_METERS
            };
            if !is_beneath {
                if other.is_loose() && (other_footprint.overlaps(footprint) || other_footprint.overlaps(&old_footprint))
                {
                    survey.upper_layers.push(other_index);
                }
            } else if other_footprint.overlaps(footprint) {
                let other_top = other.position().y + other.shape.bounds.max.y;
                if other_top >= survey.floor_height {
                    survey.floor_height = other_top;
                    survey.floor_layer = Some(other_index);
                }
                if other_footprint.contains(footprint.center) {
                    survey.center_height = survey.center_height.max(other_top);
                }
            }
        }
        survey
    }

    fn advance_card(&mut self, world: &mut World, table: &mut Table, index: usize, dt: f32) {
        let visit = self.visits[&index];
        let body = &world.bodies[index];
        let was_airborne = !body.contacts.is_touching;
        let mut velocity = body.velocity - Vec3A::Y * (GRAVITY * dt);
        if was_airborne && body.kind == PieceKind::Card {
            velocity *= 1.0 - CARD_DRAG * dt;
        }
        let mut yaw_rate = body.angular_velocity.y;
        let displacement = velocity * dt;
        let is_sliding = displacement.xz() != Vec2::ZERO || yaw_rate * dt != 0.0;
        let old_pose = body.pose();
        let half_thickness = body.shape.bounds.max.y;
        let old_bottom = old_pose.position.y - half_thickness;
        let mut pose = old_pose;
        if is_sliding {
            pose.position += Vec3::from(displacement.with_y(0.0));
            pose.rotation = flat_rotation(old_pose.yaw() + yaw_rate * dt, old_pose.up().y < 0.0);
        }
        let footprint = Footprint::from_pose(pose, (body.shape.bounds.half_extents() * 2.0).into());
        let survey = self.survey_path(world, index, visit, &footprint, displacement);
        let free_bottom = old_bottom + displacement.y;
        if survey.requires_rigid_body(world, free_bottom) && (dt > 0.0 || visit.min_bottom <= old_bottom) {
            if dt > 0.0 {
                world.translate_body(index, Vec3A::Y * (visit.min_bottom - old_bottom).max(0.0));
                let body = &mut world.bodies[index];
                body.motion = Motion::Dynamic;
                body.angular_velocity = Vec3A::Y * yaw_rate;
            }
            return;
        }

        let is_supported = free_bottom <= survey.floor_height + LAYER_TOLERANCE_METERS;
        let moving_support = survey.floor_layer.filter(|layer| world.bodies[*layer].is_awake());
        let landing_speed = if is_supported && was_airborne { -velocity.y } else { 0.0 };
        if is_supported {
            let speed = velocity.xz().length();
            velocity = velocity.with_y(0.0).clamp_length_max((speed - FRICTION * GRAVITY * dt).max(0.0));
            velocity.y = moving_support.map_or(0.0, |layer| world.bodies[layer].velocity.y.min(0.0));
            yaw_rate = yaw_rate.signum() * (yaw_rate.abs() - YAW_DECELERATION * dt).max(0.0);
        }
        let bottom = if is_supported { survey.floor_height } else { free_bottom };
        let has_moved = is_sliding || (bottom - old_bottom).abs() > 1e-6;
        let body = &mut world.bodies[index];
        let has_accelerated = velocity != body.velocity;
        body.velocity = velocity;
        body.angular_velocity = Vec3A::Y * yaw_rate;
        body.contacts.is_touching = is_supported;
        if has_moved {
            pose.position.y = bottom + half_thickness;
            world.teleport_body(index, pose);
        }
        if has_moved || has_accelerated {
            world.write_pose(table, index);
        }
        if landing_speed > MIN_AUDIBLE_IMPACT_SPEED && velocity.y == 0.0 {
            table.report_impact(world.bodies[index].id(), landing_speed, landing_speed, 0.0);
        }
        self.disturb_upper_bodies(world, table, index, &survey, has_moved.then_some(old_pose));
        if !world.recover_if_fallen(table, index)
            && is_supported
            && velocity == Vec3A::ZERO
            && yaw_rate == 0.0
            && moving_support.is_none()
        {
            world.put_to_sleep(table, index);
        }
    }

    /// Wakes what the card `index` intersects, and what lay on it before it moved from `old_pose`.
    fn disturb_upper_bodies(
        &mut self,
        world: &mut World,
        table: &Table,
        index: usize,
        survey: &Survey,
        old_pose: Option<Pose>,
    ) {
        let body = &world.bodies[index];
        let cause = body.cause;
        let footprint = body.compute_footprint();
        let top = body.position().y + body.shape.bounds.max.y;
        let old_top = old_pose.map_or(f32::MIN, |pose| pose.position.y + body.shape.bounds.max.y);
        for &upper_index in &survey.upper_layers {
            let upper = &world.bodies[upper_index];
            let upper_bottom = upper.position().y + upper.shape.bounds.min.y;
            let is_intersected =
                upper_bottom < top - LAYER_TOLERANCE_METERS && upper.compute_footprint().overlaps(&footprint);
            if is_intersected || upper_bottom < old_top + FLATNESS_TOLERANCE_METERS {
                // A card that has lost its support is subject to the house rules. One that must make room is not.
                if is_intersected && !upper.is_awake() {
                    world.wake_body(upper_index, cause);
                }
                world.release_body(table, upper_index, cause);
                if world.bodies[upper_index].is_awake() {
                    self.enqueue_card(world, upper_index, if is_intersected { top } else { f32::MIN });
                }
            }
        }
        for &load in &survey.loads {
            if old_pose.is_some() || world.collide_bodies(index, load, 0.0).distance < -FLATNESS_TOLERANCE_METERS {
                world.release_body(table, load, cause);
            }
        }
    }
}

impl Survey {
    /// Classifies the body `other` as a support, a load or an obstacle of the card `index`.
    fn add_rigid_body(
        &mut self,
        world: &mut World,
        index: usize,
        other: usize,
        displacement: Vec3A,
        turn_distance: f32,
    ) {
        let is_falling = world.bodies[other].is_active()
            && (world.bodies[other].velocity.length() > MAX_SUPPORT_SPEED || !world.has_support(other));
        let body = &world.bodies[index];
        let bottom = body.position().y + body.shape.bounds.min.y;
        let card = Collider { step_height: SEAM_STEP_HEIGHT_METERS, ..body.to_collider() };
        let max_distance = displacement.length() + turn_distance + TOUCH_DISTANCE_METERS;
        world.narrow_phase.collide(card, world.bodies[other].to_collider(), &Range::from_distance(max_distance));
        let mut support_heights = Bounds::EMPTY;
        let mut corner_count = 0;
        let mut is_load = false;
        for contact in &world.narrow_phase.contacts {
            if contact.normal.y < -0.5 {
                let height = bottom + contact.distance / contact.normal.y;
                support_heights = support_heights.union(Bounds::from_point(Vec3A::splat(height)));
                corner_count += usize::from(contact.point.length() > body.shape.radius * 0.999);
            } else if contact.normal.y > 0.5 && contact.distance > -TOUCH_DISTANCE_METERS {
                is_load = true;
            } else {
                let approach = displacement.dot(contact.normal).max(0.0) + turn_distance;
                self.is_blocked |= contact.distance < approach - FLATNESS_TOLERANCE_METERS;
            }
        }
        if is_load {
            self.loads.push(other);
        }
        let height = support_heights.max.y;
        let is_flat = corner_count >= 4 && height - support_heights.min.y < FLATNESS_TOLERANCE_METERS;
        if is_flat && !is_falling && !world.bodies[other].is_held() {
            self.center_height = self.center_height.max(height);
            if height > self.floor_height {
                self.floor_height = height;
                self.floor_layer = None;
            }
        } else {
            self.obstacle_height = self.obstacle_height.max(height);
        }
    }

    /// Returns true if a card whose bottom would fall to `free_bottom` cannot stay level.
    fn requires_rigid_body(&self, world: &World, free_bottom: f32) -> bool {
        let is_supported = free_bottom <= self.floor_height + LAYER_TOLERANCE_METERS;
        let hits_obstacle = self.obstacle_height > self.floor_height + FLATNESS_TOLERANCE_METERS
            && free_bottom <= self.obstacle_height + FLATNESS_TOLERANCE_METERS;
        let overhangs = is_supported
            && self.floor_height - self.center_height > MAX_LEVEL_STEP_METERS
            && self.floor_layer.is_some_and(|layer| measure_pile_thickness(world, layer) > MAX_LEVEL_STEP_METERS);
        self.is_blocked || hits_obstacle || overhangs || (!is_supported && !self.loads.is_empty())
    }
}

/// Returns the thickness of the card or deck `index`, plus that of the first few that are aligned beneath it.
fn measure_pile_thickness(world: &World, index: usize) -> f32 {
    let center = world.bodies[index].position();
    let mut thickness = 0.0;
    world.grid.visit_overlaps(Bounds::from_point(center).sweep(Vec3A::NEG_Y * MAX_LEVEL_STEP_METERS), |other| {
        let body = &world.bodies[other];
        if body.is_layer() && body.position().xz().distance(center.xz()) < MAX_PILE_OFFSET_METERS {
            thickness += 2.0 * body.shape.bounds.max.y;
        }
    });
    thickness
}
