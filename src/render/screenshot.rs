//! Renders one frame offscreen and reads it back.

use super::gpu::{Gpu, GpuError};
use super::renderer::Renderer;
use super::textures::create_texture_descriptor;
use crate::draw::{DrawList, Eye};

impl Gpu {
    /// Renders `list` at `size` pixels and blocks until it can return the rows of sRGB RGBA, top first.
    pub fn render_screenshot(
        &self,
        renderer: &mut Renderer,
        list: &DrawList,
        eye: Eye,
        size: [u32; 2],
    ) -> Result<Vec<u8>, GpuError> {
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let texture = self.device.create_texture(&create_texture_descriptor(
            [size[0], size[1], 1],
            Self::SCREENSHOT_FORMAT,
            usage,
        ));
        renderer.prepare_frame(list, [eye; 2]);
        renderer.glyph_atlas.wait_for_uploads();
        renderer.submit_frame(list, &texture.create_view(&Default::default()));
        let stride = (size[0] * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(stride) * u64::from(size[1]),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., |_| {});
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(GpuError::from_cause)?;
        let bytes = buffer.get_mapped_range(..).map_err(GpuError::from_cause)?;
        Ok(bytes.chunks(stride as usize).flat_map(|row| &row[..size[0] as usize * 4]).copied().collect())
    }
}
