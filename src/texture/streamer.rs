//! Builds a game's textures within a memory budget: one per distinct file, compressed, and cached on disk.
//!
//! The texture worker passes each batch of [`Assets`] through [`TextureStreamer::add_assets`], and then calls
//! [`TextureStreamer::process_batch`] until it returns `None`. Where the budget has reduced a sprite sheet, the cells
//! that are near the viewer get a full-resolution texture of their own, called a close-up. Models pass through
//! it too, and a later batch replaces those that had no levels of detail.

use super::models::ModelStreamer;
use super::parallel::get_worker_count;
pub use super::parallel::map_parallel;
use crate::pack::{
    Assets, Image, ImageSource, ImageSourceError, MeshPart, TextureEncoding, TextureRole, fit_texture_size,
};
use crate::storage::DiskCache;
use crate::table::{AssetId, ContentHash, Sprite};
use image::DynamicImage;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

/// The budget for a game's textures, without close-ups.
pub const TEXTURE_BUDGET_BYTES: u64 = 128 << 20;
/// The additional budget for close-ups.
pub const CLOSE_UP_BUDGET_BYTES: u64 = 48 << 20;
/// Every Vulkan device supports this.
const MAX_TEXTURE_DIMENSION: u32 = 4096;
const MAX_CLOSE_UP_DIMENSION: u32 = 2048;
const MAX_COVER_DIMENSION: u32 = 640;
/// A material's texture up to this size is not compressed. It is often a palette, whose blocks have unrelated colors.
const MAX_UNCOMPRESSED_PIXELS: u32 = 64 * 64;

/// A width and a height, in pixels.
type Size = [u32; 2];

/// Textures with equal keys can be layers of one texture array.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ArrayKey {
    size: Size,
    is_srgb: bool,
}

/// One texture, which serves all the image sources whose files are identical.
struct TextureEntry {
    source: ImageSource,
    /// The ids of those image sources.
    aliases: BTreeSet<AssetId>,
    digest: ContentHash,
    source_size: Size,
    planned_size: Size,
    /// The size of the latest build, whether or not it succeeded.
    built_size: Option<Size>,
}

impl TextureEntry {
    fn is_srgb(&self) -> bool {
        !matches!(self.source.role, TextureRole::LinearData | TextureRole::Opacity)
    }

    fn is_sprite_sheet(&self) -> bool {
        self.source.role == TextureRole::SpriteSheet
    }

    fn array_key(&self) -> ArrayKey {
        ArrayKey { size: self.planned_size, is_srgb: self.is_srgb() }
    }

    fn fit_size(&self, max_pixels: u64) -> Size {
        let is_cover = self.source.role == TextureRole::Cover;
        let max_dimension = if is_cover { MAX_COVER_DIMENSION } else { MAX_TEXTURE_DIMENSION };
        fit_texture_size(self.source_size, max_pixels, max_dimension)
    }
}

struct TextureJob {
    texture_id: AssetId,
    /// The cell of a close-up, or `None` for the whole texture.
    cell: Option<Sprite>,
    size: Size,
}

struct CloseUp {
    id: AssetId,
    size_bytes: u64,
}

struct DecodedSheet {
    texture_id: AssetId,
    image: Arc<DynamicImage>,
}

/// Plans and builds textures. It runs on one thread, and starts scoped workers for each batch.
pub struct TextureStreamer {
    encoding: TextureEncoding,
    cache: Option<DiskCache>,
    models: ModelStreamer,
    textures: BTreeMap<AssetId, TextureEntry>,
    /// Maps the id of an image source to the id of its texture.
    aliases: BTreeMap<AssetId, AssetId>,
    /// The textures to build, with the highest priority last.
    queue: Vec<AssetId>,
    /// The number of textures that are still to be built for each key.
    pending_counts: BTreeMap<ArrayKey, usize>,
    requested_cells: Vec<Sprite>,
    /// The resident close-ups, least recently requested first.
    close_ups: VecDeque<CloseUp>,
    /// Saves decoding a sheet again, since consecutive close-ups usually come from the same one.
    last_decoded: Mutex<Option<DecodedSheet>>,
    /// A message for each image that could not be read. The owner drains it.
    pub errors: Vec<String>,
}

impl TextureStreamer {
    pub fn new(encoding: TextureEncoding, cache: Option<DiskCache>) -> Self {
        Self {
            encoding,
            models: ModelStreamer::new(cache.clone()),
            cache,
            textures: BTreeMap::new(),
            aliases: BTreeMap::new(),
            queue: Vec::new(),
            pending_counts: BTreeMap::new(),
            requested_cells: Vec::new(),
            close_ups: VecDeque::new(),
            last_decoded: Mutex::default(),
            errors: Vec::new(),
        }
    }

