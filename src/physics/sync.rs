//! [`BodySync`] rebuilds the bodies of the pieces that the rules have added, moved or removed, and separates the pieces
//! that were placed inside each other.

use super::body::Motion;
use super::held::HeldBodies;
use super::layers::Layers;
use super::placement::{EXACT_TOLERANCE_METERS, Resolution};
use super::world::World;
use crate::table::{ActorId, Entity, EntityId, MAX_COORDINATE, Placement, Table};
use glam::{IVec3, Vec2, Vec3A, Vec3Swizzles};
use rustc_hash::{FxHashMap, FxHashSet};

/// A card is level if the sine of its tilt is below this.
const MAX_LEVEL_TILT: f32 = 1e-3;
/// A card whose normal has a smaller Y component is laid flat, on the side that its piece says.
const MIN_CARD_NORMAL_Y: f32 = 0.2;
/// Pieces that were placed in one cell of this size, and do not fit, are spread around it on a spiral.
const SPIRAL_CELL_METERS: f32 = 0.05;
const MAX_SPIRAL_ATTEMPTS: usize = 8;
const GOLDEN_ANGLE: f32 = 2.399_963;

#[derive(Default)]
pub(super) struct BodySync {
    /// The pieces that were placed exactly since the last tick. A script may overlap two pieces as it swaps them, so
    /// they are not separated until then.
    unresolved_ids: Vec<EntityId>,
    /// The number of positions of each cell's spiral that have been used since the table was last at rest.
    spiral_lengths: FxHashMap<IVec3, u32>,
}

/// Returns what moves the body of `entity`, or `None` if it has no body.
fn choose_motion(table: &Table, entity: &Entity) -> Option<Motion> {
    let get_joint_parent =
        |piece: &&Entity| table.get(piece.parent.filter(|_| piece.joint.is_some() && piece.held.is_none())?);
    let root = std::iter::successors(Some(entity), get_joint_parent).last()?;
    if entity.data.definition.physics.collision_disabled && (entity.is_fixed() || !entity.is_simulated()) {
        None
    } else if let Some((held, _)) = root.held {
        Some(Motion::Held(held.hand_id))
    } else if !root.is_simulated() {
        None
    } else if root.id != entity.id {
        Some(Motion::Attached { root: root.id })
    } else if entity.is_fixed() {
        Some(Motion::Fixed)
    } else {
        Some(Motion::Dynamic)
    }
}

/// Drains the table's placements, and returns each piece once, with its greatest placement, and the pieces that are
/// jointed to them.
fn take_placements(table: &mut Table) -> Vec<(EntityId, Placement)> {
    let mut placements: Vec<(EntityId, Placement)> = Vec::new();
    let mut slots = FxHashMap::default();
    for (id, placement) in table.take_pending_placements() {
        let jointed = table.list_jointed_pieces(id).into_iter().map(|jointed_id| (jointed_id, Placement::Exact));
        for (id, placement) in std::iter::once((id, placement)).chain(jointed) {
            let slot = *slots.entry(id).or_insert(placements.len());
            match placements.get_mut(slot) {
                Some((_, greatest)) => *greatest = placement.max(*greatest),
                None => placements.push((id, placement)),
            }
        }
    }
    placements
}

/// Removes the bodies of the pieces `ids`, rebuilds the rest of their stacks, and wakes what they carried.
fn remove_bodies(world: &mut World, table: &Table, ids: &FxHashSet<EntityId>, order: &[(EntityId, Placement)]) {
    let cause = table.last_actor();
    let mut removed = Vec::new();
    for (id, _) in order {
        world.attachments.remove(id);
        if let Some(index) = world.find_body(*id) {
            removed.push((index, world.bodies[index].is_awake(), world.remove_body(index)));
        }
    }
    for (index, _, _) in &removed {
        world.release_neighbors(table, *index, cause);
    }
    for (_, was_awake, members) in removed {
        for run in members.split(|id| ids.contains(id)).filter(|run| !run.is_empty()) {
            let index = world.add_body(table, run, Motion::Dynamic);
            if was_awake {
                world.wake_body(index, cause);
                world.bodies[index].velocity = table[run[0]].velocity.into();
            } else if run[0] != members[0] {
                world.release_body(table, index, cause);
            }
        }
    }
}

