//! [`Gpu`]: the wgpu device and its capabilities. [`Gpu::open`] selects an adapter when OpenXR does not supply one.

use crate::texture::TextureEncoding;
use wgpu::Features;

/// The PCI vendor ID of Adreno GPUs.
const QUALCOMM_VENDOR_ID: u32 = 0x5143;

#[derive(Debug, thiserror::Error)]
#[error(
    "No usable Vulkan GPU was found ({0}): install your graphics driver, or mesa-vulkan-drivers to draw in software."
)]
/// A failure to open or read from the device. Holds the first clause of the cause.
pub struct GpuError(String);

impl GpuError {
    pub fn from_cause(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string().split([';', '\n']).next().unwrap_or_default().into())
    }
}

/// Handles to one device. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub adapter: wgpu::Adapter,
    pub instance: wgpu::Instance,
}

impl Gpu {
    /// The format of a renderer for [`Self::render_screenshot`].
    pub const SCREENSHOT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

    /// What a renderer for two eyes requires. One for a single eye requires no feature.
    pub const STEREO_FEATURES: Features = Features::MULTIVIEW.union(Features::MULTISAMPLE_ARRAY);
    pub const COMPRESSION_FEATURES: Features =
        Features::TEXTURE_COMPRESSION_BC.union(Features::TEXTURE_COMPRESSION_ASTC);

    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Returns the encoding to upload textures in. A software driver would decompress at every sample, so it gets RGBA.
    /// Some Adreno drivers offer BC7 too, but only ASTC is on all of them.
    pub fn texture_encoding(&self) -> TextureEncoding {
        let has_bc7 = self.device.features().contains(Features::TEXTURE_COMPRESSION_BC);
        let has_astc = self.device.features().contains(Features::TEXTURE_COMPRESSION_ASTC);
        if self.is_software() {
            TextureEncoding::Rgba
        } else if has_astc && (!has_bc7 || self.adapter.get_info().vendor == QUALCOMM_VENDOR_ID) {
            TextureEncoding::Astc
        } else if has_bc7 {
            TextureEncoding::Bc7
        } else {
            TextureEncoding::Rgba
        }
    }

    pub fn create_instance() -> wgpu::Instance {
        let flags = wgpu::InstanceFlags::empty().with_env();
        wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        })
    }

    /// Opens the high-performance adapter with the optional features that it supports.
    pub fn open(instance: &wgpu::Instance, compatible_surface: Option<&wgpu::Surface>) -> Result<Self, GpuError> {
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, compatible_surface, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).map_err(GpuError::from_cause)?;
        let required_features =
            adapter.features() & (Self::COMPRESSION_FEATURES | Self::STEREO_FEATURES | Features::TIMESTAMP_QUERY);
        let descriptor = Self::create_device_descriptor(required_features, &adapter.limits());
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(GpuError::from_cause)?;
        Ok(Self { device, queue, adapter, instance: instance.clone() })
    }

    /// Requests `required_features` and the default limits, lowered to `adapter_limits` where those are smaller.
    pub fn create_device_descriptor(
        required_features: Features,
        adapter_limits: &wgpu::Limits,
    ) -> wgpu::DeviceDescriptor<'static> {
        let limits = wgpu::Limits { max_multiview_view_count: 2, ..Default::default() };
        wgpu::DeviceDescriptor {
            required_features,
            required_limits: limits.or_worse_values_from(adapter_limits),
            // The default takes memory 128 MiB at a time.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        }
    }

    pub fn describe_adapter(&self) -> String {
        let wgpu::AdapterInfo { name, driver, driver_info, .. } = self.adapter.get_info();
        format!("{name} ({driver} {driver_info})")
    }
}
