//! [`Table`] and the [`TableState`] that it contains, with their accessors.
//!
//! The rules that change a table are further `impl Table` blocks, in `rules`, `ui` and `save`.

use super::entity_store::EntityStore;
use super::interaction::{Hold, PendingRoll, PileInspection};
use super::piece_count::PieceCounter;
use super::piece_index::PieceIndex;
use super::ui::ScriptUiState;
use super::{
    ActorId, Bot, Entity, EntityId, HandId, Journal, MatchProposal, MatchRecord, Permission, Placement, Player,
    SandboxId, Scene, ScriptSet, Seat, SeatHolder, sanitize_line,
};
use glam::Vec2;
use rand::rngs::ChaCha20Rng;
use rand::{Rng, SeedableRng};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The seed from which a table derives all of its random number generators.
pub type RandomSeed = [u8; 32];

/// The part of a table that undo and saves restore. A clone shares its entities with the original.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableState {
    #[serde(skip)]
    pub(super) entities: EntityStore,
    #[serde(rename = "turn")]
    pub current_turn: Option<Seat>,
    /// The seats whose privacy screen is raised.
    #[serde(rename = "screens")]
    pub raised_screens: BTreeSet<Seat>,
    /// Groups of dice that were thrown together and have not all come to rest.
    #[serde(rename = "batches")]
    pub(super) pending_rolls: Vec<PendingRoll>,
    /// The key-value store in which scripts persist their data.
    pub script_data: BTreeMap<String, Arc<str>>,
    pub bots: BTreeMap<Seat, Bot>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) seat_holders: BTreeMap<Seat, SeatHolder>,
    /// The latest match, which need not be live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_record: Option<Arc<MatchRecord>>,
    /// The values of the game's options that have been changed, by key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) setup_values: BTreeMap<String, serde_json::Value>,
}

impl TableState {
    /// Removes all that scripts could resume a game from.
    pub(super) fn clear_script_progress(&mut self) {
        self.script_data.clear();
        self.match_record = None;
    }

    /// Completes the seat holders from a save's members. `holders` are used only if the save predates the recording of
    /// holders. The device `host_device_tag` is marked as the host, which differs from the record after a migration.
    pub(super) fn adopt_seat_holders(&mut self, holders: Vec<(Seat, SeatHolder)>, host_device_tag: u64) {
        if self.seat_holders.is_empty() {
            self.seat_holders.extend(holders);
        }
        for holder in self.seat_holders.values_mut().filter(|holder| holder.device_tag != 0) {
            holder.is_host = holder.device_tag == host_device_tag;
        }
    }
}

/// The authoritative state of a game, including its secrets, and the players at it.
pub struct Table {
    pub(super) scene: Arc<Scene>,
    pub(super) script_set: Arc<ScriptSet>,
    pub(super) script_ui: ScriptUiState,
    /// The sandbox whose command is being executed, inside [`Table::run_as_script`].
    pub(super) active_sandbox: Option<SandboxId>,
    pub(super) state: TableState,
    pub(super) match_proposal: Option<MatchProposal>,
    pub(super) players: BTreeMap<ActorId, Player>,
    /// Players who left, by name, so that rejoining restores their seat and team.
    pub(super) departed_players: BTreeMap<Arc<str>, Player>,
    /// The seats that the session keeps for guests who have lost their connection, with their names.
    pub(super) session_reservations: BTreeMap<Seat, Arc<str>>,
    /// A cache of `session_reservations` and the seats whose holders have left secrets at them.
    pub(super) reserved_seats: BTreeMap<Seat, Arc<str>>,
    /// The seats that the host has freed with their secrets, and from whom. Undo does not give them back.
    pub(super) released_seats: Vec<(Seat, SeatHolder)>,
    pub(super) permissions: BTreeSet<Permission>,
    /// Counts the changes that players have made.
    player_change_count: u64,
    last_actor: ActorId,
    pub(super) holds: BTreeMap<HandId, Hold>,
    pub(super) inspections: BTreeMap<ActorId, PileInspection>,
    pub(super) ids_by_name: FxHashMap<Arc<str>, EntityId>,
    /// An index of [`Entity::parent`], ordered so that a parent's children form a range.
    pub(super) parent_child_pairs: BTreeSet<(EntityId, EntityId)>,
    /// An index of [`Entity::passenger`], ordered in the same way.
    pub(super) support_passenger_pairs: BTreeSet<(EntityId, EntityId)>,
    /// The entities whose definition has a trigger volume.
    pub(super) trigger_owners: BTreeSet<EntityId>,
    pub(super) piece_counter: PieceCounter,
    pub(super) piece_index: RefCell<PieceIndex>,
    /// The counter behind entity ids and arrival orders. Undo never decreases it.
    pub(super) last_serial: u32,
    /// For shuffles and bag draws. It is separate from `dice_rng`, so that rolls reveal nothing about a deck.
    pub(super) shuffle_rng: ChaCha20Rng,
    pub(super) dice_rng: ChaCha20Rng,
    pub(super) script_rng: ChaCha20Rng,
    pub(super) journal: Journal,
    pub(super) pending_placements: Vec<(EntityId, Placement)>,
    pub(super) secret_disclosed: bool,
}

