//! [`HeldBodies`] moves the bodies of held pieces to where the hands are, and makes loose bodies give way.
//!
//! A held body never gives another a velocity. It translates what is in its path and carries what has landed on it,
//! and to the solver it is immovable. It rests on top of a body that it presses from above or cannot push. It ignores
//! one that it is lifted out from under, until they have separated and that body is at rest.

use super::body::{Motion, TOUCH_DISTANCE_METERS};
use super::collision::Separation;
use super::held_support::{PUSH_TOLERANCE_METERS, is_resting};
use super::world::World;
use crate::table::{ActorId, EntityId, HandId, MAX_HAND_STEP_METERS, PieceKind, Pose, Table};
use glam::Vec3A;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

const MIN_MOTION_METERS: f32 = 1e-6;
const MAX_STEP_METERS: f32 = 0.004;
/// A body is pushed out of an overlap that a step did not cause, by at most this much.
const OVERLAP_RECOVERY_METERS: f32 = 0.002;
/// A contact is lateral if the magnitude of its normal's Y component is below this.
const MAX_LATERAL_NORMAL_Y: f32 = 0.7;

#[derive(Default)]
pub(super) struct HeldBodies {
    hands_by_id: BTreeMap<EntityId, HandId>,
    /// For each held piece, a piece of each of the bodies that it passes through.
    ignored_ids: FxHashMap<EntityId, Vec<EntityId>>,
}

/// The motion of one held body in a tick.
struct Movement {
    index: usize,
    start: Pose,
    end: Pose,
}

impl HeldBodies {
    pub(super) fn is_empty(&self) -> bool {
        self.hands_by_id.is_empty()
    }

    /// Registers the new body `index` of a held piece. If the piece has just been picked up, it ignores what lies on
    /// it and what it overlaps, so that it can be lifted out.
    pub(super) fn add_body(&mut self, world: &mut World, table: &Table, index: usize, hand_id: HandId) {
        let id = world.bodies[index].id();
        if self.hands_by_id.insert(id, hand_id).is_some() {
            return;
        }
        for other in world.list_neighbors(index, TOUCH_DISTANCE_METERS) {
            if self.is_obstacle(world, index, other) {
                let Separation { normal, distance } = world.collide_bodies(index, other, TOUCH_DISTANCE_METERS);
                if distance < -TOUCH_DISTANCE_METERS
                    || (distance < TOUCH_DISTANCE_METERS && normal.y > MAX_LATERAL_NORMAL_Y)
                {
                    self.ignore_body(world, index, other);
                }
            }
        }
        let mut stack = vec![index];
        world.extend_with_loads(&mut stack, |_, _, _| true);
        for &load in &stack[1..] {
            self.ignore_body(world, index, load);
            world.release_body(table, load, hand_id.actor);
        }
    }

    /// Forgets the piece `id`, which is not held.
    pub(super) fn remove_piece(&mut self, id: EntityId) {
        self.hands_by_id.remove(&id);
        self.ignored_ids.remove(&id);
    }

    /// Returns false if the loose body `index` passes through `other`.
    #[inline]
    pub(super) fn can_collide(&self, world: &World, index: usize, other: usize) -> bool {
        let obstacle = &world.bodies[other];
        match obstacle.motion {
            Motion::Held(_) => self
                .ignored_ids
                .get(&obstacle.id())
                .is_none_or(|ids| !world.bodies[index].members.iter().any(|member| ids.contains(&member.id))),
            _ => !obstacle.is_attached_to(&world.bodies[index]),
        }
    }

    fn ignore_body(&mut self, world: &World, held_index: usize, other: usize) {
        self.ignored_ids.entry(world.bodies[held_index].id()).or_default().push(world.bodies[other].id());
    }

