//! Selects the files of a pack that may leave the host's device. The pack worker builds the list for each game.

use super::asset_loader::{UsedAsset, compute_asset_id};
use super::sounds::MAX_SOUND_CLIPS;
use super::{AssetSource, Pack, lowercase_extension};
use crate::table::{AssetDescriptor, AssetId, AssetUsage, ContentHash};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The directory of the author's source files, which are shared only if the scene refers to them.
const ORIGINALS_DIRECTORY: &str = "originals/";
/// The limit on the sum of the ONNX models that a new host is sent, which lengthen the hand-over.
const MAX_HAND_OVER_MODEL_BYTES: usize = 16 << 20;

/// An image, a model or a sound that guests may download.
#[derive(Clone)]
pub struct SharedAsset {
    pub descriptor: AssetDescriptor,
    /// The path within the pack.
    pub pack_path: String,
    pub disk_path: PathBuf,
}

/// The files of a pack that other devices receive.
#[derive(Clone, Default)]
pub struct SharedFiles {
    /// Offered to every guest.
    pub assets: Vec<SharedAsset>,
    /// The path and content of each file that was read as text, and of the bots' models. Sent only to a new host.
    pub text_files: Vec<(String, Vec<u8>)>,
}

/// Classifies a file by its extension. No other type of file is sent to a guest, however the scene refers to it.
fn infer_usage(path: &str) -> Option<AssetUsage> {
    match &*lowercase_extension(path) {
        "png" | "jpg" | "jpeg" | "webp" | "hdr" => Some(AssetUsage::Image),
        "glb" => Some(AssetUsage::Model),
        "wav" | "ogg" | "flac" | "mp3" => Some(AssetUsage::Sound(None)),
        _ => None,
    }
}

/// Adds the images and models of `files` that are not yet in `assets`.
fn add_unreferenced_assets(files: &AssetSource, assets: &mut BTreeMap<AssetId, UsedAsset>) {
    for path in files.list_paths().into_iter().filter(|path| !path.starts_with(ORIGINALS_DIRECTORY)) {
        let Some(usage @ (AssetUsage::Image | AssetUsage::Model)) = infer_usage(&path) else { continue };
        let is_referenced = [AssetUsage::ColorTexture, AssetUsage::DataTexture, usage]
            .into_iter()
            .any(|usage| assets.contains_key(&compute_asset_id(&path, usage)));
        if !is_referenced {
            assets.insert(compute_asset_id(&path, usage), UsedAsset { usage, path });
        }
    }
}

fn read_shared_file(files: &AssetSource, path: &str) -> Option<Vec<u8>> {
    files.read_bytes(path).inspect_err(|error| tracing::debug!("cannot share a file: {error}")).ok()
}

/// Reads the pack's ONNX models. Returns none if together they exceed [`MAX_HAND_OVER_MODEL_BYTES`].
fn read_bot_models(files: &AssetSource) -> Vec<(String, Vec<u8>)> {
    let is_model = |path: &String| lowercase_extension(path) == "onnx" && !path.starts_with(ORIGINALS_DIRECTORY);
    let mut models = Vec::new();
    let mut total_bytes = 0;
    for path in files.list_paths().into_iter().filter(is_model) {
        let Some(bytes) = read_shared_file(files, &path) else { continue };
        total_bytes += bytes.len();
        if total_bytes > MAX_HAND_OVER_MODEL_BYTES {
            return Vec::new();
        }
        models.push((path, bytes));
    }
    models
}

impl SharedFiles {
    /// For a zipped or bundled file, calls `extract`, which must write the bytes to disk and return their path.
    /// Returns `None` if `pack` has no files.
    pub fn from_pack(pack: Pack, extract: impl Fn(&ContentHash, &[u8]) -> Option<PathBuf>) -> Option<Self> {
        let Pack { game, asset_loader, .. } = pack;
        let files = asset_loader.files?;
        let mut used_assets = asset_loader.used_assets;
        // A script can spawn any asset, and sending one on demand would reveal hidden information.
        if !game.script_set.is_empty() {
            add_unreferenced_assets(&files, &mut used_assets);
        }
        let clips = asset_loader.sound_sets.iter().flat_map(|set| {
            let id = set.compute_id();
            let usage = AssetUsage::Sound(set.replaced_builtin);
            set.paths.iter().map(move |path| (id, UsedAsset { usage, path: path.clone() }))
        });
        let describe_asset = |(id, UsedAsset { usage, path })| {
            infer_usage(&path)?;
            let bytes = read_shared_file(&files, &path)?;
            let content_hash = blake3::hash(&bytes).into();
            let disk_path = files.find_disk_path(&path).or_else(|| extract(&content_hash, &bytes))?;
            let descriptor = AssetDescriptor { id, usage, content_hash, size_bytes: bytes.len() as u64 };
            Some(SharedAsset { descriptor, pack_path: path, disk_path })
        };
        let read_text_file = |path: String| read_shared_file(&files, &path).map(|bytes| (path, bytes));
        Some(Self {
            text_files: files
                .list_read_text_paths()
                .into_iter()
                .filter_map(read_text_file)
                .chain(read_bot_models(&files))
                .collect(),
            assets: used_assets.into_iter().chain(clips.take(MAX_SOUND_CLIPS)).filter_map(describe_asset).collect(),
        })
    }
}
