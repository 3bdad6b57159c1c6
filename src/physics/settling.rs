//! What follows the solver in each tick: [`Settling`] reports poses and impacts to the table, carries the cause of a
//! motion along contacts, damps what has been rolling for long, and puts what has stopped to sleep.

use super::body::{Body, ContactSummary, MIN_SUPPORT_NORMAL_Y, Motion, TOUCH_DISTANCE_METERS};
use super::collision::Separation;
use super::contact_pair::ContactPair;
use super::disjoint_sets::DisjointSets;
use super::layers::Layers;
use super::pair_finder::PairFinder;
use super::placement::Resolution;
use super::world::{TABLE_INDEX, World};
use crate::table::{GRAVITY, PieceKind, Table};
use glam::Vec3A;

/// A body is still while no point of it moves farther than this. The distance grows with `landed_seconds` beyond
/// `JITTER_SECONDS`, so that a heap that only jitters sleeps too.
const STILL_DISTANCE_METERS: f32 = 0.00012;
const JITTER_SECONDS: f32 = 1.5;
const MAX_STILL_DISTANCE_METERS: f32 = 0.004;
/// Bodies that touch sleep once all have been still for this long. One that lies flat on the table needs less time, and
/// a die that does so, or a body that has been still for long, does not wait for the others.
const SLEEP_SECONDS: f32 = 0.1;
const FLAT_SLEEP_SECONDS: f32 = 0.02;
const SOLITARY_SLEEP_SECONDS: f32 = 0.4;
/// A body that stops deeper than this inside another is lifted out, at most `MAX_EXTRACTIONS` times. After
/// `MAX_LENIENT_EXTRACTIONS` it is lifted even from between two bodies that it overlaps only slightly.
const MAX_RESTING_DEPTH_METERS: f32 = 0.00025;
const MAX_EXTRACTIONS: u8 = 6;
const MAX_LENIENT_EXTRACTIONS: u8 = 2;
/// The limit of the check that follows sleep.
const MAX_SLEEPING_DEPTH_METERS: f32 = 0.00035;

/// From this long after a body lands, its damping increases with time, which imitates how felt slows what rolls.
const DAMPING_DELAY_SECONDS: f32 = 0.6;
const MAX_DAMPING_SECONDS: f32 = 4.0;
const BASE_ANGULAR_DAMPING: f32 = 0.5;
const ANGULAR_DAMPING_PER_SECOND: f32 = 30.0;
const LINEAR_DAMPING_PER_SECOND: f32 = 6.0;
/// A body that descends faster than this, in m/s, is toppling or sliding down, and gets no added damping.
const MIN_DESCENT_SPEED: f32 = 0.015;
/// A body that has descended this far is on a slope, and its added damping starts anew.
const MAX_DAMPED_DESCENT_METERS: f32 = 0.01;
/// A body that has touched nothing for this long lands anew.
const MAX_BOUNCE_SECONDS: f32 = 0.25;

/// The smallest velocity change within one tick, in m/s, that is reported as an impact.
const MIN_AUDIBLE_IMPACT_SPEED: f32 = 0.22;
const SOUND_COOLDOWN_SECONDS: f32 = 0.05;
/// A body takes on the cause of one that it touches if that is faster by this much, in m/s.
const MIN_CAUSE_TRANSFER_SPEED: f32 = 0.03;

#[derive(Default)]
pub(super) struct Settling {
    touching_groups: DisjointSets,
    /// By the awake slot of a group's root, whether any of its bodies is moving.
    is_group_moving: Vec<bool>,
    /// Each active body, and the awake slot of its group's root.
    active_bodies: Vec<(usize, usize)>,
    /// The bodies that went to sleep in this tick after they had moved.
    moved_sleepers: Vec<usize>,
}

