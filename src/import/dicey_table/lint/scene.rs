//! The checks of a scene file as a whole: its variant, zones, snap points, table, room, materials and referenced packs.

use super::keys::{EDITOR_KEYS, MATERIAL, SCENE_KEYS, VARIANT_KEYS, ZONE};
use super::linter::{Linter, is_set, join_field, list_elements, quote_value};
use crate::import::dicey_table::environment::{ROOM_MOUNT_PREFIX, TABLE_MOUNT_PREFIX, describe_missing_pack};
use crate::import::dicey_table::manifest::MANIFEST_FILE_NAME;
use crate::import::dicey_table::materials::{compute_material_id, prefix_mount_path};
use crate::import::dicey_table::schema::{Manifest, REMOVAL_KEYS, SceneFile};
use crate::import::dicey_table::snap_points::{collect_listed_positions, count_listed_cells};
use crate::table::{METERS_PER_FOOT, RoomLighting};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

/// In feet.
const TABLE_SIZE_TOLERANCE: f32 = 0.001;
/// The keys of a game's scene that its room pack replaces, and that are all that a room pack contributes.
const ROOM_KEYS: [&str; 3] = ["environment", "room", "roomPack"];

/// The fields of a scene file that are in effect in one variant.
#[derive(Default)]
struct ActiveFields<'a> {
    /// The field and the JSON of each object.
    objects: Vec<(String, &'a Value)>,
    /// The field of the object that has each of [`VARIANT_KEYS`], and that object.
    owners: BTreeMap<&'static str, (String, &'a Value)>,
}

impl<'a> ActiveFields<'a> {
    /// Adds the objects and the keys of `layer`, which replace those with the same id or name.
    fn add_layer(&mut self, field: &str, layer: &'a Value) {
        let ids: HashSet<_> = list_elements(field, layer, "objects").map(|(_, object)| object["id"].as_str()).collect();
        self.objects.retain(|(_, object)| !ids.contains(&object["id"].as_str()));
        self.objects.extend(list_elements(field, layer, "objects"));
        for (key, _) in VARIANT_KEYS.iter().filter(|(key, _)| !layer[*key].is_null()) {
            self.owners.insert(key, (field.into(), layer));
        }
    }

    fn list_elements(&self, key: &str) -> Vec<(String, &'a Value)> {
        self.owners.get(key).map_or(Vec::new(), |(field, owner)| list_elements(field, owner, key).collect())
    }
}

impl Linter {
    pub(super) fn check_scene(&mut self, json: &Value, manifest: &Manifest, scene_file: &SceneFile) {
        let mut active = ActiveFields::default();
        active.add_layer("", json);
        if let Some(variant) = self.game.script_set.variant.clone() {
            let delta = &json["variants"]["deltas"][&variant];
            self.check_delta(&format!("variants.deltas.{variant}"), delta, manifest.auto_place, &mut active);
            let is_listed = manifest.variants.is_empty() || manifest.variants.iter().any(|info| info.id == variant);
            if !is_listed && delta.is_null() {
                self.report("variants.base", format!("neither the manifest nor deltas has {}", quote_value(variant)));
            }
        }
        let has_room_pack = self.files.has_file(&format!("{ROOM_MOUNT_PREFIX}{MANIFEST_FILE_NAME}"));
        for (key, value) in json.as_object().into_iter().flatten() {
            let is_replaced = has_room_pack && key != "environment" && ROOM_KEYS.contains(&&**key);
            if !is_replaced && !VARIANT_KEYS.iter().any(|(name, _)| name == key) {
                self.check_key(key, key, value, SCENE_KEYS, false);
            }
        }
        for (key, (field, owner)) in &active.owners {
            self.check_key(&join_field(field, key), key, &owner[*key], VARIANT_KEYS, false);
        }
        for (field, object) in &active.objects {
            self.check_table_object(field, object);
        }
        self.check_unique("id", list_elements("", json, "scripts"), "only the first script with it runs");
        self.check_unique("seat", active.list_elements("seatZones"), "only its first label is used");
        self.check_snap_grids(&active, scene_file);
        self.check_table_size(scene_file);
        if !has_room_pack {
            self.check_room(json);
        }
        self.check_materials(json);
        self.check_pack_references(scene_file);
    }

