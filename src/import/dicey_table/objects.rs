//! Converts a [`SceneObject`] to a piece: its pose, its state and its contents. `definitions` builds its definition.

use super::card_database::apply_database_row;
use super::cards::{CardCatalog, STANDARD_DECK_SIZE, get_or_load_deck, list_standard_card_ids, truncate_text};
use super::definitions::build_definition;
use super::error::ObjectError;
use super::models::intern_definition;
use super::schema::{CardEntry, CustomDeck, SceneObject, Xyz};
use crate::pack::AssetLoader;
use crate::table::{
    Annotations, Appearance, Card, Entity, MAX_NESTING_DEPTH, MAX_PILE_ITEMS, PieceData, PieceDefinition, PieceKind,
    PieceSpawn, Pose, RuleError, Seat, Tooltip, Visual, check_total_piece_count,
};
use glam::Vec3;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::sync::Arc;

/// The metadata that a card inherits from its deck, so that a saved game can load the card's images.
const DECK_METADATA_KEYS: [&str; 3] = ["customDeck", "deckSource", CARD_SOURCE_KEY];
/// The key of the metadata that marks cards as those of the pack's catalogue.
pub(super) const CARD_SOURCE_KEY: &str = "cardSource";

/// The key of `container` for the items that an infinite bag gives out once, before its copies.
pub(super) const FINITE_ITEMS_KEY: &str = "finiteItems";

/// Leaves room for the levels that a save adds, within the JSON parser's limit of 128.
const MAX_METADATA_DEPTH: usize = 100;

