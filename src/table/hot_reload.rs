//! Applies an edit of a pack to a game in progress, preserving hands and positions.
//!
//! [`Table::merge_pack_changes`] is a three-way merge of the game with the pack's initial state before and after the
//! edit. `pack_diff` finds what the author changed, `item_changes` applies that to cards and other items wherever they
//! are, and `hand_zones` fits the hands to the new scene. This file merges the entities.

mod hand_zones;
mod item_changes;
mod pack_diff;

use super::{
    Entity, EntityId, Game, MAX_ENTITIES, MAX_TOTAL_PIECES, PieceComparer, PieceData, PieceKind, RuleError, RuleResult,
    Table, TableState, check_total_piece_count,
};
use glam::Vec3Swizzles;
use item_changes::{ItemChanges, apply_item_changes};
use pack_diff::{PackDiff, index_entities};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// In metres. A smaller difference between two authored positions is a rounding error.
const POSITION_TOLERANCE: f32 = 1e-5;

impl Table {
    /// Returns `played`, updated for an edit that changed its pack's initial state from `before` to `after`. The table
    /// supplies only the ids of new entities. Fails if the result would exceed a limit.
    pub fn merge_pack_changes(&self, played: &Game, before: &Game, after: &Game) -> RuleResult<Game> {
        let mut comparer = PieceComparer::default();
        let diff = PackDiff::new(before, after, &mut comparer);
        let ItemChanges { entities, mut additions } = apply_item_changes(played, &diff, &mut comparer);
        let max_serial = played.entities().map(|entity| entity.id.0.max(entity.arrival_order)).max();
        let mut merged = MergedEntities::new(self.last_serial.max(max_serial.unwrap_or(0)));

        let mut unauthored = Vec::new();
        for mut entity in entities {
            match (diff.find_old_entity(&entity), diff.successors.get(&*entity.name)) {
                (Some(old), Some(new)) => {
                    let added_items = additions.remove(&*new.name).unwrap_or_default();
                    entity.apply_authored_changes(old, new, added_items, &mut comparer);
                    if !entity.is_emptied_deck(new) {
                        merged.insert_played(entity);
                    }
                }
                // A removed container stays for as long as it holds pieces that came from elsewhere.
                (Some(_), None) if entity.kind().is_container() && !entity.data.contents.is_empty() => {
                    entity.name = Arc::default();
                    entity.data.infinite_items = Default::default();
                    Arc::make_mut(&mut entity.data.definition).script = None;
                    unauthored.push(entity);
                }
                (Some(_), None) if entity.kind() != PieceKind::Card => {}
                _ => unauthored.push(entity),
            }
        }
        for mut entity in unauthored {
            // A piece that was made in play, and that the pack now has under the same name, is that piece.
            if diff.new_entities.get(&*entity.name).is_some_and(|new| new.kind() != entity.kind()) {
                entity.name = Arc::default();
            }
            merged.insert_played(entity);
        }

        let continued_names: BTreeSet<&str> = diff.successors.values().map(|new| &*new.name).collect();
        let mut created = Vec::new();
        for new in after.entities().filter(|new| !merged.ids_by_name.contains_key(&new.name)) {
            // A pile that has been dealt out or deleted is recreated with only its new items.
            let mut items = additions.remove(&*new.name).unwrap_or_default();
            let data = match new.kind() {
                PieceKind::Card => items.pop(),
                PieceKind::Deck if items.is_empty() && !new.data.contents.is_empty() => None,
                _ if items.is_empty() && continued_names.contains(&*new.name) => None,
                _ => Some(PieceData { contents: items.into(), ..new.data.clone() }),
            };
            created.extend(data.map(|data| Entity { data, regions: Vec::new(), ..new.clone() }));
        }
        merged.insert_authored(created, after);

        let mut entities = merged.into_entities();
        let scene = hand_zones::fit_to_scene(&mut entities, &played.scene, &after.scene);
        let mut state = TableState { entities: Default::default(), ..played.state.clone() };
        state.bots.retain(|seat, _| scene.find_seat(*seat).is_some());
        for entity in entities {
            entity.validate()?;
            state.entities.insert(entity.into());
        }
        let game = Game { scene, script_set: after.script_set.clone(), state };
        (game.state.entities.len() <= MAX_ENTITIES).ok_or(RuleError::EntityLimitExceeded)?;
        // A save that was past the limit may stay there, but may not grow.
        if game.count_pieces() > played.count_pieces().max(MAX_TOTAL_PIECES) {
            check_total_piece_count(game.count_pieces())?;
        }
        Ok(game)
    }
}

impl Game {
    /// Returns this game's scene and scripts with `state`, which must be a state of the same scene.
    pub fn with_state(&self, state: TableState) -> Self {
        Self { state, ..self.clone() }
    }

    /// Returns the number of pieces, including those in containers.
    pub fn count_pieces(&self) -> usize {
        self.entities().map(|entity| entity.data.count_pieces()).fold(0, usize::saturating_add)
    }

    /// Returns the result of `self == other`, in linear time.
    pub fn is_equal_to(&self, other: &Self) -> bool {
        let placeholder = PieceData::default();
        let without_data = |entity: &Entity| Entity { data: placeholder.clone(), ..entity.clone() };
        self.scene == other.scene
            && self.script_set == other.script_set
            && self.has_same_position(other)
            && self.entities().map(without_data).eq(other.entities().map(without_data))
    }

    /// Returns whether the games differ at most in their scenes, their scripts and the motion of their pieces.
    pub fn has_same_position(&self, other: &Self) -> bool {
        let mut comparer = PieceComparer::default();
        let without_entities = |game: &Self| TableState { entities: Default::default(), ..game.state.clone() };
        without_entities(self) == without_entities(other)
            && self.state.entities.len() == other.state.entities.len()
            && self.entities().zip(other.entities()).all(|(first, second)| {
                first.id == second.id
                    && first.hand_zone == second.hand_zone
                    && first.owner == second.owner
                    && first.die_result.value().is_none_or(|value| second.die_result.value() == Some(value))
                    && comparer.are_pieces_equal(&first.data, &second.data)
            })
    }

