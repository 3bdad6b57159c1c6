//! Writes the pieces of an edited game back to its pack's scene file. See [`serialize_scene`].
//!
//! The file is edited as untyped JSON, so that the fields that Baize does not read are preserved. An object is removed
//! only if the edited table had it and no longer does. In a variant, the changes go to the variant's delta, and the
//! objects that other variants share stay as they are.

use super::auto_place::SourceType;
use super::importer::import_scene_text;
use super::object_writer::ObjectWriter;
use super::schema::{REMOVAL_KEYS, Xyz};
use crate::pack::{Pack, PackError, format_hex_color, normalize_path};
use crate::table::{Entity, EntityId, Game, METERS_PER_FOOT, PieceData, TableSurface};
use glam::{Vec3Swizzles, vec3};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// In meters and radians. A piece that has moved less has only settled, and a variant does not override it.
const HORIZONTAL_TOLERANCE: f32 = 0.001;
const VERTICAL_TOLERANCE: f32 = 0.01;
const ANGLE_TOLERANCE: f32 = 0.02;

fn serialize_table(surface: &TableSurface) -> Value {
    let size = Xyz::from_meters(vec3(surface.half_extents.x, surface.height, surface.half_extents.y));
    json!({
        "halfX": size.x,
        "surfaceY": size.y,
        "halfZ": size.z,
        "corner": surface.corner_radius / METERS_PER_FOOT,
        "color": format_hex_color(surface.color),
    })
}

fn get_object_id(object: &Value) -> &str {
    object["id"].as_str().unwrap_or_default()
}

fn list_objects(layer: &Value) -> &[Value] {
    layer["objects"].as_array().map_or(&[], Vec::as_slice)
}

/// Appends `element` to the array at `key`, which is created if it is missing.
fn append_element(object: &mut Value, key: &str, element: Value) {
    match object[key].as_array_mut() {
        Some(elements) => elements.push(element),
        None => object[key] = json!([element]),
    }
}

/// The entities of one game, by name and by id.
struct EntityIndex<'a> {
    by_name: BTreeMap<&'a str, &'a Entity>,
    names: BTreeMap<EntityId, &'a str>,
}

impl<'a> EntityIndex<'a> {
    fn new(game: &'a Game) -> Self {
        Self {
            by_name: game.entities().map(|entity| (&*entity.name, entity)).collect(),
            names: game.entities().map(|entity| (entity.id, &*entity.name)).collect(),
        }
    }

    fn find_parent_name(&self, entity: &Entity) -> Option<&'a str> {
        self.names.get(&entity.parent?).copied()
    }
}

/// Applies the differences between two games to the JSON of a scene file.
struct SceneWriter<'a> {
    original: EntityIndex<'a>,
    edited: EntityIndex<'a>,
    objects: ObjectWriter<'a>,
    /// The names of the edited entities that have no object yet.
    unwritten_names: BTreeSet<&'a str>,
}

