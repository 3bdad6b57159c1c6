//! The instance, the system and the session's states, and the events that a change of configuration causes.

use crate::config::DeviceProfile;
use crate::state::{CallResult, Layer, SUCCESS, SessionState, read_config};
use openxr::sys::{self, SessionState as State};

pub(crate) unsafe fn get_instance_properties(
    layer: &mut Layer,
    instance: sys::Instance,
    properties: *mut sys::InstanceProperties,
) -> CallResult {
    call_next!(layer, GetInstanceProperties(instance, properties))?;
    let profile_name = if layer.config.profile == DeviceProfile::SteamVr { "SteamVR/OpenXR" } else { "Oculus" };
    let name = layer.config.runtime_name.as_deref().unwrap_or(profile_name);
    for (slot, byte) in (*properties).runtime_name.iter_mut().zip(name.bytes().chain([0])) {
        *slot = byte.cast_signed();
    }
    SUCCESS
}

pub(crate) unsafe fn get_system(
    layer: &mut Layer,
    instance: sys::Instance,
    info: *const sys::SystemGetInfo,
    system: *mut sys::SystemId,
) -> CallResult {
    reload_config(layer)?;
    if layer.config.runtime_unavailable {
        return Err(sys::Result::ERROR_INSTANCE_LOST);
    }
    if layer.config.headset_unavailable {
        return Err(sys::Result::ERROR_FORM_FACTOR_UNAVAILABLE);
    }
    call_next!(layer, GetSystem(instance, info, system))
}

pub(crate) unsafe fn poll_event(
    layer: &mut Layer,
    instance: sys::Instance,
    buffer: *mut sys::EventDataBuffer,
) -> CallResult {
    reload_config(layer)?;
    let Some(event) = layer.events.pop_front() else { return call_next!(layer, PollEvent(instance, buffer)) };
    buffer.cast::<u8>().copy_from(event.as_ptr(), event.len());
    SUCCESS
}

unsafe fn queue_states(layer: &mut Layer, session: sys::Session, states: &[State]) {
    let time = sys::Time::from_nanos(layer.session.last_display_time);
    for state in states {
        layer.queue_event(sys::EventDataSessionStateChanged::TYPE, |event: &mut sys::EventDataSessionStateChanged| {
            *event = sys::EventDataSessionStateChanged { session, state: *state, time, ..*event };
        });
    }
}

unsafe fn queue_presence(layer: &mut Layer, session: sys::Session) {
    if layer.is_enabled("XR_EXT_user_presence") {
        type Event = sys::EventDataUserPresenceChangedEXT;
        let is_user_present = (!layer.config.user_absent).into();
        layer.queue_event(Event::TYPE, |event: &mut Event| *event = Event { session, is_user_present, ..*event });
    }
}

/// Rereads the configuration, and queues the events for what has changed in it.
unsafe fn reload_config(layer: &mut Layer) -> CallResult {
    let config = read_config();
    let previous = std::mem::replace(&mut layer.config, config.clone());
    let Some(session) = layer.session.handle else { return SUCCESS };
    if config.runtime_unavailable && !previous.runtime_unavailable {
        layer.queue_event(sys::EventDataInstanceLossPending::TYPE, |_: &mut sys::EventDataInstanceLossPending| {});
    }
    if config.headset_unavailable && !std::mem::replace(&mut layer.session.lost, true) {
        queue_states(layer, session, &[State::LOSS_PENDING]);
    }
    if config.asleep && !previous.asleep {
        layer.session.stopped_by_layer = true;
        queue_states(layer, session, &[State::VISIBLE, State::SYNCHRONIZED, State::STOPPING]);
    }
    if previous.asleep && !config.asleep {
        queue_states(layer, session, &[State::READY]);
    }
    if config.quit_requested && !previous.quit_requested {
        call_next!(layer, RequestExitSession(session))?;
    }
    if config.user_absent != previous.user_absent {
        queue_presence(layer, session);
    }
    if config.recentre_count != previous.recentre_count {
        type Event = sys::EventDataReferenceSpaceChangePending;
        let change_time = sys::Time::from_nanos(layer.session.last_display_time + 50_000_000);
        let reference_space_type = sys::ReferenceSpaceType::LOCAL;
        let pose_in_previous_space = sys::Posef::IDENTITY;
        layer.queue_event(Event::TYPE, |event: &mut Event| {
            *event = Event { session, change_time, reference_space_type, pose_in_previous_space, ..*event };
        });
    }
    if config.bare_hands != previous.bare_hands {
        type Event = sys::EventDataInteractionProfileChanged;
        layer.queue_event(Event::TYPE, |event: &mut Event| event.session = session);
    }
    if config.large_visibility_mask != previous.large_visibility_mask {
        type Event = sys::EventDataVisibilityMaskChangedKHR;
        let view_configuration_type = sys::ViewConfigurationType::PRIMARY_STEREO;
        layer.queue_event(Event::TYPE, |event: &mut Event| {
            *event = Event { session, view_configuration_type, ..*event }
        });
    }
    if config.overheating && !previous.overheating {
        layer.queue_event(sys::EventDataPerfSettingsEXT::TYPE, |event: &mut sys::EventDataPerfSettingsEXT| {
            event.domain = sys::PerfSettingsDomainEXT::GPU;
            event.sub_domain = sys::PerfSettingsSubDomainEXT::THERMAL;
            event.to_level = sys::PerfSettingsNotificationLevelEXT::WARNING;
        });
    }
    SUCCESS
}

