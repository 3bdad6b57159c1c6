//! Encodes a [`Renderer`]'s passes: the shadow pass, one forward pass for both eyes, and the depth resolve pass.

use super::batch::{DrawBatch, PassBatches};
use super::recorder::{RenderStats, TrackedRenderPass};
use super::renderer::Renderer;
use super::staging::{LodRange, MeshPool};
use super::timer::TimerSlot;
use super::uniforms::MAX_HANDS;
use crate::draw::{DrawList, Layer};
use crate::pack::ShadingModel;
use crate::pack::presets::builtin_asset_id;
use crate::table::AssetId;
use std::ops::Range;
use wgpu::{LoadOp, Operations, StoreOp};

const REMOTE_HAND_MODEL: AssetId = builtin_asset_id("glove-far");
const LOCAL_HAND_MODEL: AssetId = builtin_asset_id("glove");

/// The instances of one hand model.
pub(super) struct HandDraw<'a> {
    pool: &'a MeshPool,
    pub lod: LodRange,
    pub instances: Range<u32>,
}

impl Renderer {
    /// Returns the draws of the remote and the local hands. `list.hands` must have the remote ones first.
    pub(super) fn collect_hand_draws(&self, list: &DrawList) -> [Option<HandDraw<'_>>; 2] {
        let remote_count = list.hands.partition_point(|hand| hand.is_remote).min(MAX_HANDS) as u32;
        let hand_count = list.hands.len().min(MAX_HANDS) as u32;
        [(REMOTE_HAND_MODEL, 0..remote_count), (LOCAL_HAND_MODEL, remote_count..hand_count)].map(|(id, instances)| {
            let model = self.resources.models.get(&id).filter(|_| !instances.is_empty())?;
            Some(HandDraw { pool: &model.pool, lod: model.parts[0].lods[0], instances })
        })
    }

