//! Builds the [`SceneEnvironment`]: the table's model and the room, from the game's own pack or those it refers to.
//!
//! [`mount_referenced_packs`] finds the table and room packs first, and [`build_environment`] then converts them.

use super::error::SceneError;
use super::lighting::{build_room_lighting, build_table_lighting, is_default_lighting};
use super::manifest::MANIFEST_FILE_NAME;
use super::materials::{compute_material_id, load_materials, prefix_mount_path, resolve_material_slots};
use super::models::get_or_load_model;
use super::pack_dice::load_pack_dice;
use super::pack_references::{PLATFORM_PACK_PREFIX, find_pack};
use super::schema::{
    Manifest, ModelAssembly, ModelPlacement, RoomSettings, SceneFile, SeatZones, TablePack, WallMaterial,
};
use crate::pack::presets::builtin_asset_id;
use crate::pack::{AssetLoader, AssetSource, parse_hex_color};
use crate::table::{
    AssetId, AssetUsage, Color, Footprint, Lighting, METERS_PER_FOOT, MaterialSlot, Pose, Prop, RenderMaterial,
    SceneEnvironment, sanitize_line,
};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};
use std::collections::BTreeMap;
use std::f32::consts::{FRAC_PI_2, PI};
use std::path::PathBuf;

pub(super) const TABLE_MOUNT_PREFIX: &str = "@table/";
pub(super) const ROOM_MOUNT_PREFIX: &str = "@room/";
/// The height of the built-in table's surface in a pack's room, whose floor is lowered to the player's real floor.
const BUILTIN_SURFACE_HEIGHT_FEET: f32 = 1.5;
const TABLE_HEIGHT_TOLERANCE_METERS: f32 = 0.05;
/// The least diameter of the sky.
const SKY_SIZE_METERS: f32 = 600.0;
/// Leaves room in [`SceneEnvironment::MAX_PROPS`] for the room's six sides, the ground and the sky.
const MAX_DECOR_PROPS: usize = 5000;
/// The indices of the floor and the ceiling in [`list_room_sides`].
const FLOOR_INDEX: usize = 0;
const CEILING_INDEX: usize = 1;

/// The scene files of the packs that a game refers to.
pub(super) struct ReferencedPacks {
    pub table: Option<SceneFile>,
    room: Option<SceneFile>,
}

/// Mounts in `files` the table and room packs that `scene_file` refers to, searching `search_directories` in order.
/// Adds a message to `warnings` for each that is missing or invalid.
pub(super) fn mount_referenced_packs(
    files: &mut AssetSource,
    scene_file: &SceneFile,
    search_directories: &[PathBuf],
    warnings: &mut Vec<String>,
) -> ReferencedPacks {
    let mut mount_pack = |role: &str, mount_prefix: &'static str| {
        let mut references = scene_file.pack_refs.iter();
        let id = &references.find(|pack| pack.role == role && !pack.pack_id.starts_with(PLATFORM_PACK_PREFIX))?.pack_id;
        let manifest_path = format!("{mount_prefix}{MANIFEST_FILE_NAME}");
        // After a host migration, the game's pack already contains the referenced packs' files.
        if !files.has_file(&manifest_path) {
            let Some((_, pack)) = find_pack(id, role, search_directories) else {
                warnings.push(describe_missing_pack(role, id));
                return None;
            };
            files.mount(mount_prefix, pack);
        }
        files
            .read_json(&manifest_path)
            .and_then(|manifest: Manifest| manifest.load_scene_file(files, mount_prefix))
            .inspect_err(|error| warnings.push(format!("the {role} pack {id}: {error}")))
            .ok()
    };
    ReferencedPacks { table: mount_pack("table", TABLE_MOUNT_PREFIX), room: mount_pack("room", ROOM_MOUNT_PREFIX) }
}

pub(super) fn describe_missing_pack(role: &str, id: &str) -> String {
    format!("the {role} pack {id}: it is not in the library")
}

/// The accumulated transform of a model's placement.
#[derive(Clone, Copy)]
struct Transform {
    pose: Pose,
    scale: Vec3,
}

impl Transform {
    const IDENTITY: Self = Self { pose: Pose::IDENTITY, scale: Vec3::ONE };

    fn compose(self, placement: &ModelPlacement) -> Self {
        let rotation = placement.rotation.to_rotation() * Quat::from_rotation_y(placement.yaw.to_radians());
        Self {
            pose: self.pose * Pose::new(placement.position.to_meters() * self.scale, rotation),
            scale: placement.scale.map_or(Vec3::ONE, |scale| scale.to_vec3().abs()) * self.scale,
        }
    }
}

