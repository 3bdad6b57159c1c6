//! [`Pipelines`]: the render pipelines and bind group layouts for one [`OutputConfig`], compiled before the first frame.

use super::atlas::GpuQuad;
use super::instance_group::GpuInstance;
use super::mask::MaskVertex;
use super::textures::{DEPTH_FORMAT, SHADOW_DEPTH_FORMAT, SHADOW_MAP_SIZE};
use crate::pack::{ShadingModel, Vertex};
use crate::table::TextureSlot;
use std::num::NonZeroU32;
use wgpu::{
    BindingType, CompareFunction, SamplerBindingType, TextureSampleType, VertexBufferLayout, vertex_attr_array,
};

pub(crate) struct Pipelines {
    pub frame_layout: wgpu::BindGroupLayout,
    /// The frame uniforms without the shadow map, which is the shadow pass's attachment.
    pub shadow_layout: wgpu::BindGroupLayout,
    pub images_layout: wgpu::BindGroupLayout,
    pub material_layout: wgpu::BindGroupLayout,
    /// In the order of [`ShadingModel`].
    pub surfaces: [wgpu::RenderPipeline; ShadingModel::ALL.len()],
    pub shadow: wgpu::RenderPipeline,
    /// For the casters that have holes or are translucent.
    pub masked_shadow: wgpu::RenderPipeline,
    pub mask: wgpu::RenderPipeline,
    pub decal: wgpu::RenderPipeline,
    pub panel: wgpu::RenderPipeline,
    /// A depth prepass and a colour pass, so that only the nearest surface of a translucent hand is blended.
    pub hand: [wgpu::RenderPipeline; 2],
}

/// The properties of the target and the device that pipelines are specialised for.
#[derive(Clone, Copy)]
pub(crate) struct OutputConfig {
    pub format: wgpu::TextureFormat,
    pub sample_count: u32,
    pub multiview_mask: Option<NonZeroU32>,
    pub has_shadows: bool,
    pub is_software: bool,
}

const VERTEX_LAYOUT: VertexBufferLayout = VertexBufferLayout {
    array_stride: size_of::<Vertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2, 3 => Unorm8x4, 14 => Float32x2],
};
const INSTANCE_LAYOUT: VertexBufferLayout = VertexBufferLayout {
    array_stride: size_of::<GpuInstance>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &vertex_attr_array![4 => Float32x3, 5 => Float32x3, 6 => Float32x3, 7 => Float32x3,
        8 => Unorm8x4, 9 => Unorm8x4, 10 => Unorm8x4, 11 => Uint8x4, 12 => Float32x4, 13 => Float32x4],
};
const SHADOW_INSTANCE_LAYOUT: VertexBufferLayout =
    VertexBufferLayout { array_stride: 48, attributes: INSTANCE_LAYOUT.attributes.split_at(4).0, ..INSTANCE_LAYOUT };
const QUAD_LAYOUT: VertexBufferLayout = VertexBufferLayout {
    array_stride: size_of::<GpuQuad>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Unorm8x4, 4 => Float32x4, 5 => Float32x4],
};
const MASK_VERTEX_LAYOUT: VertexBufferLayout = VertexBufferLayout {
    array_stride: size_of::<MaskVertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &vertex_attr_array![0 => Float32x2, 1 => Float32x2],
};

