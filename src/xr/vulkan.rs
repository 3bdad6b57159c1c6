//! A wgpu device on the Vulkan objects that the runtime makes, and its images as textures.

use super::error::Error;
use crate::render::Gpu;
use ash::vk::{self, Handle};
use openxr as xr;
use wgpu::TextureUses;
use wgpu::hal::api::Vulkan;
use wgpu::hal::{self, Device};

fn gpu_error(cause: impl std::fmt::Display) -> Error {
    Error::Gpu(cause.to_string())
}

pub(crate) fn create_gpu(
    xr: &xr::Instance,
    system: xr::SystemId,
) -> Result<(Gpu, xr::vulkan::SessionCreateInfo), Error> {
    // The runtime refuses a session unless this has been asked.
    xr.graphics_requirements::<xr::Vulkan>(system)?;
    let flags = wgpu::InstanceFlags::empty();
    // SAFETY: each create-info outlives its call; every handle comes from the instance or device that it is used
    // with; and wgpu-hal is told exactly the version, extensions and features that they were made with.
    unsafe {
        let entry = ash::Entry::load().map_err(gpu_error)?;
        let version = entry.try_enumerate_instance_version().map_err(gpu_error)?.unwrap_or(vk::API_VERSION_1_0);
        // wgpu-hal picks entry points by the device's version, so the instance must allow that version.
        let allowed = if version >= vk::API_VERSION_1_1 { vk::API_VERSION_1_3 } else { version };
        let get_proc = std::mem::transmute::<vk::PFN_vkGetInstanceProcAddr, xr::sys::platform::VkGetInstanceProcAddr>(
            entry.static_fn().get_instance_proc_addr,
        );
        let extensions = hal::vulkan::Instance::desired_extensions(&entry, version, flags).map_err(gpu_error)?;
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().application_name(c"Baize").api_version(allowed);
        let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&names);
        let vulkan_error = |code| gpu_error(format_args!("VK_{:?}, {code}", vk::Result::from_raw(code)));
        let raw_instance =
            xr.create_vulkan_instance(system, get_proc, (&raw const info).cast())?.map_err(vulkan_error)?;
        let instance = ash::Instance::load(entry.static_fn(), vk::Instance::from_raw(raw_instance as u64));
        let physical_device = xr.vulkan_graphics_device(system, raw_instance)?;
        let physical = vk::PhysicalDevice::from_raw(physical_device as u64);
        let native = wgpu::wgt::VulkanSwapchainKind::Native;
        let hal_instance = hal::vulkan::Instance::from_raw(
            entry,
            instance.clone(),
            version,
            0,
            None,
            extensions,
            flags,
            Default::default(),
            false,
            native,
            None,
            None,
        )
        .map_err(gpu_error)?;
        let exposed =
            hal_instance.expose_adapter(physical).filter(|exposed| exposed.features.contains(Gpu::STEREO_FEATURES));
        let exposed = exposed.ok_or(gpu_error("it lacks Vulkan 1.1 with multiview"))?;
        let optional_features = exposed.features & (Gpu::COMPRESSION_FEATURES | wgpu::Features::TIMESTAMP_QUERY);
        let description =
            Gpu::create_device_descriptor(Gpu::STEREO_FEATURES | optional_features, &exposed.capabilities.limits);
        let wgpu::DeviceDescriptor {
            required_features: features, required_limits: ref limits, ref memory_hints, ..
        } = description;
        let extensions = exposed.adapter.required_device_extensions(features);
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let families = instance.get_physical_device_queue_family_properties(physical);
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let family = family.ok_or(gpu_error("it has no graphics queue"))? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let mut enabled_features = exposed.adapter.physical_device_features(&extensions, features);
        let info = enabled_features.add_to_device_create(
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names),
        );
        let raw_device = xr
            .create_vulkan_device(system, get_proc, physical_device, (&raw const info).cast())?
            .map_err(vulkan_error)?;
        let device = ash::Device::load(instance.fp_v1_0(), vk::Device::from_raw(raw_device as u64));
        let opened = exposed
            .adapter
            .device_from_raw(device, None, &extensions, features, limits, memory_hints, family, 0)
            .map_err(gpu_error)?;
        let instance = wgpu::Instance::from_hal::<Vulkan>(hal_instance);
        let adapter = instance.create_adapter_from_hal(exposed);

        let (device, queue) = adapter.create_device_from_hal(opened, &description).map_err(gpu_error)?;
        let binding = xr::vulkan::SessionCreateInfo {
            instance: raw_instance,
            physical_device,
            device: raw_device,
            queue_family_index: family,
            queue_index: 0,
        };
        Ok((Gpu { device, queue, adapter, instance }, binding))
    }
}

