//! Loads a pack's models, images and sounds on request.
//!
//! An importer calls [`AssetLoader::load_model`] and [`AssetLoader::register_image`] as it builds pieces; the loader's
//! owner then collects the results with [`AssetLoader::take_assets`]. A missing or invalid file produces a warning
//! instead of an error, so that the game can be played with placeholders.

use super::collision_geometry::TriangleMesh;
use super::sounds::MAX_SOUND_CLIPS;
use super::{
    AssetSource, Assets, AudioClip, ImageLocation, ImageSource, Model, PackError, Problem, SoundSet, SoundSetFiles,
    TextureRole, normalize_path,
};
use crate::table::{AssetDescriptor, AssetId, AssetUsage, RenderMaterial};
use glam::Vec3;
use serde::de::DeserializeOwned;
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The limit on the sum of a pack's models' triangles. Instances do not count.
const MAX_PACK_TRIANGLES: usize = 5_000_000;
/// Replaces the path of a downloaded file in warnings.
const DOWNLOADED_FILE_NAME: &str = "a file of the host's";

/// The properties of a model that the host needs in order to build a piece.
pub(crate) struct ModelInfo {
    pub id: AssetId,
    /// The size of the bounding box, in the file's units.
    pub size: Vec3,
    /// The center of the bounding box, in the file's coordinates.
    pub center: Vec3,
    /// Within the unit box.
    pub collision_mesh: TriangleMesh,
}

/// A model or an image that the game refers to.
pub(super) struct UsedAsset {
    pub usage: AssetUsage,
    pub path: String,
}

/// Accumulates the assets of one game. The default loader has no pack, and accepts only downloaded files.
#[derive(Default)]
pub struct AssetLoader {
    pub(super) files: Option<AssetSource>,
    /// What importers have derived from each file, by the value's type and the file's path.
    import_cache: BTreeMap<(TypeId, String), Box<dyn Any + Send + Sync>>,
    triangle_count: usize,
    /// For each image that has been requested, whether its file exists.
    image_exists: BTreeMap<AssetId, bool>,
    pending_assets: Assets,
    pub(crate) materials: BTreeMap<AssetId, RenderMaterial>,
    pub(super) used_assets: BTreeMap<AssetId, UsedAsset>,
    /// The sets that the next call of [`Self::take_assets`] decodes.
    pub(crate) sound_sets: Vec<SoundSetFiles>,
    /// A message for each file that has been replaced by a placeholder.
    pub warnings: Vec<String>,
    /// What has been ignored in the files that did load. Only `baize check` reports these.
    pub(crate) problems: Vec<Problem>,
}

/// Derives an asset's id from its normalized path and its usage.
pub(super) fn compute_asset_id(path: &str, usage: AssetUsage) -> AssetId {
    let suffix: &[u8] = match usage {
        AssetUsage::ColorTexture => b":color",
        AssetUsage::DataTexture => b":map",
        AssetUsage::OpacityTexture => b":opacity",
        _ => b"",
    };
    AssetId::from_name(&normalize_path(path)).with_suffix(suffix)
}

fn texture_role_for_usage(usage: AssetUsage) -> TextureRole {
    match usage {
        AssetUsage::ColorTexture => TextureRole::BaseColor,
        AssetUsage::DataTexture => TextureRole::LinearData,
        AssetUsage::OpacityTexture => TextureRole::Opacity,
        _ => TextureRole::SpriteSheet,
    }
}

/// Returns true if `path` names an asset of the platform that the pack was made for, such as Dicey Table. No pack
/// contains these, so the loader skips them without a warning.
pub(crate) fn is_external_asset(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("builtin")
}

impl AssetLoader {
    pub(crate) fn new(files: AssetSource) -> Self {
        Self { files: Some(files), ..Self::default() }
    }

    pub(crate) fn files(&self) -> Option<&AssetSource> {
        self.files.as_ref()
    }

    /// Returns the value of type `T` that [`Self::insert_cached`] stored for `path`.
    pub(crate) fn get_cached<T: Any + Clone>(&self, path: &str) -> Option<T> {
        self.import_cache.get(&(TypeId::of::<T>(), path.to_owned()))?.downcast_ref::<T>().cloned()
    }

