//! Hand zones, areas, screens and triggers: which pieces are in them, and how zones arrange their pieces.
//!
//! `update_regions` runs after every move. It maintains [`Entity::regions`] and emits the enter and leave events.

use crate::table::{
    ActorId, Appearance, CARD_THICKNESS_METERS, DropMode, Entity, EntityId, EventName, EventPayload, PieceKind,
    Placement, Pose, Region, RuleError, RuleResult, Table, TriggerVolume, Zone, ZoneKind, ZoneLayout, flat_rotation,
};
use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};

impl Zone {
    pub(in crate::table) fn can_contain(&self, entity: &Entity) -> bool {
        let tagged = self.tags.is_empty() || entity.data.definition.tags.iter().any(|tag| self.tags.contains(tag));
        tagged && (entity.kind() == PieceKind::Card || !matches!(self.kind, ZoneKind::Hand { cards_only: true, .. }))
    }
}

/// Returns the id of each of `members` with its slot in `layout`. In a tray, pieces that look alike share a slot.
fn assign_slots(members: &[&Entity], layout: ZoneLayout) -> Vec<(EntityId, usize)> {
    let mut appearances: Vec<&Appearance> = Vec::new();
    let mut slots = Vec::with_capacity(members.len());
    for (index, entity) in members.iter().enumerate() {
        let slot = if matches!(layout, ZoneLayout::Tray { .. }) {
            if !appearances.contains(&entity.appearance()) {
                appearances.push(entity.appearance());
            }
            appearances.iter().position(|appearance| *appearance == entity.appearance()).unwrap_or(0)
        } else {
            index
        };
        slots.push((entity.id, slot));
    }
    slots
}

impl Table {
    pub(super) fn zones_of<'a>(&'a self, entity: &'a Entity) -> impl Iterator<Item = &'a Zone> {
        entity.regions.iter().filter_map(|region| match region {
            Region::Zone(zone) => Some(&self.scene.zones[*zone]),
            _ => None,
        })
    }

    /// Returns the raised screens that cover `position`.
    pub(super) fn screens_at(&self, position: Vec3) -> impl Iterator<Item = Region> {
        let raised = self.state.raised_screens.iter().filter_map(|seat| self.scene.find_seat(*seat));
        raised
            .filter(move |seat_position| seat_position.screen_footprint().contains(position.xz()))
            .map(|seat_position| Region::Screen(seat_position.seat))
    }

    /// Updates the regions of the piece `id` after it has moved, and those of all pieces if it has triggers.
    pub(super) fn update_regions(&mut self, id: EntityId) {
        self.update_entity_regions(id);
        if self.trigger_owners.contains(&id) {
            self.update_all_regions();
        }
    }

    fn update_all_regions(&mut self) {
        let ids: Vec<EntityId> = self.entities().map(|entity| entity.id).collect();
        for id in ids {
            self.update_entity_regions(id);
        }
    }

    /// Returns the zones, raised screens and triggers that contain the centre of `entity`.
    fn find_regions(&self, entity: &Entity) -> Vec<Region> {
        let position = entity.pose.position;
        let zones = self.scene.zones.iter().enumerate();
        let zones = zones.filter(|(_, zone)| zone.footprint.contains(position.xz()) && zone.can_contain(entity));
        let triggers = self.trigger_owners.iter().filter(|owner| **owner != entity.id).flat_map(|&owner| {
            let Entity { pose, data, .. } = &self[owner];
            let contains_position = move |trigger: &TriggerVolume| {
                (*pose * trigger.pose).inverse_transform_point(position).abs().cmple(trigger.size / 2.0).all()
            };
            let triggers = data.definition.triggers.iter().enumerate();
            triggers
                .filter(move |(_, trigger)| contains_position(trigger))
                .map(move |(index, _)| Region::Trigger(owner, index))
        });
        let zones = zones.map(|(index, _)| Region::Zone(index));
        zones.chain(self.screens_at(position)).chain(triggers).collect()
    }

