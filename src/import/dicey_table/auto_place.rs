//! Creates scene objects for the files in a pack's `decks`, `boards` and `pieces` directories that its scene file does
//! not mention, so that an author can make a game without JSON. See [`place_objects`].

use super::card_list::count_copies;
use super::cards::get_or_load_deck;
use super::models::get_or_load_model;
use super::schema::{SceneFile, SceneObject, Xyz};
use crate::pack::presets::CARD_SIZE;
use crate::pack::{AssetLoader, AssetSource, PackError, file_stem, is_image_path, lowercase_extension, normalize_path};
use crate::table::{METERS_PER_FOOT, PieceKind};
use glam::{Vec3, vec3};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

// Lengths are in meters.
const BOARD_SIDE: f32 = 0.46;
const BOARD_THICKNESS: f32 = 0.004;
const BOARD_SPACING: f32 = 0.48;
const DEFAULT_MODEL_SIZE: f32 = 0.06;
const GRID_SPACING: f32 = 0.11;
const GRID_COLUMNS: usize = 9;
const GRID_ROWS: usize = 6;

/// What a file becomes. The order is that of placement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SourceType {
    Deck,
    Board,
    Model,
}

impl SourceType {
    pub(super) const ALL: [Self; 3] = [Self::Deck, Self::Board, Self::Model];

    /// The directories whose files are placed.
    const DIRECTORIES: [&str; 3] = ["decks", "boards", "pieces"];

    /// `normalized_path` is the result of [`normalize_path`].
    pub(super) fn is_in_placed_directory(normalized_path: &str) -> bool {
        normalized_path.split_once('/').is_some_and(|(directory, _)| Self::DIRECTORIES.contains(&directory))
    }

    /// The key of an object's metadata that holds the source's path.
    pub(super) fn metadata_key(self) -> &'static str {
        match self {
            Self::Deck => "deckSource",
            Self::Board => "boardImageUrl",
            Self::Model => "customModelAssetId",
        }
    }
}

/// A file, or a directory of card images, that can be placed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlaceableSource {
    source_type: SourceType,
    pub path: String,
}

impl PlaceableSource {
    /// Returns the source that the file at `path` is or belongs to.
    pub(super) fn from_path(path: String) -> Option<Self> {
        let components: Vec<&str> = path.split('/').collect();
        let source_type = match (&*normalize_path(components[0]), components.len()) {
            ("decks", 2) if is_csv_path(&path) => SourceType::Deck,
            ("decks", 3..) if is_image_path(&path) => {
                return Some(Self { source_type: SourceType::Deck, path: components[..2].join("/") });
            }
            ("boards", 2) if is_image_path(&path) => SourceType::Board,
            ("pieces", 2) if matches!(&*lowercase_extension(&path), "glb" | "gltf") => SourceType::Model,
            _ => return None,
        };
        Some(Self { source_type, path })
    }

    pub(super) fn name(&self) -> &str {
        let is_directory = self.source_type == SourceType::Deck && !is_csv_path(&self.path);
        if is_directory { self.path.rsplit('/').next().unwrap_or(&self.path) } else { file_stem(&self.path) }
    }
}

fn is_csv_path(path: &str) -> bool {
    lowercase_extension(path) == "csv"
}

/// Returns the subdirectory of a pack that the file, or the directory of card images, at `path` belongs in.
pub fn choose_pack_subdirectory(path: &Path) -> Option<&'static str> {
    match &*lowercase_extension(&path.to_string_lossy()) {
        _ if path.is_dir() => Some("decks"),
        "csv" => Some("decks"),
        "glb" => Some("pieces"),
        _ => is_image_path(&path.to_string_lossy()).then_some("boards"),
    }
}

pub(super) fn list_placeable_sources(files: &AssetSource) -> BTreeSet<PlaceableSource> {
    files.list_paths().into_iter().filter_map(PlaceableSource::from_path).collect()
}

/// Returns the sources that `scene_file` neither uses nor lists in `unplaced`.
fn list_unused_sources(
    files: &AssetSource,
    scene_file: &SceneFile,
    loader: &mut AssetLoader,
) -> Result<BTreeSet<PlaceableSource>, PackError> {
    let mut sources = list_placeable_sources(files);
    let used_paths = scene_file.objects.iter().chain(&scene_file.removed_objects).flat_map(|object| {
        SourceType::ALL.into_iter().filter_map(|source_type| object.metadata_value(source_type.metadata_key()).as_str())
    });
    let mut excluded_paths: HashSet<String> =
        used_paths.chain(scene_file.unplaced.iter().map(String::as_str)).map(normalize_path).collect();
    // A directory whose images a CSV file refers to is not a separate deck.
    for source in sources.iter().filter(|source| is_csv_path(&source.path)) {
        let deck = get_or_load_deck(&source.path, loader)?;
        for image_path in deck.cards.iter().filter_map(|card| card.asset_path.as_deref()) {
            excluded_paths.insert(normalize_path(image_path).split('/').take(2).collect::<Vec<_>>().join("/"));
        }
    }
    sources.retain(|source| !excluded_paths.contains(&normalize_path(&source.path)));
    Ok(sources)
}

