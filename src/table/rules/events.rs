//! Adds events, sounds and log lines to the journal, restricting each event and sound to one seat if it would reveal a
//! secret.

use crate::table::{
    ActorId, Entity, EntityId, EventName, EventPayload, PhysicalMaterial, PieceKind, PlaybackMode, Seat, SoundAction,
    SoundEvent, SoundOverride, Table, TableEvent,
};
use std::sync::Arc;

impl Table {
    pub(super) fn emit_event(&mut self, name: EventName, id: EntityId, actor: ActorId, payload: EventPayload) {
        self.emit_event_as(name, id, self.actor_name(actor), payload);
    }

    /// Emits an event about the piece `id`, attributed to `actor_name`.
    pub(super) fn emit_event_as(&mut self, name: EventName, id: EntityId, actor_name: Arc<str>, payload: EventPayload) {
        let restricted_to = self.get(id).and_then(|entity| match payload {
            EventPayload::Value(_) => self.find_concealing_seat(entity),
            _ => self.find_screening_seat(entity),
        });
        self.journal.events.push((TableEvent { name, entity_id: Some(id), actor_name, payload }, restricted_to));
    }

    /// Emits an event about a player or a turn, which every viewer receives.
    pub(super) fn emit_public_event(&mut self, name: EventName, actor: ActorId, seat: Option<Seat>) {
        let event =
            TableEvent { name, entity_id: None, actor_name: self.actor_name(actor), payload: EventPayload::Seat(seat) };
        self.journal.events.push((event, None));
    }

    /// Returns the seat that hides `entity`, behind its screen or in its hand zone.
    pub(super) fn find_concealing_seat(&self, entity: &Entity) -> Option<Seat> {
        let hand_owner =
            entity.hand_zone.filter(|_| !self.is_public(entity)).and_then(|zone| self.scene.zones[zone].owner);
        self.find_screening_seat(entity).or(hand_owner)
    }

    /// Logs that `actor` did `verb` to the piece `id`, unless a screen hides it or a script is acting.
    pub(super) fn log_action(&mut self, actor: ActorId, verb: &str, id: EntityId) {
        if self.find_screening_seat(&self[id]).is_none() && self.active_sandbox.is_none() {
            self.log_actor_message(actor, format_args!("{verb} {}", self.describe_piece(id)));
        }
    }

    /// Emits the piece's sound for `requested` once. `strength` is from 0 to 1.
    pub(super) fn emit_sound(&mut self, requested: SoundAction, id: EntityId, strength: f32) {
        self.emit_sound_with_playback(requested, id, strength, PlaybackMode::Once);
    }

    pub(super) fn emit_sound_with_playback(
        &mut self,
        requested: SoundAction,
        id: EntityId,
        strength: f32,
        playback: PlaybackMode,
    ) {
        let entity = &self[id];
        let kind = entity.kind();
        let definition = &entity.data.definition;
        // The material of a concealed piece is secret.
        let is_concealed =
            kind != PieceKind::Deck && !self.is_public(entity) && self.find_screening_seat(entity).is_none();
        let material = if is_concealed && !kind.is_card_or_deck() {
            PhysicalMaterial::Plastic
        } else {
            entity.appearance().material
        };
        let find_override = |action| {
            definition.sound_overrides.iter().find(|(key, _)| *key == action && !is_concealed).map(|(_, sound)| *sound)
        };
        let resolved = find_override(requested).map(|_| requested).or(requested.resolve_for_piece(kind, material));
        let Some(action) = resolved else { return };
        let (material, sound_set) = match find_override(action) {
            Some(SoundOverride::Builtin(material)) => (material, None),
            Some(SoundOverride::SoundSet(sound_set)) => (material, Some(sound_set)),
            None => (material, None),
        };
        let sound = SoundEvent {
            action,
            material,
            sound_set,
            entity_id: id,
            position: entity.pose.position,
            strength,
            playback,
        };
        let restricted_to = self.find_screening_seat(entity).filter(|_| playback != PlaybackMode::StopLoop);
        self.journal.sounds.push((sound, restricted_to));
    }
}
