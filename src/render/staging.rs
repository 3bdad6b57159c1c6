//! [`AssetUploader`] uploads models and images on any thread, and returns [`GpuAssets`] for the frame thread to insert.
//!
//! Models uploaded together share a [`MeshPool`], and images of one size and format share a texture array, so that few
//! draw calls need a state change.

use super::gpu::Gpu;
use super::textures::create_texture_descriptor;
use super::upload;
use crate::pack::{Assets, Image, MeshPart, ShadingModel};
use crate::table::{AssetId, RenderMaterial};
use crate::texture::TextureEncoding;
use arrayvec::ArrayVec;
use glam::Vec3;
use rustc_hash::FxHashMap;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{AstcBlock, AstcChannel, BufferUsages, TextureFormat, TextureUsages};

pub(crate) const MAX_LOD_LEVELS: usize = 16;
/// An array stays allocated while any of its images is in use, so its size is limited.
const MAX_TEXTURE_ARRAY_BYTES: usize = 24 << 20;

/// One level of detail: a range of its pool's indices, and its geometric error in model units.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LodRange {
    pub first_index: u32,
    pub index_count: u32,
    pub error: f32,
}

/// From fine to coarse.
pub(crate) type LodRanges = ArrayVec<LodRange, MAX_LOD_LEVELS>;

#[derive(Clone)]
pub(crate) struct GpuPart {
    pub lods: LodRanges,
    pub shadow_lods: LodRanges,
    pub shading_model: ShadingModel,
    pub name: AssetId,
    pub material: RenderMaterial,
    pub has_vertex_colors: bool,
    /// The bounding box, in the model's space.
    pub center: Vec3,
    pub half_extents: Vec3,
}

#[derive(Clone)]
pub(crate) struct MeshPool {
    pub id: u32,
    pub vertices: wgpu::Buffer,
    pub indices: wgpu::Buffer,
}

#[derive(Clone)]
pub(crate) struct GpuModel {
    pub pool: MeshPool,
    pub parts: Vec<GpuPart>,
    /// The half extents of a bounding box centred on the model's origin.
    pub half_extents: Vec3,
}

#[derive(Clone)]
pub(crate) struct GpuImage {
    /// The id of the texture array that contains it.
    pub texture_array: u32,
    pub array_layer: u8,
    pub view: wgpu::TextureView,
    /// Its width in texels, if it was downscaled from its source.
    pub downscaled_width: Option<u32>,
}

/// Uploaded [`Assets`], for [`super::Renderer::insert_assets`].
#[derive(Clone)]
pub struct GpuAssets {
    pub(super) models: Vec<(AssetId, GpuModel)>,
    pub(super) images: Vec<(AssetId, GpuImage)>,
    pub(super) materials: Vec<(AssetId, RenderMaterial)>,
    pub image_aliases: Vec<(AssetId, AssetId)>,
    pub(super) removed_ids: Vec<AssetId>,
}

/// Uploads assets without submitting to the queue, so it is safe while an OpenXR runtime shares that queue.
pub struct AssetUploader {
    gpu: Gpu,
    /// The next free layer for each width, height and format.
    free_layers: FxHashMap<(u32, u32, TextureFormat), GpuImage>,
    /// Pools and arrays are numbered from one.
    last_id: u32,
}

pub(crate) fn create_array_view(texture: &wgpu::Texture) -> wgpu::TextureView {
    let dimension = Some(wgpu::TextureViewDimension::D2Array);
    texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() })
}

