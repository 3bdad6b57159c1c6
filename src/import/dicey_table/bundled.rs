//! The pieces that players can spawn, and the two bundled games that are built by code: `empty` and `sandbox`.
//!
//! Presets are converted as scene objects, so that they carry the metadata by which a scene file refers to them.

use super::scene_builder::{DEFAULT_FELT_COLOR, create_default_hand_zone, distribute_seats};
use super::schema::SceneObject;
use crate::pack::AssetLoader;
use crate::pack::presets::{CHESS_PIECE_NAMES, list_preset_names};
use crate::table::{
    Die, Entity, METERS_PER_FOOT, PieceData, PieceShape, PieceSpawn, Pose, Scene, SceneEnvironment, TableSurface,
    flat_rotation,
};
use glam::{Vec2, vec2, vec3};
use std::collections::BTreeMap;

const CHIPS_PER_SPAWN: usize = 10;

/// Maps the name of each preset to the pieces that spawning it creates.
pub fn build_spawn_presets() -> BTreeMap<String, Vec<PieceData>> {
    let mut presets = BTreeMap::new();
    for name in list_preset_names() {
        let object = SceneObject {
            metadata: [("standardPresetId".into(), name.as_str().into())].into_iter().collect(),
            label: (name == "card-standard").then(|| "Blank".into()),
            face_down: Some(name == "deck-standard"),
            ..SceneObject::default()
        };
        match object.to_piece_data(&mut AssetLoader::default()) {
            Ok(piece) => {
                let piece_count = if name.starts_with("chip-") { CHIPS_PER_SPAWN } else { 1 };
                presets.insert(name, vec![piece; piece_count]);
            }
            Err(error) => tracing::info!("cannot build the preset {name}: {error}"),
        }
    }
    presets
}

fn create_empty_scene(name: &str, half_extents: Vec2, corner_radius: f32) -> Scene {
    let surface = TableSurface { height: 0.0, half_extents, corner_radius, color: DEFAULT_FELT_COLOR };
    let seats = distribute_seats(&surface);
    let zones = seats.iter().map(|position| create_default_hand_zone(position, false)).collect();
    Scene {
        name: name.into(),
        surface,
        seats,
        zones,
        snap_points: Vec::new(),
        environment: SceneEnvironment::default(),
        rules_text: String::new(),
    }
}

/// Returns `None` unless the bundled game `name` is built by code.
pub(super) fn build_procedural_game(name: &str) -> Option<(Scene, Vec<PieceSpawn>)> {
    match name {
        "empty" => Some((create_empty_scene("Empty table", Vec2::splat(10.0 * METERS_PER_FOOT), 0.01), Vec::new())),
        "sandbox" => Some(build_sandbox_game()),
        _ => None,
    }
}

fn build_sandbox_game() -> (Scene, Vec<PieceSpawn>) {
    let scene = create_empty_scene("Sandbox", vec2(1.1, 0.56), 0.56);
    let presets = build_spawn_presets();
    let create_piece = |preset: &str| presets[preset][0].clone();
    let mut spawns = Vec::new();
    // `inset` is the distance from the first seat's edge, and `elevation` from the surface to the piece's underside.
    let mut add_piece = |name: &str, piece: PieceData, x: f32, inset: f32, elevation: f32, yaw: f32| {
        let appearance = &piece.definition.appearance;
        let center_height =
            appearance.size_for_count(piece.item_count()).y * appearance.die().map_or(0.5, Die::inradius);
        let position = vec3(x, elevation + center_height, scene.surface.half_extents.y - inset);
        let pose = Pose::new(position, flat_rotation(yaw, piece.face_down));
        spawns.push(Entity { name: name.into(), ..Entity::new(piece, pose) }.into());
    };
    add_piece("d6", create_piece("die-d6"), 0.13, 0.21, 0.0, 0.3);
    add_piece("deck", create_piece("deck-standard"), 0.0, 0.25, 0.0, 0.0);
    add_piece("button", create_piece("button-round"), 0.3, 0.2, 0.0, 0.0);
    add_piece("pawn", create_piece("pawn-tall"), -0.12, 0.35, 0.0, 0.0);
    add_piece("counter", create_piece("counter"), 0.11, 0.35, 0.0, 0.0);
    let stones = ["go-piece-white", "go-piece-black"].into_iter().flat_map(|stone| vec![create_piece(stone); 10]);
    add_piece("bag", PieceData { contents: stones.collect(), ..create_piece("bag") }, -0.31, 0.33, 0.0, 0.0);
    for (value, chip_count, x, inset) in [(25, 12, -0.14, 0.21), (5, 16, -0.26, 0.18), (100, 8, -0.305, 0.2)] {
        for index in 0..chip_count {
            let chip = create_piece(&format!("chip-{value}"));
            let elevation = chip.definition.appearance.size.y * index as f32;
            add_piece(&format!("chip-{value}-{}", index + 1), chip, x, inset, elevation, index as f32 * 1.3);
        }
    }
    let tray = create_piece("tray-square-deep");
    let tray_floor_height = tray.definition.appearance.size.x * PieceShape::TRAY_WALL_FRACTION;
    add_piece("tray", tray, 0.33, 0.43, 0.0, 0.0);
    for (index, die) in Die::ALL.iter().filter(|die| **die != Die::D6).enumerate() {
        let x = 0.28 + (index % 3) as f32 * 0.05;
        let inset = 0.42 + (index / 3) as f32 * 0.052;
        add_piece(die.name(), create_piece(&format!("die-{die}")), x, inset, tray_floor_height, index as f32 * 0.9);
    }
    add_piece("holder", create_piece("card-holder"), 0.0, 0.5, 0.0, 0.0);
    for (index, name) in CHESS_PIECE_NAMES.iter().enumerate() {
        let side = if index % 2 == 0 { "" } else { "-dark" };
        let piece = create_piece(&format!("chess-{name}{side}"));
        add_piece(&format!("chess-{name}"), piece, -0.42 + index as f32 * 0.05, 0.52, 0.0, 1.2);
    }
    (scene, spawns)
}
