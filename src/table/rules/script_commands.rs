//! The operations that scripts have in addition to the actions, and the clicks that scripts respond to.
//!
//! The host calls a script's operations inside [`Table::run_as_script`], with ids that it has checked.

use crate::table::{
    Action, ActionArguments, ActorId, Authorization, Entity, EntityId, EventName, EventPayload, InvalidValue,
    PieceData, PieceKind, Placement, Pose, Region, RuleError, RuleResult, SandboxId, Seat, SoundAction, SoundEvent,
    SoundOverride, Table, TableEvent, ViewerFilter, Zone, ZoneKind, ZoneLayout, is_valid_vector, sanitize_line,
};
use glam::{Quat, Vec3, Vec3Swizzles, vec2};
use serde::Deserialize;
use std::sync::Arc;

/// The maximum size of the scripts' saved data, including its keys.
const MAX_SAVED_DATA_BYTES: usize = 4 << 20;
const MAX_SAVED_KEYS: usize = 1000;
/// A piece that a script puts within this many metres of a zone's centre is laid out by that zone.
const ZONE_CENTER_TOLERANCE_METERS: f32 = 0.002;
const MIN_TOAST_SECONDS: f32 = 1.0;
const MAX_TOAST_SECONDS: f32 = 30.0;

/// The zone to which a script deals, deserialised from the script's arguments.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DealDestination {
    seat: Option<Seat>,
    /// If `None`, the hand zone of `seat`.
    zone_name: Option<String>,
    face_down: Option<bool>,
    /// If set, the item goes on top of the zone's pieces instead of beside them.
    #[serde(default)]
    stack: bool,
}

impl Table {
    /// Runs `rule` with the host's actions attributed to `Script`. The entities that it creates record `sandbox_id`.
    pub fn run_as_script<T>(&mut self, sandbox_id: SandboxId, rule: impl FnOnce(&mut Self) -> T) -> T {
        self.active_sandbox = Some(sandbox_id);
        let result = rule(self);
        self.active_sandbox = None;
        result
    }

    /// Applies `action` as the host, if `sandbox_id` may use it. A sandbox may delete its own pieces even if they are
    /// locked.
    pub fn apply_script_action(
        &mut self,
        sandbox_id: SandboxId,
        id: EntityId,
        action: Action,
        target: Option<EntityId>,
    ) -> RuleResult {
        if !action.is_allowed_for_sandbox(sandbox_id) {
            return Err(RuleError::ActionNotAllowed(action));
        }
        // These would move a player's hidden piece, or its items, to where others see them.
        let can_expose =
            matches!(action, Action::Deal | Action::Combine | Action::Lock | Action::Unlock | Action::Roll);
        let is_in_hand = self[id].hand_zone.is_some() || self[id].held.is_some_and(|(_, origin)| origin.is_private);
        if sandbox_id != SandboxId::TABLE_SCRIPTS && can_expose && is_in_hand {
            return Err(RuleError::ActionNotAllowed(action));
        }
        if action == Action::Delete && self[id].created_by == Some(sandbox_id) {
            self.edit_entity(id).locked = false;
        }
        let arguments = ActionArguments { target, ..ActionArguments::default() };
        let authorization = self.authorize_action(ActorId::HOST, id, action, &arguments)?;
        self.apply_action(&authorization, id, action, &arguments)
    }

    /// Moves the piece out of any hold, so that its origin is at `position`, which also removes it from its hand zone.
    /// `None` keeps the current value. Cards stay level. An upside-down `rotation` turns them face down, and an
    /// upright one reverses that.
    pub fn teleport_piece(&mut self, id: EntityId, position: Option<Vec3>, rotation: Option<Quat>) -> RuleResult {
        let Entity { pose, data, .. } = self[id].clone();
        let origin = data.definition.origin_offset;
        let new_rotation = rotation.unwrap_or(pose.rotation);
        let mut pose =
            Pose::new(position.unwrap_or(pose.transform_point(origin)) - new_rotation * origin, new_rotation);
        if !pose.is_valid() {
            return Err(RuleError::InvalidNumber(InvalidValue::Pose));
        }
        self.remove_from_hold(id);
        self.detach_passengers(id);
        if self[id].kind().is_card_or_deck() {
            // Dicey Table stores face-down cards both ways up, so an upright pose alone must not reveal one.
            let is_upside_down = pose.up().y < 0.0;
            let is_flipped = is_upside_down != data.face_down && (is_upside_down || self[id].is_face_down_by_rotation);
            if rotation.is_some() && is_flipped {
                self.set_face_down(id, is_upside_down);
                self.edit_entity(id).is_face_down_by_rotation = is_upside_down;
            }
            pose = pose.to_flat(self[id].data.face_down);
        }
        if self[id].joint.is_some() {
            self.set_parent(id, None, None);
        }
        let vacated_zone = self[id].hand_zone.filter(|_| position.is_some());
        if vacated_zone.is_some() {
            let entity = self.edit_entity(id);
            entity.hand_zone = None;
            entity.owner = None;
            entity.shown_to_all = false;
        }
        self.set_pose_and_stop(id, pose, Placement::Exact);
        if let Some(zone) = vacated_zone.or(self[id].hand_zone) {
            self.arrange_hand(zone);
        }
        if let Some(position) = position {
            self.arrange_at_zone_center(id, position);
        }
        Ok(())
    }