impl Table {
    /// Creates a table with no pieces or players.
    pub fn new(scene: Arc<Scene>, seed: RandomSeed) -> Self {
        let mut root_rng = ChaCha20Rng::from_seed(seed);
        let mut derive_rng = || {
            let mut seed = RandomSeed::default();
            root_rng.fill_bytes(&mut seed);
            ChaCha20Rng::from_seed(seed)
        };
        Self {
            scene,
            script_set: Arc::default(),
            script_ui: ScriptUiState::default(),
            active_sandbox: None,
            state: TableState::default(),
            match_proposal: None,
            players: BTreeMap::new(),
            departed_players: BTreeMap::new(),
            session_reservations: BTreeMap::new(),
            reserved_seats: BTreeMap::new(),
            released_seats: Vec::new(),
            permissions: Permission::DEFAULTS.into(),
            player_change_count: 0,
            last_actor: ActorId::HOST,
            holds: BTreeMap::new(),
            inspections: BTreeMap::new(),
            ids_by_name: FxHashMap::default(),
            parent_child_pairs: BTreeSet::new(),
            support_passenger_pairs: BTreeSet::new(),
            trigger_owners: BTreeSet::new(),
            piece_counter: PieceCounter::default(),
            piece_index: RefCell::default(),
            last_serial: 0,
            shuffle_rng: derive_rng(),
            dice_rng: derive_rng(),
            script_rng: derive_rng(),
            journal: Journal::default(),
            pending_placements: Vec::new(),
            secret_disclosed: false,
        }
    }

    pub fn scene(&self) -> &Arc<Scene> {
        &self.scene
    }

    pub fn script_set(&self) -> &Arc<ScriptSet> {
        &self.script_set
    }

    pub fn script_set_mut(&mut self) -> &mut ScriptSet {
        Arc::make_mut(&mut self.script_set)
    }

    /// Returns a seed for a sandbox's `Math.random`.
    pub fn next_script_seed(&mut self) -> u64 {
        self.script_rng.next_u64()
    }

    pub fn state(&self) -> &TableState {
        &self.state
    }

    pub fn players(&self) -> &BTreeMap<ActorId, Player> {
        &self.players
    }