    /// Queues every texture again, for a new GPU device that supports `encoding`.
    pub fn reset_for_encoding(&mut self, encoding: TextureEncoding) {
        self.encoding = encoding;
        self.close_ups.clear();
        for texture in self.textures.values_mut() {
            texture.built_size = None;
        }
        self.plan_sizes();
    }

    /// Queues the image sources of `assets`. Returns the rest, which can be drawn immediately, with evictions,
    /// and with aliases for the textures that already exist.
    pub fn add_assets(&mut self, mut assets: Assets) -> Assets {
        if assets.is_new_game {
            self.aliases.clear();
            for texture in self.textures.values_mut() {
                texture.aliases.clear();
            }
            assets.evicted_ids.extend(self.close_ups.drain(..).map(|close_up| close_up.id));
        }
        self.models.add_assets(&mut assets);
        self.add_image_sources(&mut assets);
        let unused_textures = self.textures.extract_if(.., |_, texture| texture.aliases.is_empty());
        assets.evicted_ids.extend(unused_textures.map(|(id, _)| id));
        self.plan_sizes();
        assets
    }

    /// Returns a copy of the game's models, for a new GPU device.
    pub fn clone_models(&self) -> BTreeMap<AssetId, Vec<MeshPart>> {
        self.models.clone_models()
    }

    /// Returns true if [`Self::poll_batch`] will have models to return later.
    pub fn has_pending_models(&self) -> bool {
        self.models.is_busy()
    }

    fn add_image_sources(&mut self, assets: &mut Assets) {
        let sources: Vec<_> = std::mem::take(&mut assets.image_sources).into_iter().collect();
        let headers = map_parallel(&sources, |(_, source)| source.read_digest_and_size());
        for ((alias, source), header) in sources.into_iter().zip(headers) {
            let (digest, source_size) = match header {
                Ok(header) => header,
                Err(error) => {
                    self.errors.push(error.to_string());
                    continue;
                }
            };
            let role_flags = [TextureRole::LinearData, TextureRole::Cover, TextureRole::Opacity]
                .map(|role| u8::from(source.role == role));
            let texture_id = AssetId::from_name("sheet:").with_suffix(&digest).with_suffix(&role_flags);
            self.aliases.insert(alias, texture_id);
            let texture = self.textures.entry(texture_id).or_insert_with(|| TextureEntry {
                source: source.clone(),
                aliases: BTreeSet::new(),
                digest,
                source_size,
                planned_size: source_size,
                built_size: None,
            });
            texture.aliases.insert(alias);
            texture.source = source;
            if texture.built_size.is_some() {
                assets.image_aliases.push((alias, texture_id));
            }
        }
    }

    /// Returns the bytes that the textures of `group` occupy if each is limited to `max_pixels`.
    fn compute_total_bytes(&self, group: &[&TextureEntry], max_pixels: u64) -> u64 {
        group.iter().map(|texture| self.encoding.compute_byte_size(texture.fit_size(max_pixels))).sum()
    }

    /// Returns the highest power-of-two limit on a texture's pixels at which `group` fits `budget_bytes`.
    fn find_pixel_limit(&self, group: &[&TextureEntry], budget_bytes: u64) -> u64 {
        let mut limits = (4..=24).rev().map(|exponent| 1 << exponent);
        limits.find(|limit| self.compute_total_bytes(group, *limit) <= budget_bytes).unwrap_or(16)
    }

    /// Chooses each texture's size and rebuilds the queue. Sprite sheets and other textures each get half of the
    /// budget, plus what the other group leaves unused. The largest textures of a group are halved first.
    fn plan_sizes(&mut self) {
        let (sheets, others): (Vec<_>, Vec<_>) = self.textures.values().partition(|texture| texture.is_sprite_sheet());
        let reserved_bytes = self.compute_total_bytes(&sheets, u64::MAX).min(TEXTURE_BUDGET_BYTES / 2);
        let other_limit = self.find_pixel_limit(&others, TEXTURE_BUDGET_BYTES - reserved_bytes);
        let sheet_budget = TEXTURE_BUDGET_BYTES.saturating_sub(self.compute_total_bytes(&others, other_limit));
        let sheet_limit = self.find_pixel_limit(&sheets, sheet_budget);
        self.queue.clear();
        self.pending_counts.clear();
        for (id, texture) in &mut self.textures {
            texture.planned_size = texture.fit_size(if texture.is_sprite_sheet() { sheet_limit } else { other_limit });
            if texture.built_size != Some(texture.planned_size) {
                self.queue.push(*id);
                *self.pending_counts.entry(texture.array_key()).or_default() += 1;
            }
        }
        // Cards and boards are built before the room, colors before data maps, and wide images before single cards.
        self.queue.sort_by_key(|id| {
            let texture = &self.textures[id];
            (texture.is_sprite_sheet(), texture.is_srgb(), texture.source_size[0])
        });
    }

