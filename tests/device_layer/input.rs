//! Controllers: which interaction profile is bound, the palm pose, the capacitive grip, and Meta's emulation of a
//! controller for a tracked hand.

use crate::config::DeviceProfile;
use crate::state::{CallResult, Layer, SUCCESS, as_slice};
use openxr::sys;
use std::ffi::{CStr, CString};

const SIMPLE_CONTROLLER: &str = "/interaction_profiles/khr/simple_controller";
/// Where the tests keep the head, in the stage.
const HEAD_POSITION: [f32; 3] = [0.0, 1.6, 0.0];

unsafe fn path_to_string(layer: &Layer, path: sys::Path) -> Result<String, sys::Result> {
    let mut buffer = [0; sys::MAX_PATH_LENGTH];
    call_next!(layer, PathToString(layer.instance, path, buffer.len() as u32, &mut 0, buffer.as_mut_ptr()))?;
    Ok(CStr::from_ptr(buffer.as_ptr()).to_string_lossy().into_owned())
}

unsafe fn string_to_path(layer: &Layer, name: &str) -> Result<sys::Path, sys::Result> {
    let mut path = sys::Path::NULL;
    call_next!(layer, StringToPath(layer.instance, CString::new(name).unwrap().as_ptr(), &mut path))?;
    Ok(path)
}

/// Forwards only the bindings of the device's own controllers, so that Monado selects that profile.
pub(crate) unsafe fn suggest_bindings(
    layer: &mut Layer,
    instance: sys::Instance,
    info: *const sys::InteractionProfileSuggestedBinding,
) -> CallResult {
    let profile = path_to_string(layer, (*info).interaction_profile)?;
    let mut bindings = as_slice((*info).suggested_bindings, (*info).count_suggested_bindings).to_vec();
    for binding in &mut bindings {
        let name = path_to_string(layer, binding.binding)?;
        if name.ends_with("/palm_ext/pose") {
            layer.require_extension("XR_EXT_palm_pose")?;
            if layer.config.palm_bindings_refused {
                return Err(sys::Result::ERROR_PATH_UNSUPPORTED);
            }
            layer.session.palm_actions.insert(binding.action);
            binding.binding = string_to_path(layer, &name.replace("palm_ext", "aim"))?;
        }
        if name.ends_with("/squeeze/value") && layer.config.profile == DeviceProfile::SteamVr {
            layer.session.capacitive_actions.insert(binding.action);
        }
    }
    layer.session.simple_controller_suggested |= profile == SIMPLE_CONTROLLER;
    let device_profile = match layer.config.profile {
        DeviceProfile::SteamVr => "/interaction_profiles/valve/index_controller",
        DeviceProfile::Quest3 | DeviceProfile::QuestLink => "/interaction_profiles/oculus/touch_controller",
    };
    if profile != device_profile {
        return SUCCESS;
    }
    let forwarded = sys::InteractionProfileSuggestedBinding { suggested_bindings: bindings.as_ptr(), ..*info };
    call_next!(layer, SuggestInteractionProfileBindings(instance, &forwarded))
}

pub(crate) unsafe fn get_current_profile(
    layer: &mut Layer,
    session: sys::Session,
    user: sys::Path,
    state: *mut sys::InteractionProfileState,
) -> CallResult {
    call_next!(layer, GetCurrentInteractionProfile(session, user, state))?;
    if layer.config.bare_hands && layer.config.controller_position.is_none() {
        let is_emulated = layer.session.simple_controller_suggested;
        (*state).interaction_profile =
            if is_emulated { string_to_path(layer, SIMPLE_CONTROLLER)? } else { sys::Path::NULL };
    }
    SUCCESS
}

pub(crate) unsafe fn create_action_space(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::ActionSpaceCreateInfo,
    space: *mut sys::Space,
) -> CallResult {
    let mut info = *info;
    if layer.session.palm_actions.contains(&info.action) {
        let (position, rotation) = layer.config.profile.palm_offset();
        let mirror = if path_to_string(layer, info.subaction_path)?.ends_with("left") { -1.0 } else { 1.0 };
        info.pose_in_action_space = sys::Posef {
            position: sys::Vector3f { x: position.x * mirror, y: position.y, z: position.z },
            orientation: sys::Quaternionf {
                x: rotation.x,
                y: rotation.y * mirror,
                z: rotation.z * mirror,
                w: rotation.w,
            },
        };
    }
    call_next!(layer, CreateActionSpace(session, &info, space))?;
    layer.session.action_spaces.insert(*space);
    SUCCESS
}

pub(crate) unsafe fn locate_space(
    layer: &mut Layer,
    space: sys::Space,
    base: sys::Space,
    time: sys::Time,
    location: *mut sys::SpaceLocation,
) -> CallResult {
    call_next!(layer, LocateSpace(space, base, time, location))?;
    if !layer.config.bare_hands || !layer.session.action_spaces.contains(&space) {
        return SUCCESS;
    }
    let is_emulated = layer.session.simple_controller_suggested;
    let emulated_position = (is_emulated && layer.config.hands_out_of_view).then_some(HEAD_POSITION);
    if let Some([x, y, z]) = layer.config.controller_position.or(emulated_position) {
        (*location).pose.position = sys::Vector3f { x, y, z };
    } else if !is_emulated {
        (*location).location_flags = sys::SpaceLocationFlags::EMPTY;
    }
    SUCCESS
}

/// An Index controller's capacitive sensor saturates at a tenth of a squeeze.
pub(crate) unsafe fn get_float_state(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::ActionStateGetInfo,
    state: *mut sys::ActionStateFloat,
) -> CallResult {
    call_next!(layer, GetActionStateFloat(session, info, state))?;
    if layer.session.capacitive_actions.contains(&(*info).action) {
        (*state).current_state = ((*state).current_state * 10.0).min(1.0);
    }
    SUCCESS
}
