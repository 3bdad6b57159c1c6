//! Creating, moving and destroying entities.
//!
//! The other rules build on these primitives, which keep the table's indices, joints, regions and pending physics
//! placements consistent.

use crate::table::{
    ActorId, DestroyReason, DieResult, Entity, EntityId, EventName, EventPayload, InvalidValue, MAX_COORDINATE,
    MAX_ENTITIES, MAX_NESTING_DEPTH, Permission, PieceData, Placement, Pose, RuleError, RuleResult, SoundAction, Table,
    Visual, flat_rotation, is_valid_vector,
};
use glam::Vec3;
use std::sync::Arc;

/// A piece to add to the table. If its name is empty, one is generated.
#[derive(Clone, Debug)]
pub struct PieceSpawn {
    pub entity: Entity,
    pub parent_name: Option<String>,
    /// Whether the piece is rigidly attached to its parent.
    pub welded: bool,
}

impl From<Entity> for PieceSpawn {
    fn from(entity: Entity) -> Self {
        Self { entity, parent_name: None, welded: false }
    }
}

impl Table {
    /// Validates `spawn`, adds it to the table at its own pose and returns its id.
    pub fn spawn_piece(&mut self, actor: ActorId, spawn: PieceSpawn) -> RuleResult<EntityId> {
        let PieceSpawn { mut entity, parent_name, welded } = spawn;
        self.check_capacity(1)?;
        self.check_total_capacity([&entity.data])?;
        entity.validate()?;
        if self.ids_by_name.contains_key(&entity.name) {
            return Err(RuleError::NameTaken(entity.name.to_string()));
        }
        if entity.kind().is_card_or_deck() {
            entity.pose = entity.pose.to_flat(entity.data.face_down);
        }
        if let Some(parent_name) = parent_name {
            let parent = &self[self.find_by_name(&parent_name).ok_or(RuleError::NoSuchPiece)?];
            self.check_nesting_depth(parent.id)?;
            entity.parent = Some(parent.id);
            entity.joint = welded.then(|| parent.pose.inverse() * entity.pose);
        }
        let id = self.create_entity(actor, entity, Placement::Exact);
        self.update_regions(id);
        self.log_action(actor, "added", id);
        Ok(id)
    }

    /// Adds `items` at `position`, each on top of the previous one, oriented towards the actor's seat.
    pub fn spawn_stack(&mut self, actor: ActorId, items: Vec<PieceData>, position: Vec3) -> RuleResult {
        self.check_permission(actor, Permission::AddPieces)?;
        self.check_capacity(items.len())?;
        self.check_total_capacity(&items)?;
        if !is_valid_vector(position) {
            return Err(RuleError::InvalidNumber(InvalidValue::Position));
        }
        let seat_position = self.seat_of(actor).and_then(|seat| self.scene.find_seat(seat));
        let yaw = seat_position.map_or(0.0, |seat_position| seat_position.pose(0.0).yaw());
        for (index, data) in items.into_iter().enumerate() {
            let offset = Vec3::Y * data.definition.appearance.size.y * index as f32;
            let pose = Pose::new(position + offset, flat_rotation(yaw, data.face_down));
            let id = self.create_entity(actor, Entity::new(data, pose), Placement::SnapToSurface);
            self.update_regions(id);
            if index == 0 {
                self.emit_sound(SoundAction::Place, id, 0.4);
                self.log_action(actor, "added", id);
            }
        }
        Ok(())
    }

    /// Checks that the table can take `additional` more entities.
    pub(super) fn check_capacity(&self, additional: usize) -> RuleResult {
        (self.state.entities.len() + additional <= MAX_ENTITIES).ok_or(RuleError::EntityLimitExceeded)
    }

    /// Checks that `parent` can take another level of children.
    pub(super) fn check_nesting_depth(&self, parent: EntityId) -> RuleResult {
        let mut ancestors = std::iter::successors(Some(parent), |id| self[*id].parent);
        ancestors.nth(MAX_NESTING_DEPTH - 1).is_none().ok_or(RuleError::PileLimitExceeded)
    }

