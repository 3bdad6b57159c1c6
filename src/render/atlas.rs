//! [`GlyphAtlas`] stores characters and icons as distance fields, and encodes quads as [`GpuQuad`]s.
//!
//! The first use of a glyph allocates a cell, which is blank until a worker thread has computed and uploaded its field.

use super::distance_field::{CELL_SIZE, compute_distance_field};
use super::gpu::Gpu;
use super::resources::create_images_bind_group;
use super::staging::create_array_view;
use super::textures::create_texture_descriptor;
use super::upload;
use crate::draw::{Fill, Glyph, Icon, Quad};
use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

const CELLS_PER_ROW: u32 = 32;
const CELL_COUNT: usize = (CELLS_PER_ROW * CELLS_PER_ROW) as usize;

/// The instance data of `Quad` in `shaders/quad.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuQuad {
    axes: [Vec3; 3],
    color: [u8; 4],
    fill: [f32; 4],
    shape_bounds: [Vec2; 2],
}

pub(crate) struct GlyphAtlas {
    pub bind_group: wgpu::BindGroup,
    cell_indices: FxHashMap<Glyph, u32>,
    uploaded_count: Arc<AtomicUsize>,
    worker: Option<AtlasWorker>,
}

struct AtlasWorker {
    /// Glyphs in the order of their cells. It has capacity for every cell, so a send never blocks.
    requests: SyncSender<Glyph>,
    thread: JoinHandle<()>,
}

/// Returns `glyph` if it has a cell in `cell_indices` or one is free, and otherwise `?`.
fn resolve_glyph(cell_indices: &FxHashMap<Glyph, u32>, glyph: Glyph) -> Glyph {
    if cell_indices.len() < CELL_COUNT || cell_indices.contains_key(&glyph) { glyph } else { Glyph::Character('?') }
}

impl GlyphAtlas {
    pub(crate) fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout, sampler: &wgpu::Sampler) -> Self {
        let side = CELL_SIZE as u32;
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let descriptor = create_texture_descriptor(
            [CELLS_PER_ROW * side, CELLS_PER_ROW * side, 1],
            wgpu::TextureFormat::R8Unorm,
            usage,
        );
        let texture = gpu.device.create_texture(&descriptor);
        let queue = gpu.queue.clone();
        let view = create_array_view(&texture);
        let bind_group = create_images_bind_group(gpu, layout, [(&view, sampler); _]);
        let (requests, receiver) = sync_channel(CELL_COUNT);
        let uploaded_count = Arc::new(AtomicUsize::new(0));
        let worker_uploaded_count = uploaded_count.clone();
        let thread = std::thread::Builder::new().name("glyphs".into()).spawn(move || {
            for (cell, glyph) in (0..).zip(receiver) {
                let origin = wgpu::Origin3d { x: cell % CELLS_PER_ROW * side, y: cell / CELLS_PER_ROW * side, z: 0 };
                let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(side), ..Default::default() };
                let size = wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 };
                let target = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
                upload::write_texture(&queue, target, compute_distance_field(glyph).as_flattened(), layout, size);
                worker_uploaded_count.fetch_add(1, Ordering::Release);
            }
        });
        let thread = thread.expect("the system should start a thread");
        let cell_indices = FxHashMap::with_capacity_and_hasher(CELL_COUNT, Default::default());
        let mut atlas =
            Self { bind_group, cell_indices, uploaded_count, worker: Some(AtlasWorker { requests, thread }) };
        for glyph in ('!'..='~').map(Glyph::Character).chain(Icon::ALL.iter().copied().map(Glyph::Icon)) {
            atlas.get_or_allocate_cell(glyph);
        }
        atlas
    }

    /// Returns the cell index of `glyph`. Once the atlas is full, a new glyph gets the cell of `?`.
    fn get_or_allocate_cell(&mut self, glyph: Glyph) -> u32 {
        let next_index = self.cell_indices.len();
        let glyph = resolve_glyph(&self.cell_indices, glyph);
        *self.cell_indices.entry(glyph).or_insert_with(|| {
            if let Some(worker) = &self.worker {
                worker.requests.send(glyph).ok();
            }
            next_index as u32
        })
    }

    /// Blocks until every requested glyph is uploaded or the worker has stopped.
    pub(crate) fn wait_for_uploads(&self) {
        let is_worker_running = || self.worker.as_ref().is_some_and(|worker| !worker.thread.is_finished());
        while self.uploaded_count.load(Ordering::Acquire) < self.cell_indices.len() && is_worker_running() {
            std::thread::yield_now();
        }
    }

    pub(crate) fn encode_quad(&mut self, quad: &Quad) -> GpuQuad {
        let Quad { center, half_x_axis, half_y_axis, shape_offset, shape_half_extents, color, fill } = *quad;
        let fill = match fill {
            Fill::Rounded { radius, stroke_width } => [0.0, radius, stroke_width, 0.0],
            Fill::Blurred { radius, blur } => [1.0, radius, blur, 0.0],
            Fill::Glyph(glyph) => {
                let cell = self.get_or_allocate_cell(glyph);
                let [x, y, side] =
                    [cell % CELLS_PER_ROW, cell / CELLS_PER_ROW, 1].map(|cells| cells as f32 / CELLS_PER_ROW as f32);
                [2.0, x, y, side]
            }
        };
        GpuQuad {
            axes: [center, half_x_axis, half_y_axis],
            color,
            fill,
            shape_bounds: [shape_offset, shape_half_extents],
        }
    }
}

/// Joins the worker, which must release its GPU handles before the process exits.
impl Drop for GlyphAtlas {
    fn drop(&mut self) {
        let Some(AtlasWorker { requests, thread }) = self.worker.take() else { return };
        // Closing the channel ends the worker's loop.
        drop(requests);
        if thread.join().is_err() {
            tracing::info!("the glyph atlas worker panicked");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{CELL_COUNT, FxHashMap, Glyph, resolve_glyph};

    #[test]
    fn only_a_new_glyph_past_the_last_cell_becomes_a_question_mark() {
        let mut glyphs = ('!'..).map(Glyph::Character);
        let mut cell_indices: FxHashMap<Glyph, u32> = glyphs.by_ref().take(CELL_COUNT - 1).zip(0..).collect();
        let [last, excess] = [(); 2].map(|()| glyphs.next().unwrap());
        assert!(resolve_glyph(&cell_indices, last) == last);
        cell_indices.insert(last, CELL_COUNT as u32 - 1);
        assert!(resolve_glyph(&cell_indices, last) == last);
        assert!(resolve_glyph(&cell_indices, excess) == Glyph::Character('?'));
    }
}