    /// Emits the event for the piece `id` entering or leaving `region`. Screens have no events.
    fn emit_region_event(&mut self, actor: ActorId, id: EntityId, region: Region, entering: bool) {
        let (event_name, region_name) = match region {
            Region::Screen(_) => return,
            Region::Zone(index) => {
                (if entering { EventName::ZoneEnter } else { EventName::ZoneLeave }, &self.scene.zones[index].name)
            }
            Region::Trigger(owner, index) => {
                let Some(trigger) = self.get(owner).and_then(|owner| owner.data.definition.triggers.get(index)) else {
                    return;
                };
                (if entering { EventName::TriggerEnter } else { EventName::TriggerLeave }, &trigger.name)
            }
        };
        self.emit_event(event_name, id, actor, EventPayload::Region(region_name.clone()));
    }

    fn update_entity_regions(&mut self, id: EntityId) {
        let entity = &self[id];
        let current = self.find_regions(entity);
        if current == entity.regions {
            return;
        }
        let actor = entity.holder().unwrap_or(ActorId::HOST);
        let previous = std::mem::replace(&mut self.edit_entity(id).regions, current.clone());
        for region in previous.iter().filter(|region| !current.contains(region)) {
            self.emit_region_event(actor, id, *region, false);
        }
        for region in current.iter().filter(|region| !previous.contains(region)) {
            self.emit_region_event(actor, id, *region, true);
        }
        // A piece knocked out of a hand is on the table again.
        let entity = &self[id];
        let left_hand_zone = entity
            .hand_zone
            .is_some_and(|zone| previous.contains(&Region::Zone(zone)) && !current.contains(&Region::Zone(zone)));
        if left_hand_zone && !entity.kind().is_card_or_deck() {
            self.edit_entity(id).hand_zone = None;
        }
    }

    fn hand_pieces(&self, zone: usize) -> impl Iterator<Item = &Entity> {
        self.list_private_pieces().filter(move |entity| entity.hand_zone == Some(zone))
    }

    /// Returns whether the zone at index `zone` can take another piece.
    pub(super) fn has_zone_capacity(&self, zone: usize) -> bool {
        match self.scene.zones[zone].kind {
            ZoneKind::Hand { max_pieces: Some(limit), .. } => self.hand_pieces(zone).count() < limit as usize,
            _ => true,
        }
    }

    /// Returns the index of the zone that receives the piece `id` if `actor` drops it: a hand zone if any, else the
    /// smallest area.
    pub(super) fn find_drop_zone(&self, actor: ActorId, id: EntityId, drop_mode: DropMode) -> Option<usize> {
        let entity = &self[id];
        let own_hand_zone = self.seat_of(actor).and_then(|seat| self.scene.find_hand_zone(seat)).map(|(zone, _)| zone);
        let is_targeted = |index: usize, zone: &Zone| match drop_mode {
            DropMode::OwnHand => Some(index) == own_hand_zone,
            _ => zone.footprint.contains(entity.pose.position.xz()),
        };
        // Nobody could retrieve a piece from the hand zone of an empty seat.
        let is_usable = |zone: &Zone| !zone.is_hand() || self.occupied_seats().any(|seat| Some(seat) == zone.owner);
        let sort_key = |zone: &Zone| if zone.is_hand() { 0.0 } else { zone.footprint.half_extents.element_product() };
        let zones = self.scene.zones.iter().enumerate();
        zones
            .filter(|(index, zone)| {
                is_targeted(*index, zone)
                    && zone.can_contain(entity)
                    && is_usable(zone)
                    && self.has_zone_capacity(*index)
            })
            .filter(|(_, zone)| self.is_allowed_by_policy(&zone.interaction_policy, zone.owner, actor))
            .min_by(|(_, a), (_, b)| sort_key(a).total_cmp(&sort_key(b)))
            .map(|(index, _)| index)
    }

    /// Moves the piece `id` into the hand zone at `index`, whose seat becomes its owner.
    pub(super) fn put_in_hand(&mut self, id: EntityId, index: usize) {
        self.end_pile_inspections(id, None);
        self.detach_passengers(id);
        self.clear_passenger(id);
        let zone = self.scene.zones[index].clone();
        let arrival_order = self.next_serial();
        let piece_count = self.hand_pieces(index).count();
        let entity = self.edit_entity(id);
        entity.hand_zone = Some(index);
        entity.owner = zone.owner;
        entity.arrival_order = arrival_order;
        entity.shown_to_all = false;
        if entity.kind() == PieceKind::Card {
            entity.data.face_down = zone.enter_face_down.unwrap_or(entity.data.face_down);
            self.pending_placements.push((id, Placement::Exact));
            return self.arrange_hand(index);
        }
        let mut point = entity.pose.position.xz();
        let mut yaw = entity.pose.yaw();
        if !zone.footprint.contains(point) {
            let pitch = entity.size().x * 1.2;
            let local_x = (piece_count as f32 * pitch) % (zone.footprint.half_extents.x * 2.0 - pitch).max(pitch);
            point = zone.footprint.transform_point(vec2(local_x + pitch / 2.0 - zone.footprint.half_extents.x, 0.0));
            yaw = zone.footprint.yaw();
        }
        self.place_upright(id, point, yaw);
    }

