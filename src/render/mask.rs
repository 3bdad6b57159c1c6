//! The visibility mask: the triangles of each eye's image that the lenses hide.

use glam::Vec2;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// One corner of a triangle for each eye, as tangents. One multiview draw then covers both masks.
pub(crate) type MaskVertex = [Vec2; 2];

pub(crate) struct VisibilityMask {
    pub vertices: wgpu::Buffer,
    pub triangle_count: u32,
}

impl VisibilityMask {
    /// Returns `None` if neither list has a whole triangle. The shorter one is padded with degenerate triangles.
    pub(crate) fn new(device: &wgpu::Device, hidden_triangles: [&[Vec2]; 2]) -> Option<Self> {
        let [left, right] = hidden_triangles.map(|corners| corners.as_chunks::<3>().0.as_flattened());
        let vertices: Vec<MaskVertex> = (0..left.len().max(right.len()))
            .map(|index| [left, right].map(|corners| corners.get(index).copied().unwrap_or_default()))
            .collect();
        if vertices.is_empty() {
            return None;
        }
        let descriptor = BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(&vertices),
            usage: wgpu::BufferUsages::VERTEX,
        };
        Some(Self { vertices: device.create_buffer_init(&descriptor), triangle_count: vertices.len() as u32 / 3 })
    }
}