    /// Sets the cells that need more resolution than their sheets have, nearest first.
    pub fn request_close_ups(&mut self, cells: Vec<Sprite>) {
        self.requested_cells = cells;
    }

    /// Evicts every close-up. None is built until the next call of [`Self::request_close_ups`].
    pub fn evict_close_ups(&mut self) -> Assets {
        self.requested_cells = Vec::new();
        self.last_decoded = Mutex::default();
        Assets { evicted_ids: self.close_ups.drain(..).map(|close_up| close_up.id).collect(), ..Assets::default() }
    }

    /// The ids of the image sources that have no texture yet.
    pub fn pending_images(&self) -> impl Iterator<Item = AssetId> {
        let unbuilt = self.textures.values().filter(|texture| texture.built_size.is_none());
        unbuilt.flat_map(|texture| texture.aliases.iter().copied())
    }

    /// The percentage of the textures that are built, or `None` if the queue is empty.
    pub fn progress_percent(&self) -> Option<u64> {
        (!self.queue.is_empty()).then(|| (100 - (self.queue.len() * 100).div_ceil(self.textures.len())) as u64)
    }

    /// The bytes of the textures and close-ups that have been built and not evicted.
    pub fn resident_bytes(&self) -> u64 {
        let built_sizes = self.textures.values().filter_map(|texture| texture.built_size);
        built_sizes.map(|size| self.encoding.compute_byte_size(size)).sum::<u64>() + self.close_up_bytes()
    }

    fn close_up_bytes(&self) -> u64 {
        self.close_ups.iter().map(|close_up| close_up.size_bytes).sum()
    }

    /// Returns jobs for the requested cells: the whole sheet if it has never been built, and otherwise a close-up.
    fn take_requested_jobs(&mut self) -> Vec<TextureJob> {
        let mut jobs = Vec::<TextureJob>::new();
        let mut remaining_bytes = CLOSE_UP_BUDGET_BYTES;
        for requested in &self.requested_cells {
            let texture_id = self.aliases.get(&requested.sheet).copied().unwrap_or(requested.sheet);
            let Some(texture) = self.textures.get(&texture_id) else { continue };
            if texture.built_size.is_none()
                && let Some(index) = self.queue.iter().rposition(|id| *id == texture_id)
            {
                if jobs.len() < get_worker_count() {
                    self.queue.remove(index);
                    jobs.push(TextureJob { texture_id, cell: None, size: texture.planned_size });
                }
                continue;
            }
            let cell = Sprite { sheet: texture_id, ..*requested };
            let [columns, rows] = [cell.columns, cell.rows].map(|count| u32::from(count.max(1)));
            let cell_size = [texture.source_size[0] / columns, texture.source_size[1] / rows];
            let size = fit_texture_size(cell_size, u64::MAX, MAX_CLOSE_UP_DIMENSION);
            let close_up = CloseUp { id: cell.cell_asset_id(), size_bytes: self.encoding.compute_byte_size(size) };
            let is_sharper = size[0] * columns > texture.planned_size[0] * 5 / 4;
            if !is_sharper || close_up.size_bytes > remaining_bytes {
                continue;
            }
            remaining_bytes -= close_up.size_bytes;
            if let Some(index) = self.close_ups.iter().position(|resident| resident.id == close_up.id) {
                self.close_ups.remove(index);
                self.close_ups.push_back(close_up);
            } else if jobs.is_empty() || (jobs.len() < get_worker_count() && jobs[0].texture_id != texture_id) {
                self.close_ups.push_back(close_up);
                jobs.push(TextureJob { texture_id, cell: Some(cell), size });
            }
        }
        jobs
    }

    /// Returns up to one job per worker, requested cells first. Close-ups over budget are added to `evicted_ids`.
    fn take_next_jobs(&mut self, evicted_ids: &mut Vec<AssetId>) -> Vec<TextureJob> {
        let mut jobs = self.take_requested_jobs();
        while self.close_up_bytes() > CLOSE_UP_BUDGET_BYTES
            && let Some(oldest) = self.close_ups.pop_front()
        {
            evicted_ids.push(oldest.id);
        }
        let idle_worker_count = get_worker_count().saturating_sub(jobs.len());
        for texture_id in self.queue.split_off(self.queue.len().saturating_sub(idle_worker_count)) {
            jobs.push(TextureJob { texture_id, cell: None, size: self.textures[&texture_id].planned_size });
        }
        jobs
    }

