//! The checks of a scene object against the piece that was built from it.

use super::keys::OBJECT;
use super::linter::{Linter, is_set, join_field, list_elements, quote_value};
use crate::import::dicey_table::cards::{CardCatalog, strip_copy_suffix};
use crate::import::dicey_table::die_models::fit_die_model;
use crate::import::dicey_table::models::get_or_load_model;
use crate::import::dicey_table::schema::{CustomDeck, SceneObject, Xyz};
use crate::pack::presets::find_preset;
use crate::pack::{Problem, is_external_asset};
use crate::table::{Die, Entity, MAX_TEXT_CHARS, PieceData, PieceKind, Visual};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;

/// In meters. The importer moves a piece by at least a table's height, or not at all.
const POSITION_TOLERANCE: f32 = 0.01;
/// The cosine of the least tilt of a card that is reported.
const MIN_TILT_COSINE: f32 = 0.996;
/// The factor by which a card's image may be stretched without a report.
const MAX_STRETCH: f32 = 1.15;

impl Linter {
    /// Checks an element of `objects`.
    pub(super) fn check_table_object(&mut self, field: &str, json: &Value) {
        self.check_object(field, json);
        let Ok(object) = SceneObject::deserialize(json) else { return };
        let Some(entity) = self.entities.get(&*object.id).cloned() else { return };
        self.check_placement(field, &object, &entity);
    }

    /// Checks an element of `container.items`.
    pub(super) fn check_item(&mut self, field: &str, json: &Value) {
        self.check_object(field, json);
        for key in ["locked", "tapped", "ownerSeat", "parentId", "tooltip"].into_iter().filter(|key| is_set(&json[key]))
        {
            self.report_key(field, key, "it is ignored in a container's item");
        }
    }

    fn check_object(&mut self, field: &str, json: &Value) {
        self.check_value(field, json, OBJECT);
        let Ok(object) = SceneObject::deserialize(json) else { return };
        self.check_piece(field, json, &object);
        if let Ok(Some(item)) = object.parse_source_item() {
            let field = join_field(field, "container.source.definition");
            let definition = &json["container"]["source"]["definition"];
            self.check_value(&field, definition, OBJECT);
            self.check_piece(&field, definition, &item);
            if is_set(&definition["container"]) {
                self.report_key(&field, "container", "it is ignored in a bag's source");
            }
        }
    }

    fn check_placement(&mut self, field: &str, object: &SceneObject, entity: &Entity) {
        let origin = entity.pose.transform_point(entity.data.definition.origin_offset);
        if object.position.is_some_and(|position| (position.to_meters().y - origin.y).abs() > POSITION_TOLERANCE) {
            self.report_key(field, "position.y", "it is under the table, so the table's height is added to it");
        }
        if entity.kind().is_card_or_deck() && (object.rotation.to_rotation() * glam::Vec3::Y).y.abs() < MIN_TILT_COSINE
        {
            self.report_key(field, "rotation", "the tilt is ignored, as cards lie level");
        }
    }

    fn check_piece(&mut self, field: &str, json: &Value, object: &SceneObject) {
        let Ok(piece) = object.to_piece_data(&mut self.loader) else { return };
        self.check_applicability(field, json, object, &piece);
        self.check_preset_choice(field, object, &piece);
        self.check_stack_count(field, object, &piece);
        if piece.definition.appearance.kind == PieceKind::Die {
            self.check_die(field, object, &piece);
        }
        if let Some(name) = object.display_name.as_ref().or(object.label.as_ref())
            && name.chars().count() > MAX_TEXT_CHARS
        {
            let key = if object.display_name.is_some() { "displayName" } else { "label" };
            self.report_key(
                field,
                key,
                format!("{} is shown truncated to {MAX_TEXT_CHARS} characters", quote_value(name)),
            );
        }
        if let Ok(deck) = object.load_deck(&mut self.loader) {
            self.check_card_entries(field, json, &deck, &piece);
            self.check_custom_deck(&join_field(field, "metadata.customDeck"), &json["metadata"]["customDeck"], &deck);
            self.check_card_faces(field, object, &deck, &piece);
        }
    }