    /// Moves each held body to its piece's pose.
    pub(super) fn follow_hands(&mut self, world: &mut World, table: &mut Table) {
        let mut movements_by_hand = BTreeMap::<HandId, Vec<Movement>>::new();
        for (&id, &hand_id) in &self.hands_by_id {
            if let Some(index) = world.find_body(id) {
                let body = &world.bodies[index];
                let movement = Movement { index, start: body.pose(), end: body.to_body_pose(table[id].pose) };
                movements_by_hand.entry(hand_id).or_default().push(movement);
            }
        }
        for (hand_id, movements) in movements_by_hand {
            self.move_hand(world, table, hand_id, &movements);
        }
        for (&id, ignored_ids) in &mut self.ignored_ids {
            ignored_ids.retain(|&other_id| {
                world.find_body(id).zip(world.find_body(other_id)).is_some_and(|(index, other)| {
                    // The rest of a stack is still falling past the piece that was taken out of it.
                    world.bodies[other].is_awake()
                        || world.collide_bodies(index, other, TOUCH_DISTANCE_METERS).distance <= TOUCH_DISTANCE_METERS
                })
            });
        }
    }

    /// Returns true if the held body `index` must not enter `other`. The table's rail does not stop a hand.
    fn is_obstacle(&self, world: &World, index: usize, other: usize) -> bool {
        let body = &world.bodies[other];
        !body.is_held() && !body.members.is_empty() && self.can_collide(world, other, index)
    }

    fn move_hand(&mut self, world: &mut World, table: &mut Table, hand_id: HandId, movements: &[Movement]) {
        let actor = hand_id.actor;
        let measure_distance = |movement: &Movement| {
            world.bodies[movement.index].measure_displacement(movement.end.position.into(), movement.end.rotation)
        };
        let distance = movements.iter().map(measure_distance).fold(0.0, f32::max);
        let held_indices: Vec<usize> = movements.iter().map(|movement| movement.index).collect();
        let mut lift = table.get_hold_lift(hand_id);
        let mut group = held_indices.clone();
        if distance > MIN_MOTION_METERS || lift > 0.0 {
            world.extend_with_loads(&mut group, |world, support, load| {
                self.can_collide(world, load, support) && world.may_displace(table, actor, load)
            });
        }
        for &index in group.iter().filter(|_| distance > MIN_MOTION_METERS) {
            world.release_neighbors(table, index, actor);
        }
        let group_set: FxHashSet<usize> = group.iter().copied().collect();
        let blockage = self.sweep_bodies(world, table, actor, movements, distance, &group_set);
        let mut rise = -lift;
        if lift > 0.0 || !blockage.pairs.is_empty() {
            let is_obstacle =
                |world: &World, index, other| !group_set.contains(&other) && self.is_obstacle(world, index, other);
            let new_lift = world.rest_on_obstacles(&held_indices, lift, blockage.descent, is_obstacle);
            for &(index, other) in blockage.pairs.iter().filter(|_| new_lift.is_none()) {
                self.ignore_body(world, index, other);
            }
            lift = new_lift.unwrap_or(0.0);
        }
        rise += lift;
        table.raise_hold(hand_id, lift);
        if distance > MIN_MOTION_METERS || rise.abs() > MIN_MOTION_METERS {
            let transform = world.bodies[held_indices[0]].pose() * movements[0].start.inverse();
            for &index in &group[held_indices.len()..] {
                world.teleport_body(index, transform * world.bodies[index].pose());
                world.wake_body(index, actor);
                world.write_pose(table, index);
            }
        }
    }

    /// Performs `movements`, of which the longest is `distance`, in steps. Pushes aside the bodies in their way that
    /// are not in `group`, and returns those that do not yield.
    fn sweep_bodies(
        &mut self,
        world: &mut World,
        table: &mut Table,
        actor: ActorId,
        movements: &[Movement],
        distance: f32,
        group: &FxHashSet<usize>,
    ) -> Blockage {
        let has_jumped = distance > MAX_HAND_STEP_METERS;
        let step_count = if has_jumped { 1 } else { (distance / MAX_STEP_METERS) as usize + 1 };
        let max_distance = if has_jumped { 0.0 } else { distance / step_count as f32 };
        let mut blockage = Blockage::default();
        for step in 1..=step_count {
            for &Movement { index, start, end } in movements {
                let pose = if step == step_count { end } else { start.lerp(end, step as f32 / step_count as f32) };
                if has_jumped {
                    world.teleport_body(index, pose);
                }
                for other in world.list_neighbors(index, max_distance) {
                    if group.contains(&other)
                        || !self.is_obstacle(world, index, other)
                        || blockage.pairs.contains(&(index, other))
                    {
                        continue;
                    }
                    match (Step { index, pose, max_distance, actor, has_jumped }).push_aside(world, table, other) {
                        Encounter::Cleared => {}
                        Encounter::Passed => self.ignore_body(world, index, other),
                        Encounter::Blocked => {
                            blockage.pairs.insert((index, other));
                            blockage.descent = blockage.descent.max(world.bodies[index].position().y - end.position.y);
                        }
                    }
                }
                if distance > MIN_MOTION_METERS {
                    world.teleport_body(index, pose);
                }
            }
        }
        blockage
    }
}