/// Returns the number of levels of arrays and objects in `value`.
fn measure_depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(measure_depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(measure_depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The size of a piece that is being built, so that an oversized one is refused before it is allocated.
#[derive(Default)]
struct PieceSize {
    piece_count: usize,
    depth: usize,
}

impl PieceSize {
    fn add_pieces(&mut self, count: usize) -> Result<(), RuleError> {
        self.piece_count += count;
        check_total_piece_count(self.piece_count)
    }
}

impl SceneObject {
    /// Converts the object to an entity at its `position`, and requests its assets from `loader`.
    pub fn to_spawn(&self, loader: &mut AssetLoader) -> Result<PieceSpawn, ObjectError> {
        let position = self.position.ok_or(ObjectError::MissingField("position"))?.to_meters();
        let piece = self.to_piece_data(loader)?;
        let rotation = self.rotation.to_rotation();
        let pose = Pose::new(position - rotation * piece.definition.origin_offset, rotation);
        let entity = Entity {
            name: self.id.as_str().into(),
            velocity: self.velocity.to_meters(),
            angular_velocity: self.angular_velocity.to_vec3(),
            locked: self.locked,
            tapped: self.tapped,
            owner: self.owner_seat,
            annotations: Annotations { tooltip: self.parse_tooltip(), counters: Vec::new() }.into_shared(),
            ..Entity::new(piece, pose)
        };
        Ok(PieceSpawn { entity, parent_name: self.parent_id.clone(), welded: false })
    }

    /// Returns `None` if the tooltip is disabled or has no text.
    fn parse_tooltip(&self) -> Option<Tooltip> {
        let [title, description] = ["title", "description"].map(|key| self.tooltip[key].as_str().unwrap_or_default());
        let is_shown = self.tooltip["enabled"] != false && !(title.is_empty() && description.is_empty());
        is_shown.then(|| Tooltip::new(title, description))
    }

    /// Creates the card `id` from `catalog`, or else from the pack's catalogue if the object names that as its source.
    fn create_card(&self, id: &str, label: Option<&str>, catalog: &CardCatalog, loader: &mut AssetLoader) -> Arc<Card> {
        let mut card = catalog.create_card(id, label, loader);
        if self.metadata.contains_key(CARD_SOURCE_KEY) && catalog.find_definition(id).is_none() {
            apply_database_row(&mut card, loader);
        }
        card.into()
    }

    /// Converts the object and its contents, ignoring its pose, and requests their assets from `loader`.
    pub fn to_piece_data(&self, loader: &mut AssetLoader) -> Result<PieceData, ObjectError> {
        self.build_piece(loader, &mut PieceSize::default())
    }

    /// Returns the deck that `metadata.deckSource` or `metadata.customDeck` describes, or else an empty one.
    pub(super) fn load_deck(&self, loader: &mut AssetLoader) -> Result<Arc<CustomDeck>, ObjectError> {
        Ok(match self.metadata_value("deckSource").as_str() {
            Some(path) => get_or_load_deck(path, loader)?,
            None => self.parse_metadata("customDeck")?.unwrap_or_default(),
        })
    }

    fn build_piece(&self, loader: &mut AssetLoader, size: &mut PieceSize) -> Result<PieceData, ObjectError> {
        size.add_pieces(1)?;
        (size.depth <= MAX_NESTING_DEPTH).ok_or(RuleError::PileLimitExceeded)?;
        if let Some((key, _)) = self.metadata.iter().find(|(_, value)| measure_depth(value) > MAX_METADATA_DEPTH) {
            return Err(ObjectError::MetadataTooDeep { key: key.clone(), max: MAX_METADATA_DEPTH });
        }
        let deck = self.load_deck(loader)?;
        let catalog = CardCatalog::new(&deck);
        if catalog.has_overlong_id() {
            return Err(ObjectError::CardIdTooLong);
        }
        let mut definition = build_definition(self, &catalog, loader)?;
        definition.seat = self.seat.as_str().and_then(Seat::from_name);
        if self.metadata_value("customModelAssetId").is_string() && !definition.appearance.kind.is_card_or_deck() {
            definition.model_scale = Some(self.scale.map_or(Vec3::ONE, Xyz::to_vec3));
        }
        let mut piece = PieceData::new(intern_definition(definition, loader));
        let kind = piece.definition.appearance.kind;
        let card_entries: Option<Vec<CardEntry>> = self.parse_metadata("cards")?;
        let top_card_face_down =
            card_entries.as_ref().and_then(|entries| entries.first()?.face_down).filter(|_| kind == PieceKind::Deck);
        piece.face_down = self.face_down.or(top_card_face_down).unwrap_or(false);
        if piece.definition.appearance.visual == Visual::Counter {
            piece.counter = Some(self.parse_metadata("counter")?.unwrap_or(0));
        }
        if kind == PieceKind::Card {
            let card_id = self.metadata_value("cardId").as_str().or(self.label.as_deref()).unwrap_or(&self.id);
            (truncate_text(card_id) == card_id).ok_or(ObjectError::CardIdTooLong)?;
            let label = self.display_name.as_deref().or(self.label.as_deref());
            piece.card = Some(self.create_card(card_id, label, &catalog, loader));
        }
        if kind.is_container() {
            let card_entries = card_entries.unwrap_or_else(|| self.list_default_cards(kind, &catalog));
            size.add_pieces(card_entries.len())?;
            piece.contents = self.build_cards(&piece, &card_entries, &catalog, loader)?.into();
            size.depth += 1;
            self.add_container_items("items", &mut piece, loader, size)?;
            if kind == PieceKind::Bag {
                self.fill_bag(&mut piece, loader, size)?;
            }
            size.depth -= 1;
        }
        Ok(piece)
    }

    fn parse_metadata<'a, T: Deserialize<'a>>(&'a self, key: &'static str) -> Result<Option<T>, ObjectError> {
        serde_path_to_error::deserialize(self.metadata_value(key))
            .map_err(|cause| ObjectError::InvalidMetadata { key, cause })
    }

    /// Returns the cards of a container that has no `metadata.cards`: those of `catalog`, or a standard deck's.
    fn list_default_cards(&self, kind: PieceKind, catalog: &CardCatalog) -> Vec<CardEntry> {
        let create_entry = |card_id| CardEntry { card_id, face_down: None, label: None };
        if kind == PieceKind::Deck && catalog.is_empty() {
            let card_count = self.stack_count.filter(|count| (2..STANDARD_DECK_SIZE).contains(count));
            list_standard_card_ids().take(card_count.unwrap_or(STANDARD_DECK_SIZE)).map(create_entry).collect()
        } else {
            catalog.list_card_ids().map(create_entry).collect()
        }
    }

    /// Converts `entries`, which start with the top card, to the contents of `container`, which end with it.
    fn build_cards(
        &self,
        container: &PieceData,
        entries: &[CardEntry],
        catalog: &CardCatalog,
        loader: &mut AssetLoader,
    ) -> Result<Vec<PieceData>, ObjectError> {
        if entries.len() > MAX_PILE_ITEMS {
            return Err(RuleError::PileLimitExceeded.into());
        }
        if entries.iter().any(|entry| truncate_text(&entry.card_id) != entry.card_id) {
            return Err(ObjectError::CardIdTooLong);
        }
        let is_deck = container.definition.appearance.kind == PieceKind::Deck;
        let definition = Arc::new(if is_deck {
            self.derive_card_definition(&container.definition)
        } else {
            let metadata = self.copy_deck_metadata();
            build_definition(
                &SceneObject { kind: Some(PieceKind::Card), metadata, ..SceneObject::default() },
                catalog,
                loader,
            )?
        });
        let create_card = |entry: &CardEntry| PieceData {
            card: Some(self.create_card(&entry.card_id, entry.label.as_deref(), catalog, loader)),
            face_down: if is_deck { container.face_down } else { entry.face_down.unwrap_or(true) },
            ..PieceData::new(definition.clone())
        };
        Ok(entries.iter().rev().map(create_card).collect())
    }

    fn copy_deck_metadata(&self) -> Map<String, Value> {
        DECK_METADATA_KEYS.into_iter().filter_map(|key| Some((key.into(), self.metadata.get(key)?.clone()))).collect()
    }

    fn derive_card_definition(&self, deck: &PieceDefinition) -> PieceDefinition {
        let appearance = Appearance { kind: PieceKind::Card, ..(*deck.appearance).clone() };
        PieceDefinition {
            tags: self.tags.clone(),
            sound_overrides: deck.sound_overrides.clone(),
            metadata: self.copy_deck_metadata(),
            ..PieceDefinition::new(appearance, "Card")
        }
    }

    /// Adds the objects of the array `key` of `container`.
    fn add_container_items(
        &self,
        key: &'static str,
        container: &mut PieceData,
        loader: &mut AssetLoader,
        size: &mut PieceSize,
    ) -> Result<(), ObjectError> {
        if self.container[key].as_array().is_some_and(|items| items.len() > MAX_PILE_ITEMS) {
            return Err(RuleError::PileLimitExceeded.into());
        }
        let items = Option::<Vec<SceneObject>>::deserialize(&self.container[key])
            .map_err(|cause| ObjectError::InvalidContainer { key, cause })?;
        for item in items.iter().flatten().rev() {
            container.contents.push(item.build_piece(loader, size)?);
        }
        Ok(())
    }

    pub(super) fn is_infinite(&self) -> bool {
        self.container["infinite"] == true || *self.metadata_value("infinite") == true
    }

    /// Returns the object that `container.source` describes, if there is one.
    pub(super) fn parse_source_item(&self) -> Result<Option<Self>, ObjectError> {
        let source = &self.container["source"];
        if !source.is_object() {
            return Ok(None);
        }
        let mut item = Option::<SceneObject>::deserialize(&source["definition"])
            .map_err(|cause| ObjectError::InvalidContainer { key: "source", cause })?
            .unwrap_or_default();
        item.container = Value::Null;
        item.metadata.entry("standardPresetId").or_insert(source["ref"]["id"].clone());
        Ok(Some(item))
    }

    /// Adds copies of `container.source`. The contents of an infinite bag become its `infinite_items`.
    fn fill_bag(&self, bag: &mut PieceData, loader: &mut AssetLoader, size: &mut PieceSize) -> Result<(), ObjectError> {
        let copy_count = if self.is_infinite() { 1 } else { self.stack_count.unwrap_or(1) };
        if let Some(item) = self.parse_source_item()? {
            (copy_count <= MAX_PILE_ITEMS).ok_or(RuleError::PileLimitExceeded)?;
            let item = item.build_piece(loader, size)?;
            size.add_pieces(item.count_pieces() * copy_count.saturating_sub(1))?;
            bag.contents.extend(std::iter::repeat_n(item, copy_count));
        }
        if self.is_infinite() {
            bag.infinite_items = std::mem::take(&mut bag.contents);
        }
        self.add_container_items(FINITE_ITEMS_KEY, bag, loader, size)
    }
}
