//! [`Game`], a whole game as one serialisable value, and the restoring of a game or an earlier [`TableState`].
//!
//! A `Game` is serialised as a `StoredGame`, which writes each shared definition once, and is validated when it is
//! deserialised.

use super::{
    Card, Entity, EntityId, InvalidValue, MAX_ENTITIES, MAX_NESTING_DEPTH, PieceData, PieceDefinition, Placement,
    Region, RuleError, Scene, ScriptSet, Seat, SeatHolder, Table, TableState,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The largest serial number that a save may contain, which leaves the counter far from overflow.
const MAX_SERIAL: u32 = u32::MAX / 2;

/// The reason that a deserialised game is not playable.
#[derive(Debug, thiserror::Error)]
enum GameError {
    #[error(transparent)]
    Rule(#[from] RuleError),
    #[error("the piece {name:?} refers to something that is missing")]
    InvalidReference { name: Arc<str> },
    #[error("the piece {name:?}: {reason}")]
    InvalidPiece { name: Arc<str>, reason: RuleError },
    #[error("a piece has definition index {index}, but there are {count} definitions")]
    MissingDefinition { index: usize, count: usize },
    #[error("two pieces share the id {}", .0.0)]
    DuplicateId(EntityId),
}

/// A [`PieceData`] whose definition is an index, so that 10,000 cards write their definition once.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredPiece {
    #[serde(rename = "design")]
    definition_index: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    card: Option<Arc<Card>>,
    face_down: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counter: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    contents: Vec<StoredPiece>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "supply")]
    infinite_items: Vec<StoredPiece>,
}

/// Assigns an index to each distinct definition, compared by pointer.
#[derive(Default)]
struct DefinitionInterner {
    definitions: Vec<Arc<PieceDefinition>>,
    indices: FxHashMap<*const PieceDefinition, usize>,
}

impl DefinitionInterner {
    fn intern_piece(&mut self, data: &PieceData) -> StoredPiece {
        let definition_index = *self.indices.entry(Arc::as_ptr(&data.definition)).or_insert_with(|| {
            self.definitions.push(data.definition.clone());
            self.definitions.len() - 1
        });
        let [contents, infinite_items] = [&data.contents, &data.infinite_items]
            .map(|pile| pile.iter().map(|item| self.intern_piece(item)).collect());
        StoredPiece {
            definition_index,
            card: data.card.clone(),
            face_down: data.face_down,
            counter: data.counter,
            contents,
            infinite_items,
        }
    }
}

impl StoredPiece {
    fn into_piece_data(self, definitions: &[Arc<PieceDefinition>]) -> Result<PieceData, GameError> {
        let convert_items = |items: Vec<Self>| {
            items.into_iter().map(|item| item.into_piece_data(definitions)).collect::<Result<Vec<_>, _>>()
        };
        let Some(definition) = definitions.get(self.definition_index) else {
            return Err(GameError::MissingDefinition { index: self.definition_index, count: definitions.len() });
        };
        Ok(PieceData {
            definition: definition.clone(),
            card: self.card,
            face_down: self.face_down,
            counter: self.counter,
            contents: convert_items(self.contents)?.into(),
            infinite_items: convert_items(self.infinite_items)?.into(),
        })
    }
}

/// The serialised form of a [`Game`].
#[derive(Serialize, Deserialize)]
struct StoredGame {
    scene: Arc<Scene>,
    #[serde(rename = "program")]
    script_set: Arc<ScriptSet>,
    state: TableState,
    #[serde(rename = "designs")]
    definitions: Vec<Arc<PieceDefinition>>,
    entities: Vec<(StoredPiece, Arc<Entity>)>,
}

/// A complete game, including its secrets. Deserialising validates it, so every value is playable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredGame", try_from = "StoredGame")]
pub struct Game {
    pub(super) scene: Arc<Scene>,
    pub script_set: Arc<ScriptSet>,
    pub(super) state: TableState,
}

