//! An OpenXR API layer that makes Monado behave as a Quest 3, as Quest Link, or as SteamVR with Index controllers.
//!
//! It implements the extensions that Monado lacks and injects each runtime's quirks, as `config` describes. On
//! standard error it prints `layer: FUNCTION DETAILS` for the calls that tests check, and `VALID_ERROR` for each
//! violation of the specification's valid usage.
//!
//! Every `unsafe` operation dereferences a pointer that the OpenXR specification requires to be valid for the call,
//! or calls the next layer with such pointers.
#![allow(unsafe_op_in_unsafe_fn)]

/// Calls the next layer's `xr$function`.
macro_rules! call_next {
    ($layer:expr, $function:ident($($argument:expr),*)) => {{
        let name = concat!("xr", stringify!($function), "\0");
        let mut function = None;
        ($layer.next_get_proc_addr)($layer.instance, name.as_ptr().cast(), &mut function);
        let function = std::mem::transmute::<openxr::sys::pfn::VoidFunction, openxr::sys::pfn::$function>(
            function.expect(name),
        );
        $crate::state::check(function($($argument),*))
    }};
}

mod config;
mod display;
mod hands;
mod input;
mod lifecycle;
mod state;

use openxr::sys::{self, Handle, pfn};
use state::{LAYER, Layer};
use std::ffi::{CStr, c_char};

/// Defines `find_hook`, which maps a function's name to its hook. A function without a handler can only be failed.
macro_rules! define_hooks {
    ($($function:ident($($argument:ident: $type:ty),*) $(=> $handler:path)?;)*) => {
        unsafe fn find_hook(name: &str) -> Option<pfn::VoidFunction> {
            $(if name.strip_prefix("xr") == Some(stringify!($function)) {
                unsafe extern "system" fn hook($($argument: $type),*) -> sys::Result {
                    let mut layer = LAYER.lock().unwrap();
                    let layer = layer.as_mut().expect("an instance exists");
                    let result = layer.inject_failure(concat!("xr", stringify!($function)));
                    let result = result.and_then(|_| define_hooks!(@call layer $function ($($argument),*) $($handler)?));
                    result.unwrap_or_else(|code| code)
                }
                return Some(std::mem::transmute::<pfn::$function, pfn::VoidFunction>(hook));
            })*
            None
        }
    };
    (@call $layer:ident $function:ident ($($argument:ident),*) $handler:path) => { $handler($layer, $($argument),*) };
    (@call $layer:ident $function:ident ($($argument:ident),*)) => { call_next!($layer, $function($($argument),*)) };
}