impl SceneWriter<'_> {
    fn is_removed(&self, name: &str) -> bool {
        self.original.by_name.contains_key(name) && !self.edited.by_name.contains_key(name)
    }

    fn is_unchanged(&mut self, entity: &Entity) -> bool {
        let Some(original) = self.original.by_name.get(&*entity.name) else { return false };
        let offset = entity.pose.position - original.pose.position;
        let get_state = |entity: &Entity| (entity.data.face_down, entity.data.counter, entity.locked, entity.tapped);
        offset.xz().length() < HORIZONTAL_TOLERANCE
            && offset.y.abs() < VERTICAL_TOLERANCE
            && entity.pose.rotation.angle_between(original.pose.rotation) < ANGLE_TOLERANCE
            && get_state(entity) == get_state(original)
            && self.edited.find_parent_name(entity) == self.original.find_parent_name(original)
            && self.objects.has_same_contents(&original.data, &entity.data)
    }

    /// Updates `object` if it describes an entity that has not been written. Returns whether it did.
    fn write_object(&mut self, object: &mut Value) -> bool {
        let Some(name) = self.unwritten_names.take(get_object_id(object)) else { return false };
        let entity = self.edited.by_name[name];
        let parent_name = self.edited.find_parent_name(entity);
        match self.original.by_name.get(name).copied() {
            Some(original) if original.kind() == entity.kind() => {
                self.objects.update_object(object, entity, original, parent_name);
            }
            _ => *object = self.objects.create_object(entity, None, parent_name),
        }
        true
    }

    /// Updates and removes the objects of `layer`, which is the scene or a delta.
    fn write_layer(&mut self, layer: &mut Value) {
        if let Some(objects) = layer.get_mut("objects").and_then(Value::as_array_mut) {
            objects.retain(|object| !self.is_removed(get_object_id(object)));
            for object in objects.iter_mut().rev() {
                self.write_object(object);
            }
        }
    }

    /// Adds an object to `layer` for each entity that has none.
    fn add_new_objects(&mut self, layer: &mut Value, game: &Game) {
        for entity in game.entities().filter(|entity| self.unwritten_names.contains(&*entity.name)) {
            let original = self.original.by_name.get(&*entity.name).copied();
            let object = self.objects.create_object(entity, original, self.edited.find_parent_name(entity));
            append_element(layer, "objects", object);
        }
    }

    /// Writes `delta` and the deltas nested in it, which take precedence. Collects the ids that they remove.
    fn write_delta_layers(&mut self, delta: &mut Value, removed_ids: &mut BTreeSet<String>) {
        if let Some(nested) = delta.get_mut("scene").filter(|nested| nested.is_object()) {
            self.write_delta_layers(nested, removed_ids);
        }
        for key in REMOVAL_KEYS {
            if let Some(ids) = delta.get_mut(key).and_then(Value::as_array_mut) {
                // A piece that was made in play may have been given the name of an object that the variant removes.
                ids.retain(|id| id.as_str().is_none_or(|id| !self.edited.by_name.contains_key(id)));
                removed_ids.extend(ids.iter().filter_map(Value::as_str).map(String::from));
            }
        }
        self.write_layer(delta);
    }

    fn write_variant(&mut self, scene: &mut Value, variant: &str, game: &Game) {
        let shared_objects = list_objects(scene).to_vec();
        let delta = &mut scene["variants"]["deltas"][variant];
        let own_ids: BTreeSet<String> = list_objects(delta).iter().map(|object| get_object_id(object).into()).collect();
        let shared_ids: BTreeSet<&str> = shared_objects.iter().map(get_object_id).collect();
        let mut removed_ids = BTreeSet::new();
        self.write_delta_layers(delta, &mut removed_ids);
        let removal_key = REMOVAL_KEYS.into_iter().find(|key| delta.get(key).is_some()).unwrap_or(REMOVAL_KEYS[0]);
        for name in self.original.by_name.keys().filter(|name| self.is_removed(name) && !removed_ids.contains(**name)) {
            if shared_ids.contains(name) || !own_ids.contains(*name) {
                append_element(delta, removal_key, json!(name));
            }
        }
        for shared in &shared_objects {
            let mut object = shared.clone();
            let name = get_object_id(shared);
            if self.edited.by_name.get(name).copied().is_some_and(|entity| self.is_unchanged(entity)) {
                self.unwritten_names.remove(name);
            } else if self.write_object(&mut object) {
                append_element(delta, "objects", object);
            }
        }
        self.add_new_objects(delta, game);
        if delta.is_null() {
            *delta = json!({});
        }
    }
}

/// Returns the card lists, images and models that the pieces of `game` are made from, by their normalized paths.
fn collect_source_paths(game: &Game) -> BTreeMap<String, &str> {
    let keys = SourceType::ALL.map(SourceType::metadata_key);
    let values = game.entities().flat_map(|entity| keys.map(|key| entity.data.definition.metadata.get(key)));
    values.filter_map(|path| path?.as_str()).map(|path| (normalize_path(path), path)).collect()
}

