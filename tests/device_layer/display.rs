//! Reference spaces, frames and their layers, refresh rates, the colour space, the visibility mask and passthrough.

use crate::config::DeviceProfile;
use crate::state::{CallResult, Layer, SUCCESS, as_slice, find_in_chain, require, write_array};
use ash::vk::Format;
use openxr::sys::{self, EnvironmentBlendMode as BlendMode, Handle};

const PASSTHROUGH_EXTENSION: &str = "XR_FB_passthrough";
/// The handles of the one passthrough feature and its one layer.
const PASSTHROUGH_HANDLE: u64 = 0x7001;
const PASSTHROUGH_LAYER_HANDLE: u64 = 0x7002;
const COLOR_SPACES: [sys::ColorSpaceFB; 3] =
    [sys::ColorSpaceFB::REC2020, sys::ColorSpaceFB::REC709, sys::ColorSpaceFB::RIFT_CV1];

pub(crate) unsafe fn enumerate_reference_spaces(
    layer: &mut Layer,
    session: sys::Session,
    capacity: u32,
    count: *mut u32,
    output: *mut sys::ReferenceSpaceType,
) -> CallResult {
    let mut kinds = vec![sys::ReferenceSpaceType::VIEW; 16];
    call_next!(layer, EnumerateReferenceSpaces(session, kinds.len() as u32, count, kinds.as_mut_ptr()))?;
    kinds.truncate(*count as usize);
    kinds.retain(|kind| !layer.config.missing_spaces.contains(&format!("{kind:?}")));
    write_array(&kinds, capacity, count, output)
}

pub(crate) unsafe fn create_reference_space(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::ReferenceSpaceCreateInfo,
    space: *mut sys::Space,
) -> CallResult {
    let kind = (*info).reference_space_type;
    require(!layer.config.missing_spaces.contains(&format!("{kind:?}")), "the reference space is not enumerated")?;
    call_next!(layer, CreateReferenceSpace(session, info, space))?;
    layer.session.reference_spaces.insert(*space, kind);
    SUCCESS
}

pub(crate) unsafe fn locate_views(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::ViewLocateInfo,
    state: *mut sys::ViewState,
    capacity: u32,
    count: *mut u32,
    views: *mut sys::View,
) -> CallResult {
    call_next!(layer, LocateViews(session, info, state, capacity, count, views))?;
    let kind = layer.session.reference_spaces[&(*info).space];
    if layer.config.unlocatable_spaces.contains(&format!("{kind:?}")) {
        (*state).view_state_flags = sys::ViewStateFlags::EMPTY;
    } else if layer.config.head_position_untracked {
        (*state).view_state_flags = sys::ViewStateFlags::ORIENTATION_VALID | sys::ViewStateFlags::ORIENTATION_TRACKED;
        for index in 0..*count as usize {
            (*views.add(index)).pose.position = sys::Vector3f::default();
        }
    }
    SUCCESS
}

pub(crate) unsafe fn wait_frame(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::FrameWaitInfo,
    state: *mut sys::FrameState,
) -> CallResult {
    require(!layer.session.stopped_by_layer, "xrWaitFrame is called on a session that has stopped")?;
    if layer.session.lost {
        return Err(sys::Result::ERROR_SESSION_LOST);
    }
    let period_seconds = if layer.config.half_rate { 2.0 } else { 1.0 } / layer.refresh_rate;
    if layer.config.half_rate {
        std::thread::sleep(std::time::Duration::from_secs_f32(period_seconds));
    }
    call_next!(layer, WaitFrame(session, info, state))?;
    (*state).predicted_display_period = sys::Duration::from_nanos((period_seconds * 1e9) as i64);
    (*state).should_render = (bool::from((*state).should_render) && !layer.config.rendering_suspended).into();
    layer.session.last_display_time = (*state).predicted_display_time.as_nanos();
    SUCCESS
}

/// Validates the depth of a projection layer, and returns a description of the layer.
unsafe fn check_projection(layer: &Layer, projection: &sys::CompositionLayerProjection) -> Result<String, sys::Result> {
    type DepthInfo = sys::CompositionLayerDepthInfoKHR;
    let views = as_slice(projection.views, projection.view_count);
    let depths: Vec<_> =
        views.iter().filter_map(|view| find_in_chain::<DepthInfo>(view.next, DepthInfo::TYPE)).collect();
    require(depths.is_empty() || depths.len() == views.len(), "only some views have depth")?;
    for (depth, view) in depths.iter().zip(views) {
        layer.require_extension("XR_KHR_composition_layer_depth")?;
        let is_range_valid = 0.0 <= depth.min_depth && depth.min_depth < depth.max_depth && depth.max_depth <= 1.0;
        require(is_range_valid, "minDepth and maxDepth are not a range within 0 to 1")?;
        require(depth.near_z > 0.0 && depth.far_z > 0.0 && depth.near_z != depth.far_z, "nearZ or farZ is invalid")?;
        require(depth.sub_image.image_array_index == view.sub_image.image_array_index, "depth is of the other eye")?;
        if layer.config.depth_refused {
            return Err(sys::Result::ERROR_LAYER_INVALID);
        }
    }
    let is_blended = projection.layer_flags.contains(sys::CompositionLayerFlags::BLEND_TEXTURE_SOURCE_ALPHA);
    let depth = depths.first().map_or("none".into(), |depth| format!("{} to {}", depth.far_z, depth.near_z));
    let space = layer.session.reference_spaces[&projection.space];
    Ok(format!("projection(space {space:?}, alpha {is_blended}, depth {depth})"))
}

