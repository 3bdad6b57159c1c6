//! The runtime's two-layer colour and depth swapchains, with their images as wgpu textures.

use super::error::Error;
use super::vulkan;
use crate::render::{Gpu, create_texture_descriptor};
use ash::vk::Format;
use openxr::{self as xr, SwapchainUsageFlags};
use wgpu::TextureFormat;

/// In order of preference.
const COLOR_FORMATS: [(Format, TextureFormat); 2] =
    [(Format::R8G8B8A8_SRGB, TextureFormat::Rgba8UnormSrgb), (Format::B8G8R8A8_SRGB, TextureFormat::Bgra8UnormSrgb)];
const DEPTH_FORMATS: [(Format, TextureFormat); 2] =
    [(Format::D32_SFLOAT, TextureFormat::Depth32Float), (Format::D16_UNORM, TextureFormat::Depth16Unorm)];

// Fields drop in order: the views before the swapchain that owns their images.
pub(crate) struct Swapchain {
    images: Vec<wgpu::TextureView>,
    swapchain: xr::Swapchain<xr::Vulkan>,
    pub format: TextureFormat,
}

impl Swapchain {
    pub(crate) fn create_color(session: &xr::Session<xr::Vulkan>, gpu: &Gpu, size: [u32; 2]) -> Result<Self, Error> {
        let usage = SwapchainUsageFlags::COLOR_ATTACHMENT | SwapchainUsageFlags::SAMPLED;
        Self::create(session, gpu, size, &COLOR_FORMATS, usage)
    }

    pub(crate) fn create_depth(session: &xr::Session<xr::Vulkan>, gpu: &Gpu, size: [u32; 2]) -> Result<Self, Error> {
        Self::create(session, gpu, size, &DEPTH_FORMATS, SwapchainUsageFlags::DEPTH_STENCIL_ATTACHMENT)
    }

    fn create(
        session: &xr::Session<xr::Vulkan>,
        gpu: &Gpu,
        [width, height]: [u32; 2],
        formats: &[(Format, TextureFormat); 2],
        usage_flags: SwapchainUsageFlags,
    ) -> Result<Self, Error> {
        let offered = session.enumerate_swapchain_formats()?;
        let Some(&(raw_format, format)) = formats.iter().find(|(raw, _)| offered.contains(&(raw.as_raw() as u32)))
        else {
            return Err(Error::Gpu(format!("it offers neither {:?} nor {:?}", formats[0].1, formats[1].1)));
        };
        let swapchain = session.create_swapchain(&xr::SwapchainCreateInfo {
            create_flags: xr::SwapchainCreateFlags::EMPTY,
            usage_flags,
            format: raw_format.as_raw() as u32,
            sample_count: 1,
            width,
            height,
            face_count: 1,
            array_size: 2,
            mip_count: 1,
        })?;
        let descriptor = create_texture_descriptor([width, height, 2], format, wgpu::TextureUsages::RENDER_ATTACHMENT);
        // SAFETY: the swapchain was created to match `descriptor`, and is dropped after the views.
        let wrap = |image| unsafe { vulkan::wrap_swapchain_image(&gpu.device, image, &descriptor) };
        let images = swapchain.enumerate_images()?.into_iter().map(wrap).collect::<Option<_>>();
        Ok(Self { images: images.ok_or(Error::NoVulkan)?, swapchain, format })
    }

    /// Returns the next image, once the compositor has finished reading it.
    pub(crate) fn acquire_image(&mut self) -> xr::Result<&wgpu::TextureView> {
        let index = self.swapchain.acquire_image()?;
        self.swapchain.wait_image(xr::Duration::INFINITE)?;
        Ok(&self.images[index as usize])
    }

    pub(crate) fn release_image(&mut self) -> xr::Result<()> {
        self.swapchain.release_image()
    }

    /// The top left `viewport` pixels of the layer for `eye_index`.
    pub(crate) fn sub_image(&self, eye_index: usize, viewport: [u32; 2]) -> xr::SwapchainSubImage<'_, xr::Vulkan> {
        let extent = xr::Extent2Di { width: viewport[0] as i32, height: viewport[1] as i32 };
        let rect = xr::Rect2Di { offset: Default::default(), extent };
        xr::SwapchainSubImage::new().swapchain(&self.swapchain).image_array_index(eye_index as u32).image_rect(rect)
    }
}