/// Places the origin of the model's file at `placement`. Returns `None` if the model cannot be loaded, or if
/// `placement` refers to an assembly.
fn build_prop(
    placement: &ModelPlacement,
    parent: Transform,
    mount_prefix: &str,
    loader: &mut AssetLoader,
) -> Option<Prop> {
    let path = prefix_mount_path(mount_prefix, &placement.model_path);
    if path.ends_with(".json") {
        return None;
    }
    let model = get_or_load_model(&path, loader)?;
    let Transform { pose, scale } = parent.compose(placement);
    let material_slots = [&placement.material_slots, &model.meta.material_slots]
        .map(|slots| resolve_material_slots(slots, None, mount_prefix, loader))
        .concat();
    Some(Prop {
        model: model.info.id,
        pose: pose * Pose::from_position(model.info.center * scale * METERS_PER_FOOT),
        size: (model.info.size * scale * METERS_PER_FOOT).max(Vec3::splat(1e-4)),
        material_slots,
    })
}

/// As [`build_prop`] if that puts the model under the playing surface, with its base on the floor or its top at the
/// surface. Otherwise the placement is that of the center of the model's base.
fn build_table_prop(table: &TablePack, mount_prefix: &str, loader: &mut AssetLoader) -> Option<Prop> {
    let placement = table.model.as_ref()?;
    let mut prop = build_prop(placement, Transform::IDENTITY, mount_prefix, loader)?;
    let top = prop.compute_top_height();
    let base = 2.0 * prop.pose.position.y - top;
    let gaps = [base - SceneEnvironment::FLOOR_HEIGHT_METERS, top - table.surface.surface_y * METERS_PER_FOOT];
    let is_aligned = gaps.iter().any(|gap| gap.abs() < TABLE_HEIGHT_TOLERANCE_METERS);
    if !is_aligned || !Footprint::from_pose(prop.pose, prop.size).contains(Vec2::ZERO) {
        prop.pose = Transform::IDENTITY.compose(placement).pose * Pose::from_position(Vec3::Y * prop.size.y / 2.0);
    }
    Some(prop)
}

/// Returns a prop for each model of `decor`, and for each part of its assemblies. Assemblies do not nest.
fn build_decor_props(
    decor: &[ModelPlacement],
    mount_prefix: &str,
    loader: &mut AssetLoader,
) -> Result<Vec<Prop>, SceneError> {
    let mut props = Vec::new();
    let mut placement_count = 0;
    for placement in decor {
        let path = prefix_mount_path(mount_prefix, &placement.model_path);
        let assembly: Option<ModelAssembly> =
            path.ends_with(".json").then(|| loader.read_json(&path).unwrap_or_default());
        let (parts, transform) = match &assembly {
            Some(assembly) => (&assembly.parts[..], Transform::IDENTITY.compose(placement)),
            None => (std::slice::from_ref(placement), Transform::IDENTITY),
        };
        placement_count += parts.len().max(1);
        if placement_count > MAX_DECOR_PROPS {
            return Err(SceneError::TooManyProps { max: MAX_DECOR_PROPS });
        }
        for part in parts {
            let Some(mut prop) = build_prop(part, transform, mount_prefix, loader) else { continue };
            if assembly.is_some() {
                prop.material_slots
                    .splice(..0, resolve_material_slots(&placement.material_slots, None, mount_prefix, loader));
            }
            props.push(prop);
        }
    }
    Ok(props)
}

fn create_builtin_prop(
    model: &str,
    pose: Pose,
    size: Vec3,
    material: RenderMaterial,
    loader: &mut AssetLoader,
) -> Prop {
    let id = AssetId::from_name("room:").with_suffix(&loader.materials.len().to_le_bytes());
    loader.materials.insert(id, material);
    Prop { model: builtin_asset_id(model), pose, size, material_slots: vec![MaterialSlot { part: None, material: id }] }
}

/// Returns the floor, the ceiling, and the walls counter-clockwise from -Z.
fn list_room_sides(room: &RoomSettings) -> [WallMaterial; 6] {
    let [north, west, south, east] = ["north", "west", "south", "east"]
        .map(|id| room.walls.iter().find(|wall| wall.id == id).map(|wall| wall.material.clone()).unwrap_or_default());
    [room.floor.clone(), room.ceiling.clone(), north, west, south, east]
}

