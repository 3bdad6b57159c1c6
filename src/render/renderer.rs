//! [`Renderer`] owns the GPU state of a view. It prepares each frame's buffers and submits the passes in `passes`.

use super::atlas::{GlyphAtlas, GpuQuad};
use super::batch::{BatchOptions, Batcher};
use super::depth_resolve::DepthResolve;
use super::dynamic_buffer::DynamicBuffer;
use super::gpu::Gpu;
use super::lod::{DrawBudget, DrawCommand};
use super::mask::VisibilityMask;
use super::material::GpuMaterial;
use super::pipelines::{OutputConfig, Pipelines};
use super::recorder::RenderStats;
use super::resources::{GpuResources, create_bind_group};
use super::staging::GpuAssets;
use super::textures::{DEPTH_FORMAT, SHADOW_DEPTH_FORMAT, SHADOW_MAP_SIZE, create_texture_descriptor};
use super::timer::{GpuTimer, PassTimes};
use super::{uniforms, upload};
use crate::draw::{DrawList, Eye, Quad, is_sphere_in_frustum};
use crate::table::{Sprite, string_enum};
use core::time::Duration;
use glam::{Mat4, Vec2, Vec4};
use wgpu::{BindingResource, BufferUsages, TextureUsages};

/// The triangle budget of a frame, shadows included. It is exceeded only if no model has a coarser level.
pub const MAX_TRIANGLES: u32 = 360_000;
/// The most draw calls in a frame, over all passes, while any part is still drawn at several levels of detail.
pub const MAX_DRAWS: u32 = 100;
/// Draw calls reserved for the mask, both hand models (two each), decals, panels and the depth resolve.
const MAX_FIXED_DRAWS: u32 = 8;
const BACKGROUND_COLOR: Vec4 = Vec4::new(0.03, 0.022, 0.018, 1.0);

string_enum!(
    /// `low` has no MSAA, shadows or room, for software drivers.
    Quality { Low = "low", High = "high" }
);

/// Creates an attachment whose contents are not needed after its pass.
pub type TransientTextureFactory = fn(&wgpu::Device, &wgpu::TextureDescriptor) -> wgpu::Texture;

/// The main pass's own attachments.
pub(super) struct MainAttachments {
    pub(super) depth: wgpu::TextureView,
    /// Multisampled colour, before it is resolved.
    pub(super) multisampled_color: Option<wgpu::TextureView>,
    /// Binds `depth` for the depth resolve pass. Without it, `depth` is transient.
    pub(super) depth_source: Option<wgpu::BindGroup>,
}

/// Renders draw lists to targets of one format and view count. It is used on the frame thread only.
pub struct Renderer {
    pub gpu: Gpu,
    pub(super) output: OutputConfig,
    pub(super) pipelines: Pipelines,
    pub(super) resources: GpuResources,
    pub(super) glyph_atlas: GlyphAtlas,
    pub(super) batcher: Batcher,
    pub(super) quads: DynamicBuffer<GpuQuad>,
    /// The ranges of `quads` that hold the decals and the panels.
    pub(super) quad_ranges: [std::ops::Range<u32>; 2],
    uniform_buffer: wgpu::Buffer,
    uniform_bytes: Vec<u8>,
    /// The frame uniforms with the room's lights, for [`Layer::Environment`](crate::draw::Layer::Environment).
    room_uniform_buffer: wgpu::Buffer,
    pub(super) room_bind_group: wgpu::BindGroup,
    pub(super) frame_bind_group: wgpu::BindGroup,
    pub(super) shadow_bind_group: wgpu::BindGroup,
    pub(super) material_bind_group: wgpu::BindGroup,
    pub(super) shadow_map: wgpu::TextureView,
    last_shadow_matrix: Mat4,
    /// What the shadow map was last drawn with.
    last_shadow_commands: Vec<DrawCommand>,
    pub(super) attachments: Option<MainAttachments>,
    pub(super) visibility_mask: Option<VisibilityMask>,
    pub(super) depth_resolve: Option<DepthResolve>,
    timer: Option<GpuTimer>,
    pub transient_texture_factory: TransientTextureFactory,
    /// The width and height of the target's top left region to render to, in pixels. `None` is the whole target.
    pub viewport: Option<[u32; 2]>,
    /// Omits the environment and clears to transparent.
    pub is_passthrough: bool,
    /// Receives each frame's depth within `viewport`, encoded as [`super::NEAR_PLANE`] says, and 0 outside it. It is a
    /// single-sample attachment with the colour target's size and layers, in the format that was passed to
    /// [`Self::enable_depth_output`]. Setting it makes the main pass store its depth, which is costly on a tiled GPU.
    pub depth_target: Option<wgpu::TextureView>,
}

