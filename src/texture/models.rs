//! [`ModelStreamer`] keeps a game's models, and optimizes them on a thread of its own while they are already drawn.
//!
//! A model is first drawn with the levels of detail that the disk cache has for it, or with none. A job then generates
//! and caches the missing levels and merges the room's decor, and its results replace the first versions.

use super::parallel::map_parallel;
use crate::pack::presets::builtin_asset_id;
use crate::pack::{Assets, LodChain, MeshPart, merge_decor};
use crate::storage::DiskCache;
use crate::table::{AssetId, ContentHash, Prop, RenderMaterial};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::JoinHandle;

/// The table has few triangles, and simplification would distort its thin inlay. It stays between games.
const TABLE_MODEL_ID: AssetId = builtin_asset_id("table");
/// Up to this size, generating a part's levels is quicker than reading a file.
const MAX_UNCACHED_TRIANGLES: usize = 200;

type SharedModels = BTreeMap<AssetId, Arc<[MeshPart]>>;
type Models = BTreeMap<AssetId, Vec<MeshPart>>;

struct JobOutput {
    models: Models,
    /// `None` if the job did not merge the decor.
    merged_decor: Option<Models>,
}

#[derive(Default)]
pub(super) struct ModelStreamer {
    cache: Option<DiskCache>,
    models: SharedModels,
    /// The models that the next job optimizes.
    queued_ids: BTreeSet<AssetId>,
    decor: Vec<Prop>,
    materials: BTreeMap<AssetId, RenderMaterial>,
    merged_decor: Models,
    is_merged_decor_stale: bool,
    job: Option<JoinHandle<JobOutput>>,
    /// The models that have been replaced since `job` started, for which its results are discarded.
    replaced_ids: BTreeSet<AssetId>,
}

fn compute_cache_key(part: &MeshPart) -> ContentHash {
    let mut hasher = blake3::Hasher::new();
    let parameters = (part.shading_model, part.preserves_uvs(), part.mesh.vertices.len());
    hasher.update(format!("levels of detail 1 {parameters:?}").as_bytes());
    hasher.update(bytemuck::cast_slice(&part.mesh.vertices));
    hasher.update(bytemuck::cast_slice(&part.mesh.indices));
    hasher.finalize().into()
}

/// Returns the levels of `part` if they are cached or quick to generate.
fn find_lods(part: &MeshPart, cache: Option<&DiskCache>) -> Option<LodChain> {
    if part.mesh.indices.len() / 3 <= MAX_UNCACHED_TRIANGLES || !part.lods.render_levels.is_empty() {
        return Some(part.generate_lods());
    }
    postcard::from_bytes(&cache?.read_by_key(&compute_cache_key(part))?).ok()
}

fn find_or_generate_lods(part: &MeshPart, cache: Option<&DiskCache>) -> LodChain {
    find_lods(part, cache).unwrap_or_else(|| {
        let lods = part.generate_lods();
        if let Some(cache) = cache
            && let Ok(bytes) = postcard::to_vec(&lods)
            && let Err(error) = cache.write_by_key(&compute_cache_key(part), &bytes)
        {
            tracing::debug!("cannot write levels of detail to the cache: {error}");
        }
        lods
    })
}

/// Gives the parts that have no levels the result of `get_lods`. Returns true if it had one for each of them.
fn fill_lods(models: &mut Models, get_lods: impl Fn(&MeshPart) -> Option<LodChain> + Sync) -> bool {
    let models = models.iter_mut().filter(|(id, _)| **id != TABLE_MODEL_ID);
    let parts: Vec<_> = models.flat_map(|(_, parts)| parts).filter(|part| part.lods.shadow_levels.is_empty()).collect();
    let chains = map_parallel(&parts, |part| get_lods(part));
    let is_complete = chains.iter().all(Option::is_some);
    for (part, lods) in parts.into_iter().zip(chains) {
        if let Some(lods) = lods {
            part.lods = lods;
        }
    }
    is_complete
}