/// Prints the blend mode and the layers, and forwards those that Monado can compose.
pub(crate) unsafe fn end_frame(layer: &mut Layer, session: sys::Session, info: *const sys::FrameEndInfo) -> CallResult {
    let blend_mode = (*info).environment_blend_mode;
    require(blend_mode == BlendMode::OPAQUE || layer.config.alpha_blend, "the blend mode is not enumerated")?;
    let mut descriptions = vec![format!("{blend_mode:?}")];
    let mut forwarded_layers = Vec::new();
    for &header in as_slice((*info).layers, (*info).layer_count) {
        if (*header).ty == sys::CompositionLayerPassthroughFB::TYPE {
            let sys::CompositionLayerPassthroughFB { layer_handle: handle, space, .. } = *header.cast();
            require(space == sys::Space::NULL, "the passthrough layer's space is not null")?;
            if layer.config.passthrough_refused {
                return Err(sys::Result::ERROR_LAYER_INVALID);
            }
            require(handle.into_raw() == PASSTHROUGH_LAYER_HANDLE, "the passthrough layer's handle is invalid")?;
            let is_running = layer.session.passthrough == Some(true) && layer.session.passthrough_layer == Some(true);
            require(is_running, "passthrough is submitted but not running")?;
            descriptions.push("passthrough".into());
        } else {
            let projection = &*header.cast::<sys::CompositionLayerProjection>();
            descriptions.push(check_projection(layer, projection)?);
            layer.print_call("imageRect", (*projection.views).sub_image.image_rect.extent.width.to_string());
            forwarded_layers.push(header);
        }
    }
    layer.print_call("xrEndFrame", descriptions.join(" "));
    let forwarded = sys::FrameEndInfo {
        environment_blend_mode: BlendMode::OPAQUE,
        layer_count: forwarded_layers.len() as u32,
        layers: forwarded_layers.as_ptr(),
        ..*info
    };
    call_next!(layer, EndFrame(session, &forwarded))
}

pub(crate) unsafe fn enumerate_swapchain_formats(
    layer: &mut Layer,
    session: sys::Session,
    capacity: u32,
    count: *mut u32,
    output: *mut i64,
) -> CallResult {
    let mut formats = vec![0; 64];
    call_next!(layer, EnumerateSwapchainFormats(session, formats.len() as u32, count, formats.as_mut_ptr()))?;
    formats.truncate(*count as usize);
    let depth_formats = i64::from(Format::D16_UNORM.as_raw())..=i64::from(Format::D32_SFLOAT_S8_UINT.as_raw());
    formats.retain(|format| !(layer.config.depth_formats_missing && depth_formats.contains(format)));
    write_array(&formats, capacity, count, output)
}

pub(crate) unsafe fn enumerate_blend_modes(
    layer: &mut Layer,
    _instance: sys::Instance,
    _system: sys::SystemId,
    _kind: sys::ViewConfigurationType,
    capacity: u32,
    count: *mut u32,
    output: *mut BlendMode,
) -> CallResult {
    let modes = [BlendMode::OPAQUE, BlendMode::ALPHA_BLEND];
    write_array(&modes[..1 + usize::from(layer.config.alpha_blend)], capacity, count, output)
}

/// A PC's runtime offers only the rate that its user has chosen.
fn get_offered_rates(layer: &Layer) -> &'static [f32] {
    if layer.config.profile == DeviceProfile::Quest3 { &[72.0, 80.0, 90.0, 120.0] } else { &[90.0] }
}

pub(crate) unsafe fn enumerate_refresh_rates(
    layer: &mut Layer,
    _session: sys::Session,
    capacity: u32,
    count: *mut u32,
    output: *mut f32,
) -> CallResult {
    write_array(get_offered_rates(layer), capacity, count, output)
}

pub(crate) unsafe fn get_refresh_rate(layer: &mut Layer, _session: sys::Session, rate: *mut f32) -> CallResult {
    *rate = layer.refresh_rate;
    SUCCESS
}

pub(crate) unsafe fn request_refresh_rate(layer: &mut Layer, _session: sys::Session, rate: f32) -> CallResult {
    require(get_offered_rates(layer).contains(&rate), "the refresh rate is not enumerated")?;
    layer.print_call("xrRequestDisplayRefreshRateFB", rate.to_string());
    let previous_rate = std::mem::replace(&mut layer.refresh_rate, rate);
    type Event = sys::EventDataDisplayRefreshRateChangedFB;
    layer.queue_event(Event::TYPE, |event: &mut Event| {
        event.from_display_refresh_rate = previous_rate;
        event.to_display_refresh_rate = rate;
    });
    SUCCESS
}