impl Settling {
    /// Completes a tick of `dt` seconds.
    pub(super) fn finish_tick(
        &mut self,
        world: &mut World,
        table: &mut Table,
        pair_finder: &PairFinder,
        layers: &Layers,
        dt: f32,
    ) {
        self.summarize_contacts(world, table, &pair_finder.pairs);
        let mut split_indices = Vec::new();
        for &(index, _) in &self.active_bodies {
            if world.recover_if_fallen(table, index) {
                world.bodies[index].restart_still_period();
                continue;
            }
            update_activity(&mut world.bodies[index], dt);
            report_motion(world, table, index, dt);
            if world.should_split(index) {
                split_indices.push(index);
                world.bodies[index].restart_still_period();
            }
            apply_damping(&mut world.bodies[index], dt);
        }
        for &(index, dependent) in &pair_finder.dependents {
            if has_moved(&world.bodies[index]) && !world.bodies[dependent].is_awake() {
                world.release_body(table, dependent, world.bodies[index].cause);
                world.inherit_damping(dependent, index);
            }
        }
        self.put_still_bodies_to_sleep(world, table, layers);
        for index in split_indices {
            world.split_stack(table, index);
        }
    }

    fn summarize_contacts(&mut self, world: &mut World, table: &Table, pairs: &[ContactPair]) {
        self.touching_groups.reset(world.awake_indices.len());
        for &index in &world.awake_indices {
            if world.bodies[index].is_active() {
                world.bodies[index].contacts = ContactSummary::default();
            }
        }
        for pair in pairs {
            let [first, second] = pair.indices;
            let is_second_active = world.bodies[second].is_active();
            let mut loaded_count = 0;
            let mut distance = f32::MAX;
            for point in &pair.points {
                loaded_count += usize::from(point.distance < STILL_DISTANCE_METERS);
                distance = distance.min(point.distance);
            }
            if is_second_active && (pair.has_touched || distance <= TOUCH_DISTANCE_METERS) {
                transfer_cause(world, table, first, second);
            }
            if distance > TOUCH_DISTANCE_METERS {
                continue;
            }
            let mut record_contact = |index: usize, other: usize, normal: Vec3A| {
                let is_held = world.bodies[other].is_held();
                // A body that is still moving leaves an overlap by itself.
                let is_other_still = world.bodies[other].activity.still_seconds > 0.0;
                let yields = (normal.y >= 0.0 && is_other_still) || !world.bodies[other].is_active();
                let summary = &mut world.bodies[index].contacts;
                summary.is_touching = true;
                summary.is_touching_held |= is_held;
                summary.is_face_supported |= loaded_count >= 3 && normal.y > MIN_SUPPORT_NORMAL_Y;
                summary.is_flat_on_table |= loaded_count >= 3 && other == TABLE_INDEX;
                summary.normal_sum += normal;
                if yields && !is_held {
                    summary.penetration = summary.penetration.max(-distance);
                }
            };
            record_contact(first, second, -pair.separation.normal);
            if is_second_active {
                record_contact(second, first, pair.separation.normal);
                if let (Some(first_slot), Some(second_slot)) =
                    (world.bodies[first].awake_slot, world.bodies[second].awake_slot)
                {
                    self.touching_groups.join_sets(first_slot, second_slot);
                }
            }
        }
        self.is_group_moving.clear();
        self.is_group_moving.resize(world.awake_indices.len(), false);
        self.active_bodies.clear();
        for (slot, &index) in world.awake_indices.iter().enumerate() {
            if world.bodies[index].is_active() {
                self.active_bodies.push((index, self.touching_groups.find_root(slot)));
            }
        }
    }

