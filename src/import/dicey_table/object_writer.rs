//! [`ObjectWriter`] converts pieces to the JSON of scene objects.
//!
//! A piece that came from an object of the scene file, or from an item of one, is written as a copy of that object, so
//! that it keeps the keys that a [`PieceDefinition`] does not have.

use super::auto_place::SourceType;
use super::models::get_or_load_model;
use super::objects::FINITE_ITEMS_KEY;
use super::schema::{SceneObject, Xyz};
use crate::pack::{AssetLoader, format_hex_color};
use crate::table::{Entity, PieceComparer, PieceData, PieceDefinition, PieceKey, PieceKind, SoundOverride};
use glam::Vec3;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::HashMap;

/// The keys that describe where an object is, and that a copy of it does not inherit.
const PLACEMENT_KEYS: [&str; 9] =
    ["id", "position", "rotation", "velocity", "angularVelocity", "parentId", "locked", "tapped", "ownerSeat"];

pub(super) struct ObjectWriter<'a> {
    loader: &'a mut AssetLoader,
    comparer: PieceComparer,
    /// The JSON of each distinct piece in the scene file.
    templates: HashMap<PieceKey, Value>,
}

fn remove_key(object: &mut Value, key: &str) {
    if let Some(fields) = object.as_object_mut() {
        fields.remove(key);
    }
}

impl<'a> ObjectWriter<'a> {
    pub(super) fn new(loader: &'a mut AssetLoader) -> Self {
        Self { loader, comparer: PieceComparer::default(), templates: HashMap::new() }
    }

    /// Makes `object` and its items available as templates.
    pub(super) fn add_templates(&mut self, object: &Value) {
        if !object.is_object() {
            return;
        }
        let container = &object["container"];
        let mut source = container["source"]["definition"].clone();
        if source.is_object() && SceneObject::deserialize(&source).is_ok() {
            if source["metadata"]["standardPresetId"].is_null() {
                source["metadata"]["standardPresetId"] = container["source"]["ref"]["id"].clone();
            }
            remove_key(&mut source, "container");
            self.add_templates(&source);
        }
        for item in ["items", FINITE_ITEMS_KEY].iter().filter_map(|key| container[key].as_array()).flatten() {
            self.add_templates(item);
        }
        let mut template = object.clone();
        let piece = SceneObject::deserialize(object).ok().and_then(|object| object.to_piece_data(self.loader).ok());
        // A card without an id of its own takes the object's.
        if let Some(card) = piece.as_ref().and_then(|piece| piece.card.as_ref()) {
            template["metadata"]["cardId"] = json!(card.id);
        }
        for key in PLACEMENT_KEYS {
            remove_key(&mut template, key);
        }
        if let Some(piece) = piece {
            self.templates.entry(self.comparer.compute_key(&piece)).or_insert(template);
        }
    }

    /// Returns a scene object without an id or a pose.
    pub(super) fn serialize_piece(&mut self, piece: &PieceData) -> Value {
        let template = self.templates.get(&self.comparer.compute_key(piece)).cloned();
        let mut object = template.unwrap_or_else(|| self.serialize_definition(piece));
        object["faceDown"] = json!(piece.face_down);
        if let Some(count) = piece.counter {
            object["metadata"]["counter"] = json!(count);
        }
        self.write_contents(&mut object, piece);
        object
    }

    fn serialize_definition(&mut self, piece: &PieceData) -> Value {
        let PieceDefinition { appearance, label, slug, tags, metadata, physics, sound_overrides, .. } =
            &*piece.definition;
        let model_path = metadata.get(SourceType::Model.metadata_key()).and_then(Value::as_str);
        let model = model_path.and_then(|path| get_or_load_model(path, self.loader));
        let scale = model.map_or(appearance.size, |model| appearance.size / model.info.size.max(Vec3::splat(1e-6)));
        let mut object = json!({
            "kind": appearance.kind,
            "displayName": label,
            "scale": Xyz::from_meters(scale).to_json(),
            "color": format_hex_color(appearance.color),
            "material": appearance.material,
            "tags": tags,
            "metadata": piece.definition.export_metadata(),
        });
        if let Some(slug) = slug {
            object["label"] = json!(slug);
        }
        if let Some(seat) = piece.definition.seat {
            object["seat"] = json!(seat);
        }
        for (key, value) in [
            ("bodyType", json!(physics.fixed.then_some("static"))),
            ("collisionEnabled", json!(physics.collision_disabled.then_some(false))),
            ("friction", json!(physics.friction)),
            ("restitution", json!(physics.restitution)),
        ] {
            if !value.is_null() {
                object["physics"][key] = value;
            }
        }
        for (action, sound) in sound_overrides {
            if let Some(reference) = self.serialize_sound_override(sound) {
                object["soundSetOverrides"][action.name()] = reference;
            }
        }
        if let Some(card) = &piece.card {
            object["metadata"]["cardId"] = json!(card.id);
            object["displayName"] = json!(card.label);
        }
        object
    }

    /// Returns `None` for a sound set that the pack does not have.
    fn serialize_sound_override(&self, sound: &SoundOverride) -> Option<Value> {
        match sound {
            SoundOverride::Builtin(material) => Some(json!({ "kind": "builtin", "material": material })),
            SoundOverride::SoundSet(id) => {
                let set = self.loader.sound_sets.iter().find(|set| set.compute_id() == *id)?;
                Some(json!({ "kind": "mod", "name": set.name }))
            }
        }
    }

