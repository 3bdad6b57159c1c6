//! The steps of an import: read the manifest and the scene file, apply a variant, and build the pieces and the scene.

use super::auto_place::place_objects;
use super::bundled::build_procedural_game;
use super::card_database::apply_database_row;
use super::environment::{build_environment, mount_referenced_packs};
use super::error::{ObjectError, SceneError};
use super::game_config::read_game_config;
use super::materials::load_materials;
use super::objects::CARD_SOURCE_KEY;
use super::scene_builder::build_scene;
use super::schema::{Manifest, SceneFile, SceneObject, SceneVariants, SoundSetEntry};
use super::scripts::read_script_set;
use crate::pack::{
    AssetLoader, AssetSource, BUNDLED_PREFIX, MAX_TEXT_BYTES, Pack, PackError, SoundSetFiles, find_line_number,
    parse_json,
};
use crate::table::{
    ActorId, Game, MAX_ENTITIES, PieceData, PieceDefinition, PieceKind, PieceSpawn, RandomSeed, RuleError, Scene,
    Table, check_total_piece_count,
};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An error in the scene's object at `index`.
struct IndexedError {
    index: usize,
    cause: ObjectError,
}

/// Imports the pack whose `files` were opened from `path`. See [`Pack::open_with`] for the other parameters.
pub(crate) fn import_pack(
    files: AssetSource,
    path: &Path,
    requested_variant: Option<&str>,
    library: Option<&Path>,
) -> Result<Pack, PackError> {
    let manifest = Manifest::load(&files)?;
    files.check_size()?;
    let mut scene_file = manifest.load_scene_file(&files, "")?;
    let bundled_name = path.to_str().and_then(|path| path.strip_prefix(BUNDLED_PREFIX));
    let Some((scene, spawns)) = bundled_name.and_then(build_procedural_game) else {
        return import_scene(files, manifest, scene_file, requested_variant, &list_search_directories(path, library));
    };
    let scene_path = manifest.make_scene_path("");
    apply_variant(&manifest, &mut scene_file, requested_variant).map_err(|cause| PackError::new(&scene_path, cause))?;
    let (game, generated_names) = build_game(Scene { rules_text: manifest.read_rules_text(&files), ..scene }, spawns)
        .map_err(|error| PackError::new(&scene_path, error.cause))?;
    Ok(Pack { game, asset_loader: AssetLoader::new(files), scene_path, generated_names })
}