/// Returns a pose `height` meters above the floor, rotated by `pitch` radians about X.
fn make_pose_above_floor(height: f32, pitch: f32) -> Pose {
    Pose::new(Vec3::Y * (SceneEnvironment::FLOOR_HEIGHT_METERS + height), Quat::from_rotation_x(pitch))
}

/// The dimensions of a square room, in meters.
#[derive(Clone, Copy)]
struct RoomSize {
    half_width: f32,
    height: f32,
}

impl RoomSize {
    /// The format has no room size, so the room is made large enough to enclose `props`.
    fn from_props(props: &[Prop]) -> Self {
        let extents = props
            .iter()
            .map(|prop| prop.pose.position.abs() + prop.pose.aabb_half_extents(prop.size))
            .fold(vec3(3.4, 2.8, 3.4), Vec3::max);
        Self {
            half_width: extents.xz().max_element().min(SKY_SIZE_METERS / 4.0) + 0.02,
            height: extents.y.min(SKY_SIZE_METERS / 4.0) + 0.02 - SceneEnvironment::FLOOR_HEIGHT_METERS,
        }
    }

    /// `index` is an index into [`list_room_sides`].
    fn compute_side_pose(self, index: usize) -> Pose {
        match index {
            FLOOR_INDEX => make_pose_above_floor(-0.004, 0.0),
            CEILING_INDEX => make_pose_above_floor(self.height, PI),
            _ => {
                let yaw = Pose::new(Vec3::ZERO, Quat::from_rotation_y((index as f32 - 2.0) * FRAC_PI_2));
                yaw * Pose::from_position(Vec3::NEG_Z * self.half_width)
                    * make_pose_above_floor(self.height / 2.0, FRAC_PI_2)
            }
        }
    }
}

/// `index` is that of `side` in [`list_room_sides`].
fn build_side_prop(
    index: usize,
    side: &WallMaterial,
    room_size: RoomSize,
    mount_prefix: &str,
    loader: &mut AssetLoader,
) -> Prop {
    let RoomSize { half_width, height } = room_size;
    let length = if matches!(index, FLOOR_INDEX | CEILING_INDEX) { half_width * 2.0 } else { height };
    // `texture_asset_id` is the name of a material or the path of an image.
    let texture_name = side.texture_asset_id.as_deref().unwrap_or_default();
    let texture = match loader.materials.get(&compute_material_id(mount_prefix, texture_name)) {
        Some(material) => material.textures[0],
        None => loader.register_image(&prefix_mount_path(mount_prefix, texture_name), AssetUsage::ColorTexture),
    };
    let tint = side.color.as_deref().and_then(parse_hex_color);
    let default_color: Color = match index {
        _ if texture.is_some() => [255; 3],
        FLOOR_INDEX => [255; 3],
        CEILING_INDEX => [214, 208, 198],
        _ => [206, 196, 180],
    };
    let default_texture = builtin_asset_id(if index == FLOOR_INDEX && tint.is_none() { "planks" } else { "felt" });
    let tiling = if texture.is_some() { side.texture_tiling.unwrap_or(1.0).clamp(0.01, 1e3) } else { half_width };
    let material = RenderMaterial {
        color: Some(tint.unwrap_or(default_color)),
        textures: [Some(texture.unwrap_or(default_texture)), None, None],
        uv_transform: [0.0, 0.0, tiling, tiling * length / half_width / 2.0],
        ..RenderMaterial::default()
    };
    create_builtin_prop(
        "sheet",
        room_size.compute_side_pose(index),
        vec3(half_width * 2.0, 1.0, length),
        material,
        loader,
    )
}