fn create_material_bind_group(gpu: &Gpu, pipelines: &Pipelines, buffer: &wgpu::Buffer) -> wgpu::BindGroup {
    let binding =
        wgpu::BufferBinding { buffer, offset: 0, size: wgpu::BufferSize::new(size_of::<GpuMaterial>() as u64) };
    create_bind_group(gpu, &pipelines.material_layout, [BindingResource::Buffer(binding)])
}

impl Renderer {
    /// Compiles every pipeline for targets of `format` that have `eye_count` layers, which must be 1 or 2.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat, eye_count: u32, quality: Quality) -> Self {
        let device = &gpu.device;
        let is_high_quality = quality == Quality::High;
        let multiview_mask = std::num::NonZeroU32::new(if eye_count == 2 { 0b11 } else { 0 });
        let output = OutputConfig {
            format,
            sample_count: if is_high_quality { 4 } else { 1 },
            multiview_mask,
            has_shadows: is_high_quality,
            is_software: gpu.is_software(),
        };
        let pipelines = Pipelines::new(device, output);
        let [uniform_buffer, room_uniform_buffer] = [(); 2].map(|()| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: uniforms::BUFFER_BYTES as u64,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        let shadow_map_size = if is_high_quality { SHADOW_MAP_SIZE } else { 1 };
        let shadow_map = create_texture_descriptor(
            [shadow_map_size, shadow_map_size, 1],
            SHADOW_DEPTH_FORMAT,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
        );
        let shadow_map = device.create_texture(&shadow_map).create_view(&Default::default());
        let linear = wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        };
        let shadow_sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            compare: Some(wgpu::CompareFunction::LessEqual),
            ..linear.clone()
        });
        // Sprites and decals are read at grazing angles, so they get more anisotropy than wood and felt.
        // A software driver would spend most of a frame on the anisotropy of a room.
        let surface_anisotropy = if output.is_software { 1 } else { 2 };
        let [detail_filter, surface_filter] = [8, surface_anisotropy].map(|anisotropy| wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mipmap_filter: if is_high_quality {
                wgpu::MipmapFilterMode::Linear
            } else {
                wgpu::MipmapFilterMode::Nearest
            },
            anisotropy_clamp: if is_high_quality { anisotropy } else { 1 },
            ..linear.clone()
        });
        let [detail_sampler, surface_sampler] =
            [&detail_filter, &surface_filter].map(|filter| device.create_sampler(filter));
        let batcher = Batcher::new(gpu);
        let resources = [
            uniform_buffer.as_entire_binding(),
            BindingResource::Sampler(&surface_sampler),
            BindingResource::TextureView(&shadow_map),
            BindingResource::Sampler(&shadow_sampler),
            BindingResource::Sampler(&detail_sampler),
        ];
        let mut room_resources = resources.clone();
        room_resources[0] = room_uniform_buffer.as_entire_binding();
        Self {
            room_bind_group: create_bind_group(gpu, &pipelines.frame_layout, room_resources),
            frame_bind_group: create_bind_group(gpu, &pipelines.frame_layout, resources),
            shadow_bind_group: create_bind_group(gpu, &pipelines.shadow_layout, [uniform_buffer.as_entire_binding()]),
            material_bind_group: create_material_bind_group(gpu, &pipelines, &batcher.group_builder.materials.buffer),
            resources: GpuResources::new(gpu, [&surface_filter, &detail_filter]),
            glyph_atlas: GlyphAtlas::new(gpu, &pipelines.images_layout, &surface_sampler),
            batcher,
            quads: DynamicBuffer::new(gpu, BufferUsages::VERTEX),
            quad_ranges: Default::default(),
            uniform_buffer,
            room_uniform_buffer,
            uniform_bytes: Vec::with_capacity(uniforms::BUFFER_BYTES),
            gpu: gpu.clone(),
            last_shadow_matrix: Mat4::ZERO,
            attachments: None,
            viewport: None,
            is_passthrough: false,
            last_shadow_commands: Vec::with_capacity(256),
            visibility_mask: None,
            depth_resolve: None,
            depth_target: None,
            timer: None,
            transient_texture_factory: |device, descriptor| device.create_texture(descriptor),
            output,
            pipelines,
            shadow_map,
        }
    }

    /// Adds or replaces uploaded assets, and removes the evicted ones.
    pub fn insert_assets(&mut self, assets: GpuAssets) {
        self.resources.insert_assets(assets);
        self.invalidate_shadow_map();
    }

    /// Makes the next frame draw the shadow map even if nothing has moved.
    pub fn invalidate_shadow_map(&mut self) {
        self.last_shadow_matrix = Mat4::ZERO;
    }

    /// Sets the area that is left at the background colour, except under panels. Each eye has a triangle list of any
    /// winding, on the z = -1 plane of its view. Two empty lists remove the mask.
    pub fn set_visibility_mask(&mut self, hidden_triangles: [&[Vec2]; 2]) {
        self.visibility_mask = VisibilityMask::new(&self.gpu.device, hidden_triangles);
    }

    /// Compiles the pipeline that writes to a [`Self::depth_target`] of `format`. Call it before the first such frame.
    pub fn enable_depth_output(&mut self, format: wgpu::TextureFormat) {
        self.depth_resolve = Some(DepthResolve::new(&self.gpu.device, self.output, format));
        self.attachments = None;
    }

    /// Starts measuring frames for [`Self::take_gpu_time`]. Does nothing if the device lacks `TIMESTAMP_QUERY`.
    pub fn enable_gpu_timer(&mut self) {
        if self.timer.is_none() {
            self.timer = GpuTimer::new(&self.gpu);
        }
    }

    /// Returns the GPU time of the newest frame that has finished since the last call, if any. Never waits.
    pub fn take_gpu_time(&mut self) -> Option<Duration> {
        self.take_pass_times().map(|times| times.total)
    }

    /// Takes the same sample as [`Self::take_gpu_time`], with the time of each pass.
    pub fn take_pass_times(&mut self) -> Option<PassTimes> {
        self.timer.as_mut()?.take_sample(&self.gpu.device)
    }

    pub(super) fn background_color(&self) -> Vec4 {
        if self.is_passthrough { Vec4::ZERO } else { BACKGROUND_COLOR }
    }

    /// Returns the sprite cells that the last prepared frame magnified beyond their resolution, the largest first.
    pub fn detail_requests(&self) -> impl Iterator<Item = Sprite> {
        self.batcher.detail_requests.iter().map(|request| request.sprite)
    }

    /// Culls and batches `list` without calling wgpu. For a single view, pass the same eye twice.
    pub fn prepare_frame(&mut self, list: &DrawList, eyes: [Eye; 2]) {
        let planes = eyes.map(Eye::frustum_planes);
        let is_visible = |quad: &&Quad| {
            let radius = (quad.half_x_axis.length_squared() + quad.half_y_axis.length_squared()).sqrt();
            planes.iter().any(|planes| is_sphere_in_frustum(planes, quad.center, radius))
        };
        self.quads.items.clear();
        self.quad_ranges = [&list.decals, &list.panels].map(|quads| {
            let start = self.quads.items.len() as u32;
            self.quads.items.extend(quads.iter().filter(is_visible).map(|quad| self.glyph_atlas.encode_quad(quad)));
            start..self.quads.items.len() as u32
        });
        self.uniform_bytes.clear();
        uniforms::write_frame_uniforms(list, eyes, self.background_color(), &mut self.uniform_bytes);
        let hand_triangles: u32 = self
            .collect_hand_draws(list)
            .into_iter()
            .flatten()
            .map(|draw| draw.lod.index_count / 3 * draw.instances.len() as u32)
            .sum();
        let mask_triangles = self.visibility_mask.as_ref().map_or(0, |mask| mask.triangle_count);
        let fixed_triangles = 2 * (hand_triangles + self.quad_ranges[1].end) + mask_triangles;
        let options = BatchOptions {
            eyes,
            draw_environment: self.output.has_shadows && !self.is_passthrough,
            shadow_matrix: self.output.has_shadows.then(|| uniforms::compute_shadow_matrix(list)),
            budget: DrawBudget {
                max_triangles: MAX_TRIANGLES.saturating_sub(fixed_triangles).max(MAX_TRIANGLES / 3),
                max_draws: MAX_DRAWS - MAX_FIXED_DRAWS,
            },
        };
        self.batcher.build(list, &self.resources, &options);
    }

    /// Draws the list that was last prepared.
    ///
    /// # Panics
    /// If `depth_target` is set, and its format is not the one that was passed to [`Self::enable_depth_output`].
    pub fn submit_frame(&mut self, list: &DrawList, target: &wgpu::TextureView) -> RenderStats {
        let gpu = &self.gpu;
        let Batcher { main_pass, shadow_pass, group_builder, .. } = &mut self.batcher;
        for batch in main_pass.batches.iter().chain(&shadow_pass.batches) {
            self.resources.ensure_bind_group(gpu, &self.pipelines.images_layout, batch.state.textures);
        }
        let materials = &mut group_builder.materials;
        let previous_size = materials.buffer.size();
        let have_materials_changed = materials.upload(gpu);
        if materials.buffer.size() != previous_size {
            self.material_bind_group = create_material_bind_group(gpu, &self.pipelines, &materials.buffer);
        }
        gpu.queue.write_buffer(&self.uniform_buffer, 0, &self.uniform_bytes);
        if let Some(lighting) = &list.room_lighting {
            let room_uniforms = uniforms::build_room_uniforms(&self.uniform_bytes, lighting);
            gpu.queue.write_buffer(&self.room_uniform_buffer, 0, bytemuck::bytes_of(&room_uniforms));
        }
        self.quads.upload(gpu);
        main_pass.instances.upload(gpu);
        let shadow_matrix = uniforms::compute_shadow_matrix(list);
        let is_shadow_map_stale = shadow_pass.instances.upload(gpu)
            || have_materials_changed
            || shadow_pass.commands != self.last_shadow_commands
            || shadow_matrix != self.last_shadow_matrix;
        self.last_shadow_commands.clone_from(&shadow_pass.commands);
        self.last_shadow_matrix = shadow_matrix;
        self.ensure_attachments(target.texture().size());

        let has_shadow_pass = is_shadow_map_stale && self.output.has_shadows;
        let timer_index = self.timer.as_mut().and_then(|timer| timer.begin_frame(has_shadow_pass));
        let timer = self.timer.as_ref().zip(timer_index).map(|(timer, index)| timer.slot(index));
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut stats = RenderStats::default();
        if has_shadow_pass {
            self.encode_shadow_pass(&mut encoder, timer, &mut stats);
        }
        self.encode_main_pass(&mut encoder, list, target, timer, &mut stats);
        self.encode_depth_resolve_pass(&mut encoder, timer, &mut stats);
        if let Some(timer) = timer {
            timer.request_readback(&mut encoder);
        }
        upload::submit_frame(&self.gpu.queue, encoder.finish());
        stats
    }

    /// Prepares and submits a frame.
    pub fn render_frame(&mut self, list: &DrawList, eyes: [Eye; 2], target: &wgpu::TextureView) -> RenderStats {
        self.prepare_frame(list, eyes);
        self.submit_frame(list, target)
    }

    fn ensure_attachments(&mut self, size: wgpu::Extent3d) {
        let resolve = self.depth_target.as_ref().map(|target| {
            let format = target.texture().format();
            let resolve = self.depth_resolve.as_ref().filter(|resolve| resolve.format == format);
            resolve.unwrap_or_else(|| panic!("depth_target is set, but enable_depth_output({format:?}) was not called"))
        });
        if let Some(attachments) = &self.attachments
            && attachments.depth.texture().size() == size
            && attachments.depth_source.is_some() == resolve.is_some()
        {
            return;
        }
        let create_descriptor = |format, usage| wgpu::TextureDescriptor {
            sample_count: self.output.sample_count,
            ..create_texture_descriptor([size.width, size.height, size.depth_or_array_layers], format, usage)
        };
        let create_transient = |format| {
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TRANSIENT_ATTACHMENT;
            (self.transient_texture_factory)(&self.gpu.device, &create_descriptor(format, usage))
        };
        let depth = if resolve.is_some() {
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
            self.gpu.device.create_texture(&create_descriptor(DEPTH_FORMAT, usage))
        } else {
            create_transient(DEPTH_FORMAT)
        };
        let color = (self.output.sample_count > 1).then(|| create_transient(self.output.format));
        self.attachments = Some(MainAttachments {
            depth: depth.create_view(&Default::default()),
            multisampled_color: color.map(|color| color.create_view(&Default::default())),
            depth_source: resolve.map(|resolve| resolve.bind_source(&self.gpu, &depth)),
        });
    }
}