impl BodySync {
    /// Applies the table's pending placements.
    pub(super) fn apply_placements(
        &mut self,
        world: &mut World,
        table: &mut Table,
        held_bodies: &mut HeldBodies,
        layers: &mut Layers,
    ) {
        let placements = take_placements(table);
        if placements.is_empty() {
            return;
        }
        remove_bodies(world, table, &placements.iter().map(|(id, _)| *id).collect(), &placements);
        let mut additions = Vec::new();
        for (id, placement) in placements {
            let motion = table.get(id).and_then(|entity| choose_motion(table, entity));
            if !matches!(motion, Some(Motion::Held(_))) {
                held_bodies.remove_piece(id);
            }
            additions.extend(motion.map(|motion| (id, placement, motion)));
        }
        // Exact placements come first, and of those the cards last, from the lowest. The others keep their order.
        additions.sort_by_cached_key(|&(id, placement, motion)| match (motion, placement) {
            (Motion::Held(_) | Motion::Attached { .. }, _) => (3, 0),
            (_, Placement::Exact) if !table[id].kind().is_card_or_deck() => (0, 0),
            (_, Placement::Exact) => (1, ((table[id].pose.position.y - table[id].size().y / 2.0) * 1e5).round() as i64),
            _ => (2, 0),
        });
        let mut first_support = None;
        let mut sleeping_indices = Vec::new();
        let mut card_indices = Vec::new();
        for (id, placement, motion) in additions {
            let index = world.add_body(table, &[id], motion);
            world.bodies[index].cause = table.last_actor();
            match motion {
                Motion::Held(hand_id) => held_bodies.add_body(world, table, index, hand_id),
                Motion::Attached { root } => {
                    let attached_ids = world.attachments.entry(root).or_default();
                    if !attached_ids.contains(&id) {
                        attached_ids.push(id);
                    }
                }
                _ => {
                    self.place_body(world, table, index, placement, &mut first_support);
                    let body = &world.bodies[index];
                    if body.is_loose() && !body.is_awake() {
                        sleeping_indices.push(index);
                    } else if body.motion == Motion::Layered {
                        card_indices.push(index);
                    }
                }
            }
        }
        // A piece that was saved asleep stays exactly where it was, unless nothing is beneath it.
        for &index in &sleeping_indices {
            if !world.has_support(index) {
                world.wake_body(index, ActorId::HOST);
            }
        }
        layers.step(world, table, &card_indices, 0.0);
        world.lower_unsupported_bodies(table);
        world.merge_stacks(table, &sleeping_indices, 0.0);
    }

    /// Positions and wakes the new body `index`. `first_support` is the first body of the batch that was resolved,
    /// with its displacement, which the pieces that were placed on it follow, so that a released tower stays aligned.
    fn place_body(
        &mut self,
        world: &mut World,
        table: &mut Table,
        index: usize,
        placement: Placement,
        first_support: &mut Option<(usize, Vec3A)>,
    ) {
        let body = &mut world.bodies[index];
        let entity = &table[body.id()];
        let is_card = body.kind.is_card_or_deck();
        let is_loose = body.is_loose();
        let initial_pose = body.pose();
        if is_card && is_loose {
            if initial_pose.up().y.abs() < MIN_CARD_NORMAL_Y {
                world.teleport_body(index, initial_pose.to_flat(entity.data.face_down));
            }
            if world.bodies[index].is_level(MAX_LEVEL_TILT) {
                world.bodies[index].motion = Motion::Layered;
            }
        }
        if placement == Placement::Exact {
            if entity.asleep && is_loose {
                return;
            }
            self.unresolved_ids.push(entity.id);
        }
        if is_loose || placement > Placement::Exact {
            world.raise_above_table(index);
        }
        if placement > Placement::Exact || (is_card && is_loose) {
            if let Some((support, offset)) = *first_support {
                let support_bounds = world.bodies[support].compute_bounds().translate(-offset);
                let bounds = world.bodies[index].compute_bounds();
                if bounds.min.y > support_bounds.min.y + 1e-4 && bounds.overlaps(support_bounds.sweep(Vec3A::Y)) {
                    world.translate_body(index, offset);
                }
            }
            match placement {
                Placement::Exact => world.resolve_overlaps(table, index, Resolution::Layers),
                Placement::ResolveOverlap => world.resolve_overlaps(table, index, Resolution::Free),
                Placement::SnapToSurface => {
                    if is_card {
                        world.raise_to_pile_top(index, true);
                    }
                    world.resolve_overlaps(table, index, Resolution::Vertical);
                    world.lower_body(index, MAX_COORDINATE);
                }
            }
            let offset = world.bodies[index].position() - Vec3A::from(initial_pose.position);
            first_support
                .get_or_insert((index, if placement == Placement::SnapToSurface { Vec3A::ZERO } else { offset }));
        }
        if is_loose {
            let entity = &table[world.bodies[index].id()];
            world.wake_body(index, table.last_actor());
            world.bodies[index].velocity = entity.velocity.into();
            world.bodies[index].angular_velocity = entity.angular_velocity.into();
        }
        if world.bodies[index].pose() != initial_pose {
            world.write_pose(table, index);
        }
    }