/// Returns the decor, the sides, the ground and the sky, or nothing if the scene keeps Dicey Table's default room.
fn build_room_props(
    scene_file: &SceneFile,
    mount_prefix: &str,
    loader: &mut AssetLoader,
) -> Result<Vec<Prop>, SceneError> {
    let SceneFile { room, environment, room_pack, .. } = scene_file;
    let mut props = build_decor_props(room_pack.as_ref().map_or(&[], |pack| &pack.decor), mount_prefix, loader)?;
    let sky_texture = environment
        .skybox_asset_id
        .as_ref()
        .and_then(|path| loader.register_image(&prefix_mount_path(mount_prefix, path), AssetUsage::ColorTexture));
    let sides = list_room_sides(room);
    if props.is_empty() && sides.iter().all(WallMaterial::is_default) {
        return Ok(props);
    }
    let room_size = RoomSize::from_props(&props);
    // The sky is opaque, so it must enclose the decor.
    let sky_size = props
        .iter()
        .map(|prop| (prop.pose.position.length() * 2.0 + prop.size.length()) * 1.05)
        .fold(SKY_SIZE_METERS, f32::max);
    for (index, side) in sides.iter().enumerate().filter(|(_, side)| !side.hidden) {
        props.push(build_side_prop(index, side, room_size, mount_prefix, loader));
    }
    if let Some(exterior) = room.exterior.as_ref().filter(|exterior| exterior.ground == "plane") {
        let color = exterior.color.as_deref().and_then(parse_hex_color).unwrap_or([90, 97, 82]);
        let material = RenderMaterial { color: Some(color), ..RenderMaterial::default() };
        let width = (exterior.extent.unwrap_or(240.0) * METERS_PER_FOOT).clamp(1.0, SKY_SIZE_METERS);
        let pose = make_pose_above_floor(-0.02, 0.0);
        props.push(create_builtin_prop("sheet", pose, vec3(width, 1.0, width), material, loader));
    }
    let sky_material = RenderMaterial {
        textures: [Some(sky_texture.unwrap_or(builtin_asset_id("sky"))), None, None],
        color: Some([186; 3]),
        unlit: true,
        ..RenderMaterial::default()
    };
    let sky_pose = Pose::new(Vec3::ZERO, environment.skybox_rotation.to_rotation());
    props.push(create_builtin_prop("dome", sky_pose, Vec3::splat(sky_size), sky_material, loader));
    Ok(props)
}

fn read_seat_title(seat: &SeatZones) -> Option<String> {
    let title = sanitize_line(seat.title.as_str().or_else(|| seat.label.as_ref()?.text.as_str())?);
    (!title.is_empty()).then(|| title.chars().take(SceneEnvironment::MAX_SEAT_TITLE_CHARS).collect())
}

/// Takes the table and the room from `referenced_packs`, or from `game_scene` where it refers to none.
pub(super) fn build_environment(
    game_scene: &SceneFile,
    referenced_packs: &ReferencedPacks,
    loader: &mut AssetLoader,
) -> Result<SceneEnvironment, SceneError> {
    let ReferencedPacks { table, room } = referenced_packs;
    for (scene_file, mount_prefix) in [(table, TABLE_MOUNT_PREFIX), (room, ROOM_MOUNT_PREFIX)] {
        if let Some(scene_file) = scene_file {
            load_materials(scene_file, mount_prefix, loader);
        }
    }
    let (table_scene, table_prefix) = table.as_ref().map_or((game_scene, ""), |scene| (scene, TABLE_MOUNT_PREFIX));
    let (room_scene, room_prefix) = room.as_ref().map_or((game_scene, ""), |scene| (scene, ROOM_MOUNT_PREFIX));

    let table_prop = table_scene.table_pack.as_ref().and_then(|pack| build_table_prop(pack, table_prefix, loader));
    let room_props = build_room_props(room_scene, room_prefix, loader)?;
    let pack_surface = table_scene.table_pack.as_ref().filter(|_| table_prop.is_some()).map(|pack| pack.surface);
    let surface_height =
        pack_surface.map_or(BUILTIN_SURFACE_HEIGHT_FEET, |surface| surface.surface_y) * METERS_PER_FOOT;
    let room_lighting =
        build_room_lighting(&room_scene.room.lights, &room_scene.environment).filter(|_| !room_props.is_empty());
    let lighting = if room_props.is_empty() && is_default_lighting(&room_scene.room.lights) {
        Lighting::default()
    } else {
        build_table_lighting(&room_scene.room.lights, &room_scene.environment, surface_height)
    };
    let surface_texture_path = game_scene.environment.table_surface_texture_asset_id.as_ref();
    let surface_texture = surface_texture_path.and_then(|path| loader.register_image(path, AssetUsage::ColorTexture));
    Ok(SceneEnvironment {
        materials: loader.materials.iter().map(|(id, material)| (*id, *material)).collect(),
        table_prop,
        room_props,
        lighting,
        room_lighting,
        surface_texture,
        seat_styles: BTreeMap::new(),
        pack_dice: load_pack_dice(loader),
        seat_titles: game_scene
            .seat_zones
            .iter()
            .filter_map(|seat| Some((seat.seat, read_seat_title(seat)?)))
            .collect(),
    })
}
