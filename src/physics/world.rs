//! [`World`] stores the bodies, answers queries about their neighbors, and wakes them and puts them to sleep. The
//! sibling modules add its behaviour.

use super::body::{Activity, Body, MIN_SUPPORT_NORMAL_Y, Member, Motion, TOUCH_DISTANCE_METERS};
use super::collision::{Bounds, Geometry, NarrowPhase, Range, Separation, Shape, SpatialGrid};
use super::piece_shapes::{Material, ShapeCache, build_rail_segments, has_mesh_collider};
use crate::table::{ActorId, Entity, EntityId, Pose, Table, TableSurface};
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The index of the body that stands for the table's plane, which is unbounded and is not in the grid.
pub(super) const TABLE_INDEX: usize = 0;
/// A body counts as supported if something is this near beneath it.
const MAX_SUPPORT_DISTANCE_METERS: f32 = 0.001;

pub(super) type IndexList = SmallVec<usize, 16>;

pub(super) struct World {
    pub surface: TableSurface,
    /// The slots of removed bodies are reused.
    pub bodies: Vec<Body>,
    free_indices: Vec<usize>,
    indices_by_id: FxHashMap<EntityId, usize>,
    pub awake_indices: Vec<usize>,
    /// For each piece, the pieces that are jointed to it. Some may have been detached since.
    pub attachments: FxHashMap<EntityId, Vec<EntityId>>,
    /// Sleeping bodies that have lost a support to an actor who may not move them, with that actor.
    pub unsupported_bodies: Vec<(usize, ActorId)>,
    pub grid: SpatialGrid,
    pub narrow_phase: NarrowPhase,
    shape_cache: ShapeCache,
    last_serial: u64,
    /// The number of the tick that is running, or else of the next one.
    pub tick: u64,
}

impl World {
    pub(super) fn new(surface: TableSurface) -> Self {
        let mut world = Self {
            surface,
            bodies: Vec::new(),
            free_indices: Vec::new(),
            indices_by_id: FxHashMap::default(),
            awake_indices: Vec::new(),
            attachments: FxHashMap::default(),
            unsupported_bodies: Vec::new(),
            grid: SpatialGrid::new(surface.height),
            narrow_phase: NarrowPhase::default(),
            shape_cache: ShapeCache::default(),
            last_serial: 0,
            tick: 1,
        };
        let plane = Shape::new(vec![Geometry::Sphere { radius: 1.0 }]);
        for (pose, shape) in std::iter::once((Pose::IDENTITY, plane)).chain(build_rail_segments(&surface)) {
            world.insert_body(Body::new(Arc::new(shape), pose, Material::TABLE, Motion::Fixed));
        }
        world.grid.remove(TABLE_INDEX);
        world
    }

    pub(super) fn find_body(&self, id: EntityId) -> Option<usize> {
        self.indices_by_id.get(&id).copied()
    }

    /// Adds a sleeping body for `ids`: one piece, or parallel discs, bottom first. Returns its index.
    pub(super) fn add_body(&mut self, table: &Table, ids: &[EntityId], motion: Motion) -> usize {
        let base = &table[ids[0]];
        let shape = if ids.len() == 1 {
            self.shape_cache.get_or_build(base)
        } else {
            let discs = ids.iter().map(|id| &table[*id]).map(|disc| {
                (self.shape_cache.get_or_build(disc), base.pose.inverse_transform_point(disc.pose.position).into())
            });
            Arc::new(Shape::from_shapes(&discs.collect::<Vec<_>>()))
        };
        let frame = Pose::new(Vec3::ZERO, select_unlabelled_frame(base));
        let mut body = Body::new(shape, base.pose * frame, Material::from_entity(base), motion);
        let to_body_frame = body.pose().inverse();
        body.members.push(Member {
            id: base.id,
            offset: Pose::new((-body.shape.center_of_mass).into(), frame.rotation.inverse()),
        });
        body.members.extend(ids[1..].iter().map(|&id| Member { id, offset: to_body_frame * table[id].pose }));
        body.kind = base.kind();
        body.is_mesh = has_mesh_collider(base);
        body.is_disc = motion == Motion::Dynamic
            && base.appearance().is_disc()
            && base.data.definition.physics.collider.is_none()
            && (base.size().x - base.size().z).abs() < 1e-4;
        self.insert_body(body)
    }

    fn insert_body(&mut self, mut body: Body) -> usize {
        self.last_serial += 1;
        body.serial = self.last_serial;
        let index = self.free_indices.pop().unwrap_or(self.bodies.len());
        self.indices_by_id.extend(body.members.iter().map(|member| (member.id, index)));
        if index == self.bodies.len() {
            self.bodies.push(body);
        } else {
            self.bodies[index] = body;
        }
        self.update_bounds(index);
        index
    }

