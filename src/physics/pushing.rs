//! Translates a loose body together with what rests on it and what is in its way, without giving any a velocity. So
//! what a held piece pushes neither topples nor slides on.

use super::body::{MIN_SUPPORT_NORMAL_Y, TOUCH_DISTANCE_METERS};
use super::world::{TABLE_INDEX, World};
use crate::table::{ActorId, PieceKind, Table};
use glam::Vec3A;
use rustc_hash::FxHashSet;

/// One push moves at most this many groups of bodies. Further ones block it.
const MAX_PUSHED_GROUPS: usize = 48;
const TOLERANCE_METERS: f32 = 5e-5;
/// Only a contact whose normal has a Y component of a smaller magnitude blocks a push.
const MAX_BLOCKING_NORMAL_Y: f32 = 0.7;

/// The state of one [`World::push_body`].
struct Push {
    actor: ActorId,
    remaining_groups: usize,
    /// The bodies whose displacement is being computed.
    pending_indices: FxHashSet<usize>,
}

impl World {
    /// Appends to `group` the loose bodies that rest only on its members, directly or not. `can_carry` is called with
    /// a member and a body that rests on it.
    pub(super) fn extend_with_loads(
        &mut self,
        group: &mut Vec<usize>,
        can_carry: impl Fn(&Self, usize, usize) -> bool,
    ) {
        let mut members: FxHashSet<usize> = group.iter().copied().collect();
        let mut slot = 0;
        while let Some(&support) = group.get(slot) {
            slot += 1;
            for load in self.list_neighbors(support, TOUCH_DISTANCE_METERS) {
                if !self.bodies[load].is_loose()
                    || members.contains(&load)
                    || !self.is_resting_on(load, support)
                    || !can_carry(self, support, load)
                {
                    continue;
                }
                let mut others = self.list_neighbors(load, TOUCH_DISTANCE_METERS).into_iter().chain([TABLE_INDEX]);
                if !others.any(|other| !members.contains(&other) && self.is_resting_on(load, other)) {
                    members.insert(load);
                    group.push(load);
                }
            }
        }
    }

    fn is_resting_on(&mut self, load: usize, support: usize) -> bool {
        self.collide_bodies(load, support, TOUCH_DISTANCE_METERS);
        let is_level_pair = self.bodies[load].is_layer() && self.bodies[support].is_layer();
        let max_distance = if is_level_pair { TOLERANCE_METERS } else { TOUCH_DISTANCE_METERS / 2.0 };
        self.narrow_phase
            .contacts
            .iter()
            .any(|contact| contact.normal.y < -MIN_SUPPORT_NORMAL_Y && contact.distance < max_distance)
    }

    /// Moves the loose body `index` by as much of `displacement` as `actor` may and nothing blocks. Returns that part.
    pub(super) fn push_body(&mut self, table: &mut Table, index: usize, displacement: Vec3A, actor: ActorId) -> Vec3A {
        let mut push = Push { actor, remaining_groups: MAX_PUSHED_GROUPS, pending_indices: FxHashSet::default() };
        push.move_group(self, table, index, displacement)
    }
}

impl Push {
    fn move_group(&mut self, world: &mut World, table: &mut Table, index: usize, mut displacement: Vec3A) -> Vec3A {
        let mut group = vec![index];
        world.extend_with_loads(&mut group, |_, _, load| !self.pending_indices.contains(&load));
        if self.remaining_groups == 0 || !group.iter().all(|member| world.may_displace(table, self.actor, *member)) {
            return Vec3A::ZERO;
        }
        self.remaining_groups -= 1;
        self.pending_indices.extend(&group);
        // Each limit is a horizontal direction, and how far the group may move along it.
        let mut limits: Vec<(Vec3A, f32)> = Vec::new();
        for &member in &group {
            for other in world.list_bodies_in(member, world.bodies[member].compute_bounds().sweep(displacement)) {
                if !self.pending_indices.contains(&other) && !world.bodies[other].is_held() {
                    limits.extend(self.clear_path(world, table, member, other, displacement));
                }
            }
        }
        for &(direction, max_distance) in &limits {
            displacement -= direction * (displacement.dot(direction) - max_distance).max(0.0);
        }
        if limits.iter().any(|(direction, max_distance)| displacement.dot(*direction) > max_distance + TOLERANCE_METERS)
        {
            displacement = Vec3A::ZERO;
        }
        for &member in &group {
            self.pending_indices.remove(&member);
            if displacement != Vec3A::ZERO {
                world.release_neighbors(table, member, self.actor);
                world.translate_body(member, displacement);
                world.wake_body(member, self.actor);
                world.write_pose(table, member);
            }
        }
        displacement
    }

    /// Pushes `other` out of the path of `member`, if it can. Returns the limit that it then puts on `displacement`.
    fn clear_path(
        &mut self,
        world: &mut World,
        table: &mut Table,
        member: usize,
        other: usize,
        displacement: Vec3A,
    ) -> Option<(Vec3A, f32)> {
        world.collide_bodies(member, other, displacement.length());
        let contacts =
            world.narrow_phase.contacts.iter().filter(|contact| contact.normal.y.abs() < MAX_BLOCKING_NORMAL_Y);
        let limits = contacts.map(|contact| (contact.normal.with_y(0.0).normalize(), contact.distance.max(0.0)));
        let measure_excess = |(direction, gap): &(Vec3A, f32)| displacement.dot(*direction) - gap;
        let (direction, mut gap) = limits.max_by(|a, b| measure_excess(a).total_cmp(&measure_excess(b)))?;
        let excess = measure_excess(&(direction, gap));
        let obstacle = &world.bodies[other];
        let can_yield =
            obstacle.is_loose() && (obstacle.kind != PieceKind::Board || world.bodies[member].kind == PieceKind::Board);
        if can_yield && excess > TOLERANCE_METERS {
            gap += self.move_group(world, table, other, direction * excess).dot(direction);
        }
        Some((direction, gap))
    }
}