/// Returns the size of the largest rectangle of `aspect_ratio` that fits a square of `side`.
fn fit_to_square(aspect_ratio: f32, side: f32, thickness: f32) -> Vec3 {
    vec3(side * aspect_ratio.min(1.0), thickness, side / aspect_ratio.max(1.0))
}

/// The properties of an object that depend on its source's content.
struct ObjectShape {
    kind: PieceKind,
    /// The size in meters or, for a model, meters per model unit.
    scale: Vec3,
    /// The height of the object's origin above its underside, in meters.
    origin_height: f32,
}

fn measure_source(source: &PlaceableSource, loader: &mut AssetLoader) -> Result<ObjectShape, PackError> {
    Ok(match source.source_type {
        SourceType::Deck => {
            let deck = get_or_load_deck(&source.path, loader)?;
            let aspect_ratio = deck.cards.iter().find_map(|card| loader.read_aspect_ratio(card.asset_path.as_ref()?));
            ObjectShape {
                kind: PieceKind::Deck,
                scale: aspect_ratio.map_or(CARD_SIZE, |ratio| fit_to_square(ratio, CARD_SIZE.z, CARD_SIZE.y)),
                origin_height: CARD_SIZE.y * count_copies(&deck.cards).min(400) as f32 / 2.0,
            }
        }
        SourceType::Board => ObjectShape {
            kind: PieceKind::Board,
            scale: fit_to_square(loader.read_aspect_ratio(&source.path).unwrap_or(1.0), BOARD_SIDE, BOARD_THICKNESS),
            origin_height: BOARD_THICKNESS / 2.0,
        },
        SourceType::Model => {
            let model = get_or_load_model(&source.path, loader);
            let longest_side = model.map_or(DEFAULT_MODEL_SIZE, |model| model.info.size.max_element());
            // A model is assumed to be in meters, unless it would then be too small or too large to hold.
            let scale = if (0.008..0.2).contains(&longest_side) { 1.0 } else { DEFAULT_MODEL_SIZE / longest_side };
            ObjectShape { kind: PieceKind::Token, scale: Vec3::splat(scale), origin_height: 0.0 }
        }
    })
}

/// Returns the position of cell `index` of the grid in front of the first seat. Each row fills from its center.
fn compute_grid_position(index: usize, height: f32) -> Vec3 {
    let column = index % GRID_COLUMNS;
    let row = index / GRID_COLUMNS % GRID_ROWS;
    let x = column.div_ceil(2) as f32 * if column.is_multiple_of(2) { -GRID_SPACING } else { GRID_SPACING };
    vec3(x, height, 0.26 - row as f32 * GRID_SPACING)
}

/// Returns the objects to add to `scene_file`: boards in the middle of the table, and the rest in a grid.
pub(super) fn place_objects(
    files: &AssetSource,
    scene_file: &SceneFile,
    loader: &mut AssetLoader,
) -> Result<Vec<SceneObject>, PackError> {
    for directory in SourceType::DIRECTORIES {
        files.record_directory_dependency(directory);
    }
    let sources = list_unused_sources(files, scene_file, loader)?;
    let board_count = sources.iter().filter(|source| source.source_type == SourceType::Board).count();
    let table_height = scene_file.table.map_or(0.0, |table| table.surface_y * METERS_PER_FOOT);
    let mut used_ids: HashSet<String> = scene_file.objects.iter().map(|object| object.id.clone()).collect();
    let mut objects = Vec::new();
    let mut board_index = 0;
    for source in &sources {
        let ObjectShape { kind, scale, origin_height } = measure_source(source, loader)?;
        let position = if kind == PieceKind::Board {
            let x = (board_index as f32 - (board_count as f32 - 1.0) / 2.0) * BOARD_SPACING;
            board_index += 1;
            vec3(x, origin_height, -0.06)
        } else {
            compute_grid_position(objects.len() - board_index, origin_height + 0.005)
        };
        let name = source.name();
        objects.push(SceneObject {
            id: if used_ids.insert(name.into()) { name.into() } else { source.path.clone() },
            kind: Some(kind),
            label: Some(name.into()),
            position: Some(Xyz::from_meters(position + Vec3::Y * table_height)),
            scale: Some(Xyz::from_meters(scale)),
            face_down: Some(kind == PieceKind::Deck),
            locked: kind == PieceKind::Board,
            metadata: [(source.source_type.metadata_key().into(), source.path.clone().into())].into_iter().collect(),
            ..SceneObject::default()
        });
    }
    objects.retain(|object| !scene_file.removed_ids.contains(&object.id));
    Ok(objects)
}