    /// Separates the pieces that were placed exactly from what they are deep inside. They are taken out of the broad
    /// phase and put back one at a time, so that many at one position cost linear time.
    pub(super) fn resolve_exact_placements(&mut self, world: &mut World, table: &mut Table) {
        if self.unresolved_ids.is_empty() {
            if world.awake_indices.is_empty() {
                self.spiral_lengths.clear();
            }
            return;
        }
        let mut indices: Vec<usize> = self.unresolved_ids.drain(..).filter_map(|id| world.find_body(id)).collect();
        indices.retain(|index| world.bodies[*index].is_loose() || world.bodies[*index].motion == Motion::Fixed);
        indices.sort_unstable();
        indices.dedup();
        let is_deferred = |world: &World, index: usize| {
            world.bodies[index].is_active() && !world.bodies[index].kind.is_card_or_deck()
        };
        for &index in indices.iter().rev() {
            if is_deferred(world, index) {
                world.grid.remove(index);
            }
        }
        indices.sort_by_cached_key(|&index| {
            let bottom = (world.bodies[index].compute_bounds().min.y / EXACT_TOLERANCE_METERS).round() as i64;
            (bottom, -((world.measure_area(index) * 1e7) as i64), world.bodies[index].serial)
        });
        for index in indices {
            if world.bodies[index].is_awake() {
                let position = world.bodies[index].position();
                self.find_free_position(world, table, index);
                world.update_bounds(index);
                if world.bodies[index].position() != position {
                    world.bodies[index].restart_still_period();
                    world.write_pose(table, index);
                }
            }
            displace_smaller_bodies(world, table, index);
        }
    }

    fn find_free_position(&mut self, world: &mut World, table: &Table, index: usize) {
        if world.bodies[index].is_disc || world.bodies[index].kind.is_card_or_deck() {
            return world.resolve_overlaps(table, index, Resolution::Exact);
        }
        let origin = world.bodies[index].position();
        let radius = world.bodies[index].shape.radius;
        for _ in 0..MAX_SPIRAL_ATTEMPTS {
            if world.try_resolve_overlaps(table, index, Resolution::Exact) {
                return;
            }
            let length = self.spiral_lengths.entry((origin / SPIRAL_CELL_METERS).round().as_ivec3()).or_default();
            *length += 1;
            let offset =
                Vec2::from_angle(*length as f32 * GOLDEN_ANGLE) * radius * (4.0 + 1.3 * (*length as f32).sqrt());
            let point = world.surface.clamp_point(origin.xz() + offset, radius);
            world.translate_body(index, Vec3A::new(point.x, origin.y, point.y) - world.bodies[index].position());
        }
        world.resolve_overlaps(table, index, Resolution::Exact);
    }
}

/// Moves the smaller loose bodies that are deep inside the body `index` out of it.
fn displace_smaller_bodies(world: &mut World, table: &mut Table, index: usize) {
    let cause = world.bodies[index].cause;
    let max_area = world.measure_area(index) * 0.99;
    let mut others = world.list_neighbors(index, 0.0);
    others.retain(|other| world.bodies[*other].is_loose() && world.measure_area(*other) < max_area);
    others.sort_by(|a, b| world.bodies[*a].position().y.total_cmp(&world.bodies[*b].position().y));
    for other in others {
        let distance = world.collide_bodies(index, other, 0.0).distance;
        if distance < -EXACT_TOLERANCE_METERS / 4.0 && world.may_displace(table, cause, other) {
            world.wake_body(other, cause);
            if distance < -EXACT_TOLERANCE_METERS {
                world.release_neighbors(table, other, cause);
                world.resolve_overlaps(table, other, Resolution::Free);
                world.write_pose(table, other);
            }
        }
    }
}
