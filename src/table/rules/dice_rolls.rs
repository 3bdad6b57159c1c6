//! Throwing dice and reading their results, and the reports through which physics tells the table of impacts, rest and
//! falls.
//!
//! A die is turned by a random symmetry when it is thrown, or else when physics reports that it tumbles. Every face is
//! then equally likely, whatever physics does. When physics reports the die asleep its result is read, and a
//! [`PendingRoll`] is reported once all of its dice have stopped.

use crate::table::interaction::{PendingRoll, RollKind};
use crate::table::{
    ActorId, Die, DieResult, Entity, EntityId, EventName, EventPayload, MAX_HELD_PIECES, METERS_PER_FOOT, Permission,
    PieceData, PieceKind, Placement, Pose, RollResult, RuleError, RuleResult, Seat, SoundAction, Table, TableEvent,
};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};
use rand::RngExt;
use std::collections::BTreeMap;
use std::f32::consts::TAU;

/// A landing faster than this, in metres a second straight down, is a fall.
const MIN_FALL_SPEED: f32 = 2.5 * METERS_PER_FOOT;
/// A piece that hits while spinning faster than this, in radians a second, topples.
const MIN_TOPPLE_ANGULAR_SPEED: f32 = 6.0;
/// The angular speed about a random axis that a throw adds, in radians per second.
const THROW_ANGULAR_SPEED: f32 = 22.0;
/// The upward and the horizontal speed of the `roll` action, in metres per second.
const ROLL_UPWARD_SPEED: f32 = 1.35;
const ROLL_DRIFT_SPEED: f32 = 0.1;
/// The impact speed that plays a sound at full strength, in metres per second.
const FULL_STRENGTH_IMPACT_SPEED: f32 = 3.0;
/// The actor of the events of a die that was not thrown.
const HOST_NAME: &str = "Host";

/// Returns whether physics has finished with `die`.
fn has_stopped(die: &Entity) -> bool {
    die.is_fixed() || !die.is_simulated() || (die.asleep && die.rolled_by.is_none())
}

impl Table {
    /// Samples uniformly from all rotations (Shoemake's method).
    fn sample_random_rotation(&mut self) -> Quat {
        let [u, a, b]: [f32; 3] = self.dice_rng.random();
        let low = (1.0 - u).sqrt();
        let high = u.sqrt();
        let (sin_a, cos_a) = (a * TAU).sin_cos();
        let (sin_b, cos_b) = (b * TAU).sin_cos();
        Quat::from_xyzw(low * sin_a, low * cos_a, high * sin_b, high * cos_b).normalize()
    }

    /// Samples uniformly from the rotations that leave the outline of `die` unchanged.
    fn sample_symmetry(&mut self, die: Die) -> Quat {
        let symmetries = &die.polyhedron().symmetries;
        symmetries[self.dice_rng.random_range(0..symmetries.len())]
    }

    /// Samples a horizontal unit vector from the dice's random stream.
    pub fn sample_horizontal_direction(&mut self) -> Vec3 {
        Quat::from_rotation_y(self.dice_rng.random_range(0.0..TAU)) * Vec3::X
    }

    /// Applies the `roll` action: throws the piece upwards, spinning, so that it lands nearby.
    pub(super) fn roll_piece(&mut self, actor: ActorId, id: EntityId) {
        let drift = self.sample_horizontal_direction() * ROLL_DRIFT_SPEED;
        self.remove_from_hold(id);
        self.edit_pose(id).pose.position.y += self[id].size().max_element() * 0.5;
        self.launch_with_random_rotation(actor, id, drift.with_y(ROLL_UPWARD_SPEED), Vec3::ZERO);
        self.emit_sound(SoundAction::Roll, id, 0.3);
    }