    pub(super) fn next_serial(&mut self) -> u32 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Inserts `entity` and emits its creation event.
    pub(super) fn create_entity(&mut self, actor: ActorId, entity: Entity, placement: Placement) -> EntityId {
        let id = self.insert_entity(entity, placement);
        self.emit_event(EventName::Created, id, actor, EventPayload::None);
        id
    }

    /// Assigns `entity` an id, and a name if it has none, and inserts it without emitting an event.
    pub(super) fn insert_entity(&mut self, mut entity: Entity, placement: Placement) -> EntityId {
        entity.id = EntityId(self.next_serial());
        while entity.name.is_empty() {
            match entity.id.to_default_name(entity.kind()) {
                name if self.ids_by_name.contains_key(&name) => entity.id = EntityId(self.next_serial()),
                name => entity.name = name,
            }
        }
        let id = entity.id;
        entity.arrival_order = id.0;
        entity.created_by = self.active_sandbox;
        entity.regions = self.screens_at(entity.pose.position).collect();
        self.add_to_indices(&entity);
        self.state.entities.insert(Arc::new(entity));
        self.journal.changed.insert(id);
        self.pending_placements.push((id, placement));
        id
    }

    /// Removes the entity `id` and returns its data. Its children pass to its parent. `container` is the pile that
    /// absorbs it, if any.
    pub(super) fn destroy_entity(
        &mut self,
        actor: ActorId,
        id: EntityId,
        reason: DestroyReason,
        container: Option<EntityId>,
    ) -> PieceData {
        self.emit_event(EventName::Destroyed, id, actor, EventPayload::Destroyed(reason, container));
        self.remove_from_hold(id);
        self.detach_passengers(id);
        let ancestor = self[id].parent;
        for child in self.children_of(id) {
            self.set_parent(child, ancestor, None);
        }
        self.inspections.retain(|_, inspection| inspection.pile != id);
        let entity = self.state.entities.remove(id).expect("rules destroy only entities that they have checked");
        self.remove_from_indices(&entity);
        self.journal.changed.insert(id);
        self.journal.destroyed.insert(id, entity.clone());
        self.pending_placements.push((id, Placement::Exact));
        if let Some(zone) = entity.hand_zone {
            self.arrange_hand(zone);
        }
        self.remove_from_pending_rolls(id);
        entity.data.clone()
    }

    pub(in crate::table) fn add_to_indices(&mut self, entity: &Entity) {
        self.piece_counter.record_insertion(&entity.data);
        self.piece_index.get_mut().record_edit(entity.id);
        self.ids_by_name.insert(entity.name.clone(), entity.id);
        if let Some(parent) = entity.parent {
            self.parent_child_pairs.insert((parent, entity.id));
        }
        if let Some(passenger) = entity.passenger {
            self.support_passenger_pairs.insert((passenger.support, entity.id));
        }
        if !entity.data.definition.triggers.is_empty() {
            self.trigger_owners.insert(entity.id);
        }
    }

    pub(in crate::table) fn remove_from_indices(&mut self, entity: &Entity) {
        self.piece_counter.record_removal();
        self.piece_index.get_mut().remove_piece(entity.id);
        self.ids_by_name.remove(&entity.name);
        self.parent_child_pairs.remove(&(entity.parent.unwrap_or_default(), entity.id));
        if let Some(passenger) = entity.passenger {
            self.support_passenger_pairs.remove(&(passenger.support, entity.id));
        }
        self.trigger_owners.remove(&entity.id);
    }

    pub(super) fn children_of(&self, id: EntityId) -> Vec<EntityId> {
        self.parent_child_pairs.range((id, EntityId(0))..=(id, EntityId(u32::MAX))).map(|(_, child)| *child).collect()
    }

    /// Returns the pieces that are rigidly attached to `id`, directly or not.
    pub fn list_jointed_pieces(&self, id: EntityId) -> Vec<EntityId> {
        let children = self.children_of(id).into_iter().filter(|child| self[*child].joint.is_some());
        children.flat_map(|child| std::iter::once(child).chain(self.list_jointed_pieces(child))).collect()
    }