/// Lists in `unplaced` the sources that the edit left unused, so that they are not placed again.
fn write_unplaced_paths(scene: &mut Value, original: &Game, edited: &Game) {
    let used_paths = collect_source_paths(edited);
    for (normalized, path) in collect_source_paths(original) {
        let is_listed = scene["unplaced"].as_array().is_some_and(|paths| paths.contains(&json!(path)));
        if !used_paths.contains_key(&normalized) && !is_listed && SourceType::is_in_placed_directory(&normalized) {
            append_element(scene, "unplaced", json!(path));
        }
    }
}

/// Lists the card id or else the kind of `piece` and of everything in it, in any order.
fn list_piece_ids(piece: &PieceData) -> Vec<Arc<str>> {
    let mut ids = Vec::new();
    let mut pending = vec![piece];
    while let Some(piece) = pending.pop() {
        let kind = piece.definition.appearance.kind;
        ids.push(piece.card.as_ref().map_or_else(|| kind.name().into(), |card| card.id.clone()));
        pending.extend(piece.contents.iter().chain(piece.infinite_items.iter()));
    }
    ids.sort_unstable();
    ids
}

/// Returns the first entity of `edited` that `reopened` lacks, or has with other contents. A container that the edit
/// left alone is not compared, as its source may have changed since.
fn find_lost_entity<'a>(original: &Game, edited: &'a Game, reopened: &Game) -> Option<&'a Entity> {
    let indices = [original, reopened].map(EntityIndex::new);
    edited.entities().find(|entity| {
        let ids = list_piece_ids(&entity.data);
        let has_same_ids = |index: &EntityIndex| {
            index.by_name.get(&*entity.name).is_some_and(|other| list_piece_ids(&other.data) == ids)
        };
        !indices[1].by_name.contains_key(&*entity.name) || !indices.iter().any(has_same_ids)
    })
}

/// Returns the text of `pack`'s scene file, with the changes that lead from `original` to `edited`. Fails if that text
/// would not open with every piece of `edited`.
pub(crate) fn serialize_scene(pack: &mut Pack, original: &Game, edited: &Game) -> Result<String, PackError> {
    let files = pack.files().cloned().ok_or_else(|| PackError::new(&pack.scene_path, "it has no pack"))?;
    let mut scene: Value =
        if files.has_file(&pack.scene_path) { files.read_json(&pack.scene_path)? } else { json!({}) };
    if scene["objects"].is_null() && files.directory().is_none() {
        scene["table"] = serialize_table(&edited.scene().surface);
    }
    let objects = scene.get_mut("objects").and_then(Value::as_array_mut).into_iter().flatten();
    for (object, name) in
        objects.filter(|object| object.is_object() && get_object_id(object).is_empty()).zip(&pack.generated_names)
    {
        object["id"] = json!(name);
    }
    let variant = edited.script_set.variant.as_deref();
    let delta = variant.map_or(&Value::Null, |id| &scene["variants"]["deltas"][id]);
    let edited_variant = variant.filter(|id| scene["variants"]["base"] != *id || delta.is_object());

    let mut objects = ObjectWriter::new(&mut pack.asset_loader);
    for object in [&scene, delta].into_iter().flat_map(list_objects) {
        objects.add_templates(object);
    }
    let mut writer = SceneWriter {
        original: EntityIndex::new(original),
        edited: EntityIndex::new(edited),
        objects,
        unwritten_names: edited.entities().map(|entity| &*entity.name).collect(),
    };
    if let Some(variant) = edited_variant {
        writer.write_variant(&mut scene, variant, edited);
    } else {
        writer.write_layer(&mut scene);
        writer.add_new_objects(&mut scene, edited);
        write_unplaced_paths(&mut scene, original, edited);
    }

    let text = format!("{scene:#}\n");
    let reopened = import_scene_text(files, &text, variant)?;
    match find_lost_entity(original, edited, &reopened.game) {
        Some(entity) => {
            Err(PackError::new(&pack.scene_path, format!("the object {:?} cannot be written", entity.name)))
        }
        None => Ok(text),
    }
}