    /// Returns this game without the entities that none of `games` has by name.
    pub fn retain_entities_of(&self, games: &[&Self]) -> Self {
        let indices: Vec<_> = games.iter().map(|game| index_entities(game)).collect();
        let mut merged = MergedEntities::new(0);
        for entity in self.entities().filter(|entity| indices.iter().any(|index| index.contains_key(&*entity.name))) {
            merged.insert_played(entity.clone());
        }
        let mut state = TableState { entities: Default::default(), ..self.state.clone() };
        for entity in merged.into_entities() {
            state.entities.insert(entity.into());
        }
        Self { state, ..self.clone() }
    }
}

/// The entities of a merged game, with unique names and ids.
struct MergedEntities {
    entities: Vec<Entity>,
    ids_by_name: BTreeMap<Arc<str>, EntityId>,
    last_serial: u32,
}

impl MergedEntities {
    fn new(last_serial: u32) -> Self {
        Self { entities: Vec::new(), ids_by_name: BTreeMap::new(), last_serial }
    }

    /// Keeps the id of `entity`. If its name is empty or in use, [`Self::into_entities`] generates one.
    fn insert_played(&mut self, mut entity: Entity) {
        if entity.name.is_empty() || self.ids_by_name.contains_key(&entity.name) {
            entity.name = Arc::default();
        } else {
            self.ids_by_name.insert(entity.name.clone(), entity.id);
        }
        self.entities.push(entity);
    }

    /// Inserts `entities`, whose parents are ids in `authored`, under new ids.
    fn insert_authored(&mut self, entities: Vec<Entity>, authored: &Game) {
        let first_index = self.entities.len();
        for entity in entities {
            self.last_serial += 1;
            self.insert_played(Entity { id: EntityId(self.last_serial), arrival_order: self.last_serial, ..entity });
        }
        // Only a parent that is new too is certain to be where the scene has it.
        let first_id = self.entities.get(first_index).map(|entity| entity.id);
        for entity in &mut self.entities[first_index..] {
            let parent = entity.parent.and_then(|id| self.ids_by_name.get(&authored.state.entities.get(id)?.name));
            entity.parent = parent.copied().filter(|id| Some(*id) >= first_id);
        }
    }

    /// Names the unnamed entities, and detaches those whose parents are gone.
    fn into_entities(mut self) -> Vec<Entity> {
        let ids: BTreeSet<EntityId> = self.entities.iter().map(|entity| entity.id).collect();
        for entity in &mut self.entities {
            if entity.name.is_empty() {
                let mut names = (entity.id.0..).map(|number| EntityId(number).to_default_name(entity.kind()));
                entity.name = names.find(|name| !self.ids_by_name.contains_key(name)).unwrap_or_default();
                self.ids_by_name.insert(entity.name.clone(), entity.id);
            }
            entity.parent = entity.parent.filter(|parent| ids.contains(parent));
            entity.joint = entity.joint.filter(|_| entity.parent.is_some());
        }
        self.entities
    }
}

impl Entity {
    /// Returns whether this deck has no cards left, though it is `authored` with some.
    fn is_emptied_deck(&self, authored: &Self) -> bool {
        self.kind() == PieceKind::Deck && self.data.contents.is_empty() && !authored.data.contents.is_empty()
    }

    /// Applies the properties that differ between `old` and `new`, and adds `items` at the bottom.
    fn apply_authored_changes(
        &mut self,
        old: &Self,
        new: &Self,
        mut items: Vec<PieceData>,
        comparer: &mut PieceComparer,
    ) {
        self.name = new.name.clone();
        if !items.is_empty() {
            if self.kind() == PieceKind::Deck {
                for item in &mut items {
                    item.face_down = self.data.face_down;
                }
            }
            items.extend(self.data.contents.iter().cloned());
            self.data.contents = items.into();
            self.asleep = false;
        }
        if comparer.compute_key(&old.data) != comparer.compute_key(&new.data) {
            let origin_change = self.data.definition.origin_offset - new.data.definition.origin_offset;
            self.pose.position += self.pose.rotation * origin_change;
            self.data.apply_edit(&old.data, &new.data);
            self.asleep = false;
        }
        if !comparer.are_lists_equal(&old.data.infinite_items, &new.data.infinite_items) {
            self.data.infinite_items = new.data.infinite_items.clone();
        }
        if is_moved(old, new) && self.is_simulated() && !self.is_in_private_area() {
            self.pose = if self.kind().is_card_or_deck() { new.pose.to_flat(self.data.face_down) } else { new.pose };
            self.asleep = false;
        }
        if old.locked != new.locked {
            self.locked = new.locked;
        }
    }
}

/// Returns whether the author changed the position or the rotation. A piece's centre also depends on its model, and the
/// height of a deck's centre on its cards.
fn is_moved(old: &Entity, new: &Entity) -> bool {
    let get_origin = |entity: &Entity| entity.pose.transform_point(entity.data.definition.origin_offset);
    let get_rotation = |entity: &Entity| {
        if entity.kind().is_card_or_deck() { entity.pose.to_flat(false).rotation } else { entity.pose.rotation }
    };
    let offset = get_origin(new) - get_origin(old);
    let distance = if new.kind() == PieceKind::Deck { offset.xz().length() } else { offset.length() };
    distance > POSITION_TOLERANCE || !get_rotation(old).abs_diff_eq(get_rotation(new), POSITION_TOLERANCE)
}