    /// Throws the piece `id` from a random rotation, with a random addition to `angular_velocity`. A die keeps its
    /// outline, and cards and decks keep their rotation.
    pub(super) fn launch_with_random_rotation(
        &mut self,
        actor: ActorId,
        id: EntityId,
        velocity: Vec3,
        angular_velocity: Vec3,
    ) {
        self.remove_from_rolls(id, |pending| pending.kind != RollKind::Throw);
        let axis = self.sample_random_rotation() * Vec3::X;
        let rotation = match self[id].appearance().die() {
            Some(die) => (self[id].pose.rotation * self.sample_symmetry(die)).normalize(),
            None => self.sample_random_rotation(),
        };
        let name = self.actor_name(actor);
        let entity = self.edit_entity(id);
        let mut pose = entity.pose;
        if !entity.kind().is_card_or_deck() {
            pose.rotation = rotation;
        }
        entity.die_result = DieResult::None;
        entity.rolled_by = Some(name);
        self.secret_disclosed = true;
        self.set_pose_and_velocity(
            id,
            pose,
            velocity,
            angular_velocity + axis * THROW_ANGULAR_SPEED,
            Placement::ResolveOverlap,
        );
    }

    /// Spawns `dice` in front of the actor's seat and throws them as one roll.
    pub fn spawn_and_roll_dice(&mut self, actor: ActorId, dice: Vec<PieceData>) -> RuleResult {
        self.check_permission(actor, Permission::AddPieces)?;
        self.throw_new_dice(actor, self.seat_of(actor), dice).map(drop)
    }

    /// Spawns `dice` in front of `seat`, throws them as one roll of `actor`, and returns their ids.
    pub(super) fn throw_new_dice(
        &mut self,
        actor: ActorId,
        seat: Option<Seat>,
        dice: Vec<PieceData>,
    ) -> RuleResult<Vec<EntityId>> {
        self.check_capacity(dice.len())?;
        self.check_total_capacity(&dice)?;
        if !(1..=MAX_HELD_PIECES).contains(&dice.len()) {
            return Err(RuleError::InvalidPieceCount);
        }
        dice.iter().try_for_each(PieceData::validate)?;
        let seat_pose = seat
            .and_then(|seat| self.scene.find_seat(seat))
            .map_or(Pose::IDENTITY, |seat_position| seat_position.pose(0.0));
        let screened = seat.is_some_and(|seat| self.state.raised_screens.contains(&seat));
        let (distance, speed) = if screened { (0.15, 0.0) } else { (0.24, 0.55) };
        // A large roll is spread out, so that it lands in one layer. Behind a screen it must stay hidden.
        let column_count = dice.len().isqrt().clamp(5, 15);
        let row_count = if screened { 3 } else { column_count - 2 };
        let mut ids = Vec::new();
        for (index, data) in dice.into_iter().enumerate() {
            let data = self.scene.apply_pack_die(data);
            let row = index / column_count;
            let column = (index % column_count) as f32 - (column_count - 1) as f32 / 2.0;
            let cell = vec3(column, (row / row_count) as f32, 2.0 - (row % row_count) as f32);
            let position =
                seat_pose.transform_point(cell * 0.032 + vec3(0.0, self.scene.surface.height + 0.08, -distance));
            let id = self.create_entity(actor, Entity::new(data, Pose::from_position(position)), Placement::Exact);
            self.launch_with_random_rotation(actor, id, seat_pose.rotation * Vec3::NEG_Z * speed, Vec3::ZERO);
            ids.push(id);
        }
        self.add_pending_roll(actor, RollKind::Throw, ids.clone(), Vec::new());
        Ok(ids)
    }

    /// Groups `dice` into one roll, if there is more than one.
    pub(super) fn begin_pending_roll(&mut self, actor: ActorId, dice: Vec<EntityId>) {
        if dice.len() > 1 {
            self.add_pending_roll(actor, RollKind::Throw, dice, Vec::new());
        }
    }

    /// Groups the dice among `pieces`, which `actor` has released without a throw. Those that tumble form one roll.
    pub(super) fn begin_drop(&mut self, actor: ActorId, mut pieces: Vec<EntityId>) {
        pieces.retain(|id| self.get(*id).is_some_and(|piece| piece.kind() == PieceKind::Die && !has_stopped(piece)));
        if !pieces.is_empty() {
            self.add_pending_roll(actor, RollKind::Drop, pieces.clone(), pieces);
        }
    }