    /// Gives the piece `id` the next slot of a row, grid or tray whose centre is `position`. Scripts name a zone by its
    /// centre, and would otherwise put each piece inside the previous one.
    fn arrange_at_zone_center(&mut self, id: EntityId, position: Vec3) {
        let entity = &self[id];
        let is_target = |zone: &Zone| {
            matches!(zone.kind, ZoneKind::Area(layout) if !matches!(layout, ZoneLayout::Free | ZoneLayout::Stack))
                && zone.footprint.center.distance(position.xz()) < ZONE_CENTER_TOLERANCE_METERS
                && zone.can_contain(entity)
        };
        if let Some(index) = self.scene.zones.iter().position(is_target)
            && !entity.locked
            && !entity.kind().is_card_or_deck()
        {
            self.edit_entity(id).arrival_order = self.next_serial();
            self.arrange_area(index, id);
        }
    }

    fn check_drawable(&self, pile: EntityId) -> RuleResult {
        let kind = self[pile].kind();
        if kind.is_container() { self.check_can_draw(pile, 1) } else { Err(RuleError::WrongKind(Action::Draw, kind)) }
    }

    /// Draws one item from `pile`, even if it is locked, to `position` or else beside the pile.
    pub fn draw_to_position(&mut self, pile: EntityId, position: Option<Vec3>) -> RuleResult<EntityId> {
        self.check_drawable(pile)?;
        if position.is_some_and(|position| !is_valid_vector(position)) {
            return Err(RuleError::InvalidNumber(InvalidValue::Position));
        }
        let id = match position {
            None => self.draw_beside_pile(ActorId::HOST, pile, None)?,
            Some(position) => {
                self.end_pile_inspections(pile, None);
                let data = self.take_item(pile, None);
                let entity = self.build_drawn_entity(pile, data, position);
                let id = self.create_entity(ActorId::HOST, entity, Placement::ResolveOverlap);
                self.emit_event(EventName::CardDrawn, id, ActorId::HOST, EventPayload::Container(pile));
                self.update_regions(id);
                self.collapse_deck(ActorId::HOST, pile);
                id
            }
        };
        self.emit_event(EventName::Action, pile, ActorId::HOST, EventPayload::Action(Action::Draw));
        Ok(id)
    }

    /// Returns the zones that scripts can see, with their indices: those with no owner, and those of seats that are
    /// occupied or take part in the match. A resumed game can so deal to a player who has yet to rejoin.
    pub fn active_zones(&self) -> impl Iterator<Item = (usize, &Zone)> {
        let is_active = |zone: &Zone| {
            zone.owner.is_none_or(|seat| self.occupant_name(seat).is_some() || self.is_match_participant(seat))
        };
        self.scene.zones.iter().enumerate().filter(move |(_, zone)| is_active(zone))
    }

    /// Deals one item from `pile` to `destination`, even if the pile is locked.
    pub fn deal_to_zone(&mut self, pile: EntityId, destination: &DealDestination) -> RuleResult<EntityId> {
        self.check_drawable(pile)?;
        let is_destination = |zone: &Zone, owner: Option<Seat>| {
            zone.owner == owner && destination.zone_name.as_ref().map_or(zone.is_hand(), |name| *name == zone.name)
        };
        let found = [destination.seat, None]
            .into_iter()
            .find_map(|owner| self.active_zones().find(|(_, zone)| is_destination(zone, owner)));
        let (index, zone) = found.filter(|(index, _)| self.has_zone_capacity(*index)).ok_or(RuleError::NoSuchZone)?;
        let zone = zone.clone();
        let zone_pieces: Vec<&Entity> = self
            .entities()
            .filter(|entity| {
                entity.id != pile && entity.is_simulated() && entity.regions.contains(&Region::Zone(index))
            })
            .collect();
        let top = zone_pieces
            .iter()
            .max_by(|a, b| a.pose.position.y.total_cmp(&b.pose.position.y))
            .map(|entity| entity.pose.position);
        let pitch = self[pile].size().x * 1.1;
        let count = zone_pieces.len();
        let local_x = (count as f32 * pitch) % (zone.footprint.half_extents.x * 2.0 - pitch).max(1e-3)
            + (pitch / 2.0 - zone.footprint.half_extents.x).min(0.0);
        let point = if destination.stack {
            top.map_or(zone.footprint.center, |top| top.xz())
        } else {
            zone.footprint.transform_point(vec2(local_x, 0.0))
        };

        self.end_pile_inspections(pile, None);
        let mut data = self.take_item(pile, None);
        if data.definition.appearance.kind == PieceKind::Card {
            data.face_down = destination.face_down.or(zone.enter_face_down).unwrap_or(data.face_down);
        }
        let height = top.map_or(self.scene.surface.height, |top| top.y) + 0.15;
        let entity = self.build_drawn_entity(pile, data, Vec3::new(point.x, height, point.y));
        let id = self.create_drawn_entity(
            ActorId::HOST,
            pile,
            Entity { owner: zone.owner, hand_zone: zone.is_hand().then_some(index), ..entity },
        );
        if zone.is_hand() {
            self.put_in_hand(id, index);
        } else if destination.stack || !self.arrange_area(index, id) {
            self.place_upright(id, point, zone.footprint.yaw());
        }
        self.collapse_deck(ActorId::HOST, pile);
        Ok(id)
    }