    /// Reports the keys that have no effect on a piece of this kind.
    fn check_applicability(&mut self, field: &str, json: &Value, object: &SceneObject, piece: &PieceData) {
        let appearance = &piece.definition.appearance;
        let kind = appearance.kind;
        let has_cards = kind.is_container() || kind == PieceKind::Card;
        let shows_image =
            !matches!(appearance.visual, Visual::Card { .. } | Visual::Die { .. } | Visual::Button { .. });
        for (key, is_applicable) in [
            ("metadata.cards", kind.is_container()),
            ("metadata.cardId", kind == PieceKind::Card),
            ("metadata.deckSource", has_cards),
            ("metadata.customDeck", has_cards),
            ("metadata.infinite", kind == PieceKind::Bag),
            ("metadata.dieSides", appearance.die().is_some() || kind == PieceKind::Die),
            ("metadata.button", kind == PieceKind::Button || matches!(appearance.visual, Visual::Button { .. })),
            ("metadata.customModelAssetId", !kind.is_card_or_deck()),
            ("metadata.boardImageUrl", shows_image),
            ("container.items", kind.is_container()),
            ("container.finiteItems", kind == PieceKind::Bag),
            ("container.source", kind == PieceKind::Bag),
            ("container.infinite", kind == PieceKind::Bag),
        ] {
            if !is_applicable && is_set(key.split('.').fold(json, |value, key| &value[key])) {
                self.report_key(field, key, format!("it is ignored, as it does not apply to a {kind}"));
            }
        }
        if object.metadata_value("deckSource").is_string() && is_set(object.metadata_value("customDeck")) {
            self.report_key(field, "metadata.customDeck", "it is ignored, as the object has a deckSource");
        }
        if kind == PieceKind::Bag && object.is_infinite() && piece.infinite_items.is_empty() {
            self.report_key(field, "container.infinite", "the bag has no item to make copies of");
        }
    }

    /// Reports the keys that select a preset, if the piece is not that preset.
    fn check_preset_choice(&mut self, field: &str, object: &SceneObject, piece: &PieceData) {
        let appearance = &piece.definition.appearance;
        let preset_id = object.metadata_value("standardPresetId");
        if let Some(preset) = preset_id.as_str().and_then(find_preset)
            && preset.appearance.kind.is_card_or_deck() != appearance.kind.is_card_or_deck()
        {
            let message =
                format!("{} is ignored, as it is no preset for a {}", quote_value(preset_id), appearance.kind);
            self.report_key(field, "metadata.standardPresetId", message);
        }
        let counter = object.metadata_value("counter");
        if !counter.is_null() && piece.counter.is_none() {
            let message =
                format!("{} is ignored: a counter needs a whole number, and no other preset", quote_value(counter));
            self.report_key(field, "metadata.counter", message);
        }
        let chip_value = object.metadata_value("chipValue");
        let is_chip_shown = match appearance.visual {
            Visual::Chip { value } => *chip_value == value,
            _ => chip_value.as_u64().is_some_and(|value| u32::try_from(value).is_ok()),
        };
        if !chip_value.is_null() && !is_chip_shown {
            let message =
                format!("{} is not shown: a chip needs a whole number, and no other preset", quote_value(chip_value));
            self.report_key(field, "metadata.chipValue", message);
        }
    }

    fn check_stack_count(&mut self, field: &str, object: &SceneObject, piece: &PieceData) {
        let kind = piece.definition.appearance.kind;
        let actual = piece.item_count() as usize;
        // The editor gives every bag a count of 1, whatever it holds.
        let is_default = |count: &usize| kind == PieceKind::Bag && *count == 1;
        if let Some(count) = object.stack_count.filter(|count| *count != actual && !is_default(count)) {
            let message = if kind.is_container() {
                format!("{count} is ignored, and the {kind} has {actual} items")
            } else {
                format!("{count} is ignored, and the object is one {kind}")
            };
            self.report_key(field, "stackCount", message);
        }
    }

    fn check_die(&mut self, field: &str, object: &SceneObject, piece: &PieceData) {
        let appearance = &piece.definition.appearance;
        let sides = object.metadata_value("dieSides");
        if !sides.is_null() && sides.as_u64().and_then(|sides| Die::from_name(&format!("d{sides}"))).is_none() {
            let names = Die::ALL.iter().map(|die| die.name()).collect::<Vec<_>>().join(", ");
            let replacement = appearance.die().map_or("piece without faces", Die::name);
            let message =
                format!("{} is ignored, and the die is a {replacement}: there are {names}", quote_value(sides));
            self.report_key(field, "metadata.dieSides", message);
        }
        match object.metadata_value("customModelAssetId").as_str() {
            Some(path) => {
                if let Some(model) = get_or_load_model(path, &mut self.loader)
                    && let Err(error) = fit_die_model(object, Die::D6, &model, &mut self.loader)
                {
                    let effect = if appearance.die().is_some() { "is drawn as Baize's own" } else { "has no value" };
                    self.report_key(field, "metadata.customModelAssetId", format!("the die {effect}, as {error}"));
                }
            }
            None if appearance.die().is_some() => {
                if is_set(object.metadata_value("dieFaces")) {
                    self.report_key(field, "metadata.dieFaces", "it is ignored, as the die has no model");
                }
                let size = object.scale.map(Xyz::to_vec3).unwrap_or_default().abs();
                if size.max_element() > size.min_element() * MAX_STRETCH {
                    self.report_key(field, "scale", "a die is regular, so the largest extent is used for all three");
                }
            }
            _ => {}
        }
    }