impl AssetUploader {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), free_layers: FxHashMap::default(), last_id: 0 }
    }

    pub fn upload_assets(&mut self, assets: &Assets) -> GpuAssets {
        let mut images: Vec<_> = assets.images.iter().collect();
        images.sort_by_key(|(_, image)| std::cmp::Reverse(image.remaining_in_batch));
        if assets.is_new_game {
            self.free_layers.clear();
        }
        GpuAssets {
            models: self.upload_models(assets),
            images: images.into_iter().map(|(id, image)| (*id, self.upload_image(image))).collect(),
            materials: assets.materials.clone(),
            image_aliases: assets.image_aliases.clone(),
            removed_ids: assets.evicted_ids.clone(),
        }
    }

    fn upload_models(&mut self, assets: &Assets) -> Vec<(AssetId, GpuModel)> {
        let mut vertices = Vec::new();
        let mut indices = Vec::new();
        let mut append_part = |part: &MeshPart| {
            let base_vertex = vertices.len() as u32;
            vertices.extend_from_slice(&part.mesh.vertices);
            let mut append_level = |level_indices: &[u32], error| {
                let first_index = indices.len() as u32;
                indices.extend(level_indices.iter().map(|index| base_vertex + index));
                LodRange { first_index, index_count: level_indices.len() as u32, error }
            };
            let full_detail = append_level(&part.mesh.indices, 0.0);
            let [coarser_lods, mut shadow_lods] = [&part.lods.render_levels, &part.lods.shadow_levels].map(|levels| {
                let levels = levels.iter().take(MAX_LOD_LEVELS - 1);
                levels.map(|level| append_level(&level.indices, level.error)).collect::<LodRanges>()
            });
            if shadow_lods.is_empty() {
                shadow_lods.push(full_detail);
            }
            let (min, max) = part.mesh.compute_bounds();
            GpuPart {
                lods: [full_detail].into_iter().chain(coarser_lods).collect(),
                shadow_lods,
                shading_model: part.shading_model,
                name: part.material_name,
                material: part.material,
                has_vertex_colors: part.mesh.vertices.iter().any(|vertex| vertex.color != [255; 4]),
                center: min.midpoint(max),
                half_extents: (max - min) / 2.0,
            }
        };
        let parts: Vec<Vec<_>> =
            assets.models.values().map(|parts| parts.iter().map(&mut append_part).collect()).collect();
        if indices.is_empty() {
            return Vec::new();
        }
        let create_buffer = |contents, usage| {
            self.gpu.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
        };
        self.last_id += 1;
        let pool = MeshPool {
            id: self.last_id,
            vertices: create_buffer(bytemuck::cast_slice(&vertices), BufferUsages::VERTEX),
            indices: create_buffer(bytemuck::cast_slice(&indices), BufferUsages::INDEX),
        };
        let create_model = |(id, parts): (&AssetId, Vec<GpuPart>)| {
            let half_extents =
                parts.iter().map(|part| part.center.abs() + part.half_extents).fold(Vec3::ZERO, Vec3::max);
            (*id, GpuModel { pool: pool.clone(), parts, half_extents })
        };
        assets.models.keys().zip(parts).map(create_model).collect()
    }

    pub(super) fn upload_image(&mut self, image: &Image) -> GpuImage {
        let format = match image.encoding {
            TextureEncoding::Rgba => TextureFormat::Rgba8Unorm,
            TextureEncoding::Bc7 => TextureFormat::Bc7RgbaUnorm,
            TextureEncoding::Astc => TextureFormat::Astc { block: AstcBlock::B4x4, channel: AstcChannel::Unorm },
        };
        let format = if image.is_srgb { format.add_srgb_suffix() } else { format };
        let array_key = (image.width, image.height, format);
        let slot = self.free_layers.remove(&array_key).unwrap_or_else(|| {
            let layer_count =
                (image.remaining_in_batch + 1).min(MAX_TEXTURE_ARRAY_BYTES / image.pixels.len()).clamp(1, 255) as u32;
            let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
            let descriptor = create_texture_descriptor([image.width, image.height, layer_count], format, usage);
            let texture = self
                .gpu
                .device
                .create_texture(&wgpu::TextureDescriptor { mip_level_count: image.mip_level_count, ..descriptor });
            self.last_id += 1;
            GpuImage {
                texture_array: self.last_id,
                array_layer: 0,
                view: create_array_view(&texture),
                downscaled_width: None,
            }
        });
        let texture = slot.view.texture();
        let mut pixels = &image.pixels[..];
        let (block_size, _) = format.block_dimensions();
        let block_bytes = format.block_copy_size(None).unwrap_or(4);
        for mip_level in 0..image.mip_level_count {
            let size = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
            let size = size.mip_level_size(mip_level, wgpu::TextureDimension::D2).physical_size(format);
            let row_bytes = size.width / block_size * block_bytes;
            let origin = wgpu::Origin3d { x: 0, y: 0, z: slot.array_layer.into() };
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
            let level = pixels.split_off(..(row_bytes * size.height / block_size) as usize).unwrap_or_default();
            let target = wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() };
            upload::write_texture(&self.gpu.queue, target, level, layout, size);
        }
        if u32::from(slot.array_layer) + 1 < texture.depth_or_array_layers() {
            self.free_layers.insert(array_key, GpuImage { array_layer: slot.array_layer + 1, ..slot.clone() });
        }
        GpuImage { downscaled_width: image.is_downscaled.then_some(image.width), ..slot }
    }
}