    /// Decodes the source of `job`, reusing `last_decoded`. A close-up's sheet is stored there.
    fn decode_source(&self, job: &TextureJob) -> Result<Arc<DynamicImage>, ImageSourceError> {
        let reused = self.last_decoded.lock().ok().and_then(|last| {
            last.as_ref().filter(|sheet| sheet.texture_id == job.texture_id).map(|sheet| sheet.image.clone())
        });
        let image = match reused {
            Some(image) => image,
            None => Arc::new(self.textures[&job.texture_id].source.decode()?),
        };
        if job.cell.is_some()
            && let Ok(mut last) = self.last_decoded.lock()
        {
            *last = Some(DecodedSheet { texture_id: job.texture_id, image: image.clone() });
        }
        Ok(image)
    }

    /// Reads the texture from the disk cache, or builds it and writes it there.
    fn build_texture(&self, job: &TextureJob) -> Result<Image, ImageSourceError> {
        let texture = &self.textures[&job.texture_id];
        let [width, height] = job.size;
        let role = texture.source.role;
        let is_palette = role == TextureRole::BaseColor && width * height <= MAX_UNCOMPRESSED_PIXELS;
        let encoding = if is_palette { TextureEncoding::Rgba } else { self.encoding };
        let is_srgb = texture.is_srgb();
        let is_downscaled = job.cell.is_none() && width * 5 / 4 < texture.source_size[0];
        let parameters = format!("texture 2 {encoding:?} {role:?} {:?} {:?}", job.size, job.cell.map(Sprite::uv_rect));
        let cache_key: ContentHash = blake3::keyed_hash(&texture.digest, parameters.as_bytes()).into();
        if let Some(pixels) = self.cache.as_ref().and_then(|cache| cache.read_by_key(&cache_key))
            && pixels.len() as u64 == encoding.compute_byte_size(job.size)
        {
            let mip_level_count = width.max(height).bit_width();
            return Ok(Image {
                width,
                height,
                mip_level_count,
                is_srgb,
                encoding,
                is_downscaled,
                remaining_in_batch: 0,
                pixels,
            });
        }
        let source = self.decode_source(job)?;
        let image = Image::from_region(&source, job.cell, job.size, is_srgb).into_encoded(encoding);
        if let Some(cache) = &self.cache
            && let Err(error) = cache.write_by_key(&cache_key, &image.pixels)
        {
            tracing::debug!("cannot write a texture to the cache: {error}");
        }
        Ok(Image { is_downscaled, ..image })
    }

    /// Like [`Self::poll_batch`], but waits for the models when no texture is left. Returns `None` when all is built.
    pub fn process_batch(&mut self) -> Option<Assets> {
        self.poll_batch().or_else(|| self.models.finish_job())
    }

    /// Returns the models that have been optimized, or builds up to one texture per worker. Returns `None` if there is
    /// nothing to build.
    pub fn poll_batch(&mut self) -> Option<Assets> {
        if self.models.has_finished_job() {
            return self.models.finish_job();
        }
        let mut assets = Assets::default();
        let jobs = self.take_next_jobs(&mut assets.evicted_ids);
        if jobs.is_empty() {
            self.last_decoded = Mutex::default();
            return None;
        }
        let results = map_parallel(&jobs, |job| self.build_texture(job));
        for (job, result) in jobs.iter().zip(results) {
            let texture = self.textures.get_mut(&job.texture_id)?;
            let mut remaining_in_batch = 0;
            if job.cell.is_none() {
                texture.built_size = Some(job.size);
                let pending_count = self.pending_counts.entry(texture.array_key()).or_default();
                *pending_count = pending_count.saturating_sub(1);
                remaining_in_batch = *pending_count;
            }
            match (result, job.cell) {
                (Ok(image), Some(cell)) => {
                    assets.images.insert(cell.cell_asset_id(), image);
                }
                (Ok(image), None) => {
                    assets.image_aliases.extend(texture.aliases.iter().map(|alias| (*alias, job.texture_id)));
                    assets.images.insert(job.texture_id, Image { remaining_in_batch, ..image });
                }
                (Err(error), _) => self.errors.push(error.to_string()),
            }
        }
        if self.queue.is_empty()
            && jobs.iter().any(|job| job.cell.is_none())
            && let Some(cache) = &self.cache
        {
            cache.evict_to_limit();
        }
        Some(assets)
    }
}