impl Game {
    pub fn scene(&self) -> &Arc<Scene> {
        &self.scene
    }

    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.state.entities.iter().map(|entity| &**entity)
    }

    /// Replaces the scripts with `script_set`, and clears their saved data and their match.
    pub fn with_reset_scripts(mut self, script_set: Arc<ScriptSet>) -> Self {
        self.state.clear_script_progress();
        Self { script_set, ..self }
    }

    /// Applies [`TableState::adopt_seat_holders`].
    pub fn adopt_seat_holders(&mut self, holders: Vec<(Seat, SeatHolder)>, host_device_tag: u64) {
        self.state.adopt_seat_holders(holders, host_device_tag);
    }

    fn validate(&self) -> Result<(), GameError> {
        if !self.scene.is_valid() {
            return Err(RuleError::InvalidNumber(InvalidValue::Scene).into());
        }
        if self.entities().any(|entity| entity.id.0 > MAX_SERIAL) {
            return Err(RuleError::InvalidNumber(InvalidValue::EntityId).into());
        }
        if self.state.entities.len() > MAX_ENTITIES {
            return Err(RuleError::EntityLimitExceeded.into());
        }
        let mut names = BTreeSet::new();
        for entity in self.entities() {
            if !names.insert(&entity.name) || !self.has_valid_references(entity) {
                return Err(GameError::InvalidReference { name: entity.name.clone() });
            }
            entity.validate().map_err(|reason| GameError::InvalidPiece { name: entity.name.clone(), reason })?;
        }
        Ok(())
    }

    /// Returns whether the zones and the parent that `entity` refers to exist, and its chain of parents is bounded.
    fn has_valid_references(&self, entity: &Entity) -> bool {
        let entities = &self.state.entities;
        let zones = &self.scene.zones;
        let is_owned_hand = |index: usize| zones.get(index).is_some_and(|zone| zone.is_hand() && zone.owner.is_some());
        let hand_zones = [entity.hand_zone, entity.held.and_then(|(_, origin)| origin.hand_zone)];
        let mut ancestors = std::iter::successors(entity.parent, |id| entities.get(*id)?.parent);
        hand_zones.into_iter().flatten().all(is_owned_hand)
            && entity.parent.map_or(entity.joint.is_none(), |parent| entities.get(parent).is_some())
            && ancestors.nth(MAX_NESTING_DEPTH).is_none()
            && entity.regions.iter().all(|region| !matches!(region, Region::Zone(index) if *index >= zones.len()))
    }
}

impl From<Game> for StoredGame {
    fn from(game: Game) -> Self {
        let mut interner = DefinitionInterner::default();
        let entities =
            game.state.entities.iter().map(|entity| (interner.intern_piece(&entity.data), entity.clone())).collect();
        Self {
            scene: game.scene,
            script_set: game.script_set,
            state: game.state,
            definitions: interner.definitions,
            entities,
        }
    }
}

impl TryFrom<StoredGame> for Game {
    type Error = GameError;

    fn try_from(stored_game: StoredGame) -> Result<Self, GameError> {
        let StoredGame { scene, script_set, mut state, definitions, entities } = stored_game;
        for (stored, mut entity) in entities {
            Arc::make_mut(&mut entity).data = stored.into_piece_data(&definitions)?;
            if let Some(duplicate) = state.entities.insert(entity) {
                return Err(GameError::DuplicateId(duplicate.id));
            }
        }
        let game = Self { scene, script_set, state };
        game.validate()?;
        Ok(game)
    }
}

impl Table {
    /// Returns a snapshot of the game, which shares its entities with the table.
    pub fn to_game(&self) -> Game {
        Game { scene: self.scene.clone(), script_set: self.script_set.clone(), state: self.state.clone() }
    }

    /// Replaces the game. The players stay, and return to the seats that have their hands. The others keep their
    /// seats, unless the new scene lacks them or another person's hand is there.
    pub fn load_game(&mut self, game: Game) {
        self.clear_script_ui();
        self.restore_state(TableState::default());
        self.released_seats.clear();
        self.scene = game.scene;
        self.script_set = game.script_set;
        for player in self.players.values_mut() {
            player.seat = player.seat.filter(|seat| self.scene.find_seat(*seat).is_some());
        }
        let max_serial = game.state.entities.iter().map(|entity| entity.id.0.max(entity.arrival_order)).max();
        self.last_serial = self.last_serial.max(max_serial.unwrap_or(0).min(MAX_SERIAL));
        let saved_holders = game.state.seat_holders.clone();
        self.restore_state(game.state);
        self.return_players_to_own_seats(&saved_holders);
        self.journal.visibility_changed = true;
    }

    /// Restores an earlier or later `state` of this game, without emitting events for the differences. Held pieces
    /// return to where they were picked up.
    pub fn restore_state(&mut self, state: TableState) {
        for hand_id in self.holds.keys().copied().collect::<Vec<_>>() {
            self.end_hold(hand_id);
        }
        self.journal
            .changed
            .extend(std::mem::take(&mut self.inspections).into_values().map(|inspection| inspection.pile));
        self.journal.visibility_changed |= self.state.raised_screens != state.raised_screens;
        self.journal.ui_changed = true;
        self.match_proposal = None;
        let old = std::mem::replace(&mut self.state, state).entities;
        let ids = self.state.entities.diff_ids(&old);
        for entity in ids.iter().filter_map(|id| old.get(*id)) {
            self.remove_from_indices(entity);
        }
        for &id in &ids {
            self.pending_placements.push((id, Placement::Exact));
            self.journal.changed.insert(id);
            if let Some(entity) = self.state.entities.get(id).cloned() {
                self.add_to_indices(&entity);
            }
        }

        for id in self.entities().filter(|entity| entity.held.is_some()).map(|entity| entity.id).collect::<Vec<_>>() {
            self.restore_grab_origin(id);
        }
        self.reconcile_seats();
    }
}