    /// Stores a value that an importer derived from the file at `path`, so that the file is parsed only once.
    pub(crate) fn insert_cached<T: Any + Send + Sync>(&mut self, path: &str, value: T) {
        self.import_cache.insert((TypeId::of::<T>(), path.to_owned()), Box::new(value));
    }

    fn ok_or_warn<T>(&mut self, result: Result<T, PackError>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.warnings.push(error.to_string());
                None
            }
        }
    }

    /// Returns `None` if there is no pack, or if `path` is empty or external.
    fn find_source(&self, path: &str) -> Option<AssetSource> {
        if is_external_asset(path) || path.is_empty() { None } else { self.files.clone() }
    }

    fn read_bytes(&mut self, path: &str) -> Option<Vec<u8>> {
        self.ok_or_warn(self.find_source(path)?.read_bytes(path))
    }

    /// Records a warning if the file is missing or invalid.
    pub(crate) fn read_json<T: DeserializeOwned>(&mut self, path: &str) -> Option<T> {
        self.ok_or_warn(self.find_source(path)?.read_json(path))
    }

    /// Records a warning only if the file exists and is invalid.
    pub(crate) fn read_optional_json<T: DeserializeOwned>(&mut self, path: &str) -> Option<T> {
        if self.find_source(path)?.has_file(path) { self.read_json(path) } else { None }
    }

    /// Adds a file that came from the host. An image with a `cache_path` is read from there when it is decoded, so
    /// that its `bytes` need not stay in memory.
    pub fn add_downloaded_asset(&mut self, descriptor: AssetDescriptor, bytes: Vec<u8>, cache_path: Option<PathBuf>) {
        let AssetDescriptor { id, usage, .. } = descriptor;
        match usage {
            AssetUsage::Image | AssetUsage::ColorTexture | AssetUsage::DataTexture | AssetUsage::OpacityTexture => {
                let location = cache_path.map_or_else(|| ImageLocation::Bytes(bytes.into()), ImageLocation::Cached);
                let role = texture_role_for_usage(usage);
                let source = ImageSource { name: DOWNLOADED_FILE_NAME.into(), location, role };
                self.pending_assets.image_sources.insert(id, source);
            }
            AssetUsage::Model => {
                if let Some(model) = self.parse_model(DOWNLOADED_FILE_NAME, &bytes) {
                    self.pending_assets.models.insert(id, model.parts);
                }
            }
            AssetUsage::Sound(replaced_builtin) => {
                // The clips of one set arrive consecutively.
                let sets = &mut self.pending_assets.sound_sets;
                if sets.last().is_none_or(|set| set.id != id) {
                    sets.push(SoundSet { id, replaced_builtin, clips: Vec::new() });
                }
                let clip_count: usize = sets.iter().map(|set| set.clips.len()).sum();
                if clip_count < MAX_SOUND_CLIPS
                    && let Some(set) = sets.last_mut()
                {
                    match AudioClip::decode(bytes) {
                        Ok(clip) => set.clips.push(clip),
                        Err(error) => tracing::info!("cannot decode a downloaded sound: {error}"),
                    }
                }
            }
        }
    }

    /// Returns the id of the image at `path`, or `None` if there is no such file. The file is not read here, because
    /// a headless host never needs its pixels.
    pub(crate) fn register_image(&mut self, path: &str, usage: AssetUsage) -> Option<AssetId> {
        let files = self.find_source(path)?;
        let id = compute_asset_id(path, usage);
        if !self.image_exists.contains_key(&id) {
            let exists = self.ok_or_warn(files.check_exists(path)).is_some();
            self.image_exists.insert(id, exists);
            if exists {
                let source = ImageSource::from_pack_file(files, path, texture_role_for_usage(usage));
                self.pending_assets.image_sources.insert(id, source);
                self.used_assets.insert(id, UsedAsset { usage, path: path.into() });
            }
        }
        self.image_exists[&id].then_some(id)
    }

    /// Returns the width of the image at `path` divided by its height.
    pub(crate) fn read_aspect_ratio(&self, path: &str) -> Option<f32> {
        let source = ImageSource::from_pack_file(self.find_source(path)?, path, TextureRole::SpriteSheet);
        match source.read_digest_and_size() {
            Ok((_, [width, height])) => Some(width as f32 / height as f32),
            Err(error) => {
                tracing::debug!("cannot measure an image: {error}");
                None
            }
        }
    }

    /// Adds the model's images to the pending assets. `name` is its path, or identifies a downloaded file in warnings.
    fn parse_model(&mut self, name: &str, bytes: &[u8]) -> Option<Model> {
        // Past the limit nothing is decoded, as each small file could take long.
        if self.triangle_count <= MAX_PACK_TRIANGLES {
            let result = Model::parse(name, bytes, self.files.as_ref()).map_err(|cause| PackError::new(name, cause));
            let mut model = self.ok_or_warn(result)?;
            self.problems.append(&mut model.problems);
            self.triangle_count += model.parts.iter().map(|part| part.mesh.indices.len() / 3).sum::<usize>();
            if self.triangle_count <= MAX_PACK_TRIANGLES {
                self.pending_assets.image_sources.extend(std::mem::take(&mut model.images));
                return Some(model);
            }
        }
        self.warnings.push(format!("{name}: a pack's models may have at most {MAX_PACK_TRIANGLES} triangles"));
        None
    }

    /// Parses the glTF file at `path`, and adds its meshes to the pending assets. Every call counts towards
    /// [`MAX_PACK_TRIANGLES`], so the caller must cache the result.
    pub(crate) fn load_model(&mut self, path: &str) -> Option<ModelInfo> {
        let bytes = self.read_bytes(path)?;
        let model = self.parse_model(path, &bytes)?;
        let info = ModelInfo {
            id: compute_asset_id(path, AssetUsage::Model),
            size: model.bounds_max - model.bounds_min,
            center: model.bounds_min.midpoint(model.bounds_max),
            collision_mesh: TriangleMesh::from_parts(&model.parts),
        };
        self.pending_assets.models.insert(info.id, model.parts);
        self.used_assets.insert(info.id, UsedAsset { usage: AssetUsage::Model, path: path.into() });
        Some(info)
    }

    /// Returns the parts of the model `id`, until [`Self::take_assets`] takes them.
    pub(crate) fn find_pending_model(&self, id: AssetId) -> Option<&[super::MeshPart]> {
        self.pending_assets.models.get(&id).map(Vec::as_slice)
    }

    fn load_clip(&mut self, path: &str) -> Option<AudioClip> {
        let result = AudioClip::decode(self.read_bytes(path)?);
        self.ok_or_warn(result.map_err(|cause| PackError::new(path, cause)))
    }

    /// Decodes the declared sound sets, stopping at the first that would exceed [`MAX_SOUND_CLIPS`].
    fn load_sound_sets(&mut self) {
        let mut clip_count = 0;
        for SoundSetFiles { name, replaced_builtin, paths } in std::mem::take(&mut self.sound_sets) {
            clip_count += paths.len();
            if clip_count > MAX_SOUND_CLIPS {
                self.warnings.push(format!(
                    "the sound set {name} and those after it: a pack may have at most {MAX_SOUND_CLIPS} sounds"
                ));
                break;
            }
            let clips = paths.iter().filter_map(|path| self.load_clip(path)).collect();
            let id = SoundSet::id_from_name(&name);
            self.pending_assets.sound_sets.push(SoundSet { id, replaced_builtin, clips });
        }
    }

    /// Returns true if [`Self::take_assets`] would return an image, a model or a warning.
    pub fn has_pending_assets(&self) -> bool {
        !self.pending_assets.image_sources.is_empty()
            || !self.pending_assets.models.is_empty()
            || !self.warnings.is_empty()
    }

    /// Returns the assets and the warnings that have accumulated since the previous call.
    pub fn take_assets(&mut self) -> (Assets, Vec<String>) {
        self.load_sound_sets();
        (std::mem::take(&mut self.pending_assets), std::mem::take(&mut self.warnings))
    }
}