/// What has stopped the bodies of one hand in a tick.
#[derive(Default)]
struct Blockage {
    /// Each held body, and a body that did not yield to it.
    pairs: BTreeSet<(usize, usize)>,
    /// How far the held bodies descended after they first met one.
    descent: f32,
}

/// The result of a held body's meeting with another.
enum Encounter {
    /// The other is not in the way, or has been pushed out of it.
    Cleared,
    /// The held body must go on top of the other.
    Blocked,
    /// The held body passes through the other.
    Passed,
}

/// One step of the held body `index` to `pose`, in which no point of it moves by more than `max_distance`.
struct Step {
    index: usize,
    pose: Pose,
    max_distance: f32,
    actor: ActorId,
    has_jumped: bool,
}

impl Step {
    /// Moves the body `other` out of the step's way, if it yields.
    fn push_aside(&self, world: &mut World, table: &mut Table, other: usize) -> Encounter {
        world.collide_bodies(self.index, other, self.max_distance);
        let held = &world.bodies[self.index];
        let obstacle = &world.bodies[other];
        let rotation = self.pose.rotation * held.rotation.inverse();
        let translation = Vec3A::from(self.pose.position) - held.position();
        let overlaps = world.narrow_phase.contacts.iter().map(|contact| {
            let motion = translation + rotation * contact.point - contact.point;
            (motion.dot(contact.normal) - contact.distance, contact.normal, motion)
        });
        let Some((depth, normal, motion)) =
            overlaps.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(depth, ..)| *depth > PUSH_TOLERANCE_METERS)
        else {
            return Encounter::Cleared;
        };
        let is_pressed = normal.y <= -MAX_LATERAL_NORMAL_Y;
        let is_beneath = normal.y >= MAX_LATERAL_NORMAL_Y;
        let is_vertical_motion = translation.y.abs() > translation.with_y(0.0).length() + PUSH_TOLERANCE_METERS;
        let is_receiver = match obstacle.kind {
            PieceKind::Card => obstacle.is_layer() || held.kind.is_card_or_deck(),
            PieceKind::Deck | PieceKind::CardHolder => held.kind.is_card_or_deck(),
            PieceKind::Board => held.kind != PieceKind::Board,
            _ => false,
        };
        // The rules displace the occupant of a snap point when the held piece is dropped on it.
        let is_capture = (self.has_jumped || is_vertical_motion)
            && table.scene().find_snap_point(obstacle.position().into(), table.seat_of(self.actor)).is_some();
        let is_resting = is_resting(obstacle);
        let is_lifted_past = is_resting
            && ((is_beneath && motion.y > 0.0 && !self.has_jumped)
                || (is_vertical_motion && translation.y > 0.0 && !is_pressed));
        let is_landing = is_beneath && obstacle.is_active();
        let failure = if is_resting && !is_lifted_past { Encounter::Blocked } else { Encounter::Passed };
        let max_push = self.max_distance + OVERLAP_RECOVERY_METERS;
        let is_immovable = !obstacle.is_loose() || (is_resting && depth > max_push);
        if !is_landing && (is_pressed || is_receiver || is_capture || is_lifted_past || is_immovable) {
            return failure;
        }
        let direction = if is_landing { normal } else { normal.with_y(0.0) / normal.with_y(0.0).length_squared() };
        let required = depth.min(max_push);
        let achieved = world.push_body(table, other, direction * required, self.actor).dot(normal);
        if is_landing || achieved > required - TOUCH_DISTANCE_METERS / 2.0 { Encounter::Cleared } else { failure }
    }
}