    /// Saves `text` under `key`. Empty `text` removes the key.
    pub fn set_script_data(&mut self, key: String, text: String) -> RuleResult {
        let data = &mut self.state.script_data;
        let other_sizes = || data.iter().filter(|(other, _)| **other != key).map(|(key, text)| key.len() + text.len());
        if other_sizes().sum::<usize>() + key.len() + text.len() > MAX_SAVED_DATA_BYTES
            || other_sizes().count() >= MAX_SAVED_KEYS
        {
            return Err(RuleError::SavedDataLimitExceeded);
        }
        if text.is_empty() {
            data.remove(&key);
        } else {
            data.insert(key, text.into());
        }
        Ok(())
    }

    /// Sets or, if `sound` is `None`, removes the override of `action` on the piece `id`.
    pub fn set_sound_override(&mut self, id: EntityId, action: SoundAction, sound: Option<SoundOverride>) {
        let sounds = &mut Arc::make_mut(&mut self.edit_entity(id).data.definition).sound_overrides;
        sounds.retain(|(other, _)| *other != action);
        if let Some(sound) = sound {
            sounds.push((action, sound));
        }
    }

    /// Sends `sound` to every viewer.
    pub fn play_sound(&mut self, sound: SoundEvent) -> RuleResult {
        if !is_valid_vector(sound.position) {
            return Err(RuleError::InvalidNumber(InvalidValue::Position));
        }
        self.journal.sounds.push((sound, None));
        Ok(())
    }

    /// Shows `text` to `viewers`, or to everyone if it is `None`.
    pub fn show_toast(&mut self, text: &str, seconds: Option<f32>, viewers: Option<ViewerFilter>) {
        let toast = (sanitize_line(text), seconds.map(|seconds| seconds.clamp(MIN_TOAST_SECONDS, MAX_TOAST_SECONDS)));
        self.journal.toasts.push((toast, viewers));
    }

    /// Emits a click on the piece `id` or, if `item` is set, the selection of that script item in its menu.
    pub fn click_piece(&mut self, authorization: &Authorization, id: EntityId, item: Option<String>) -> RuleResult {
        let actor = authorization.actor();
        let entity = &self[id];
        let (name, payload) = match item {
            None => (EventName::Clicked, EventPayload::None),
            Some(item) if self.has_menu_item(actor, entity, &item) => (EventName::MenuItem, EventPayload::Text(item)),
            Some(_) => return Err(RuleError::OptionUnavailable),
        };
        let restricted_to = self.find_concealing_seat(entity);
        let event = TableEvent { name, entity_id: Some(id), actor_name: self.actor_name(actor), payload };
        self.journal.events.push((event, restricted_to));
        Ok(())
    }

    /// Throws `dice` in front of `seat`, as a roll of its player or bot, and returns their ids.
    pub fn roll_dice_for_seat(&mut self, seat: Seat, dice: Vec<PieceData>) -> RuleResult<Vec<EntityId>> {
        self.scene.find_seat(seat).ok_or(RuleError::NoSuchSeat(seat))?;
        let ids = self.throw_new_dice(ActorId::HOST, Some(seat), dice)?;
        let name = self.occupant_name(seat).unwrap_or_else(|| seat.name().into());
        for id in &ids {
            self.edit_entity(*id).rolled_by = Some(name.clone());
        }
        if let Some(roll) = self.state.pending_rolls.last_mut() {
            roll.actor_name = name;
        }
        Ok(ids)
    }
}