    /// Removes a body and returns its pieces, bottom first. Its slot stays readable until a body is added.
    pub(super) fn remove_body(&mut self, index: usize) -> SmallVec<EntityId, 4> {
        self.remove_from_awake_list(index);
        self.grid.remove(index);
        self.free_indices.push(index);
        let body = &mut self.bodies[index];
        body.serial = 0;
        for member in &body.members {
            self.indices_by_id.remove(&member.id);
        }
        body.members.iter().map(|member| member.id).collect()
    }

    pub(super) fn update_bounds(&mut self, index: usize) {
        self.grid.set_bounds(index, self.bodies[index].compute_bounds());
    }

    /// Moves a body's centre of mass to `pose` outside the solver.
    pub(super) fn teleport_body(&mut self, index: usize, pose: Pose) {
        self.bodies[index].set_transform(pose.position.into(), pose.rotation);
        self.bodies[index].teleported_tick = self.tick;
        self.update_bounds(index);
    }

    pub(super) fn translate_body(&mut self, index: usize, offset: Vec3A) {
        let pose = self.bodies[index].pose();
        self.teleport_body(index, Pose::new(pose.position + Vec3::from(offset), pose.rotation));
    }

    /// Wakes a loose body, or keeps it awake, as a result of an action of `cause`.
    pub(super) fn wake_body(&mut self, index: usize, cause: ActorId) {
        let body = &mut self.bodies[index];
        body.cause = cause;
        if !body.is_awake() {
            body.awake_slot = Some(self.awake_indices.len());
            let initial_down = body.rotation.inverse() * Vec3::NEG_Y;
            let Activity { nudge_count, extraction_count, .. } = body.activity;
            body.activity = Activity {
                initial_down,
                landed_height: body.position().y,
                nudge_count,
                extraction_count,
                ..Activity::default()
            };
            self.awake_indices.push(index);
        }
        body.restart_still_period();
    }

    /// Gives a body the damping of the body that woke it, so that the bodies of a heap cannot keep each other awake.
    pub(super) fn inherit_damping(&mut self, index: usize, source: usize) {
        self.bodies[index].activity.landed_seconds = self.bodies[source].activity.landed_seconds;
    }

    fn remove_from_awake_list(&mut self, index: usize) {
        if let Some(slot) = self.bodies[index].awake_slot.take() {
            self.awake_indices.swap_remove(slot);
            if let Some(&moved_index) = self.awake_indices.get(slot) {
                self.bodies[moved_index].awake_slot = Some(slot);
            }
        }
    }

    /// Stops a body, and reports those of its pieces that `table` has as moving.
    pub(super) fn put_to_sleep(&mut self, table: &mut Table, index: usize) {
        self.remove_from_awake_list(index);
        self.update_bounds(index);
        let body = &mut self.bodies[index];
        body.stop();
        body.initial_velocity = Vec3A::ZERO;
        body.initial_angular_speed = 0.0;
        for member in &body.members {
            if !table[member.id].asleep {
                table.report_asleep(member.id);
            }
        }
    }

    /// Writes a body's pose and velocities to its pieces, and moves the bodies that are jointed to them.
    pub(super) fn write_pose(&mut self, table: &mut Table, index: usize) {
        let body = &self.bodies[index];
        let pose = body.pose();
        for member in &body.members {
            table.apply_physics_pose(
                member.id,
                pose * member.offset,
                body.velocity.into(),
                body.angular_velocity.into(),
            );
        }
        if self.attachments.is_empty() {
            return;
        }
        let cause = body.cause;
        let attached_ids = body.members.iter().filter_map(|member| self.attachments.get(&member.id)).flatten();
        let attached_indices: IndexList = attached_ids.filter_map(|id| self.find_body(*id)).collect();
        for attached_index in attached_indices {
            let attached = &self.bodies[attached_index];
            if attached.is_attached_to(&self.bodies[index]) {
                let attached_pose = attached.to_body_pose(table[attached.id()].pose);
                self.release_neighbors(table, attached_index, cause);
                self.teleport_body(attached_index, attached_pose);
            }
        }
    }

    /// Returns true if a motion that `cause` started may move every piece of a body.
    pub(super) fn may_displace(&self, table: &Table, cause: ActorId, index: usize) -> bool {
        self.bodies[index].members.iter().all(|member| table.may_displace(cause, member.id))
    }

    /// Makes a sleeping body respond to the loss of a support. If `cause` may not move it, it is only lowered.
    pub(super) fn release_body(&mut self, table: &Table, index: usize, cause: ActorId) {
        let body = &self.bodies[index];
        if body.is_awake() || !body.is_loose() {
            return;
        }
        if self.may_displace(table, cause, index) {
            self.wake_body(index, cause);
        } else {
            self.unsupported_bodies.push((index, cause));
        }
    }

