//! A render pass that counts its draw calls and skips state changes that would change nothing.

use super::material::GpuMaterial;
use super::staging::{LodRange, MeshPool};
use std::ops::Range;
use wgpu::{BindGroup, Buffer, RenderPass, RenderPipeline};

/// The work that one frame submitted, for both eyes together.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderStats {
    /// The draw calls of all passes.
    pub draw_count: u32,
    /// The part of `draw_count` that draws instances of a model's part or a hand.
    pub mesh_draw_count: u32,
    pub triangle_count: u32,
}

pub(crate) struct TrackedRenderPass<'a> {
    pass: RenderPass<'a>,
    stats: &'a mut RenderStats,
    pipeline: Option<&'a RenderPipeline>,
    bind_groups: [Option<&'a BindGroup>; 2],
    material_index: Option<u32>,
    vertex_buffers: [Option<&'a Buffer>; 2],
    index_buffer: Option<&'a Buffer>,
}

/// Stores `new` in `bound`. Returns true if that held something else.
fn update_binding<'a, T: PartialEq>(bound: &mut Option<&'a T>, new: &'a T) -> bool {
    bound.replace(new) != Some(new)
}

impl<'a> TrackedRenderPass<'a> {
    /// Limits `pass` to the top left `viewport` pixels of its attachments, if given.
    pub(crate) fn new(mut pass: RenderPass<'a>, viewport: Option<[u32; 2]>, stats: &'a mut RenderStats) -> Self {
        if let Some([width, height]) = viewport {
            pass.set_viewport(0.0, 0.0, width.max(1) as f32, height.max(1) as f32, 0.0, 1.0);
            pass.set_scissor_rect(0, 0, width, height);
        }
        Self {
            pass,
            stats,
            pipeline: None,
            bind_groups: [None; 2],
            material_index: None,
            vertex_buffers: [None; 2],
            index_buffer: None,
        }
    }

    pub(crate) fn set_pipeline(&mut self, pipeline: &'a RenderPipeline) {
        if update_binding(&mut self.pipeline, pipeline) {
            self.pass.set_pipeline(pipeline);
        }
    }

    pub(crate) fn set_bind_group(&mut self, index: u32, group: &'a BindGroup) {
        if update_binding(&mut self.bind_groups[index as usize], group) {
            self.pass.set_bind_group(index, group, &[]);
        }
    }

    /// `materials` must be the same throughout the pass.
    pub(crate) fn set_material(&mut self, materials: &BindGroup, index: u32) {
        if self.material_index.replace(index) != Some(index) {
            self.pass.set_bind_group(2, materials, &[index * size_of::<GpuMaterial>() as u32]);
        }
    }

    pub(crate) fn set_vertex_buffer(&mut self, slot: u32, buffer: &'a Buffer) {
        if update_binding(&mut self.vertex_buffers[slot as usize], buffer) {
            self.pass.set_vertex_buffer(slot, buffer.slice(..));
        }
    }

    pub(crate) fn set_mesh_pool(&mut self, pool: &'a MeshPool) {
        self.set_vertex_buffer(0, &pool.vertices);
        if update_binding(&mut self.index_buffer, &pool.indices) {
            self.pass.set_index_buffer(pool.indices.slice(..), wgpu::IndexFormat::Uint32);
        }
    }

    /// Draws `lod` of the current pool. The call is direct because indirect ones are reported to draw nothing on a
    /// Quest: <https://github.com/gfx-rs/wgpu/issues/8801>.
    pub(crate) fn draw_mesh(&mut self, lod: LodRange, instances: Range<u32>) {
        self.stats.mesh_draw_count += 1;
        self.count_draw(lod.index_count / 3, &instances);
        self.pass.draw_indexed(lod.first_index..lod.first_index + lod.index_count, 0, instances);
    }

    /// Draws a triangle list without indices.
    pub(crate) fn draw_triangles(&mut self, triangle_count: u32) {
        self.count_draw(triangle_count, &(0..1));
        self.pass.draw(0..triangle_count * 3, 0..1);
    }

    /// Draws a strip of four vertices for each of `instances`.
    pub(crate) fn draw_quads(&mut self, instances: Range<u32>) {
        self.count_draw(2, &instances);
        self.pass.draw(0..4, instances);
    }

    fn count_draw(&mut self, triangles_per_instance: u32, instances: &Range<u32>) {
        let triangle_count = triangles_per_instance.saturating_mul(instances.len() as u32);
        self.stats.draw_count += 1;
        self.stats.triangle_count = self.stats.triangle_count.saturating_add(triangle_count);
    }
}