impl ModelStreamer {
    pub(super) fn new(cache: Option<DiskCache>) -> Self {
        Self { cache, ..Self::default() }
    }

    /// Adds the levels that are at hand to the models of `assets`, and the previous game's models to its evictions.
    pub(super) fn add_assets(&mut self, assets: &mut Assets) {
        if assets.is_new_game {
            let mut previous = std::mem::replace(self, Self::new(self.cache.clone()));
            self.models.extend(previous.models.remove_entry(&TABLE_MODEL_ID));
            assets.evicted_ids.extend(previous.models.into_keys().chain(previous.merged_decor.into_keys()));
        }
        // Models that arrive together share buffers, so all are uploaded again and the first buffers are freed.
        if !fill_lods(&mut assets.models, |part| find_lods(part, self.cache.as_ref())) {
            self.queued_ids.extend(assets.models.keys());
        }
        self.replaced_ids.extend(assets.models.keys());
        self.models.extend(assets.models.iter().map(|(id, parts)| (*id, parts.as_slice().into())));
        self.materials.extend(assets.materials.iter().copied());
        if let Some(decor) = assets.decor.take() {
            self.is_merged_decor_stale |= !decor.is_empty() || !self.decor.is_empty();
            self.decor = decor;
        }
        self.is_merged_decor_stale |= self.decor.iter().any(|prop| assets.models.contains_key(&prop.model));
        self.start_job();
    }

    /// Returns a copy of every model in its latest version.
    pub(super) fn clone_models(&self) -> Models {
        self.models.iter().map(|(id, parts)| (*id, parts.to_vec())).chain(self.merged_decor.clone()).collect()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    pub(super) fn has_finished_job(&self) -> bool {
        self.job.as_ref().is_some_and(JoinHandle::is_finished)
    }

    fn start_job(&mut self) {
        if self.job.is_some() || (self.queued_ids.is_empty() && !self.is_merged_decor_stale) {
            return;
        }
        self.replaced_ids.clear();
        let queued_ids = std::mem::take(&mut self.queued_ids);
        let decor = std::mem::take(&mut self.is_merged_decor_stale).then(|| self.decor.clone());
        let sources = self.models.clone();
        let materials = self.materials.clone();
        let cache = self.cache.clone();
        let run_job = move || {
            let mut models = queued_ids.into_iter().map(|id| (id, sources[&id].to_vec())).collect();
            let mut merged_decor = decor.map(|props| merge_decor(&props, &sources, &materials));
            for models in std::iter::once(&mut models).chain(&mut merged_decor) {
                fill_lods(models, |part| Some(find_or_generate_lods(part, cache.as_ref())));
            }
            if let Some(cache) = cache.filter(|_| !models.is_empty()) {
                cache.evict_to_limit();
            }
            JobOutput { models, merged_decor }
        };
        let job = std::thread::Builder::new().name("models".into()).spawn(run_job);
        self.job = job.inspect_err(|error| tracing::info!(%error, "cannot start the thread for models")).ok();
    }

    /// Waits for the running job, and returns the models that it replaces. Returns `None` if there is no job.
    pub(super) fn finish_job(&mut self) -> Option<Assets> {
        let mut assets = Assets::default();
        match self.job.take()?.join() {
            Ok(JobOutput { mut models, merged_decor }) => {
                models.retain(|id, _| !self.replaced_ids.contains(id));
                self.models.extend(models.iter().map(|(id, parts)| (*id, parts.as_slice().into())));
                if let Some(merged_decor) = merged_decor {
                    assets.evicted_ids.extend(self.merged_decor.keys());
                    models.extend(merged_decor.clone());
                    self.merged_decor = merged_decor;
                }
                assets.models = models;
            }
            Err(_) => tracing::info!("the thread for models panicked, so some are drawn at full detail"),
        }
        self.start_job();
        Some(assets)
    }
}