    /// Releases the bodies that rest on a body or lean against it, before it moves or after its removal.
    pub(super) fn release_neighbors(&mut self, table: &Table, index: usize, cause: ActorId) {
        for other in self.list_neighbors(index, TOUCH_DISTANCE_METERS) {
            if self.bodies[other].is_loose() && !self.bodies[other].is_awake() {
                let separation = self.collide_bodies(index, other, TOUCH_DISTANCE_METERS);
                if is_dependent(separation) {
                    self.release_body(table, other, cause);
                }
            }
        }
    }

    /// Lists the bodies in `bounds` that may collide with the body `index`. The table's plane is not among them.
    pub(super) fn list_bodies_in(&self, index: usize, bounds: Bounds) -> IndexList {
        let body = &self.bodies[index];
        let mut indices = IndexList::new();
        self.grid.visit_overlaps(bounds, |other| {
            if other != index && !self.bodies[other].is_attached_to(body) {
                indices.push(other);
            }
        });
        indices
    }

    pub(super) fn list_neighbors(&self, index: usize, margin: f32) -> IndexList {
        self.list_bodies_in(index, self.bodies[index].compute_bounds().expand(margin))
    }

    /// Leaves the contacts within `max_distance` in `narrow_phase`. Only `second` may be [`TABLE_INDEX`].
    pub(super) fn collide_bodies(&mut self, first: usize, second: usize, max_distance: f32) -> Separation {
        self.collide_moving_bodies(first, second, &Range::from_distance(max_distance))
    }

    /// Like [`Self::collide_bodies`], for the contacts within `range`.
    pub(super) fn collide_moving_bodies(&mut self, first: usize, second: usize, range: &Range) -> Separation {
        let collider = self.bodies[first].to_collider();
        if second == TABLE_INDEX {
            self.narrow_phase.collide_with_plane(collider, self.surface.height, range.measure_along(Vec3A::NEG_Y))
        } else {
            self.narrow_phase.collide(collider, self.bodies[second].to_collider(), range)
        }
    }

    /// Returns true if the body touches the table, or another body that is not above it.
    pub(super) fn has_support(&mut self, index: usize) -> bool {
        let is_supported_by = |world: &mut Self, other: usize| {
            let separation = world.collide_bodies(index, other, MAX_SUPPORT_DISTANCE_METERS);
            separation.distance <= MAX_SUPPORT_DISTANCE_METERS && separation.normal.y < -MIN_SUPPORT_NORMAL_Y
        };
        is_supported_by(self, TABLE_INDEX)
            || self
                .list_neighbors(index, MAX_SUPPORT_DISTANCE_METERS)
                .into_iter()
                .any(|other| is_supported_by(self, other))
    }

    /// If a body has left the table and cannot return, asks the rules to put its pieces back, and returns true.
    pub(super) fn recover_if_fallen(&self, table: &mut Table, index: usize) -> bool {
        const MIN_CLEARANCE_METERS: f32 = 0.01;
        let body = &self.bodies[index];
        let position = body.position();
        let is_outside = self.surface.signed_distance(position.xz()) > TableSurface::RAIL_WIDTH;
        let has_fallen = !body.pose().is_valid()
            || (is_outside && body.compute_bounds().min.y < self.surface.height + MIN_CLEARANCE_METERS);
        if has_fallen {
            for member in &body.members {
                table.recover_fallen_piece(member.id);
            }
        }
        has_fallen
    }
}

/// Returns the rotation from the frame of `entity` to that of its body. For a die it is the symmetry that makes the
/// body's rotation depend only on the die's outline. Contacts are solved in the order of the vertices, which would
/// otherwise favour some numbers.
fn select_unlabelled_frame(entity: &Entity) -> Quat {
    /// Arbitrary, so that no two symmetries of a die in a regular pose are equally near to it.
    const REFERENCE: Quat = Quat::from_xyzw(0.131, 0.293, 0.071, 0.944);
    let size = entity.size();
    let is_regular = entity.data.definition.physics.collider.is_none() && size == Vec3::splat(size.x);
    let Some(die) = entity.appearance().die().filter(|_| is_regular) else { return Quat::IDENTITY };
    let target = entity.pose.rotation.inverse() * REFERENCE.normalize();
    let symmetries = die.polyhedron().symmetries.iter().copied();
    symmetries.max_by(|a, b| a.dot(target).abs().total_cmp(&b.dot(target).abs())).unwrap_or(Quat::IDENTITY)
}

/// Returns true if the second body of `separation` rests on the first, or leans against it.
pub(super) fn is_dependent(separation: Separation) -> bool {
    separation.distance <= TOUCH_DISTANCE_METERS && separation.normal.y > -MIN_SUPPORT_NORMAL_Y
}