    /// Lays out the cards of the hand zone at `index` in order of arrival. The order in which their owner sorts them
    /// stays on that player's device.
    pub(super) fn arrange_hand(&mut self, index: usize) {
        let footprint = self.scene.zones[index].footprint;
        let cards = self.hand_pieces(index).filter(|entity| entity.kind() == PieceKind::Card);
        let mut cards: Vec<(u32, EntityId)> = cards.map(|card| (card.arrival_order, card.id)).collect();
        cards.sort_unstable();
        let pitch = (footprint.half_extents.x * 1.8 / cards.len() as f32).min(0.04);
        let middle = (cards.len() as f32 - 1.0) / 2.0;
        for (slot, (_, id)) in cards.into_iter().enumerate() {
            let point = footprint.transform_point(vec2((slot as f32 - middle) * pitch, 0.0));
            let position =
                vec3(point.x, self.scene.surface.height + (slot as f32 + 0.5) * CARD_THICKNESS_METERS, point.y);
            self.propagate_pose(id, Pose::new(position, flat_rotation(footprint.yaw(), self[id].data.face_down)));
        }
    }

    /// Lays out the area at `index` to include `dropped`. Returns false, and moves nothing, if the zone has no layout.
    pub(super) fn arrange_area(&mut self, index: usize, dropped: EntityId) -> bool {
        let Zone { footprint, kind: ZoneKind::Area(layout), .. } = self.scene.zones[index] else {
            return false;
        };
        let (columns, gutter) = match layout {
            ZoneLayout::Free => return false,
            ZoneLayout::Stack => {
                self.place_upright(dropped, footprint.center, footprint.yaw());
                return true;
            }
            ZoneLayout::Row { gutter } | ZoneLayout::Tray { gutter } => (usize::MAX, gutter),
            ZoneLayout::Grid { columns, gutter } => (columns.max(1) as usize, gutter),
        };
        let is_member = |entity: &&Entity| {
            entity.id == dropped
                || (entity.regions.contains(&Region::Zone(index)) && entity.is_simulated() && !entity.locked)
        };
        let mut members: Vec<&Entity> = self.entities().filter(is_member).collect();
        members.sort_by_key(|entity| entity.arrival_order);
        let slots = assign_slots(&members, layout);
        let slot_count = slots.iter().map(|(_, slot)| slot + 1).max().unwrap_or(1);
        let cell = members.iter().map(|entity| entity.size().xz()).fold(Vec2::ZERO, Vec2::max);
        let grid = vec2(slot_count.min(columns) as f32, slot_count.div_ceil(columns) as f32);
        let max_pitch = (footprint.half_extents * 2.0 - cell).max(Vec2::ZERO) / (grid - 1.0).max(Vec2::ONE);
        let pitch = (cell + gutter).min(max_pitch);
        for (id, slot) in slots {
            let point = footprint
                .transform_point((vec2((slot % columns) as f32, (slot / columns) as f32) - (grid - 1.0) / 2.0) * pitch);
            if id == dropped || self[id].pose.position.xz().distance(point) > 1e-3 {
                self.place_upright(id, point, footprint.yaw());
            }
        }
        true
    }

    /// Raises or lowers the screen that hides a seat's pieces and rolls.
    pub fn set_screen_raised(&mut self, actor: ActorId, raised: bool) -> RuleResult {
        let seat = self.seat_of(actor).ok_or(RuleError::NotSeated)?;
        if raised {
            self.state.raised_screens.insert(seat);
        } else {
            self.secret_disclosed |= self.state.raised_screens.remove(&seat);
        }
        self.update_all_regions();
        self.log_actor_message(actor, if raised { "raised their screen" } else { "lowered their screen" });
        Ok(())
    }
}