    /// Checks that the ids in `metadata.cards` and `metadata.cardId` are cards of `deck`.
    fn check_card_entries(&mut self, field: &str, json: &Value, deck: &CustomDeck, piece: &PieceData) {
        let catalog = CardCatalog::new(deck);
        let field = join_field(field, "metadata");
        let kind = piece.definition.appearance.kind;
        let entries = list_elements(&field, &json["metadata"], "cards").filter(|_| kind.is_container());
        for (field, entry) in entries.chain((kind == PieceKind::Card).then(|| (field.clone(), &json["metadata"]))) {
            if let Some(id) = entry["cardId"].as_str()
                && !catalog.is_empty()
                && catalog.find_definition(id).is_none()
            {
                self.report_key(&field, "cardId", format!("the deck has no card {}", quote_value(id)));
            }
            if kind == PieceKind::Deck && entry["faceDown"].as_bool().is_some_and(|flag| flag != piece.face_down) {
                self.report_key(&field, "faceDown", "it is ignored, as a deck's cards all face as the deck does");
            }
        }
    }

    fn check_custom_deck(&mut self, field: &str, json: &Value, deck: &CustomDeck) {
        let mut face_count: u64 = 0;
        for sheet in deck.face.iter().chain(&deck.extra_face_sheets) {
            let cell_count = u32::from(sheet.columns.unwrap_or(1)) * u32::from(sheet.rows.unwrap_or(1));
            let card_count = sheet.card_count.unwrap_or(cell_count);
            face_count += u64::from(card_count);
            if card_count > cell_count {
                self.report(field, format!("a sheet has a cardCount of {card_count}, but only {cell_count} cells"));
            }
        }
        let catalog = CardCatalog::new(deck);
        let mut ids = HashSet::new();
        for ((field, json), card) in list_elements(field, json, "cards").zip(&deck.cards) {
            if !ids.insert(&card.card_id) {
                let message =
                    format!("{} is repeated, so the cards share the last one's face", quote_value(&card.card_id));
                self.report_key(&field, "cardId", message);
            }
            match card.face_index {
                Some(index) if u64::from(index) >= face_count => {
                    self.report_key(
                        &field,
                        "faceIndex",
                        format!("{index} is ignored, as the sheets have {face_count} faces"),
                    );
                }
                None if !json["assetPath"].is_null() => {
                    self.check_file_path(&join_field(&field, "assetPath"), &json["assetPath"]);
                }
                _ => {}
            }
            if deck.has_back_sheet() && card.back_asset_path.is_none() && catalog.find_back_cell(card).is_none() {
                self.report(&field, "the back sheets have no cell for it, so it has the standard back");
            }
        }
    }

    /// Checks how the cards of `piece` are drawn. The problems of a deck from a list are reported in that list.
    fn check_card_faces(&mut self, field: &str, object: &SceneObject, deck: &CustomDeck, piece: &PieceData) {
        let catalog = CardCatalog::new(deck);
        let source = object.metadata_value("deckSource").as_str();
        let item_count = object.container["items"].as_array().map_or(0, Vec::len);
        let own_items = if piece.infinite_items.is_empty() { &piece.contents } else { &piece.infinite_items };
        let mut checked_ids = HashSet::new();
        for item in own_items.iter().rev().skip(item_count).chain([piece]) {
            let Some(card) = item.card.as_deref().filter(|card| checked_ids.insert(strip_copy_suffix(&card.id))) else {
                continue;
            };
            let size = item.definition.appearance.size;
            let image_path = catalog.find_definition(&card.id).filter(|card| card.face_index.is_none());
            let image_path = image_path.and_then(|card| card.asset_path.as_deref());
            let mut messages = Vec::new();
            if card.face.is_none() {
                messages = (self.check_card)(card, size);
            } else if card.text.is_some() {
                messages.push("its text is not drawn, as it has an image".into());
            }
            if let Some(path) = image_path {
                let ratio = self.loader.read_aspect_ratio(path).map(|ratio| ratio / (size.x / size.z));
                if ratio.is_some_and(|ratio| ratio.max(ratio.recip()) > MAX_STRETCH) {
                    messages.push(format!("{} is stretched to the shape of the deck's cards", quote_value(path)));
                }
                if source.is_some() && is_external_asset(path) {
                    messages
                        .push(format!("stand-in used for {}, which is not a path inside the pack", quote_value(path)));
                }
            }
            for message in messages {
                let message = format!("the card {}: {message}", quote_value(&card.label));
                self.problems.push(match source {
                    Some(path) => Problem::new(path, "", message),
                    None => Problem::new(&self.file, field, message),
                });
            }
        }
    }

    /// Checks the decks and the models that were placed without an object.
    pub(super) fn check_placed_sources(&mut self) {
        let game = self.game.clone();
        for entity in game.entities() {
            let metadata = &entity.data.definition.metadata;
            if let Some(path) = metadata.get("customModelAssetId").and_then(Value::as_str) {
                self.check_model_sidecar(path);
            }
            let Some(path) = metadata.get("deckSource").and_then(Value::as_str) else { continue };
            let metadata = [("deckSource".into(), json!(path))].into_iter().collect();
            let object = SceneObject { metadata, ..SceneObject::default() };
            if let Ok(deck) = object.load_deck(&mut self.loader) {
                self.check_card_faces("", &object, &deck, &entity.data);
            }
        }
    }
}