    fn add_pending_roll(&mut self, actor: ActorId, kind: RollKind, dice: Vec<EntityId>, untumbled: Vec<EntityId>) {
        self.state.pending_rolls.push(PendingRoll { actor_name: self.actor_name(actor), dice, kind, untumbled });
    }

    /// Removes a die that was picked up or destroyed from its roll, which may complete that roll.
    pub(super) fn remove_from_pending_rolls(&mut self, id: EntityId) {
        self.remove_from_rolls(id, |_| true);
    }

    fn remove_from_rolls(&mut self, id: EntityId, predicate: impl Fn(&PendingRoll) -> bool) {
        for pending in self.state.pending_rolls.iter_mut().filter(|pending| predicate(pending)) {
            pending.dice.retain(|die| *die != id);
            pending.untumbled.retain(|die| *die != id);
        }
        self.resolve_pending_rolls();
    }

    /// Returns whether the die `id` was released, and has neither tumbled nor been reported at rest with the others.
    pub fn is_dropped_die(&self, id: EntityId) -> bool {
        self.state.pending_rolls.iter().any(|pending| pending.untumbled.contains(&id))
    }

    /// Returns whether the face that the die `id` stops on will be reported as part of a roll.
    pub fn is_rolling(&self, id: EntityId) -> bool {
        self[id].rolled_by.is_some()
            || (self.state.pending_rolls.iter().any(|pending| pending.dice.contains(&id)) && !self.is_dropped_die(id))
    }

    /// Records that the die `id`, which was not thrown, tumbles because of `cause`. Returns the local rotation that
    /// physics must apply to it, which makes the roll fair.
    pub fn report_tumble(&mut self, id: EntityId, cause: ActorId) -> Quat {
        let mut event_actor = None;
        let pending_rolls = &mut self.state.pending_rolls;
        if let Some(pending) = pending_rolls.iter_mut().find(|pending| pending.dice.contains(&id)) {
            pending.untumbled.retain(|die| *die != id);
            event_actor = (pending.kind == RollKind::Throw).then(|| pending.actor_name.clone());
        } else if pending_rolls.iter().any(|pending| pending.dice.len() > pending.untumbled.len() + 1) {
            self.add_pending_roll(cause, RollKind::Collision, vec![id], Vec::new());
        } else if cause != ActorId::HOST {
            self.add_pending_roll(cause, RollKind::Drop, vec![id], Vec::new());
        }
        self.edit_pose(id).rolled_by = Some(event_actor.unwrap_or_else(|| HOST_NAME.into()));
        self.secret_disclosed = true;
        self[id].appearance().die().map_or(Quat::IDENTITY, |die| self.sample_symmetry(die))
    }

    /// Emits the sound of a collision that physics detected. `speed` and `downward_speed` are in metres per second, and
    /// `angular_speed` is in radians per second.
    pub fn report_impact(&mut self, id: EntityId, speed: f32, downward_speed: f32, angular_speed: f32) {
        let action = match self[id].kind() {
            PieceKind::Die if self[id].rolled_by.is_some() || angular_speed > MIN_TOPPLE_ANGULAR_SPEED => {
                SoundAction::Roll
            }
            _ if downward_speed > MIN_FALL_SPEED => SoundAction::Fall,
            _ if angular_speed > MIN_TOPPLE_ANGULAR_SPEED => SoundAction::Topple,
            _ => SoundAction::Place,
        };
        self.emit_sound(action, id, (speed / FULL_STRENGTH_IMPACT_SPEED).sqrt().min(1.0));
    }

    /// Records that physics has put the piece to sleep.
    pub fn report_asleep(&mut self, id: EntityId) {
        let entity = self.edit_pose(id);
        entity.velocity = Vec3::ZERO;
        entity.angular_velocity = Vec3::ZERO;
        entity.asleep = true;
        self.resolve_die_result(id);
    }

