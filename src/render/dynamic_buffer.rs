//! [`DynamicBuffer`]: a growable GPU buffer that is refilled each frame and uploaded only if its contents changed.

use super::gpu::Gpu;
use bytemuck::Pod;
use wgpu::BufferUsages;

pub(crate) struct DynamicBuffer<T> {
    pub items: Vec<T>,
    uploaded_items: Vec<T>,
    pub buffer: wgpu::Buffer,
}

fn create_buffer(gpu: &Gpu, size: usize, usage: BufferUsages) -> wgpu::Buffer {
    let size = size as u64;
    gpu.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl<T: Pod> DynamicBuffer<T> {
    pub(crate) fn new(gpu: &Gpu, usage: BufferUsages) -> Self {
        Self::with_capacity(gpu, usage, 8192)
    }

    pub(crate) fn with_capacity(gpu: &Gpu, usage: BufferUsages, capacity: usize) -> Self {
        let buffer = create_buffer(gpu, capacity * size_of::<T>(), usage | BufferUsages::COPY_DST);
        Self { items: Vec::with_capacity(capacity), uploaded_items: Vec::with_capacity(capacity), buffer }
    }

    /// Uploads and clears `items`. Returns true if they differ from the previous call's.
    pub(crate) fn upload(&mut self, gpu: &Gpu) -> bool {
        let bytes: &[u8] = bytemuck::cast_slice(&self.items);
        let changed = bytes != bytemuck::cast_slice::<T, u8>(&self.uploaded_items);
        if bytes.len() as u64 > self.buffer.size() {
            self.buffer = create_buffer(gpu, bytes.len() * 2, self.buffer.usage());
        }
        if changed {
            gpu.queue.write_buffer(&self.buffer, 0, bytes);
        }
        std::mem::swap(&mut self.items, &mut self.uploaded_items);
        self.items.clear();
        changed
    }
}
