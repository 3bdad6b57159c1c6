//! [`GpuResources`]: the renderer's uploaded models, images and materials by asset id, with a cache of bind groups.

use super::gpu::Gpu;
use super::staging::{AssetUploader, GpuAssets, GpuImage, GpuModel};
use crate::pack::Image;
use crate::table::{AssetId, RenderMaterial, TextureSampler, TextureSlot};
use rustc_hash::FxHashMap;

/// In the order of [`WrapMode`](crate::table::WrapMode).
const WRAP_MODES: [wgpu::AddressMode; 3] =
    [wgpu::AddressMode::Repeat, wgpu::AddressMode::ClampToEdge, wgpu::AddressMode::MirrorRepeat];
/// The number of samplers for each filter.
const WRAP_COMBINATION_COUNT: u8 = (WRAP_MODES.len() * WRAP_MODES.len()) as u8;

/// A texture array and its sampler.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TextureBinding {
    /// Zero selects a white image.
    array_id: u32,
    sampler_index: u8,
}

impl TextureBinding {
    pub(crate) fn new(array_id: u32, TextureSampler { wrap_modes: [u, v], is_nearest }: TextureSampler) -> Self {
        let wrap_index = u as u8 * WRAP_MODES.len() as u8 + v as u8;
        Self { array_id, sampler_index: if is_nearest { 2 * WRAP_COMBINATION_COUNT + wrap_index } else { wrap_index } }
    }

    /// Selects the filter for what is read at grazing angles, unless the filter is nearest.
    pub(crate) fn use_detail_filter(&mut self) {
        if self.sampler_index < WRAP_COMBINATION_COUNT {
            self.sampler_index += WRAP_COMBINATION_COUNT;
        }
    }
}

/// The textures of a draw call, indexed by [`TextureSlot`]. A sprite mesh has its top and bottom in the first two.
pub(crate) type TextureSet = [TextureBinding; TextureSlot::COUNT];

/// Returns a sampler for each pair of wrap modes with `surface_filter`, then with `detail_filter`, then with nearest
/// magnification.
fn create_samplers(gpu: &Gpu, [surface_filter, detail_filter]: [&wgpu::SamplerDescriptor; 2]) -> Vec<wgpu::Sampler> {
    let nearest_filter = wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Nearest,
        anisotropy_clamp: 1,
        ..surface_filter.clone()
    };
    let mut samplers = Vec::new();
    for filter in [surface_filter, detail_filter, &nearest_filter] {
        for address_mode_u in WRAP_MODES {
            for address_mode_v in WRAP_MODES {
                let descriptor = wgpu::SamplerDescriptor { address_mode_u, address_mode_v, ..filter.clone() };
                samplers.push(gpu.device.create_sampler(&descriptor));
            }
        }
    }
    samplers
}

/// Binds each slot's view, and then each slot's sampler.
pub(crate) fn create_images_bind_group(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    slots: [(&wgpu::TextureView, &wgpu::Sampler); TextureSlot::COUNT],
) -> wgpu::BindGroup {
    let resources: [_; 2 * TextureSlot::COUNT] = std::array::from_fn(|index| match slots.get(index) {
        Some((view, _)) => wgpu::BindingResource::TextureView(view),
        None => wgpu::BindingResource::Sampler(slots[index - TextureSlot::COUNT].1),
    });
    create_bind_group(gpu, layout, resources)
}

pub(crate) struct GpuResources {
    pub models: FxHashMap<AssetId, GpuModel>,
    images: FxHashMap<AssetId, GpuImage>,
    pub materials: FxHashMap<AssetId, RenderMaterial>,
    image_aliases: FxHashMap<AssetId, AssetId>,
    pub bind_groups: FxHashMap<TextureSet, wgpu::BindGroup>,
    samplers: Vec<wgpu::Sampler>,
    white_image: GpuImage,
}

pub(crate) fn create_bind_group<const N: usize>(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource; N],
) -> wgpu::BindGroup {
    let entries: [_; N] =
        std::array::from_fn(|index| wgpu::BindGroupEntry { binding: index as u32, resource: resources[index].clone() });
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl GpuResources {
    /// `filters` are the surface filter and the detail filter.
    pub(crate) fn new(gpu: &Gpu, filters: [&wgpu::SamplerDescriptor; 2]) -> Self {
        Self {
            models: FxHashMap::default(),
            images: FxHashMap::default(),
            materials: FxHashMap::default(),
            image_aliases: FxHashMap::default(),
            bind_groups: FxHashMap::default(),
            samplers: create_samplers(gpu, filters),
            white_image: AssetUploader::new(gpu).upload_image(&Image::new(1, 1, vec![255; 4], false)),
        }
    }

    pub(crate) fn insert_assets(&mut self, assets: GpuAssets) {
        let GpuAssets { models, images, materials, image_aliases, removed_ids } = assets;
        for id in &removed_ids {
            self.models.remove(id);
            self.images.remove(id);
        }
        // A cached bind group would keep a removed or replaced image alive.
        if !removed_ids.is_empty() || images.iter().any(|(id, _)| self.images.contains_key(id)) {
            self.bind_groups.clear();
        }
        self.models.extend(models);
        self.images.extend(images);
        self.materials.extend(materials);
        if !removed_ids.is_empty() {
            self.image_aliases.retain(|_, image| self.images.contains_key(image));
        }
        self.image_aliases.extend(image_aliases);
    }

    /// Returns the id under which the image `id` is stored. Identical images are stored once.
    pub(crate) fn resolve_alias(&self, id: AssetId) -> AssetId {
        self.image_aliases.get(&id).copied().unwrap_or(id)
    }

    pub(crate) fn image(&self, id: AssetId) -> Option<&GpuImage> {
        self.images.get(&id)
    }

    /// Creates the entry of `bind_groups` for `textures` if it is missing.
    pub(crate) fn ensure_bind_group(&mut self, gpu: &Gpu, layout: &wgpu::BindGroupLayout, textures: TextureSet) {
        self.bind_groups.entry(textures).or_insert_with(|| {
            let slots = textures.map(|TextureBinding { array_id, sampler_index }| {
                let image = self.images.values().find(|image| image.texture_array == array_id);
                (&image.unwrap_or(&self.white_image).view, &self.samplers[usize::from(sampler_index)])
            });
            create_images_bind_group(gpu, layout, slots)
        });
    }
}