    /// Checks the keys of a variant's `delta`, and applies it to `active`.
    fn check_delta<'a>(&mut self, field: &str, delta: &'a Value, is_auto_placed: bool, active: &mut ActiveFields<'a>) {
        let Some(fields) = delta.as_object() else { return };
        for (key, value) in fields {
            let mut known_keys =
                VARIANT_KEYS.iter().map(|(name, _)| *name).chain(REMOVAL_KEYS).chain(["objects", "scene"]);
            if !value.is_null()
                && !known_keys.any(|name| name == key)
                && !EDITOR_KEYS.split(' ').any(|name| name == key)
            {
                self.report_key(field, key, "a variant cannot change this key, so it is ignored");
            }
        }
        self.check_unique("id", list_elements(field, delta, "objects"), "only the last object with it is used");
        active.add_layer(field, delta);
        let ids: HashSet<_> = active.objects.iter().map(|(_, object)| object["id"].as_str()).collect();
        let mut removed_ids = HashSet::new();
        for (field, id) in REMOVAL_KEYS.iter().flat_map(|key| list_elements(field, delta, key)) {
            removed_ids.insert(id.as_str());
            let is_placed_source = is_auto_placed && id.as_str().is_some_and(|id| self.has_placeable_source(id));
            if !ids.contains(&id.as_str()) && !is_placed_source {
                self.report(&field, format!("there is no object with the id {} to remove", quote_value(id)));
            }
        }
        active.objects.retain(|(_, object)| !removed_ids.contains(&object["id"].as_str()));
        self.check_delta(&join_field(field, "scene"), &delta["scene"], is_auto_placed, active);
    }

    /// Reports each of `elements` whose `key` repeats that of an earlier one.
    pub(super) fn check_unique<'a>(
        &mut self,
        key: &str,
        elements: impl IntoIterator<Item = (String, &'a Value)>,
        consequence: &str,
    ) {
        let mut values = HashSet::new();
        for (field, element) in elements {
            if !values.insert(element[key].as_str().unwrap_or_default()) {
                self.report_key(&field, key, format!("{} is repeated, and {consequence}", quote_value(&element[key])));
            }
        }
    }

    pub(super) fn check_seat_zone(&mut self, field: &str, json: &Value) {
        self.check_zone(field, json, json["type"] != "area");
    }

    pub(super) fn check_table_zone(&mut self, field: &str, json: &Value) {
        self.check_zone(field, json, false);
        if json["type"] == "hand" {
            self.report_key(field, "type", "\"hand\" is replaced by \"area\", as a hand needs a seat");
        }
    }

    fn check_zone(&mut self, field: &str, json: &Value, is_hand: bool) {
        self.check_value(field, json, ZONE);
        if !is_set(&json["size"]["x"]) || !is_set(&json["size"]["z"]) {
            self.report_key(field, "size", "x or z is missing or zero, so the zone contains nothing");
        }
        let (keys, kind): (&[&str], _) =
            if is_hand { (&["arrange"], "a hand") } else { (&["maxItems", "hideFromOthers"], "an area") };
        for key in keys.iter().filter(|key| is_set(&json[**key]) && json[**key] != "none") {
            self.report_key(field, key, format!("it is ignored, as it does not apply to {kind}"));
        }
    }

    fn check_snap_grids(&mut self, active: &ActiveFields, scene_file: &SceneFile) {
        let listed_positions = collect_listed_positions(scene_file);
        for ((field, _), grid) in active.list_elements("snapPointGrids").iter().zip(&scene_file.snap_point_grids) {
            let cell_count = usize::from(grid.rows) * usize::from(grid.cols);
            let listed_count = count_listed_cells(grid, &listed_positions);
            if cell_count == 0 {
                self.report(field, "rows or cols is missing or zero, so the grid has no points");
            } else if (1..cell_count).contains(&listed_count) {
                let message =
                    format!("snapPoints has {listed_count} of its {cell_count} points, so the others are skipped");
                self.report(field, message);
            }
        }
    }

    fn check_table_size(&mut self, scene_file: &SceneFile) {
        let Some(table) = scene_file.table else { return };
        let surface = self.game.scene().surface;
        for (key, authored, meters, reason) in [
            ("halfX", Some(table.half_x), surface.half_extents.x, "to hold the pieces and zones"),
            ("halfZ", Some(table.half_z), surface.half_extents.y, "to hold the pieces and zones"),
            ("corner", table.corner, surface.corner_radius, "to fit the table"),
        ] {
            let actual = meters / METERS_PER_FOOT;
            if let Some(authored) = authored.filter(|authored| (authored - actual).abs() > TABLE_SIZE_TOLERANCE) {
                self.report_key("table", key, format!("{authored} is replaced by {actual:.3}, {reason}"));
            }
        }
    }

    /// Checks the scene that the room comes from.
    fn check_room(&mut self, json: &Value) {
        if is_set(&json["environment"]["skyboxAssetId"]) && self.game.scene().environment.room_props.is_empty() {
            self.report("environment.skyboxAssetId", "it is ignored, as Baize's own room has no sky");
        }
        let light_count = json["room"]["lights"].as_array().map_or(0, Vec::len);
        let has_sun = list_elements("room", &json["room"], "lights").any(|(_, light)| light["type"] == "directional");
        let max_count = RoomLighting::MAX_LOCAL_LIGHTS + usize::from(has_sun);
        if light_count > max_count {
            self.report("room.lights", format!("only {max_count} of its {light_count} lights are used"));
        }
        for (field, placement) in list_elements("roomPack", &json["roomPack"], "decor") {
            if !is_set(&placement["modelPath"]) && !is_set(&placement["model"]) {
                self.report_key(&field, "modelPath", "it is missing, so the prop is skipped");
            }
        }
    }

    /// Checks the materials that the fields which have been checked refer to.
    fn check_materials(&mut self, json: &Value) {
        self.check_unique("id", list_elements("", json, "materials"), "only the last material with it is used");
        for (field, material) in list_elements("", json, "materials") {
            let id = compute_material_id(self.mount_prefix, material["id"].as_str().unwrap_or_default());
            if !self.used_materials.contains(&id) {
                self.locate_missing_maps(&join_field(&field, "props"), &material["props"]);
                continue;
            }
            self.check_value(&field, material, MATERIAL);
        }
    }

    /// Gives a field to the warnings about a material's missing images, which are loaded even if nothing uses it.
    fn locate_missing_maps(&mut self, field: &str, props: &Value) {
        for (key, value) in props.as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("Map")) {
            let path = prefix_mount_path(self.mount_prefix, value.as_str().unwrap_or_default());
            if self.files.check_exists(&path).is_err_and(|error| self.loader.warnings.contains(&error.to_string())) {
                self.check_file_path(&join_field(field, key), value);
            }
        }
    }

    fn check_pack_references(&mut self, scene_file: &SceneFile) {
        let table_keys: &[&str] =
            if scene_file.seat_zones.is_empty() { &["tablePack", "seatZones"] } else { &["tablePack"] };
        for (role, mount_prefix, keys) in
            [("table", TABLE_MOUNT_PREFIX, table_keys), ("room", ROOM_MOUNT_PREFIX, &ROOM_KEYS[..])]
        {
            let mut is_resolved = false;
            for (index, reference) in scene_file.pack_refs.iter().enumerate().filter(|(_, pack)| pack.role == role) {
                let field = format!("packRefs[{index}].packId");
                let id = &reference.pack_id;
                if id.starts_with("diceytable.") {
                    self.report(
                        &field,
                        format!("stand-in used for {}, which is Dicey Table's own {role}", quote_value(id)),
                    );
                } else if std::mem::replace(&mut is_resolved, true) {
                    self.report(&field, format!("{} is ignored, as a game has one {role}", quote_value(id)));
                } else if !self.check_referenced_pack(mount_prefix, keys) {
                    self.report(&field, format!("stand-in used for {}", describe_missing_pack(role, id)));
                }
            }
        }
    }

    /// Checks `keys` of the scene of the pack at `mount_prefix`. Returns false if no pack is mounted there.
    fn check_referenced_pack(&mut self, mount_prefix: &'static str, keys: &[&str]) -> bool {
        let Ok(manifest) = self.files.read_json::<Manifest>(&format!("{mount_prefix}{MANIFEST_FILE_NAME}")) else {
            return false;
        };
        self.mount_prefix = mount_prefix;
        self.check_file(&manifest.make_scene_path(mount_prefix), |linter, json| {
            for key in keys {
                let rules = if *key == "seatZones" { VARIANT_KEYS } else { SCENE_KEYS };
                linter.check_key(key, key, &json[*key], rules, false);
            }
            if is_set(&json["objects"]) {
                linter.report("objects", "they are ignored, as only the game's own objects are placed");
            }
            if mount_prefix == ROOM_MOUNT_PREFIX {
                linter.check_room(json);
            }
            linter.check_materials(json);
        });
        self.mount_prefix = "";
        true
    }
}
