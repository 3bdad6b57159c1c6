//! The top level of a scene file, and its variants.

use super::values::deserialize_or_default;
use super::{
    EnvironmentSettings, NamedMaterial, RoomPack, RoomSettings, SceneObject, SeatZones, SnapGrid, SnapPointEntry,
    SurfaceSettings, TablePack, ZoneEntry,
};
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SceneFile {
    pub schema_version: Value,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub environment: EnvironmentSettings,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub room: RoomSettings,
    pub room_pack: Option<RoomPack>,
    /// An extension of Baize's: the size and color of the built-in table.
    pub table: Option<SurfaceSettings>,
    /// An extension of Baize's: the paths that are excluded from automatic placement.
    pub unplaced: Vec<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub objects: Vec<SceneObject>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub materials: Vec<NamedMaterial>,
    /// The sampling options of the materials' images.
    pub textures: Value,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub pack_refs: Vec<PackRef>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub seat_zones: Vec<SeatZones>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub table_zones: Vec<ZoneEntry>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub snap_points: Vec<SnapPointEntry>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub snap_point_grids: Vec<SnapGrid>,
    pub table_pack: Option<TablePack>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub scripts: Vec<ScriptEntry>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub scene_script_ids: Vec<String>,
    pub scene_script_vars: Value,
    pub ui_layouts: Value,
    /// The ids of the `ui_layouts` that are shown.
    pub ui_layout_ids: Value,
    pub variants: Option<SceneVariants>,
    /// The ids that the applied variant removes, which includes objects that would be placed automatically.
    #[serde(skip)]
    pub removed_ids: HashSet<String>,
    #[serde(skip)]
    pub removed_objects: Vec<SceneObject>,
}

/// A reference to another pack, whose `role` is `table` or `room`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PackRef {
    pub pack_id: String,
    pub role: String,
}

#[derive(Deserialize)]
pub(crate) struct ScriptEntry {
    pub id: String,
    pub name: Option<String>,
    pub compiled: Option<String>,
    /// The path of a TypeScript or JavaScript file, which is used if `compiled` is absent or empty.
    pub path: Option<String>,
}

/// The id of the default variant (`base`), and the changes that each variant makes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SceneVariants {
    pub base: Option<String>,
    pub deltas: BTreeMap<String, VariantDelta>,
}

/// The spellings of [`VariantDelta::removed_object_ids`]. Dicey Table's editor writes the first.
pub(crate) const REMOVAL_KEYS: [&str; 4] = ["removed", "removedObjectIds", "removedObjects", "removeObjectIds"];

/// Changes to a scene. `objects` replace or add by id, and each other field replaces the scene's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct VariantDelta {
    #[serde(deserialize_with = "deserialize_or_default")]
    objects: Vec<SceneObject>,
    #[serde(alias = "removedObjects", alias = "removeObjectIds", alias = "removed")]
    removed_object_ids: Option<Vec<String>>,
    scene: Option<Box<VariantDelta>>,
    scene_script_ids: Option<Vec<String>>,
    scene_script_vars: Option<Value>,
    ui_layouts: Option<Value>,
    ui_layout_ids: Option<Value>,
    snap_points: Option<Vec<SnapPointEntry>>,
    snap_point_grids: Option<Vec<SnapGrid>>,
    seat_zones: Option<Vec<SeatZones>>,
    table_zones: Option<Vec<ZoneEntry>>,
}

fn replace_if_some<T>(target: &mut T, replacement: Option<T>) {
    if let Some(replacement) = replacement {
        *target = replacement;
    }
}

impl VariantDelta {
    pub(crate) fn apply(self, scene_file: &mut SceneFile) {
        let mut objects_by_id: BTreeMap<String, (usize, SceneObject)> =
            self.objects.into_iter().enumerate().map(|(index, object)| (object.id.clone(), (index, object))).collect();
        for object in &mut scene_file.objects {
            if let Some((_, replacement)) = objects_by_id.remove(&object.id) {
                *object = replacement;
            }
        }
        let added_by_index: BTreeMap<usize, SceneObject> = objects_by_id.into_values().collect();
        scene_file.objects.extend(added_by_index.into_values());
        let removed_ids: HashSet<String> = self.removed_object_ids.into_iter().flatten().collect();
        scene_file.removed_objects.extend(scene_file.objects.extract_if(.., |object| removed_ids.contains(&object.id)));
        scene_file.removed_ids.extend(removed_ids);
        replace_if_some(&mut scene_file.scene_script_ids, self.scene_script_ids);
        replace_if_some(&mut scene_file.scene_script_vars, self.scene_script_vars);
        replace_if_some(&mut scene_file.ui_layouts, self.ui_layouts);
        replace_if_some(&mut scene_file.ui_layout_ids, self.ui_layout_ids);
        replace_if_some(&mut scene_file.snap_points, self.snap_points);
        replace_if_some(&mut scene_file.snap_point_grids, self.snap_point_grids);
        replace_if_some(&mut scene_file.seat_zones, self.seat_zones);
        replace_if_some(&mut scene_file.table_zones, self.table_zones);
        if let Some(nested_delta) = self.scene {
            nested_delta.apply(scene_file);
        }
    }
}