define_hooks! {
    GetInstanceProperties(instance: sys::Instance, properties: *mut sys::InstanceProperties)
        => lifecycle::get_instance_properties;
    GetSystem(instance: sys::Instance, info: *const sys::SystemGetInfo, system: *mut sys::SystemId)
        => lifecycle::get_system;
    PollEvent(instance: sys::Instance, buffer: *mut sys::EventDataBuffer) => lifecycle::poll_event;
    CreateSession(instance: sys::Instance, info: *const sys::SessionCreateInfo, session: *mut sys::Session)
        => lifecycle::create_session;
    DestroySession(session: sys::Session) => lifecycle::destroy_session;
    BeginSession(session: sys::Session, info: *const sys::SessionBeginInfo) => lifecycle::begin_session;
    EndSession(session: sys::Session) => lifecycle::end_session;
    PerfSettingsSetPerformanceLevelEXT(
        session: sys::Session, domain: sys::PerfSettingsDomainEXT, level: sys::PerfSettingsLevelEXT
    ) => lifecycle::set_performance_level;
    GetAudioOutputDeviceGuidOculus(instance: sys::Instance, buffer: *mut i32) => lifecycle::get_audio_output_guid;
    GetAudioInputDeviceGuidOculus(instance: sys::Instance, buffer: *mut i32) => lifecycle::get_audio_input_guid;

    EnumerateReferenceSpaces(session: sys::Session, capacity: u32, count: *mut u32, kinds: *mut sys::ReferenceSpaceType)
        => display::enumerate_reference_spaces;
    CreateReferenceSpace(session: sys::Session, info: *const sys::ReferenceSpaceCreateInfo, space: *mut sys::Space)
        => display::create_reference_space;
    LocateViews(
        session: sys::Session, info: *const sys::ViewLocateInfo, state: *mut sys::ViewState,
        capacity: u32, count: *mut u32, views: *mut sys::View
    ) => display::locate_views;
    WaitFrame(session: sys::Session, info: *const sys::FrameWaitInfo, state: *mut sys::FrameState)
        => display::wait_frame;
    EndFrame(session: sys::Session, info: *const sys::FrameEndInfo) => display::end_frame;
    EnumerateSwapchainFormats(session: sys::Session, capacity: u32, count: *mut u32, formats: *mut i64)
        => display::enumerate_swapchain_formats;
    EnumerateEnvironmentBlendModes(
        instance: sys::Instance, system: sys::SystemId, kind: sys::ViewConfigurationType,
        capacity: u32, count: *mut u32, modes: *mut sys::EnvironmentBlendMode
    ) => display::enumerate_blend_modes;
    EnumerateDisplayRefreshRatesFB(session: sys::Session, capacity: u32, count: *mut u32, rates: *mut f32)
        => display::enumerate_refresh_rates;
    GetDisplayRefreshRateFB(session: sys::Session, rate: *mut f32) => display::get_refresh_rate;
    RequestDisplayRefreshRateFB(session: sys::Session, rate: f32) => display::request_refresh_rate;
    EnumerateColorSpacesFB(session: sys::Session, capacity: u32, count: *mut u32, spaces: *mut sys::ColorSpaceFB)
        => display::enumerate_color_spaces;
    SetColorSpaceFB(session: sys::Session, space: sys::ColorSpaceFB) => display::set_color_space;
    GetVisibilityMaskKHR(
        session: sys::Session, configuration: sys::ViewConfigurationType, eye_index: u32,
        kind: sys::VisibilityMaskTypeKHR, mask: *mut sys::VisibilityMaskKHR
    ) => display::get_visibility_mask;
    CreatePassthroughFB(session: sys::Session, info: *const sys::PassthroughCreateInfoFB, handle: *mut sys::PassthroughFB)
        => display::create_passthrough;
    DestroyPassthroughFB(handle: sys::PassthroughFB) => display::destroy_passthrough;
    CreatePassthroughLayerFB(
        session: sys::Session, info: *const sys::PassthroughLayerCreateInfoFB, handle: *mut sys::PassthroughLayerFB
    ) => display::create_passthrough_layer;
    DestroyPassthroughLayerFB(handle: sys::PassthroughLayerFB) => display::destroy_passthrough_layer;
    CreateVulkanDeviceKHR(
        instance: sys::Instance, info: *const sys::VulkanDeviceCreateInfoKHR,
        device: *mut sys::platform::VkDevice, result: *mut sys::platform::VkResult
    ) => display::create_vulkan_device;

    SuggestInteractionProfileBindings(instance: sys::Instance, info: *const sys::InteractionProfileSuggestedBinding)
        => input::suggest_bindings;
    GetCurrentInteractionProfile(session: sys::Session, user: sys::Path, state: *mut sys::InteractionProfileState)
        => input::get_current_profile;
    CreateActionSpace(session: sys::Session, info: *const sys::ActionSpaceCreateInfo, space: *mut sys::Space)
        => input::create_action_space;
    LocateSpace(space: sys::Space, base: sys::Space, time: sys::Time, location: *mut sys::SpaceLocation)
        => input::locate_space;
    GetActionStateFloat(session: sys::Session, info: *const sys::ActionStateGetInfo, state: *mut sys::ActionStateFloat)
        => input::get_float_state;

    GetSystemProperties(instance: sys::Instance, system: sys::SystemId, properties: *mut sys::SystemProperties)
        => hands::get_system_properties;
    CreateHandTrackerEXT(
        session: sys::Session, info: *const sys::HandTrackerCreateInfoEXT, tracker: *mut sys::HandTrackerEXT
    ) => hands::create_tracker;
    LocateHandJointsEXT(
        tracker: sys::HandTrackerEXT, info: *const sys::HandJointsLocateInfoEXT, output: *mut sys::HandJointLocationsEXT
    ) => hands::locate_joints;

    RequestExitSession(session: sys::Session);
    GetVulkanGraphicsRequirements2KHR(
        instance: sys::Instance, system: sys::SystemId, requirements: *mut sys::GraphicsRequirementsVulkanKHR
    );
    CreateVulkanInstanceKHR(
        instance: sys::Instance, info: *const sys::VulkanInstanceCreateInfoKHR,
        output: *mut sys::platform::VkInstance, result: *mut sys::platform::VkResult
    );
    GetVulkanGraphicsDevice2KHR(
        instance: sys::Instance, info: *const sys::VulkanGraphicsDeviceGetInfoKHR,
        device: *mut sys::platform::VkPhysicalDevice
    );
    EnumerateViewConfigurationViews(
        instance: sys::Instance, system: sys::SystemId, kind: sys::ViewConfigurationType,
        capacity: u32, count: *mut u32, views: *mut sys::ViewConfigurationView
    );
    CreateSwapchain(session: sys::Session, info: *const sys::SwapchainCreateInfo, swapchain: *mut sys::Swapchain);
    EnumerateSwapchainImages(
        swapchain: sys::Swapchain, capacity: u32, count: *mut u32, images: *mut sys::SwapchainImageBaseHeader
    );
    AcquireSwapchainImage(swapchain: sys::Swapchain, info: *const sys::SwapchainImageAcquireInfo, index: *mut u32);
    WaitSwapchainImage(swapchain: sys::Swapchain, info: *const sys::SwapchainImageWaitInfo);
    ReleaseSwapchainImage(swapchain: sys::Swapchain, info: *const sys::SwapchainImageReleaseInfo);
    BeginFrame(session: sys::Session, info: *const sys::FrameBeginInfo);
    StringToPath(instance: sys::Instance, name: *const c_char, path: *mut sys::Path);
    CreateActionSet(instance: sys::Instance, info: *const sys::ActionSetCreateInfo, set: *mut sys::ActionSet);
    CreateAction(set: sys::ActionSet, info: *const sys::ActionCreateInfo, action: *mut sys::Action);
    AttachSessionActionSets(session: sys::Session, info: *const sys::SessionActionSetsAttachInfo);
    SyncActions(session: sys::Session, info: *const sys::ActionsSyncInfo);
    GetActionStateBoolean(
        session: sys::Session, info: *const sys::ActionStateGetInfo, state: *mut sys::ActionStateBoolean
    );
    GetActionStateVector2f(
        session: sys::Session, info: *const sys::ActionStateGetInfo, state: *mut sys::ActionStateVector2f
    );
    ApplyHapticFeedback(session: sys::Session, info: *const sys::HapticActionInfo, data: *const sys::HapticBaseHeader);
}