pub(crate) unsafe fn create_session(
    layer: &mut Layer,
    instance: sys::Instance,
    info: *const sys::SessionCreateInfo,
    session: *mut sys::Session,
) -> CallResult {
    if layer.session.handle.is_some() {
        return Err(crate::state::reject("a session is created while the last one exists"));
    }
    call_next!(layer, CreateSession(instance, info, session))?;
    layer.session.handle = Some(*session);
    SUCCESS
}

pub(crate) unsafe fn destroy_session(layer: &mut Layer, session: sys::Session) -> CallResult {
    layer.session = SessionState::default();
    layer.events.clear();
    call_next!(layer, DestroySession(session))
}

pub(crate) unsafe fn begin_session(
    layer: &mut Layer,
    session: sys::Session,
    info: *const sys::SessionBeginInfo,
) -> CallResult {
    queue_presence(layer, session);
    if !std::mem::take(&mut layer.session.stopped_by_layer) {
        return call_next!(layer, BeginSession(session, info));
    }
    queue_states(layer, session, &[State::SYNCHRONIZED, State::VISIBLE, State::FOCUSED]);
    SUCCESS
}

pub(crate) unsafe fn end_session(layer: &mut Layer, session: sys::Session) -> CallResult {
    if !layer.session.stopped_by_layer {
        return call_next!(layer, EndSession(session));
    }
    queue_states(layer, session, &[State::IDLE]);
    SUCCESS
}

pub(crate) unsafe fn set_performance_level(
    layer: &mut Layer,
    _session: sys::Session,
    domain: sys::PerfSettingsDomainEXT,
    level: sys::PerfSettingsLevelEXT,
) -> CallResult {
    layer.require_extension("XR_EXT_performance_settings")?;
    layer.print_call("xrPerfSettingsSetPerformanceLevelEXT", format!("{domain:?} {level:?}"));
    SUCCESS
}

unsafe fn write_audio_guid(layer: &Layer, guid: &str, buffer: *mut i32) -> CallResult {
    layer.require_extension("XR_OCULUS_audio_device_guid")?;
    for (index, byte) in guid.bytes().chain([0]).enumerate() {
        *buffer.add(index) = byte.into();
    }
    SUCCESS
}

pub(crate) unsafe fn get_audio_output_guid(
    layer: &mut Layer,
    _instance: sys::Instance,
    buffer: *mut i32,
) -> CallResult {
    write_audio_guid(layer, "{0.0.0.00000000}.{00000000-0000-0000-0000-00000000000a}", buffer)
}

pub(crate) unsafe fn get_audio_input_guid(layer: &mut Layer, _instance: sys::Instance, buffer: *mut i32) -> CallResult {
    write_audio_guid(layer, "{0.0.1.00000000}.{00000000-0000-0000-0000-00000000000b}", buffer)
}
