//! Copies the main pass's depth to a compositor's depth image.
//!
//! wgpu has no depth resolve attachment, and the image may have another format and no copy usage, so this is a
//! render pass at both qualities. The main pass keeps its own depth format and pipelines.

use super::gpu::Gpu;
use super::pipelines::{OutputConfig, compile_shader, create_bind_group_layout};
use super::resources::create_bind_group;
use wgpu::{BindingResource, TextureViewDimension};

pub(crate) struct DepthResolve {
    pub format: wgpu::TextureFormat,
    pub pipeline: wgpu::RenderPipeline,
    source_layout: wgpu::BindGroupLayout,
}

impl DepthResolve {
    /// Compiles the pipeline for depth targets of `format`.
    pub(crate) fn new(device: &wgpu::Device, output: OutputConfig, format: wgpu::TextureFormat) -> Self {
        let multisampled = output.sample_count > 1;
        let layer = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: TextureViewDimension::D2,
            multisampled,
        };
        let source_layout = create_bind_group_layout(device, &[layer; 2]);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&source_layout)],
            immediate_size: 0,
        });
        let texture_type = if multisampled { "texture_depth_multisampled_2d" } else { "texture_depth_2d" };
        let source = include_str!("../../shaders/depth_resolve.wgsl").replace("DEPTH_TEXTURE", texture_type);
        let module = compile_shader(device, &source, output);
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[("SAMPLE_COUNT", output.sample_count.into())],
                    ..Default::default()
                },
                targets: &[],
            }),
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Always),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: output.multiview_mask,
            cache: None,
        });
        Self { format, pipeline, source_layout }
    }

    /// Binds the main pass's `depth`, which has one layer or two.
    pub(crate) fn bind_source(&self, gpu: &Gpu, depth: &wgpu::Texture) -> wgpu::BindGroup {
        let layers = [0, depth.depth_or_array_layers() - 1].map(|base_array_layer| {
            depth.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_array_layer,
                array_layer_count: Some(1),
                ..Default::default()
            })
        });
        create_bind_group(gpu, &self.source_layout, layers.each_ref().map(BindingResource::TextureView))
    }
}