/// Stands for each function of `XR_FB_passthrough` that Baize never calls, but that its bindings must be able to load.
unsafe extern "system" fn reject_unimplemented_function() -> sys::Result {
    state::reject("the layer does not implement this passthrough function")
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: sys::Instance,
    raw_name: *const c_char,
    function: *mut Option<pfn::VoidFunction>,
) -> sys::Result {
    let name = CStr::from_ptr(raw_name).to_string_lossy();
    let unimplemented = std::mem::transmute::<unsafe extern "system" fn() -> sys::Result, pfn::VoidFunction>(
        reject_unimplemented_function,
    );
    let is_passthrough_function = name.ends_with("FB") && (name.contains("Passthrough") || name.contains("Geometry"));
    *function = find_hook(&name).or(is_passthrough_function.then_some(unimplemented));
    if (*function).is_some() {
        return sys::Result::SUCCESS;
    }
    let next_get_proc_addr = LAYER.lock().unwrap().as_ref().map(|layer| layer.next_get_proc_addr);
    next_get_proc_addr.map_or(sys::Result::ERROR_HANDLE_INVALID, |next| next(instance, raw_name, function))
}

unsafe extern "system" fn create_instance(
    info: *const sys::InstanceCreateInfo,
    layer_info: *const sys::ApiLayerCreateInfo,
    instance: *mut sys::Instance,
) -> sys::Result {
    let config = state::read_config();
    if config.runtime_unavailable {
        return sys::Result::ERROR_RUNTIME_UNAVAILABLE;
    }
    let raw_names = state::as_slice((*info).enabled_extension_names, (*info).enabled_extension_count);
    let to_string = |name: &*const c_char| CStr::from_ptr(*name).to_string_lossy().into_owned();
    let extensions: Vec<String> = raw_names.iter().map(to_string).collect();
    let is_enabled = |name: &str| extensions.iter().any(|enabled| enabled == name);
    for dependent in ["XR_EXT_hand_tracking_data_source", "XR_FB_hand_tracking_aim"] {
        if is_enabled(dependent) && !is_enabled("XR_EXT_hand_tracking") {
            return state::reject(&format!("{dependent} requires XR_EXT_hand_tracking"));
        }
    }
    let is_monados = |name: &&*const c_char| !config.profile.added_extensions().contains(&&*to_string(name));
    let forwarded_names: Vec<_> = raw_names.iter().filter(is_monados).copied().collect();
    let forwarded_info = sys::InstanceCreateInfo {
        enabled_extension_count: forwarded_names.len() as u32,
        enabled_extension_names: forwarded_names.as_ptr(),
        ..*info
    };
    let next = &*(*layer_info).next_info;
    let next_layer_info = sys::ApiLayerCreateInfo { next_info: next.next, ..*layer_info };
    let result = next.next_create_api_layer_instance.unwrap()(&forwarded_info, &next_layer_info, instance);
    if *instance != sys::Instance::NULL {
        let layer = Layer::new(*instance, next.next_get_instance_proc_addr.unwrap(), config, extensions);
        *LAYER.lock().unwrap() = Some(layer);
    }
    result
}

/// The loader's entry point.
///
/// # Safety
///
/// `request` must point to a valid struct.
#[unsafe(export_name = "xrNegotiateLoaderApiLayerInterface")]
pub unsafe extern "system" fn negotiate_interface(
    _loader_info: *const sys::NegotiateLoaderInfo,
    _layer_name: *const c_char,
    request: *mut sys::NegotiateApiLayerRequest,
) -> sys::Result {
    (*request).layer_interface_version = 1;
    (*request).layer_api_version = sys::Version::new(1, 0, 0);
    (*request).get_instance_proc_addr = Some(get_instance_proc_addr);
    (*request).create_api_layer_instance = Some(create_instance);
    sys::Result::SUCCESS
}