    /// Iterates over the entities in order of id.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.state.entities.iter().map(|entity| &**entity)
    }

    /// Iterates in order of id over the entities that may come within `radius` of `center` when seen from above.
    pub(super) fn list_nearby_pieces(&self, center: Vec2, radius: f32) -> impl Iterator<Item = &Entity> {
        let ids = self.piece_index.borrow_mut().list_nearby_ids(&self.state.entities, center, radius);
        ids.into_iter().map(|id| &self[id])
    }

    /// Iterates in order of id over the entities that are held, in a hand zone or behind a raised screen.
    pub(super) fn list_private_pieces(&self) -> impl Iterator<Item = &Entity> {
        let ids = self.piece_index.borrow_mut().list_private_ids(&self.state.entities);
        ids.into_iter().map(|id| &self[id])
    }

    /// The number of [`Self::entities`], which excludes the contents of decks and bags.
    pub fn top_level_piece_count(&self) -> usize {
        self.state.entities.len()
    }

    pub fn get(&self, id: EntityId) -> Option<&Entity> {
        self.get_shared(id).map(|entity| &**entity)
    }

    /// Returns the entity's `Arc`, which can be cloned as a cheap snapshot.
    pub fn get_shared(&self, id: EntityId) -> Option<&Arc<Entity>> {
        self.state.entities.get(id)
    }

    pub fn find_by_name(&self, name: &str) -> Option<EntityId> {
        self.ids_by_name.get(name).copied()
    }

    /// Returns a counter that increases with every change by a player, but not by the host's authority or a script.
    pub fn player_change_count(&self) -> u64 {
        self.player_change_count
    }

    /// Records that `actor` has changed the table, and so causes the motion that follows.
    pub fn record_actor(&mut self, actor: ActorId) {
        self.player_change_count += u64::from(actor != ActorId::HOST);
        self.last_actor = actor;
    }

    /// Returns the actor whose change caused the pending placements. A script counts as [`ActorId::HOST`].
    pub fn last_actor(&self) -> ActorId {
        self.last_actor
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn take_journal(&mut self) -> Journal {
        if !self.journal.changed.is_empty() || self.journal.ui_changed {
            self.refresh_reserved_seats();
        }
        std::mem::take(&mut self.journal)
    }

    /// Drains the ids whose physics bodies must be rebuilt or removed, in the order of the changes.
    pub fn take_pending_placements(&mut self) -> Vec<(EntityId, Placement)> {
        std::mem::take(&mut self.pending_placements)
    }

    /// Returns whether a secret was revealed or a die was rolled since the last call.
    pub fn take_secret_disclosed(&mut self) -> bool {
        std::mem::take(&mut self.secret_disclosed)
    }

    /// Adds the name of `actor`, followed by `message`, to the public log.
    pub fn log_actor_message(&mut self, actor: ActorId, message: impl std::fmt::Display) {
        self.log_message(&format!("{} {message}", self.actor_name(actor)));
    }

    /// Adds `text` to the public log as one bounded line.
    pub fn log_message(&mut self, text: &str) {
        self.journal.log.push(sanitize_line(text));
    }

    /// Returns the player's name, or `Script` or `Host` if `actor` is not a player.
    pub fn actor_name(&self, actor: ActorId) -> Arc<str> {
        let fallback = || if self.active_sandbox.is_some() { "Script" } else { "Host" }.into();
        self.players.get(&actor).map_or_else(fallback, |player| player.name.clone())
    }

    pub fn seat_of(&self, actor: ActorId) -> Option<Seat> {
        self.players.get(&actor)?.seat
    }

    /// Returns the entity for mutation, and records it in the journal as changed and moved.
    pub(super) fn edit_entity(&mut self, id: EntityId) -> &mut Entity {
        self.journal.changed.insert(id);
        self.edit_pose(id)
    }

    /// Returns the entity for mutation, and records it in the journal as moved only.
    pub(super) fn edit_pose(&mut self, id: EntityId) -> &mut Entity {
        self.journal.moved.push(id);
        self.piece_index.get_mut().record_edit(id);
        self.state.entities.get_mut(id).expect("rules edit only entities that they have checked")
    }
}

impl std::ops::Index<EntityId> for Table {
    type Output = Entity;
    fn index(&self, id: EntityId) -> &Entity {
        self.get(id).expect("only checked ids are indexed")
    }
}
