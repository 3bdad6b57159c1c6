//! Hand tracking: `XR_EXT_hand_tracking_data_source` and `XR_FB_hand_tracking_aim`, over Monado's joints.

use crate::config::DeviceProfile;
use crate::state::{CallResult, Layer, SUCCESS, as_slice, find_in_chain, require};
use openxr::sys::{self, HandTrackingAimFlagsFB as AimFlags, HandTrackingDataSourceEXT as DataSource};

const DATA_SOURCE_EXTENSION: &str = "XR_EXT_hand_tracking_data_source";

/// Quest Link tracks no hands outside developer mode.
pub(crate) unsafe fn get_system_properties(
    layer: &mut Layer,
    instance: sys::Instance,
    system: sys::SystemId,
    properties: *mut sys::SystemProperties,
) -> CallResult {
    call_next!(layer, GetSystemProperties(instance, system, properties))?;
    type HandProperties = sys::SystemHandTrackingPropertiesEXT;
    if let Some(hand_properties) = find_in_chain::<HandProperties>((*properties).next, HandProperties::TYPE) {
        hand_properties.supports_hand_tracking = (layer.config.profile != DeviceProfile::QuestLink).into();
    }
    SUCCESS
}

pub(crate) unsafe fn create_tracker(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::HandTrackerCreateInfoEXT,
    tracker: *mut sys::HandTrackerEXT,
) -> CallResult {
    require(layer.config.profile != DeviceProfile::QuestLink, "the system does not support hand tracking")?;
    type SourceInfo = sys::HandTrackingDataSourceInfoEXT;
    let mut sources = Vec::new();
    if let Some(source_info) = find_in_chain::<SourceInfo>((*info).next, SourceInfo::TYPE) {
        layer.require_extension(DATA_SOURCE_EXTENSION)?;
        sources = as_slice(source_info.requested_data_sources, source_info.requested_data_source_count).to_vec();
        require(!sources.is_empty(), "requestedDataSourceCount is 0")?;
        let has_duplicate = sources.iter().enumerate().any(|(index, source)| sources[..index].contains(source));
        require(!has_duplicate, "requestedDataSources has a duplicate")?;
        if layer.config.data_sources_refused {
            return Err(sys::Result::ERROR_FEATURE_UNSUPPORTED);
        }
    }
    let forwarded = sys::HandTrackerCreateInfoEXT { next: std::ptr::null(), ..*info };
    call_next!(layer, CreateHandTrackerEXT(session, &forwarded, tracker))?;
    layer.session.tracker_sources.insert(*tracker, sources);
    SUCCESS
}

pub(crate) unsafe fn locate_joints(
    layer: &mut Layer,
    tracker: sys::HandTrackerEXT,
    info: *const sys::HandJointsLocateInfoEXT,
    output: *mut sys::HandJointLocationsEXT,
) -> CallResult {
    type SourceState = sys::HandTrackingDataSourceStateEXT;
    type AimState = sys::HandTrackingAimStateFB;
    let chain = std::mem::take(&mut (*output).next);
    let result = call_next!(layer, LocateHandJointsEXT(tracker, info, output));
    (*output).next = chain;
    result?;
    let config = &layer.config;
    let source = if config.bare_hands { DataSource::UNOBSTRUCTED } else { DataSource::CONTROLLER };
    let requested_sources = &layer.session.tracker_sources[&tracker];
    // SteamVR infers joints from a controller by default, and a Quest only on request.
    let is_default_source = config.bare_hands || config.profile == DeviceProfile::SteamVr;
    let is_accepted = requested_sources.contains(&source) || (requested_sources.is_empty() && is_default_source);
    let is_active = bool::from((*output).is_active) && is_accepted && !config.hands_out_of_view;
    (*output).is_active = is_active.into();
    if let Some(state) = find_in_chain::<SourceState>(chain, SourceState::TYPE) {
        layer.require_extension(DATA_SOURCE_EXTENSION)?;
        require(!requested_sources.is_empty(), "the tracker was created without XrHandTrackingDataSourceInfoEXT")?;
        state.is_active = is_active.into();
        state.data_source = source;
    }
    if let Some(state) = find_in_chain::<AimState>(chain, AimState::TYPE) {
        layer.require_extension("XR_FB_hand_tracking_aim")?;
        let flags = [
            (AimFlags::COMPUTED | AimFlags::VALID, true),
            (AimFlags::SYSTEM_GESTURE, config.system_gesture),
            (AimFlags::MENU_PRESSED, config.menu_gesture),
        ];
        state.aim_pose = sys::Posef::IDENTITY;
        state.status = AimFlags::EMPTY;
        for (flag, is_set) in flags {
            if is_set && is_active && config.bare_hands {
                state.status |= flag;
            }
        }
    }
    SUCCESS
}