    /// Returns a piece that fell off the table to the surface, near where it left.
    pub fn recover_fallen_piece(&mut self, id: EntityId) {
        let entity = &self[id];
        let point = self.scene.surface.clamp_point(entity.pose.position.xz(), entity.size().max_element() / 2.0 + 0.08);
        self.edit_pose(id).pose.position.y = self.scene.surface.height + 0.1;
        self.place_upright(id, point, self[id].pose.yaw());
    }

    /// Reads a die that has stopped, and reports the result if it was thrown or has tumbled.
    pub(super) fn resolve_die_result(&mut self, id: EntityId) {
        if self[id].kind() != PieceKind::Die && self[id].rolled_by.is_none() {
            return;
        }
        let entity = self.edit_entity(id);
        let thrower = entity.rolled_by.take();
        if entity.kind() != PieceKind::Die {
            return;
        }
        let read_result =
            |_| entity.appearance().read_die_value(entity.pose.rotation).map_or(DieResult::Cocked, DieResult::Face);
        entity.die_result = entity.appearance().die().map_or(DieResult::None, read_result);
        let value = entity.die_result.value();
        if let Some(actor_name) = thrower {
            self.secret_disclosed = true;
            self.emit_event_as(EventName::DiceRolled, id, actor_name.clone(), EventPayload::Value(value));
            if !self.state.pending_rolls.iter().any(|pending| pending.dice.contains(&id)) {
                self.log_single_roll(&actor_name, id);
            }
        }
        self.resolve_pending_rolls();
    }

    fn log_single_roll(&mut self, actor_name: &str, id: EntityId) {
        if self.find_concealing_seat(&self[id]).is_none() {
            let result = self[id].die_result.value().map_or("no number".into(), |value| value.to_string());
            self.journal.log.push(format!("{actor_name} rolled {}: {result}", self.describe_piece(id)));
        }
    }

    /// Reports and removes each pending roll whose dice have all stopped.
    fn resolve_pending_rolls(&mut self) {
        for mut pending in std::mem::take(&mut self.state.pending_rolls) {
            if !pending.dice.iter().filter_map(|id| self.get(*id)).all(has_stopped) {
                self.state.pending_rolls.push(pending);
                continue;
            }
            pending.dice.retain(|id| self.get(*id).is_some() && !pending.untumbled.contains(id));
            match (pending.kind, &pending.dice[..]) {
                (RollKind::Collision, _) | (_, []) => {}
                (RollKind::Drop, &[id]) => self.log_single_roll(&pending.actor_name, id),
                _ => self.report_roll_result(pending),
            }
        }
    }

    /// Logs and emits the result of `pending`, which must have at least one die.
    fn report_roll_result(&mut self, pending: PendingRoll) {
        let dice: Vec<&Entity> = pending.dice.iter().map(|id| &self[*id]).collect();
        let mut counts = BTreeMap::<Option<Die>, u32>::new();
        for die in &dice {
            *counts.entry(die.appearance().die()).or_default() += 1;
        }
        let terms = counts.iter().map(|(die, count)| format!("{count}{}", die.map_or("d?", Die::name)));
        let faces: Vec<Option<u32>> = dice.iter().map(|die| die.die_result.value()).collect();
        let total = faces.iter().flatten().sum();
        let roll =
            RollResult { notation: terms.collect::<Vec<_>>().join("+"), dice: pending.dice.clone(), faces, total };
        let restricted_to = dice.iter().find_map(|die| self.find_concealing_seat(die));
        if restricted_to.is_none() {
            let face_texts = roll.faces.iter().map(|face| face.map_or("cocked".into(), |face| face.to_string()));
            let face_texts = face_texts.collect::<Vec<_>>().join(", ");
            self.journal.log.push(format!("{} rolled {}: {face_texts} = {total}", pending.actor_name, roll.notation));
        }
        let event = TableEvent {
            name: EventName::DiceRollResult,
            entity_id: Some(pending.dice[0]),
            actor_name: if pending.kind == RollKind::Throw { pending.actor_name } else { HOST_NAME.into() },
            payload: EventPayload::Roll(roll),
        };
        self.journal.events.push((event, restricted_to));
    }
}