    pub(super) fn set_parent(&mut self, id: EntityId, parent: Option<EntityId>, joint: Option<Pose>) {
        self.parent_child_pairs.remove(&(self[id].parent.unwrap_or_default(), id));
        if let Some(parent) = parent {
            self.parent_child_pairs.insert((parent, id));
        }
        let entity = self.edit_entity(id);
        entity.parent = parent;
        entity.joint = joint;
        let pose = match parent.zip(joint) {
            Some((parent, joint)) => self[parent].pose * joint,
            None if self[id].kind().is_card_or_deck() => self[id].pose.to_flat(self[id].data.face_down),
            None => self[id].pose,
        };
        self.set_pose_and_stop(id, pose, Placement::ResolveOverlap);
    }

    /// Teleports the piece to `pose` with zero velocity.
    pub(super) fn set_pose_and_stop(&mut self, id: EntityId, pose: Pose, placement: Placement) {
        self.set_pose_and_velocity(id, pose, Vec3::ZERO, Vec3::ZERO, placement);
    }

    /// Teleports and wakes the piece, and queues `placement` for its physics body.
    pub(super) fn set_pose_and_velocity(
        &mut self,
        id: EntityId,
        pose: Pose,
        velocity: Vec3,
        angular_velocity: Vec3,
        placement: Placement,
    ) {
        self.clear_passenger(id);
        self.keep_counters_on_top(id, pose);
        let entity = self.edit_entity(id);
        entity.velocity = velocity;
        entity.angular_velocity = angular_velocity;
        entity.asleep = false;
        self.pending_placements.push((id, placement));
        self.propagate_pose(id, pose);
    }

    /// Moves each counter that is mounted on the card `id` to its other side, if `pose` would put it underneath.
    fn keep_counters_on_top(&mut self, id: EntityId, pose: Pose) {
        if !self[id].kind().is_card_or_deck() || self[id].held.is_some() {
            return;
        }
        let half_turn = Pose::new(Vec3::ZERO, flat_rotation(0.0, true));
        for child in self.children_of(id) {
            if let Some(joint) = self[child].joint
                && self[child].appearance().visual == Visual::Counter
                && joint.position.y * pose.up().y < 0.0
            {
                self.edit_entity(child).joint = Some(half_turn * joint);
            }
        }
    }

    /// Sets the pose of the piece, of its attached descendants and of its passengers, and updates their regions.
    pub(super) fn propagate_pose(&mut self, id: EntityId, pose: Pose) {
        let limit = Vec3::splat(MAX_COORDINATE);
        self.edit_pose(id).pose = Pose::new(pose.position.clamp(-limit, limit), pose.rotation);
        self.update_regions(id);
        for child in self.children_of(id) {
            if let Some(joint) = self[child].joint {
                self.propagate_pose(child, pose * joint);
            }
        }
        // Only a free piece has passengers, so that no save can describe a cycle.
        if !self.support_passenger_pairs.is_empty() && self[id].joint.is_none() && self[id].passenger.is_none() {
            for passenger_id in self.passengers_of(id) {
                if let Some(passenger) = self[passenger_id].passenger {
                    self.propagate_pose(passenger_id, pose * passenger.offset);
                }
            }
        }
    }

    /// Stores the result of a physics step. A die that no longer shows its result loses it.
    pub fn apply_physics_pose(&mut self, id: EntityId, pose: Pose, velocity: Vec3, angular_velocity: Vec3) {
        let shows_other_face = self[id].appearance().read_die_value(pose.rotation) != self[id].die_result.value();
        if self[id].die_result.value().is_some() && self[id].appearance().die().is_some() && shows_other_face {
            self.edit_entity(id).die_result = DieResult::None;
        }
        let entity = self.edit_pose(id);
        entity.velocity = velocity;
        entity.angular_velocity = angular_velocity;
        entity.asleep = false;
        self.propagate_pose(id, pose);
    }
}