/// In `source`, `EYE_INPUT` declares the view index if `output` has several views, and `EYE` is its value.
pub(crate) fn compile_shader(device: &wgpu::Device, source: &str, output: OutputConfig) -> wgpu::ShaderModule {
    let is_multiview = output.multiview_mask.is_some();
    let input = if is_multiview { "@builtin(view_index) eye: u32" } else { "" };
    let eye = if is_multiview { "eye" } else { "0" };
    let source = wgpu::ShaderSource::Wgsl(source.replace("EYE_INPUT", input).replace("EYE", eye).into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

pub(crate) fn create_bind_group_layout(device: &wgpu::Device, types: &[BindingType]) -> wgpu::BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entries: Vec<_> = (0..)
        .zip(types)
        .map(|(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
        .collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

fn create_depth_state(writes_depth: bool, compare: CompareFunction) -> wgpu::DepthStencilState {
    wgpu::DepthStencilState {
        format: DEPTH_FORMAT,
        depth_write_enabled: Some(writes_depth),
        depth_compare: Some(compare),
        stencil: wgpu::StencilState::default(),
        bias: wgpu::DepthBiasState::default(),
    }
}

/// A shader module, and the names of the entry points of one pipeline.
#[derive(Clone, Copy)]
struct ShaderEntries<'a> {
    module: &'a wgpu::ShaderModule,
    vertex: &'static str,
    fragment: &'static str,
    /// The fragment shader's alpha is the fraction of the samples to cover.
    outputs_coverage: bool,
}

impl<'a> ShaderEntries<'a> {
    fn new(module: &'a wgpu::ShaderModule) -> Self {
        Self { module, vertex: "vertex", fragment: "fragment", outputs_coverage: false }
    }

    fn for_shading_model(module: &'a wgpu::ShaderModule, shading_model: ShadingModel) -> Self {
        let fragment = match shading_model {
            ShadingModel::Pbr | ShadingModel::PbrDoubleSided => "opaque_fragment",
            ShadingModel::AlphaMask => "masked_fragment",
            ShadingModel::AlphaBlend => "blended_fragment",
            _ => return Self::new(module),
        };
        Self { module, vertex: "pbr_vertex", fragment, outputs_coverage: shading_model == ShadingModel::AlphaMask }
    }
}

impl Pipelines {
    pub(crate) fn new(device: &wgpu::Device, output: OutputConfig) -> Self {
        let texture_binding =
            |sample_type, view_dimension| BindingType::Texture { sample_type, view_dimension, multisampled: false };
        let shadow_map = texture_binding(TextureSampleType::Depth, wgpu::TextureViewDimension::D2);
        let texture_array =
            texture_binding(TextureSampleType::Float { filterable: true }, wgpu::TextureViewDimension::D2Array);
        let uniform = BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let [filtering_sampler, comparison_sampler] =
            [SamplerBindingType::Filtering, SamplerBindingType::Comparison].map(BindingType::Sampler);
        let frame_layout = create_bind_group_layout(
            device,
            &[uniform, filtering_sampler, shadow_map, comparison_sampler, filtering_sampler],
        );
        let shadow_layout = create_bind_group_layout(device, &[uniform]);
        let image_bindings = [[texture_array; TextureSlot::COUNT], [filtering_sampler; TextureSlot::COUNT]];
        let images_layout = create_bind_group_layout(device, image_bindings.as_flattened());
        let material_binding = BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: None,
        };
        let material_layout = create_bind_group_layout(device, &[material_binding]);
        let create_layout = |bind_group_layouts: &[_]| {
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts,
                immediate_size: 0,
            })
        };
        let main_pipeline_layout = create_layout(&[Some(&frame_layout), Some(&images_layout), Some(&material_layout)]);
        let [surface, quad, hand, mask] = [
            concat!(include_str!("../../shaders/surface.wgsl"), include_str!("../../shaders/pbr.wgsl")),
            include_str!("../../shaders/quad.wgsl"),
            include_str!("../../shaders/hand.wgsl"),
            include_str!("../../shaders/mask.wgsl"),
        ]
        .map(|body| compile_shader(device, &[include_str!("../../shaders/frame.wgsl"), body].concat(), output));
        let create_pipeline =
            |shader: ShaderEntries, constants: &[_], buffers: &[_], primitive, depth, blend, write_mask| {
                let module = shader.module;
                let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
                let targets = [Some(wgpu::ColorTargetState { format: output.format, blend, write_mask })];
                device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label: None,
                    layout: Some(&main_pipeline_layout),
                    vertex: wgpu::VertexState {
                        module,
                        entry_point: Some(shader.vertex),
                        compilation_options: compilation_options.clone(),
                        buffers,
                    },
                    fragment: Some(wgpu::FragmentState {
                        module,
                        entry_point: Some(shader.fragment),
                        compilation_options,
                        targets: &targets,
                    }),
                    primitive,
                    depth_stencil: Some(depth),
                    multisample: wgpu::MultisampleState {
                        count: output.sample_count,
                        alpha_to_coverage_enabled: shader.outputs_coverage && output.sample_count > 1,
                        ..Default::default()
                    },
                    multiview_mask: output.multiview_mask,
                    cache: None,
                })
            };
        let culled = wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() };
        let strip = wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..culled };
        let blended = Some(wgpu::BlendState::ALPHA_BLENDING);
        let all_channels = wgpu::ColorWrites::ALL;
        let create_depth_test = |writes_depth| create_depth_state(writes_depth, CompareFunction::GreaterEqual);
        let meshes = [Some(VERTEX_LAYOUT), Some(INSTANCE_LAYOUT)];
        let is_software = ("IS_SOFTWARE", f64::from(u8::from(output.is_software)));
        let surfaces = ShadingModel::ALL.map(|shading_model| {
            let constants = [
                ("SHADING_MODEL", f64::from(shading_model as u8)),
                ("SHADOW_MAP_SIZE", f64::from(SHADOW_MAP_SIZE * u32::from(output.has_shadows))),
                ("SAMPLE_COUNT", f64::from(output.sample_count)),
                is_software,
            ];
            // The shaders that discard cull their own faces, which saves a pipeline for each.
            let primitive = if shading_model >= ShadingModel::PbrDoubleSided { Default::default() } else { culled };
            let is_opaque = shading_model != ShadingModel::AlphaBlend;
            create_pipeline(
                ShaderEntries::for_shading_model(&surface, shading_model),
                &constants,
                &meshes,
                primitive,
                create_depth_test(is_opaque),
                (!is_opaque).then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                all_channels,
            )
        });
        let create_shadow_pipeline = |layout: wgpu::PipelineLayout, vertex_entry, fragment_entry: Option<&str>| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&layout),
                vertex: wgpu::VertexState {
                    module: &surface,
                    entry_point: Some(vertex_entry),
                    compilation_options: Default::default(),
                    buffers: &[Some(VERTEX_LAYOUT), Some(SHADOW_INSTANCE_LAYOUT)],
                },
                fragment: fragment_entry.map(|entry_point| wgpu::FragmentState {
                    module: &surface,
                    entry_point: Some(entry_point),
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: std::slice::from_ref(&is_software),
                        ..Default::default()
                    },
                    targets: &[],
                }),
                // No culling, so that a sheet casts a shadow whichever side faces the sun.
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: SHADOW_DEPTH_FORMAT,
                    ..create_depth_state(true, CompareFunction::Less)
                }),
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        let shadow = create_shadow_pipeline(create_layout(&[Some(&shadow_layout)]), "shadow_vertex", None);
        let masked_shadow = create_shadow_pipeline(
            create_layout(&[Some(&shadow_layout), Some(&images_layout), Some(&material_layout)]),
            "masked_shadow_vertex",
            Some("masked_shadow_fragment"),
        );
        let [quad, hand, mask] = [&quad, &hand, &mask].map(ShaderEntries::new);
        Self {
            // An Adreno stops building its low-resolution depth (LRZ) at a depth write with an `Always` test, blending
            // or masked colour, so the visibility mask is an ordinary opaque draw.
            mask: create_pipeline(
                mask,
                &[],
                &[Some(MASK_VERTEX_LAYOUT)],
                Default::default(),
                create_depth_test(true),
                None,
                all_channels,
            ),
            decal: create_pipeline(
                quad,
                &[("WRITES_DEPTH", 0.0)],
                &[Some(QUAD_LAYOUT)],
                strip,
                create_depth_test(false),
                blended,
                all_channels,
            ),
            // Panels cover the world and replace its depth, which ends LRZ. They follow every draw of the world.
            panel: create_pipeline(
                quad,
                &[("WRITES_DEPTH", 1.0)],
                &[Some(QUAD_LAYOUT)],
                strip,
                create_depth_state(true, CompareFunction::Always),
                blended,
                all_channels,
            ),
            hand: [(true, wgpu::ColorWrites::empty()), (false, all_channels)].map(|(writes_depth, write_mask)| {
                create_pipeline(
                    hand,
                    &[],
                    &[Some(VERTEX_LAYOUT)],
                    Default::default(),
                    create_depth_test(writes_depth),
                    blended,
                    write_mask,
                )
            }),
            surfaces,
            shadow,
            masked_shadow,
            frame_layout,
            shadow_layout,
            images_layout,
            material_layout,
        }
    }
}