pub(crate) unsafe fn enumerate_color_spaces(
    _layer: &mut Layer,
    _session: sys::Session,
    capacity: u32,
    count: *mut u32,
    output: *mut sys::ColorSpaceFB,
) -> CallResult {
    write_array(&COLOR_SPACES, capacity, count, output)
}

pub(crate) unsafe fn set_color_space(
    layer: &mut Layer,
    _session: sys::Session,
    space: sys::ColorSpaceFB,
) -> CallResult {
    layer.require_extension("XR_FB_color_space")?;
    require(COLOR_SPACES.contains(&space), "the colour space is not enumerated")?;
    layer.print_call("xrSetColorSpaceFB", format!("{space:?}"));
    SUCCESS
}

pub(crate) unsafe fn get_visibility_mask(
    layer: &mut Layer,
    _session: sys::Session,
    _configuration: sys::ViewConfigurationType,
    eye_index: u32,
    kind: sys::VisibilityMaskTypeKHR,
    mask: *mut sys::VisibilityMaskKHR,
) -> CallResult {
    layer.require_extension("XR_KHR_visibility_mask")?;
    require(eye_index < 2 && kind == sys::VisibilityMaskTypeKHR::HIDDEN_TRIANGLE_MESH, "no such mask is offered")?;
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let mut points: Vec<[f32; 2]> = corners.iter().flat_map(|&[x, y]| [[x, y], [x * 0.6, y], [x, y * 0.6]]).collect();
    if layer.config.large_visibility_mask && eye_index == 0 {
        points.extend([[-4.0, 0.0], [4.0, 0.0], [0.0, 4.0]]);
    }
    let vertices: Vec<_> = points.iter().map(|&[x, y]| sys::Vector2f { x, y }).collect();
    let indices: Vec<u32> = (0..vertices.len() as u32).collect();
    let mask = &mut *mask;
    write_array(&vertices, mask.vertex_capacity_input, &mut mask.vertex_count_output, mask.vertices)?;
    write_array(&indices, mask.index_capacity_input, &mut mask.index_count_output, mask.indices)
}

pub(crate) unsafe fn create_passthrough(
    layer: &mut Layer,
    _session: sys::Session,
    info: *const sys::PassthroughCreateInfoFB,
    handle: *mut sys::PassthroughFB,
) -> CallResult {
    layer.require_extension(PASSTHROUGH_EXTENSION)?;
    require(layer.session.passthrough.is_none(), "the passthrough feature exists already")?;
    layer.session.passthrough = Some((*info).flags.contains(sys::PassthroughFlagsFB::IS_RUNNING_AT_CREATION));
    *handle = Handle::from_raw(PASSTHROUGH_HANDLE);
    SUCCESS
}

pub(crate) unsafe fn destroy_passthrough(layer: &mut Layer, _handle: sys::PassthroughFB) -> CallResult {
    require(layer.session.passthrough_layer.is_none(), "the passthrough feature is destroyed before its layer")?;
    require(layer.session.passthrough.take().is_some(), "there is no passthrough feature to destroy")
}

pub(crate) unsafe fn create_passthrough_layer(
    layer: &mut Layer,
    _session: sys::Session,
    info: *const sys::PassthroughLayerCreateInfoFB,
    handle: *mut sys::PassthroughLayerFB,
) -> CallResult {
    let has_feature = layer.session.passthrough.is_some() && (*info).passthrough.into_raw() == PASSTHROUGH_HANDLE;
    require(has_feature, "the passthrough feature's handle is invalid")?;
    layer.session.passthrough_layer = Some((*info).flags.contains(sys::PassthroughFlagsFB::IS_RUNNING_AT_CREATION));
    *handle = Handle::from_raw(PASSTHROUGH_LAYER_HANDLE);
    SUCCESS
}

pub(crate) unsafe fn destroy_passthrough_layer(layer: &mut Layer, _handle: sys::PassthroughLayerFB) -> CallResult {
    require(layer.session.passthrough_layer.take().is_some(), "there is no passthrough layer to destroy")
}

/// A failing `vkCreateDevice` is reported through `result`, as a driver's failure is.
pub(crate) unsafe fn create_vulkan_device(
    layer: &mut Layer,
    instance: sys::Instance,
    info: *const sys::VulkanDeviceCreateInfoKHR,
    device: *mut sys::platform::VkDevice,
    result: *mut sys::platform::VkResult,
) -> CallResult {
    let Some(code) = layer.config.failing_functions.get("vkCreateDevice") else {
        return call_next!(layer, CreateVulkanDeviceKHR(instance, info, device, result));
    };
    *result = *code;
    SUCCESS
}