/// Imports `files` as if its scene file had `text`. The packs that it refers to must be mounted already.
pub(super) fn import_scene_text(files: AssetSource, text: &str, variant: Option<&str>) -> Result<Pack, PackError> {
    let manifest = Manifest::load(&files)?;
    let scene_path = manifest.make_scene_path("");
    if text.len() > MAX_TEXT_BYTES {
        return Err(PackError::new(scene_path, format!("it would exceed {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let scene_file = parse_json(text.as_bytes()).map_err(|cause| PackError::new(scene_path, cause))?;
    import_scene(files, manifest, scene_file, variant, &[])
}

fn import_scene(
    mut files: AssetSource,
    manifest: Manifest,
    mut scene_file: SceneFile,
    requested_variant: Option<&str>,
    search_directories: &[PathBuf],
) -> Result<Pack, PackError> {
    let scene_path = manifest.make_scene_path("");
    let wrap_scene_error = |cause: SceneError| PackError::new(&scene_path, cause);
    let variant = apply_variant(&manifest, &mut scene_file, requested_variant).map_err(wrap_scene_error)?;
    let mut script_set = read_script_set(&files, &manifest, &scene_file, variant);
    let rules_text = manifest.read_rules_text(&files);

    let mut warnings = Vec::new();
    let referenced_packs = mount_referenced_packs(&mut files, &scene_file, search_directories, &mut warnings);
    let table_scene = referenced_packs.table.as_ref();
    script_set.config =
        read_game_config(&files, &manifest, &scene_file, table_scene, script_set.variant.as_deref()).into();
    let mut loader = AssetLoader::new(files.clone());
    loader.sound_sets = manifest.sound_sets.into_iter().map(convert_sound_set).collect();
    loader.warnings = warnings;
    load_materials(&scene_file, "", &mut loader);
    if manifest.auto_place {
        let placed_objects = place_objects(&files, &scene_file, &mut loader)?;
        scene_file.objects.extend(placed_objects);
    }
    if scene_file.objects.len() > MAX_ENTITIES {
        return Err(PackError::new(&scene_path, RuleError::EntityLimitExceeded));
    }

    let wrap_object_error = |IndexedError { index, cause }| {
        let id = scene_file.objects[index].id.clone();
        let location = files.read_text(&scene_path).ok().and_then(|text| find_object_location(&text, index, &id));
        wrap_scene_error(SceneError::InvalidObject {
            location: location.unwrap_or_else(|| format!("the object {id:?}")),
            cause,
        })
    };
    let mut spawns = build_spawns(&scene_file.objects, &mut loader).map_err(wrap_object_error)?;
    let environment = build_environment(&scene_file, &referenced_packs, &mut loader).map_err(wrap_scene_error)?;
    let scene = build_scene(&scene_file, referenced_packs.table.as_ref(), environment, &mut spawns)
        .map_err(wrap_scene_error)?;
    let scene = Scene { name: manifest.name.unwrap_or_default(), rules_text, ..scene };
    let (mut game, generated_names) = build_game(scene, spawns).map_err(wrap_object_error)?;
    game.script_set = script_set.into();
    Ok(Pack { game, asset_loader: loader, scene_path, generated_names })
}

/// Creates a loader that has the scene's materials and no pending assets, for pieces that are spawned during a game.
pub(crate) fn create_spawn_loader(files: AssetSource) -> AssetLoader {
    let scene_file = Manifest::load(&files).and_then(|manifest| manifest.load_scene_file(&files, ""));
    let mut loader = AssetLoader::new(files);
    match scene_file {
        Ok(scene_file) => load_materials(&scene_file, "", &mut loader),
        Err(error) => tracing::info!("spawned pieces cannot use the pack's materials: {error}"),
    }
    // The materials' textures were already loaded with the game.
    loader.take_assets();
    loader
}

/// Requests the assets of every piece in `game`, by converting the metadata of each definition again.
pub(crate) fn load_saved_game_assets(game: &Game, loader: &mut AssetLoader) {
    let mut pending: Vec<&PieceData> = game.entities().map(|entity| &entity.data).collect();
    let mut visited_definitions = HashSet::new();
    while let Some(piece) = pending.pop() {
        let PieceDefinition { metadata, appearance, .. } = &*piece.definition;
        if !metadata.is_empty() && visited_definitions.insert(Arc::as_ptr(&piece.definition)) {
            let kind = if appearance.kind.is_card_or_deck() { PieceKind::Deck } else { appearance.kind };
            let mut object = SceneObject { kind: Some(kind), metadata: metadata.clone(), ..SceneObject::default() };
            // The save has the collider, so none needs to be computed from the model.
            object.physics.collision_shape = Some("box".into());
            if object.to_piece_data(loader).is_err() {
                // The error's message can quote a card's metadata, so it is not logged.
                tracing::debug!("cannot load the assets of a saved {kind:?}");
            }
        }
        if let Some(card) =
            piece.card.as_deref().filter(|card| card.face.is_some() && metadata.contains_key(CARD_SOURCE_KEY))
        {
            apply_database_row(&mut card.clone(), loader);
        }
        pending.extend(piece.contents.iter().chain(piece.infinite_items.iter()));
    }
}

/// Returns the directories that may contain table and room packs: the parent of `pack_path`, then `library`.
fn list_search_directories(pack_path: &Path, library: Option<&Path>) -> Vec<PathBuf> {
    // A bundled game's path cannot be canonicalized, and has no parent.
    let canonical_path = pack_path.canonicalize().ok();
    canonical_path.as_deref().and_then(Path::parent).into_iter().chain(library).map(PathBuf::from).collect()
}

fn convert_sound_set(entry: SoundSetEntry) -> SoundSetFiles {
    SoundSetFiles { name: entry.name, replaced_builtin: entry.material.zip(entry.action), paths: entry.variants }
}

/// Applies the `requested` variant, or by default the base variant, to `scene_file`. Returns the variant's id.
pub(super) fn apply_variant(
    manifest: &Manifest,
    scene_file: &mut SceneFile,
    requested: Option<&str>,
) -> Result<Option<String>, SceneError> {
    let SceneVariants { base, mut deltas } = scene_file.variants.take().unwrap_or_default();
    if let Some(requested) = requested {
        let listed_ids = manifest.variants.iter().map(|variant| &variant.id);
        let known: BTreeSet<String> = base.iter().chain(deltas.keys()).chain(listed_ids).cloned().collect();
        if !known.contains(requested) {
            return Err(SceneError::UnknownVariant { requested: requested.into(), known });
        }
    }
    let variant = requested.map(String::from).or(base);
    if let Some(delta) = variant.as_ref().and_then(|id| deltas.remove(id)) {
        delta.apply(scene_file);
    }
    Ok(variant)
}

/// Returns the field and the line of the object at `index`, unless the scene file's `text` has another `id` there. A
/// variant and automatic placement both change the list of objects.
fn find_object_location(text: &str, index: usize, id: &str) -> Option<String> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let objects: Vec<&RawValue> = serde_json::from_str(fields.get("objects")?.get()).ok()?;
    let object_text = objects.get(index)?.get();
    let line_number = find_line_number(text, object_text.as_ptr() as usize - text.as_ptr() as usize);
    let object: SceneObject = serde_json::from_str(object_text).ok()?;
    (object.id == id).then(|| format!("objects[{index}] at line {line_number}"))
}

fn build_spawns(objects: &[SceneObject], loader: &mut AssetLoader) -> Result<Vec<PieceSpawn>, IndexedError> {
    let welding_parents: HashSet<&String> =
        objects.iter().filter(|object| object.physics.weld_children).map(|object| &object.id).collect();
    let mut spawns = Vec::with_capacity(objects.len());
    let mut piece_count = 0;
    for (index, object) in objects.iter().enumerate() {
        let mut spawn = object.to_spawn(loader).map_err(|cause| IndexedError { index, cause })?;
        piece_count += spawn.entity.data.count_pieces();
        check_total_piece_count(piece_count).map_err(|cause| IndexedError { index, cause: cause.into() })?;
        spawn.welded = spawn.parent_name.as_ref().is_some_and(|parent| welding_parents.contains(parent));
        spawns.push(spawn);
    }
    Ok(spawns)
}

/// Adds `spawns` to an empty table in `scene`, parents before their children. Also returns the names that the unnamed
/// ones were given, in order.
fn build_game(scene: Scene, spawns: Vec<PieceSpawn>) -> Result<(Game, Vec<Arc<str>>), IndexedError> {
    let mut generated_names = BTreeMap::new();
    let mut table = Table::new(scene.into(), RandomSeed::default());
    let mut pending: Vec<(usize, PieceSpawn)> = spawns.into_iter().enumerate().collect();
    while !pending.is_empty() {
        let (ready, blocked): (Vec<_>, Vec<_>) = pending.into_iter().partition(|(_, spawn)| {
            spawn.parent_name.as_ref().is_none_or(|parent| table.find_by_name(parent).is_some())
        });
        if ready.is_empty() {
            return Err(IndexedError { index: blocked[0].0, cause: ObjectError::MissingParent });
        }
        for (index, spawn) in ready {
            let is_unnamed = spawn.entity.name.is_empty();
            let id =
                table.spawn_piece(ActorId::HOST, spawn).map_err(|error| IndexedError { index, cause: error.into() })?;
            if is_unnamed {
                generated_names.insert(index, table[id].name.clone());
            }
        }
        pending = blocked;
    }
    Ok((table.to_game(), generated_names.into_values().collect()))
}