    pub(super) fn encode_shadow_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        timer: Option<&TimerSlot>,
        stats: &mut RenderStats,
    ) {
        let depth_ops = Some(Operations { load: LoadOp::Clear(1.0), store: StoreOp::Store });
        let depth = wgpu::RenderPassDepthStencilAttachment { view: &self.shadow_map, depth_ops, stencil_ops: None };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(depth),
            timestamp_writes: timer.map(TimerSlot::shadow_writes),
            ..Default::default()
        });
        let mut pass = TrackedRenderPass::new(pass, None, stats);
        pass.set_bind_group(0, &self.shadow_bind_group);
        for batch in &self.batcher.shadow_pass.batches {
            if batch.state.shading_model.uses_alpha() {
                pass.set_pipeline(&self.pipelines.masked_shadow);
                self.bind_material(&mut pass, batch);
            } else {
                pass.set_pipeline(&self.pipelines.shadow);
            }
            self.draw_batch(&mut pass, &self.batcher.shadow_pass, batch);
        }
    }

    pub(super) fn encode_main_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        list: &DrawList,
        target: &wgpu::TextureView,
        timer: Option<&TimerSlot>,
        stats: &mut RenderStats,
    ) {
        let Some(attachments) = &self.attachments else { return };
        let store_if = |needed: bool| if needed { StoreOp::Store } else { StoreOp::Discard };
        let outputs_depth = attachments.depth_source.is_some();
        let [r, g, b, a] = self.background_color().as_dvec4().to_array();
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: attachments.multisampled_color.as_ref().unwrap_or(target),
                depth_slice: None,
                resolve_target: attachments.multisampled_color.as_ref().map(|_| target),
                ops: Operations {
                    load: LoadOp::Clear(wgpu::Color { r, g, b, a }),
                    store: store_if(attachments.multisampled_color.is_none()),
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &attachments.depth,
                depth_ops: Some(Operations { load: LoadOp::Clear(0.0), store: store_if(outputs_depth) }),
                stencil_ops: None,
            }),
            multiview_mask: self.output.multiview_mask,
            timestamp_writes: timer.map(|timer| timer.main_writes(!outputs_depth)),
            ..Default::default()
        });
        let mut pass = TrackedRenderPass::new(pass, self.viewport, stats);
        pass.set_bind_group(0, &self.frame_bind_group);
        pass.set_material(&self.material_bind_group, 0);
        if let Some(mask) = &self.visibility_mask {
            pass.set_pipeline(&self.pipelines.mask);
            // The layout that all of the pass's pipelines share has images, though the mask samples none.
            pass.set_bind_group(1, &self.glyph_atlas.bind_group);
            pass.set_vertex_buffer(0, &mask.vertices);
            pass.draw_triangles(mask.triangle_count);
        }
        // Front to back, for early depth rejection.
        self.draw_layers(&mut pass, list, &[Layer::Pieces, Layer::Furniture, Layer::Environment]);
        let [remote_hands, local_hands] = self.collect_hand_draws(list);
        pass.set_bind_group(1, &self.glyph_atlas.bind_group);
        self.draw_hands(&mut pass, remote_hands);
        for (pipeline, range) in
            [&self.pipelines.decal, &self.pipelines.panel].into_iter().zip(self.quad_ranges.clone())
        {
            if !range.is_empty() {
                pass.set_pipeline(pipeline);
                pass.set_vertex_buffer(0, &self.quads.buffer);
                pass.draw_quads(range);
            }
        }
        self.draw_layers(&mut pass, list, &[Layer::Overlay]);
        self.draw_hands(&mut pass, local_hands);
    }

    /// Does nothing without a `depth_target`.
    pub(super) fn encode_depth_resolve_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        timer: Option<&TimerSlot>,
        stats: &mut RenderStats,
    ) {
        let source = self.attachments.as_ref().and_then(|attachments| attachments.depth_source.as_ref());
        let (Some(view), Some(resolve), Some(source)) = (&self.depth_target, &self.depth_resolve, source) else {
            return;
        };
        // Writing the stencil too leaves the image in DEPTH_STENCIL_ATTACHMENT_OPTIMAL, the layout that OpenXR requires.
        let stencil_ops = Operations { load: LoadOp::Clear(0), store: StoreOp::Store };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: Some(Operations { load: LoadOp::Clear(0.0), store: StoreOp::Store }),
                stencil_ops: resolve.format.has_stencil_aspect().then_some(stencil_ops),
            }),
            multiview_mask: self.output.multiview_mask,
            timestamp_writes: timer.map(TimerSlot::depth_resolve_writes),
            ..Default::default()
        });
        let mut pass = TrackedRenderPass::new(pass, self.viewport, stats);
        pass.set_pipeline(&resolve.pipeline);
        pass.set_bind_group(0, source);
        pass.draw_triangles(1);
    }

    fn draw_hands<'a>(&'a self, pass: &mut TrackedRenderPass<'a>, draw: Option<HandDraw<'a>>) {
        let Some(HandDraw { pool, lod, instances }) = draw else { return };
        pass.set_mesh_pool(pool);
        for pipeline in &self.pipelines.hand {
            pass.set_pipeline(pipeline);
            pass.draw_mesh(lod, instances.clone());
        }
    }

    /// Draws the opaque batches in the order of `layers`, then the blended ones in reverse order.
    fn draw_layers<'a>(&'a self, pass: &mut TrackedRenderPass<'a>, list: &DrawList, layers: &[Layer]) {
        let main_pass = &self.batcher.main_pass;
        let select_batches = |is_blended: bool| {
            move |&layer| {
                main_pass.batches.iter().filter(move |batch| {
                    batch.state.layer == layer && (batch.state.shading_model == ShadingModel::AlphaBlend) == is_blended
                })
            }
        };
        for batch in
            layers.iter().flat_map(select_batches(false)).chain(layers.iter().rev().flat_map(select_batches(true)))
        {
            pass.set_pipeline(&self.pipelines.surfaces[batch.state.shading_model as usize]);
            let has_room_lighting = batch.state.layer == Layer::Environment && list.room_lighting.is_some();
            pass.set_bind_group(0, if has_room_lighting { &self.room_bind_group } else { &self.frame_bind_group });
            self.bind_material(pass, batch);
            self.draw_batch(pass, main_pass, batch);
        }
        pass.set_bind_group(0, &self.frame_bind_group);
    }

    fn bind_material<'a>(&'a self, pass: &mut TrackedRenderPass<'a>, batch: &DrawBatch) {
        pass.set_bind_group(1, &self.resources.bind_groups[&batch.state.textures]);
        pass.set_material(&self.material_bind_group, batch.state.material_index);
    }

    fn draw_batch<'a, T>(&'a self, pass: &mut TrackedRenderPass<'a>, batches: &'a PassBatches<T>, batch: &DrawBatch) {
        pass.set_mesh_pool(&self.resources.models[&batch.model].pool);
        pass.set_vertex_buffer(1, &batches.instances.buffer);
        for command in &batches.commands[batch.commands.start as usize..batch.commands.end as usize] {
            pass.draw_mesh(command.lod, command.instances.clone());
        }
    }
}