    /// Writes the cards of a deck as `metadata.cards` if the deck then has the same cards, and any other contents as
    /// `container.items`.
    fn write_contents(&mut self, object: &mut Value, piece: &PieceData) {
        let kind = piece.definition.appearance.kind;
        if !kind.is_container() {
            return;
        }
        if object["stackCount"].is_number() {
            object["stackCount"] = json!(piece.item_count());
        }
        remove_key(&mut object["metadata"], "infinite");
        for key in ["items", FINITE_ITEMS_KEY, "source", "infinite"] {
            if let Some(container) = object.get_mut("container") {
                remove_key(container, key);
            }
        }
        if kind == PieceKind::Deck && self.try_write_card_list(object, piece) {
            return;
        }
        object["metadata"]["cards"] = json!([]);
        let [contents, infinite_items] = [&piece.contents, &piece.infinite_items]
            .map(|items| items.iter().rev().map(|item| self.serialize_piece(item)).collect::<Value>());
        if !object["container"].is_object() {
            object["container"] = json!({});
        }
        if piece.infinite_items.is_empty() {
            object["container"]["items"] = contents;
        } else {
            object["container"]["infinite"] = json!(true);
            object["container"]["items"] = infinite_items;
            if !piece.contents.is_empty() {
                object["container"][FINITE_ITEMS_KEY] = contents;
            }
        }
    }

    /// Returns false, and leaves `object` unchanged, if a list of ids would change the cards of `deck`.
    fn try_write_card_list(&mut self, object: &mut Value, deck: &PieceData) -> bool {
        let mut listed = object.clone();
        // A deck that was made by stacking cards lacks the metadata of the cards' source.
        for (key, value) in deck.contents.first().into_iter().flat_map(|card| &card.definition.metadata) {
            if listed["metadata"][key].is_null() {
                listed["metadata"][key] = value.clone();
            }
        }
        let serialize_card = |card: &PieceData| json!({ "cardId": card.to_pile_item().card.id, "label": card.label() });
        listed["metadata"]["cards"] = deck.contents.iter().rev().map(serialize_card).collect();
        let reopened = SceneObject::deserialize(&listed).ok().and_then(|listed| listed.to_piece_data(self.loader).ok());
        let has_one_definition = deck.contents.to_vec().windows(2).all(|pair| {
            self.comparer.intern_definition(&pair[0].definition) == self.comparer.intern_definition(&pair[1].definition)
        });
        let is_exact = has_one_definition
            && reopened.is_some_and(|reopened| {
                reopened.contents.iter().map(|item| &item.card).eq(deck.contents.iter().map(|item| &item.card))
            });
        if is_exact {
            *object = listed;
        }
        is_exact
    }

    /// Returns whether two containers have the same items, in any order.
    pub(super) fn has_same_contents(&mut self, first: &PieceData, second: &PieceData) -> bool {
        let mut unmatched: HashMap<PieceKey, Vec<&PieceData>> = HashMap::new();
        for item in first.contents.iter() {
            unmatched.entry(self.comparer.compute_key(item)).or_default().push(item);
        }
        first.contents.len() == second.contents.len()
            && self.comparer.are_lists_equal(&first.infinite_items, &second.infinite_items)
            && second.contents.iter().all(|item| {
                let other = unmatched.get_mut(&self.comparer.compute_key(item)).and_then(Vec::pop);
                other.is_some_and(|other| other.counter == item.counter && self.has_same_contents(other, item))
            })
    }

    /// Returns a new object for `entity`. `original` is the entity that was placed automatically under its name.
    pub(super) fn create_object(&mut self, entity: &Entity, original: Option<&Entity>, parent: Option<&str>) -> Value {
        let mut object = self.serialize_piece(&entity.data);
        // A complete deck lists no cards, so that later edits of its source apply to it.
        if original.is_some_and(|original| self.has_same_contents(&original.data, &entity.data))
            && object["metadata"][SourceType::Deck.metadata_key()].is_string()
            && object["container"].is_null()
        {
            remove_key(&mut object["metadata"], "cards");
        }
        write_state(&mut object, entity, parent);
        object
    }

    /// Updates `object`, from which `original` was imported, to describe `entity`.
    pub(super) fn update_object(
        &mut self,
        object: &mut Value,
        entity: &Entity,
        original: &Entity,
        parent: Option<&str>,
    ) {
        if !self.has_same_contents(&original.data, &entity.data) {
            self.write_contents(object, &entity.data);
        }
        write_state(object, entity, parent);
    }
}

/// Updates the fields of `object` that can change during play, except its contents.
fn write_state(object: &mut Value, entity: &Entity, parent_name: Option<&str>) {
    let pose = entity.held.map_or(entity.pose, |(_, origin)| origin.pose);
    let mut fields = Map::new();
    fields.insert("id".into(), json!(entity.name));
    let position = pose.transform_point(entity.data.definition.origin_offset);
    fields.insert("position".into(), Xyz::from_meters(position).to_json());
    fields.insert("rotation".into(), Xyz::from_rotation(pose.rotation).to_json());
    fields.insert("faceDown".into(), json!(entity.data.face_down));
    fields.insert("locked".into(), json!(entity.locked));
    fields.insert("tapped".into(), json!(entity.tapped));
    fields.extend(parent_name.map(|name| ("parentId".into(), json!(name))));
    if let Some(count) = entity.data.counter {
        object["metadata"]["counter"] = json!(count);
    }
    if let Some(existing) = object.as_object_mut() {
        existing.retain(|key, _| !["parentId", "velocity", "angularVelocity"].contains(&&**key));
        existing.extend(fields);
    }
}