    fn put_still_bodies_to_sleep(&mut self, world: &mut World, table: &mut Table, layers: &Layers) {
        for &(index, group) in &self.active_bodies {
            let body = &world.bodies[index];
            if has_stopped(body) && body.contacts.penetration > MAX_RESTING_DEPTH_METERS && !table[body.id()].asleep {
                extract_body(world, table, index);
            }
            if has_stopped(&world.bodies[index]) && world.bodies[index].kind == PieceKind::Die {
                world.nudge_if_cocked(table, index);
            }
            self.is_group_moving[group] |= !has_stopped(&world.bodies[index]);
        }
        self.active_bodies.retain(|&(index, group)| {
            let body = &world.bodies[index];
            let is_independent =
                body.activity.still_seconds >= SOLITARY_SLEEP_SECONDS || (body.is_die_on_table() && has_stopped(body));
            body.is_awake() && (is_independent || !self.is_group_moving[group])
        });
        self.active_bodies.sort_by(|a, b| world.bodies[a.0].position().y.total_cmp(&world.bodies[b.0].position().y));
        self.moved_sleepers.clear();
        for &(index, _) in &self.active_bodies {
            let body = &world.bodies[index];
            let entity = &table[body.id()];
            if !entity.asleep {
                self.moved_sleepers.push(index);
            } else {
                // The table was not told of the motion, which was too small to matter.
                world.teleport_body(index, body.to_body_pose(entity.pose));
            }
            if world.bodies[index].kind.is_card_or_deck() {
                layers.restore_layer(world, table, index);
            }
            world.put_to_sleep(table, index);
        }
        for &index in &self.moved_sleepers {
            separate_from_sleepers(world, table, index);
        }
    }
}

/// Gives the slower of two bodies that have touched the cause of the faster, if that cause may move it.
fn transfer_cause(world: &mut World, table: &Table, first: usize, second: usize) {
    if world.bodies[first].cause == world.bodies[second].cause {
        return;
    }
    let difference = world.bodies[first].initial_velocity.length() - world.bodies[second].initial_velocity.length();
    let (faster, slower) = if difference > 0.0 { (first, second) } else { (second, first) };
    let cause = world.bodies[faster].cause;
    if difference.abs() > MIN_CAUSE_TRANSFER_SPEED && world.may_displace(table, cause, slower) {
        world.bodies[slower].cause = cause;
    }
}

fn update_activity(body: &mut Body, dt: f32) {
    let height = body.position().y;
    let activity = &mut body.activity;
    if activity.landed_seconds == 0.0 || height < activity.landed_height - MAX_DAMPED_DESCENT_METERS {
        activity.landed_height = height;
        activity.landed_seconds = activity.landed_seconds.min(DAMPING_DELAY_SECONDS);
    }
    activity.sound_cooldown_seconds -= dt;
    activity.merge_cooldown_seconds -= dt;
    let is_falling = (body.velocity.y - body.initial_velocity.y + GRAVITY * dt).abs() < 0.02;
    activity.airborne_seconds =
        if is_falling && !body.contacts.is_touching { activity.airborne_seconds + dt } else { 0.0 };
    if activity.airborne_seconds > MAX_BOUNCE_SECONDS {
        activity.extraction_count = 0;
    }
    if activity.airborne_seconds > MAX_BOUNCE_SECONDS
        || (body.contacts.is_touching_held && body.velocity.length() > 0.02)
    {
        activity.landed_seconds = 0.0;
    } else if activity.airborne_seconds == 0.0 || activity.landed_seconds > 0.0 {
        activity.landed_seconds += dt;
    }
    let jitter_factor = (activity.landed_seconds / JITTER_SECONDS).powi(3).max(1.0);
    let max_distance = (STILL_DISTANCE_METERS * jitter_factor).min(MAX_STILL_DISTANCE_METERS);
    if body.contacts.is_touching
        && body.measure_displacement(body.activity.still_position, body.activity.still_rotation) < max_distance
    {
        body.activity.still_seconds += dt;
    } else {
        body.restart_still_period();
    }
}

/// Returns true if the body has moved enough to affect what rests on it, even if it counts as still.
fn has_moved(body: &Body) -> bool {
    let activity = &body.activity;
    activity.still_seconds == 0.0
        || body.measure_displacement(activity.still_position, activity.still_rotation) > TOUCH_DISTANCE_METERS / 2.0
}

fn has_stopped(body: &Body) -> bool {
    let still_seconds = body.activity.still_seconds;
    still_seconds >= SLEEP_SECONDS
        || (still_seconds >= FLAT_SLEEP_SECONDS && body.contacts.is_flat_on_table && body.compute_max_speed() < 0.002)
}