fn attachment_usage(description: &wgpu::TextureDescriptor) -> TextureUses {
    let is_depth = description.format.has_depth_aspect();
    if is_depth { TextureUses::DEPTH_READ | TextureUses::DEPTH_WRITE } else { TextureUses::COLOR_TARGET }
}

fn to_hal_descriptor(description: &wgpu::TextureDescriptor, usage: TextureUses) -> hal::TextureDescriptor<'static> {
    let wgpu::TextureDescriptor { size, mip_level_count, sample_count, dimension, format, .. } = *description;
    let memory_flags = hal::MemoryFlags::empty();
    let view_formats = Vec::new();
    hal::TextureDescriptor {
        label: None,
        size,
        mip_level_count,
        sample_count,
        dimension,
        format,
        usage,
        memory_flags,
        view_formats,
        texture_binding_view_dimension: None,
    }
}

/// One image of a swapchain, which must match `description` and outlive the view.
pub(crate) unsafe fn wrap_swapchain_image(
    device: &wgpu::Device,
    image: u64,
    description: &wgpu::TextureDescriptor,
) -> Option<wgpu::TextureView> {
    // SAFETY: the caller vouches for the image. A drop callback, even an empty one, stops wgpu from destroying it.
    unsafe {
        let image = vk::Image::from_raw(image);
        let lowered = to_hal_descriptor(description, attachment_usage(description));
        let texture = device.as_hal::<Vulkan>()?.texture_from_raw(
            image,
            &lowered,
            Some(Box::new(|| {})),
            hal::vulkan::TextureMemory::External,
        );
        let texture = device.create_texture_from_hal::<Vulkan>(texture, description, TextureUses::UNINITIALIZED, false);
        Some(texture.create_view(&Default::default()))
    }
}

/// A transient attachment with a layer for each eye, which wgpu's own `create_texture` refuses.
pub fn create_transient_texture(device: &wgpu::Device, description: &wgpu::TextureDescriptor) -> wgpu::Texture {
    let usage = attachment_usage(description);
    // SAFETY: the texture is made on this device from the same description that wgpu is given.
    let transient = unsafe {
        let made = device
            .as_hal::<Vulkan>()
            .and_then(|hal| hal.create_texture(&to_hal_descriptor(description, usage | TextureUses::TRANSIENT)).ok());
        made.map(|texture| {
            device.create_texture_from_hal::<Vulkan>(texture, description, TextureUses::UNINITIALIZED, false)
        })
    };
    let stored = wgpu::TextureDescriptor { usage: wgpu::TextureUsages::RENDER_ATTACHMENT, ..*description };
    transient.unwrap_or_else(|| device.create_texture(&stored))
}

/// Waits for all submitted work. Unlike `Device::poll`, it does not panic on a device that is lost.
pub(crate) fn wait_until_idle(device: &wgpu::Device) {
    // SAFETY: only the frame thread, which is the caller, submits to the device's queue.
    let result = unsafe { device.as_hal::<Vulkan>().map(|device| device.raw_device().device_wait_idle()) };
    if let Some(Err(code)) = result {
        tracing::info!("vkDeviceWaitIdle failed (VK_{code:?})");
    }
}