/// Writes a body's pose and impact to `table`. Pieces that are asleep there stay so until the body has really moved.
fn report_motion(world: &mut World, table: &mut Table, index: usize, dt: f32) {
    let body = &world.bodies[index];
    if body.members.iter().all(|member| table[member.id].asleep) {
        let reported = body.to_body_pose(table[body.id()].pose);
        if body.measure_displacement(reported.position.into(), reported.rotation) < STILL_DISTANCE_METERS {
            return;
        }
    }
    if body.kind == PieceKind::Die && !body.activity.is_tumble_decided {
        world.detect_tumble(table, index);
    }
    world.write_pose(table, index);
    let body = &mut world.bodies[index];
    // The velocity changes by gravity in free fall and by nothing at rest. Any other change is an impact.
    let velocity_change = body.velocity - body.initial_velocity;
    let impact_speed = velocity_change.length().min((velocity_change + Vec3A::Y * GRAVITY * dt).length());
    if impact_speed > MIN_AUDIBLE_IMPACT_SPEED && body.activity.sound_cooldown_seconds <= 0.0 {
        table.report_impact(body.id(), impact_speed, -body.initial_velocity.y, body.initial_angular_speed);
        body.activity.sound_cooldown_seconds = SOUND_COOLDOWN_SECONDS;
    }
}

fn apply_damping(body: &mut Body, dt: f32) {
    let max_seconds = if body.velocity.y < -MIN_DESCENT_SPEED { 0.0 } else { MAX_DAMPING_SECONDS };
    let seconds = (body.activity.landed_seconds - DAMPING_DELAY_SECONDS).clamp(0.0, max_seconds);
    body.angular_velocity /= 1.0 + (BASE_ANGULAR_DAMPING + seconds * ANGULAR_DAMPING_PER_SECOND) * dt;
    if body.activity.airborne_seconds == 0.0 {
        body.velocity /= 1.0 + seconds * LINEAR_DAMPING_PER_SECOND * dt;
    }
}

/// If the body `index` has gone to sleep inside another sleeping one, extracts the upper of them. The contacts of a
/// tick do not show this if the other was moved outside the solver, or has not moved at all.
fn separate_from_sleepers(world: &mut World, table: &mut Table, index: usize) {
    let cause = world.bodies[index].cause;
    for other in world.list_neighbors(index, 0.0) {
        let [body, obstacle] = [&world.bodies[index], &world.bodies[other]];
        if body.is_awake() || obstacle.is_awake() || obstacle.is_held() {
            continue;
        }
        let Separation { normal, distance } = world.collide_bodies(index, other, 0.0);
        if distance < -MAX_SLEEPING_DEPTH_METERS {
            let is_other_lifted = normal.y > MIN_SUPPORT_NORMAL_Y
                && world.bodies[other].motion == Motion::Dynamic
                && world.may_displace(table, cause, other);
            let upper = if is_other_lifted { other } else { index };
            if world.bodies[upper].activity.extraction_count < MAX_EXTRACTIONS {
                world.wake_body(upper, cause);
                extract_body(world, table, upper);
            }
        }
    }
}

/// Lifts a body that has stopped inside another out of it. The solver cannot free one that is caught on both sides.
fn extract_body(world: &mut World, table: &mut Table, index: usize) {
    let body = &mut world.bodies[index];
    let count = body.activity.extraction_count;
    if count >= MAX_EXTRACTIONS {
        return;
    }
    body.activity.extraction_count += 1;
    let cause = body.cause;
    world.release_neighbors(table, index, cause);
    world.raise_above_table(index);
    let resolution = if count < MAX_LENIENT_EXTRACTIONS { Resolution::Free } else { Resolution::Strict };
    world.resolve_overlaps(table, index, resolution);
    world.bodies[index].teleported_tick = world.tick + 1;
    world.bodies[index].restart_still_period();
    world.write_pose(table, index);
}
